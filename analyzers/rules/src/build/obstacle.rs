//! What stops the build tool itself, before any compiler can.

use forelink_model::{Absence, Obstacle, ObstacleKind, Rule};
use forelink_toolchain::software;

use super::{not_installed, syntax};
use crate::Context;
use crate::certainty::{Caveat, Claim, Evidence, Harm};

pub(super) static NO_RULE: Rule = Rule {
    name: "build/no-rule",
    summary: "Make needs a file that does not exist, and that no rule makes",
    explanation: "An object is listed and its source is gone, has moved, or differs in letter case, which macOS forgives \
and Linux does not. Where the meant file is plain, the fix names it or adds a `VPATH`.\n\nA file that something unread may \
fetch or generate is a gap and no finding.",
    toolchain_says: &["make: *** No rule to make target '…', needed by '…'.  Stop."],
    wrong: "--- Makefile
swing: main.o Euler.o
\tgcc -o $@ $^
--- main.c
int step(void);
int main(void) { return step(); }
--- euler.c
int step(void) { return 0; }
",
    right: "--- Makefile
swing: main.o euler.o
\tgcc -o $@ $^
",
};

pub(super) static NO_FOLDER: Rule = Rule {
    name: "build/missing-folder",
    summary: "A command writes into a folder that nothing creates",
    explanation: "Compilers do not create folders, and git does not keep empty ones. So the build works for its \
author and fails in a fresh clone. The fix adds a `mkdir -p`.",
    toolchain_says: &[
        "Fatal error: can't create …: No such file or directory",
        "cannot open output file …: No such file or directory",
    ],
    wrong: "--- Makefile
out/area.o: area.c
\tgcc -c area.c -o $@
--- area.c
int area;
",
    right: "--- Makefile
out/area.o: area.c
\t@mkdir -p $(@D)
\tgcc -c area.c -o $@
",
};

