use forelink_linker::Found;
use forelink_model::{
    Certainty, FilePath, Finding, InputName, Name, Remedy, Request, Rule, Severity, WordIndex,
};
use forelink_toolchain::Resolution;

use super::chain::Site;
use super::missing_library::{defining, resolve};
use crate::wording::{grouped, listed};

pub(super) static RULE: Rule = Rule {
    name: "link/library-not-found",
    summary: "The linker does not find a library that the link names",
    explanation: "ld looks for `-lfoo` in the `-L` folders, in those of `LIBRARY_PATH`, and in the system's. It \
does not look in `LD_LIBRARY_PATH` or `ld.so.conf`, so a library that programs find when they start may still need \
`-L`. Only nvcc adds the CUDA toolkit's folder by itself.\n\nWhere the library is elsewhere, the fix adds its \
folder. Where the name is close to that of a library which is there, the fix corrects it. A `-L` folder that is \
absent may exist on the machine that builds, so that case is a warning.",
    toolchain_says: &["cannot find -l…: No such file or directory"],
    wrong: "--- Makefile
flow: main.c lib/libgrid.a
\tgcc main.c -o flow -lgrid
lib/libgrid.a: grid.o
\tar rcs $@ $^
--- grid.c
int cells(void) { return 8; }
--- main.c
int cells(void);
int main(void) { return cells(); }
",
    right: "--- Makefile
flow: main.c lib/libgrid.a
\tgcc main.c -o flow -Llib -lgrid
lib/libgrid.a: grid.o
\tar rcs $@ $^
",
};

/// A `-l` that the user wrote.
#[derive(Clone, Copy)]
struct Named {
    name: Name,
    word: WordIndex,
    /// It is known that ld finds no library of that name.
    is_sure: bool,
}

/// Where a library is, and the searched folder that this machine lacks.
type Place = (FilePath, Option<FilePath>);

pub(super) fn check(site: &Site, findings: &mut Vec<Finding>) {
    let mut misplaced: Vec<(Place, Named)> = Vec::new();
    for (input, found) in site.link.inputs.iter().zip(site.context.linker.inputs(site.step)) {
        let (&InputName::Library(name), Some(word)) = (&input.named, input.word) else { continue };
        let named = Named { name, word, is_sure: true };
        match found {
            Found::Elsewhere { library, absent_folder: Some(_), .. } if library.is_stand_in => {}
            Found::Elsewhere { folder, absent_folder, .. } => {
                misplaced.push(((*folder, absent_folder.map(|(absent, _)| absent)), named));
            }
            Found::NotFound => match built_folder(site, name) {
                Some(folder) => misplaced.push(((folder, None), named)),
                None => findings.push(nowhere(site, named)),
            },
            // The library may be installed too, on a machine that is not looked at.
            Found::Unknown(_) if !may_name_more_folders(site) => {
                misplaced.extend(
                    built_folder(site, name)
                        .map(|folder| ((folder, None), Named { is_sure: false, ..named })),
                );
            }
            _ => {}
        }
    }
    for (place, group) in grouped(misplaced, |(place, _)| *place) {
        findings.push(elsewhere(site, place, &group.into_iter().map(|(_, named)| named).collect::<Vec<_>>()));
    }
}

fn may_name_more_folders(site: &Site) -> bool {
    let command = &site.context.plan.step(site.step).command;
    let mut words = command.words.iter().chain(command.environment.variables.get(&"LIBRARY_PATH".into()));
    !command.environment.modules.is_empty()
        || words.any(|word| word.is_unknown() || word.unset_variable().is_some())
}

/// The folder in which an earlier step builds the library, where the link does not search it.
fn built_folder(site: &Site, name: Name) -> Option<FilePath> {
    let outputs = site.context.plan.steps.iter().take(site.step.0 as usize).filter_map(|step| step.output);
    let mut folders = outputs
        .filter(|it| it.stem().strip_prefix("lib") == Some(&name) && matches!(it.extension(), "a" | "so"))
        .map(FilePath::parent);
    folders.find(|folder| site.link.search.folders.iter().all(|(searched, _)| searched != folder))
}

fn finding(site: &Site, named: Named, message: String) -> Finding {
    let (context, step) = (site.context, site.step);
    let span = context.plan.step(step).command.span_of(named.word);
    Finding::new(&RULE, format!("-l{}", named.name).as_str(), span, message)
        .toolchain_says(format!("cannot find -l{}: No such file or directory", named.name))
        .related(context.command_span(step), format!("{} is linked here", context.title(step)))
        .at_most(if named.is_sure { context.trust(step, [named.word]) } else { Severity::Warning })
}

fn elsewhere(site: &Site, (folder, absent): Place, group: &[Named]) -> Finding {
    let (step, driver) = (site.step, site.link.driver.name);
    let flags = listed(group.iter().map(|named| format!("-l{}", named.name)));
    let shown = site.context.show(step, folder);
    let finding = match absent {
        None if folder.file_name() == "stubs" => {
            let message = format!(
                "on this machine, which has no GPU driver, {driver} does not find {flags}: it is only in {shown}"
            );
            finding(site, group[0], message).at_most(Severity::Warning)
        }
        None => finding(
            site,
            group[0],
            format!("{driver} does not find {flags}, because it does not search {shown}"),
        ),
        Some(absent) => {
            let message = format!(
                "on this machine {driver} does not find {flags}: there is no {absent}, and {shown} is not searched"
            );
            finding(site, group[0], message).at_most(Severity::Warning)
        }
    };
    finding.remedy(Remedy::safe(format!("Add -L{shown}"), vec![Request::AddLibraryFolder { step, folder }]))
}

