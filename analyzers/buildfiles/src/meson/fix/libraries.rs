//! Adds libraries as Meson's authors do: by a dependency that the project already has, or by a new one.

use forelink_model::{FilePath, Language, LibraryRequest, StepId};
use forelink_toolchain::LibraryRole;

use super::render::quoted;
use super::{AS_PLAIN_FLAGS, Way, Writer};
use crate::meson::project::{Dependency, language_name};
use crate::targets::TargetId;

/// What a new `dependency()` or `find_library()` costs beyond a variable that is there.
const NEW_SEARCH: u32 = 12;

impl Writer<'_> {
    pub(super) fn add_library(&self, step: StepId, library: &LibraryRequest) -> Option<Vec<Way>> {
        let (id, target) = self.target_of(step)?;
        let (name, flag) = (library.name.as_str(), format!("-l{}", library.name));
        let file = format!("/lib{name}.");
        let provides = |it: &Dependency| {
            it.usage.flags.link.iter().any(|word| word.as_str() == flag || word.as_str().contains(&file))
        };
        let mut ways = self.add_known(id, provides);

        let role = self.toolchain.provider_named(name).map(|provider| provider.role);
        let with = |keyword: &str, value: &str| Some(format!("{keyword}: {value}"));
        match role {
            Some(LibraryRole::OpenMp) => ways.extend(self.add_package(id, "openmp", None, |_| true)),
            Some(LibraryRole::Mpi(language)) => {
                let arguments = with("language", &quoted(language_name(language)));
                ways.extend(
                    self.add_package(id, "mpi", arguments, |it| it.usage.languages.contains(&language)),
                );
            }
            Some(LibraryRole::Gpu | LibraryRole::CudaRuntime) => {
                let modules =
                    with("modules", &format!("[{}]", quoted(name))).filter(|_| !name.starts_with("cudart"));
                ways.extend(self.add_package(id, "cuda", modules, |_| name.starts_with("cudart")));
            }
            _ if name == "pthread" => ways.extend(self.add_package(id, "threads", None, |_| true)),
            _ if library.folder.is_none() => {
                let compiler = self.bindings_before(id).find(|it| it.is_compiler && !it.is_conditional);
                let language = language_name(target.languages.first().copied().unwrap_or(Language::C));
                let compiler = compiler.map_or_else(
                    || format!("meson.get_compiler('{language}')"),
                    |it| it.variable.to_string(),
                );
                ways.extend(self.add_search(id, &format!("{compiler}.find_library({})", quoted(name))));
            }
            _ => {}
        }

        // A package's own file says where this machine keeps it.
        let place = forelink_toolchain::Place {
            folder: target.folder,
            environment: &self.build.plan.step(step).command.environment,
            reader: self.reader,
        };
        // The catalog stands in for a file that is absent, which shows nothing about the package's name.
        let is_there =
            |(folder, _): (FilePath, String)| self.reader.is_file(folder.join(&format!("{name}.pc")));
        if self.toolchain.pkg_config_file(name, place).is_some_and(is_there) {
            ways.extend(
                self.add_search(id, &format!("dependency({})", quoted(name)))
                    .into_iter()
                    .map(|it| Way { cost: it.cost - 1, ..it }),
            );
        }

        let folder = library.folder.map(|folder| self.folder_flag(id, folder));
        if folder != Some(None) {
            let items: Vec<_> = folder.flatten().into_iter().chain([quoted(&flag)]).collect();
            ways.extend(
                self.add_to(id, "link_args", &items, &flag)
                    .into_iter()
                    .map(|it| Way { cost: it.cost + AS_PLAIN_FLAGS, ..it }),
            );
        }
        Some(ways)
    }

    pub(super) fn add_library_folder(&self, step: StepId, folder: FilePath) -> Option<Vec<Way>> {
        let (id, target) = self.target_of(step)?;
        Some(self.add_to(
            id,
            "link_args",
            &[self.folder_flag(id, folder)?],
            &format!("-L{}", folder.relative_to(target.folder)),
        ))
    }

    /// `None` for a folder of this machine, which no build file should name.
    fn folder_flag(&self, id: TargetId, folder: FilePath) -> Option<String> {
        let root = self.project.packages[self.project.targets[id].package].root;
        folder
            .is_within(root)
            .then(|| format!("'-L' + meson.project_source_root() / {}", quoted(&folder.relative_to(root))))
    }

    /// One of the dependencies that Meson finds by a name of its own.
    pub(super) fn add_package(
        &self,
        id: TargetId,
        name: &str,
        arguments: Option<String>,
        suits: impl Fn(&Dependency) -> bool,
    ) -> Vec<Way> {
        let mut ways = self.add_known(id, |dependency| dependency.name == name && suits(dependency));
        let arguments: Vec<_> = [quoted(name)].into_iter().chain(arguments).collect();
        ways.extend(self.add_search(id, &format!("dependency({})", arguments.join(", "))));
        ways
    }

    fn add_search(&self, id: TargetId, call: &str) -> Vec<Way> {
        let ways = self.add_to(id, "dependencies", &[call.to_owned()], call);
        ways.into_iter().map(|way| Way { cost: way.cost + NEW_SEARCH, ..way }).collect()
    }

    /// By each variable that holds a dependency which suits.
    fn add_known(&self, id: TargetId, suits: impl Fn(&Dependency) -> bool) -> Vec<Way> {
        let mut ways = Vec::new();
        for binding in self.bindings_before(id) {
            if binding.dependency.is_some_and(|it| {
                suits(&self.project.dependencies.0[it])
                    && !self.project.targets[id].dependencies.contains(&it)
            }) {
                let name = binding.variable.to_string();
                ways.extend(
                    self.add_to(id, "dependencies", std::slice::from_ref(&name), &name).into_iter().take(1),
                );
            }
        }
        ways
    }
}
