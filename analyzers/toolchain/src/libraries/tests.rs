use std::os::unix::fs::symlink;
use std::sync::Arc;

use forelink_model::*;
use tempfile::TempDir;

use super::samples::{archive, device_object, object, shared};
use super::*;
use crate::testing::Bench;
use crate::{Site, ToolchainOptions};

/// A folder that holds a project in `p`, and whatever else is written to it.
struct Disk(TempDir);

impl Disk {
    fn new() -> Self {
        let disk = Self(tempfile::tempdir().unwrap());
        disk.write("p/Makefile", "");
        disk
    }

    fn path(&self, name: &str) -> FilePath {
        FilePath::from_path(&self.0.path().join(name))
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().as_path()).unwrap();
        std::fs::write(self.path(name).as_path(), bytes).unwrap();
    }

    /// A machine whose GCC, CUDA and MPICH are all in `site`.
    fn machine(&self) -> Bench {
        self.machine_with(ToolchainOptions::default())
    }

    fn machine_with(&self, options: ToolchainOptions) -> Bench {
        self.write("site/bin/gcc", "%{shared:-shared} 11.4.0\0");
        self.write(&format!("site/lib/gcc/{}/11/libgcc.a", crate::machine::MULTIARCH), archive(&[]));
        self.write("site/cuda/bin/nvcc", "");
        self.write("site/cuda/include/cuda_runtime_api.h", "#define CUDART_VERSION  11080\n");
        self.write("site/cuda/lib64/libcudart.so", shared(&["cudaMalloc", "cudaOnlyHere"], &[]));
        self.write(
            "site/bin/mpicc",
            "#!/bin/bash\nMPICH_VERSION=\"4.1.2\"\nCC=\"gcc\"\nlibdir=${prefix}/lib\n",
        );
        self.write("site/bin/mpiexec.hydra", "");
        symlink("mpiexec.hydra", self.path("site/bin/mpirun").as_path()).unwrap();
        let path = format!("{}:{}", self.path("site/bin"), self.path("site/cuda/bin"));
        Bench { folder: self.path("p"), ..Bench::new(options, &[("PATH", &path), ("API_TOKEN", "secret")]) }
    }

    fn saved(&self, profile: &str) -> Bench {
        let site = Some(Arc::new(Site::parse(profile).unwrap()));
        let options = ToolchainOptions { site, ..ToolchainOptions::default() };
        Bench { folder: self.path("p"), ..Bench::new(options, &[("PATH", "/usr/bin")]) }
    }

    fn bare(&self) -> Bench {
        Bench { folder: self.path("p"), ..Bench::bare() }
    }
}

/// What becomes of the last input that the user wrote.
fn resolve(bench: &Bench, line: &str) -> Resolution {
    let link = bench.link(line);
    bench.toolchain.resolve(
        link.inputs.iter().rfind(|input| input.word.is_some()).unwrap(),
        &link.search,
        &bench.command(line),
    )
}

fn found(bench: &Bench, line: &str) -> Arc<Library> {
    match resolve(bench, line) {
        Resolution::Found(library) => library,
        other => panic!("{line}: {other:?}"),
    }
}

fn has(library: &Library, name: &str) -> bool {
    library.find(Symbol::plain(name)).is_some()
}

fn cxx(name: &str, parameters: Option<&str>) -> Symbol {
    Symbol { name: name.into(), mangling: Mangling::Cxx(parameters.map(Name::from)) }
}

#[test]
fn an_archive_is_read_member_by_member() {
    let disk = Disk::new();
    let members = [
        ("a.o", object(&["a", "!b", "!_GLOBAL_OFFSET_TABLE_"])),
        ("m.mod", b"text".into()),
        ("b.o", object(&["?b", "_ZN3geo4areaEd"])),
    ];
    disk.write("p/libx.a", archive(&members));
    let library = found(&disk.bare(), "gcc -L. -lx");
    let b = library.find(Symbol::plain("b")).unwrap();
    assert_eq!((library.member_name(b.member).as_str(), b.binding), ("b.o", Binding::Weak));
    assert_eq!(*library.imports(0), [Import { symbol: Symbol::plain("b"), weak: false }]);
    let certainty = |parameters| library.find(cxx("geo::area", parameters)).map(|export| export.certainty);
    assert_eq!(
        [Some("(double)"), None, Some("(float)")].map(certainty),
        [Some(Certainty::Certain), Some(Certainty::Maybe), None]
    );
    assert!(!has(&library, "area"));
}

#[test]
fn scripts_and_needs_lead_to_other_libraries() {
    let disk = Disk::new();
    disk.write("p/libx.so", "GROUP ( libx.so.1 AS_NEEDED ( -ly ) )");
    disk.write("p/libx.so.1", shared(&["x"], &["liby.so", "libgone.so"]));
    disk.write("p/liby.so", shared(&["y"], &[]));
    disk.write("p/libloop.so", "INPUT(-lpool)");
    disk.write("p/libpool.so", "INPUT(-lloop)");
    let bench = disk.machine();
    let script = found(&bench, "gcc -L. -lx");
    assert_eq!(
        script.parts().iter().map(|part| (part.library.name.as_str(), part.as_needed)).collect::<Vec<_>>(),
        [("x", false), ("y", true)]
    );
    let needs = bench.toolchain.dependencies(&script.parts()[0].library);
    assert!(has(needs[0].as_ref().unwrap(), "y") && needs[1].is_none());
    assert!(matches!(resolve(&bench, "gcc -L. -lloop"), Resolution::Unknown(_)));
}

