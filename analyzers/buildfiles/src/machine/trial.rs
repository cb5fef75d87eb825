//! The small programs that a configure step compiles to ask about the machine. An answer is certain where the
//! catalog or the installed libraries settle it, and else the likely one.

use forelink_model::{Doubt, FilePath, Gap, Language, Reader, SourceConfig, Symbol};
use forelink_toolchain::{Declared, Headers, Toolchain};

use super::Compiler;
use super::conditionals::{Preprocessed, preprocess};
use crate::recorder::Recorder;
use crate::shell::Place;
use crate::traced::Traced;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Answer {
    No,
    ProbablyNot,
    Probably,
    /// It passes on nearly every Linux.
    NearlyAlways,
    Yes,
}

impl Answer {
    pub fn holds(self) -> bool {
        self >= Self::Probably
    }

    /// Why it may be wrong, given the gap that says that the test was not run.
    pub fn doubt(self, gap: Gap) -> Option<Doubt> {
        match self {
            Self::Yes | Self::No => None,
            Self::NearlyAlways => Some(Doubt::Assumed(gap.likely().shared())),
            Self::Probably | Self::ProbablyNot => Some(Doubt::Assumed(gap.shared())),
        }
    }

    /// For a message: "is assumed to succeed".
    pub fn outcome(self) -> &'static str {
        if self.holds() { "succeed" } else { "fail" }
    }
}

/// Text that no compiler for Linux on x86-64 accepts.
const FOREIGN: [&str; 12] = [
    "__declspec",
    "windows.h",
    "winsock",
    "<io.h>",
    "<direct.h",
    "<intrin.h",
    "mach/",
    "arm_neon",
    "arm_sve",
    "altivec",
    "Accelerate",
    "sys/sysctl.h",
];

/// Flags of other compilers, which GCC refuses.
const NOT_GNU: [&str; 22] = [
    "-mismatch",
    "/",
    "-q",
    "-x",
    "-M",
    "-fp-",
    "-ip",
    "-acc",
    "-mp",
    "-stdlib",
    "-Weverything",
    "-fopenmp=",
    "-openmp",
    "-i8",
    "-r8",
    "-Q",
    "-ax",
    "-assume",
    "-fcolor",
    "-recursive",
    "-mcpu",
    "-mfpu",
];

/// The starts of flags for Arm, POWER, RISC-V and IBM Z. From "Machine-Dependent Options" in GCC's manual.
const OTHER_PROCESSORS: &[&str] = &[
    "-march=arm",
    "-march=rv",
    "-march=z1",
    "-mtune=cortex",
    "-mtune=neoverse",
    "-mtune=power",
    "-msve",
    "-mneon",
    "-mfloat-abi",
    "-maltivec",
    "-mvsx",
    "-mpower",
    "-mzvector",
];

/// The starts of flags that every GCC since 8 takes, on any processor. From "Option Summary" in its manual.
const EVERY_GCC: &[&str] = &[
    "-O",
    "-g",
    "-D",
    "-Wall",
    "-Wextra",
    "-Wno-",
    "-pedantic",
    "-pthread",
    "-pipe",
    "-fPIC",
    "-fpic",
    "-fPIE",
    "-fopenmp",
    "-fcommon",
    "-fno-common",
    "-fvisibility",
    "-ffast-math",
    "-funroll-loops",
    "-std=c99",
    "-std=c11",
    "-std=gnu99",
    "-std=gnu11",
    "-std=c++0x",
    "-std=c++11",
    "-std=c++14",
    "-std=c++17",
    "-std=legacy",
    "-fdefault-",
    "-ffree-",
    "-ffixed-",
    "-frecursive",
    "-cpp",
];

/// The starts of flags that a recent GCC for x86-64 is likely to take.
const USUAL_ON_X86: &[&str] =
    &["-W", "-f", "-std=", "-march=", "-mtune=", "-msse", "-mssse", "-mavx", "-mfma", "-m64"];

/// How many of the modules that a Fortran trial uses are searched for what it calls.
const MAX_MODULES: usize = 4;

const C_KEYWORDS: [&str; 14] = [
    "main",
    "if",
    "for",
    "while",
    "switch",
    "return",
    "sizeof",
    "int",
    "void",
    "char",
    "weak",
    "visibility",
    "aligned",
    "static_assert",
];

