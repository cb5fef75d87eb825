//! `set(LIST ${LIST} more)`, by which a project may add thousands of sources one at a time.

use forelink_model::Name;

use super::Interpreter;
use super::syntax::{Invocation, Quoting};
use crate::traced::Traced;

/// A shorter value is copied, so that its words remember each `set` that they came through.
const LONG_VALUE_BYTES: usize = 2048;

impl Interpreter<'_, '_> {
    /// Carries out a `set` that only adds to a long value, without copying it. False for any other command.
    pub(super) fn grow_in_place(&mut self, invocation: &Invocation) -> bool {
        let [variable, old, more @ ..] = invocation.arguments.as_slice() else { return false };
        if invocation.name != "set" || self.is_command("set") {
            return false;
        }
        let name = &*variable.text;
        let after_name = old.text.strip_prefix("${").and_then(|rest| rest.strip_prefix(name));
        let Some(tail) = after_name.and_then(|rest| rest.strip_prefix('}')) else { return false };
        let is_hidden = self.macro_arguments.as_ref().is_some_and(|arguments| arguments.get(name).is_some());
        let Some(binding) = self.variables.get(name).filter(|it| it.value.len() > LONG_VALUE_BYTES) else {
            return false;
        };

        // Without quotes the old value is split and joined again, which must leave it as it is.
        let is_list = old.quoting == Quoting::Unquoted;
        let is_unchanged =
            || tail.is_empty() && (binding.is_plain_list || is_plain_list(binding.value.as_str()));
        if is_hidden || old.quoting == Quoting::Bracket || is_list && !is_unchanged() {
            return false;
        }

        let rest = Invocation { arguments: more.to_vec(), ..*invocation };
        let call = self.call_of(&rest);
        if call.has("CACHE") || call.has("PARENT_SCOPE") {
            return false;
        }
        let mut added = self.expand_tail(old, tail);
        if !call.arguments.is_empty() {
            added.push(&Traced::outside(";"));
        }
        added.push(&call.list(call.from(0)));

        let (added, span) = (added.doubted(self.assumed.as_ref()), self.span());
        let binding = self.variables.own(Name::from(name));
        binding.value.push(&added);
        binding.assigned_at = Some(span);
        binding.is_plain_list = is_list && added.as_str().strip_prefix(';').is_none_or(is_plain_list);
        true
    }
}

/// Whether it has no empty item, and nothing that hides a `;`.
fn is_plain_list(list: &str) -> bool {
    !list.contains(['\\', '[', ']']) && !list.split(';').any(str::is_empty)
}
