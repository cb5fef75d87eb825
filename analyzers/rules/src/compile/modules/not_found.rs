use forelink_model::{Aspect, FilePath, Hidden, Remedy, Request, Rule, StepId, Vendor};
use forelink_toolchain::{fortran_module, software};
use rustc_hash::FxHashSet;

use super::{Use, Writer, foreign, share_a_link};
use crate::Context;
use crate::certainty::{Caveat, Claim, Evidence, Harm};
use crate::compile::search::{Search, expects_earlier_build};
use crate::compile::{as_installed, with_this_compiler};

pub(in crate::compile) static RULE: Rule = Rule {
    name: "compile/module-not-found",
    summary: "A Fortran module is written where its user does not look, or is not built at all",
    explanation: "A compiler looks for `.mod` files where it runs, beside the source, and in the folders of `-I` and \
`-J`. gfortran does not look in `/usr/include`. The fix adds the folder or, in CMake, links the target that has the \
module. Where the module's source is in the project and not in the build, the fix adds that source.\n\nA module that is \
nowhere is a gap, since the build machine may have it. With `--here` it is an error.",
    toolchain_says: &["Fatal Error: Cannot open module file '….mod' for reading"],
    wrong: "--- build.sh
mkdir -p mod
gfortran -Jmod -c mesh.f90
gfortran tide.f90 mesh.o -o tide
--- mesh.f90
module mesh
  integer :: cells = 8
end module
--- tide.f90
use mesh
print *, cells
end
",
    right: "--- build.sh
mkdir -p mod
gfortran -Jmod -c mesh.f90
gfortran -Imod tide.f90 mesh.o -o tide
",
};

/// Each costs a search of the sources that nothing compiles.
const MAX_SOUGHT: usize = 100;

const MAY_BE_COPIED: Caveat =
    Caveat::unmodelled("a searched folder is absent, and something may yet put the module there");

/// `unreached` holds each use with all the writers of its module, none of which it finds.
pub(super) fn check(context: &Context, unreached: &[(Use, &[Writer])]) -> Vec<Claim> {
    let (mut claims, mut seen) = (Vec::new(), FxHashSet::default());
    let is_opaque = |(_, object): (_, &std::sync::Arc<forelink_model::Object>)| {
        object.language == forelink_model::Language::Fortran
            && object.blind_spots.iter().any(|it| it.hides == Hidden::Anything)
    };
    let has_unread_source = std::cell::LazyCell::new(|| context.objects.iter().any(is_opaque));

    for (used, writers) in unreached {
        let (name, command) = (used.module.name, &context.plan.step(used.step).command);
        let is_brought = software::gfortran_brings(name) || crate::mpi::is_header(&name);
        if is_brought
            || used.module.premise.is_some()
            || seen.len() >= MAX_SOUGHT
            || !seen.insert((name, command.span))
        {
            continue;
        }

        if let Some(file) = used.on_disk(context) {
            claims.extend(foreign::check(context, used, file));
        } else if let Some(search) = Search::of(context, used.step, used.compile)
            && !search.may_lead_elsewhere(context)
            && !*has_unread_source
            && let Some(claim) = explain(context, used, writers, &search)
        {
            let is_sure = search.absent_own.is_empty();
            claims.push(if is_sure { claim } else { claim.rests_on(Evidence::Unless(&MAY_BE_COPIED)) });
        }
    }
    claims
}

fn explain(context: &Context, used: &Use, writers: &[Writer], search: &Search) -> Option<Claim> {
    let (name, step) = (used.module.name, used.step);
    if let Some(writer) = writers.iter().find(|writer| share_a_link(context, step, writer.step)) {
        return Some(written_elsewhere(context, used, writer));
    }

    let is_library = fortran_module(&name).is_some();
    let may_be_prebuilt =
        expects_earlier_build(context, step) || !search.absent_own.is_empty() && !context.toolchain.is_here();
    if !is_library && !may_be_prebuilt {
        if let [writer] = writers {
            return Some(written_elsewhere(context, used, writer));
        }
        if let Some(claim) = unbuilt(context, used).filter(|_| writers.is_empty()) {
            return Some(claim);
        }
    }

    // Other vendors' compilers bring many modules of their own.
    if used.compile.config.vendor != Vendor::Gnu || !writers.is_empty() {
        return None;
    }
    if let Some(owner) = software::compiler_with_module(name) {
        let mut claim = claim(context, used, &format!("which only {owner} has"));
        claim.evidence.extend(with_this_compiler(context, step));
        return context.project.unbuilt_writers(name).is_empty().then_some(claim);
    }
    not_installed(context, used)
}

