//! What one message means, without a project to look at.

use forelink_model::{Language, Mangling, Symbol, names};
use forelink_toolchain::messages::{About, MESSAGES, Message};
use forelink_toolchain::{LibraryRole, Provider, Toolchain, foreign_flags, software};

pub(super) struct Answer {
    pub rule: Option<&'static str>,
    pub subject: String,
    pub text: String,
    /// Messages of one group have one cause.
    pub group: String,
}

/// `link` is the last command with libraries that the log has echoed.
pub(super) fn answer(toolchain: &Toolchain, message: &'static Message, subject: &str, link: &str) -> Answer {
    let subject = subject.trim_matches(['\'', ' ']);
    let subject = match message.about {
        Some(About::Library) => subject.split([':', ' ']).next().unwrap_or(subject).to_owned(),
        // A version may follow the name.
        _ => names::demangled(
            subject.split(['@']).next().unwrap_or(subject).split(", version").next().unwrap_or(subject),
        )
        .to_string(),
    };

    let rule = message.rule.as_deref().unwrap_or_default();
    let (rule, text) = match message.about {
        None => {
            let text = message.answer.replace("{}", &subject).replace("  ", " ").replace(": .", ".");
            return Answer { rule: message.rule.as_deref(), group: message.answer.clone(), subject, text };
        }
        Some(About::Symbol) => return symbol(toolchain, rule, subject, link),
        Some(About::Library) => (rule, library(toolchain, &subject)),
        Some(About::Header) => header(toolchain, rule, &subject),
        Some(About::Flag) => (rule, flag(&subject)),
        Some(About::Version) => (rule, version(&subject)),
        Some(About::Target) => {
            let package =
                toolchain.package_of_target(&subject).or(subject.split("::").next()).unwrap_or_default();
            (
                rule,
                format!(
                    "{subject} exists only after find_package({package}), in that folder or one above it."
                ),
            )
        }
        Some(About::Package) => {
            let advice =
                software::how_to_get(&subject).unwrap_or("install it, or load its module".to_owned());
            (rule, format!("{subject} is not on this machine, or not where the build looks: {advice}."))
        }
    };
    Answer { rule: Some(rule), group: text.clone(), subject, text }
}

fn symbol(toolchain: &Toolchain, usual_rule: &'static str, subject: String, link: &str) -> Answer {
    let name = subject.trim_start_matches("vtable for ").trim_start_matches("typeinfo for ");
    let is_cxx = name.contains(['(', ':']);
    let is_standard =
        name.starts_with("std::") || name.starts_with("operator ") || name.starts_with("__cxxabiv1");
    let symbol = match is_cxx {
        true => Symbol {
            name: name.split(['(', '<']).next().unwrap_or(name).into(),
            mangling: Mangling::Cxx(None),
        },
        false => Symbol::plain(name),
    };

    let mut providers = toolchain.providers(symbol, None);
    if providers.is_empty() {
        providers.extend(if is_standard {
            toolchain.provider_named("stdc++")
        } else {
            toolchain.likely_owner(name)
        });
    }

    let module = name.strip_prefix("__").and_then(|rest| rest.split_once("_MOD_"));
    let (rule, group, text) = match (providers.first(), module) {
        (Some(first), _) => {
            let (rule, advice) = advice(&providers, link);
            (rule, first.name.to_string(), format!("`{subject}` is in {}: {advice}.", first.title))
        }
        (None, Some((module, member))) => {
            let text = format!(
                "`{subject}` is `{member}` of the Fortran module `{module}`: link the object or library that holds that module."
            );
            ("link/left-out", module.to_owned(), text)
        }
        (None, None) if name != subject => {
            let text = format!(
                "`{subject}` goes with the first virtual function of `{name}` that is not inline: define that function, and link its object."
            );
            (usual_rule, name.to_owned(), text)
        }
        (None, None) => {
            let hint = match (is_cxx, name.ends_with('_')) {
                _ if name.contains("__cxx11") => {
                    "If it is linked, it may be built with the other _GLIBCXX_USE_CXX11_ABI."
                }
                (true, _) => "If it is written in C or Fortran, declare it extern \"C\".",
                (_, true) => {
                    "Fortran adds the underscore: if it is written in C, give it an interface with bind(C)."
                }
                _ => "If it is written in C++ it needs extern \"C\", and in Fortran bind(C).",
            };
            let text = format!(
                "`{subject}` is in no library that forelink knows: link the object that defines it. {hint}"
            );
            (usual_rule, String::new(), text)
        }
    };

    let rule = if usual_rule.starts_with("load/") { usual_rule } else { rule };
    Answer { rule: Some(rule), subject, text, group: format!("symbols of {group}") }
}

