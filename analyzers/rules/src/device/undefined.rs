use super::platform::{rdc_flag, says_undefined};
use forelink_linker::{DeviceOutcome, Found, Unresolved, is_seen_by_nvlink};
use forelink_model::{
    Aspect, Binding, Certainty, DeviceNeed, FilePath, Hidden, Name, Remedy, Request, Rule, StepId, Symbol,
    names,
};

use super::definers::{Definer, Definers, carrier, defines, input_with};
use super::uses::{Route, need_of};
use super::{rdc_required, repair, shared_library};
use crate::Context;
use crate::certainty::{Claim, Evidence, Harm, Sought};
use crate::wording::{grouped, quoted};

pub(super) static RULE: Rule = Rule {
    name: "device/undefined-symbol",
    summary: "Device code uses a function or variable that the device link does not have",
    explanation: "nvlink resolves device code on its own, before ld and from fewer inputs. The definition must \
be relocatable device code among those inputs. nvlink does not see an object that is left out of `nvcc -dlink`, one \
that an earlier device link has already taken, `-l:libx.a`, an archive behind `-Xlinker`, or the output of `ld -r`.\n\n\
It takes every member of an archive, so a kernel in a member that the program never uses must resolve too.",
    toolchain_says: &["nvlink error   : Undefined reference to '…' in '…'"],
    wrong: "--- build.sh
nvcc -dc main.cu eos.cu
nvcc main.o -o hydro
--- eos.cu
__device__ double eos(double density) { return 0.4 * density; }
--- main.cu
__device__ double eos(double density);
__global__ void step(double *p) { p[0] = eos(p[0]); }
int main() { step<<<1, 1>>>(nullptr); }
",
    right: "--- build.sh
nvcc -dc main.cu eos.cu
nvcc main.o eos.o -o hydro
",
};

/// Why a device symbol is not in a device link.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cause {
    NotRelocatable(StepId),
    InSharedLibrary(StepId),
    /// The device link among the inputs that has taken its definer.
    Covered(StepId),
    /// The input that nvlink does not read.
    Unseen(usize),
    LeftOut(StepId),
    Unbuilt(FilePath, Option<StepId>),
    Library(Name),
    Nowhere(Symbol),
}

struct Failure<'a> {
    user: StepId,
    route: Route<'a>,
    certainty: Certainty,
    definer: Option<Definer<'a>>,
}

pub(super) fn check<'a>(
    context: &'a Context<'a>,
    link: StepId,
    outcome: &DeviceOutcome,
    claims: &mut Vec<Claim>,
) {
    if outcome.unresolved.is_empty() {
        return;
    }
    let definers = Definers::new(context);
    let failures =
        outcome.unresolved.iter().filter(|it| it.skipped_definer.is_none()).filter_map(|unresolved| {
            let Unresolved { user, callers, certainty, .. } = unresolved;
            let need = need_of(context, *user)?;
            let route = Route::new(context, callers, need);

            let given = Definers::among(
                context,
                context.linker.holders(link).keys().copied(),
                user.step,
                need.symbol,
            );
            Some(Failure {
                user: user.step,
                route,
                certainty: *certainty,
                definer: given.or_else(|| definers.find(user.step, need.symbol)),
            })
        });
    for (cause, mut group) in grouped(failures, |failure| cause(context, link, outcome, failure)) {
        group.sort_by_key(|failure| {
            (failure.certainty == Certainty::Maybe, failure.route.need.premise.is_some())
        });

        // A use that may be dead, of something that no object has, is no sign of anything.
        if group[0].definer.is_some() || group[0].certainty == Certainty::Certain {
            claims.extend(claim(context, &definers, link, cause, &group));
        }
    }
}

