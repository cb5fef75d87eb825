//! C, C++, CUDA and HIP.
//!
//! A source is preprocessed, and each of its files is parsed into a [`Fragment`] that the header cache shares.
//! Names are then resolved only as far as the code that the compiler would emit reaches.

mod abi;
mod buffers;
mod constants;
mod demands;
mod device;
mod graph;
mod host;
mod items;
mod overloads;
mod parse;
mod syntax;
#[cfg(test)]
mod tests;
mod types;
mod unit;
mod visibility;
mod walk;

use std::sync::Arc;

use forelink_model::{
    Binding, BlindSpot, Certainty, Definition, DeviceCode, DeviceEntity, Entity, FilePath, Gap, GapKind,
    Hidden, Language, Name, Object, Reader, Reference, SourceConfig, SourceFault, Span, Symbol, Vendor,
};
use forelink_toolchain::Toolchain;
use rustc_hash::FxHashSet;

use crate::premise::{self, Grounds};
pub use crate::preprocess::HeaderCache;
use crate::preprocess::{self, Expanded, Setup};
use graph::Graph;
pub(crate) use syntax::Fragment;
use unit::{MAX_STEPS, Unit};

/// What nvcc 12 compiles for, where nothing names an architecture.
const DEFAULT_ARCHITECTURE: u16 = 520;

/// hipcc then asks the machine for its GPU. This is the commonest in clusters.
const USUAL_AMD_ARCHITECTURE: u16 = 0x90a;

pub fn compile(
    source: FilePath,
    config: &SourceConfig,
    toolchain: &Toolchain,
    headers: &HeaderCache,
    reader: &Reader,
) -> Object {
    predict(&Setup::new(source, config, toolchain, headers, None), reader)
        .unwrap_or_else(|gap| Object::unknown(source, config.language, gap))
}

fn predict(setup: &Setup, reader: &Reader) -> Result<Object, Arc<Gap>> {
    let config = setup.config;
    let (expanded, macros) = preprocess::tokens(setup, reader)?;
    let unit = Unit::new(&expanded, &macros, setup);
    let mut graph = Graph::new(&unit);
    let mut object = Object::empty(setup.source, config.language);
    host::describe(&mut graph, &mut object);
    add_library_uses(&expanded, config, &mut object);
    let mut consulted = expanded.all_consulted();
    let may_offload =
        (config.openacc || config.openmp) && unit.files.iter().any(|(file, _)| file.may_offload);

    if config.language.is_for_gpu() || may_offload {
        let own_pass = device_pass(setup, &expanded, reader, &mut object, &mut consulted)?;
        object.device = own_pass.unwrap_or_else(|| device::describe(&mut graph));
    }

    if config.language == Language::Hip {
        register_with_hip(&mut object);
    }
    crate::added_calls::add_to(&mut object, config);

    demands::add(&expanded, &unit, &mut object.demands);
    object.faults.extend(kernel_syntax(&unit));
    object.blind_spots.splice(..0, blind_spots(&expanded, &unit, setup.source));
    premise::account_for(&mut object, config, &consulted, &expanded.all_unresolved());
    let mut seen = FxHashSet::default();
    object.blind_spots.retain(|spot| seen.insert((spot.gap.clone(), spot.hides.clone())));
    Ok(object)
}

/// `None` where the device sees the same code as the host.
fn device_pass(
    host: &Setup,
    for_host: &Expanded,
    reader: &Reader,
    object: &mut Object,
    consulted: &mut Vec<Name>,
) -> Result<Option<DeviceCode>, Arc<Gap>> {
    let Setup { source, config, toolchain, cache, .. } = *host;
    if !config.language.is_for_gpu() || !for_host.files().iter().any(|file| file.reads_architecture) {
        return Ok(None);
    }

    let usual = if config.language == Language::Hip { USUAL_AMD_ARCHITECTURE } else { DEFAULT_ARCHITECTURE };
    let newest = config.cuda.architectures.last().copied().unwrap_or(usual);
    let setup = Setup::new(source, config, toolchain, cache, Some(newest));
    let (expanded, macros) = preprocess::tokens(&setup, reader)?;
    consulted.extend(expanded.all_consulted());
    if expanded.has_same_code(for_host) {
        return Ok(None);
    }

    let unit = Unit::new(&expanded, &macros, &setup);
    let code = device::describe(&mut Graph::new(&unit));
    object.blind_spots.extend(blind_spots(&expanded, &unit, source));
    object.demands.versioned = demands::of_device_pass(&unit);
    Ok(Some(code))
}

