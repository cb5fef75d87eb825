//! A procedure that is passed as an argument is called in another way than it is defined.

use forelink_model::{Rule, Type};

use super::shared::compare::{Fault, Place};
use super::shared::report::{Case, Explanation, no_repair};
use super::shared::side::Side;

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

pub static EXPLANATION: Explanation = Explanation { rule: &RULE, message, repair: no_repair };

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
