//! What stops CMake while it configures: a package or a CMake that this machine lacks, and links in two forms.

use forelink_model::{Doubt, Edit, FileKind, FilePath, Name, ObstacleKind, Patch, Span, Version};

use super::Call;
use super::call::Sections;
use crate::cmake::language::Interpreter;
use crate::cmake::language::policies::Policy;
use crate::cmake::modules;
use crate::targets::TargetId;

/// An obstacle that counts if this run of the configuration is the one that is kept.
pub struct Met {
    pub kind: ObstacleKind,
    pub span: Span,
    pub doubts: Vec<Doubt>,
    pub repairs: Vec<Patch>,
}

/// How a target was first linked.
#[derive(Clone)]
pub struct LinkForm {
    has_keyword: bool,
    span: Span,
    /// Where a keyword would go.
    after_name: Option<Span>,
    doubt: Option<Doubt>,
}

impl Interpreter<'_, '_> {
    fn meet(&mut self, kind: ObstacleKind, span: Span, earlier: Option<Doubt>, repairs: Vec<Patch>) {
        let doubts =
            [self.assumed.clone(), self.project.doubt.clone(), earlier].into_iter().flatten().collect();
        self.outcome.obstacles.push(Met { kind, span, doubts, repairs });
    }

    /// The folder that holds the modules of this machine's CMake, and its version.
    pub fn installed_cmake(&self) -> Option<(FilePath, Version)> {
        let (toolchain, reader) = (self.recorder.toolchain, self.recorder.reader);
        let program = toolchain.which("cmake", self.place()).filter(|_| toolchain.probes())?;
        let shared = reader.real(program).parent().parent().join("share");

        let listing = reader.list(shared);
        let versions =
            listing.iter().filter_map(|(name, _)| Some((name.strip_prefix("cmake-")?.parse().ok()?, name)));
        versions.max().map(|(version, name)| (shared.join(name), version))
    }

    /// The project asks for a newer CMake than the one that it was taken to be.
    pub fn note_newer_cmake(&mut self, needed: Version) {
        let tool = Name::from("CMake");
        match self.installed_cmake() {
            Some((_, installed)) if self.recorder.toolchain.is_here() => {
                self.meet(ObstacleKind::OldTool { tool, needed, installed }, self.span(), None, Vec::new());
            }
            Some(_) => self.outcome.taken_on_trust.push(Name::from(&format!("{tool} {needed}"))),
            None => {}
        }
    }

    /// A required package was not found by the search that forelink models, which is narrower than CMake's.
    pub fn note_required_package(&mut self, call: &Call, sections: &Sections) {
        let name = call.text(0);
        if !self.recorder.toolchain.is_here()
            || self.may_find(name, sections) && !self.lacks_known_package(name)
        {
            return;
        }

        // What was not read may have set the package's folder.
        let unread = self.project.opaque_dependency.clone().map(Doubt::Unknown);
        let kind = ObstacleKind::AbsentPackage { name: name.into() };
        self.meet(kind, self.span(), call.doubt().or(unread), Vec::new());
    }

