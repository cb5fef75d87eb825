use forelink_model::{Aspect, LinkerKind, Remedy, Request, Rule, SourceConfig, StepId, Vendor};

use super::chain::Site;
use crate::certainty::{Claim, Evidence, Harm};
use crate::wording::{grouped, listed};

pub(super) static RULE: Rule = Rule {
    name: "link/lto-object",
    summary: "An object holds only intermediate code, which this link cannot finish",
    explanation: "Under `-flto` an object holds the compiler's own intermediate code and no machine code. GCC's is read \
by GNU ld, gold and mold when GCC drives them, and not by lld. clang's is read by lld, and by the other linkers when \
clang is given `-flto` for the link too.\n\nThe fix gives clang's link the flag, or has GCC put machine code into the \
objects as well, with `-ffat-lto-objects`.",
    toolchain_says: &[
        "plugin needed to handle lto object",
        "file not recognized: file format not recognized",
    ],
    wrong: "--- build.sh
clang -flto -c wave.c
clang wave.o -o wave
--- wave.c
int main(void) { return 0; }
",
    right: "--- build.sh
clang -flto -c wave.c
clang -flto wave.o -o wave
",
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Code {
    Gcc,
    Llvm,
}

pub(super) fn check(site: &Site, claims: &mut Vec<Claim>) {
    let mut unreadable = Vec::new();
    for step in site.outcome.objects() {
        let code = site.context.plan.step(step).compile().and_then(|compile| code_of(&compile.config));
        unreadable.extend(code.filter(|&code| !can_read(site, code)).map(|code| (code, step)));
    }

    for (code, group) in grouped(unreadable, |(code, _)| *code) {
        let steps: Vec<_> = group.into_iter().map(|(_, step)| step).collect();
        claims.push(claim(site, code, &steps));
    }
}

fn code_of(config: &SourceConfig) -> Option<Code> {
    match config.vendor {
        _ if !config.lto || config.modes.has("fat-lto") || config.language.is_for_gpu() => None,
        Vendor::Gnu => Some(Code::Gcc),
        Vendor::Llvm => Some(Code::Llvm),
        _ => None,
    }
}

fn can_read(site: &Site, code: Code) -> bool {
    let link = site.link;
    // A wrapper may start either compiler on the build machine, and for the compiles too.
    if link.driver.mpi.is_some()
        || !matches!(link.driver.vendor, Vendor::Gnu | Vendor::Llvm)
        || link.driver.name == "ld"
    {
        return true;
    }

    let is_gcc = link.driver.vendor == Vendor::Gnu;
    match code {
        Code::Gcc => is_gcc && link.linker != LinkerKind::Lld && !link.modes.has("no-lto"),
        Code::Llvm => link.linker == LinkerKind::Lld || !is_gcc && link.modes.has("lto"),
    }
}

fn claim(site: &Site, code: Code, steps: &[StepId]) -> Claim {
    let (context, link, driver) = (site.context, site.step, &site.link.driver);
    let why = match (code, site.link.linker) {
        (Code::Gcc, LinkerKind::Lld) => "lld cannot read GCC's".to_owned(),
        (Code::Gcc, _) if driver.vendor == Vendor::Gnu => "the link has -fno-lto".to_owned(),
        (Code::Llvm, _) if driver.vendor == Vendor::Llvm => "the link lacks -flto".to_owned(),
        _ => format!("{} cannot link another compiler's", driver.name),
    };
    let sources = listed(steps.iter().map(|&step| context.title(step)));
    let message = format!("-flto leaves only intermediate code for {sources}, and {why}");

    let says = match (code, site.link.linker) {
        (Code::Gcc, LinkerKind::Lld) => "ld.lld: error: undefined symbol: …",
        (Code::Gcc, _) => "plugin needed to handle lto object",
        (Code::Llvm, _) => "file not recognized: file format not recognized",
    };
    let add = |step, flag: &str| Request::AddFlags { step, words: vec![flag.to_owned()] };
    let mut claim = Claim::new(&RULE, Harm::StopsBuild, "-flto", context.command_span(link), message)
        .rests_on(Evidence::Flags(steps[0], Aspect::Instrumentation))
        .rests_on(Evidence::Flags(link, Aspect::Instrumentation))
        .rests_on(Evidence::Lacks(link, &["-fuse-ld"]))
        .related(context.command_span(steps[0]), "compiled here")
        .toolchain_says(says);

    if code == Code::Gcc {
        let requests = steps.iter().map(|&step| add(step, "-ffat-lto-objects"));
        claim = claim.remedy(Remedy::safe("Compile with -ffat-lto-objects", requests.collect()));
    } else if driver.vendor == Vendor::Llvm {
        claim = claim.remedy(Remedy::safe("Link with -flto", vec![add(link, "-flto")]));
    }
    claim
}
