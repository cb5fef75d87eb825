//! Evaluates expressions as it reads them. What it cannot read is an unknown value, never an error.

use std::sync::Arc;

use forelink_model::{GapKind, Hidden, Name};

use super::value::{
    Argument, Arguments, Form, MAX_TEXT_BYTES, Operator, Value, arithmetic_type, dotted, joined_rank,
};
use crate::fortran::names::scope::{Found, usage};
use crate::fortran::names::symbols::{Attributes, Constant, Length, Meaning, Shape, Symbol, Ty};
use crate::fortran::text::cursor::Cursor;
use crate::fortran::text::header::TypeSpec;
use crate::fortran::units::Compiler;

/// Generated code nests a few dozen deep.
const MAX_DEPTH: u32 = 400;

impl<'c> Compiler<'c> {
    /// The value of a whole text.
    pub fn evaluate(&mut self, mut cursor: Cursor<'c>) -> Value {
        let value = self.expression(&mut cursor);
        if cursor.is_empty() { value } else { Value::unknown() }
    }

    /// Evaluates every expression in a list of any punctuation.
    pub fn walk(&mut self, mut cursor: Cursor<'c>) {
        while !cursor.is_empty() {
            let length = cursor.0.len();
            cursor.keyword();
            self.expression(&mut cursor);
            if cursor.0.len() == length {
                cursor.take(1);
            }
        }
    }

    pub fn expression(&mut self, cursor: &mut Cursor<'c>) -> Value {
        self.binary(cursor, 0)
    }

    fn binary(&mut self, cursor: &mut Cursor<'c>, lowest: u8) -> Value {
        if self.depth >= MAX_DEPTH {
            let skipped = cursor.until(|byte| byte == b',');
            let message =
                format!("this expression nests deeper than the limit of {MAX_DEPTH}, and was not checked");
            self.output.blind(GapKind::LimitReached, self.code.span(skipped.0), &message, Hidden::Nothing);
            return Value::unknown();
        }

        self.depth += 1;
        let mut left = self.unary(cursor);
        while let Some((operator, length)) =
            Operator::read(cursor.0.as_bytes()).filter(|(found, _)| found.precedence() > lowest)
        {
            let spelling = cursor.take(length);
            let right =
                self.binary(cursor, operator.precedence() - u8::from(matches!(operator, Operator::Power)));
            left = self.operate(operator, spelling, left, right);
        }
        self.depth -= 1;
        left
    }

    fn operate(&mut self, operator: Operator, spelling: &'c str, left: Value, right: Value) -> Value {
        if matches!(operator, Operator::Defined)
            || left.ty.derived().is_some()
            || right.ty.derived().is_some()
        {
            return self.defined_operation(&format!("operator({spelling})"), spelling, [left, right]);
        }

        let constant = operator.fold(left.constant, right.constant);
        let ty = match operator {
            Operator::Comparison(_) => self.default_logical(),
            Operator::Concatenation => Ty::Character(Length::Unknown),
            _ => arithmetic_type(&left.ty, &right.ty),
        };

        match (operator, &right.ty) {
            (Operator::Concatenation, _) => self.needs_runtime("_gfortran_concat_string", spelling, constant),
            // gfortran multiplies out some constant exponents.
            (Operator::Power, Ty::Real(_)) if right.constant == Constant::No => {
                self.needs_math("pow", &ty, spelling, constant)
            }
            _ => {}
        }
        Value { ty, rank: joined_rank(left.rank, right.rank), constant, form: Form::Plain }
    }

    fn unary(&mut self, cursor: &mut Cursor<'c>) -> Value {
        let start = *cursor;
        match cursor.peek() {
            b'a'..=b'z' | b'_' => self.designator(cursor, self.place.usage),
            b'0'..=b'9' => self.number(cursor),
            b'\'' | b'"' => self.string(cursor),
            b'(' | b'[' => self.bracketed(cursor),
            sign @ (b'+' | b'-') => {
                let spelling = cursor.take(1);
                let operand = self.binary(cursor, Operator::SIGN_PRECEDENCE);
                match operand.constant {
                    _ if operand.ty.derived().is_some() => {
                        self.defined_operation(&format!("operator({spelling})"), spelling, [operand])
                    }
                    Constant::Integer(value) if sign == b'-' => {
                        Value::scalar(operand.ty, Constant::Integer(value.wrapping_neg()))
                    }
                    _ => Value { form: Form::Plain, ..operand },
                }
            }
            b'.' => match dotted(cursor.0.as_bytes()) {
                Some(word) => {
                    cursor.take(word.len() + 2);
                    self.dotted_operand(cursor.since(start), cursor)
                }
                None => self.number(cursor),
            },
            _ => Value::unknown(),
        }
    }

