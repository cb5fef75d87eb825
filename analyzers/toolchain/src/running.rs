//! What a machine gives a program when it starts: the loader's folders, modules, GPUs and its MPI.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use forelink_model::{FilePath, GpuCode, GpuTarget, Language, Name, Reader, SourceConfig};
use serde::Deserialize;

use crate::Toolchain;
use crate::knowledge::{Source, parse};
use crate::machine::defined_number;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Models {
    #[serde(rename = "source")]
    _source: Source,
    models: BTreeMap<String, u16>,
}

static MODELS: LazyLock<Models> = LazyLock::new(|| parse(include_str!("../data/gpu-models.toml")));

/// The architecture of a GPU that a batch system calls `a100`, `tesla_v100s` or `nvidia_h100_80gb`.
pub fn gpu_architecture(name: &str) -> Option<u16> {
    let name = name.to_ascii_lowercase().replace("tx_", "tx");
    let mut parts = name.split(['_', '-', '.']).map(|part| part.trim_end_matches(char::is_alphabetic));
    parts.find_map(|part| MODELS.models.get(part).copied())
}

fn listed_gpu(information: &str) -> Option<(String, u16)> {
    let model = information.lines().find_map(|line| line.strip_prefix("Model:"))?.trim();
    Some((model.to_owned(), gpu_architecture(&model.replace(' ', "_"))?))
}

/// Machine code runs on later GPUs of its own generation, and PTX on all later ones.
pub fn runs_on(target: &GpuTarget, gpu: u16) -> bool {
    target
        .architecture
        .is_none_or(|built| built <= gpu && (target.code != GpuCode::Sass || built / 10 == gpu / 10))
}

impl Toolchain {
    /// Where the loader looks last: the folders of `ld.so.conf`, and the system's.
    pub fn loader_folders(&self) -> Vec<FilePath> {
        let parts = FilePath::new("/etc/ld.so.conf.d");
        let names = if self.is_live() { self.machine.disk.names_in(parts) } else { Vec::new() };
        let files = names.iter().filter(|name| name.ends_with(".conf")).map(|name| parts.join(name));

        let mut folders = Vec::new();
        for file in files.chain(self.is_live().then(|| FilePath::new("/etc/ld.so.conf"))) {
            let text = self.machine.disk.read_text(file).unwrap_or_default();
            folders
                .extend(text.lines().map(str::trim).filter(|line| line.starts_with('/')).map(FilePath::new));
        }
        let multiarch = FilePath::new("/usr/lib").join(crate::machine::MULTIARCH);
        folders.extend(
            [multiarch].into_iter().chain(["/lib64", "/usr/lib64", "/lib", "/usr/lib"].map(FilePath::new)),
        );
        folders
    }

    /// The model and architecture of each GPU that NVIDIA's driver lists, as far as the models are known.
    pub fn installed_gpus(&self) -> Vec<(String, u16)> {
        let folder = FilePath::new("/proc/driver/nvidia/gpus");
        let names = if self.is_live() { self.machine.disk.names_in(folder) } else { Vec::new() };
        // These files state no size, which the usual way of reading goes by.
        let read =
            |name: &Name| std::fs::read_to_string(folder.join(name).join("information").as_path()).ok();
        names.iter().filter_map(|name| listed_gpu(&read(name)?)).collect()
    }

    /// The text of one of the machine's modulefiles. A site profile keeps those that were asked for.
    pub fn modulefile(&self, path: FilePath) -> Option<String> {
        self.machine.modulefiles.get(path, || self.machine.disk.read_text(path))
    }

    /// Whether a compile's MPI takes device pointers, where its headers say. Open MPI's do.
    pub fn is_cuda_aware(&self, config: &SourceConfig, reader: &Reader) -> Option<bool> {
        let mut folders = config.include_folders.clone();
        if let Some(mpi) = config.mpi.as_ref().filter(|_| self.is_here()) {
            folders.extend(self.mpi_flags(mpi, Language::C).include_folders);
        }
        let mut headers = folders.iter().flat_map(|folder| {
            ["mpiext/mpiext_cuda_c.h", "openmpi/mpiext/mpiext_cuda_c.h"].map(|name| folder.join(name))
        });
        let is_judged = |header: &FilePath| self.is_here() || !header.is_within(FilePath::new("/usr"));
        let text = headers.find_map(|header| reader.read(Some(header).filter(is_judged)?).ok())?;
        Some(defined_number(text.as_str(), "MPIX_CUDA_AWARE_SUPPORT")? != 0)
    }
}

#[cfg(test)]
mod tests {
    use super::{gpu_architecture, listed_gpu};

    #[test]
    fn the_driver_names_each_gpu() {
        let listed = |model: &str| {
            listed_gpu(&format!("Model: \t\t {model}\nIRQ:   \t\t 10\n")).map(|(_, number)| number)
        };
        assert_eq!(
            ["NVIDIA H100 80GB HBM3", "Tesla V100-SXM2-32GB", "Unknown"].map(listed),
            [Some(90), Some(70), None]
        );
    }

    #[test]
    fn a_gpu_is_known_by_the_names_that_sites_give_it() {
        let names = ["A100", "tesla_v100s", "nvidia_h100_80gb", "rtx_2080_ti", "l40s", "gpu", "2"];
        assert_eq!(
            names.map(gpu_architecture),
            [Some(80), Some(70), Some(90), Some(75), Some(89), None, None]
        );
    }
}
