//! The uses in one definition, and whether the code around each is compiled.

mod calls;
mod library;
mod objects;
mod operators;

use std::ops::Range;

use forelink_model::{Name, Span};

use self::objects::is_destruction;
use super::constants::{Constant, IS_VALUE, Stage};
use super::graph::{Graph, Manner, Node, Presence, Space, Target, Use};
use super::syntax::{Body, Branch, Expression, Lambda, Local, Path, Traits, TypeSyntax, What};
use super::types::Ty;
use super::unit::{Site, Unit};

/// What is known about the value of an expression.
#[derive(Clone, Default)]
pub struct Operand {
    pub ty: Ty,
    pub constant: Option<Constant>,
    /// It is a whole object, so its virtual methods are called directly.
    pub is_exact: bool,
}

impl Operand {
    fn of(ty: Ty) -> Self {
        Self { ty, ..Self::default() }
    }
}

struct Variable<'u> {
    name: Name,
    value: Operand,
    /// For a lambda: the uses in its body, which count once the variable is used.
    dormant: Vec<Use<'u>>,
    /// It is declared without a value.
    is_unset: bool,
    /// For an object with a destructor: its place, and the first use that is made during its life.
    cleanup: Option<(Span, usize)>,
}

struct Walker<'g, 'u> {
    graph: &'g mut Graph<'u>,
    unit: &'u Unit<'u>,
    site: Site,
    body: Option<&'u Body>,
    /// The type of `*this`.
    this: Ty,
    variables: Vec<Variable<'u>>,
    presence: Presence,
    /// The assumption that the code under the walk rests on.
    premise: Option<Name>,
    /// The presence with which a `case` is entered.
    switch: Presence,
    /// Of the `goto`s so far.
    jumps: Presence,
    space: Space,
    is_speculative: bool,
    uses: Vec<Use<'u>>,
}

pub fn uses_of<'u>(node: &Node<'u>, graph: &mut Graph<'u>) -> Vec<Use<'u>> {
    let unit = graph.unit;
    let mut walker = Walker {
        graph,
        unit,
        site: node.entry.site(&node.arguments),
        body: node.entry.declaration.body(),
        this: Ty::Unknown,
        variables: Vec::new(),
        presence: Presence::ALWAYS,
        premise: None,
        switch: Presence::ALWAYS,
        jumps: Presence::NEVER,
        space: Space::Inherited,
        is_speculative: node.is_speculative,
        uses: Vec::new(),
    };

    match &node.entry.declaration.what {
        What::Function(Some(body)) => walker.function(node, body),
        What::Variable(value) => {
            let ty = unit.type_of(&node.entry, &node.arguments);
            walker.initialise(&ty, value.as_ref(), node.entry.declaration.path.span);
        }
        _ => {}
    }
    walker.uses
}

