//! Whole repairs. `-rdc=true` alone is often wrong: the definer needs it too, nvcc's link needs the
//! architecture, and a host compiler's link needs a device link and the device runtime.

use super::platform::is_hip;
use std::collections::BTreeSet;

use forelink_linker::{Found, may_define_on_device};
use forelink_model::{
    Action, DeviceNeedKind, Feature, Language, LibraryRequest, Remedy, Request, StepId, Vendor, WordIndex,
};
use forelink_toolchain::Provider;

use super::definers::{Definers, carrier, device_links_in, input_with};
use super::device_flags;
use crate::Context;
use crate::link::library_request;
use crate::wording::grouped;

/// Turns on relocatable device code for `steps` and for all that they call, with what their links then need.
pub(super) fn enable_rdc(context: &Context, definers: &Definers, steps: &[StepId]) -> Vec<Remedy> {
    let (steps, libraries) = closure(context, definers, steps);
    let lacks_rdc =
        |step: &&StepId| context.plan.step(**step).compile().is_some_and(|it| !it.config.cuda.rdc);
    let switches: Vec<_> = steps.iter().filter(lacks_rdc).map(|&step| switch_on(context, step)).collect();
    let safe = switches.iter().all(|request| matches!(request, Request::Enable { .. }));
    let remedy = |title: &str, requests| Remedy { safe, ..Remedy::safe(title, requests) };

    let links = steps.iter().flat_map(|&step| context.linker.links_of(step));
    if let Some(&like) = steps.first().filter(|&&step| is_hip(context, step)) {
        let mut requests = switches;
        requests
            .extend(BTreeSet::from_iter(links).into_iter().flat_map(|link| hip_link(context, link, like)));
        return vec![Remedy::safe("Compile and link with -fgpu-rdc", requests)];
    }
    if steps.iter().any(|&step| vendor_of(context, step) == Some(Vendor::Llvm)) {
        return Vec::from_iter(with_clang(context, switches, links.collect()));
    }

    let mut whole = switches.clone();
    for (link, _) in grouped(links, |link| *link) {
        whole.extend(prepare_link(context, link, &steps, &libraries));
    }
    let whole: Vec<_> = grouped(whole, Request::clone).into_iter().map(|(request, _)| request).collect();
    let flag_alone = remedy("Compile with -rdc=true", switches);
    if whole.len() == flag_alone.requests.len() {
        return vec![flag_alone];
    }
    vec![remedy("Compile with -rdc=true, and device-link the result", whole), flag_alone]
}

fn vendor_of(context: &Context, step: StepId) -> Option<Vendor> {
    Some(context.plan.step(step).driver()?.vendor)
}

/// What makes a link finish HIP's relocatable code. Only clang can, and only for the architectures that it is given.
pub(super) fn hip_link(context: &Context, link: StepId, like: StepId) -> Vec<Request> {
    let mut requests = Vec::new();
    if context.linker.device(link).is_some() {
        return requests;
    }
    if vendor_of(context, link) != Some(Vendor::Llvm) {
        requests.push(Request::LinkAs { step: link, language: Language::Hip });
    }

    let command = &context.plan.step(link).command;
    for flag in ["-fgpu-rdc", "--hip-link"] {
        if command.position(|word| word == flag).is_none() {
            requests.push(Request::AddFlags { step: link, words: vec![flag.to_owned()] });
        }
    }

    let words = device_flags(context, like).map(|flags| flags.architecture_words.clone()).unwrap_or_default();
    if !words.is_empty() && command.position(|word| word.contains("=gfx")).is_none() {
        requests.push(Request::CopyWords { from: like, words, to: link });
    }
    requests
}

/// clang's relocatable objects are device-linked by clang itself, so each link must be its own, and be told.
fn with_clang(context: &Context, mut requests: Vec<Request>, links: BTreeSet<StepId>) -> Option<Remedy> {
    for link in links {
        if vendor_of(context, link) != Some(Vendor::Llvm) {
            return None;
        }
        requests.push(Request::Enable { step: link, feature: Feature::Rdc });
    }
    Some(Remedy::safe("Compile with -fgpu-rdc, and let clang device-link", requests))
}

