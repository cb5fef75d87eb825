//! Puts a project's fault under a condition that forelink cannot decide, with the repair in the other branch.

use std::collections::BTreeMap;

use fastrand::Rng;
use forelink_tests::{Case, Scratch};

type Files = BTreeMap<String, String>;

#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    Make,
    CMake,
    Meson,
    Shell,
    Preprocessor,
}

/// Whether forelink can tell which branch is taken.
#[derive(Clone, Copy, PartialEq)]
enum Answer {
    Known,
    Unknown,
}

/// The random choices of one sample.
#[derive(Clone, Copy)]
struct Layout {
    is_fault_first: bool,
    wraps_whole_file: bool,
    /// A C source is chosen by the build, as a Fortran one must be, and not by `#if`.
    chooses_by_build: bool,
}

/// An fpm manifest has no conditions, and those of Automake need a second file.
pub fn can_be_branched(case: &Case) -> bool {
    !case.texts("project").keys().any(|path| path == "fpm.toml" || path == "configure.ac")
}

pub fn unknown_condition_gives_no_error_and_no_edit(case: &Case) {
    let mut rng = case.random();
    for _ in 0..forelink_tests::samples(1) {
        let layout = draw(&mut rng);
        let arguments = case.arguments(&["--no-probe"]);

        // The same text under a condition that holds must still show the fault, or the rest would prove nothing.
        let known = branched(case, layout, Answer::Known);
        let report = known.check(&arguments);
        assert!(!report.faults().is_empty(), "the branches lost the fault: {report:#?}\n{}", listing(&known));

        let unknown = branched(case, layout, Answer::Unknown);
        let report = unknown.check(&arguments);
        let errors: Vec<_> = report.diagnostics.iter().filter(|it| it.severity == "error").collect();
        assert!(errors.is_empty(), "{errors:#?}\n{}", listing(&unknown));

        let patch = unknown.forelink(&case.arguments(&["--no-probe", "--check", "--diff", "--unsafe-fixes"]));
        assert!(patch.stdout.is_empty(), "{}\n{}", patch.stdout, listing(&unknown));
    }
}

fn draw(rng: &mut Rng) -> Layout {
    Layout { is_fault_first: rng.bool(), wraps_whole_file: rng.u8(..4) == 0, chooses_by_build: rng.bool() }
}

fn listing(project: &Scratch) -> String {
    project.must("grep -rl -i probe . | xargs -r tail -v -n +1")
}

fn branched(case: &Case, layout: Layout, answer: Answer) -> Scratch {
    let wrong = case.texts("project");
    let mut right = wrong.clone();
    right.extend(case.texts("fixed"));
    give_repaired_sources_twins(&wrong, &mut right, layout);

    let project = case.copy();
    for (path, repaired) in &right {
        match (wrong.get(path), syntax_of(path)) {
            (Some(faulty), Some(syntax)) if faulty != repaired => {
                project.write(path, merge(syntax, faulty, repaired, layout, answer));
            }
            (None, _) => project.write(path, repaired),
            _ => {}
        }
    }
    project
}

fn syntax_of(path: &str) -> Option<Syntax> {
    let name = path.rsplit('/').next().unwrap_or(path);
    match name.rsplit('.').next().unwrap_or(name) {
        "Makefile" | "makefile" | "GNUmakefile" | "mk" | "inc" => Some(Syntax::Make),
        "build" => Some(Syntax::Meson),
        "txt" | "cmake" => Some(Syntax::CMake),
        "sh" | "slurm" | "sbatch" | "pbs" => Some(Syntax::Shell),
        "c" | "cc" | "cpp" | "cu" | "h" | "hpp" | "cuh" | "F90" | "F" => Some(Syntax::Preprocessor),
        _ => None,
    }
}

