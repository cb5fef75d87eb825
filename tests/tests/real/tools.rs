//! The toolchain that the seeded link tests run with. `FORELINK_TOOLCHAIN` names it, and
//! `tests/run-other-toolchains` installs the rarer ones.

use forelink_tests::Scratch;

const STORE: &str = "/opt/hpc-toolchain";

pub struct Tools {
    name: &'static str,
    /// The samples are drawn for GCC and nvcc. Each of these words is then replaced.
    words: &'static [(&'static str, &'static str)],
    /// For a driver's links.
    link_flag: &'static str,
    /// `@` stands for the folder in which the tools are installed.
    environment: &'static [(&'static str, &'static str)],
}

const GNU: Tools = Tools { name: "gnu", words: &[], link_flag: "", environment: &[] };
const LINKERS: &[(&str, &str)] = &[("PATH", "@/linkers/only:$PATH")];

static ALL: [Tools; 6] = [
    GNU,
    Tools { name: "lld", words: &[("-fuse-ld=gold", "")], link_flag: "-fuse-ld=lld", environment: LINKERS },
    Tools { name: "mold", words: &[("-fuse-ld=gold", "")], link_flag: "-fuse-ld=mold", environment: LINKERS },
    Tools {
        name: "flang",
        words: &[
            ("gcc", "clang"),
            ("g++", "clang++"),
            ("gfortran", "flang-new"),
            ("-lgfortran", "-lFortranRuntime -lFortranDecimal"),
            ("-ffunction-sections", ""),
        ],
        environment: &[
            ("PATH", "@/flang/usr/lib/llvm-19/bin:$PATH"),
            ("LD_LIBRARY_PATH", "@/flang/usr/lib/x86_64-linux-gnu"),
            ("LIBRARY_PATH", "@/flang/usr/lib/llvm-19/lib"),
        ],
        ..GNU
    },
    Tools {
        name: "icx",
        words: &[("gcc", "icx -O0"), ("g++", "icpx -O0")],
        environment: &[("PATH", "@/icx/only:$PATH")],
        ..GNU
    },
    Tools {
        name: "cuda13",
        words: &[("-L/usr/local/cuda/lib64", "-L/opt/hpc-toolchain/cuda13/targets/x86_64-linux/lib")],
        environment: &[("PATH", "@/cuda13/bin:$PATH")],
        ..GNU
    },
];

impl Tools {
    pub fn chosen() -> &'static Self {
        let name = std::env::var("FORELINK_TOOLCHAIN").unwrap_or_else(|_| GNU.name.to_owned());
        ALL.iter().find(|tools| tools.name == name).expect("a known FORELINK_TOOLCHAIN")
    }

    pub fn set_up(&self, scratch: &mut Scratch) {
        scratch.set_env("HIP_PLATFORM", "amd");
        for (name, value) in self.environment {
            scratch.set_env(name, &value.replace('@', STORE));
        }
    }

    pub fn translate(&self, command: &str) -> String {
        let replaced = |word| self.words.iter().find(|(old, _)| *old == word).map_or(word, |(_, new)| *new);
        let mut words: Vec<_> = command.split_whitespace().map(replaced).collect();

        let is_host_link =
            !command.contains(" -c ") && ["gcc", "g++", "gfortran", "mpicc"].contains(&words[0]);
        if is_host_link {
            words.insert(1, self.link_flag);
        }
        words.retain(|word| !word.is_empty());
        words.join(" ")
    }
}
