//! One file under two names.

use std::fs;
use std::os::unix::fs::symlink;

use forelink_tests::lsp::Editor;
use serde_json::json;

use crate::folder::Folder;

const PROJECT: &str = "\
--- deep/real/Makefile
-include ../make.inc
app: main.o
\tgcc -o $@ $^ $(LIBS)
--- deep/real/main.c
#include <math.h>
int main(int n, char **words) { return cos(n); }
--- deep/arch/bare.inc
LIBS = -ldl
";

const WITH_LIBM: &str = "--- deep/arch/site/math.inc\nLIBS = -lm\n";

fn shows_errors(editor: &mut Editor, count: usize) {
    editor.wait_until(&format!("it shows {count} errors"), |it| it.status["errors"] == count);
}

#[test]
fn a_buffer_counts_under_every_name_of_its_file() {
    let folder = Folder::with(PROJECT);
    symlink("deep/real", folder.path("root")).unwrap();
    symlink("arch/bare.inc", folder.path("deep/make.inc")).unwrap();
    let mut editor = Editor::start(&folder, &["root"], json!({}));

    for (file, from, to) in [("deep/arch/bare.inc", "-ldl", "-lm"), ("deep/real/main.c", "cos(n)", "n")] {
        shows_errors(&mut editor, 1);
        editor.replace(file, from, to);
        shows_errors(&mut editor, 0);
        editor.close(file);
    }
}

#[test]
fn a_link_gains_its_target_and_is_turned() {
    let folder = Folder::with(PROJECT);
    let link = folder.path("deep/make.inc");
    symlink("arch/site/math.inc", &link).unwrap();
    let mut editor = Editor::start(&folder, &["deep/real"], json!({}));
    let is_shown = |editor: &Editor| !editor.findings().is_empty();
    editor.wait_until("libm is missed", is_shown);

    folder.write(WITH_LIBM);
    editor.expect(&[]);

    fs::remove_file(&link).unwrap();
    symlink("arch/bare.inc", &link).unwrap();
    shows_errors(&mut editor, 1);
    folder.write("--- deep/arch/bare.inc\nLIBS = -lm\n");
    editor.expect(&[]);
}
