use std::sync::Arc;

use forelink_model::*;

use crate::ToolchainOptions;
use crate::testing::Bench;

fn cuda(version: &str) -> Bench {
    Bench::new(
        ToolchainOptions {
            no_probe: true,
            cuda_version: version.parse().ok(),
            ..ToolchainOptions::default()
        },
        &[],
    )
}

fn config(bench: &Bench, line: &str) -> Arc<SourceConfig> {
    Arc::clone(&bench.run(line).steps[0].compile().unwrap().config)
}

fn inputs(inputs: &[Input]) -> String {
    let name = |input: &Input| match &input.named {
        InputName::Path(path) => path.file_name().to_owned(),
        InputName::Library(name) => format!("-l{name}"),
        InputName::Unknown(_) => "?".to_owned(),
    };
    inputs.iter().map(name).collect::<Vec<_>>().join(" ")
}

fn fault(bench: &Bench, line: &str) -> Option<(&'static str, FlagFaultKind)> {
    let step = bench.run(line).steps.remove(0);
    step.faults.first().map(|fault| (step.command.text_of(fault.word), fault.kind.clone()))
}

#[test]
fn a_compile_and_link_is_one_step_for_each_source_and_a_link() {
    let steps = Bench::bare().run("g++ -O2 a.c -lz sub/a.cpp b.o -o app").steps;
    let languages: Vec<_> =
        steps.iter().filter_map(Step::compile).map(|compile| compile.config.language).collect();
    assert_eq!(languages, [Language::Cxx, Language::Cxx]);
    let link = steps[2].link().unwrap();
    assert_ne!(steps[0].output, steps[1].output);
    assert_eq!(link.inputs[2].named, InputName::Path(steps[1].output.unwrap()));
    assert_eq!(inputs(&link.inputs[3..]), "b.o -lstdc++ -lm -lc -lgcc_s");
    assert_eq!(steps[2].output, Some(FilePath::new("/p/app")));
}

#[test]
fn questions_and_preprocessing_make_no_step() {
    let bench = Bench::bare();
    assert!(bench.run("gcc --version").steps.is_empty() && bench.run("nvcc -V").steps.is_empty());
    let preprocessed = bench.run("gfortran -E a.F90 -o a.f90");
    assert_eq!((preprocessed.steps.len(), preprocessed.other_outputs), (0, vec![FilePath::new("/p/a.f90")]));
    assert_eq!(bench.run("gcc -MMD -MF a.d -MT x -c a.c").steps[0].output, Some(FilePath::new("/p/a.o")));
}

#[test]
fn the_linkers_state_follows_the_line() {
    let line = "gcc a.o -Wl,--no-as-needed,-Bstatic -lx -Wl,-Bdynamic -Wl,-rpath /opt/lib -Xlinker -rpath -Xlinker /r \
        -Wl,--start-group,--whole-archive b.a -Wl,--no-whole-archive -ly -Wl,--end-group -u keep -Wl,-z,defs -fuse-ld=lld";
    let link = Bench::bare().link(line);
    assert_eq!(inputs(&link.inputs), "a.o -lx b.a -ly -lc -lgcc_s");
    let modes: Vec<_> = link
        .inputs
        .iter()
        .map(|Input { mode, .. }| (mode.as_needed, mode.static_only, mode.whole_archive, mode.group))
        .collect();
    assert_eq!(
        modes[..4],
        [
            (true, false, false, None),
            (false, true, false, None),
            (false, false, true, Some(1)),
            (false, false, false, Some(1))
        ]
    );
    assert_eq!(
        (link.forced_undefined, link.forbids_undefined, link.linker),
        (vec!["keep".into()], true, LinkerKind::Lld)
    );
    assert!(!Bench::bare().link("gcc -lm a.o -fsanitize=address").inputs[0].mode.as_needed);
}

#[test]
fn nvcc_groups_its_inputs_and_puts_libraries_last() {
    let link = Bench::bare().link("nvcc -lcublas,cufft a.o -Xlinker z.a -Xcompiler -fopenmp");
    assert_eq!(
        inputs(&link.inputs),
        "a.o z.a -lcublas -lcufft -lcudadevrt -lcudart_static -lrt -lpthread -ldl -lstdc++ -lm -lgomp -lpthread -lc -lgcc_s"
    );
    assert!(
        link.inputs[..9].iter().all(|input| input.mode.group == Some(1)) && link.inputs[1].mode.host_only
    );
    assert!(link.device.is_some() && Bench::bare().link("nvcc -nodlink a.o").device.is_none());
    assert!(
        inputs(&Bench::bare().link("nvcc -ccbin mpicxx -cudart shared a.o").inputs)
            .contains("-lcudart libmpi_cxx.so libmpi.so")
    );
}

