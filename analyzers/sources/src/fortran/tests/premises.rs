//! What facts rest on.

use forelink_model::{GapKind, Hidden, Name, SourceFault};

use super::{Build, compile, defined, referenced};

fn assuming(name: &str) -> Build {
    Build::new().flags(|config| config.assumed_macros.push(name.into()))
}

#[test]
fn a_kind_passes_its_premise_on_through_a_module() {
    let kinds = "--- kinds.F90
module kinds
#ifdef SINGLE
  integer, parameter :: wp = 4
#else
  integer, parameter :: wp = 8
#endif
end module";
    let user = "subroutine run(n)
  use kinds
  real(wp) :: x
  call scale(x)
  call count(n)
end subroutine";
    let object = assuming("SINGLE").after(kinds).compile(user);

    assert_eq!(referenced(&object), "scale_[SINGLE] count_");
    assert_eq!(object.definitions[0].premise, None);
    assert_eq!(object.assumed_macros, [Name::from("SINGLE")]);
}

#[test]
fn calls_that_disagree_only_by_an_assumption_say_so() {
    let source = "--- a.F90
call put(1)
#ifndef PLAIN
call put(1.0)
#endif
end";
    let object = assuming("PLAIN").compile(source);

    let [SourceFault::ArgumentMismatch { premise, .. }] = object.faults[..] else {
        panic!("{:?}", object.faults)
    };
    assert_eq!(premise, Some("PLAIN".into()));
}

#[test]
fn an_absent_include_among_arguments_keeps_the_scope() {
    let free = "--- a.F90
subroutine blow(step &
#include \"fields.inc\"
  )
end subroutine";
    let fixed = "--- a.F
      subroutine blow(step
#include \"fields.inc\"
     & )
      end";
    for source in [free, fixed] {
        let object = compile(source);

        assert_eq!(defined(&object), "blow_");
        assert_eq!(object.definitions[0].premise, Some("fields.inc".into()));
        let [spot] = &object.blind_spots[..] else { panic!("{:?}", object.blind_spots) };
        assert_eq!((spot.gap.kind, &spot.hides), (GapKind::AbsentHeader, &Hidden::Nothing));
    }
}

#[test]
fn only_a_size_that_a_compiler_knows_can_rule_a_call_out() {
    let source = "subroutine solve(a, text)
  type grid
    real, allocatable :: cells(:)
  end type
  type(grid) :: g(2)
  real :: a(:), fixed(3)
  character(*) :: text
  if (size(a) /= size(g(1)%cells) .or. len(text) == 0) stop
  call always(a)
  if (size(fixed) == 3) return
  call never(a)
end subroutine";
    assert_eq!(referenced(&compile(source)), "always_ never_?");
}
