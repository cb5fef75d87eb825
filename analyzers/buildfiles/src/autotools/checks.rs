//! The commands through which forelink's macros ask about the machine.

use forelink_model::{Gap, GapKind, Language, Vendor};

use crate::machine::{Answer, Compiler, Package, Trial, accepts};
use crate::recorder::Recorder;
use crate::shell::{Captured, Place, Status};
use crate::traced::Traced;

/// What a check includes unless it is told otherwise.
const USUAL_HEADERS: [&str; 6] = ["stdio.h", "stdlib.h", "string.h", "stdint.h", "sys/types.h", "unistd.h"];

pub fn answer(recorder: &mut Recorder, words: &[Traced], place: &Place) -> Option<Captured> {
    let (name, arguments) = words.split_first()?;
    let first = arguments.first().cloned().unwrap_or_default();
    let compiler = |language| Compiler::named(recorder, &first, language, place);

    let output = match name.as_str().strip_prefix("forelink_")? {
        "check" => {
            return Some(Captured { output: Traced::default(), status: check(recorder, arguments, place)? });
        }
        "program" => {
            let is_here =
                |name: &&Traced| recorder.toolchain.which(name.as_str(), place.lookup(recorder)).is_some();
            arguments.iter().skip(1).find(is_here).cloned().unwrap_or(first)
        }
        "runtime" => Traced::join(compiler(Language::Fortran).runtime(place.span), " "),
        "openmp" => Traced::computed(compiler(Language::C).openmp_flag(), place.span),
        "vendor" => Traced::outside(match compiler(Language::C).vendor {
            Vendor::Intel => "intel",
            Vendor::Llvm => "clang",
            Vendor::NvHpc => "nvhpc",
            Vendor::Cray => "cray",
            Vendor::Ibm => "ibm",
            _ => "gnu",
        }),
        "size" => match Trial::new(recorder).size_of(first.as_str(), &[]) {
            Some(bytes) => Traced::outside(bytes.to_string()),
            None => assumed_number(&format!("sizeof({})", first.as_str()), "4", place),
        },
        "number" => assumed_number(first.as_str(), "1", place),
        "absent" => {
            let package = first.as_str().split_whitespace().next().unwrap_or_default();
            recorder.take_on_trust(package.into());
            Traced::unknown(package, Package::absence(package, place.span).likely().shared())
        }
        _ => {
            let message = format!(
                "no file of the project defines the macro {}, so what it sets is unknown",
                first.as_str()
            );
            let gap = Gap::new(GapKind::NotEvaluated, first.as_str(), place.span, message);
            Traced::unknown(
                first.as_str(),
                gap.settled_by("copy its file into m4/, or run configure").shared(),
            )
        }
    };
    Some(Captured { output, status: Status::SUCCESS })
}

/// What only a compiler could work out. Most such sizes are of an enum, and most such numbers say yes or no.
fn assumed_number(expression: &str, usual: &str, place: &Place) -> Traced {
    let message = format!("configure did not work out {expression}, which is assumed to be {usual}");
    let gap = Gap::new(GapKind::AssumedProbe, expression, place.span, message).settled_by("run configure");
    Traced::outside(usual).doubted(Answer::Probably.doubt(gap).as_ref())
}

/// The arguments are those of `_FORELINK_TRY` in `m4/autoconf.m4`, and then the check's own.
fn check(recorder: &mut Recorder, arguments: &[Traced], place: &Place) -> Option<Status> {
    let [kind, language, presumes, flags, c, cxx, fortran, subject, more @ ..] = arguments else {
        return None;
    };
    let (language, program) = match language.as_str() {
        "C" => (Language::C, c),
        "C++" => (Language::Cxx, cxx),
        _ => (Language::Fortran, fortran),
    };

    let compiler = Compiler::named(recorder, program, language, place);
    let mut trial = Trial::new(recorder).with_words(flags.as_str().split_whitespace(), place.folder);
    trial.add_compiler(recorder, &compiler, place);

    let (text, detail) = (subject.as_str(), more.first().map_or("", Traced::as_str));
    let mut answer = match kind.as_str() {
        "header" => trial.includes([text].into_iter()).0,
        "symbol" if text == "main" && !detail.is_empty() => trial.links("exit", detail),
        "symbol" if language == Language::Fortran => {
            trial.links(&format!("{}_", text.to_lowercase()), detail)
        }
        "symbol" => trial.links(text, detail),
        "declaration" => {
            let named =
                detail.split("#include").skip(1).filter_map(|rest| rest.split(['<', '>', '"']).nth(1));
            trial.declares(text, &Vec::from_iter(named.chain(USUAL_HEADERS)), language)
        }
        "type" if trial.size_of(text, &[]).is_some() => Answer::Yes,
        "type" => Answer::ProbablyNot,
        "flag" => accepts(compiler.is_gnu(), text),
        "command" => {
            let flags = text.split_whitespace().filter(|word| word.starts_with('-'));
            flags.map(|flag| accepts(compiler.is_gnu(), flag)).fold(Answer::Probably, Answer::min)
        }
        "compiles" => trial.compiles(text, language),
        "links" => trial.links_program(text, language),
        _ => trial.links_program(text, language).min(Answer::Probably),
    };

    let is_about_package = matches!(kind.as_str(), "header" | "symbol" | "links")
        && (kind.as_str() != "symbol" || !detail.is_empty() || language == Language::Fortran);
    if !answer.holds() && is_about_package && (!presumes.is_empty() || flags.unknown_gap().is_some()) {
        answer = Answer::Probably;
    }

    let shown = if text.contains(['\n', '(', '$']) { "a test program" } else { text };
    let message = format!("configure's check of {shown} was not run, and is assumed to {}", answer.outcome());
    let gap = Gap::new(GapKind::AssumedProbe, shown, place.span, message).settled_by("run configure");
    let doubt = answer.doubt(gap).or(subject.doubt());
    Some(Status { code: u8::from(!answer.holds()), doubt: doubt.map(|doubt| doubt.gap().clone()) })
}
