use forelink_linker::{Found, Undefined};
use forelink_model::{Certainty, Edit, InputName, LibraryRequest, Origin, Remedy, Request, Rule, WordIndex};
use forelink_toolchain::LibraryKind;

use super::chain::{Pending, Site, take_by};
use crate::certainty::{Claim, Evidence, Sought};

pub(super) static RULE: Rule = Rule {
    name: "link/library-order",
    summary: "A library stands before the code that needs it",
    explanation: "ld reads its inputs once, from left to right. It takes from an archive only what is undefined \
so far and, under `--as-needed` (the default on Debian and Ubuntu), drops a shared library that nothing has asked \
for yet. So a library must follow its users. In a Makefile, libraries belong in `LDLIBS`: the built-in rules put \
`LDFLAGS` before the objects.\n\nWhere two archives need each other, no order works: name the first one again, or \
put both between `-Wl,--start-group` and `-Wl,--end-group`.\n\nThe order never matters when nvcc, lld or mold links.",
    toolchain_says: &["undefined reference to `…'"],
    wrong: "--- Makefile
wave: wave.c
\tgcc -lm wave.c -o wave
--- wave.c
#include <math.h>
int main(int argc, char **argv) { return sin(argc) > 0; }
",
    right: "--- Makefile
wave: wave.c
\tgcc wave.c -o wave -lm
",
};

pub(super) fn explain(site: &Site, pending: &mut Pending, claims: &mut Vec<Claim>) {
    let linker = site.context.linker;
    let passed_over = |undefined: &Undefined| {
        let earlier = linker.inputs(site.step).iter().enumerate().take(undefined.input.unwrap_or(usize::MAX));
        let mut offering = earlier.rev().filter(|(_, found)| linker.offer(found, undefined.symbol).is_some());
        offering.find_map(|(input, _)| Some((input, site.context.input_word(site.step, input)?)))
    };
    for ((input, word), group) in take_by(site, pending, passed_over) {
        let is_guess = |it: &&Undefined| {
            it.certainty == Certainty::Maybe && it.symbol.mangling != forelink_model::Mangling::Plain
        };
        if !group.iter().all(is_guess) {
            claims.push(claim(site, input, word, &group));
        }
    }
}

fn claim(site: &Site, input: usize, word: WordIndex, group: &[&Undefined]) -> Claim {
    let (context, step) = (site.context, site.step);
    let library = context.input_title(step, input);
    let user = group.iter().filter_map(|undefined| undefined.input).max().unwrap_or(input);
    let user_title = context.input_title(step, user);
    let is_cycle = draws_on(site, input, user);
    let why = match (is_cycle, is_shared(&context.linker.inputs(step)[input])) {
        (true, _) => format!("and {user_title} need each other, and ld reads each only once"),
        (false, true) => format!("stands before {user_title}, so ld has already dropped it as not needed"),
        (false, false) => format!("stands before {user_title}, so ld has already passed it"),
    };
    let message = format!("{}, but {library} {why}", site.uses(group));
    let mut claim = site
        .claim(&RULE, library.as_str(), group, Sought::Nearby, message)
        .related(context.input_span(step, input), format!("{library} stands here"))
        .rests_on(Evidence::Word(step, word));

    let last_word = site.link.inputs.iter().filter_map(|input| input.word).max();
    let Some(after) = site.last_user_word(group).or(last_word) else { return claim };
    if !is_cycle {
        let request = Request::MoveAfter { step, word, after };
        claim = claim.remedy(Remedy::safe(format!("Move {library} after {user_title}"), vec![request]));
    }
    if site.outcome.uses[input].is_used {
        claim.remedies.extend(
            repeat(site, input, after).map(|request| {
                Remedy::safe(format!("Link {library} again after {user_title}"), vec![request])
            }),
        );
        claim.remedies.extend(enclose(site, word, after));
    }
    claim
}

fn is_shared(found: &Found) -> bool {
    matches!(found, Found::Shared(_))
        || found.library().is_some_and(|library| library.kind != LibraryKind::Archive)
}

