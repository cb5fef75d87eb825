//! The flags that belong to one vendor's compilers: Fortran's, OpenMP's and those for offloading.

use forelink_model::{
    FortranConfig, GpuCode, GpuTarget, Language, NameCase, SourceConfig, Underscores, Vendor,
};

use super::Argument;
use super::arguments::Arguments;
use super::invocation::{Invocation, Phase};
use crate::drivers::{AFTER_CUDART, runtime};

/// What a vendor's compilers do unasked.
pub fn set_defaults(config: &mut SourceConfig) {
    match config.vendor {
        Vendor::Intel | Vendor::Cray => config.optimisation = 2,
        Vendor::NvHpc => config.optimisation = 1,
        Vendor::Ibm => config.fortran.underscores = Underscores::None,
        _ => {}
    }
    // An unknown driver may add -fPIC itself.
    config.pic = config.vendor == Vendor::Unknown;
}

/// Takes a flag, with its value, if it is the vendor's own.
pub fn take(invocation: &mut Invocation, flag: Argument, rest: &mut Arguments) -> bool {
    let vendor = invocation.config.vendor;
    let is_taken = match vendor {
        Vendor::Intel => intel(invocation, flag.text, rest),
        Vendor::NvHpc => nvhpc(invocation, flag, rest),
        Vendor::Cray => cray(invocation, flag, rest),
        Vendor::Ibm => ibm(invocation, flag.text),
        Vendor::Llvm => llvm(invocation, flag, rest),
        _ => false,
    };

    if is_taken || gfortran(&mut invocation.config.fortran, flag.text) {
        return true;
    }

    // Many flags of these vendors take a word that no file is named like: `-fp-model precise`.
    let takes_file = [
        "-o", "-I", "-L", "-l", "-D", "-U", "-J", "-x", "-u", "-z", "-isystem", "-include", "-Xlinker",
        "-MT", "-MF",
    ];
    let is_value = |next: &Argument| {
        !next.text.contains(['.', '/'])
            && !next.text.starts_with('-')
            && next.unknown(invocation.command).is_none()
    };

    if !matches!(vendor, Vendor::Gnu | Vendor::Llvm) && !takes_file.contains(&flag.text) {
        rest.next_if(is_value);
    }
    false
}

/// What follows from all the flags together.
pub fn complete(invocation: &mut Invocation) {
    let fortran = &mut invocation.config.fortran;
    let has_one = || invocation.command.position(|word| word == "-fno-second-underscore").is_some();
    if fortran.f2c && fortran.underscores == Underscores::One && !has_one() {
        fortran.underscores = Underscores::Second;
    }

    let is_cuda = |source: &super::invocation::Source| {
        source.language == Some(Language::Cuda) || source.path.extension().eq_ignore_ascii_case("cuf")
    };
    if invocation.driver.vendor == Vendor::NvHpc && invocation.sources.iter().any(is_cuda) {
        use_cuda(invocation);
    }
    if invocation.driver.vendor == Vendor::NvHpc || invocation.sources.iter().any(is_cuda) {
        let architectures = &mut invocation.config.cuda.architectures;
        architectures.extend(
            invocation.device.targets.iter().filter_map(|target| target.architecture?.checked_mul(10)),
        );
        architectures.sort_unstable();
        architectures.dedup();
    }

    // Unlike gcc, icc adds the C++ runtime when it is given a C++ source.
    let is_cxx = |source: &super::invocation::Source| {
        source.language.or(Language::of(source.path)) == Some(Language::Cxx)
    };
    if invocation.driver.vendor == Vendor::Intel && invocation.sources.iter().any(is_cxx) {
        invocation.added_libraries.push("stdc++");
    }

    if invocation.device.links_cuda_objects && invocation.driver.vendor == Vendor::NvHpc {
        invocation
            .added_libraries
            .extend(["cudafor", "cudadevrt", "cudart", "stdc++"].iter().chain(&AFTER_CUDART));
    }
}

