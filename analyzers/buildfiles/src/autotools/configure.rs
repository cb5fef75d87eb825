//! What `configure` would find: its variables, its conditionals and the macros of its header.

use std::collections::BTreeMap;

use forelink_model::{BuildFault, Doubt, FileKind, FilePath, Gap, GapKind, Name};

use super::{checks, m4, variable_behind};
use crate::is_name_character;
use crate::recorder::Recorder;
use crate::shell::{Finished, Place, Setting, run_hosted};
use crate::traced::Traced;

/// The shell variables that stand for macros of the config header, and for Automake's conditionals.
pub const MACRO_PREFIX: &str = "forelink_macro_";
pub const CONDITIONAL_PREFIX: &str = "forelink_if_";

/// Where projects keep their macros.
const MACRO_FOLDERS: [&str; 8] =
    [".", "m4", "config", "config/m4", "aclocal", "macros", "build-aux", "autoconf"];

#[derive(Default)]
pub struct Configured {
    /// What `@NAME@` stands for, and the conditionals.
    pub variables: BTreeMap<Name, Traced>,
    pub macros: BTreeMap<Name, Setting>,
    pub header_text: String,
    /// Each is `output` or `output:template`.
    pub files: Vec<String>,
    pub headers: Vec<String>,
    /// A second header, and the prefix that all its macros have.
    pub prefixed_header: Vec<String>,
    pub keeps_folders: bool,
    pub has_libtool: bool,
    /// Set where `configure` may stop, or was only partly read.
    pub doubt: Option<Doubt>,
}

pub fn run(recorder: &mut Recorder, top: FilePath, place: &Place) -> Configured {
    let libraries = macro_files(recorder, top);
    let expansion = m4::expand(recorder, top, &libraries);
    note_read_options(recorder, expansion.script.as_str());
    let stopped = |kind, message: String| Gap::new(kind, top.file_name(), place.span, message);

    let mut gap = None;
    if expansion.is_cut_short {
        gap = Some(stopped(
            GapKind::LimitReached,
            "its macros expand to far more than those of real projects".into(),
        ));
    } else if let Some((span, why)) = expansion.error {
        let message = "this bracket is never closed".to_owned();
        recorder.fault(BuildFault::Syntax {
            span,
            message,
            toolchain_says: format!("m4: ERROR: {why}"),
            repair: None,
        });
    }

    let (finished, has_stopped) = run_until_it_passes(recorder, &expansion.script, place);
    if let Some((span, why)) = &finished.error {
        let message = format!("a part of configure was not evaluated: {why}");
        gap = gap.or(Some(Gap { span: *span, ..stopped(GapKind::NotEvaluated, message).likely() }));
    } else if has_stopped && expansion.error.is_none() {
        let message = "configure stops with an error in this configuration".to_owned();
        gap = gap.or(Some(
            stopped(GapKind::BuildStopped, message)
                .settled_by("choose options with -D, such as -D with_mpi=yes"),
        ));
    }

    let mut configured = gather(finished, &expansion, place);
    let has_run = take_real_answers(recorder, top.parent(), &mut configured);
    if let Some(gap) = gap.filter(|_| !has_run).map(Gap::shared) {
        recorder.gap(gap.clone());
        configured.doubt = Some(Doubt::Assumed(gap));
    }
    configured
}

/// An option's variable stands only in the expanded script.
fn note_read_options(recorder: &mut Recorder, script: &str) {
    for (name, _) in &recorder.options.defines {
        let (variable, _) = variable_behind(name);
        if script.split(|it| !is_name_character(it)).any(|word| word == variable) {
            recorder.note_read(name.as_str().into());
        }
    }
}

fn macro_files(recorder: &Recorder, top: FilePath) -> Vec<FilePath> {
    let text = recorder.reader.read(top).map(|text| text.as_str().to_owned()).unwrap_or_default();
    let named = text.split("AC_CONFIG_MACRO_DIR").skip(1).filter_map(|rest| rest.split(['(', ')']).nth(1));
    let named = named.flat_map(|folders| folders.trim_matches(['[', ']']).split_whitespace());

    let mut files = Vec::new();
    for folder in MACRO_FOLDERS.into_iter().chain(named).map(|name| top.parent().join(name)) {
        for (name, _) in recorder.reader.list(folder).iter().filter(|(_, kind)| *kind == FileKind::File) {
            // These are copies of the tools' own macros.
            let is_copy = *name == "aclocal.m4" && text.contains("AM_INIT")
                || name.starts_with("lt")
                || *name == "libtool.m4";
            let path = folder.join(name);
            if path.extension() == "m4" && !is_copy && !files.contains(&path) {
                files.push(path);
            }
        }
    }
    files
}

