use std::sync::Arc;

use forelink_linker::Found;
use forelink_model::{
    Aspect, Language, LibraryRequest, Name, Remedy, Request, Rule, Symbol, Vendor, WordIndex,
};
use forelink_toolchain::{ComplexResults, Library, LibraryVariant};

use super::chain::Site;
use crate::certainty::{Claim, Evidence, Harm};

pub(super) static MISSING: Rule = Rule {
    name: "link/missing-layer",
    summary: "A library is linked without another that it calls and does not bring",
    explanation: "MKL is linked in layers: an interface, a threading layer and the core, with a BLACS for ScaLAPACK. \
None of them records the others, so the link must name one of each. The fix adds the usual one.",
    toolchain_says: &["undefined reference to `mkl_…'"],
    wrong: "--- build.sh
gfortran dot.f90 -L$MKLROOT/lib -lmkl_gf_lp64 -lmkl_sequential -o dot
--- dot.f90
real(8), external :: ddot
print *, ddot(1, 1d0, 1, 1d0, 1)
end
",
    right: "--- build.sh
gfortran dot.f90 -L$MKLROOT/lib -lmkl_gf_lp64 -lmkl_sequential -lmkl_core -o dot
",
};

pub(super) static VARIANT: Rule = Rule {
    name: "link/library-variant",
    summary: "A library is linked in a form that is meant for another MPI, compiler or integer width",
    explanation: "The forms of one library have the same symbols, so the wrong one links. MKL's BLACS for Intel MPI \
crashes under Open MPI. Its interface for Intel Fortran returns the result of `zdotc` where gfortran does not look. \
An `lp64` layer beside an `ilp64` one misreads every integer. The fix names the form that fits.",
    toolchain_says: &[],
    wrong: "--- build.sh
gfortran dot.f90 -L$MKLROOT/lib -lmkl_intel_lp64 -lmkl_sequential -lmkl_core -o dot
--- dot.f90
complex(8), external :: zdotc
print *, zdotc(1, (1d0, 0d0), 1, (1d0, 0d0), 1)
end
",
    right: "--- build.sh
gfortran dot.f90 -L$MKLROOT/lib -lmkl_gf_lp64 -lmkl_sequential -lmkl_core -o dot
",
};

/// The functions of the BLAS that return a complex number.
const COMPLEX_FUNCTIONS: [&str; 4] = ["cdotc_", "cdotu_", "zdotc_", "zdotu_"];

/// A library that the link names, and takes something from.
struct Used<'a> {
    library: &'a Arc<Library>,
    input: usize,
    word: WordIndex,
}

pub(super) fn check(site: &Site, claims: &mut Vec<Claim>) {
    let mut used = Vec::new();
    for (input, found) in site.context.linker.inputs(site.step).iter().enumerate() {
        if let (Some(library), Some(word)) = (found.library(), site.context.input_word(site.step, input))
            && !site.outcome.uses[input].needed_for.is_empty()
        {
            used.push(Used { library, input, word });
        }
    }

    for one in &used {
        claims.extend(missing_layer(site, one).filter(|_| !site.link.shared));
        claims.extend(wrong_variant(site, one, &used));
    }
}

fn missing_layer(site: &Site, used: &Used) -> Option<Claim> {
    let (context, step) = (site.context, site.step);
    let inputs = context.linker.inputs(step);
    let named = |choices: &[&str]| {
        inputs.iter().filter_map(Found::library).find(|it| choices.contains(&it.name.as_str()))
    };

    // A layer that is there may need others in turn.
    let (mut layers, mut lacking) = (vec![used.library], Vec::new());
    let mut next = 0;
    while let Some(&layer) = layers.get(next) {
        next += 1;
        for choices in layer.requirements() {
            match named(choices) {
                Some(found) if layers.iter().all(|known| known.name != found.name) => layers.push(found),
                Some(_) => {}
                None => lacking.push((layer.name, choices)),
            }
        }
    }

    let &(layer, choices) = lacking.first()?;
    let wanted = suited_to_mpi(site, choices)?;
    // An input that was not read may be that very layer.
    if site.context.linker.blindness(step).is_open() {
        return None;
    }

    let kin = if choices.len() > 1 { " or one of its kind" } else { "" };
    let message =
        format!("-l{layer} needs -l{wanted}{kin}, but {} is linked without it", context.title(step));
    let last = inputs
        .iter()
        .rposition(|found| found.library().is_some_and(|it| layers.iter().any(|own| own.name == it.name)));
    let after = last.and_then(|input| context.input_word(step, input)).or(Some(used.word));
    let library = LibraryRequest { name: wanted.to_owned(), folder: None, cmake: None };

    let claim = Claim::new(
        &MISSING,
        Harm::StopsBuild,
        format!("-l{wanted}").as_str(),
        context.input_span(step, used.input),
        message,
    )
    .rests_on(Evidence::Flags(step, Aspect::Inputs))
    .toolchain_says("undefined reference to `…'")
    .remedy(Remedy::safe(format!("Add -l{wanted}"), vec![Request::AddLibrary { step, library, after }]));
    Some(claim)
}

