//! The catalog, the readers of binaries and the tables of flags, against the installed tools.

use std::collections::BTreeSet;
use std::sync::Arc;

use forelink_model::*;
use forelink_tests::Scratch;
use forelink_toolchain::{Library, Place, Resolution, Toolchain, ToolchainOptions, cuda_architectures};

const NVCCS: [&str; 2] = ["/usr/local/cuda/bin/nvcc", "/opt/hpc-toolchain/cuda13/bin/nvcc"];

/// A toolchain, and a folder in which to give it commands.
struct Bench {
    toolchain: Toolchain,
    scratch: Scratch,
    files: Files,
}

impl Bench {
    fn new(no_probe: bool) -> Self {
        let options = ToolchainOptions { no_probe, ..ToolchainOptions::default() };
        Self {
            toolchain: Toolchain::new(options, &Environment::default()),
            scratch: Scratch::default(),
            files: Files::default(),
        }
    }

    fn command(&self, line: &str) -> Arc<Command> {
        let folder = FilePath::from_path(self.scratch.path());
        let words = shlex::split(line).unwrap().iter().map(|word| Word::new(word, Origin::Outside)).collect();
        Arc::new(Command {
            passed_over: Vec::new(),
            words,
            folder,
            environment: Arc::default(),
            span: Span::at(folder, 0),
            doubt: None,
        })
    }

    fn steps(&self, line: &str) -> Vec<Step> {
        self.toolchain.interpret(&self.command(line), &Reader::new(&self.files)).unwrap().steps
    }

    fn library(&self, input: &str) -> Arc<Library> {
        let step = self
            .steps(&format!(
                "gcc -L/usr/local/cuda/lib64 -L/usr/local/cuda/lib64/stubs -L/usr/local/nvshmem/lib {input}"
            ))
            .remove(0);
        match self.toolchain.resolve(&step.inputs()[0], &step.link().unwrap().search, &step.command) {
            Resolution::Found(library) => library,
            other => panic!("{input}: {other:?}"),
        }
    }

    fn query(&self, line: &str) -> String {
        let Command { words, folder, environment, .. } = &*self.command(line);
        self.toolchain
            .query(words, Place { folder: *folder, environment, reader: &Reader::new(&self.files) })
            .unwrap()
    }
}

#[test]
fn every_symbol_of_a_stand_in_is_in_the_real_library() {
    let (catalog, machine) = (Bench::new(true), Bench::new(false));
    // The CUDA runtime's, the driver's and MPI's lists join two releases.
    let joined = [
        ("cudart", "/opt/hpc-toolchain/cuda13/lib/libcudart.so"),
        ("cuda", "/opt/hpc-toolchain/cuda13/targets/x86_64-linux/lib/stubs/libcuda.so"),
        ("mpi", "-lmpich"),
        ("mpi_mpifh", "-lmpichfort"),
    ];
    let alone = "c m gomp stdc++ quadmath cublas cublasLt cufft curand cusparse cusolver nvrtc nvidia-ml nccl nvshmem_host mpi_cxx fftw3 fftw3f";
    for (name, other) in
        alone.split(' ').map(|name| (name, None)).chain(joined.map(|(name, other)| (name, Some(other))))
    {
        let flag = format!("-l{name}");
        let real: Vec<_> =
            [flag.as_str()].into_iter().chain(other).map(|input| machine.library(input)).collect();
        let listed = catalog.library(&flag).exports(0);
        let lacking: Vec<_> = listed
            .iter()
            .filter(|export| real.iter().all(|real| real.find(export.symbol).is_none()))
            .collect();
        assert!(!real[0].is_stand_in && !listed.is_empty() && lacking.is_empty(), "{name}: {lacking:?}");
    }
}

