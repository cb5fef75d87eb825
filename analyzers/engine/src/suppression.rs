//! Comments that silence a finding: `forelink: ignore[rule]` and `forelink: ignore-file[rule]`.

use std::sync::Arc;

use forelink_model::{Edit, FilePath, Files, Finding, Language, Rule, Span, Text};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::settings::{EVERY_RULE, selects};
use crate::upkeep::is_upkeep;
use crate::written::{Quoting, Syntax};

const MARKER: &str = "forelink:";

/// One name in a comment's brackets. A comment without brackets has the one name `all`.
pub(crate) struct Selector {
    pub name: String,
    pub span: Span,
    /// It stands in a branch, which this configuration may not take.
    pub is_conditional: bool,
    reach: Reach,
}

#[derive(Clone, Copy)]
enum Reach {
    Line(usize),
    File,
}

/// The suppressions in some files, and which of them have silenced a finding.
#[derive(Default)]
pub(crate) struct Comments {
    by_file: FxHashMap<FilePath, Scanned>,
    used: FxHashSet<Span>,
}

#[derive(Clone)]
struct Scanned {
    digest: u64,
    selectors: Arc<[Selector]>,
}

impl Comments {
    /// Only the files that differ from the earlier analysis are searched again.
    pub fn read(paths: impl Iterator<Item = FilePath>, files: &Files, earlier: Option<&Self>) -> Self {
        let mut by_file = FxHashMap::default();
        for path in paths {
            if by_file.contains_key(&path) {
                continue;
            }
            let Ok(text) = files.read(path) else { continue };

            let scanned = match earlier.and_then(|earlier| earlier.by_file.get(&path)) {
                Some(old) if old.digest == text.digest() => old.clone(),
                _ => Scanned { digest: text.digest(), selectors: scan(path, &text).into() },
            };
            by_file.insert(path, scanned);
        }
        Self { by_file, used: FxHashSet::default() }
    }

    /// Whether comments silence all of a finding. Each that covers one of its places counts as used.
    ///
    /// A finding may stand for different faults in several files. A comment in one of those files silences the
    /// fault there, and the finding becomes that of the next. A comment at a place that they share silences all.
    pub fn silence(&mut self, finding: &mut Finding, files: &Files) -> bool {
        let mut silenced = Vec::new();
        for span in finding.spans() {
            if self.covers(span, finding.rule, files) {
                silenced.push(span.file);
            }
        }
        if silenced.is_empty() {
            return false;
        }

        let has_fault = |file: &FilePath| finding.further.iter().any(|it| it.span.file == *file);
        let is_own = |file: &FilePath| {
            *file == finding.span.file
                || !has_fault(file) && finding.calls.iter().any(|call| call.file == *file)
        };
        if !silenced.iter().all(|file| is_own(file) || has_fault(file)) {
            return true;
        }

        let is_own_silenced = silenced.iter().any(is_own);
        finding.further.retain(|it| !silenced.contains(&it.span.file));
        finding.related.retain(|it| !silenced.contains(&it.span.file));
        finding.calls.retain(|call| !silenced.contains(&call.file));
        if is_own_silenced {
            if finding.further.is_empty() {
                return true;
            }
            let next = finding.further.remove(0);
            finding.related.retain(|it| it.span != next.span);
            (finding.span, finding.message) = (next.span, next.message);
            (finding.notes, finding.toolchain_says) = (Vec::new(), None);
        }
        false
    }

    fn covers(&mut self, span: Span, rule: &Rule, files: &Files) -> bool {
        let (Some(scanned), Ok(text)) = (self.by_file.get(&span.file), files.read(span.file)) else {
            return false;
        };

        let mut is_covered = false;
        for selector in scanned.selectors.iter().filter(|it| selects(&it.name, rule.name)) {
            let covers = match selector.reach {
                Reach::File => true,
                Reach::Line(line) => reaches(span.file, &text, line, text.position(span.start as usize).line),
            };
            if covers {
                self.used.insert(selector.span);
                is_covered = true;
            }
        }
        is_covered
    }

