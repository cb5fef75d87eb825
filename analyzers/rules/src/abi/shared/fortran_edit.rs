//! Edits to Fortran declarations, in the source form and letter case that they have.

use std::collections::BTreeMap;

use forelink_model::{Edit, Name, Reader, Remedy, Request, Span, Type};

use super::kinds::c_kind;
use super::side::{Side, text_at};

const FIXED_FORM_WIDTH: usize = 72;
const FREE_FORM_WIDTH: usize = 132;
const FIXED_FORM_MARGIN: usize = 6;

/// One name of a type declaration, with all that the statement says about it.
#[derive(Clone, PartialEq)]
pub struct Declared {
    pub ty: String,
    pub attributes: Vec<String>,
    /// The name with its bounds, length and initial value.
    pub entity: String,
}

/// The changes that make up one fix.
pub struct Repair<'f> {
    files: &'f Reader<'f>,
    /// The names of each statement that changes, and whether it is in fixed form.
    statements: BTreeMap<Span, (Vec<Declared>, bool)>,
    edits: Vec<Edit>,
}

impl Declared {
    pub fn name(&self) -> &str {
        self.entity
            .split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
            .next()
            .unwrap_or_default()
    }

    /// Whether an attribute starts so, blanks and case aside.
    pub fn has(&self, start: &str) -> bool {
        self.attributes.iter().any(|attribute| squeezed(attribute).starts_with(start))
    }

    pub fn add(&mut self, attribute: &str) {
        let attribute = cased_like(&self.ty, attribute);
        if !self.attributes.contains(&attribute) {
            self.attributes.push(attribute);
        }
    }

    pub fn remove(&mut self, start: &str) {
        self.attributes.retain(|attribute| !squeezed(attribute).starts_with(start));
    }

    pub fn set_type(&mut self, ty: &str) {
        self.ty = cased_like(&self.ty, ty);
    }
}

impl<'f> Repair<'f> {
    pub fn new(files: &'f Reader) -> Self {
        Self { files, statements: BTreeMap::new(), edits: Vec::new() }
    }

    pub fn edit(&mut self, edit: Edit) {
        if !self.edits.contains(&edit) {
            self.edits.push(edit);
        }
    }

    /// The names of the type declaration at `statement`, to be changed.
    pub fn statement(&mut self, side: &Side, statement: Span) -> Option<&mut Vec<Declared>> {
        self.statement_in(side.is_fixed_form(), statement)
    }

    pub fn statement_in(&mut self, is_fixed: bool, statement: Span) -> Option<&mut Vec<Declared>> {
        if !self.statements.contains_key(&statement) {
            let declared = parse(&text_at(self.files, statement), is_fixed)?;
            self.statements.insert(statement, (declared, is_fixed));
        }
        self.statements.get_mut(&statement).map(|(declared, _)| declared)
    }

    pub fn declared(&mut self, side: &Side, statement: Span, name: Name) -> Option<&mut Declared> {
        self.declared_in(side.is_fixed_form(), statement, name)
    }

    pub fn declared_in(&mut self, is_fixed: bool, statement: Span, name: Name) -> Option<&mut Declared> {
        let names = self.statement_in(is_fixed, statement)?;
        names.iter_mut().find(|declared| declared.name().eq_ignore_ascii_case(&name))
    }

    /// Takes a dummy out of the `value` statement of its procedure. `None` where no such statement names it.
    pub fn leave_value_statement(&mut self, side: &Side, name: Name) -> Option<()> {
        for line in self.body_of(side)? {
            let is_value = squeezed(&text_at(self.files, line)).starts_with("value");
            let listed =
                is_value.then(|| parse(&text_at(self.files, line), false)).flatten().unwrap_or_default();
            if listed
                .iter()
                .any(|it| it.ty.eq_ignore_ascii_case("value") && it.entity.eq_ignore_ascii_case(&name))
            {
                self.statement(side, line)?.retain(|it| !it.entity.eq_ignore_ascii_case(&name));
                return Some(());
            }
        }
        None
    }

    /// The code on each line of a procedure, from below its header to its first `end` or `contains`, inclusive.
    pub fn body_of(&self, side: &Side) -> Option<Vec<Span>> {
        let header = side.sites?.header?;
        let text = self.files.read(header.file).ok()?;
        let mut start = text.line_around(header.end as usize).end + 1;

        let mut lines = Vec::new();
        for line in text.as_str().get(start..)?.split('\n') {
            let is_comment = side.is_fixed_form() && line.starts_with(['c', 'C', '*']);
            let code = if is_comment { "" } else { line.split('!').next()?.trim_end() };
            lines.push(Span::new(header.file, start + indent_of(code).len()..start + code.len()));
            if squeezed(code).starts_with("end") || squeezed(code) == "contains" {
                return Some(lines);
            }
            start += line.len() + 1;
        }
        None
    }

    /// The declaration of the dummy that is passed at `index`.
    pub fn dummy(&mut self, side: &Side, index: usize) -> Option<&mut Declared> {
        let site = side.parameter_site(index).filter(|site| !site.name.is_empty())?;
        self.declared(side, site.span, site.name)
    }

