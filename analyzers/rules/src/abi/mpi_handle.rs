//! A Fortran MPI handle reaches C as if it were a C handle.

use forelink_model::{Access, Edit, Language, Name, Rule, Span, Type};

use super::shared::c_edit::{body_after, items_after, mentions};
use super::shared::compare::Place;
use super::shared::fortran_edit::Repair;
use super::shared::report::{Case, Explanation};
use super::shared::side::{Pair, text_at};

pub static RULE: Rule = Rule {
    name: "abi/mpi-handle",
    summary: "C takes a Fortran MPI handle as `MPI_Comm` or its kin",
    explanation: "A Fortran handle is an integer. In C, `MPI_Comm` is an `int` in MPICH but a pointer in Open MPI, \
        where the first use of it crashes. Take an `MPI_Fint`, and convert it with `MPI_Comm_f2c` or the \
        function for that kind of handle. Under MPICH this is an info.\n\n\
                  The fix converts on the C side, where the handle is only read.",
    toolchain_says: &[],
    wrong: "--- build.sh
#!/bin/sh
mpicc.openmpi -c lib.c
mpif90.openmpi main.f90 lib.o -o main
--- lib.c
#include <mpi.h>
void halo(MPI_Comm comm) { MPI_Barrier(comm); }
--- main.f90
program main
  use iso_c_binding
  use mpi
  interface
    subroutine halo(comm) bind(C)
      import
      integer(c_int), value :: comm
    end subroutine
  end interface
  call halo(MPI_COMM_WORLD)
end program
",
    right: "--- lib.c
#include <mpi.h>
void halo(MPI_Fint comm) { MPI_Barrier(MPI_Comm_f2c(comm)); }
",
};

pub static EXPLANATION: Explanation = Explanation { rule: &RULE, message, repair };

fn message(case: &Case) -> String {
    let (pair, foreign) = (case.pair, case.pair.foreign());
    let spelling = case.ty(foreign).to_string();
    let family = family_of(spelling.trim_end_matches([' ', '*']));
    let is_result = case.mismatch.place == Place::Result;
    let place = if is_result { format!("the result of {}", pair.subject()) } else { case.argument() };
    let conversion = if pair.caller.is_fortran() != is_result { "f2c" } else { "c2f" };
    format!(
        "{place} is a Fortran MPI handle, which {} has as `{spelling}` without `{family}_{conversion}`",
        foreign.title()
    )
}

/// How the names of a handle's conversions start.
fn family_of(handle: &str) -> &str {
    if handle == "MPI_Datatype" { "MPI_Type" } else { handle }
}

/// One handle among the arguments.
struct Handle {
    /// `MPI_Comm`.
    ty: Name,
    is_pointer_in_c: bool,
    /// The type in which it really arrives.
    passed_as: &'static str,
}

fn repair(case: &Case, repair: &mut Repair) -> Option<String> {
    let (foreign, fortran) = (case.ty(case.pair.foreign()), case.ty(case.pair.fortran()));
    let target = |ty: &Type| if let Type::Pointer(target) = ty { Type::clone(target) } else { ty.clone() };
    let (Type::MpiHandle(ty), Place::Argument(_)) = (target(foreign), case.mismatch.place) else {
        return None;
    };
    // An array of handles would need a loop.
    if matches!(target(fortran), Type::Array(..)) {
        return None;
    }

    let passed_as = if matches!(fortran, Type::Pointer(_)) { "MPI_Fint *" } else { "MPI_Fint " };
    let handle = Handle { ty, is_pointer_in_c: matches!(foreign, Type::Pointer(_)), passed_as };
    if case.pair.caller.is_fortran() {
        convert_on_entry(case, &handle, repair)?;
        Some(format!("Take an MPI_Fint, and convert it with {}_f2c", family_of(&ty)))
    } else {
        convert_at_calls(case, &handle, repair)?;
        Some(format!("Pass an MPI_Fint from {}_c2f", family_of(&ty)))
    }
}

