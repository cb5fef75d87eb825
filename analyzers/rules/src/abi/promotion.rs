//! A flag that widens Fortran's types makes them disagree with C's.

use forelink_model::{FortranConfig, Remedy, Request, Rule, SourceConfig, StepId, WordIndex};
use rustc_hash::FxHashMap;

use super::shared::compare::mismatches;
use super::shared::pairing::{Clash, uses_of};
use super::shared::report::{Scene, cases, described, remedy};
use super::shared::side::{Home, Pair};
use crate::Context;
use crate::certainty::{Claim, Harm};
use crate::wording::{grouped, quoted};

pub static RULE: Rule = Rule {
    name: "abi/promotion-flag",
    summary: "A flag such as `-fdefault-real-8` widens types that C takes at their usual width",
    explanation: "`-fdefault-real-8`, `-fdefault-integer-8`, `-r8`, `-i8` and their kin change what `real`, \
        `integer` and their literals mean, but not the C side. `-fdefault-real-8` also makes `double \
        precision` 16 bytes unless `-fdefault-double-8` is given, and `-freal-4-real-8` changes even \
        `real(c_float)`. Give the arguments explicit kinds, widen the C side, or drop the flag, which \
        changes the precision of the whole program.",
    toolchain_says: &[],
    wrong: "--- build.sh
#!/bin/sh
gcc -c lib.c
gfortran -fdefault-real-8 main.f90 lib.o -o main
--- lib.c
void clip_(float *x) { if (*x < 0) *x = 0; }
--- main.f90
program main
  real :: x = -1
  call clip(x)
end program
",
    right: "--- lib.c
void clip_(double *x) { if (*x < 0) *x = 0; }
",
};

/// A way of widening types: the starts of the flags that ask for it, and how to turn it off.
struct Promotion {
    flags: &'static [&'static str],
    undo: fn(&mut FortranConfig),
    /// The flag that turns it off, where removing one does not.
    antidote: Option<&'static str>,
}

const REAL_FLAGS: &[&str] =
    &["-fdefault-real-8", "-r8", "-Mr8", "-real-size", "-autodouble", "-qrealsize", "-sreal64"];

static PROMOTIONS: [Promotion; 5] = [
    Promotion {
        flags: &["-fdefault-real-8"],
        undo: |config| config.default_double_8 = true,
        antidote: Some("-fdefault-double-8"),
    },
    Promotion { flags: REAL_FLAGS, undo: |config| config.default_real_8 = false, antidote: None },
    Promotion {
        flags: &["-fdefault-integer-8", "-i8", "-Mi8", "-integer-size", "-qintsize", "-sinteger64"],
        undo: |config| config.default_integer_8 = false,
        antidote: None,
    },
    Promotion { flags: &["-freal-"], undo: |config| config.real_promotions.clear(), antidote: None },
    Promotion { flags: &["-finteger-4-"], undo: |config| config.integer_4_is_8 = false, antidote: None },
];

/// Takes the clashes that go away when their Fortran source is compiled without one such flag.
pub fn explain(context: &Context, clashes: &mut Vec<Clash>) -> Vec<Claim> {
    let mut claims = Vec::new();
    for promotion in &PROMOTIONS {
        let mut recompiled = FxHashMap::default();
        let caused = clashes.extract_if(.., |clash| {
            let Some((step, _)) = promotion.flag(context, &clash.pair).filter(|_| is_harmful(&clash.pair))
            else {
                return false;
            };
            let object = recompiled
                .entry(step)
                .or_insert_with(|| context.project.recompile(step, promotion.undone(context, step)?));
            object
                .as_deref()
                .zip(Home::of(context, step))
                .is_some_and(|(object, home)| fits(&clash.pair, Home { object, ..home }))
        });
        claims.extend(claim(context, promotion, &caused.collect::<Vec<_>>()));
    }
    claims
}

impl Promotion {
    fn flag(&self, context: &Context, pair: &Pair) -> Option<(StepId, WordIndex)> {
        let step = pair.fortran().step()?;
        let word = context
            .plan
            .step(step)
            .command
            .position(|word| self.flags.iter().any(|flag| word.starts_with(flag)))?;
        Some((step, word))
    }

    fn undone(&self, context: &Context, step: StepId) -> Option<SourceConfig> {
        let mut config = SourceConfig::clone(&context.plan.step(step).compile()?.config);
        (self.undo)(&mut config.fortran);
        Some(config)
    }
}

pub fn is_harmful(pair: &Pair) -> bool {
    mismatches(pair).iter().any(|mismatch| mismatch.harm > Harm::Harmless)
}

/// Whether the pair agrees when its side in the language of `home` comes from there.
pub fn fits(pair: &Pair, home: Home) -> bool {
    let old = if home.is_fortran() { pair.fortran() } else { pair.foreign() };
    let definitions = home.object.definitions.iter().map(|definition| home.definition(definition));
    let mut sides = uses_of(home, true).map(|(side, _)| side).chain(definitions);
    sides.find(|side| side.symbol == old.symbol && side.span == old.span).is_some_and(|side| {
        let (caller, callee) = if pair.caller.is_fortran() == home.is_fortran() {
            (side, pair.callee.clone())
        } else {
            (pair.caller.clone(), side)
        };
        !is_harmful(&Pair { caller, callee, is_called: pair.is_called })
    })
}

fn claim(context: &Context, promotion: &Promotion, clashes: &[Clash]) -> Option<Claim> {
    let pair = &clashes.first()?.pair;
    let (step, word) = promotion.flag(context, pair)?;
    let command = &context.plan.step(step).command;
    let flag = command.text_of(word);
    let names = quoted(clashes.iter().map(|clash| clash.pair.fortran().written));
    let message =
        format!("`{flag}` widens Fortran's types in {names}, but not those of {}", pair.foreign().title());

    let mut cases: Vec<_> = cases(clashes, Scene::of(context)).collect();
    cases.sort_by_key(|case| std::cmp::Reverse(case.mismatch.harm));
    let mut claim = described(&RULE, &cases, message)?.related(command.span_of(word), "the flag is set here");
    claim.subject = flag.into();
    if let Some(antidote) = promotion.antidote {
        let steps = grouped(clashes.iter().filter_map(|clash| clash.pair.fortran().step()), |&step| step);
        let requests =
            steps.into_iter().map(|(step, _)| Request::AddFlags { step, words: vec![antidote.to_owned()] });
        claim = claim.remedy(Remedy::risky(format!("Add {antidote}"), requests.collect()));
    }

    // Removing the flag would change the precision of the whole program, so only these arguments get their kinds.
    cases.retain(|case| case.mismatch.harm > Harm::Harmless);
    claim.remedies.extend(remedy(&cases));
    Some(claim)
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn one_flag_is_one_finding() {
        let project = Project::new(RULE.wrong).edit("main.f90", "call clip(x)", "call clip(x)\ncall grow(x)");
        let seen =
            project.edit("lib.c", "void", "void grow_(float *x) { *x *= 2; }\nvoid").check().only(RULE.name);
        assert_eq!(
            seen.message,
            "`-fdefault-real-8` widens Fortran's types in `clip` and `grow`, but not those of C"
        );
    }

    #[test]
    fn double_precision_is_kept_at_eight_bytes() {
        let project = Project::new(RULE.wrong).with(RULE.right).edit("main.f90", "real", "double precision");
        assert!(project.fixed().file("build.sh").contains("-fdefault-double-8"));
    }

    #[test]
    fn an_explicit_kind_is_not_the_doing_of_the_flag() {
        Project::new(RULE.wrong).edit("main.f90", "real", "real(8)").check().only("abi/argument-type");
    }
}
