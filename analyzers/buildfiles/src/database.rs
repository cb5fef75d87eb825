//! A configured build folder: compile_commands.json, with the links of `link.txt` or `build.ninja`.

use std::sync::Arc;

use forelink_model::{Command, FilePath, Gap, GapKind, Language, Origin, Patch, Reader, Remedy, Span, Word};
use forelink_toolchain::Toolchain;
use rustc_hash::FxHashSet;
use serde::Deserialize;

use crate::front_end::{FrontEnd, Inputs};
use crate::notes::Author;
use crate::recorder::Recorder;
use crate::shell::{self, Place};
use crate::traced::Traced;
use crate::{Build, Role};

#[derive(Deserialize)]
struct Compile {
    directory: String,
    file: String,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// Shell lines that make one archive, library or program.
pub struct Recipe {
    pub folder: FilePath,
    pub lines: Vec<(Traced, Span)>,
}

pub(crate) struct Database;

impl FrontEnd for Database {
    fn name(&self) -> &'static str {
        "compile-commands"
    }

    fn role(&self) -> Role {
        Role::Database
    }

    fn build_files(&self) -> &'static [&'static str] {
        &[]
    }

    fn starts_build(&self, file: FilePath, _: &FxHashSet<FilePath>, _: &Reader) -> bool {
        file.file_name() == "compile_commands.json"
    }

    fn plan(&self, top: FilePath, inputs: Inputs) -> Build {
        inputs.record(|recorder| evaluate(recorder, top))
    }

    /// A database is itself generated, so an edit to it would not last.
    fn write(&self, _: &Build, _: &Remedy, _: &Toolchain, _: &Reader) -> Vec<Patch> {
        Vec::new()
    }
}

fn evaluate(recorder: &mut Recorder, database: FilePath) {
    recorder.author = Author::Database;
    recorder.cover(database);
    let start = Span::at(database, 0);
    let unreadable = |why: String| {
        let message = format!("the compile database {why}");
        Gap::new(GapKind::UnreadableFile, "compile_commands.json", start, message).shared()
    };
    let text = match recorder.reader.read(database) {
        Ok(text) => text,
        Err(error) => return recorder.gap(unreadable(error.to_string())),
    };

    let compiles: Vec<Compile> = match serde_json::from_str(text.as_str()) {
        Ok(compiles) => compiles,
        // The shell has just emptied it for `forelink --commands > compile_commands.json`.
        Err(_) if text.as_str().is_empty() => return,
        Err(error) => return recorder.gap(unreadable(format!("cannot be read: {error}"))),
    };

    // A link to the database often stands in the source folder, so the build folder is found from its entries.
    let folders: indexmap::IndexSet<_> =
        compiles.iter().map(|compile| database.parent().join(&compile.directory)).collect();
    let is_top = |folder: &FilePath| {
        ["CMakeCache.txt", "build.ninja"].iter().any(|file| recorder.reader.is_file(folder.join(file)))
    };

    let top = folders.first().and_then(|folder| folder.ancestors().find(is_top));
    if folders.first().is_some_and(|folder| !recorder.reader.is_folder(*folder)) {
        return recorder.gap(
            Gap::new(
                GapKind::NoBuild,
                "compile_commands.json",
                start,
                "the compile database names folders that are not here",
            )
            .settled_by("configure the build again")
            .shared(),
        );
    }

    let places =
        text.as_str().match_indices("\"file\"").map(|(at, _)| Span::new(database, text.line_around(at)));
    for (compile, span) in compiles.iter().zip(places.chain(std::iter::repeat(start))) {
        record_compile(recorder, compile, span);
    }

    let links = ["LINK", "SYMLINK", "SHSYM"];
    let mut recipes = top.map(|top| crate::ninja::recipes(recorder, top, &links)).unwrap_or_default();
    if recipes.is_empty() {
        recipes = top.map(|top| link_scripts(recorder, top)).unwrap_or_default();
    }
    if recipes.is_empty() && !compiles.is_empty() {
        recorder.gap(
            Gap::new(
                GapKind::AbsentFile,
                "link.txt",
                start,
                "no link.txt or build.ninja goes with this compile database, so no link is checked",
            )
            .shared(),
        );
    }

    for Recipe { folder, lines } in recipes {
        for (line, span) in lines {
            shell::run_line(
                recorder,
                &line,
                &Place { folder, environment: recorder.options.environment.clone(), span, doubt: None },
            );
        }
    }
}

fn record_compile(recorder: &mut Recorder, compile: &Compile, span: Span) {
    let folder = span.file.parent().join(&compile.directory);
    let words = match (&compile.arguments, &compile.command) {
        (Some(arguments), _) => {
            arguments.iter().map(|text| Word::new(text, Origin::Computed(span))).collect()
        }
        (None, command) => {
            shell::split_quoted(&Traced::computed(command.as_deref().unwrap_or_default(), span))
        }
    };

    let source = folder.join(&compile.file);
    if Language::of(source).is_some() && !recorder.reader.is_file(source) {
        let gap = Gap::new(
            GapKind::GeneratedFile,
            source.file_name(),
            span,
            format!("`{}` is in the compile database and not on disk", compile.file),
        )
        .settled_by("build once, or configure again")
        .likely()
        .shared();
        recorder.may_write_within(source, gap);
    }

    recorder.record(Command {
        passed_over: Vec::new(),
        words,
        folder,
        environment: Arc::clone(&recorder.options.environment),
        span,
        doubt: None,
    });
}

