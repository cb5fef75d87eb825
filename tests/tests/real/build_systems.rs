//! Holds the readers of Meson, fpm and Autotools to the commands that the real tools run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use forelink_tests::Scratch;

/// Each project follows a line `=== name`, and a comment in it gives its `-D` options.
const PROJECTS: &str = include_str!("build_systems.txt");

/// Stands first on `PATH` under each compiler's name, and notes what it is asked.
const SPY: &str = r#"#!/bin/bash
name=$(basename "$0")
(IFS=$'\t'; echo "$PWD$IFS$name$IFS$*") >>"$(dirname "$0")/log"
exec "/usr/bin/$name" "$@"
"#;

/// What the drivers add by themselves, which libtool and Meson may spell out.
const RUNTIMES: [&str; 6] = ["-lc", "-lgcc", "-lgcc_s", "-lquadmath", "-lm", "-lpthread"];

/// For each source and each linked file: its driver, and the words that decide what comes of it.
type Build = BTreeMap<String, BTreeSet<String>>;

fn add(build: &mut Build, root: &Path, folder: &str, words: &[&str]) {
    let driver = match words[0].rsplit('/').next().unwrap() {
        "cc" | "gcc" => "C",
        "c++" | "g++" => "C++",
        "gfortran" => "Fortran",
        _ => return,
    };
    let own = |path: &str| {
        let real = Path::new(folder).join(path).canonicalize().ok()?;
        let inside = real.strip_prefix(root).ok()?;
        (!inside.starts_with("build")).then(|| inside.display().to_string())
    };

    let mut kept = BTreeSet::from([driver.to_owned()]);
    kept.extend(words.iter().filter(|&&word| word == "-fopenmp").map(ToString::to_string));
    let subject = if words.contains(&"-c") {
        let is_chosen =
            |word: &&&str| word.starts_with("-DOWN_") || word.starts_with("-fdefault") || **word == "-cpp";
        kept.extend(words.iter().filter(is_chosen).map(ToString::to_string));
        let includes = words.iter().filter_map(|word| own(word.strip_prefix("-I")?));
        kept.extend(includes.filter(|folder| folder.ends_with("include")));

        let is_source =
            |word: &&&str| [".c", ".cpp", ".f90", ".F90", ".f"].iter().any(|it| word.ends_with(it));
        words.iter().find(is_source).and_then(|source| own(source))
    } else {
        let libraries = words.iter().filter(|word| word.starts_with("-l") && !RUNTIMES.contains(word));
        kept.extend(libraries.map(ToString::to_string));
        let output = words.iter().skip_while(|&&word| word != "-o").nth(1);
        output
            .and_then(|path| path.rsplit('/').next()?.split('.').next())
            .map(|name| format!("link of {name}"))
    };
    build.extend(subject.map(|subject| (subject, kept)));
}

fn compare(system: &str, configure: &str, make: &str) {
    let projects = PROJECTS.split("=== ").filter_map(|project| project.split_once('\n'));
    let projects: Vec<_> = projects.filter(|(name, _)| name.starts_with(system)).collect();
    assert!(projects.len() >= 2);

    for (name, files) in projects {
        let scratch = Scratch::with_files(files);
        let root = scratch.path().canonicalize().unwrap();
        let options = files.lines().find_map(|line| line.strip_prefix("# defines: ")).unwrap_or_default();

        let mut predicted = Build::new();
        let defines: Vec<_> = options.split_whitespace().map(|option| format!("-D{option}")).collect();
        let commands = scratch.commands(&defines.iter().map(String::as_str).collect::<Vec<_>>());

        scratch.write(".spies/spy", SPY);
        scratch.must(
            "cd .spies && chmod +x spy && for name in cc gcc c++ g++ gfortran; do ln -s spy $name; done",
        );
        let start = if system == "meson" { "-D" } else { "--" };
        let options: Vec<_> = options.split_whitespace().map(|option| format!("{start}{option}")).collect();
        scratch.must(&format!(
            "PATH=$PWD/.spies:$PATH; {configure} {} && : >.spies/log && {make}",
            options.join(" ")
        ));

        for command in &commands {
            let words: Vec<_> = command.arguments.iter().map(String::as_str).collect();
            add(&mut predicted, &root, &command.directory, &words);
        }
        let mut real = Build::new();
        for line in scratch.read(".spies/log").lines() {
            let words: Vec<_> = line.split('\t').collect();
            add(&mut real, &root, words[0], &words[1..]);
        }

        // fpm tries the compiler as it starts.
        real.retain(|subject, _| !subject.starts_with("link of file"));
        assert!(real.len() >= 3, "{name}: {real:#?}");
        assert_eq!(predicted, real, "{name}");
    }
}

#[test]
fn predicts_the_commands_of_meson() {
    compare("meson", "meson setup build", "ninja -C build");
}

#[test]
fn predicts_the_commands_of_fpm() {
    compare("fpm", "true", "fpm build --tests");
}

#[test]
fn predicts_the_commands_of_automake() {
    compare("automake", "autoreconf -i && ./configure", "make");
}