/// A project that stops for want of something that this machine lacks is built on another machine. So failed checks
/// are next taken to pass, and at last its errors are passed over. True where that was needed.
fn run_until_it_passes(recorder: &mut Recorder, script: &Traced, place: &Place) -> (Finished, bool) {
    let mut attempt = |start: &str, exit: &str| {
        let text = script.replaced("forelink_exit", &Traced::outside(exit), usize::MAX).affixed(start, "\n");
        run_hosted(recorder, &text, place, checks::answer)
    };

    for start in ["", "forelink_presume=yes\n"] {
        let finished = attempt(start, "exit");
        if finished.variables.get(&Name::from("forelink_done")).is_some_and(|done| done.is_set) {
            return (finished, false);
        }
    }
    (attempt("", ":"), true)
}

fn gather(finished: Finished, expansion: &m4::Expansion, place: &Place) -> Configured {
    let mut all = finished.variables;
    let text = |name: &str| all.get(&Name::from(name)).map_or("", |it| it.value.as_str());
    let words = |name: &str| text(name).split_whitespace().map(str::to_owned).collect();

    let mut configured = Configured {
        files: words("forelink_files"),
        headers: words("forelink_headers"),
        prefixed_header: words("forelink_prefixed"),
        keeps_folders: text("forelink_automake").contains("subdir-objects"),
        has_libtool: !text("forelink_libtool").is_empty(),
        header_text: expansion.header_text.clone(),
        ..Configured::default()
    };

    for &name in &expansion.substituted {
        let value =
            all.remove(&name).map(|it| it.value).or_else(|| place.variable(&name)).unwrap_or_default();
        configured.variables.insert(name, value.without_unset());
    }
    for (name, setting) in all {
        if let Some(own) = name.strip_prefix(MACRO_PREFIX) {
            configured.macros.insert(own.into(), setting);
        } else if name.starts_with(CONDITIONAL_PREFIX) {
            configured.variables.insert(name, setting.value);
        }
    }
    configured
}

/// `config.status` lists what a real run found, as `S["CC"]="gcc"` and `D["HAVE_MPI"]=" 1"`.
fn take_real_answers(recorder: &Recorder, folder: FilePath, configured: &mut Configured) -> bool {
    let mut files = [".", "build"].into_iter().map(|name| folder.join(name).join("config.status"));
    let Some(text) = files.find_map(|file| recorder.reader.read(file).ok()) else { return false };
    if !recorder.options.defines.is_empty() {
        return false;
    }

    let joined = text.as_str().replace("\"\\\n\"", "");
    let entries = joined.lines().filter_map(|line| {
        let (table, rest) = line.split_once("[\"")?;
        let (name, value) = rest.strip_suffix('"')?.split_once("\"]=\"")?;
        Some((table, name, value.replace("\\\"", "\"").replace("\\\\", "\\")))
    });

    let (mut macros, mut parameters) = (BTreeMap::new(), BTreeMap::new());
    for (table, name, value) in entries {
        match (table, name.strip_suffix("_TRUE")) {
            ("S", Some(conditional)) => {
                let holds = Traced::outside(if value.is_empty() { "yes" } else { "no" });
                configured.variables.insert(Name::from(&format!("{CONDITIONAL_PREFIX}{conditional}")), holds);
            }
            // A value that was foreseen keeps its origins.
            ("S", None) => {
                let known = configured.variables.get_mut(&Name::from(name));
                if let Some(known) = known.filter(|it| {
                    it.doubt().is_some() || !it.as_str().split_whitespace().eq(value.split_whitespace())
                }) {
                    *known = Traced::outside(value);
                }
            }
            ("P", _) => drop(parameters.insert(name, value)),
            ("D", _) => {
                let value = Traced::outside(parameters.remove(name).unwrap_or_default() + &value);
                macros.insert(Name::from(name), Setting { value, is_set: true });
            }
            _ => {}
        }
    }
    configured.macros = macros;
    true
}
