//! One side has an array descriptor where the other has the data.

use forelink_model::{Rule, Type};

use super::shared::fortran_edit::Repair;
use super::shared::report::{Case, Explanation};

pub static RULE: Rule = Rule {
    name: "abi/descriptor",
    summary: "An assumed-shape array or assumed-length string meets a plain C pointer",
    explanation: "For `a(:)`, `a(..)`, an allocatable or pointer array, and `character(len=*)` under `bind(C)`, \
        Fortran passes the address of a descriptor that holds the bounds and the address of the data. \
        Declare the dummy as `a(*)` to pass the data, or take a `CFI_cdesc_t *` in C. That needs \
        `bind(C)`: without it, the descriptor is the compiler's own. Each compiler also has its own \
                  `ISO_Fortran_binding.h`, and C must include that of the Fortran side.",
    toolchain_says: &[],
    wrong: "--- build.sh
#!/bin/sh
gcc -c lib.c
gfortran main.f90 lib.o -o main
--- lib.c
void clear(double *x) { x[0] = 0; }
--- main.f90
program main
  use iso_c_binding
  interface
    subroutine clear(x) bind(C)
      import
      real(c_double), dimension(:) :: x
    end subroutine
  end interface
  real(c_double) :: x(4)
  call clear(x)
end program
",
    right: "--- main.f90
program main
  use iso_c_binding
  interface
    subroutine clear(x) bind(C)
      import
      real(c_double), dimension(*) :: x
    end subroutine
  end interface
  real(c_double) :: x(4)
  call clear(x)
end program
",
};

pub static EXPLANATION: Explanation = Explanation { rule: &RULE, message, repair };

fn message(case: &Case) -> String {
    let (fortran, foreign) = (case.pair.fortran(), case.pair.foreign());
    if fortran.has_bind() && case.ty(fortran) == case.ty(foreign) {
        return format!(
            "{} is a descriptor, which {} reads by gcc's ISO_Fortran_binding.h, but gfortran does not compile {}",
            case.argument(),
            foreign.file_name(),
            fortran.file_name()
        );
    }

    let form = match (case.ty(fortran), case.ty(foreign)) {
        (Type::Descriptor, Type::Descriptor) => "the compiler's own descriptor, for want of `bind(C)`",
        (Type::Descriptor, _) => "a descriptor",
        _ => "plain data",
    };
    let text = foreign.parameter_text(case.index(), case.files).unwrap_or_default();
    format!("{} is {form} in Fortran, but `{text}` in {}", case.argument(), foreign.title())
}

/// A definition's body needs the shape, so only an interface is changed.
fn repair(case: &Case, repair: &mut Repair) -> Option<String> {
    let (caller, callee) = (&case.pair.caller, &case.pair.callee);
    (caller.is_fortran() && *case.ty(callee) != Type::Descriptor).then_some(())?;
    let dummy = repair
        .dummy(caller, case.index())
        .filter(|dummy| !dummy.has("allocatable") && !dummy.has("pointer"))?;
    let name = dummy.name().to_owned();
    let is_character = dummy.ty.to_ascii_lowercase().starts_with("character");
    if is_character {
        dummy.set_type(if dummy.ty.to_ascii_lowercase().contains("c_char") {
            "character(kind=c_char)"
        } else {
            "character"
        });
    }

    dummy.remove("contiguous");
    match dummy
        .attributes
        .iter_mut()
        .find(|attribute| attribute.to_ascii_lowercase().starts_with("dimension"))
    {
        Some(dimension) if !dummy.entity.contains('(') => {
            *dimension = format!("{}(*)", dimension.split('(').next()?)
        }
        _ => dummy.entity = format!("{name}(*)"),
    }
    Some(format!("Declare `{name}` as `{name}(*)`"))
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn assumed_shape_becomes_assumed_size() {
        let project = Project::new(RULE.wrong);
        assert_eq!(project.fixed().file("main.f90"), project.clone().with(RULE.right).file("main.f90"));
        let on_the_name = project.edit("main.f90", ", dimension(:) :: x", ", contiguous :: x(:, :)");
        assert!(on_the_name.fixed().file("main.f90").contains("real(c_double) :: x(*)\n"));
    }

    #[test]
    fn an_assumed_length_string_becomes_an_array_of_characters() {
        let project = Project::new(RULE.wrong).edit("lib.c", "double", "char");
        let project =
            project.edit("main.f90", "real(c_double), dimension(:)", "character(len=*, kind=c_char)");
        assert!(project.fixed().file("main.f90").contains("character(kind=c_char) :: x(*)\n"));
    }

    #[test]
    fn a_c_descriptor_needs_bind_c() {
        let c = "--- lib.c\n#include <ISO_Fortran_binding.h>\nvoid *clear(CFI_cdesc_t *x) { return x->base_addr; }\n";
        let project = Project::new(RULE.wrong).with(c);
        project.check().assert_silent();
        project.edit("main.f90", " bind(C)", "").edit("lib.c", "clear", "clear_").check().only(RULE.name);
    }
}
