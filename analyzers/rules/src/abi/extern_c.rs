//! One side has C linkage and the other C++ linkage.

use forelink_model::{Declaration, Edit, Entity, Mangling, Reader, Remedy, Request, Rule, Span, names};
use forelink_queries::{Dialect, Written};

use super::name_mismatch::renaming;
use super::shared::near_miss::{Miss, undefined_claim};
use super::shared::side::{Side, text_at};
use crate::certainty::Claim;
use crate::wording::{grouped, quoted};

pub static RULE: Rule = Rule {
    name: "abi/missing-extern-c",
    summary: r#"A C++ or CUDA function that C or Fortran shares lacks `extern "C"`"#,
    explanation: "C++ and CUDA put the parameter types into a function's symbol, so C and Fortran cannot find it, \
        and it cannot find theirs. Declare it `extern \"C\"`. A definition takes C linkage from an earlier \
        declaration only if their parameter types are the same: one `const` more or less on a pointer's \
        target makes it an overload.",
    toolchain_says: &["undefined reference to `…(…)'", "undefined reference to `…'"],
    wrong: "--- build.sh
#!/bin/sh
g++ -c lib.cpp
gfortran main.f90 lib.o -o main
--- lib.cpp
void tick_(int *n) { ++*n; }
--- main.f90
program main
  integer :: n = 0
  call tick(n)
end program
",
    right: r#"--- lib.cpp
extern "C" void tick_(int *n) { ++*n; }
"#,
};

pub fn claims(misses: Vec<Miss>, files: &Reader) -> Vec<Claim> {
    let cause = |miss: &Miss| {
        let (mangled, _) = sides(miss);
        (
            mangled.name_span().map(|span| span.file),
            is_caller_mangled(miss),
            rival(mangled).map(|declaration| declaration.symbol),
        )
    };
    grouped(misses, cause).iter().filter_map(|(_, misses)| claim(misses, files)).collect()
}

fn is_caller_mangled(miss: &Miss) -> bool {
    miss.user.symbol.mangling != Mangling::Plain
}

/// The side with C++ linkage, then the other.
fn sides<'m, 'a>(miss: &'m Miss<'a>) -> (&'m Side<'a>, &'m Side<'a>) {
    if is_caller_mangled(miss) { (&miss.user, &miss.owner) } else { (&miss.owner, &miss.user) }
}

/// An `extern "C"` declaration of the same name, which the definition was meant to match.
fn rival<'a>(mangled: &Side<'a>) -> Option<&'a Declaration> {
    let declarations = &mangled.home?.object.declarations;
    declarations
        .iter()
        .find(|it| it.symbol.name == mangled.symbol.name && it.symbol.mangling == Mangling::Plain)
}

fn claim(misses: &[Miss], files: &Reader) -> Option<Claim> {
    let first = misses.first()?;
    let (mangled, plain) = sides(first);
    let names = quoted(misses.iter().map(|miss| sides(miss).0.symbol.name));
    let (ours, theirs) = (mangled.name_span()?.file.file_name(), plain.file_name());
    if let Some(declaration) = rival(mangled).filter(|_| !is_caller_mangled(first)) {
        let message = format!(
            "the parameters of {names} in {ours} differ from its `extern \"C\"` declaration, so it is a C++ overload that {theirs} cannot call"
        );
        let mut claim = undefined_claim(&RULE, misses, message)?
            .related(declaration.span, "the `extern \"C\"` declaration");
        claim.remedies.extend(follow_declaration(mangled, declaration, files));
        return Some(claim);
    }

    let message = match is_caller_mangled(first) {
        true => format!("{ours} declares {names} without `extern \"C\"`, but {theirs} defines no C++ symbol"),
        false => format!(
            "{ours} defines {names} without `extern \"C\"`, so {theirs} cannot find `{}`",
            plain.symbol
        ),
    };

    let mut claim = undefined_claim(&RULE, misses, message)?;
    let edits: Option<Vec<_>> = misses.iter().map(|miss| give_c_linkage(miss, files)).collect();
    claim.remedies.extend(edits.map(|edits| {
        let mut edits = edits.concat();
        edits.sort();
        edits.dedup();
        Remedy::risky(format!("Declare {names} extern \"C\""), edits.into_iter().map(Request::Edit).collect())
    }));
    Some(claim)
}

fn give_c_linkage(miss: &Miss, files: &Reader) -> Option<Vec<Edit>> {
    let (mangled, plain) = sides(miss);
    let sites = mangled.sites.filter(|_| !matches!(mangled.entity, Entity::Data(_)))?;
    let mut edits = vec![linkage_before(sites.header?, files)?];
    for other in other_declarations(mangled, files)? {
        edits.push(linkage_before(other, files)?);
    }
    if names::unqualified(&mangled.symbol.name) != plain.symbol.name.as_str() {
        edits.extend(renaming(mangled, plain.symbol.name, files)?);
    }
    Some(edits)
}

