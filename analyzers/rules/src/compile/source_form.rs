use forelink_model::{
    Aspect, Compile, FormFault, FormFaultKind, Object, Remedy, Request, Rule, StepId, Vendor,
};

use crate::Context;
use crate::certainty::{Caveat, Claim, Evidence, Harm};

pub(super) static FORM: Rule = Rule {
    name: "compile/source-form",
    summary: "A Fortran source is read in the wrong form, or its lines are longer than the compiler takes",
    explanation: "The suffix decides the form: `.f` is fixed, and `.f90` is free. gfortran cuts fixed form at column \
72 and, before version 14, refuses free form past column 132. Other compilers take longer lines, so this shows when a \
code moves to gfortran. The fix adds the flag.",
    toolchain_says: &[
        "Error: Line truncated at (1) [-Werror=line-truncation]",
        "Error: Non-numeric character in statement label at (1)",
        "Error: Unclassifiable statement at (1)",
    ],
    wrong: "--- build.sh
gfortran half.f90 -o half
--- half.f90
C     HALF OF ONE
      PRINT *, 1.0
     +         / 2
      END
",
    right: "--- build.sh
gfortran -ffixed-form half.f90 -o half
",
};

pub(super) static PREPROCESSOR: Rule = Rule {
    name: "compile/needs-preprocessor",
    summary: "A Fortran source holds `#if` or `#include`, and is not preprocessed",
    explanation: "gfortran preprocesses `.F90` and `.F`, but not `.f90` and `.f`. There it warns about each directive \
and goes on, so it compiles every branch of an `#if`, and `-D` does nothing. The fix adds `-cpp`.",
    toolchain_says: &["Warning: Illegal preprocessor directive"],
    wrong: "--- build.sh
gfortran -DWIDE width.f90 -o width
--- width.f90
#ifdef WIDE
integer, parameter :: n = 8
#else
integer, parameter :: n = 4
#endif
print *, n
end
",
    right: "--- build.sh
gfortran -cpp -DWIDE width.f90 -o width
",
};

/// From this version on, gfortran takes the 10,000 columns of Fortran 2023.
const TAKES_LONG_LINES: u16 = 14;

pub(super) fn check(
    context: &Context,
    step: StepId,
    compile: &Compile,
    object: &Object,
    claims: &mut Vec<Claim>,
) {
    if compile.config.vendor == Vendor::Gnu && !context.plan.unseen_flags.contains_key(&step) {
        claims.extend(
            object.demands.form_faults.iter().filter_map(|fault| claim(context, step, compile, fault)),
        );
    }
}

fn claim(context: &Context, step: StepId, compile: &Compile, fault: &FormFault) -> Option<Claim> {
    let (mut rule, mut harm, mut caveat) = (&FORM, Harm::StopsBuild, None);
    let (what, flag, says) = match fault.kind {
        FormFaultKind::LongLine { columns } => {
            let limit = free_width(compile).filter(|&limit| columns > limit)?;
            caveat = compile.config.compiler_version.is_none().then_some(&Caveat::THIS_MACHINE);
            let what = format!("has a line of {columns} columns, and gfortran takes {limit}");
            (what, "-ffree-line-length-none", "Error: Line truncated at (1) [-Werror=line-truncation]")
        }
        FormFaultKind::CutStatement => {
            let what = "has a statement that goes on past the last column of fixed form".to_owned();
            (what, "-ffixed-line-length-none", "Error: Syntax error")
        }
        FormFaultKind::IsFixed => (
            "is in fixed form, and is read as free form".to_owned(),
            "-ffixed-form",
            "Error: Unclassifiable statement at (1)",
        ),
        FormFaultKind::IsFree => {
            let says = "Error: Non-numeric character in statement label at (1)";
            ("is in free form, and is read as fixed form".to_owned(), "-ffree-form", says)
        }
        FormFaultKind::IdleDirective { declared_twice } => {
            rule = &PREPROCESSOR;
            harm = if declared_twice.is_some() { Harm::StopsBuild } else { Harm::MayMisbehave };
            let twice =
                declared_twice.map(|name| format!(", so `{name}` is declared twice")).unwrap_or_default();
            (
                format!("holds directives, but is not preprocessed{twice}"),
                "-cpp",
                "Warning: Illegal preprocessor directive",
            )
        }
    };

    let message = format!("{} {what}; it needs {flag}", context.title(step));
    let mut claim = Claim::new(rule, harm, flag, fault.span, message)
        .rests_on(Evidence::in_source(step, fault.premise))
        .rests_on(Evidence::Flags(step, Aspect::Dialect))
        .rests_on(Evidence::Lacks(step, &["-ffree", "-ffixed", "-cpp"]))
        .related(context.command_span(step), "compiled here")
        .toolchain_says(says)
        .remedy(Remedy::safe(
            format!("Add {flag}"),
            vec![Request::AddFlags { step, words: vec![flag.to_owned()] }],
        ));
    claim.evidence.extend(caveat.map(Evidence::Unless).or_else(|| super::with_this_compiler(context, step)));
    Some(claim)
}

/// The last column of free form. `None` where there is no limit to speak of.
fn free_width(compile: &Compile) -> Option<u32> {
    match compile.config.modes.flag_of("free-width") {
        Some(flag) => flag.rsplit('-').next()?.parse().ok().filter(|&columns| columns > 0),
        None if compile.config.compiler_version.is_some_and(|it| it.major >= TAKES_LONG_LINES) => None,
        None => Some(132),
    }
}
