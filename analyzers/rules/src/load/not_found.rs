use std::cell::LazyCell;

use forelink_linker::{Found, Start, Unfound};
use forelink_model::{Command, FilePath, Input, Origin, Rule, Word, run_path_folders};

use super::missed::{Missed, is_origin, swallowed_origin};
use super::runs::Started;
use crate::Context;
use crate::certainty::Claim;

pub(super) static RULE: Rule = Rule {
    name: "load/library-not-found",
    summary: "A program links, and the loader will not find one of its shared libraries",
    explanation: "`-L` serves only the link. When the program starts, the loader looks in its rpath, in `LD_LIBRARY_PATH` \
and in the system's folders, and it looks for the library's soname.\n\nA program's RUNPATH does not serve its libraries' own \
libraries. `$ORIGIN` must reach the linker as it stands, so a Makefile needs `'$$ORIGIN'`. A job must load the modules that \
the build took libraries from.\n\nOnly a program that a recipe or script of the project starts is checked.",
    toolchain_says: &["error while loading shared libraries: …: cannot open shared object file"],
    wrong: "--- build.sh
gcc -shared -fPIC grid.c -o libgrid.so
gcc main.c -L. -lgrid -o flow
./flow
--- main.c
int cells(void);
int main(void) { return cells(); }
--- grid.c
int cells(void) { return 0; }
",
    right: "--- build.sh
gcc -shared -fPIC grid.c -o libgrid.so
gcc main.c -L. -lgrid -Wl,-rpath,'$ORIGIN' -o flow
./flow
",
};

pub(super) const VARIABLE: &str = "LD_LIBRARY_PATH";

pub(super) fn check(context: &Context, runs: &[Started]) -> Vec<Claim> {
    let system_folders = LazyCell::new(|| {
        let mut folders = context.toolchain.loader_folders();
        folders.extend(context.toolchain.system_library_folders());
        folders
    });

    let mut claims = Vec::new();
    for started in runs {
        if has_unknown_search(started.command) || !may_take_library(context, started) {
            continue;
        }

        let folder = started.command.folder;
        let list = started.command.environment.get(VARIABLE).unwrap_or_default();
        let start = Start {
            folder,
            library_path: &Vec::from_iter(run_path_folders(list, folder, folder)),
            system_folders: &system_folders,
            is_there: &|library, path| is_there(context, library, path),
        };
        for unfound in context.linker.unfound_libraries(started.link, started.program, &start) {
            claims.extend(claim(context, started, &unfound));
        }
    }
    claims
}

fn has_unknown_search(command: &Command) -> bool {
    let environment = &command.environment;
    environment.modules.iter().any(Word::is_unknown)
        || environment.variables.get(&VARIABLE.into()).is_some_and(is_open)
        || environment.get("LD_PRELOAD").is_some()
}

/// Whether a list of folders may hold others on the build machine.
fn is_open(list: &Word) -> bool {
    for piece in &list.pieces {
        match piece.origin {
            // `$LD_LIBRARY_PATH` at the end of its own new value is only a habit, and `$ORIGIN` is a slip.
            Origin::Unset(name, _) if name == VARIABLE || is_origin(name) => {}
            Origin::Unset(..) | Origin::PassedOver(_) => return true,
            _ => {}
        }
    }

    let is_doubt_explained = swallowed_origin(list).is_some() || list.unset_variable().is_some();
    list.is_unknown() || list.doubt.is_some() && !is_doubt_explained
}

/// Simulating a link is costly, and one of objects and archives alone has nothing to miss.
fn may_take_library(context: &Context, started: &Started) -> bool {
    let may_be_shared = |input: &Input| {
        input.word.is_some() && input.made_by.is_none_or(|it| context.plan.step(it).link().is_some())
    };
    context.plan.step(started.link).inputs().iter().any(may_be_shared)
}

fn is_there(context: &Context, library: &Found, path: FilePath) -> bool {
    if path.ancestors().any(|above| context.plan.placed.contains(&above)) || context.files.is_file(path) {
        return true;
    }

    // The loader asks for an installed library by its soname, which adds a version.
    let is_versioned = |name: &str| name.strip_prefix(path.file_name()).is_some_and(|it| it.starts_with('.'));
    library.library().is_some()
        && context.files.list(path.parent()).iter().any(|(name, _)| is_versioned(name))
}

fn claim(context: &Context, started: &Started, unfound: &Unfound) -> Option<Claim> {
    let needer = context.plan.step(unfound.needer);
    let link = needer.link()?;
    let run_path: Vec<_> =
        link.loading.run_path.iter().filter_map(|(_, word)| needer.command.words.get((*word)?)).collect();
    if run_path.iter().any(|list| is_open(list)) {
        return None;
    }

    let module = module_behind(&needer.command, unfound.file.parent());
    if unfound.library.library().is_some() && !is_judged(context, started, unfound.file, module) {
        return None;
    }
    Missed { context, started, unfound, link }.explain(&run_path, module)
}

/// Whether enough is known of the machine to miss a library that the build does not make.
fn is_judged(context: &Context, started: &Started, file: FilePath, module: Option<&Word>) -> bool {
    let environment = &started.command.environment;
    let read = environment.get("LOADEDMODULES").unwrap_or_default();
    let knows_modules =
        environment.modules.iter().all(|module| read.split(':').any(|name| module.text == name));
    let is_projects = context.toolchain.is_projects(file, started.command.folder);
    is_projects || knows_modules && (module.is_some() || context.toolchain.is_here())
}

/// The module that puts a folder on the command's `LD_LIBRARY_PATH`.
fn module_behind(command: &Command, folder: FilePath) -> Option<&Word> {
    let list = command.environment.variables.get(&VARIABLE.into())?;
    let mut start = 0;
    let piece = list.pieces.iter().find(|piece| {
        let text = list.as_str().get(start..start + piece.len as usize).unwrap_or_default();
        start += piece.len as usize;
        text.split(':').any(|entry| !entry.is_empty() && FilePath::new("/").join(entry) == folder)
    })?;
    command
        .environment
        .modules
        .iter()
        .find(|module| module.span().is_some_and(|span| piece.origin == Origin::Computed(span)))
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    #[test]
    fn a_launcher_can_give_the_program_its_folders() {
        let project = Project::new(
            "--- build.sh\n#!/bin/sh\nmkdir lib\ngcc -shared -fPIC s.c -o lib/libs.so\ngcc m.c -Llib -ls -o app
mpirun.openmpi -x LD_LIBRARY_PATH=lib ./app\n--- s.c\nint s(void) { return 0; }
--- m.c\nint s(void);\nint main(void) { return s(); }\n",
        );
        project.check().assert_silent();
        project.edit("build.sh", "LD_LIBRARY_PATH", "OTHER").check().only(super::RULE.name);
    }

    #[test]
    fn unknown_text_that_a_script_evaluates_may_set_the_folders() {
        let project = Project::new(
            "--- build.sh\n#!/bin/sh\ngcc -shared -fPIC s.c -o libs.so\ngcc m.c -L. -ls -o app
eval \"$(site-setup --sh)\"\n./app\n--- s.c\nint s(void) { return 0; }
--- m.c\nint s(void);\nint main(void) { return s(); }\n",
        );
        assert!(project.check().faults().is_empty());
        project.edit("build.sh", "site-setup --sh", "echo A=1").check().only(super::RULE.name);
    }
}
