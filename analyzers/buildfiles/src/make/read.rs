//! Reads a makefile line by line. What a line means depends on the lines evaluated before it.

use forelink_model::{BuildFault, Doubt, Edit, GapKind, Name, Patch, Span};

use super::Make;
use super::conditional::{Branch, Conditional, is_condition};
use super::rule_line::{PendingRule, RuleLine};
use super::stop::{Outcome, STEP_COST};
use super::syntax::{
    Assignment, Definition, Lines, Modifiers, first_word, join_continued, parse_definition, range_of,
    span_of, span_within, without_comment,
};
use super::variables::{Setting, Source};
use crate::traced::{Traced, graver};

/// The state of one file, or of one `$(eval)`.
struct Reading<'t> {
    text: &'t Traced,
    lines: Lines<'t>,
    conditionals: Vec<Conditional>,
    /// The doubt about the text as a whole.
    doubt: Option<Doubt>,
    /// The rule that a recipe line would belong to.
    rule: Option<PendingRule>,
    /// The spaces that stand where a recipe needs a tab.
    spaces: Vec<Span>,
}

impl Reading<'_> {
    fn is_skipping(&self) -> bool {
        self.conditionals.last().is_some_and(|conditional| conditional.state != Branch::Taken)
    }

    /// Why the lines being skipped might not be skipped by real make.
    fn doubt_about_skipping(&self) -> Option<Doubt> {
        let skipped = self.conditionals.iter().find(|conditional| conditional.state != Branch::Taken)?;
        skipped.doubt.clone().filter(|_| skipped.is_possible)
    }
}

impl Make<'_, '_> {
    pub(super) fn read_text(&mut self, text: &Traced) -> Outcome<()> {
        let (lines, doubt) = (Lines::new(text.as_str()), self.doubt.clone());
        let mut reading =
            Reading { text, lines, conditionals: Vec::new(), doubt, rule: None, spaces: Vec::new() };
        let outer = (self.at, self.nesting);
        let result = self.deeper(|make| make.read_lines(&mut reading));
        self.report_spaces(&reading.spaces);
        (self.at, self.nesting) = outer;
        self.doubt = reading.doubt;
        result
    }

    fn read_lines(&mut self, reading: &mut Reading) -> Outcome<()> {
        while let Some(raw) = reading.lines.next() {
            self.spend(STEP_COST + raw.len())?;
            let start = raw.trim_ascii_start();
            let is_recipe = raw.starts_with(self.recipe_prefix) && reading.rule.is_some();
            if !is_recipe && (start.is_empty() || start.starts_with('#')) {
                continue;
            }
            self.at = span_of(reading.text, raw).unwrap_or(self.at);
            if is_recipe {
                self.read_recipe_line(reading, raw.get(self.recipe_prefix.len_utf8()..).unwrap_or_default());
            } else {
                self.read_statement(reading, raw)?;
            }
        }

        if !reading.conditionals.is_empty() {
            return Err(self.refuse("missing 'endif'", "a conditional is still open at the end of the file"));
        }
        self.close_rule(reading.rule.take())
    }

    fn read_recipe_line(&mut self, reading: &mut Reading, command: &str) {
        let (is_skipping, doubt) = (reading.is_skipping(), reading.doubt_about_skipping());
        match &mut reading.rule {
            Some(rule) if is_skipping => rule.doubt = rule.doubt.take().or(doubt),
            Some(rule) => rule.add_line(reading.text.slice_of(command), self),
            None => {}
        }
    }

    fn read_statement(&mut self, reading: &mut Reading, raw: &str) -> Outcome<()> {
        let line = without_comment(join_continued(reading.text.slice_of(raw)));
        if let Some((modifiers, definition)) = parse_definition(line.as_str()) {
            return self.read_definition(reading, &line, definition, modifiers);
        }

        let (word, rest) = first_word(line.as_str());
        if word.is_empty() || self.read_conditional(reading, &line, word, rest)? {
            return Ok(());
        }
        if reading.is_skipping() {
            if let Some(doubt) = reading.doubt_about_skipping()
                && !raw.starts_with(self.recipe_prefix)
            {
                self.pass_over_line(&line, &doubt);
            }
            return Ok(());
        }

        let is_directive =
            matches!(word, "export" | "unexport" | "vpath" | "include" | "-include" | "sinclude");
        if is_directive {
            self.close_rule(reading.rule.take())?;
            let operands = self.expand_range(&line, range_of(&line, rest))?;
            match word {
                "export" | "unexport" => self.export(rest, &operands, word == "export"),
                "vpath" => self.rules.search.add(&operands),
                _ => self.include(&operands, word == "include")?,
            }
            return Ok(());
        }

        if matches!(word, "load" | "-load") && !rest.starts_with(':') {
            return Err(self.give_up(
                GapKind::NotEvaluated,
                "load",
                "make's `load` runs compiled code, so this Makefile is not checked",
            ));
        }

        if raw.starts_with(self.recipe_prefix) {
            let message = "this line starts with a tab, but no rule stands before it";
            return Err(self.refuse("recipe commences before first target", message));
        }
        self.read_rule(reading, raw)
    }