/// What a source refers to by including a header, or by being CUDA.
fn add_library_uses(expanded: &Expanded, config: &SourceConfig, object: &mut Object) {
    let mut implicit = Vec::new();
    if config.language == Language::Cuda {
        let start = Span::at(object.source, 0);
        implicit.push((
            Symbol::plain("__cudaRegisterFatBinary"),
            Name::from(object.source.file_name()),
            start,
            Grounds::FIRM,
        ));
        // From CUDA 13 on, a kernel's stub has a guarded static variable.
        let is_guarded = config.cuda.version.is_some_and(|version| version.major >= 13);
        let is_stub =
            |each: &&Definition| matches!(each.entity, Entity::Kernel(_)) && each.binding == Binding::Strong;
        let stub = object.definitions.iter().find(is_stub).filter(|_| is_guarded);
        if let Some(stub) = stub {
            let grounds = Grounds { certainty: stub.certainty, premise: stub.premise };
            implicit.push((Symbol::plain("__cxa_guard_acquire"), stub.written, stub.span, grounds));
        }
    }

    for include in expanded.files().into_iter().flat_map(|file| &file.library_includes) {
        if !object.library_headers.iter().any(|(known, _)| *known == include.name) {
            object.library_headers.push((include.name, include.span));
        }
        // From GCC 13 on, the library initialises the streams itself.
        let starts_streams =
            include.name == "iostream" && config.compiler_version.is_none_or(|version| version.major < 13);
        let streams = starts_streams.then(|| (Symbol::plain("_ZNSt8ios_base4InitC1Ev"), Certainty::Certain));
        for (symbol, certainty) in include.references.iter().copied().chain(streams) {
            implicit.push((
                symbol,
                include.name,
                include.span,
                Grounds { certainty, premise: include.premise },
            ));
        }
    }

    for (symbol, written, span, Grounds { certainty, premise }) in implicit {
        if !object.references.iter().any(|known| known.symbol == symbol) {
            let reference = host::reference(symbol, written, span, Entity::Procedure(None));
            object.references.push(Reference { implicit: true, certainty, premise, ..reference });
        }
    }
}

/// Unlike nvcc, clang calls the runtime only for a file that has a kernel or a device variable.
fn register_with_hip(object: &mut Object) {
    let registered = object.device.definitions.iter().filter(|it| it.kind != DeviceEntity::Function);
    let Some(first) = registered.min_by_key(|it| (it.binding != Binding::Strong, it.premise.is_some()))
    else {
        return;
    };

    // A template or a static one is registered only if it is used.
    let certainty = if first.binding == Binding::Strong { Certainty::Certain } else { Certainty::Maybe };
    let symbol = Symbol::plain("__hipRegisterFatBinary");
    let reference = host::reference(symbol, first.symbol.name, first.span, Entity::Procedure(None));
    object.references.push(Reference { implicit: true, certainty, premise: first.premise, ..reference });
}

/// The first construct that stops a compiler which does not know CUDA.
fn kernel_syntax(unit: &Unit) -> Option<SourceFault> {
    // CUDA's headers define its qualifiers away for a host compiler, and may declare `threadIdx`.
    let stops = |construct: Name| match construct.as_str() {
        "<<<" => true,
        _ if unit.lacks_header || unit.config.has_unknown_flags => false,
        "threadIdx" | "blockIdx" => unit.entries(construct).is_empty() && !unit.macros.headers.has_library(),
        _ => !unit.macros.headers.has_library(),
    };
    let knows_cuda = matches!(unit.config.vendor, Vendor::NvHpc | Vendor::Unknown);
    let constructs = unit.files.iter().flat_map(|(file, _)| &file.kernel_syntax);
    let token = constructs
        .filter(|token| !knows_cuda && stops(token.text))
        .min_by_key(|token| (token.premise.is_some(), !token.is("<<<")))?;
    Some(SourceFault::KernelSyntax { construct: token.text, span: token.span, premise: token.premise })
}

fn blind_spots(expanded: &Expanded, unit: &Unit, source: FilePath) -> Vec<BlindSpot> {
    let mut spots = expanded.blind_spots();
    // Such a macro asks a library in a single header for its definitions, or a test framework for `main`.
    let asks_for_code = |name: &str| {
        ["_IMPLEMENTATION", "_IMPLEMENT", "_MAIN", "_TEST_MODULE"].iter().any(|end| name.ends_with(end))
    };
    if unit.lacks_header && unit.macros.names().any(|name| asks_for_code(&name)) {
        spots.iter_mut().for_each(|spot| spot.hides = Hidden::Anything);
    }

    for unread in unit.files.iter().flat_map(|(file, _)| &file.unread).filter(|unread| unread.may_define) {
        let gap = match &unit.absent_header {
            Some(header) if unread.is_like_macro => Arc::clone(header),
            _ => {
                let message = format!("this declaration {}, so what it defines is unknown", unread.reason);
                Gap::new(GapKind::UnparsedSource, unread.span.file.file_name(), unread.span, message).shared()
            }
        };
        spots.push(BlindSpot { gap, hides: preprocess::hidden_names(unread.names.iter().copied()) });
    }

    if unit.is_exhausted() {
        let message =
            format!("resolving the names of {} passes the limit of {MAX_STEPS} steps", source.file_name());
        let gap = Gap::new(GapKind::LimitReached, source.file_name(), Span::at(source, 0), message);
        spots.push(BlindSpot { gap: gap.shared(), hides: Hidden::Anything });
    }
    spots
}
