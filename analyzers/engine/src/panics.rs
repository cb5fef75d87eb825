//! Turns a bug in forelink into a gap that says what went wrong, and where in the code.

use std::any::Any;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, Once};

use forelink_model::{Gap, GapKind, Span};

/// The place in the code of each panic, by its message. A panic may be caught on another thread than its own.
static PLACES: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());

/// A server that meets a bug on every keystroke must not grow.
const MAX_PLACES: usize = 1000;

/// Runs `work`, and turns a bug in it into a gap, so that the rest is still checked.
pub(crate) fn contained<T>(span: Span, work: impl FnOnce() -> T) -> Result<T, Arc<Gap>> {
    static HOOK: Once = Once::new();
    HOOK.call_once(record_places);

    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let said = message_of(&*payload);
        let place = PLACES.lock().ok().and_then(|places| places.get(said).cloned());
        let place = place.as_deref().unwrap_or("an unknown place");
        tracing::error!(file = span.file.as_str(), said, place, "caught a panic");

        let message = format!("forelink met an internal error here: {said} (at {place})");
        Gap::new(GapKind::InternalError, span.file.file_name(), span, message)
            .settled_by("please report it with this file")
            .shared()
    })
}

fn record_places() {
    let earlier_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if let (Some(location), Ok(mut places)) = (panic.location(), PLACES.lock()) {
            if places.len() >= MAX_PLACES {
                places.clear();
            }
            let place = format!("{}:{}", location.file(), location.line());
            places.insert(message_of(panic.payload()).to_owned(), place);
        }
        earlier_hook(panic);
    }));
}

fn message_of(payload: &(dyn Any + Send)) -> &str {
    match payload.downcast_ref::<String>() {
        Some(formatted) => formatted,
        None => payload.downcast_ref::<&str>().copied().unwrap_or("no message"),
    }
}

#[cfg(test)]
mod tests {
    use forelink_model::FilePath;
    use rayon::prelude::*;

    use super::*;

    #[test]
    fn a_panic_keeps_its_message_and_place_across_threads() {
        let work = || (0..64).into_par_iter().for_each(|index| assert!(index != 63, "lost {index}"));
        let gap = contained(Span::at(FilePath::new("/src/a.c"), 0), work).unwrap_err();

        assert_eq!((gap.kind, gap.subject.as_str()), (GapKind::InternalError, "a.c"));
        assert!(gap.message.contains("lost 63") && gap.message.contains("src/panics.rs:"), "{gap}");
    }
}
