//! A flag or a macro makes one side name its symbols by another convention.

use forelink_model::{
    Aspect, MacroFlag, Name, NameCase, Object, Remedy, Request, Rule, SourceConfig, StepId, Underscores,
    WordIndex,
};
use rustc_hash::FxHashMap;

use super::shared::near_miss::{Miss, undefined_claim};
use super::shared::side::Side;
use crate::Context;
use crate::certainty::{Claim, Evidence};
use crate::wording::{grouped, listed, quoted};

pub static RULE: Rule = Rule {
    name: "abi/naming-option",
    summary: "A flag or an unselected macro changes how Fortran names are spelt",
    explanation: "`-fno-underscoring`, `-fsecond-underscore`, `-ff2c` and their kin change every external name of a \
        Fortran file. On the C side, a header often picks the spelling by a macro such as `ADD_`, which \
        the build must define. Make both sides use one convention: remove the flag, or select the macro.",
    toolchain_says: &["undefined reference to `…'"],
    wrong: "--- build.sh
#!/bin/sh
gcc -c lib.c
gfortran main.f90 lib.o -o main
--- lib.c
#ifdef ADD_
#define NAME(x) x##_
#else
#define NAME(x) x
#endif
void NAME(tick)(int *n) { ++*n; }
--- main.f90
program main
  integer :: n = 0
  call tick(n)
end program
",
    right: "--- build.sh
#!/bin/sh
gcc -DADD_ -c lib.c
gfortran main.f90 lib.o -o main
",
};

/// Each try compiles a source again.
const MAX_MACROS_TRIED: usize = 8;

const NAMING_FLAGS: [&str; 12] = [
    "-fno-underscoring",
    "-fsecond-underscore",
    "-ff2c",
    "-Mupcase",
    "-Msecond_underscore",
    "-qmixed",
    "-nus",
    "nounderscore",
    "2underscores",
    "second_underscore",
    "uppercase",
    "as_is",
];

/// Of these flags, the value is the next word.
const FLAGS_WITH_VALUES: [&str; 3] = ["-assume", "-names", "-h"];

/// A change to the flags of one side.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Change {
    DropFlag(&'static str),
    Macros { define: Option<Name>, drop: Option<Name> },
}

/// Takes the misses that one change of flags would mend.
pub fn explain(context: &Context, misses: &mut Vec<Miss>) -> Vec<Claim> {
    let mut recompiled = FxHashMap::default();
    let mut explained = Vec::new();
    misses.retain(|miss| {
        let cure =
            [(&miss.user, &miss.owner), (&miss.owner, &miss.user)].into_iter().find_map(|(side, other)| {
                let step = side.step()?;
                let change = changes(context, side).into_iter().find(|&change| {
                    let object = recompiled
                        .entry((step, change))
                        .or_insert_with(|| context.project.recompile(step, change.applied(side.config()?)));
                    object.as_deref().is_some_and(|object| now_spells(object, side, other.symbol.name))
                });
                Some((change?, step))
            });
        explained.extend(cure.map(|(change, step)| (change, step, miss.clone())));
        cure.is_none()
    });

    grouped(explained, |(change, ..)| *change)
        .into_iter()
        .filter_map(|(change, group)| claim(context, change, group))
        .collect()
}

fn now_spells(object: &Object, side: &Side, wanted: Name) -> bool {
    let defined = object.definitions.iter().map(|it| (it.symbol.name, it.span));
    defined
        .chain(object.references.iter().map(|it| (it.symbol.name, it.span)))
        .any(|(name, span)| name == wanted && Some(span.file) == side.span.map(|old| old.file))
}

fn changes(context: &Context, side: &Side) -> Vec<Change> {
    let (Some(step), Some(config)) = (side.step(), side.config()) else { return Vec::new() };
    if side.is_fortran() {
        let words = context.plan.step(step).command.words.iter().map(|word| word.as_str());
        return words.filter(|word| NAMING_FLAGS.contains(word)).map(Change::DropFlag).collect();
    }

    let macros =
        side.sites.into_iter().flat_map(|sites| &sites.naming_macros).copied().take(MAX_MACROS_TRIED);
    let (given, others): (Vec<_>, Vec<_>) =
        macros.partition(|&name| config.macros.iter().any(|flag| defines(flag, name)));
    let choices =
        |names: &[Name]| [None].into_iter().chain(names.iter().copied().map(Some)).collect::<Vec<_>>();

    let drops = choices(&given).into_iter();
    drops
        .flat_map(|drop| choices(&others).into_iter().map(move |define| Change::Macros { define, drop }))
        .skip(1)
        .collect()
}

pub fn defines(flag: &MacroFlag, name: Name) -> bool {
    matches!(flag, MacroFlag::Define(text) if text.split('=').next() == Some(&name))
}