/// Whether the members taken from one input need something that another input defines.
fn draws_on(site: &Site, input: usize, other: usize) -> bool {
    let members = site.outcome.loaded.iter().filter(|loaded| loaded.input == Some(input));
    let objects = members.filter_map(|loaded| site.context.objects.get(loaded.unit.object()?));
    objects.flat_map(|object| &object.references).any(|reference| {
        site.outcome
            .supply(site.context.linker, reference.symbol)
            .is_some_and(|supply| supply.input == Some(other))
    })
}

fn repeat(site: &Site, input: usize, after: WordIndex) -> Option<Request> {
    let (step, input) = (site.step, &site.link.inputs[input]);
    if let InputName::Library(name) = &input.named {
        let library = LibraryRequest { name: name.to_string(), folder: None, cmake: None };
        return Some(Request::AddLibrary { step, library, after: Some(after) });
    }
    let before = site.link.inputs.iter().filter_map(|next| next.word).filter(|&word| word > after).min();
    Some(Request::AddInput { step, input: input.made_by?, before })
}

/// A group, for archives that call back and forth more often than one repeat allows.
fn enclose(site: &Site, first: WordIndex, last: WordIndex) -> Option<Remedy> {
    let (step, words) = (site.step, &site.context.plan.step(site.step).command.words);
    let end = match words.get(last)?.pieces.last()?.origin {
        Origin::Written(span) => Request::Edit(Edit::after(span, " -Wl,--end-group")),
        _ if last + 1 < words.len() => {
            Request::InsertBefore { step, word: last + 1, words: vec!["-Wl,--end-group".into()] }
        }
        _ => Request::AddFlags { step, words: vec!["-Wl,--end-group".into()] },
    };
    let start = Request::InsertBefore { step, word: first, words: vec!["-Wl,--start-group".into()] };
    Some(Remedy::safe("Put the archives in a group", vec![start, end]))
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    /// `main` calls into liba.a, which calls libb.a, which calls another member of liba.a.
    fn archives(link: &str) -> Project {
        Project::new(&format!(
            "--- build.sh
gcc -c main.c first.c second.c third.c
ar rcs liba.a first.o third.o
ar rcs libb.a second.o
{link}
--- main.c
int first(void);
int main(void) {{ return first(); }}
--- first.c
int second(void);
int first(void) {{ return second(); }}
--- second.c
int third(void);
int second(void) {{ return third(); }}
--- third.c
int third(void) {{ return 3; }}
"
        ))
    }

    #[test]
    fn a_cycle_is_named_and_gets_its_archive_again() {
        let project = archives("gcc main.o -o app -L. -la -lb");
        assert!(project.check().only(super::RULE.name).message.contains("-la and -lb need each other"));
        assert!(project.fixed().file("build.sh").contains("-la -lb -la"));
    }

    #[test]
    fn groups_nvcc_and_lld_go_back() {
        for link in [
            "gcc main.o -Wl,--start-group -la -lb -Wl,--end-group",
            "nvcc -lb -la main.o",
            "gcc -fuse-ld=lld -lb -la main.o",
        ] {
            archives(&format!("{link} -L. -o app")).check().assert_clean();
        }
    }

    #[test]
    fn gold_does_not_go_round_a_group_for_a_shared_library() {
        let link = "gcc -shared first.o -o libfirst.so\ngcc main.o -Wl,--start-group third.o libb.a libfirst.so -Wl,--end-group";
        let project = archives(link);
        project.check().assert_clean();
        project
            .edit("build.sh", "gcc main.o -Wl", "gcc -fuse-ld=gold main.o -Wl")
            .check()
            .only(super::RULE.name);
    }

    #[test]
    fn a_shared_library_is_dropped_only_under_as_needed() {
        let project = Project::new(super::RULE.wrong);
        let makefile = project.fixed().file("Makefile").to_owned();
        assert!(makefile.find("-lm") > makefile.rfind("wave.c"), "{makefile}");
        project.clone().edit("Makefile", "-lm", "-Wl,--no-as-needed -lm").check().assert_clean();
        project.edit("Makefile", "-lm", "-fuse-ld=gold -lm").check().assert_clean();
    }
}
