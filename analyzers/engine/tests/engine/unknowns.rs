//! What cannot be known lowers the findings that it could change, and the summary says what was not read.

use forelink_fixture::Project;

const NEEDS_LIBM: &str = "--- main.c\n#include <math.h>\nint main(int n, char **v) { return cos(n); }\n";
const LISTS: &str = "--- CMakeLists.txt\nproject(p C)\nadd_executable(app main.c)\n";
const PROBE: &str =
    "execute_process(COMMAND ./probe OUTPUT_VARIABLE X OUTPUT_FILE ${CMAKE_BINARY_DIR}/x.cmake)";

#[test]
fn a_library_that_unknown_text_may_add_is_no_error() {
    let link = "gcc main.c -o app";
    let builds = [
        format!("--- build.sh\n./probe || L=-lm\n{link} $L\n"),
        format!("--- build.sh\nL=\neval \"$(./probe)\"\n{link} $L\n"),
        format!("--- build.sh\n./probe > env.inc\n. ./env.inc\n{link} $L\n"),
        format!("--- Makefile\n$(eval $(shell ./probe))\napp:\n\t{link} $(L)\n"),
        format!("{LISTS}{PROBE}\ninclude(${{CMAKE_BINARY_DIR}}/x.cmake)\n"),
        format!("{LISTS}{PROBE}\nif(X)\nreturn()\nendif()\ntarget_link_libraries(app m)\n"),
        format!(
            "{LISTS}check_c_source_runs(\"int main(){{}}\" OK)\nif(NOT OK)\ntarget_link_libraries(app m)\nendif()\n"
        ),
    ];

    for build in builds {
        let checked = Project::new(&format!("{NEEDS_LIBM}{build}")).check();
        assert_eq!(checked.find("link/missing-library").severity, "info", "{build}");
    }
}

#[test]
fn a_guard_on_the_size_of_a_plain_type_hides_no_call() {
    let project = |size| {
        let main =
            format!("int f(void);\nint main(void) {{ if (sizeof(long) != {size}) return 1; return f(); }}");
        Project::new(&format!("--- build.sh\ngcc main.c\n--- main.c\n{main}\n"))
    };

    assert_eq!(project(8).check().only("link/undefined-symbol").severity, "error");
    project(4).check().assert_clean();
}
