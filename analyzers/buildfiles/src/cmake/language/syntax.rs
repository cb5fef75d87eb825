//! CMake's grammar. It is small, and its unquoted arguments (`-DA="b c"`, `-I$(X)/inc`) have rules that
//! general grammars get wrong, so it is read by hand.

use std::sync::Arc;

use forelink_model::{FilePath, Name, Span};

const MAX_BLOCK_DEPTH: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quoting {
    Unquoted,
    Quoted,
    Bracket,
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub quoting: Quoting,
    /// With its quotes.
    pub span: Span,
    /// Without its quotes, and where that starts.
    pub text: Box<str>,
    pub text_start: usize,
}

/// One command as it is written.
#[derive(Clone, Debug)]
pub struct Invocation {
    /// In lower case.
    pub name: Name,
    /// From the name to the closing parenthesis.
    pub span: Span,
    pub arguments: Vec<Argument>,
}

pub type Block = Arc<[Node]>;

#[derive(Debug)]
pub enum Node {
    Call(Arc<Invocation>),
    /// `if`, each `elseif` and `else`, with their bodies, and the `endif`.
    If(Vec<(Arc<Invocation>, Block)>, Span),
    /// `foreach`, `while`, `function`, `macro` or `block`, and all of it up to its end.
    Nested(Arc<Invocation>, Block, Span),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub span: Span,
    pub message: String,
}

pub fn parse(file: FilePath, text: &str) -> Result<Block, SyntaxError> {
    let mut scanner = Scanner { file, text, at: 0 };
    match scanner.block(0)? {
        (block, None) => Ok(block),
        (_, Some(stray)) => {
            Err(SyntaxError { span: stray.span, message: format!("`{}` closes no block", stray.name) })
        }
    }
}

/// Calls `visit` for every command in the block, in whichever branch or body it stands.
pub fn walk<'a>(block: &'a [Node], visit: &mut impl FnMut(&'a Arc<Invocation>)) {
    for node in block {
        match node {
            Node::Call(call) => visit(call),
            Node::If(branches, _) => branches.iter().for_each(|(_, body)| walk(body, visit)),
            Node::Nested(_, body, _) => walk(body, visit),
        }
    }
}

impl Invocation {
    pub fn word(&self, index: usize) -> &str {
        self.arguments.get(index).map_or("", |argument| &argument.text)
    }
}

struct Scanner<'a> {
    file: FilePath,
    text: &'a str,
    at: usize,
}

