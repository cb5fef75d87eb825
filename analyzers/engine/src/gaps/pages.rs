//! What the manual says of each kind of gap.

use forelink_model::GapKind;

pub struct GapPage {
    pub kind: GapKind,
    /// One line.
    pub summary: &'static str,
    /// Markdown: when it arises, and which claims it weakens.
    pub explanation: &'static str,
    /// Markdown: what settles it.
    pub remedy: &'static str,
}

pub static GAP_PAGES: &[GapPage] = &[
    GapPage {
        kind: GapKind::CommandNotRun,
        summary: "The build runs a command whose output or effect is unknown.",
        explanation: "A check starts no program, so it does not know what `$(shell ./conf --libs)` prints or what \
            `execute_process` leaves behind. The output may stand for any flags or libraries, which weakens the \
            claims about the steps that use it.",
        remedy: "Set the variable that receives the output with `-D NAME=VALUE`. In a project that you trust, \
            `--allow-shell` runs `$(shell)` commands.",
    },
    GapPage {
        kind: GapKind::AssumedProbe,
        summary: "The build tests the machine or the compiler, and the outcome was assumed.",
        explanation: "A probe such as `check_c_compiler_flag`, or a test of the host's name, picks a branch of the \
            build file. forelink follows one branch. A finding that the other could remove is not an error.",
        remedy: "Give the probe's result with `-D NAME=VALUE`.",
    },
    GapPage {
        kind: GapKind::AssumedMacro,
        summary: "A preprocessor condition tests a macro whose value is unknown.",
        explanation: "An absent header or an unknown flag may define the macro. One branch of the `#if` was read, \
            and what it defines or calls may not be in the real object.",
        remedy: "Supply the header or the flag that defines the macro. For a configured header, configure once.",
    },
    GapPage {
        kind: GapKind::UnsetVariable,
        summary: "The build uses a variable that has no value here.",
        explanation: "Variables such as `MKLROOT` come from a module or the user's shell. A folder or a flag that is \
            made from one is unknown, so a library that is not found may still be there on the build machine.",
        remedy: "Set it with `-D NAME=VALUE` or under `[variables]` in `forelink.toml`, or load the module first.",
    },
    GapPage {
        kind: GapKind::GeneratedFile,
        summary: "The build writes a file whose text cannot be predicted.",
        explanation: "A generated source may define or call anything, and a generated makefile may add flags or \
            objects. The links that the file feeds are not complete.",
        remedy: "Make the file once, as with `make tables.c`. A file that is on disk is read.",
    },
    GapPage {
        kind: GapKind::AbsentFile,
        summary: "The build names a file that is not there, and no known step makes it.",
        explanation: "It may be a `make.inc` that each user writes, part of a submodule, or an object of another \
            build. What it sets or defines is unknown.",
        remedy: "Create, fetch or build the file, as the project's instructions say.",
    },
    GapPage {
        kind: GapKind::AbsentHeader,
        summary: "An included file was found neither on disk nor in the catalog.",
        explanation: "Its declarations and macros are unknown. The rest of the source is still read.",
        remedy: "Add its folder with `-I` in the build, install the package that has it, or configure once.",
    },
    GapPage {
        kind: GapKind::AbsentModule,
        summary: "A Fortran module is written by no source of the build, and is not in the catalog.",
        explanation: "Any name in the scope that uses it may come from it, so calls of those names are not checked.",
        remedy: "Add the module's source to the build. `use NAME, only: ...` narrows the gap to the listed names.",
    },
    GapPage {
        kind: GapKind::AbsentLibrary,
        summary: "A library is not on this machine, and may be on the one that builds.",
        explanation: "Its symbols are unknown, so it may define a name that nothing else in the link does.",
        remedy: "Install it, or run `--save-site NAME` on the build machine and check with `--site NAME`.",
    },
    GapPage {
        kind: GapKind::AbsentPackage,
        summary: "A package that the build looks for was not found or not read.",
        explanation: "The libraries and flags that `find_package`, pkg-config or a download would give are unknown.",
        remedy: "Install it and name its place, with `-D NAME_DIR=FOLDER` or `PKG_CONFIG_PATH`. For a download, \
            configure once.",
    },
    GapPage {
        kind: GapKind::UnreadableFile,
        summary: "A file or folder is there, and cannot be read.",
        explanation: "It is binary, too large, damaged, closed to this user, or in a form that forelink does not \
            read. What it defines is unknown.",
        remedy: "Mend its permissions or its encoding. If it is no part of the build, list it under `exclude`.",
    },
    GapPage {
        kind: GapKind::UnparsedSource,
        summary: "Part of a source was not understood.",
        explanation: "The names in that part may be defined or used there. The rest of the file is still read.",
        remedy: "Mend the syntax, or supply the header that defines the macros in it. If the compiler accepts the \
            text as it stands, please report it.",
    },
    GapPage {
        kind: GapKind::NotEvaluated,
        summary: "A build file uses something that forelink does not evaluate.",
        explanation: "The values that it would give are unknown, and so are the words of a command that come from them.",
        remedy: "Set the affected variable with `-D NAME=VALUE`, or configure once and check the compile database.",
    },
    GapPage {
        kind: GapKind::UnknownCompiler,
        summary: "It is not known which compiler a command starts, or what that compiler adds.",
        explanation: "A site's wrapper may add folders, libraries and macros of its own.",
        remedy: "Name the compiler, as in `-D CC=gcc`, or check with a site profile of the build machine.",
    },
    GapPage {
        kind: GapKind::BuildMachine,
        summary: "It is true on this machine, which may not be the one that builds.",
        explanation: "A finding that rests on what is installed here, or on what is not, may not hold on a cluster.",
        remedy: "Run `--save-site NAME` on the build machine, and check with `--site NAME`.",
    },
    GapPage {
        kind: GapKind::BuildStopped,
        summary: "The build stops itself in this configuration.",
        explanation: "It reaches `$(error)`, `message(FATAL_ERROR)`, `#error` or a failing command, most often \
            because the user is meant to choose something. What follows may not be what a real build does.",
        remedy: "Make the choice that its message asks for, with `-D NAME=VALUE`.",
    },
    GapPage {
        kind: GapKind::NeedsCaller,
        summary: "A build file is meant to be run by another, which gives it flags or arguments.",
        explanation: "On its own it lacks them, so its commands may differ from the real ones.",
        remedy: "Check the folder of the build that runs it, or give its variables with `-D NAME=VALUE`.",
    },
    GapPage {
        kind: GapKind::NoBuild,
        summary: "No build that forelink can read compiles or links these sources.",
        explanation: "No link was checked there. Sources outside every build get only the interface checks that \
            need no flags.",
        remedy: "Run `configure` if there is one, or choose a configuration with `-D NAME=VALUE`.",
    },
    GapPage {
        kind: GapKind::UnlistedName,
        summary: "The catalog knows a library, but not whether it has this name.",
        explanation: "For some libraries the catalog holds the shape of the names and no full list. A name of that \
            shape may or may not be defined.",
        remedy: "Install the library, or check with a site profile of a machine that has it.",
    },
    GapPage {
        kind: GapKind::Optimiser,
        summary: "The optimiser decides whether the fault shows.",
        explanation: "A call that is inlined, folded or found dead leaves no reference in the object. The build may \
            pass at one level of optimisation and fail at another.",
        remedy: "Repair the finding: the build then no longer depends on the optimiser.",
    },
    GapPage {
        kind: GapKind::NotModelled,
        summary: "The outcome depends on something that forelink does not predict.",
        explanation: "Assembly, linker scripts and the values that a program computes are examples.",
        remedy: "Build or run the program to see. If all is well, suppress the finding or keep the gap in a baseline.",
    },
    GapPage {
        kind: GapKind::LimitReached,
        summary: "A loop, a nesting or a size passed one of forelink's limits.",
        explanation: "The limits keep every check finite. What lies past one was not read.",
        remedy: "Look for a loop or an include that never ends. If the build is sound, please report it.",
    },
    GapPage {
        kind: GapKind::InternalError,
        summary: "forelink met a bug of its own.",
        explanation: "The bug cost this one file or step, and the rest was checked.",
        remedy: "Please report the gap's text, with the file and the log of a run under `FORELINK_LOG=debug`.",
    },
];
