//! The headers that a site profile keeps, so that sources read elsewhere as they do on the site.

use std::collections::BTreeMap;
use std::sync::Arc;

use forelink_model::{FilePath, Files, Name, Text};
use serde::{Deserialize, Serialize};

use crate::Toolchain;

/// A profile is committed. Headers past this much are left out, the largest first.
const MAX_BYTES: usize = 8 << 20;

/// The site's system folders stand below this one, where no header of the checking machine shows through.
const SITE_ROOT: &str = "/<site>";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(crate) struct SiteHeaders {
    /// Those that its compilers search unasked.
    system_folders: Vec<Name>,
    texts: BTreeMap<Name, String>,
}

impl SiteHeaders {
    pub fn new(system_folders: &[FilePath], headers: &[(FilePath, Arc<Text>)]) -> Self {
        let mut texts: Vec<_> = headers
            .iter()
            .map(|(path, text)| (Name::from(path.as_str()), shortened(*path, text.as_str())))
            .collect();
        texts.sort_by_key(|(path, text)| (text.len(), *path));

        let mut bytes = 0;
        texts.retain(|(_, text)| {
            bytes += text.len();
            bytes <= MAX_BYTES
        });
        let system_folders = system_folders.iter().map(|folder| folder.as_str().into()).collect();
        Self { system_folders, texts: texts.into_iter().collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }
}

fn on_site(path: &str) -> FilePath {
    FilePath::new(&format!("{SITE_ROOT}{path}"))
}

impl Toolchain {
    /// Where `#include` looks after the folders that the flags name.
    pub fn header_search_folders(&self) -> Vec<FilePath> {
        match &self.options.site {
            Some(site) => site.headers.system_folders.iter().map(|folder| on_site(folder)).collect(),
            None => self.system_include_folders().to_vec(),
        }
    }

    /// Puts the headers of the site profile, if there is one, where compiles look for them.
    pub fn lay_site_headers(&self, files: &mut Files) {
        let headers = self.site_headers.get_or_init(|| {
            let texts = self.options.site.iter().flat_map(|site| &site.headers.texts);
            texts.map(|(path, text)| (FilePath::new(path), Arc::new(Text::new(text)))).collect()
        });
        for (path, text) in headers {
            files.overlay(*path, Ok(text.clone()));
            files.overlay(on_site(path.as_str()), Ok(text.clone()));
        }
    }
}

/// A C or C++ header without its block comments and empty lines, which are most of its bytes.
fn shortened(path: FilePath, text: &str) -> String {
    // A raw string may hold anything.
    if !matches!(path.extension(), "h" | "hh" | "hpp" | "hxx" | "cuh") || text.contains("R\"") {
        return text.to_owned();
    }

    let (mut kept, mut rest) = (String::new(), text);
    while let Some(at) = rest.find(['"', '\'', '/']) {
        let (before, from) = rest.split_at(at);
        let comment = from.strip_prefix("/*").and_then(|inner| inner.split_once("*/"));
        let line = from.split_inclusive('\n').next().unwrap_or(from);
        let length = if from.starts_with("//") || !from.starts_with('/') { quoted_length(line) } else { 1 };
        let (own, after) = comment.map_or(from.split_at(length), |(_, after)| (" ", after));
        kept.extend([before, own]);
        rest = after;
    }
    kept.push_str(rest);

    let mut is_continued = false;
    let matters =
        |line: &&str| std::mem::replace(&mut is_continued, line.ends_with("\\\n")) || !line.trim().is_empty();
    kept.split_inclusive('\n').filter(matters).collect()
}

/// How far the string, character or `//` comment goes with which a line starts.
fn quoted_length(line: &str) -> usize {
    let (quote, mut is_escaped) = (line.as_bytes()[0], false);
    for (at, byte) in line.bytes().enumerate().skip(1) {
        if byte == quote && quote != b'/' && !is_escaped {
            return at + 1;
        }
        is_escaped = byte == b'\\' && !is_escaped;
    }
    line.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_comments_and_empty_lines_are_left_out() {
        let text = "/* about\n it */\n\n#define A \"/*\\\"\" /* b\n */ '\"' // c /* d\n#define E \\\n\nint f(int/**/g);\n";
        assert_eq!(
            shortened(FilePath::new("/a.h"), text),
            "#define A \"/*\\\"\"   '\"' // c /* d\n#define E \\\n\nint f(int g);\n"
        );
    }
}
