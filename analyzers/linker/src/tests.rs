//! The rules of ld that need no source text to show.

use std::sync::Arc;

use forelink_model::*;
use forelink_toolchain::{Toolchain, ToolchainOptions};

use crate::Linker;

/// A plan whose objects are written as symbols: `+f` defines, `~f` defines weakly, `=x` is common, `#x` is
/// initialised data, `f` refers, `f?` may refer and `f!` refers weakly.
#[derive(Default)]
struct Build {
    plan: Plan,
    objects: Vec<Option<Arc<Object>>>,
}

fn span() -> Span {
    Span::at(FilePath::new("/p/a.c"), 0)
}

fn driver() -> Driver {
    Driver {
        name: "cc".into(),
        vendor: Vendor::Gnu,
        family: "gcc".into(),
        language: Language::C,
        version: None,
        mpi: None,
        cuda: None,
    }
}

fn inputs(steps: &[StepId]) -> Vec<Input> {
    let mode = InputMode { as_needed: true, ..InputMode::default() };
    steps
        .iter()
        .map(|&step| Input { named: InputName::Path(span().file), word: None, made_by: Some(step), mode })
        .collect()
}

fn add_symbol(object: &mut Object, word: &str) {
    let written = Name::from(word.trim_matches(|c: char| !c.is_alphanumeric()));
    let (symbol, span) = (Symbol::plain(written), span());
    let certainty = if word.ends_with('?') { Certainty::Maybe } else { Certainty::Certain };
    let entity =
        if word.starts_with(['=', '#']) { Entity::Data(Type::Unknown) } else { Entity::Procedure(None) };
    let binding = match word.chars().next() {
        Some('+' | '#') => Binding::Strong,
        Some('~') => Binding::Weak,
        Some('=') => Binding::Common,
        _ => {
            let (other_uses, within, weak) = (Box::default(), Box::default(), word.ends_with('!'));
            let reference = Reference {
                premise: None,
                symbol,
                written,
                span,
                other_uses,
                certainty,
                implicit: false,
                weak,
                within,
                entity,
                sites: None,
            };
            return object.references.push(reference);
        }
    };
    object.definitions.push(Definition {
        premise: None,
        symbol,
        written,
        span,
        binding,
        certainty,
        entity,
        sites: None,
    });
}

impl Build {
    fn push(&mut self, action: Action, object: Option<Object>) -> StepId {
        let folder = FilePath::new("/p");
        let command = Arc::new(Command {
            passed_over: Vec::new(),
            words: Vec::new(),
            folder,
            environment: Arc::default(),
            span: span(),
            doubt: None,
        });
        self.objects.push(object.map(Arc::new));
        self.plan.push(Step {
            doubts: Arc::default(),
            command,
            goal: None,
            configuration: None,
            output: None,
            action,
            faults: Vec::new(),
        })
    }

    fn object(&mut self, symbols: &str) -> StepId {
        let source = span().file;
        let mut object = Object::empty(source, Language::C);
        symbols.split(' ').for_each(|word| add_symbol(&mut object, word));
        let (config, device) = (Arc::new(SourceConfig::plain(Language::C)), DeviceFlags::default());
        let compile = Compile {
            driver: driver(),
            source,
            source_word: 0,
            config,
            module_folder: source.parent(),
            device,
        };
        self.push(Action::Compile(compile), Some(object))
    }

    fn archive(&mut self, members: &[&str]) -> StepId {
        let members: Vec<_> = members.iter().map(|symbols| self.object(symbols)).collect();
        self.push(Action::Archive(Archive { members: inputs(&members), merged: false }), None)
    }

    fn link(&mut self, steps: &[StepId], shared: bool) -> StepId {
        let link = Link {
            loading: Default::default(),
            driver: driver(),
            shared,
            inputs: inputs(steps),
            search: LibrarySearch::default(),
            device: None,
            linker: LinkerKind::Bfd,
            gc_sections: false,
            forbids_undefined: false,
            ignores_undefined: false,
            allows_shlib_undefined: false,
            allows_multiple_definitions: false,
            exports_all: false,
            needs_main: false,
            forced_undefined: Vec::new(),
            forced_defined: Vec::new(),
            version_scripts: Vec::new(),
            modes: Modes::default(),
            ignored_flags: Vec::new(),
        };
        self.push(Action::Link(link), None)
    }

    /// What is wrong with a program: `f` is undefined, `2f` defined twice, and `?` marks what is not certain.
    fn faults(&mut self, steps: &[StepId]) -> Vec<String> {
        let program = self.link(steps, false);
        let objects = Objects::new(&self.plan, |step| self.objects[step.0 as usize].clone());
        let toolchain = Toolchain::new(
            ToolchainOptions { no_probe: true, ..ToolchainOptions::default() },
            &Environment::default(),
        );
        let linker = Linker::new(&self.plan, &objects, &toolchain);
        let outcome = linker.host(program).unwrap();
        let mark = |certainty| if certainty == Certainty::Maybe { "?" } else { "" };
        let undefined = outcome.undefined.iter().map(|it| format!("{}{}", it.symbol, mark(it.certainty)));
        undefined
            .chain(outcome.duplicates.iter().map(|it| format!("2{}{}", it.symbol, mark(it.certainty))))
            .collect()
    }
}

fn with_archive(object: &str, members: &[&str]) -> Vec<String> {
    let mut build = Build::default();
    let steps = [build.object(object), build.archive(members)];
    build.faults(&steps)
}

#[test]
fn only_members_that_are_drawn_in_need_anything() {
    assert_eq!(with_archive("a", &["+b c", "+a b", "+d e"]), ["c"]);
}

#[test]
fn of_two_definers_the_one_after_the_user_is_taken() {
    assert_eq!(with_archive("a", &["+f early", "+a f", "+f late"]), ["late"]);
}

#[test]
fn weak_symbols_neither_draw_in_nor_clash() {
    assert!(with_archive("~f g! h!", &["+f x", "+g y"]).is_empty());
    assert!(with_archive("~f g", &["+f +g"]).is_empty());
    assert_eq!(with_archive("+f g", &["+f +g"]), ["2f"]);
}

#[test]
fn a_common_symbol_draws_in_only_the_member_that_initialises_it() {
    assert_eq!(with_archive("=x", &["=x a", "#x b"]), ["b"]);
}

#[test]
fn what_an_unsure_reference_draws_in_is_unsure() {
    assert_eq!(with_archive("+f a? b", &["+a +f x", "+b y"]), ["x?", "y", "2f?"]);
}

#[test]
fn a_shared_librarys_references_count_once_it_is_kept() {
    let mut build = Build::default();
    let (main, code, archive) = (build.object("a"), build.object("+a b"), build.archive(&["+b"]));
    let library = build.link(&[code], true);
    assert_eq!(build.faults(&[main, library]), ["b"]);
    assert!(build.faults(&[main, library, archive]).is_empty());
    assert_eq!(build.faults(&[library, main]), ["a"]);
}
