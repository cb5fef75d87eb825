use std::sync::Arc;

use forelink_linker::{Found, Undefined};
use forelink_model::{
    Binding, Certainty, Definition, Edit, FilePath, Finding, Hidden, Mangling, Name, Object, Remedy, Request,
    Rule, Severity, StepId, Symbol, Text,
};
use rustc_hash::FxHashMap;

use super::chain::{Pending, Site};
use crate::wording::grouped;

pub(super) static RULE: Rule = Rule {
    name: "link/undefined-symbol",
    summary: "Nothing defines a symbol that the program uses",
    explanation: "No object or library of the link defines the symbol, nor does any other source of the project or \
any library that forelink knows. It is reported only where every input of the link is known.\n\nThe usual causes \
are a misspelt name, a C++ declaration whose parameters differ from the definition's, a definition behind a false \
`#if`, and a function that was declared and never written. The message gives the nearest name that is defined. A \
reference fails even in a function that nobody calls, unless `--gc-sections` or link-time optimisation removes it.",
    toolchain_says: &["undefined reference to `…'"],
    wrong: "--- Makefile
flow: main.o grid.o
\t$(CC) -o $@ $^
--- grid.c
int count_cells(void) { return 8; }
--- main.c
int count_cels(void);
int main(void) { return count_cels(); }
",
    right: "--- main.c
int count_cells(void);
int main(void) { return count_cells(); }
",
};

/// How many distinct symbols of one link are compared with all that it defines.
const MAX_NEAREST_SEARCHES: usize = 50;

/// What several undefined symbols share when one missing thing explains them all.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cause {
    Header(FilePath),
    Module(&'static str),
    Alone(Symbol),
}

pub(super) fn explain(site: &Site, mut pending: Pending, findings: &mut Vec<Finding>) {
    let half_read = half_read(site);
    pending.retain(|undefined| {
        !half_read.iter().any(|(object, text)| may_define(object, text.as_str(), undefined.symbol))
    });
    let mut nearest = FxHashMap::default();
    for undefined in &pending {
        if nearest.len() < MAX_NEAREST_SEARCHES {
            nearest.entry(undefined.symbol).or_insert_with(|| nearest_definition(site, undefined.symbol));
        }
    }
    let near = |undefined: &Undefined| nearest.get(&undefined.symbol).copied().flatten();
    let cause = |undefined: &&Undefined| {
        shared_cause(site, undefined)
            .filter(|_| near(undefined).is_none())
            .unwrap_or(Cause::Alone(undefined.symbol))
    };
    for (_, group) in grouped(pending, cause) {
        let group = site.ranked(group);
        findings.push(finding(site, &group, near(group[0])));
    }
}

/// The compile steps of all that the link's inputs hold, taken or not.
fn offered_objects<'a>(site: &Site<'a>) -> impl Iterator<Item = (StepId, &'a Object)> {
    let context = site.context;
    let libraries = context.linker.inputs(site.step).iter().filter_map(|found| match found {
        Found::Shared(library) => Some(*library),
        _ => None,
    });
    let steps = [site.step].into_iter().chain(libraries).flat_map(|link| context.linker.holders(link).keys());
    steps.filter_map(|&step| Some((step, &**context.objects.get(step)?)))
}

/// The files in which a parse failed, each with its object.
fn half_read<'a>(site: &Site<'a>) -> Vec<(&'a Object, Arc<Text>)> {
    let mut files = Vec::new();
    for (_, object) in offered_objects(site) {
        let spots = object.blind_spots.iter().filter(|spot| spot.hides != Hidden::Nothing);
        for (file, _) in grouped(spots, |spot| spot.gap.span.file) {
            files.extend(site.context.files.read(file).map(|text| (object, text)));
        }
    }
    files
}

/// A failed parse can also cost the definition beside it. A file that names a symbol, and whose object
/// does not use it, is then likely to be where it is defined.
fn may_define(object: &Object, text: &str, symbol: Symbol) -> bool {
    let name = symbol.name.as_str().rsplit("::").next().unwrap_or_default();
    object.references.iter().all(|reference| reference.symbol.name != symbol.name)
        && text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name)
}

