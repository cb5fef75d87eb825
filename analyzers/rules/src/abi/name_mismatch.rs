//! The two languages spell one name differently.

use forelink_model::{Edit, Entity, Name, Reader, Remedy, Request, Role, Rule, Type, names};

use super::shared::fortran_edit::{Repair, cased_like};
use super::shared::near_miss::{Miss, undefined_claim};
use super::shared::side::{Side, text_at};
use crate::certainty::Claim;
use crate::wording::{grouped, quoted};

pub static RULE: Rule = Rule {
    name: "abi/name-mismatch",
    summary: "A symbol differs from its definition in case, underscores or binding label",
    explanation: "Most Fortran compilers turn an external name into lower case and append an underscore. `bind(C)` \
        without `name=` gives lower case and no underscore, and a label is taken letter for letter. C \
        keeps a name as it is written. nvcc has not put `__entry` after a kernel's name since CUDA 3.0. \
        Correct the label, or the C name.",
    toolchain_says: &["undefined reference to `…_'", "undefined reference to `…__entry'"],
    wrong: "--- build.sh
#!/bin/sh
gcc -c lib.c
gfortran main.f90 lib.o -o main
--- lib.c
void tick(int *n) { ++*n; }
--- main.f90
program main
  integer :: n = 0
  call tick(n)
end program
",
    right: "--- lib.c
void tick_(int *n) { ++*n; }
",
};

pub fn claims(misses: Vec<Miss>, files: &Reader) -> Vec<Claim> {
    // One habit of one file, such as leaving the underscore off, is one cause.
    let habit = |Miss { user, owner }: &Miss| {
        let is_habit = !user.has_bind()
            && !owner.has_bind()
            && names::folded(&user.symbol.name) == names::folded(&owner.symbol.name);
        let foreign = if user.is_fortran() { owner } else { user };
        (user.is_fortran(), foreign.span.map(|span| span.file), (!is_habit).then_some(user.symbol))
    };
    grouped(misses, habit).iter().filter_map(|(_, misses)| claim(misses, files)).collect()
}

fn claim(misses: &[Miss], files: &Reader) -> Option<Claim> {
    let Miss { user, owner } = misses.first()?;
    let wanted = quoted(misses.iter().map(|miss| miss.user.symbol.name));
    let defined = quoted(misses.iter().map(|miss| miss.owner.symbol.name));
    let is_plain =
        user.written == user.symbol.name || misses.iter().any(|miss| miss.user.symbol != user.symbol);
    let through = if is_plain { String::new() } else { format!(" through `{}`", user.written) };
    let message =
        format!("{} needs {wanted}{through}, but {} defines {defined}", user.title(), owner.file_name());

    let mut claim = undefined_claim(&RULE, misses, message)?;
    let (fortran, foreign): (Vec<_>, Vec<_>) = misses
        .iter()
        .map(|Miss { user, owner }| if user.is_fortran() { (user, owner) } else { (owner, user) })
        .unzip();
    let labels = relabel(fortran.iter().zip(&foreign).map(|(&own, other)| (own, other.symbol.name)), files);
    let names = rename(foreign.iter().zip(&fortran).map(|(&own, other)| (own, other.symbol.name)), files);

    // A label on an old-style definition would cut off its Fortran callers.
    let prefers_label = user.is_fortran() || owner.has_bind();
    claim
        .remedies
        .extend(if prefers_label { [labels, names] } else { [names, labels] }.into_iter().flatten());
    if user.is_bare_call() && owner.home.is_none() {
        claim = claim
            .note(format!("call it through an interface with `bind(C, name=\"{}\")`", owner.symbol.name));
    }
    Some(claim)
}

/// Gives each Fortran side the binding label that stands with it.
pub fn relabel<'s, 'a: 's>(
    sides: impl Iterator<Item = (&'s Side<'a>, Name)>,
    files: &Reader,
) -> Option<Remedy> {
    let mut repair = Repair::new(files);
    let mut labels = Vec::new();
    for (side, label) in sides {
        set_label(side, label, files, &mut repair)?;
        labels.push(label);
    }
    repair.remedy(format!("Bind to {}", quoted(labels)))
}

fn set_label(side: &Side, label: Name, files: &Reader, repair: &mut Repair) -> Option<()> {
    let sites = side.sites.filter(|_| side.is_fortran())?;
    let bind = |model| cased_like(&text_at(files, model), &format!("bind(C, name=\"{label}\")"));
    match (sites.label, sites.bind, &side.entity) {
        (Some(old), ..) => {
            let quote = if text_at(files, old).starts_with('\'') { '\'' } else { '"' };
            repair.replace(side, old, &format!("{quote}{label}{quote}"))
        }
        (None, Some(old), _) => repair.replace(side, old, &bind(old)),
        (None, None, Entity::Data(_)) => {
            repair.declared(side, sites.result?, side.written)?.add(&format!("bind(C, name=\"{label}\")"));
            Some(())
        }
        (None, None, _) => {
            // `bind(C)` would change how strings and descriptors are passed.
            let parameters = &side.signature()?.parameters;
            parameters
                .iter()
                .all(|parameter| parameter.role == Role::Explicit && parameter.ty != Type::Descriptor)
                .then_some(())?;
            let header = sites.header?;
            let parentheses = if text_at(files, header).ends_with(')') { "" } else { "()" };
            repair.replace(side, header.at_end(), &format!("{parentheses} {}", bind(header)))
        }
    }
}

