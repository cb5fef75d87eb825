//! Writes a change as CMake commands: into one that is there where that fits, and else as a new one.

use forelink_model::{Edit, FilePath, Reader, Span};

use super::style::{Style, quoted};
use super::{Change, Fixer};
use crate::cmake::project::{Project, Site, Target, TargetId, language_named};

/// For a target that a function or loop makes, a command can stand beside the one that makes it, where it serves
/// all targets made there, or after the call or loop. The usual place is the first where only one is made.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Placement {
    Usual,
    Other,
}

/// Where commands about a target go, and what it is called there.
struct Spot<'a> {
    target: &'a Target,
    is_beside: bool,
    anchor: Span,
    name: String,
    style: Style,
}

impl Spot<'_> {
    /// The last command of this name that is sure to run for the target, and for no other.
    fn existing(&self, command: &str) -> Option<&Site> {
        let declared = &self.target.declared;
        self.target.calls.iter().rfind(|site| {
            let is_outermost = site.statement == site.call.span;
            let is_near = self.is_beside
                && site.statement == declared.statement
                && site.call.span.file == declared.call.span.file;
            site.call.name == command
                && (is_outermost || is_near)
                && (!site.is_conditional || declared.is_conditional)
        })
    }

    fn add(&self, command: &str, arguments: &str) -> Edit {
        self.style.command_after(self.anchor, command, arguments)
    }
}

