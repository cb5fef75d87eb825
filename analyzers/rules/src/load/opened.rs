use forelink_linker::Supplier;
use forelink_model::{Certainty, Mangling, Reference, Remedy, Request, Rule, Span, StepId, Symbol, Vendor};
use forelink_toolchain::LibraryRole;

use super::call_text::{arguments, calls, last_string};
use super::runs::is_program;
use crate::Context;
use crate::certainty::{Caveat, Claim, Evidence, Harm, Sought};
use crate::link::Hiding;
use crate::wording::quoted;

pub(super) static RULE: Rule = Rule {
    name: "load/undefined-symbol",
    summary: "A library that is opened at run time lacks a symbol, or hides one that is asked for",
    explanation: "A shared library may be linked with undefined symbols. If it is only ever opened, by `dlopen` or by \
Python's ctypes, no link notices them.\n\nA plugin sees the functions of its program only if that is linked with \
`-rdynamic`. `dlsym` and ctypes find only what a library exports under its C name.",
    toolchain_says: &["symbol lookup error: …: undefined symbol: …", ".so: undefined symbol: …"],
    wrong: "--- build.sh
gcc host.c -o host
gcc -shared -fPIC plugin.c -o plugin.so
--- host.c
#include <dlfcn.h>
void report(void) {}
int main(void) { return !dlopen(\"./plugin.so\", RTLD_NOW); }
--- plugin.c
void report(void);
void run(void) { report(); }
",
    right: "--- build.sh
gcc host.c -o host -rdynamic
gcc -shared -fPIC plugin.c -o plugin.so
",
};

const PYTHON_LOADERS: [&str; 3] = ["CDLL(", "LoadLibrary(", "load_library("];
const LOADED_BEFORE: Caveat = Caveat::unmodelled("something that is loaded earlier may define it for all");

/// A place where a library of the plan is opened.
struct Opening {
    library: StepId,
    span: Span,
    /// `None` for Python.
    program: Option<StepId>,
    /// The libraries that are opened there with `RTLD_GLOBAL`. One that the plan does not make is `None`.
    global: Vec<Option<StepId>>,
    /// The names that are looked up, each with its place.
    asked: Vec<(String, Span)>,
}

pub(super) fn check(context: &Context) -> Vec<Claim> {
    let libraries: Vec<_> = context
        .plan
        .ids()
        .filter(|&it| context.plan.step(it).link().is_some_and(|link| link.shared))
        .collect();
    if libraries.is_empty() {
        return Vec::new();
    }
    let named = |argument: &str| {
        let name = last_string(argument)?.rsplit('/').next()?;
        let mut fitting = libraries.iter().filter(|&&it| {
            context.output_name(it).strip_prefix(name).is_some_and(|rest| matches!(rest, "" | ".so"))
        });
        fitting.next().copied().filter(|_| fitting.next().is_none())
    };

    let mut claims = Vec::new();
    for opening in by_dlopen(context, &named).into_iter().chain(by_python(context, &named)) {
        claims.extend(undefined(context, &opening));
        claims.extend(
            opening.asked.iter().filter_map(|(name, span)| unexported(context, opening.library, name, *span)),
        );
    }
    claims
}

fn by_dlopen(context: &Context, named: &dyn Fn(&str) -> Option<StepId>) -> Vec<Opening> {
    let mut openings = Vec::new();
    for (step, object) in context.objects.iter() {
        let calls_of = |name: &str| -> Vec<_> {
            object
                .references
                .iter()
                .filter(|it| it.symbol.name == name && it.premise.is_none())
                .flat_map(|it| calls(context, it))
                .collect()
        };
        let opens = calls_of("dlopen");
        let is_global =
            |arguments: &[String]| arguments.last().is_some_and(|mode| mode.contains("RTLD_GLOBAL"));
        let global: Vec<_> =
            opens.iter().filter(|it| is_global(&it.arguments)).map(|it| named(&it.arguments[0])).collect();

        for call in &opens {
            let Some(library) = named(&call.arguments[0]) else { continue };
            // With several libraries open, nothing shows which handle is asked.
            let lookups = if opens.len() == 1 { calls_of("dlsym") } else { Vec::new() };
            let asked: Vec<_> = lookups
                .iter()
                .filter_map(|it| Some((last_string(it.arguments.get(1)?)?.to_owned(), it.span)))
                .collect();
            for program in context.linker.links_of(step).into_iter().filter(|&link| is_program(context, link))
            {
                openings.push(Opening {
                    library,
                    span: call.span,
                    program: Some(program),
                    global: global.clone(),
                    asked: asked.clone(),
                });
            }
        }
    }
    openings
}

fn by_python(context: &Context, named: &dyn Fn(&str) -> Option<StepId>) -> Vec<Opening> {
    let mut openings = Vec::new();
    for file in context.project.python_files() {
        let Ok(text) = context.files.read(file) else { continue };
        let (mut loads, text) = (Vec::new(), text.as_str());
        for (at, loader) in PYTHON_LOADERS.iter().flat_map(|loader| text.match_indices(loader)) {
            let before = text[..at].rsplit('\n').next().unwrap_or_default();
            if let Some(arguments) = arguments(&text[at + loader.len()..]).filter(|_| !before.contains('#')) {
                loads.push((
                    Span::new(file, at..at + loader.len() - 1),
                    before.split_once('=').map(|it| it.0.trim()),
                    arguments,
                ));
            }
        }

        let is_global = |arguments: &[String]| arguments.iter().any(|it| it.contains("RTLD_GLOBAL"));
        let global: Vec<_> = loads.iter().filter(|it| is_global(&it.2)).map(|it| named(&it.2[0])).collect();
        for (span, handle, arguments) in loads {
            let Some(library) = named(&arguments[0]) else { continue };
            let start = handle.map(|handle| format!("{handle}."));
            let asked = start.iter().flat_map(|start| text.match_indices(start)).map(|(at, start)| {
                let rest = &text[at + start.len()..];
                let name =
                    rest.split(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap_or_default();
                (name.to_owned(), Span::new(file, at..at + start.len() + name.len()))
            });
            openings.push(Opening {
                library,
                span,
                program: None,
                global: global.clone(),
                asked: asked.collect(),
            });
        }
    }
    openings
}

/// What a process has of a symbol that an opened library leaves undefined.
enum Presence {
    Exported,
    OnlyInProgram(StepId),
    Absent,
}

fn presence(context: &Context, opening: &Opening, symbol: Symbol) -> Presence {
    let supply = |link| context.linker.host(link)?.supply(context.linker, symbol);
    if opening.global.iter().any(|library| library.is_none_or(|library| supply(library).is_some())) {
        return Presence::Exported;
    }

    let Some(program) = opening.program else {
        let is_pythons = symbol.name.trim_start_matches('_').starts_with("Py")
            || context
                .toolchain
                .providers(symbol, None)
                .iter()
                .any(|it| matches!(it.name.as_str(), "c" | "m"));
        return if is_pythons { Presence::Exported } else { Presence::Absent };
    };
    let (Some(link), Some(outcome)) = (context.plan.step(program).link(), context.linker.host(program))
    else {
        return Presence::Exported;
    };
    // ld exports what a linked library refers to.
    let is_wanted = |library| {
        context.linker.host(library).is_some_and(|it| it.unresolved.iter().any(|it| it.symbol == symbol))
    };
    let exports = link.exports_all || link.loading.exports_some || outcome.shared_libraries().any(is_wanted);

    match supply(program).map(|supply| supply.supplier) {
        Some(Supplier::Object { .. }) if !exports => Presence::OnlyInProgram(program),
        None if outcome.indirect_supply(context.linker, symbol).is_none() => Presence::Absent,
        _ => Presence::Exported,
    }
}

fn undefined(context: &Context, opening: &Opening) -> Option<Claim> {
    let (library, outcome) = (opening.library, context.linker.host(opening.library)?);
    let mut lacking: Vec<(StepId, &Reference, Presence)> = Vec::new();
    for undefined in outcome
        .unresolved
        .iter()
        .filter(|it| it.certainty == Certainty::Certain && outcome.undefined.is_empty())
    {
        let Some((user, reference)) = undefined.need.reference(context.objects) else { continue };
        match presence(context, opening, undefined.symbol) {
            Presence::Exported => {}
            _ if outcome.indirect_supply(context.linker, undefined.symbol).is_some() => {}
            presence => lacking.push((user, reference, presence)),
        }
    }

    let (user, first, presence) = lacking.first()?;
    let provider = context.toolchain.providers(first.symbol, None).into_iter().next();
    let is_like = |(_, other, its): &&(StepId, &Reference, Presence)| {
        std::mem::discriminant(its) == std::mem::discriminant(presence)
            && context.toolchain.providers(other.symbol, None).first() == provider.as_ref()
    };
    let (names, title) =
        (quoted(lacking.iter().filter(is_like).map(|it| it.1.written)), context.title(library));
    let new = |why: String, sought| {
        Claim::new(
            &RULE,
            Harm::Misbehaves,
            first.written,
            first.span,
            format!("{title} cannot be loaded: it uses {names}, {why}"),
        )
        .in_step(library)
        .rests_on(Evidence::reference(*user, first))
        .rests_on(Evidence::Absent { link: library, symbol: first.symbol, sought })
        .related(opening.span, format!("{title} is opened here"))
        .toolchain_says(format!("{title}: undefined symbol: {}", first.symbol.name))
    };

    if let &Presence::OnlyInProgram(step) = presence {
        let is_nvcc = context.plan.step(step).driver()?.vendor == Vendor::Nvcc;
        let words = if is_nvcc {
            vec!["-Xlinker".into(), "--export-dynamic".into()]
        } else {
            vec!["-rdynamic".into()]
        };
        let mut claim = new(
            format!("which {} defines and, without -rdynamic, does not export", context.title(step)),
            Sought::Nearby,
        );
        let passed_over =
            context.plan.step(step).command.passed_over.iter().filter(|word| word.text.contains("dynamic"));
        claim.evidence.extend(
            passed_over.filter_map(|word| Some(Evidence::Assumption(word.doubt.as_ref()?.gap().clone()))),
        );
        let remedy = Remedy::safe(
            format!("Export the symbols of {}", context.title(step)),
            vec![Request::AddFlags { step, words }],
        );
        return Some(
            claim.in_step(step).rests_on(Evidence::Lacks(step, &["-rdynamic", "-Wl,-"])).remedy(remedy),
        );
    }

    let mut claim = match provider {
        Some(provider) => {
            let claim = new(
                format!("from {}, and is linked without -l{}", provider.title, provider.name),
                Sought::Library(provider.clone()),
            );
            let wanted = crate::link::library_request(context, library, &provider);
            let request = Request::AddLibrary { step: library, library: wanted, after: None };
            let remedy = Remedy::safe(format!("Link -l{}", provider.name), vec![request]);
            if matches!(provider.role, LibraryRole::Mpi(_)) { claim } else { claim.remedy(remedy) }
        }
        None => new("which nothing defines".to_owned(), Sought::Anything),
    };
    claim.evidence.extend(opening.program.map(|link| Evidence::Absent {
        link,
        symbol: first.symbol,
        sought: Sought::Anything,
    }));
    Some(claim.rests_on(Evidence::Unless(&LOADED_BEFORE)))
}

/// A name that is asked for, and that the library defines but does not export under that name.
fn unexported(context: &Context, library: StepId, name: &str, span: Span) -> Option<Claim> {
    let (outcome, title) = (context.linker.host(library)?, context.title(library));
    let new = |why: String| {
        Claim::new(
            &RULE,
            Harm::Misbehaves,
            name,
            span,
            format!("`{name}` will not be found: {title} defines it, but {why}"),
        )
        .in_step(library)
        .toolchain_says(format!("{title}: undefined symbol: {name}"))
    };

    if let Some(supply) = outcome.supply(context.linker, Symbol::plain(name)) {
        let hiding = Hiding::of(context, library, &supply.supplier)?;
        return Some(hiding.support(context, new(hiding.reason(context))));
    }

    let mut definitions = outcome.objects().flat_map(|step| {
        context
            .objects
            .get(step)
            .into_iter()
            .flat_map(move |it| it.definitions.iter().map(move |it| (step, it)))
    });
    let (step, definition) =
        definitions.find(|(_, it)| it.written == name && it.binding == forelink_model::Binding::Strong)?;
    let why = match definition.symbol.mangling {
        Mangling::Plain => format!("under the name `{}`", definition.symbol.name),
        Mangling::Cxx(_) => "without extern \"C\"".to_owned(),
    };
    let absent = Evidence::Absent { link: library, symbol: Symbol::plain(name), sought: Sought::Nearby };
    Some(
        new(why)
            .rests_on(Evidence::definition(step, definition))
            .rests_on(absent)
            .related(definition.span, "it is defined here"),
    )
}
