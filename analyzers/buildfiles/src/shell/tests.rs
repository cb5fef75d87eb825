use std::sync::Arc;

use forelink_model::{Doubt, FilePath, Files, Origin, Plan, Reader, Span};

use proptest::prelude::*;

use super::*;
use crate::testing::toolchain;
use crate::{Build, BuildOptions, Entry};

const SOURCES: [(&str, &str); 3] = [("/p/a.c", ""), ("/p/b.c", ""), ("/p/src/c.c", "")];

pub(crate) fn evaluated(system: &str, file: &str, files: &[(&str, &str)]) -> Build {
    let files = Files::default().with(SOURCES).with(files.iter().copied());
    crate::evaluate(
        Entry { system: crate::BuildSystem::named(system).unwrap(), file: FilePath::new(file) },
        &BuildOptions::default(),
        &toolchain(),
        &Reader::new(&files),
    )
}

pub(crate) fn plan(script: &str) -> Plan {
    evaluated("shell", "/p/build.sh", &[("/p/build.sh", script)]).plan
}

/// Each command once, with `?` after one that is in any doubt.
pub(crate) fn commands(plan: &Plan) -> Vec<String> {
    let mut commands: Vec<_> = plan.steps.iter().map(|step| &step.command).collect();
    commands.dedup_by(|first, second| Arc::ptr_eq(first, second));
    let shown = commands.iter().map(|command| {
        let is_doubted = command.doubt.is_some()
            || command.words.iter().chain(&command.passed_over).any(|word| word.doubt.is_some());
        let words: Vec<_> = command.words.iter().map(Word::as_str).collect();
        words.join(" ") + if is_doubted { "?" } else { "" }
    });
    shown.collect()
}

#[track_caller]
fn check(script: &str, expected: &[&str]) {
    assert_eq!(commands(&plan(script)), expected);
}

#[test]
fn the_script_goes_on_after_a_loop_that_waits_or_watches() {
    for waiting in [
        "while true; do nvidia-smi >> gpu.log; done &",
        "until [ -f ready ]; do sleep 1; done",
        "while :; do read -p 'go? ' a; case $a in y) break;; esac; done",
    ] {
        check(&format!("{waiting}\ngcc -c a.c"), &["gcc -c a.c"]);
    }
    check(
        "n=0; while :; do n=$((n+1)); [ $n = 170 ] && break; done; gcc -DN=$n -c a.c",
        &["gcc -DN=170 -c a.c"],
    );
}

#[test]
fn an_hdf5_wrapper_shows_its_command() {
    let commands = commands(&plan("gfortran a.c $(h5fc -show | cut -d' ' -f2-)"));
    assert!(commands[0].contains(" -lhdf5_fortran -lhdf5 ") && !commands[0].ends_with('?'), "{commands:?}");
}

fn captured(line: &str, folder: FilePath, options: &BuildOptions) -> Captured {
    let (files, toolchain, span) =
        (Files::default().with(SOURCES), toolchain(), Span::at(folder.join("Makefile"), 0));
    let place = Place { folder, environment: Arc::default(), span, doubt: None };
    capture(
        &mut Recorder::new(options, &toolchain, &Reader::new(&files)),
        &Traced::computed(line, span),
        &place,
    )
}

fn output(line: &str) -> Traced {
    captured(line, FilePath::new("/p"), &BuildOptions::default()).output.trim()
}

#[test]
fn substitutions_are_emulated() {
    for (line, expected) in [
        ("uname -s | tr A-Z a-z", "linux"),
        ("echo 'release 12.9, V12' | sed -n 's/^release \\([0-9]*\\)\\..*/\\1/p'", "12"),
        ("echo a:b:c | cut -d: -f2- | awk -F: '{print $NF}'", "c"),
        ("expr 3 + 4 \\* 2 \\>= 11", "1"),
        ("find . -name '*.c' -not -path './src/*' | xargs -n1 basename", "a.c\nb.c"),
        ("echo >t.c; g++ t.c >/dev/null; find a.out", "a.out"),
        ("test -f a.c -a ! -d a.c && echo yes || echo no", "yes"),
        ("echo one > made.txt; echo two >> made.txt; grep -c o made.txt", "2"),
        (
            "f=src/c.tar.gz; echo ${f##*/} ${f%%.*} ${f/c./d.} $((0x10 + ${#f}))",
            "c.tar.gz src/c src/d.tar.gz 28",
        ),
    ] {
        assert_eq!((output(line).as_str(), output(line).doubt()), (expected, None), "{line}");
    }
}

