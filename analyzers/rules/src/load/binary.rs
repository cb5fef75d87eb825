//! The same verdicts, for a program or library that exists.

use std::collections::BTreeSet;

use forelink_linker::{Lookup, Mapped, Process};
use forelink_model::{FilePath, Finding, GpuTarget, Name, Span, names};
use forelink_toolchain::running::runs_on;
use forelink_toolchain::{Binary, Toolchain, mpi_of_file};
use rustc_hash::FxHashSet;

use super::{gpu, not_found, old_runtime, opened, two_runtimes};
use crate::certainty::{self, Claim, Harm};
use crate::wording::{listed, quoted};

/// Where a library that is not found often lies, from the folder of the file that needs it.
const NEARBY: [&str; 5] = [".", "lib", "../lib", "../lib64", ".."];

/// Each finding stands at the start of the file.
pub fn check_binary(process: &Process, toolchain: &Toolchain) -> Vec<Finding> {
    let span = Span::at(process.files[0].path, 0);
    let mut claims = Vec::new();
    for file in &process.files {
        for lookup in &file.lookups {
            claims.extend(match lookup.found {
                None => Some(unfound(file, lookup, span)),
                Some((index, _)) => too_old(file, lookup, &process.files[index], span),
            });
        }
    }

    // A library that is missing or too old explains any symbol that is.
    if claims.is_empty() {
        claims.extend(process.files.iter().filter_map(|file| undefined(process, file, toolchain, span)));
    }
    claims.extend(two_of_a_kind(process, span));
    claims.extend(unfit_code(process, toolchain, span));
    certainty::judge_unplanned(claims)
}

fn unfound(file: &Mapped, lookup: &Lookup, span: Span) -> Claim {
    let (user, name) = (file.path.file_name(), &lookup.name);
    let mut claim = Claim::new(
        &not_found::RULE,
        Harm::Misbehaves,
        name.as_str(),
        span,
        format!("{user} needs {name}, which the loader does not find"),
    )
    .toolchain_says(format!("error while loading shared libraries: {name}: cannot open shared object file"));

    if !lookup.searched.is_empty() {
        let searched: Vec<_> = lookup.searched.iter().map(|folder| folder.as_str()).collect();
        claim = claim.note(format!("besides the system's folders it looks in {}", searched.join(", ")));
    }
    let holds = |way: &&str| file.path.parent().join(way).join(name).as_path().is_file();
    claim.note(match NEARBY.into_iter().find(holds) {
        Some(".") => format!("it lies beside {user}: link {user} with -Wl,-rpath,'$ORIGIN'"),
        Some(way) => format!("it is in {way}: link {user} with -Wl,-rpath,'$ORIGIN/{way}'"),
        None => format!("load the module that has it, or link {user} with -Wl,-rpath,ITS_FOLDER"),
    })
}

fn too_old(file: &Mapped, lookup: &Lookup, library: &Mapped, span: Span) -> Option<Claim> {
    let needed = file.binary.needed_versions.iter().filter(|(name, _)| *name == lookup.name);
    let lacking: Vec<_> =
        needed.map(|(_, version)| version).filter(|it| !library.binary.versions.contains(*it)).collect();
    // The loader only warns of a library that has no versions at all.
    let first = lacking.first().filter(|_| !library.binary.versions.is_empty())?;

    let message = format!(
        "{} needs {} of {}, and {} is older",
        file.path.file_name(),
        quoted(&lacking),
        lookup.name,
        library.path
    );
    let claim = Claim::new(&old_runtime::RULE, Harm::Misbehaves, first.as_str(), span, message);
    Some(claim.toolchain_says(format!("version `{first}' not found (required by {})", file.path.file_name())))
}

