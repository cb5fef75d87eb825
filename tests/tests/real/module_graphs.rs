//! Random graphs of Fortran modules, with Makefiles that state only some of their prerequisites.

use fastrand::Rng;
use forelink_tests::{Scratch, samples, seed};
use rayon::prelude::*;

use crate::differential::chance;

const PROGRAMS: [&str; 2] = ["model", "tool"];

#[derive(Debug, PartialEq)]
enum Verdict {
    /// Some goal fails in a serial build.
    Fails,
    /// Every goal builds, but not in every order that `make -j` may take.
    Races,
    Builds,
}

/// Writes the project, and gives the names of its sources without their suffix.
fn generate(rng: &mut Rng, scratch: &Scratch) -> Vec<String> {
    let modules: Vec<_> = (0..rng.usize(2..6)).map(|index| format!("m{index}")).collect();
    let stated = rng.choice([0, 70, 90, 100]).unwrap();
    let mut rules = String::new();

    let units = modules.iter().map(String::as_str).chain(PROGRAMS);
    for (index, name) in units.enumerate() {
        let used: Vec<_> = modules.iter().take(index).filter(|_| chance(rng, 45)).collect();
        let kind = if index < modules.len() { "module" } else { "program" };
        let uses: String = used.iter().map(|module| format!("use {module}\n")).collect();
        scratch.write(&format!("{name}.f90"), format!("{kind} {name}\n{uses}end {kind}\n"));
        rules.extend(used.iter().filter(|_| chance(rng, stated)).map(|it| format!("{name}.o: {it}.o\n")));
    }

    let mut makefile = format!("all: {}\n", PROGRAMS.join(" "));
    for program in PROGRAMS {
        let mut objects: Vec<_> = modules.iter().map(String::as_str).chain([program]).collect();
        if chance(rng, 35) {
            rng.shuffle(&mut objects);
        }
        makefile += &format!("{program}: {}.o\n\tgfortran -o $@ $^\n", objects.join(".o "));
    }
    scratch.write("Makefile", format!("{makefile}%.o: %.f90\n\tgfortran -c $<\n{rules}"));
    modules.into_iter().chain(PROGRAMS.map(str::to_owned)).collect()
}

/// `make -j` may start an object as soon as its prerequisites are made, which is what making it alone does.
fn real_verdict(scratch: &Scratch, units: &[String]) -> Verdict {
    let builds =
        |goal: &str| scratch.shell(&format!("rm -f *.o *.mod model tool && make {goal}")).succeeded();
    if !["all"].iter().chain(&PROGRAMS).all(|goal| builds(goal)) {
        Verdict::Fails
    } else if !units.iter().all(|unit| builds(&format!("{unit}.o"))) {
        Verdict::Races
    } else {
        Verdict::Builds
    }
}

fn judge(seed: u64) -> Result<Verdict, String> {
    let scratch = Scratch::default();
    let units = generate(&mut Rng::with_seed(seed), &scratch);
    let makefile = scratch.read("Makefile");

    let report = scratch.check(&[]);
    let predicted = match report.diagnostics.first() {
        Some(finding) if finding.severity == "error" => Verdict::Fails,
        Some(_) => Verdict::Races,
        None => Verdict::Builds,
    };
    let real = real_verdict(&scratch, &units);
    if predicted != real {
        return Err(format!("seed {seed}: predicted {predicted:?}, and it {real:?}\n{makefile}"));
    }

    if report.faults().is_empty() {
        return Ok(real);
    }
    scratch.must("rm -f *.o *.mod");
    scratch.check(&["--fix"]);
    match real_verdict(&scratch, &units) {
        Verdict::Builds => Ok(real),
        left => Err(format!("seed {seed}: after the fix it {left:?}\n{}", scratch.read("Makefile"))),
    }
}

#[test]
fn the_order_of_modules_is_judged_as_make_and_gfortran_find_it() {
    let first = seed() * 1_000_000;
    let outcomes: Vec<_> = (first..first + samples(16) as u64).into_par_iter().map(judge).collect();

    let count = |wanted: Verdict| outcomes.iter().filter(|it| it.as_ref() == Ok(&wanted)).count();
    let wrong: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.as_ref().err().cloned()).collect();
    println!(
        "agreed on {} of {}; {} fail, {} race and {} build",
        outcomes.len() - wrong.len(),
        outcomes.len(),
        count(Verdict::Fails),
        count(Verdict::Races),
        count(Verdict::Builds)
    );
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