#[test]
fn what_is_not_emulated_is_unknown_through_any_filter() {
    for line in [
        "./conf --libs",
        "./conf | grep x | head -1",
        "echo a | awk 'BEGIN { system(\"x\") }'",
        "dirname $(./where)",
    ] {
        assert!(output(line).unknown_gap().is_some(), "{line}");
    }
    let probe = output("gcc -fopenmp a.c -o /dev/null >/dev/null 2>&1 && echo -fopenmp");
    assert!(probe.as_str() == "-fopenmp" && matches!(probe.doubt(), Some(Doubt::Assumed(_))));
}

#[test]
fn pkg_config_follows_requirements() {
    let files = [
        ("/p/pc/a.pc", "p=/x\nVersion: 1.10\nRequires: b >= 1\nLibs: -L${p}/lib -la\n"),
        ("/p/pc/b.pc", "Version: 2\nLibs: -lb\n"),
    ];
    let script =
        "export PKG_CONFIG_PATH=/p/pc\npkg-config --exists 'a > 1.9' && gcc a.c $(pkg-config --libs a)";
    let build = evaluated("shell", "/p/build.sh", &[files[0], files[1], ("/p/build.sh", script)]);
    assert_eq!(commands(&build.plan), ["gcc a.c -L/x/lib -la -lb"]);
}

#[test]
fn a_word_knows_its_assignment_and_its_references() {
    let script = "libs=-lm\nlibs=\"$libs -lz\"\nlink() { gcc a.c $@; }\nlink $libs";
    let plan = plan(script);
    let piece = &plan.steps[0].command.words[3].pieces[0];
    let text = |span: Span| &script[span.range()];
    assert!(matches!(piece.origin, Origin::Written(span) if text(span) == "-lz"));
    let hops: Vec<_> = piece.hops().map(|hop| (hop.used_at.map(text), hop.assigned_at.map(text))).collect();
    assert_eq!(hops, [(Some("$@"), None), (Some("$libs"), Some("\"$libs -lz\""))]);
}

#[test]
fn empty_references_are_noted_with_their_place() {
    let build = evaluated("shell", "/p/build.sh", &[("/p/build.sh", "X=\nccache gcc $CFLAGS -c a.c $X")]);
    let vanished = build.notes.commands[0].vanished.iter();
    let places: Vec<_> =
        vanished.map(|it| (it.before, it.piece.hops().next().unwrap().variable.as_str())).collect();
    assert_eq!(places, [(1, "CFLAGS"), (3, "X")]);
}

#[test]
fn guards_do_not_stop_the_build() {
    check("[ $# -lt 1 ] && { echo usage; exit 1; }\ngcc -c a.c", &["gcc -c a.c"]);
    check(
        "die() { exit 1; }\nif [ -z \"$SITE\" ]; then die; fi\n./check || die\ngcc -c a.c",
        &["gcc -c a.c"],
    );
    check("set -e\nwhich no-such-tool\n./generate && gcc -c a.c", &["gcc -c a.c"]);
    check("gcc -c a.c\nif [ a = a ]; then exit; fi\ngcc -c b.c", &["gcc -c a.c"]);
    check("add() { [ -z \"$X\" ] && return; F=-g; }\nadd\ngcc ${F:--O1} -c a.c", &["gcc -O1 -c a.c"]);
    check("[ -z \"$1\" ] && echo usage && exit 1\ngcc -c a.c", &["gcc -c a.c"]);
    check("set -e\nfalse\ngcc -c a.c", &[]);
}