impl Change {
    fn applied(self, config: &SourceConfig) -> SourceConfig {
        let mut config = config.clone();
        match self {
            Self::DropFlag(_) => {
                (config.fortran.underscores, config.fortran.name_case) = (Underscores::One, NameCase::Lower)
            }
            Self::Macros { define, drop } => {
                config.macros.retain(|flag| drop.is_none_or(|name| !defines(flag, name)));
                config.macros.extend(define.map(MacroFlag::Define));
            }
        }
        config
    }

    /// The words of a step that go.
    fn dropped(self, context: &Context, step: StepId) -> Vec<WordIndex> {
        let command = &context.plan.step(step).command;
        let word = command.position(|word| match self {
            Self::DropFlag(flag) => word == flag,
            Self::Macros { drop, .. } => drop
                .is_some_and(|name| defines(&MacroFlag::Define(word.trim_start_matches("-D").into()), name)),
        });
        let takes_value = |&before: &WordIndex| {
            FLAGS_WITH_VALUES.contains(&command.text_of(before)) || command.text_of(before) == "-D"
        };
        word.and_then(|word| word.checked_sub(1)).filter(takes_value).into_iter().chain(word).collect()
    }

    fn remedy(self, context: &Context, steps: &[StepId]) -> Remedy {
        let add = |flag: String| {
            steps.iter().map(move |&step| Request::AddFlags { step, words: vec![flag.clone()] })
        };

        let remove =
            steps.iter().map(|&step| Request::RemoveWords { step, words: self.dropped(context, step) });
        match self {
            // The rest of -ff2c decides how results are returned, and stays.
            Self::DropFlag("-ff2c") => {
                Remedy::safe("Add -fno-second-underscore", add("-fno-second-underscore".into()).collect())
            }
            Self::DropFlag(flag) => Remedy::risky(format!("Remove {flag}"), remove.collect()),
            Self::Macros { define: Some(name), drop: None } => {
                Remedy::safe(format!("Add -D{name}"), add(format!("-D{name}")).collect())
            }
            Self::Macros { define, drop } => {
                let added = define.into_iter().flat_map(|name| add(format!("-D{name}")));
                let instead = define.map(|name| format!(" and add -D{name}")).unwrap_or_default();
                Remedy::risky(
                    format!("Remove -D{}{instead}", drop.unwrap_or_default()),
                    remove.chain(added).collect(),
                )
            }
        }
    }
}

fn claim(context: &Context, change: Change, group: Vec<(Change, StepId, Miss)>) -> Option<Claim> {
    let steps: Vec<_> = grouped(&group, |(_, step, _)| *step).into_iter().map(|(step, _)| step).collect();
    let misses: Vec<_> = group.into_iter().map(|(.., miss)| miss).collect();
    let sources = listed(steps.iter().map(|&step| context.title(step)));
    let (cause, subject) = match change {
        Change::DropFlag(flag) => (format!("with {flag}"), Name::from(flag)),
        Change::Macros { define: Some(name), .. } => (format!("without -D{name}"), name),
        Change::Macros { drop, .. } => (format!("with -D{}", drop?), drop?),
    };
    let wanted = quoted(misses.iter().map(|miss| miss.user.symbol.name));
    let defined = quoted(misses.iter().map(|miss| miss.owner.symbol.name));
    let message = format!("{cause} for {sources}, the link needs {wanted} but has {defined}");
    let &step = steps.first()?;
    let command = &context.plan.step(step).command;
    let place = change.dropped(context, step).last().map_or(command.span, |&word| command.span_of(word));
    let mut claim = undefined_claim(&RULE, &misses, message)?.related(place, format!("compiled {cause}"));

    if let Change::Macros { define, drop } = change {
        claim
            .evidence
            .extend(define.into_iter().chain(drop).map(|name| Evidence::Flags(step, Aspect::Macro(name))));
    }
    Some(Claim { subject, ..claim }.remedy(change.remedy(context, &steps)))
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn the_macro_is_selected_by_a_safe_fix() {
        let project = Project::new(RULE.wrong);
        assert_eq!(
            project.check().only(RULE.name).message,
            "without -DADD_ for lib.c, the link needs `tick_` but has `tick`"
        );
        project.safely_fixed().check().assert_clean();
    }

    #[test]
    fn a_wrong_macro_is_removed() {
        let project = Project::new(RULE.wrong).with(RULE.right).edit("lib.c", "ifdef", "ifndef");
        assert!(!project.fixed().file("build.sh").contains("ADD_"));
    }

    #[test]
    fn one_flag_is_one_finding_for_all_its_names() {
        let project = Project::new(RULE.wrong)
            .with("--- lib.c\nvoid tick_(void) {}\nvoid tock_(void) {}\n--- main.f90\ncall tick\ncall tock\nend\n")
            .edit("build.sh", "gfortran", "gfortran -fno-underscoring");
        assert!(project.check().only(RULE.name).message.contains("`tick` and `tock`"));
        assert!(!project.fixed().file("build.sh").contains("underscoring"));
    }
}
