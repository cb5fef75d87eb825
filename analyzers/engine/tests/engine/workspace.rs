use std::sync::Arc;

use forelink_engine::{Analysis, Control, Error, Options, Workspace};
use forelink_fixture::Project;
use forelink_model::{FilePath, Text};

use crate::MISSING_LIBM;

struct Open {
    folder: tempfile::TempDir,
    workspace: Workspace,
}

impl Open {
    fn new(files: &str, path: &str) -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        Project::new(files).write_to(folder.path());
        let options = Options { no_probe: true, ..Options::default() };
        Self { workspace: Workspace::new(FilePath::from_path(folder.path()).join(path), options), folder }
    }

    fn type_in(&mut self, file: &str, text: &str) {
        self.workspace
            .set_buffer(FilePath::from_path(self.folder.path()).join(file), Arc::new(Text::new(text)));
    }

    fn analyse(&mut self) -> Arc<Analysis> {
        self.workspace.analyse(&Control::default()).expect("an analysis")
    }
}

const KINDS: &str = "\
--- build.sh
#!/bin/sh
gcc -c twice.c
gfortran -c kinds.f90 main.f90
gfortran -o app kinds.o main.o twice.o
--- twice.c
void twice_(double *x) { *x *= 2; }
--- kinds.f90
module kinds
  integer, parameter :: wp = 8
end module
--- main.f90
use kinds
real(wp) :: x
call twice(x)
end
";

#[test]
fn an_edit_redoes_its_readers_and_no_others() {
    let mut open = Open::new(KINDS, ".");
    let before = open.analyse();
    assert!(before.diagnostics.is_empty());
    open.type_in("kinds.f90", "module kinds\n  integer, parameter :: wp = 4\nend module\n");
    let after = open.analyse();
    assert_eq!(after.diagnostics.len(), 1);
    let pairs = before.builds[0].objects.iter().zip(after.builds[0].objects.iter());
    let kept = pairs
        .filter(|((_, old), (_, new))| Arc::ptr_eq(old, new))
        .map(|((_, old), _)| old.source.file_name());
    assert_eq!(kept.collect::<Vec<_>>(), ["twice.c"]);
}

#[test]
fn a_finding_follows_its_line() {
    let mut open = Open::new(MISSING_LIBM, ".");
    let before = open.analyse();
    let span = before.diagnostics[0].finding.span;
    open.type_in("main.c", &format!("\n\n{}", before.files.read(span.file).unwrap().as_str()));
    assert_eq!(open.analyse().diagnostics[0].finding.span.start, span.start + 2);
}

#[test]
fn a_link_with_a_gap_notices_a_source_that_was_left_out() {
    let files = "--- Makefile\napp: main.o\n\tgcc -o $@ $^ -lunheard\n\
                 --- main.c\nvoid tick(void);\nint main(void) { tick(); }\n--- tick.c\n";
    let mut open = Open::new(files, ".");
    assert!(open.analyse().diagnostics.is_empty());
    open.type_in("tick.c", "void tick(void) {}\n");
    assert_eq!(open.analyse().diagnostics[0].finding.rule.name, "link/left-out");
}

#[test]
fn a_cancelled_analysis_loses_no_change() {
    let mut open = Open::new(MISSING_LIBM, ".");
    assert_eq!(open.analyse().diagnostics.len(), 1);
    open.type_in("main.c", "int main(void) { return 0; }\n");
    let cancelled = Control::default();
    cancelled.cancel();
    assert_eq!(open.workspace.analyse(&cancelled).err(), Some(Error::Cancelled));
    assert!(open.analyse().diagnostics.is_empty());
}

#[test]
fn a_file_is_checked_in_its_build_and_hears_only_of_itself() {
    let files = format!("{MISSING_LIBM}--- src/other.c\nint other;\n");
    assert_eq!(Open::new(&files, "main.c").analyse().diagnostics.len(), 1);
    let other = Open::new(&files, "src/other.c").analyse();
    assert_eq!((other.summary().links_checked, other.diagnostics.len()), (1, 0));
}

#[test]
fn modules_of_one_name_are_told_apart_by_their_folders() {
    let script = "mkdir single double\ngcc -c twice.c\n\
        gfortran -J single -DWP=4 -c kinds.F90 -o single.o\ngfortran -J double -DWP=8 -c kinds.F90 -o double.o\n\
        gfortran -I FOLDER -o app main.f90 twice.o";
    let faults = |folder: &str| {
        let files = format!(
            "--- build.sh\n#!/bin/sh\n{}\n--- kinds.F90\nmodule kinds\ninteger, parameter :: wp = WP\nend module\n",
            script.replace("FOLDER", folder)
        );
        Project::new(KINDS).with(&files).check().faults().len()
    };
    assert_eq!((faults("single"), faults("double")), (1, 0));
}