/// The folder of each target of CMake's Makefiles.
pub fn target_folders(recorder: &Recorder, top: FilePath) -> Vec<FilePath> {
    let Ok(targets) = recorder.reader.read(top.join("CMakeFiles/TargetDirectories.txt")) else {
        return Vec::new();
    };
    targets.as_str().lines().map(|target| top.join(target)).collect()
}

/// The `dlink.txt` and `link.txt` of each target, each after those that it needs.
pub fn link_scripts(recorder: &Recorder, top: FilePath) -> Vec<Recipe> {
    let read = |target: FilePath| {
        let files = ["dlink.txt", "link.txt"].map(|name| target.join(name));
        let texts = files.into_iter().filter_map(|file| Some((file, recorder.reader.read(file).ok()?)));
        let lines = texts.map(|(file, text)| {
            let span = Span::new(file, 0..text.as_str().trim_end().len());
            (Traced::written(text.slice(span), span), span)
        });
        Recipe { folder: target.parent().parent(), lines: lines.collect() }
    };

    let recipes = target_folders(recorder, top).into_iter().map(read);
    in_order(recipes.filter(|recipe| !recipe.lines.is_empty()).collect())
}

/// Archives need no other target. Libraries may need each other, and programs come last.
fn in_order(recipes: Vec<Recipe>) -> Vec<Recipe> {
    let words = |recipe: &Recipe| -> Vec<String> {
        recipe
            .lines
            .iter()
            .flat_map(|(line, _)| line.as_str().split_ascii_whitespace())
            .map(str::to_owned)
            .collect()
    };

    let outputs = recipes.iter().enumerate().flat_map(|(index, recipe)| {
        let words = words(recipe);
        let after_flag = words
            .iter()
            .zip(words.iter().skip(1))
            .filter(|(flag, _)| matches!(flag.as_str(), "-o" | "qc" | "cr" | "Scr"));
        after_flag.map(|(_, output)| (recipe.folder.join(output), index)).collect::<Vec<_>>()
    });

    let makers: rustc_hash::FxHashMap<_, _> = outputs.collect();
    let needs = |recipe: &Recipe| {
        let libraries = words(recipe).into_iter().filter(|word| word.contains(".so") || word.ends_with(".a"));
        libraries.filter_map(|word| makers.get(&recipe.folder.join(&word)).copied()).collect()
    };

    let order = dependencies_first(&recipes.iter().map(needs).collect::<Vec<_>>());
    let mut recipes: Vec<_> = recipes.into_iter().map(Some).collect();
    order.into_iter().filter_map(|index| recipes.get_mut(index)?.take()).collect()
}

/// The indices of `needs`, each after those that it lists. A cycle is cut where it is met.
pub fn dependencies_first(needs: &[Vec<usize>]) -> Vec<usize> {
    let (mut order, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
    let mut pending: Vec<_> = (0..needs.len()).rev().map(|index| (index, false)).collect();
    while let Some((index, is_ready)) = pending.pop() {
        if is_ready {
            order.push(index);
        } else if seen.insert(index) {
            pending.push((index, true));
            pending.extend(needs.get(index).into_iter().flatten().map(|&needed| (needed, false)));
        }
    }
    order
}

#[cfg(test)]
mod tests {
    use forelink_model::Plan;

    use crate::shell::tests::{commands, evaluated};

    const DATABASE: &str = r#"[
        {"directory": "/p/out", "file": "/p/a.c", "command": "gcc -DS=\\\"x\\\" -o a.o -c /p/a.c"},
        {"directory": "/p/out", "file": "../b.c", "arguments": ["gcc", "-c", "../b.c"]}
    ]"#;

    const EXPECTED: [&str; 4] =
        ["gcc -DS=\"x\" -o a.o -c /p/a.c", "gcc -c ../b.c", "ar qc libb.a b.o", "gcc a.o -o app libb.a"];

    fn plan(others: &[(&str, &str)]) -> Plan {
        let files = [&[("/p/out/compile_commands.json", DATABASE)], others].concat();
        evaluated("compile-commands", "/p/out/compile_commands.json", &files).plan
    }

    #[test]
    fn link_scripts_run_after_what_they_need() {
        let plan = plan(&[
            ("/p/out/CMakeCache.txt", ""),
            (
                "/p/out/CMakeFiles/TargetDirectories.txt",
                "/p/out/CMakeFiles/app.dir\n/p/out/CMakeFiles/b.dir\n",
            ),
            ("/p/out/CMakeFiles/app.dir/link.txt", "gcc a.o -o app libb.a\n"),
            ("/p/out/CMakeFiles/b.dir/link.txt", "ar qc libb.a b.o\nranlib libb.a\n"),
        ]);
        assert_eq!(commands(&plan), EXPECTED);
    }

    #[test]
    fn ninja_gives_the_links() {
        let rules = "rule C_LINKER\n  command = $PRE && gcc $in -o $out ${LIBS}\nrule STATIC_LINKER\n  command = ar qc $out @$rspfile\n  rspfile = $out.rsp\n  rspfile_content = $in\n";
        let manifest = "include rules.ninja\nbuild app: C_LINKER a.o | $\n    libb.a\n  PRE = :\n  LIBS = libb.a\n\nbuild libb.a: STATIC_LINKER b.o\n";
        assert_eq!(
            commands(&plan(&[("/p/out/rules.ninja", rules), ("/p/out/build.ninja", manifest)])),
            EXPECTED
        );
    }

    #[test]
    fn a_database_alone_says_that_it_has_no_links() {
        assert!(plan(&[]).gaps[0].message.contains("no link is checked"));
    }
}