fn cause(context: &Context, link: StepId, outcome: &DeviceOutcome, failure: &Failure) -> Cause {
    let symbol = failure.route.need.symbol;
    let Some(Definer { step, .. }) = failure.definer else {
        let library = context.toolchain.device_providers(symbol).first().map(|it| Cause::Library(it.name));
        let unbuilt = || unbuilt_definer(context, symbol).map(|(source, like)| Cause::Unbuilt(source, like));
        return library.or_else(unbuilt).unwrap_or(Cause::Nowhere(symbol));
    };

    let Some(input) = input_with(context, link, step) else {
        return shared_library::holding(context, link, step)
            .map_or(Cause::LeftOut(step), Cause::InSharedLibrary);
    };

    let is_merged = matches!(context.linker.inputs(link)[input], Found::Merged(_));
    match outcome.covered.iter().find(|(object, _)| *object == step) {
        Some(&(_, by)) => Cause::Covered(by),
        None if is_merged || !is_seen_by_nvlink(&context.plan.step(link).inputs()[input]) => {
            Cause::Unseen(input)
        }
        None => Cause::NotRelocatable(step),
    }
}

fn unbuilt_definer(context: &Context, symbol: Symbol) -> Option<(FilePath, Option<StepId>)> {
    let mut sources = context.project.unbuilt_sources(&symbol.name).into_iter();
    sources
        .find(|(object, _)| object.device.definitions.iter().any(|it| defines(it, symbol)))
        .map(|(object, like)| (object.source, like))
}

fn claim(
    context: &Context,
    definers: &Definers,
    link: StepId,
    cause: Cause,
    group: &[Failure],
) -> Option<Claim> {
    let first = &group[0];
    let need = first.route.need;
    let (output, source) =
        (context.title(link), first.definer.map(|it| context.title(it.step)).unwrap_or_default());
    let (rule, rest, remedies) = match cause {
        // nvcc's link of another vendor's object has its own claim.
        Cause::NotRelocatable(step) if context.plan.step(step).compile()?.config.cuda.rdc => return None,
        Cause::NotRelocatable(step) => (
            &rdc_required::RULE,
            format!("but {source}, which defines it, is compiled without {}", rdc_flag(context, step)),
            repair::enable_rdc(context, definers, &[step]),
        ),
        Cause::InSharedLibrary(library) => {
            (&shared_library::RULE, shared_library::reason(context, library), Vec::new())
        }
        Cause::Covered(by) => {
            let rest = format!(
                "but {source}, which defines it, is already device-linked into {}, and no device call crosses from one device link to another",
                context.title(by)
            );
            (&RULE, rest, vec![add_input(context, by, first.user)])
        }
        Cause::Unseen(input) => {
            let rest = format!(
                "which {source} defines, but nvlink does not read {} as it is given here",
                context.input_title(link, input)
            );
            (&RULE, rest, name_plainly(context, link, input).into_iter().collect())
        }
        Cause::LeftOut(step) => {
            let rest =
                format!("which {source} defines, but its object is not in the device link of {output}");
            (&RULE, rest, left_out(context, link, step))
        }
        Cause::Unbuilt(source, _) => {
            let shown = context.show(link, source);
            let add = |step| Request::AddSource { step, source, like: first.user };
            let steps = [link].into_iter().chain(
                context.linker.links_of(link).into_iter().filter(|_| context.linker.host(link).is_none()),
            );
            let remedy = Remedy::safe(format!("Add {shown} to {output}"), steps.map(add).collect());
            (&RULE, format!("which {shown} defines, but the build does not compile that file"), vec![remedy])
        }
        Cause::Library(name) => {
            let provider = context.toolchain.provider_named(&name)?;
            let remedy = Remedy::safe(
                format!("Link {output} with -l{name}"),
                repair::add_device_library(context, link, &provider),
            );
            (
                &RULE,
                format!("from {}, but the device link of {output} lacks -l{name}", provider.title),
                vec![remedy],
            )
        }
        Cause::Nowhere(_) => (&RULE, nowhere(context, definers, need), Vec::new()),
    };
    let names = quoted(group.iter().map(|failure| failure.route.need.written));
    let mut claim = Claim::new(
        rule,
        Harm::StopsBuild,
        need.symbol.name,
        need.span,
        format!("{}, {rest}", first.route.sentence(&names)),
    )
    .toolchain_says(says_undefined(context, need.symbol, first.user));

    let sought = if first.definer.is_some() { Sought::Nearby } else { Sought::Anything };
    claim = claim
        .rests_on(Evidence::device_need(first.user, need, first.certainty))
        .rests_on(Evidence::Absent { link, symbol: need.symbol, sought });
    if let Cause::NotRelocatable(step) = cause {
        claim = claim.rests_on(Evidence::Flags(step, Aspect::DeviceMode));
    }

    claim = first.route.shown_in(claim).related(context.command_span(link), "device-linked here");
    if matches!(cause, Cause::Nowhere(_)) {
        claim = with_inactive_definition(context, claim, need);
    }
    if let Some(definer) = first.definer {
        claim = claim.related(definer.definition.span, format!("`{}` is defined here", need.written));
        if matches!(cause, Cause::NotRelocatable(_)) {
            claim = claim.related(context.command_span(definer.step), format!("{source} is compiled here"));
        }
    }
    Some(Claim { remedies, ..claim })
}

