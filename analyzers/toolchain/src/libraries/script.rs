//! Linker scripts that stand in for a library, as libc.so does.

/// The inputs that `GROUP` and `INPUT` name, each with whether it is within `AS_NEEDED`.
/// `None` for text that is no such script.
pub fn inputs(script: &str) -> Option<Vec<(String, bool)>> {
    let mut parts = script.split("/*");
    let code: Vec<_> = parts
        .next()
        .into_iter()
        .chain(parts.map(|part| part.split_once("*/").map_or("", |(_, rest)| rest)))
        .collect();

    let spaced = code.join(" ").replace('(', " ( ").replace(')', " ) ").replace([',', '"', ';'], " ");
    let mut words = spaced.split_whitespace().peekable();
    let (mut open, mut inputs) = (Vec::new(), Vec::new());

    while let Some(word) = words.next() {
        match (word, open.first()) {
            ("GROUP" | "INPUT" | "AS_NEEDED" | "OUTPUT_FORMAT" | "OUTPUT_ARCH", _)
                if words.next_if_eq(&"(").is_some() =>
            {
                open.push(word)
            }
            (")", Some(_)) => drop(open.pop()),
            ("(", _) | (_, None) => return None,
            (_, Some(&"GROUP" | &"INPUT")) => {
                inputs.push((word.to_owned(), open.last() == Some(&"AS_NEEDED")))
            }
            _ => {}
        }
    }
    (open.is_empty() && !inputs.is_empty()).then_some(inputs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_groups_and_refuses_other_text() {
        let script = "/* GROUP ( no ) */ OUTPUT_FORMAT(elf64-x86-64)\nGROUP ( /lib/libm.so.6, -lx AS_NEEDED ( libmvec.so.1 ) )";
        let expected = [("/lib/libm.so.6", false), ("-lx", false), ("libmvec.so.1", true)];
        assert_eq!(inputs(script).unwrap(), expected.map(|(name, as_needed)| (name.to_owned(), as_needed)));
        assert_eq!(inputs("version https://git-lfs.github.com/spec/v1"), None);
        assert_eq!(inputs("GROUP ( a.so"), None);
    }
}