#[test]
fn an_unknown_condition_takes_the_branch_that_builds() {
    check("if ./has-gpu; then echo no; else gcc -c a.c; fi\ngcc -c b.c", &["gcc -c a.c?", "gcc -c b.c"]);
    check("L=-lm\nif [ $(hostname) = big ]; then L=-lmkl; fi\ngcc a.c $L", &["gcc a.c -lm?"]);
    check("[ \"$(hostname)\" = big ] && LIBS=-lmkl\ngcc a.c $LIBS", &["gcc a.c?"]);
    check("if [ \"$1\" = debug ]; then F=-g; else F=-O2; fi\ngcc $F -c a.c", &["gcc -O2 -c a.c"]);
}

#[test]
fn each_arm_that_the_user_can_ask_for_is_a_configuration() {
    let plan = plan("case $1 in\n a) gcc -c $1.c;;\n b) gcc -c $1.c;;\n clean) rm *.o;;\n *) exit 1;;\nesac");
    let seen: Vec<_> = plan
        .steps
        .iter()
        .map(|step| (step.configuration.unwrap().as_str(), step.command.text_of(2)))
        .collect();
    assert_eq!(seen, [("a", "a.c"), ("b", "b.c")]);
    check("case $1 in b) gcc -c b.c;; *) gcc -c a.c;; esac", &["gcc -c b.c", "gcc -c a.c"]);
}

#[test]
fn what_the_user_supplies_is_unknown() {
    check("gcc $1 -o out", &["gcc ‹1› -o out?"]);
    check("mpirun -np $SLURM_NTASKS ./a $ARGS", &["mpirun -np ‹SLURM_NTASKS› ./a?"]);
    check("$NVCC -c a.c", &["nvcc -c a.c?"]);
    assert!(plan("$CC a.c -o a").gaps[0].to_string().contains("-D CC="));
    check("for f in a b; do ALL=\"$ALL $f.c\"; done\ngcc $ALL", &["gcc a.c b.c"]);
    check("gcc a.c $MKL_LINK", &["gcc a.c?"]);
    check("gcc a.c $LDFLAGS \"$@\" ${ARCH:--m64}", &["gcc a.c -m64"]);
}

#[test]
fn modules_reach_commands_and_end_with_a_subshell() {
    let plan = plan(
        "module load gcc/11 openmpi\nml gcc/12\n(module purge)\nmodule swap openmpi mpich/4\nmpicc -c a.c",
    );
    let modules: Vec<_> = plan.steps[0].command.environment.modules.iter().map(Word::as_str).collect();
    assert_eq!(modules, ["gcc/12", "mpich/4"]);
}

#[test]
fn scripts_call_scripts_and_make() {
    let files = [
        ("/p/build.sh", ". ./env.sh\nHIDDEN=-g\nsh tools/one.sh b.c\nmake OPT=-O3"),
        ("/p/env.sh", "export CC=gcc"),
        ("/p/tools/one.sh", "$CC ${HIDDEN:--O1} -c $1"),
        ("/p/Makefile", "all:\n\t$(CC) $(OPT) -c a.c\n"),
    ];
    let plan = evaluated("shell", "/p/build.sh", &files).plan;
    assert_eq!(commands(&plan), ["gcc -O1 -c b.c", "gcc -O3 -c a.c"]);
    assert!(plan.covers.contains(&FilePath::new("/p/tools/one.sh")));
}

#[test]
fn a_script_starts_where_its_sources_are() {
    let plan = evaluated("shell", "/p/tools/build.sh", &[("/p/tools/build.sh", "gcc -c src/c.c")]).plan;
    assert_eq!(plan.steps[0].command.folder.as_str(), "/p");
    assert_eq!(
        super::tests::plan("cd /home/someone/work/src\ngcc -c c.c").steps[0].command.folder.as_str(),
        "/p/src"
    );
}

#[test]
fn csh_is_read() {
    let script = "#!/bin/tcsh\nset opt = -O2\nsetenv CC gcc\nif ( $?DEBUG ) then\n set opt = -g\nendif\nforeach f (a b)\n $CC $opt -c $f.c\nend";
    check(script, &["gcc -O2 -c a.c", "gcc -O2 -c b.c"]);
}

