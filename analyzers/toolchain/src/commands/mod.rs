//! What a command does: from its words to steps.

mod archiver;
mod arguments;
mod doubts;
mod effects;
mod flags;
mod host;
mod invocation;
mod launcher;
mod ld;
mod nvcc;
mod offload;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use arguments::Argument;
pub(crate) use flags::Flags;
use forelink_model::{Action, Command, FilePath, Gap, Language, Name, Reader, Step};
use invocation::Invocation;

use crate::drivers::{Kind, classify};
use crate::{Place, Toolchain};

/// What a command does.
#[derive(Clone, Debug, Default)]
pub struct Interpretation {
    /// In order, with `goal`, `configuration` and every `made_by` unset. `gcc a.c b.c` is two compiles with
    /// made-up outputs, and a link whose inputs are those paths. Empty for `gcc --version`.
    pub steps: Vec<Step>,
    pub gaps: Vec<Arc<Gap>>,
    /// Files that it writes and no step stands for: the output of `-E`, `-M` or `-S`.
    pub other_outputs: Vec<FilePath>,
    /// `ar r`, `ar q`: the archive keeps the members that it had, apart from those of the same file name.
    pub extends_archive: bool,
    /// The compiler, where this machine lacks it and the catalog stands in.
    pub absent_compiler: Option<Name>,
}

impl Interpretation {
    fn push(&mut self, command: &Arc<Command>, output: Option<FilePath>, mut action: Action) {
        // The steps of one command share its doubts.
        let doubts =
            self.steps.first().map_or_else(|| doubts::of(command, &action), |first| first.doubts.clone());
        if let Action::Compile(compile) = &mut action
            && !doubts.is_empty()
        {
            Arc::make_mut(&mut compile.config).assumed_macros = doubts::macros_among(&doubts);
        }

        let command = Arc::clone(command);
        self.steps.push(Step {
            command,
            goal: None,
            configuration: None,
            output,
            action,
            faults: Vec::new(),
            doubts,
        });
    }
}

impl Toolchain {
    /// `None` where the program is no compiler, archiver, linker or launcher. An unknown program that is
    /// called like a compiler (`foo -c a.c -o a.o`) is `Vendor::Unknown`, with a gap.
    pub fn interpret(&self, command: &Arc<Command>, reader: &Reader) -> Option<Interpretation> {
        let place = Place { folder: command.folder, environment: &command.environment, reader };
        let program = command.words.first()?;
        let arguments = Argument::all_after(command, 0);
        if let Some(compiler) = self.compiler(program, place) {
            let compiler = self.chosen_by_flag(&compiler, command, place).map_or(compiler, Arc::new);
            let compiler = self.nvcc_behind(&compiler, command, place).map_or(compiler, Arc::new);
            let is_installed =
                compiler.toolkit.as_ref().map_or(compiler.is_installed, |toolkit| toolkit.is_installed);
            let absent_compiler = if is_installed { None } else { Some(compiler.driver.name) };
            let found = match compiler.toolkit {
                Some(toolkit) => nvcc::interpret(self, command, place, &compiler, toolkit, arguments),
                None => host::interpret(Invocation::new(self, command, place, compiler), arguments),
            };
            return Some(Interpretation { absent_compiler, ..found });
        }

        match classify(program.as_str()).map(|named| named.kind) {
            Some(Kind::Archiver) => Some(archiver::interpret(command, &arguments)),
            Some(Kind::Indexer) => Some(Interpretation::default()),
            Some(Kind::Launcher) => Some(launcher::interpret(self, command, place)),
            Some(Kind::Linker) => Some(ld::interpret(self, command, place, arguments)),
            // The recorder has turned its compiles and links into plain commands.
            Some(Kind::Libtool) => Some(Interpretation::default()),
            Some(Kind::Compiler(_)) | None => self.unknown_compiler(command, place, arguments),
        }
    }

    fn unknown_compiler(
        &self,
        command: &Arc<Command>,
        place: Place,
        arguments: Vec<Argument>,
    ) -> Option<Interpretation> {
        let program = command.words.first()?;
        let name = program.as_str().rsplit('/').next()?;
        let language = called_like_compiler(name, &arguments)?;
        let compiler = self.absent_compiler(name, "unknown".into(), language);
        Some(host::interpret(Invocation::new(self, command, place, Arc::new(compiler)), arguments))
    }
}

fn is_named_like_compiler(name: &str) -> bool {
    let endings =
        ["cc", "CC", "++", "cxx", "fc", "f77", "f90", "f95", "fort", "fortran", "frt", "for", "wrapper"];
    endings.iter().any(|ending| name.ends_with(ending))
}

/// The language of a program that is given what only a compiler is given.
fn called_like_compiler(name: &str, arguments: &[Argument]) -> Option<Language> {
    let texts = || arguments.iter().map(|argument| argument.text);
    let output = texts().skip_while(|text| *text != "-o").nth(1);
    let inputs = || texts().filter(|text| !text.starts_with('-') && Some(*text) != output);
    let is_compiling = texts().any(|text| text == "-c");
    if !is_compiling && output.is_none() || crate::drivers::writes_dependencies(name) {
        return None;
    }

    let source =
        inputs().filter(|text| text.contains('.')).find_map(|text| Language::of(FilePath::new(text)));

    let has_compiler_sign = is_named_like_compiler(name)
        || texts()
            .any(|text| ["-I", "-L", "-O2", "-O3", "-std=", "-lm"].iter().any(|flag| text.starts_with(flag)));

    let makes_object = output.is_some_and(|output| output.ends_with(".o"));
    let makes_program =
        output.is_some_and(|output| Language::of(FilePath::new(output)).is_none() && !output.ends_with(".h"));
    let is_like = match source {
        Some(_) if is_compiling => makes_object || has_compiler_sign,
        Some(_) => {
            makes_program
                && has_compiler_sign
                && !texts().any(|text| text.ends_with(".py") || text.ends_with(".pl"))
        }
        None => {
            makes_program
                && inputs().any(|text| text.ends_with(".o"))
                && !name.contains("strip")
                && !name.contains("obj")
        }
    };
    is_like.then_some(source.unwrap_or(Language::C))
}
