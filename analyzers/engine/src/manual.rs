//! The pages of the rules and of the kinds of gap, as Markdown.

use forelink_model::{Rule, example_files};

use crate::gaps::{GAP_PAGES, GapPage};
use crate::settings::selects;

pub fn rule_page(rule: &Rule) -> String {
    let mut page = format!("# {}\n\n{}\n\n{}\n", rule.name, rule.summary.trim(), rule.explanation.trim());
    if !rule.toolchain_says.is_empty() {
        page +=
            &format!("\n## What the toolchain prints\n\n```text\n{}\n```\n", rule.toolchain_says.join("\n"));
    }
    for (heading, example) in [("Wrong", rule.wrong), ("Right", rule.right)] {
        page += &format!("\n## {heading}\n");
        for (path, content) in example_files(example) {
            page += &format!("\n`{path}`\n\n```{}\n{}\n```\n", fence_language(path), content.trim_end());
        }
    }
    page
}

/// The list of all rules by family, with links to their pages.
pub fn rule_index() -> String {
    let mut text = "# Rules\n\n`forelink --explain RULE` prints a rule's page, and `forelink --explain \"TEXT\"` finds it \
         from the toolchain's error text.\n"
        .to_owned();

    let mut previous_family = "";
    for rule in crate::rules() {
        let family = rule.name.split('/').next().unwrap_or_default();
        if family != previous_family {
            text += &format!("\n## {family}\n\n");
        }
        text += &format!("- [{0}]({0}.md): {1}\n", rule.name, rule.summary);
        previous_family = family;
    }
    text
}

/// The page of the kind of gap that has this name.
pub fn gap_page(kind: &str) -> Option<String> {
    let page = GAP_PAGES.iter().find(|page| page.kind.name() == kind)?;
    Some(format!("# {}", gap_section(page)))
}

fn gap_section(GapPage { kind, summary, explanation, remedy }: &GapPage) -> String {
    format!("{}\n\n{summary}\n\n{explanation}\n\n**To settle it:** {remedy}\n", kind.name())
}

/// The pages of all kinds of gap, after an introduction.
pub fn gap_index() -> String {
    let mut text = "# Gaps

A gap is something that forelink could not know, such as the output of a script or the text of a generated source. It is
no fault of the project. It names what is unknown, what would settle it, and the links that it affects:

```text
gap[command-not-run]: Makefile:6:21: `site-libs` was not run; set SITE_LIBS with -D SITE_LIBS=..., or let it run with --allow-shell (affects tide)
```

A gap weakens only the claims that it could change. That script may name any library, so forelink cannot say that a
function is undefined in `tide`. It can still say that Fortran and C disagree on an argument. A finding that rests on a gap
is a warning or an info, names the gap, and gets no edit while the build could go either way.

So settle the gaps of the links that you care about. The usual ways are to pass a variable with `-D`, to
[configure or build once](build-files/existing-builds.md), and to check with a [site profile](toolchains.md#site-profiles).

Gaps of one kind and subject have one cause, and are reported once, at their first place. Some kinds are met only as the
reason for a lowered finding.

`forelink --explain KIND` prints a kind's section. `--fail-on-gaps` makes any listed gap fail a check, and a
[baseline](command-line.md#baselines) accepts the known ones.
"
    .to_owned();

    for page in GAP_PAGES {
        text += &format!("\n## {}", gap_section(page));
    }
    text
}

/// The rules that explain an error text, best first: the longer the matching text, the better.
pub fn rules_for_error(error: &str) -> Vec<&'static Rule> {
    let error = plain(error);
    let score =
        |rule: &Rule| rule.toolchain_says.iter().filter_map(|says| match_length(&plain(says), &error)).max();
    let mut scored: Vec<_> = forelink_rules::all().filter_map(|rule| Some((score(rule)?, rule))).collect();
    // Many rules end in "undefined reference", and the host link's own are its usual causes.
    scored.sort_by_key(|&(score, rule)| (std::cmp::Reverse(score), !selects("link", rule.name)));
    scored.into_iter().map(|(_, rule)| rule).collect()
}

/// How much of `error` the pattern accounts for. People paste whole logs, or only a few words of the error.
fn match_length(pattern: &str, error: &str) -> Option<usize> {
    const SHORTEST_QUERY: usize = 8;
    if error.len() >= SHORTEST_QUERY && pattern.contains(error) {
        return Some(error.len());
    }
    // What stands before the last colon is the tool's name, which a paste often lacks.
    [pattern, pattern.rsplit_once(": ").map_or(pattern, |(_, message)| message)].into_iter().find_map(
        |pattern| {
            let parts = pattern.split('…').map(str::trim);
            parts.clone().try_fold(error, |rest, part| Some(rest.split_once(part)?.1))?;
            Some(parts.map(str::len).sum()).filter(|&length| length >= SHORTEST_QUERY)
        },
    )
}

/// Quotes, case and spacing vary with the locale and the paste.
fn plain(text: &str) -> String {
    let unquoted = text.to_lowercase().replace(['`', '\'', '"', '‘', '’'], "");
    unquoted.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn fence_language(path: &str) -> &'static str {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    match name.rsplit('.').next().unwrap_or_default() {
        "makefile" | "mk" | "inc" => "make",
        "txt" | "cmake" => "cmake",
        "sh" | "slurm" | "sbatch" | "pbs" => "sh",
        "c" | "h" => "c",
        "cpp" | "cc" | "hpp" => "cpp",
        "json" => "json",
        "toml" => "toml",
        "cu" | "cuh" | "hip" => "cuda",
        "f" | "f90" | "cuf" => "fortran",
        _ => "text",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pasted_log_or_a_few_words_match() {
        let pattern = plain("ptxas fatal   : Unresolved extern function '…'");
        let matches = |error: &str| match_length(&pattern, &plain(error)).is_some();
        assert!(matches(
            "nvcc -c a.cu\nptxas fatal : Unresolved extern function '_Z1fv'\nmake: *** Error 255"
        ));
        assert!(matches("Unresolved extern function ‘foo’"));
        assert!(matches("unresolved extern"));
        assert!(!matches("undefined reference to `f'"));
        assert!(!matches("e"));
    }
}