fn undefined(process: &Process, file: &Mapped, toolchain: &Toolchain, span: Span) -> Option<Claim> {
    let is_lacking = |name: &&String| process.files.iter().all(|other| !other.binary.exports.contains(*name));
    let lacking: Vec<_> = file.binary.imports.iter().filter(is_lacking).collect();
    let (first, user) = (lacking.first()?, file.path.file_name());

    // Whatever opens a library may define what it lacks, and a function is looked for only when it is called.
    let harm = if process.files[0].binary.is_program && file.parent.is_none() {
        Harm::Misbehaves
    } else {
        Harm::MayMisbehave
    };
    let message = format!(
        "{user} uses {}, which none of the loaded files defines",
        quoted(lacking.iter().map(|it| names::demangled(it)))
    );
    let mut claim = Claim::new(&opened::RULE, harm, first.as_str(), span, message)
        .toolchain_says(format!("{user}: undefined symbol: {first}"));
    if let Some(provider) = toolchain.providers(names::demangled(first), None).first() {
        claim =
            claim.note(format!("`{first}` is in {}: link {user} with -l{}", provider.title, provider.name));
    }
    Some(claim)
}

/// The files that hold GPU code, and none for any GPU of this machine.
fn unfit_code(process: &Process, toolchain: &Toolchain, span: Span) -> Vec<Claim> {
    let gpus = toolchain.installed_gpus();
    let mut claims = Vec::new();
    for file in process.files.iter().filter(|_| !gpus.is_empty()) {
        // The vendors' libraries are huge, and hold code for all that their toolkit supports.
        let name = file.path.file_name().trim_start_matches("lib").split('.').next().unwrap_or_default();
        if file.parent.is_some() && toolchain.provider_named(name).is_some() {
            continue;
        }
        let targets = Binary::read(file.path, true).map(|binary| binary.gpu_targets).unwrap_or_default();
        claims.extend(no_code_for(file.path, &targets, &gpus, span));
    }
    claims
}

pub(super) fn no_code_for(
    file: FilePath,
    targets: &[GpuTarget],
    gpus: &[(String, u16)],
    span: Span,
) -> Option<Claim> {
    let (model, gpu) = gpus.first()?;
    if targets.is_empty() || gpus.iter().any(|&(_, gpu)| targets.iter().any(|target| runs_on(target, gpu))) {
        return None;
    }

    let built: BTreeSet<_> = targets.iter().filter_map(|target| target.architecture).collect();
    let message = format!(
        "this machine's {model} is sm_{gpu}, but {} is compiled for {}",
        file.file_name(),
        listed(built.iter().map(|number| format!("sm_{number}")))
    );
    // It may be meant for the GPUs of another node.
    let claim = Claim::new(&gpu::RULE, Harm::MayMisbehave, file.file_name(), span, message)
        .toolchain_says(gpu::RULE.toolchain_says[0]);
    Some(claim.note(format!("compile it with -gencode=arch=compute_{gpu},code=sm_{gpu} too")))
}

fn two_of_a_kind(process: &Process, span: Span) -> Vec<Claim> {
    let paths = || process.files.iter().map(|file| file.path);
    let mpis = paths().filter_map(|path| Some((path, mpi_of_file(path.file_name())?)));
    let openmps = paths().filter_map(|path| {
        let name = path.file_name().split('.').next()?;
        ["libgomp", "libomp", "libiomp5"].contains(&name).then(|| (path, Name::from(name)))
    });

    let mut claims = Vec::new();
    for (mut found, harm) in
        [(mpis.collect::<Vec<(FilePath, Name)>>(), Harm::Misbehaves), (openmps.collect(), Harm::MayMisbehave)]
    {
        let mut seen = FxHashSet::default();
        found.retain(|(_, kind)| seen.insert(*kind));
        if let [(first, ours), (second, theirs), ..] = found[..]
            && theirs != "libgomp"
        {
            let message =
                format!("{} loads both {ours} ({first}) and {theirs} ({second})", span.file.file_name());
            claims.push(Claim::new(&two_runtimes::RULE, harm, theirs, span, message));
        }
    }
    claims
}
