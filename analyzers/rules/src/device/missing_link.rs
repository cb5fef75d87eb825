use super::platform::is_hip;
use std::collections::BTreeSet;

use forelink_linker::{HostOutcome, Need, Undefined};
use forelink_model::{Aspect, Certainty, Remedy, Request, Rule, StepId, Symbol, Vendor};

use super::definers::{device_links_in, input_with};
use super::{is_about_device_link, is_relocatable_by, repair, undefined};
use crate::Context;
use crate::certainty::{Claim, Evidence, Harm, Sought};
use crate::wording::{grouped, listed};

pub(super) static RULE: Rule = Rule {
    name: "device/missing-device-link",
    summary: "An object with relocatable device code reaches the host link without a device link",
    explanation: "Every object that is compiled with `-rdc=true` or `-dc`, even one without device code, needs a \
device link. nvcc runs one whenever it links. gcc, gfortran, MPI wrappers and `ar` never do: run `nvcc -dlink` on all \
such objects, and link its output as well as the objects, before any archive that holds them.\n\nCMake adds a device \
link for a target with `CUDA_SEPARABLE_COMPILATION`, and for one that links a separable static library. It adds none \
for a raw `-rdc=true`, for an OBJECT library, or in a directory where CUDA is not enabled; \
`CUDA_RESOLVE_DEVICE_SYMBOLS` asks for one. A plain static library between the program and the CUDA library receives \
the device link itself, too early on the link line, unless that property is `OFF` on it.\n\nHIP's objects \
from `-fgpu-rdc` are device-linked by hipcc or clang, under `-fgpu-rdc --hip-link`.",
    toolchain_says: &[
        "undefined reference to `__cudaRegisterLinkedBinary_…'",
        "undefined reference to `__hip_fatbin'",
    ],
    wrong: "--- build.sh
nvcc -dc step.cu
g++ step.o -o step -L/usr/local/cuda/lib64 -lcudart
--- step.cu
__global__ void step() {}
int main() { step<<<1, 1>>>(); }
",
    right: "--- build.sh
nvcc -dc step.cu
nvcc -dlink step.o -o dlink.o
g++ step.o dlink.o -o step -L/usr/local/cuda/lib64 -lcudart
",
};

/// Why no device link of a link has taken an object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cause {
    /// This device link has, but it is in an archive that ld has already passed.
    Passed(StepId),
    /// A device link has, but the link does not name its output.
    NotLinked,
    /// This device link is in the link, and was not given the object.
    Partial(StepId),
    /// The driver's own device link does not read this input.
    Unseen(usize),
    Absent,
}

pub(super) fn check(context: &Context, step: StepId, outcome: &HostOutcome, claims: &mut Vec<Claim>) {
    let is_library = context.plan.step(step).link().is_some_and(|link| link.shared);
    // A library that nothing links fails only when it is loaded, so no other step would report it.
    let is_last = is_library && outcome.undefined.is_empty() && context.linker.users(step).is_empty();
    let undefined = if is_last { &outcome.unresolved } else { &outcome.undefined };
    let objects = undefined.iter().filter_map(|undefined| match undefined.need {
        Need::Registration(object) if undefined.certainty == Certainty::Certain => {
            Some((undefined.left_by.unwrap_or(step), object))
        }
        _ => None,
    });

    for ((link, cause), group) in grouped(objects, |&(link, object)| (link, cause(context, link, object))) {
        let objects: Vec<_> = group.into_iter().map(|(_, object)| object).collect();
        let mut claim = match is_hip(context, objects[0]) {
            true => hip_claim(context, link, &objects),
            false => claim(context, link, cause, &objects),
        };
        if is_last {
            claim =
                Claim { harm: Harm::MayMisbehave, ..claim }.note("the library links, and then fails to load");
        }
        claims.push(claim);
    }
    claims.extend(prebuilt(context, step, outcome));
}

fn cause(context: &Context, link: StepId, object: StepId) -> Cause {
    let present = device_links_in(context, link);
    if let Some(passed) = present.iter().copied().find(|&it| takes(context, it, object)) {
        return Cause::Passed(passed);
    }

    let is_nvcc = context.plan.step(link).link().is_some_and(|link| link.driver.vendor == Vendor::Nvcc);
    if let Some(input) =
        input_with(context, link, object).filter(|_| is_nvcc && context.linker.device(link).is_some())
    {
        return Cause::Unseen(input);
    }

    match (spare_for(context, link, object), present.first()) {
        (Some(_), _) => Cause::NotLinked,
        (None, Some(&partial)) => Cause::Partial(partial),
        (None, None) => Cause::Absent,
    }
}

