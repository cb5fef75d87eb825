use forelink_linker::{Duplicate, Supplier, Supply, Unit};
use forelink_model::{
    Aspect, Binding, Certainty, Definition, Edit, Entity, Language, Mangling, Remedy, Request, Rule, StepId,
};

use super::chain::Site;
use crate::certainty::{Claim, Evidence, Harm};
use crate::wording::{grouped, quoted};

pub(super) static RULE: Rule = Rule {
    name: "link/duplicate-definition",
    summary: "Two objects of one link define the same symbol",
    explanation: "A definition in a header ends up in every object that includes it, and an include guard does \
not prevent that. Make such a function `inline` (`static inline` in C). Declare such a variable `extern`, and define \
it in one source.\n\nIn C, `int x;` outside a function is a definition too. GCC merged these until version 10, and \
`-fcommon` brings that back.\n\nOther causes are an object that is listed twice, and two sources that each have a \
`main`.",
    toolchain_says: &["multiple definition of `…'; …: first defined here"],
    wrong: "--- Makefile
md: main.o drift.o
\t$(CC) -o $@ $^
--- globals.h
double time_step;
--- drift.c
#include \"globals.h\"
double drift(double v) { return v * time_step; }
--- main.c
#include \"globals.h\"
int main(void) { time_step = 0.01; }
",
    right: "--- globals.h
extern double time_step;
--- drift.c
#include \"globals.h\"
double time_step;
double drift(double v) { return v * time_step; }
",
};

/// A duplicate, told from the side of one of the project's definitions.
struct Clash<'a> {
    duplicate: &'a Duplicate,
    step: StepId,
    definition: &'a Definition,
    other: &'a Supply,
    earlier: Option<(StepId, &'a Definition)>,
}

pub(super) fn check(site: &Site, claims: &mut Vec<Claim>) {
    let clashes = site.outcome.duplicates.iter().filter_map(|duplicate| Clash::new(site, duplicate));
    let cause = |clash: &Clash| {
        (
            clash.definition.span.file,
            clash.earlier.map(|(_, it)| it.span.file),
            clash.is_tentative(),
            clash.is_listed_twice(),
        )
    };
    claims.extend(grouped(clashes, cause).iter().map(|(_, group)| claim(site, group)));
}

impl<'a> Clash<'a> {
    fn new(site: &Site<'a>, duplicate: &'a Duplicate) -> Option<Self> {
        let objects = site.context.objects;
        let sides = [(&duplicate.second, &duplicate.first), (&duplicate.first, &duplicate.second)];
        let ((step, definition), other) =
            sides.into_iter().find_map(|(ours, other)| Some((ours.supplier.definition(objects)?, other)))?;
        let earlier = other.supplier.definition(objects);
        let is_same_symbol = match (duplicate.symbol.mangling, earlier) {
            (Mangling::Plain, _) | (Mangling::Cxx(Some(_)), Some(_)) => true,
            (Mangling::Cxx(_), _) => earlier.is_some_and(|(_, earlier)| earlier.span == definition.span),
        };

        let is_certain = is_same_symbol && duplicate.certainty == Certainty::Certain;
        (is_certain && !stops_nvlink(site, step, definition)).then_some(Self {
            duplicate,
            step,
            definition,
            other,
            earlier,
        })
    }

    fn is_tentative(&self) -> bool {
        let bindings =
            [Some(self.definition), self.earlier.map(|(_, it)| it)].map(|it| it.map(|it| it.binding));
        bindings.contains(&Some(Binding::Tentative)) && !self.is_listed_twice()
    }

    fn is_listed_twice(&self) -> bool {
        self.earlier.is_some_and(|(step, _)| step == self.step)
    }

    fn is_one_text(&self) -> bool {
        self.earlier.is_some_and(|(_, earlier)| earlier.span == self.definition.span)
    }
}

/// The device link comes first, and has its own claim.
fn stops_nvlink(site: &Site, step: StepId, definition: &Definition) -> bool {
    let context = site.context;
    let device_links = site.outcome.loaded.iter().filter_map(|loaded| match loaded.unit {
        Unit::DeviceLink(link) => context.linker.device(link),
        _ => None,
    });
    device_links.flat_map(|outcome| &outcome.clashes).flat_map(|clash| [clash.first, clash.second]).any(
        |(other, index)| {
            let clashing =
                context.objects.get(other).and_then(|object| object.device.definitions.get(index as usize));
            other == step && clashing.is_some_and(|clashing| clashing.symbol == definition.symbol)
        },
    )
}