#[test]
fn every_spelling_of_rdc_counts() {
    let mut bench = Bench::bare();
    bench.files = Files::default().with([("/p/flags", "-O2\n-rdc=true")]);
    for flags in [
        "-rdc=true",
        "-rdc true",
        "--relocatable-device-code true",
        "-dc",
        "--device-c",
        "-dlto",
        "-optf flags",
        "-rdc=false -rdc=true",
    ] {
        assert!(config(&bench, &format!("nvcc {flags} -c a.cu")).cuda.rdc, "{flags}");
        assert_eq!(fault(&bench, &format!("nvcc {flags} -c a.cu")), None, "{flags}");
    }
    for line in ["nvcc -c a.cu", "nvcc -dw a.cu", "nvcc -ewp -c a.cu", "nvcc -dc a.cpp"] {
        assert!(!config(&bench, line).cuda.rdc, "{line}");
    }
    assert!(config(&bench, "nvcc -dc a.cpp -x cu").cuda.rdc);
    assert!(config(&bench.with_variable("NVCC_APPEND_FLAGS", "-rdc=true"), "nvcc -c a.cu").cuda.rdc);
}

#[test]
fn an_options_file_that_names_itself_is_a_gap() {
    let mut bench = Bench::bare();
    bench.files = Files::default().with([("/p/flags", "-optf flags -optf flags")]);
    assert!(!bench.run("nvcc -optf flags -c a.cu").gaps.is_empty());
}

#[test]
fn flags_that_stop_nvcc_come_with_their_repairs() {
    let rejected = |text: &str| FlagFaultKind::Rejected { corrected: Some(text.into()) };
    let forwarded = |words: [&str; 2]| FlagFaultKind::HostFlag { forwarded: words.map(String::from).into() };
    let malformed = |text: &str| FlagFaultKind::MalformedArchitecture { corrected: Some(text.into()) };
    let cases = [
        ("-rdc=1 -c a.cu", "-rdc=1", rejected("-rdc=true")),
        ("-rdc -c a.cu", "-rdc", rejected("-rdc=true")),
        ("--rdc=true -c a.cu", "--rdc=true", rejected("-rdc=true")),
        ("-dc a.o b.o -o app", "-dc", rejected("-rdc=true")),
        ("-std=gnu++17 -c a.cu", "-std=gnu++17", rejected("-std=c++17")),
        ("-fopenmp -c a.cu", "-fopenmp", forwarded(["-Xcompiler", "-fopenmp"])),
        ("-Ofast -c a.cu", "-Ofast", forwarded(["-Xcompiler", "-Ofast"])),
        ("-Wl,-rpath,/x a.o", "-Wl,-rpath,/x", forwarded(["-Xlinker", "-rpath,/x"])),
        ("-arch=80 -c a.cu", "-arch=80", malformed("-arch=sm_80")),
        (
            "-gencode arch=sm_80,code=sm_80 -c a.cu",
            "arch=sm_80,code=sm_80",
            malformed("arch=compute_80,code=sm_80"),
        ),
        ("-arch sm_35 a.o", "sm_35", FlagFaultKind::RemovedArchitecture { architecture: 35, oldest: 50 }),
        (
            "-arch=sm_110 a.o",
            "-arch=sm_110",
            FlagFaultKind::FutureArchitecture { architecture: 110, newest: 121 },
        ),
    ];
    for (arguments, word, kind) in cases {
        assert_eq!(fault(&cuda("12.9"), &format!("nvcc {arguments}")), Some((word, kind)), "{arguments}");
    }
    let from_cmake = "nvcc -forward-unknown-to-host-compiler -fopenmp '--generate-code=arch=compute_80,code=[compute_80,sm_80]' -c a.cu";
    assert_eq!(fault(&cuda("12.9"), from_cmake), None);
    assert!(config(&cuda("12.9"), from_cmake).openmp);
}

#[test]
fn a_toolkits_version_comes_from_its_name() {
    assert_eq!(fault(&Bench::bare(), "nvcc -arch=sm_35 -c a.cu"), None);
    assert_eq!(fault(&Bench::bare(), "/usr/local/cuda-10.1/bin/nvcc -arch=sm_35 -c a.cu"), None);
    assert!(fault(&Bench::bare(), "/usr/local/cuda-10.1/bin/nvcc -arch=sm_80 -c a.cu").is_some());
    assert!(fault(&Bench::bare().with_modules(&["CUDA/13.0.1"]), "nvcc -arch=sm_70 -c a.cu").is_some());
    assert!(
        fault(&Bench::bare().with_variable("PATH", "/sw/cuda/12.2/bin:/usr/bin"), "nvcc -arch=sm_35 -c a.cu")
            .is_some()
    );
    assert_eq!(config(&cuda("13.0"), "nvcc -c a.cu").cuda.architectures, [750]);
}

