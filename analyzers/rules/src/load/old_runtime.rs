use forelink_model::{Command, Edit, Remedy, Request, Rule, Word};

use super::runs::Started;
use crate::Context;
use crate::certainty::{Claim, Harm};

pub(super) static RULE: Rule = Rule {
    name: "load/old-runtime",
    summary: "A program is run with an older library than it was built with",
    explanation: "A program records the versions that it needs of libstdc++, libgfortran and glibc. A job that loads an \
older GCC than the build did puts that GCC's libraries first, and the loader may refuse them.\n\nLoad the build's compiler in \
the job too, or link with `-static-libstdc++`. No such flag helps with glibc: build on the older system.",
    toolchain_says: &["version `…' not found (required by …)"],
    wrong: "--- build.sh
module load gcc/12.2.0
g++ main.cpp -o flow
--- job.slurm
#SBATCH -n 1
module load gcc/8.5.0
srun ./flow
--- main.cpp
#include <iostream>
int main() { std::cout << 1; }
",
    right: "--- job.slurm
#SBATCH -n 1
module load gcc/12.2.0
srun ./flow
",
};

/// The GCC module of a command, with its major version.
fn gcc_module(command: &Command) -> Option<(&Word, u16)> {
    command.environment.modules.iter().rev().find_map(|module| {
        let (name, version) = module.as_str().rsplit_once('/')?;
        let major = version.split(['.', '-']).next()?.parse().ok()?;
        ["gcc", "gcccore"]
            .contains(&name.rsplit('/').next()?.to_ascii_lowercase().as_str())
            .then_some((module, major))
    })
}

pub(super) fn check(context: &Context, started: &Started) -> Option<Claim> {
    let command = &context.plan.step(started.link).command;
    let ((built, newer), (loaded, older)) = (gcc_module(command)?, gcc_module(started.command)?);
    let is_own = |word: &str| word.starts_with("-static") || word.contains("-rpath");
    if older >= newer || command.position(is_own).is_some() {
        return None;
    }

    let mut libraries =
        context.linker.host(started.link)?.needed().filter_map(|(found, _)| Some(found.library()?.name));
    let runtime = libraries.find(|name| matches!(name.as_str(), "stdc++" | "gfortran"))?;
    let message = format!(
        "{} is built with {} and run with {}, whose lib{runtime} is older",
        started.program.file_name(),
        built.text,
        loaded.text
    );

    let span = loaded.span()?;
    let mut claim = started.support(Claim::new(&RULE, Harm::MayMisbehave, loaded.text, span, message));
    if context.files.read(span.file).is_ok_and(|text| loaded.text == text.slice(span)) {
        let edit = Request::Edit(Edit::replace(span, built.as_str()));
        claim = claim.remedy(Remedy::risky(format!("Load {}, as the build does", built.text), vec![edit]));
    }
    Some(claim)
}