fn takes(context: &Context, device_link: StepId, object: StepId) -> bool {
    context.linker.host(device_link).is_none()
        && context.linker.device(device_link).is_some_and(|it| it.registered.contains(&object))
}

/// A device link of the object that was made for this link, and that would clash with none of those in it.
fn spare_for(context: &Context, link: StepId, object: StepId) -> Option<StepId> {
    let mut device_links = context.linker.links_of(object).into_iter();
    device_links.find(|&device_link| takes(context, device_link, object) && fits(context, link, device_link))
}

/// Whether all that a device link has taken is in the link, and in no device link there.
fn fits(context: &Context, link: StepId, device_link: StepId) -> bool {
    let mut taken = context.linker.device(device_link).into_iter().flat_map(|outcome| &outcome.registered);
    let present = device_links_in(context, link);
    taken.all(|&object| {
        input_with(context, link, object).is_some() && !present.iter().any(|&it| takes(context, it, object))
    })
}

fn claim(context: &Context, link: StepId, cause: Cause, objects: &[StepId]) -> Claim {
    let (output, first) = (context.title(link), objects[0]);
    let driver = context.plan.step(link).link().map(|link| &link.driver);
    let add_new = Remedy::safe(
        format!("Add a device link to {output}"),
        vec![repair::add_device_link(context, link, first)],
    );
    let (rest, mut remedies) = match cause {
        Cause::Passed(device_link) => {
            let archive = input_with(context, link, device_link).unwrap_or_default();
            let title = context.input_title(link, archive);
            let rest =
                format!("its device link is in {title}, which ld has already passed when it is needed");
            (rest, vec![add_new, link_directly(context, link, &[device_link].into())])
        }
        Cause::NotLinked => {
            let spare: BTreeSet<_> = objects.iter().filter_map(|&it| spare_for(context, link, it)).collect();
            let names = listed(spare.iter().map(|&it| context.title(it)));
            let what = if spare.len() == 1 { "its device link" } else { "their device links" };
            let rest = format!("{output} is linked without {names}, the output of {what}");
            (rest, vec![link_directly(context, link, &spare), add_new])
        }
        Cause::Partial(device_link) => {
            let requests = grouped(
                objects.iter().map(|&it| repair::add_to_device_link(context, device_link, link, it)),
                Request::clone,
            );
            let remedy = Remedy::safe(
                format!("Add it to {}", context.title(device_link)),
                requests.into_iter().map(|(it, _)| it).collect(),
            );
            (
                format!("is left out of the device link that makes {}", context.title(device_link)),
                vec![remedy, add_new],
            )
        }
        Cause::Unseen(input) => (
            format!(
                "nvcc's device link does not read {} as it is given here",
                context.input_title(link, input)
            ),
            undefined::name_plainly(context, link, input).into_iter().collect(),
        ),
        Cause::Absent => (
            format!("{} links {output} without a device link", driver.map_or("", |it| it.name.as_str())),
            vec![add_new],
        ),
    };
    if driver.is_some_and(|driver| driver.vendor == Vendor::NvHpc) && cause == Cause::Absent {
        remedies.insert(
            0,
            Remedy::safe(
                "Link with -cuda",
                vec![Request::AddFlags { step: link, words: vec!["-cuda".into()] }],
            ),
        );
    }
    let sources = listed(objects.iter().map(|&object| context.title(object)));
    let verb = if objects.len() == 1 { "is" } else { "are" };
    let (span, other) = match cause {
        Cause::Partial(device_link) => (context.command_span(device_link), Some(context.command_span(link))),
        _ => (context.command_span(link), None),
    };
    let message = format!("{sources} {verb} compiled as relocatable device code, but {rest}");
    let file =
        context.plan.step(first).compile().map_or("", |compile| compile.source.file_name()).replace('.', "_");
    let rdc_word = super::device_flags(context, first).and_then(|flags| flags.rdc_word);
    let compiled_at =
        rdc_word.map_or(context.command_span(first), |word| context.plan.step(first).command.span_of(word));

    let mut claim = Claim::new(&RULE, Harm::StopsBuild, context.title(first).as_str(), span, message)
        .toolchain_says(format!("undefined reference to `__cudaRegisterLinkedBinary_…_{file}_…'"))
        .related(compiled_at, "made relocatable here")
        .rests_on(is_relocatable_by(context, first).unwrap_or(Evidence::Step(first)))
        .rests_on(Evidence::Absent {
            link,
            symbol: Symbol::plain("__cudaRegisterLinkedBinary"),
            sought: Sought::DeviceLink,
        })
        .rests_on(Evidence::Lacks(link, &["-cuda", "-Mcuda", "-rdc", "-dlink"]));

    if let Cause::Partial(device_link) = cause {
        claim = claim.rests_on(Evidence::Flags(device_link, Aspect::Inputs));
    }
    if let Some(linked_at) = other {
        claim = claim.related(linked_at, format!("{output} is linked here"));
    }
    Claim { remedies, ..claim }
}

