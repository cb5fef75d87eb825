//! What a real configure step or build leaves behind outranks the prediction.

use forelink_tests::Scratch;

const PROGRAM: &str = "\
--- libraries
#!/usr/bin/perl
print '-ldl';
--- main.c
#include <math.h>
int main(int count, char **words) { return cbrt(count) > 2; }
";

#[test]
fn a_configured_folder_settles_a_gap_and_the_fix_lands_in_the_build_file() {
    let lists = "--- CMakeLists.txt\ncmake_minimum_required(VERSION 3.18)\nproject(p C)\n\
        execute_process(COMMAND perl ${CMAKE_SOURCE_DIR}/libraries OUTPUT_VARIABLE MORE)\n\
        add_executable(app main.c)\ntarget_link_libraries(app ${MORE})\n";
    let meson = "--- meson.build\nproject('p', 'c')\n\
        more = run_command('perl', 'libraries', check: true).stdout()\nexecutable('app', 'main.c', link_args: more)\n";

    for (file, configure, build) in [
        (lists, "cmake -B cpu -DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "cmake --build cpu"),
        (meson, "meson setup cpu", "ninja -C cpu"),
    ] {
        let scratch = Scratch::with_files(&format!("{file}{PROGRAM}"));
        assert!(scratch.forelink(&["--check"]).stdout.contains("gap["));

        scratch.must(configure);
        let report = scratch.forelink(&["--check", "--format", "concise"]).stdout;
        assert!(report.contains("error[link/missing-library]") && !report.contains("gap"), "{report}");
        assert!(report.contains("1 compile and 1 link"), "{report}");

        scratch.forelink(&["--check", "--fix"]);
        scratch.must(build);
    }
}

#[test]
fn a_fresh_object_or_archive_stands_in_for_a_source_that_cannot_be_read() {
    let scratch = Scratch::with_files(
        "--- Makefile\napp: main.o libroot.a\n\tgcc -o $@ $^\nlibroot.a: root.o\n\tar rcs $@ $^\n\
         root.c: root.pl\n\tperl $< > $@\n\
         --- root.pl\nprint 'double cbrt(double); double root(double x) { return cbrt(x); }';\n\
         --- main.c\ndouble root(double);\nint main(int count, char **words) { return root(count) > 2; }\n",
    );
    let finds_the_fault = || {
        let report = scratch.forelink(&["--check", "--format", "concise"]).stdout;
        report.contains("error[link/missing-library]") && report.contains("cbrt")
    };
    assert!(!finds_the_fault());

    scratch.must("make libroot.a && rm root.c");
    assert!(finds_the_fault());
    scratch.must("rm root.o");
    assert!(finds_the_fault());
    scratch.must("touch -d '1 minute' root.pl");
    assert!(!finds_the_fault());
}
