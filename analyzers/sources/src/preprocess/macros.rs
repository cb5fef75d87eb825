//! Macros, and the table that knows which of them a passage read and changed.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use forelink_model::{FilePath, Name};
use forelink_toolchain::Headers;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::lexer::{Lexer, Token};
use super::run::open_marker;
use super::setup::Setup;

/// A change with more entries than this is shared as a layer, and a smaller one is copied.
const COPY_LIMIT: usize = 400;

#[derive(Clone, Debug)]
pub struct Macro {
    /// False for a name that is known not to be defined, or assumed not to be.
    pub defined: bool,
    /// `None` for an object-like macro.
    pub parameters: Option<Vec<Name>>,
    pub variadic: bool,
    pub body: Vec<Token>,
    /// The assumption by which it has this definition, or none.
    pub premise: Option<Name>,
    /// The names that the conditions around its definition test.
    pub conditions: Vec<Name>,
    fingerprint: u64,
}

impl Macro {
    /// Reads what follows `#define`.
    pub fn parse(tokens: &[Token]) -> Option<(Name, Self)> {
        let (name, mut body) = tokens.split_first().filter(|(name, _)| name.is_identifier())?;
        let mut parsed = Self::marker(true);
        if body.first().is_some_and(|open| open.is("(") && !open.after_space) {
            let (list, rest) = body.split_at(body.iter().position(|token| token.is(")"))? + 1);
            let mut parameters: Vec<_> =
                list.iter().filter(|token| token.is_identifier()).map(|token| token.text).collect();
            if let [.., before, dots, _] = list
                && dots.is("...")
            {
                parsed.variadic = true;
                parameters.extend((!before.is_identifier()).then(|| Name::from("__VA_ARGS__")));
            }
            parsed.parameters = Some(parameters);
            body = rest;
        }
        parsed.body = body.to_vec();
        Some((name.text, parsed))
    }

    /// Reads what follows `-D`.
    pub fn from_flag(flag: &str, traditional: bool) -> Option<(Name, Self)> {
        let (head, body) = flag.split_once('=').unwrap_or((flag, "1"));
        Self::parse(&Lexer::new(FilePath::new("/"), &format!("{head} {body}"), traditional).rest_of_line())
    }

    /// One without a body.
    pub fn marker(defined: bool) -> Self {
        Self {
            defined,
            parameters: None,
            variadic: false,
            body: Vec::new(),
            premise: None,
            conditions: Vec::new(),
            fingerprint: 0,
        }
    }

    pub fn resting_on(self, premise: Name) -> Self {
        Self { premise: Some(premise), ..self }
    }

    /// Readies it for a table. Its place is no part of its fingerprint, since no output shows that.
    pub fn seal(mut self) -> Arc<Self> {
        let body = self.body.iter().fold(0, |hash, token| mix(hash, (token.text, token.after_space)));
        let head = (self.defined, &self.parameters, self.variadic, self.premise, &self.conditions);
        self.fingerprint = mix(body, head) | 1;
        Arc::new(self)
    }
}

pub fn mix(hash: u64, value: impl Hash) -> u64 {
    FxBuildHasher.hash_one((hash, value))
}

pub type Macros = FxHashMap<Name, Arc<Macro>>;

/// What a passage asked about the macros that came before it.
#[derive(Debug, Default)]
pub struct MacroReads {
    /// The fingerprint of each macro that was read before it was written: 0 where there was none.
    own: Vec<(Name, u64)>,
    /// The answers for the names that some header of the catalog has.
    library: Vec<(Name, Option<Name>)>,
    /// A hash of the last headers and libraries that gave those answers.
    library_agreed: AtomicU64,
}

impl MacroReads {
    pub fn len(&self) -> usize {
        self.own.len()
    }
}

/// The macros that a passage, or the command line, defines and undefines, and the catalog headers that it adds.
#[derive(Debug, Default)]
pub struct Changes {
    macros: Macros,
    headers: Headers,
    fingerprint: u64,
}

impl Changes {
    pub fn new(macros: Macros, headers: Headers) -> Arc<Self> {
        let parts = macros.iter().map(|(name, found)| mix(found.fingerprint, name));
        Arc::new(Self { fingerprint: parts.fold(mix(0, headers), u64::wrapping_add), macros, headers })
    }

    pub fn names(&self) -> impl Iterator<Item = Name> {
        self.macros.keys().copied()
    }

    pub fn get(&self, name: Name) -> Option<&Arc<Macro>> {
        self.macros.get(&name)
    }
}

#[derive(Default)]
struct Recording {
    reads: MacroReads,
    writes: Macros,
    /// The names that have been read or written.
    met: FxHashSet<Name>,
    asked_of_library: FxHashSet<Name>,
}

