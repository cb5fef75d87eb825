use crate::certainty::{Claim, Harm};
use forelink_model::{BuildFault, Remedy, Request, Rule};

pub(super) static RULE: Rule = Rule {
    name: "build/syntax",
    summary: "The build tool cannot read a build file",
    explanation: "The tool stops before it builds anything. The commonest cause is a recipe that starts with spaces, \
as one pasted from a web page does: make wants a tab.\n\nWhere the repair is mechanical, the fix makes it.",
    toolchain_says: &["*** missing separator.  Stop."],
    wrong: "--- Makefile
hello: hello.c
    gcc hello.c -o hello
--- hello.c
int main(void) { return 0; }
",
    right: "--- Makefile
hello: hello.c
\tgcc hello.c -o hello
",
};

pub(super) fn remedy(patch: &forelink_model::Patch) -> Remedy {
    let requests = patch.edits.iter().cloned().map(Request::Edit).collect();
    let only_adds = patch.edits.iter().all(|edit| edit.span.start == edit.span.end);
    if only_adds { Remedy::safe(&patch.title, requests) } else { Remedy::risky(&patch.title, requests) }
}

pub(super) fn check(fault: &BuildFault) -> Option<Claim> {
    let BuildFault::Syntax { span, message, toolchain_says, repair } = fault else { return None };
    let mut claim = Claim::new(&RULE, Harm::StopsBuild, span.file.file_name(), *span, message)
        .toolchain_says(toolchain_says);
    claim.remedies.extend(repair.iter().map(remedy));
    Some(claim)
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn spaces_become_a_tab() {
        assert_eq!(
            Project::new(RULE.wrong).fixed().file("Makefile"),
            Project::new(RULE.right).file("Makefile")
        );
    }
}