/// The steps with the definers of all that they need, and the device libraries that supply the rest.
fn closure(
    context: &Context,
    definers: &Definers,
    steps: &[StepId],
) -> (Vec<StepId>, Vec<(forelink_model::Symbol, Provider)>) {
    let mut steps = steps.to_vec();
    let mut libraries = Vec::new();
    let mut next = 0;

    while let Some(&step) = steps.get(next) {
        next += 1;
        for need in context.objects.get(step).into_iter().flat_map(|object| &object.device.needs) {
            match definers.find(step, need.symbol).filter(|_| need.kind != DeviceNeedKind::StubbedRuntime) {
                Some(definer)
                    if !steps.contains(&definer.step) && share_a_link(context, step, definer.step) =>
                {
                    steps.push(definer.step)
                }
                Some(_) => {}
                None if need.live.is_some() && need.kind == DeviceNeedKind::Call => {
                    let provider = context.toolchain.device_providers(need.symbol).into_iter().next();
                    libraries.extend(provider.map(|provider| (need.symbol, provider)));
                }
                None => {}
            }
        }
    }
    (steps, libraries)
}

fn share_a_link(context: &Context, one: StepId, other: StepId) -> bool {
    let links = context.linker.links_of(one);
    links.is_empty() || context.linker.links_of(other).iter().any(|link| links.contains(link))
}

/// A flag that turns it off has to go, since the last one wins and `-dw` tolerates no other.
fn switch_on(context: &Context, step: StepId) -> Request {
    let command = &context.plan.step(step).command;
    let off = device_flags(context, step).and_then(|flags| flags.rdc_word);
    let word = off.and_then(|word| {
        [word, word + 1].into_iter().find(|&word| turned_on(command.text_of(word)).is_some())
    });
    match word.and_then(|word| Some((word, turned_on(command.text_of(word))?))) {
        Some((word, text)) => Request::ReplaceWord { step, word, text },
        // No build system has a setting of its own for this.
        None if is_hip(context, step) => Request::AddFlags { step, words: vec!["-fgpu-rdc".to_owned()] },
        None => Request::Enable { step, feature: Feature::Rdc },
    }
}

fn turned_on(flag: &str) -> Option<String> {
    match flag {
        "-dw" => Some("-dc".to_owned()),
        "-fno-gpu-rdc" => Some("-fgpu-rdc".to_owned()),
        "--device-w" => Some("--device-c".to_owned()),
        _ if flag.contains("nordc") => Some(flag.replace("nordc", "rdc")),
        _ => flag.strip_suffix("false").map(|start| format!("{start}true")),
    }
}

fn prepare_link(
    context: &Context,
    link: StepId,
    steps: &[StepId],
    libraries: &[(forelink_model::Symbol, Provider)],
) -> Vec<Request> {
    let linked: Vec<_> =
        steps.iter().copied().filter(|&step| input_with(context, link, step).is_some()).collect();
    let Some(&like) = linked.first() else { return Vec::new() };
    let command = &context.plan.step(link).command;

    // The HPC compilers device-link by themselves, unless they are told not to.
    if let Some(word) = command.position(|word| word.starts_with('-') && word.contains("nordc")) {
        return Vec::from_iter(turned_on(command.text_of(word)).map(|text| Request::ReplaceWord {
            step: link,
            word,
            text,
        }));
    }

    if let Some(outcome) = context.linker.device(link) {
        let is_supplied =
            |symbol| outcome.libraries.iter().any(|library| may_define_on_device(library, symbol));
        let is_open = context.linker.blindness(link).is_open();
        let lacking = libraries.iter().filter(|(symbol, _)| !is_open && !is_supplied(*symbol));
        let added = lacking.flat_map(|(_, provider)| add_device_library(context, link, provider));
        return copy_architecture(context, like, link).into_iter().chain(added).collect();
    }

    let Some(&device_link) = device_links_in(context, link).first() else {
        return vec![add_device_link(context, link, like)];
    };

    let absent = linked.iter().filter(|&&step| input_with(context, device_link, step).is_none());
    let mut requests: Vec<_> =
        absent.map(|&step| add_to_device_link(context, device_link, link, step)).collect();

    // Even an unresolved call in dead code draws the device runtime in.
    if device_runtime_input(context, link).is_none() {
        requests
            .extend(context.toolchain.provider_named("cudadevrt").map(|it| add_library(context, link, &it)));
    }
    requests
}

