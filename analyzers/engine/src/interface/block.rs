//! Lays a new interface block out.

use std::collections::BTreeSet;

use forelink_rules::abi::cased_like;

use super::dummies::{Dummy, Wanted};

const FIXED_FORM_WIDTH: usize = 72;
const FREE_FORM_WIDTH: usize = 100;

pub(super) struct Style<'s> {
    pub indent: &'s str,
    pub is_fixed_form: bool,
    /// Code whose letter case is to be followed.
    pub model: &'s str,
}

impl Style<'_> {
    /// A statement with its newline, broken at blanks where it is too long.
    pub fn statement(&self, depth: usize, text: &str) -> String {
        let width = if self.is_fixed_form { FIXED_FORM_WIDTH } else { FREE_FORM_WIDTH };
        let margin = format!("{}{}", self.indent, "  ".repeat(depth));
        let (mut done, mut line) = (String::new(), String::new());

        for word in cased_like(self.model, text).split(' ') {
            if line.is_empty() {
                line = format!("{margin}{word}");
            } else if line.len() + word.len() + "  &".len() <= width {
                line += &format!(" {word}");
            } else if self.is_fixed_form {
                done += &format!("{line}\n");
                line = format!("     &    {word}");
            } else {
                done += &format!("{line} &\n");
                line = format!("{margin}    {word}");
            }
        }
        done + &line + "\n"
    }
}

impl Dummy {
    /// `None` where it has no spelling of its own.
    pub fn declaration(&self) -> Option<String> {
        let attribute = match (self.is_value, self.is_input) {
            (true, _) => ", value",
            (false, true) => ", intent(in)",
            (false, false) => "",
        };
        let bounds = if self.is_array { "(*)" } else { "" };
        Some(format!("{}{attribute} :: {}{bounds}", self.spelt.as_ref()?.text, self.name))
    }
}

pub(super) fn use_statement(kinds: BTreeSet<&str>) -> Option<String> {
    let kinds = Vec::from_iter(kinds).join(", ");
    (!kinds.is_empty()).then(|| format!("use, intrinsic :: iso_c_binding, only: {kinds}"))
}

impl Wanted {
    pub fn dummy_list(&self) -> String {
        self.dummies.iter().map(|dummy| dummy.name.as_str()).collect::<Vec<_>>().join(", ")
    }

    pub fn bind(&self) -> String {
        format!("bind(C, name=\"{}\")", self.label)
    }

    pub fn block(&self, style: &Style) -> String {
        let (name, keyword) = (&self.name, if self.result.is_some() { "function" } else { "subroutine" });
        let types = self.dummies.iter().filter_map(|dummy| dummy.spelt.as_ref()).chain(&self.result);

        let mut body = Vec::from_iter(use_statement(types.filter_map(|spelt| spelt.kind).collect()));
        body.push("implicit none".to_owned());
        body.extend(self.dummies.iter().filter_map(Dummy::declaration));
        body.extend(self.result.iter().map(|result| format!("{} :: {name}", result.text)));

        let mut block = style.statement(0, "interface");
        block += &style.statement(1, &format!("{keyword} {name}({}) {}", self.dummy_list(), self.bind()));
        block.extend(body.iter().map(|statement| style.statement(2, statement)));
        block + &style.statement(1, &format!("end {keyword} {name}")) + &style.statement(0, "end interface")
    }
}