fn add_input(context: &Context, step: StepId, input: StepId) -> Remedy {
    let title = format!("Add {} to {}", context.output_name(input), context.title(step));
    Remedy::safe(title, vec![Request::AddInput { step, input, before: None }])
}

fn left_out(context: &Context, link: StepId, object: StepId) -> Vec<Remedy> {
    let hosts = context.linker.links_of(link).into_iter().filter(|_| context.linker.host(link).is_none());
    let (with, without): (Vec<_>, Vec<_>) =
        hosts.partition(|&host| input_with(context, host, object).is_some());
    if let Some(&host) = with.first() {
        let title =
            format!("Add {} to {}", context.output_name(carrier(context, host, object)), context.title(link));
        return vec![Remedy::safe(title, vec![repair::add_to_device_link(context, link, host, object)])];
    }

    let archive = context
        .linker
        .users(object)
        .iter()
        .copied()
        .find(|&user| context.linker.host(user).is_none() && context.linker.device(user).is_none());

    let input = archive.unwrap_or(object);
    let mut whole = add_input(context, link, input);
    whole.requests.extend(without.into_iter().map(|step| Request::AddInput { step, input, before: None }));
    let again = context.plan.step(object).compile().map(|compile| {
        let request = Request::AddSource { step: link, source: compile.source, like: object };
        Remedy::safe(format!("Add {} to {}", context.title(object), context.title(link)), vec![request])
    });
    [whole].into_iter().chain(again).collect()
}

/// `-l:libx.a` as `-lx`.
pub(super) fn name_plainly(context: &Context, step: StepId, input: usize) -> Option<Remedy> {
    let word = context.input_word(step, input)?;
    let name = context.plan.step(step).command.text_of(word).strip_prefix("-l:lib")?.strip_suffix(".a")?;
    Some(Remedy::risky(
        format!("Name it -l{name}"),
        vec![Request::ReplaceWord { step, word, text: format!("-l{name}") }],
    ))
}

/// The rest of a message about a symbol that no object has as device code.
fn with_inactive_definition(context: &Context, claim: Claim, need: &DeviceNeed) -> Claim {
    let steps: Vec<_> = context.objects.iter().map(|(step, _)| step).collect();
    match context.project.inactive_definition(&steps, need.symbol, true) {
        Some(inactive) => inactive.explain(claim, need.written),
        None => claim,
    }
}