fn shared_cause(site: &Site, undefined: &Undefined) -> Option<Cause> {
    if let Some((module, _)) = undefined.symbol.name.as_str().split_once("_MOD_") {
        return Some(Cause::Module(module));
    }
    let (step, reference) = site.reference(undefined)?;
    let header = reference.sites.as_ref()?.header?.file;
    (header != site.context.objects.get(step)?.source).then_some(Cause::Header(header))
}

fn finding(site: &Site, group: &[&Undefined], nearest: Option<(StepId, &Definition)>) -> Finding {
    let (context, first) = (site.context, group[0]);
    let mut message = format!("{}, which nothing in {} defines", site.uses(group), context.title(site.step));
    let Some((step, definition)) = nearest else {
        let finding = site.finding(&RULE, first.symbol.name, group, message);
        return match context.toolchain.providers(first.symbol, None).first() {
            Some(provider) => finding.note(format!(
                "other versions of {} define it, but the installed one does not",
                provider.title
            )),
            None => finding,
        };
    };
    let source = context.title(step);
    // Nothing else both has a local definition and leaves the name undefined in one object.
    let is_c_inline = definition.binding == Binding::Local
        && definition.symbol == first.symbol
        && first.symbol.mangling == Mangling::Plain
        && site.reference(first).is_some_and(|(user, _)| user == step);
    message += &match (definition.symbol.name == first.symbol.name, definition.binding) {
        (true, Binding::Local) if is_idle_template(definition) => {
            format!("; {source} has the template, but does not instantiate it")
        }
        (true, Binding::Local) if is_c_inline => {
            "; in C, `inline` alone makes no symbol for the calls that are not inlined".to_owned()
        }
        (true, Binding::Local) => format!("; the one in {source} is local to that file"),
        (true, _) => {
            format!("; it asks for `{}`, and {source} defines `{}`", first.symbol, definition.symbol)
        }
        (false, _) => format!("; did you mean `{}`?", definition.written),
    };
    let mut finding = site
        .finding(&RULE, first.symbol.name, group, message)
        .related(definition.span, format!("`{}` is defined here", definition.written));
    if definition.symbol.name != first.symbol.name {
        finding.remedies.extend(rename(site, group, definition.written));
    } else if is_idle_template(definition) {
        // A library's own templates may instantiate it unseen.
        finding = finding
            .at_most(Severity::Warning)
            .note("move its definition into the header, or instantiate it explicitly");
    } else if let Some(header) =
        definition.sites.as_ref().and_then(|sites| sites.header).filter(|_| is_c_inline)
    {
        finding = finding.remedy(Remedy::risky(
            "Make it `static inline`",
            vec![Request::Edit(Edit::before(header, "static "))],
        ));
    }
    finding
}

/// A template that its file neither uses nor instantiates is kept as a local definition without parameters.
fn is_idle_template(definition: &Definition) -> bool {
    definition.binding == Binding::Local
        && definition.symbol.mangling == Mangling::Cxx(None)
        && definition.sites.as_ref().is_none_or(|sites| sites.static_keyword.is_none())
}

/// Whether a template of that name is in the link, with no instance.
pub(super) fn is_uninstantiated(site: &Site, undefined: &Undefined) -> bool {
    let mut definitions = offered_objects(site).flat_map(|(_, object)| &object.definitions);
    undefined.certainty == Certainty::Certain
        && undefined.symbol.mangling == Mangling::Cxx(None)
        && definitions.any(|it| it.symbol.name == undefined.symbol.name && is_idle_template(it))
}

/// An overload, a local definition, or the closest spelling.
fn nearest_definition<'a>(site: &Site<'a>, symbol: Symbol) -> Option<(StepId, &'a Definition)> {
    let definitions = offered_objects(site)
        .flat_map(|(step, object)| object.definitions.iter().map(move |definition| (step, definition)));
    let last_part = |name: Name| name.as_str().rsplit("::").next().unwrap_or_default();
    let allowed = (last_part(symbol.name).len() / 5).min(2);
    let scored = definitions.filter_map(|(step, definition)| {
        let (ours, theirs) = (symbol.name, definition.symbol.name);
        if ours != theirs && definition.binding == Binding::Local {
            return None;
        }
        let distance = match ours.len().abs_diff(theirs.len()) <= allowed {
            true => Some(strsim::osa_distance(&ours, &theirs)).filter(|&distance| distance <= allowed),
            false => None,
        };
        // A forgotten namespace or class is further off than any typing slip.
        let distance = distance.or((last_part(ours) == last_part(theirs)).then_some(allowed + 1))?;
        Some((distance, step, definition))
    });
    scored.min_by_key(|&(distance, ..)| distance).map(|(_, step, definition)| (step, definition))
}

