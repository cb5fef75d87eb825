//! The parts of `subroutine`, `function` and `entry` statements, and of a type's spelling.

use super::cursor::Cursor;

#[derive(Clone, Copy, Default)]
pub struct Header<'c> {
    pub text: &'c str,
    pub name: &'c str,
    pub is_function: bool,
    pub result_type: Option<TypeSpec<'c>>,
    pub result_name: Option<&'c str>,
    pub dummies: &'c str,
    /// `bind(c,...)`, whole.
    pub bind: Option<&'c str>,
    pub elemental: bool,
    /// It has the prefix `module`: the interface and the body stand apart.
    pub separate: bool,
    /// The inside of CUDA Fortran's `attributes(...)`.
    pub attributes: &'c str,
}

#[derive(Clone, Copy)]
pub struct TypeSpec<'c> {
    pub text: &'c str,
    pub keyword: &'static str,
    /// What follows a `*`, without parentheses.
    pub star: Option<&'c str>,
    /// The inside of the parentheses after the keyword.
    pub selector: Option<&'c str>,
}

const TYPE_KEYWORDS: [&str; 11] = [
    "integer",
    "real",
    "doubleprecision",
    "logical",
    "character",
    "complex",
    "type",
    "class",
    "doublecomplex",
    "byte",
    "record",
];

const PLAIN_PREFIXES: [&str; 5] = ["recursive", "pure", "impure", "non_recursive", "simple"];

impl<'c> TypeSpec<'c> {
    pub fn read(cursor: &mut Cursor<'c>) -> Option<Self> {
        let start = *cursor;
        let keyword = TYPE_KEYWORDS.into_iter().find(|keyword| cursor.eat(keyword))?;
        let star = star_length(cursor);
        let selector = match keyword {
            _ if star.is_some() => None,
            "record" if cursor.eat("/") => cursor.name().filter(|_| cursor.eat("/")),
            _ => cursor.group().map(|inside| inside.0),
        };
        Some(Self { text: cursor.since(start), keyword, star, selector })
    }
}

/// The `8` of `*8`, or the `n` of `*(n)`.
pub fn star_length<'c>(cursor: &mut Cursor<'c>) -> Option<&'c str> {
    cursor.eat("*").then(|| cursor.group().map_or_else(|| cursor.digits(), |inside| inside.0))
}

impl<'c> Header<'c> {
    pub fn read(text: &'c str) -> Option<Self> {
        let mut header = Self { text, ..Self::default() };
        let mut cursor = Cursor(text);
        loop {
            if cursor.eat("subroutine") || cursor.eat("entry") {
                return header.result_type.is_none().then_some(header)?.finish(cursor);
            } else if cursor.eat("function") {
                return Self { is_function: true, ..header }.finish(cursor);
            } else if cursor.eat("elemental") {
                header.elemental = true;
            } else if cursor.eat("module") {
                header.separate = true;
            } else if cursor.eat("attributes") {
                header.attributes = cursor.group()?.0;
            } else if cursor.eat("launch_bounds") || cursor.eat("cluster_dims") {
                cursor.group()?;
            } else if !PLAIN_PREFIXES.iter().any(|prefix| cursor.eat(prefix)) {
                let spec = TypeSpec::read(&mut cursor).filter(|_| header.result_type.is_none())?;
                header.result_type = Some(spec);
            }
        }
    }

    fn finish(mut self, mut cursor: Cursor<'c>) -> Option<Self> {
        self.name = cursor.name()?;
        if let (Some(length), Some(spec)) = (star_length(&mut cursor), &mut self.result_type) {
            spec.star = Some(length);
        }

        match cursor.group() {
            Some(dummies) => self.dummies = dummies.0,
            None if self.is_function => return None,
            None => {}
        }

        while !cursor.is_empty() {
            let start = cursor;
            match (cursor.name()?, cursor.group()?) {
                ("result", name) => self.result_name = Some(name.0),
                ("bind", _) => self.bind = Some(cursor.since(start)),
                _ => return None,
            }
        }

        self.dummies()
            .all(|dummy| matches!(dummy, "*" | "&") || Cursor(dummy).name() == Some(dummy))
            .then_some(self)
    }

    pub fn dummies(&self) -> impl Iterator<Item = &'c str> + use<'c> {
        self.dummies.split(',').filter(|dummy| !dummy.is_empty())
    }
}
