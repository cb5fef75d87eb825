use forelink_linker::{Found, Loaded, Unit, is_relocatable};
use forelink_model::{Action, Feature, Finding, Name, Remedy, Request, Rule, Severity, Span, StepId, Vendor};

use super::chain::Site;
use crate::wording::{grouped, listed};

pub(super) static RULE: Rule = Rule {
    name: "link/missing-pic",
    summary: "An object without position-independent code goes into a shared library",
    explanation: "Compilers make objects for programs unless they are given `-fPIC`. Such an object can enter a \
shared library as long as it only calls functions and uses strings and `static` data. It fails once it uses a global \
variable (`stderr` is one) or takes the address of a global function, as every kernel's registration does.\n\nnvcc \
takes the flag as `-Xcompiler -fPIC`, and the output of `nvcc -dlink` needs it too. In CMake, set \
`POSITION_INDEPENDENT_CODE` on the static library.",
    toolchain_says: &[
        "relocation R_X86_64_PC32 against symbol `…' can not be used when making a shared object; recompile with -fPIC",
    ],
    wrong: "--- Makefile
liblog.so: log.c
\tgcc -shared log.c -o liblog.so
--- log.c
int log_level = 1;
int is_verbose(void) { return log_level > 1; }
",
    right: "--- Makefile
liblog.so: log.c
\tgcc -shared -fPIC log.c -o liblog.so
",
};

/// Linker options under which a library's references to its own symbols need no relocation.
const BINDING_LOCALLY: [&str; 3] = ["-Bsymbolic", "-version-script", "-exclude-libs"];

/// The global data by which relocatable device code and its device link find each other.
const FATBIN: &str = "__fatbinwrap";

struct Misfit {
    step: StepId,
    name: Name,
    span: Span,
    is_verified: bool,
}

pub(super) fn check(site: &Site, findings: &mut Vec<Finding>) {
    let command = &site.context.plan.step(site.step).command;
    if !site.link.shared
        || command.position(|word| BINDING_LOCALLY.iter().any(|it| word.contains(it))).is_some()
    {
        return;
    }
    let inputs = site.context.linker.inputs(site.step);
    let archive = |loaded: &Loaded| loaded.input.filter(|&input| matches!(inputs[input], Found::Archive(_)));
    let misfits =
        site.outcome.loaded.iter().filter_map(|loaded| Some((archive(loaded), misfit(site, &loaded.unit)?)));
    for (_, group) in grouped(misfits, |(archive, _)| *archive) {
        findings.push(finding(site, &group.into_iter().map(|(_, misfit)| misfit).collect::<Vec<_>>()));
    }
}

fn misfit(site: &Site, unit: &Unit) -> Option<Misfit> {
    let context = site.context;
    let (&Unit::Object(step) | &Unit::DeviceLink(step)) = unit else { return None };
    match &context.plan.step(step).action {
        Action::Compile(compile)
            if !(compile.config.pic || compile.config.lto || compile.config.has_unknown_flags) =>
        {
            let fatbin = is_relocatable(compile).then(|| (FATBIN.into(), context.command_span(step)));
            let (name, span) = context.objects.get(step)?.needs_pic.or(fatbin)?;
            Some(Misfit {
                step,
                name,
                span,
                is_verified: matches!(compile.config.vendor, Vendor::Gnu | Vendor::Nvcc),
            })
        }
        Action::DeviceLink(link) if !link.pic && !context.linker.device(step)?.registered.is_empty() => {
            let is_verified = !context.has_unknown_inputs(step);
            Some(Misfit { step, name: FATBIN.into(), span: context.command_span(step), is_verified })
        }
        _ => None,
    }
}

fn finding(site: &Site, group: &[Misfit]) -> Finding {
    let (context, first) = (site.context, &group[0]);
    let (source, library) = (context.title(first.step), context.title(site.step));
    let message = format!(
        "{source} uses `{}` and goes into the shared library {library}, but is built without -fPIC",
        first.name
    );
    let requests = group.iter().map(|misfit| Request::Enable { step: misfit.step, feature: Feature::Pic });
    let mut finding = Finding::new(&RULE, source.as_str(), first.span, message)
        .toolchain_says(format!(
            "relocation R_X86_64_PC32 against symbol `{}' can not be used when making a shared object; recompile with -fPIC",
            first.name
        ))
        .related(context.command_span(first.step), "built here")
        .related(context.command_span(site.step), format!("{library} is linked here"))
        .at_most(if first.is_verified { context.trust(first.step, []) } else { Severity::Warning })
        .remedy(Remedy::safe("Build with -fPIC", requests.collect()));
    if let [_, others @ ..] = group
        && !others.is_empty()
    {
        finding =
            finding.note(format!("so is {}", listed(others.iter().map(|misfit| context.title(misfit.step)))));
    }
    finding
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    #[test]
    fn static_data_needs_no_pic() {
        Project::new(super::RULE.wrong)
            .edit("log.c", "int log_level", "static int log_level")
            .check()
            .assert_clean();
    }

    #[test]
    fn the_output_of_a_device_link_needs_it_too() {
        let project = Project::new(
            "--- build.sh\nnvcc -Xcompiler -fPIC -dc a.cu\nnvcc -dlink a.o -o d.o\ng++ -shared a.o d.o -o liba.so\n--- a.cu\n__global__ void k() {}\n",
        );
        assert_eq!(project.check().only(super::RULE.name).line, 2);
        assert_eq!(project.fixed().file("build.sh").matches("-fPIC").count(), 2);
    }
}
