//! Values that the compiler knows, and so the branches that it drops.

use forelink_model::Name;
use forelink_toolchain::Declared;

use super::syntax::{Expression, Path, Traits, What};
use super::types::Ty;
use super::unit::{Entry, Site, Unit, Wanted};
use crate::preprocess::{Value, is_in_capitals};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    /// `None` where the compiler knows it and forelink does not.
    pub value: Option<i64>,
    pub stage: Stage,
}

/// When the compiler comes to know a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    Parsing,
    Optimising,
    /// When optimising, if it chooses to inline a call.
    Inlining,
}

impl Constant {
    pub fn literal(value: Option<i64>) -> Self {
        Self { value, stage: Stage::Parsing }
    }

    pub fn no_sooner_than(self, stage: Stage) -> Self {
        Self { stage: self.stage.max(stage), ..self }
    }

    pub fn fold(operator: &str, operands: &[Option<Self>]) -> Option<Self> {
        let value = |operand: Self| operand.value.map(Value::signed);
        let (result, stage) = match (operator, operands) {
            ("*" | "&" | "++" | "--" | "->" | ":" | "delete" | "throw", [_])
            | ("[]" | "=" | "++" | "--", _) => return None,
            (_, &[Some(only)]) => (value(only).and_then(|only| only.unary(operator)), only.stage),
            (_, &[Some(left), Some(right)]) => {
                let result =
                    value(left).zip(value(right)).and_then(|(left, right)| left.binary(operator, right));
                (result, left.stage.max(right.stage))
            }
            ("&" | "*", &[Some(zero), None] | &[None, Some(zero)]) if zero.value == Some(0) => {
                return Some(zero);
            }
            _ => return None,
        };
        Some(Self { value: result.map(|result| result.number), stage })
    }
}

pub const IS_VALUE: Wanted = |entry| match entry.declaration.what {
    What::Function(_) => !entry.is_constructor(),
    What::Variable(_) | What::Enumerator(_) => true,
    _ => false,
};

impl Unit<'_> {
    /// The value of an expression outside any function.
    pub fn constant(&self, expression: &Expression, site: &Site) -> Option<Constant> {
        self.descend(|| match expression {
            Expression::Literal(ty, value) => {
                Some(Constant::literal(value.filter(|_| !Ty::Builtin(ty).is_real())))
            }
            Expression::Cast(_, inner, _) => self.constant(inner, site),
            Expression::Braces(only) if only.len() == 1 => self.constant(only.first()?, site),
            Expression::Name(path) if site.binding(path.name).is_some() => {
                self.undeclared_constant(path, site)
            }
            Expression::Name(path) => match self
                .find(path, site, IS_VALUE)
                .iter()
                .max_by_key(|entry| entry.declaration.is_definition())
            {
                Some(entry) => self.constant_of(entry),
                None => self.undeclared_constant(path, site),
            },
            Expression::Operator(operator, operands, _) => {
                let operands: Vec<_> = operands.iter().map(|operand| self.constant(operand, site)).collect();
                Constant::fold(operator, &operands)
            }
            Expression::Branch(branch) => {
                let condition = self.constant(&branch.condition, site)?;
                let Some(value) = condition.value else { return Some(condition) };
                Some(
                    self.constant(if value != 0 { &branch.yes } else { &branch.no }, site)?
                        .no_sooner_than(condition.stage),
                )
            }
            _ => None,
        })
    }

    /// The value of an enumerator, of a constant, or of a `static` variable that nothing changes.
    pub fn constant_of(&self, entry: &Entry) -> Option<Constant> {
        let declaration = entry.declaration;
        let initialiser = match &declaration.what {
            What::Enumerator(value) => {
                let is_assumed = declaration.path.premise.is_some();
                return Some(Constant::literal(if is_assumed { None } else { *value }));
            }
            What::Variable(initialiser) => initialiser.as_ref(),
            _ => return None,
        };

        let ty = self.type_of(entry, &[]);
        let is_field = declaration.traits.has(Traits::MEMBER) && !declaration.traits.has(Traits::STATIC);
        let given = || self.constant(initialiser?, &entry.site(&[]));
        if declaration.traits.has(Traits::CONSTEXPR) {
            Some(given().unwrap_or(Constant::literal(None)))
        } else if is_field || matches!(ty, Ty::Volatile(_)) || ty.pointee().is_some() {
            None
        } else if ty.is_const() {
            Some(given()?.no_sooner_than(if self.is_c() { Stage::Optimising } else { Stage::Parsing }))
        } else if declaration.traits.has(Traits::STATIC)
            && !declaration.traits.has(Traits::MEMBER)
            && !self.is_changed(entry.name())
        {
            Some(
                given()
                    .or(initialiser.is_none().then_some(Constant::literal(Some(0))))?
                    .no_sooner_than(Stage::Inlining),
            )
        } else {
            None
        }
    }

    /// A template's value, a library's constant, or a trait such as `std::is_same<A, B>::value`.
    pub fn undeclared_constant(&self, path: &Path, site: &Site) -> Option<Constant> {
        if let Some(Ty::Value(value)) = site.binding(path.name) {
            return Some(Constant::literal(Some(*value)));
        }
        if site.binding(path.name).is_some() || !path.arguments.is_empty() {
            return Some(Constant::literal(None));
        }
        match self.library(path.name) {
            Some(Declared::Constant(value)) if value.is_some() || is_in_capitals(path.name) => {
                Some(Constant::literal(value))
            }
            None if is_in_capitals(path.name) => Some(Constant::literal(None)),
            _ => None,
        }
    }

    /// What a function whose whole body is `return` and a constant gives.
    pub fn constant_result(&self, function: &Entry) -> Option<Constant> {
        let Expression::Block(statements) = &function.declaration.body()?.code else { return None };
        let [Expression::Braces(only)] = &statements[..] else { return None };
        let [result, Expression::Leave] = &only[..] else { return None };
        Some(self.constant(result, &function.site(&[]))?.no_sooner_than(Stage::Inlining))
    }

    fn is_changed(&self, name: Name) -> bool {
        let find_all = || {
            let definitions = self.definitions();
            let usages =
                definitions.filter_map(|declaration| declaration.body()).flat_map(|body| &body.usage);
            usages.filter(|(_, usage)| usage.changes > 0).map(|(name, _)| *name).collect()
        };
        self.changed_names.get_or_init(find_all).contains(&name)
    }
}
