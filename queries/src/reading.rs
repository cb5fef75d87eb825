//! Runs the queries over a text, and keeps what they capture.

use std::ops::{ControlFlow, Range};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, QueryCursor, StreamingIterator, Tree};

use crate::declarations::declared_by;
use crate::grammar::Grammar;
use crate::{Branches, Context, Declared, Dialect, Local, Macro, Written, words};

/// The parser reports after each hundred steps. Sound code takes about one step for each byte, and recovery
/// from errors may take any number.
const BYTES_PER_REPORT: usize = 4;
const MIN_REPORTS: usize = 1000;

/// What is captured before it is known what encloses what.
#[derive(Default)]
struct Reading<'t> {
    written: Written<'t>,
    directives: Vec<usize>,
    /// The rest of each `#define` or `#pragma` line, which the grammar leaves as one token.
    unparsed: Vec<Range<usize>>,
    scopes: Vec<Range<usize>>,
    /// Each with whether it is C's.
    linkages: Vec<(Range<usize>, bool)>,
    device_words: Vec<usize>,
    host_words: Vec<usize>,
}

pub(crate) fn read(text: &str, dialect: Dialect) -> Written<'_> {
    let mut reading = Reading { written: Written { text, ..Written::default() }, ..Reading::default() };
    let Some(grammar) = dialect.grammar() else { return reading.written };
    let (mut parser, mut cursor) = (Parser::new(), QueryCursor::new());
    if parser.set_language(&grammar.language).is_err() {
        return reading.written;
    }
    if let Some(tree) = parse(&mut parser, &without_slashes_in_macro_strings(text)) {
        reading.capture(grammar, &mut cursor, &tree);
    }

    // Only these signs can start a comment, a string or a member.
    for range in std::mem::take(&mut reading.unparsed) {
        let part = text.get(range.clone()).unwrap_or_default();
        if !part.contains(['"', '\'', '/', '.', '>']) {
            continue;
        }
        let mut inner =
            Reading { written: Written { text: part, ..Written::default() }, ..Reading::default() };
        if let Some(tree) = parse(&mut parser, &format!("{part}\n;")) {
            inner.capture(grammar, &mut cursor, &tree);
        }

        let moved = |offset: usize| range.start + offset.min(part.len());
        let prose =
            inner.written.prose.into_iter().map(|(it, context)| (moved(it.start)..moved(it.end), context));
        reading.written.prose.extend(prose);
        let is_member = |&(start, _): &(usize, &str)| {
            let before = part[..start].trim_end();
            before.ends_with('.') || before.ends_with("->")
        };
        reading.written.members.extend(words(part).filter(is_member).map(|(start, _)| moved(start)));
    }
    reading.finish()
}

/// The grammars end a macro's body at `/*`, even in a string.
fn without_slashes_in_macro_strings(text: &str) -> String {
    let mut masked = String::with_capacity(text.len());
    let (mut is_continued, mut is_quoted) = (false, false);
    for line in text.split_inclusive('\n') {
        if !is_continued && !line.trim_start().starts_with('#') {
            masked += line;
            continue;
        }

        let mut previous = ' ';
        for character in line.chars() {
            is_quoted ^= character == '"' && !matches!(previous, '\\' | '\'');
            masked.push(if is_quoted && character == '/' { ' ' } else { character });
            previous = if previous == '\\' { ' ' } else { character };
        }
        is_continued = line.ends_with("\\\n");
        is_quoted &= is_continued;
    }
    masked
}

