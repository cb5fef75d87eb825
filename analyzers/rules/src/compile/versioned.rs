use forelink_model::{
    Aspect, Compile, Edit, Language, MacroFlag, Mention, MpiFamily, Name, Object, Remedy, Request, Rule,
    StepId,
};
use forelink_toolchain::versions::{self, Availability, Intrinsics, Package, Removal, Usage, Versioned};

use crate::Context;
use crate::certainty::{Claim, Evidence, Harm};
use crate::wording::grouped;

pub(super) static STANDARD: Rule = Rule {
    name: "compile/language-standard",
    summary: "A source uses a part of the C++ library that is newer than its `-std`",
    explanation: "The header is found, and declares nothing under an older standard. The fix asks for the first \
standard that has the name.",
    toolchain_says: &["'…' in namespace 'std' does not name a template type", "'…' is not a member of 'std'"],
    wrong: "--- build.sh
g++ -std=c++11 root.cpp -o root
--- root.cpp
#include <optional>
int main() { return std::optional<int>().value_or(0); }
",
    right: "--- build.sh
g++ -std=c++17 root.cpp -o root
",
};

pub(super) static REMOVED: Rule = Rule {
    name: "compile/removed-name",
    summary: "A source uses a name that its CUDA toolkit or MPI no longer has",
    explanation: "CUDA 12 removed texture references, CUDA 13 removed `cudaThreadSynchronize` and members of \
`cudaDeviceProp`, and Open MPI 4 removed what MPI-3 had. Run `forelink --check --cuda-version 13.0` to see what an upgrade \
will break. Where a successor takes the same arguments, the fix writes its name.",
    toolchain_says: &[
        "texture is not a template",
        "… was removed in MPI-3.0",
        "identifier \"cudaThreadSynchronize\" is undefined",
    ],
    wrong: "--- forelink.toml
[toolchain]
cuda-version = \"13.0\"
--- build.sh
nvcc tick.cu -o tick
--- tick.cu
int main() { return cudaThreadSynchronize(); }
",
    right: "--- tick.cu
int main() { return cudaDeviceSynchronize(); }
",
};

pub(super) static INTRINSIC: Rule = Rule {
    name: "compile/intrinsic-architecture",
    summary: "Device code calls a function that one of its GPU architectures lacks",
    explanation: "`atomicAdd` on a `double` needs `sm_60`, and nvcc's default before CUDA 13 is `sm_52`. The other way \
round, `__shfl` and its kin are gone from `sm_70` on. Where the command names no architecture, the fix names the first \
that has the function.",
    toolchain_says: &["no instance of overloaded function \"atomicAdd\" matches the argument list"],
    wrong: "--- build.sh
nvcc -arch=sm_52 -c tally.cu
--- tally.cu
__global__ void tally(double *sum) { atomicAdd(sum, 1.0); }
",
    right: "--- build.sh
nvcc -arch=sm_60 -c tally.cu
",
};

/// All the uses of one name, the surest first.
struct Used<'a> {
    versioned: &'static Versioned,
    mentions: Vec<&'a Mention>,
}

pub(super) fn check(
    context: &Context,
    step: StepId,
    compile: &Compile,
    object: &Object,
    claims: &mut Vec<Claim>,
) {
    let mut newest_standard: Option<(u16, Used)> = None;
    for (name, mut mentions) in grouped(&object.demands.versioned, |mention| mention.name) {
        let Some(versioned) = versions::named(name) else { continue };
        mentions.sort_by_key(|mention| mention.premise.is_some());
        let used = Used { versioned, mentions };

        match versioned.availability {
            Availability::Removed(removal) => claims.extend(removed(context, step, compile, &used, removal)),
            Availability::OnSomeGpus(gpus) => claims.extend(intrinsic(context, step, compile, &used, gpus)),
            // Most headers test for the standard before they use what it brings.
            Availability::Since(_) if used.mentions[0].premise.is_some() => {}
            Availability::Since(year)
                if newest_standard.as_ref().is_some_and(|(known, _)| *known >= year) => {}
            Availability::Since(year) => newest_standard = Some((year, used)),
        }
    }
    claims.extend(newest_standard.and_then(|(year, used)| standard(context, step, compile, &used, year)));
}

impl Used<'_> {
    fn claim(&self, context: &Context, rule: &'static Rule, step: StepId, message: String) -> Claim {
        let first = self.mentions[0];
        Claim::new(rule, Harm::StopsBuild, self.versioned.identifier, first.span, message)
            .rests_on(Evidence::in_source(step, first.premise))
            .related(context.command_span(step), "compiled here")
    }
}

