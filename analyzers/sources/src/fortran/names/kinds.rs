//! Types as their spellings and the promotion flags decide them.

use std::rc::Rc;

use forelink_model::Vendor;

use super::symbols::{Constant, Length, Meaning, Ty};
use crate::fortran::text::cursor::Cursor;
use crate::fortran::text::header::TypeSpec;
use crate::fortran::units::Compiler;

impl<'c> Compiler<'c> {
    pub fn default_integer_kind(&self) -> u8 {
        if self.config.fortran.default_integer_8 { 8 } else { 4 }
    }

    pub fn default_integer(&self) -> Ty {
        self.promoted(Ty::Integer(self.default_integer_kind()))
    }

    pub fn default_logical(&self) -> Ty {
        Ty::Logical(self.default_integer_kind())
    }

    pub fn default_real_kind(&self) -> u8 {
        if self.config.fortran.default_real_8 { 8 } else { 4 }
    }

    pub fn double_kind(&self) -> u8 {
        let flags = &self.config.fortran;
        let doubles = matches!(self.config.vendor, Vendor::Gnu | Vendor::Llvm);
        if doubles && flags.default_real_8 && !flags.default_double_8 { 16 } else { 8 }
    }

    /// Applies the flags that change even an explicit kind.
    pub fn promoted(&self, ty: Ty) -> Ty {
        let flags = &self.config.fortran;
        let real =
            |kind| flags.real_promotions.iter().find(|&&(from, _)| from == kind).map_or(kind, |&(_, to)| to);
        match ty {
            Ty::Integer(4) if flags.integer_4_is_8 => Ty::Integer(8),
            Ty::Real(kind) => Ty::Real(real(kind)),
            Ty::Complex(kind) => Ty::Complex(real(kind)),
            other => other,
        }
    }

    /// A type of the kind that a constant gives.
    pub fn of_kind(&self, family: fn(u8) -> Ty, kind: Constant) -> Ty {
        match kind {
            Constant::Integer(kind @ (1 | 2 | 4 | 8 | 10 | 16)) => self.promoted(family(kind as u8)),
            _ => Ty::Unknown,
        }
    }

    pub fn default_implicit_types(&self) -> Rc<[Ty; 26]> {
        let real = self.promoted(Ty::Real(self.default_real_kind()));
        let integers = usize::from(b'i' - b'a')..=usize::from(b'n' - b'a');
        Rc::new(std::array::from_fn(|letter| {
            if integers.contains(&letter) { self.default_integer() } else { real.clone() }
        }))
    }

    pub fn type_of(&mut self, spec: TypeSpec<'c>) -> Ty {
        let (family, default): (fn(u8) -> Ty, u8) = match spec.keyword {
            "integer" => (Ty::Integer, self.default_integer_kind()),
            "byte" => (Ty::Integer, 1),
            "logical" => (Ty::Logical, self.default_integer_kind()),
            "real" => (Ty::Real, self.default_real_kind()),
            "doubleprecision" => (Ty::Real, self.double_kind()),
            "complex" => (Ty::Complex, self.default_real_kind()),
            "doublecomplex" => (Ty::Complex, self.double_kind()),
            "character" => return self.character(spec),
            _ => return self.named_type(spec),
        };

        let kind = match (spec.star, spec.selector) {
            (Some(bytes), _) => match self.evaluate(Cursor(bytes)).constant {
                Constant::Integer(bytes) if spec.keyword == "complex" => Constant::Integer(bytes / 2),
                bytes => bytes,
            },
            (_, Some(selector)) => {
                self.evaluate(Cursor(selector.strip_prefix("kind=").unwrap_or(selector))).constant
            }
            _ => Constant::Integer(default.into()),
        };
        self.of_kind(family, kind)
    }

    fn character(&mut self, spec: TypeSpec<'c>) -> Ty {
        let mut length = spec.star.map_or(Length::Known(1), |text| self.length(text));
        for (place, mut item) in Cursor(spec.selector.unwrap_or_default()).items().enumerate() {
            match (item.keyword(), place) {
                (Some("len"), _) | (None, 0) => length = self.length(item.0),
                _ if self.evaluate(item).constant == Constant::Integer(4) => return Ty::Unknown,
                _ => {}
            }
        }
        Ty::Character(length)
    }

    pub fn length(&mut self, text: &'c str) -> Length {
        if matches!(text, "*" | ":") {
            return Length::Assumed;
        }
        match self.evaluate(Cursor(text)).constant {
            Constant::Integer(length) => u32::try_from(length).map_or(Length::Unknown, Length::Known),
            _ => Length::Unknown,
        }
    }

    fn named_type(&mut self, spec: TypeSpec<'c>) -> Ty {
        let name = spec.selector.unwrap_or_default();
        let derived =
            self.scopes.get(name).or_else(|| self.undeclared(name)).and_then(|symbol| match symbol.meaning {
                Meaning::Library(library, name) => library.derived(&name),
                _ => symbol.derived.clone(),
            });
        match (spec.keyword, derived) {
            ("class", None) if name == "*" => Ty::Polymorphic(None),
            ("class", Some(derived)) => Ty::Polymorphic(Some(derived)),
            (_, Some(derived)) => Ty::Derived(derived),
            (_, None) => Ty::Unknown,
        }
    }

    /// `implicit none`, or types with their ranges of letters.
    pub fn implicit(&mut self, operands: &'c str) -> Option<()> {
        if operands.starts_with("none") || operands.starts_with("undefined") {
            if operands != "none(external)" {
                self.scopes.implicit = Rc::default();
            }
            return Some(());
        }

        for item in Cursor(operands).items() {
            let (spelling, letters) = item.0.strip_suffix(')')?.rsplit_once('(')?;
            let ty = self.type_of(TypeSpec::read(&mut Cursor(spelling))?);
            for range in letters.split(',') {
                let index = |letter: u8| letter.checked_sub(b'a').map(usize::from);
                let range = index(range.bytes().next()?)?..=index(range.bytes().next_back()?)?;
                Rc::make_mut(&mut self.scopes.implicit).get_mut(range)?.fill(ty.clone());
            }
        }
        Some(())
    }
}