fn gfortran(fortran: &mut FortranConfig, flag: &str) -> bool {
    let Some(name) = flag.strip_prefix("-f") else {
        fortran.preprocess =
            matches!(flag, "-cpp" | "-nocpp").then_some(flag == "-cpp").or(fortran.preprocess);
        return matches!(flag, "-cpp" | "-nocpp");
    };

    match name {
        "fixed-form" | "free-form" => fortran.fixed_form = Some(name == "fixed-form"),
        "no-underscoring" => fortran.underscores = Underscores::None,
        "underscoring" if fortran.underscores == Underscores::None => fortran.underscores = Underscores::One,
        "second-underscore" | "no-second-underscore" if fortran.underscores != Underscores::None => {
            fortran.underscores = if name.starts_with("no") { Underscores::One } else { Underscores::Second };
        }
        "f2c" | "no-f2c" => fortran.f2c = name == "f2c",
        "default-integer-8" => fortran.default_integer_8 = true,
        "default-real-8" => fortran.default_real_8 = true,
        "default-double-8" => fortran.default_double_8 = true,
        "integer-4-integer-8" => fortran.integer_4_is_8 = true,
        "allow-argument-mismatch" => fortran.allows_argument_mismatch = true,
        _ => {
            if let Some(width) = name.strip_prefix("fixed-line-length") {
                fortran.fixed_width = Some(width.trim_start_matches(['-', '=']).parse().unwrap_or(0));
                return true;
            }
            let sizes = name.strip_prefix("real-").and_then(|sizes| sizes.split_once("-real-"));
            let promotion = sizes.and_then(|(from, to)| Some((from.parse().ok()?, to.parse().ok()?)));
            fortran.real_promotions.extend(promotion);
            return promotion.is_some();
        }
    }
    true
}

/// Unlike gfortran's, other vendors' promotion leaves `double precision` as it is.
fn promote_reals(fortran: &mut FortranConfig) {
    (fortran.default_real_8, fortran.default_double_8) = (true, true);
}

fn intel(invocation: &mut Invocation, flag: &'static str, rest: &mut Arguments) -> bool {
    let (name, joined) = flag.split_once('=').unwrap_or((flag, ""));
    let takes_value = matches!(name, "-module" | "-names" | "-assume" | "-real-size" | "-integer-size");
    let value =
        if takes_value && joined.is_empty() { rest.next().map_or("", |next| next.text) } else { joined };
    let fortran = &mut invocation.config.fortran;

    match (name, value) {
        ("-qopenmp" | "-openmp" | "-fiopenmp", _) => invocation.config.openmp = true,
        ("-qopenmp-stubs" | "-parallel", _) => invocation.added_libraries.push("iomp5"),
        ("-mkl" | "-qmkl" | "-qmkl-ilp64", _) => invocation.added_libraries.extend(["mkl_rt", "iomp5"]),
        ("-cxxlib", _) => invocation.added_libraries.extend(runtime(Vendor::Intel).cxx),
        ("-fortlib", _) => invocation.added_libraries.extend(runtime(Vendor::Intel).fortran),
        ("-ipo" | "-fast", _) => invocation.config.lto = true,
        ("-syntax-only", _) => invocation.stop_at(Phase::Syntax),
        ("-P" | "-EP", _) => invocation.stop_at(Phase::Text),
        ("-module", folder) => invocation.module_folder = invocation.command.folder.join(folder),
        ("-free" | "-FR" | "-nofixed", _) => fortran.fixed_form = Some(false),
        ("-fixed" | "-FI" | "-nofree", _) => fortran.fixed_form = Some(true),
        ("-fpp" | "-nofpp", _) => fortran.preprocess = Some(name == "-fpp"),
        ("-72" | "-80" | "-132", _) => fortran.fixed_width = name.trim_start_matches('-').parse().ok(),
        ("-extend-source" | "-extend_source", _) => {
            let width = rest.next_if(|next| matches!(next.text, "72" | "80" | "132"));
            fortran.fixed_width = Some(width.and_then(|width| width.text.parse().ok()).unwrap_or(132));
        }
        ("-r8" | "-autodouble", _) | ("-real-size", "64") => promote_reals(fortran),
        ("-i8", _) | ("-integer-size", "64") => fortran.default_integer_8 = true,
        ("-names", "uppercase") | ("-uppercase", _) => fortran.name_case = NameCase::Upper,
        ("-names", "as_is") => fortran.name_case = NameCase::AsWritten,
        ("-nus", _) => fortran.underscores = Underscores::None,
        ("-assume", assumptions) => {
            for assumption in assumptions.split(',') {
                match assumption {
                    "nounderscore" => fortran.underscores = Underscores::None,
                    "2underscores" => fortran.underscores = Underscores::Second,
                    _ => {}
                }
            }
        }
        _ => return takes_value || matches!(name, "-list" | "-logo"),
    }
    true
}

