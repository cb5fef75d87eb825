//! `mpirun`, `mpiexec` and the batch systems' launchers.

use std::sync::Arc;

use forelink_model::{Action, Command, Launch, Origin, Word, WordIndex};

use super::Interpretation;
use crate::{Place, Toolchain, mpi_of_module};

/// Programs that stand between a launcher and the user's program.
const TOOLS: [&str; 14] = [
    "env",
    "time",
    "nice",
    "numactl",
    "taskset",
    "stdbuf",
    "valgrind",
    "gdb",
    "nsys",
    "ncu",
    "nvprof",
    "perf",
    "compute-sanitizer",
    "cuda-memcheck",
];

/// How many words follow an option as its values. Any number after an option is a value too.
fn value_count(option: &str, is_batch: bool) -> usize {
    match option.trim_start_matches('-') {
        "mca" | "gmca" | "prtemca" | "pmixmca" | "genv" | "env" => 2,
        "x" | "H" | "f" | "host" | "hosts" | "hostfile" | "machinefile" | "rankfile" | "rf" | "map-by"
        | "bind-to" | "rank-by" | "wdir" | "wd" | "path" | "prefix" | "genvlist" | "envlist" | "launcher"
        | "bootstrap" | "iface" | "output-filename" | "cpu-set" | "cpu-list" | "app" | "am" | "tune"
        | "configfile" | "binding" | "np" | "n" | "N" | "c" | "ppn" | "npernode" | "perhost" => 1,
        "p" | "A" | "t" | "J" | "o" | "e" | "w" | "C" | "G" | "q" | "m" | "D" | "partition" | "account"
        | "time" | "mpi" | "gres" | "gpus" | "nodes" | "ntasks" | "mem" | "cpu-bind" | "gpu-bind"
        | "export" | "output" | "job-name" | "constraint" | "distribution" | "ntasks-per-node"
        | "cpus-per-task" => usize::from(is_batch),
        _ => 0,
    }
}

pub fn interpret(toolchain: &Toolchain, command: &Arc<Command>, place: Place) -> Interpretation {
    let mpi = command.words.first().and_then(|launcher| toolchain.mpi_of_program(launcher, place));
    let (mut options, mut index) = (Vec::new(), 1);
    while let Some(word) = command.words.get(index) {
        let text = word.as_str();
        if text.starts_with('-') {
            options.push(index);
            // Hydra also takes `-genv NAME=VALUE`.
            let count = value_count(text, mpi.is_none());
            let is_short = count > 0
                && (command.text_of(index + 1).starts_with('-')
                    || (count == 2 && command.text_of(index + 1).contains('=')));
            index += count - usize::from(is_short);
        } else if !word.is_unknown() && !text.bytes().all(|byte| byte.is_ascii_digit()) {
            break;
        }
        index += 1;
    }

    let program = program_from(command, index).map(|word| (command.folder.join(command.text_of(word)), word));
    let loaded_mpi = command.environment.modules.iter().rev().find_map(mpi_of_module);
    let mut interpretation = Interpretation::default();
    if index < command.words.len() || command.words.iter().any(|word| word.is_unknown()) {
        interpretation.push(
            &with_passed_variables(command, &options),
            None,
            Action::Launch(Launch { mpi, options, program, made_by: None, loaded_mpi }),
        );
    }
    interpretation
}

/// The command with the environment that its program gets: `-x NAME=VALUE`, or `-genv NAME VALUE`.
fn with_passed_variables(command: &Arc<Command>, options: &[WordIndex]) -> Arc<Command> {
    let mut command = Arc::clone(command);
    for &option in options {
        let takes_two = matches!(command.text_of(option), "-genv" | "-env");
        let Some(setting) =
            command.words.get(option + 1).filter(|_| takes_two || command.text_of(option) == "-x")
        else {
            continue;
        };

        let (name, value) = match (setting.as_str().split_once('='), command.words.get(option + 2)) {
            (Some((name, value)), _) => {
                let origin = Origin::Computed(command.span_of(option + 1));
                (name.into(), Word { doubt: setting.doubt.clone(), ..Word::new(value, origin) })
            }
            (None, Some(value)) if takes_two => (setting.as_str().into(), value.clone()),
            _ => continue,
        };
        Arc::make_mut(&mut Arc::make_mut(&mut command).environment).variables.insert(name, value);
    }
    command
}

/// The user's program, behind any profiler or binding script.
fn program_from(command: &Command, first: WordIndex) -> Option<WordIndex> {
    let is_tool = |text: &str| {
        text.ends_with(".sh") || text.rsplit('/').next().is_some_and(|name| TOOLS.contains(&name))
    };
    if !is_tool(command.words.get(first)?.as_str()) {
        return Some(first);
    }
    (first + 1..command.words.len()).find(|&index| {
        let text = command.text_of(index);
        let is_output = matches!(command.text_of(index - 1), "-o" | "--output" | "--export" | "--log-file");
        text.contains('/') && !text.starts_with('-') && !text.contains('=') && !is_tool(text) && !is_output
    })
}