fn claim(site: &Site, group: &[Clash]) -> Claim {
    let (context, first) = (site.context, &group[0]);
    let names = quoted(group.iter().map(|clash| clash.definition.written));
    let (source, output) = (context.title(first.step), context.title(site.step));
    let other = match (&first.other.supplier, first.earlier) {
        (_, Some((step, _))) => context.title(step),
        (Supplier::Library(library), None) => library.path.file_name().to_owned(),
        _ => "another input".to_owned(),
    };
    let message = if first.is_listed_twice() {
        format!("the object of {source} is linked into {output} twice, and with it {names}")
    } else if first.is_one_text() {
        let header = context.show(site.step, first.definition.span.file);
        format!(
            "{header} defines {names}, so {other} and {source} both do, and both are linked into {output}"
        )
    } else {
        format!("{other} and {source} both define {names}, and both are linked into {output}")
    };
    let words =
        [&first.duplicate.first, &first.duplicate.second].map(|it| context.input_word(site.step, it.input?));
    let mut claim =
        Claim::new(&RULE, Harm::StopsBuild, first.duplicate.symbol.name, first.definition.span, message)
            .toolchain_says(format!("multiple definition of `{}'", first.duplicate.symbol))
            .related(context.command_span(site.step), format!("{output} is linked here"))
            .rests_on(Evidence::definition(first.step, first.definition))
            .rests_on(Evidence::Lacks(site.step, &["-Wl,--allow-multiple", "-Wl,-z,muldefs"]));
    for word in words.into_iter().flatten() {
        claim = claim.rests_on(Evidence::Word(site.step, word));
    }
    claim.evidence.extend(first.earlier.map(|(step, earlier)| Evidence::definition(step, earlier)));

    if let Some((_, earlier)) = first.earlier.filter(|_| !first.is_one_text()) {
        claim = claim.related(earlier.span, "first defined here");
    }
    if first.is_listed_twice() {
        let remove = words[1].map(|word| vec![Request::RemoveWords { step: site.step, words: vec![word] }]);
        claim.remedies.extend(remove.map(|requests| Remedy::risky("List the object once", requests)));
    } else if first.is_tentative() {
        claim = claim
            .rests_on(Evidence::Flags(first.step, Aspect::Leniency))
            .note("declare it `extern`, and define it in one source")
            .remedy(allow_common(group));
    } else {
        claim.remedies.extend(make_inline(site, group));
    }
    claim
}

fn allow_common(group: &[Clash]) -> Remedy {
    let sides =
        group.iter().flat_map(|clash| clash.earlier.into_iter().chain([(clash.step, clash.definition)]));
    let tentative = sides.filter(|(_, definition)| definition.binding == Binding::Tentative);
    let steps = grouped(tentative, |(step, _)| *step).into_iter();
    Remedy::safe(
        "Compile with -fcommon",
        steps.map(|(step, _)| Request::AddFlags { step, words: vec!["-fcommon".into()] }).collect(),
    )
}

fn make_inline(site: &Site, group: &[Clash]) -> Option<Remedy> {
    let objects = site.context.objects;
    let mut edits = Vec::new();
    for (_, same) in grouped(group, |clash| clash.definition.span) {
        let clash = same[0];
        let is_function =
            matches!(clash.definition.entity, Entity::Procedure(_)) && clash.definition.symbol.name != "main";
        let header =
            clash.definition.sites.as_ref()?.header.filter(|_| is_function && clash.is_one_text())?;
        let keyword = match objects.get(clash.step)?.language {
            Language::C => "static inline ",
            Language::Cxx | Language::Cuda | Language::Hip => "inline ",
            Language::Fortran => return None,
        };
        edits.push(Request::Edit(Edit::before(header, keyword)));
    }

    Some(Remedy::risky(
        format!("Make {} inline", quoted(group.iter().map(|clash| clash.definition.written))),
        edits,
    ))
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    #[test]
    fn tentative_definitions_are_made_common() {
        assert!(Project::new(super::RULE.wrong).safely_fixed().file("Makefile").contains("-fcommon"));
    }

    #[test]
    fn a_function_in_a_header_is_made_inline() {
        let project = Project::new(
            "--- build.sh\ng++ a.cpp b.cpp\n--- h.h\nint one() { return 1; }\n--- a.cpp\n#include \"h.h\"\nint main() {}\n--- b.cpp\n#include \"h.h\"\n",
        );
        assert_eq!(project.check().only(super::RULE.name).file, "h.h");
        assert!(project.fixed().file("h.h").starts_with("inline int one"));
    }

    #[test]
    fn a_member_clashes_only_once_it_is_drawn_in() {
        let project = Project::new(
            "--- build.sh\ngcc -c a.c b.c\nar rcs libb.a b.o\ngcc a.o libb.a\n--- a.c\nint g(void);\nint f(void) { return 1; }\nint main(void) { return f(); }\n--- b.c\nint f(void) { return 2; }\nint g(void) { return 3; }\n",
        );
        project.check().assert_clean();
        project.edit("a.c", "return f()", "return g()").check().only(super::RULE.name);
    }
}