pub(super) fn device_runtime_input(context: &Context, link: StepId) -> Option<usize> {
    context
        .linker
        .inputs(link)
        .iter()
        .position(|found| found.library().is_some_and(|it| it.name == "cudadevrt"))
}

/// Adds a library after the objects and archives of a link or device link.
pub(super) fn add_library(context: &Context, step: StepId, provider: &Provider) -> Request {
    let built = context.plan.step(step).inputs().iter().filter(|input| input.made_by.is_some());
    let after = built.filter_map(|input| input.word).max();
    Request::AddLibrary { step, library: library_request(context, step, provider), after }
}

/// As [`add_library`], followed by the host library that the host code of a device library calls.
pub(super) fn add_device_library(context: &Context, link: StepId, provider: &Provider) -> Vec<Request> {
    let mut requests = vec![add_library(context, link, provider)];
    let host = provider.name.strip_suffix("_device").map(|stem| format!("{stem}_host"));
    let Some(host) = host.and_then(|name| context.toolchain.provider_named(&name)) else { return requests };

    let mut libraries = context.linker.inputs(link).iter().filter_map(Found::library);
    if context.linker.host(link).is_some() && !libraries.any(|library| library.name == host.name) {
        // The first request brings the folder of both.
        if let Request::AddLibrary { step, library, after } = add_library(context, link, &host) {
            requests.push(Request::AddLibrary {
                step,
                library: LibraryRequest { folder: None, ..library },
                after,
            });
        }
    }
    requests
}

/// Gives nvcc's link the architecture of a compile, where it names none itself.
pub(super) fn copy_architecture(context: &Context, from: StepId, to: StepId) -> Option<Request> {
    let words = device_flags(context, from)?.architecture_words.clone();
    let is_nvcc = context.plan.step(to).link().is_none_or(|link| link.driver.vendor == Vendor::Nvcc)
        || is_hip(context, to);
    let is_wanted = is_nvcc && !words.is_empty() && device_flags(context, to)?.architecture_words.is_empty();
    is_wanted.then_some(Request::CopyWords { from, words, to })
}

/// A device link of all the link's CUDA objects. A flag in a shared variable makes each of them relocatable,
/// and nvlink ignores those that are not.
pub(super) fn add_device_link(context: &Context, link: StepId, like: StepId) -> Request {
    let is_cuda =
        |step| context.plan.step(step).compile().is_some_and(|it| it.config.language == Language::Cuda);
    let inputs = context.plan.step(link).inputs().iter().zip(context.linker.inputs(link));
    let with_cuda = inputs
        .filter(|(_, found)| context.linker.units(found).iter().filter_map(|it| it.object()).any(is_cuda));
    let makers = grouped(with_cuda.filter_map(|(input, _)| input.made_by), |maker| *maker);
    Request::AddDeviceLink { link, inputs: makers.into_iter().map(|(maker, _)| maker).collect(), like }
}

/// Gives a device link an object of `link`, or the archive that holds it unless that holds the device link too.
pub(super) fn add_to_device_link(
    context: &Context,
    device_link: StepId,
    link: StepId,
    object: StepId,
) -> Request {
    let archive = carrier(context, link, object);
    let input = if archive == carrier(context, link, device_link) { object } else { archive };
    Request::AddInput { step: device_link, input, before: None }
}

/// The first archive or library after an object, before which the output of a device link belongs.
pub(super) fn first_archive_word(context: &Context, link: StepId) -> Option<WordIndex> {
    let Action::Link(step) = &context.plan.step(link).action else { return None };
    let inputs = step.inputs.iter().zip(context.linker.inputs(link));
    let later = inputs.skip_while(|(_, found)| !matches!(found, Found::Object(_) | Found::Archive(_)));
    later.filter(|(_, found)| !matches!(found, Found::Object(_))).find_map(|(input, _)| input.word)
}
