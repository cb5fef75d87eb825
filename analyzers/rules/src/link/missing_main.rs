use forelink_linker::Need;
use forelink_model::{Aspect, Definition, Language, Remedy, Request, Rule, StepId, Symbol, Vendor};

use super::chain::{Pending, Site};
use crate::certainty::{Caveat, Claim, Evidence, Harm, Sought};

pub(super) static RULE: Rule = Rule {
    name: "link/entry-point",
    summary: "The program has no `main`, or the driver brings the wrong one",
    explanation: "A command without `-c` or `-shared` links a program, which needs `main`.\n\ngfortran puts \
`main` into the object of a Fortran `program`. Intel's and NVIDIA's Fortran compilers keep it in a start-up object \
that only their own Fortran driver adds, so that driver has to link. CMake chooses the C++ driver as soon as a \
target or one of its static libraries has C++ in it; `LINKER_LANGUAGE` overrides that. The other way round, those \
drivers need `-nofor-main` or `-Mnomain` to link a program whose `main` is in C or C++.",
    toolchain_says: &["undefined reference to `main'", "undefined reference to `MAIN__'"],
    wrong: "--- Makefile
climate: climate.f90
\tifort -c climate.f90
\ticpx climate.o -o climate
--- climate.f90
program climate
end program
",
    right: "--- Makefile
climate: climate.f90
\tifort -c climate.f90
\tifort climate.o -o climate
",
};

/// What a Fortran `program` defines where the driver supplies `main`.
const FORTRAN_ENTRIES: [&str; 2] = ["MAIN__", "MAIN_"];

fn defined<'a>(site: &Site<'a>, name: &str) -> Option<(StepId, &'a Definition)> {
    site.outcome.supply(site.context.linker, Symbol::plain(name))?.supplier.definition(site.context.objects)
}

pub(super) fn explain(site: &Site, pending: &mut Pending, claims: &mut Vec<Claim>) {
    if !pending.iter().any(|undefined| matches!(undefined.need, Need::Main)) {
        return;
    }
    let (context, step) = (site.context, site.step);
    let (output, driver, linked_at) =
        (context.title(step), site.link.driver.name, context.command_span(step));
    let claim = match FORTRAN_ENTRIES.iter().find_map(|name| defined(site, name)) {
        Some((compile, program)) => {
            let compiler =
                context.plan.step(compile).compile().map(|compile| compile.driver.name).unwrap_or_default();
            let message = format!(
                "{driver} links {output}, but the `main` of a program that {compiler} compiles comes only from {compiler} itself, so the linker language must be Fortran"
            );
            let remedy = Remedy::risky(
                format!("Let {compiler} link {output}"),
                vec![Request::LinkAs { step, language: Language::Fortran }],
            );
            Claim::new(&RULE, Harm::StopsBuild, "main", program.span, message)
                .related(linked_at, "linked here")
                .remedy(remedy)
        }
        None => Claim::new(
            &RULE,
            Harm::StopsBuild,
            "main",
            linked_at,
            format!("{driver} links {output} as a program, but nothing in it defines `main`"),
        )
        .note("`-c` makes an object, and `-shared` a library"),
    };

    let absent = Evidence::Absent { link: step, symbol: Symbol::plain("main"), sought: Sought::Anything };
    claims.push(claim.rests_on(absent).toolchain_says("undefined reference to `main'"));

    // With the wrong driver, or a forgotten `-c`, the rest is undefined for the same reason.
    pending.clear();
}

/// A C `main` under a Fortran driver that brings its own.
pub(super) fn check_foreign_main(site: &Site, claims: &mut Vec<Claim>) {
    let (context, driver, step) = (site.context, &site.link.driver, site.step);
    let flag = match (driver.language, driver.vendor) {
        (Language::Fortran, Vendor::Intel) => "-nofor-main",
        (Language::Fortran, Vendor::NvHpc) => "-Mnomain",
        _ => return,
    };

    let command = &context.plan.step(step).command;
    let is_told = command.words.iter().any(|word| word.as_str().replace('_', "-") == flag);
    if site.link.shared || is_told {
        return;
    }

    let Some((compile, main)) = defined(site, "main") else { return };
    if context.objects.get(compile).is_none_or(|object| object.language == Language::Fortran) {
        return;
    }

    let message = format!(
        "{} defines `main`, but {} links a `main` of its own unless it is given {flag}",
        context.title(compile),
        driver.name
    );
    let request = Request::AddFlags { step, words: vec![flag.into()] };
    let claim = Claim::new(&RULE, Harm::StopsBuild, flag, main.span, message)
        .rests_on(Evidence::definition(compile, main))
        .rests_on(Evidence::Flags(step, Aspect::Inputs))
        .rests_on(Evidence::Unless(&Caveat::FROM_A_MANUAL))
        .related(command.span, "linked here")
        .toolchain_says("multiple definition of `main'")
        .remedy(Remedy::safe(format!("Add {flag}"), vec![request]));
    claims.push(claim);
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    #[test]
    fn a_forgotten_c_is_one_finding() {
        let project = Project::new(
            "--- build.sh\ngcc a.c -o a.o\n--- a.c\nint g(void);\nint f(void) { return g(); }\n",
        );
        assert!(project.check().only(super::RULE.name).message.contains("nothing in it defines `main`"));
    }

    #[test]
    fn a_c_main_under_ifort_needs_its_flag() {
        let project =
            Project::new("--- build.sh\nicx -c a.c\nifort a.o -o app\n--- a.c\nint main(void) {}\n");
        assert!(project.fixed().file("build.sh").contains("-nofor-main"));
    }
}
