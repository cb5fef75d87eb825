use super::uses::need_of;
use forelink_linker::{DrawnArchive, Found};
use forelink_linker::{HostOutcome, Need, Supplier};
use forelink_model::{Aspect, Certainty, Remedy, Request, Rule, StepId, Symbol};
use forelink_toolchain::{Library, LibraryRole, Provider};

use super::definers::{carrier, input_with};
use super::repair;
use crate::Context;
use crate::certainty::{Claim, Evidence, Harm, Sought};
use crate::wording::{grouped, listed};

pub(super) static RULE: Rule = Rule {
    name: "device/device-link-inputs",
    summary: "The output of a device link does not fit the host link that takes it",
    explanation: "The output of `nvcc -dlink` refers to every object that it was made from, so it is linked as \
well as those objects and never in their place. It must stand before an archive that holds them, or within it: ld \
does not go back for members that nothing had asked for. The same holds for a library of device code, such as \
NVSHMEM.\n\nA link may have several device links only if no object is \
in two of them. Merge those that overlap into one.",
    toolchain_says: &[
        "undefined reference to `__fatbinwrap_…'",
        "undefined reference to `nvshmemi_…'",
        "multiple definition of `__cudaRegisterLinkedBinary_…'",
    ],
    wrong: "--- build.sh
nvcc -dc step.cu
nvcc -dlink step.o -o dlink.o
g++ main.cpp dlink.o -o step -L/usr/local/cuda/lib64 -lcudart
--- main.cpp
int main() {}
--- step.cu
__global__ void step() {}
",
    right: "--- build.sh
nvcc -dc step.cu
nvcc -dlink step.o -o dlink.o
g++ main.cpp step.o dlink.o -o step -L/usr/local/cuda/lib64 -lcudart
",
};

pub(super) fn check(context: &Context, step: StepId, outcome: &HostOutcome, claims: &mut Vec<Claim>) {
    let absent = outcome.undefined.iter().filter_map(|undefined| match undefined.need {
        Need::Fatbin { device_link, object } if undefined.certainty == Certainty::Certain => {
            Some((undefined.left_by.unwrap_or(step), device_link, object))
        }
        _ => None,
    });

    let cause = |&(link, device_link, object): &(StepId, StepId, StepId)| {
        (link, device_link, input_with(context, link, object))
    };

    for ((link, device_link, archive), group) in grouped(absent, cause) {
        let objects: Vec<_> = group.into_iter().map(|(.., object)| object).collect();
        claims.push(not_taken(context, link, device_link, archive, &objects));
    }

    for undefined in &outcome.undefined {
        if let (Need::DeviceArchive { device_link, drawn }, Certainty::Certain) =
            (&undefined.need, undefined.certainty)
        {
            claims.extend(archive_not_taken(
                context,
                undefined.left_by.unwrap_or(step),
                *device_link,
                *drawn,
            ));
        }
    }

    let doubled =
        outcome.duplicates.iter().filter_map(|it| match (&it.first.supplier, &it.second.supplier) {
            (&Supplier::Generated(first), &Supplier::Generated(second))
                if it.certainty == Certainty::Certain =>
            {
                Some((first, second))
            }
            _ => None,
        });

    claims.extend(
        grouped(doubled, |pair| *pair).into_iter().filter_map(|(pair, _)| overlap(context, step, pair)),
    );
}

fn not_taken(
    context: &Context,
    link: StepId,
    device_link: StepId,
    archive: Option<usize>,
    objects: &[StepId],
) -> Claim {
    let (output, made) = (context.title(link), context.title(device_link));
    let sources = listed(objects.iter().map(|&object| context.title(object)));
    let own = input_with(context, link, device_link);
    let (rest, remedy) = match archive {
        Some(archive) => {
            let title = context.input_title(link, archive);
            let words =
                own.and_then(|own| context.input_word(link, own)).zip(context.input_word(link, archive));
            let request = words.map(|(word, before)| Request::MoveBefore { step: link, word, before });
            (
                format!("stands after {title}, so ld has already passed what it needs from there"),
                request.map(|it| Remedy::safe(format!("Move {made} before {title}"), vec![it])),
            )
        }
        None => {
            let before = repair::first_archive_word(context, link);
            let inputs =
                grouped(objects.iter().map(|&object| carrier(context, device_link, object)), |it| *it);
            let requests =
                inputs.into_iter().map(|(input, _)| Request::AddInput { step: link, input, before });
            (
                format!("{output} is linked without those objects themselves"),
                Some(Remedy::safe(format!("Add the objects to {output}"), requests.collect())),
            )
        }
    };
    let span = own.map_or(context.command_span(link), |own| context.input_span(link, own));

    let claim = Claim::new(
        &RULE,
        Harm::StopsBuild,
        made.as_str(),
        span,
        format!("{made} is the device link of {sources}, but {rest}"),
    )
    .toolchain_says("undefined reference to `__fatbinwrap_…'")
    .related(context.command_span(device_link), "device-linked here")
    .rests_on(Evidence::Step(device_link))
    .rests_on(Evidence::Step(objects[0]))
    .rests_on(Evidence::Absent {
        link,
        symbol: Symbol::plain("__fatbinwrap"),
        sought: Sought::DeviceLink,
    });
    Claim { remedies: remedy.into_iter().collect(), ..claim }
}

