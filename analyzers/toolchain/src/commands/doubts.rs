//! What the doubtful words of a command could change.

use std::collections::HashSet;
use std::sync::Arc;

use forelink_model::{Aspect, Command, Name, StepDoubt, Word};

/// The starts of flags, by what they change. The first match counts. A flag that is not here changes nothing
/// that is checked, such as warnings, debugging and tuning. From the manuals of GCC, nvcc, NVHPC and Intel.
const FLAGS: &[(Aspect, &[&str])] = &[
    (
        Aspect::Leniency,
        &[
            "-fcommon",
            "-fno-common",
            "-fallow-argument",
            "-fno-allow-argument",
            "-forward-unknown",
            "--forward-unknown",
        ],
    ),
    (
        Aspect::DeviceMode,
        &[
            "-rdc",
            "--relocatable-device",
            "-dc",
            "--device-c",
            "-dw",
            "--device-w",
            "-dlink",
            "--device-link",
            "-dlto",
            "--dlink-time",
            "-ewp",
            "--extensible",
            "-fgpu-rdc",
            "-fno-gpu-rdc",
            "-fcuda-rdc",
            "-gpu=",
            "-ta=",
            "-Mcuda",
            "-cuda",
            "-acc",
            "-static-global",
            "--static-global",
            "--device-entity",
            "-ptx",
            "-cubin",
            "-fatbin",
        ],
    ),
    (
        Aspect::Architecture,
        &[
            "-arch",
            "--gpu-",
            "-gencode",
            "--generate-code",
            "-code",
            "--cuda-gpu-arch",
            "--offload-arch",
            "arch=",
            "sm_",
            "compute_",
        ],
    ),
    (
        Aspect::Pic,
        &[
            "-fPIC",
            "-fpic",
            "-KPIC",
            "-qpic",
            "-fno-pic",
            "-fno-PIC",
            "-fPIE",
            "-fpie",
            "-fno-pie",
            "-no-pie",
            "-pie",
            "-mcmodel",
            "-fvisibility",
        ],
    ),
    (
        Aspect::Dialect,
        &[
            "-x",
            "-std",
            "--std",
            "-cpp",
            "-nocpp",
            "-fpp",
            "-Mpreprocess",
            "-ffixed",
            "-ffree-form",
            "-ffree-line",
            "-free",
            "-fixed",
            "-Mfree",
            "-Mfixed",
            "-Mextend",
            "-extend-source",
            "-ansi",
            "-m32",
            "-fdefault-",
            "-freal-",
            "-finteger-",
            "-r8",
            "-i8",
            "-Mr8",
            "-Mi8",
            "-real-size",
            "-integer-size",
            "-autodouble",
            "-qrealsize",
            "-qintsize",
            "-sreal",
            "-sinteger",
            "-fno-underscoring",
            "-funderscoring",
            "-fsecond-underscore",
            "-fno-second-underscore",
            "-ff2c",
            "-Mupcase",
            "-Msecond_underscore",
            "-qextname",
            "-qmixed",
            "-nus",
            "-assume",
            "-names",
        ],
    ),
    (Aspect::Headers, &["-I", "-J", "-isystem", "-iquote", "-idirafter", "-include", "-module"]),
    (
        Aspect::Inputs,
        &[
            "-l",
            "-L",
            "-Wl,",
            "-Xlinker",
            "-shared",
            "--shared",
            "-static",
            "-nostd",
            "-nodefaultlibs",
            "-pthread",
            "-fopenmp",
            "-qopenmp",
            "-mp",
            "-fopenacc",
            "-fuse-ld",
            "-mkl",
            "-qmkl",
            "-Mnomain",
            "-nofor",
            "-c++libs",
            "-fortranlibs",
            "-cxxlib",
            "-ccbin",
            "--compiler-bindir",
            "--library",
            "--cudart",
            "-cudart",
        ],
    ),
];

/// Flags that start like one of [`FLAGS`], and only tune.
const TUNING: &[&str] = &[
    "-xHost",
    "-xhost",
    "-xCORE",
    "-xAVX",
    "-xSSE",
    "-xMIC",
    "-lineinfo",
    "-mp1",
    "-mpclmul",
    "-mpopcnt",
    "-mprefer",
    "-mpower",
    "-xSKYLAKE",
    "-xCOMMON",
    "-xICELAKE",
    "-xcore",
    "-xavx",
    "-xsse",
];

