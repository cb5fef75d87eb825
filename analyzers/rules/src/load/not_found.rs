use forelink_linker::{Found, Start, Unfound};
use forelink_model::{
    Command, Edit, FilePath, Origin, Remedy, Request, Rule, Span, Vendor, Word, run_path_folders,
};

use super::runs::Started;
use crate::Context;
use crate::certainty::{Caveat, Claim, Evidence, Harm};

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

const VARIABLE: &str = "LD_LIBRARY_PATH";
const USERS_SHELL: Caveat = Caveat::unmodelled("whoever starts it may have set LD_LIBRARY_PATH");

fn library_path(command: &Command) -> Vec<FilePath> {
    let list = command.environment.get(VARIABLE).unwrap_or_default();
    run_path_folders(list, command.folder, command.folder).collect()
}

/// Whether a list of folders may hold others on the build machine.
fn is_open(list: &Word) -> bool {
    let is_meant_to_be_set = |origin| matches!(origin, Origin::Unset(name, _) if !matches!(name.as_str(), VARIABLE | "O" | "ORIGIN"));
    list.doubt.is_some() && swallowed_origin(list).is_none() && list.unset_variable().is_none()
        || list.is_unknown()
        || list
            .pieces
            .iter()
            .any(|piece| is_meant_to_be_set(piece.origin) || matches!(piece.origin, Origin::PassedOver(_)))
}

/// Where make or the shell has taken `$ORIGIN` for a variable.
fn swallowed_origin(word: &Word) -> Option<Span> {
    word.pieces.iter().find_map(|piece| match piece.origin {
        Origin::Unset(name, span) if name == "O" || name == "ORIGIN" => Some(span),
        _ => None,
    })
}

pub(super) fn check(context: &Context, started: &Started) -> Vec<Claim> {
    let environment = &started.command.environment;
    let is_unknown = environment.modules.iter().any(Word::is_unknown)
        || environment.variables.get(&VARIABLE.into()).is_some_and(is_open)
        || environment.get("LD_PRELOAD").is_some();
    let takes_library = |input: &forelink_model::Input| {
        input.word.is_some() && input.made_by.is_none_or(|it| context.plan.step(it).link().is_some())
    };
    if is_unknown || !context.plan.step(started.link).inputs().iter().any(takes_library) {
        return Vec::new();
    }

    let is_there = |library: &Found, path: FilePath| {
        let has_version = |(name, _): &(forelink_model::Name, _)| {
            name.strip_prefix(path.file_name()).is_some_and(|it| it.starts_with('.'))
        };
        path.ancestors().any(|above| context.plan.placed.contains(&above))
            || context.files.is_file(path)
            || library.library().is_some() && context.files.list(path.parent()).iter().any(has_version)
    };
    let mut system_folders = context.toolchain.loader_folders();
    system_folders.extend(context.toolchain.system_library_folders());
    let start = Start {
        folder: started.command.folder,
        library_path: &library_path(started.command),
        system_folders: &system_folders,
        is_there: &is_there,
    };

    let unfound = context.linker.unfound_libraries(started.link, started.program, &start);
    unfound.iter().filter_map(|unfound| claim(context, started, unfound)).collect()
}

