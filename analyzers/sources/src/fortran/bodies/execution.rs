//! The executable statements of a body.

use std::sync::Arc;

use forelink_model::Certainty;

use super::expression::is_data;
use super::flow::Flow;
use super::runtime::Service;
use super::value::Form;
use crate::fortran::names::scope::usage;
use crate::fortran::names::symbols::{Attributes, Constant, Meaning, Shape, Symbol};
use crate::fortran::text::cursor::Cursor;
use crate::fortran::text::statement::{Kind, classify};
use crate::fortran::units::Compiler;

/// Each scope is searched for every name, so constructs nested deeper than this get none of their own.
const MAX_CONSTRUCT_SCOPES: usize = 200;

impl<'c> Compiler<'c> {
    pub fn execute_body(&mut self, index: usize) {
        self.flow = Flow::new();
        let body = self.code.body(index);
        for (index, statement) in self.code.level(body.clone()) {
            let text = self.code.whole(statement);
            self.premise = self.code.premise(text);
            if statement.label != 0 && !text.starts_with("format(") || statement.kind == Kind::Entry {
                self.flow.arrive();
            }
            match statement.kind {
                Kind::Contains => break,
                Kind::Block => {
                    if self.open_construct_scope() {
                        self.specify(index + 1..body.end);
                        self.complete_generics();
                        self.declare_interfaces();
                    }
                }
                kind => self.execute(kind, text, self.code.operands(statement)),
            }
            if statement.label != 0 {
                self.flow.close_labelled(statement.label);
            }
        }
        self.premise = None;
    }

    fn execute(&mut self, kind: Kind, text: &'c str, operands: &'c str) {
        let mut cursor = Cursor(operands);
        match kind {
            Kind::Assignment => self.assignment(text),
            Kind::Call => self.call_statement(operands),
            Kind::If => self.if_statement(cursor),
            Kind::ElseIf | Kind::Else => {
                self.flow.end_branch();
                let condition =
                    cursor.group().map_or(Constant::Logical(true), |inside| self.else_condition(inside));
                self.flow.branch(condition);
            }
            Kind::EndIf => self.flow.end_if(),
            Kind::Do => self.do_statement(cursor),
            Kind::Select => {
                let selector = self.evaluate(cursor).constant;
                self.flow.open(self.scopes.current, 0, false);
                self.flow.branch(if selector == Constant::No { selector } else { Constant::Perhaps });
            }
            Kind::Case => self.flow.next_case(),
            Kind::Associate | Kind::SelectType => self.associate(cursor, kind == Kind::Associate),
            Kind::EndConstruct | Kind::EndScope => {
                self.scopes.current = self.flow.close().unwrap_or(self.scopes.current)
            }
            Kind::Masked => {
                self.loop_control(cursor.group().unwrap_or(Cursor("")));
                self.action(cursor.0);
            }
            Kind::Jump => self.flow.reach = None,
            Kind::Stop => {
                self.needs(if text.starts_with("stop") { Service::Stop } else { Service::ErrorStop }, text);
                self.walk(cursor);
                self.flow.reach = None;
            }
            Kind::InputOutput => {
                let keyword = cursor.since(Cursor(text));
                self.needs(Service::InputOutput(keyword), keyword);
                self.walk_defining(cursor);
            }
            Kind::Allocate => self.allocate(text, cursor),
            Kind::Action => self.walk(cursor),
            Kind::Directive => self.executable_directive(text),
            _ => {}
        }
    }

    fn else_condition(&mut self, condition: Cursor<'c>) -> Constant {
        self.flow.branch(Constant::No);
        self.evaluate(condition).constant
    }

    /// The statement after a logical `if`, `where` or `forall`.
    fn action(&mut self, text: &'c str) {
        let (kind, keyword_length) = classify(text);
        let operands = text.get(keyword_length.into()..).unwrap_or_default();
        match kind {
            // A mask after a mask is no Fortran, and following it would have no bound.
            Kind::Masked if self.depth == 0 => {
                self.depth += 1;
                self.execute(kind, text, operands);
                self.depth -= 1;
            }
            Kind::Assignment
            | Kind::Call
            | Kind::Jump
            | Kind::Stop
            | Kind::InputOutput
            | Kind::Allocate
            | Kind::Action => {
                self.execute(kind, text, operands);
            }
            _ => {}
        }
    }

    fn if_statement(&mut self, mut cursor: Cursor<'c>) {
        let Some(condition) = cursor.group() else { return };
        let condition = self.evaluate(condition).constant;
        if cursor.peek().is_ascii_digit() {
            self.flow.reach = None;
            return;
        }
        self.flow.open(self.scopes.current, 0, false);
        self.flow.branch(condition);
        if cursor.0 != "then" {
            self.action(cursor.0);
            self.flow.end_if();
        }
    }

