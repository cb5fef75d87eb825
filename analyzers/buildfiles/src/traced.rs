//! Text in which every byte remembers where it came from. Every evaluator computes with it.

mod passed_over;

use std::ops::Range;
use std::sync::Arc;

use forelink_model::{Doubt, Gap, Hop, Name, Origin, Piece, Span, Trail, Word};
use smallvec::SmallVec;

pub(crate) use self::passed_over::NOT_WORKED_OUT;

/// How much of an unknown value's label is kept in its placeholder.
const LABEL_CHARACTERS: usize = 40;

/// Text, cut into runs that each have one origin.
///
/// A run may be empty. It then marks the place of a variable with no value, or of a doubt.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Traced {
    text: String,
    runs: SmallVec<[Run; 1]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Run {
    start: u32,
    end: u32,
    pub origin: Origin,
    pub trail: Trail,
    pub doubt: Option<Doubt>,
}

impl Run {
    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn is_empty(&self) -> bool {
        self.start == self.end
    }

    pub fn to_piece(&self) -> Piece {
        Piece { len: self.end - self.start, origin: self.origin, trail: self.trail.clone() }
    }

    fn origin_within(&self, start: u32, end: u32) -> Origin {
        let within = |offset: u32| offset.clamp(self.start, self.end) - self.start;
        match self.origin {
            Origin::Written(span) if span.range().len() == self.range().len() => Origin::Written(Span {
                start: span.start + within(start),
                end: span.start + within(end),
                ..span
            }),
            origin => origin,
        }
    }

    /// The part of this run within `start..end`, counted from `start`.
    fn cut(&self, start: u32, end: u32) -> Self {
        let origin = self.origin_within(start, end);
        Self { start: self.start.max(start) - start, end: self.end.min(end) - start, origin, ..self.clone() }
    }

    /// Takes in `next` where it only continues this run.
    fn absorb(&mut self, next: &Self) -> bool {
        let same_trail = match (&self.trail, &next.trail) {
            (Some(own), Some(other)) => Arc::ptr_eq(own, other),
            (own, other) => own.is_none() && other.is_none(),
        };
        if !same_trail || self.is_empty() != next.is_empty() || self.doubt != next.doubt {
            return false;
        }

        match (&mut self.origin, next.origin) {
            (Origin::Written(own), Origin::Written(other)) => {
                if own.file != other.file || own.end != other.start {
                    return false;
                }
                own.end = other.end;
            }
            (own, other) if *own == other => {}
            _ => return false,
        }
        self.end = next.end;
        true
    }
}

/// The graver of two doubts, or the first of two equal ones.
pub(crate) fn graver(first: Option<&Doubt>, second: Option<&Doubt>) -> Option<Doubt> {
    match (first, second) {
        (Some(Doubt::Assumed(_)), Some(Doubt::Unknown(_))) | (None, _) => second.cloned(),
        _ => first.cloned(),
    }
}

impl Traced {
    /// Empty `text` gives one empty run, which can carry a trail or a doubt. `default()` has none.
    pub fn new(text: impl Into<String>, origin: Origin) -> Self {
        let text = text.into();
        let run = Run { start: 0, end: text.len() as u32, origin, trail: None, doubt: None };
        Self { text, runs: SmallVec::from_buf([run]) }
    }

    /// `text` is what stands at `span`, byte for byte.
    pub fn written(text: &str, span: Span) -> Self {
        Self::new(text, Origin::Written(span))
    }

    pub fn computed(text: impl Into<String>, span: Span) -> Self {
        Self::new(text, Origin::Computed(span))
    }

    pub fn outside(text: impl Into<String>) -> Self {
        Self::new(text, Origin::Outside)
    }

    /// What a reference to a variable with no value expands to.
    pub fn unset(variable: Name, reference: Span) -> Self {
        Self::new("", Origin::Unset(variable, reference))
    }

    /// The gap of the placeholder that it starts with. As code, such a text may be any statement.
    pub fn leading_gap(&self) -> Option<&Arc<Gap>> {
        self.unknown_gap().filter(|_| self.as_str().trim_start().starts_with('‹'))
    }

