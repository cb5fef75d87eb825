//! Object files as ld sees them: what each defines and what it refers to.
//!
//! Relocatable device code shows on the host as two symbols. Each such object X, even one without device
//! code, refers to `__cudaRegisterLinkedBinary_X` and defines `__fatbinwrap_X`. The output of a device link
//! does the reverse for each X that it took. In HIP, only an object with a kernel or a device variable refers
//! to its device link, by `__hip_fatbin`, and nothing refers back.

use std::sync::Arc;

use forelink_model::{
    Binding, Certainty, Compile, Definition, Entity, GpuPlatform, Language, Object, Objects, Reference,
    StepId, Symbol, Vendor,
};
use forelink_toolchain::Library;

use crate::Linker;

const REGISTRATION: &str = "__cudaRegisterLinkedBinary";
const FATBIN: &str = "__fatbinwrap";
/// With a library's name after it, it stands for the fatbins of all that library's members.
pub(crate) const ARCHIVE_FATBIN: &str = "__fatbinwrap_of_lib";
pub(crate) const DEVICE_RUNTIME_FATBIN: &str = "__fatbinwrap_cuda_device_runtime";

/// One object file.
#[derive(Clone, Debug)]
pub enum Unit {
    /// The output of a compile step.
    Object(StepId),
    /// The output of a device link, or of the one that a link's driver runs.
    DeviceLink(StepId),
    /// A prebuilt object, or a member of a prebuilt archive.
    Member(Arc<Library>, u32),
}

/// What defines a symbol.
#[derive(Clone, Debug)]
pub enum Supplier {
    /// An index into the definitions of a compile step's object.
    Object {
        step: StepId,
        definition: u32,
    },
    Library(Arc<Library>),
    /// nvcc's bookkeeping, in the output of this compile or device link.
    Generated(StepId),
    /// The linker itself, or `--defsym`.
    Linker,
}

/// Who refers to a symbol.
#[derive(Clone, Debug)]
pub enum Need {
    /// An index into the references of a compile step's object.
    Reference {
        step: StepId,
        index: u32,
    },
    /// This relocatable object needs a device link.
    Registration(StepId),
    /// A device link took an object, which must then be in the host link too.
    Fatbin {
        device_link: StepId,
        object: StepId,
    },
    /// This device link took code from libcudadevrt.
    DeviceRuntime(StepId),
    /// A device link took code from a prebuilt archive: an index into its outcome's `drawn`.
    DeviceArchive {
        device_link: StepId,
        drawn: usize,
    },
    Member(Arc<Library>, u32),
    /// The start-up code.
    Main,
}

impl Supplier {
    pub fn definition<'a>(&self, objects: &'a Objects) -> Option<(StepId, &'a Definition)> {
        let &Self::Object { step, definition } = self else { return None };
        Some((step, objects.get(step)?.definitions.get(definition as usize)?))
    }
}