    /// In no fixed order.
    pub fn selectors(&self) -> impl Iterator<Item = &Selector> {
        self.by_file.values().flat_map(|scanned| scanned.selectors.iter())
    }

    pub fn is_empty(&self) -> bool {
        self.selectors().next().is_none()
    }

    pub fn was_used(&self, selector: &Selector) -> bool {
        self.used.contains(&selector.span)
    }
}

fn scan(file: FilePath, text: &Text) -> Vec<Selector> {
    let mut selectors = Vec::new();
    if !text.as_str().contains(MARKER) {
        return selectors;
    }

    let is_build_file = Syntax::of(file, text.as_str()) == Syntax::Build;
    let quoting = Quoting::new(file, text.as_str());
    let mut open_conditionals = 0_usize;
    let mut line_start = 0;
    for (index, line) in text.as_str().split('\n').enumerate() {
        let mut markers =
            line.match_indices(MARKER).filter_map(|(at, _)| Some((at, Directive::parse(line, at)?)));
        if let Some((_, directive)) = markers.find(|(at, _)| !quoting.is_in_string(line_start + at)) {
            let reach = if directive.is_for_file { Reach::File } else { Reach::Line(index + 1) };
            for (name, columns) in directive.names {
                let span = Span::new(file, line_start + columns.start..line_start + columns.end);
                selectors.push(Selector {
                    name: name.to_owned(),
                    span,
                    is_conditional: open_conditionals > 0,
                    reach,
                });
            }
        }
        open_conditionals = open_conditionals.saturating_add_signed(nesting_change(line, is_build_file));
        line_start += line.len() + 1;
    }
    selectors
}