fn parse(parser: &mut Parser, text: &str) -> Option<Tree> {
    let mut reports_left = MIN_REPORTS + text.len() / BYTES_PER_REPORT;
    let mut report = |_: &ParseState| {
        reports_left = reports_left.saturating_sub(1);
        if reports_left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    parser.reset();
    let options = ParseOptions::new().progress_callback(&mut report);
    parser.parse_with_options(&mut |at, _| text.as_bytes().get(at..).unwrap_or_default(), None, Some(options))
}

impl<'t> Reading<'t> {
    fn capture(&mut self, grammar: &Grammar, cursor: &mut QueryCursor, tree: &Tree) {
        let names = grammar.query.capture_names();
        let mut matches = cursor.matches(&grammar.query, tree.root_node(), self.written.text.as_bytes());
        while let Some(found) = matches.next() {
            let captures = found.captures();
            let part = |name| captures.iter().find(|it| names[it.index as usize] == name).map(|it| it.node);
            for capture in captures.iter().filter(|it| !it.node.is_missing()) {
                self.take(names[capture.index as usize], capture.node, &part);
            }
        }
    }

    /// `part` finds another capture of the same match.
    fn take<'n>(
        &mut self,
        capture: &str,
        node: Node<'n>,
        part: &dyn Fn(&'static str) -> Option<Node<'n>>,
    ) -> Option<()> {
        let (text, range) = (self.written.text, node.byte_range());
        match capture {
            "comment" => self.written.prose.push((range, Context::Comment)),
            "string" => self.written.prose.push((range, Context::String)),
            "member" => self.written.members.push(range.start),
            "directive" => self.directives.push(range.start),
            "argument" | "body" => self.unparsed.push(range),
            "scope" => self.scopes.push(range),
            "device" => self.device_words.push(range.start),
            "host" => self.host_words.push(range.start),
            "linkage" => self.linkages.push((range, text.get(part("language")?.byte_range())? == "\"C\"")),
            "qualifier" => self.written.qualified.push((part("name")?.start_byte(), text.get(range)?)),
            "definition" | "declaration" => self.written.declared.extend(declared_by(node, text)),
            "parameter" => self.add_locals(node, reach_of_parameter(node)),
            "loop" => self.add_locals(node, range),
            "macro" => {
                let (name, body) = (text.get(part("name")?.byte_range())?, part("body")?.byte_range());
                self.written.macros.push(Macro { name, body });
                let list = part("parameters")?;
                let reach = list.start_byte()..range.end;
                let locals =
                    words(text.get(list.byte_range())?).map(|(_, name)| Local { name, reach: reach.clone() });
                self.written.locals.extend(locals);
            }
            _ => {}
        }
        Some(())
    }

    fn add_locals(&mut self, declaration: Node, reach: Range<usize>) {
        for Declared { name, .. } in declared_by(declaration, self.written.text) {
            self.written.locals.push(Local { name, reach: reach.clone() });
        }
    }

    fn finish(mut self) -> Written<'t> {
        self.scopes.sort_by_key(|scope| scope.start);
        for mut declared in std::mem::take(&mut self.written.declared) {
            let start = declared.name_range.start;
            let earlier = &self.scopes[..self.scopes.partition_point(|scope| scope.start <= start)];
            let is_variable = declared.parameter_count.is_none() && declared.is_definition;
            if is_variable && let Some(scope) = earlier.iter().rfind(|scope| scope.contains(&start)) {
                self.written.locals.push(Local { name: declared.name, reach: start..scope.end });
                continue;
            }

            let around = self.linkages.iter().filter(|(range, _)| range.contains(&start));
            declared.has_c_linkage =
                around.max_by_key(|(range, _)| range.start).is_some_and(|(_, is_c)| *is_c);
            let has = |words: &[usize]| words.iter().any(|at| (declared.range.start..start).contains(at));
            declared.is_device_only = has(&self.device_words) && !has(&self.host_words);
            self.written.declared.push(declared);
        }

        self.directives.sort_unstable();
        self.written.branches = Branches::of_directives(self.written.text, self.directives);
        self.written.declared.sort_by_key(|declared| declared.name_range.start);
        self.written.prose.sort_by_key(|(range, _)| range.start);
        self.written.members.sort_unstable();
        self.written
    }
}

/// To the end of its function or lambda. In a prototype it hides nothing but itself.
fn reach_of_parameter(parameter: Node) -> Range<usize> {
    let mut owner = parameter.parent().and_then(|list| list.parent());
    while let Some(declarator) = owner.filter(|node| node.kind().ends_with("declarator")) {
        owner = declarator.parent();
    }
    let body =
        owner.filter(|it| matches!(it.kind(), "function_definition" | "lambda_expression" | "catch_clause"));
    parameter.start_byte()..body.unwrap_or(parameter).end_byte()
}
