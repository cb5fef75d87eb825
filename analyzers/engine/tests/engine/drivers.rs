//! Every driver that forelink knows by name.

use std::collections::BTreeSet;

use forelink_fixture::Project;
use forelink_model::{Driver, Language, Vendor, Version};
use forelink_toolchain::{KnownDriver, known_drivers, runtime_libraries, support_libraries};

const SOURCES: &str = "\
--- hello.c
#include <stdio.h>
int main(void) { puts(\"hello\"); }
--- hello.cpp
#include <iostream>
int main() { std::cout << \"hello\"; }
--- hello.cu
__global__ void greet() {}
int main() { greet<<<1, 1>>>(); }
--- hello.f90
print *, 'hello'
end
--- calls_c.f90
interface
  subroutine tick(n) bind(c)
    integer :: n
  end subroutine
end interface
call tick(i)
print *, i
end
--- tick.c
void tick(int *n) { *n = 1; }
";

fn built_by(commands: &str) -> Project {
    Project::new(SOURCES).with(&format!("--- build.sh\n#!/bin/sh\n{commands}\n"))
}

fn hello_for(driver: KnownDriver) -> &'static str {
    match driver.language {
        Language::C => "hello.c",
        Language::Cxx | Language::Hip => "hello.cpp",
        Language::Cuda => "hello.cu",
        Language::Fortran => "hello.f90",
    }
}

#[test]
fn each_builds_hello_world_in_silence() {
    for driver in known_drivers() {
        let checked = built_by(&format!("{} {} -o hello", driver.name, hello_for(driver))).check();
        assert!(checked.findings.is_empty() && checked.links_checked == 1, "{}: {checked:#?}", driver.name);
    }
}

#[test]
fn each_fortran_driver_links_the_c_of_its_family() {
    for driver in known_drivers().filter(|driver| driver.language == Language::Fortran) {
        let c = known_drivers()
            .find(|other| other.family == driver.family && other.language == Language::C)
            .unwrap();
        let checked =
            built_by(&format!("{} -c tick.c\n{} calls_c.f90 tick.o -o mixed", c.name, driver.name)).check();
        assert!(checked.findings.is_empty() && checked.links_checked == 1, "{}: {checked:#?}", driver.name);
    }
}

#[test]
fn each_reports_a_name_that_nothing_defines() {
    for driver in known_drivers() {
        let text = match driver.language {
            Language::Fortran => "call unwritten\nend",
            _ => "void unwritten(void);\nint main(void) { unwritten(); }",
        };
        let project = built_by(&format!("{} {} -o hello", driver.name, hello_for(driver)));

        let checked = project.with(&format!("--- {}\n{text}\n", hello_for(driver))).check();
        let is_reported = checked.faults().iter().any(|seen| seen.message.contains("`unwritten`"));
        assert!(is_reported, "{}: {checked:#?}", driver.name);
    }
}

#[test]
fn an_unknown_compiler_is_a_gap_and_gets_no_verdict_of_gcc() {
    let checked = built_by("nagfor -O2 calls_c.f90 -o mixed").check();

    assert!(checked.findings.iter().all(|seen| seen.severity != "error"), "{checked:#?}");
    assert!(checked.gaps.iter().any(|gap| gap.contains("`nagfor` is not a compiler")), "{checked:#?}");
}

/// What every link has, and what Cray's wrappers add for MPI and LibSci, is left out.
#[test]
fn implicit_libraries_are_those_that_cmake_records() {
    // From CMake's Tests/RunCMake/ParseImplicitLinkInfo.
    let recorded = [
        (
            "cce",
            Language::C,
            "18.0",
            "dl dsmml stdc++ pgas-shmem quadmath modules fi craymath f u csup pthread atomic m",
        ),
        (
            "cce",
            Language::Fortran,
            "18.0",
            "dl dsmml stdc++ pgas-shmem quadmath modules fi craymath f u csup gfortran pthread m",
        ),
        ("nvhpc", Language::C, "21.1", "nvomp dl nvhpcatm atomic pthread nvcpumath nsnvc nvc m"),
        ("nvhpc", Language::Cxx, "21.1", "stdc++ nvomp dl nvhpcatm atomic pthread nvcpumath nsnvc nvc m"),
        (
            "nvhpc",
            Language::Fortran,
            "18.10",
            "pgf90rtl pgf90 pgf90_rpm1 pgf902 pgftnrtl pgmp numa pthread pgmath nspgc pgc rt m",
        ),
        ("intel-llvm", Language::C, "2023.2", "svml irng imf m irc dl irc_s"),
        ("intel-llvm", Language::Cxx, "2023.2", "svml irng stdc++ imf m irc dl irc_s"),
        ("intel-llvm", Language::Fortran, "2023.2", "ifport ifcoremt imf svml m ipgo irc pthread irc_s dl"),
        ("xl", Language::C, "16.1", "xlopt xl dl pthread m"),
        ("xl", Language::Cxx, "16.1", "xlopt xl ibmc++ stdc++ m dl pthread"),
        ("xl", Language::Fortran, "14.1", "xlf90 xlopt xlomp_ser xl xlfmath dl rt pthread m"),
        ("llvm", Language::Fortran, "15.0", "Fortran_main FortranRuntime FortranDecimal m"),
        ("llvm", Language::Fortran, "21.1", "flang_rt.runtime m"),
    ];

    for (family, language, version, libraries) in recorded {
        let version = version.parse::<Version>().ok();
        let (name, vendor) = (family.into(), Vendor::Unknown);
        let driver = Driver { name, vendor, family: family.into(), language, version, mpi: None, cuda: None };

        let predicted: BTreeSet<_> =
            runtime_libraries(&driver).into_iter().chain(support_libraries(&driver)).collect();
        assert_eq!(predicted, libraries.split(' ').collect(), "{family} for {language:?}");
    }
}
