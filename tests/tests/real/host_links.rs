//! Generates link lines, runs the real linker on them, and holds forelink to its verdicts.

use std::collections::BTreeSet;

use fastrand::Rng;
use forelink_tests::{samples, seed};

use crate::differential::{Bench, Sample, chance};

const MODULES: usize = 7;

/// How many versions of each module one run has. Samples share them, so that few need compiling.
const VERSIONS: usize = 6;

/// One source. Module 0 holds `main`, and module `n` defines `f{n}`.
struct Module {
    suffix: &'static str,
    text: String,
    calls: Vec<usize>,
    library: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq)]
enum Holder {
    Objects,
    Archive,
    Shared,
}

fn module(rng: &mut Rng, number: usize) -> Module {
    let calls: Vec<_> = (1..MODULES)
        .filter(|&other| other != number && chance(rng, if other > number { 30 } else { 6 }))
        .collect();
    let sum: String = calls.iter().map(|other| format!(" + f{other}(n - 1)")).collect();
    match rng.u8(..10) {
        0 if number > 0 => fortran_module(rng, number, calls, &sum),
        1 | 2 => c_module(rng, number, calls, &sum, "cpp"),
        _ => c_module(rng, number, calls, &sum, "c"),
    }
}

fn fortran_module(rng: &mut Rng, number: usize, calls: Vec<usize>, sum: &str) -> Module {
    let header = |number| {
        format!(
            "function f{number}(n) bind(c)\n  use iso_c_binding\n  integer(c_int), value :: n\n  integer(c_int) :: f{number}\n"
        )
    };
    let interfaces: String = calls
        .iter()
        .map(|&other| format!("interface\n{}end function\nend interface\n", header(other)))
        .collect();
    let (statement, library) = if rng.bool() { ("print *, n", Some("-lgfortran")) } else { ("", None) };
    let text = format!("{}{interfaces}  {statement}\n  f{number} = n{sum}\nend function\n", header(number));
    Module { suffix: "f90", text, calls, library }
}

fn c_module(rng: &mut Rng, number: usize, mut calls: Vec<usize>, sum: &str, suffix: &'static str) -> Module {
    let (linkage, other) = (if suffix == "cpp" { "extern \"C\" " } else { "" }, rng.usize(1..MODULES));
    let (head, term, library) = match rng.u8(..16) {
        0 | 1 => ("#include <math.h>".to_owned(), "(int)sin(n)".to_owned(), Some("-lm")),
        2 => ("#include <fftw3.h>".to_owned(), "!fftw_malloc(n)".to_owned(), Some("-lfftw3")),
        3 => ("#include <stdio.h>".to_owned(), "fputc(n, stderr)".to_owned(), None),
        4 | 5 => ("int counter;".to_owned(), "counter".to_owned(), None),
        6 => ("int counter = 1;".to_owned(), "counter".to_owned(), None),
        7 => (format!("{linkage}int hook(void) {{ return {number}; }}"), "0".to_owned(), None),
        8 => (
            format!("{linkage}__attribute__((weak)) int hook(void) {{ return 0; }}"),
            "hook()".to_owned(),
            None,
        ),
        9 => (
            format!("{linkage}int hook(void) __attribute__((weak));"),
            "(hook ? hook() : 0)".to_owned(),
            None,
        ),
        10 if other != number => {
            calls.push(other);
            (format!("int unused{number}(int n) {{ return f{other}(n); }}"), "0".to_owned(), None)
        }
        11..=13 if suffix == "cpp" => (String::new(), "*new int(n)".to_owned(), Some("-lstdc++")),
        _ => (String::new(), "0".to_owned(), None),
    };
    let declarations: String = calls.iter().map(|other| format!("{linkage}int f{other}(int n);\n")).collect();
    let name = if number == 0 {
        "int main(int n, char **words)".to_owned()
    } else {
        format!("{linkage}int f{number}(int n)")
    };
    Module {
        suffix,
        text: format!("{declarations}{head}\n{name} {{ return {term}{sum}; }}\n"),
        calls,
        library,
    }
}

/// What `main` needs, with now and then one module too few or too many.
fn choose<'a>(rng: &mut Rng, pool: &'a [Vec<Module>]) -> Vec<(usize, &'a Module)> {
    let versions: Vec<&Module> = pool.iter().map(|versions| &versions[rng.usize(..VERSIONS)]).collect();
    let mut needed = BTreeSet::from([0]);
    for _ in 0..MODULES {
        needed.extend(needed.clone().into_iter().flat_map(|number| &versions[number].calls));
    }
    let is_kept = |number: &usize| *number == 0 || chance(rng, if needed.contains(number) { 98 } else { 30 });
    (0..MODULES).filter(is_kept).map(|number| (number, versions[number])).collect()
}

