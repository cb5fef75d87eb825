//! CMake's built-in commands.

mod call;
mod custom;
mod directories;
mod files;
mod find;
mod lists;
mod machine;
mod packages;
mod paths;
mod probes;
mod properties;
mod requirements;
mod strings;
mod targets;
mod templates;
mod trials;
mod variables;

use forelink_model::{Doubt, GapKind, Name};

pub use self::call::Call;
pub use self::machine::define_host;
pub use self::requirements::{LinkForm, Met};
use super::language::syntax::Invocation;
use super::language::{Flow, Interpreter};

/// `None` where CMake would refuse the arguments.
type Done = Option<()>;
type Command = fn(&mut Interpreter, &Call) -> Done;

/// Commands of CMake and its standard modules that change nothing that is built.
const WITHOUT_EFFECT: &str = "install export mark_as_advanced enable_testing source_group \
    define_property include_regular_expression variable_watch make_directory load_cache install_files \
    install_targets install_programs configure_package_config_file write_basic_package_version_file \
    feature_summary add_feature_info set_package_properties doxygen_add_docs gtest_discover_tests gtest_add_tests \
    catch_discover_tests cmake_print_variables cmake_print_properties find_package_message check_pie_supported \
    fortrancinterface_verify cuda_build_clean_target cpack_add_component cpack_add_component_group \
    cpack_add_install_type externalproject_add_step externalproject_add_stepdependencies \
    externalproject_add_steptargets cmake_file_api get_test_property";

fn command_named(name: &str) -> Option<Command> {
    Some(match name {
        "set" => variables::set,
        "unset" => variables::unset,
        "option" => variables::option,
        "math" => variables::math,
        "separate_arguments" => variables::separate_arguments,
        "cmake_parse_arguments" => variables::parse_arguments,
        "list" => lists::list,
        "string" => strings::string,
        "file" => files::file,
        "aux_source_directory" => files::aux_source_directory,
        "configure_file" => templates::configure_file,
        "get_filename_component" => paths::get_filename_component,
        "cmake_path" => paths::cmake_path,
        "message" => directories::message,
        "cmake_minimum_required" => directories::cmake_minimum_required,
        "cmake_policy" => directories::cmake_policy,
        "project" => directories::project,
        "enable_language" => directories::enable_language,
        "include" => directories::include,
        "add_subdirectory" => directories::add_subdirectory,
        "subdirs" => directories::subdirs,
        "add_executable" | "add_library" => targets::add_target,
        "add_dependencies" => targets::add_dependencies,
        "target_link_libraries" => targets::target_link_libraries,
        "target_sources"
        | "target_include_directories"
        | "target_compile_definitions"
        | "target_compile_options"
        | "target_compile_features"
        | "target_link_options"
        | "target_link_directories"
        | "target_precompile_headers" => targets::add_requirements,
        "include_directories"
        | "add_compile_definitions"
        | "add_compile_options"
        | "add_link_options"
        | "link_directories"
        | "link_libraries" => targets::add_to_directory,
        "add_definitions" | "remove_definitions" => targets::change_definitions,
        "set_property" => properties::set_property,
        "get_property" => properties::get_property,
        "set_tests_properties"
        | "set_target_properties"
        | "set_source_files_properties"
        | "set_directory_properties" => properties::set_properties,
        "get_target_property"
        | "get_source_file_property"
        | "get_directory_property"
        | "get_cmake_property" => properties::get_one_property,
        "add_custom_command" | "add_custom_target" => custom::add_custom,
        "add_test" => custom::add_test,
        "execute_process" | "exec_program" => custom::execute_process,
        "find_library" | "find_path" | "find_file" | "find_program" => find::find,
        "find_package" => packages::find_package,
        "try_compile" | "try_run" => probes::try_compile,
        "cmake_host_system_information" | "site_name" | "build_command" => machine::host_information,
        "_forelink_mpi" => machine::describe_mpi,
        "_forelink_cuda" => machine::describe_cuda,
        "_forelink_opaque" => packages::opaque_dependency,
        "_forelink_partly_known" => packages::partly_known,
        "_forelink_unknown" => packages::unknown_variable,
        "_forelink_pkg_config" => packages::pkg_config,
        _ if probes::is_check(name) => probes::check,
        _ if WITHOUT_EFFECT.split(' ').any(|idle| idle == name) => |_, _| Some(()),
        _ => return None,
    })
}

pub fn is_built_in(name: &str) -> bool {
    command_named(&name.to_ascii_lowercase()).is_some()
}

impl Interpreter<'_, '_> {
    pub fn run_built_in(&mut self, call: Call, written: &Invocation) -> Flow {
        match call.name.as_str() {
            "break" => Flow::Break,
            "continue" => Flow::Continue,
            "return" => {
                self.propagate(call.from(1));
                Flow::Return
            }
            "include_guard" => directories::include_guard(self, &call, written),
            "cmake_language" => directories::cmake_language(self, call, written),
            // A project that replaces a built-in command reaches it under a leading underscore.
            name => {
                match (command_named(name), name.strip_prefix('_').filter(|name| is_built_in(name))) {
                    (Some(command), _) if command(self, &call).is_some() => {}
                    (Some(_), _) => {
                        self.skip(&call, format!("`{name}` was not evaluated with these arguments"))
                    }
                    (_, Some(plain)) => {
                        return self.run_built_in(Call { name: Name::from(plain), ..call }, written);
                    }
                    _ => self.skip(
                        &call,
                        format!("`{name}` is defined in no file that was read, so it was not evaluated"),
                    ),
                }
                Flow::Next
            }
        }
    }

    /// A command that is not evaluated may make a target or variable of any name that it is given.
    fn skip(&mut self, call: &Call, message: String) {
        let gap = call
            .doubt()
            .map(|doubt| doubt.gap().clone())
            .unwrap_or_else(|| self.report(self.gap(GapKind::NotEvaluated, call.name, message).likely()));
        self.doubt_targets_among(call, &Doubt::Assumed(gap.clone()));
        for name in call.arguments.iter().map(|argument| argument.as_str()) {
            if name.starts_with(|first: char| first.is_alphabetic() || first == '_')
                && !name.contains(['/', ' '])
            {
                self.project.opaque_names.insert(Name::from(name), gap.clone());
            }
        }
    }
}
