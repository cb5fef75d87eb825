//! Comments that silence a finding: `forelink: ignore[rule]` and `forelink: ignore-file[rule]`.

use forelink_model::{Edit, FilePath, Files, Finding, Language, Rule, Span, Text};

use crate::settings::selects;

const MARKER: &str = "forelink:";
const C_HEADERS: [&str; 7] = ["h", "hh", "hpp", "hxx", "cuh", "inl", "tpp"];
const FORTRAN_INCLUDES: [&str; 3] = ["fh", "fi", "inc"];

/// Whether a comment at any of the finding's places silences it.
pub(crate) fn covers(finding: &Finding, files: &Files) -> bool {
    let rule = finding.rule.name;
    finding.spans().any(|span| {
        let Ok(text) = files.read(span.file) else { return false };
        let content = text.as_str();
        content.match_indices(MARKER).any(|(at, _)| match directive(&content[text.line_around(at)], rule) {
            Some(Reach::File) => true,
            Some(Reach::Line) => {
                reaches(span.file, &text, text.position(at).line, text.position(span.start as usize).line)
            }
            None => false,
        })
    })
}

enum Reach {
    Line,
    File,
}

fn directive(line: &str, rule: &str) -> Option<Reach> {
    let (before, after) = line.split_once(MARKER)?;
    if !before.contains(['#', '!', '/', '*']) && !before.starts_with(['c', 'C']) {
        return None;
    }
    let after = after.trim_start().strip_prefix("ignore")?;
    let (reach, after) = after.strip_prefix("-file").map_or((Reach::Line, after), |rest| (Reach::File, rest));
    let applies = match after.trim_start().strip_prefix('[') {
        Some(list) => list.split(']').next()?.split(',').any(|selector| selects(selector.trim(), rule)),
        None => !after.starts_with(|next: char| next.is_alphanumeric() || next == '-'),
    };
    applies.then_some(reach)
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

/// The comment that silences `rule` at `span`. `None` where the file cannot hold one.
pub fn suppress_at(rule: &Rule, span: Span, files: &Files) -> Option<Edit> {
    let text = files.read(span.file).ok()?;
    let line = text.line_range(statement_start(&text, text.position(span.start as usize).line));
    let written = &text.as_str()[line.clone()];
    let indent = &written[..written.len() - written.trim_start().len()];
    let directive = format!("{MARKER} ignore[{}]", rule.name);
    let comment = match comment_style(span.file, text.as_str())? {
        Style::C => format!("{indent}/* {directive} */\n"),
        // In fixed form, a `!` in column 6 would continue the line before.
        Style::Fortran => format!("{}! {directive}\n", if indent.len() == 5 { "" } else { indent }),
        // After a tab, make would print the comment as part of the recipe.
        Style::Hash => format!("{}# {directive}\n", if indent.starts_with('\t') { "" } else { indent }),
    };
    Some(Edit::replace(Span::at(span.file, line.start), comment))
}

enum Style {
    C,
    Fortran,
    Hash,
}

fn comment_style(file: FilePath, content: &str) -> Option<Style> {
    let extension = file.extension().to_ascii_lowercase();
    let is_make_include = file.stem().to_ascii_lowercase().starts_with("make") || content.contains("$(");
    match Language::of(file) {
        Some(Language::Fortran) => Some(Style::Fortran),
        Some(_) => Some(Style::C),
        None if C_HEADERS.contains(&extension.as_str()) => {
            Some(if content.contains(';') { Style::C } else { Style::Fortran })
        }
        None if FORTRAN_INCLUDES.contains(&extension.as_str()) && !is_make_include => {
            Some(if content.contains(";\n") { Style::C } else { Style::Fortran })
        }
        None => (extension != "json").then_some(Style::Hash),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    static RULE: Rule =
        Rule { name: "link/x", summary: "", explanation: "", toolchain_says: &[], wrong: "", right: "" };

    fn at_fault(name: &str, content: &str) -> (Finding, Files) {
        let span = Span::at(FilePath::new(name), content.find("FAULT").unwrap());
        (Finding::new(&RULE, "x", span, ""), Files::default().with([(name, content)]))
    }

    fn is_silenced(name: &str, content: &str) -> bool {
        let (finding, files) = at_fault(name, content);
        covers(&finding, &files)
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
