//! The `compile/` rules: what stops a compiler because of the build, and not because of the source alone.

mod foreign_flag;
mod header;
mod host_compiler;
mod integer_handle;
mod modules;
pub(crate) mod search;
mod source_form;
#[cfg(test)]
mod tests;
mod versioned;

use forelink_model::{Finding, Origin, Rule, StepId};

use crate::Context;
use crate::certainty::{self, Caveat, Claim, Evidence};

pub const RULES: &[&Rule] = &[
    &header::RULE,
    &modules::not_found::RULE,
    &modules::order::RULE,
    &modules::duplicate::RULE,
    &modules::foreign::RULE,
    &foreign_flag::RULE,
    &source_form::FORM,
    &source_form::PREPROCESSOR,
    &versioned::STANDARD,
    &versioned::REMOVED,
    &versioned::INTRINSIC,
    &host_compiler::RULE,
    &integer_handle::RULE,
];

pub(crate) fn check_step(context: &Context, step: StepId, claims: &mut Vec<Claim>) {
    claims.extend(foreign_flag::check(context, step));

    let (Some(compile), Some(object)) = (context.plan.step(step).compile(), context.objects.get(step)) else {
        return;
    };
    claims.extend(host_compiler::check(context, step, compile));
    header::check(context, step, compile, object, claims);
    source_form::check(context, step, compile, object, claims);
    versioned::check(context, step, compile, object, claims);
    integer_handle::check(context, step, object, claims);
}

/// Fortran's modules, which tie the compiles of a plan together.
pub fn check_plan(context: &Context) -> Vec<Finding> {
    certainty::judge(context, modules::check(context))
}

/// For a claim that rests on what is installed. A goal or build file off the usual way may be for another machine.
pub(crate) fn as_installed(context: &Context, step: StepId) -> Option<Evidence> {
    (!context.plan.is_main(step)).then_some(Evidence::Unless(&Caveat::OTHER_MACHINE))
}

/// For a claim that holds only for this vendor's compiler, where the machine and not the project chooses that.
pub(crate) fn with_this_compiler(context: &Context, step: StepId) -> Option<Evidence> {
    let (command, driver) = (&context.plan.step(step).command, context.plan.step(step).driver()?);
    let is_written =
        command.words.first()?.pieces.iter().any(|piece| matches!(piece.origin, Origin::Written(_)));
    let is_generic =
        driver.mpi.is_some() || matches!(driver.name.as_str(), "cc" | "c++" | "f77" | "f90" | "f95");

    match (is_written && !is_generic, context.toolchain.probes()) {
        (true, _) => None,
        (false, true) => as_installed(context, step),
        (false, false) => Some(Evidence::Unless(&Caveat::OTHER_MACHINE)),
    }
}