/// What a trial is compiled and linked with.
pub(crate) struct Trial<'a> {
    toolchain: &'a Toolchain,
    reader: &'a Reader<'a>,
    pub include_folders: Vec<FilePath>,
    pub library_folders: Vec<FilePath>,
    /// Names, `-l` flags or paths.
    pub libraries: Vec<String>,
    /// It has flags that may decide whether a source compiles.
    pub has_flags: bool,
}

impl<'a> Trial<'a> {
    pub fn new(recorder: &Recorder<'a>) -> Self {
        Self {
            toolchain: recorder.toolchain,
            reader: recorder.reader,
            include_folders: Vec::new(),
            library_folders: Vec::new(),
            libraries: Vec::new(),
            has_flags: false,
        }
    }

    /// Takes in the words of a command that runs in `folder`.
    pub fn with_words<'w>(mut self, words: impl IntoIterator<Item = &'w str>, folder: FilePath) -> Self {
        for word in words {
            match word.split_at_checked(2) {
                Some(("-I", path)) => self.include_folders.push(folder.join(path)),
                Some(("-L", path)) => self.library_folders.push(folder.join(path)),
                Some(("-l", _)) => self.libraries.push(word.to_owned()),
                _ if matches!(word, "-fopenmp" | "-qopenmp" | "-mp") => {
                    self.libraries.push("gomp".to_owned())
                }
                _ if !word.starts_with('-') => self.libraries.push(word.to_owned()),
                _ => {}
            }
        }
        self
    }

    /// Takes in what a compiler adds unasked: its runtime, and an MPI if it is a wrapper.
    pub fn add_compiler(&mut self, recorder: &Recorder, compiler: &Compiler, place: &Place) {
        let program = compiler.words.first().filter(|_| compiler.is_mpi_wrapper).map(Traced::to_word);
        if let Some(mpi) =
            program.and_then(|program| self.toolchain.mpi_of_program(&program, place.lookup(recorder)))
        {
            let flags = self.toolchain.mpi_flags(&mpi, compiler.language);
            self.include_folders.extend(flags.include_folders);
            self.libraries.extend(flags.libraries.iter().map(ToString::to_string));
        }
        self.libraries.extend(compiler.runtime(place.span).iter().map(|library| library.as_str().to_owned()));
    }

    pub fn includes<'h>(&self, names: impl Iterator<Item = &'h str>) -> (Answer, Headers) {
        let (toolchain, reader) = (self.toolchain, self.reader);
        let (mut answer, mut all) = (Answer::Yes, Headers::default());
        for name in names.filter(|name| !name.is_empty()) {
            let headers = toolchain.header(name);
            let is_system = headers.is_some_and(|headers| !headers.has_library());
            all |= headers.unwrap_or_default();
            answer = answer.min(
                match is_system || toolchain.find_header(name, &self.include_folders, reader).is_some() {
                    true => Answer::Yes,
                    false if toolchain.probes() || is_foreign(&format!("<{name}>")) => Answer::No,
                    false => Answer::ProbablyNot,
                },
            );
        }
        (answer, all)
    }

    /// Whether a program that refers to the symbol links, with the trial's libraries and one more library.
    pub fn links(&self, symbol: &str, library: &str) -> Answer {
        let providers = self.toolchain.providers(Symbol::plain(symbol), None);
        let given: Vec<_> = self.libraries.iter().map(String::as_str).chain([library]).collect();
        let given: Vec<_> = given.into_iter().filter(|item| !item.is_empty()).collect();
        let is_given = |name: &str| {
            let is_it =
                |item: &&str| item.trim_start_matches("-l") == name || item.contains(&format!("lib{name}."));
            name == "c" || given.iter().any(is_it)
        };

        let only_system =
            given.iter().all(|item| matches!(item.trim_start_matches("-l"), "m" | "dl" | "rt" | "pthread"));
        let is_absent =
            |name: &str| self.toolchain.find_library(name, &self.library_folders, self.reader).is_none();

        match providers.iter().any(|provider| is_given(&provider.name)) {
            _ if library.chars().all(is_word) && !library.is_empty() && is_absent(library) => {
                Answer::ProbablyNot
            }
            true => Answer::Yes,
            false if only_system => Answer::No,
            false => Answer::NearlyAlways,
        }
    }

    /// As [`Trial::links`], and sure where `library` is installed, shared, and defines the symbol.
    pub fn finds_in(&self, symbol: &str, library: &str) -> Answer {
        let answer = self.links(symbol, library);
        if answer != Answer::NearlyAlways {
            return answer;
        }

        let file = match library.starts_with('/') {
            true => Some(FilePath::new(library)),
            false => self.toolchain.find_library(library, &self.library_folders, self.reader),
        };
        let installed = file.and_then(|file| self.toolchain.installed_library(file));
        if installed.is_some_and(|it| it.find(Symbol::plain(symbol)).is_some()) {
            Answer::Yes
        } else {
            answer
        }
    }

    pub fn declares(&self, symbol: &str, headers: &[&str], language: Language) -> Answer {
        let (present, headers) = self.includes(headers.iter().copied());
        let (toolchain, config) = (self.toolchain, SourceConfig::plain(language));
        let symbol = symbol.trim_start_matches("std::");
        let is_predefined =
            || toolchain.predefined_macros(&config).iter().any(|it| it.split('=').next() == Some(symbol));
        present.min(match toolchain.declared(symbol, headers, &config) {
            Some(Declared::Function(function)) if language == Language::C => {
                function.host.map_or(Answer::Yes, |symbol| self.links(&symbol, ""))
            }
            Some(_) => Answer::Yes,
            None if toolchain.header_macro(symbol, headers, &config).is_some() || is_predefined() => {
                Answer::Yes
            }
            None if headers == Headers::default() && !symbol.starts_with('_') => Answer::Probably,
            None if headers.are_listed() || symbol.starts_with('_') => Answer::No,
            None => Answer::Probably,
        })
    }

    /// Plain C that calls only what its headers declare compiles. Anything else probably does.
    pub fn compiles(&self, source: &str, language: Language) -> Answer {
        if is_foreign(source) && !source.contains("#if") {
            return Answer::No;
        }

        if language != Language::C || source.contains("#if") || source.contains("#error") || self.has_flags {
            return Answer::Probably;
        }

        let names = source.split("#include").skip(1).filter_map(|rest| rest.split(['<', '>', '"']).nth(1));
        let (present, headers) = self.includes(names);
        let config = SourceConfig::plain(language);
        let mut called = called_names(source);

        let is_known = |name: &str| {
            name.is_empty()
                || name.starts_with("__")
                || C_KEYWORDS.contains(&name)
                || self.toolchain.declared(name, headers, &config).is_some()
        };

        // Members and constants of system headers are not all in the catalog.
        let reaches_in = source.contains("struct ") || source.contains("->");
        present.min(match (called.all(is_known), reaches_in) {
            (true, false) => Answer::Yes,
            (true, true) => Answer::NearlyAlways,
            (false, _) => Answer::Probably,
        })
    }

    /// As [`Trial::compiles`], for a GCC that is known to get no other macros and folders than the trial's.
    pub fn compiles_with_plain_gcc(&self, source: &str, language: Language) -> Answer {
        let launches_kernel = source.contains("<<<") && source.contains(">>>(");
        if launches_kernel && !source.contains("#if") {
            return Answer::No;
        }
        if !self.toolchain.is_live() {
            return self.compiles(source, language);
        }

        let rest = match preprocess(source, &|name| self.header_text(name)) {
            Some(Preprocessed::Fails) => return Answer::No,
            Some(Preprocessed::Rest(rest)) => rest,
            None => return self.compiles(source, language),
        };
        let mut headers = rest.split("#include").skip(1).filter_map(|after| {
            let (name, _) = after.trim_start().strip_prefix('<')?.split_once('>')?;
            Some(name)
        });
        if headers.any(|name| self.lacks_header(name)) {
            return Answer::No;
        }

        // The source's own macros may change what the rest of it means.
        let is_rest_all = source.contains("#if") && !source.contains("#define");
        self.compiles(if is_rest_all { &rest } else { source }, language)
    }

    fn header_text(&self, name: &str) -> Option<String> {
        let folder = self.toolchain.find_header(name, &self.include_folders, self.reader)?;
        Some(self.reader.read(folder.join(name)).ok()?.as_str().to_owned())
    }

    /// A header of the catalog never counts, since a compiler's wrapper may add its folder.
    fn lacks_header(&self, name: &str) -> bool {
        self.toolchain.header(name).is_none()
            && self.toolchain.find_header(name, &self.include_folders, self.reader).is_none()
            && !self.toolchain.is_system_header(name)
    }

    /// As [`Trial::compiles`], where each call that the catalog knows must also find its library.
    pub fn links_program(&self, source: &str, language: Language) -> Answer {
        let symbols: Vec<String> = match language {
            Language::Fortran => fortran_symbols(source),
            _ => called_names(source).chain(assigned_names(source)).map(str::to_owned).collect(),
        };
        let is_catalogued =
            |symbol: &&String| !self.toolchain.providers(Symbol::plain(symbol.as_str()), None).is_empty();
        let needs: Vec<_> =
            symbols.iter().filter(is_catalogued).map(|symbol| self.links(symbol, "")).collect();

        // A Fortran trial that calls a library is about that library, and no more than a call.
        let is_about_library = language == Language::Fortran && !needs.is_empty();
        let compiles = if is_about_library { Answer::Yes } else { self.compiles(source, language) };
        needs.into_iter().fold(compiles, Answer::min)
    }

    pub fn size_of(&self, spelling: &str, more_headers: &[&str]) -> Option<u64> {
        let words: Vec<_> = spelling
            .split_whitespace()
            .filter(|word| !matches!(*word, "signed" | "unsigned" | "const"))
            .collect();
        let (toolchain, config) = (self.toolchain, SourceConfig::plain(Language::C));
        Some(match words.join(" ").trim_start_matches("std::") {
            pointer if pointer.ends_with('*') => 8,
            "char" | "bool" | "_Bool" | "int8_t" | "uint8_t" => 1,
            "short" | "short int" | "int16_t" | "uint16_t" => 2,
            "" | "int" | "float" | "int32_t" | "uint32_t" | "wchar_t" => 4,
            "long" | "long int" | "long long" | "long long int" | "double" | "int64_t" | "uint64_t"
            | "size_t" => 8,
            "long double" | "__int128" | "__int128_t" | "__uint128_t" | "__float128" => 16,
            name => {
                let headers =
                    ["sys/types.h", "stdint.h", "stddef.h"].into_iter().chain(more_headers.iter().copied());
                match toolchain.declared(name, self.includes(headers).1, &config)? {
                    Declared::Type {
                        ty: forelink_model::Type::Integer(size) | forelink_model::Type::Real(size),
                        ..
                    } => size.into(),
                    _ => return None,
                }
            }
        })
    }
}

