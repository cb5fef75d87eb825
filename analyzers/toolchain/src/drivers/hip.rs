//! hipcc starts clang for AMD's GPUs, and nvcc for NVIDIA's.

use forelink_model::{Command, Name, Origin, Word};

use super::Compiler;
use crate::knowledge::GPUS;
use crate::{Place, Toolchain};

pub(super) fn names_amd_gpu(command: &Command) -> bool {
    command.position(|word| word.starts_with("--") && word.contains("=gfx")).is_some()
}

impl Toolchain {
    /// nvcc, as hipcc starts it for this command. `None` where it starts clang.
    pub(crate) fn nvcc_behind(&self, hipcc: &Compiler, command: &Command, place: Place) -> Option<Compiler> {
        if hipcc.driver.family != "hipcc" {
            return None;
        }

        // What this machine's hipcc would guess says nothing of the build machine.
        let facts = &GPUS.nvidia;
        let is_for_nvidia = match self.machine.variable_in("HIP_PLATFORM", place.environment) {
            Some(platform) if !platform.is_empty() => facts.values.has(platform),
            _ => command.position(|word| facts.signs.begin(word)).is_some() && !names_amd_gpu(command),
        };
        if !is_for_nvidia {
            return None;
        }

        let mut nvcc = self.nvcc(&Word::new("nvcc", Origin::Outside), None, place).behind(hipcc);
        nvcc.driver.family = hipcc.driver.family;
        nvcc.before.extend(facts.macros.each().map(|name| Name::from(&format!("-D{name}"))));
        nvcc.after.extend(facts.links.each().map(|name| Name::from(&format!("-l{name}"))));
        Some(nvcc)
    }
}
