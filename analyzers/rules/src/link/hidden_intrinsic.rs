use forelink_model::{Edit, FilePath, Language, Remedy, Request, Rule, Span, Text, Vendor};
use forelink_toolchain::software;

use super::chain::{Pending, Site, take_by};
use crate::certainty::{Claim, Sought};

pub(super) static RULE: Rule = Rule {
    name: "link/intrinsic-declared-external",
    summary: "A procedure that gfortran has only as an intrinsic is declared `external`",
    explanation: "Other compilers keep `iargc`, `getarg`, `etime` and their kin in a library, so old code declares them \
`external`. That hides gfortran's intrinsic, and no library has the symbol. The fix removes the declaration.",
    toolchain_says: &["undefined reference to `iargc_'"],
    wrong: "--- build.sh
gfortran count.f90 -o count
--- count.f90
integer, external :: iargc
print *, iargc()
end
",
    right: "--- count.f90
print *, iargc()
end
",
};

pub(super) fn explain(site: &Site, pending: &mut Pending, claims: &mut Vec<Claim>) {
    let groups = take_by(site, pending, |undefined| {
        let (step, reference) = site.reference(undefined)?;
        let config = &site.context.plan.step(step).compile()?.config;
        let is_gfortran = config.language == Language::Fortran && config.vendor == Vendor::Gnu;
        (is_gfortran && software::is_gfortran_intrinsic(&reference.written)).then_some(undefined.symbol)
    });

    for (_, group) in groups {
        let name = site.written(group[0]);
        let message = format!(
            "{}, which is declared external, and gfortran has it only as an intrinsic",
            site.uses(&group)
        );
        let mut claim = site.claim(&RULE, name, &group, Sought::UnbuiltSource, message);

        let mut edits = Vec::new();
        for file in group.iter().map(|undefined| site.span(undefined).file) {
            let Ok(text) = site.context.files.read(file) else { continue };
            edits.extend(removals(file, &text, &name).into_iter().map(Request::Edit));
        }
        if !edits.is_empty() {
            claim = claim.remedy(Remedy::risky(format!("Remove the external declaration of {name}"), edits));
        }
        claims.push(claim);
    }
}

/// Takes the name out of each line that declares it external.
fn removals(file: FilePath, text: &Text, name: &str) -> Vec<Edit> {
    let (mut edits, mut start) = (Vec::new(), 0);
    for line in text.as_str().split_inclusive('\n') {
        let whole = Span::new(file, start..start + line.len());
        start += line.len();

        let code = line.split('!').next().unwrap_or(line).trim_end();
        let lower = code.to_ascii_lowercase();
        let names_at = match lower.find("::") {
            Some(colons) if lower[..colons].contains("external") => colons + "::".len(),
            None if lower.trim_start().starts_with("external ") => {
                lower.len() - lower.trim_start().len() + "external".len()
            }
            _ => continue,
        };

        let names: Vec<_> = code[names_at..].split(',').map(str::trim).collect();
        let kept: Vec<_> = names.iter().copied().filter(|it| !it.eq_ignore_ascii_case(name)).collect();
        if kept.is_empty() {
            edits.push(Edit::delete(whole));
        } else if kept.len() < names.len() {
            let list = Span::new(file, whole.start as usize + names_at..whole.start as usize + code.len());
            edits.push(Edit::replace(list, format!(" {}", kept.join(", "))));
        }
    }
    edits
}
