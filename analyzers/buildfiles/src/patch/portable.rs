//! Names the folders of CUDA and MPI in ways that hold on other machines too.

use forelink_model::{Edit, FilePath, Language, MpiFamily, Span, StepId, Vendor};

use super::change::Change;
use super::flags::driver_of;
use super::list::Dialect;
use super::spelling::{Token, is_plain, literal, reference_to};
use super::{Way, Writer};

/// A package that is installed under one folder: a library of it, and the usual variables for that folder.
struct Package {
    library: &'static str,
    variables: &'static [&'static str],
}

/// From NVIDIA's samples and installation guides, and the module files of the HPC SDK.
const PACKAGES: [Package; 2] = [
    Package {
        library: "cudart",
        variables: &["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDA_DIR", "CUDA_INSTALL_PATH", "CUDADIR"],
    },
    Package { library: "nvshmem_host", variables: &["NVSHMEM_HOME", "NVSHMEM_PREFIX", "NVSHMEM_ROOT"] },
];

/// One way to write `-L` or `-I` and a folder.
pub(super) struct FolderFlag {
    pub token: Token,
    /// The line that gives its variable a default.
    pub definition: Option<Change>,
}

impl Writer<'_> {
    /// Best first. The bare path is there only where no variable serves.
    pub(super) fn folder_flags(&self, step: StepId, option: &str, folder: FilePath) -> Vec<FolderFlag> {
        let command = self.command(step);
        let mut flags = Vec::new();
        if let Some((variable, rest)) = self.variable_above(command.span, folder) {
            let token = Token::Written(format!(
                "{option}{}{rest}",
                reference_to(variable, self.dialect(command.span))
            ));
            flags.push(FolderFlag { token, definition: None });
        }

        let is_project = self.toolchain.is_projects(folder, command.folder)
            || self.plan.steps.iter().any(|step| step.output.is_some_and(|output| output.parent() == folder));
        let path = if is_project { folder.relative_to(command.folder) } else { folder.as_str().to_owned() };
        let bare = FolderFlag { token: Token::Literal(format!("{option}{path}")), definition: None };
        flags.push(self.through_home(step, option, folder).filter(|_| !is_project).unwrap_or(bare));
        flags
    }

    /// Through the package's usual variable, with this machine's folder as no more than its default.
    fn through_home(&self, step: StepId, option: &str, folder: FilePath) -> Option<FolderFlag> {
        let (package, home) = PACKAGES.iter().find_map(|package| {
            let libraries = self.toolchain.provider_named(package.library)?.folder?;
            let is_own = (folder.is_within(libraries) || folder == libraries.parent().join("include"))
                && matches!(libraries.file_name(), "lib" | "lib64");
            (is_own && is_plain(folder.as_str())).then(|| (package, libraries.parent()))
        })?;

        let place = self.rule(step).map_or(self.command(step).span, |rule| rule.place);
        let (text, rest) = (self.reader.read(place.file).ok()?, folder.relative_to(home));
        let named = package.variables.iter().find(|name| text.as_str().contains(*name));
        let variable = named.or(package.variables.first())?;
        if self.dialect(place) == Dialect::Shell {
            let token = Token::Written(format!("{option}${{{variable}:-{home}}}/{rest}"));
            return Some(FolderFlag { token, definition: None });
        }

        // Above all that could use it, and below the file's opening comment.
        let is_set = self.notes.make.assignments.values().any(|own| own.variable == *variable);
        let is_heading = |line: &&str| line.starts_with('#') || line.trim().is_empty();
        let heading: usize = text.as_str().split_inclusive('\n').take_while(is_heading).map(str::len).sum();
        let top = text.as_str()[..heading].rfind("\n\n").map_or(heading, |blank| blank + 2);
        let line = Edit::before(Span::at(place.file, top), format!("{variable} ?= {home}\n"));
        let token = Token::Written(format!("{option}$({variable})/{rest}"));
        Some(FolderFlag { token, definition: (!is_set).then_some(Change::Edit(line)) })
    }

    /// `None` where the words are not `-I` and MPI's folder. Its wrapper knows that folder on every machine.
    pub(super) fn add_mpi_headers(&self, step: StepId, words: &[String]) -> Option<Vec<Way>> {
        let folder = FilePath::new(words.first()?.strip_prefix("-I").filter(|_| words.len() == 1)?);
        let mpi = self.toolchain.mpi_of_folder(folder)?;
        let (command, driver) = (self.command(step), driver_of(self.step(step))?);
        let dialect = self.dialect(command.span);

        let wrapper = |language| {
            let is_wrapper = |&other: &StepId| {
                driver_of(self.step(other)).is_some_and(|it| {
                    it.mpi.is_some() && it.language == language && it.vendor != Vendor::Nvcc
                })
            };
            let own = self.plan.ids().find(is_wrapper).map(|other| self.as_written(other, &[0], dialect));
            own.or_else(|| Some(literal(&[self.toolchain.mpi_wrapper(&mpi, language, self.reader)?])))
        };

        let mut spellings = Vec::new();
        if let Some((variable, rest)) = self.variable_above(command.span, folder) {
            spellings.push(vec![Token::Written(format!("-I{}{rest}", reference_to(variable, dialect)))]);
        }

        let names_host = |word: &str| word.starts_with("-ccbin") || word.starts_with("--compiler-bindir");
        if driver.vendor == Vendor::Nvcc && command.position(names_host).is_none() {
            spellings.extend(wrapper(Language::Cxx).map(|wrapper| [literal(&["-ccbin"]), wrapper].concat()));
        }

        if mpi.family == Some(MpiFamily::OpenMpi) {
            let language = if driver.language == Language::Fortran { driver.language } else { Language::C };
            let query = |wrapper: Vec<Token>| {
                let run = if dialect == Dialect::Make { "shell " } else { "" };
                vec![Token::Written(format!("$({run}{} --showme:compile)", super::spelling::shown(&wrapper)))]
            };
            spellings.extend(wrapper(language).map(query));
        }

        let mut ways = Vec::new();
        for (tokens, extra) in spellings.iter().zip((0..).step_by(40)) {
            ways.extend(
                self.add_flags(step, tokens).into_iter().map(|way| Way { cost: way.cost + extra, ..way }),
            );
        }
        Some(ways)
    }
}