#[test]
fn fortran_flags_of_each_vendor_reach_the_config() {
    let fortran = |line: &str| config(&Bench::bare(), line).fortran.clone();
    assert_eq!(fortran("gfortran -ff2c -c a.f").underscores, Underscores::Second);
    assert_eq!(fortran("gfortran -fno-second-underscore -ff2c -c a.f").underscores, Underscores::One);
    assert_eq!(fortran("gfortran -ffixed-line-length-none -c a.f").fixed_width, Some(0));
    assert!(
        !fortran("gfortran -c a.f").allows_argument_mismatch
            && fortran("gfortran-9 -c a.f").allows_argument_mismatch
    );
    let intel = fortran(
        "ifort -fp-model precise -names uppercase -assume byterecl,nounderscore -real-size 64 -c a.f90",
    );
    assert_eq!(
        (intel.name_case, intel.underscores, intel.default_real_8),
        (NameCase::Upper, Underscores::None, true)
    );
    assert!(fortran("ftn -s real64 -c a.f90").default_real_8);
    assert_eq!(fortran("xlf90 -c a.f90").underscores, Underscores::None);
    assert_eq!(inputs(&Bench::bare().link("ifort -check all a.o -o app").inputs[..2]), "a.o -lifport");
}

#[test]
fn the_hpc_compilers_make_relocatable_code_unasked() {
    let bench = Bench::bare();
    assert!(config(&bench, "nvc++ -acc -c a.cpp").cuda.rdc && config(&bench, "pgf90 -c a.cuf").cuda.rdc);
    assert!(
        !config(&bench, "nvc++ -acc -gpu=cc80,nordc -c a.cpp").cuda.rdc
            && !config(&bench, "nvc++ -acc=multicore -c a.cpp").cuda.rdc
    );
    assert!(!bench.link("nvc++ -acc a.o").device.unwrap().links_cuda_objects);
    assert!(inputs(&bench.link("nvfortran -cuda -cudalib=cufft a.o").inputs).contains("-lcufft"));
}

#[test]
fn crays_wrappers_follow_the_programming_environment() {
    let driver = |bench: Bench| bench.link("cc a.o").driver;
    assert_eq!(driver(Bench::bare()).mpi, None);
    let cray = driver(Bench::bare().with_modules(&["PrgEnv-nvhpc"]));
    assert_eq!((cray.vendor, cray.mpi.unwrap().family), (Vendor::NvHpc, Some(MpiFamily::Mpich)));
    assert_eq!(driver(Bench::bare().with_variable("PE_ENV", "INTEL")).vendor, Vendor::Intel);
}

#[test]
fn an_mpi_is_known_by_suffix_prefix_module_and_script() {
    let mpi = |bench: &Bench, line: &str| bench.link(line).driver.mpi.unwrap();
    let mut bench = Bench::bare();
    bench.files =
        Files::default().with([("/p/tools/mpicc", "#!/bin/sh\nexec /usr/bin/mpicc.mpich \"$@\"\n")]);
    assert_eq!(mpi(&bench, "mpicc a.o").family, None);
    assert_eq!(
        (mpi(&bench, "mpif90.mpich a.o").family, mpi(&bench, "mpif90.mpich a.o").sign),
        (Some(MpiFamily::Mpich), MpiSign::Suffix)
    );
    assert_eq!(
        mpi(&bench, "/sw/mpich2-1.4.1p1/bin/mpif90 a.o").prefix,
        Some(FilePath::new("/sw/mpich2-1.4.1p1"))
    );
    assert_eq!(mpi(&bench, "mpiifort a.o").title, "Intel MPI");
    assert_eq!(mpi(&bench, "tools/mpicc a.o").family, Some(MpiFamily::Mpich));
    bench.folder = FilePath::new("/home/openmpi-tests");
    assert_eq!(mpi(&bench, "./mpi/bin/mpicc a.o").family, None);
    let loaded = mpi(&bench.with_modules(&["gcc/12.2.0", "openmpi/4.1.5"]), "mpicc a.o");
    assert_eq!((loaded.family, loaded.version), (Some(MpiFamily::OpenMpi), Some(Version::new(4, 1))));
}