impl<'u> Walker<'_, 'u> {
    fn function(&mut self, node: &Node<'u>, body: &'u Body) {
        let Some(syntax) = node.entry.declaration.function() else { return };
        for (position, parameter) in syntax.parameters.iter().enumerate() {
            let constant =
                node.constants.get(position).copied().flatten().filter(|_| self.changes(parameter.name) == 0);
            self.bind(
                parameter.name,
                Operand { constant, ..Operand::of(self.unit.resolve(&parameter.ty, &self.site)) },
            );
        }

        if let Some(class) = self.unit.class(self.site.scope).filter(|_| node.item.is_member) {
            let this = self.unit.type_of(&class, &node.arguments);
            self.this = if syntax.is_const { Ty::Const(this.into()) } else { this };
            self.special_member(node, class, body);
        }
        self.walk(&body.code);
    }

    fn bind(&mut self, name: Name, value: Operand) {
        self.variables.push(Variable { name, value, dormant: Vec::new(), is_unset: false, cleanup: None });
    }

    fn changes(&self, name: Name) -> u8 {
        self.body.and_then(|body| body.usage.get(&name)).map_or(0, |usage| usage.changes)
    }

    /// The optimiser may know a variable whose only value comes from an assignment.
    fn assign(&mut self, target: &Expression, value: &Operand) {
        let Expression::Name(path) = target else { return };
        if value.constant.is_some()
            && self.changes(path.name) == 1
            && let Some(variable) =
                self.variables.iter_mut().rfind(|each| each.name == path.name).filter(|each| each.is_unset)
        {
            variable.value.constant = Some(Constant { value: None, stage: Stage::Inlining });
        }
    }

    fn record(&mut self, target: Target<'u>, manner: Manner, span: Span) {
        if self.presence != Presence::NEVER {
            let premise = match &target {
                Target::Item { item, .. } => self.premise.or(item.grounds.premise),
                _ => self.premise,
            };
            self.uses.push(Use {
                target,
                manner,
                span,
                presence: self.presence,
                premise,
                space: self.space,
                instance: None,
            });
        }
    }

    /// Walks something that is present only as far as `presence`, and that the flow of control comes back from.
    fn under<T>(&mut self, presence: Presence, walk: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.presence;
        self.presence = outer.and(presence);
        let result = walk(self);
        self.presence = outer;
        result
    }

    fn walk_all(&mut self, expressions: &'u [Expression]) -> Vec<Operand> {
        expressions.iter().map(|expression| self.walk(expression)).collect()
    }

    fn walk(&mut self, expression: &'u Expression) -> Operand {
        let outer = self.premise;
        self.premise = outer.or_else(|| self.premise_of(expression));
        let value = self.evaluate(expression);
        self.premise = outer;
        value
    }

    fn premise_of(&self, expression: &Expression) -> Option<Name> {
        match expression {
            Expression::Assumed(premise, _) => Some(*premise),
            Expression::Name(path) if path.name == "assert" => {
                path.premise.or_else(|| self.unit.macros.peek(Name::from("NDEBUG"))?.premise)
            }
            Expression::Name(path) | Expression::Member(_, path) => path.premise,
            Expression::Call(call) if !matches!(call.callee, Expression::Call(_)) => {
                self.premise_of(&call.callee)
            }
            _ => None,
        }
    }

    fn evaluate(&mut self, expression: &'u Expression) -> Operand {
        if !self.unit.step() {
            return Operand::default();
        }

        match expression {
            Expression::Literal(ty, value) => {
                return Operand { constant: Some(Constant::literal(*value)), ..Operand::of(Ty::Builtin(ty)) };
            }
            Expression::String => return Operand::of(Ty::Const(Ty::Builtin("char").into()).pointer()),
            Expression::This => return Operand::of(self.this.clone().pointer()),
            Expression::Name(path) => return self.name(path),
            Expression::Member(object, path) => return self.field(object, path),
            Expression::Call(call) => return self.call(call),
            Expression::Operator(operator, operands, span) => {
                return self.operator(operator, operands, *span);
            }
            Expression::Cast(ty, value, span) => return self.cast(ty, value, *span),
            Expression::Construct(ty, arguments, span) => {
                let (ty, operands) = (self.unit.resolve(ty, &self.site), self.walk_all(arguments));
                self.construct(&ty, &operands, *span);
                return Operand::of(ty);
            }
            Expression::Branch(branch) => return self.branch(branch),
            Expression::Assumed(_, statement) => return self.walk(statement),
            Expression::Lambda(lambda) => drop(self.lambda(lambda)),
            Expression::Declare(local) => self.declare(local),
            Expression::Unsure(parts) => drop(self.under(Presence::MAYBE, |this| this.walk_all(parts))),
            Expression::Directive(words, span, statement) => self.directive(*words, *span, statement),
            _ => self.statement(expression),
        }
        Operand::default()
    }

    fn statement(&mut self, statement: &'u Expression) {
        match statement {
            Expression::Braces(parts) => parts.iter().for_each(|part| drop(self.walk(part))),
            Expression::Block(statements) => {
                let outer = self.variables.len();
                statements.iter().for_each(|statement| drop(self.walk(statement)));
                self.end_lives(outer);
            }
            Expression::Loop(parts) => {
                let [condition, body] = &**parts;
                let [enters, _] = split(self.walk(condition).constant);
                self.under(enters, |this| this.walk(body));
            }
            Expression::Switch(parts) => {
                let [value, body] = &**parts;
                let [enters, _] =
                    split(self.walk(value).constant.map(|known| Constant { value: None, ..known }));
                let outer = std::mem::replace(&mut self.switch, self.presence.and(enters));
                self.under(Presence::DEAD, |this| this.walk(body));
                self.switch = outer;
            }
            Expression::Case => self.presence = self.switch,
            // A `goto` further down may lead here too.
            Expression::Label if self.presence != Presence::NEVER => {
                self.presence = self.presence.or(self.jumps).or(Presence::MAYBE)
            }
            Expression::Jump => {
                (self.jumps, self.presence) =
                    (self.jumps.or(self.presence), self.presence.and(Presence::MAYBE))
            }
            Expression::Leave => self.presence = self.presence.and(Presence::DEAD),
            _ => {}
        }
    }

    fn branch(&mut self, branch: &'u Branch) -> Operand {
        let condition = self.walk(&branch.condition).constant;
        let mut sides = split(condition);
        if branch.is_constexpr {
            let value = condition.and_then(|known| known.value);
            sides = [true, false].map(|side| match value {
                Some(value) => {
                    if (value != 0) == side {
                        Presence::ALWAYS
                    } else {
                        Presence::NEVER
                    }
                }
                None => Presence::MAYBE,
            });
        }

        let before = self.presence;
        let [(yes, after_yes), (no, after_no)] = [(&branch.yes, sides[0]), (&branch.no, sides[1])]
            .map(|(code, side)| self.under(side, |this| (this.walk(code), this.presence)));
        let both_go_on = after_yes == before.and(sides[0]) && after_no == before.and(sides[1]);
        self.presence = if both_go_on { before } else { after_yes.or(after_no) };
        let constant = match (condition, yes.constant, no.constant) {
            (Some(Constant { value: Some(value), stage }), yes, no) => {
                if value != 0 { yes } else { no }.map(|chosen| chosen.no_sooner_than(stage))
            }
            (_, Some(yes), Some(no)) if yes.value == no.value => {
                Some(Constant { stage: yes.stage.max(no.stage), ..yes })
            }
            (Some(unknown), Some(_), _) | (Some(unknown), _, Some(_)) => Some(unknown),
            // `x && N`, for an unknown constant `N`.
            (None, Some(unknown), Some(_)) if unknown.value.is_none() && no.ty == Ty::Builtin("bool") => {
                Some(unknown)
            }
            _ => None,
        };

        Operand {
            constant,
            ..Operand::of(if yes.ty.decayed() == no.ty.decayed() { yes.ty } else { Ty::Unknown })
        }
    }

    fn declare(&mut self, local: &'u Local) {
        if let Some(Expression::Lambda(lambda)) = &local.value {
            let made = self.lambda(lambda);
            let dormant = self.uses.drain(made).collect();
            return self.variables.push(Variable {
                name: local.name,
                value: Operand::default(),
                dormant,
                is_unset: false,
                cleanup: None,
            });
        }

        let declared = self.unit.resolve(&local.ty, &self.site);
        self.bind(local.name, Operand::of(declared.clone()));
        let before = self.uses.len();
        let given = self.initialise(&declared, local.value.as_ref(), local.span);
        if local.traits.has(Traits::STATIC)
            && !self.unit.config.modes.has("no-threadsafe-statics")
            && self.uses.iter().skip(before).any(|each| each.manner == Manner::Call)
        {
            self.under(Presence::UNLESS_OPTIMISED, |this| {
                this.cxx_runtime("__cxa_guard_acquire", local.name, local.span)
            });
        }

        if self.body.is_some_and(|body| !body.usage.contains_key(&local.name)) {
            // The optimiser drops what only initialises a variable that nothing uses.
            let reads = self
                .uses
                .iter_mut()
                .skip(before)
                .filter(|each| matches!(each.manner, Manner::Data | Manner::Address));
            reads.for_each(|each| each.presence = each.presence.and(Presence::UNLESS_OPTIMISED));
        }

        let is_fixed = declared.is_const() || local.traits.has(Traits::CONSTEXPR);
        let stage = if is_fixed && !self.unit.is_c() { Stage::Parsing } else { Stage::Optimising };
        let holds = is_fixed || !(self.changes(local.name) > 0 || matches!(declared, Ty::Volatile(_)));
        let constant = given.constant.filter(|_| holds).map(|known| known.no_sooner_than(stage));
        let ty = deduced(&local.ty, &given.ty).unwrap_or(declared);
        let value = Operand { constant, is_exact: !ty.is_reference(), ty };
        let has_destructor =
            self.uses[before..].iter().any(is_destruction) && !local.traits.has(Traits::STATIC);
        if let Some(variable) = self.variables.last_mut() {
            variable.cleanup = has_destructor.then_some((local.span, self.uses.len()));
            (variable.value, variable.is_unset) = (value, local.value.is_none());
        }
    }

    /// Gives the uses that it made.
    fn lambda(&mut self, lambda: &'u Lambda) -> Range<usize> {
        let (first, variables, space) = (self.uses.len(), self.variables.len(), self.space);
        if lambda.traits.has(Traits::DEVICE) {
            self.space = if lambda.traits.has(Traits::HOST) { Space::Both } else { Space::Device };
        }
        for parameter in &lambda.parameters {
            self.bind(parameter.name, Operand::of(self.unit.resolve(&parameter.ty, &self.site)));
        }
        self.under(Presence::ALWAYS, |this| this.walk(&lambda.code));
        self.variables.truncate(variables);
        self.space = space;
        first..self.uses.len()
    }

    fn local(&mut self, path: &Path) -> Option<Operand> {
        self.unit.search(self.variables.len());
        let named = |variable: &&mut Variable| variable.name == path.name;
        let variable = self.variables.iter_mut().rev().find(named).filter(|_| path.qualifiers.is_empty())?;
        let (here, premise) = (self.presence, self.premise);
        let woken = variable.dormant.iter().filter(|_| self.unit.step());
        self.uses.extend(woken.map(|each| Use {
            presence: each.presence.and(here),
            premise: each.premise.or(premise),
            ..each.clone()
        }));
        Some(variable.value.clone())
    }

    fn name(&mut self, path: &'u Path) -> Operand {
        if let Some(value) = self.local(path) {
            return value;
        }

        let is_parameter = self.site.binding(path.name).is_some();
        let found =
            if is_parameter { Default::default() } else { self.unit.find(path, &self.site, IS_VALUE) };
        let items = self.unit.items_of(&found);

        match (&items[..], found.first()) {
            ([], Some(enumerator)) => {
                let ty =
                    if self.unit.is_c() { Ty::Builtin("int") } else { self.unit.type_of(enumerator, &[]) };
                Operand { constant: self.unit.constant_of(enumerator), ..Operand::of(ty) }
            }
            ([], None) => self.undeclared_name(path),
            ([item], _) if item.function().is_none() => {
                self.variable(item, &Operand::of(self.this.clone()), path)
            }
            _ => {
                let presence = if items.len() > 1 { Presence::MAYBE } else { Presence::ALWAYS };
                let arguments = self.unit.template_arguments(path, &self.site);
                for item in items.iter().filter(|item| !item.has(Traits::VIRTUAL)) {
                    self.under(presence, |this| {
                        this.use_item(item, Manner::Address, path.span, (&arguments, &[]), items.len() > 1)
                    });
                }
                Operand::default()
            }
        }
    }

    fn cast(&mut self, syntax: &'u TypeSyntax, value: &'u Expression, span: Span) -> Operand {
        // Without the types at hand, the grammar reads `(f)(x)` and `(n) * x` as casts.
        if let TypeSyntax::Named(path) = syntax
            && (self.local(path).is_some() || !self.unit.find(path, &self.site, IS_VALUE).is_empty())
            && self.unit.named_type(path, &self.site).is_vague()
        {
            self.under(Presence::MAYBE, |this| (this.name(path), this.walk(value)));
            return Operand::default();
        }
        let (ty, operand) = (self.unit.resolve(syntax, &self.site), self.walk(value));
        if !ty.is_reference() {
            self.construct(&ty, std::slice::from_ref(&operand), span);
        }
        Operand { constant: operand.constant, ..Operand::of(ty) }
    }
}

/// The presence of the code for a true condition, and for a false one.
fn split(condition: Option<Constant>) -> [Presence; 2] {
    [true, false].map(|side| match condition {
        Some(known) if known.value.is_none_or(|value| (value != 0) != side) => Presence::against(known),
        _ => Presence::ALWAYS,
    })
}

/// The type of a variable that is declared with `auto`.
fn deduced(syntax: &TypeSyntax, given: &Ty) -> Option<Ty> {
    match syntax {
        TypeSyntax::Auto => Some(given.decayed()),
        TypeSyntax::Pointer(inner) => deduced(inner, given),
        TypeSyntax::Const(inner) => deduced(inner, given).map(|ty| Ty::Const(ty.into())),
        TypeSyntax::Reference(inner, mark) => {
            let ty = deduced(inner, given)?;
            Some(Ty::Reference(if given.is_const() { Ty::Const(ty.into()) } else { ty }.into(), mark))
        }
        _ => None,
    }
}
