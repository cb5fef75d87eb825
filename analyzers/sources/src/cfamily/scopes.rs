//! Qualified names, such as `geo::Grid`. Look-ups put the same few together and take them apart over and over.

use std::cell::Cell;
use std::hash::BuildHasher;

use forelink_model::{Name, names};
use rustc_hash::FxBuildHasher;

const RECENT: usize = 4096;

/// Two names, and what was made of them.
type Slots = [Cell<Option<[Name; 3]>>; RECENT];

thread_local! {
    static JOINED: Box<Slots> = Box::new([const { Cell::new(None) }; RECENT]);
    static ENCLOSING: Box<Slots> = Box::new([const { Cell::new(None) }; RECENT]);
}

fn remembered(slots: &Slots, first: Name, second: Name, make: impl FnOnce() -> Name) -> Name {
    let slot = &slots[FxBuildHasher.hash_one((first, second)) as usize % RECENT];
    if let Some([one, two, made]) = slot.get()
        && (one, two) == (first, second)
    {
        return made;
    }
    let made = make();
    slot.set(Some([first, second, made]));
    made
}

pub fn qualify(scope: Name, name: Name) -> Name {
    match (scope.is_empty(), name.is_empty()) {
        (true, _) => name,
        (_, true) => scope,
        _ => JOINED
            .with(|slots| remembered(slots, scope, name, || Name::from(&[&scope, "::", &name].concat()))),
    }
}

/// The scope itself, then each around it, down to the global one.
pub fn outwards(scope: Name) -> impl Iterator<Item = Name> {
    let enclosing = |&scope: &Name| {
        let outer = || Name::from(&scope[..(scope.len() - last_part(scope).len()).saturating_sub(2)]);
        (!scope.is_empty()).then(|| ENCLOSING.with(|slots| remembered(slots, scope, scope, outer)))
    };
    std::iter::successors(Some(scope), enclosing)
}

pub fn last_part(scope: Name) -> &'static str {
    names::unqualified(scope.as_str())
}
