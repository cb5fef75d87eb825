use forelink_model::{FilePath, InputName, Plan, ReadError};

use crate::shell::tests::{commands, evaluated, plan};

/// The command that makes each input which the last step's command names.
fn makers(plan: &Plan) -> Vec<String> {
    let named = plan.steps.last().unwrap().inputs().iter().filter(|input| input.word.is_some());
    let maker = |input: &forelink_model::Input| match (input.made_by, &input.named) {
        (Some(id), _) => {
            plan.step(id).command.words.iter().map(|word| word.as_str()).collect::<Vec<_>>().join(" ")
        }
        (None, InputName::Unknown(_)) => "unknown".to_owned(),
        (None, _) => "none".to_owned(),
    };
    named.map(maker).collect()
}

#[test]
fn an_input_is_the_latest_write_through_copies_and_links() {
    let script = "gcc -c a.c -o x.o\nmv x.o old.o\ngcc -c b.c -o x.o\nln -s x.o link.o\ncp x.o gone.o\nrm gone.o\ngcc old.o link.o gone.o";
    assert_eq!(makers(&plan(script)), ["gcc -c a.c -o x.o", "gcc -c b.c -o x.o", "none"]);
}

#[test]
fn a_library_is_found_in_the_folder_that_it_was_installed_in() {
    let script = "gcc -c a.c\nar rc liba.a a.o\ngcc -shared a.o -o liba.so.1\nmkdir lib\ninstall liba.a liba.so.1 lib\nln -s liba.so.1 lib/liba.so";
    assert_eq!(makers(&plan(&format!("{script}\ngcc b.c -Llib -la")))[1], "gcc -shared a.o -o liba.so.1");
    assert_eq!(makers(&plan(&format!("{script}\ngcc b.c -static -Llib -la")))[1], "ar rc liba.a a.o");
    assert_eq!(makers(&plan(&format!("{script}\ngcc b.c -la")))[1], "none");
}

#[test]
fn an_archive_keeps_its_members_until_it_is_removed() {
    let script = "gcc -c a.c b.c\nar r lib.a a.o\nar r lib.a a.o b.o\nar r lib.a b.o";
    assert_eq!(plan(script).steps.last().unwrap().inputs().len(), 2);
    assert_eq!(plan(&format!("{script}\nrm lib.a\nar r lib.a b.o")).steps.last().unwrap().inputs().len(), 1);
}

#[test]
fn equal_steps_stand_once_unless_their_inputs_differ() {
    assert_eq!(plan("gcc a.c b.c\ngcc a.c b.c").steps.len(), 3);
    assert_eq!(plan("gcc -c a.c -o x.o\ngcc x.o\ngcc -c b.c -o x.o\ngcc x.o").steps.len(), 4);
}

#[test]
fn globs_see_products_and_no_leftovers() {
    let files = [("/p/build.sh", "gcc -c *.c\ngcc *.o"), ("/p/stale.o", "")];
    assert_eq!(commands(&evaluated("shell", "/p/build.sh", &files).plan), ["gcc -c a.c b.c", "gcc a.o b.o"]);
}

#[test]
fn written_text_is_known_or_unknown() {
    let plan = plan(
        "cat >config.h <<END\n#define N $((2 * 3))\nEND\n./version >version.h\ngcc -c a.c\necho late >late.h",
    );
    let content = |name: &str| plan.generated.get(&FilePath::new("/p").join(name)).map(|file| &file.content);
    assert_eq!(content("config.h").unwrap().as_ref().unwrap().as_str(), "#define N 6\n");
    assert!(matches!(content("version.h"), Some(Err(ReadError::Ungenerated(_)))));
    assert!(content("late.h").is_none());
}

#[test]
fn a_copied_source_is_compiled_from_its_original() {
    let plan = plan("cp src/c.c main.c\ngcc -c main.c");
    assert_eq!(plan.steps[0].compile().unwrap().source.as_str(), "/p/src/c.c");
}

#[test]
fn what_an_unevaluated_command_may_write_is_unknown() {
    assert_eq!(makers(&plan("gcc -c a.c\n./fetch\ngcc a.o vendor/x.o")), ["gcc -c a.c", "unknown"]);
}

