//! A derived type, COMMON block or variable lies in memory otherwise than its C counterpart.

use forelink_model::{Edit, Entity, Member, Record, Rule, Span, Type};

use super::shared::compare::Fault;
use super::shared::fortran_edit::Repair;
use super::shared::kinds::c_kind;
use super::shared::report::{Case, Explanation, columns, spelt};
use super::shared::shapes::{Difference, is_permuted, places_by_name};
use super::shared::side::{Side, text_at};

pub static RULE: Rule = Rule {
    name: "abi/layout",
    summary: "A derived type, COMMON block or shared variable does not match its C struct",
    explanation: "Both languages reach a member by its offset, so the members must have the same types in the same \
        order. Their names do not matter, though the same names in another order are a warning. A side \
        that declares only the first members of a COMMON block is harmless.",
    toolchain_says: &[],
    wrong: "--- build.sh
#!/bin/sh
gcc -c lib.c
gfortran main.f90 lib.o -o main
--- lib.c
struct options { double rate; int steps; };
void tune(struct options *o) { o->steps = 3; }
--- main.f90
program main
  use iso_c_binding
  type, bind(C) :: options
    integer(c_int) :: steps
    real(c_double) :: rate
  end type
  interface
    subroutine tune(o) bind(C)
      import
      type(options) :: o
    end subroutine
  end interface
  type(options) :: o
  call tune(o)
end program
",
    right: "--- main.f90
program main
  use iso_c_binding
  type, bind(C) :: options
    real(c_double) :: rate
    integer(c_int) :: steps
  end type
  interface
    subroutine tune(o) bind(C)
      import
      type(options) :: o
    end subroutine
  end interface
  type(options) :: o
  call tune(o)
end program
",
};

pub static EXPLANATION: Explanation = Explanation { rule: &RULE, message, repair };

/// A longer record shows only the members from the first that differs.
const MAX_TABLE_ROWS: usize = 12;

struct Records<'r> {
    fortran: &'r Record,
    foreign: &'r Record,
    difference: Difference,
}

impl<'r> Records<'r> {
    fn of(case: &Case<'r, '_>) -> Option<Self> {
        let Fault::Layout { fortran, foreign, difference } = &case.mismatch.fault else { return None };
        Some(Self { fortran, foreign, difference: *difference })
    }

    /// The index on each side of the first member that differs.
    fn culprits(&self) -> Option<[usize; 2]> {
        match self.difference {
            Difference::Members { first, second } => Some([first, second]),
            Difference::Order => {
                let places = places_by_name(self.fortran, self.foreign)?;
                places.iter().enumerate().position(|(own, &other)| own != other).map(|index| [index; 2])
            }
            Difference::Size { .. } => None,
        }
    }

    fn culprit(&self, side: &Side) -> Option<&'r Member> {
        let [ours, theirs] = self.culprits()?;
        if side.is_fortran() { members(self.fortran).get(ours) } else { members(self.foreign).get(theirs) }
    }
}

fn members(record: &Record) -> &[Member] {
    record.members.as_deref().unwrap_or_default()
}

fn is_data(case: &Case) -> bool {
    matches!(case.pair.callee.entity, Entity::Data(_))
}

fn shown(member: &Member, side: &Side) -> String {
    let count = member
        .ty
        .layout()
        .zip(member.ty.element().layout())
        .and_then(|((all, _), (one, _))| all.checked_div(one));
    let bounds = match count.filter(|&count| count != 1) {
        Some(count) if side.is_fortran() => format!("({count})"),
        Some(count) => format!("[{count}]"),
        None => String::new(),
    };
    format!("{} {}{bounds}", spelt(member.ty.element(), side), member.name).trim().to_owned()
}