    fn do_statement(&mut self, mut cursor: Cursor<'c>) {
        let label = cursor.digits().parse().unwrap_or(0);
        cursor.eat(",");
        if cursor.0.starts_with("while(") || cursor.0.starts_with("concurrent(") {
            cursor.name();
            self.loop_control(cursor.group().unwrap_or(Cursor("")));
        } else {
            self.scopes.find(cursor.keyword().unwrap_or_default(), usage::NAMED | usage::VARIES);
            self.walk(cursor);
        }
        self.flow.open(self.scopes.current, label, std::mem::take(&mut self.place.offloads_next_loop));
    }

    fn loop_control(&mut self, mut control: Cursor<'c>) {
        control.before_double_colon();
        self.walk_defining(control);
    }

    /// Walks a list whose variables may be given values.
    fn walk_defining(&mut self, mut list: Cursor<'c>) {
        let outer = std::mem::replace(&mut self.place.usage, usage::NAMED | usage::VARIES);
        if let Some(control) = list.group() {
            self.walk(control);
        }
        self.walk(list);
        self.place.usage = outer;
    }

    fn allocate(&mut self, text: &'c str, mut cursor: Cursor<'c>) {
        let Some(mut list) = cursor.group() else { return };
        list.before_double_colon();
        if !list.items().any(|item| item.0.starts_with("stat=")) {
            self.needs(Service::Allocation, text.get(.."allocate".len()).unwrap_or(text));
        }
        self.walk_defining(list);
    }

    fn open_construct_scope(&mut self) -> bool {
        self.flow.open(self.scopes.current, 0, false);
        let has_room = self.scopes.depth() < MAX_CONSTRUCT_SCOPES;
        if has_room {
            self.scopes.enter();
        }
        has_room
    }

    /// A name in `select type` has another type in each branch, so it is left unknown.
    fn associate(&mut self, mut cursor: Cursor<'c>, keeps_type: bool) {
        let list = cursor.group().unwrap_or(Cursor(""));
        let mut names = Vec::new();
        for item in list.items() {
            let (name, selector) = item.0.split_once("=>").unwrap_or((item.0, item.0));
            let outer = std::mem::replace(&mut self.place.usage, usage::NAMED | usage::VARIES);
            let value = self.evaluate(Cursor(selector));
            self.place.usage = outer;
            let shape = value
                .rank
                .map(|rank| if rank == 0 { Shape::Scalar } else { Shape::Contiguous { rank, count: None } });
            names.push(match shape.filter(|_| keeps_type) {
                Some(shape) => (
                    name,
                    Arc::new(Symbol { ty: value.ty, shape, constant: value.constant, ..Symbol::default() }),
                ),
                None => (name, Symbol::meaning(Meaning::Unknown)),
            });
        }

        self.open_construct_scope();
        for (name, symbol) in names {
            self.scopes.import(name, symbol);
        }
    }

    fn assignment(&mut self, text: &'c str) {
        let mut cursor = Cursor(text);
        let mut target = cursor.until(|byte| byte == b'=');
        let sign = cursor.take(if cursor.byte(1) == b'>' { 2 } else { 1 });
        let mut subscripts = target;
        let name = subscripts.name().unwrap_or_default();
        if subscripts.peek() == b'(' && self.defines_statement_function(name, subscripts) {
            return self.statement_function(name, cursor);
        }

        // The optimiser drops a value that nothing uses.
        self.place.is_dispensable = self.config.optimisation > 0;
        let value = self.evaluate(cursor);
        self.place.is_dispensable = false;
        let is_settled = value.constant != Constant::No && !self.flow.is_nested() && subscripts.is_empty();
        let is_first = is_settled
            && self
                .scopes
                .find(name, 0)
                .and_then(|found| found.usage)
                .is_some_and(|used| used & usage::ASSIGNED == 0);

        let used = usage::NAMED | usage::ASSIGNED | if is_first { 0 } else { usage::VARIES };
        let mut variable = self.designator(&mut target, used);
        if sign == "=" && (variable.ty.derived().is_some() || value.ty.derived().is_some()) {
            variable.form = Form::Plain;
            self.defined_operation("assignment(=)", sign, [variable, value]);
        }
    }

    fn defines_statement_function(&self, name: &str, mut rest: Cursor<'c>) -> bool {
        match self.scopes.get(name) {
            Some(symbol) if is_data(&symbol, rest) || !matches!(symbol.meaning, Meaning::Object) => false,
            _ => rest.group().is_some_and(|inside| !inside.holds(b':')) && rest.is_empty(),
        }
    }

    /// Its calls are made where it is used, which is not followed.
    fn statement_function(&mut self, name: &'c str, body: Cursor<'c>) {
        // With something unread in scope, this may also be an assignment to an array.
        let meaning =
            if self.scopes.surroundings.is_open() { Meaning::Unknown } else { Meaning::StatementFunction };
        let symbol = self.scopes.declare(name);
        symbol.attributes |= Attributes::EXTERNAL;
        symbol.meaning = meaning;
        let outer = self.flow.reach;
        self.flow.reach = outer.min(Some(Certainty::Maybe));
        self.evaluate(body);
        self.flow.reach = outer;
    }
}
