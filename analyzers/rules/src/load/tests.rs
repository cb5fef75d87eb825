use forelink_fixture::Project;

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