    /// Fortran for a C type. In a `bind(C)` procedure it names the kind, and makes that name visible.
    pub fn spelling(&mut self, side: &Side, ty: &Type) -> Option<String> {
        let (keyword, kind, bytes) = c_kind(ty)?;
        let Some(header) = side.sites.filter(|_| side.has_bind()).and_then(|sites| sites.header) else {
            return Some(format!("{keyword}({})", bytes?));
        };

        let text = self.files.read(header.file).ok()?;
        let end_of_header = text.line_around(header.end as usize).end;
        let mut body = text.as_str().get(end_of_header + 1..)?.lines().map(|line| (line, squeezed(line)));
        let indent = body
            .clone()
            .next()
            .map(|(line, _)| indent_of(line))
            .filter(|indent| !side.is_fixed_form() || indent.len() >= FIXED_FORM_MARGIN);

        let gives_kind = |line: &str| {
            line.ends_with("iso_c_binding")
                || line
                    .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
                    .any(|word| word == kind || word.strip_prefix("import") == Some(kind))
        };
        if !body
            .by_ref()
            .take_while(|(_, line)| !line.starts_with("end"))
            .any(|(_, line)| gives_kind(line.split('!').next().unwrap_or_default()))
        {
            let statement =
                cased_like(text.slice(header), &format!("use, intrinsic :: iso_c_binding, only: {kind}"));
            self.edit(Edit::before(
                Span::at(header.file, end_of_header),
                format!("\n{}{statement}", indent.unwrap_or("      ")),
            ));
        }
        Some(format!("{keyword}({kind})"))
    }

    /// Puts a statement on a line of its own, before the line that holds `place`.
    pub fn add_statement(&mut self, side: &Side, place: Span, statement: &str) -> Option<()> {
        let text = self.files.read(place.file).ok()?;
        let line = text.line_around(place.start as usize);
        let model = text.as_str().get(line.clone())?;
        let indent = if side.is_fixed_form() { "      " } else { indent_of(model) };
        self.edit(Edit::before(
            Span::at(place.file, line.start),
            format!("{indent}{}\n", cased_like(model, statement)),
        ));
        Some(())
    }

    /// Replaces a part of a statement, on a continuation line if its own would grow too long.
    pub fn replace(&mut self, side: &Side, span: Span, replacement: &str) -> Option<()> {
        self.replace_in(side.is_fixed_form(), span, replacement)
    }

    pub fn replace_in(&mut self, is_fixed: bool, span: Span, replacement: &str) -> Option<()> {
        let text = self.files.read(span.file).ok()?;
        let line = text.as_str().get(text.line_around(span.start as usize))?;
        let length =
            (line.split('!').next()?.trim_end().len() + replacement.len()).saturating_sub(span.range().len());
        // The proof lays out a line of fixed form, since it knows the last column.
        let fits = is_fixed || length <= FREE_FORM_WIDTH;
        let start = if fits { String::new() } else { continuation(false, indent_of(line)) };
        self.edit(Edit::replace(span, start + replacement));
        Some(())
    }

    pub fn remedy(self, title: String) -> Option<Remedy> {
        Some(Remedy::risky(title, self.edits()?.into_iter().map(Request::Edit).collect()))
    }

    /// `None` where there are none.
    pub fn edits(mut self) -> Option<Vec<Edit>> {
        for (&span, (declared, is_fixed)) in &self.statements {
            let text = self.files.read(span.file).ok()?;
            let line = text.line_around(span.start as usize);
            let before = text.as_str().get(line.start..span.start as usize)?;
            let indent: String =
                before.chars().map(|letter| if letter == '\t' { letter } else { ' ' }).collect();

            let old = text.slice(span);
            if declared.is_empty() && text.as_str()[line.clone()].trim() == old {
                self.edits.push(Edit::delete(Span::new(span.file, line.start..line.end + 1)));
            } else if Some(declared) != parse(old, *is_fixed).as_ref() {
                let aligned =
                    keep_alignment(old, declared).filter(|new| indent.len() + new.len() <= width(*is_fixed));
                let new = aligned.unwrap_or_else(|| render(declared, old.contains("::"), *is_fixed, &indent));
                self.edits.push(Edit::replace(span, new));
            }
        }
        (!self.edits.is_empty()).then_some(self.edits)
    }
}

/// The statement with its own spacing, where all its names change alike. Authors often line up their `::`.
fn keep_alignment(old: &str, declared: &[Declared]) -> Option<String> {
    let (old_head, names) = old.split_once("::").filter(|_| !old.contains('\n'))?;
    let first = declared.first()?;
    let is_uniform = declared.iter().all(|it| it.ty == first.ty && it.attributes == first.attributes);
    if !is_uniform || !declared.iter().map(|it| &it.entity).eq(&parts(names)) {
        return None;
    }

    let mut head = first.ty.clone();
    for attribute in &first.attributes {
        let column = old_head.find(&format!(" {attribute}")).filter(|&at| old_head[..at].ends_with(' '));
        head = format!("{:1$} {attribute}", head + ",", column.unwrap_or(0));
    }
    let width = if old_head.ends_with("  ") { old_head.len() - 1 } else { 0 };
    let blank = if old_head.ends_with(' ') { " " } else { "" };
    Some(format!("{head:width$}{blank}::{names}"))
}

