//! What the seeded link tests share: generated builds, run for real with a cache of objects, and checked
//! by one run of forelink.

use crate::tools::Tools;
use std::collections::BTreeMap;
use std::fmt::Write;

use fastrand::Rng;
use forelink_tests::report::Diagnostic;
use forelink_tests::{Outcome, Report, Scratch};

/// Stands before the real compilers on PATH, and runs each command only once on the same inputs.
/// `FORELINK_BUILD_CACHE` names a folder that keeps the results from one run to the next.
const CACHING_COMPILER: &str = r#"#!/bin/bash
shopt -s nullglob
PATH=${PATH#*:}
inputs=(/dev/null)
for word; do
  if [[ $previous == -o ]]; then output=$word
  elif [[ -f $word ]]; then inputs+=("$word")
  elif [[ $word == -L. ]]; then inputs+=(lib*)
  fi
  previous=$word
done
key=$(cat - "${inputs[@]}" <<< "${0##*/} $*" | sha1sum)
key=${FORELINK_BUILD_CACHE:-${0%/*}}/${key%% *}
if [[ ! -e $key.log ]]; then
  "${0##*/}" "$@" > log 2>&1 && cp "$output" "$key"
  mv log "$key.log"
fi
cat "$key.log"
[[ -e $key ]] && cp "$key" "$output"
"#;

/// What the tools print for each kind of failure, and the rules that may explain it.
const FAILURES: &[(&str, &[&str])] = &[
    ("multiple definition of", &["link/duplicate-definition"]),
    ("duplicate symbol", &["link/duplicate-definition"]),
    ("undefined hidden symbol", &["device/rdc-required", "device/undefined-symbol"]),
    ("undefined protected symbol", &["device/rdc-required", "device/undefined-symbol"]),
    ("__hip_fatbin", &["device/missing-device-link"]),
    ("undefined symbol: ", UNDEFINED),
    ("undefined reference", UNDEFINED),
    ("recompile with -fPIE", &["link/missing-pic"]),
    ("recompile with -fPIC", &["link/missing-pic"]),
    ("__cudaRegisterLinkedBinary", &["device/missing-device-link", "device/device-link-inputs"]),
    ("__fatbinwrap", &["device/missing-device-runtime", "device/device-link-inputs", "link/library-order"]),
    ("Unresolved extern function", &["device/rdc-required"]),
    ("Cannot take address of function", &["device/rdc-required"]),
    ("requires separate compilation mode", &["device/rdc-required"]),
    (
        "Undefined reference to '",
        &["device/rdc-required", "device/undefined-symbol", "device/device-link-inputs"],
    ),
];

const UNDEFINED: &[&str] = &[
    "link/undefined-symbol",
    "link/library-order",
    "link/left-out",
    "link/missing-library",
    "link/missing-runtime",
];

/// Words without which a command may fail, or make something else.
const DISPENSABLE: &[&str] = &["-l", "-f", "-Wl,", "-arch", "-L", "lib", "m", "d"];

pub fn chance(rng: &mut Rng, percent: u8) -> bool {
    rng.u8(..100) < percent
}

/// One generated project.
#[derive(Clone, Default)]
pub struct Sample {
    pub sources: BTreeMap<String, String>,
    /// Each output with its inputs and its command, in order.
    rules: Vec<(String, Vec<String>, String)>,
    pub as_makefile: bool,
}

impl Sample {
    /// Compiles a source, and returns its object.
    pub fn compile(&mut self, compiler: &str, source: &str, text: &str) -> String {
        let object = format!("{}.o", source.split('.').next().unwrap());
        self.sources.insert(source.to_owned(), text.to_owned());
        self.step(&object, &[source.to_owned()], format!("{compiler} {source} -o {object}"));
        object
    }

    pub fn step(&mut self, output: &str, inputs: &[String], command: String) {
        self.rules.push((output.to_owned(), inputs.to_vec(), Tools::chosen().translate(&command)));
    }

    /// Puts some commands under a condition that only running `probe` decides, with a damaged one in the branch
    /// that is not taken.
    fn add_branches(&mut self, rng: &mut Rng) {
        let surely = rng.usize(..self.rules.len());
        for (index, (output, _, command)) in self.rules.iter_mut().enumerate() {
            if index != surely && !chance(rng, 30) {
                continue;
            }
            let (real, other) = (command.clone(), damaged(rng, command, output));
            let (answer, first, second) = if rng.bool() { ("yes", real, other) } else { ("no", other, real) };
            *command = if self.as_makefile {
                format!("@:\nifeq ($(shell probe),{answer})\n\t{first}\nelse\n\t{second}\nendif")
            } else {
                format!("if [ \"$(probe)\" = {answer} ]; then\n  {first}\nelse\n  {second}\nfi")
            };
        }
    }

    fn build_file(&self) -> (&'static str, String) {
        if !self.as_makefile {
            let lines = self.rules.iter().map(|(.., command)| format!("{command}\n"));
            return ("build.sh", format!("#!/bin/sh\nset -e\n{}", lines.collect::<String>()));
        }
        let mut text = String::new();
        for (output, inputs, command) in self.rules.iter().rev() {
            writeln!(text, "{output}: {}\n\t{command}\n", inputs.join(" ")).unwrap();
        }
        ("Makefile", text)
    }
}

/// The command without one of its flags or inputs, or with it moved.
fn damaged(rng: &mut Rng, command: &str, output: &str) -> String {
    if command.contains(" -dc ") {
        return command.replace(" -dc ", " -c ");
    }

    let mut words: Vec<_> = command.split_whitespace().collect();
    let is_dispensable =
        |word: &str| word != output && DISPENSABLE.iter().any(|start| word.starts_with(start));
    let is_source = |word: &str| [".c", ".cpp", ".cu", ".f90"].iter().any(|suffix| word.ends_with(suffix));
    let places: Vec<_> =
        (1..words.len()).filter(|&at| is_dispensable(words[at]) && !is_source(words[at])).collect();
    if let Some(place) = rng.choice(places) {
        let word = words.remove(place);
        if chance(rng, 25) {
            words.push(word);
        }
    }
    words.join(" ")
}

/// A sample that has been built for real.
pub struct Built {
    pub folder: String,
    sample: Sample,
    build_file: &'static str,
    pub outcome: Outcome,
}

pub struct Bench {
    /// Holds only what a user would have, since this is where forelink looks.
    pub projects: Scratch,
    builds: Scratch,
    pub samples: Vec<Built>,
}

impl Bench {
    /// Draws samples until there are `count`, of which at least a third build and a third fail.
    pub fn fill(count: usize, mut draw: impl FnMut() -> Sample) -> Self {
        let mut bench =
            Self { projects: Scratch::default(), builds: Scratch::default(), samples: Vec::new() };
        Tools::chosen().set_up(&mut bench.projects);
        Tools::chosen().set_up(&mut bench.builds);
        bench.builds.write("cache/gcc", CACHING_COMPILER);
        bench.builds.write("cache/probe", "#!/bin/sh\necho yes\n");
        bench.builds.must(
            "cd cache && chmod +x gcc probe && for name in g++ gfortran mpicc mpicxx nvcc hipcc clang clang++ flang-new icx icpx; do ln gcc $name; done",
        );
        bench.builds.set_env("PATH", &format!("{}/cache:$PATH", bench.builds.path().display()));
        for attempt in 0..count * 5 {
            if bench.samples.len() < count {
                bench.try_sample(format!("s{attempt:04}"), &draw(), count - count.div_ceil(3));
            }
        }
        assert_eq!(bench.samples.len(), count, "the generator makes too few samples of one outcome");
        bench
    }

    fn try_sample(&mut self, folder: String, sample: &Sample, most_alike: usize) {
        let (build_file, text) = sample.build_file();
        let files =
            sample.sources.iter().map(|(name, text)| (name.as_str(), text)).chain([(build_file, &text)]);
        files.for_each(|(name, text)| self.projects.write(&format!("{folder}/{name}"), text));
        let outcome = self.build(&folder, build_file);
        if self.samples.iter().filter(|it| it.outcome.succeeded() == outcome.succeeded()).count() < most_alike
        {
            self.samples.push(Built { folder, sample: sample.clone(), build_file, outcome });
        } else {
            std::fs::remove_dir_all(self.projects.path().join(folder)).unwrap();
        }
    }

    fn build(&self, folder: &str, build_file: &str) -> Outcome {
        let command = if build_file == "Makefile" { "make -s" } else { "sh build.sh" };
        let project = self.projects.path().join(folder);
        self.builds
            .shell(&format!("rm -rf work && cp -R '{}' work && cd work && {command}", project.display()))
    }

    /// Builds a sample as it now stands.
    pub fn rebuild(&self, sample: &Built) -> Outcome {
        self.build(&sample.folder, sample.build_file)
    }

    /// A description of each sample on which forelink and the toolchain disagree. A gap is a disagreement.
    pub fn disagreements(&self, report: &Report) -> Vec<String> {
        let disagreeing = self.samples.iter().filter(|sample| {
            let about_build: Vec<_> =
                sample.faults(report).into_iter().filter(|it| it.breaks == "build").collect();
            let has_gap = report.gaps.iter().any(|gap| gap.file.starts_with(&sample.folder));
            let is_predicted = about_build.iter().any(|it| explains(it, &sample.outcome.log()));
            has_gap || if sample.outcome.succeeded() { !about_build.is_empty() } else { !is_predicted }
        });
        disagreeing.map(|sample| self.describe(sample, &sample.outcome, report)).collect()
    }

    pub fn describe(&self, sample: &Built, outcome: &Outcome, report: &Report) -> String {
        let said: Vec<_> =
            sample.faults(report).iter().map(|it| format!("{}: {}", it.severity, it.message)).collect();
        let gaps: Vec<_> = report.gaps.iter().filter(|gap| gap.file.starts_with(&sample.folder)).collect();
        let files = self.projects.must(&format!("cd {} && tail -n +1 *", sample.folder));
        let log: Vec<_> = outcome.log().lines().take(6).map(str::to_owned).collect();
        format!(
            "##### {}\n{files}\nbuilds: {}\n{}\nforelink: {said:#?} {gaps:?}",
            sample.folder,
            outcome.succeeded(),
            log.join("\n")
        )
    }

    /// Gives the samples that build some branches that forelink must assume. They still build, so no error is right.
    #[track_caller]
    pub fn assert_no_error_under_assumed_branches(&self, rng: &mut Rng) {
        let passing: Vec<_> = self.samples.iter().filter(|built| built.outcome.succeeded()).collect();
        for built in &passing {
            let mut sample = built.sample.clone();
            sample.add_branches(rng);
            self.projects.write(&format!("{}/{}", built.folder, built.build_file), sample.build_file().1);
        }

        let report = self.projects.check(&[]);
        let mut false_errors = Vec::new();
        for built in &passing {
            let outcome = self.rebuild(built);
            assert!(outcome.succeeded(), "{}", self.describe(built, &outcome, &report));
            if built.faults(&report).iter().any(|it| it.severity == "error" && it.breaks == "build") {
                false_errors.push(self.describe(built, &outcome, &report));
            }
        }
        println!(
            "no error on {} of {} with assumed branches",
            passing.len() - false_errors.len(),
            passing.len()
        );
        assert!(false_errors.is_empty(), "{}", false_errors.join("\n"));
    }

    /// Prints the tally, and fails on any disagreement.
    #[track_caller]
    pub fn assert_agreement(&self, report: &Report) {
        let disagreements = self.disagreements(report);
        let (count, building) =
            (self.samples.len(), self.samples.iter().filter(|it| it.outcome.succeeded()).count());
        println!(
            "agreed on {} of {count}; {building} build and {} fail",
            count - disagreements.len(),
            count - building
        );
        assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
        assert!(report.summary.links_checked >= count && report.is_complete(), "{:?}", report.summary);
    }
}

/// Whether this is an error of a rule that fits what the tools printed.
fn explains(diagnostic: &Diagnostic, log: &str) -> bool {
    let mut kinds = FAILURES.iter().filter(|(printed, _)| log.contains(printed));
    diagnostic.severity == "error" && kinds.any(|(_, rules)| rules.contains(&diagnostic.rule.as_str()))
}

impl Built {
    /// The errors and warnings about this sample.
    pub fn faults<'a>(&self, report: &'a Report) -> Vec<&'a Diagnostic> {
        report.faults().into_iter().filter(|diagnostic| diagnostic.file.starts_with(&self.folder)).collect()
    }
}
