use forelink_linker::{DeviceOutcome, HostOutcome};
use forelink_model::{
    Binding, DeviceDefinition, DeviceEntity, Finding, Mangling, Rule, StepId, Symbol, Vendor,
};
use rustc_hash::FxHashMap;

use super::definers::Definer;
use super::mangle::mangled;
use crate::Context;
use crate::wording::{grouped, quoted};

pub(super) static RULE: Rule = Rule {
    name: "device/duplicate-definition",
    summary: "Two objects define the same device function or variable",
    explanation: "A `__device__` function that a header defines without `inline` is defined by every file that \
includes it, and fails to link with or without relocatable device code. A `__constant__` or `__device__` variable in \
a header gives each file its own copy without it, and clashes with it: make the variable `static`, or declare it \
`extern` and define it once.\n\nnvlink takes every member of an archive, so two members clash even where the program \
uses neither.",
    toolchain_says: &["nvlink error   : Multiple definition of '…' in '…', first defined in '…'"],
    wrong: "--- build.sh
nvcc -rdc=true main.cu fall.cu -o orbit
--- gravity.cuh
__constant__ float gravity = 9.81f;
--- fall.cu
#include \"gravity.cuh\"
__global__ void fall(float *v) { v[0] -= gravity; }
--- main.cu
#include \"gravity.cuh\"
int main() {}
",
    right: "--- gravity.cuh
static __constant__ float gravity = 9.81f;
",
};

type Pair<'a> = (Definer<'a>, Definer<'a>);

pub(super) fn check_device_link(
    context: &Context,
    link: StepId,
    outcome: &DeviceOutcome,
    findings: &mut Vec<Finding>,
) {
    let definer = |(step, index): (StepId, u32)| {
        Some(Definer { step, definition: context.objects.get(step)?.device.definitions.get(index as usize)? })
    };
    let pairs = outcome.clashes.iter().filter_map(|clash| definer(clash.first).zip(definer(clash.second)));
    report(context, link, pairs, findings, |(first, second)| {
        let (symbol, [first, second]) =
            (mangled(first.definition.symbol), [first, second].map(|it| context.output_name(it.step)));
        format!(
            "nvlink error   : Multiple definition of '{symbol}' in '{second}', first defined in '{first}'"
        )
    });
}

/// nvcc gives each `__device__` function a stub on the host, so these clash even where nvlink sees only one.
pub(super) fn check_host_link(
    context: &Context,
    link: StepId,
    outcome: &HostOutcome,
    findings: &mut Vec<Finding>,
) {
    let compile = |step| context.plan.step(step).compile();
    let mut seen: FxHashMap<Symbol, Definer> = FxHashMap::default();
    let mut pairs = Vec::new();
    for step in
        outcome.objects().filter(|&step| compile(step).is_some_and(|it| it.config.vendor == Vendor::Nvcc))
    {
        let Some(object) = context.objects.get(step) else { continue };
        let is_stub =
            |it: &&DeviceDefinition| it.kind == DeviceEntity::Function && it.binding == Binding::Strong;
        for definition in object.device.definitions.iter().filter(is_stub) {
            let second = Definer { step, definition };
            let first = *seen.entry(definition.symbol).or_insert(second);
            let is_same =
                definition.symbol.mangling != Mangling::Cxx(None) || first.definition.span == definition.span;
            let is_for_nvlink =
                [first.step, step].iter().all(|&it| compile(it).is_some_and(|it| it.config.cuda.rdc));
            let is_on_host = || outcome.duplicates.iter().any(|it| it.symbol == definition.symbol);
            if first.step != step && is_same && !is_for_nvlink && !is_on_host() {
                pairs.push((first, second));
            }
        }
    }
    if context.plan.step(link).link().is_some_and(|link| !link.allows_multiple_definitions) {
        report(context, link, pairs, findings, |(first, _)| {
            format!("multiple definition of `{}'", first.definition.symbol)
        });
    }
}

fn report<'a>(
    context: &Context,
    link: StepId,
    pairs: impl IntoIterator<Item = Pair<'a>>,
    findings: &mut Vec<Finding>,
    says: impl Fn(Pair) -> String,
) {
    for (_, group) in
        grouped(pairs, |(first, second)| (first.definition.span.file, second.definition.span.file))
    {
        let (first, second) = group[0];
        let names = quoted(group.iter().map(|(first, _)| first.definition.symbol.name));
        let sources = format!("{} and {}", context.title(first.step), context.title(second.step));
        let (span, output) = (second.definition.span, context.title(link));
        let finding = if first.definition.span == span {
            let header = context.show(link, span.file);
            let cure = if first.definition.kind == DeviceEntity::Function {
                "make it `inline`"
            } else {
                "make it `static`, or only declare it there and define it once"
            };
            let message = format!(
                "{header} defines {names} as device code, so {sources} both do, and both are linked into {output}"
            );
            Finding::new(&RULE, first.definition.symbol.name, span, message).note(cure)
        } else {
            let message =
                format!("{sources} both define {names} as device code, and both are linked into {output}");
            Finding::new(&RULE, first.definition.symbol.name, span, message)
                .related(first.definition.span, "first defined here")
        };
        findings.push(
            finding.related(context.command_span(link), "linked here").toolchain_says(says((first, second))),
        );
    }
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    #[test]
    fn without_rdc_variables_are_private_and_functions_still_clash() {
        let project = Project::new(super::RULE.wrong).edit("build.sh", "-rdc=true ", "");
        project.check().assert_clean();
        project
            .edit("gravity.cuh", "__constant__", "__device__ int one() { return 1; }\n__constant__")
            .check()
            .only(super::RULE.name);
    }
}