/// Flags whose value is the next word, and means nothing by itself.
const TAKES_VALUE: &[&str] = &[
    "-D",
    "-U",
    "-I",
    "-J",
    "-L",
    "-l",
    "-x",
    "-isystem",
    "-iquote",
    "-include",
    "-module",
    "-arch",
    "-code",
    "-gencode",
    "--generate-code",
    "-rdc",
    "--relocatable-device-code",
    "--gpu-architecture",
    "-std",
    "-assume",
    "-names",
    "-real-size",
    "-integer-size",
    "-ccbin",
    "-Xlinker",
];

/// As [`TAKES_VALUE`], where the value changes nothing that is checked.
const TAKES_IDLE_VALUE: &[&str] = &[
    "-MF",
    "-MT",
    "-MQ",
    "-Xptxas",
    "-Xcudafe",
    "-maxrregcount",
    "--maxrregcount",
    "-fp-model",
    "-check",
    "-warn",
    "--param",
    "-diag-disable",
    "--threads",
    "-align",
];

/// Every way in which the real command may differ, and that matters.
pub(super) fn of(command: &Command) -> Arc<[StepDoubt]> {
    let mut doubts = Vec::new();
    collect(&command.words, false, &mut doubts);
    collect(&command.passed_over, true, &mut doubts);

    // A word that the command has anyway is no news.
    if !command.passed_over.is_empty() {
        let certain: HashSet<Name> =
            command.words.iter().filter(|word| word.doubt.is_none()).map(|word| word.text).collect();
        doubts.retain(|doubt| {
            !doubt.is_passed_over
                || doubt.aspect == Aspect::Inputs
                || doubt.text.is_empty()
                || !certain.contains(&doubt.text)
        });
    }
    doubts.into()
}

/// The macros that may or may not be defined.
pub(super) fn macros_among(doubts: &[StepDoubt]) -> Vec<Name> {
    let mut macros = Vec::new();
    for doubt in doubts {
        if let Aspect::Macro(name) = doubt.aspect
            && !macros.contains(&name)
        {
            macros.push(name);
        }
    }
    macros
}

fn collect(words: &[Word], is_passed_over: bool, doubts: &mut Vec<StepDoubt>) {
    for (index, word) in words.iter().enumerate() {
        let Some(doubt) = &word.doubt else { continue };

        let is_program = index == 0 && !is_passed_over;
        let before = index.checked_sub(1).map_or("", |before| words[before].as_str());
        let aspects = if is_program { vec![Aspect::Anything] } else { aspects(before, word) };

        for aspect in aspects {
            doubts.push(StepDoubt { aspect, doubt: doubt.clone(), text: word.text, is_passed_over });
        }
    }
}

fn aspects(before: &str, word: &Word) -> Vec<Aspect> {
    if TAKES_IDLE_VALUE.contains(&before) {
        return Vec::new();
    }
    if TAKES_VALUE.contains(&before) {
        return Vec::from_iter(aspect_of_flag(&format!("{before}{}", word.text)));
    }

    let text = word.as_str();
    // An empty word stands for a branch whose words were not worked out.
    if text.is_empty() || (word.is_unknown() && !text.starts_with('-')) {
        return vec![Aspect::Anything];
    }

    // nvcc hands lists of flags to the host compiler: `-Xcompiler=-fPIC,-fopenmp`.
    let forwarded = ["-Xcompiler=", "--compiler-options="].iter().find_map(|flag| text.strip_prefix(flag));
    match forwarded.or(matches!(before, "-Xcompiler" | "--compiler-options").then_some(text)) {
        Some(list) => list.split([',', ' ']).filter_map(aspect_of_flag).collect(),
        None if text.starts_with('-') => Vec::from_iter(aspect_of_flag(text)),
        None => vec![aspect_of_flag(text).unwrap_or(Aspect::Inputs)],
    }
}

fn aspect_of_flag(flag: &str) -> Option<Aspect> {
    if let Some(definition) = flag.strip_prefix("-D").or(flag.strip_prefix("-U")) {
        let name = definition.split(['=', '(']).next().unwrap_or(definition);
        let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        return match name {
            "" => None,
            _ if is_name => Some(Aspect::Macro(Name::from(name))),
            _ => Some(Aspect::Anything),
        };
    }
    if TUNING.iter().any(|start| flag.starts_with(start)) {
        return None;
    }
    // `-O$(LEVEL)` only tunes, but a flag whose name is unknown may be any.
    if flag.starts_with("-‹") {
        return Some(Aspect::Anything);
    }
    if flag == "-std=legacy" {
        return Some(Aspect::Leniency);
    }

    let (aspect, _) = FLAGS.iter().find(|(_, starts)| starts.iter().any(|start| flag.starts_with(start)))?;
    Some(*aspect)
}
