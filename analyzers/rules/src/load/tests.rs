use forelink_fixture::Project;
use forelink_model::{FilePath, GpuCode, GpuTarget, Span};

use super::{gpu, not_found, opened};

fn flow() -> Project {
    Project::new(not_found::RULE.wrong)
}

#[test]
fn a_library_path_or_an_unread_script_may_lead_there() {
    for line in [
        "LD_LIBRARY_PATH=.:$LD_LIBRARY_PATH ./flow",
        "source /site/env.sh\n./flow",
        "LD_LIBRARY_PATH=$GRID_HOME ./flow",
    ] {
        let checked = flow().edit("build.sh", "./flow", line).check();
        assert!(checked.findings.is_empty(), "{line}: {checked:#?}");
    }
}

#[test]
fn a_library_without_a_soname_is_looked_for_by_the_path_that_the_link_was_given() {
    let project = flow().edit("build.sh", "-L. -lgrid", "./libgrid.so");
    assert!(project.check().findings.is_empty());
    let moved = project.edit("build.sh", "./flow", "mkdir run\ncd run\n../flow");
    assert!(moved.check().only(not_found::RULE.name).message.contains("no soname"));
}

#[test]
fn the_shell_swallows_origin_within_double_quotes() {
    let project = flow().edit("build.sh", "-o flow", "-Wl,-rpath,\"$ORIGIN/.\" -o flow");
    assert!(project.fixed().file("build.sh").contains("\"\\$ORIGIN/.\""));
}

#[test]
fn an_unloaded_module_takes_its_folder_along() {
    let module = "--- modules/grid.lua\nprepend_path(\"LD_LIBRARY_PATH\", \".\")\n";
    let project =
        flow().with(module).edit("build.sh", "./flow", "module use modules\nmodule load grid\n./flow");
    assert!(project.check().findings.is_empty());
    project.edit("build.sh", "./flow", "module purge\n./flow").check().only(not_found::RULE.name);
}

#[test]
fn ctypes_finds_only_c_names() {
    let project = Project::new(
        "--- build.sh\ng++ -shared -fPIC area.cpp -o libarea.so\n--- area.cpp\nint area() { return 1; }\n\
         --- use.py\nimport ctypes\nlib = ctypes.CDLL('./libarea.so')\nlib.area()\n",
    );
    assert!(project.check().only(opened::RULE.name).message.contains("extern \"C\""));
    project.edit("area.cpp", "int", "extern \"C\" int").check().assert_silent();
}

#[test]
fn ptx_runs_on_a_later_gpu_and_machine_code_does_not() {
    let project = Project::new(gpu::RULE.wrong).edit("job.slurm", "a100", "b200");
    project.check().assert_silent();
    project
        .edit("build.sh", "-arch=sm_90", "-gencode arch=compute_90,code=sm_90")
        .check()
        .only(gpu::RULE.name);
}

#[test]
fn the_fix_for_a_gpu_reaches_the_device_link_and_needs_a_toolkit_that_has_it() {
    let separate = "nvcc -arch=sm_90 -dc fill.cu\nnvcc -arch=sm_90 fill.o -o fill";
    let project =
        Project::new(gpu::RULE.wrong).edit("build.sh", "nvcc -arch=sm_90 fill.cu -o fill", separate);
    assert_eq!(project.fixed().file("build.sh").matches("code=sm_80").count(), 2);

    let too_old = project.edit("job.slurm", "a100", "v100").cuda_version("13.0");
    let checked = too_old.check();
    let finding = checked.only(gpu::RULE.name);
    assert!(finding.fixes.is_empty() && finding.notes[0].contains("cannot compile for sm_70"));
}

#[test]
fn srun_may_name_the_gpu_itself() {
    let project = Project::new(gpu::RULE.wrong).edit("job.slurm", "srun", "srun --gpus=h100:1");
    project.check().assert_silent();
    project.edit("job.slurm", "h100", "v100").check().only(gpu::RULE.name);
}

#[test]
fn a_binary_needs_code_for_one_of_the_machines_gpus() {
    let file = FilePath::new("/p/fill");
    let judged = |code, gpus: &[u16]| {
        let targets = [GpuTarget { architecture: Some(80), code, word: None }];
        let gpus: Vec<_> = gpus.iter().map(|&gpu| ("GPU".to_owned(), gpu)).collect();
        super::binary::no_code_for(file, &targets, &gpus, Span::at(file, 0)).map(|claim| claim.message)
    };
    assert_eq!(
        judged(GpuCode::Sass, &[90]).unwrap(),
        "this machine's GPU is sm_90, but fill is compiled for sm_80"
    );
    assert_eq!(
        [judged(GpuCode::Ptx, &[90]), judged(GpuCode::Sass, &[90, 86]), judged(GpuCode::Sass, &[])],
        [None, None, None]
    );
}

#[test]
fn cmake_gives_a_run_path_unless_a_setting_withholds_it() {
    let with = |setting: &str, after: &str| {
        Project::new(&format!(
            "--- CMakeLists.txt\ncmake_minimum_required(VERSION 3.22)\nproject(flow C)\n{setting}\n\
             add_library(grid SHARED grid.c)\nset_target_properties(grid PROPERTIES SOVERSION 2)\n\
             add_executable(flow main.c)\ntarget_link_libraries(flow grid)\nadd_test(NAME starts COMMAND flow)\n{after}\n\
             --- main.c\nint cells(void);\nint main(void) {{ return cells(); }}\n--- grid.c\nint cells(void) {{ return 0; }}\n"
        ))
        .check()
    };
    with("", "").assert_silent();
    for setting in ["SKIP_RPATH", "SKIP_BUILD_RPATH", "BUILD_WITH_INSTALL_RPATH"] {
        let checked = with(&format!("set(CMAKE_{setting} ON)"), "");
        let message = &checked.only(not_found::RULE.name).message;
        assert!(message.contains("libgrid.so.2") && message.contains(setting), "{message}");
    }

    with("set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)\nset(CMAKE_INSTALL_RPATH $ORIGIN)", "").assert_silent();
    for property in
        ["ENVIRONMENT LD_LIBRARY_PATH=", "ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:"]
    {
        let given = format!("set_tests_properties(starts PROPERTIES {property}$<TARGET_FILE_DIR:grid>)");
        with("set(CMAKE_SKIP_RPATH ON)", &given).assert_silent();
    }
}