/// The usual choice is the first, unless it is built for another MPI than the link's.
fn suited_to_mpi(site: &Site, choices: &[&'static str]) -> Option<&'static str> {
    let family = site.link.driver.mpi.as_ref().and_then(|mpi| mpi.family);
    let fits = |name: &&&str| {
        let built_for = site.context.toolchain.variant_named(name).built_for;
        built_for.is_none() || family.is_none() || built_for == family
    };
    choices.iter().find(fits).or(choices.first()).copied()
}

fn wrong_variant(site: &Site, used: &Used, all: &[Used]) -> Option<Claim> {
    let (context, step, own) = (site.context, site.step, used.library.variant());
    let mut evidence = vec![Evidence::Word(step, used.word)];

    let (wanted, why) = if let Some((mpi, how_chosen)) =
        own.built_for.and_then(|_| crate::mpi::linked_by(context, step))
        && mpi.family != own.built_for
    {
        evidence.extend(how_chosen);
        (
            LibraryVariant { built_for: mpi.family, ..own },
            format!("is built for another MPI than {}", mpi.title),
        )
    } else if own.complex_results == Some(ComplexResults::ByArgument)
        && let Some((function, call)) = complex_call_from_gfortran(site, used)
    {
        evidence.push(call);
        let why =
            format!("returns the result of `{function}` as Intel Fortran expects it, and gfortran does not");
        (LibraryVariant { complex_results: Some(ComplexResults::ByValue), ..own }, why)
    } else {
        // The interface layer, which is the one with complex results, decides the width.
        let leading = all.iter().find(|it| it.library.variant().complex_results.is_some())?.library;
        let width = leading.variant().integer_bytes.filter(|_| leading.shares_package_with(used.library))?;
        own.integer_bytes.filter(|&bytes| bytes != width)?;
        (
            LibraryVariant { integer_bytes: Some(width), ..own },
            format!("has integers of another width than -l{}", leading.name),
        )
    };

    let (flag, other) = (format!("-l{}", used.library.name), used.library.other_form(wanted));
    let instead = other.map(|name| format!("; use -l{name}")).unwrap_or_default();
    let mut claim = Claim::new(
        &VARIANT,
        Harm::Misbehaves,
        flag.as_str(),
        context.input_span(step, used.input),
        format!("{flag} {why}{instead}"),
    );
    claim.evidence = evidence;

    if let Some(other) = other {
        let text =
            context.plan.step(step).command.text_of(used.word).replace(used.library.name.as_str(), &other);
        claim = claim.remedy(Remedy::risky(
            format!("Link -l{other}"),
            vec![Request::ReplaceWord { step, word: used.word, text }],
        ));
    }
    Some(claim)
}

fn complex_call_from_gfortran(site: &Site, used: &Used) -> Option<(Name, Evidence)> {
    let is_wanted = |symbol: &&Symbol| COMPLEX_FUNCTIONS.contains(&symbol.name.as_str());
    let symbol = *site.outcome.uses[used.input].needed_for.iter().find(is_wanted)?;

    site.outcome.objects().find_map(|step| {
        let config = &site.context.plan.step(step).compile()?.config;
        let is_gfortran =
            config.language == Language::Fortran && config.vendor == Vendor::Gnu && !config.fortran.f2c;
        let reference = site.context.objects.get(step)?.references.iter().find(|it| it.symbol == symbol)?;
        is_gfortran.then(|| (reference.written, Evidence::reference(step, reference)))
    })
}
