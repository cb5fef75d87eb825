use forelink_model::{FilePath, Rule, Vendor};
use forelink_toolchain::versions;

use super::Use;
use crate::Context;
use crate::certainty::{Claim, Evidence, Harm};

pub(in crate::compile) static RULE: Rule = Rule {
    name: "compile/module-from-other-compiler",
    summary: "A module file was written by another Fortran compiler, or by another release of gfortran",
    explanation: "Only the compiler that wrote a `.mod` file can read it, and gfortran changed its format in versions \
4.8, 4.9, 5, 8 and 15. Rebuild the library with the compiler that builds the project, or delete a module file that an \
earlier build left behind.",
    toolchain_says: &[
        "because it was created by a different version of GNU Fortran",
        "is not a GNU Fortran module file",
    ],
    wrong: "--- forelink.toml
[toolchain]
gcc-version = \"12.2\"
--- build.sh
gfortran -Iold chem.f90 -o chem
--- chem.f90
use grid
end
--- old/grid.mod
GFORTRAN module version '10' created from grid.f90
--- grid.f90
module grid
end module
",
    right: "--- build.sh
gfortran grid.f90 chem.f90 -o chem
",
};

fn compiler(vendor: Vendor) -> Option<&'static str> {
    match vendor {
        Vendor::Gnu => Some("gfortran"),
        Vendor::NvHpc => Some("nvfortran"),
        Vendor::Intel => Some("Intel Fortran"),
        Vendor::Llvm => Some("flang"),
        _ => None,
    }
}

pub(super) fn check(context: &Context, used: &Use, file: FilePath) -> Option<Claim> {
    let (config, step) = (&used.compile.config, used.step);
    let writer = context.toolchain.module_writer(file, context.files)?;
    let reader = compiler(config.vendor)?;

    let (written_by, says) = match writer.format.zip(config.compiler_version) {
        _ if writer.vendor != config.vendor => (compiler(writer.vendor)?.to_owned(), RULE.toolchain_says[1]),
        Some((format, version)) if versions::reads_module_format(version, format) == Some(false) => {
            let release = versions::first_to_write(format)
                .map_or("another gfortran".to_owned(), |it| format!("gfortran {it}"));
            (release, RULE.toolchain_says[0])
        }
        _ => return None,
    };

    let version = config.compiler_version.map(|version| format!(" {version}")).unwrap_or_default();
    let message = format!(
        "{reader}{version} cannot read {}, which is in the format of {written_by}",
        context.show(step, file)
    );
    let mut claim =
        Claim::new(&RULE, Harm::StopsBuild, used.module.name, context.command_span(step), message)
            .in_step(step)
            .rests_on(Evidence::in_source(step, used.module.premise))
            .related(used.module.span, "it is used here")
            .toolchain_says(says);
    claim.evidence.extend(crate::compile::with_this_compiler(context, step));
    Some(claim)
}
