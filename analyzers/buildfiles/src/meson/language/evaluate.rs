//! Expressions and their operators.

use std::rc::Rc;

use forelink_model::{Gap, GapKind, Name, Span};

use super::Interpreter;
use super::syntax::{Entry, Expression, Node, Operator};
use super::value::{Data, Dictionary, Value};
use crate::meson::functions;
use crate::meson::objects::{self, join_paths, substitute};
use crate::traced::Traced;

impl Interpreter<'_, '_> {
    pub fn evaluate(&mut self, expression: &Expression) -> Value {
        let span = expression.span;
        self.spend(1, span);
        if self.is_exhausted() {
            return Value::default();
        }

        let value = match &expression.node {
            Node::Bool(truth) => (*truth).into(),
            Node::Integer(number) => Data::Integer(*number).into(),
            Node::Text(text) => text.clone().into(),
            Node::Format(text) => substitute(text, |name| self.variable(name.into(), span)),
            Node::Variable(name) => self.read_variable(*name, span),
            Node::List(items) => items.iter().map(|item| self.evaluate(item)).collect(),
            Node::Dictionary(entries) => self.dictionary(entries),
            Node::Not(inner) => match self.evaluate(inner) {
                disabler @ Value { data: Data::Disabler, .. } => disabler,
                inner => Value::from(!inner.is_true()).assuming(inner.uncertainty()),
            },
            Node::Negate(inner) => {
                let inner = self.evaluate(inner);
                self.operate(Operator::Subtract, &Value::integer(0), &inner, span)
            }
            Node::Binary(operator @ (Operator::And | Operator::Or), left, right) => {
                self.logical(*operator == Operator::Or, left, right)
            }
            Node::Binary(operator, left, right) => {
                let (left, right) = (self.evaluate(left), self.evaluate(right));
                self.operate(*operator, &left, &right, span)
            }
            Node::Choice(parts) => self.choose(parts),
            Node::Index(container, index) => {
                let (container, index) = (self.evaluate(container), self.evaluate(index));
                let item = objects::index(&container, &index);
                item.unwrap_or_else(|| self.unknown_from([&container, &index], "[]", span))
            }
            Node::Function(call) => functions::call(self, call),
            Node::Method(object, call) => {
                let object = self.evaluate(object);
                objects::call(self, &object, call)
            }
            Node::Broken(first_word) => self.broken(*first_word, span),
        };
        if self.allows(value.size, value.depth, span) { value } else { Value::default() }
    }

    fn dictionary(&mut self, entries: &[Entry]) -> Value {
        let mut dictionary = Dictionary::new();
        for entry in entries {
            dictionary
                .insert(self.evaluate(&entry.key).shown().as_str().to_owned(), self.evaluate(&entry.value));
        }
        Data::Dictionary(Rc::new(dictionary)).into()
    }

    /// The value of a statement with a syntax error.
    fn broken(&mut self, first_word: Name, span: Span) -> Value {
        let message = "this statement has a syntax error, so what it does is unknown";
        let gap = Gap::new(GapKind::NotEvaluated, span.file.file_name(), span, message).shared();
        self.report(gap.clone());
        match first_word.as_str() {
            "subdir" | "if" => self.expect_unread_text(&gap),
            word if word == "project" || word.starts_with("add_") => self.project.doubt = Some(gap.clone()),
            _ => {}
        }
        self.unread.get_or_insert(gap.clone());
        Data::Unknown(gap).into()
    }