fn hip_claim(context: &Context, link: StepId, objects: &[StepId]) -> Claim {
    let (first, output) = (objects[0], context.title(link));
    let driver = context.plan.step(link).driver();
    let rest = match driver.filter(|driver| driver.vendor != Vendor::Llvm) {
        Some(other) => format!("{} links {output}, and does no device link", other.name),
        None => format!("{output} is linked without -fgpu-rdc --hip-link"),
    };
    let sources = listed(objects.iter().map(|&object| context.title(object)));
    let message = format!(
        "{sources} {} compiled with -fgpu-rdc, but {rest}",
        if objects.len() == 1 { "is" } else { "are" }
    );

    let requests = repair::hip_link(context, link, first);
    let safe = !requests.iter().any(|request| matches!(request, Request::LinkAs { .. }));
    Claim::new(&RULE, Harm::StopsBuild, context.title(first).as_str(), context.command_span(link), message)
        .toolchain_says("undefined reference to `__hip_fatbin'")
        .related(context.command_span(first), "made relocatable here")
        .rests_on(is_relocatable_by(context, first).unwrap_or(Evidence::Step(first)))
        .rests_on(Evidence::Absent {
            link,
            symbol: Symbol::plain("__hip_fatbin"),
            sought: Sought::DeviceLink,
        })
        .rests_on(Evidence::Lacks(link, &["-fgpu-rdc"]))
        .remedy(Remedy { safe, ..Remedy::safe("Link with -fgpu-rdc --hip-link", requests) })
}

fn link_directly(context: &Context, link: StepId, device_links: &BTreeSet<StepId>) -> Remedy {
    let before = repair::first_archive_word(context, link);
    let requests = device_links.iter().map(|&input| Request::AddInput { step: link, input, before });
    let names = listed(device_links.iter().map(|&it| context.output_name(it)));
    Remedy::safe(format!("Add {names} to {}", context.title(link)), requests.collect())
}

/// A prebuilt archive with relocatable code, in a link that has no device link at all.
fn prebuilt(context: &Context, link: StepId, outcome: &HostOutcome) -> Option<Claim> {
    let is_member = |it: &&Undefined| {
        matches!(it.need, Need::Member(..)) && is_about_device_link(it) && it.certainty == Certainty::Certain
    };
    let undefined = outcome.undefined.iter().find(is_member)?;
    let has_one = context.linker.device(link).is_some() || !device_links_in(context, link).is_empty();
    if has_one || undefined.left_by.is_some() {
        return None;
    }

    let input = undefined.input?;
    let library = context.input_title(link, input);
    let message = format!(
        "{library} holds relocatable device code, but {} is linked without a device link",
        context.title(link)
    );
    let claim =
        Claim::new(&RULE, Harm::StopsBuild, library.as_str(), context.input_span(link, input), message)
            .rests_on(Evidence::Word(link, context.input_word(link, input).unwrap_or(0)))
            .rests_on(Evidence::Absent { link, symbol: undefined.symbol, sought: Sought::Anything })
            .toolchain_says(format!("undefined reference to `{}'", undefined.symbol))
            .note(format!("let nvcc link, or give {library} to `nvcc -dlink` and link its output too"));
    Some(claim)
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn a_device_link_that_exists_is_linked_and_not_made_again() {
        let project = Project::new(RULE.wrong).with(RULE.right).edit("build.sh", "step.o dlink.o", "step.o");
        assert!(project.check().only(RULE.name).message.contains("without dlink.o"));
        assert_eq!(project.fixed().file("build.sh").matches("-dlink").count(), 1);
    }

    #[test]
    fn a_library_that_nothing_links_fails_when_it_is_loaded() {
        let project = Project::new(RULE.wrong)
            .with("--- build.sh\nnvcc -Xcompiler -fPIC -dc step.cu\ng++ -shared step.o -o libstep.so\n");
        let seen = project.check().only(RULE.name);
        assert_eq!((seen.severity.as_str(), seen.breaks.as_str()), ("warning", "run"));
    }
}
