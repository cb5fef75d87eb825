//! The user's text as Markdown. It appears only as code, so it stays text.

/// More backticks than any run of them in `text`.
fn fence(text: &str, at_least: usize) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

pub fn code(text: &str) -> String {
    let (fence, padding) = (fence(text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{padding}{}{padding}{fence}", text.replace(['\n', '\r'], " "))
}

pub fn block(text: &str, language: &str) -> String {
    format!("{fence}{language}\n{text}\n{fence}", fence = fence(text, 3))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_break_out_of_its_code() {
        assert_eq!(code("a`[x](y)\n\n# b"), "`` a`[x](y)  # b ``");
        assert_eq!(block("/*\n```\n*/", "c"), "````c\n/*\n```\n*/\n````");
    }
}
