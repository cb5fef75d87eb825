//! How claims tell of a use in device code.

use forelink_linker::DeviceUser;
use forelink_model::{DeviceNeed, DeviceNeedKind, Name, Span};

use crate::Context;
use crate::certainty::Claim;

pub(super) fn need_of<'a>(context: &Context<'a>, user: DeviceUser) -> Option<&'a DeviceNeed> {
    context.objects.get(user.step)?.device.needs.get(user.need as usize)
}

/// A use, with the way to it from a kernel, which may lead through other objects.
pub(super) struct Route<'a> {
    pub need: &'a DeviceNeed,
    stops: Vec<(Name, Span)>,
}

impl<'a> Route<'a> {
    pub fn new(context: &Context, callers: &[DeviceUser], need: &'a DeviceNeed) -> Self {
        let mut stops = Vec::new();
        for caller in callers.iter().filter_map(|&caller| need_of(context, caller)) {
            if stops.is_empty() {
                stops.extend_from_slice(&caller.path);
            }
            stops.push((caller.written, caller.span));
        }
        if stops.is_empty() {
            stops.extend_from_slice(&need.path);
        }
        Self { need, stops }
    }

    /// "`step` calls `eos`", with what is used in the place of `eos`.
    pub fn sentence(&self, used: &str) -> String {
        let user = self.stops.first().map_or("device code".to_owned(), |(name, _)| format!("`{name}`"));
        let verb = match self.need.kind {
            DeviceNeedKind::Call | DeviceNeedKind::Runtime | DeviceNeedKind::StubbedRuntime => "calls",
            DeviceNeedKind::Address => "takes the address of",
            DeviceNeedKind::Launch => "launches",
            _ => "uses",
        };
        match self.stops.as_slice() {
            [_, .., (last, _)] => format!("{user} {verb} {used} through `{last}`"),
            _ => format!("{user} {verb} {used}"),
        }
    }

    /// Points at each call on the way.
    pub fn shown_in(&self, mut claim: Claim) -> Claim {
        if self.stops.len() < 2 {
            return claim;
        }
        for (caller, callee) in self.stops.iter().zip(&self.stops[1..]) {
            claim = claim.related(callee.1, format!("`{}` calls `{}`", caller.0, callee.0));
        }
        let names: Vec<_> =
            self.stops.iter().map(|(name, _)| name.as_str()).chain([self.need.written.as_str()]).collect();
        claim.note(format!("the call path is {}", names.join(" -> ")))
    }
}
