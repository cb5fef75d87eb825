//! The shell evaluator against bash, on seeded scripts.

use fastrand::Rng;
use forelink_tests::{Scratch, samples, seed};

const FILES: &str = "--- a.c\n\n--- b.cu\n\n--- src/k1.f90\n\n--- src/k2.F90\n\n--- src/two words.c\n\n--- list.txt\none 1\ntwo 2\n# note\nv=12.4.1\n--- env.sh\nz=\"sourced $1\"\n";

/// In bash, `gcc` only writes down its folder and arguments.
const RECORDER: &str = r#"gcc() { { printf '%s\037' "$PWD" gcc "$@"; printf '\036'; } >>"$LOG"; }; export -f gcc; export LOG=$PWD/.log"#;

const PRELUDE: &str = "x='src/k1.f90' y='a  b' z= n=3\nv=(one 'two three' '')\ndeclare -A m=([key]=value)\nf() { local x=$1; shift; echo \"$x:$#\"; }\nset -- p 'q r'\n";

/// In these, `<W>` is a word, `<C>` a condition, `<S>` a statement and `<V>` a variable.
const WORDS: &[&str] = &[
    "-O2",
    "plain",
    "'s q'",
    "\"\"",
    "a\\ b",
    "$<V>",
    "\"$<V>\"",
    "${<V>}x",
    "<W><W>",
    "\"-I$<V>/inc\"",
    "${<V>:-<W>}",
    "\"${<V>:+set}\"",
    "${#<V>}",
    "${<V>%.*}",
    "${<V>##*/}",
    "\"${<V>#?}\"",
    "${<V>%%[0-9]*}",
    "${<V>/k/K}",
    "\"${<V>// /_}\"",
    "${<V>/#s/S}",
    "${<V>:1:3}",
    "${<V>: -2}",
    "${<V>^^}",
    "\"${v[@]}\"",
    "${v[*]}",
    "\"${v[*]}\"",
    "${v[1]}",
    "${#v[@]}",
    "\"${v[@]/#/-l}\"",
    "\"${v[@]:1:1}\"",
    "${!v[@]}",
    "${m[key]}",
    "\"$@\"",
    "$*",
    "$#",
    "src/*.[fF]90",
    "src/*.c",
    "*.none",
    "\"src/*\"",
    "{a,b}.x",
    "k{1..3}",
    "$((n * 2 + 1))",
    "$((n > 2 ? n << 1 : -n % 2))",
    "$(echo <W>)",
    "\"$(echo <W>)\"",
    "`echo $<V>`",
    "$(f <W> <W>)",
    "$(basename \"$x\" .f90)",
    "$(dirname \"$x\")",
    "$(printf '%s-%03d ' a 1 b 2)",
    "$(expr $n + 4 \\* 2)",
    "$(seq 2 $n)",
    "$(ls src/*90)",
    "$'a\\tb'",
    "$(find src -name '*90' | sort)",
    "$(grep -v '^#' list.txt | head -2 | cut -d' ' -f2)",
    "$(awk '/two/ {print $2, $1}' list.txt)",
    "$(sed -n 's/^v=\\([0-9]*\\)\\.\\([0-9]*\\).*/\\1\\2/p' list.txt)",
    "$(grep -oE '[0-9]+\\.[0-9]' list.txt)",
    "$(wc -l <list.txt)",
    "$(echo \"$<V>\" | tr a-z A-Z)",
    "$(echo \"$<V>\" | sed -e 's|/|_|g;s/a*/&&/')",
    "$(tail -n 1 list.txt | tr -d .)",
    "$(uname -s)",
    "$(cat out.txt)",
    "$(echo \"$<V>\" | awk -F/ '{print $NF}')",
    "$(printf '1.10\\n1.9\\n' | sort -V | head -n1)",
];

const CONDITIONS: &[&str] = &[
    "[ -z \"$<V>\" ]",
    "[ \"$<V>\" = plain ]",
    "[ $n -ge 3 -a -d src ]",
    "test -f \"$x\"",
    "[[ $<V> == *k* ]]",
    "[[ -n $<V> && ! $<V> < m ]]",
    "[[ $<V> =~ ^([a-z]+)/(.*)$ ]]",
    "(( n % 2 ))",
    "! [ -e none ]",
    "grep -q two list.txt",
    "echo \"$<V>\" | grep -q ' '",
    "false",
    "<C> && <C>",
    "<C> || <C>",
];

