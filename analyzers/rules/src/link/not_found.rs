use crate::Context;
use forelink_linker::Found;
use forelink_model::{Action, Certainty, FilePath, InputName, Name, Remedy, Request, Rule, WordIndex};
use forelink_toolchain::Resolution;

use super::chain::Site;
use super::missing_library::{defining, resolve};
use crate::certainty::{Caveat, Claim, Evidence, Harm};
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
\tmkdir -p lib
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
\tmkdir -p lib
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

pub(super) fn check(site: &Site, claims: &mut Vec<Claim>) {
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
                None => claims.push(nowhere(site, named)),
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
        claims.push(elsewhere(site, place, &group.into_iter().map(|(_, named)| named).collect::<Vec<_>>()));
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

fn claim(site: &Site, named: Named, message: String) -> Claim {
    let (context, step) = (site.context, site.step);
    let span = context.plan.step(step).command.span_of(named.word);
    let claim = Claim::new(&RULE, Harm::StopsBuild, format!("-l{}", named.name).as_str(), span, message)
        .toolchain_says(format!("cannot find -l{}: No such file or directory", named.name))
        .related(context.command_span(step), format!("{} is linked here", context.title(step)))
        .rests_on(Evidence::Word(step, named.word))
        .rests_on(Evidence::Lacks(step, &["-L", "-Wl,-L"]));

    if named.is_sure { claim } else { claim.rests_on(Evidence::Unless(&Caveat::THIS_MACHINE)) }
}

fn elsewhere(site: &Site, (folder, absent): Place, group: &[Named]) -> Claim {
    let (step, driver) = (site.step, site.link.driver.name);
    let flags = listed(group.iter().map(|named| format!("-l{}", named.name)));
    let shown = site.context.show(step, folder);
    let claim = match absent {
        None if folder.file_name() == "stubs" => {
            let message = format!(
                "on this machine, which has no GPU driver, {driver} does not find {flags}: it is only in {shown}"
            );
            claim(site, group[0], message).rests_on(Evidence::Unless(&Caveat::THIS_MACHINE))
        }
        None => claim(
            site,
            group[0],
            format!("{driver} does not find {flags}, because it does not search {shown}"),
        ),
        Some(absent) => {
            let message = format!(
                "on this machine {driver} does not find {flags}: there is no {absent}, and {shown} is not searched"
            );
            claim(site, group[0], message).rests_on(Evidence::Unless(&Caveat::THIS_MACHINE))
        }
    };
    claim.remedy(Remedy::safe(format!("Add -L{shown}"), vec![Request::AddLibraryFolder { step, folder }]))
}

fn nowhere(site: &Site, named: Named) -> Claim {
    let (step, Named { name, word, .. }) = (site.step, named);
    let meant = meant(site, name);
    let flags: Vec<String> = meant.iter().map(|name| format!("-l{name}")).collect();
    let mut message = format!("{} does not find -l{name}", site.link.driver.name);
    if !flags.is_empty() {
        message += &format!("; did you mean {}?", flags.join(" "));
    }

    let mut claim = claim(site, named, message);
    if let Some(provider) = site.context.toolchain.provider_named(&name) {
        claim = claim.note(format!("install {}, or give its folder with -L", provider.title));
    }

    // Words such as `-Wl,-lfoo` and `-l foo` are left to their author.
    if site.context.plan.step(step).command.text_of(word) != format!("-l{name}") {
        return claim;
    }
    if let Some((last, others)) = flags.split_last() {
        let insert =
            (!others.is_empty()).then(|| Request::InsertBefore { step, word, words: others.to_vec() });
        let requests =
            insert.into_iter().chain([Request::ReplaceWord { step, word, text: last.clone() }]).collect();
        claim = claim.remedy(Remedy::risky(format!("Replace -l{name} with {}", flags.join(" ")), requests));
    }

    let nothing_lacks = site.outcome.unresolved.is_empty() && site.context.linker.gaps(step).is_empty();
    if nothing_lacks && site.context.linker.device(step).is_none_or(|device| device.unresolved.is_empty()) {
        let request = Request::RemoveWords { step, words: vec![word] };
        claim = claim.remedy(Remedy::risky(format!("Remove -l{name}, which nothing needs"), vec![request]));
    }
    claim
}

/// The libraries that the link does find, and that the author most likely meant.
fn meant(site: &Site, name: Name) -> Vec<Name> {
    // NVSHMEM 3 split `nvshmem` in two.
    let halves = ["host", "device"].map(|half| Name::from(&format!("{name}_{half}")));
    if halves.iter().all(|&half| is_found(site, half)) {
        return halves.to_vec();
    }

    if let Some(supplier) = built_supplier(site) {
        return vec![supplier];
    }

    let context = site.context;
    let outputs = context.plan.steps.iter().filter_map(|step| step.output);
    let built: Vec<_> =
        outputs.filter_map(|output| output.stem().strip_prefix("lib")).map(Name::from).collect();
    let installed = context.toolchain.library_names(&site.link.search);

    let bare = name.trim_start_matches("lib").trim_end_matches(".so").trim_end_matches(".a").to_lowercase();
    let mut candidates = Vec::new();
    for (names, is_built) in [(installed, false), (built, true)] {
        let others = names.into_iter().filter(|&other| other != name);
        candidates.extend(others.filter_map(|other| Candidate::new(site, &bare, other, is_built)));
    }

    Vec::from_iter(candidates.into_iter().min().map(|best| best.name))
}

/// The one library of the project that defines all that the link lacks, whatever its name.
fn built_supplier(site: &Site) -> Option<Name> {
    let Context { plan, linker, .. } = *site.context;
    let lacking: Vec<_> =
        site.outcome.unresolved.iter().filter(|it| it.certainty == Certainty::Certain).collect();

    let mut suppliers = Vec::new();
    for step in plan.ids().filter(|&step| step != site.step && !lacking.is_empty()) {
        let Some(name) = plan.step(step).output.and_then(|it| it.stem().strip_prefix("lib")) else {
            continue;
        };
        let found = match plan.step(step).action {
            Action::Archive(_) => Found::Archive(step),
            Action::Link(_) => Found::Shared(step),
            _ => continue,
        };
        if lacking.iter().all(|it| linker.offer(&found, it.symbol).is_some()) {
            suppliers.push(Name::from(name));
        }
    }
    (suppliers.len() == 1).then(|| suppliers[0])
}

fn is_found(site: &Site, name: Name) -> bool {
    matches!(resolve(site.context, site.step, name), Resolution::Found(_))
}

/// A library that may have been meant. The least is the best, and earlier fields count for more.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    leaves_symbols_undefined: bool,
    typing_errors: usize,
    starts_otherwise: bool,
    is_obscure: bool,
    name: Name,
}

