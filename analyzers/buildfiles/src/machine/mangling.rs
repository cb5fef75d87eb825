//! The probes by which projects learn how Fortran spells its symbols. One side names a Fortran procedure, and
//! the other tries spellings of it in C.

use std::sync::LazyLock;

use forelink_model::{SourceConfig, names};
use regex::Regex;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

static FORTRAN_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?im)^\s*(call|subroutine)\s+(\w+)"));
/// A call, prototype or definition, and what the first statement of a definition prints.
static C_FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(\w+)\s*\([^()]*\)\s*(?:\{\s*(f?printf|puts)\s*\((?:\s*stdout\s*,)?\s*"([^"%]*)")?"#)
});

/// What becomes of such a probe.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Mangling {
    pub links: bool,
    /// What the program prints, where that is plain to see.
    pub output: Option<String>,
}

/// `None` where these sources are no such probe.
pub(crate) fn mangling_probe(fortran: &str, c: &str, config: &SourceConfig) -> Option<Mangling> {
    let mut outcome = None;
    for procedure in FORTRAN_NAME.captures_iter(fortran) {
        let (is_call, name) = (procedure[1].eq_ignore_ascii_case("call"), &procedure[2]);
        let mut spellings: Vec<_> =
            C_FUNCTION.captures_iter(c).filter(|it| names::folded(&it[1]) == names::folded(name)).collect();
        if spellings.is_empty() {
            continue;
        }

        let symbol = names::fortran::external(name, config);
        spellings.retain(|it| symbol == it[1]);
        let printed = spellings.iter().filter(|_| is_call).find_map(|it| {
            let ending = if it.get(2)?.as_str() == "puts" { "\n" } else { "" };
            Some(it.get(3)?.as_str().replace("\\n", "\n") + ending)
        });
        outcome = Some(Mangling { links: !spellings.is_empty(), output: printed });
        if spellings.is_empty() {
            break;
        }
    }
    // Macros and `bind(C)` choose names that the text does not show.
    outcome.filter(|_| {
        !c.contains("#if") && !c.contains("#define") && !fortran.to_ascii_lowercase().contains("bind")
    })
}
