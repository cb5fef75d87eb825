//! The specification statements of a scope.

use std::ops::Range;

use forelink_model::{GapKind, Hidden};

use super::libraries::Library;
use super::symbols::{Attributes, Constant, Meaning, Shape, Symbol, Ty};
use crate::fortran::bodies::intrinsics;
use crate::fortran::text::code::Statement;
use crate::fortran::text::cursor::Cursor;
use crate::fortran::text::header::{Header, TypeSpec, star_length};
use crate::fortran::text::statement::Kind;
use crate::fortran::units::Compiler;

/// The attributes of a declaration.
#[derive(Default)]
pub struct Qualities<'c> {
    pub attributes: Attributes,
    shape: Option<Shape>,
    pub bind: Option<&'c str>,
    private: Option<bool>,
    intrinsic: bool,
}

impl<'c> Compiler<'c> {
    /// Reads the declarations among these statements, up to `contains` or the end of a `block`.
    pub fn specify(&mut self, statements: Range<usize>) {
        let outer = std::mem::replace(&mut self.place.in_specification, true);
        let (mut nested, mut enumerator) = (0_u32, 0);
        for (index, statement) in self.code.level(statements) {
            self.premise = self.code.premise(self.code.whole(statement));
            match statement.kind {
                Kind::Contains => break,
                Kind::EndScope if nested == 0 => break,
                Kind::EndScope => nested -= 1,
                Kind::Block | Kind::Associate => nested += 1,
                _ if nested > 0 => {}
                Kind::Enum => enumerator = 0,
                Kind::Enumerator => self.enumerators(self.code.operands(statement), &mut enumerator),
                _ if self.specification(index, statement).is_none() => self.unreadable(statement),
                _ => {}
            }
        }

        self.scopes.apply_implicit_types();
        self.premise = None;
        self.place.in_specification = outer;
    }

    fn specification(&mut self, index: usize, statement: Statement) -> Option<()> {
        let (text, operands) = (self.code.whole(statement), self.code.operands(statement));
        match statement.kind {
            Kind::Use | Kind::Implicit => self.scopes.first_declaration = None,
            Kind::Directive | Kind::LibraryInclude => {}
            _ => self.scopes.first_declaration = self.scopes.first_declaration.or(Some(text)),
        }

        match statement.kind {
            Kind::Use => self.use_module(operands)?,
            Kind::Implicit => self.implicit(operands)?,
            Kind::Declaration => self.declaration(text)?,
            Kind::ProcedureDeclaration => self.procedure_declaration(operands)?,
            Kind::Attribute => self.attribute(text, statement.keyword_length.into())?,
            Kind::Parameter => self.parameters(Cursor(operands).group()?)?,
            Kind::Common => self.common(Cursor(operands))?,
            Kind::Equivalence => self.mark_named(text, Attributes::EQUIVALENCED),
            Kind::Data => self.mark_named(text, Attributes::INITIALISED),
            Kind::Interface | Kind::AbstractInterface => self.interface_block(index, statement),
            Kind::TypeDefinition => self.derived_type(index, statement)?,
            Kind::Generic => self.generic_statement(operands)?,
            Kind::Entry => self.entry(Header::read(text)?),
            Kind::Directive => self.declarative_directive(text),
            Kind::AbsentInclude => self.scopes.surroundings.lack_include(text),
            Kind::LibraryInclude => {
                let library = Library::of_include(Cursor(text).string())?;
                self.output.uses_library(library.name, self.code.span(text));
                self.scopes.surroundings.add_library(library);
            }
            Kind::Unreadable => return None,
            _ => {}
        }
        Some(())
    }

    /// It may have declared any of its names in any way.
    pub fn unreadable(&mut self, statement: Statement) {
        let text = self.code.whole(statement);
        let words = self.code.words(text);
        for word in &words {
            self.scopes.declare(word.as_str()).meaning = Meaning::Unknown;
        }
        let message = "this statement could not be read, so the names in it were not checked";
        self.output.blind(
            GapKind::UnparsedSource,
            self.code.span(text),
            message,
            Hidden::Names(words.into()),
        );
    }

    pub fn declaration(&mut self, text: &'c str) -> Option<()> {
        let mut cursor = Cursor(text);
        let spec = TypeSpec::read(&mut cursor)?;
        let ty = self.type_of(spec);
        let qualities = self.qualities(cursor.before_double_colon().unwrap_or(Cursor("")));
        cursor.eat(",");
        loop {
            let name = cursor.name()?;
            let entry = self.scopes.entry(name);
            entry.declared = Some((text, spec.text));
            self.entity(name, Some(&ty), &qualities, &mut cursor);
            if !cursor.eat(",") {
                return cursor.is_empty().then_some(());
            }
        }
    }

