//! The two sides disagree on what a function returns.

use forelink_model::{Edit, Role, Rule, Type};

use super::shared::fortran_edit::{Repair, cased_like};
use super::shared::report::{Case, Explanation, spelt};
use super::shared::side::{Side, text_at};

pub static RULE: Rule = Rule {
    name: "abi/result-type",
    summary: "A function returns another type than its caller expects",
    explanation: "An undeclared Fortran function is `real` or `integer` by its first letter, whatever C returns, and \
        the caller then reads the wrong register or the wrong part of it. Declare the function with the \
        type that it has. `call` of a C function that returns a value is harmless. An `int` taken as \
        `logical` is right only for 0 and 1, and is an info.",
    toolchain_says: &[],
    wrong: "--- build.sh
#!/bin/sh
gcc -c lib.c
gfortran main.f90 lib.o -o main
--- lib.c
double twice_(double *x) { return 2 * *x; }
--- main.f90
program main
  print *, twice(1d0)
end program
",
    right: "--- main.f90
program main
  real(8) twice
  print *, twice(1d0)
end program
",
};

pub static EXPLANATION: Explanation = Explanation { rule: &RULE, message, repair };

fn message(case: &Case) -> String {
    let (caller, callee) = (&case.pair.caller, &case.pair.callee);
    let result = |side: &Side| match (
        case.ty(side),
        side.signature().and_then(|signature| signature.parameters.first()),
    ) {
        (_, Some(first)) if first.role == Role::HiddenResult => {
            "its result through a hidden argument".to_owned()
        }
        (Type::Void, _) => "nothing".to_owned(),
        (ty, _) => format!("`{}`", spelt(ty, side)),
    };

    format!(
        "{} returns {} in {}, but {} expects {}",
        case.pair.subject(),
        result(callee),
        callee.title(),
        caller.title(),
        result(caller)
    )
}

fn repair(case: &Case, repair: &mut Repair) -> Option<String> {
    let (caller, callee) = (&case.pair.caller, &case.pair.callee);
    let sites = caller.sites?;
    if !caller.is_fortran() {
        let is_number = |ty: &Type| matches!(ty, Type::Integer(4 | 8) | Type::Real(4 | 8));
        let (place, wanted) = (sites.result?, case.ty(callee));
        let is_plain = is_number(wanted) && is_number(case.ty(caller)) && sites.other_names.is_empty();
        is_plain.then(|| repair.edit(Edit::replace(place, wanted.to_string())))?;
        return Some(format!("Declare the result of `{}` as {wanted}", caller.written));
    }

    let (place, spelling) = (sites.result?, repair.spelling(caller, case.ty(callee))?);
    match sites.header {
        _ if place.start == place.end => {
            repair.add_statement(caller, place, &format!("{spelling} {}", caller.written))?
        }
        Some(header) if header.contains(place) => {
            repair.replace(caller, place, &cased_like(&text_at(case.files, place), &spelling))?;
        }
        header => {
            let header = header
                .map(|header| text_at(case.files, header).to_ascii_lowercase().replace(' ', ""))
                .unwrap_or_default();
            let result = header.split_once(")result(").and_then(|(_, rest)| rest.split(')').next());
            repair.declared(caller, place, result.map_or(caller.written, Into::into))?.set_type(&spelling);
        }
    }
    Some(format!("Declare the result of `{}` as {spelling}", caller.written))
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn an_undeclared_function_gets_a_declaration_after_the_implicit_statements() {
        let project = Project::new(RULE.wrong).edit("main.f90", "  print", "  implicit real (a-z)\n  print");
        assert!(project.fixed().file("main.f90").contains("(a-z)\n  real(8) twice\n  print"));
    }

    #[test]
    fn a_declared_result_is_corrected_wherever_it_stands() {
        let interface = |body: &str| format!("interface\n{body}\nend function\nend interface\n  print");
        for (declaration, expected) in [
            ("real a, twice\n  print".to_owned(), "real a\n  real(8) twice\n"),
            (interface("real function twice(x)\nreal(8) x"), "real(8) function twice"),
            (interface("function twice(x) result(y)\nreal(8) x\nreal :: y"), "real(8) :: y"),
        ] {
            let fixed = Project::new(RULE.wrong).edit("main.f90", "print", &declaration).fixed();
            assert!(fixed.file("main.f90").contains(expected), "{}", fixed.file("main.f90"));
        }
    }

    #[test]
    fn a_void_function_has_no_result_and_a_call_needs_none() {
        Project::new(RULE.wrong)
            .with("--- lib.c\nvoid twice_(double *x) { *x *= 2; }\n")
            .check()
            .only(RULE.name);
        Project::new(RULE.wrong).edit("main.f90", "print *,", "call").check().assert_clean();
    }

    #[test]
    fn a_c_prototype_follows_the_fortran_function() {
        let project = Project::new(RULE.wrong).with("--- lib.c\nextern double area_(void);\nint main(void) { return area_(); }\n--- main.f90\nreal function area()\narea = 1\nend\n");
        assert!(project.fixed().file("lib.c").starts_with("extern float area_"));
    }
}
