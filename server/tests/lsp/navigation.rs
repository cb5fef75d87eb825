use serde_json::{Value, json};

use crate::folder::Folder;
use crate::{MIXED, NEEDS_RDC};
use forelink_tests::lsp::{Editor, forelink, list, text};

fn places(
    editor: &mut Editor,
    method: &str,
    file: &str,
    marked: &str,
    with_declarations: bool,
) -> Vec<String> {
    let found = editor.ask(method, file, marked, json!({ "includeDeclaration": with_declarations }));
    found.as_array().into_iter().flatten().map(|location| editor.place_of(location)).collect()
}

fn hover(editor: &mut Editor, file: &str, marked: &str) -> String {
    text(&editor.ask("hover", file, marked, Value::Null)["contents"]["value"]).to_owned()
}

fn printed(folder: &Folder, arguments: &[&str]) -> String {
    let output =
        forelink().args(arguments).current_dir(folder.path("")).output().expect("a program that starts");
    String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
}

#[test]
fn definition_and_references_cross_languages_but_not_programs() {
    let folder = Folder::with(&(MIXED.replace("--- ", "--- a/") + &MIXED.replace("--- ", "--- b/")));
    let mut editor = Editor::on(&folder);
    assert_eq!(places(&mut editor, "definition", "b/main.f90", "solve", false), ["b/solve.c:2"]);
    assert_eq!(
        places(&mut editor, "references", "a/solve.c", "solve_", false),
        ["a/main.f90:4", "a/main.f90:5"]
    );
    assert_eq!(places(&mut editor, "references", "a/main.f90", "solve", true).len(), 3);
    assert_eq!(places(&mut editor, "definition", "a/main.f90", "implicit", false), [""; 0]);
}

#[test]
fn calls_in_the_defining_file_and_in_inactive_branches_count() {
    let folder = Folder::with(
        "--- build.sh\ngcc -c a.c\ngfortran m.F90 a.o\n\
         --- a.c\nstatic int own(void) { return 1; }\nint twice(void) { return own(); }\nint g(int own) { return twice() + own; }\n\
         #if 0\nint h(void) { return twice(); } /* twice() */\n#endif\n\
         --- m.F90\nmodule m\ncontains\nsubroutine inner\nend subroutine inner\nsubroutine outer\ncall inner\nend subroutine\nend\n\
         subroutine plain\nend\nuse m\ncall plain\n#ifdef X\ncall inner\n#endif\nend\n",
    );
    let editor = &mut Editor::on(&folder);
    for (file, marked, definition, uses) in [
        ("a.c", "twice() +", "a.c:2", &["a.c:3", "a.c:5"][..]),
        ("a.c", "own();", "a.c:1", &["a.c:2"]),
        ("m.F90", "inner\nend subroutine\n", "m.F90:3", &["m.F90:6", "m.F90:14"]),
        ("m.F90", "plain\n#", "m.F90:9", &["m.F90:12"]),
    ] {
        assert_eq!(places(editor, "definition", file, marked, false), [definition]);
        assert_eq!(places(editor, "references", file, marked, false), uses);
        assert!(hover(editor, file, marked).starts_with("Link symbol"));
    }
    for marked in ["own; }", "twice() */"] {
        assert!(editor.ask("hover", "a.c", marked, Value::Null).is_null(), "{marked}");
    }
}

#[test]
fn workspace_symbols_are_found_by_either_name() {
    let folder = Folder::with(MIXED);
    folder.write("--- main.f90\nsubroutine presolve() bind(c, name='Setup')\nend\ncall solve(1d0)\nend\n");
    let mut editor = Editor::on(&folder);
    let mut search = |query: &str| -> Vec<String> {
        let found = editor.request("workspace/symbol", json!({ "query": query }));
        list(&found)
            .iter()
            .map(|it| format!("{} {}", text(&it["name"]), editor.place_of(&it["location"])))
            .collect()
    };
    assert_eq!(search("SOLVE"), ["solve_ solve.c:2", "presolve main.f90:1"]);
    assert_eq!(search("setup"), ["Setup main.f90:1"]);
}

#[test]
fn a_broken_link_still_leads_to_what_the_author_means() {
    let folder = Folder::with(&MIXED.replace("solve_", "solve"));
    let mut editor = Editor::on(&folder);
    assert_eq!(places(&mut editor, "definition", "main.f90", "solve", false), ["solve.c:2"]);
    assert!(
        hover(&mut editor, "main.f90", "solve")
            .contains("Nothing defines it. `solve.o` (`solve.c`) defines `solve`")
    );
}