fn nowhere(context: &Context, definers: &Definers, need: &DeviceNeed) -> String {
    let on_host = context
        .objects
        .iter()
        .find(|(_, object)| object.definitions.iter().any(|it| it.symbol.matches(need.symbol).is_some()));

    match (definers.named(need.symbol.name).first(), on_host) {
        (Some(near), _) if near.definition.binding == Binding::Local => {
            format!("but the one in {} is local to that file", context.title(near.step))
        }
        (Some(near), _) => format!(
            "but asks for `{}`, and {} defines `{}`",
            need.symbol,
            context.title(near.step),
            near.definition.symbol
        ),
        (None, Some((step, _))) => format!("which {} defines only for the host", context.title(step)),
        (None, None) => "which nothing defines as device code".to_owned(),
    }
}

/// The uses in a whole-program compile that no object of the plan could serve. ptxas fails whatever the link
/// holds, though a library that is unknown may be where the definition was meant to come from.
pub(super) fn check_compile(
    context: &Context,
    definers: &Definers,
    step: StepId,
    needs: &[&DeviceNeed],
    claims: &mut Vec<Claim>,
) {
    let Some(object) = context.objects.get(step) else { return };
    let is_hidden = |need: &DeviceNeed| {
        let name = names::unqualified(&need.symbol.name).to_lowercase();
        object.blind_spots.iter().any(|spot| !matches!(&spot.hides, Hidden::Names(names) if !names.iter().any(|it| *it == name.as_str())))
    };
    for (_, group) in grouped(needs.iter().filter(|need| !is_hidden(need)), |need| need.symbol) {
        let (need, source, flag) = (*group[0], context.title(step), rdc_flag(context, step));
        let route = Route::new(context, &[], need);
        let sentence = route.sentence(&format!("`{}`", need.written));
        let mut claim = match unbuilt_definer(context, need.symbol) {
            Some((unbuilt, _)) => {
                let shown = context.show(step, unbuilt);
                let message = format!(
                    "{sentence}, which {shown} defines, but the build does not compile that file, and {source} is compiled without {flag}"
                );
                Claim {
                    remedies: repair::enable_rdc(context, definers, &[step]),
                    ..Claim::new(&rdc_required::RULE, Harm::StopsBuild, need.symbol.name, need.span, message)
                }
            }
            None => Claim::new(
                &RULE,
                Harm::StopsBuild,
                need.symbol.name,
                need.span,
                format!("{sentence}, {}", nowhere(context, definers, need)),
            )
            .note(format!("a definition in another file or library also needs {flag}")),
        };
        claim = with_inactive_definition(context, claim, need)
            .rests_on(Evidence::device_need(step, need, Certainty::Certain))
            .rests_on(Evidence::Flags(step, Aspect::DeviceMode));

        claims.push(
            route
                .shown_in(claim)
                .related(context.command_span(step), "compiled here")
                .toolchain_says(rdc_required::says(context, step, need)),
        );
    }
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    fn archived(link: &str) -> Project {
        Project::new(RULE.wrong).edit(
            "build.sh",
            "nvcc main.o -o hydro",
            &format!("ar rcs libeos.a eos.o\n{link}"),
        )
    }

    #[test]
    fn nvlink_reads_archives_in_any_order_but_not_by_file_name() {
        archived("nvcc -L. -leos main.o -o hydro").check().assert_clean();
        assert!(
            archived("nvcc -L. -l:libeos.a main.o -o hydro")
                .check()
                .find(RULE.name)
                .message
                .contains("does not read")
        );
    }

    #[test]
    fn no_call_crosses_between_device_links() {
        let seen =
            archived("nvcc -dlink eos.o -o d.o\nnvcc main.o eos.o d.o -o hydro").check().only(RULE.name);
        assert!(seen.message.contains("already device-linked into d.o"), "{seen:?}");
    }

    #[test]
    fn a_host_definition_does_not_serve() {
        let project = Project::new(RULE.wrong).with(RULE.right).edit("eos.cu", "__device__ ", "");
        assert!(project.check().only(RULE.name).message.contains("only for the host"));
    }
}