fn width(is_fixed: bool) -> usize {
    if is_fixed { FIXED_FORM_WIDTH } else { FREE_FORM_WIDTH }
}

fn continuation(is_fixed: bool, indent: &str) -> String {
    if is_fixed { "\n     &  ".to_owned() } else { format!(" &\n{indent}    ") }
}

fn indent_of(line: &str) -> &str {
    line.get(..line.len() - line.trim_start().len()).unwrap_or_default()
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<String>().to_ascii_lowercase()
}

/// In upper case, apart from its strings, if the model starts so.
pub fn cased_like(model: &str, text: &str) -> String {
    let is_upper =
        model.chars().filter(char::is_ascii_alphabetic).take(2).all(|letter| letter.is_ascii_uppercase());
    match text.split_once('"') {
        _ if !is_upper => text.to_owned(),
        Some((code, rest)) => format!("{}\"{rest}", code.to_ascii_uppercase()),
        None => text.to_ascii_uppercase(),
    }
}

/// The parts between the commas that stand outside brackets and strings.
fn parts(text: &str) -> Vec<String> {
    let (mut depth, mut quote) = (0_i32, None);
    let is_divider = move |letter| {
        match (letter, quote) {
            (_, Some(open)) => quote = (letter != open).then_some(open),
            ('\'' | '"', _) => quote = Some(letter),
            ('(' | '[', _) => depth += 1,
            (')' | ']', _) => depth -= 1,
            _ => {}
        }
        letter == ',' && depth == 0 && quote.is_none()
    };
    text.split(is_divider).map(|part| part.trim().to_owned()).collect()
}

/// `None` where rewriting the statement would lose a comment or a preprocessor line.
fn parse(statement: &str, is_fixed: bool) -> Option<Vec<Declared>> {
    let mut lines = statement.lines().enumerate().map(|(index, line)| match index {
        _ if line.contains(['!', '#', '/']) => None,
        1.. if is_fixed => line.strip_prefix("     ").and_then(|rest| rest.get(1..)).map(str::trim),
        _ => Some(line.trim().trim_matches('&').trim()),
    });
    let joined = lines.by_ref().collect::<Option<Vec<_>>>()?.join(" ");
    let (head, entities) =
        joined.split_once("::").or_else(|| joined.split_at_checked(type_length(&joined)?))?;
    let head = parts(head);
    let (ty, attributes) = head.split_first()?;
    let declared = |entity| Declared { ty: ty.clone(), attributes: attributes.to_vec(), entity };
    Some(parts(entities).into_iter().map(declared).collect())
}

/// The length of the type in a declaration without `::`.
fn type_length(text: &str) -> Option<usize> {
    let lower = text.to_ascii_lowercase();
    let keywords = [
        "double precision",
        "double complex",
        "integer",
        "real",
        "complex",
        "logical",
        "character",
        "type",
        "value",
        "external",
        "dimension",
        "intent",
    ];
    let rest = keywords.iter().find_map(|keyword| lower.strip_prefix(keyword))?;
    let rest = rest.trim_start_matches([' ', '*']).trim_start_matches(|letter: char| letter.is_ascii_digit());
    let mut depth = 0;
    let end = rest.find(|letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        depth == 0 && letter != ')'
    });
    Some(text.len() - rest.len() + end?)
}

fn render(declared: &[Declared], had_colons: bool, is_fixed: bool, indent: &str) -> String {
    let head = |it: &Declared| [std::slice::from_ref(&it.ty), &it.attributes].concat().join(", ");
    let mut statements = Vec::new();
    for run in declared.chunk_by(|a, b| head(a) == head(b)) {
        let Some(first) = run.first() else { continue };
        let mut statement = head(first) + if had_colons || !first.attributes.is_empty() { " ::" } else { "" };
        let mut column = indent.len() + statement.len();
        for (index, it) in run.iter().enumerate() {
            let item = format!(" {}{}", it.entity, if index + 1 < run.len() { "," } else { "" });
            column += item.len();
            if column + " &".len() > width(is_fixed) {
                let next = continuation(is_fixed, indent);
                column = next.len() + item.len();
                statement += &next;
            }
            statement += &item;
        }
        statements.push(statement);
    }
    statements.join(&format!("\n{indent}"))
}

/// The same number as a literal of another type.
pub fn literal_as(written: &str, ty: &Type) -> Option<String> {
    let number = written.split('_').next()?.to_ascii_lowercase().replace('d', "e");
    number.parse::<f64>().ok().filter(|value| value.is_finite())?;
    let (digits, exponent) = number.split_once('e').unwrap_or((&number, "0"));
    Some(match ty {
        Type::Real(4) => format!("{digits}e{exponent}"),
        Type::Real(8) => format!("{digits}d{exponent}"),
        Type::Integer(bytes) => format!("{}_{bytes}", number.parse::<i64>().ok()?),
        _ => return None,
    })
}
