use forelink_model::{
    Aspect, Compile, FilePath, Include, IncludeForm, Language, Object, Remedy, Request, Rule, StepId, Vendor,
};
use forelink_toolchain::{fortran_include, software};

use super::search::{Search, expects_earlier_build};
use crate::Context;
use crate::certainty::{Caveat, Claim, Evidence, Harm};

pub(super) static RULE: Rule = Rule {
    name: "compile/header-not-found",
    summary: "An included file is in no folder that the compiler searches",
    explanation: "The file is in the project or is installed, but no `-I` leads to it. Only nvcc adds the CUDA \
toolkit's folder by itself, and gfortran does not look in `/usr/include` for an `include` line. The fix adds the \
folder.\n\nA file that is nowhere is a gap, since the build machine may have it. With `--here` it is an error.",
    toolchain_says: &["fatal error: …: No such file or directory", "Cannot open included file '…'"],
    wrong: "--- Makefile
area: src/area.c
\tgcc src/area.c -o area
--- src/area.c
#include \"circle.h\"
int main(void) { return AREA(0); }
--- include/circle.h
#define AREA(r) (3 * (r) * (r))
",
    right: "--- Makefile
area: src/area.c
\tgcc -Iinclude src/area.c -o area
",
};

const MOVED: Caveat =
    Caveat::unmodelled("a searched folder is absent, and something may yet put the file there");

/// Where a file is that the compiler does not find.
enum Whereabouts {
    Project(FilePath),
    Installed(FilePath),
    /// A searched folder has it in other letter case.
    Misspelt(FilePath),
    Nowhere,
}

pub(super) fn check(
    context: &Context,
    step: StepId,
    compile: &Compile,
    object: &Object,
    claims: &mut Vec<Claim>,
) {
    let is_wanted = |it: &&Include| it.file.premise.is_none() && !crate::mpi::is_header(&it.file.name);
    let mut includes = object.demands.unread_includes.iter().filter(is_wanted).peekable();
    // Other vendors' compilers bring many headers of their own.
    if includes.peek().is_none()
        || !matches!(compile.config.vendor, Vendor::Gnu | Vendor::Llvm | Vendor::Nvcc)
    {
        return;
    }

    let Some(search) = Search::of(context, step, compile).filter(|it| !it.may_lead_elsewhere(context)) else {
        return;
    };
    let mut named_folders = Vec::new();
    for include in includes {
        let Some(whereabouts) = locate(context, step, compile, &search, include) else { continue };
        if let Whereabouts::Project(folder) | Whereabouts::Installed(folder) = whereabouts {
            if named_folders.contains(&folder) {
                continue;
            }
            named_folders.push(folder);
        }
        claims.push(claim(context, step, &search, include, whereabouts));
    }
}

/// `None` where the compiler finds it after all, or may.
fn locate(
    context: &Context,
    step: StepId,
    compile: &Compile,
    search: &Search,
    include: &Include,
) -> Option<Whereabouts> {
    let (toolchain, name) = (context.toolchain, include.file.name.as_str());
    let is_brought = match compile.config.language {
        Language::Fortran => {
            software::gfortran_brings(include.file.name) || compile.config.vendor != Vendor::Gnu
        }
        Language::Hip => name.starts_with("hip/"),
        _ => {
            toolchain.is_toolkit_header(name)
                && (compile.config.vendor == Vendor::Nvcc || compile.config.language == Language::Cuda)
        }
    };
    let is_system = include.form != IncludeForm::FortranLine && toolchain.is_system_header(name);
    if is_brought || is_system || search.finds(context, name).is_some() || name.starts_with('/') {
        return None;
    }

    // What the project holds under a library's name is most often a stub, for builds without that library.
    let is_library = toolchain.header(name).is_some() || fortran_include(name).is_some();
    let namesakes =
        if is_library { Vec::new() } else { context.project.files_named(FilePath::new(name).file_name()) };
    if !namesakes.is_empty() {
        return in_project(context, step, search, include, &namesakes);
    }

    match toolchain.installed_header_folder(name) {
        Some(folder) => Some(Whereabouts::Installed(folder)),
        None if !toolchain.is_here() || !context.plan.is_main(step) || has_template(context, name) => None,
        None => Some(Whereabouts::Nowhere),
    }
}

