//! A module's procedure or variable is used by its plain name.

use forelink_model::{Reader, Rule};

use super::name_mismatch::relabel;
use super::shared::near_miss::{Miss, undefined_claim};
use crate::certainty::Claim;
use crate::wording::grouped;

pub static RULE: Rule = Rule {
    name: "abi/module-member",
    summary: "A module procedure or variable is used as if it were external",
    explanation: "A module's members have symbols that hold the module's name, in a form that differs between \
        compilers: `__clock_MOD_tick` with gfortran, `clock_mp_tick_` with Intel's. Give the member \
        `bind(C)` for C to use it. A Fortran caller needs a `use` of the module.",
    toolchain_says: &["undefined reference to `…'"],
    wrong: "--- build.sh
#!/bin/sh
gcc -c main.c
gfortran clock.f90 main.o -o main
--- main.c
void tick(int *n);
int main(void) { int n = 0; tick(&n); }
--- clock.f90
module clock
contains
  subroutine tick(n)
    n = n + 1
  end subroutine
end module
",
    right: r#"--- clock.f90
module clock
contains
  subroutine tick(n) bind(C, name="tick")
    n = n + 1
  end subroutine
end module
"#,
};

pub fn claims(misses: Vec<Miss>, files: &Reader) -> Vec<Claim> {
    let groups = grouped(misses, |miss| (miss.user.symbol, miss.user.is_fortran()));
    groups.iter().filter_map(|(_, misses)| claim(misses, files)).collect()
}

fn claim(misses: &[Miss], files: &Reader) -> Option<Claim> {
    let Miss { user, owner } = misses.first()?;
    let (module, member) = (owner.sites?.module?, owner.written);
    if user.is_fortran() {
        let message =
            format!("`{}` is called as an external, but it belongs to module `{module}`", user.written);
        return Some(
            undefined_claim(&RULE, misses, message)?
                .note(format!("add `use {module}, only: {member}` to the caller")),
        );
    }

    let message = format!(
        "{} uses `{}`, but `{member}` belongs to module `{module}` and lacks `bind(C)`, so its symbol is `{}`",
        user.title(),
        user.written,
        owner.symbol
    );
    let mut claim = undefined_claim(&RULE, misses, message)?;
    claim.remedies.extend(relabel([(owner, user.symbol.name)].into_iter(), files));
    Some(claim)
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn a_procedure_and_a_variable_get_bind_c() {
        let project = Project::new(RULE.wrong);
        assert_eq!(project.fixed().file("clock.f90"), project.clone().with(RULE.right).file("clock.f90"));
        let project = project.with("--- main.c\nextern int now;\nint main(void) { return now; }\n");
        let fixed = project.edit("clock.f90", "contains", "integer :: now\ncontains").fixed();
        assert!(fixed.file("clock.f90").contains("integer, bind(C, name=\"now\") :: now"));
    }

    #[test]
    fn a_fortran_caller_is_told_to_use_the_module() {
        let project = Project::new(RULE.wrong)
            .with("--- build.sh\n#!/bin/sh\ngfortran clock.f90 main.f90\n--- main.f90\ncall tick(n)\nend\n");
        assert_eq!(project.check().only(RULE.name).notes, ["add `use clock, only: tick` to the caller"]);
    }
}