impl Scanner<'_> {
    /// Reads up to the end of the file, or to a command that ends a block.
    fn block(&mut self, depth: usize) -> Result<(Block, Option<Arc<Invocation>>), SyntaxError> {
        if depth > MAX_BLOCK_DEPTH {
            return Err(self.error(self.at, format!("blocks are nested more than {MAX_BLOCK_DEPTH} deep")));
        }

        let mut nodes = Vec::new();
        while let Some(call) = self.invocation()? {
            nodes.push(match call.name.as_str() {
                "if" => self.branches(call, depth)?,
                "foreach" | "while" | "function" | "macro" | "block" => {
                    let (body, end) = self.block(depth + 1)?;
                    let end = end.filter(|end| end.name.strip_prefix("end") == Some(&call.name));
                    let whole = call.span.cover(end.ok_or_else(|| unclosed(&call))?.span);
                    Node::Nested(call, body, whole)
                }
                "elseif" | "else" | "endif" | "endforeach" | "endwhile" | "endfunction" | "endmacro"
                | "endblock" => return Ok((nodes.into(), Some(call))),
                _ => Node::Call(call),
            });
        }
        Ok((nodes.into(), None))
    }

    fn branches(&mut self, opening: Arc<Invocation>, depth: usize) -> Result<Node, SyntaxError> {
        let mut branches = Vec::new();
        let mut head = opening.clone();
        loop {
            let (body, end) = self.block(depth + 1)?;
            branches.push((head, body));
            match end {
                Some(end) if end.name == "endif" => return Ok(Node::If(branches, end.span)),
                Some(next) if next.name.starts_with("else") => head = next,
                _ => return Err(unclosed(&opening)),
            }
        }
    }

    fn invocation(&mut self) -> Result<Option<Arc<Invocation>>, SyntaxError> {
        self.skip_blanks()?;
        let start = self.at;
        if self.peek().is_none() {
            return Ok(None);
        }

        self.skip_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let name = self.since(start).to_ascii_lowercase();
        self.skip_while(|byte| byte == b' ' || byte == b'\t');
        if name.is_empty() || self.peek() != Some(b'(') {
            return Err(self.error(start, "a command name and `(` are expected here".into()));
        }

        self.at += 1;
        let arguments = self.arguments(start)?;
        let span = Span::new(self.file, start..self.at);
        Ok(Some(Arc::new(Invocation { name: Name::from(&name), span, arguments })))
    }

    fn arguments(&mut self, command_start: usize) -> Result<Vec<Argument>, SyntaxError> {
        let mut arguments = Vec::new();
        let mut open = 0_usize;
        loop {
            self.skip_blanks()?;
            let start = self.at;
            let (quoting, content) = match self.peek() {
                None => return Err(self.error(command_start, "this command has no closing `)`".into())),
                Some(b')') if open == 0 => {
                    self.at += 1;
                    return Ok(arguments);
                }
                Some(parenthesis @ (b'(' | b')')) => {
                    open = if parenthesis == b'(' { open + 1 } else { open - 1 };
                    self.at += 1;
                    (Quoting::Unquoted, start..self.at)
                }
                Some(b'"') => (Quoting::Quoted, self.quoted()?),
                Some(_) => match self.bracket()? {
                    Some(content) => (Quoting::Bracket, content),
                    None => (Quoting::Unquoted, self.unquoted()),
                },
            };
            arguments.push(Argument {
                quoting,
                span: Span::new(self.file, start..self.at),
                text_start: content.start,
                text: self.text.get(content).unwrap_or_default().into(),
            });
        }
    }

    fn quoted(&mut self) -> Result<std::ops::Range<usize>, SyntaxError> {
        let start = self.at;
        self.at += 1;
        loop {
            match self.peek() {
                None => return Err(self.error(start, "this string has no closing quote".into())),
                Some(b'\\') => self.at += 2,
                Some(b'"') => {
                    self.at += 1;
                    return Ok(start + 1..self.at - 1);
                }
                Some(_) => self.at += 1,
            }
        }
    }

    /// Reads `[==[ ... ]==]` where one starts here.
    fn bracket(&mut self) -> Result<Option<std::ops::Range<usize>>, SyntaxError> {
        let Some(rest) = self.rest().strip_prefix('[') else { return Ok(None) };
        let level = rest.bytes().take_while(|&byte| byte == b'=').count();
        if rest.as_bytes().get(level) != Some(&b'[') {
            return Ok(None);
        }

        let opening = self.at;
        self.at += level + 2;
        self.at += usize::from(self.peek() == Some(b'\n'));
        let closing = format!("]{}]", "=".repeat(level));
        let Some(length) = self.rest().find(&closing) else {
            return Err(self.error(opening, format!("this bracket has no closing `{closing}`")));
        };

        let content = self.at..self.at + length;
        self.at = content.end + closing.len();
        Ok(Some(content))
    }

    fn unquoted(&mut self) -> std::ops::Range<usize> {
        let start = self.at;
        while let Some(byte) = self.peek() {
            self.at += match byte {
                b'\\' => 2,
                b'$' => self.enclosed("$(", b')', |byte| byte.is_ascii_alphanumeric() || byte == b'_').max(1),
                b'"' => match self.enclosed("\"", b'"', |byte| !b"\"\n()#".contains(&byte)) {
                    0 => break,
                    length => length,
                },
                b'(' | b')' | b'#' | b' ' | b'\t' | b'\r' | b'\n' => break,
                _ => 1,
            };
        }
        self.at = self.at.min(self.text.len());
        start..self.at
    }

    /// The length of a make-style reference or a quoted stretch within an unquoted argument, or 0.
    fn enclosed(&self, opening: &str, closing: u8, inside: impl Fn(u8) -> bool) -> usize {
        let Some(rest) = self.rest().strip_prefix(opening) else { return 0 };
        let length = rest.bytes().take_while(|&byte| inside(byte)).count();
        if rest.as_bytes().get(length) == Some(&closing) { opening.len() + length + 1 } else { 0 }
    }

    fn skip_blanks(&mut self) -> Result<(), SyntaxError> {
        loop {
            self.skip_while(|byte| byte.is_ascii_whitespace());
            if self.peek() != Some(b'#') {
                return Ok(());
            }
            self.at += 1;
            if self.bracket()?.is_none() {
                self.skip_while(|byte| byte != b'\n');
            }
        }
    }

    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        while self.peek().is_some_and(&wanted) {
            self.at += 1;
        }
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn rest(&self) -> &str {
        self.text.get(self.at..).unwrap_or_default()
    }

    fn since(&self, start: usize) -> &str {
        self.text.get(start..self.at).unwrap_or_default()
    }

    fn error(&self, start: usize, message: String) -> SyntaxError {
        let line = self.text.get(start..).and_then(|rest| rest.lines().next()).unwrap_or_default();
        SyntaxError { span: Span::new(self.file, start..start + line.len()), message }
    }
}

fn unclosed(opening: &Invocation) -> SyntaxError {
    SyntaxError { span: opening.span, message: format!("this `{0}` has no `end{0}`", opening.name) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arguments(text: &str) -> Vec<String> {
        let mut found = Vec::new();
        let block = parse(FilePath::new("/f"), text).unwrap();
        walk(&block, &mut |call| found.extend(call.arguments.iter().map(|it| it.text.to_string())));
        found
    }

    #[test]
    fn keeps_legacy_unquoted_arguments_whole() {
        assert_eq!(arguments(r#"f(-DA="b c" -I$(X)/inc a\ b)"#), [r#"-DA="b c""#, "-I$(X)/inc", r"a\ b"]);
    }

    #[test]
    fn reads_brackets_comments_and_parentheses() {
        let text = "#[[ f(no)\n]] F (a # b\n [=[\nc]]]=] (\"d\\\"\") #[[x]] e)";
        assert_eq!(arguments(text), ["a", "c]]", "(", "d\\\"", ")", "e"]);
    }

    #[test]
    fn names_what_is_left_open() {
        let message = |text| parse(FilePath::new("/f"), text).unwrap_err().message;
        assert_eq!(message("if(a)\nforeach(b)\nendif()"), "this `foreach` has no `endforeach`");
        assert_eq!(message("set(a \"b)"), "this string has no closing quote");
        assert_eq!(message("endif()"), "`endif` closes no block");
    }
}