    fn dotted_operand(&mut self, word: &'c str, cursor: &mut Cursor<'c>) -> Value {
        match word {
            ".true." | ".false." => {
                let ty = self.kind_suffix(cursor, Ty::Logical).unwrap_or_else(|| self.default_logical());
                Value::scalar(ty, Constant::Logical(word == ".true."))
            }
            ".not." => match self.binary(cursor, Operator::NOT_PRECEDENCE) {
                Value { ty, constant: Constant::Logical(value), .. } => {
                    Value::scalar(ty, Constant::Logical(!value))
                }
                operand if operand.ty.derived().is_some() => {
                    self.defined_operation("operator(.not.)", word, [operand])
                }
                operand => Value { form: Form::Plain, ..operand },
            },
            _ => {
                let operand = self.binary(cursor, Operator::DEFINED_UNARY_PRECEDENCE);
                self.defined_operation(&format!("operator({word})"), word, [operand])
            }
        }
    }

    fn number(&mut self, cursor: &mut Cursor<'c>) -> Value {
        let whole = cursor.digits();
        let has_point = dotted(cursor.0.as_bytes()).is_none() && cursor.eat(".");
        cursor.digits();
        let letter = cursor.peek();
        let signed = usize::from(matches!(cursor.byte(1), b'+' | b'-'));
        let has_exponent = matches!(letter, b'e' | b'd' | b'q') && cursor.byte(1 + signed).is_ascii_digit();
        if has_exponent {
            cursor.take(1 + signed);
            cursor.digits();
        }

        if has_point || has_exponent {
            let kind = match letter {
                b'd' if has_exponent => self.double_kind(),
                b'q' if has_exponent => 16,
                _ => self.default_real_kind(),
            };
            let ty = self.kind_suffix(cursor, Ty::Real).unwrap_or_else(|| self.promoted(Ty::Real(kind)));
            return Value::scalar(ty, Constant::Opaque);
        }

        if cursor.eat("h") {
            return Value::scalar(Ty::Unknown, Constant::Opaque);
        }

        let ty = self.kind_suffix(cursor, Ty::Integer).unwrap_or_else(|| self.default_integer());
        if matches!(cursor.peek(), b'\'' | b'"') {
            return self.string(cursor);
        }
        Value::scalar(ty, whole.parse().map_or(Constant::Opaque, Constant::Integer))
    }

    fn kind_suffix(&mut self, cursor: &mut Cursor<'c>, family: fn(u8) -> Ty) -> Option<Ty> {
        let kind = cursor.eat("_").then(|| cursor.name().unwrap_or_else(|| cursor.digits()))?;
        let kind = self.evaluate(Cursor(kind)).constant;
        Some(self.of_kind(family, kind))
    }

    fn string(&mut self, cursor: &mut Cursor<'c>) -> Value {
        let text = cursor.string();
        let is_kept = self.place.in_specification && text.len() <= MAX_TEXT_BYTES;
        match cursor.group() {
            Some(_) => Value::text(Constant::Perhaps),
            None => Value::text(if is_kept { Constant::Text(Name::from(text)) } else { Constant::Opaque }),
        }
    }

    /// Parentheses, a complex constant, an implied `do` or an array constructor.
    fn bracketed(&mut self, cursor: &mut Cursor<'c>) -> Value {
        let is_array = cursor.eat("(/") || cursor.eat("[") || !cursor.eat("(");
        let declared = is_array.then(|| cursor.before_double_colon()).flatten();
        let declared = declared
            .map(|mut spelling| TypeSpec::read(&mut spelling).map_or(Ty::Unknown, |spec| self.type_of(spec)));
        let first = self.expression(cursor);
        if !is_array && cursor.eat(")") {
            return Value { form: Form::Plain, ..first };
        }

        let (mut constant, mut rest) = (first.constant, Vec::new());
        while cursor.eat(",") {
            cursor.keyword();
            let value = self.expression(cursor);
            constant = constant.joined(value.constant);
            rest.extend((!is_array).then_some(value.ty));
        }

        cursor.until(|_| false);
        cursor.take(1);
        let ty = match (is_array, rest.as_slice()) {
            (true, _) => {
                return Value {
                    ty: declared.unwrap_or(first.ty),
                    rank: Some(1),
                    constant: constant.joined(Constant::Opaque),
                    form: Form::Plain,
                };
            }
            (false, [second]) => match arithmetic_type(&first.ty, second) {
                Ty::Real(kind) => Ty::Complex(kind),
                Ty::Integer(_) => self.promoted(Ty::Complex(self.default_real_kind())),
                _ => Ty::Unknown,
            },
            _ => return Value { ty: first.ty, ..Value::default() },
        };
        Value::scalar(ty, constant)
    }

