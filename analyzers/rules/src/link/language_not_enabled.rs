use forelink_linker::Undefined;
use forelink_model::{BuildFault, FilePath, Language, Remedy, Request, Rule, Span};

use super::chain::Site;
use crate::certainty::{Claim, Sought};

pub(super) static RULE: Rule = Rule {
    name: "link/language-not-enabled",
    summary: "CMake skips a listed source, because its language is not enabled",
    explanation: "CMake treats a source in a language that `project()` and `enable_language()` have not named as \
it treats a header: it says nothing, and does not compile it. `project(name)` alone enables C and C++. The fault \
shows at the link, as undefined symbols. The fix enables the language.",
    toolchain_says: &["undefined reference to `…'"],
    wrong: "--- CMakeLists.txt
cmake_minimum_required(VERSION 3.18)
project(blur LANGUAGES CXX)
add_executable(blur main.cpp blur.cu)
--- blur.cu
void blur_on_gpu(int radius) {}
--- main.cpp
void blur_on_gpu(int radius);
int main() { blur_on_gpu(3); }
",
    right: "--- CMakeLists.txt
cmake_minimum_required(VERSION 3.18)
project(blur LANGUAGES CXX CUDA)
add_executable(blur main.cpp blur.cu)
",
};

/// Where a skipped source is listed, and its language.
pub(super) fn fault_of(site: &Site, wanted: FilePath) -> Option<(Span, Language)> {
    site.context.plan.faults.iter().find_map(|fault| match fault {
        &BuildFault::LanguageNotEnabled { source, span, language, .. } if source == wanted => {
            Some((span, language))
        }
        _ => None,
    })
}

pub(super) fn claim(site: &Site, source: FilePath, group: &[&Undefined]) -> Option<Claim> {
    let (listed_at, language) = fault_of(site, source)?;
    let name = match language {
        Language::C => "C",
        Language::Cxx => "CXX",
        Language::Cuda => "CUDA",
        Language::Hip => "HIP",
        Language::Fortran => "Fortran",
    };

    let shown = site.context.show(site.step, source);
    let message =
        format!("{}, but CMake skips {shown}, because the language {name} is not enabled", site.uses(group));
    let remedy = Remedy::safe(format!("Enable {name}"), vec![Request::EnableLanguage { source, language }]);
    Some(
        site.claim(&RULE, shown.as_str(), group, Sought::Nearby, message)
            .related(listed_at, "listed here")
            .remedy(remedy),
    )
}
