//! The definition exists, and no other object can see it.

use forelink_model::{Edit, Mangling, Reader, Remedy, Request, Rule, Span};

use super::shared::near_miss::{Miss, undefined_claim};
use super::shared::side::text_at;
use crate::certainty::Claim;
use crate::wording::grouped;

pub static RULE: Rule = Rule {
    name: "abi/static-definition",
    summary: "The function or variable that another file uses is `static`",
    explanation: "`static`, an unnamed namespace, C's `inline` without `extern` and Fortran's `private` keep a \
        symbol inside its own object. Remove `static` to let other files use it.",
    toolchain_says: &["undefined reference to `…'"],
    wrong: "--- build.sh
#!/bin/sh
gcc -c lib.c
gfortran main.f90 lib.o -o main
--- lib.c
static void tick_(int *n) { ++*n; }
--- main.f90
program main
  integer :: n = 0
  call tick(n)
end program
",
    right: "--- lib.c
void tick_(int *n) { ++*n; }
",
};

pub fn claims(misses: Vec<Miss>, files: &Reader) -> Vec<Claim> {
    grouped(misses, |miss| miss.user.symbol).iter().filter_map(|(_, misses)| claim(misses, files)).collect()
}

fn claim(misses: &[Miss], files: &Reader) -> Option<Claim> {
    let Miss { user, owner } = misses.first()?;
    let keyword = owner.sites.and_then(|sites| sites.static_keyword);
    let why = match keyword {
        Some(_) => "`static` in",
        None if owner.is_fortran() => "`private` in",
        None => "local to",
    };

    let message =
        format!("`{}` is {why} {}, so {} cannot use it", owner.written, owner.file_name(), user.file_name());
    let mut claim = undefined_claim(&RULE, misses, message)?;
    claim.remedies.extend(keyword.map(|keyword| {
        let needs_linkage =
            user.symbol.mangling == Mangling::Plain && owner.symbol.mangling != Mangling::Plain;
        let following = text_at(
            files,
            Span { start: keyword.end, end: keyword.end + " inline ".len() as u32, ..keyword },
        );
        let more = [" inline ", " "].into_iter().find(|more| following.starts_with(more)).map_or(0, str::len);
        let edit = Edit::replace(
            Span { end: keyword.end + more as u32, ..keyword },
            if needs_linkage { "extern \"C\" " } else { "" },
        );
        Remedy::risky(format!("Remove `static` from `{}`", owner.written), vec![Request::Edit(edit)])
    }));
    Some(claim)
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn static_goes_and_takes_inline_with_it() {
        let project = Project::new(RULE.wrong);
        let right = project.clone().with(RULE.right);
        assert_eq!(project.fixed().file("lib.c"), right.file("lib.c"));
        assert_eq!(
            project.edit("lib.c", "static", "static inline").fixed().file("lib.c"),
            right.file("lib.c")
        );
    }
}