/// Moves each repaired source to a new name, and has the repaired build files name that one.
fn give_repaired_sources_twins(wrong: &Files, right: &mut Files, layout: Layout) {
    // A Fortran include comes first, since its twin makes the sources that name it differ too.
    let (includes, others): (Vec<_>, Vec<_>) = wrong.iter().partition(|(path, _)| path.ends_with(".fh"));
    for (path, faulty) in includes.into_iter().chain(others) {
        let Some((stem, suffix)) = path.rsplit_once('.') else { continue };
        let is_optional = layout.chooses_by_build && ["c", "cpp", "cu"].contains(&suffix);
        if right[path] == *faulty || (syntax_of(path).is_some() && !is_optional) {
            continue;
        }

        let short = stem.rsplit('/').next().unwrap_or(stem);
        let mut is_named = false;
        for (other, text) in right.iter_mut() {
            if suffix == "fh" || syntax_of(other).is_some_and(|syntax| syntax != Syntax::Preprocessor) {
                let renamed = text
                    .replace(&format!("{short}.{suffix}"), &format!("{short}_mended.{suffix}"))
                    .replace(&format!("{short}.o"), &format!("{short}_mended.o"));
                is_named |= renamed != *text;
                *text = renamed;
            }
        }

        assert!(is_named || is_optional, "no build file names {path}");
        if is_named {
            let repaired = right.insert(path.clone(), faulty.clone()).unwrap_or_default();
            right.insert(format!("{stem}_mended.{suffix}"), repaired);
        }
    }
}

/// One file that holds both versions of the lines in which they differ.
fn merge(syntax: Syntax, faulty: &str, repaired: &str, layout: Layout, answer: Answer) -> String {
    let (faulty, repaired): (Vec<_>, Vec<_>) = (faulty.lines().collect(), repaired.lines().collect());
    let mut head = faulty.iter().zip(&repaired).take_while(|(a, b)| a == b).count();
    let rests = faulty[head..].iter().rev().zip(repaired[head..].iter().rev());
    let mut tail = rests.take_while(|(a, b)| a == b).count();

    let can_be_cut = [&faulty, &repaired].iter().all(|lines| {
        stands_alone(syntax, &lines[..head]) && stands_alone(syntax, &lines[head..lines.len() - tail])
    });
    if layout.wraps_whole_file || !can_be_cut {
        head = usize::from(
            faulty[0].starts_with("#!") || syntax == Syntax::Meson && faulty[0].starts_with("project("),
        );
        tail = 0;
    }

    let mut branches = [&faulty, &repaired].map(|lines| lines[head..lines.len() - tail].join("\n"));
    if syntax == Syntax::Shell {
        branches = branches.map(|text| format!(":\n{text}"));
    }
    if !layout.is_fault_first {
        branches.reverse();
    }

    let [first, second] = branches;
    let (before, after) = (faulty[..head].join("\n"), faulty[faulty.len() - tail..].join("\n"));
    let (opening, middle, closing) = keywords(syntax, layout, answer);
    let before = if head == 0 { before } else { before + "\n" };
    format!("{before}{opening}\n{first}\n{middle}\n{second}\n{closing}\n{after}\n")
}

/// Whether a condition can be put after these lines, and around them.
fn stands_alone(syntax: Syntax, lines: &[&str]) -> bool {
    const BLOCK_WORDS: [&str; 8] = ["if", "#if", "for", "while", "else", "#else", "end", "#endif"];

    let text = lines.join("\n");
    let has_block = lines.iter().any(|line| BLOCK_WORDS.iter().any(|word| line.trim().starts_with(word)));
    let is_balanced = text.matches('(').count() == text.matches(')').count();
    !text.ends_with('\\') && !has_block && (is_balanced || syntax == Syntax::Preprocessor)
}

fn keywords(syntax: Syntax, layout: Layout, answer: Answer) -> (String, &'static str, &'static str) {
    let known = if layout.is_fault_first { "1" } else { "0" };
    let choose = |unknown| if answer == Answer::Known { known } else { unknown };

    match syntax {
        Syntax::Make => (format!("ifeq ({},1)", choose("$(shell ./probe)")), "else", "endif"),
        Syntax::Shell => (format!("if [ \"{}\" = 1 ]; then", choose("$(./probe)")), "else", "fi"),
        Syntax::Meson => {
            let probe = "run_command('./probe', check: false).stdout() == '1'";
            let known = if layout.is_fault_first { "true" } else { "false" };
            (format!("if {}", if answer == Answer::Known { known } else { probe }), "else", "endif")
        }
        Syntax::CMake => {
            let probe = "execute_process(COMMAND ./probe OUTPUT_VARIABLE PROBED)";
            (format!("{probe}\nif(\"{}\" STREQUAL 1)", choose("${PROBED}")), "else()", "endif()")
        }
        Syntax::Preprocessor if answer == Answer::Known => (format!("#if {known}"), "#else", "#endif"),
        Syntax::Preprocessor => ("#include <probed/config.h>\n#if PROBED".to_owned(), "#else", "#endif"),
    }
}