#[test]
fn a_stand_in_has_all_that_nm_finds_of_its_interface() {
    let (catalog, machine) = (Bench::new(true), Bench::new(false));
    let interfaces = [
        ("cudart", "cuda"),
        ("cublas", "cublas"),
        ("cusolver", "cusolver"),
        ("nccl", "nccl"),
        ("mpi", "MPI_"),
        ("mpichfort", "mpi_"),
        ("mpi_usempif08", "mpi_send"),
        ("gfortran", "_gfortran"),
        ("gomp", "omp_"),
        ("lapack", "dge"),
        ("openblas", "cblas_"),
        ("fftw3", "fftw_"),
    ];
    for (name, start) in interfaces {
        let (stand_in, real) = (catalog.library(&format!("-l{name}")), machine.library(&format!("-l{name}")));
        let listing =
            machine.scratch.must(&format!("nm -D --defined-only --without-symbol-versions {}", real.path));
        let symbols: Vec<_> = listing
            .lines()
            .filter_map(|line| line.split(' ').nth(2))
            .filter(|symbol| symbol.starts_with(start))
            .collect();
        // OpenBLAS also exports its kernels, whose names go on after the underscore.
        let public = symbols
            .iter()
            .filter(|symbol| name != "lapack" || symbol.matches('_').count() == 1 && symbol.ends_with('_'));
        let lacking: Vec<_> = public
            .filter(|symbol| {
                [&stand_in, &real].iter().any(|library| library.find(Symbol::plain(**symbol)).is_none())
            })
            .collect();
        assert!(!symbols.is_empty() && lacking.is_empty(), "{name}: {lacking:?}");
    }
}

#[test]
fn device_symbols_are_those_that_cuobjdump_prints() {
    let bench = Bench::new(false);
    bench.scratch.write("a.cu", "extern \"C\" { __device__ int table; __device__ int f(); __device__ int g() { return f() + table; } }");
    for (nvcc, mode) in [(NVCCS[0], "speed"), (NVCCS[0], "size"), (NVCCS[1], "default")] {
        let object = format!("{mode}.o");
        bench.scratch.must(&format!("{nvcc} -dc -arch=sm_80 -compress-mode={mode} a.cu -o {object}"));
        let listing = bench.scratch.must(&format!("{} -symbols {object}", nvcc.replace("nvcc", "cuobjdump")));
        let is_defined = |line: &&str| line.contains("STB_GLOBAL") && !line.contains(" U ");
        let expected: BTreeSet<_> =
            listing.lines().filter(is_defined).filter_map(|line| line.split_whitespace().last()).collect();
        let library = bench.library(&object);
        let [device] = library.device_members() else { panic!("{mode}: no device code") };
        let strong = device.definitions.iter().filter(|(_, binding)| *binding == Binding::Strong);
        assert_eq!(
            strong.map(|(symbol, _)| symbol.name.as_str()).collect::<BTreeSet<_>>(),
            expected,
            "{mode}"
        );
        assert!(
            device.is_complete && device.needs == [Symbol::plain("f")] && expected.len() == 2,
            "{mode}: {device:?}"
        );
        assert!(device.targets.iter().all(|target| target.architecture == Some(80)), "{mode}");
    }
}

const FLAGS: &str = "-arch=80|-arch=sm_35|-arch=sm_70|-arch=sm_88|-arch=sm_101|-arch=sm_110|-arch=sm_99|-arch=sm_130|-arch=sm80|-arch=sm_80a|\
    -arch=sm_90a|-arch=sm_100f|-arch=all|-arch=all-major|-arch=sm_80 -code=sm_80|-arch=compute_80 -code=sm_75|-arch=compute_75 -code=sm_80,sm_86|\
    -arch=compute_80 -code=compute_86|-code=sm_80|-arch=native -code=sm_80|-gencode arch=sm_80,code=sm_80|-gencode arch=compute_80|\
    -gencode code=sm_80|-gencode compute_80|-gencode arch=compute_80,code=sm_80,compute_80|-gencode arch=compute_80,code=[sm_80,compute_80]|\
    -gencode 'arch=compute_80,code=\"sm_80,compute_80\"'|-gencode=arch=compute_80,code=80|-gencode arch=compute_60,code=sm_60|\
    -gencode arch=compute_80,code=lto_80|-dc -gencode arch=compute_80,code=lto_80|-dlto -gencode arch=compute_80,code=sm_80|-dlto -arch=sm_80|\
    -rdc=1|-rdc on|-rdc|--rdc=true|-fgpu-rdc|-dc -rdc=false|-dw -rdc=true|-dc -dw|-ewp -rdc=true|-rdc=true -rdc=false|-O3|-Ofast|-Os|-g3|-std=c99|\
    -std=gnu++17|-std=c++0x|-std=c++20|-std=c++23|-m32|-m64|-march=native|-pthread|-Wall|-Werror|-Werror all-warnings|-Wl,-x|-fPIC|-fopenmp|\
    -Xcompiler=-fPIC|-Xcudafe=x|-t4|-use-fast-math|--use_fast_math|-maxrregcount=32|-cudart=foo|-lineinfo|-lm|-forward-unknown-to-host-compiler -Wall|\
    -o x.o b.o|a.cuh|-isystem/x|-xcu|-Xcompiler-fPIC|-Xcompiler,-fPIC";