    fn read_rule(&mut self, reading: &mut Reading, raw: &str) -> Outcome<()> {
        let command = raw.trim_ascii_start();
        let may_lack_tab = reading.rule.is_some() && command.len() < raw.len();
        if !may_lack_tab {
            self.close_rule(reading.rule.take())?;
        }

        match self.parse_rule_line(&reading.text.slice_of(raw))? {
            RuleLine::Rule(rule) => self.close_rule(reading.rule.replace(*rule)),
            RuleLine::Done => self.close_rule(reading.rule.take()),
            RuleLine::NoSeparator(_) if may_lack_tab => {
                // Going on as if it had its tab finds the other faults too.
                let start = range_of(reading.text, raw).start;
                let spaces = span_within(reading.text, start..start + raw.len() - command.len());
                reading.spaces.extend(spaces.filter(|_| self.doubt.is_none()));
                self.read_recipe_line(reading, command);
                Ok(())
            }
            RuleLine::NoSeparator(_) if raw.starts_with(['.', '!', '@']) => Err(self.give_up(
                GapKind::NotModelled,
                self.at.file.file_name(),
                "this is a template, or is written for another make than GNU make",
            )),
            RuleLine::NoSeparator(text) => {
                let message = match ["ifeq(", "ifneq("].iter().any(|keyword| command.starts_with(keyword)) {
                    true => "a space must follow `ifeq` and `ifneq`",
                    false => "this line is no rule, assignment or directive",
                };
                Err(self.refuse_expanded(&text, "missing separator", message))
            }
        }
    }

    fn report_spaces(&mut self, spaces: &[Span]) {
        let Some(&span) = spaces.first() else { return };
        let edits = spaces.iter().map(|&span| Edit::replace(span, self.recipe_prefix)).collect();
        let hint = if span.range().len() >= 8 { " (did you mean TAB instead of 8 spaces?)" } else { "" };
        self.recorder.fault(BuildFault::Syntax {
            span,
            message: "missing separator: this recipe line starts with spaces, and make needs a tab"
                .to_owned(),
            toolchain_says: format!("*** missing separator{hint}.  Stop."),
            repair: Some(Patch { title: "Indent the recipes with tabs".to_owned(), edits }),
        });
    }

    fn export(&mut self, written: &str, names: &Traced, exports: bool) {
        if written.is_empty() {
            self.variables.exports_all = exports;
        }
        self.variables
            .exports
            .extend(names.as_str().split_ascii_whitespace().map(|name| (name.into(), exports)));
    }

    fn read_definition(
        &mut self,
        reading: &mut Reading,
        line: &Traced,
        definition: Definition,
        modifiers: Modifiers,
    ) -> Outcome<()> {
        let block = match definition {
            Definition::Define(_) => Some(self.read_block(reading)?),
            _ => None,
        };
        if reading.is_skipping() {
            match (reading.doubt_about_skipping(), definition, block) {
                (Some(doubt), Definition::Define(skipped), Some(block)) => {
                    self.pass_over_value(skipped.name.into(), skipped.operator, &block, &doubt);
                }
                (Some(doubt), _, _) => self.pass_over_line(line, &doubt),
                (None, _, _) => {}
            }
            return Ok(());
        }

        self.close_rule(reading.rule.take())?;
        match definition {
            Definition::Undefine(name) => self.undefine(line, name, modifiers),
            Definition::Assign(assignment) | Definition::Define(assignment) => {
                self.define(line, assignment, modifiers, block)
            }
        }
    }