#[derive(Default)]
pub struct MacroTable {
    newest: Macros,
    /// The catalog headers that have been included.
    pub headers: Headers,
    /// Oldest first.
    layers: Vec<Arc<Changes>>,
    /// Two tables with one history hold the same macros.
    history: u64,
    /// Of the passage that is being read, if that is to be kept.
    recording: Option<Recording>,
}

impl MacroTable {
    pub fn history(&self) -> u64 {
        self.history
    }

    /// In no order, and with those that are undefined.
    pub fn names(&self) -> impl Iterator<Item = Name> {
        self.newest.keys().copied().chain(self.layers.iter().flat_map(|layer| layer.names()))
    }

    /// Looks without leaving a record.
    pub fn peek(&self, name: Name) -> Option<&Arc<Macro>> {
        self.newest.get(&name).or_else(|| self.layers.iter().rev().find_map(|layer| layer.macros.get(&name)))
    }

    pub fn get(&mut self, name: Name) -> Option<Arc<Macro>> {
        let found = self.peek(name).cloned();
        self.note_read(name, found.as_ref().map_or(0, |found| found.fingerprint));
        found
    }

    pub fn is_defined(&mut self, name: Name) -> bool {
        self.get(name).is_some_and(|found| found.defined)
    }

    /// The first absent header or unknown flag, which may have defined any macro.
    pub fn opened_by(&mut self) -> Option<Name> {
        self.get(open_marker())?.premise
    }

    pub fn open(&mut self, premise: Name) {
        if self.opened_by().is_none() {
            self.set(open_marker(), Macro::marker(true).resting_on(premise));
        }
    }

    /// A macro of the catalog headers that have been included.
    pub fn library_macro(&mut self, name: Name, setup: &Setup) -> Option<Name> {
        let answer = setup.library_macro(name, self.headers);
        if let Some(recording) = &mut self.recording
            && recording.asked_of_library.insert(name)
            && setup.toolchain.is_in_some_header(&name)
        {
            recording.reads.library.push((name, answer));
        }
        answer
    }

    pub fn set(&mut self, name: Name, value: Macro) {
        let value = value.seal();
        self.history = mix(self.history, (name, value.fingerprint));
        if let Some(recording) = &mut self.recording {
            recording.met.insert(name);
            recording.writes.insert(name, value.clone());
        }
        self.newest.insert(name, value);
    }

    pub fn apply(&mut self, changes: &Arc<Changes>) {
        self.history = mix(self.history, changes.fingerprint);
        self.headers |= changes.headers;
        if changes.macros.len() <= COPY_LIMIT {
            self.newest.extend(changes.macros.iter().map(|(name, value)| (*name, value.clone())));
        } else {
            self.newest.retain(|name, _| !changes.macros.contains_key(name));
            self.layers.push(changes.clone());
        }
    }

    pub fn agrees_with(&self, reads: &MacroReads, setup: &Setup) -> bool {
        if !reads.own.iter().all(|&(name, seen)| self.peek(name).map_or(0, |found| found.fingerprint) == seen)
        {
            return false;
        }

        let libraries = mix(setup.library_key, self.headers);
        if reads.library.is_empty() || reads.library_agreed.load(Ordering::Relaxed) == libraries {
            return true;
        }
        let agrees =
            reads.library.iter().all(|&(name, seen)| setup.library_macro(name, self.headers) == seen);
        if agrees {
            reads.library_agreed.store(libraries, Ordering::Relaxed);
        }
        agrees
    }

    pub fn start_recording(&mut self) {
        self.recording = Some(Recording::default());
    }

    /// Leaves the history as applying the changes would. With no recording, it gives none.
    pub fn finish_recording(&mut self, history_before: u64) -> (MacroReads, Arc<Changes>) {
        let Some(Recording { reads, writes, .. }) = self.recording.take() else { return Default::default() };
        let changes = Changes::new(writes, Headers::default());
        self.history = mix(history_before, changes.fingerprint);
        (reads, changes)
    }

    fn note_read(&mut self, name: Name, fingerprint: u64) {
        if let Some(recording) = &mut self.recording
            && recording.met.insert(name)
        {
            recording.reads.own.push((name, fingerprint));
        }
    }

    /// A macro, those that its body names in turn, and the names that chose their definitions.
    pub fn ancestry(&self, name: Name) -> Vec<Name> {
        const MAX_NAMES: usize = 64;
        let mut names = vec![name];
        let mut conditions = Vec::new();
        let mut next = 0;

        while let Some(found) = names.get(next).and_then(|&name| self.peek(name)) {
            for token in found.body.iter().filter(|token| self.peek(token.text).is_some()) {
                if !names.contains(&token.text) && names.len() < MAX_NAMES {
                    names.push(token.text);
                }
            }
            conditions.extend(found.conditions.iter().copied());
            next += 1;
        }

        for condition in conditions {
            if !names.contains(&condition) {
                names.push(condition);
            }
        }
        names
    }
}
