use forelink_linker::Undefined;
use forelink_model::{Aspect, Name, Remedy, Request, Rule};

use super::chain::{Pending, Site, take_by};
use crate::certainty::{Claim, Evidence, Sought};
use crate::wording::listed;

pub(super) static RULE: Rule = Rule {
    name: "link/instrumented-object",
    summary: "An object is compiled for coverage or a sanitiser, and the link is not",
    explanation: "`--coverage`, `-fprofile-generate` and `-fsanitize=` make the compiler call a runtime, which the \
driver links only when it gets the same flag. The fix gives the link that flag.",
    toolchain_says: &[
        "undefined reference to `__gcov_…'",
        "undefined reference to `__asan_…'",
        "undefined reference to `__tsan_…'",
        "undefined reference to `__ubsan_…'",
    ],
    wrong: "--- Makefile
CFLAGS = --coverage
wave: wave.o
\tgcc $^ -o $@
--- wave.c
int main(void) { return 0; }
",
    right: "--- Makefile
CFLAGS = --coverage
wave: wave.o
\tgcc --coverage $^ -o $@
",
};

pub(super) fn explain(site: &Site, pending: &mut Pending, claims: &mut Vec<Claim>) {
    let context = site.context;
    for (flag, group) in take_by(site, pending, |undefined| flag_behind(site, undefined)) {
        let users: Vec<_> = group.iter().filter_map(|undefined| Some(site.reference(undefined)?.0)).collect();
        let (link, _) = site.link_to_repair(&group);
        let message = format!(
            "{} compiled with {flag}, but {} is linked without it",
            listed(users.iter().map(|&user| context.title(user)))
                + if users.len() == 1 { " is" } else { " are" },
            context.title(link)
        );

        let request = Request::AddFlags { step: link, words: vec![flag.to_string()] };
        let mut claim = site
            .claim(&RULE, flag, &group, Sought::Nearby, message)
            .rests_on(Evidence::Flags(link, Aspect::Instrumentation))
            .remedy(Remedy::safe(format!("Link with {flag}"), vec![request]));

        // It stands at the flag, since no line of the source is at fault.
        let command = &context.plan.step(users[0]).command;
        if let Some(word) = command.position(|word| word.contains(flag.as_str())) {
            claim.span = command.span_of(word);
            claim.related.truncate(1);
            claim.evidence.push(Evidence::Word(users[0], word));
        }
        claims.push(claim);
    }
}

/// The reader names a call that the compiler adds after the flag that asks for it.
fn flag_behind(site: &Site, undefined: &Undefined) -> Option<Name> {
    let (step, reference) = site.reference(undefined)?;
    let config = &site.context.plan.step(step).compile().filter(|_| reference.implicit)?.config;
    let calls = forelink_toolchain::added_calls(config);
    calls.into_iter().find(|call| call.symbol == reference.symbol.name).map(|call| call.flag)
}