    fn may_find(&self, name: &str, sections: &Sections) -> bool {
        let (toolchain, reader) = (self.recorder.toolchain, self.recorder.reader);
        let Some((own, _)) = self.installed_cmake() else { return true };

        let is_modelled = modules::find_module(name).is_some() || modules::sign_of_unmodelled(name).is_some();
        let has_module = reader.is_file(own.join(&format!("Modules/Find{name}.cmake")));
        // The built-in module leaves some variants of HDF5 to the real one.
        let is_variant = name == "HDF5" && toolchain.installed_header_folder("hdf5.h").is_some();
        if has_module && !is_modelled && self.has_trace_of(name)
            || is_variant
            || sections.has("NAMES")
            || self.is_on("CMAKE_TOOLCHAIN_FILE")
        {
            return true;
        }

        // From "Config Mode Search Procedure" in the manual of find_package.
        let path = self.project.environment.get("PATH").unwrap_or_default().split(':');
        let mut prefixes: Vec<_> =
            path.filter(|bin| bin.starts_with('/')).map(|bin| FilePath::new(bin).parent()).collect();
        prefixes.extend(["/usr/local", "/usr", "/opt"].map(FilePath::new));
        prefixes.extend(self.prefixes(name));

        let below = ["", "lib", "lib64", "share", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"];
        let folders = prefixes.iter().flat_map(|prefix| below.map(|it| prefix.join(it)));
        let lower = name.to_lowercase();
        folders.flat_map(|folder| [folder, folder.join("cmake")]).any(|folder| {
            let listing = reader.list(folder);
            let named = listing
                .iter()
                .filter(|(it, kind)| *kind == FileKind::Folder && it.to_lowercase().starts_with(&lower));
            let mut inside = named.flat_map(|(it, _)| self.recorder.walk(folder.join(it), 4));
            inside.any(|(file, ..)| {
                file.file_name().to_lowercase().replace('-', "") == format!("{lower}config.cmake")
            })
        })
    }

    /// CMake's own modules are not followed, so one may succeed where any program, header or library starts alike.
    fn has_trace_of(&self, package: &str) -> bool {
        let (toolchain, reader) = (self.recorder.toolchain, self.recorder.reader);
        let start: String = package.to_lowercase().chars().take(4).collect();

        let path = self.project.environment.get("PATH").unwrap_or_default().split(':');
        let mut folders: Vec<_> = path.filter(|bin| bin.starts_with('/')).map(FilePath::new).collect();
        folders.extend(toolchain.system_include_folders().iter().chain(toolchain.system_library_folders()));

        let has_one = |&folder: &FilePath| {
            reader.list(folder).iter().any(|(name, _)| name.to_lowercase().contains(&start))
        };
        folders.iter().any(has_one) || !self.prefixes(package).is_empty()
    }

    /// Whether this is the build machine, and lacks a package for which the catalog would stand in.
    pub fn lacks_known_package(&self, name: &str) -> bool {
        let toolchain = self.recorder.toolchain;
        let is_chosen = |variables: &[&str]| variables.iter().any(|variable| self.is_on(variable));
        toolchain.is_here()
            && match name {
                "CUDA" | "CUDAToolkit" => {
                    toolchain.cuda_toolkit(self.place()).is_stand_in
                        && !is_chosen(&["CUDAToolkit_ROOT", "CUDA_TOOLKIT_ROOT_DIR", "CMAKE_CUDA_COMPILER"])
                }
                "MPI" => {
                    toolchain.which("mpicc", self.place()).is_none()
                        && !is_chosen(&[
                            "MPI_HOME",
                            "MPI_C_COMPILER",
                            "MPI_CXX_COMPILER",
                            "MPI_Fortran_COMPILER",
                        ])
                        && self.prefixes(name).is_empty()
                }
                _ => false,
            }
    }

    /// Notes the form of a `target_link_libraries`, which must be that of the target's earlier ones.
    pub fn note_link_form(&mut self, call: &Call, target: TargetId, keyword: Option<&str>) {
        let is_library =
            |word: &&crate::traced::Traced| !word.is_empty() && word.as_str().contains(char::is_lowercase);
        if !call.from(1).iter().any(|word| is_library(&word)) {
            return;
        }

        let is_written = self.site.call.name == call.name;
        let form = LinkForm {
            has_keyword: keyword.is_some_and(|keyword| keyword != "LINK_INTERFACE_LIBRARIES"),
            span: self.span(),
            after_name: self
                .site
                .call
                .arguments
                .first()
                .filter(|_| is_written)
                .map(|name| name.span.at_end()),
            doubt: self.assumed.clone().or(call.doubt().filter(|doubt| matches!(doubt, Doubt::Assumed(_)))),
        };
        let first = self.outcome.link_forms.entry(target).or_insert_with(|| form.clone()).clone();
        if first.has_keyword == form.has_keyword || !self.is_new(Policy::ONE_LINK_FORM) {
            return;
        }

        // The plain form passes its libraries on, as PUBLIC does. Nothing links to a program.
        let is_program = self.project.targets[target].kind == crate::targets::Kind::Executable;
        let scope = if is_program { "PRIVATE" } else { "PUBLIC" };
        let plain = if form.has_keyword { &first } else { &form };
        let repair = plain.after_name.map(|place| Patch {
            title: format!("Add {scope} to target_link_libraries"),
            edits: vec![Edit::after(place, format!(" {scope}"))],
        });

        let (target, earlier) = (self.project.targets[target].name, first.span);
        let kind =
            ObstacleKind::MixedLinkForms { target, earlier, is_earlier_with_keyword: first.has_keyword };
        self.meet(kind, form.span, first.doubt.or(form.doubt), Vec::from_iter(repair));
    }
}