impl Candidate {
    /// `bare` is the name that was written, in lower case and without `lib` or a suffix.
    fn new(site: &Site, bare: &str, name: Name, is_built: bool) -> Option<Self> {
        let lower = name.to_lowercase();
        let typing_errors = strsim::damerau_levenshtein(bare, &lower);
        let starts_alike = lower.starts_with(bare) || bare.starts_with(&lower);
        let is_close = typing_errors <= bare.len().div_ceil(4);
        if !is_close && !starts_alike {
            return None;
        }

        // `OpenGL` is close to `OpenCL`, and no slip for it. A lost last letter or two swapped ones are.
        let is_cut_off = typing_errors == 1 && lower.starts_with(bare);
        let is_swapped = typing_errors <= 1 && letters(bare) == letters(&lower);
        let is_slip = is_cut_off || is_swapped || (is_built && is_close);

        let mut lacking =
            site.outcome.unresolved.iter().filter(|it| it.certainty == Certainty::Certain).peekable();
        let helps = lacking.peek().is_some() && lacking.all(|it| defining(site, name, it.symbol).is_some());
        if !(is_slip || helps) || !(is_built || is_found(site, name)) {
            return None;
        }

        let is_obscure = !is_built && site.context.toolchain.provider_named(&name).is_none();
        Some(Self {
            leaves_symbols_undefined: !helps,
            typing_errors,
            starts_otherwise: !starts_alike,
            is_obscure,
            name,
        })
    }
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
            "--- build.sh\nmkdir lib\ngcc -c a.c\nar rcs lib/liba.a a.o\nar rcs lib/libb.a a.o\ngcc -la -lb a.o\n--- a.c\nint main() {}\n",
        );
        assert!(project.check().only(super::RULE.name).message.contains("-la and -lb"));
        assert!(project.fixed().file("build.sh").contains("-Llib"));
    }

    #[test]
    fn the_projects_own_library_gets_its_folder() {
        assert!(Project::new(super::RULE.wrong).fixed().file("Makefile").contains("-Llib"));
    }
}
