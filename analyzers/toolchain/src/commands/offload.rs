//! GPU code under any driver but nvcc: which sources are HIP or CUDA, and the architectures that they are for.

use forelink_model::{FlagFault, FlagFaultKind, GpuCode, GpuPlatform, GpuTarget, Language, Vendor};

use super::Argument;
use super::invocation::Invocation;
use super::nvcc::word_with;
use crate::knowledge::GPUS;

/// What follows from all the flags and sources together.
pub fn settle(invocation: &mut Invocation) {
    settle_languages(invocation);

    let has_source = |wanted| invocation.sources.iter().any(|source| source.language == Some(wanted));
    let is_cuda_fortran =
        |source: &super::invocation::Source| source.path.extension().eq_ignore_ascii_case("cuf");
    let has_cuda = has_source(Language::Cuda) || invocation.sources.iter().any(is_cuda_fortran);
    let has_hip = has_source(Language::Hip);

    let modes = &mut invocation.config.modes;
    for (mode, is_on) in [("cuda-source", has_cuda), ("hip-source", has_hip)] {
        if is_on {
            modes.turn_on(mode.into(), "".into());
        }
    }

    let is_hip = has_hip || modes.has("hip-link");
    if is_hip || invocation.architectures.iter().any(|name| name.text.starts_with("gfx")) {
        invocation.device.platform = GpuPlatform::Hip;
    }

    // A command that neither compiles nor device-links HIP does not read its architectures.
    let reads_names = has_hip || (is_hip && invocation.rdc == Some(true));
    for name in std::mem::take(&mut invocation.architectures) {
        add_target(invocation, name, reads_names);
    }

    if has_cuda || has_hip || invocation.driver.vendor == Vendor::NvHpc {
        let scale = if invocation.device.platform == GpuPlatform::Hip { 1 } else { 10 };
        let targets = invocation.device.targets.iter();
        let architectures = &mut invocation.config.cuda.architectures;
        architectures.extend(targets.filter_map(|target| target.architecture?.checked_mul(scale)));
        architectures.sort_unstable();
        architectures.dedup();
    }
}

/// hipcc takes C++ and CUDA sources for HIP, and unlike other C++ drivers leaves C as it is.
fn settle_languages(invocation: &mut Invocation) {
    if invocation.driver.family != "hipcc" {
        return;
    }
    let machine = &invocation.toolchain.machine;
    let is_turned_off =
        machine.variable_in("HIP_COMPILE_CXX_AS_HIP", invocation.place.environment) == Some("0");
    let takes_cxx = invocation.config.modes.has("c++-as-hip") && !is_turned_off;

    for source in invocation.sources.iter_mut().filter(|source| !source.is_language_forced) {
        source.language = match Language::of(source.path) {
            Some(Language::C) => Some(Language::C),
            Some(Language::Cxx) if takes_cxx => Some(Language::Hip),
            Some(Language::Cuda) => Some(Language::Hip),
            _ => source.language,
        };
    }
}

fn add_target(invocation: &mut Invocation, name: Argument, reads_names: bool) {
    let (architecture, codes): (_, &[_]) = match invocation.device.platform {
        GpuPlatform::Hip => (gfx_number(name.text), &[GpuCode::Sass]),
        GpuPlatform::Cuda => {
            let number = name.text.trim_start_matches("sm_").trim_end_matches(['a', 'f']);
            (number.parse().ok(), &[GpuCode::Sass, GpuCode::Ptx])
        }
    };

    let device = &mut invocation.device;
    device.targets.extend(codes.iter().map(|&code| GpuTarget { architecture, code, word: name.word }));
    device.architecture_words.extend(name.word);
    device.architecture_words.dedup();

    let is_open = name.source(invocation.command).is_none_or(crate::machine::is_open);
    if reads_names && !is_open && !may_be_amd_gpu(name.text) {
        refuse(invocation, name);
    }
}

/// `0x90a` of `gfx90a:xnack+`.
fn gfx_number(name: &str) -> Option<u16> {
    let digits = name.split(':').next()?.strip_prefix("gfx")?;
    u16::from_str_radix(digits, 16).ok()
}

fn may_be_amd_gpu(name: &str) -> bool {
    let processor = name.split(':').next().unwrap_or(name);
    if let Some(number) = gfx_number(processor) {
        return GPUS.hip.architectures.has(processor)
            || Some(number) >= gfx_number(&GPUS.hip.first_open_generation);
    }

    // `native`, `gfx9-generic`, `amdgcnspirv` and old names such as `fiji` are words. A number or nvcc's name is none.
    let is_number = processor.starts_with(|letter: char| letter.is_ascii_digit());
    !is_number && !processor.starts_with("sm_") && !processor.starts_with("compute_")
}

fn refuse(invocation: &mut Invocation, name: Argument) {
    let Some(word) = name.word else { return };
    let meant = format!("gfx{}", name.text);

    // The name is a copy of its part of the word, and is looked for there.
    let whole = invocation.command.text_of(word);
    let part = whole.rfind(name.text).map(|start| name.part(&whole[start..start + name.text.len()]));
    let corrected = part.filter(|_| GPUS.hip.architectures.has(&meant));

    invocation.faults.push(FlagFault {
        word,
        kind: FlagFaultKind::MalformedArchitecture {
            corrected: corrected.map(|part| word_with(invocation.command, part, &meant)),
        },
        toolchain_says: format!("clang: error: invalid target ID '{}'", name.text),
    });
}