#[test]
fn response_files_are_read_in() {
    let plan = plan("echo \"-O2 '-DA=b c'\" >flags\nccache gcc @flags -c a.c");
    assert_eq!(commands(&plan), ["gcc -O2 -DA=b c -c a.c"]);
    assert_eq!(plan.steps[0].command.words.len(), 5);
}

#[test]
fn a_further_goal_falls_back_on_the_default_goal_and_on_no_other() {
    let makefile = "all:\n\tgcc -c a.c\nclean:\n\trm *.o\nother:\n\tgcc -c b.c\nlink:\n\tgcc a.o b.o\n";
    assert_eq!(
        makers(&evaluated("make", "/p/Makefile", &[("/p/Makefile", makefile)]).plan),
        ["gcc -c a.c", "unknown"]
    );
}

#[test]
fn a_compile_searches_where_links_and_copied_modules_come_from() {
    let plan = plan("mkdir inc\ncp src/*.mod inc\nln -s /p/vendor linked\ngfortran -Iinc -Ilinked -c a.f90");
    let folders: Vec<_> =
        plan.steps[0].compile().unwrap().config.include_folders.iter().map(|it| it.as_str()).collect();
    assert!(folders.contains(&"/p/src") && folders.contains(&"/p/vendor"), "{folders:?}");
}

#[test]
fn a_preprocessed_source_is_compiled_from_its_original_with_its_macros() {
    for line in ["cpp -P -DMPI m.F90 >m.f", "cpp -D MPI m.F90 m.f", "gfortran -E -DMPI m.F90 -o m.f"] {
        let script = format!("{line}\ngfortran -c m.f");
        let files = [("/p/build.sh", script.as_str()), ("/p/m.F90", "")];
        let plan = evaluated("shell", "/p/build.sh", &files).plan;
        let compile = plan.steps[0].compile().unwrap();
        assert_eq!(compile.source.as_str(), "/p/m.F90", "{line}");
        assert!(compile.config.macros.contains(&forelink_model::MacroFlag::Define("MPI".into())), "{line}");
        assert_eq!(compile.config.fortran.fixed_form, Some(true), "{line}");
    }
}

#[test]
fn a_header_is_known_where_only_its_strings_and_comments_are_not() {
    let is_known =
        |line: &str| plan(&format!("{line}\ngcc -c a.c")).generated[&FilePath::new("/p/v.h")].content.is_ok();
    assert!(is_known("cat >v.h <<END\n/* $(date) */\n#define HOST \"$(hostname)\"\nEND"));
    assert!(is_known("echo '#define V \"@V@\"' | sed \"s/@V@/$(git describe)/\" >v.h"));
    assert!(!is_known("cat >v.h <<END\n#define N $(./count)\nEND"));
    assert!(!is_known("cat >v.h <<END\n#include \"$(./choose)\"\nEND"));
}

#[test]
fn probes_of_flags_and_of_the_kernel_give_their_likely_answers() {
    assert_eq!(commands(&plan("gcc $(gcc -fopenmp -c b.c && echo -fopenmp) a.c")), ["gcc -fopenmp a.c?"]);
    let kernel = commands(&plan("gcc -D$(uname -a | cut -d' ' -f1) a.c"));
    assert_eq!(kernel, ["gcc -DLinux a.c?"]);
}

#[test]
fn an_object_in_a_folder_of_unknown_name_is_still_followed() {
    let plan = plan("out=build-$(hostname)\ngcc -c a.c -o $out/a.o\ngcc $out/a.o");
    assert!(makers(&plan)[0].starts_with("gcc -c a.c"), "{:?}", makers(&plan));
}

#[test]
fn a_quiet_search_of_unknown_text_prints_nothing() {
    assert_eq!(commands(&plan("gcc $(lscpu | grep -q avx2 && echo -mavx2) a.c")), ["gcc -mavx2 a.c?"]);
}

#[test]
fn the_top_of_the_repository_is_found() {
    let files = [("/p/src/build.sh", "gcc -c $(git rev-parse --show-toplevel)/a.c"), ("/p/.git/HEAD", "")];
    assert_eq!(commands(&evaluated("shell", "/p/src/build.sh", &files).plan), ["gcc -c /p/a.c"]);
}
