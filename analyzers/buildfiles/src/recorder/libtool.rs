//! `libtool --mode=compile` and `--mode=link`, as the plain commands that they stand for.
//!
//! A `.lo` stands for its object and a `.la` for its library, so that findings name what the author wrote.

use forelink_model::{Command, FilePath, Origin, Word};
use rustc_hash::FxHashMap;

use super::{Recorder, program_name};

/// Libtool's own options, from "Link mode" in its manual.
const WITH_VALUE: [&str; 11] = [
    "-rpath",
    "-R",
    "-version-info",
    "-version-number",
    "-release",
    "-export-symbols",
    "-export-symbols-regex",
    "-dlopen",
    "-dlpreopen",
    "-bindir",
    "-shrext",
];
const SWITCHES: [&str; 12] = [
    "-static",
    "-shared",
    "-static-libtool-libs",
    "-no-undefined",
    "-avoid-version",
    "-module",
    "-no-install",
    "-no-fast-install",
    "-prefer-pic",
    "-prefer-non-pic",
    "-Xcompiler",
    "-XCClinker",
];

/// What each `.la` that the build has made brings to its users.
#[derive(Default)]
pub(super) struct Libraries(FxHashMap<FilePath, Library>);

#[derive(Clone, Default)]
struct Library {
    /// It is never installed, and goes whole into a library that names it.
    is_convenience: bool,
    /// By their whole paths, as are the folders and libraries among `needs`.
    objects: Vec<Word>,
    needs: Vec<Word>,
}

/// The words of a link, sorted as libtool sorts them.
#[derive(Default)]
struct Parts {
    flags: Vec<Word>,
    objects: Vec<Word>,
    libraries: Vec<Word>,
}

fn plain(text: &str) -> Word {
    Word::new(text, Origin::Outside)
}

fn with_whole_path(word: &Word, folder: FilePath) -> Word {
    let text = match word.as_str().strip_prefix("-L") {
        _ if word.is_unknown() => return word.clone(),
        Some(path) => format!("-L{}", folder.join(path)),
        None if word.as_str().starts_with('-') => return word.clone(),
        None => folder.join(word.as_str()).to_string(),
    };
    Word {
        doubt: word.doubt.clone(),
        ..Word::new(&text, word.span().map_or(Origin::Outside, Origin::Computed))
    }
}

impl Recorder<'_> {
    /// Whether the command was libtool's, and is now the compiler's or the archiver's.
    pub(super) fn unwrap_libtool(&mut self, command: &mut Command) -> bool {
        let mode = command.position(|word| matches!(word, "--mode=compile" | "--mode=link"));
        let Some(mode) = mode.filter(|_| program_name(command.text_of(0)).ends_with("libtool")) else {
            return false;
        };
        let (is_link, is_installed) =
            (command.text_of(mode) == "--mode=link", command.position(|it| it == "-rpath").is_some());

        let mut given = std::mem::take(&mut command.words)
            .into_iter()
            .skip(mode)
            .skip_while(|it| it.as_str().starts_with('-'));
        while let Some(word) = given.next() {
            if WITH_VALUE.contains(&word.as_str()) {
                given.next();
            } else if word.text == "-all-static" {
                command.words.push(plain("-static"));
            } else if !SWITCHES.contains(&word.as_str()) {
                command.words.push(word);
            }
        }

        if is_link {
            self.link_as_libtool(command, is_installed);
        } else {
            compile_as_libtool(command);
        }
        true
    }

    fn link_as_libtool(&mut self, command: &mut Command, is_installed: bool) {
        let Some(output) =
            command.position(|word| word == "-o").and_then(|flag| command.words.get(flag + 1)).cloned()
        else {
            return;
        };
        let (folder, path) = (command.folder, command.folder.join(output.as_str()));
        let Parts { mut flags, mut objects, libraries } = sort(std::mem::take(&mut command.words));

        // A library passes on what it needs, and takes in the objects of its convenience libraries.
        let (is_library, mut linked, mut needs) = (path.extension() == "la", Vec::new(), Vec::new());
        for word in libraries {
            let Library { is_convenience, objects: held, needs: further } =
                self.libtool.0.get(&folder.join(word.as_str())).cloned().unwrap_or_default();
            if is_convenience && is_library && is_installed {
                linked.extend([plain("-Wl,--whole-archive"), word, plain("-Wl,--no-whole-archive")]);
            } else if is_convenience && is_library {
                objects.extend(held);
            } else {
                needs.push(with_whole_path(&word, folder));
                linked.push(word);
            }
            linked.extend(further.iter().cloned());
            needs.extend(further);
        }

        if is_library {
            let mut seen = rustc_hash::FxHashSet::default();
            needs.reverse();
            needs.retain(|word| seen.insert(word.text));
            needs.reverse();

            let objects = objects.iter().map(|object| with_whole_path(object, folder)).collect();
            self.libtool.0.insert(path, Library { is_convenience: !is_installed, objects, needs });
        }

        if is_library && !is_installed {
            self.remove(path);
            command.words = [vec![plain("ar"), plain("cr"), output], objects].concat();
        } else {
            flags.extend(is_library.then(|| plain("-shared")));
            command.words = [flags, objects, linked].concat();
        }
    }
}

fn compile_as_libtool(command: &mut Command) {
    let source = command
        .words
        .iter()
        .rfind(|word| forelink_model::Language::of(FilePath::new(word.as_str())).is_some());
    if let Some(source) = source.filter(|_| command.position(|word| word == "-o").is_none()) {
        let object = format!("{}.lo", FilePath::new(source.as_str()).stem());
        command.words.extend([plain("-o"), plain(&object)]);
    }

    let is_nvcc = program_name(command.text_of(0)) == "nvcc";
    command.words.extend([plain(if is_nvcc { "-Xcompiler=-fPIC" } else { "-fPIC" }), plain("-DPIC")]);
}

fn sort(words: Vec<Word>) -> Parts {
    let mut parts = Parts::default();
    for word in words {
        let (text, follows_output) =
            (word.as_str(), parts.flags.last().is_some_and(|last| last.text == "-o"));
        let list = match FilePath::new(text).extension() {
            _ if parts.flags.is_empty() || follows_output => &mut parts.flags,
            _ if text.starts_with("-l") || text.starts_with("-L") || word.is_unknown() => {
                &mut parts.libraries
            }
            // Libtool passes these on as it does libraries.
            _ if matches!(text, "-pthread" | "-fopenmp") => &mut parts.libraries,
            _ if text.starts_with('-') => &mut parts.flags,
            "la" | "a" | "so" => &mut parts.libraries,
            "lo" | "o" => &mut parts.objects,
            _ => &mut parts.flags,
        };
        list.push(word);
    }
    parts
}