/// 1 where a line opens a conditional of the preprocessor, Make, CMake or the shell, and -1 where it closes one.
fn nesting_change(line: &str, is_build_file: bool) -> isize {
    let code = match line.trim().strip_prefix('#') {
        Some(directive) if !is_build_file => directive.trim_start(),
        None if is_build_file => line.trim(),
        _ => return 0,
    };
    let keyword = code.split(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap_or_default();
    match keyword.to_ascii_lowercase().as_str() {
        "if" if code.ends_with(" fi") => 0,
        "if" | "ifdef" | "ifndef" | "ifeq" | "ifneq" | "case" => 1,
        "endif" | "fi" | "esac" => -1,
        _ => 0,
    }
}

struct Directive<'a> {
    is_for_file: bool,
    /// Each with its bytes in the line.
    names: Vec<(&'a str, std::ops::Range<usize>)>,
}

impl<'a> Directive<'a> {
    /// `marker` is the offset of a [`MARKER`].
    fn parse(line: &'a str, marker: usize) -> Option<Self> {
        let (before, after) = (&line[..marker], &line[marker + MARKER.len()..]);
        if !before.contains(['#', '!', '/', '*']) && !before.starts_with(['c', 'C']) {
            return None;
        }
        let after = after.trim_start().strip_prefix("ignore")?;
        let is_for_file = after.starts_with("-file");
        let after = after.strip_prefix("-file").unwrap_or(after);

        let Some(list) = after.trim_start().strip_prefix('[') else {
            if after.starts_with(|next: char| next.is_alphanumeric() || next == '-') {
                return None;
            }
            return Some(Self {
                is_for_file,
                names: vec![(EVERY_RULE, before.len()..line.len() - after.len())],
            });
        };

        let mut names = Vec::new();
        let mut item_start = line.len() - list.len();
        for item in list.split(']').next()?.split(',') {
            let (name, start) = (item.trim(), item_start + item.len() - item.trim_start().len());
            if !name.is_empty() {
                names.push((name, start..start + name.len()));
            }
            item_start += item.len() + 1;
        }
        Some(Self { is_for_file, names })
    }
}

/// A comment covers its own line. On a line of its own, it covers the statement after it.
fn reaches(file: FilePath, text: &Text, comment: usize, line: usize) -> bool {
    let is_alone = |line: usize| {
        let before = text.as_str()[text.line_range(line)].split_once(MARKER).map(|(before, _)| before.trim());
        before.is_some_and(|before| {
            matches!(before, "c" | "C") || before.chars().all(|it| "#!/*@".contains(it))
        })
    };
    let first = (comment..line).find(|&line| !is_alone(line)).unwrap_or(line);
    (statement_start(text, line)..=line).contains(&comment)
        || (comment < first && runs_on(file, text, first, line))
}

/// Whether the statement that starts on the line `first` is still going on the line `last`.
fn runs_on(file: FilePath, text: &Text, first: usize, last: usize) -> bool {
    let written = |line: usize| &text.as_str()[text.line_range(line)];
    let is_fortran = Language::of(file) == Some(Language::Fortran);
    let mut open_brackets = 0;
    (first..last).all(|line| {
        let (this, next) = (written(line), written(line + 1));
        if is_fortran {
            let code = this.split('!').next().unwrap_or(this);
            let column_six = next.strip_prefix("     ").and_then(|rest| rest.chars().next());
            return code.trim_end().ends_with('&')
                || column_six.is_some_and(|mark| !mark.is_alphabetic() && !" 0!".contains(mark));
        }
        open_brackets += this.matches('(').count() as isize - this.matches(')').count() as isize;
        // A blank line ends the reach of a bracket that stood in a string.
        this.ends_with('\\') || (open_brackets > 0 && !this.trim().is_empty())
    })
}

/// The first line of the statement that `line` continues after a backslash.
fn statement_start(text: &Text, line: usize) -> usize {
    let continues = |line: &usize| text.as_str()[text.line_range(*line)].ends_with('\\');
    (1..line).rev().take_while(continues).last().unwrap_or(line)
}

/// The comment that silences `rule` at `span`. `None` where no comment can.
pub fn suppress_at(rule: &Rule, span: Span, files: &Files) -> Option<Edit> {
    if is_upkeep(rule.name) || span.file.extension() == "json" {
        return None;
    }

    let text = files.read(span.file).ok()?;
    let line = text.line_range(statement_start(&text, text.position(span.start as usize).line));
    let written = &text.as_str()[line.clone()];
    let indent = &written[..written.len() - written.trim_start().len()];
    let directive = format!("{MARKER} ignore[{}]", rule.name);
    let comment = match Syntax::of(span.file, text.as_str()) {
        Syntax::C => format!("{indent}/* {directive} */\n"),
        // In fixed form, a `!` in column 6 would continue the line before.
        Syntax::Fortran => format!("{}! {directive}\n", if indent.len() == 5 { "" } else { indent }),
        // After a tab, make would print the comment as part of the recipe.
        Syntax::Build => format!("{}# {directive}\n", if indent.starts_with('\t') { "" } else { indent }),
    };
    Some(Edit::replace(Span::at(span.file, line.start), comment))
}

#[cfg(test)]
mod tests {
    use super::*;

    static RULE: Rule =
        Rule { name: "link/x", summary: "", explanation: "", toolchain_says: &[], wrong: "", right: "" };

    fn at_fault(name: &str, content: &str) -> (Finding, Files) {
        let span = Span::at(FilePath::new(name), content.find("FAULT").unwrap());
        (crate::upkeep::remark(&RULE, "x", span, String::new()), Files::default().with([(name, content)]))
    }

    fn is_silenced(name: &str, content: &str) -> bool {
        let (mut finding, files) = at_fault(name, content);
        Comments::read([finding.span.file].into_iter(), &files, None).silence(&mut finding, &files)
    }

    #[test]
    fn a_comment_covers_its_line_or_the_next_statement() {
        assert!(is_silenced("/a.c", "FAULT(); // forelink: ignore"));
        assert!(is_silenced("/a.f", "C forelink: ignore[abi, link]\n      CALL FAULT"));
        assert!(is_silenced(
            "/Makefile",
            "# forelink: ignore[link/x]\n# forelink: ignore[abi]\nA = a \\\n FAULT"
        ));
        assert!(is_silenced("/a.sh", "FAULT\n\n# forelink: ignore-file[link/x]"));
    }

    #[test]
    fn a_statement_may_run_over_several_lines() {
        assert!(is_silenced("/CMakeLists.txt", "# forelink: ignore\nlink_libraries(m\n  dl\n  FAULT)"));
        assert!(is_silenced("/a.f90", "! forelink: ignore\ncall f(a, & ! first\n  FAULT)"));
        assert!(is_silenced("/a.f", "C forelink: ignore\n      CALL F(A,\n     1 FAULT)"));
        assert!(!is_silenced("/CMakeLists.txt", "# forelink: ignore\nlink_libraries(m\n  dl)\nf(FAULT)"));
        assert!(!is_silenced("/a.sh", "# forelink: ignore\nsleep 1 &\nFAULT"));
    }

    #[test]
    fn it_covers_nothing_else() {
        assert!(!is_silenced("/a.c", "f(); // forelink: ignore\nFAULT();"));
        assert!(!is_silenced("/a.c", "// forelink: ignore\nf();\nFAULT();"));
        assert!(!is_silenced("/a.c", "FAULT(); // forelink: ignore[link/y]"));
        assert!(!is_silenced("/a.c", "FAULT(); // forelink: ignored"));
        assert!(!is_silenced("/a.c", "FAULT(\"forelink: ignore\");"));
    }

    #[test]
    fn a_string_that_spells_a_suppression_suppresses_nothing() {
        for (name, content) in [
            ("/a.c", "int x = FAULT(\"// forelink: ignore\");"),
            ("/a.c", "#define HELP \"/* forelink: ignore-file */\"\nFAULT;"),
            ("/a.cu", "auto s = R\"(\n// forelink: ignore-file\n)\";\nFAULT;"),
            ("/a.f90", "call FAULT('it''s ! forelink: ignore')"),
            ("/a.f90", "print *, 'a &\n &! forelink: ignore-file'\nFAULT"),
            ("/a.sh", "echo \"\\\" # forelink: ignore-file\"\nFAULT"),
            ("/CMakeLists.txt", "message(\"# forelink: ignore-file\")\nFAULT"),
        ] {
            assert!(!is_silenced(name, content), "{content}");
        }
        for (name, content) in [
            ("/a.c", "int x = FAULT('\"', \"// forelink: ignore[abi]\"); // forelink: ignore"),
            ("/a.f", "C isn't it? forelink: ignore-file\n      FAULT"),
            ("/a.f90", "call FAULT('!') ! it's fine, forelink: ignore"),
            ("/Makefile", "A = don't FAULT # forelink: ignore"),
        ] {
            assert!(is_silenced(name, content), "{content}");
        }
    }

    #[test]
    fn the_written_comment_suits_each_language_and_works() {
        for (name, before, after) in [
            ("/a.cu", "  FAULT();", "  /* forelink: ignore[link/x] */\n  FAULT();"),
            (
                "/a.f",
                "      CALL F(\n     &FAULT)",
                "      CALL F(\n! forelink: ignore[link/x]\n     &FAULT)",
            ),
            ("/make.inc", "a:\n\tcc \\\n\tFAULT", "a:\n# forelink: ignore[link/x]\n\tcc \\\n\tFAULT"),
        ] {
            let (finding, files) = at_fault(name, before);
            let edit = suppress_at(&RULE, finding.span, &files).unwrap();
            assert_eq!(Text::new(before).edited([&edit]).unwrap().as_str(), after);
            assert!(is_silenced(name, after));
        }
    }
}