#[test]
fn commands_before_a_syntax_error_count() {
    let plan = plan("gcc -c a.c\nif true; then\ngcc -c b.c");
    assert_eq!(commands(&plan), ["gcc -c a.c"]);
    assert!(plan.gaps[0].message.contains("`fi` is missing"));
}

#[test]
fn endless_work_ends_in_a_gap() {
    let nested = "$(".repeat(500);
    for (script, limit) in [
        ("while true; do n=$((n+1)); done", "times"),
        ("f() { f; f; }; f", "deep"),
        (". ./build.sh", "deep"),
        ("sh build.sh", "deep"),
        ("x=ab; while true; do x=$x$x; done", "steps"),
        (&nested, "deep"),
    ] {
        let script = format!("gcc -c a.c\n{script}");
        let gaps = std::thread::Builder::new()
            .stack_size(64 << 20)
            .spawn(move || plan(&script).gaps)
            .unwrap()
            .join()
            .unwrap();
        assert!(gaps.iter().any(|gap| gap.message.contains(limit)), "{gaps:?}");
    }
}

#[test]
fn nothing_is_run_or_written_unless_allowed() {
    let folder = tempfile::tempdir().unwrap();
    let (path, marker) = (FilePath::from_path(folder.path()), folder.path().join("marker"));
    let line =
        "touch marker; echo x >marker; cp marker copy; mkdir folder; sh -c ': >inner'; od marker | tee piped";
    assert!(captured(line, path, &BuildOptions::default()).output.unknown_gap().is_some());
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);

    let allowed = captured(line, path, &BuildOptions { allow_shell: true, ..BuildOptions::default() });
    assert!(
        allowed.output.as_str().starts_with("0000000") && allowed.output.doubt().is_none() && marker.exists()
    );
}

const TOKENS: &[&str] = &[
    " ",
    " ",
    " ",
    "\n",
    ";",
    "&&",
    "||",
    "|",
    "(",
    ")",
    "{",
    "}",
    "'",
    "\"",
    "`",
    "\\",
    "$",
    "${",
    "$(",
    "$((",
    "))",
    "[",
    "]",
    "[[ ",
    " ]]",
    "<<",
    "<",
    ">",
    "=",
    "+=",
    "#",
    "%",
    "/",
    ":",
    "-",
    ",",
    "..",
    "*",
    "@",
    "!",
    "é",
    "x",
    "$x",
    "${x",
    "1",
    "9999999999999999999",
    "-1",
    "if ",
    "; then ",
    "; fi",
    "for x in ",
    "; do ",
    "; done",
    "case ",
    " in ",
    ";;",
    " esac",
    "x=",
    "x=(",
    "gcc ",
    "a.c",
    "-o ",
    "echo ",
    "printf ",
    "sed ",
    "s/",
    "awk ",
    "cut -c",
    "tr ",
    "expr ",
    "find ",
    "cp ",
    "ln -s ",
    "rm -r ",
    "cd ",
    "read ",
    "shift ",
    "eval ",
    "seq ",
    "getopts ",
    "xargs ",
    "set ",
    "ar r ",
    "module load ",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_gives_words_that_stand_where_they_say(tokens in prop::collection::vec(prop::sample::select(TOKENS), 0..24), start in 0..4usize) {
        let script = ["x='é b'\n", "x='é b'\ngcc -c a.c ", "echo é1 | ", "#!/bin/csh\n"][start].to_owned() + &tokens.concat();
        for word in plan(&script).steps.iter().flat_map(|step| &step.command.words) {
            let mut rest = word.as_str();
            for piece in &word.pieces {
                let (text, after) = rest.split_at(piece.len as usize);
                if let Origin::Written(span) = piece.origin {
                    prop_assert_eq!(&script[span.range()], text);
                }
                rest = after;
            }
            prop_assert_eq!(rest, "");
        }
    }
}
