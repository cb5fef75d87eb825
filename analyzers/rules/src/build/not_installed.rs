use forelink_model::{InputName, Name, Origin, Remedy, Request, Rule, StepId, Word};
use forelink_toolchain::{Place, software};

use crate::Context;
use crate::certainty::{Caveat, Claim, Evidence, Harm};

pub(super) static RULE: Rule = Rule {
    name: "build/not-installed",
    summary: "The build machine lacks a compiler, package or library that the build names",
    explanation: "forelink often runs on a laptop, far from the cluster that builds. So it takes an absent compiler or \
package on trust, and names it in the summary. `--here`, or `here = true` under `[toolchain]`, says that this is the build \
machine. Then each is an error, with what to install or load.\n\nWhere the build names a version or a folder that is gone, \
and the same thing is installed elsewhere, the fix names that.",
    toolchain_says: &[
        "make: …: No such file or directory",
        "…: command not found",
        "Could NOT find …",
        "CMake … or higher is required",
    ],
    wrong: "--- forelink.toml
[toolchain]
here = true
--- build.sh
cc-4.4 roots.c -o roots
--- roots.c
int main(void) { return 0; }
",
    right: "--- build.sh
cc roots.c -o roots
",
};

pub(super) fn check(context: &Context, step: StepId, claims: &mut Vec<Claim>) {
    if context.plan.is_main(step) && context.toolchain.is_live() {
        claims.extend(compiler(context, step));
        claims.extend(
            (0..context.plan.step(step).inputs().len())
                .filter_map(|input| library_file(context, step, input)),
        );
    }
}

fn compiler(context: &Context, step: StepId) -> Option<Claim> {
    let (toolchain, command) = (context.toolchain, &context.plan.step(step).command);
    let place = Place { folder: command.folder, environment: &command.environment, reader: context.files };
    let (program, driver) = (command.words.first()?, context.plan.step(step).driver()?);
    if !toolchain.is_here() || !toolchain.lacks_program(program, place) {
        return None;
    }

    let message = format!("the compiler `{}` is not installed on this machine", program.text);
    let mut claim = Claim::new(&RULE, Harm::StopsBuild, driver.name, command.span_of(0), message)
        .rests_on(Evidence::Step(step))
        .toolchain_says(format!("{}: No such file or directory", program.text));

    let plain = driver
        .name
        .trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.')
        .strip_suffix('-');
    let text = plain.unwrap_or(&driver.name).to_owned();
    if toolchain.lacks_program(&Word::new(&text, Origin::Outside), place) {
        claim.notes.extend(software::how_to_get(&driver.name));
        return Some(claim);
    }
    Some(
        claim
            .remedy(Remedy::risky(format!("Use {text}"), vec![Request::ReplaceWord { step, word: 0, text }])),
    )
}

/// A library of the machine that is named by its path.
fn library_file(context: &Context, step: StepId, input: usize) -> Option<Claim> {
    let (toolchain, command) = (context.toolchain, &context.plan.step(step).command);
    let input = &context.plan.step(step).inputs()[input];
    let (&InputName::Path(path), Some(word), None) = (&input.named, input.word, input.made_by) else {
        return None;
    };

    let name =
        Name::from(path.stem().strip_prefix("lib").filter(|_| matches!(path.extension(), "a" | "so"))?);
    let is_machines =
        !toolchain.is_projects(path, command.folder) && command.words[word].unset_variable().is_none();
    // Where its folder is absent too, the path is most likely that of another machine.
    if !is_machines
        || context.files.is_file(path)
        || !toolchain.is_here() && !context.files.is_folder(path.parent())
    {
        return None;
    }

    let mut claim = Claim::new(
        &RULE,
        Harm::StopsBuild,
        path.file_name(),
        command.span_of(word),
        format!("{path} does not exist on this machine"),
    )
    .rests_on(Evidence::Word(step, word))
    .rests_on(Evidence::Unless(&Caveat::THIS_MACHINE))
    .toolchain_says(format!("cannot find {path}: No such file or directory"));

    let folders = Vec::from_iter(toolchain.provider_named(&name).and_then(|provider| provider.folder));
    let beside = toolchain
        .find_library(&name, &folders, context.files)
        .map(|found| found.parent().join(path.file_name()));
    match beside.filter(|&found| context.files.is_file(found)) {
        Some(found) => {
            let request = Request::ReplaceWord { step, word, text: found.to_string() };
            claim = claim.remedy(Remedy::risky(format!("Link {found}"), vec![request]));
        }
        None => claim.notes.extend(software::how_to_get(&name)),
    }
    Some(claim)
}