const STATEMENTS: &[&str] = &[
    "<T>",
    "<T>",
    "<T>",
    "<T>",
    "<V>=<W>",
    "<V>+=<W>",
    "y=\"$y \"<W>",
    "v+=(<W> <W>)",
    "v=(<W> <W>)",
    "v[4]=<W>",
    "n=$((n + 1))",
    "((n++))",
    "export z=<W>",
    ": ${z:=<W>}",
    "if <C>; then <S>; else <S>; fi",
    "if <C>; then <S>; elif <C>; then <S>; fi",
    "<C> && { <S>; }",
    "<C> || { <S>; }",
    "for z in <W> <W>; do <S>; done",
    "for ((i = 0; i < 2; i++)); do <T> $i; done",
    "( <S>; <T> )",
    "(cd src && <T> *90)",
    "for z in 1 2 3; do [ $z = 1 ] && continue; <T>; break; done",
    "case \"$<V>\" in *.f90|a*) <S>;; '') <S>;; *) <S>;; esac",
    "while read -r z y; do <T>; done <list.txt",
    "IFS=/ read -r y z <<<\"$x\"",
    "set -- <W> <W> last",
    "g() { <T> \"$@\"; return 1; }; g <W> || <T>",
    "echo <W> >>out.txt",
    "cat >out.txt <<END\n$<V> \\$y\nEND\n:",
    ". ./env.sh <W>",
    "eval 'z=$x' && <T>",
    "z=<W> bash -c 'gcc -c a.c \"-DZ=$z\"'",
];

fn fill(template: &str, depth: usize, rng: &mut Rng) -> String {
    let hole = ["<W>", "<C>", "<S>", "<V>", "<T>"]
        .into_iter()
        .filter_map(|hole| Some((template.find(hole)?, hole)))
        .min();
    let Some((at, hole)) = hole else { return template.to_owned() };
    let choices = match hole {
        "<V>" => &["x", "y", "z"][..],
        "<T>" => &["gcc -c a.c <W> <W>"],
        "<W>" => WORDS,
        "<C>" => CONDITIONS,
        _ => STATEMENTS,
    };
    // The first choice of each kind leads to no further nesting.
    let chosen = choices[if depth == 0 { 0 } else { rng.usize(..choices.len()) }];
    [
        &template[..at],
        &fill(chosen, depth.saturating_sub(1), rng),
        &fill(&template[at + hole.len()..], depth, rng),
    ]
    .concat()
}

/// Equal commands stand once in a plan, and its report leaves out empty words. The `gcc` that bash
/// runs writes no objects for a glob to find.
fn distinct(commands: impl Iterator<Item = Vec<String>>) -> Vec<Vec<String>> {
    commands.fold(Vec::new(), |mut seen, mut command| {
        command.retain(|word| !word.is_empty() && !word.ends_with(".o"));
        if !seen.contains(&command) {
            seen.push(command);
        }
        seen
    })
}

#[test]
fn scripts_run_the_commands_that_bash_runs() {
    let (mut rng, mut compared, mut differences) = (Rng::with_seed(seed()), 0, Vec::new());
    let count = samples(150);
    for _ in 0..count {
        let body = fill(&"<S>\n".repeat(8), 4, &mut rng);
        let scratch = Scratch::with_files(FILES);
        scratch.write(
            "build.sh",
            format!("{PRELUDE}: >out.txt\n{body}gcc -c a.c \"$x\" \"$y\" \"$z\" \"${{v[@]}}\"\n"),
        );
        let predicted = scratch
            .commands(&[])
            .into_iter()
            .map(|command| [vec![command.directory], command.arguments].concat());
        let predicted = distinct(predicted);
        scratch.must(&format!("{RECORDER}; bash build.sh"));
        let log = scratch.read(".log");
        let real = distinct(
            log.split_terminator('\x1e')
                .map(|command| command.split_terminator('\x1f').map(str::to_owned).collect()),
        );
        compared += real.len();
        if let Some(index) =
            (0..real.len().max(predicted.len())).find(|&index| real.get(index) != predicted.get(index))
        {
            differences.push(format!(
                "{body}bash:     {:?}\nforelink: {:?}\n",
                real.get(index),
                predicted.get(index)
            ));
        }
    }
    assert!(differences.is_empty(), "{} of {count} differ:\n{}", differences.len(), differences.join("\n"));
    println!("{count} scripts and {compared} commands agree");
}

