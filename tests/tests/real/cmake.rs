//! Holds the CMake evaluator to real CMake: the commands that its Makefiles would run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use forelink_tests::Scratch;

/// In tests/cmake. Each project follows a line `=== name`, and comments in it name its sources and `-D` options.
const COLLECTIONS: [&str; 3] = ["language.txt", "targets.txt", "packages.txt"];

/// Finding the compilers is most of a first run, so it is done once and its result is copied.
const SEED: &str = "--- CMakeLists.txt
cmake_minimum_required(VERSION 3.18)
project(seed C CXX CUDA Fortran)
";

/// Words that say nothing about what is built. glibc itself holds the three libraries, and C++17 is
/// the compilers' own standard.
const NOISE: [&str; 9] =
    ["-Wl,-rpath", "-Wl,-soname", "-MD", "-c", "-lpthread", "-lrt", "-ldl", "-std=c++17", "-lgcc"];

/// What a command is given. The order of flags and objects does not matter, and that of the rest does.
#[derive(Debug, Default, PartialEq)]
struct Summary {
    program: String,
    flags: Vec<String>,
    objects: Vec<String>,
    includes: Vec<String>,
    libraries: Vec<String>,
}

/// Keyed by the command's output.
type Build = BTreeMap<String, Summary>;

fn listed<'p>(project: &'p str, key: &str) -> Vec<&'p str> {
    project.lines().filter_map(|line| line.strip_prefix(key)).flat_map(str::split_whitespace).collect()
}

/// A path from the project's top, without `..`, links or a shared library's version.
fn place(root: &Path, folder: &str, path: &str) -> String {
    let mut normal = PathBuf::new();
    for part in Path::new(folder).join(path).components() {
        if part.as_os_str() == ".." { _ = normal.pop() } else { normal.push(part) }
    }
    let real = if normal.is_dir() { normal.canonicalize().unwrap_or(normal) } else { normal };
    let text = real.strip_prefix(root).unwrap_or(&real).to_string_lossy();
    text.split_once(".so.").map_or(text.to_string(), |(stem, _)| format!("{stem}.so"))
}

fn add(build: &mut Build, root: &Path, folder: &str, words: Vec<String>) {
    let mut words = words.into_iter();
    let first = words.next().unwrap_or_default();
    let mut summary =
        Summary { program: first.rsplit('/').next().unwrap_or_default().into(), ..Summary::default() };
    let mut output = String::new();
    while let Some(word) = words.next() {
        let mut next = || place(root, folder, &words.next().unwrap_or_default());
        let path = |skipped: usize| place(root, folder, &word[skipped..]);
        let installed =
            word.rsplit_once("/lib").filter(|_| word.starts_with("/usr") && !word.ends_with(".o"));
        match word.as_str() {
            "-o" | "qc" | "q" => output = next(),
            "-isystem" => summary.includes.push(next()),
            "-MT" | "-MF" => drop(next()),
            _ if word.starts_with("-I") => summary.includes.push(path(2)),
            _ if word.starts_with("-J") || word.starts_with("-L") => {
                summary.flags.push(word[..2].to_owned() + &path(2))
            }
            _ if word.starts_with("-l") || word.starts_with("-Wl,-B") || word.contains("whole-archive") => {
                summary.libraries.push(word)
            }
            _ if installed.is_some() => {
                summary.libraries.extend(
                    installed.and_then(|(_, file)| file.split('.').next()).map(|name| format!("-l{name}")),
                );
            }
            _ if word.ends_with(".a") || word.contains(".so") && !word.starts_with('-') => {
                summary.libraries.push(path(0))
            }
            _ if word.contains('/') && !word.starts_with('-') => summary.objects.push(path(0)),
            _ => summary.flags.push(word),
        }
    }
    let is_noise =
        |word: &String| NOISE.iter().any(|noise| word == noise || noise.len() > 8 && word.starts_with(noise));
    summary.flags.retain(|flag| !is_noise(flag) && !flag.starts_with("-L/usr"));
    summary.libraries.retain(|library| !is_noise(library));
    // nvcc finds its own headers, so CMake may leave their folder out.
    summary.includes.retain(|folder| {
        !folder.starts_with("/usr") && !folder.starts_with("/opt") || folder.contains("mpi")
    });
    summary.flags.sort();
    summary.flags.dedup();
    summary.objects.sort();
    // An archive gets its device-link object from a second `ar`.
    if let Some(archive) = build.get_mut(&output).filter(|_| summary.program == "ar") {
        archive.objects.extend(summary.objects);
        archive.objects.sort();
    } else if summary.program != "ranlib" {
        build.insert(output, summary);
    }
}

