use forelink_model::{Files, Language};

use super::*;

fn read(name: &str, text: &str) -> Written {
    let files = Files::default().with([(name, text)]);
    Written::read(FilePath::new(name), &SourceConfig::plain(Language::Fortran), &Reader::new(&files)).unwrap()
}

/// `expected` has, in place of each `f`, the first letter of what it means there, as a capital.
#[track_caller]
fn assert_meanings(name: &str, expected: &str) {
    let text = expected.replace(['L', 'E', 'B', 'M', 'I'], "f");
    let mut marked = text.clone();
    for meaning in read(name, &text).meanings("f") {
        for occurrence in &meaning.occurrences {
            marked.replace_range(occurrence.span.range(), &format!("{:?}", meaning.kind)[..1]);
        }
    }
    assert_eq!(marked, expected);
}

#[test]
fn a_name_is_found_in_every_branch_and_in_no_string_component_or_keyword() {
    assert_meanings(
        "/a.F90",
        "subroutine E(x)\n#ifdef A\n if (x) call E(s%f, f=1) ! f\n#else\n call E('f', pref, E)\n#endif\nend subroutine E\n",
    );
    assert_meanings("/a.f", "c     f\n      callI(1)\n      if (x) callI\n      end\n");
}

#[test]
fn each_scope_has_its_own_meaning() {
    assert_meanings(
        "/a.f90",
        "module m\npublic :: M\ncontains\nreal function M()\nM = 1\nend function M\nsubroutine a(L)\ncall L\nend subroutine\n\
         subroutine b\nreal L(3)\nL(1) = 2\nend subroutine\nsubroutine c\nreal*8 E\nx = E(1)\nend subroutine\n\
         subroutine d\nx = M()\nend subroutine\nend module\n",
    );
    assert_meanings(
        "/a.f90",
        "subroutine a\nuse m, only: I\nx = I\nend\nsubroutine b\nuse m, g => I, L => h\nx = L\nend\n",
    );
    assert_meanings("/a.f90", "subroutine a\nreal L\ncommon /E/ L\nend\nprogram f\nend program f\n");
}

#[test]
fn interfaces_and_types_name_procedures() {
    assert_meanings(
        "/a.f90",
        "module m\ntype t\nreal f\ncontains\nprocedure :: g => B\nend type\n\
         interface\nsubroutine B() bind(c, name = ' F_c')\nend subroutine B\nend interface\nend module\n",
    );
    let written = read("/a.f90", "subroutine s() bind(c, name = ' F_c')\nend\n");
    assert_eq!(written.labels(), [(Name::from("F_c"), Span::new(FilePath::new("/a.f90"), 32..35))]);
}

#[test]
fn declarations_go_after_use_and_implicit() {
    let text = "subroutine s(a, &\n b)\n use m, only: x, &\n y\n ! note\n implicit none\n real a\n\
        interface\n subroutine t\n real x\n end subroutine\n end interface\n call t\nend\n";
    let unit =
        read("/a.f90", text).unit_at(Span::at(FilePath::new("/a.f90"), text.find("call").unwrap())).unwrap();
    assert_eq!(
        [unit.preamble_end, unit.first_other].map(|span| &text[span.range()]),
        ["implicit none", "real a"]
    );
}