#[test]
fn checking_starts_and_writes_nothing() {
    let scratch = Scratch::with_files(
        "--- build.sh\ntouch one\necho $(touch two) `./tool` >three\n./tool && rm a.c\nsh -c 'mkdir four'\ngcc $(./tool) a.c\n\
         --- tool\n#!/usr/bin/env perl\nopen(F, '>marker'); print '-O2';\n--- a.c\nint main(void) { return 0; }\n",
    );
    scratch.must("chmod +x tool");
    assert!(!scratch.check(&[]).gaps.is_empty());
    assert_eq!(scratch.must("ls"), "a.c\nbuild.sh\ntool\n");

    scratch.write("build.sh", "touch one\ngcc $(./tool) a.c\n");
    assert_eq!(scratch.commands(&["--allow-shell"])[0].arguments, ["gcc", "-O2", "a.c"]);
    assert_eq!(scratch.must("ls"), "a.c\nbuild.sh\nmarker\ntool\n");
}

#[test]
fn an_allowed_command_has_a_time_limit() {
    let scratch = Scratch::with_files(
        "--- build.sh\ngcc $(exec perl -e 'sleep 60') a.c\n--- a.c\nint main(void) { return 0; }\n",
    );
    assert!(scratch.forelink(&["--check", "--allow-shell"]).stdout.contains("ran past the limit"));
}

#[test]
fn a_configured_build_folder_gives_the_links_of_either_generator() {
    for generator in ["Unix Makefiles", "Ninja"] {
        let scratch = Scratch::with_files(
            "--- CMakeLists.txt\ncmake_minimum_required(VERSION 3.16)\nproject(p C)\nadd_executable(app main.c)\nadd_subdirectory(lib)\n\
             target_link_libraries(app outer)\n\
             --- lib/CMakeLists.txt\nadd_library(outer SHARED outer.c)\nadd_library(inner inner.c)\ntarget_link_libraries(outer PRIVATE inner)\n\
             set_target_properties(outer PROPERTIES VERSION 1.2)\n\
             --- main.c\ndouble outer(double);\nint main(int count, char **words) { return outer(count); }\n\
             --- lib/outer.c\ndouble inner(double);\ndouble outer(double x) { return inner(x); }\n\
             --- lib/inner.c\n#include <math.h>\ndouble inner(double x) { return cos(x); }\n",
        );
        scratch.must(&format!("cmake -S . -B out -G '{generator}' -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"));
        let report = scratch.check(&["--build-system", "compile-commands"]);
        assert!(
            report.gaps.is_empty() && report.faults().iter().any(|fault| fault.message.contains("-lm")),
            "{generator}: {report:#?}"
        );
        assert!(scratch.shell("cmake --build out").log().contains("undefined reference to `cos'"));
    }
}

#[test]
fn installed_mpis_are_told_apart_as_their_programs_behave() {
    let source = "--- a.cpp\n#include <mpi.h>\nint main(int count, char **words) {\n  int size;\n  MPI_Init(&count, &words);\n  \
                  MPI_Comm_size(MPI_COMM_WORLD, &size);\n  MPI_Finalize();\n  return size != 2;\n}\n";
    for (script, rule) in [
        ("g++ a.cpp -o a\nmpirun -n 2 ./a", "mpi/header-not-found"),
        ("mpicxx.openmpi -c a.cpp\ng++ a.o -o a -lmpi\nmpirun.openmpi -n 2 ./a", "mpi/missing-bindings"),
        (
            "g++ $(pkg-config --cflags mpich) -c a.cpp\nmpicxx.openmpi a.o -o a\nmpirun.openmpi -n 2 ./a",
            "mpi/mixed-implementations",
        ),
        ("mpicxx.mpich a.cpp -o a\nmpirun.openmpi -n 2 ./a", "mpi/launcher-mismatch"),
        ("mpicxx.mpich a.cpp -o a\nmpirun.mpich --oversubscribe -n 2 ./a", "mpi/launcher-option"),
    ] {
        let scratch = Scratch::with_files(&format!("--- build.sh\nset -e\n{script}\n{source}"));
        assert!(scratch.check(&[]).faults().iter().any(|fault| fault.rule == rule), "{rule}");
        assert!(!scratch.shell("bash build.sh").succeeded(), "{rule}");
        scratch.forelink(&["--check", "--fix", "--unsafe-fixes"]);
        scratch.must("bash build.sh");
    }
}