/// The parameter gets a new name, and the body's first line gives the old name its C handle.
fn convert_on_entry(case: &Case, handle: &Handle, repair: &mut Repair) -> Option<()> {
    let callee = &case.pair.callee;
    let (sites, name) = (callee.sites?, callee.parameter_site(case.index())?.name);
    let body_span = body_after(sites.header?, case.files)?;
    let body = text_at(case.files, body_span);

    let integer = format!("{name}_f");
    if name.is_empty() || mentions(&body, &integer).next().is_some() || is_called_from_c(case) {
        return None;
    }

    let star = if handle.passed_as.ends_with('*') { "*" } else { "" };
    let converted = format!("{} {name} = {}_f2c({star}{integer});", handle.ty, family_of(&handle.ty));
    let margin = &body[..body.len() - body.trim_start().len()];
    let margin = margin.rfind('\n').map_or(" ", |newline| &margin[newline..]);
    repair.edit(Edit::before(body_span, format!("{margin}{converted}")));

    // The name is no pointer any more, which serves only a body that does nothing but read through it.
    for at in mentions(&body, &name).filter(|_| handle.is_pointer_in_c) {
        let after = body[at + name.len()..].trim_start();
        if !body[..at].ends_with('*') || after.starts_with('=') && !after.starts_with("==") {
            return None;
        }
        let star = body_span.start as usize + at - 1;
        repair.edit(Edit::delete(Span::new(body_span.file, star..star + 1)));
    }

    retype_parameter(case, &format!("{}{integer}", handle.passed_as), repair)
}

/// A caller in C has a C handle, and would now pass it for an integer.
fn is_called_from_c(case: &Case) -> bool {
    let callee = &case.pair.callee;
    let (Some(context), Some(span), Some(sites)) = (case.context, callee.span, callee.sites) else {
        return true;
    };

    let own_text = case.files.read(span.file).map(|text| mentions(text.as_str(), &callee.written).count());
    let declared = 1 + sites.other_names.iter().filter(|name| name.file == span.file).count();
    let mut others = context.objects.iter().filter(|(_, object)| object.language != Language::Fortran);
    own_text != Ok(declared)
        || others.any(|(_, object)| object.references.iter().any(|it| it.symbol == callee.symbol))
}

fn convert_at_calls(case: &Case, handle: &Handle, repair: &mut Repair) -> Option<()> {
    let Pair { caller, callee, is_called } = case.pair;
    let by_address = handle.passed_as.ends_with('*');
    let access = callee.signature()?.parameters.get(case.index())?.access;
    // What Fortran wrote there would be lost, and only C has literals with an address.
    if by_address && (access != Access::Reads || caller.language != Language::C) {
        return None;
    }

    for &call in caller.span.iter().chain(caller.other_uses).filter(|_| *is_called) {
        let argument = *items_after(call, case.files)?.get(case.index())?;
        let written = text_at(case.files, argument);
        let value = match written.strip_prefix('&') {
            Some(variable) if handle.is_pointer_in_c => variable.to_owned(),
            _ if handle.is_pointer_in_c => format!("*({written})"),
            _ => written,
        };
        let converted = format!("{}_c2f({value})", family_of(&handle.ty));
        repair.edit(Edit::replace(
            argument,
            if by_address { format!("&(MPI_Fint){{{converted}}}") } else { converted },
        ));
    }

    let name = caller.parameter_site(case.index())?.name;
    retype_parameter(case, format!("{}{name}", handle.passed_as).trim_end(), repair)
}

/// In every declaration of the C side.
fn retype_parameter(case: &Case, parameter: &str, repair: &mut Repair) -> Option<()> {
    let sites = case.pair.foreign().sites?;
    for &name in [sites.name?].iter().chain(&sites.other_names) {
        repair.edit(Edit::replace(*items_after(name, case.files)?.get(case.index())?, parameter));
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn it_is_an_error_under_open_mpi_and_harmless_under_mpich() {
        let project = Project::new(RULE.wrong);
        let seen = project.check().only(RULE.name);
        assert!(seen.severity == "error" && seen.message.contains("MPI_Comm_f2c"), "{seen:?}");
        let mpich = project.edit("build.sh", "openmpi", "mpich").edit("build.sh", "openmpi", "mpich");
        assert_eq!(mpich.check().assert_silent().find(RULE.name).severity, "info");
    }
}
