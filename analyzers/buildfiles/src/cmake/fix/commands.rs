//! Writes a change as CMake commands: into one that is there where that fits, and else as a new one.

use forelink_model::{Edit, FilePath, Language, Name, Reader, Span};

use super::style::{Style, quoted, quoted_item};
use super::{Change, Fixer};
use crate::cmake::language::syntax::Invocation;
use crate::cmake::project::{Project, Site, Target, TargetId, language_named};

/// For a target that a function or loop makes, a command can stand beside the one that makes it, where it serves
/// all targets made there, or after the call or loop. The usual place is the first where only one is made.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Placement {
    Usual,
    Other,
    /// In a branch of the project's own, which the fault is under.
    Branch(Span),
    /// In a new `if` with this test.
    Block(Name),
}

/// Where commands about a target go, and what it is called there.
pub(super) struct Spot<'a> {
    pub target: &'a Target,
    pub placement: Placement,
    is_beside: bool,
    /// The command after which new ones go.
    pub anchor: Span,
    name: String,
    pub style: Style,
    /// The commands of the branch that it is in.
    neighbours: Vec<std::sync::Arc<Invocation>>,
}

impl Spot<'_> {
    /// The last command of this name that is sure to run for the target, and for no other.
    fn existing(&self, command: &str) -> Option<&Site> {
        self.target.calls.iter().rfind(|site| site.call.name == command && self.runs_with(site))
    }

    fn runs_with(&self, site: &Site) -> bool {
        let declared = &self.target.declared;
        let is_outermost = site.statement == site.call.span;
        let is_near = self.is_beside
            && site.statement == declared.statement
            && site.call.span.file == declared.call.span.file;

        match self.placement {
            Placement::Block(_) => false,
            Placement::Branch(_) => self.neighbours.iter().any(|call| call.span == site.call.span),
            _ => (is_outermost || is_near) && (!site.is_conditional || declared.is_conditional),
        }
    }

    fn is_guarded(&self) -> bool {
        matches!(self.placement, Placement::Branch(_) | Placement::Block(_))
    }

    /// Whether the target is yet to be made there.
    fn is_early(&self) -> bool {
        let declared = self.target.declared.statement;
        self.anchor.file == declared.file && self.anchor.end <= declared.start
    }

    pub fn add(&self, command: &str, arguments: &str) -> Edit {
        self.style.command_after(self.anchor, command, arguments)
    }

    /// A command that names the target, and so cannot precede it.
    fn add_for_target(&self, command: &str, arguments: &str) -> Option<Edit> {
        (!self.is_early()).then(|| self.add(command, arguments))
    }

    /// A command that must precede the target.
    fn prepare(&self, command: &str, arguments: &str) -> Option<Edit> {
        match self.placement {
            Placement::Branch(_) if self.is_early() => {
                Some(self.style.command_before(self.neighbours.first()?.span, command, arguments))
            }
            Placement::Branch(_) => None,
            Placement::Block(_) => {
                Some(self.style.command_before(self.target.declared.statement, command, arguments))
            }
            _ => Some(self.style.command_before(self.anchor, command, arguments)),
        }
    }
}