#[test]
fn a_launch_names_its_program_and_options() {
    let launch = |line: &str| {
        let step = Bench::bare().run(line).steps.remove(0);
        let Action::Launch(launch) = &step.action else { panic!("no launch") };
        (
            launch.options.iter().map(|word| step.command.text_of(*word)).collect::<Vec<_>>(),
            launch.program.unwrap().0.as_str(),
        )
    };
    assert_eq!(launch("mpirun -np 4 --mca btl self -x A ./app -v"), (vec!["-np", "--mca", "-x"], "/p/app"));
    assert_eq!(
        launch("mpiexec -genv A=1 -n 2 nsys profile -o out/r bin/app"),
        (vec!["-genv", "-n"], "/p/bin/app")
    );
    assert_eq!(launch("srun -p gpu --ntasks=4 app").1, "/p/app");
}

#[test]
fn archives_and_merged_objects_list_their_members() {
    let bench = Bench::bare();
    for line in [
        "ar rcs libx.a a.o b.o",
        "ar -c -r libx.a a.o b.o",
        "nvcc -lib a.o b.o -o libx.a",
        "ld -r a.o b.o -o libx.a",
    ] {
        let step = bench.run(line).steps.remove(0);
        assert_eq!(
            (inputs(step.inputs()).as_str(), step.output.unwrap().as_str()),
            ("a.o b.o", "/p/libx.a"),
            "{line}"
        );
        assert!(
            matches!(step.action, Action::Archive(Archive { merged, .. }) if merged == line.starts_with("ld"))
        );
    }
    assert!(bench.run("ar t libx.a").steps.is_empty());
}

#[test]
fn an_unknown_driver_is_a_gap_and_other_programs_are_nothing() {
    let bench = Bench::bare();
    let unknown = bench.run("frtpx a.o -o app");
    assert_eq!((unknown.gaps.len(), inputs(&unknown.steps[0].inputs()[..2]).as_str()), (1, "? a.o"));
    for line in [
        "install -c a.c dest",
        "wc -c a.c",
        "bison -o a.c a.y",
        "python gen.py a.f90 -o out",
        "objcopy a.o -o b.o",
    ] {
        assert!(bench.try_run(line).is_none(), "{line}");
    }
    assert!(bench.try_run("makedepf90 -o app a.f90").is_none());
}

#[test]
fn no_mix_of_arguments_panics() {
    let programs =
        ["gcc", "nvcc", "ifort", "nvc++", "ftn", "xlf", "clang", "ld", "ar", "mpirun", "libtool", "foo"];
    let words = "-c -o a.o a.cu a.f90 é.c - -- -l -L -I -D -x cu -Wl, -Wl,-( -Xlinker -Xcompiler -rdc -arch -arch=sm_é -gencode arch= \
        code=[ -code -O -std= -optf -dc -dlink -lib -h -s -é = , \" -gpu=cc99999 -arch=sm_999 --mode=link gcc -module -n -genv env rcs";
    let (words, bench, mut random) =
        (words.split(' ').collect::<Vec<_>>(), cuda("12.9"), fastrand::Rng::with_seed(1));
    let mut steps = 0;
    for _ in 0..3000 {
        let mut command = Arc::unwrap_or_clone(bench.command(programs[random.usize(..programs.len())]));
        command.words.extend(
            (0..random.usize(..8)).map(|_| crate::testing::written(words[random.usize(..words.len())])),
        );
        steps += bench
            .toolchain
            .interpret(&Arc::new(command), &Reader::new(&bench.files))
            .map_or(0, |found| found.steps.len());
    }
    assert!(steps > 500);
}

#[test]
fn a_wrapper_told_to_run_gxx_links_the_cxx_runtime() {
    let has_runtime = |bench: Bench, line| inputs(&bench.link(line).inputs).contains("-lstdc++");
    assert!(has_runtime(Bench::bare().with_variable("OMPI_CC", "g++"), "mpicc a.o"));
    assert!(has_runtime(Bench::bare(), "mpicc -cc=g++ a.o"));
    assert!(!has_runtime(Bench::bare(), "mpicc a.o"));
}

#[test]
fn gcc_refuses_the_flags_of_nvcc() {
    let refused = Some(("-arch=sm_80", FlagFaultKind::Rejected { corrected: None }));
    assert_eq!(fault(&Bench::bare(), "g++ -O2 -arch=sm_80 -c a.cpp"), refused);
    assert_eq!(fault(&Bench::bare(), "mpicxx -arch=sm_80 -c a.cpp"), None);
}
