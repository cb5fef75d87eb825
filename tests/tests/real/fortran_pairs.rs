//! Seeded pairs of Fortran and C, correct or with one fault, compiled and run. forelink must report each
//! pair that gives a wrong value, but for two idioms that it lets pass, and none that is correct.

use std::fmt::Write;

use fastrand::Rng;
use forelink_tests::{Scratch, samples, seed};

/// Many pairs share one compile, and each runs in a process of its own.
const PAIRS_PER_BUILD: usize = 100;
const BUILD: &str = "#!/bin/sh\nset -e\ngcc -w -c side.c\ngfortran -w side.f90 side.o -o pairs\n";
const RESULT: i32 = -77;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Int,
    Long,
    Float,
    Double,
    Bool,
    Complex,
    Record,
    /// Only in C, as a fault: the members of `Record`, swapped.
    Swapped,
    Text,
}

const NUMBERS: [Kind; 5] = [Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Complex];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mode {
    Value,
    Reference,
    /// The callee also changes it.
    Output,
    Array,
    /// Only in Fortran, as a fault.
    AssumedShape,
}

/// One language's idea of the call.
#[derive(Clone, Debug)]
struct View {
    arguments: Vec<(Kind, Mode)>,
    result: Option<Kind>,
}

#[derive(Debug)]
struct Pair {
    name: String,
    fortran_calls: bool,
    has_bind: bool,
    fortran: View,
    c: View,
    c_has_lengths: bool,
    /// C spells the same types otherwise: by typedef, unsigned, `void *`.
    c_respells: bool,
    is_faulty: bool,
}

impl Kind {
    fn fortran(self, name: &str) -> String {
        match self {
            Self::Int => "integer(c_int)".into(),
            Self::Long => "integer(c_int64_t)".into(),
            Self::Float => "real(single)".into(),
            Self::Double => "real(c_double)".into(),
            Self::Bool => "logical(c_bool)".into(),
            Self::Complex => "complex(kind(1d0))".into(),
            Self::Record | Self::Swapped => format!("type({name}_t)"),
            Self::Text => "character(*)".into(),
        }
    }

    fn c(self, respelt: bool) -> &'static str {
        let (plain, other) = match self {
            Self::Int => ("int", "unsigned"),
            Self::Long => ("long", "int64_t"),
            Self::Float => ("float", "single"),
            Self::Double => ("double", "real"),
            Self::Bool => ("bool", "_Bool"),
            Self::Complex => ("double _Complex", "_Complex double"),
            Self::Record => ("struct record", "record"),
            Self::Swapped => ("struct swapped", "struct swapped"),
            Self::Text => ("char", "unsigned char"),
        };
        if respelt { other } else { plain }
    }

    fn fortran_value(self, name: &str, number: i32) -> String {
        match self {
            Self::Bool => ".true.".into(),
            Self::Record => format!("{name}_t({number}, {number})"),
            Self::Text => "'abc'".into(),
            _ => format!("({number})"),
        }
    }

    fn fortran_differs(self, variable: &str, number: i32) -> String {
        match self {
            Self::Bool => format!(".not. {variable}"),
            Self::Record => format!("{variable}%a /= ({number}) .or. {variable}%b /= ({number})"),
            Self::Text => format!("len({variable}) /= 3 .or. {variable} /= 'abc'"),
            _ => format!("{variable} /= ({number})"),
        }
    }

    fn c_value(self, number: i32) -> String {
        match self {
            Self::Record | Self::Swapped => format!("({}){{{number}, {number}}}", self.c(false)),
            Self::Text => "'a'".into(),
            _ => format!("({}){number}", self.c(false)),
        }
    }

    fn c_differs(self, variable: &str, number: i32) -> String {
        match self {
            Self::Record | Self::Swapped => {
                format!("({variable}).a != {number} || ({variable}).b != {number}")
            }
            _ => format!("{variable} != {}", self.c_value(number)),
        }
    }
}