#[test]
fn a_device_call_is_bound_only_once_there_is_a_device_link() {
    let folder = Folder::with(NEEDS_RDC);
    let mut editor = Editor::on(&folder);
    assert_eq!(places(&mut editor, "definition", "main.cu", "eos(*x)", false), ["eos.cu:1"]);
    assert!(hover(&mut editor, "main.cu", "eos(*x)").contains("no link joins the two"));
    editor.replace("Makefile", "-O2", "-rdc=true");
    assert!(hover(&mut editor, "main.cu", "eos(*x)").contains("Provided by `eos.o` (`eos.cu`) in `app`."));
}

#[test]
fn hover_gives_the_symbol_its_provider_and_the_other_signature() {
    let folder = Folder::with(MIXED);
    let mut editor = Editor::on(&folder);
    assert_eq!(
        hover(&mut editor, "main.f90", "solve"),
        "Link symbol `solve_`\n\nProvided by `solve.o` (`solve.c`) in `app`.\n\n```c\nvoid solve_(double *x)\n```"
    );
    assert!(hover(&mut editor, "solve.c", "cos(").contains("Provided by `-lm` in `app`."));
    assert_eq!(hover(&mut editor, "Makefile", "-lm"), "In `app`, `-lm` is needed for `cos`.");
}

#[test]
fn hover_tells_of_a_library_that_stands_too_early() {
    let folder = Folder::with(MIXED);
    folder.write("--- Makefile\napp: main.f90 libs.a\n\tgfortran -o app -L. -ls main.f90\nlibs.a: solve.o\n\tar rc $@ $^\n");
    assert!(
        hover(&mut Editor::on(&folder), "Makefile", "-ls").ends_with("stands too early to provide `solve_`.")
    );
}

#[test]
fn a_lens_gives_the_verdict_and_the_command() {
    let folder = Folder::with(NEEDS_RDC);
    let mut editor = Editor::on(&folder);
    let document = json!({ "textDocument": { "uri": editor.uri("Makefile") } });
    let before = editor.request("textDocument/codeLens", document.clone());
    assert_eq!(
        (list(&before).len(), text(&before[0]["command"]["title"])),
        (1, "forelink: app will not build")
    );
    editor.replace("Makefile", "-O2", "-rdc=true");
    let after = editor.request("textDocument/codeLens", document.clone());
    assert_eq!(after[0]["command"]["arguments"][0], "# app will link\nnvcc -rdc=true -o app main.o eos.o\n");
    editor.replace("Makefile", "-rdc=true", &"-lineinfo ".repeat(20));
    let long = editor.request("textDocument/codeLens", document.clone());
    let script = text(&long[0]["command"]["arguments"][0]);
    assert!(script.lines().all(|line| line.len() <= 48) && script.contains(" \\\n  -lineinfo"), "{script}");
    editor.configure(json!({ "codeLens": false }));
    assert_eq!(editor.request("textDocument/codeLens", document), json!([]));
}

#[test]
fn why_names_who_needs_a_symbol_and_who_provides_it() {
    let expected =
        "`solve_`, in app (Makefile:3)\n  needed by    main.f90:4\n  provided by  solve.o (solve.c:2)\n";
    assert_eq!(printed(&Folder::with(MIXED), &["--why", "SOLVE"]), expected);
    let broken = printed(&Folder::with(&MIXED.replace("solve_", "solve")), &["--why", "solve_"]);
    assert!(
        broken.ends_with("  provided by  nothing\n  out of reach `solve` in solve.o (solve.c:2)\n"),
        "{broken}"
    );
    assert!(printed(&Folder::with(MIXED), &["--why", "absent"]).contains("defines or needs `absent`"));
}

#[test]
fn a_graph_marks_only_the_broken_edge() {
    let graph = printed(&Folder::with(NEEDS_RDC), &["--graph", "mermaid"]);
    let lines: Vec<_> = graph.lines().map(str::trim).filter(|line| line.starts_with("b0n")).collect();
    let broken = "b0n1 -.->|\"device/rdc-required: eos\"| b0n0";
    assert_eq!(lines, ["b0n0[[\"app\"]]", "b0n1[\"main.o\"]", "b0n2[\"eos.o\"]", broken, "b0n2 --> b0n0"]);
}
