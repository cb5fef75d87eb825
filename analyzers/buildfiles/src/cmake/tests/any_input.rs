use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::project;

const COMMANDS: &str = "set unset option math list string file foreach if while function macro separate_arguments \
    cmake_parse_arguments get_filename_component cmake_path configure_file add_library add_executable include \
    target_link_libraries target_sources target_compile_options set_property get_property set_target_properties \
    get_target_property add_custom_command add_test add_definitions find_library find_package try_compile \
    check_symbol_exists check_type_size cmake_language cmake_policy project add_subdirectory execute_process";

const WORDS: &str = r#"a t é ${a} ${a "${a}" "" -1 0 2 99999999999999999999 a;b;;c \; [ ] $< $<1:a> $<IF:a> "\\1" "(é*)"
    $<TARGET_OBJECTS:t> $<TARGET_PROPERTY:t,LINK_LIBRARIES> $<TARGET_FILE:t> a.c /é.a . .. * -Dé CACHE FORCE PARENT_SCOPE
    APPEND GET SUBLIST INSERT REMOVE_AT TRANSFORM FOR SUBSTRING REGEX REPLACE MATCHALL CONFIGURE EXPR RANGE IN ZIP_LISTS
    NOT AND MATCHES TARGET PROPERTY PROPERTIES OUTPUT_NAME PUBLIC ALIAS OBJECT OUTPUT COMMAND GLOB READ WRITE OFFSET
    PARSE_ARGV CALL NAMES STEM NORMAL_PATH"#;

fn command() -> impl Strategy<Value = String> {
    let names: Vec<_> = COMMANDS.split_whitespace().collect();
    let words = prop::collection::vec(select(WORDS.split_whitespace().collect::<Vec<_>>()), 0..7);
    (select(names), words).prop_map(|(name, words)| match name {
        "foreach" | "if" | "while" | "function" | "macro" => {
            format!("{name}({})\nbreak()\nend{name}()\n", words.join(" "))
        }
        _ => format!("{name}({})\n", words.join(" ")),
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_commands_give_the_same_plan_twice_and_no_panic(commands in prop::collection::vec(command(), 40)) {
        let text = format!("set(a x é 1)\nadd_library(t a.c)\n{}", commands.concat());
        let (first, second) = (project(&text), project(&text));
        prop_assert_eq!((first.commands(), first.gaps()), (second.commands(), second.gaps()));
    }
}

#[test]
fn what_would_never_end_is_a_gap() {
    for endless in [
        "function(f)\nf()\nendfunction()\nf()",
        "include(CMakeLists.txt)",
        "foreach(i RANGE 2000000000)\nendforeach()",
        "string(REPEAT x 9999999 a)\nwhile(1)\nstring(APPEND a ${a})\nendwhile()",
    ] {
        let checked = project(&format!("add_executable(a a.c)\n{endless}\n"));
        assert!(checked.build.plan.steps.is_empty() && !checked.gaps().is_empty(), "{endless}");
    }
}