fn advice(providers: &[Provider], link: &str) -> (&'static str, String) {
    let flags: Vec<_> = providers.iter().take(3).map(|provider| format!("-l{}", provider.name)).collect();
    let is_object = |word: &str| {
        !word.starts_with('-')
            && (word.ends_with(".o")
                || word.ends_with(".a")
                || Language::of(forelink_model::FilePath::new(word)).is_some())
    };
    let mut after = link.split_whitespace().skip_while(|word| flags.iter().all(|flag| flag != word));
    if let Some(flag) = after.next().filter(|_| after.any(is_object)) {
        return (
            "link/library-order",
            format!("the command has {flag} before the objects, and it must come after them"),
        );
    }

    match providers[0].role {
        LibraryRole::OpenMp => {
            ("link/missing-runtime", "link with -fopenmp, as well as compiling with it".to_owned())
        }
        LibraryRole::Mpi(language) => ("mpi/not-linked", format!("link with {}", wrapper(language))),
        LibraryRole::Runtime(_) => {
            ("link/missing-runtime", format!("link with that language's own compiler, or add {}", flags[0]))
        }
        _ => ("link/missing-library", format!("link {}, after the objects", flags.join(" or "))),
    }
}

fn wrapper(language: Language) -> &'static str {
    match language {
        Language::Fortran => "the wrapper mpif90 or mpifort",
        Language::C => "the wrapper mpicc",
        _ => "the wrapper mpicxx",
    }
}

fn library(toolchain: &Toolchain, name: &str) -> String {
    match toolchain.provider_named(name) {
        Some(_) if toolchain.has_only_stub(name) => {
            format!(
                "lib{name} comes with the GPU's driver. To link without one, add -L with the toolkit's lib64/stubs."
            )
        }
        Some(Provider { title, folder: Some(folder), .. }) => {
            format!("-l{name} is {title}: add -L with its folder, which is usually {folder}.")
        }
        Some(Provider { title, .. }) => {
            format!("-l{name} is {title}: install its development package, or load its module and add -L.")
        }
        None => format!(
            "No searched folder holds lib{name}.so or lib{name}.a: add -L with its folder, or build it first."
        ),
    }
}

fn header(toolchain: &Toolchain, rule: &'static str, name: &str) -> (&'static str, String) {
    let is_module = rule.contains("module");
    let stem = name.trim_end_matches(".mod").to_ascii_lowercase();
    if matches!(stem.as_str(), "mpi.h" | "mpif.h" | "mpi" | "mpi_f08") {
        let language = if stem == "mpi.h" { Language::C } else { Language::Fortran };
        return ("mpi/header-not-found", format!("{name} is MPI's: compile with {}.", wrapper(language)));
    }

    let text = match toolchain.owner_of_header(name) {
        _ if is_module && forelink_toolchain::fortran_module(&stem).is_some() => {
            format!(
                "`{stem}` is a library's module: add -I with its folder. gfortran does not look in /usr/include."
            )
        }
        _ if is_module => format!(
            "The module `{stem}` is not compiled yet, or is written elsewhere: mend the order of the compiles, or give -I the folder of -J."
        ),
        _ if toolchain.is_toolkit_header(name) => {
            format!(
                "{name} is CUDA's: compile with nvcc, add -I with the toolkit's include folder, or link CUDA::cudart in CMake."
            )
        }
        Some(owner) => format!(
            "{name} belongs to {}: install it or load its module, and add -I with its folder.",
            owner.title
        ),
        None if Language::of(forelink_model::FilePath::new(name)).is_some() => {
            return (
                "build/missing-source",
                format!("The source {name} is not where the command looks for it."),
            );
        }
        None => format!("No searched folder holds {name}: add -I with its folder."),
    };
    (rule, text)
}

fn flag(given: &str) -> String {
    let fits = |flag: &str| {
        flag.strip_suffix('*').map_or(flag.split(' ').next() == Some(given), |start| given.starts_with(start))
    };
    match foreign_flags::rows().find(|row| fits(row.flag)).map(|row| (row.owner, row.translation)) {
        Some((owner, Some("none"))) => format!("{given} is a flag of {owner}, and can be left out here."),
        Some((owner, Some(own))) => format!("{given} is a flag of {owner}: write {own}."),
        Some((owner, None)) => {
            format!("{given} is a flag of {owner}, and this compiler has nothing like it.")
        }
        None => format!(
            "This compiler does not know {given}. It may be another compiler's flag, or a newer version's."
        ),
    }
}

fn version(needed: &str) -> String {
    match (MESSAGES.versions.get(needed), needed.strip_prefix("GLIBC_")) {
        (Some(gcc), _) => format!(
            "{needed} needs the libstdc++ of GCC {gcc} or later: load the compiler that built the program, or link with -static-libstdc++."
        ),
        (_, Some(glibc)) => format!(
            "The program needs glibc {glibc}, and this system's is older: build it here, or in a container of this system."
        ),
        _ => format!(
            "The library that was found is older than {needed}: load the one that the program was built with."
        ),
    }
}