fn removed(
    context: &Context,
    step: StepId,
    compile: &Compile,
    used: &Used,
    removal: &Removal,
) -> Option<Claim> {
    let (config, name) = (&compile.config, used.versioned.identifier);
    let keeps_old = |flag: &MacroFlag| matches!(flag, MacroFlag::Define(it) if it.starts_with("OMPI_OMIT_MPI1_COMPAT_DECLS"));
    let (title, version) = match removal.package {
        Package::Cuda => ("CUDA", config.cuda.version?),
        Package::OpenMpi if config.macros.iter().any(keeps_old) => return None,
        Package::OpenMpi => {
            ("Open MPI", config.mpi.as_ref().filter(|it| it.family == Some(MpiFamily::OpenMpi))?.version?)
        }
    };
    if version < removal.release.0 {
        return None;
    }

    let what = match used.versioned.usage {
        Usage::Template => format!("`{name}` references"),
        Usage::Call { .. } => format!("this form of `{name}`"),
        _ => format!("`{name}`"),
    };
    let message = format!(
        "{title} {} removed {what}, and {} is compiled with {version}",
        removal.release.0,
        context.title(step)
    );
    let mut claim =
        used.claim(context, &REMOVED, step, message).rests_on(Evidence::Flags(step, Aspect::Headers));
    claim.evidence.extend(super::as_installed(context, step));
    claim.notes.extend(removal.instead.clone());

    if let Some(successor) = removal.renamed.get(&Name::from(name)) {
        let is_written =
            |it: &&&Mention| context.files.read(it.span.file).is_ok_and(|text| text.slice(it.span) == name);
        let edits = used
            .mentions
            .iter()
            .filter(is_written)
            .map(|it| Request::Edit(Edit::replace(it.span, successor.as_str())));
        claim = claim.remedy(Remedy::risky(format!("Replace {name} with {successor}"), edits.collect()));
    }
    Some(claim)
}

fn intrinsic(
    context: &Context,
    step: StepId,
    compile: &Compile,
    used: &Used,
    gpus: &Intrinsics,
) -> Option<Claim> {
    let lacks = |number: u16| {
        gpus.from.is_some_and(|from| number < from) || gpus.before.is_some_and(|end| number >= end)
    };
    let mut targets = compile.device.targets.iter().filter(|_| compile.config.language == Language::Cuda);
    let (number, word) =
        targets.find_map(|it| Some((it.architecture.filter(|&number| lacks(number))?, it.word)))?;

    let name = used.versioned.identifier;
    let needs = match (gpus.from, used.versioned.usage) {
        (Some(from), Usage::Call { ty, .. }) => {
            format!("on a `{}` needs sm_{from}", ty.trim_end_matches('*'))
        }
        (Some(from), _) => format!("needs sm_{from}"),
        (None, _) => format!("is gone from sm_{} on", gpus.before?),
    };
    let by_default = if word.is_none() { ", nvcc's default" } else { "" };
    let message =
        format!("`{name}` {needs}, but {} is compiled for sm_{number}{by_default}", context.title(step));
    let mut claim =
        used.claim(context, &INTRINSIC, step, message).rests_on(Evidence::Flags(step, Aspect::Architecture));
    claim.notes.extend(gpus.instead.clone());
    if word.is_none() {
        // The default is that of the toolkit.
        compile.config.cuda.version?;
        claim.evidence.extend(super::as_installed(context, step));
    }

    if let Some(from) = gpus.from {
        let flag = format!("-arch=sm_{from}");
        let request = match word {
            Some(word) => Request::ChangeArchitecture { step, word, from: number, to: Some(from) },
            None => Request::AddFlags { step, words: vec![flag] },
        };
        claim = claim.remedy(Remedy::risky(format!("Compile for sm_{from}"), vec![request]));
    }
    Some(claim)
}

/// The year of `c++11`, `gnu++1z` and the like.
fn year_of(standard: &str) -> Option<u16> {
    Some(match standard.split_once("++")?.1 {
        "98" | "03" => 1998,
        "0x" => 2011,
        "1y" => 2014,
        "1z" => 2017,
        "2a" => 2020,
        short => 2000 + short.parse::<u16>().ok().filter(|&short| short < 100)?,
    })
}

fn standard(context: &Context, step: StepId, compile: &Compile, used: &Used, year: u16) -> Option<Claim> {
    let (command, given) = (&context.plan.step(step).command, compile.config.standard?);
    if year_of(&given)? >= year || context.plan.unseen_flags.contains_key(&step) {
        return None;
    }

    let wanted = format!("{}++{}", given.split("++").next()?, year % 100);
    let name = used.versioned.name;
    let message = format!(
        "`{name}` needs c++{}, but {} is compiled with -std={given}",
        year % 100,
        context.title(step)
    );
    let mut claim =
        used.claim(context, &STANDARD, step, message).rests_on(Evidence::Flags(step, Aspect::Dialect));

    let title = format!("Compile with -std={wanted}");
    if let Some(word) = command.words.iter().rposition(|word| word.text.ends_with(given.as_str())) {
        // It stands at the flag, so that all the sources which get that share one finding.
        let used_at = std::mem::replace(&mut claim.span, command.span_of(word));
        claim = claim.related(used_at, "it is used here");

        let text = command.text_of(word).replace(given.as_str(), &wanted);
        claim = claim.remedy(Remedy::risky(&title, vec![Request::ReplaceWord { step, word, text }]));
    }
    Some(claim.remedy(Remedy::risky(
        title,
        vec![Request::AddFlags { step, words: vec![format!("-std={wanted}")] }],
    )))
}