impl Need {
    pub fn reference<'a>(&self, objects: &'a Objects) -> Option<(StepId, &'a Reference)> {
        let &Self::Reference { step, index } = self else { return None };
        Some((step, objects.get(step)?.references.get(index as usize)?))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Defined {
    pub symbol: Symbol,
    pub binding: Binding,
    pub certainty: Certainty,
    pub is_data: bool,
    pub supplier: Supplier,
}

#[derive(Clone, Debug)]
pub(crate) struct Wanted {
    pub symbol: Symbol,
    pub certainty: Certainty,
    pub need: Need,
}

/// Whether nvcc compiles relocatable device code here.
pub fn is_relocatable(compile: &Compile) -> bool {
    let config = &compile.config;
    config.cuda.rdc
        && config.vendor == Vendor::Nvcc
        && config.language == Language::Cuda
        && !compile.device.device_only
}

/// Whether clang compiles HIP with `-fgpu-rdc` here.
pub fn is_hip_relocatable(compile: &Compile) -> bool {
    compile.config.cuda.rdc && compile.config.language == Language::Hip && !compile.device.device_only
}

/// How sure it is that an object cannot be linked without a device link.
fn needs_device_link(linker: &Linker, step: StepId) -> Option<Certainty> {
    let compile = linker.plan.step(step).compile()?;
    if !is_hip_relocatable(compile) {
        return is_relocatable(compile).then_some(Certainty::Certain);
    }
    let references = &linker.objects.get(step)?.references;
    references.iter().find(|it| it.symbol.name == "__hipRegisterFatBinary").map(|it| it.certainty)
}

/// Whether nvc, nvc++ or nvfortran puts relocatable device code into this object.
pub fn is_hpc_relocatable(compile: &Compile, object: &Object) -> bool {
    let has_device_code = object.device.offload.is_some() || !object.device.definitions.is_empty();
    compile.config.cuda.rdc && compile.config.vendor == Vendor::NvHpc && has_device_code
}

impl Unit {
    pub fn object(&self) -> Option<StepId> {
        match self {
            Self::Object(step) => Some(*step),
            _ => None,
        }
    }

    pub(crate) fn each_definition(&self, linker: &Linker, mut visit: impl FnMut(Defined)) {
        let generated = |prefix, object, by| Defined {
            symbol: bookkeeping(linker, prefix, object),
            binding: Binding::Strong,
            certainty: Certainty::Certain,
            is_data: false,
            supplier: Supplier::Generated(by),
        };

        match self {
            &Self::Object(step) => {
                let definitions = linker.objects.get(step).into_iter().flat_map(|object| &object.definitions);
                for (index, definition) in
                    definitions.enumerate().filter(|(_, it)| it.binding != Binding::Local)
                {
                    visit(Defined {
                        symbol: definition.symbol,
                        binding: definition.binding,
                        certainty: definition.certainty,
                        is_data: matches!(definition.entity, Entity::Data(_)),
                        supplier: Supplier::Object { step, definition: index as u32 },
                    });
                }
                if linker.plan.step(step).compile().is_some_and(is_relocatable) {
                    visit(generated(FATBIN, step, step));
                }
            }
            &Self::DeviceLink(step) => {
                for &object in linker.device(step).into_iter().flat_map(|outcome| &outcome.registered) {
                    visit(generated(REGISTRATION, object, step));
                }
            }
            Self::Member(library, member) => {
                for export in library.exports(*member) {
                    visit(Defined {
                        symbol: export.symbol,
                        binding: export.binding,
                        certainty: export.certainty,
                        is_data: false,
                        supplier: Supplier::Library(library.clone()),
                    });
                }
            }
        }
    }

    /// Weak references are left out: they neither draw anything in nor fail.
    pub(crate) fn each_reference(&self, linker: &Linker, mut visit: impl FnMut(Wanted)) {
        let certain = |symbol, need| Wanted { symbol, certainty: Certainty::Certain, need };
        match self {
            &Self::Object(step) => {
                let references = linker.objects.get(step).into_iter().flat_map(|object| &object.references);
                for (index, reference) in references.enumerate().filter(|(_, it)| !it.weak) {
                    let need = Need::Reference { step, index: index as u32 };
                    visit(Wanted { symbol: reference.symbol, certainty: reference.certainty, need });
                }
                if let Some(certainty) = needs_device_link(linker, step) {
                    let symbol = bookkeeping(linker, REGISTRATION, step);
                    visit(Wanted { symbol, certainty, need: Need::Registration(step) });
                }
            }
            &Self::DeviceLink(step) => {
                let Some(outcome) = linker.device(step).filter(|it| it.platform == GpuPlatform::Cuda) else {
                    return;
                };
                for &object in &outcome.registered {
                    visit(certain(
                        bookkeeping(linker, FATBIN, object),
                        Need::Fatbin { device_link: step, object },
                    ));
                }
                for (drawn, archive) in outcome.drawn.iter().enumerate() {
                    let symbol = Symbol::plain(format!("{ARCHIVE_FATBIN}{}", archive.library.name).as_str());
                    visit(certain(symbol, Need::DeviceArchive { device_link: step, drawn }));
                }
                if let Some((certainty, _)) = outcome.runtime {
                    let symbol = Symbol::plain(DEVICE_RUNTIME_FATBIN);
                    visit(Wanted { symbol, certainty, need: Need::DeviceRuntime(step) });
                }
            }
            Self::Member(library, member) => {
                for import in library.imports(*member).iter().filter(|import| !import.weak) {
                    visit(certain(import.symbol, Need::Member(library.clone(), *member)));
                }
            }
        }
    }
}

/// The real names hold a hash of the source. The step's number keeps ours apart.
fn bookkeeping(linker: &Linker, prefix: &str, object: StepId) -> Symbol {
    let source = linker.plan.step(object).compile().map_or("", |compile| compile.source.file_name());
    Symbol::plain(format!("{prefix}_{}_{}", object.0, source.replace('.', "_")).as_str())
}
