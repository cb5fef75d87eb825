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
mod instances;
mod items;
mod lookup;
mod memo;
mod overloads;
mod parse;
mod scopes;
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
use forelink_toolchain::{Toolchain, streams_start};
use rustc_hash::FxHashSet;

use crate::premise::{self, Grounds};
pub use crate::preprocess::HeaderCache;
use crate::preprocess::{self, FileCache, Notes, Setup, Tokens};
use graph::Graph;
pub(crate) use parse::Parsed;
use syntax::{Context, Fragment};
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

/// A source as the host's compiler sees it, or the device's.
struct Pass {
    tokens: Tokens,
    files: Vec<(Arc<Parsed>, Context)>,
}

impl Pass {
    fn new(setup: &Setup, own: Option<Arc<FileCache>>, reader: &Reader) -> Result<Self, Arc<Gap>> {
        let tokens = preprocess::tokens(setup, own, reader)?;
        Ok(Self { files: parse::files_of(&tokens.source, setup.config.language), tokens })
    }

    fn has_same_code(&self, other: &Self) -> bool {
        let counts = |notes: &Notes| (notes.library_includes.len(), notes.unread.len());
        let identity = |(file, context): &(Arc<Parsed>, Context)| (file.digest, *context);
        counts(&self.tokens.notes) == counts(&other.tokens.notes)
            && self.files.iter().map(identity).eq(other.files.iter().map(identity))
    }
}

fn predict(setup: &Setup, reader: &Reader) -> Result<Object, Arc<Gap>> {
    let config = setup.config;
    let own = config.language.is_for_gpu().then(Arc::default);
    let for_host = Pass::new(setup, own.clone(), reader)?;
    let notes = &for_host.tokens.notes;
    let unit = Unit::new(&for_host, setup);
    let mut graph = Graph::new(&unit);
    let mut object = Object::empty(setup.source, config.language);
    host::describe(&mut graph, &mut object);
    add_library_uses(notes, config, &mut object);
    let mut consulted = notes.consulted.clone();
    let may_offload =
        (config.openacc || config.openmp) && unit.files.iter().any(|(file, _)| file.may_offload);

    if config.language.is_for_gpu() || may_offload {
        let own_pass = device_pass(setup, &for_host, own, reader, &mut object, &mut consulted)?;
        object.device = own_pass.unwrap_or_else(|| device::describe(&mut graph));
    }

    if config.language == Language::Hip {
        register_with_hip(&mut object);
    }
    crate::added_calls::add_to(&mut object, config);

    demands::add(notes, &unit, &mut object.demands);
    object.faults.extend(kernel_syntax(&unit));
    object.blind_spots.splice(..0, blind_spots(notes, &unit, setup.cache));
    premise::account_for(&mut object, config, &consulted, &notes.unresolved);
    let mut seen = FxHashSet::default();
    object.blind_spots.retain(|spot| seen.insert((spot.gap.clone(), spot.hides.clone())));
    Ok(object)
}

/// `None` where the device sees the same code as the host.
fn device_pass(
    host: &Setup,
    for_host: &Pass,
    own: Option<Arc<FileCache>>,
    reader: &Reader,
    object: &mut Object,
    consulted: &mut Vec<Name>,
) -> Result<Option<DeviceCode>, Arc<Gap>> {
    let Setup { source, config, toolchain, cache, .. } = *host;
    if !config.language.is_for_gpu() || !for_host.tokens.notes.reads_architecture {
        return Ok(None);
    }

    let usual = if config.language == Language::Hip { USUAL_AMD_ARCHITECTURE } else { DEFAULT_ARCHITECTURE };
    let newest = config.cuda.architectures.last().copied().unwrap_or(usual);
    let setup = Setup::new(source, config, toolchain, cache, Some(newest));
    let for_device = Pass::new(&setup, own, reader)?;
    consulted.extend(&for_device.tokens.notes.consulted);
    if for_device.has_same_code(for_host) {
        return Ok(None);
    }

    let unit = Unit::new(&for_device, &setup);
    let code = device::describe(&mut Graph::new(&unit));
    object.blind_spots.extend(blind_spots(&for_device.tokens.notes, &unit, cache));
    object.demands.versioned = demands::of_device_pass(&unit);
    Ok(Some(code))
}

/// What a source refers to by including a header, or by being CUDA.
fn add_library_uses(notes: &Notes, config: &SourceConfig, object: &mut Object) {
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

    for include in &notes.library_includes {
        if !object.library_headers.iter().any(|(known, _)| *known == include.name) {
            object.library_headers.push((include.name, include.span));
        }
        let streams = streams_start(config).filter(|_| include.name == "iostream");
        let streams = streams.map(|symbol| (symbol, Certainty::Certain));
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

fn blind_spots(notes: &Notes, unit: &Unit, cache: &HeaderCache) -> Vec<BlindSpot> {
    let (mut spots, source) = (notes.blind_spots(cache), unit.source);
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
        let hides = unread.hides.get_or_init(|| preprocess::hidden_names(unread.names.iter().copied()));
        spots.push(BlindSpot { gap, hides: hides.clone() });
    }

    if unit.is_exhausted() {
        let message =
            format!("resolving the names of {} passes the limit of {MAX_STEPS} steps", source.file_name());
        let gap = Gap::new(GapKind::LimitReached, source.file_name(), Span::at(source, 0), message);
        spots.push(BlindSpot { gap: gap.shared(), hides: Hidden::Anything });
    }
    spots
}
