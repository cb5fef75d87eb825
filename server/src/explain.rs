//! `--explain`.

use std::io::Write;

use forelink_engine::gaps::GAP_PAGES;
use forelink_engine::settings::{did_you_mean, selects};
use forelink_engine::{log, manual, rules};
use forelink_model::Rule;

use crate::failure::Failure;
use crate::report::printable;

/// `query` is a rule's name, with or without its family, a family, a kind of gap, an error text, or empty for all rules.
pub fn print(query: &str, out: &mut impl Write) -> Result<(), Failure> {
    let query = query.trim();
    if let Some(page) = manual::gap_page(query.strip_prefix("gap/").unwrap_or(query)) {
        return Ok(write!(out, "{page}")?);
    }
    if ["gap", "gaps"].contains(&query) {
        return Ok(write!(out, "{}", manual::gap_index())?);
    }

    let is_named = |rule: &&Rule| {
        query.is_empty() || selects(query, rule.name) || rule.name.ends_with(&format!("/{query}"))
    };
    let named: Vec<_> = rules().filter(is_named).collect();
    if named.len() > 1 {
        return list(&named, out);
    }
    let (is_answered, matching) = if named.is_empty() { answer(query, out)? } else { (false, named) };
    let Some((best, others)) = matching.split_first() else {
        if is_answered {
            return Ok(());
        }
        let kinds = GAP_PAGES.iter().map(|page| page.kind.name());
        let hint = did_you_mean(query, rules().map(|rule| rule.name).chain(kinds));
        return Err(Failure::new(format!("no rule has that name or explains that text{hint}")));
    };
    write!(out, "{}", manual::rule_page(best))?;
    if !others.is_empty() {
        writeln!(
            out,
            "\n## Other causes of this text\n\n`forelink --check` tells which one a project has.\n"
        )?;
        list(others, out)?;
    }
    Ok(())
}

/// Prints what this very text means. It gives whether there was an answer, and the rules that explain it, best first.
fn answer(text: &str, out: &mut impl Write) -> Result<(bool, Vec<&'static Rule>), Failure> {
    let (causes, mut matching) = (log::causes(text.as_bytes())?, manual::rules_for_error(text));
    for answer in causes.iter().filter_map(|cause| cause.answer.as_ref()) {
        writeln!(out, "{}\n", printable(answer))?;
    }

    if let Some(best) = causes.iter().find_map(|cause| rules().find(|rule| Some(rule.name) == cause.rule)) {
        matching.retain(|rule| rule.name != best.name);
        matching.insert(0, best);
    }
    Ok((causes.iter().any(|cause| cause.answer.is_some()), matching))
}

fn list(rules: &[&Rule], out: &mut impl Write) -> Result<(), Failure> {
    let width = rules.iter().map(|rule| rule.name.len()).max().unwrap_or(0);
    Ok(rules.iter().try_for_each(|rule| writeln!(out, "{:width$}  {}", rule.name, rule.summary))?)
}
