//! An interface has the arguments of a header's function, and binds to an older one of the same name.

use forelink_model::Rule;
use forelink_toolchain::Toolchain;

use super::name_mismatch::relabel;
use super::shared::compare::mismatches;
use super::shared::pairing::Clash;
use super::shared::report::{Scene, cases, described};
use super::shared::side::{Pair, Side};
use crate::certainty::{Claim, Harm};
use crate::wording::grouped;

pub static RULE: Rule = Rule {
    name: "abi/library-symbol",
    summary: "An interface binds to a name that the library's header renames",
    explanation: "Headers such as `cublas_v2.h` rename functions by macro, which Fortran never sees. The library \
        still exports most of the plain names, for an older interface with other arguments, so the wrong \
        one links. Bind to the symbol that the macro stands for, such as `cublasDgemm_v2`.",
    toolchain_says: &[],
    wrong: "--- build.sh
#!/bin/sh
gfortran main.f90 -L/usr/local/cuda/lib64 -lcublas -o main
--- main.f90
program main
  use iso_c_binding
  interface
    integer(c_int) function cublasDscal(handle, n, alpha, x, step) &
        bind(C, name='cublasDscal')
      import
      type(c_ptr), value :: handle, x
      integer(c_int), value :: n, step
      real(c_double) :: alpha
    end function
  end interface
  print *, cublasDscal(c_null_ptr, 0, 2d0, c_null_ptr, 1)
end program
",
    right: "--- main.f90
program main
  use iso_c_binding
  interface
    integer(c_int) function cublasDscal(handle, n, alpha, x, step) &
        bind(C, name='cublasDscal_v2')
      import
      type(c_ptr), value :: handle, x
      integer(c_int), value :: n, step
      real(c_double) :: alpha
    end function
  end interface
  print *, cublasDscal(c_null_ptr, 0, 2d0, c_null_ptr, 1)
end program
",
};

/// Takes the clashes that the renamed symbol would settle.
pub fn explain<'a>(clashes: &mut Vec<Clash<'a>>, scene: Scene<'_, 'a>) -> Vec<Claim> {
    let settled = clashes.extract_if(.., |clash| fitting_rename(clash, scene.toolchain).is_some());
    let groups = grouped(settled, |clash| clash.pair.callee.symbol);
    groups.iter().filter_map(|(_, clashes)| claim(clashes, scene)).collect()
}

fn fitting_rename<'a>(clash: &Clash<'a>, toolchain: &Toolchain) -> Option<Side<'a>> {
    let is_harmful = |mismatch: &super::shared::compare::Mismatch| mismatch.harm > Harm::Harmless;
    (clash.pair.callee.home.is_none() && clash.mismatches.iter().any(is_harmful)).then_some(())?;
    let renamed = toolchain.renamed(&clash.pair.callee.symbol.name)?;
    let pair =
        Pair { callee: Side::library(renamed, Some(toolchain.prototype(&renamed)?)), ..clash.pair.clone() };
    (!mismatches(&pair).iter().any(is_harmful)).then_some(pair.callee)
}

fn claim<'a>(clashes: &[Clash<'a>], scene: Scene<'_, 'a>) -> Option<Claim> {
    let Scene { toolchain, files, .. } = scene;
    let first = clashes.first()?;
    let (caller, renamed) = (&first.pair.caller, fitting_rename(first, toolchain)?.symbol.name);
    let message = format!(
        "`{}` has the arguments of `{renamed}`, but binds to `{}`, which is an older function with others",
        caller.written, caller.symbol.name
    );
    let mut cases: Vec<_> = cases(clashes, scene).collect();
    cases.sort_by_key(|case| std::cmp::Reverse(case.mismatch.harm));
    let mut claim = described(&RULE, &cases, message)?;
    claim.span = caller.sites.and_then(|sites| sites.label).unwrap_or(claim.span);
    claim.remedies.extend(relabel(clashes.iter().map(|clash| (&clash.pair.caller, renamed)), files));
    Some(claim)
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn the_label_gets_the_suffix() {
        let project = Project::new(RULE.wrong);
        assert_eq!(project.fixed().file("main.f90"), project.with(RULE.right).file("main.f90"));
    }
}