/// Gives each C side the name that stands with it, wherever its source spells the old one.
pub fn rename<'s, 'a: 's>(
    sides: impl Iterator<Item = (&'s Side<'a>, Name)>,
    files: &Reader,
) -> Option<Remedy> {
    let (mut edits, mut names) = (Vec::new(), Vec::new());
    for (side, name) in sides {
        edits.extend(renaming(side, name, files)?);
        names.push(name);
    }
    edits.sort();
    edits.dedup();
    Some(Remedy::risky(
        format!("Rename to {}", quoted(names)),
        edits.into_iter().map(Request::Edit).collect(),
    ))
}

/// The places that the object records. The engine carries a renaming on to the name's other mentions.
pub fn renaming(side: &Side, name: Name, files: &Reader) -> Option<Vec<Edit>> {
    side.home.filter(|home| !home.is_fortran())?;
    let old = side.symbol.name;
    let declared = side.sites.into_iter().flat_map(|sites| sites.name.iter().chain(&sites.other_names));
    let mut places: Vec<_> = declared.chain(side.other_uses).copied().chain(side.span).collect();
    places.iter().all(|&place| text_at(files, place) == old.as_str()).then_some(())?;

    places.sort();
    places.dedup();
    Some(places.into_iter().map(|place| Edit::replace(place, name.as_str())).collect())
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    fn with_interface(suffix: &str) -> Project {
        let interface = format!("interface\nsubroutine Tick(n){suffix}\nend subroutine\nend interface\ncall");
        Project::new(RULE.wrong).edit("main.f90", "call", &interface)
    }

    #[test]
    fn without_an_interface_the_c_name_is_changed_with_its_calls() {
        let project = Project::new(RULE.wrong).edit("lib.c", "}\n", "}\nvoid tock(int *n) { tick(n); }\n");
        assert_eq!(
            project.check().only(RULE.name).message,
            "Fortran needs `tick_` through `tick`, but lib.c defines `tick`"
        );
        assert_eq!(project.fixed().file("lib.c").matches("tick_(").count(), 2);
    }

    #[test]
    fn a_renaming_reaches_every_branch_and_file_but_no_comment() {
        let project = Project::new(RULE.wrong).edit("build.sh", "lib.o", "lib.o more.c").with(
            "--- lib.c\n#ifdef FAST\nvoid tick(int *n) {}\n#else\nvoid tick(int *n) { ++*n; } /* tick(n) */\n#endif\n\
             --- more.c\nvoid tick(int *);\n#ifdef TRACE\nvoid (*hook)(int *) = tick;\n#endif\n",
        );
        let fixed = project.fixed();
        assert_eq!(fixed.file("lib.c"), project.file("lib.c").replace("void tick", "void tick_"));
        assert_eq!(fixed.file("more.c"), project.file("more.c").replace("tick", "tick_"));
    }

    #[test]
    fn an_interface_gets_its_label() {
        for (suffix, expected) in [
            ("", "Tick(n) bind(C, name=\"tick\")\n"),
            (" bind(c, name='tick__entry')", "name='tick')"),
            (" bind(c, name='tick_v1')", "name='tick')"),
        ] {
            assert!(with_interface(suffix).fixed().file("main.f90").contains(expected), "{suffix}");
        }
        let capital = with_interface(" bind(C)").edit("lib.c", "tick", "Tick");
        assert!(capital.fixed().file("main.f90").contains("bind(C, name=\"Tick\")"));
    }

    #[test]
    fn a_c_caller_follows_the_fortran_symbol() {
        let project = Project::new(RULE.wrong)
            .with("--- lib.c\nvoid tick(int *);\nint main(void) { int n; tick(&n); }\n--- main.f90\nsubroutine tick(n)\nn = 1\nend\n");
        assert_eq!(project.fixed().file("lib.c").matches("tick_(").count(), 2);
    }

    #[test]
    fn a_left_out_wrapper_is_no_misspelling() {
        let project =
            Project::new(RULE.wrong).with("--- wrap.c\nvoid tick(int *);\nvoid tick_(int *n) { tick(n); }\n");
        assert!(project.check().findings.iter().all(|seen| seen.rule != RULE.name));
    }
}