fn use_cuda(invocation: &mut Invocation) {
    (invocation.links_device, invocation.device.links_cuda_objects) = (true, true);
}

fn nvhpc(invocation: &mut Invocation, flag: Argument, rest: &mut Arguments) -> bool {
    let (name, value) = flag.text.split_once('=').unwrap_or((flag.text, ""));
    let is_for_host = value.split(',').all(|target| matches!(target, "host" | "multicore"));
    let fortran = &mut invocation.config.fortran;

    match name {
        "-acc" | "-ta" => {
            invocation.config.openacc = true;
            invocation.links_device |= !is_for_host;
        }
        "-mp" | "-stdpar" => {
            invocation.config.openmp |= name == "-mp";
            invocation.links_device |= value.contains("gpu") || (name == "-stdpar" && !is_for_host);
        }
        "-cuda" | "-Mcuda" => {
            fortran.cuda_fortran = true;
            use_cuda(invocation);
        }
        "-cudalib" | "-Mcudalib" => {
            let all = "cublas,cufft,curand,cusparse,cusolver,cutensor,nccl,nvshmem,nvtx";
            invocation
                .added_libraries
                .extend(if value.is_empty() { all } else { value }.split(',').flat_map(cuda_libraries));
            use_cuda(invocation);
        }
        "-gpu" => {}
        "-c++libs" | "-pgc++libs" => invocation.added_libraries.extend(runtime(Vendor::NvHpc).cxx),
        "-fortranlibs" | "-pgf90libs" | "-pgf77libs" => {
            invocation.added_libraries.extend(runtime(Vendor::NvHpc).fortran)
        }
        "-module" => {
            invocation.module_folder =
                rest.next().map_or(invocation.module_folder, |folder| invocation.path(folder))
        }
        "-fast" | "-fastsse" => invocation.config.optimisation = 2,
        "-Mfree" | "-Mfreeform" | "-Mnofixed" => fortran.fixed_form = Some(false),
        "-Mfixed" | "-Mnofree" | "-Mnofreeform" => fortran.fixed_form = Some(true),
        "-Mextend" => fortran.fixed_width = Some(132),
        "-Mpreprocess" => fortran.preprocess = Some(true),
        "-Mupcase" => fortran.name_case = NameCase::AsWritten,
        "-Msecond_underscore" => fortran.underscores = Underscores::Second,
        "-r8" | "-Mr8" => promote_reals(fortran),
        "-i8" => fortran.default_integer_8 = true,
        "-F" => invocation.stop_at(Phase::Text),
        _ => return false,
    }

    if matches!(name, "-gpu" | "-ta" | "-Mcuda") {
        gpu_options(invocation, flag.part(value));
    }
    true
}

/// `-gpu=cc80,nordc`, or the older `-ta=tesla:cc70,nordc`.
fn gpu_options(invocation: &mut Invocation, options: Argument) {
    for option in options.text.split([',', ':']) {
        if matches!(option, "rdc" | "nordc") {
            (invocation.rdc, invocation.device.rdc_word) = (Some(option == "rdc"), options.word);
        } else if let Some(number) = option.strip_prefix("cc").or(option.strip_prefix("sm_")) {
            add_target(invocation, options.part(number));
        }
    }
}

fn add_target(invocation: &mut Invocation, number: Argument) {
    let architecture = number.text.trim_end_matches(['a', 'f']).parse().ok();
    let device = &mut invocation.device;
    device.targets.extend([GpuCode::Sass, GpuCode::Ptx].map(|code| GpuTarget {
        architecture,
        code,
        word: number.word,
    }));
    device.architecture_words.extend(number.word);
    device.architecture_words.dedup();
}

