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
fn what_an_unsure_exit_of_cmake_may_skip_is_in_doubt() {
    let severity = |body: &str| {
        let lists = format!(
            "{LISTS}{PROBE}\nset(L m)\n{}\ntarget_link_libraries(app ${{L}})\n",
            body.replace("; ", "\n")
        );
        Project::new(&format!("{NEEDS_LIBM}{lists}")).check().find("link/missing-library").severity
    };

    let in_doubt = [
        "function(f); if(UNIX); if(NOT X); return(); endif(); endif(); set(L c PARENT_SCOPE); endfunction(); f()",
        "function(f); if(NOT X); if(UNIX); return(); endif(); endif(); set(L c PARENT_SCOPE); endfunction(); f()",
        "macro(g); if(NOT X); return(); endif(); endmacro(); function(f); g(); set(L c PARENT_SCOPE); endfunction(); f()",
        "function(f); foreach(a 1); if(NOT X); return(); endif(); endforeach(); set(L c PARENT_SCOPE); endfunction(); f()",
        "foreach(a 1); if(NOT X); continue(); endif(); set(L c); endforeach()",
        "foreach(a 1 2); if(a EQUAL 2); set(L c); elseif(NOT X); break(); endif(); endforeach()",
        "set(L c); foreach(a 1 2); if(a EQUAL 2); set(L m); endif(); if(X); break(); endif(); endforeach()",
    ];
    for body in in_doubt {
        assert_eq!(severity(body), "info", "{body}");
    }

    let beyond_its_reach = [
        "function(f); if(NOT X); return(); endif(); endfunction(); f(); set(L c)",
        "foreach(a 1 2); if(NOT X); break(); endif(); endforeach(); set(L c)",
    ];
    for body in beyond_its_reach {
        assert_eq!(severity(body), "error", "{body}");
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
