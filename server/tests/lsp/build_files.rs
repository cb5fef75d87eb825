//! Completion, hover and the outline, and the files that a build includes.

use serde_json::{Value, json};

use crate::folder::Folder;
use crate::{MIXED, NEEDS_RDC};
use forelink_tests::lsp::{Editor, list, text};

/// Types `typed` over `old`, and gives the candidates there.
fn complete(editor: &mut Editor, file: &str, old: &str, typed: &str) -> Vec<String> {
    editor.replace(file, old, typed);
    let end = editor.buffers[file].find(typed).expect("the typed text") + typed.len();
    let answer = editor.request("textDocument/completion", editor.params_at(file, end));
    answer["items"].as_array().into_iter().flatten().map(|item| text(&item["label"]).to_owned()).collect()
}

fn hover(editor: &mut Editor, file: &str, marked: &str) -> String {
    editor.ask("hover", file, marked, Value::Null)["contents"]["value"]
        .as_str()
        .unwrap_or_default()
        .replace("\n\n", " ")
}

fn outline(editor: &mut Editor, file: &str) -> Vec<String> {
    let found =
        editor.request("textDocument/documentSymbol", json!({ "textDocument": { "uri": editor.uri(file) } }));
    let describe = |it: &Value| {
        format!(
            "{} {}: {}",
            it["range"]["start"]["line"],
            text(&it["name"]),
            it["detail"].as_str().unwrap_or("-")
        )
    };
    found.as_array().into_iter().flatten().map(describe).collect()
}

#[test]
fn a_label_is_completed_from_what_has_c_linkage() {
    let folder = Folder::with(&MIXED.replace("solve.o", "solve.o more.o"));
    folder.write("--- more.cpp\nextern \"C\" void a_step() {}\nextern \"C\" void step() {}\nvoid step2() {}\nstatic void step3() {}\n");
    let mut editor = Editor::on(&folder);
    let header = "interface\nsubroutine step() &\n bind(c, name = \"";
    assert_eq!(complete(&mut editor, "main.f90", "real(8) :: x", header), ["step", "a_step", "solve_"]);
    assert_eq!(complete(&mut editor, "main.f90", "name = \"", "name = 'so"), ["solve_"]);
    assert_eq!(complete(&mut editor, "main.f90", "call solve(x)", "open(1, name='so"), [""; 0]);
    assert_eq!(complete(&mut editor, "solve.c", "cos", "so"), [""; 0]);
}

#[test]
fn a_library_is_completed_with_the_lacking_one_first() {
    let folder = Folder::with(
        "--- Makefile\nLDLIBS = -g\nall: app libmesh.a\napp: a.c\n\tgcc -o $@ $^ $(LDLIBS)\nlibmesh.a: a.o\n\tar rc $@ $^\n\
         --- a.c\n#include <math.h>\nint main(int n) { return cos(n); }\n",
    );
    let mut editor = Editor::on(&folder);
    assert_eq!(complete(&mut editor, "Makefile", "-g", "-l")[..2], ["-lm", "-lmesh"]);
    assert!(complete(&mut editor, "Makefile", "= -l", "= -lcub").contains(&"-lcublas".to_owned()));
    assert_eq!(complete(&mut editor, "Makefile", "-lcub", "my-l"), [""; 0]);
}

#[test]
fn hover_gives_a_make_variable_its_value_and_its_source() {
    let folder =
        Folder::with(&MIXED.replace("LDLIBS = -lm", "include arch.mk\nLDLIBS += $(MATH) $(NONE) $(CC:cc=)"));
    folder.write("--- arch.mk\nMATH ?= -lm\nLDLIBS = -g\nUNUSED =\n");
    let mut editor = Editor::on(&folder);
    let whole = "`LDLIBS` is `-g -lm` Set at `Makefile:2`, `arch.mk:2`.";
    assert_eq!(hover(&mut editor, "Makefile", "LDLIBS)"), whole);
    assert_eq!(hover(&mut editor, "arch.mk", "LDLIBS"), whole);
    assert_eq!(hover(&mut editor, "Makefile", "NONE"), "`NONE` has no value.");
    assert_eq!(hover(&mut editor, "arch.mk", "UNUSED"), "`UNUSED` is empty. Set at `arch.mk:3`.");
    assert!(hover(&mut editor, "Makefile", "CC:").contains("`cc` No build file sets it"));
    assert_eq!(hover(&mut editor, "Makefile", "gfortran"), "");

    editor.configure(json!({ "variables": { "MATH": "-lm -ldl" } }));
    assert!(
        hover(&mut editor, "Makefile", "MATH")
            .starts_with("`MATH` is `-lm -ldl` Set by `forelink.toml` or by the setting")
    );
}