#[test]
fn a_rebuilt_library_outdates_the_toolchain() {
    let (disk, line) = (Disk::new(), "gcc libx.so");
    let bench = disk.bare();
    disk.write("p/libx.so", shared(&["old"], &[]));
    assert!(has(&found(&bench, line), "old"));
    disk.write("p/libx.so", shared(&["newer"], &[]));
    assert_eq!(bench.toolchain.paths_changed().len(), 1);
    assert!(has(&found(&disk.bare(), line), "newer"));
}

#[test]
fn device_symbols_come_from_fat_binaries() {
    let disk = Disk::new();
    disk.write(
        "p/libx.a",
        archive(&[("host.o", object(&["h"])), ("gpu.o", device_object(&["_Z3eosf", "!table", "!vprintf"]))]),
    );
    let expected = DeviceMember {
        member: 1,
        targets: vec![GpuTarget { architecture: Some(80), code: GpuCode::Sass, word: None }],
        definitions: vec![(cxx("eos", Some("(float)")), Binding::Strong)],
        needs: vec![Symbol::plain("table")],
        is_complete: true,
    };
    assert_eq!(found(&disk.bare(), "nvcc libx.a").device_members(), [expected]);
}

#[test]
fn what_an_unfound_library_means_depends_on_the_machine() {
    let disk = Disk::new();
    let (machine, bare) = (disk.machine(), disk.bare());
    assert!(matches!(resolve(&machine, "gcc a.o -lnosuch"), Resolution::NotFound));
    assert!(matches!(resolve(&machine, "gcc a.o -L/absent -lnosuch"), Resolution::Unknown(_)));
    assert!(matches!(resolve(&bare, "gcc a.o -lnosuch"), Resolution::Unknown(_)));
    assert!(matches!(
        resolve(&machine, "gcc a.o -lcudart"),
        Resolution::Elsewhere { absent_folder: None, .. }
    ));
    assert!(matches!(
        resolve(&machine, "gcc a.o -L/absent -lcudart"),
        Resolution::Elsewhere { absent_folder: Some(_), .. }
    ));
    assert!(matches!(resolve(&machine, "gcc a.o -lnvToolsExt"), Resolution::NotFound));
    assert!(found(&bare, "gcc a.o -lcudart").is_stand_in);
    let with_module = machine.with_modules(&["tools"]);
    assert!(matches!(resolve(&with_module, "gcc a.o -lnosuch"), Resolution::Unknown(_)));
    assert!(found(&with_module, "gcc a.o -lcudart").is_stand_in);
}

#[test]
fn the_build_machine_gets_no_stand_in_for_a_library_that_it_lacks() {
    let (disk, other_disk) = (Disk::new(), Disk::new());
    let laptop = other_disk.machine();
    let here = disk.machine_with(ToolchainOptions { here: true, ..ToolchainOptions::default() });
    for line in ["gcc a.o -lcutensor", "gcc a.o -L/absent -lcutensor"] {
        assert!(found(&laptop, line).is_stand_in);
        assert!(matches!(resolve(&here, line), Resolution::NotFound), "{line}");
    }

    assert!(matches!(resolve(&here, "gcc a.o -Lunbuilt -lcutensor"), Resolution::Unknown(_)));
    assert!(found(&here.with_modules(&["tools"]), "gcc a.o -lcutensor").is_stand_in);
}

#[test]
fn the_catalog_names_the_library_of_a_symbol() {
    let bench = Bench::bare();
    let best = |symbol, line| {
        bench
            .toolchain
            .providers(symbol, bench.link(line).driver.mpi.as_ref())
            .first()
            .map(|provider| provider.name.as_str())
    };
    let cases = [
        ("exp", "m"),
        ("ldexp", "c"),
        ("cublasCreate_v2", "cublas"),
        ("cuInit", "cuda"),
        ("dgesv_", "lapack"),
        ("fftwf_execute", "fftw3f"),
        ("_gfortran_st_write", "gfortran"),
        ("GOMP_parallel", "gomp"),
        ("__netcdf_MOD_nf90_open", "netcdff"),
        ("H5Fopen", "hdf5"),
        ("ompi_mpi_cxx_op_intercept", "mpi_cxx"),
        ("mpi_init__", "mpi_mpifh"),
        ("mpi_init_f08_", "mpi_usempif08"),
    ];
    for (symbol, library) in cases {
        assert_eq!(best(Symbol::plain(symbol), "mpicc.openmpi a.o"), Some(library), "{symbol}");
    }
    assert_eq!(best(Symbol::plain("mpi_init_"), "mpicc.mpich a.o"), Some("mpifort"));
    assert_eq!(best(cxx("operator new", None), "gcc a.o"), Some("stdc++"));
    assert_eq!(best(Symbol::plain("cudaMyHelper"), "gcc a.o"), None);
    assert!(
        has(&found(&bench, "gcc -lmpi"), "ompi_mpi_comm_world")
            && !has(&found(&bench, "gcc -lmpich"), "ompi_mpi_comm_world")
    );
}