/// What argument `index` holds before the call. After it, an output holds ten times that.
fn number(index: usize) -> i32 {
    -3 - index as i32
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

impl Pair {
    fn generate(index: usize, random: &mut Rng) -> Self {
        let has_bind = random.bool();
        let argument = |random: &mut Rng| {
            let other = if has_bind { Kind::Record } else { pick(random, &[Kind::Record, Kind::Text]) };
            let (first, second) = (pick(random, &NUMBERS), pick(random, &NUMBERS));
            let kind = pick(random, &[first, second, first, Kind::Bool, other]);
            let modes = [Mode::Value, Mode::Reference, Mode::Output, Mode::Array];
            (
                kind,
                if kind == Kind::Text {
                    Mode::Reference
                } else {
                    pick(random, &modes[usize::from(!has_bind)..])
                },
            )
        };
        let view = View {
            arguments: (0..random.usize(1..=7)).map(|_| argument(random)).collect(),
            result: random.bool().then(|| pick(random, &NUMBERS)),
        };
        let fortran_calls = random.bool();
        let mut pair = Self {
            name: format!("p{index:05}"),
            fortran_calls,
            has_bind,
            fortran: view.clone(),
            c: view,
            c_has_lengths: !fortran_calls || random.bool(),
            c_respells: random.bool(),
            is_faulty: index % 9 < 5,
        };
        while pair.is_faulty && !pair.spoil(random) {}
        pair
    }

    /// Tries one fault, and tells whether it suited this pair.
    fn spoil(&mut self, random: &mut Rng) -> bool {
        let index = random.usize(..self.c.arguments.len());
        let (kind, mode) = self.c.arguments[index];
        let other = pick(random, &NUMBERS);
        match random.u8(..8) {
            0 | 1 if kind == Kind::Record => self.c.arguments[index].0 = Kind::Swapped,
            0..=2 if kind != other && kind != Kind::Text => self.c.arguments[index].0 = other,
            3 if mode == Mode::Value => self.c.arguments[index].1 = Mode::Reference,
            3 if mode == Mode::Reference && kind != Kind::Text => self.c.arguments[index].1 = Mode::Value,
            4 if mode == Mode::Array && self.has_bind => self.fortran.arguments[index].1 = Mode::AssumedShape,
            5 if self.c.result.is_some_and(|result| result != other) => self.c.result = Some(other),
            6 if self.fortran_calls => self.c.arguments.push((Kind::Double, Mode::Reference)),
            6 => drop(self.c.arguments.pop()),
            7 if kind == Kind::Text && !self.fortran_calls => self.c_has_lengths = false,
            _ => return false,
        }
        true
    }

    /// Whether the fault has the form of something that correct programs do too.
    fn looks_like_an_idiom(&self) -> bool {
        self.fortran.arguments.iter().zip(&self.c.arguments).any(|(&(fortran, mode), &(c, _))| match mode {
            // A flag is taken as an `int`.
            Mode::Value => (fortran, c) == (Kind::Bool, Kind::Int),
            // A complex number is taken as two reals.
            _ => matches!((fortran, c), (Kind::Complex, Kind::Double) | (Kind::Double, Kind::Complex)),
        })
    }

    fn fortran_header(&self) -> String {
        let (name, view) = (&self.name, &self.fortran);
        let dummies: Vec<_> = (0..view.arguments.len()).map(|index| format!("a{index}")).collect();
        let keyword = if view.result.is_some() { "function" } else { "subroutine" };
        let bind = if self.has_bind { " bind(C)" } else { "" };
        let mut text = format!("{keyword} {name}({}){bind}\nuse kinds\n", dummies.join(", "));
        for (&(kind, mode), dummy) in view.arguments.iter().zip(&dummies) {
            let attribute = match mode {
                Mode::Value => ", value",
                Mode::Reference => ", intent(in)",
                Mode::Output => "",
                Mode::Array => ", dimension(3)",
                Mode::AssumedShape => ", dimension(:)",
            };
            writeln!(text, "{}{attribute} :: {dummy}", kind.fortran(name)).unwrap();
        }
        text + &view.result.map(|kind| format!("{} :: {name}\n", kind.fortran(name))).unwrap_or_default()
    }

    fn fortran_callee(&self) -> String {
        let (name, mut text) = (&self.name, self.fortran_header());
        for (index, &(kind, mode)) in self.fortran.arguments.iter().enumerate() {
            let element = if matches!(mode, Mode::Array | Mode::AssumedShape) { "(3)" } else { "" };
            writeln!(
                text,
                "if ({}) stop 1",
                kind.fortran_differs(&format!("a{index}{element}"), number(index))
            )
            .unwrap();
            if mode == Mode::Output {
                writeln!(text, "a{index} = {}", kind.fortran_value(name, number(index) * 10)).unwrap();
            }
        }
        text + &self.fortran.result.map(|_| format!("{name} = {RESULT}\n")).unwrap_or_default() + "end\n"
    }

    fn fortran_caller(&self) -> String {
        let (name, view) = (&self.name, &self.fortran);
        let mut text = format!("subroutine run_{}() bind(C)\nuse kinds\n", &name[1..]);
        match (self.has_bind, view.result) {
            (true, _) => writeln!(text, "interface\n{}end\nend interface", self.fortran_header()).unwrap(),
            (false, Some(kind)) => writeln!(text, "{}, external :: {name}", kind.fortran(name)).unwrap(),
            (false, None) => {}
        }
        let (mut actuals, mut checks) = (Vec::new(), String::new());
        for (index, &(kind, mode)) in view.arguments.iter().enumerate() {
            let bounds = if matches!(mode, Mode::Array | Mode::AssumedShape) { "(3)" } else { "" };
            let ty = kind.fortran(name).replace("(*)", "(3)");
            writeln!(text, "{ty} :: a{index}{bounds} = {}", kind.fortran_value(name, number(index))).unwrap();
            if mode == Mode::Output {
                writeln!(
                    checks,
                    "if ({}) stop 1",
                    kind.fortran_differs(&format!("a{index}"), number(index) * 10)
                )
                .unwrap();
            }
            actuals.push(format!("a{index}"));
        }
        let call = format!("{name}({})", actuals.join(", "));
        let call = if view.result.is_some() {
            format!("if ({call} /= ({RESULT})) stop 1")
        } else {
            format!("call {call}")
        };
        format!("{text}{call}\n{checks}end\n")
    }

    fn c_symbol(&self) -> String {
        format!("{}{}", self.name, if self.has_bind { "" } else { "_" })
    }

    fn lengths(&self) -> usize {
        self.c.arguments.iter().filter(|(kind, _)| self.c_has_lengths && *kind == Kind::Text).count()
    }

    fn c_header(&self) -> String {
        let parameter = |(index, &(kind, mode)): (usize, &(Kind, Mode))| match (kind.c(self.c_respells), mode)
        {
            (ty, Mode::Value) => format!("{ty} a{index}"),
            (ty, Mode::Reference) => format!("const {ty} *a{index}"),
            (_, Mode::Array) if self.c_respells && !self.is_faulty && !self.fortran_calls => {
                format!("void *a{index}")
            }
            (ty, _) => format!("{ty} *a{index}"),
        };
        let lengths = (0..self.lengths()).map(|index| format!("size_t length{index}"));
        let parameters: Vec<_> = self.c.arguments.iter().enumerate().map(parameter).chain(lengths).collect();
        let parameters = if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") };
        format!("{} {}({parameters})", self.c.result.map_or("void", |kind| kind.c(false)), self.c_symbol())
    }

    fn c_callee(&self) -> String {
        let mut text = format!("{} {{\n", self.c_header());
        for (index, &(kind, mode)) in self.c.arguments.iter().enumerate() {
            let variable = match mode {
                Mode::Value => format!("a{index}"),
                Mode::Array => format!("a{index}[2]"),
                _ => format!("*a{index}"),
            };
            writeln!(text, "if ({}) exit(1);", kind.c_differs(&variable, number(index))).unwrap();
            if mode == Mode::Output {
                writeln!(text, "*a{index} = {};", kind.c_value(number(index) * 10)).unwrap();
            }
        }
        text + &self.c.result.map(|_| format!("return {RESULT};\n")).unwrap_or_default() + "}\n"
    }

    fn c_caller(&self) -> String {
        let mut text = format!("{};\nvoid run_{}(void) {{\n", self.c_header(), &self.name[1..]);
        let (mut actuals, mut checks) = (Vec::new(), String::new());
        for (index, &(kind, mode)) in self.c.arguments.iter().enumerate() {
            let values = if kind == Kind::Text {
                "\"abc\"".to_owned()
            } else {
                vec![kind.c_value(number(index)); 3].join(", ")
            };
            writeln!(text, "{} a{index}[] = {{{values}}};", kind.c(self.c_respells)).unwrap();
            if mode == Mode::Output {
                writeln!(
                    checks,
                    "if ({}) exit(1);",
                    kind.c_differs(&format!("*a{index}"), number(index) * 10)
                )
                .unwrap();
            }
            actuals.push(format!("{}a{index}", if mode == Mode::Value { "*" } else { "" }));
        }
        actuals.extend(std::iter::repeat_n("3".to_owned(), self.lengths()));
        let call = format!("{}({})", self.c_symbol(), actuals.join(", "));
        let call = if self.c.result.is_some() { format!("if ({call} != {RESULT}) exit(1)") } else { call };
        format!("{text}{call};\n{checks}}}\n")
    }
}

fn sources(pairs: &[Pair]) -> String {
    let mut fortran =
        "module kinds\nuse iso_c_binding\ninteger, parameter :: single = selected_real_kind(6)\n".to_owned();
    let mut c = "#include <stdbool.h>\n#include <stdint.h>\n#include <stdlib.h>\ntypedef float single;\ntypedef double real;
typedef struct record { int a; double b; } record;\nstruct swapped { double b; int a; };\n"
        .to_owned();
    for pair in pairs {
        writeln!(
            fortran,
            "type, bind(C) :: {}_t\ninteger(c_int) :: a\nreal(c_double) :: b\nend type",
            pair.name
        )
        .unwrap();
    }
    fortran += "end module\n";
    let mut main = "int main(int count, char **words) {\nswitch (atoi(words[1])) {\n".to_owned();
    for (index, pair) in pairs.iter().enumerate() {
        fortran += &if pair.fortran_calls { pair.fortran_caller() } else { pair.fortran_callee() };
        c += &if pair.fortran_calls { pair.c_callee() } else { pair.c_caller() };
        writeln!(c, "void run_{}(void);", &pair.name[1..]).unwrap();
        writeln!(main, "case {index}: run_{}(); break;", &pair.name[1..]).unwrap();
    }
    format!("--- build.sh\n{BUILD}--- side.f90\n{fortran}--- side.c\n{c}{main}}}\nreturn 0;\n}}\n")
}

#[test]
fn every_pair_that_goes_wrong_is_reported_and_no_correct_one() {
    let mut random = Rng::with_seed(seed());
    let pairs: Vec<_> = (0..samples(300)).map(|index| Pair::generate(index, &mut random)).collect();
    let (mut wrong, mut let_pass, mut disagreements) = (0, 0, Vec::new());
    for batch in pairs.chunks(PAIRS_PER_BUILD) {
        let scratch = Scratch::with_files(&sources(batch));
        let report = scratch.check(&[]);
        assert!(report.gaps.is_empty(), "{:#?}", report.gaps);
        scratch.must("./build.sh");
        let verdicts = scratch.must(&format!(
            "ulimit -c 0; for i in $(seq 0 {}); do timeout 10 ./pairs $i >/dev/null 2>&1; echo $?; done",
            batch.len() - 1
        ));
        for (pair, status) in batch.iter().zip(verdicts.lines()) {
            let reported: Vec<_> =
                report.faults().into_iter().filter(|fault| fault.message.contains(&pair.name)).collect();
            assert!(pair.is_faulty || status == "0", "the generator made a wrong pair: {pair:#?}");
            wrong += usize::from(status != "0");
            let is_missed = status != "0" && reported.is_empty();
            if is_missed && pair.looks_like_an_idiom() {
                let_pass += 1;
            } else if is_missed || !pair.is_faulty && !reported.is_empty() {
                disagreements.push(format!("{pair:?} ended with {status}, and forelink said {reported:?}"));
            }
        }
    }
    let correct = pairs.iter().filter(|pair| !pair.is_faulty).count();
    println!(
        "{} pairs: {correct} correct, {wrong} gave a wrong value, {let_pass} of those passed as idioms",
        pairs.len()
    );
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    assert!(
        3 * correct.min(wrong) >= pairs.len(),
        "only {correct} correct and {wrong} wrong of {}",
        pairs.len()
    );
}
