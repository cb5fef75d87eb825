//! What only forelink does: gaps, assumptions, limits and fixes. Real CMake judges the rest, in `tests/cmake`.

mod any_input;
mod evaluation;
mod fixes;
mod probes;
mod rejections;

use forelink_model::{Environment, FilePath, Files, Reader, Step, example_files};
use forelink_toolchain::{Toolchain, ToolchainOptions};

use crate::{Build, BuildOptions, Entry, evaluate};

const ROOT: &str = "/cmake-test";
const HEAD: &str = "--- CMakeLists.txt\ncmake_minimum_required(VERSION 3.18)\nproject(p C CXX CUDA)\n";

struct Checked {
    files: Files,
    toolchain: Toolchain,
    build: Build,
}

/// Evaluates what follows the usual first two lines.
fn project(text: &str) -> Checked {
    check(&format!("{HEAD}{text}"), "CMakeLists.txt", &BuildOptions::default())
}

fn check(text: &str, entry: &str, options: &BuildOptions) -> Checked {
    let toolchain =
        Toolchain::new(ToolchainOptions { no_probe: true, ..Default::default() }, &Environment::default());
    check_with(toolchain, text, entry, options)
}

fn check_with(toolchain: Toolchain, text: &str, entry: &str, options: &BuildOptions) -> Checked {
    let named: Vec<_> =
        example_files(text).map(|(path, content)| (format!("{ROOT}/{path}"), content)).collect();
    let files = Files::default().with(named.iter().map(|(path, content)| (path.as_str(), *content)));

    let system = if entry.ends_with(".sh") { "shell" } else { "cmake" };
    let entry =
        Entry { system: crate::BuildSystem::named(system).unwrap(), file: FilePath::new(ROOT).join(entry) };
    // The limits on nesting are made for the stack of a worker thread.
    let build = std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().stack_size(64 << 20);
        worker
            .spawn_scoped(scope, || evaluate(entry, options, &toolchain, &Reader::new(&files)))
            .unwrap()
            .join()
            .unwrap()
    });
    Checked { files, toolchain, build }
}

impl Checked {
    fn link(&self) -> &Step {
        self.build.plan.steps.iter().rfind(|step| step.link().is_some()).expect("a link")
    }

    fn commands(&self) -> String {
        let line =
            |step: &Step| step.command.words.iter().map(|word| word.as_str()).collect::<Vec<_>>().join(" ");
        self.build.plan.steps.iter().map(line).collect::<Vec<_>>().join("\n")
    }

    fn gaps(&self) -> String {
        self.build.plan.gaps.iter().map(|gap| gap.to_string()).collect::<Vec<_>>().join("\n")
    }
}
