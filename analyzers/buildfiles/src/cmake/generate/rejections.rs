//! Mistakes in a target at which CMake, or every command that it writes, stops.

use forelink_model::{BuildFault, Edit, Language, Patch, Span};

use super::Generator;
use super::expression::Stage;
use super::sources::Sources;
use crate::cmake::fix::{Style, language_in_project};
use crate::cmake::language::values;
use crate::cmake::modules;
use crate::cmake::project::{Kind, TargetId, language_name, language_named};

/// The namespaces of imported targets that only one of CMake's own modules fills, with that module.
const NAMESPACES: [(&str, &str); 7] = [
    ("CUDA", "CUDAToolkit"),
    ("MPI", "MPI"),
    ("OpenMP", "OpenMP"),
    ("OpenACC", "OpenACC"),
    ("BLAS", "BLAS"),
    ("LAPACK", "LAPACK"),
    ("Threads", "Threads"),
];

fn patch(title: String, edit: Option<Edit>) -> Option<Patch> {
    Some(Patch { title, edits: vec![edit?] })
}

impl Generator<'_, '_> {
    pub(super) fn faults(&self, id: TargetId, sources: &Sources) -> Vec<BuildFault> {
        let is_certain = self.project.is_fully_read && self.project.targets[id].doubt.is_none();
        if !is_certain {
            return sources.faults.clone();
        }
        let mut faults = self.nothing_to_compile(id, sources).map_or(sources.faults.clone(), |it| vec![it]);
        faults.extend(self.missing_targets(id));
        let languages: std::collections::BTreeSet<_> =
            sources.compiled.iter().map(|it| it.language).collect();
        faults.extend(languages.into_iter().filter_map(|language| self.flags_as_list(id, language)));
        faults
    }

    fn enabling(&self, language: Language) -> Option<Patch> {
        let name = language_name(language);
        let edit = language_in_project(self.project, name, self.recorder.borrow().reader);
        patch(format!("Enable {name} in project()"), edit)
    }

    fn command_before(&self, id: TargetId, name: &str, arguments: &str) -> Option<Patch> {
        let statement = self.project.targets[id].declared.statement;
        let style = Style::of(statement, self.recorder.borrow().reader)?;
        patch(format!("Add {name}({arguments})"), Some(style.command_before(statement, name, arguments)))
    }

    /// Every source is in a language that is not enabled.
    fn nothing_to_compile(&self, id: TargetId, sources: &Sources) -> Option<BuildFault> {
        let target = &self.project.targets[id];
        let &BuildFault::LanguageNotEnabled { source, span, language, .. } = sources.faults.first()? else {
            return None;
        };

        let is_empty = sources.compiled.is_empty() && sources.objects.is_empty() && sources.doubt.is_empty();
        // An archive may lend its language, and even `main`.
        let is_archive = |other: &TargetId| self.project.targets[*other].kind == Kind::Static;
        if !is_empty
            || target.properties.get("LINKER_LANGUAGE").is_some()
            || self.providers(id, self.context(id, Stage::Link)).iter().any(is_archive)
                && target.kind != Kind::Executable
        {
            return None;
        }

        Some(BuildFault::Syntax {
            span,
            message: format!(
                "CMake skips {}, because the language {} is not enabled, so {} has nothing to compile",
                source.file_name(),
                language_name(language),
                target.name
            ),
            toolchain_says: format!("Cannot determine link language for target \"{}\".", target.name),
            repair: self.enabling(language),
        })
    }

    fn missing_targets(&self, id: TargetId) -> Vec<BuildFault> {
        let target = &self.project.targets[id];
        let linked = target.properties.get("LINK_LIBRARIES").into_iter().flat_map(values::items);
        let missing =
            linked.filter(|it| it.doubt().is_none() && self.project.target_named(it.as_str()).is_none());
        let faults = missing.filter_map(|item| {
            let (name, span) = (item.as_str(), item.to_word().span()?);
            let (why, repair) = self.why_missing(id, name, span)?;
            Some(BuildFault::Syntax {
                span,
                message: format!("there is no target `{name}`: {why}"),
                toolchain_says: format!(
                    "Target \"{}\" links to: {name} but the target was not found.",
                    target.name
                ),
                repair,
            })
        });
        faults.collect()
    }

    fn why_missing(&self, id: TargetId, name: &str, span: Span) -> Option<(String, Option<Patch>)> {
        let (namespace, member) = name.split_once("::").filter(|_| !name.contains(['<', '>']))?;
        let &(namespace, package) = NAMESPACES.iter().find(|(it, _)| it.eq_ignore_ascii_case(namespace))?;
        let names = || self.project.targets.iter().map(|target| target.name.as_str());
        if let Some(right) = names().find(|other| other.eq_ignore_ascii_case(name)) {
            let is_as_written = self.recorder.borrow().reader.read(span.file).ok()?.slice(span) == name;
            let edit = is_as_written.then(|| Edit::replace(span, right));
            return Some((
                format!("it is spelt `{right}`"),
                patch(format!("Replace {name} with {right}"), edit),
            ));
        }

        let calls = self.project.directories.iter().flat_map(|directory| &directory.calls);
        let searched: Vec<_> =
            calls.filter(|it| it.call.name == "find_package").map(|it| it.call.word(0)).collect();

        // Another package may look for this one, as many do for threads.
        let may_bring_it = |other: &&str| {
            package == "Threads" || *other == "NVSHMEM" || modules::find_module(other).is_none()
        };
        if searched.iter().any(may_bring_it) {
            return None;
        }

        let language =
            member.strip_prefix(namespace).and_then(|rest| language_named(rest.strip_prefix('_')?));
        if let Some(language) = language.filter(|it| !it.is_for_gpu() && !self.project.languages.contains(it))
        {
            let why = format!("the language {} is not enabled", language_name(language));
            return Some((why, self.enabling(language)));
        }

        let is_searched = searched.contains(&package)
            || package == "BLAS" && searched.contains(&"LAPACK")
            || names().any(|other| other.split_once("::").is_some_and(|(it, _)| it == namespace));
        (!is_searched).then(|| {
            let repair = self.command_before(id, "find_package", &format!("{package} REQUIRED"));
            (format!("find_package({package}) is not called"), repair)
        })
    }

    /// The variable goes into the command as it is, so the shell ends the command at a list's semicolon.
    fn flags_as_list(&self, id: TargetId, language: Language) -> Option<BuildFault> {
        let name = format!("CMAKE_{}_FLAGS", language_name(language));
        let flags = self.project.variable(self.project.targets[id].directory, &name)?;
        if flags.doubt().is_some() || flags.as_str().contains(['"', '\'', '\\', '`', '$']) {
            return None;
        }
        let span = values::items(flags).skip(1).find_map(|item| item.to_word().span())?;
        let arguments = format!("REPLACE \";\" \" \" {name} \"${{{name}}}\"");
        Some(BuildFault::Syntax {
            span,
            message: format!("{name} is a list, not a string, so the compile command ends at its first `;`"),
            toolchain_says: "fatal error: no input files".into(),
            repair: self.command_before(id, "string", &arguments),
        })
    }
}
