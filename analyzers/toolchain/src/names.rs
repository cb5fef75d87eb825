//! What the names of paths and modules tell, even where nothing of that name is on this machine.

use forelink_model::Version;

/// The version that starts `text`: 12.2 of `12.2.0-gcc`.
pub fn leading_version(text: &str) -> Option<Version> {
    let number = |part: &str| part.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    let major = number(text)?;
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    Some(Version::new(major, rest.strip_prefix('.').and_then(number).unwrap_or(0)))
}

/// A package, as one part of a path or module name mentions it.
pub struct Mention<'a> {
    pub package: &'a str,
    pub version: Option<Version>,
}

/// The last part of `path` that is one of `packages` in any case, alone or with a version or tag:
/// `cuda-10.1`, `CUDA/11.2.0`, `openmpi_gcc`. Of two packages that start alike, list the longer first.
pub fn last_mention<'a>(path: &str, packages: impl Iterator<Item = &'a str> + Clone) -> Option<Mention<'a>> {
    let mut following = "";
    for part in path.rsplit('/') {
        for package in packages.clone() {
            let Some((start, rest)) = part.split_at_checked(package.len()) else { continue };
            if start.eq_ignore_ascii_case(package) && !rest.starts_with(|c: char| c.is_ascii_alphabetic()) {
                let version = if rest.is_empty() { following } else { rest };
                let version = leading_version(version.trim_start_matches(['-', '_', '.', '@', 'v']));
                return Some(Mention { package, version });
            }
        }
        following = part;
    }
    None
}

/// The module's own name, without the folders of a hierarchy: the last one counts, as it was loaded last.
pub fn is_module_of(module: &str, package: &str) -> bool {
    last_mention(module, [package].into_iter()).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_packages_and_versions_in_paths() {
        let found = |path| last_mention(path, ["cuda"].into_iter()).map(|mention| mention.version);
        assert_eq!(found("/usr/local/cuda-10.1/bin"), Some(Some(Version::new(10, 1))));
        assert_eq!(found("/apps/CUDA/11.2.0-GCC-9/bin"), Some(Some(Version::new(11, 2))));
        assert_eq!(found("/usr/local/cuda/bin"), Some(None));
        assert_eq!(found("/home/barracuda/cudatools"), None);
    }
}