fn claim(context: &Context, used: &Use, why: &str) -> Claim {
    let (name, step) = (used.module.name, used.step);
    let message = format!("{} uses the module `{name}`, {why}", context.title(step));
    Claim::new(&RULE, Harm::StopsBuild, name, used.module.span, message)
        .in_step(step)
        .rests_on(Evidence::in_source(step, None))
        .rests_on(Evidence::Flags(step, Aspect::Headers))
        .related(context.command_span(step), "compiled here")
        .toolchain_says(used.toolchain_says())
}

fn add_folder(context: &Context, step: StepId, folder: FilePath) -> Remedy {
    Remedy::safe(
        format!("Add -I{}", context.show(step, folder)),
        vec![Request::AddIncludeFolder { step, folder }],
    )
}

fn written_elsewhere(context: &Context, used: &Use, writer: &Writer) -> Claim {
    let (step, folder) = (used.step, context.show(used.step, writer.folder));
    let why = format!("which is written to {folder}, but that folder is not searched");
    let wait = Request::WaitFor { step, maker: writer.step };

    // A build system may pass a target's folders on to those that link it.
    let mut with_order = add_folder(context, step, writer.folder);
    with_order.requests.push(wait.clone());
    claim(context, used, &why)
        .rests_on(Evidence::in_source(writer.step, writer.module.premise))
        .rests_on(Evidence::Flags(writer.step, Aspect::Headers))
        .related(
            context.command_span(writer.step),
            format!("{} is compiled here", context.title(writer.step)),
        )
        .remedy(Remedy::safe(format!("Depend on {}", context.title(writer.step)), vec![wait]))
        .remedy(add_folder(context, step, writer.folder))
        .remedy(with_order)
}

fn unbuilt(context: &Context, used: &Use) -> Option<Claim> {
    let (step, mut sources) = (used.step, context.project.unbuilt_writers(used.module.name));
    sources.sort_by_key(|(object, _)| {
        object.source.relative_to(used.compile.source.parent()).matches('/').count()
    });
    let source = sources.first()?.0.source;

    // A folder that is searched, and in which this build compiles nothing, has a build of its own.
    let compiles_there = |folder| {
        context.plan.steps.iter().filter_map(|it| it.compile()).any(|it| it.source.parent() == folder)
    };
    let is_searched = used.compile.config.include_folders.contains(&source.parent());
    let &holder = context.linker.users(step).first()?;
    if is_searched && !compiles_there(source.parent()) {
        return None;
    }

    let shown = context.show(step, source);
    let mut claim =
        claim(context, used, &format!("which {shown} writes, but the build does not compile that file"))
            .rests_on(Evidence::Flags(holder, Aspect::Inputs))
            .remedy(Remedy::safe(
                format!("Add {shown} to {}", context.title(holder)),
                vec![Request::AddModuleSource { step: holder, source, user: step }],
            ));
    claim.evidence.extend(as_installed(context, step));
    Some(claim)
}

fn not_installed(context: &Context, used: &Use) -> Option<Claim> {
    let step = used.step;
    if let Some(folder) = context.toolchain.installed_header_folder(&used.file_name()) {
        let mut claim = claim(context, used, &format!("which is in {folder}, but no -I names that folder"));
        claim.evidence.extend(as_installed(context, step));
        return Some(claim.remedy(add_folder(context, step, folder)));
    }

    let is_lacking = context.toolchain.is_here() && context.plan.is_main(step);
    if !is_lacking || !context.project.unbuilt_writers(used.module.name).is_empty() {
        return None;
    }
    let mut claim = claim(context, used, "which neither the project nor this machine has");
    claim.notes.extend(software::how_to_get(&used.module.name));
    Some(claim)
}