/// A library such as NVSHMEM is given to the device link, and not after its output to the host link.
fn archive_not_taken(context: &Context, link: StepId, device_link: StepId, drawn: usize) -> Option<Claim> {
    let DrawnArchive { library, user } = context.linker.device(device_link)?.drawn.get(drawn)?;
    let own = input_with(context, link, device_link)?;
    let after = context.input_word(link, own)?;
    let (flag, made, output) =
        (format!("-l{}", library.name), context.title(device_link), context.title(link));

    let is_it = |found: &Found| found.library().is_some_and(|it| it.name == library.name);
    let (rest, remedy) = match context.linker.inputs(link).iter().position(is_it) {
        Some(early) => {
            let request = Request::MoveAfter { step: link, word: context.input_word(link, early)?, after };
            (
                format!("{flag} stands before it"),
                Remedy::safe(format!("Move {flag} after {made}"), vec![request]),
            )
        }
        None => {
            let requests = repair::add_device_library(context, link, &provider_of(context, library));
            (
                format!("{output} is linked without {flag}"),
                Remedy::safe(format!("Link {output} with {flag}"), requests),
            )
        }
    };

    let message = format!("{made} takes device code from {}, but {rest}", library.path.file_name());
    let absent = Evidence::Absent { link, symbol: Symbol::plain("__fatbinwrap"), sought: Sought::Anything };
    let claim = Claim::new(&RULE, Harm::StopsBuild, flag.as_str(), context.input_span(link, own), message)
        .toolchain_says("undefined reference to `__fatbinwrap_…'")
        .related(context.command_span(device_link), "device-linked here")
        .rests_on(Evidence::device_need(user.step, need_of(context, *user)?, Certainty::Certain))
        .rests_on(Evidence::Step(device_link))
        .rests_on(absent)
        .remedy(remedy);
    Some(claim)
}

fn provider_of(context: &Context, library: &Library) -> Provider {
    let known = context.toolchain.provider_named(&library.name);
    let plain =
        Provider { name: library.name, title: "", folder: None, cmake: None, role: LibraryRole::Other };
    Provider { folder: Some(library.path.parent()), ..known.unwrap_or(plain) }
}

/// `None` for an object that is listed twice, which is no matter of device links.
fn overlap(context: &Context, link: StepId, (first, second): (StepId, StepId)) -> Option<Claim> {
    let (ours, theirs) = (context.linker.device(first)?, context.linker.device(second)?);
    let shared = ours.registered.iter().filter(|object| theirs.registered.contains(object));
    let sources = listed(shared.map(|&object| context.title(object)));
    let message = format!(
        "the device links of {} and {} both take {sources}, and both are linked into {}",
        context.title(first),
        context.title(second),
        context.title(link)
    );
    let claim = Claim::new(
        &RULE,
        Harm::StopsBuild,
        context.title(second).as_str(),
        context.command_span(link),
        message,
    )
    .toolchain_says("multiple definition of `__cudaRegisterLinkedBinary_…'")
    .rests_on(Evidence::Flags(first, Aspect::Inputs))
    .rests_on(Evidence::Flags(second, Aspect::Inputs))
    .related(context.command_span(first), "one device link")
    .related(context.command_span(second), "the other")
    .note("merge them into one device link");
    Some(claim)
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn the_output_belongs_before_the_archive() {
        let project = Project::new(RULE.wrong).edit(
            "build.sh",
            "g++ main.cpp",
            "ar rcs libstep.a step.o\ng++ main.cpp libstep.a",
        );
        assert!(project.check().only(RULE.name).message.contains("stands after libstep.a"));
        assert!(project.fixed().file("build.sh").contains("dlink.o libstep.a"));
    }

    #[test]
    fn an_object_may_be_in_one_device_link_only() {
        let project = Project::new(RULE.wrong).with(RULE.right).edit(
            "build.sh",
            "g++",
            "nvcc -dlink step.o -o again.o\ng++ again.o",
        );
        assert!(project.check().only(RULE.name).message.contains("both take step.cu"));
    }
}
