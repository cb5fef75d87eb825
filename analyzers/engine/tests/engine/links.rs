//! Paths that pass through symbolic links.

use std::sync::Arc;

use forelink_engine::{Analysis, Control, Options, Safety, Workspace};
use forelink_fixture::Project;
use forelink_model::FilePath;

/// Each link is its name, then its target.
fn with_links(files: &str, links: &[(&str, &str)], look: impl FnOnce(&Arc<Analysis>)) {
    let folder = tempfile::Builder::new().prefix("project").tempdir().expect("a temporary folder");
    Project::new(files).write_to(folder.path());
    for (name, target) in links {
        std::os::unix::fs::symlink(target, folder.path().join(name)).expect("a link");
    }

    let options = Options { no_probe: true, ..Options::default() };
    let mut workspace = Workspace::new(FilePath::from_path(folder.path()).real(), options);
    look(&workspace.analyse(&Control::default()).expect("an analysis"));
}

#[track_caller]
fn assert_one_clean_link(files: &str, links: &[(&str, &str)]) {
    with_links(files, links, |analysis| {
        let messages: Vec<_> = analysis.diagnostics.iter().map(|it| &it.finding.message).collect();
        assert!(messages.is_empty() && analysis.gaps.is_empty(), "{messages:?} {:?}", analysis.gaps);
        assert_eq!(analysis.summary().links_complete, 1);
    });
}

#[test]
fn a_sub_make_in_a_linked_folder_includes_from_above_its_target_and_is_one_build() {
    let files = "\
--- Makefile
all:
\t$(MAKE) -C src
--- make.inc
LIBS =
--- v1/make.inc
LIBS = -lm
--- v1/src/Makefile
include ../make.inc
app: main.o
\tgcc -o $@ $^ $(LIBS)
--- v1/src/main.c
#include <math.h>
int main(int n, char **words) { return cos(n); }
";
    assert_one_clean_link(files, &[("src", "v1/src")]);
}

#[test]
fn a_header_in_a_linked_folder_includes_from_above_its_target_and_is_read_once() {
    let files = r#"--- build.sh
gcc -Iinc main.c -o app
--- main.c
#include "a.h"
#include "v/inc/a.h"
int main(void) { return START(); }
--- v/inc/a.h
#pragma once
#ifdef START
#undef START
#define START absent
int absent(void);
#else
#include "../config.h"
#endif
--- v/config.h
#define START() 0
"#;
    assert_one_clean_link(files, &[("inc", "v/inc")]);
}

#[test]
fn an_object_is_linked_by_another_name_and_cd_goes_back_the_way_it_came() {
    let files = "\
--- build.sh
cd out
gcc -c part.c
cd ..
gcc main.c deep/out/part.o -o app
--- main.c
int part(void);
int main(void) { return part(); }
--- deep/out/part.c
int part(void) { return 0; }
";
    assert_one_clean_link(files, &[("out", "deep/out")]);
}

#[test]
fn cmake_cuts_a_parent_from_the_text() {
    let files = "\
--- CMakeLists.txt
project(app C)
add_executable(app src/../main.c)
--- main.c
int main(void) { return 0; }
--- v1/src/NOTES
";
    assert_one_clean_link(files, &[("src", "v1/src")]);
}

#[test]
fn a_file_with_two_names_is_fixed_once() {
    let files = "\
--- a/Makefile
LIBS = -ldl
app: main.o
\tgcc -o $@ $^ $(LIBS)
--- a/main.c
#include <math.h>
int main(int n, char **words) { return cos(n); }
--- b/NOTES
";
    with_links(files, &[("b/Makefile", "../a/Makefile"), ("b/main.c", "../a/main.c")], |analysis| {
        assert_eq!(analysis.summary().links_checked, 2);
        let repair =
            analysis.repair(Safety::SafeOnly, forelink_engine::Effort::Full, &Control::default()).unwrap();
        assert!(repair.remaining.diagnostics.is_empty());
        let counts: Vec<_> =
            repair.changes.iter().map(|it| it.after.as_str().matches("-lm").count()).collect();
        assert_eq!(counts, [1]);
    });
}
