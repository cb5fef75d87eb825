//! The `load/` rules: a program links, and does not start or does not run as it should.

mod binary;
mod call_text;
mod device_buffer;
mod gpu;
mod missed;
mod not_found;
mod old_runtime;
mod opened;
mod runs;
#[cfg(test)]
mod tests;
mod two_runtimes;

pub use binary::check_binary;
use forelink_model::{Finding, Rule};
pub(crate) use runs::{is_program, loads_modules};

use crate::{Context, certainty};

pub const RULES: &[&Rule] = &[
    &not_found::RULE,
    &opened::RULE,
    &two_runtimes::RULE,
    &old_runtime::RULE,
    &gpu::RULE,
    &device_buffer::RULE,
];

/// How the programs of this plan fare. Any of the `builds` may start them.
pub fn check_plan<'a>(context: &'a Context<'a>, builds: &'a [Context<'a>]) -> Vec<Finding> {
    let runs = runs::of_programs(context, builds);
    let mut claims = not_found::check(context, &runs);
    claims.extend(runs.iter().filter_map(|started| old_runtime::check(context, started)));
    claims.extend(gpu::check(context, &runs));
    claims.extend(opened::check(context));
    claims.extend(two_runtimes::check(context));
    claims.extend(device_buffer::check(context));
    certainty::judge(context, claims)
}