/// Splits a command, and reads in its response files.
fn words_of(line: &str, folder: &str) -> Vec<String> {
    let words = shlex::split(&line.replace("--options-file ", "@")).expect("a command of CMake's");
    let read = |word: String| match word.strip_prefix('@') {
        Some(file) => {
            words_of(&std::fs::read_to_string(Path::new(folder).join(file)).expect("a response file"), folder)
        }
        None => vec![word],
    };
    words.into_iter().flat_map(read).collect()
}

fn real_build(scratch: &Scratch, seed: &Scratch, defines: &[String]) -> Build {
    let (root, seed) = (scratch.path(), seed.path().display());
    scratch.must(&format!(
        "mkdir -p build/CMakeFiles && cp -r {seed}/build/CMakeFiles/[0-9]* build/CMakeFiles && \
         grep -E '^CMAKE_(PLATFORM_INFO_INITIALIZED|[A-Za-z]+_COMPILER|AR|RANLIB|EXECUTABLE_FORMAT):' {seed}/build/CMakeCache.txt > build/CMakeCache.txt && \
         cmake -B build -G 'Unix Makefiles' -DCMAKE_EXPORT_COMPILE_COMMANDS=ON {}",
        defines.join(" ")
    ));
    let mut build = Build::new();
    let database: Vec<BTreeMap<String, String>> =
        serde_json::from_str(&scratch.read("build/compile_commands.json")).expect("JSON");
    for entry in database {
        add(&mut build, root, &entry["directory"], words_of(&entry["command"], &entry["directory"]));
    }
    for script in scratch.must("find \"$PWD/build\" -name link.txt -o -name dlink.txt").lines() {
        let folder = script.split("/CMakeFiles/").next().unwrap_or_default();
        for line in scratch
            .read(script)
            .lines()
            .filter(|line| !line.trim().is_empty() && !script.contains("/CMakeFiles/FortranCInterface"))
        {
            add(&mut build, root, folder, words_of(line, folder));
        }
    }
    build
}

fn predicted_build(scratch: &Scratch, defines: &[String]) -> Build {
    let mut build = Build::new();
    for command in scratch.commands(&defines.iter().map(String::as_str).collect::<Vec<_>>()) {
        add(&mut build, scratch.path(), &command.directory, command.arguments);
    }
    build
}

fn differences(project: &str, seed: &Scratch) -> Vec<String> {
    let scratch = Scratch::with_files(project);
    listed(project, "# sources:").into_iter().for_each(|source| scratch.write(source, "\n"));
    let defines: Vec<String> =
        listed(project, "# defines:").iter().map(|define| format!("-D{define}")).collect();
    // The prediction comes first, so that it has no build folder to read.
    let predicted = predicted_build(&scratch, &defines);
    let real = real_build(&scratch, seed, &defines);
    assert!(!real.is_empty());
    let outputs: std::collections::BTreeSet<_> = real.keys().chain(predicted.keys()).collect();
    let unequal = outputs.into_iter().filter(|&output| real.get(output) != predicted.get(output));
    unequal
        .map(|output| {
            format!("{output}\n  CMake:    {:?}\n  forelink: {:?}", real.get(output), predicted.get(output))
        })
        .collect()
}

#[test]
fn predicts_the_commands_that_cmake_generates() {
    let seed = Scratch::with_files(SEED);
    seed.must("cmake -B build -G 'Unix Makefiles'");
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("cmake");
    let texts =
        COLLECTIONS.map(|name| std::fs::read_to_string(folder.join(name)).expect("a collection of projects"));
    let projects: Vec<_> =
        texts.iter().flat_map(|text| text.split("=== ").filter_map(|it| it.split_once('\n'))).collect();
    assert!(projects.len() >= 25);
    let named = |&(name, project): &(&str, &str)| {
        differences(project, &seed).into_iter().map(|it| format!("{name}: {it}")).collect::<Vec<_>>()
    };
    let all: Vec<String> = projects.iter().flat_map(named).collect();
    assert!(all.is_empty(), "{}", all.join("\n"));
}
