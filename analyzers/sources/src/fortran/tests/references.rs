//! Which symbols a source defines and refers to.

use forelink_model::{Binding, SourceFault, Underscores, Vendor};

use super::{Build, compile, defined, listed, referenced};

const NAMES: &str =
    "module Mo\ninteger v\ncontains\nsubroutine My_Sub\nend\nend\nsubroutine Ext_One\ncommon /Blk/ x\nend\n";

#[test]
fn each_compiler_has_its_own_mangling() {
    for (vendor, expected) in [
        (Vendor::Gnu, "__mo_MOD_v __mo_MOD_my_sub blk_ ext_one_"),
        (Vendor::Llvm, "_QMmoEv _QMmoPmy_sub blk_ ext_one_"),
        (Vendor::Intel, "mo_mp_v_ mo_mp_my_sub_ blk_ ext_one_"),
        (Vendor::NvHpc, "mo_my_sub_ blk_ ext_one_"),
    ] {
        assert_eq!(defined(&Build::new().flags(|config| config.vendor = vendor).compile(NAMES)), expected);
    }
    let second = Build::new().flags(|config| config.fortran.underscores = Underscores::Second).compile(NAMES);
    assert!(defined(&second).ends_with("my_sub blk_ ext_one__"));
}

#[test]
fn labels_are_constant_expressions() {
    let object = compile(
        "module m\ncharacter(*), parameter :: p = 'Lib'\ninteger, bind(C) :: Count\ncontains
        subroutine a() bind(C, name=' '//p//'_A ')\nend\nsubroutine B() bind(C)\nend\nsubroutine c() bind(C, name='')\nend\nend\n",
    );
    assert_eq!(defined(&object), "count Lib_A b __m_MOD_c");
    assert_eq!(object.definitions[0].binding, Binding::Common);
}

#[test]
fn private_variables_and_constant_arrays_have_symbols() {
    let object = compile("module m\ninteger, private :: p\ninteger, parameter :: n = 1, a(1) = [1]\nend\n");
    assert_eq!(defined(&object), "__m_MOD_p __m_MOD_a");
}

#[test]
fn entries_block_data_and_programs_are_symbols() {
    let object = compile(
        "subroutine s\nentry e(x)\nend\nblock data bd\ncommon /c/ x\ncommon y\ndata x /1/\nend\nprint *\nend\n",
    );
    assert_eq!(defined(&object), "s_ e_ c_ __BLNK__ bd_ main");
    assert_eq!(object.definitions[2].binding, Binding::Strong);
}

#[test]
fn only_externals_are_references() {
    let object = compile(
        "subroutine s(dummy, text)\ncharacter(8) text\nreal a(2), sqrt\nexternal unused, passed, erf\nsquare(x) = x * x
        a(1) = square(dummy(sqrt(a(2)))) + erf(1.) + len(text(1:2))\ncall cpu_time(t)\ncall time(passed)\nend\n",
    );
    assert_eq!(referenced(&object), "erf_ time_ passed_");
}

#[test]
fn calls_that_cannot_run_are_dropped() {
    let object = compile(
        "logical, parameter :: gpu = .false.\ninteger, parameter :: n = 2\nif (gpu .and. x > 0) call a
        if (n == 1) then\ncall b\nelse if (n == 2) then\ncall c\nelse\ncall d\nend if\ngoto 10\ncall e\n10 call f
        if (.not. gpu) stop\ndo i = 1, 2\nend do\ncall g\ncontains\nsubroutine unused\ncall h\nend\nend\n",
    );
    assert_eq!(referenced(&object), "c_ f_");
}

#[test]
fn a_branch_that_returns_does_not_end_the_others() {
    let object = compile(
        "subroutine s(i)\nif (i > 0) then\nreturn\nelse if (f(i) > 0) then\ncall a\nreturn\nend if\ncall b\nend\n",
    );
    assert_eq!(referenced(&object), "f_ a_ b_");
}

#[test]
fn the_optimiser_may_drop_more() {
    let source = "module m\nprivate\npublic s\ncontains\nsubroutine idle\ncall a\nend\nsubroutine s\nlogical on\non = .false.\nif (on) call b\ncall c\nend\nend\n";
    assert_eq!(referenced(&compile(source)), "a_ b_ c_");
    let optimised = Build::new().flags(|config| config.optimisation = 2).compile(source);
    assert_eq!((defined(&optimised), referenced(&optimised)), ("__m_MOD_s".into(), "a_? b_? c_".into()));
}

const SHAPES: &str = "module shapes\nprivate\npublic grow, box, total, operator(+)\ninteger total
    type box\nreal w\ncontains\nprocedure :: area => box_area\nend type
    interface grow\nmodule procedure grow_one, grow_all\nend interface\ninterface operator(+)\nmodule procedure join\nend interface
    contains\nsubroutine grow_one(x)\nend\nsubroutine grow_all(x)\nreal x(:)\nend\nfunction box_area(b)\nclass(box) b\nend
    type(box) function join(a, b)\ntype(box), intent(in) :: a, b\nend\nend\nmodule all\nuse shapes\nend\n";

#[test]
fn generics_renames_operators_and_bindings_lead_to_their_procedures() {
    let mut build = Build::new().after(SHAPES);
    let object = build.compile("use all, bigger => grow\ntype(box) b\nreal v(2)\ncall bigger(x=v)\nb = b + b\ntotal = b%area()\ncall grow\nend\n");
    assert_eq!(
        referenced(&object),
        "__shapes_MOD_grow_all __shapes_MOD_join __shapes_MOD_total __shapes_MOD_box_area grow_"
    );
    assert!(defined(&compile(SHAPES)).contains("grow_one __shapes_MOD_grow_all __shapes_MOD_box_area"));
}

#[test]
fn a_submodule_defines_what_its_parent_declares() {
    let mut build = Build::new()
        .after("module m\ninterface\nmodule subroutine s(a)\nreal a(2)\nend\nend interface\nend\n");
    let object = build.compile("submodule (m) kid\ncontains\nmodule procedure s\na(1) = 0\ncall own\nend procedure\nsubroutine own\nend\nend\n");
    assert_eq!((defined(&object), referenced(&object)), ("__m_MOD_s __m.kid_MOD_own".into(), String::new()));
}

#[test]
fn an_unknown_module_spoils_only_the_names_that_it_could_supply() {
    assert_eq!(referenced(&compile("use gone, only: a\ncall a\ncall b\nend\n")), "b_");
    let object = compile("use gone\nexternal b\ncall a\ncall b\nend\n");
    assert_eq!((referenced(&object).as_str(), object.missing_modules.len()), ("b_", 1));
}

#[test]
fn constructs_have_names_of_their_own() {
    let object = compile(
        "real v(2)\nassociate (w => v)\nx = w(1)\nend associate\nblock\nreal u(2)\nx = u(1)\nend block\nx = u(2)\nend\n",
    );
    assert_eq!(referenced(&object), "u_");
}

#[test]
fn library_modules_are_known_without_their_files() {
    let object =
        compile("use mpi_f08\nuse omp_lib\ncall MPI_Init()\ni = omp_get_thread_num()\ncall own\nend\n");
    assert_eq!(referenced(&object), "mpi_init_f08_ omp_get_thread_num_ own_");
    assert!(object.blind_spots.is_empty());
}

#[test]
fn the_runtime_and_libm_are_needed_only_for_what_they_do() {
    assert_eq!(listed(&compile("subroutine s(a)\nreal a(3)\na = a + sqrt(a) * exp(1.)\nend\n"), true), "");
    let source = "subroutine s(x)\nreal(8) x\nprint *, exp(x)\n!$omp parallel\n!$omp end parallel\nend\n";
    assert_eq!(
        listed(&Build::new().flags(|config| config.openmp = true).compile(source), true),
        "_gfortran_st_write exp GOMP_parallel"
    );
}

#[test]
fn device_code_has_definitions_and_needs() {
    let mut build = Build::new().flags(|config| (config.vendor, config.openacc) = (Vendor::NvHpc, true));
    let object = build.compile(
        "subroutine near\n!$acc routine seq\nend\nsubroutine s\n!$acc parallel loop\ndo i = 1, 2\ncall near\ncall far\nend do\ncall host\nend\n",
    );
    assert_eq!(
        object.device.definitions.iter().map(|it| it.symbol.to_string()).collect::<Vec<_>>(),
        ["near_"]
    );
    assert_eq!(object.device.needs.iter().map(|it| it.symbol.to_string()).collect::<Vec<_>>(), ["far_"]);
    assert_eq!(referenced(&object), "far_ host_");
}

/// Each outcome is that of gfortran 12.
#[test]
fn calls_are_compared_as_gfortran_compares_them() {
    for (first, second, expected) in [
        (
            "i",
            "r",
            "Type mismatch between actual argument at (1) and actual argument at (2) (REAL(4)/INTEGER(4))",
        ),
        ("i", "1_8", "(INTEGER(8)/INTEGER(4))"),
        ("i", "v", "(scalar and rank-1)"),
        ("v", "v(1) + 1", "(rank-1 and scalar)"),
        ("v", "p(1)", "Element of assumed-shape or pointer array"),
        ("i", "i, i", "More actual than formal"),
        ("i, i", "i", "Missing actual argument for argument ‘_formal_1’"),
        ("i", "v(1)", ""),
        ("v(1)", "v", ""),
        ("v", "m", ""),
        ("c", "'a'", ""),
        ("'a'", "c", ""),
        ("i", "MPI_IN_PLACE", ""),
    ] {
        let declarations =
            "include 'mpif.h'\ninteger v(3), m(2, 2)\ninteger, pointer :: p(:)\ncharacter(3) c(2)";
        let object = compile(&format!(
            "{declarations}\ncall MPI_Send({first})\nif (.false.) call MPI_Send({second})\nend\n"
        ));
        match object.faults.as_slice() {
            [SourceFault::ArgumentMismatch { toolchain_says, .. }] if !expected.is_empty() => {
                assert!(toolchain_says.contains(expected), "{toolchain_says}");
            }
            faults => assert!(faults.is_empty() && expected.is_empty(), "{first} | {second}: {faults:?}"),
        }
    }
}
