//! What real make cannot judge: origins, doubts, faults and limits. `tests/makefiles` covers the commands.

use forelink_model::{BuildFault, Doubt, Origin};
use proptest::prelude::*;

use crate::testing::Evaluated;

/// The sources `a.c` and `b.c` are beside it.
fn makefile(text: &str) -> Evaluated {
    Evaluated::new(&format!("--- Makefile\n{text}--- a.c\n--- b.c\n"))
}

fn fault_of(text: &str) -> String {
    match makefile(text).build.plan.faults.as_slice() {
        [BuildFault::Syntax { toolchain_says, .. }] => toolchain_says.clone(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_long_list_is_found_again_only_once_it_could_differ() {
    let sources: String = (0..300).map(|n| format!("--- src/part_{n}.c\n")).collect();
    let project = makefile(&format!(
        "SRC = $(shell find . -name '*.c')\nCOUNT = -DN=$(words $(SRC) $(MORE))\nOWN = -D$(words $(SRC))$@\n\
         all: 1 2 3 new 4\n3: MORE = x y\nnew:\n\ttouch new.c\n\
         1 2 3 4:\n\tcc $(COUNT) $(OWN) -c a.c\n{sources}"
    ));
    let flags = ["-DN=302 -D3021", "-DN=302 -D3022", "-DN=304 -D3023", "-DN=303 -D3034"];
    assert_eq!(project.commands(), flags.map(|flags| format!("cc {flags} -c a.c")));
}

#[test]
fn vpath_finds_what_the_disk_the_build_or_a_rule_has() {
    let project = makefile(
        "VPATH = one two\nall: prepare x.o y.o z.o\nprepare:\n\ttouch two/y.c\none/z.c:\n\ttouch $@\n\
         --- one/other.c\n--- two/x.c\n--- two/z.c\n",
    );
    assert_eq!(project.commands(), ["cc -c -o x.o two/x.c", "cc -c -o y.o two/y.c", "cc -c -o z.o one/z.c"]);
}

#[test]
fn a_lone_example_stands_in_for_a_missing_include() {
    let text = "include make.inc\na.o:\n\t$(COMPILER) -c a.c\n--- make.inc.example\nCOMPILER = clang\n";
    let project = makefile(text);
    assert_eq!(project.commands(), ["clang -c a.c"]);
    assert!(matches!(project.build.plan.steps[0].command.words[0].doubt, Some(Doubt::Assumed(_))));
    assert!(project.gaps().contains("assumed to be a copy"));
    assert!(makefile(&format!("{text}--- make.inc.intel\n")).commands().is_empty());
}

#[test]
fn an_unknown_piece_of_a_macros_string_is_no_gap() {
    assert_eq!(makefile("a.o:\n\tcc -DREVISION=\\\"$(shell git describe)\\\" -c a.c\n").gaps(), "");
    assert!(makefile("a.o:\n\tcc -DLEVEL=$(shell ./level) -c a.c\n").gaps().contains("level"));
}

#[test]
fn a_word_remembers_its_place_and_its_variables() {
    let project = makefile("BASE = -O2\nFLAGS := -g\nFLAGS += $(BASE)\na.o:\n\tcc $(FLAGS) -c a.c\n");
    let piece = &project.build.plan.steps[0].command.words[2].pieces[0];
    let hops = piece.hops().map(|hop| {
        (hop.variable.as_str(), project.text(hop.used_at.unwrap()), project.text(hop.assigned_at.unwrap()))
    });
    assert_eq!(
        hops.collect::<Vec<_>>(),
        [("FLAGS", "$(FLAGS)".into(), "$(BASE)".into()), ("BASE", "$(BASE)".into(), "-O2".into())]
    );
    assert!(matches!(piece.origin, Origin::Written(span) if project.text(span) == "-O2"));
}

#[test]
fn an_unset_variable_stays_in_the_word_that_it_starts() {
    let project =
        makefile("LIB := $(CUDA)/lib\nL := -lm\nL += $(NONE)\na:\n\tcc a.c -L$(strip $(LIB)) $(L)\n");
    let words = &project.build.plan.steps[0].command.words;
    assert_eq!([words[2].unset_variable(), words[3].unset_variable()], [Some("CUDA".into()), None]);
}

#[test]
fn an_unknown_substitution_spoils_only_its_own_word() {
    let project = makefile("LIBS = $(addprefix -l,$(shell ./conf)) -lm\na:\n\tcc a.c $(LIBS)\n");
    let command = &project.build.plan.steps[0].command;
    assert_eq!(
        command.words.iter().map(|word| word.is_unknown()).collect::<Vec<_>>(),
        [false, false, true, false]
    );
    assert!(project.gaps().contains("conf"), "{}", project.gaps());
}

#[test]
fn an_unknown_condition_takes_the_branch_that_goes_on() {
    let project = makefile(
        "ifneq ($(shell ./probe),good)\n$(error no)\nelse\nF = -DOK\nendif\nall:\n\tcc $(F) -c a.c\n\tcc -c b.c\n",
    );
    assert_eq!(project.commands(), ["cc -DOK -c a.c", "cc -c b.c"]);
    let steps = &project.build.plan.steps;
    assert!(matches!(steps[0].command.words[1].doubt, Some(Doubt::Assumed(_))));
    assert!(
        steps[1].command.doubt.is_none() && steps[1].command.words.iter().all(|word| word.doubt.is_none())
    );
}

#[test]
fn what_a_skipped_branch_would_add_is_in_doubt() {
    for start in ["", "LIBS = -ldl\n"] {
        let project = makefile(&format!(
            "{start}ifeq ($(shell ./probe),x)\nLIBS += -lm\nendif\na:\n\tcc a.c $(sort $(LIBS))\n"
        ));
        let command = &project.build.plan.steps[0].command;
        assert_eq!(command.passed_over[0].text, "-lm");
        assert!(command.words.iter().all(|word| word.doubt.is_none()), "{command:?}");
    }
}

#[test]
fn an_error_ends_the_configuration_with_a_gap_that_quotes_it() {
    let project = makefile("ifndef HOME_OF_X\n$(error HOME_OF_X is not set)\nendif\na: a.c\n");
    assert!(project.commands().is_empty() && project.gaps().contains("HOME_OF_X is not set"));
}

#[test]
fn an_error_in_a_recipe_ends_only_its_goal() {
    assert_eq!(makefile("all:\n\t$(error name a goal)\nb: b.c\n").commands(), ["cc b.c -o b"]);
}

#[test]
fn a_missing_include_of_the_project_stops_and_names_its_template() {
    let project = makefile("include make.inc\na: a.c\n--- make.inc.in\n");
    assert!(project.commands().is_empty() && project.gaps().contains("make.inc.in"));
}

#[test]
fn a_missing_include_of_the_machine_leaves_unset_variables_unknown() {
    let project = makefile("include $(SITE)/variables\na: a.c\n\tcc a.c $(SITE_LIBS)\n");
    let command = &project.build.plan.steps[0].command;
    assert!(command.doubt.is_some() && command.words[2].is_unknown());
    assert!(project.gaps().contains("-D SITE="));
}

#[test]
fn a_compiler_variable_without_a_value_is_a_gap() {
    assert!(makefile("a.o:\n\t$(F90) -c a.c\n").gaps().contains("-D F90="));
    assert!(makefile("a: a.o\n\t$(LINKER) $(FLAGS) a.o -o a\n").gaps().contains("-D LINKER="));
}

#[test]
fn an_absent_source_is_a_gap() {
    assert!(makefile("app: a.o gone.o\n\tcc $^ -o $@\n").gaps().contains("`gone.o` is absent"));
}

#[test]
fn a_makefile_without_its_sources_is_one_gap() {
    let project = makefile(
        "app: x.o y.o lib.a other.a\n\tcc $^ -o $@\nlib.a: z.o\n\tar r $@ $^\nx.o: x.c x.h\n\tcc -c x.c\ny.o: x.h\n",
    );
    assert!(project.commands().is_empty());
    assert_eq!(project.gaps(), "`x.c` is absent, and make has no rule for it");
}

#[test]
fn leftovers_are_built_again() {
    let project =
        makefile("app: a.o done\n\tcc a.o -o $@\ndone:\n\tcc -c b.c\n--- a.o\nold\n--- done\n--- app\n");
    assert_eq!(project.commands(), ["cc -c -o a.o a.c", "cc -c b.c", "cc a.o -o app"]);
}

#[test]
fn steps_carry_the_goal_that_first_needs_them() {
    let project = makefile("all: a\ncheck: a b\na: a.c\nb: b.c\n");
    let goals: Vec<_> = project.build.plan.steps.iter().map(|step| step.goal.unwrap().as_str()).collect();
    assert_eq!(goals, ["all", "all", "check", "check"]);
}

#[test]
fn the_other_goals_of_a_sub_make_are_checked_with_its_variables() {
    let project = makefile("all:\n\t$(MAKE) -f sub.mk CFLAGS=-g\n--- sub.mk\na: a.c\nb: b.c\n");
    assert_eq!(project.commands(), ["cc -g a.c -o a", "cc -g b.c -o b"]);
}

#[test]
fn a_script_that_calls_make_is_a_configuration() {
    let project =
        Evaluated::new("--- build.sh\nmake -j4 GPU=1\n--- Makefile\na:\n\tcc -DG=$(GPU) -c a.c\n--- a.c\n");
    assert_eq!(project.commands(), ["cc -DG=1 -c a.c"]);
    assert_eq!(project.build.plan.steps[0].configuration, Some("GPU=1".into()));
}

#[test]
fn spaces_for_tabs_are_one_fault_with_a_repair() {
    let project = makefile("a: a.c\n    cc -std=c99 a.c \\\n      -o a\n    strip a\nb:\n  cc b.c\n");
    let [BuildFault::Syntax { repair: Some(repair), .. }] = project.build.plan.faults.as_slice() else {
        panic!()
    };
    assert_eq!(
        project.patched(repair),
        "a: a.c\n\tcc -std=c99 a.c \\\n      -o a\n\tstrip a\nb:\n\tcc b.c\n"
    );
}

#[test]
fn says_what_make_says_where_it_stops() {
    let cases = [
        ("ifdef A\n", "missing 'endif'"),
        ("endif\n", "extraneous 'endif'"),
        ("define A\nx\n", "unterminated 'define'"),
        ("ifeq(a,b)\nendif\n", "missing separator"),
        ("\tcc a.c\n", "recipe commences before first target"),
        ("A := $(B\n", "unterminated variable reference"),
        ("A := $(subst a,b)\n", "insufficient number of arguments (2) to function 'subst'"),
        ("CFLAGS = $(CFLAGS) -g\na: a.c\n", "Recursive variable 'CFLAGS' references itself"),
        ("a: b: c\n", "target pattern contains no '%'"),
        ("a: b\na:: c\n", "has both : and :: entries"),
    ];
    for (text, says) in cases {
        assert!(fault_of(text).contains(says), "{text}");
    }
}

#[test]
fn what_may_be_right_elsewhere_is_no_fault() {
    let texts = [
        ".if defined(BSD)\n",
        "$(UNSET) word\n",
        "ifeq ($(shell ./x),1)\nnonsense\nendif\n",
        "ifdef NO\n$(oops\nendif\n",
    ];
    for text in texts {
        assert!(makefile(text).build.plan.faults.is_empty(), "{text}");
    }
}

#[test]
fn endless_makefiles_end_in_a_gap() {
    let doubling: String =
        (0..40).map(|level| format!("V{} := $(V{level})$(V{level})\n", level + 1)).collect();
    let cases = [
        ("include Makefile\n".to_owned(), "nest more than"),
        ("f = $(call f)\n$(call f)\n".to_owned(), "nest more than"),
        (format!("V0 = {}\n{doubling}", "x".repeat(4096)), "a value grows past"),
        ("all:\n\t$(MAKE)\n".to_owned(), "deep"),
    ];
    for (text, says) in cases {
        let gaps = move || makefile(&text).gaps();
        let gaps = std::thread::Builder::new().stack_size(64 << 20).spawn(gaps).unwrap().join().unwrap();
        assert!(gaps.contains(says), "{gaps}");
    }
}

const FRAGMENTS: [&str; 56] = [
    "\n",
    "\n",
    "\n",
    "\n\t",
    "\n\t",
    " ",
    " ",
    "\\\n",
    "\\",
    "#",
    ":",
    "::",
    "&:",
    ";",
    "|",
    "=",
    ":=",
    "+=",
    "!=",
    "%",
    "$",
    "$$",
    "$(",
    ")",
    ")",
    "${",
    "}",
    "(",
    ",",
    "é",
    "'",
    "./",
    "a",
    "a.o",
    "%.o",
    "%.c",
    "$(a)",
    "$@",
    "$(^D)",
    "$*",
    "cc -c a.c",
    "ifeq ",
    "ifdef a",
    "else",
    "endif",
    "define a",
    "endef",
    "export ",
    "vpath ",
    "$(eval ",
    "$(call a,",
    "$(foreach a,",
    "$(patsubst ",
    "$(wordlist 1,",
    "$(shell ./x)",
    ".SECONDEXPANSION:",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_gives_a_plan_whose_places_are_in_the_file(parts in prop::collection::vec(prop::sample::select(&FRAGMENTS[..]), 0..40)) {
        let text = parts.concat() + "\n";
        let own = text.clone();
        let plan = std::thread::Builder::new().stack_size(64 << 20).spawn(move || makefile(&own).build.plan).unwrap().join().unwrap();
        let words = plan.steps.iter().flat_map(|step| &step.command.words).filter_map(|word| word.span());
        for span in plan.gaps.iter().map(|gap| gap.span).chain(words) {
            prop_assert!(text.get(span.range()).is_some(), "{span:?}");
        }
    }
}
