//! The editor says nothing in these tests: the server must notice by itself.

use std::fs;

use crate::UNDEFINED;
use crate::folder::Folder;
use forelink_tests::lsp::Editor;

const LACKS_HELPER: &[&str] = &["main.c:2 link/undefined-symbol"];
const HELPER: &str = "--- src/helper.c\nint helper(void) { return 0; }\n";

#[test]
fn files_and_folders_come_and_go() {
    let folder = Folder::with(UNDEFINED);
    let mut editor = Editor::on(&folder);
    // The second time, the folder is a new one under an old name.
    for _ in 0..2 {
        editor.expect(LACKS_HELPER);
        folder.write(HELPER);
        editor.expect(&[]);
        folder.write(&HELPER.replace("int helper", "int other"));
        editor.expect(LACKS_HELPER);
        folder.write(HELPER);
        editor.expect(&[]);
        fs::remove_dir_all(folder.path("src")).unwrap();
    }
    editor.expect(LACKS_HELPER);
    fs::remove_file(folder.path("main.c")).unwrap();
    editor.wait_until("the deleted file has no diagnostics", |it| !it.diagnostics.contains_key("main.c"));
}

#[test]
fn a_change_behind_a_symbolic_link_counts() {
    let folder = Folder::with(&UNDEFINED.replace("--- ", "--- project/"));
    folder.write(HELPER);
    std::os::unix::fs::symlink("../src/helper.c", folder.path("project/linked.c")).unwrap();
    let mut editor = Editor::start(&folder, &["project"], serde_json::json!({}));
    editor.expect(&[]);
    for _ in 0..2 {
        folder.write(&HELPER.replace("int helper", "int other"));
        editor.expect(&["project/main.c:2 link/undefined-symbol"]);
        folder.write(HELPER);
        editor.expect(&[]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn ignored_and_output_folders_are_not_watched() {
    use std::os::unix::fs::MetadataExt;

    let folder = Folder::with(UNDEFINED);
    folder
        .write("--- .gitignore\nruns\n--- runs/1/a.c\n\n--- build/CMakeCache.txt\n\n--- build/deep/b.c\n\n");
    folder.write(HELPER);
    let mut editor = Editor::on(&folder);
    // The second change can only have come through a watch, so by then all are in place.
    folder.write(&HELPER.replace("int helper", "int other"));
    editor.expect(LACKS_HELPER);
    folder.write(HELPER);
    editor.expect(&[]);
    let descriptors = fs::read_dir(format!("/proc/{}/fdinfo", editor.server.id())).unwrap().flatten();
    let watches: String = descriptors.filter_map(|entry| fs::read_to_string(entry.path()).ok()).collect();
    let is_watched =
        |path| watches.contains(&format!(" ino:{:x} ", folder.path(path).metadata().unwrap().ino()));
    assert_eq!(["src", "runs", "runs/1", "build/deep"].map(is_watched), [true, false, false, false]);
}

#[test]
fn files_that_come_and_go_far_above_the_project_start_no_check() {
    let folder = Folder::with(&UNDEFINED.replace("--- ", "--- codes/project/"));
    let abilities = serde_json::json!({ "workspace": { "codeLens": { "refreshSupport": true } } });
    let mut editor = Editor::start(&folder, &["codes/project"], abilities);

    // The pause keeps the watcher from reporting them all together.
    for number in 0..12 {
        folder.write(&format!("--- stray{number}\n\n"));
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    folder.write(&HELPER.replace("--- ", "--- codes/project/"));
    editor.expect(&[]);

    let checks = editor.heard.iter().filter(|it| it["method"] == "workspace/codeLens/refresh").count();
    assert!((1..8).contains(&checks), "{checks}");
}

#[test]
fn a_library_that_is_built_elsewhere_is_read_when_it_arrives() {
    let folder = Folder::with(&UNDEFINED.replace("--- ", "--- project/").replace("$^", "$^ ../lib/libh.a"));
    let mut editor = Editor::start(&folder, &["project"], serde_json::json!({}));
    assert_eq!(editor.status["errors"], 0);
    // An archive with no members: now it is certain that nothing defines `helper`.
    folder.write("--- lib/libh.a\n!<arch>\n");
    editor.wait_until("the finding is an error", |it| it.status["errors"] == 1);
}

#[test]
fn a_verdict_does_not_outlive_a_failed_look_up() {
    let folder = Folder::with(
        "\
--- build.sh
#!/bin/sh
gcc main.c lib/grid.c -o app
--- main.c
int main(void) { return 0; }
--- lib/other.c
--- lib/grid.c.in
int grid;
",
    );
    let mut editor = Editor::on(&folder);
    editor.expect(&[]);
    fs::remove_file(folder.path("lib/grid.c.in")).unwrap();
    editor.expect(&["build.sh:2 build/missing-source"]);
    folder.write("--- lib/grid.c.in\nint grid;\n");
    editor.expect(&[]);
}

#[test]
fn a_library_that_is_rebuilt_or_removed_is_read_again() {
    let folder = Folder::with(&UNDEFINED.replace("$^", "$^ -Llib -lh"));
    folder.write("--- lib/libh.a\nhalf written\n");
    let mut editor = Editor::on(&folder);
    for _ in 0..2 {
        editor.wait_until("the library may define it", |it| it.status["errors"] == 0);
        folder.write("--- lib/libh.a\n!<arch>\n");
        editor.wait_until("the finding is an error", |it| it.status["errors"] == 1);
        fs::remove_file(folder.path("lib/libh.a")).unwrap();
    }
}

#[test]
fn a_tab_without_edits_follows_its_file() {
    let folder = Folder::with(UNDEFINED);
    folder.write(HELPER);
    let mut editor = Editor::on(&folder);
    editor.open("src/helper.c");
    fs::remove_file(folder.path("src/helper.c")).unwrap();
    editor.expect(LACKS_HELPER);

    // As after `git mv`: the old tab must not make a second definition.
    folder.write(&HELPER.replace("helper.c", "moved.c"));
    editor.expect(&[]);
    fs::remove_file(folder.path("src/moved.c")).unwrap();
    editor.expect(LACKS_HELPER);
    folder.write(HELPER);
    editor.expect(&[]);

    // As after `git checkout`, in an editor that has not loaded the file again. Edits would not fit its text.
    folder.write(&HELPER.replace("int helper", "\nint other"));
    editor.expect(LACKS_HELPER);
    assert_eq!(editor.rename("src/helper.c", "helper", "x"), Ok(false));
    editor.replace("src/helper.c", "return 0", "return 1");
    editor.expect(&[]);
}