fn claim(context: &Context, started: &Started, unfound: &Unfound) -> Option<Claim> {
    let &Unfound { needer, name, file, .. } = unfound;
    let (command, link) = (&context.plan.step(needer).command, context.plan.step(needer).link()?);
    let run_path_words = || link.loading.run_path.iter().filter_map(|(_, word)| command.words.get((*word)?));
    let module = module_behind(command, file.parent());
    if run_path_words().any(is_open)
        || unfound.library.library().is_some() && !is_judged(context, started, file, module)
    {
        return None;
    }

    let harm = if started.is_part_of_build { Harm::StopsBuild } else { Harm::Misbehaves };
    let (program, user) = (started.program.file_name(), context.title(needer));
    let new = |span, why: String| {
        let mut claim = Claim::new(
            &RULE,
            harm,
            name,
            span,
            format!("{program} will not find {name} when it starts: {why}"),
        )
        .rests_on(Evidence::Lacks(needer, &["-Wl,-rpath", "-Xlinker"]))
        .toolchain_says(format!(
            "error while loading shared libraries: {name}: cannot open shared object file"
        ));
        claim.evidence.extend((!started.is_part_of_build).then_some(Evidence::Unless(&USERS_SHELL)));
        started.support(claim)
    };

    if let Some((maker, word)) = unwritten_soname(context, unfound) {
        let span = context.plan.step(maker).command.span_of(word);
        let claim = new(
            span,
            format!("that is the soname of {}, and nothing makes a file of that name", file.file_name()),
        );
        return Some(claim.note(format!(
            "add `ln -sf {} {}` after the link",
            file.file_name(),
            context.show(maker, file.parent().join(name))
        )));
    }

    if let Some(span) = run_path_words().find_map(swallowed_origin) {
        let mut claim = new(
            span,
            "`$ORIGIN` in its rpath is taken for a variable, and never reaches the linker".to_owned(),
        );
        for escape in ["$", "\\$", "\\"] {
            claim.remedies.push(Remedy::risky(
                "Keep $ORIGIN as it stands",
                vec![Request::Edit(Edit::before(span, escape))],
            ));
        }
        return Some(claim);
    }

    if let Some(module) = module {
        let claim = new(
            started.span,
            format!("the build takes it from the module {}, which is not loaded here", module.text),
        );
        return Some(Claim { remedies: Vec::from_iter(loading(context, started, module)), ..claim });
    }

    let span = context.input_span(needer, unfound.input);
    if name.contains('/') {
        let why = format!("it has no soname, so {user} looks for it by that path from the working folder");
        return Some(new(span, why).note(format!("link it with -Wl,-soname,{}", file.file_name())));
    }

    let has_own =
        context.plan.step(started.link).link().is_some_and(|link| !link.loading.run_path.is_empty());
    let why = match needer != started.link && has_own {
        true => format!(
            "{user} needs it and has no rpath to it, and the program's RUNPATH does not serve a library"
        ),
        false => format!(
            "{user} has no rpath to {}, and {VARIABLE} does not name it",
            context.show(needer, file.parent())
        ),
    };
    let folder = match file.parent().relative_to(context.plan.step(needer).output?.parent()) {
        _ if !context.toolchain.is_projects(file, command.folder) && unfound.library.library().is_some() => {
            file.parent().to_string()
        }
        way if way == "." || way.is_empty() => "$ORIGIN".to_owned(),
        way => format!("$ORIGIN/{way}"),
    };
    let words = match link.driver.vendor {
        Vendor::Nvcc => vec!["-Xlinker".to_owned(), format!("-rpath={folder}")],
        _ => vec![format!("-Wl,-rpath,{folder}")],
    };
    Some(new(span, why).remedy(Remedy::safe(
        format!("Give {user} the rpath {folder}"),
        vec![Request::AddFlags { step: needer, words }],
    )))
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

/// After the last module that the job loads or, where there is none, on the line before the program.
fn loading(context: &Context, started: &Started, module: &Word) -> Option<Remedy> {
    // Where the job loads it in some branch, its author has a reason.
    if context.files.read(started.span.file).ok()?.as_str().contains(module.as_str()) {
        return None;
    }

    let last = started.command.environment.modules.last().and_then(Word::span);
    let edit = match last.filter(|span| span.file == started.span.file) {
        Some(span) => Edit::after(span, format!(" {}", module.text)),
        None => {
            let line =
                context.files.read(started.span.file).ok()?.line_around(started.command.span.start as usize);
            Edit::before(Span::at(started.span.file, line.start), format!("module load {}\n", module.text))
        }
    };
    Some(Remedy::risky(format!("Load {}, as the build does", module.text), vec![Request::Edit(edit)]))
}

/// The link and the word that give the library a soname under which it is nowhere.
fn unwritten_soname(context: &Context, unfound: &Unfound) -> Option<(forelink_model::StepId, usize)> {
    let Found::Shared(maker) = unfound.library else { return None };
    let (_, word) = context.plan.step(maker).link()?.loading.soname?;
    let is_somewhere = context.plan.placed.iter().any(|path| path.file_name() == unfound.name)
        || context.files.is_file(unfound.file.parent().join(unfound.name));
    (!is_somewhere).then_some((maker, word?))
}