    /// A name with its subscripts, arguments and components.
    pub fn designator(&mut self, cursor: &mut Cursor<'c>, used: u8) -> Value {
        let Some(name) = cursor.name() else { return Value::unknown() };
        if matches!(cursor.peek(), b'\'' | b'"') {
            let text = self.string(cursor);
            return if name.ends_with('_') { text } else { Value::scalar(Ty::Unknown, Constant::Opaque) };
        }

        let found =
            self.scopes.find(name, if used & usage::PASSED == 0 { used | usage::TOUCHED } else { used });
        let mut value = match &found {
            Some(found) if is_data(&found.symbol, *cursor) => self.variable(name, found, cursor),
            _ if cursor.peek() == b'(' => self.function(name, found.map(|found| found.symbol), cursor),
            _ => self.bare_name(name, found.map(|found| found.symbol)),
        };

        cursor.enclosed("[");
        while cursor.eat("%") {
            value = self.component(value, cursor);
        }
        value
    }

    fn variable(&mut self, name: &'c str, found: &Found, cursor: &mut Cursor<'c>) -> Value {
        let symbol = &*found.symbol;
        self.refer_to_variable(symbol, name);
        let mut value = self.select(symbol, cursor);
        let is_shared =
            Attributes::DUMMY | Attributes::COMMON | Attributes::EQUIVALENCED | Attributes::PARAMETER;
        let is_local =
            symbol.link.is_none() && symbol.shape == Shape::Scalar && !symbol.attributes.has(is_shared);

        if let Some(used) = found.usage.filter(|used| is_local && used & usage::VARIES == 0) {
            if self.config.optimisation > 0 {
                value.constant = Constant::Perhaps;
            }
            if used & usage::ASSIGNED == 0 && self.place.is_alone && symbol.ty.derived().is_some() {
                value.form = Form::Unset;
            }
        }
        value
    }

    /// The part of a variable or component that any subscripts choose.
    fn select(&mut self, symbol: &Symbol, cursor: &mut Cursor<'c>) -> Value {
        self.premise = self.premise.or(symbol.premise);
        let mut value = Value {
            ty: symbol.ty.clone(),
            rank: symbol.shape.rank(),
            constant: symbol.constant,
            form: Form::Plain,
        };

        if symbol.shape != Shape::Scalar && cursor.peek() == b'(' {
            let (rank, constant) = self.subscripts(cursor);
            let is_lone = symbol.attributes.has(Attributes::POINTER)
                || matches!(symbol.shape, Shape::Described { .. })
                    && !symbol.attributes.has(Attributes::ALLOCATABLE);
            value.form = match rank {
                Some(0) if is_lone => Form::LoneElement,
                Some(0) => Form::Element,
                _ => Form::Plain,
            };
            (value.rank, value.constant) = (rank, value.constant.joined(constant));
        }

        if cursor.peek() == b'(' {
            value.constant = value.constant.joined(self.subscripts(cursor).1);
        }
        value
    }

    fn subscripts(&mut self, cursor: &mut Cursor<'c>) -> (Option<u8>, Constant) {
        let outer = std::mem::replace(&mut self.place.usage, usage::NAMED);
        let (mut rank, mut constant) = (Some(0_u8), Constant::Opaque);
        cursor.take(1);

        loop {
            let first = self.expression(cursor);
            let mut added = first.rank;
            constant = constant.joined(first.constant);
            while cursor.eat(":") {
                added = Some(1);
                constant = constant.joined(self.expression(cursor).constant);
            }
            rank = rank.zip(added).map(|(rank, added)| rank.saturating_add(added));
            if !next_item(cursor) {
                self.place.usage = outer;
                return (rank, constant);
            }
        }
    }