/// Every declaration must agree, in every branch. `None` where one that the compiler sees cannot be found.
fn other_declarations(function: &Side, files: &Reader) -> Option<Vec<Span>> {
    let sites = function.sites?;
    let mut paths: Vec<_> = sites.other_names.iter().chain(&sites.header).map(|span| span.file).collect();
    paths.sort();
    paths.dedup();

    let (mut declarations, mut unseen) = (Vec::new(), sites.other_names.clone());
    for file in paths {
        let text = files.read(file).ok()?;
        let mut declared = Written::read(text.as_str(), Dialect::Cuda).declared;
        declared.retain(|it| {
            it.name == function.written.as_str()
                && !sites.header.is_some_and(|own| own.contains(Span::new(file, it.name_range.clone())))
        });
        for it in declared {
            let name = Span::new(file, it.name_range);
            let is_alike = it.parameter_count == Some(sites.parameters.len()) && !it.is_static;
            if !it.has_c_linkage && (is_alike || unseen.contains(&name)) {
                declarations.push(Span::new(file, it.range));
            }
            unseen.retain(|&other| other != name);
        }
    }
    unseen.is_empty().then_some(declarations)
}

fn linkage_before(declaration: Span, files: &Reader) -> Option<Edit> {
    let has_extern = text_at(files, declaration)
        .strip_prefix("extern")
        .is_some_and(|rest| rest.starts_with(char::is_whitespace));
    let replaced =
        Span { end: declaration.start + if has_extern { "extern ".len() as u32 } else { 0 }, ..declaration };
    if declaration.file.extension() != "h" {
        return Some(Edit::replace(replaced, "extern \"C\" "));
    }
    // C may read this header too.
    let starts_line = files.read(declaration.file).ok()?.position(declaration.start as usize).column == 1;
    Some(Edit::replace(
        replaced,
        format!("{}#ifdef __cplusplus\nextern \"C\"\n#endif\n", if starts_line { "" } else { "\n" }),
    ))
}

/// The body keeps its names only where the declaration has the same ones.
fn follow_declaration(definition: &Side, declaration: &Declaration, files: &Reader) -> Option<Remedy> {
    let (own, model) = (&definition.sites?.parameters, &declaration.sites.as_ref()?.parameters);
    own.iter().map(|site| site.name).eq(model.iter().map(|site| site.name)).then_some(())?;
    let edits = own
        .iter()
        .zip(model)
        .map(|(own, model)| Request::Edit(Edit::replace(own.span, text_at(files, model.span))));
    Some(Remedy::risky(
        format!("Give `{}` the parameters of its declaration", definition.written),
        edits.collect(),
    ))
}

#[cfg(test)]
mod tests {
    use forelink_fixture::Project;

    use super::RULE;

    #[test]
    fn an_earlier_declaration_gets_the_linkage_too() {
        let project = Project::new(RULE.wrong).with("--- lib.h\nvoid tick_(int *n);\n").edit(
            "lib.cpp",
            "void",
            "#include \"lib.h\"\nvoid",
        );
        assert_eq!(
            project.fixed().file("lib.h"),
            "#ifdef __cplusplus\nextern \"C\"\n#endif\nvoid tick_(int *n);\n"
        );
    }

    #[test]
    fn a_definition_in_another_branch_gets_it_unless_a_block_gives_it() {
        let project = Project::new(RULE.wrong).with(
            "--- lib.cpp\n#if A\nvoid tick(int *) {}\n#elif B\nextern \"C\" {\nvoid tick(int *) {}\n}\n#else\nvoid tick(int *n) { ++*n; }\n#endif\n",
        );
        let fixed = project.fixed();
        assert_eq!(fixed.file("lib.cpp").matches("extern \"C\" void tick_(").count(), 2);
        assert!(fixed.file("lib.cpp").contains("{\nvoid tick_(int *) {}"));
    }

    #[test]
    fn a_missing_underscore_is_mended_with_it() {
        let project = Project::new(RULE.wrong).edit("lib.cpp", "tick_", "tick");
        assert_eq!(project.fixed().file("lib.cpp"), project.with(RULE.right).file("lib.cpp"));
    }

    #[test]
    fn a_prototype_of_a_fortran_routine_needs_it() {
        let project = Project::new(RULE.wrong)
            .with("--- lib.cpp\nextern void tick_(int *);\nint main() { int n; tick_(&n); }\n--- main.f90\nsubroutine tick(n)\nn = 1\nend\n");
        assert!(project.fixed().file("lib.cpp").starts_with("extern \"C\" void tick_(int *);"));
    }

    #[test]
    fn a_prototype_of_a_blas_routine_needs_it() {
        let source = "int idamax_(int *, double *, int *);\nint main() { return idamax_(0, 0, 0); }\n";
        let project =
            Project::new(&format!("--- build.sh\n#!/bin/sh\ng++ a.cpp -lblas\n--- a.cpp\n{source}"));
        assert!(project.fixed().file("a.cpp").starts_with("extern \"C\" int idamax_"));
    }

    #[test]
    fn a_definition_that_differs_from_its_declaration_is_an_overload() {
        let project = Project::new(RULE.wrong)
            .with("--- lib.cpp\nextern \"C\" int tick_(const int *n);\nint tick_(int *n) { return *n; }\n");
        assert!(project.check().only(RULE.name).message.contains("overload"));
        assert!(project.fixed().file("lib.cpp").contains("\nint tick_(const int *n) {"));
    }
}