    /// A placeholder such as `‹llvm-config›`, which every language takes as one plain word.
    pub fn unknown(label: &str, gap: Arc<Gap>) -> Self {
        let plain = |character: char| character.is_alphanumeric() || character == '-';
        let label = label.trim().chars().take(LABEL_CHARACTERS).map(|c| if plain(c) { c } else { '_' });
        let text: String = ['‹'].into_iter().chain(label).chain(['›']).collect();
        Self::computed(text, gap.span).doubted(Some(&Doubt::Unknown(gap)))
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn len(&self) -> usize {
        self.text.len()
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    /// The empty runs that stand within `range`.
    pub fn marks(&self, range: Range<usize>) -> impl Iterator<Item = &Run> {
        let first = self.runs.partition_point(|run| (run.start as usize) < range.start);
        self.runs
            .iter()
            .skip(first)
            .take_while(move |run| (run.start as usize) < range.end)
            .filter(|run| run.is_empty())
    }

    /// Where `range` stands in the outermost text: for what a variable supplied, that is its reference.
    pub fn span_of(&self, range: Range<usize>) -> Option<Span> {
        let (start, end) = (range.start as u32, range.end as u32);
        let place = |run: &Run| match (&run.trail, run.origin_within(start, end)) {
            (Some(hop), _) => hop.used_at,
            (None, Origin::Written(span) | Origin::Computed(span) | Origin::Unset(_, span)) => Some(span),
            (None, Origin::Outside | Origin::PassedOver(_)) => None,
        };
        let first = self.runs.get(self.runs.partition_point(|run| run.end <= start)).or(self.runs.last())?;
        let last = self.runs.get(self.runs.partition_point(|run| run.end < end)).filter(|_| start < end);
        let first = place(first)?;
        Some(
            last.and_then(place)
                .filter(|last| last.start >= first.start)
                .map_or(first, |last| first.cover(last)),
        )
    }

    /// The gravest doubt about any part.
    pub fn doubt(&self) -> Option<Doubt> {
        let mut doubts = self.runs.iter().filter_map(|run| run.doubt.as_ref());
        doubts.clone().find(|doubt| matches!(doubt, Doubt::Unknown(_))).or_else(|| doubts.next()).cloned()
    }

    /// Why some part is only a placeholder.
    pub fn unknown_gap(&self) -> Option<&Arc<Gap>> {
        self.runs.iter().find_map(|run| match &run.doubt {
            Some(Doubt::Unknown(gap)) => Some(gap),
            _ => None,
        })
    }

    pub fn push(&mut self, other: &Self) {
        self.push_slice(other, 0..other.len());
    }

    /// Appends `other.slice(range)`.
    pub fn push_slice(&mut self, other: &Self, range: Range<usize>) {
        let Some(text) = other.text.get(range.clone()) else { return };
        let (start, end, base) = (range.start as u32, range.end as u32, self.text.len() as u32);
        self.text.push_str(text);
        let first = other.runs.partition_point(|run| run.end < start);
        for run in other.runs.iter().skip(first).take_while(|run| run.start <= end) {
            if run.is_empty() || run.start.max(start) < run.end.min(end) {
                let cut = run.cut(start, end);
                self.push_run(Run { start: cut.start + base, end: cut.end + base, ..cut });
            }
        }
    }

    /// Appends nothing where `text` is empty.
    pub fn push_str(&mut self, text: &str, origin: Origin) {
        if !text.is_empty() {
            let start = self.text.len() as u32;
            self.text.push_str(text);
            self.push_run(Run { start, end: self.text.len() as u32, origin, trail: None, doubt: None });
        }
    }

    fn push_run(&mut self, run: Run) {
        if !self.runs.last_mut().is_some_and(|last| last.absorb(&run)) {
            self.runs.push(run);
        }
    }

    /// Keeps the empty runs at both ends, so that the word `$(UNSET)/lib` keeps its variable.
    /// A range that does not fit the text gives nothing.
    pub fn slice(&self, range: Range<usize>) -> Self {
        let mut slice = Self::default();
        slice.push_slice(self, range);
        slice
    }

    /// The slice that `part` is, where `part` was cut from [`Traced::as_str`] by any method of `str`.
    pub fn slice_of(&self, part: &str) -> Self {
        let start = part.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        self.slice(start..start.saturating_add(part.len()))
    }

    pub fn trim(&self) -> Self {
        self.slice_of(self.text.trim_ascii())
    }

    /// Empty runs that touch no word are lost.
    pub fn split_whitespace(&self) -> impl Iterator<Item = Self> {
        self.text.split_ascii_whitespace().map(|word| self.slice_of(word))
    }

    pub fn split(&self, separator: char) -> impl Iterator<Item = Self> {
        self.text.split(separator).map(|part| self.slice_of(part))
    }

    pub fn join<T: std::borrow::Borrow<Self>>(parts: impl IntoIterator<Item = T>, separator: &str) -> Self {
        let mut joined = Self::default();
        for (index, part) in parts.into_iter().enumerate() {
            joined.push_str(if index == 0 { "" } else { separator }, Origin::Outside);
            joined.push(part.borrow());
        }
        joined
    }

    /// For an evaluator that knows all variables, so that one without a value is simply empty.
    pub fn without_unset(mut self) -> Self {
        self.runs.retain(|run| !matches!(run.origin, Origin::Unset(..)));
        self
    }

    pub fn affixed(&self, before: &str, after: &str) -> Self {
        let mut joined = Self::default();
        joined.push_str(before, Origin::Outside);
        joined.push(self);
        joined.push_str(after, Origin::Outside);
        joined
    }

    /// Keeps the origins of what it does not replace. It ends early once it is longer than `limit`.
    pub fn replaced(&self, from: &str, to: &Self, limit: usize) -> Self {
        if from.is_empty() || !self.text.contains(from) {
            return self.clone();
        }

        let (mut replaced, mut done) = (Self::default(), 0);
        for (start, _) in self.text.match_indices(from) {
            replaced.push_slice(self, done..start);
            replaced.push(to);
            done = start + from.len();
            if replaced.len() > limit {
                return replaced;
            }
        }
        replaced.push_slice(self, done..self.len());
        replaced
    }

    /// This value as a reference to `variable` gives it. The hop goes in front of every trail.
    pub fn through(mut self, variable: Name, used_at: Option<Span>, assigned_at: Option<Span>) -> Self {
        let mut shared: Option<Arc<Hop>> = None;
        for run in &mut self.runs {
            let inner = run.trail.take();
            let address = |trail: &Trail| trail.as_ref().map(Arc::as_ptr);
            shared = shared
                .filter(|hop| address(&hop.inner) == address(&inner))
                .or_else(|| Some(Arc::new(Hop { variable, used_at, assigned_at, inner })));
            run.trail.clone_from(&shared);
        }
        self
    }

    /// Adds a doubt to every part that has no graver one.
    pub fn doubted(mut self, doubt: Option<&Doubt>) -> Self {
        if doubt.is_some() {
            if self.runs.is_empty() {
                self = Self::outside("");
            }
            for run in &mut self.runs {
                run.doubt = graver(run.doubt.as_ref(), doubt);
            }
        }
        self
    }

    /// New text that what stands at `span` computed from this one, whose doubt and first trail it keeps.
    pub fn derive(&self, text: impl Into<String>, span: Span) -> Self {
        let mut derived = Self::computed(text, span).doubted(self.doubt().as_ref());
        if let (Some(run), Some(source)) = (derived.runs.first_mut(), self.runs.first()) {
            run.trail.clone_from(&source.trail);
        }
        derived
    }

    /// All of the text as one word.
    pub fn to_word(&self) -> Word {
        let telling = |run: &&Run| {
            !run.is_empty()
                || self.is_empty()
                || matches!(run.origin, Origin::Unset(..) | Origin::PassedOver(_))
        };
        let pieces = self.runs.iter().filter(telling).map(Run::to_piece).collect();
        let doubt = match self.doubt() {
            Some(Doubt::Unknown(_)) if self.text.starts_with("-D") => {
                crate::shell::stamps::doubt_beyond_strings(self)
            }
            doubt => doubt,
        };
        Word { text: Name::from(self.as_str()), pieces, doubt }
    }
}

impl From<&Word> for Traced {
    fn from(word: &Word) -> Self {
        let mut end = 0;
        let runs = word.pieces.iter().map(|piece| {
            let start = end;
            end += piece.len;
            Run { start, end, origin: piece.origin, trail: piece.trail.clone(), doubt: word.doubt.clone() }
        });
        Self { runs: runs.collect(), text: word.as_str().to_owned() }
    }
}

#[cfg(test)]
mod tests {
    use forelink_model::FilePath;

    use super::*;

    fn span(range: Range<usize>) -> Span {
        Span::new(FilePath::new("/Makefile"), range)
    }

    #[test]
    fn a_slice_of_written_text_narrows_its_span() {
        let words: Vec<_> = Traced::written("gcc  -O2", span(10..18)).split_whitespace().collect();
        assert_eq!(words[1].to_word().pieces[0].origin, Origin::Written(span(15..18)));
    }

    #[test]
    fn a_word_keeps_the_unset_variable_that_it_touches() {
        let mut line = Traced::written("-c ", span(0..3));
        line.push(&Traced::unset("CUDA".into(), span(3..10)));
        line.push(&Traced::written("/lib", span(10..14)));
        let unset: Vec<_> = line.split_whitespace().map(|word| word.to_word().unset_variable()).collect();
        assert_eq!(unset, [None, Some("CUDA".into())]);
    }

    #[test]
    fn trails_start_with_the_outermost_variable() {
        let value = Traced::written("-lm", span(0..3)).through("A".into(), None, None);
        let word = value.through("B".into(), None, None).to_word();
        let names: Vec<_> = word.pieces[0].hops().map(|hop| hop.variable.as_str()).collect();
        assert_eq!(names, ["B", "A"]);
    }

    #[test]
    fn only_the_word_with_the_placeholder_is_unknown() {
        let unknown = Traced::unknown(
            "./conf --libs",
            Gap::new(forelink_model::GapKind::CommandNotRun, "conf", span(0..1), "not run").shared(),
        );
        let line = Traced::join([Traced::outside("gcc"), unknown], " ");
        let words: Vec<_> = line.split_whitespace().map(|word| word.to_word().is_unknown()).collect();
        assert_eq!(words, [false, true]);
    }
}
