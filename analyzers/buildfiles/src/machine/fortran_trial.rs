//! The Fortran trials that only ask whether the compiler has an intrinsic subroutine, or a name of an intrinsic module.

use std::sync::LazyLock;

use forelink_toolchain::GfortranIntrinsics;
use regex::Regex;

/// In fixed form, statements stand in these columns, counted from 0.
const FIXED_COLUMNS: std::ops::Range<usize> = 6..72;
const MAX_FREE_COLUMNS: usize = 132;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

static STRING: LazyLock<Regex> = LazyLock::new(|| pattern(r#"'[^']*'|"[^"]*""#));
static PROGRAM: LazyLock<Regex> = LazyLock::new(|| pattern(r"^program +[a-z]\w*$"));
static USE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^use(?: +| *, *intrinsic *:: *| *:: *)(\w+)(?: *, *only *:(.*))?$"));
static CALL: LazyLock<Regex> = LazyLock::new(|| pattern(r"^call +(\w+) *(?:\((.*)\))?$"));

/// Whether the source is a main program that holds nothing but what gfortran is known to accept.
pub(crate) fn is_plain_fortran(source: &str, is_free_form: bool, known: &GfortranIntrinsics) -> bool {
    let Some(statements) = statements(source, is_free_form) else { return false };
    let mut statements = statements.iter().map(String::as_str).peekable();

    let program = statements.next_if(|statement| PROGRAM.is_match(statement));
    let name = program.and_then(|statement| statement.rsplit(' ').next()).unwrap_or_default();
    // A program may not have the name of something that it uses.
    if known.modules.iter().any(|(module, names)| module == name || names.has(name)) {
        return false;
    }

    while statements.next_if(|statement| is_known_use(statement, known)).is_some() {}
    statements.next_if_eq(&"implicit none");
    while statements.next_if(|statement| is_known_call(statement, known)).is_some() {}

    let is_ended = match statements.next() {
        Some("end" | "end program") => true,
        Some(end) => program.is_some() && end.strip_prefix("end ") == program,
        None => false,
    };
    is_ended && statements.next().is_none()
}

/// In lower case, without comments, and with every string empty. `None` where a line is out of its columns.
fn statements(source: &str, is_free_form: bool) -> Option<Vec<String>> {
    let mut statements = Vec::new();
    for line in source.lines() {
        let plain = STRING.replace_all(line, "''").to_ascii_lowercase();
        let statement = plain.split('!').next().unwrap_or_default().trim();
        if statement.is_empty() {
            continue;
        }

        let (start, end) = (line.len() - line.trim_start_matches(' ').len(), line.trim_end().len());
        let fits = match is_free_form {
            true => end <= MAX_FREE_COLUMNS,
            false => start >= FIXED_COLUMNS.start && end <= FIXED_COLUMNS.end,
        };
        if !fits {
            return None;
        }
        statements.push(statement.to_owned());
    }
    Some(statements)
}

fn is_known_use(statement: &str, known: &GfortranIntrinsics) -> bool {
    let Some(parts) = USE.captures(statement) else { return false };
    let Some(names) = known.modules.get(&parts[1]) else { return false };
    parts.get(2).is_none_or(|wanted| wanted.as_str().split(',').all(|name| names.has(name.trim())))
}

fn is_known_call(statement: &str, known: &GfortranIntrinsics) -> bool {
    let Some(parts) = CALL.captures(statement) else { return false };
    let Some(types) = known.subroutines.get(&parts[1]) else { return false };

    let arguments = parts.get(2).map_or("", |list| list.as_str().trim());
    if arguments.is_empty() {
        return types.is_empty();
    }
    let given: Vec<_> = arguments.split(',').map(|argument| type_of(argument.trim())).collect();
    types.starts_with(&given)
}

/// Empty for what is no constant.
fn type_of(argument: &str) -> &'static str {
    match argument {
        "''" => "character",
        ".true." | ".false." => "logical",
        _ if argument.parse::<i32>().is_ok() => "integer",
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use forelink_model::Version;

    fn is_plain(source: &str, is_free_form: bool) -> bool {
        let known = forelink_toolchain::gfortran_intrinsics(Version::new(12, 2)).unwrap();
        super::is_plain_fortran(source, is_free_form, known)
    }

    #[test]
    fn intrinsic_names_and_calls_with_constants_are_plain() {
        assert!(is_plain(
            "program p\nuse, intrinsic :: iso_fortran_env, only: int8, real64\nend program p",
            true
        ));
        assert!(is_plain("      CALL Execute_Command_Line(\"ls, !\", .FALSE.) ! waits\n      END\n", false));
    }

    #[test]
    fn anything_else_is_not() {
        for body in [
            "use iso_fortran_env, only: real16",
            "use ifport",
            "call sleep('long')",
            "call sleep(1, 2)",
            "call system()",
            "call solve(1)",
            "call flush(6)\nimplicit none",
            "real(3) :: x",
        ] {
            assert!(!is_plain(&format!("program p\n{body}\nend"), true), "{body}");
        }
        assert!(!is_plain("program p\nend program q", true));
        assert!(!is_plain("program c_int\nuse iso_c_binding\nend", true));
        assert!(!is_plain("program p\nend", false));
    }
}