    fn component(&mut self, base: Value, cursor: &mut Cursor<'c>) -> Value {
        let name = cursor.name().unwrap_or_default();
        let component = base
            .ty
            .derived()
            .and_then(|derived| derived.lineage().find_map(|owner| owner.components.get(name)));
        let value = match component.cloned() {
            Some(symbol) if is_data(&symbol, *cursor) => self.select(&symbol, cursor),
            other => {
                // A polymorphic object finds the procedure in its type's table.
                if let Some(link) =
                    other.and_then(|binding| binding.link).filter(|_| matches!(base.ty, Ty::Derived(_)))
                {
                    self.refer_by_name(link, name, forelink_model::Entity::Procedure(None));
                }
                self.arguments_of_unknown(cursor);
                Value::default()
            }
        };

        cursor.enclosed("[");
        let rank = joined_rank(base.rank, value.rank);
        Value { rank, constant: base.constant.joined(Constant::Opaque), ..value }
    }

    fn bare_name(&mut self, name: &'c str, symbol: Option<Arc<Symbol>>) -> Value {
        let Some(symbol) = symbol.or_else(|| self.undeclared(name)) else {
            let ty = self.scopes.implicit_type(name);
            return if ty == Ty::Unknown { Value::unknown() } else { Value::scalar(ty, Constant::No) };
        };
        match &symbol.meaning {
            Meaning::Library(library, own) => library
                .value(own, self.default_integer())
                .map_or_else(Value::unknown, |known| Value::scalar(known.ty, known.constant)),
            Meaning::Object | Meaning::Procedure(_) | Meaning::Intrinsic(_) => {
                self.procedure_address(name, &symbol)
            }
            _ => Value::unknown(),
        }
    }

    /// The list in the parentheses that start here, if any do. `used` is what the callee may do to variables.
    pub fn arguments(&mut self, cursor: &mut Cursor<'c>, used: u8) -> Arguments<'c> {
        let (mut arguments, list) = (Arguments::new(), cursor.0);
        if cursor.eat("()") || !cursor.eat("(") {
            return arguments;
        }

        let outer = std::mem::replace(&mut self.place.usage, used);
        loop {
            let keyword = cursor.keyword();
            let start = *cursor;
            let value = self.argument(cursor);
            arguments.push(Argument { keyword, value, text: cursor.since(start) });
            if !next_item(cursor) {
                self.place.usage = outer;
                self.note_passings(list, &arguments);
                return arguments;
            }
        }
    }

    fn argument(&mut self, cursor: &mut Cursor<'c>) -> Value {
        let mut value = match cursor.peek() {
            b'*' | b'&' => {
                cursor.take(1);
                cursor.digits();
                Value { form: Form::Label, ..Value::default() }
            }
            b'%' if cursor.eat("%val") => Value { form: Form::ByValue, ..self.expression(cursor) },
            b'%' if cursor.eat("%ref") || cursor.eat("%loc") => {
                Value { rank: self.expression(cursor).rank, ..Value::default() }
            }
            _ => self.expression(cursor),
        };

        // What looked like a call may be a section or a substring.
        while cursor.eat(":") {
            self.expression(cursor);
            value = Value::unknown();
        }
        if matches!(cursor.peek(), b',' | b')') { value } else { Value::unknown() }
    }

    pub fn arguments_of_unknown(&mut self, cursor: &mut Cursor<'c>) {
        while cursor.peek() == b'(' {
            self.arguments(cursor, usage::NAMED | usage::VARIES | usage::PASSED);
        }
    }
}

/// Passes the comma or closing parenthesis after an item, and whatever could not be read before that.
fn next_item(cursor: &mut Cursor) -> bool {
    if !matches!(cursor.peek(), b',' | b')') {
        cursor.until(|byte| byte == b',');
    }
    cursor.take(1) == ","
}

/// Whether the name before `rest` is data, and no function: a scalar before parentheses must be a substring.
pub fn is_data(symbol: &Symbol, mut rest: Cursor) -> bool {
    matches!(symbol.meaning, Meaning::Object)
        && !symbol.attributes.has(Attributes::EXTERNAL)
        && (symbol.shape != Shape::Scalar || !rest.eat("(") || rest.holds(b':'))
}