#[test]
fn a_site_profile_answers_as_its_machine_did() {
    let disk = Disk::new();
    disk.write(
        "site/lib/libsolver.a",
        archive(&[("gpu.o", device_object(&["step"])), ("a.o", object(&["solve", "!dgemm_"]))]),
    );
    disk.write("site/lib/libunused.so", shared(&[], &[]));
    let machine = disk.machine();
    let runtime = format!("gcc a.o -L{} -lcudart", disk.path("site/cuda/lib64"));
    let answers = |bench: &Bench| {
        let (solver, cudart, link) =
            (found(bench, "gcc a.o -lsolver"), found(bench, &runtime), bench.link("mpicc a.o"));
        let symbols = ["cudaMalloc", "cudaOnlyHere", "cudaFree"].map(|name| has(&cudart, name));
        let is_missing = matches!(resolve(bench, "gcc a.o -lnosuch"), Resolution::NotFound);
        (
            link.driver,
            link.inputs[0].mode,
            solver.imports(1),
            solver.device_members().to_vec(),
            symbols,
            is_missing,
        )
    };
    let expected = answers(&machine);
    assert_eq!((expected.4, expected.5), ([true, true, false], true));
    assert_eq!(machine.toolchain.describe(), "CUDA 11.8, GCC 11.4, MPICH 4.1");
    let text = machine.toolchain.render_site("hpc", disk.path("p"), &[]);
    assert!(!text.contains("secret"));
    std::fs::remove_dir_all(disk.path("site").as_path()).unwrap();

    let saved = disk.saved(&text);
    assert_eq!(answers(&saved), expected);
    assert_eq!(saved.toolchain.describe(), "site hpc: CUDA 11.8, GCC 11.4, MPICH 4.1");
    assert!(
        matches!(resolve(&saved, "gcc a.o -lunused"), Resolution::Unknown(gap) if gap.message.contains("--save-site"))
    );
    assert!(Site::parse(&text.replace("format = 1", "format = 2")).unwrap_err().contains("upgrade forelink"));
    assert!(Site::parse("name = 3").is_err());
}

#[test]
fn a_profile_leaves_out_only_what_it_can_restore() {
    let disk = Disk::new();
    let names = ["MPI_Init", "PMPI_Init", "MPIX_Query", "ompi_mpi_int", "ompi_mpi_comm_world"];
    disk.write("site/lib/libmpi.so", shared(&names, &[]));
    disk.write("site/lib/libmpich.so", shared(&names[..2], &[]));
    let machine = disk.machine();
    let answers = |bench: &Bench| {
        let asked = names.into_iter().chain(["MPI_Send", "PMPI_Send"]);
        asked
            .map(|name| ["gcc -lmpi", "gcc -lmpich"].map(|line| has(&found(bench, line), name)))
            .collect::<Vec<_>>()
    };
    let expected = answers(&machine);
    let text = machine.toolchain.render_site("hpc", disk.path("p"), &[]);
    assert!(!text.contains("PMPI_Init") && !text.contains("ompi_mpi_comm_world"));
    assert_eq!(answers(&disk.saved(&text)), expected);
}

#[test]
fn no_damage_to_a_binary_panics() {
    let disk = Disk::new();
    let gpu = device_object(&["_ZN3geo3eosEf", "!x"]);
    let originals = [
        shared(&["a", "?_ZN1a1bEPKc"], &["libc.so.6"]),
        archive(&[("a.o", object(&["a"])), ("gpu.o", gpu.clone())]),
        gpu,
    ];
    let (mut random, mut read, mut refused) = (fastrand::Rng::with_seed(1), 0, 0);
    for _ in 0..800 {
        let mut bytes = originals[random.usize(..originals.len())].clone();
        for _ in 0..random.usize(1..6) {
            let at = random.usize(..bytes.len());
            bytes[at] = [0, 0xff, 0x7f, random.u8(..)][random.usize(..4)];
        }
        bytes.truncate(if random.u8(..4) == 0 { random.usize(..bytes.len()) } else { usize::MAX });
        disk.write("p/libx.a", bytes);
        let Ok(library) = disk.bare().toolchain.open(disk.path("p/libx.a"), disk.path("p")) else {
            refused += 1;
            continue;
        };
        (0..library.member_count())
            .for_each(|member| drop((library.exports(member), library.imports(member))));
        library.find(cxx("a::b", None));
        library.device_members();
        read += 1;
    }
    assert!(read > 100 && refused > 100, "{read} read, {refused} refused");
}