    /// What cannot be worked out, for the first reason that its operands give.
    pub fn unknown_from<'v>(
        &self,
        operands: impl IntoIterator<Item = &'v Value>,
        what: &str,
        span: Span,
    ) -> Value {
        let gap = operands.into_iter().find_map(Value::uncertainty);
        gap.map_or_else(|| self.not_evaluated(what, span), |gap| Data::Unknown(gap).into())
    }

    /// One certain operand can settle either operator.
    fn logical(&mut self, settles: bool, left: &Expression, right: &Expression) -> Value {
        let left = self.evaluate(left);
        let left_doubt = left.uncertainty();
        if matches!(left.data, Data::Disabler) || left.is_true() == settles && left_doubt.is_none() {
            return left;
        }

        let right = match &left_doubt {
            Some(gap) if left.is_true() == settles => self.pass_over(gap, |meson| meson.evaluate(right)),
            _ => self.evaluate(right),
        };
        if matches!(right.data, Data::Disabler) || right.is_true() == settles && right.uncertainty().is_none()
        {
            return right;
        }
        let holds = if left.is_true() == settles { settles } else { right.is_true() };
        Value::from(holds).assuming(left_doubt.or(right.uncertainty()))
    }

    fn choose(&mut self, [condition, first, second]: &[Expression; 3]) -> Value {
        let condition = self.evaluate(condition);
        let (taken, other) = if condition.is_true() { (first, second) } else { (second, first) };
        let mut value = self.evaluate(taken);
        if let Some(gap) = condition.uncertainty() {
            value = value.assuming(Some(gap.clone()));
            value.pass_over(self.pass_over(&gap, |meson| meson.evaluate(other)), &gap);
        }
        value
    }

    pub(super) fn operate(&mut self, operator: Operator, left: &Value, right: &Value, span: Span) -> Value {
        self.spend(left.size.saturating_add(right.size), span);
        match (operator, &left.data, &right.data) {
            (_, Data::Disabler, _) | (_, _, Data::Disabler) => return Data::Disabler.into(),
            (Operator::Add, Data::List(_), _) | (Operator::Add, Data::Unknown(_), Data::List(_)) => {
                let mut sum = Value::from_iter([]);
                sum.append(left);
                sum.append(right);
                return sum;
            }
            _ => {}
        }

        if let Some(holds) = compare(operator, left, right) {
            return Value::from(holds).assuming(left.deep_uncertainty().or(right.deep_uncertainty()));
        }
        let Some(mut result) = combine(operator, left, right) else {
            return self.unknown_from([left, right], "an operator", span);
        };

        // `'-l' + name` may be each of the other names too.
        let others = left.passed_over.iter().map(|other| (other, combine(operator, other, right)));
        for (other, combined) in
            others.chain(right.passed_over.iter().map(|it| (it, combine(operator, left, it))))
        {
            if let (Some(gap), Some(combined)) = (&other.doubt, combined) {
                result.pass_over(combined, gap);
            }
        }
        result.assuming(left.doubt.clone().or(right.doubt.clone()))
    }
}

/// `None` for an operator that is no comparison.
fn compare(operator: Operator, left: &Value, right: &Value) -> Option<bool> {
    let order = match (&left.data, &right.data) {
        (Data::Integer(left), Data::Integer(right)) => left.cmp(right),
        _ => left.as_str().cmp(right.as_str()),
    };
    Some(match operator {
        Operator::Equal => left.equals(right),
        Operator::Unequal => !left.equals(right),
        Operator::Less => order.is_lt(),
        Operator::AtMost => order.is_le(),
        Operator::Greater => order.is_gt(),
        Operator::AtLeast => order.is_ge(),
        Operator::In => objects::contains(right, left),
        Operator::NotIn => !objects::contains(right, left),
        _ => return None,
    })
}

fn combine(operator: Operator, left: &Value, right: &Value) -> Option<Value> {
    let has_text = [left, right].iter().any(|operand| matches!(operand.data, Data::Text(_)));
    match (operator, &left.data, &right.data) {
        (_, &Data::Integer(left), &Data::Integer(right)) => {
            let number = match operator {
                Operator::Add => left.checked_add(right),
                Operator::Subtract => left.checked_sub(right),
                Operator::Multiply => left.checked_mul(right),
                Operator::Divide => left.checked_div_euclid(right),
                _ => left.checked_rem_euclid(right),
            };
            Some(Data::Integer(number?).into())
        }
        (Operator::Add, Data::Dictionary(own), Data::Dictionary(more)) => {
            let mut sum = Dictionary::clone(own);
            sum.extend(more.iter().map(|(key, value)| (key.clone(), right.part(value))));
            Some(Data::Dictionary(Rc::new(sum)).into())
        }
        (Operator::Add, ..) if has_text => Some(Traced::join([left.shown(), right.shown()], "").into()),
        (Operator::Divide, ..) if has_text => Some(join_paths([left.shown(), right.shown()]).into()),
        _ => None,
    }
}