fn has_template(context: &Context, name: &str) -> bool {
    let name = FilePath::new(name).file_name();
    ["in", "cmake", "example", "template"]
        .iter()
        .any(|suffix| !context.project.files_named(&format!("{name}.{suffix}")).is_empty())
}

fn in_project(
    context: &Context,
    step: StepId,
    search: &Search,
    include: &Include,
    namesakes: &[FilePath],
) -> Option<Whereabouts> {
    let name = include.file.name.as_str();
    let beside = include.file.span.file.parent();
    for folder in search.folders.iter().chain([&beside]) {
        let wanted = folder.join(name);
        if let Some(&found) = namesakes.iter().find(|it| it.as_str().eq_ignore_ascii_case(wanted.as_str())) {
            return (found != wanted).then_some(Whereabouts::Misspelt(found));
        }
    }

    // Of several, the user is most likely meant to choose one.
    let mut folders = namesakes.iter().filter_map(|file| file.as_str().strip_suffix(name)?.strip_suffix('/'));
    let (Some(folder), None) = (folders.next(), folders.next()) else { return None };
    let may_be_installed = expects_earlier_build(context, step) && !context.toolchain.is_here();
    (!may_be_installed && !has_template(context, name)).then(|| Whereabouts::Project(FilePath::new(folder)))
}

fn claim(
    context: &Context,
    step: StepId,
    search: &Search,
    include: &Include,
    whereabouts: Whereabouts,
) -> Claim {
    let (name, source) = (include.file.name, context.title(step));
    let why = match whereabouts {
        Whereabouts::Project(folder) | Whereabouts::Installed(folder) => {
            format!("which is in {}, but no -I names that folder", context.show(step, folder))
        }
        Whereabouts::Misspelt(file) => format!("but the file is named {}", file.file_name()),
        Whereabouts::Nowhere => "which this machine does not have".to_owned(),
    };
    let says = match include.form {
        IncludeForm::FortranLine => format!("Cannot open included file '{name}'"),
        _ => format!("fatal error: {name}: No such file or directory"),
    };

    // It stands at the command, so that all the sources which that compiles share one finding.
    let message = format!("{source} includes `{name}`, {why}");
    let mut claim = Claim::new(&RULE, Harm::StopsBuild, name, context.command_span(step), message)
        .rests_on(Evidence::in_source(step, None))
        .rests_on(Evidence::Flags(step, Aspect::Headers))
        .related(include.file.span, "it is included here")
        .toolchain_says(says);
    if !search.absent_own.is_empty() && !matches!(whereabouts, Whereabouts::Misspelt(_)) {
        claim = claim.rests_on(Evidence::Unless(&MOVED));
    }

    match whereabouts {
        Whereabouts::Project(folder) | Whereabouts::Installed(folder) => {
            claim.evidence.extend(super::as_installed(context, step));
            let title = format!("Add -I{}", context.show(step, folder));
            claim.remedy(Remedy::safe(title, vec![Request::AddIncludeFolder { step, folder }]))
        }
        Whereabouts::Misspelt(file) => {
            claim.span = include.file.span;
            claim.related.clear();
            claim.remedies.extend(respelling(context, include, file));
            claim
        }
        Whereabouts::Nowhere => {
            claim.notes.extend(software::how_to_get(&name));
            claim
        }
    }
}

fn respelling(context: &Context, include: &Include, file: FilePath) -> Option<Remedy> {
    let (name, span) = (include.file.name.as_str(), include.file.span);
    let right = file.as_str().get(file.as_str().len().checked_sub(name.len())?..)?;
    let written = context.files.read(span.file).ok()?.slice(span).to_owned();
    let edit = forelink_model::Edit::replace(span, written.replace(name, right));
    written.contains(name).then(|| Remedy::risky(format!("Include {right}"), vec![Request::Edit(edit)]))
}