#[test]
fn nvcc_refuses_exactly_the_flags_that_are_predicted() {
    let bench = Bench::new(false);
    bench.scratch.must("touch a.cu a.cuh b.o");
    let mut wrong = Vec::new();
    for (nvcc, flags) in NVCCS.iter().flat_map(|nvcc| FLAGS.split('|').map(move |flags| (nvcc, flags))) {
        let step = bench.steps(&format!("{nvcc} {flags} -c a.cu")).remove(0);
        let refusal = |words: Vec<&str>| {
            let outcome = bench.scratch.shell(&format!("{} -dryrun", shlex::try_join(words).unwrap()));
            outcome.stderr.lines().find(|line| line.starts_with("nvcc fatal")).map(str::to_owned)
        };
        let words: Vec<_> = step.command.words.iter().map(Word::as_str).collect();
        let (real, fault) = (refusal(words.clone()), step.faults.first());
        if real.as_ref() != fault.map(|fault| &fault.toolchain_says) {
            wrong.push(format!("{nvcc} {flags}: {real:?}, not {fault:?}"));
        }
        let repair = match fault.map(|fault| &fault.kind) {
            Some(FlagFaultKind::HostFlag { forwarded }) => forwarded.clone(),
            Some(
                FlagFaultKind::MalformedArchitecture { corrected: Some(text) }
                | FlagFaultKind::Rejected { corrected: Some(text) },
            ) => vec![text.clone()],
            _ => continue,
        };
        let (mut repaired, word) = (words, fault.unwrap().word);
        repaired.splice(word..=word, repair.iter().map(String::as_str).filter(|word| !word.is_empty()));
        wrong.extend(
            refusal(repaired).map(|says| format!("{nvcc} {flags}, repaired with {repair:?}: {says}")),
        );
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn every_option_in_nvccs_help_is_known_with_its_value() {
    let bench = Bench::new(false);
    for nvcc in NVCCS {
        let help = bench.scratch.must(&format!("{nvcc} --help"));
        let options = help
            .lines()
            .filter(|line| line.starts_with("--"))
            .filter_map(|line| Some((line.split_once('(')?, line)));
        let mut count = 0;
        for ((long, short), line) in options {
            let mut parts = long.split_whitespace();
            let (long, value) = (parts.next().unwrap(), if parts.next().is_some() { "value.o" } else { "" });
            for name in [long, short.trim_end().trim_end_matches(')')] {
                let steps = bench.steps(&format!("{nvcc} {name} {value} a.o"));
                let is_input = |input: &Input| matches!(input.named, InputName::Path(path) if path.stem() == "value" && !input.mode.host_only);
                let is_unknown = steps
                    .iter()
                    .flat_map(|step| &step.faults)
                    .any(|fault| fault.toolchain_says.contains("Unknown option"));
                let is_checked = steps.iter().any(|step| !step.faults.is_empty());
                assert!(
                    !is_unknown && (is_checked || !steps.iter().flat_map(Step::inputs).any(is_input)),
                    "{line}"
                );
            }
            count += 1;
        }
        assert!(count > 100);
    }
}

#[test]
fn versions_architectures_and_wrappers_are_read_as_the_tools_print_them() {
    let bench = Bench::new(false);
    for nvcc in NVCCS {
        let version = bench.steps(&format!("{nvcc} a.o"))[0].link().unwrap().driver.cuda.unwrap();
        assert!(bench.scratch.must(&format!("{nvcc} --version")).contains(&format!("release {version},")));
        let listed = bench.scratch.must(&format!("{nvcc} --list-gpu-code"));
        let real: BTreeSet<u16> =
            listed.lines().filter_map(|line| line.strip_prefix("sm_")?.parse().ok()).collect();
        assert_eq!(cuda_architectures(version), Vec::from_iter(real));
    }
    assert_eq!(bench.query("gcc -dumpfullversion"), bench.scratch.must("gcc -dumpfullversion"));
    let as_needed = bench.steps("gcc a.o")[0].inputs()[0].mode.as_needed;
    assert_eq!(as_needed, bench.scratch.must("gcc -dumpspecs").contains("%{!fsanitize=*:--as-needed}"));
    for wrapper in ["mpicc", "mpicxx", "mpif90", "mpicc.mpich", "mpicxx.mpich", "mpif90.mpich"] {
        let essence = |text: String| {
            text.split_whitespace()
                .filter(|word| word.starts_with("-l") || word.starts_with('g'))
                .collect::<Vec<_>>()
                .join(" ")
        };
        let line = format!("{wrapper} -show");
        assert_eq!(essence(bench.query(&line)), essence(bench.scratch.must(&line)));
    }
}

#[test]
fn gcc_defines_every_macro_that_is_predicted() {
    let bench = Bench::new(false);
    bench.scratch.must("touch a.c a.F90");
    for line in [
        "gcc a.c",
        "gcc -std=c99 -O2 -fPIC -fopenmp a.c",
        "g++ a.c",
        "g++ -std=c++11 -ffast-math a.c",
        "gfortran -fopenmp a.F90",
    ] {
        let real = bench.scratch.must(&format!("{line} -E -dM"));
        for predicted in bench.toolchain.predefined_macros(&bench.steps(line)[0].compile().unwrap().config) {
            let (name, value) = predicted.split_once('=').unwrap_or((&predicted, "1"));
            // GCC spells types and limits in ways of its own.
            let value = if name.ends_with("_TYPE__") || name.ends_with("_MAX__") || name == "__BYTE_ORDER__" {
                ""
            } else {
                value
            };
            assert!(real.contains(&format!("#define {name} {value}")), "{line}: {predicted}");
        }
    }
}

#[test]
fn a_saved_site_gives_the_same_report_without_the_toolchain() {
    let mut scratch = Scratch::with_files(
        "--- Makefile
app: main.c gpu.cu
\tnvcc -arch=sm_70 -c gpu.cu
\tmpicc.mpich main.c gpu.o -lfftw3 -lcudart -lnosuch -o app
--- main.c
#include <fftw3.h>
#include <mpi.h>
int main(void) { MPI_Finalize(); return !fftwf_malloc(1); }
--- gpu.cu
__global__ void idle() {}
",
    );
    scratch.set_env("PATH", "/opt/hpc-toolchain/cuda13/bin:$PATH");
    let report = |scratch: &Scratch, arguments: &[&str]| {
        scratch
            .check(arguments)
            .diagnostics
            .into_iter()
            .map(|found| format!("{} {}", found.severity, found.rule))
            .collect::<Vec<_>>()
    };
    let expected = report(&scratch, &[]);
    assert!(expected.contains(&"error device/unsupported-architecture".to_owned()), "{expected:?}");
    assert!(scratch.forelink(&["--save-site", "cluster"]).succeeded());
    scratch.set_env("PATH", "/nowhere");
    assert_ne!(report(&scratch, &[]), expected);
    assert_eq!(report(&scratch, &["--site", "cluster"]), expected);
}

#[test]
fn a_fix_names_the_toolkit_through_a_variable() {
    let source = "int cublasInit(void);\nint main(void) { return cublasInit(); }\n";
    let scratch =
        Scratch::with_files(&format!("--- main.c\n{source}--- Makefile\napp: main.o\n\t$(CC) $^ -o $@\n"));
    scratch.check(&["--fix"]);

    let wanted =
        "CUDA_HOME ?= /usr/local/cuda\napp: main.o\n\t$(CC) $^ -o $@ -L$(CUDA_HOME)/lib64 -lcublas\n";
    assert_eq!(scratch.read("Makefile"), wanted);
    scratch.must("make");
}