pub(super) static BLANK: Rule = Rule {
    name: "build/blank-in-path",
    summary: "A blank at the end of a Make variable splits a path",
    explanation: "Make keeps the blanks before a comment and at the end of a line, so `$(HOME)/bin` becomes two words. \
The fix moves the comment to a line of its own.",
    toolchain_says: &["make: …: Permission denied", "fatal error: …: No such file or directory"],
    wrong: "--- Makefile
SOURCES = src # the folder
area: $(wildcard src/*.c)
\tgcc $(SOURCES)/area.c -o $@
--- src/area.c
int main(void) { return 0; }
",
    right: "--- Makefile
# the folder
SOURCES = src
area: $(wildcard src/*.c)
\tgcc $(SOURCES)/area.c -o $@
",
};

pub(super) static LINE_ENDS: Rule = Rule {
    name: "build/line-endings",
    summary: "A shell script has Windows line endings",
    explanation: "The shell takes the carriage return of each CRLF for a part of the line's last word, so it looks for \
`bash\\r` or `-lm\\r`. The fix ends the lines in LF. `*.sh text eol=lf` in `.gitattributes` keeps them so.",
    toolchain_says: &["bad interpreter: No such file or directory", "$'\\r': command not found"],
    wrong: "--- build.sh\ngcc decay.c -o decay -lm\r\n--- decay.c\nint main(void) { return 0; }\n",
    right: "--- build.sh\ngcc decay.c -o decay -lm\n",
};

pub(super) static IGNORED_LANGUAGE: Rule = Rule {
    name: "build/ignored-language",
    summary: "A source's LANGUAGE does not reach its compiler",
    explanation: "`LANGUAGE CXX` on a `.cu` file chooses the compiler. Only under policy CMP0119, from CMake 3.20, does it \
add `-x c++`. Without that flag GCC takes the file for an input of the linker, warns, and writes no object.\n\nAsk for CMake \
3.20, set the policy before the target is made, or give the source the flag.",
    toolchain_says: &["linker input file unused because linking not done"],
    wrong: "--- CMakeLists.txt
cmake_minimum_required(VERSION 3.12)
project(heat CXX)
add_executable(heat heat.cu)
set_source_files_properties(heat.cu PROPERTIES LANGUAGE CXX)
--- heat.cu
int main() {}
",
    right: "--- CMakeLists.txt
cmake_minimum_required(VERSION 3.20)
project(heat CXX)
add_executable(heat heat.cu)
set_source_files_properties(heat.cu PROPERTIES LANGUAGE CXX)
",
};

const UNSEEN_SUPPLIER: Caveat = Caveat::unmodelled("a step that forelink does not see may supply the file");

/// Goals that are not made unasked are often stale, or expect that the user has prepared something.
const SIDE_GOAL: Caveat = Caveat {
    odds: forelink_model::Odds::Even,
    ..Caveat::unmodelled("this is not on the way of the usual build, and may expect something to be prepared")
};

pub(super) fn check(context: &Context, obstacle: &Obstacle) -> Option<Claim> {
    let is_main = obstacle.is_in_default_goal && !context.plan.is_alternative;
    let claim = |rule, subject: &str, message: String| {
        Claim::new(rule, Harm::StopsBuild, subject, obstacle.span, message)
    };

    let mut claim = match &obstacle.kind {
        ObstacleKind::NoRule { .. } if !is_main || !obstacle.doubts.is_empty() => return None,
        ObstacleKind::NoRule { file, written, needed_by, cause } => {
            let here = obstacle.span.file.parent();
            let why = match cause {
                Absence::Misspelt { meant } => format!("; did you mean {}?", meant.file_name()),
                Absence::Moved { to } => format!(", and does not look for {}", to.relative_to(here)),
                Absence::NoRuleForSource { source } => format!(": none compiles {}", source.file_name()),
                Absence::AmongSources => ", and there is no such file or source".to_owned(),
                Absence::Unexplained if context.toolchain.is_here() => String::new(),
                Absence::Unexplained => return None,
            };
            let user = needed_by.map(|user| format!(", needed by '{user}'")).unwrap_or_default();
            let found = claim(&NO_RULE, file.file_name(), format!("make has no rule for `{written}`{why}"))
                .toolchain_says(format!("make: *** No rule to make target '{written}'{user}.  Stop."));

            // Only a header is often written by a step that runs before make.
            let may_be_supplied = *cause == Absence::AmongSources
                && matches!(file.extension(), "h" | "hpp" | "inc" | "a" | "so");
            if may_be_supplied { found.rests_on(Evidence::Unless(&UNSEEN_SUPPLIER)) } else { found }
        }
        &ObstacleKind::NoFolder { folder, step, is_for_modules } => {
            let writes_modules =
                context.objects.get(step).is_some_and(|it| !it.demands.modules_written.is_empty());
            let is_own = context.toolchain.is_projects(folder, context.plan.step(step).command.folder);
            if is_for_modules && !writes_modules || !is_own && !context.toolchain.is_here() {
                return None;
            }

            let (shown, what) = (
                context.show(step, folder),
                if is_for_modules { "its modules" } else { context.output_name(step) },
            );
            claim(
                &NO_FOLDER,
                folder.file_name(),
                format!("this command writes {what} into the folder {shown}/, which nothing creates"),
            )
            .in_step(step)
            .toolchain_says(format!("can't create {shown}/…: No such file or directory"))
        }
        ObstacleKind::BlankInPath { variable, parted } => claim(
            &BLANK,
            variable,
            format!("{variable} ends in a blank, which splits a path into `{parted}`"),
        ),
        ObstacleKind::CarriageReturns => {
            let name = obstacle.span.file.file_name();
            claim(
                &LINE_ENDS,
                name,
                format!("{name} has CRLF line ends, and the shell keeps each carriage return"),
            )
        }
        &ObstacleKind::MixedLinkForms { target, earlier, is_earlier_with_keyword } => {
            let form = if is_earlier_with_keyword { "keyword" } else { "plain" };
            let message = format!(
                "{target} is linked both with and without PRIVATE or PUBLIC, and CMake takes only one signature"
            );
            claim(&syntax::RULE, &target, message)
                .related(earlier, "the other form")
                .toolchain_says(format!("The {form} signature for target_link_libraries has already been used with the target \"{target}\"."))
        }
        ObstacleKind::IgnoredLanguage { source, language } => {
            let name = source.file_name();
            let message = format!(
                "without policy CMP0119, LANGUAGE adds no `-x {language}`, so the compiler skips {name} and makes no object"
            );
            claim(&IGNORED_LANGUAGE, name, message)
                .note("ask for CMake 3.20 in cmake_minimum_required, or add cmake_policy(SET CMP0119 NEW) after it")
                .toolchain_says(format!("{name}: linker input file unused because linking not done; cannot find {name}.o"))
        }
        ObstacleKind::AbsentPackage { name } => {
            let mut found = claim(
                &not_installed::RULE,
                name,
                format!("the required package {name} is not installed on this machine"),
            );
            found.notes.extend(software::how_to_get(name));
            found
                .toolchain_says(format!("Could not find a package configuration file provided by \"{name}\""))
        }
        ObstacleKind::OldTool { tool, needed, installed } => {
            let mut found = claim(
                &not_installed::RULE,
                tool,
                format!("the project needs {tool} {needed}, and this machine has {installed}"),
            );
            found.notes.extend(software::how_to_get(tool));
            found.toolchain_says(format!("{tool} {needed} or higher is required."))
        }
    };

    claim.evidence.extend(obstacle.doubts.iter().map(|doubt| Evidence::Assumption(doubt.gap().clone())));
    if !is_main {
        claim = claim.rests_on(Evidence::Unless(&SIDE_GOAL));
    }
    claim.remedies.extend(obstacle.repairs.iter().map(syntax::remedy));
    Some(claim)
}
