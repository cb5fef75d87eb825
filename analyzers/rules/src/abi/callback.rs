//! A procedure that is passed as an argument is called in another way than it is defined.

use std::sync::Arc;

use forelink_model::{CallbackSite, Entity, Rule, Signature, Sites, Type};

use super::shared::compare::{Fault, Place, mismatches};
use super::shared::fortran_edit::Repair;
use super::shared::report::{Case, Explanation};
use super::shared::side::{Home, Pair, Side};
use crate::certainty::Harm;

pub static RULE: Rule = Rule {
    name: "abi/callback",
    summary: "A procedure passed as an argument does not fit the function pointer",
    explanation: "C calls a function pointer with the parameters of the pointer's type, and nothing checks that the \
        Fortran procedure behind it takes them so. Most often its dummies lack `value`. The message gives \
        both as C types.",
    toolchain_says: &[],
    wrong: "--- build.sh
#!/bin/sh
gcc -c lib.c
gfortran main.f90 lib.o -o main
--- lib.c
void each(void (*hook)(int)) { hook(1); }
--- main.f90
module hooks
  use iso_c_binding
  interface
    subroutine each(hook) bind(C)
      import
      type(c_funptr), value :: hook
    end subroutine
  end interface
contains
  subroutine show(i) bind(C)
    integer(c_int) :: i
    print *, i
  end subroutine
end module
program main
  use hooks
  call each(c_funloc(show))
end program
",
    right: "--- main.f90
module hooks
  use iso_c_binding
  interface
    subroutine each(hook) bind(C)
      import
      type(c_funptr), value :: hook
    end subroutine
  end interface
contains
  subroutine show(i) bind(C)
    integer(c_int), value :: i
    print *, i
  end subroutine
end module
program main
  use hooks
  call each(c_funloc(show))
end program
",
};

pub static EXPLANATION: Explanation = Explanation { rule: &RULE, message, repair };

fn message(case: &Case) -> String {
    let view = |side: &Side| match case.ty(side) {
        Type::Pointer(target) => match &**target {
            Type::Function(Some(signature)) => signature.to_string(),
            other => other.to_string(),
        },
        other => other.to_string(),
    };

    let part = match &case.mismatch.fault {
        Fault::Callback(inner) => match inner.place {
            Place::Argument(index) => format!("in argument {}", index + 1),
            Place::Result => "in the result".to_owned(),
            Place::Whole => "in the number of arguments".to_owned(),
        },
        _ => String::new(),
    };

    let (fortran, foreign) = (case.pair.fortran(), case.pair.foreign());
    format!(
        "the procedure passed as {} is `{}` in Fortran and `{}` in {}, which differ {part}",
        case.argument(),
        view(fortran),
        view(foreign),
        foreign.title()
    )
}

/// The compiler holds the procedures that are passed to the interface of the dummy, so all get the same change.
fn repair(case: &Case, repair: &mut Repair) -> Option<String> {
    let (fortran, foreign) = (case.pair.fortran(), case.pair.foreign());
    let place = fortran.explicit_index(case.index())?;
    let entity_of = |side| Some(Entity::Procedure(Some(signature_behind(case.ty(side))?)));

    let mut title = None;
    for callback in fortran.sites?.callbacks.iter().filter(|it| it.parameter == place) {
        let (home, sites) = find(case, callback)?;
        let ours =
            Side { home: Some(home), sites: Some(sites), entity: entity_of(fortran)?, ..fortran.clone() };
        let theirs = Side { sites: None, prototype: None, entity: entity_of(foreign)?, ..foreign.clone() };

        // Whoever receives the procedure calls it.
        let (caller, callee) = if case.pair.caller.is_fortran() { (theirs, ours) } else { (ours, theirs) };
        let pair = Pair { caller, callee, is_called: true };
        for mismatch in mismatches(&pair).iter().filter(|it| it.harm > Harm::Harmless) {
            let change = Case { pair: &pair, mismatch, ..*case }.repair(repair)?;
            title.get_or_insert(format!("{change} in `{}`", callback.name));
        }
    }
    title
}

fn signature_behind(pointer: &Type) -> Option<Arc<Signature>> {
    let Type::Pointer(target) = pointer else { return None };
    let Type::Function(signature) = &**target else { return None };
    signature.clone()
}

/// Where an interface or a procedure is written: in the caller's own object, or in just one other.
fn find<'a>(case: &Case<'_, 'a>, callback: &'a CallbackSite) -> Option<(Home<'a>, &'a Sites)> {
    let own = case.pair.fortran().home?;
    if let Some(sites) = &callback.sites {
        return Some((own, sites));
    }

    let defined_in = |home: Home<'a>| {
        let mut definitions = home.object.definitions.iter().filter(|_| home.is_fortran());
        let definition = definitions.find(|it| it.written.eq_ignore_ascii_case(&callback.name))?;
        Some((home, definition.sites.as_deref()?))
    };
    if let Some(found) = defined_in(own) {
        return Some(found);
    }

    let context = case.context?;
    let mut all = context.objects.iter().filter_map(|(step, _)| defined_in(Home::of(context, step)?));
    let first = all.next()?;
    all.all(|(_, sites)| sites.header == first.1.header).then_some(first)
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn the_message_gives_both_function_types() {
        let seen = Project::new(RULE.wrong).check().only(RULE.name);
        assert!(seen.message.contains("`void (int *)` in Fortran and `void (int)` in C"), "{seen:?}");
    }

    #[test]
    fn a_pointer_without_a_prototype_takes_any_procedure() {
        Project::new(RULE.wrong).edit("lib.c", "(int)", "()").check().assert_clean();
    }
}