fn message(case: &Case) -> String {
    let Some(records) = Records::of(case) else { return String::new() };
    let (fortran, foreign) = (case.pair.fortran(), case.pair.foreign());
    let what = match is_data(case) {
        true => format!("`{}`", fortran.written),
        false => format!("type `{}`, which {} uses,", records.fortran.name, case.pair.subject()),
    };

    let title = foreign.title();
    match (records.difference, records.culprit(fortran), records.culprit(foreign)) {
        (Difference::Size { first, second }, ..) => {
            format!("{what} has {first} bytes in Fortran, but {second} in {title}")
        }
        (_, Some(ours), Some(theirs)) => {
            format!(
                "{what} has `{}` in Fortran where {title} has `{}`",
                shown(ours, fortran),
                shown(theirs, foreign)
            )
        }
        _ => format!("{what} has another layout in {title}"),
    }
}

pub fn site(case: &Case, side: &Side) -> Option<Span> {
    let records = Records::of(case)?;
    let record = if side.is_fortran() { records.fortran } else { records.foreign };
    records.culprit(side).and_then(|member| member.declaration).or(record.span)
}

/// The members of both sides, with their offsets.
pub fn table(case: &Case) -> Option<String> {
    let records = Records::of(case)?;
    let sides = [(records.fortran, case.pair.fortran()), (records.foreign, case.pair.foreign())];
    let count = members(records.fortran).len().max(members(records.foreign).len());
    let culprit = records
        .culprits()
        .map_or(members(records.fortran).len().min(members(records.foreign).len()), |[ours, _]| ours);

    let first = if count > MAX_TABLE_ROWS { culprit } else { 0 };
    let mut rows = vec![(String::new(), sides.map(|(_, side)| side.title().to_owned()), false)];
    for index in (first..count).take(MAX_TABLE_ROWS) {
        let cells = sides.map(|(record, side)| {
            let placed = members(record)
                .get(index)
                .zip(record.layout().and_then(|layout| layout.offsets.get(index).copied()));
            placed.map_or_else(
                || "-".to_owned(),
                |(member, offset)| format!("{} at {offset}", shown(member, side)),
            )
        });
        rows.push(((index + 1).to_string(), cells, index == culprit));
    }
    Some(columns(&rows))
}

fn repair(case: &Case, repair: &mut Repair) -> Option<String> {
    let records = Records::of(case)?;
    if !is_data(case) && is_permuted(records.fortran, records.foreign) {
        reorder(case, &records, repair)?;
        return Some(format!("Put the members of `{}` in the order of the struct", records.fortran.name));
    }

    let (ours, theirs) = (members(records.fortran), members(records.foreign));
    (ours.len() == theirs.len() && !is_permuted(records.fortran, records.foreign)).then_some(())?;
    let fortran = case.pair.fortran();
    let differ = |(a, b): &(&Member, &Member)| {
        super::shared::shapes::difference(a.ty.element(), b.ty.element()).is_some()
    };

    for (own, other) in ours.iter().zip(theirs).filter(differ) {
        // Against a pointer, an array is no slip of type.
        (matches!(own.ty, Type::Array(..)) == matches!(other.ty, Type::Array(..))).then_some(())?;
        // A COMMON block is the original that C copies, and a `bind(C)` type is the copy of a struct.
        if is_data(case) && !fortran.has_bind() {
            c_kind(own.ty.element())
                .filter(|_| !matches!(own.ty.element(), Type::Pointer(_) | Type::Logical(_)))?;
            repair.edit(Edit::replace(other.type_span?, own.ty.element().to_string()));
        } else {
            let (statement, name) = match own.name.is_empty() {
                true => (fortran.sites?.result?, fortran.written),
                false => (own.declaration?, own.name),
            };
            let spelling = member_spelling(case, statement, other.ty.element())?;
            repair.declared(fortran, statement, name)?.set_type(&spelling);
        }
    }
    Some("Give the members the same types in both languages".to_owned())
}

/// The kind's name where the file surely sees it, and otherwise its number.
fn member_spelling(case: &Case, statement: Span, ty: &Type) -> Option<String> {
    let (keyword, kind, bytes) = c_kind(ty)?;
    let before = text_at(case.files, Span { start: 0, ..statement }).to_ascii_lowercase();
    let is_visible = before
        .lines()
        .any(|line| line.trim_end().ends_with("iso_c_binding") || line.contains(&format!("({kind})")));
    Some(if is_visible { format!("{keyword}({kind})") } else { format!("{keyword}({})", bytes?) })
}