/// Makes a library of some objects, and returns how a link names it.
fn library(
    rng: &mut Rng,
    sample: &mut Sample,
    holder: Holder,
    name: usize,
    objects: &[String],
    later: &[String],
) -> String {
    let file = format!("libp{name}.{}", if holder == Holder::Shared { "so" } else { "a" });
    let command = match holder {
        Holder::Shared => {
            let needs: Vec<_> = later.iter().filter(|_| chance(rng, 35)).map(String::as_str).collect();
            let strict = if chance(rng, 5) { "-Wl,-z,defs" } else { "" };
            format!("gcc -shared {strict} -o {file} {} -L. {}", objects.join(" "), needs.join(" "))
        }
        _ => format!("ar rcs {file} {}", objects.join(" ")),
    };
    sample.step(&file, objects, command);
    if rng.bool() { file } else { format!("-lp{name}") }
}

fn draw(rng: &mut Rng, pool: &[Vec<Module>]) -> Sample {
    let mut sample = Sample::default();
    let modules = choose(rng, pool);
    let (collects_garbage, is_common) = (chance(rng, 12), chance(rng, 30));
    let mut holders = vec![(Holder::Objects, Vec::new())];
    for &(number, module) in &modules {
        if number > 0 && chance(rng, 60) {
            holders.push((
                rng.choice([Holder::Objects, Holder::Archive, Holder::Archive, Holder::Shared]).unwrap(),
                Vec::new(),
            ));
        }
        let place = if chance(rng, 85) { holders.len() - 1 } else { rng.usize(..holders.len()) };
        let mut compiler = match module.suffix {
            "c" if is_common => "gcc -c -fcommon",
            "c" => "gcc -c",
            "cpp" => "g++ -c",
            _ => "gfortran -c",
        }
        .to_owned();
        compiler += if holders[place].0 == Holder::Shared && chance(rng, 90) { " -fPIC" } else { "" };
        compiler += if collects_garbage { " -ffunction-sections" } else { "" };
        holders[place].1.push(sample.compile(
            &compiler,
            &format!("m{number}.{}", module.suffix),
            &module.text,
        ));
    }
    let libraries: BTreeSet<_> = modules.iter().filter_map(|(_, module)| module.library).collect();
    let mut inputs: Vec<String> =
        libraries.into_iter().filter(|_| chance(rng, 90)).map(str::to_owned).collect();
    let mut usable = inputs.clone();
    for (name, (holder, objects)) in
        holders.iter().enumerate().rev().filter(|(_, (_, objects))| !objects.is_empty())
    {
        let named = if *holder == Holder::Objects {
            objects.join(" ")
        } else {
            library(rng, &mut sample, *holder, name, objects, &usable)
        };
        usable.extend((*holder == Holder::Shared).then(|| named.clone()));
        inputs.insert(0, named);
    }
    disturb(rng, &mut inputs);
    let driver = rng.choice(["gcc", "gcc", "gcc", "g++", "gfortran", "mpicc", "gcc -fuse-ld=gold"]).unwrap();
    let options = [
        (collects_garbage, "-Wl,--gc-sections"),
        (chance(rng, 4), "-Wl,--allow-shlib-undefined"),
        (chance(rng, 4), "-Wl,-z,muldefs"),
        (chance(rng, 4), "-u f3"),
    ];
    let options: Vec<_> = options.into_iter().filter(|(is_on, _)| *is_on).map(|(_, option)| option).collect();
    sample.step(
        "program",
        &[],
        format!("{driver} -o program -L. -Wl,-rpath,. {} {}", options.join(" "), inputs.join(" ")),
    );
    sample
}

/// Moves and repeats inputs, and changes the linker's mode for some of them.
fn disturb(rng: &mut Rng, inputs: &mut Vec<String>) {
    if chance(rng, 35) {
        let moved = inputs.remove(rng.usize(..inputs.len()));
        inputs.insert(rng.usize(..=inputs.len()), moved);
    }
    if chance(rng, 12) {
        inputs.push(inputs[rng.usize(..inputs.len())].clone());
    }
    let brackets = [
        (25, "--start-group", "--end-group"),
        (20, "--no-as-needed", "--as-needed"),
        (10, "--whole-archive", "--no-whole-archive"),
    ];
    for (percent, opening, closing) in brackets {
        if chance(rng, percent) {
            let start = rng.usize(..inputs.len().div_ceil(2));
            inputs.insert(rng.usize(start + 1..=inputs.len()), format!("-Wl,{closing}"));
            inputs.insert(start, format!("-Wl,{opening}"));
        }
    }
}

#[test]
fn host_links_end_as_predicted() {
    let mut rng = Rng::with_seed(seed());
    let pool: Vec<Vec<_>> =
        (0..MODULES).map(|number| (0..VERSIONS).map(|_| module(&mut rng, number)).collect()).collect();
    let bench = Bench::fill(samples(100), || draw(&mut rng, &pool));
    bench.assert_agreement(&bench.projects.check(&["--here"]));
    bench.assert_no_error_under_assumed_branches(&mut rng);
}