/// Corrects each use and declaration, where all of them spell the name out.
fn rename(site: &Site, group: &[&Undefined], name: Name) -> Option<Remedy> {
    let (mut spans, mut labels) = (Vec::new(), Vec::new());
    for undefined in group {
        let (_, reference) = site.reference(undefined)?;
        let declared = reference.sites.iter().flat_map(|sites| sites.name.iter().chain(&sites.other_names));
        if let Some(label) =
            reference.sites.as_ref().and_then(|sites| sites.label).filter(|_| !name.contains("::"))
        {
            labels.push(label);
            continue;
        }
        if name.contains("::") || reference.written.eq_ignore_ascii_case(&name) {
            return None;
        }
        for &span in [reference.span].iter().chain(&reference.other_uses).chain(declared) {
            let text = site.context.files.read(span.file).ok()?;
            spans.push(text.slice(span).eq_ignore_ascii_case(&reference.written).then_some(span)?);
        }
    }
    let names = spans.into_iter().map(|span| (span, name.to_string()));
    let texts: std::collections::BTreeMap<_, _> =
        names.chain(labels.into_iter().map(|span| (span, format!("\"{name}\"")))).collect();
    let edits = texts.into_iter().map(|(span, text)| Request::Edit(Edit::replace(span, text)));
    Some(Remedy::risky(format!("Use `{name}`"), edits.collect()))
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    #[test]
    fn a_slip_gets_the_nearest_name() {
        let project = Project::new(super::RULE.wrong);
        assert!(project.check().only(super::RULE.name).message.ends_with("did you mean `count_cells`?"));
        assert_eq!(project.fixed().file("main.c").matches("count_cells").count(), 2);
    }

    #[test]
    fn other_parameters_are_another_cxx_symbol() {
        let project = Project::new(
            "--- build.sh\ng++ a.cpp b.cpp\n--- a.cpp\nvoid f(int);\nint main() { f(1); }\n--- b.cpp\nvoid f(long) {}\n",
        );
        assert!(
            project
                .check()
                .only(super::RULE.name)
                .message
                .contains("asks for `f(int)`, and b.cpp defines `f(long)`")
        );
    }

    #[test]
    fn a_template_needs_an_instance() {
        let project = Project::new(
            "--- build.sh\ng++ a.cpp b.cpp\n--- a.cpp\ntemplate <class T> T twice(T);\nint main() { return twice(2); }\n--- b.cpp\ntemplate <class T> T twice(T x) { return x + x; }\n",
        );
        assert!(project.check().only(super::RULE.name).message.contains("does not instantiate it"));
        project.edit("b.cpp", "}", "}\ntemplate int twice(int);").check().assert_clean();
    }

    #[test]
    fn c_inline_is_made_static() {
        let project = Project::new(
            "--- build.sh\ngcc a.c\n--- a.c\ninline int square(int x) { return x * x; }\nint main(int n) { return square(n); }\n",
        );
        assert!(project.fixed().file("a.c").starts_with("static inline int"));
    }

    #[test]
    fn only_dropped_code_may_refer_to_nothing() {
        let source = "--- a.c\nvoid gone(void);\nvoid unused(void) { gone(); }\nint main(void) {}\n";
        let project =
            Project::new(source).with("--- build.sh\ngcc -ffunction-sections -Wl,--gc-sections a.c\n");
        project.check().assert_clean();
        project.clone().edit("a.c", "{}", "{ unused(); }").check().only(super::RULE.name);
        project.edit("build.sh", "-Wl,--gc-sections", "").check().only(super::RULE.name);
    }

    #[test]
    fn a_slip_in_a_label_is_corrected() {
        let project = Project::new(
            "--- build.sh\ngcc -c a.c\ngfortran m.f90 a.o\n--- a.c\nvoid gpu_finalize(void) {}\n--- m.f90\ninterface\nsubroutine s() bind(c, name='gpu_finalise')\nend subroutine\nend interface\ncall s()\nend\n",
        );
        assert!(project.fixed().file("m.f90").contains("name=\"gpu_finalize\""));
    }
}