/// Each statement keeps its place and its number of names.
fn reorder(case: &Case, records: &Records, repair: &mut Repair) -> Option<()> {
    let (fortran, own) = (case.pair.fortran(), members(records.fortran));
    let order = places_by_name(records.foreign, records.fortran)?;
    let mut wanted = Vec::new();
    for member in order.iter().filter_map(|&place| own.get(place)) {
        // A fresh reading, since another case of this claim may have reordered them already.
        wanted.push(Repair::new(case.files).declared(fortran, member.declaration?, member.name)?.clone());
    }
    let mut wanted = wanted.into_iter();
    for run in own.chunk_by(|a, b| a.declaration == b.declaration) {
        *repair.statement(fortran, run.first()?.declaration?)? = wanted.by_ref().take(run.len()).collect();
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    const COMMON: &str = "--- main.f90
double precision gain, bias
common /dial/ gain, bias, n
call show
end
--- lib.c
extern struct { float gain, bias; int n; } dial_;
int show_(void) { return dial_.n; }
";

    #[test]
    fn members_are_put_in_the_order_of_the_struct() {
        let project = Project::new(RULE.wrong);
        assert_eq!(project.fixed().file("main.f90"), project.with(RULE.right).file("main.f90"));
    }

    #[test]
    fn a_member_gets_the_kind_of_the_struct() {
        let project = Project::new(RULE.wrong).with(RULE.right).edit("lib.c", "double", "float");
        assert!(project.fixed().file("main.f90").contains("real(c_float) :: rate"));
    }

    #[test]
    fn a_struct_over_a_common_block_is_corrected() {
        let project = Project::new(RULE.wrong).with(COMMON);
        assert_eq!(
            project.check().only(RULE.name).message,
            "`dial` has `real(8) gain` in Fortran where C has `float gain`"
        );
        assert!(project.fixed().file("lib.c").contains("{ double gain, bias; int n; }"));
    }

    #[test]
    fn other_names_and_other_groupings_are_no_difference() {
        Project::new(RULE.wrong)
            .with(COMMON)
            .edit("lib.c", "float gain, bias", "double pair[2]")
            .check()
            .assert_clean();
    }

    #[test]
    fn an_array_of_another_length_moves_the_members_after_it() {
        let project = forelink_fixture::Project::new(
            "--- build.sh\ngcc -c a.c\ngfortran m.f90 a.o\n--- a.c\nextern struct { float x[3], y[3]; } grid_;\nvoid set_(void) { grid_.y[0] = 1; }\n--- m.f90\ncommon /grid/ x(4), y(4)\ncall set\nend\n",
        );
        assert_eq!(project.check().only(super::RULE.name).severity, "error");
    }

    #[test]
    fn a_member_that_one_side_lacks_moves_the_rest() {
        let project = forelink_fixture::Project::new(
            "--- build.sh\ngcc -c a.c\ngfortran m.f90 a.o\n--- a.c\nextern struct { float a, c; } grid_;\nvoid set_(void) { grid_.c = 1; }\n--- m.f90\ncommon /grid/ a, b, c\ncall set\nend\n",
        );
        assert_eq!(project.check().only(super::RULE.name).severity, "error");
        project.edit("m.f90", "b, c", "c, d").check().assert_silent();
    }

    #[test]
    fn a_bound_array_must_not_outgrow_its_definition() {
        let project = forelink_fixture::Project::new(
            "--- build.sh\ngcc -c a.c\ngfortran m.f90 a.o\n--- a.c\ndouble tab[10] = {1};\n--- m.f90\nmodule g\nreal(8), bind(c) :: tab(100)\nend module\nuse g\ntab = 1\nend\n",
        );
        assert_eq!(project.check().only(super::RULE.name).severity, "warning");
    }
}