    pub fn qualities(&mut self, list: Cursor<'c>) -> Qualities<'c> {
        let mut qualities = Qualities::default();
        for item in list.items() {
            let mut cursor = item;
            let word = cursor.name().unwrap_or_default();
            self.add_quality(&mut qualities, word, cursor.group(), item.0);
        }
        qualities
    }

    fn add_quality(
        &mut self,
        qualities: &mut Qualities<'c>,
        word: &str,
        inside: Option<Cursor<'c>>,
        whole: &'c str,
    ) {
        match word {
            "value" => qualities.attributes |= Attributes::VALUE,
            "optional" => qualities.attributes |= Attributes::OPTIONAL,
            "pointer" => qualities.attributes |= Attributes::POINTER,
            "allocatable" => qualities.attributes |= Attributes::ALLOCATABLE,
            "external" => qualities.attributes |= Attributes::EXTERNAL,
            "parameter" => qualities.attributes |= Attributes::PARAMETER,
            "device" | "managed" | "constant" | "shared" | "texture" | "attributes" => {
                qualities.attributes |= Attributes::DEVICE
            }
            "intent" if whole == "intent(in)" => qualities.attributes |= Attributes::INTENT_IN,
            "intent" => qualities.attributes |= Attributes::INTENT_OUT,
            "dimension" => qualities.shape = inside.map(|bounds| self.shape(bounds)),
            "bind" => qualities.bind = Some(whole),
            "private" | "public" => qualities.private = Some(word == "private"),
            "intrinsic" => qualities.intrinsic = true,
            _ => {}
        }
    }

    /// Reads what follows a declared name: bounds, a length, an initial value.
    pub fn entity(
        &mut self,
        name: &'c str,
        ty: Option<&Ty>,
        qualities: &Qualities<'c>,
        cursor: &mut Cursor<'c>,
    ) {
        let early_length = star_length(cursor);
        let shape = cursor.group().map(|bounds| self.shape(bounds)).or(qualities.shape);
        cursor.enclosed("[");
        let ty = match (ty, early_length.or_else(|| star_length(cursor))) {
            (Some(Ty::Character(_)), Some(length)) => Some(Ty::Character(self.length(length))),
            (Some(_), Some(_)) => Some(Ty::Unknown),
            _ => ty.cloned(),
        };

        let symbol = self.scopes.declare(name);
        symbol.premise = symbol.premise.or(self.premise);
        symbol.attributes |= qualities.attributes;
        symbol.shape = shape.unwrap_or(symbol.shape);
        if let Some(ty) = ty {
            symbol.ty = ty;
            symbol.attributes |= Attributes::TYPED;
        }

        if qualities.intrinsic {
            symbol.meaning = Meaning::Intrinsic(intrinsics::function(name));
        }

        self.initial_value(name, cursor);
        self.scopes.binds.extend(qualities.bind.map(|bind| (name, bind)));
        self.scopes.privacy.extend(qualities.private.map(|private| (name, private)));
    }

    fn initial_value(&mut self, name: &'c str, cursor: &mut Cursor<'c>) {
        let constant = if cursor.eat("=>") {
            self.exposed.push(cursor.until(|byte| byte == b',').0);
            Constant::No
        } else if cursor.eat("=") {
            self.evaluate(cursor.until(|byte| byte == b',')).constant
        } else if cursor.eat("/") {
            cursor.until(|byte| byte == b'/');
            cursor.take(1);
            Constant::No
        } else {
            return;
        };

        let symbol = self.scopes.declare(name);
        symbol.premise = symbol.premise.or(self.premise);
        symbol.attributes |= Attributes::INITIALISED;
        if symbol.attributes.has(Attributes::PARAMETER) {
            symbol.constant = match (constant, &symbol.ty, symbol.shape) {
                (Constant::Integer(_), Ty::Integer(_), Shape::Scalar)
                | (Constant::Logical(_), Ty::Logical(_), Shape::Scalar)
                | (Constant::Text(_), Ty::Character(_), Shape::Scalar) => constant,
                _ => Constant::Opaque,
            };
        }
    }

    fn shape(&mut self, bounds: Cursor<'c>) -> Shape {
        if bounds.0 == ".." {
            return Shape::AnyRank;
        }
        let rank = bounds.items().count().try_into().unwrap_or(u8::MAX);
        if bounds.0.ends_with(':') {
            return Shape::Described { rank };
        }
        // Every bound is read, even after an unknown one, since each may name a dummy.
        let mut count = Some(1_u32);
        for bound in bounds.items() {
            count = count.zip(self.extent(bound)).and_then(|(count, extent)| count.checked_mul(extent));
        }
        Shape::Contiguous { rank, count }
    }

    fn extent(&mut self, mut bound: Cursor<'c>) -> Option<u32> {
        let first = bound.until(|byte| byte == b':');
        let (lower, upper) = if bound.eat(":") {
            (self.evaluate(first).constant, bound)
        } else {
            (Constant::Integer(1), first)
        };
        match (lower, self.evaluate(upper).constant) {
            (Constant::Integer(lower), Constant::Integer(upper)) => {
                upper.checked_sub(lower)?.checked_add(1)?.try_into().ok()
            }
            _ => None,
        }
    }

    fn attribute(&mut self, text: &'c str, keyword_length: usize) -> Option<()> {
        let mut cursor = Cursor(text);
        let word = cursor.take(keyword_length);
        if word == "pointer" && cursor.peek() == b'(' {
            return self.cray_pointers(cursor);
        }

        let inside = cursor.group();
        let mut qualities = Qualities::default();
        self.add_quality(&mut qualities, word, inside, cursor.since(Cursor(text)));
        cursor.eat("::");
        if cursor.is_empty() {
            self.scopes.private_by_default = qualities.private?;
        }

        for mut item in cursor.items() {
            if let Some(private) = qualities.private {
                self.scopes.privacy.insert(item.0, private);
            } else if let Some(bind) = qualities.bind.filter(|_| item.peek() == b'/') {
                self.scopes.binds.insert(item.0, bind);
            } else {
                self.entity(item.name()?, None, &qualities, &mut item);
            }
        }
        Some(())
    }

    /// `pointer (address, target)`: the target has no storage of its own.
    fn cray_pointers(&mut self, list: Cursor<'c>) -> Option<()> {
        for mut item in list.items() {
            let mut pair = item.group()?;
            self.entity(pair.name()?, Some(&Ty::Integer(8)), &Qualities::default(), &mut pair);
            pair.eat(",");
            let target = Qualities { attributes: Attributes::EQUIVALENCED, ..Qualities::default() };
            self.entity(pair.name()?, None, &target, &mut pair);
        }
        Some(())
    }

    fn parameters(&mut self, list: Cursor<'c>) -> Option<()> {
        let qualities = Qualities { attributes: Attributes::PARAMETER, ..Qualities::default() };
        for mut item in list.items() {
            self.entity(item.name()?, None, &qualities, &mut item);
        }
        Some(())
    }

    fn enumerators(&mut self, operands: &'c str, next: &mut i64) {
        for mut item in Cursor(operands.trim_start_matches(':')).items() {
            let Some(name) = item.name() else { continue };
            let value = if item.eat("=") { self.evaluate(item).constant } else { Constant::Integer(*next) };
            let (constant, following) = match value {
                Constant::Integer(value) if value != i64::MAX => (Constant::Integer(value), value + 1),
                _ => (Constant::Opaque, i64::MAX),
            };
            *next = following;
            *self.scopes.declare(name) = Symbol::constant(Ty::Integer(4), constant);
        }
    }

    fn common(&mut self, mut cursor: Cursor<'c>) -> Option<()> {
        let mut block = cursor.0.get(..0)?;
        while !cursor.is_empty() {
            let start = cursor;
            if cursor.eat("/") {
                let named = cursor.name().is_some();
                cursor.eat("/").then_some(())?;
                block = if named { cursor.since(start) } else { start.0.get(..0)? };
            }
            let name = cursor.name()?;
            let shape = cursor.group().map(|bounds| self.shape(bounds));
            let symbol = self.scopes.declare(name);
            symbol.attributes |= Attributes::COMMON;
            symbol.shape = shape.unwrap_or(symbol.shape);
            match self.scopes.commons.iter_mut().rfind(|(known, _)| *known == block) {
                Some((_, members)) => members.push(name),
                None => self.scopes.commons.push((block, vec![name])),
            }
            cursor.eat(",");
        }
        Some(())
    }

    /// Gives an attribute to the variables in a `data` or `equivalence` statement.
    fn mark_named(&mut self, text: &'c str, attribute: Attributes) {
        let mut cursor =
            Cursor(text.strip_prefix("data").or(text.strip_prefix("equivalence")).unwrap_or(text));
        while !cursor.is_empty() {
            if cursor.eat("/") {
                cursor.until(|byte| byte == b'/');
            } else if let Some(name) = cursor.name() {
                if self.scopes.names.contains_key(name) && cursor.peek() != b'=' {
                    self.scopes.declare(name).attributes |= attribute;
                }
                cursor.group();
                continue;
            }
            cursor.take(1);
        }
    }
}
