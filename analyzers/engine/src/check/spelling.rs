//! Tells from its text alone whether a source is worth reading in the search for a definition.

use forelink_model::Language;

/// How far the brackets after a name are followed.
const MAX_ARGUMENT_BYTES: usize = 2000;

/// Whether `stem` stands anywhere but in a call. Fortran is given in lower case.
pub(crate) fn may_define(text: &str, language: Language, stem: &str) -> bool {
    let mut places = memchr::memmem::find_iter(text.as_bytes(), stem.as_bytes());
    places.any(|at| match language {
        Language::Fortran => !is_fortran_use(&text[..at]),
        _ => !is_call_or_prototype(&text[at..]),
    })
}

/// Whether `stem` may be the name or the binding label in a procedure's header. The text is in lower case.
pub(crate) fn may_head_fortran_procedure(text: &str, stem: &str) -> bool {
    const WORDS_BEFORE: [&str; 5] = ["subroutine", "function", "entry", "procedure", "name"];

    let mut places = memchr::memmem::find_iter(text.as_bytes(), stem.as_bytes());
    places.any(|at| {
        // This passes blanks, continuation marks, a label's `="` and the underscores that its stem has lost.
        let before = text[..at].trim_end_matches(|letter: char| !letter.is_ascii_alphabetic());
        let after = text[at + stem.len()..].trim_start_matches('_');
        WORDS_BEFORE.iter().any(|word| before.ends_with(word))
            && !after.starts_with(|letter: char| letter.is_ascii_alphanumeric())
    })
}

fn is_fortran_use(before: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap_or_default();
    let starts_with = |word: &str| line.trim_start().starts_with(word);
    line.trim_end().ends_with("call")
        || starts_with("external ")
        || starts_with("!")
        || line.starts_with(['*'])
        || line.starts_with("c ")
}

/// Only a definition has a body, or anything else but an operator, after its brackets.
fn is_call_or_prototype(from_name: &str) -> bool {
    let rest =
        from_name.trim_start_matches(|letter: char| letter.is_alphanumeric() || letter == '_').trim_start();
    if !rest.starts_with('(') {
        return false;
    }

    let mut depth = 0usize;
    for (at, byte) in rest.bytes().enumerate().take(MAX_ARGUMENT_BYTES) {
        depth = depth + usize::from(byte == b'(') - usize::from(byte == b')');
        if depth == 0 {
            return rest[at + 1..].trim_start().starts_with([';', ',', ')', '*', '+', '<', '>', '=']);
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_and_prototypes_define_nothing() {
        let in_c = |text| may_define(text, Language::C, "solve");
        assert!(!in_c("int solve_(int *(n));\nvoid f() { if (solve_(0)) solve (1); }"));
        assert!(
            ["int solve_(n) int n; {}", "void fc(solve, solve)(int *n) {}", "int solve = 1;"].map(in_c)
                == [true; 3]
        );

        let in_fortran = |text| may_define(text, Language::Fortran, "solve");
        assert!(!in_fortran("c     solve it\n      external solve\n      if (a) call solve(a)"));
        assert!(["      subroutine\n     & solve", "      common /solve/ a"].map(in_fortran) == [true; 2]);
    }

    #[test]
    fn only_a_header_heads_a_procedure() {
        let heads = |text| may_head_fortran_procedure(text, "solve");
        assert!(heads("      real function\n     1 solve(a)"));
        assert!(heads("subroutine s() bind(c, name='solve')"));
        assert!(!heads("      real solve\n      x = solve(a)\n      subroutine solve_all"));
    }
}
