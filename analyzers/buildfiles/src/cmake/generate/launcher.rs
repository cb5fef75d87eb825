//! Programs that a project puts before its compiler: `RULE_LAUNCH_COMPILE`, `<LANG>_COMPILER_LAUNCHER` and those of links.

use forelink_model::{Command, Doubt, Gap, GapKind, Language, Word};

use super::Generator;
use super::expression::Stage;
use crate::cmake::language::values;
use crate::cmake::project::{TargetId, language_name};
use crate::recorder::{Recorder, is_transparent_launcher, program_name};
use crate::shell::{self, Place};
use crate::traced::Traced;

impl Generator<'_, '_> {
    /// The words that stand before a target's compiler, or before its linker.
    pub(super) fn launcher(&self, id: TargetId, language: Language, stage: Stage) -> Vec<Word> {
        let (rule, tool) = if stage == Stage::Compile {
            ("RULE_LAUNCH_COMPILE", "COMPILER")
        } else {
            ("RULE_LAUNCH_LINK", "LINKER")
        };
        let target = &self.project.targets[id];
        let directories =
            self.project.lineage(target.directory).map(|it| &self.project.directories[it].properties);
        let mut owners =
            [&target.properties].into_iter().chain(directories).chain([&self.project.properties]);

        // Whether a cache is installed changes nothing, so no doubt about it may reach the command.
        let outer = self.doubt.take();
        let mut words = self.flags(owners.find_map(|properties| properties.get(rule)));
        let listed =
            self.list(id, &format!("{}_{tool}_LAUNCHER", language_name(language)), self.context(id, stage));
        words.extend(listed.iter().map(Traced::to_word));
        self.doubt.replace(outer);

        words.retain(|word| !values::is_false(word.as_str()));
        words
    }
}

/// What really runs when `launcher` is given `command`.
pub(super) fn launched(recorder: &mut Recorder, launcher: &[Word], mut command: Command) -> Command {
    let Some(program) = launcher.first().filter(|_| !is_harmless(launcher)) else { return command };
    let words = [launcher, &command.words].concat();
    let mut started = shell::tools_started_by(recorder, &words, &Place::of(&command));
    // An unknown program with a compiler's arguments passes for a compiler itself.
    started.retain(|tool| program.text != tool.text_of(0));
    if started.len() == 1
        && let Some(only) = started.pop()
    {
        let doubt = only.doubt.or(program.doubt.clone());
        return Command { words: only.words, environment: only.environment, doubt, ..command };
    }

    let name = program_name(program.as_str());
    let message = format!("the launcher `{name}` was not followed, and may change the compiler or its flags");
    let gap = Gap::new(GapKind::CommandNotRun, name, program.span().unwrap_or(command.span), message);
    command.doubt = command.doubt.or(Some(Doubt::Assumed(gap.likely().shared())));
    command
}

/// Caches, and what only measures.
fn is_harmless(launcher: &[Word]) -> bool {
    launcher.iter().any(|word| {
        let is_unknown_cache = word.is_unknown() && word.as_str().to_ascii_lowercase().contains("cache");
        is_unknown_cache
            || is_transparent_launcher(word)
            || matches!(program_name(word.as_str()), "time" | "ctest")
    })
}