impl Fixer<'_> {
    fn spot(&self, id: TargetId, placement: Placement) -> Option<Spot<'_>> {
        let target = &self.project.targets[id];
        let Site { call, statement, .. } = &target.declared;
        let made_there =
            self.project.targets.iter().filter(|other| other.declared.call.span == call.span).count();
        let is_beside = *statement == call.span || (made_there == 1) == (placement == Placement::Usual);
        let anchor = if is_beside { call.span } else { *statement };
        let style = Style::of(anchor, self.reader)?;
        let name = if is_beside {
            style.text.slice(call.arguments.first()?.span).to_owned()
        } else {
            quoted(&target.name)
        };
        Some(Spot { target, is_beside, anchor, name, style })
    }

    pub(super) fn edits_for(&self, change: &Change, placement: Placement) -> Option<Vec<Edit>> {
        let spot = |target: &TargetId| self.spot(*target, placement);
        Some(match change {
            Change::Text(edit) => vec![edit.clone()],
            Change::Property { target, name, value } => {
                vec![self.set_property(&spot(target)?, name, value)?]
            }
            Change::Library { target, item, package } => {
                let spot = spot(target)?;
                let found = package.as_ref().and_then(|package| self.find_package(&spot, package, item));
                found.into_iter().chain([self.link(&spot, item)?]).collect()
            }
            Change::Requirement { target, command, item } => {
                let spot = spot(target)?;
                vec![self.extend(&spot, command, "PRIVATE ", &quoted(item))?]
            }
            Change::Source { target, path } => vec![self.add_source(&spot(target)?, *path)],
            Change::SourceLanguage { target, path, language } => {
                let spot = spot(target)?;
                let arguments = format!("{} PROPERTIES LANGUAGE {language}", self.spelling(&spot, *path));
                vec![spot.add("set_source_files_properties", &arguments)]
            }
            Change::Preparation { target, command, arguments } => {
                let spot = spot(target)?;
                vec![spot.style.command_before(spot.anchor, command, arguments)]
            }
            Change::Language { target, language } => vec![self.enable_language(&spot(target)?, language)],
        })
    }

    fn spelling(&self, spot: &Spot, path: FilePath) -> String {
        quoted(&path.relative_to(self.project.directories[spot.target.directory].source))
    }

    fn append(&self, site: &Site, text: &str) -> Option<Edit> {
        Some(Style::of(site.call.span, self.reader)?.argument_after(site.call.arguments.last()?.span, text))
    }

    fn set_property(&self, spot: &Spot, name: &str, value: &str) -> Option<Edit> {
        let setters = spot.target.calls.iter().rev().filter(|site| site.call.name.starts_with("set_"));
        let mut pairs = setters.flat_map(|site| site.call.arguments.windows(2));
        if let Some(pair) = pairs.find(|pair| &*pair[0].text == name) {
            return Some(Edit::replace(pair[1].span, value));
        }
        if let Some(site) =
            spot.existing("set_target_properties").filter(|site| site.call.word(1) == "PROPERTIES")
        {
            return self.append(site, &format!("{name} {value}"));
        }

        let text = spot.style.text.as_str().to_ascii_lowercase();
        Some(match text.contains("set_property") && !text.contains("set_target_properties") {
            true => spot.add("set_property", &format!("TARGET {} PROPERTY {name} {value}", spot.name)),
            false => spot.add("set_target_properties", &format!("{} PROPERTIES {name} {value}", spot.name)),
        })
    }

    /// Adds an item to the target's own use of a `target_*` command.
    fn extend(&self, spot: &Spot, command: &str, scope: &str, item: &str) -> Option<Edit> {
        let Some(site) = spot.existing(command) else {
            return Some(spot.add(command, &format!("{} {scope}{item}", spot.name)));
        };
        let mut words = site.call.arguments.iter().rev().map(|argument| &*argument.text);
        let last_scope =
            words.find(|word| word.ends_with("PRIVATE") || word.ends_with("PUBLIC") || *word == "INTERFACE");
        self.append(
            site,
            &if last_scope == Some("INTERFACE") { format!("PRIVATE {item}") } else { item.to_owned() },
        )
    }

    /// One target cannot mix the plain form with `PRIVATE` and its kin.
    fn link(&self, spot: &Spot, item: &str) -> Option<Edit> {
        let others = || {
            self.project.targets.iter().filter(|it| !it.imported).filter_map(|target| target.links_by_keyword)
        };

        let by_keyword = spot
            .target
            .links_by_keyword
            .unwrap_or_else(|| others().any(|it| it) || others().next().is_none());
        let edit = self.extend(
            spot,
            "target_link_libraries",
            if by_keyword { "PRIVATE " } else { "" },
            &quoted(item),
        )?;

        // A new command goes after the others, so that its library follows theirs.
        let last = spot.target.calls.iter().rfind(|site| site.call.name == "target_link_libraries");
        let later = last.filter(|site| {
            !site.is_conditional && site.directory == spot.target.directory && !spot.is_beside
        });

        Some(
            match later.filter(|_| {
                edit.span.file == spot.anchor.file && spot.existing("target_link_libraries").is_none()
            }) {
                Some(site) if site.statement.file == spot.anchor.file => {
                    Edit { span: spot.style.line_end(site.statement), ..edit }
                }
                _ => edit,
            },
        )
    }

    /// `None` where the target's directory has the package already.
    fn find_package(&self, spot: &Spot, package: &str, item: &str) -> Option<Edit> {
        let Site { statement, directory, .. } = spot.target.declared;
        let is_found = self.project.variable(directory, &format!("{package}_FOUND")).is_some();
        let is_for_language = item.rsplit('_').next().and_then(language_named).is_some();
        if is_found && (self.project.target_named(item).is_some() || !is_for_language) {
            return None;
        }

        let arguments = format!("{package} REQUIRED");
        let calls = &self.project.directories[directory].calls;
        let earlier = calls
            .iter()
            .rfind(|site| site.statement.file == statement.file && site.statement.end <= statement.start);
        let style = Style::of(statement, self.reader)?;
        Some(match earlier.filter(|site| site.call.name == "find_package" && !site.is_conditional) {
            Some(site) => style.command_after(site.statement, "find_package", &arguments),
            None => style.command_before(statement, "find_package", &arguments),
        })
    }

    fn add_source(&self, spot: &Spot, path: FilePath) -> Edit {
        let Site { call, statement, .. } = &spot.target.declared;
        let name = self.spelling(spot, path);
        let mut sources = call.arguments.iter().take_while(|argument| &*argument.text != "OPTIONS");
        match sources.by_ref().last().filter(|_| *statement == call.span) {
            Some(last) => spot.style.argument_after(last.span, &name),
            None => spot.add("target_sources", &format!("{} PRIVATE {name}", spot.name)),
        }
    }

    fn enable_language(&self, spot: &Spot, language: &str) -> Edit {
        language_in_project(self.project, language, self.reader)
            .unwrap_or_else(|| spot.style.command_before(spot.anchor, "enable_language", language))
    }
}

/// In the top `project`, since a language serves only the directories below the one that enables it.
pub fn language_in_project(project: &Project, language: &str, reader: &Reader) -> Option<Edit> {
    let site = project.directories[0].calls.iter().find(|site| site.call.name == "project")?;
    let style = Style::of(site.call.span, reader)?;
    let arguments = site.call.arguments.get(1..)?;
    Some(
        match arguments
            .iter()
            .rfind(|it| language_named(&it.text).is_some() || matches!(&*it.text, "LANGUAGES" | "ASM"))
        {
            Some(last) => style.argument_after(last.span, language),
            None if arguments.iter().any(|it| it.text.contains('$') || &*it.text == "NONE") => {
                style.command_after(site.call.span, "enable_language", language)
            }
            // A project that names no language has these two.
            None => {
                style.argument_after(site.call.arguments.last()?.span, &format!("LANGUAGES C CXX {language}"))
            }
        },
    )
}
