use std::sync::Arc;

use forelink_linker::{Found, Undefined};
use forelink_model::{
    Binding, Certainty, Definition, Edit, Entity, FilePath, Hidden, Mangling, Name, Object, Remedy, Request,
    Rule, StepId, Symbol, Text, is_called_by_libraries, names,
};
use rustc_hash::FxHashMap;

use super::chain::{Pending, Site};
use crate::certainty::{Caveat, Claim, Evidence, Sought};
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

pub(super) fn explain(site: &Site, mut pending: Pending, claims: &mut Vec<Claim>) {
    let half_read = half_read(site);
    pending.retain(|undefined| {
        !half_read.iter().any(|(text, objects)| may_define(objects, text.as_str(), undefined.symbol))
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
        claims.push(claim(site, &group, near(group[0])));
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

/// The files in which a parse failed, each with the objects that hold it.
fn half_read<'a>(site: &Site<'a>) -> Vec<(Arc<Text>, Vec<&'a Object>)> {
    let mut holders = Vec::new();
    for (_, object) in offered_objects(site) {
        let spots = object.blind_spots.iter().filter(|spot| spot.hides != Hidden::Nothing);
        holders.extend(spots.map(|spot| (spot.gap.span.file, object)));
    }

    let mut files = Vec::new();
    for (file, holders) in grouped(holders, |&(file, _)| file) {
        let objects = holders.into_iter().map(|(_, object)| object).collect();
        files.extend(site.context.files.read(file).map(|text| (text, objects)));
    }
    files
}

/// A failed parse can also cost the definition beside it. A file that names a symbol, and whose object
/// does not use it, is then likely to be where it is defined.
fn may_define(objects: &[&Object], text: &str, symbol: Symbol) -> bool {
    let name = names::unqualified(symbol.name.as_str());
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let is_word =
        |at: usize| !text[..at].ends_with(is_in_word) && !text[at + name.len()..].starts_with(is_in_word);
    let is_unused =
        |object: &&Object| object.references.iter().all(|reference| reference.symbol.name != symbol.name);
    text.match_indices(name).any(|(at, _)| is_word(at)) && objects.iter().any(is_unused)
}

fn shared_cause(site: &Site, undefined: &Undefined) -> Option<Cause> {
    if let Some(member) = names::fortran::module_member_of(undefined.symbol.name.as_str()) {
        return Some(Cause::Module(member.module));
    }

    let (step, reference) = site.reference(undefined)?;
    let header = reference.sites.as_ref()?.header?.file;
    (header != site.context.objects.get(step)?.source).then_some(Cause::Header(header))
}

const UNSEEN_INSTANCE: Caveat = Caveat::unmodelled("a library's own templates may instantiate it unseen");

fn claim(site: &Site, group: &[&Undefined], nearest: Option<(StepId, &Definition)>) -> Claim {
    let (context, first) = (site.context, group[0]);
    let message = format!("{}, which nothing in {} defines", site.uses(group), context.title(site.step));
    let claim = site.claim(&RULE, first.symbol.name, group, Sought::Anything, message);

    let steps: Vec<_> = offered_objects(site).map(|(step, _)| step).collect();
    if let Some(inactive) = context.project.inactive_definition(&steps, first.symbol, false) {
        return inactive.explain(claim, site.written(first));
    }
    if let Some((step, definition)) = nearest {
        return with_nearest(site, claim, group, step, definition);
    }
    match context.toolchain.providers(first.symbol, None).first() {
        Some(provider) => claim
            .note(format!("other versions of {} define it, but the installed one does not", provider.title)),
        None => claim,
    }
}

/// Says why the most similar definition does not serve.
fn with_nearest(
    site: &Site,
    claim: Claim,
    group: &[&Undefined],
    step: StepId,
    definition: &Definition,
) -> Claim {
    let (wanted, source) = (group[0].symbol, site.context.title(step));
    let mut claim = claim.related(definition.span, format!("`{}` is defined here", definition.written));

    if definition.symbol.name != wanted.name {
        claim.message += &format!("; did you mean `{}`?", definition.written);
        claim.remedies.extend(rename(site, group, definition.written));
        return claim;
    }

    if definition.binding != Binding::Local {
        claim.message += &format!("; it asks for `{wanted}`, and {source} defines `{}`", definition.symbol);
        return claim;
    }

    if is_idle_template(definition) {
        claim.message += &format!("; {source} has the template, but does not instantiate it");
        if wanted.mangling != Mangling::Cxx(None) {
            claim.message += &format!(" as `{wanted}`");
        }
        let is_read_whole =
            site.context.objects.get(step).is_some_and(|object| object.blind_spots.is_empty());
        if !is_read_whole || may_be_instantiated_unseen(definition) {
            claim = claim.rests_on(Evidence::Unless(&UNSEEN_INSTANCE));
        }
        return claim.note("move its definition into the header, or instantiate it explicitly");
    }

    // Nothing but C's `inline` both makes a local definition and leaves the name undefined in one object.
    let is_own = site.reference(group[0]).is_some_and(|(user, _)| user == step);
    if !is_own || definition.symbol != wanted || wanted.mangling != Mangling::Plain {
        claim.message += &format!("; the one in {source} is local to that file");
        return claim;
    }

    claim.message += "; in C, `inline` alone makes no symbol for the calls that are not inlined";
    if let Some(header) = definition.sites.as_ref().and_then(|sites| sites.header) {
        let request = Request::Edit(Edit::before(header, "static "));
        claim = claim.remedy(Remedy::risky("Make it `static inline`", vec![request]));
    }
    claim
}

/// A template that its file neither uses nor instantiates is kept as a local definition without parameters.
fn is_idle_template(definition: &Definition) -> bool {
    definition.binding == Binding::Local
        && definition.symbol.mangling == Mangling::Cxx(None)
        && definition.sites.as_ref().is_none_or(|sites| sites.static_keyword.is_none())
}

/// No library launches a kernel by itself.
fn may_be_instantiated_unseen(definition: &Definition) -> bool {
    let is_constructor = definition.symbol.name.rsplit("::").nth(1) == Some(&definition.written);
    let is_named_by_libraries = is_constructor || is_called_by_libraries(&definition.written);
    !matches!(definition.entity, Entity::Kernel(_)) && is_named_by_libraries
}

/// Whether a template of that name is in the link, with no instance.
pub(super) fn is_uninstantiated(site: &Site, undefined: &Undefined) -> bool {
    let mut definitions = offered_objects(site).flat_map(|(_, object)| &object.definitions);
    undefined.certainty == Certainty::Certain
        && matches!(undefined.symbol.mangling, Mangling::Cxx(it) if it.is_none_or(|it| it.starts_with('<')))
        && definitions.any(|it| it.symbol.name == undefined.symbol.name && is_idle_template(it))
}

/// An overload, a local definition, or the closest spelling.
fn nearest_definition<'a>(site: &Site<'a>, symbol: Symbol) -> Option<(StepId, &'a Definition)> {
    let mut candidates = Vec::new();
    for (step, object) in offered_objects(site) {
        for definition in &object.definitions {
            if definition.binding == Binding::Local && definition.symbol.name != symbol.name {
                continue;
            }
            if let Some(distance) = distance(&symbol.name, &definition.symbol.name) {
                candidates.push((distance, (step, definition)));
            }
        }
    }
    candidates.into_iter().min_by_key(|(distance, _)| *distance).map(|(_, nearest)| nearest)
}

/// `None` where the one name can hardly be a slip for the other.
fn distance(wanted: &str, defined: &str) -> Option<usize> {
    let allowed = (names::unqualified(wanted).len() / 5).min(2);
    if wanted.len().abs_diff(defined.len()) <= allowed && may_be_two_slips_apart(wanted, defined) {
        let typing_errors = strsim::osa_distance(wanted, defined);
        if typing_errors <= allowed {
            return Some(typing_errors);
        }
    }

    // A forgotten namespace or class is further off than any typing slip.
    (names::unqualified(wanted) == names::unqualified(defined)).then_some(allowed + 1)
}

/// With two slips at most, all that lies between the first difference and the last is in both names.
fn may_be_two_slips_apart(first: &str, second: &str) -> bool {
    let start = first.bytes().zip(second.bytes()).take_while(|(ours, theirs)| ours == theirs).count();
    let end =
        first.bytes().rev().zip(second.bytes().rev()).take_while(|(ours, theirs)| ours == theirs).count();
    let middle = first.as_bytes().get(start + 2..first.len().saturating_sub(end + 2)).unwrap_or_default();
    (start + 1..=start + 3).any(|at| second.as_bytes().get(at..).unwrap_or_default().starts_with(middle))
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
    fn a_slip_is_corrected_in_every_branch() {
        let project = Project::new(super::RULE.wrong).edit(
            "main.c",
            "int main",
            "#ifdef TWICE\nint twice(void) { return 2 * count_cels(); }\n#endif\nint main",
        );
        assert_eq!(project.fixed().file("main.c").matches("count_cells").count(), 3);
    }

    #[test]
    fn a_definition_in_a_branch_that_is_not_taken_is_named_with_its_condition() {
        let project = Project::new("--- main.c\nint halo_(void);\nint main(void) { return halo_(); }\n");
        let in_c = |opening: &str| {
            format!("--- x.c\n#ifdef ON\n{opening}\nint halo_(void) {{ return 0; }}\n#endif\n#endif\n")
        };
        for (source, expected) in [
            (in_c("#ifdef USE_MPI"), "x.c:3 under `#ifdef USE_MPI`, which this build does not set"),
            (in_c("#if !defined(ON)"), "x.c:3 under `#if !defined(ON)`, and this build sets ON"),
            (in_c("#if ON > 1"), "x.c:3 under `#if ON > 1`, which is false in this build"),
            (
                "--- x.F90\n#if GPU\nfunction halo()\nend\n#endif\n".to_owned(),
                "x.F90:2 under `#if GPU`, which this build does not set",
            ),
        ] {
            let found =
                project.clone().with(&source).with("--- build.sh\ngfortran -DON main.c x.*\n").check();
            assert_eq!(found.only(super::RULE.name).notes, [format!("`halo_` is defined at {expected}")]);
        }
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
    fn an_explicit_instantiation_serves_only_its_own_arguments() {
        let project = Project::new(
            "--- build.sh\ng++ a.cpp b.cpp\n--- box.h\ntemplate <class T> struct Box { void fill(T); };
template <class T> struct Wide { using type = float; };\ntemplate <> struct Wide<int> { using type = double; };
--- a.cpp\n#include \"box.h\"\nint main() { Box<float> box; box.fill(1); }
--- b.cpp\n#include \"box.h\"\ntemplate <class T> void Box<T>::fill(T) {}\ntemplate struct Box<double>;\n",
        );
        assert!(project.check().only(super::RULE.name).message.contains("`Box::fill<float>`"));
        project.clone().edit("b.cpp", "double", "float").check().assert_clean();
        project
            .clone()
            .edit("b.cpp", "template struct", "void use(Box<float> b) { b.fill(0); }\ntemplate struct")
            .check()
            .assert_clean();
        project.edit("a.cpp", "<float>", "<Wide<int>::type>").check().assert_clean();
    }

    #[test]
    fn a_list_of_objects_keeps_its_doubt_through_a_file() {
        let project = Project::new(
            "--- Makefile\napp: a.c list\n\tgcc a.c $$(cat list) -o app\nrules.mk:\n\tpython3 make_rules.py $@
-include rules.mk\nlist: b.o $(GENERATED)\n\techo $^ > $@\n--- make_rules.py\n--- b.c\nint b;
--- a.c\nvoid table(void);\nint main(void) { table(); }\n",
        );
        let checked = project.check();
        assert!(
            checked.links_complete == 0 && checked.findings.iter().all(|it| it.severity != "error"),
            "{checked:?}"
        );
    }

    #[test]
    fn specialised_members_and_nested_classes_are_defined() {
        Project::new(
            "--- build.sh\ng++ a.cpp b.cpp\n--- s.h\ntemplate <class T> struct S { int f(); };
template <class T> struct U { struct Inner { int g(); }; };\nstruct P { template <class T> int h(T); };
--- a.cpp\n#include \"s.h\"\nint main() { S<float> s; U<int>::Inner i; P p; return s.f() + i.g() + p.h(1); }
--- b.cpp\n#include \"s.h\"\ntemplate <> int S<float>::f() { return 0; }\ntemplate <> int P::h(int) { return 0; }
template <class T> int U<T>::Inner::g() { return 0; }\ntemplate struct U<int>;\n",
        )
        .check()
        .assert_clean();
    }

    #[test]
    fn flags_can_spare_cxx_its_runtime() {
        let project = Project::new(
            "--- build.sh\ng++ -fno-exceptions -fno-rtti -fno-threadsafe-statics -c a.cpp\ngcc a.o
--- a.cpp\nstruct G { G(); virtual void v(); };\nG::G() {}\nvoid G::v() {}\nint main() { static G g; }\n",
        );
        project.check().assert_clean();
        for flag in ["-fno-rtti", "-fno-threadsafe-statics"] {
            project.clone().edit("build.sh", flag, "").check().only("link/missing-runtime");
        }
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
