//! Commands that run other programs, now or during the build.

use forelink_model::{Doubt, Word};
use forelink_toolchain::{ProgramKind, program_kind};

use super::call::keywords;
use super::{Call, Done};
use crate::cmake::language::{Interpreter, values};
use crate::cmake::project::{CustomCommand, Kind};
use crate::shell::{self, Place};
use crate::traced::Traced;

const CUSTOM_KEYWORDS: &str = "OUTPUT COMMAND MAIN_DEPENDENCY DEPENDS BYPRODUCTS IMPLICIT_DEPENDS WORKING_DIRECTORY \
    COMMENT DEPFILE JOB_POOL VERBATIM APPEND USES_TERMINAL COMMAND_EXPAND_LISTS TARGET PRE_BUILD PRE_LINK POST_BUILD \
    SOURCES ALL CODEGEN DEPENDS_EXPLICIT_ONLY";

const PROCESS_KEYWORDS: &str = "COMMAND WORKING_DIRECTORY TIMEOUT RESULT_VARIABLE RESULTS_VARIABLE OUTPUT_VARIABLE \
    ERROR_VARIABLE INPUT_FILE OUTPUT_FILE ERROR_FILE OUTPUT_QUIET ERROR_QUIET COMMAND_ECHO ENCODING ARGS RETURN_VALUE \
    OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_STRIP_TRAILING_WHITESPACE ECHO_OUTPUT_VARIABLE ECHO_ERROR_VARIABLE \
    COMMAND_ERROR_IS_FATAL";

const PROCESS_WORK: usize = 200;

pub fn add_custom(cmake: &mut Interpreter, call: &Call) -> Done {
    let is_target = call.name == "add_custom_target";
    let sections = call.sections(usize::from(is_target), &keywords(CUSTOM_KEYWORDS));
    let owner = match sections.first("TARGET") {
        _ if is_target => Some(cmake.declare(call, Kind::Utility, false)),
        target => target.and_then(|name| cmake.project.target_named(name.as_str())),
    };

    let lines = [sections.leading].into_iter().chain(sections.each("ALL")).chain(sections.each("COMMAND"));
    let without_args =
        |line: &[Traced]| line.iter().filter(|word| word.as_str() != "ARGS").cloned().collect();
    let outputs = sections
        .values("OUTPUT")
        .chain(sections.values("BYPRODUCTS"))
        .flat_map(|it| values::texts(it.as_str()));

    let command = CustomCommand {
        outputs: outputs.map(|output| cmake.here().binary.join(output)).collect(),
        lines: lines.filter(|line| !line.is_empty()).map(without_args).collect(),
        depends: sections.values("DEPENDS").chain(sections.values("MAIN_DEPENDENCY")).cloned().collect(),
        folder: sections.first("WORKING_DIRECTORY").cloned().unwrap_or_default(),
        owner,
        test: None,
        site: cmake.site.clone(),
        doubt: cmake.assumed.clone().or(call.doubt.clone()),
    };

    let mut earlier = cmake.project.custom_commands.iter_mut().rev().take_while(|_| sections.has("APPEND"));
    match earlier.find(|earlier| earlier.outputs.first() == command.outputs.first()) {
        Some(earlier) => earlier.lines.extend(command.lines),
        None => cmake.project.custom_commands.push(command),
    }
    Some(())
}

pub fn add_test(cmake: &mut Interpreter, call: &Call) -> Done {
    let sections =
        call.sections(0, &["NAME", "COMMAND", "WORKING_DIRECTORY", "CONFIGURATIONS", "COMMAND_EXPAND_LISTS"]);
    let line = sections.each("COMMAND").next().unwrap_or(call.from(1));

    let test = CustomCommand {
        outputs: Vec::new(),
        lines: vec![line.to_vec()],
        depends: Vec::new(),
        folder: sections.first("WORKING_DIRECTORY").cloned().unwrap_or_default(),
        owner: None,
        test: Some(sections.first("NAME").map_or(call.text(0), Traced::as_str).into()),
        site: cmake.site.clone(),
        doubt: cmake.assumed.clone(),
    };
    match program_kind(line.first()?.as_str()) {
        Some(ProgramKind::Launcher) => cmake.project.custom_commands.push(test),
        _ => cmake.project.tests.push(test),
    }
    Some(())
}

pub fn execute_process(cmake: &mut Interpreter, call: &Call) -> Done {
    cmake.spend(PROCESS_WORK);
    let sections = call.sections(0, &keywords(PROCESS_KEYWORDS));
    let folder = cmake.here().binary.join(sections.first("WORKING_DIRECTORY").map_or("", Traced::as_str));
    let place =
        Place { folder, environment: cmake.project.environment.clone(), span: call.span, doubt: None };
    let is_old = call.name == "exec_program";
    let receiver = sections.first("OUTPUT_VARIABLE").map(|name| forelink_model::Name::from(name.as_str()));
    let outer = std::mem::replace(&mut cmake.recorder.receiver, receiver);
    let mut captured = if is_old {
        let line = Traced::join(sections.leading.first().into_iter().chain(sections.values("ARGS")), " ");
        shell::capture(cmake.recorder, &line, &place)
    } else {
        let commands: Vec<Vec<Word>> =
            sections.each("COMMAND").map(|it| it.iter().map(Traced::to_word).collect()).collect();
        shell::capture_pipeline(cmake.recorder, &commands, &place)
    };
    cmake.recorder.receiver = outer;

    // CMake would overwrite such a `-D`, so it can only be meant as the answer of the command that is not run.
    let given =
        cmake.recorder.options.defines.iter().find(|(name, _)| Some(name.as_str()) == receiver.as_deref());
    if let (Some((_, answer)), Some(_)) = (given, captured.output.unknown_gap()) {
        captured.output = Traced::outside(answer.as_str());
        captured.status.doubt = None;
    }

    // Whether an unknown output ends in a newline is unknown too.
    let strips = is_old
        || sections.has("OUTPUT_STRIP_TRAILING_WHITESPACE")
        || captured.output.as_str().ends_with("›\n");
    let output =
        if strips { captured.output.slice_of(captured.output.as_str().trim_end()) } else { captured.output };
    let doubt = captured.status.doubt.map(Doubt::Assumed);
    let status = Traced::computed(captured.status.code.to_string(), call.span).doubted(doubt.as_ref());
    if let Some(file) = sections.first("OUTPUT_FILE") {
        let content = match output.unknown_gap() {
            Some(gap) => Err(forelink_model::ReadError::Ungenerated(gap.clone())),
            None => crate::machine::text_file(&output),
        };
        cmake.recorder.generate(folder.join(file.as_str()), content, call.span);
    }
    let results = [
        ("ERROR_VARIABLE", Traced::default().doubted(doubt.as_ref())),
        ("OUTPUT_VARIABLE", output),
        ("RESULT_VARIABLE", status.clone()),
        ("RESULTS_VARIABLE", status.clone()),
        ("RETURN_VALUE", status),
    ];
    for (keyword, value) in results {
        sections.first(keyword).inspect(|variable| cmake.set(variable.as_str(), value));
    }
    Some(())
}
