//! Reading along a statement that has no blanks.

#[derive(Clone, Copy)]
pub struct Cursor<'c>(pub &'c str);

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

impl<'c> Cursor<'c> {
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// 0 past the end.
    pub fn byte(self, ahead: usize) -> u8 {
        self.0.as_bytes().get(ahead).copied().unwrap_or(0)
    }

    pub fn peek(self) -> u8 {
        self.byte(0)
    }

    pub fn take(&mut self, length: usize) -> &'c str {
        let (taken, rest) = self.0.split_at_checked(length.min(self.0.len())).unwrap_or((self.0, ""));
        self.0 = rest;
        taken
    }

    #[inline]
    pub fn eat(&mut self, prefix: &str) -> bool {
        self.0.strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }

    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'c str {
        self.take(self.0.bytes().position(|byte| !wanted(byte)).unwrap_or(self.0.len()))
    }

    pub fn digits(&mut self) -> &'c str {
        self.take_while(|byte| byte.is_ascii_digit())
    }

    /// nvfortran also lets a name start with an underscore.
    pub fn name(&mut self) -> Option<&'c str> {
        (self.peek().is_ascii_alphabetic() || self.peek() == b'_').then(|| self.take_while(is_name_byte))
    }

    /// The `name=` before an argument.
    pub fn keyword(&mut self) -> Option<&'c str> {
        let mut ahead = *self;
        let name = ahead.name()?;
        (ahead.eat("=") && !matches!(ahead.peek(), b'=' | b'>')).then(|| *self = ahead)?;
        Some(name)
    }

    /// The inside of the string that starts here, with its doubled quotes.
    pub fn string(&mut self) -> &'c str {
        let quote = self.peek();
        self.take(1);
        let mut length = 0;
        while length < self.0.len() && (self.byte(length) != quote || self.byte(length + 1) == quote) {
            length += 1 + usize::from(self.byte(length) == quote);
        }
        let inside = self.take(length);
        self.take(1);
        inside
    }

    /// The inside of the parentheses that start here.
    pub fn group(&mut self) -> Option<Self> {
        self.enclosed("(")
    }

    pub fn enclosed(&mut self, opening: &str) -> Option<Self> {
        let mut ahead = *self;
        let inside = ahead.eat(opening).then(|| ahead.until(|_| false))?;
        (!ahead.take(1).is_empty()).then(|| *self = ahead)?;
        Some(inside)
    }

    /// Up to the first wanted byte outside brackets and strings, or to a bracket that closes an earlier one.
    pub fn until(&mut self, wanted: impl Fn(u8) -> bool) -> Self {
        let (mut depth, mut quote) = (0_u32, 0);
        let stop = self.0.bytes().position(|byte| {
            match byte {
                _ if quote != 0 => quote = if byte == quote { 0 } else { quote },
                _ if depth == 0 && wanted(byte) => return true,
                b'\'' | b'"' => quote = byte,
                b'(' | b'[' => depth += 1,
                b')' | b']' if depth == 0 => return true,
                b')' | b']' => depth -= 1,
                _ => {}
            }
            false
        });
        Self(self.take(stop.unwrap_or(self.0.len())))
    }

    /// Whether the byte stands outside brackets and strings.
    pub fn holds(mut self, wanted: u8) -> bool {
        self.until(|byte| byte == wanted);
        self.peek() == wanted
    }

    /// What stands before a `::` outside brackets, which is then passed.
    pub fn before_double_colon(&mut self) -> Option<Self> {
        let mut ahead = *self;
        let before = ahead.until(|byte| byte == b':');
        ahead.eat("::").then(|| *self = ahead)?;
        Some(before)
    }

    /// The parts between commas.
    pub fn items(mut self) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let item = (!self.is_empty()).then(|| self.until(|byte| byte == b','))?;
            self.take(1);
            Some(item)
        })
    }

    /// What has been read since `earlier`.
    pub fn since(self, earlier: Self) -> &'c str {
        earlier.0.get(..earlier.0.len().saturating_sub(self.0.len())).unwrap_or_default()
    }
}
