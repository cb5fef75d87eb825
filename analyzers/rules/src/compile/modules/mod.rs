//! Which compile writes each Fortran module, and whether its users find it there in time.

pub(super) mod duplicate;
pub(super) mod foreign;
pub(super) mod not_found;
pub(super) mod order;
mod precedence;

use forelink_model::{Compile, FilePath, Language, Mention, Name, StepId, Vendor};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::certainty::Claim;

/// A compile that writes a module.
#[derive(Clone, Copy)]
struct Writer {
    step: StepId,
    module: Mention,
    folder: FilePath,
}

/// A `use` of a module that another source must supply.
#[derive(Clone, Copy)]
struct Use<'a> {
    step: StepId,
    compile: &'a Compile,
    module: Mention,
}

type Writers = FxHashMap<Name, Vec<Writer>>;

pub(super) fn check(context: &Context) -> Vec<Claim> {
    let (mut writers, mut uses) = (Writers::default(), Vec::new());
    for step in context.plan.ids() {
        let Some(compile) =
            context.plan.step(step).compile().filter(|it| it.config.language == Language::Fortran)
        else {
            continue;
        };
        let Some(object) = context.objects.get(step) else { continue };

        for &module in &object.demands.modules_written {
            writers.entry(module.name).or_default().push(Writer {
                step,
                module,
                folder: compile.module_folder,
            });
        }
        // Cray's compiler keeps modules in the objects themselves.
        if !matches!(compile.config.vendor, Vendor::Unknown | Vendor::Cray) {
            uses.extend(object.demands.modules_read.iter().map(|&module| Use { step, compile, module }));
        }
    }

    let (mut claims, mut reached, mut unreached) =
        (duplicate::check(context, &writers), Vec::new(), Vec::new());
    for used in uses {
        let all = writers.get(&used.module.name).map_or(&[][..], Vec::as_slice);
        let searched: Vec<_> =
            all.iter().filter(|writer| used.searches(context, writer.folder)).map(|it| it.step).collect();
        if searched.is_empty() {
            unreached.push((used, all));
        } else {
            reached.push((used, searched));
        }
    }

    claims.extend(not_found::check(context, &unreached));
    claims.extend(order::check(context, &reached));
    claims
}

impl Use<'_> {
    /// The folders in which the compiler looks for it.
    fn folders(&self, context: &Context) -> impl Iterator<Item = FilePath> {
        let own = [
            context.plan.step(self.step).command.folder,
            self.compile.module_folder,
            self.compile.source.parent(),
        ];
        own.into_iter().chain(self.compile.config.include_folders.iter().copied())
    }

    fn searches(&self, context: &Context, folder: FilePath) -> bool {
        self.folders(context).any(|searched| searched == folder)
            || self
                .folders(context)
                .any(|searched| context.files.real(searched) == context.files.real(folder))
    }

    /// A submodule's parent is read from a `.smod`.
    fn file_name(&self) -> String {
        let name = self.module.name;
        if name.contains('@') { format!("{name}.smod") } else { format!("{name}.mod") }
    }

    /// A module file that is there before the build starts.
    fn on_disk(&self, context: &Context) -> Option<FilePath> {
        let name = self.file_name();
        self.folders(context).map(|folder| folder.join(&name)).find(|&path| context.files.is_file(path))
    }

    fn toolchain_says(&self) -> String {
        format!(
            "Fatal Error: Cannot open module file '{}' for reading at (1): No such file or directory",
            self.file_name()
        )
    }
}

/// Whether two objects end up in one program or library.
fn share_a_link(context: &Context, one: StepId, other: StepId) -> bool {
    let links = context.linker.links_of(one);
    context.linker.links_of(other).iter().any(|link| links.contains(link))
}