fn cuda_libraries(name: &'static str) -> Vec<&'static str> {
    match name.split(':').next().unwrap_or(name) {
        "cublas" => vec!["cublas", "cublasLt"],
        "cusolver" => vec!["cusolver", "cublas", "cusparse"],
        "nvshmem" => vec!["nvshmem_host", "nvshmem_device", "cuda"],
        "nvtx" | "nvtx3" => vec!["nvToolsExt"],
        name => vec![name],
    }
}

fn llvm(invocation: &mut Invocation, flag: Argument, rest: &mut Arguments) -> bool {
    match flag.text.split_once('=').unwrap_or((flag.text, "")) {
        ("-fgpu-rdc" | "-fcuda-rdc" | "-fno-gpu-rdc", _) => {
            (invocation.rdc, invocation.device.rdc_word) = (Some(flag.text != "-fno-gpu-rdc"), flag.word);
        }
        ("--cuda-gpu-arch" | "--offload-arch", list) => {
            list.split(',')
                .filter_map(|name| name.strip_prefix("sm_"))
                .for_each(|number| add_target(invocation, flag.part(number)));
        }
        ("--offload-link", _) => invocation.links_device = true,
        ("--cuda-device-only", _) => invocation.device.device_only = true,
        ("-module-dir", _) => {
            invocation.module_folder =
                rest.next().map_or(invocation.module_folder, |folder| invocation.path(folder))
        }
        _ => return false,
    }
    true
}

/// Cray Fortran's flags are a letter and a value, joined or not. Its C and C++ compilers are clang.
fn cray(invocation: &mut Invocation, flag: Argument, rest: &mut Arguments) -> bool {
    let letters = ["-h", "-s", "-e", "-d", "-N", "-f"];
    let is_gnu_flag = flag.text.len() > 3
        && ["-sh", "-st", "-f", "-dy", "-du", "-ex"].iter().any(|start| flag.text.starts_with(start));
    let letter = letters.into_iter().find(|letter| flag.text.starts_with(letter));
    let letter = letter.filter(|_| !is_gnu_flag || matches!(flag.text, "-ffree" | "-ffixed"));
    let Some((letter, value)) = letter.and_then(|letter| Some((letter, flag.value_of(letter, rest)?.text)))
    else {
        return false;
    };

    let config = &mut invocation.config;
    for value in value.split(',') {
        match (letter, value) {
            ("-h", "omp" | "noomp") => config.openmp = value == "omp",
            ("-h", "acc" | "noacc") => config.openacc = value == "acc",
            ("-h", "pic" | "PIC") => config.pic = true,
            ("-h", "second_underscore") => config.fortran.underscores = Underscores::Second,
            ("-s", "real64") => promote_reals(&mut config.fortran),
            ("-s", "integer64") => config.fortran.default_integer_8 = true,
            ("-s", "default64") => {
                (config.fortran.default_integer_8, config.fortran.default_real_8) = (true, true)
            }
            ("-f", "free" | "fixed") => config.fortran.fixed_form = Some(value == "fixed"),
            ("-N", width) => config.fortran.fixed_width = width.parse().ok(),
            ("-e", options) if options.contains(['Z', 'T', 'F']) => config.fortran.preprocess = Some(true),
            _ => {}
        }
    }
    true
}

fn ibm(invocation: &mut Invocation, flag: &'static str) -> bool {
    let config = &mut invocation.config;
    if let Some(options) = flag.strip_prefix("-WF,") {
        let macros = options.split(',').filter_map(|option| option.strip_prefix("-D"));
        config.macros.extend(macros.map(|text| forelink_model::MacroFlag::Define(text.into())));
        return true;
    }

    match flag.split_once('=').unwrap_or((flag, "")) {
        ("-qextname", "") => config.fortran.underscores = Underscores::One,
        ("-qmixed", _) => config.fortran.name_case = NameCase::AsWritten,
        ("-qrealsize", "8") => config.fortran.default_real_8 = true,
        ("-qautodbl", "dbl4") => config.fortran.real_promotions.push((4, 8)),
        ("-qintsize", "8") => config.fortran.default_integer_8 = true,
        ("-qfree", _) => config.fortran.fixed_form = Some(false),
        ("-qfixed", width) => {
            (config.fortran.fixed_form, config.fortran.fixed_width) = (Some(true), width.parse().ok())
        }
        ("-qpreprocess", _) => config.fortran.preprocess = Some(true),
        ("-qcuda", _) => config.fortran.cuda_fortran = true,
        ("-qsmp", _) => config.openmp = true,
        ("-qpic", _) => config.pic = true,
        ("-qmkshrobj", _) => invocation.line.shared = true,
        ("-qmoddir", folder) => invocation.module_folder = invocation.command.folder.join(folder),
        _ => return false,
    }
    true
}