const OTHER_SYSTEMS: &str = "\
--- a.c
int main(void) { return 0; }
--- cmake/CMakeLists.txt
project(p C)
option(FAST \"\" ON)
set(LIBS m)
list(APPEND LIBS dl)
add_library(flags INTERFACE)
add_library(core STATIC ../a.c)
add_executable(app ../a.c)
target_link_libraries(app ${LIBS})
find_package(Threads)
--- meson/meson.build
project('p', 'c')
args = ['-lm']
executable('app', '../a.c', link_args: args)
--- script/build.sh
#!/bin/sh
OUT=app
gcc ../a.c -o $OUT
";

#[test]
fn every_build_system_has_hover_and_an_outline() {
    let folder = Folder::with(MIXED);
    folder.write(OTHER_SYSTEMS);
    folder.write(&format!("--- Makefile\n{}.PHONY: clean\nclean:\n\trm app\n", folder.read("Makefile")));
    let nested =
        json!({ "textDocument": { "documentSymbol": { "hierarchicalDocumentSymbolSupport": true } } });
    let editor = &mut Editor::start(&folder, &[""], nested);

    let lists = "cmake/CMakeLists.txt";
    assert!(
        hover(editor, lists, "LIBS}")
            .starts_with(&format!("`LIBS` is `m;dl` Set at `{lists}:3`, `{lists}:4`. In `app`"))
    );
    assert_eq!(hover(editor, lists, "FAST"), format!("`FAST` is `ON` Set at `{lists}:2`."));
    assert_eq!(
        hover(editor, "meson/meson.build", "args)"),
        "`args` is `[-lm]` Set at `meson/meson.build:2`."
    );
    assert_eq!(hover(editor, "script/build.sh", "OUT="), "`OUT` is `app` Set at `script/build.sh:2`.");

    assert_eq!(outline(editor, "Makefile"), ["1 app: program", "3 %.o: object", "6 clean: -"]);
    assert_eq!(outline(editor, lists), ["4 flags: -", "5 core: static library", "6 app: program"]);
    assert_eq!(outline(editor, "meson/meson.build"), ["2 app: program"]);
    assert_eq!(outline(editor, "script/build.sh"), ["2 app: program"]);
    assert_eq!(outline(editor, "solve.c"), [""; 0]);
}

#[test]
fn an_included_file_is_announced_and_its_edit_fits_its_version() {
    let folder = Folder::with(&NEEDS_RDC.replace("NVCCFLAGS = -O2", "include arch/linux.gnu"));
    folder.write("--- arch/linux.gnu\nCC = gcc\nNVCCFLAGS = -O2\n");
    let abilities = json!({ "experimental": { "forelinkFiles": true }, "workspace": { "workspaceEdit": { "documentChanges": true } } });
    let mut editor = Editor::start(&folder, &[""], abilities);
    editor.replace("arch/linux.gnu", "CC", "# Linux\nCC");

    let fix = editor.action("main.cu", "eos(*x)", "-rdc=true");
    let change = &fix["edit"]["documentChanges"][0];
    assert_eq!(
        (&change["textDocument"]["version"], &change["edits"][0]["range"]["start"]["line"]),
        (&json!(1), &json!(2))
    );
    let announced = editor.heard.iter().find(|it| it["method"] == "forelink/files").expect("a list of files");
    let is_announced = |file| list(&announced["params"]["uris"]).iter().any(|uri| text(uri).ends_with(file));
    assert_eq!(["/arch/linux.gnu", "/main.cu"].map(is_announced), [true, false]);
}

#[test]
fn a_fixed_makefile_is_said_to_be_unsaved_until_it_is_saved() {
    let folder = Folder::with(NEEDS_RDC);
    let mut editor = Editor::on(&folder);
    editor.replace("Makefile", "-O2", "-rdc=true");
    editor.wait_until("the status says so", |it| it.status["unsaved"] == json!(["Makefile"]));
    let reminder = "The build sees this change once you save Makefile.";
    editor.wait_until("a message does", |it| it.heard.iter().any(|it| it["params"]["message"] == reminder));
    let lenses =
        editor.request("textDocument/codeLens", json!({ "textDocument": { "uri": editor.uri("Makefile") } }));
    assert_eq!(lenses[0]["command"]["title"], "forelink: app will link (Makefile not saved)");

    editor.save("Makefile");
    editor.wait_until("it no longer does", |it| it.status["unsaved"] == json!([]));
}