    fn define(
        &mut self,
        line: &Traced,
        assignment: Assignment,
        modifiers: Modifiers,
        block: Option<Traced>,
    ) -> Outcome<()> {
        let mut setting = self.setting(line, assignment, modifiers)?;
        if let Some(value) = block {
            setting = Setting { at: span_of(&value, value.as_str()), value, is_block: true, ..setting };
        }
        let name = setting.name;
        self.assign(setting)?;
        if name == ".RECIPEPREFIX" {
            self.recipe_prefix = self.value_of(name, None)?.as_str().chars().next().unwrap_or('\t');
        }
        Ok(())
    }

    fn undefine(&mut self, line: &Traced, name: &str, modifiers: Modifiers) -> Outcome<()> {
        let name = Name::from(self.expand_range(line, range_of(line, name))?.as_str().trim_ascii());
        let may_remove = |source| modifiers.overrides || source <= Source::File;
        if self.variables.global.get(&name).is_some_and(|variable| may_remove(variable.source)) {
            self.variables.global.swap_remove(&name);
        }
        Ok(())
    }

    /// The lines up to the `endef` that closes this `define`.
    fn read_block(&mut self, reading: &mut Reading) -> Outcome<Traced> {
        let (mut lines, mut depth) = (Vec::new(), 1_usize);
        for raw in reading.lines.by_ref() {
            if !raw.starts_with(self.recipe_prefix) {
                let word = first_word(raw).0;
                depth = depth + usize::from(word == "define") - usize::from(word == "endef");
            }
            if depth == 0 {
                return Ok(Traced::join(lines, "\n"));
            }
            lines.push(join_continued(reading.text.slice_of(raw)));
        }
        Err(self.refuse("missing 'endef', unterminated 'define'", "this `define` has no `endef`"))
    }

    /// Whether the line was part of a conditional.
    fn read_conditional(
        &mut self,
        reading: &mut Reading,
        line: &Traced,
        word: &str,
        rest: &str,
    ) -> Outcome<bool> {
        let before = reading.conditionals.len();
        if is_condition(word) {
            let state = if reading.is_skipping() { Branch::Passed } else { Branch::Waiting };
            let is_settled = state == Branch::Passed;
            let mut conditional = Conditional {
                state,
                has_else: false,
                doubt: None,
                is_possible: false,
                is_settled,
                tests: Vec::new(),
                opening: self.at,
            };
            self.next_branch(reading, &mut conditional, line, Some(line.as_str()))?;
            reading.conditionals.push(conditional);
        } else if word == "else" || word == "endif" {
            let Some(mut conditional) = reading.conditionals.pop() else {
                return Err(self.refuse(
                    &format!("extraneous '{word}'"),
                    &format!("no conditional is open at this `{word}`"),
                ));
            };
            if conditional.state == Branch::Taken {
                self.recorder.notes.conditions.note_branch(&conditional.tests, conditional.opening, self.at);
            }
            if word == "else" {
                let condition = Some(rest).filter(|rest| is_condition(first_word(rest).0));
                if std::mem::replace(&mut conditional.has_else, condition.is_none()) {
                    return Err(
                        self.refuse("only one 'else' per conditional", "this conditional has had its `else`")
                    );
                }
                self.next_branch(reading, &mut conditional, line, condition)?;
                reading.conditionals.push(conditional);
            }
        } else {
            return Ok(false);
        }

        self.nesting = self.nesting + reading.conditionals.len() - before;
        let assumed = reading.conditionals.iter().find_map(|conditional| conditional.doubt.as_ref());
        self.doubt = graver(reading.doubt.as_ref(), assumed);
        Ok(true)
    }

    fn next_branch(
        &mut self,
        reading: &Reading,
        conditional: &mut Conditional,
        line: &Traced,
        condition: Option<&str>,
    ) -> Outcome<()> {
        if conditional.state != Branch::Waiting {
            conditional.state = Branch::Passed;
            conditional.is_possible = !conditional.is_settled;
            return Ok(());
        }
        let (takes, doubt) = match condition {
            Some(condition) => self.decide(line, condition, reading.lines.clone())?,
            None => (true, None),
        };
        conditional.tests.extend(condition.map(|_| self.at));
        conditional.opening = self.at;
        conditional.state = if takes { Branch::Taken } else { Branch::Waiting };
        conditional.is_possible = doubt.is_some();
        conditional.is_settled = takes && doubt.is_none();
        conditional.doubt = conditional.doubt.take().or(doubt);
        Ok(())
    }
}