fn nowhere(site: &Site, named: Named) -> Finding {
    let (step, Named { name, word, .. }) = (site.step, named);
    let meant = meant(site, name);
    let flags: Vec<String> = meant.iter().map(|name| format!("-l{name}")).collect();
    let mut message = format!("{} does not find -l{name}", site.link.driver.name);
    if !flags.is_empty() {
        message += &format!("; did you mean {}?", flags.join(" "));
    }
    let mut finding = finding(site, named, message);
    if let Some(provider) = site.context.toolchain.provider_named(&name) {
        finding = finding.note(format!("install {}, or give its folder with -L", provider.title));
    }
    // Words such as `-Wl,-lfoo` and `-l foo` are left to their author.
    if site.context.plan.step(step).command.text_of(word) != format!("-l{name}") {
        return finding;
    }
    if let Some((last, others)) = flags.split_last() {
        let insert =
            (!others.is_empty()).then(|| Request::InsertBefore { step, word, words: others.to_vec() });
        let requests =
            insert.into_iter().chain([Request::ReplaceWord { step, word, text: last.clone() }]).collect();
        finding =
            finding.remedy(Remedy::risky(format!("Replace -l{name} with {}", flags.join(" ")), requests));
    }
    let nothing_lacks = site.outcome.unresolved.is_empty() && site.context.linker.gaps(step).is_empty();
    if nothing_lacks && site.context.linker.device(step).is_none_or(|device| device.unresolved.is_empty()) {
        let request = Request::RemoveWords { step, words: vec![word] };
        finding =
            finding.remedy(Remedy::risky(format!("Remove -l{name}, which nothing needs"), vec![request]));
    }
    finding
}

/// The libraries that the link does find, and that the author most likely meant.
fn meant(site: &Site, name: Name) -> Vec<Name> {
    let context = site.context;
    let is_found = |&name: &Name| matches!(resolve(context, site.step, name), Resolution::Found(_));
    // NVSHMEM 3 split `nvshmem` in two.
    let halves = ["host", "device"].map(|half| Name::from(&format!("{name}_{half}")));
    if halves.iter().all(is_found) {
        return halves.to_vec();
    }
    let bare = name.trim_start_matches("lib").trim_end_matches(".so").trim_end_matches(".a").to_lowercase();
    let built =
        context.plan.steps.iter().filter_map(|step| step.output?.stem().strip_prefix("lib")).map(Name::from);
    let installed = context.toolchain.library_names(&site.link.search).into_iter();
    let certain = site.outcome.unresolved.iter().filter(|it| it.certainty == Certainty::Certain);
    let lacking: Vec<_> = certain.map(|undefined| undefined.symbol).collect();
    let scored =
        installed.map(|it| (it, false)).chain(built.map(|it| (it, true))).filter_map(|(other, is_built)| {
            let lower = other.to_lowercase();
            let distance = strsim::damerau_levenshtein(&bare, &lower);
            let is_related = lower.starts_with(&bare) || bare.starts_with(&lower);
            let is_close = distance <= bare.len().div_ceil(4);
            if other == name || !(is_close || is_related) {
                return None;
            }
            // `OpenGL` is close to `OpenCL`, and no slip for it.
            let is_cut_off = distance == 1 && lower.starts_with(&bare);
            let is_slip =
                is_cut_off || distance <= 1 && letters(&bare) == letters(&lower) || is_built && is_close;
            let helps =
                !lacking.is_empty() && lacking.iter().all(|&symbol| defining(site, other, symbol).is_some());
            let is_known = is_built || context.toolchain.provider_named(&other).is_some();
            ((is_slip || helps) && (is_built || is_found(&other))).then_some((
                !helps,
                distance,
                !is_related,
                !is_known,
                other,
            ))
        });
    scored.min().map(|(.., other)| other).into_iter().collect()
}

fn letters(name: &str) -> Vec<u8> {
    let mut letters = name.as_bytes().to_vec();
    letters.sort_unstable();
    letters
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    #[test]
    fn libraries_of_one_unsearched_folder_are_one_finding() {
        let project = Project::new(
            "--- build.sh\ngcc -c a.c\nar rcs lib/liba.a a.o\nar rcs lib/libb.a a.o\ngcc -la -lb a.o\n--- a.c\nint main() {}\n",
        );
        assert!(project.check().only(super::RULE.name).message.contains("-la and -lb"));
        assert!(project.fixed().file("build.sh").contains("-Llib"));
    }

    #[test]
    fn the_projects_own_library_gets_its_folder() {
        assert!(Project::new(super::RULE.wrong).fixed().file("Makefile").contains("-Llib"));
    }
}