impl Fixer<'_> {
    fn spot(&self, id: TargetId, placement: Placement) -> Option<Spot<'_>> {
        let target = &self.project.targets[id];
        let Site { call, statement, .. } = &target.declared;
        let is_only_one =
            || self.project.targets.iter().filter(|it| it.declared.call.span == call.span).count() == 1;
        let is_beside = match placement {
            Placement::Branch(branch) => *statement == call.span && branch.file == statement.file,
            Placement::Block(_) => *statement == call.span,
            _ => *statement == call.span || is_only_one() == (placement == Placement::Usual),
        };

        let mut neighbours = Vec::new();
        let anchor = match placement {
            Placement::Branch(branch) => {
                neighbours = self.commands_in(branch);
                neighbours.last()?.span
            }
            // After the target's other commands, so that a library follows theirs.
            Placement::Block(_) => {
                let own = target
                    .calls
                    .iter()
                    .filter(|it| !it.is_conditional && it.statement.file == statement.file);
                own.map(|site| site.statement).max().unwrap_or(*statement)
            }
            _ if is_beside => call.span,
            _ => *statement,
        };

        let style = Style::of(anchor, self.reader)?;
        let name = if is_beside {
            style.text.slice(call.arguments.first()?.span).to_owned()
        } else {
            quoted(&target.name)
        };
        Some(Spot { target, placement, is_beside, anchor, name, style, neighbours })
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
            Change::Package { target, package } => {
                Vec::from_iter(self.find_package(&spot(target)?, package, ""))
            }
            Change::Requirement { target, command, item } => {
                let spot = spot(target)?;
                vec![self.extend(&spot, command, "PRIVATE ", &quoted_item(item))?]
            }
            Change::Source { target, path } => vec![self.add_source(&spot(target)?, *path)?],
            Change::SourceLanguage { target, path, language } => {
                let spot = spot(target)?;
                let arguments = format!("{} PROPERTIES LANGUAGE {language}", self.spelling(&spot, *path));
                vec![spot.add("set_source_files_properties", &arguments)]
            }
            Change::Preparation { target, command, arguments } => {
                vec![spot(target)?.prepare(command, arguments)?]
            }
            Change::Language { target, language } => vec![self.enable_language(&spot(target)?, language)?],
        })
    }

    fn spelling(&self, spot: &Spot, path: FilePath) -> String {
        quoted(&path.relative_to(self.project.directories[spot.target.directory].source))
    }

    fn append(&self, call: &Invocation, text: &str) -> Option<Edit> {
        Some(Style::of(call.span, self.reader)?.argument_after(call.arguments.last()?.span, text))
    }

    /// The last of `commands` that fills a list which one of the target's commands named `users` takes whole.
    fn list_for<'c>(
        &self,
        spot: &Spot,
        users: &[&str],
        commands: &'c [std::sync::Arc<Invocation>],
    ) -> Option<&'c Invocation> {
        let sites = spot.target.calls.iter().chain([&spot.target.declared]);
        let sites: Vec<_> = sites.filter(|site| users.contains(&site.call.name.as_str())).collect();

        let fills_one = |call: &&Invocation| {
            let variable = match (call.name.as_str(), call.word(0)) {
                ("list", "APPEND") => call.word(1),
                ("set", variable) => variable,
                _ => return false,
            };
            let reference = format!("${{{variable}}}");
            let takes_it = |site: &&Site| {
                let is_later = site.statement.file != call.span.file || site.statement.start >= call.span.end;
                is_later && site.call.arguments.iter().skip(1).any(|argument| *argument.text == reference)
            };
            let is_plain = call.arguments.iter().all(|it| !matches!(&*it.text, "CACHE" | "PARENT_SCOPE"));
            is_plain && sites.iter().any(takes_it)
        };
        commands.iter().map(|call| &**call).rfind(fills_one)
    }

    fn set_property(&self, spot: &Spot, name: &str, value: &str) -> Option<Edit> {
        let setters = spot.target.calls.iter().rev().filter(|site| site.call.name.starts_with("set_"));
        let setters = setters.filter(|site| !spot.is_guarded() || spot.runs_with(site));
        let mut pairs = setters.flat_map(|site| site.call.arguments.windows(2));
        if let Some(pair) = pairs.find(|pair| &*pair[0].text == name) {
            return Some(Edit::replace(pair[1].span, value));
        }
        if let Some(site) =
            spot.existing("set_target_properties").filter(|site| site.call.word(1) == "PROPERTIES")
        {
            return self.append(&site.call, &format!("{name} {value}"));
        }

        let text = spot.style.text.as_str().to_ascii_lowercase();
        match text.contains("set_property") && !text.contains("set_target_properties") {
            true => {
                spot.add_for_target("set_property", &format!("TARGET {} PROPERTY {name} {value}", spot.name))
            }
            false => spot
                .add_for_target("set_target_properties", &format!("{} PROPERTIES {name} {value}", spot.name)),
        }
    }

    /// Adds an item to the target's own use of a `target_*` command.
    fn extend(&self, spot: &Spot, command: &str, scope: &str, item: &str) -> Option<Edit> {
        let Some(site) = spot.existing(command) else {
            return spot.add_for_target(command, &format!("{} {scope}{item}", spot.name));
        };
        let mut words = site.call.arguments.iter().rev().map(|argument| &*argument.text);
        let last_scope =
            words.find(|word| word.ends_with("PRIVATE") || word.ends_with("PUBLIC") || *word == "INTERFACE");
        self.append(
            &site.call,
            &if last_scope == Some("INTERFACE") { format!("PRIVATE {item}") } else { item.to_owned() },
        )
    }

    /// One target cannot mix the plain form with `PRIVATE` and its kin.
    fn link(&self, spot: &Spot, item: &str) -> Option<Edit> {
        if let Some(list) = self.list_for(spot, &["target_link_libraries"], &spot.neighbours) {
            return self.append(list, &quoted_item(item));
        }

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
            &quoted_item(item),
        )?;

        // A new command goes after the others, so that its library follows theirs.
        let last = spot.target.calls.iter().rfind(|site| site.call.name == "target_link_libraries");
        let later = last.filter(|site| {
            !site.is_conditional
                && site.directory == spot.target.directory
                && !spot.is_beside
                && !spot.is_guarded()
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

    fn add_source(&self, spot: &Spot, path: FilePath) -> Option<Edit> {
        let Site { call, statement, .. } = &spot.target.declared;
        let name = self.spelling(spot, path);

        // A list of this target's sources is where its author would look for the new one.
        let unconditional =
            (spot.placement == Placement::Usual).then(|| self.commands_in(Span::at(statement.file, 0)));
        let mut commands = unconditional.unwrap_or_else(|| spot.neighbours.clone());
        let is_kin = |text: &str| Language::of(path.parent().join(text)) == Language::of(path);
        commands.retain(|it| spot.is_guarded() || it.arguments.iter().any(|argument| is_kin(&argument.text)));
        if let Some(list) = self.list_for(spot, &[call.name.as_str(), "target_sources"], &commands) {
            return self.append(list, &name);
        }

        let last = call.arguments.iter().take_while(|argument| &*argument.text != "OPTIONS").last();
        match last.filter(|_| *statement == call.span && !spot.is_guarded()) {
            Some(last) => Some(spot.style.argument_after(last.span, &name)),
            None => self.extend(spot, "target_sources", "PRIVATE ", &name),
        }
    }

    fn enable_language(&self, spot: &Spot, language: &str) -> Option<Edit> {
        let in_project = language_in_project(self.project, language, self.reader);
        in_project
            .filter(|_| spot.placement == Placement::Usual)
            .or_else(|| spot.prepare("enable_language", language))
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