fn is_foreign(text: &str) -> bool {
    FOREIGN.iter().any(|sign| text.contains(sign))
}

/// Whether a compiler takes a flag.
pub(crate) fn accepts(is_gnu: bool, flag: &str) -> Answer {
    let is_foreign =
        NOT_GNU.iter().any(|start| flag.starts_with(start)) && !flag.starts_with("-mp") || flag == "-mp";
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| flag.starts_with(start));

    if is_gnu && is_foreign {
        Answer::No
    } else if starts_with_any(OTHER_PROCESSORS) {
        Answer::ProbablyNot
    } else if !is_gnu {
        Answer::Probably
    } else if starts_with_any(EVERY_GCC) && !flag.contains(' ') {
        Answer::Yes
    } else if starts_with_any(USUAL_ON_X86) {
        Answer::NearlyAlways
    } else {
        Answer::Probably
    }
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The name before each opening parenthesis.
fn called_names(source: &str) -> impl Iterator<Item = &str> {
    source.split('(').rev().skip(1).filter_map(|before| before.trim_end().rsplit(|it| !is_word(it)).next())
}

/// Each name that is a whole right-hand side, as a function's is where its address is taken.
fn assigned_names(source: &str) -> impl Iterator<Item = &str> {
    let values = source.split('=').skip(1).filter_map(|after| after.split_once(';'));
    values.map(|(value, _)| value.trim()).filter(|value| value.chars().all(is_word))
}

/// The symbols that a Fortran program's calls may be: external, or of a module that it uses.
fn fortran_symbols(source: &str) -> Vec<String> {
    let source = source.to_ascii_lowercase();
    let words: Vec<_> = source.split(|it| !is_word(it)).filter(|word| !word.is_empty()).collect();
    let after = |keyword| words.windows(2).filter(move |pair| pair[0] == keyword).map(|pair| pair[1]);

    let mut symbols = Vec::new();
    for name in after("call").chain(called_names(&source)) {
        symbols.push(format!("{name}_"));
        symbols.extend(after("use").take(MAX_MODULES).map(|module| format!("__{module}_MOD_{name}")));
    }
    symbols
}
