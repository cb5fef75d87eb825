//! Splitting tokens into top-level declarations, and following the namespaces and linkage blocks around them.

use forelink_model::{Language, Name};

use super::mask::{is_decorator, without_decorators};
use super::old_style::with_prototype;
use super::recovery::read_declaration;
use crate::cfamily::syntax::{Context, Declaration, Fragment, Path, Traits, What};
use crate::preprocess::{Kind, Token};

/// Namespaces that nest deeper than this are not told apart.
const MAX_SCOPE_BYTES: usize = 2000;

/// What the outermost tokens of the current declaration have shown.
#[derive(Default)]
struct Shape {
    depth: usize,
    has_parameters: bool,
    has_value: bool,
    /// C's `f(a) int a; {`, whose semicolons end nothing.
    is_old_style: bool,
    /// A function's body has closed, unless those were a member initialiser's braces or a handler follows.
    may_be_complete: bool,
    template_depth: usize,
}

pub struct Splitter {
    /// False where only the declarations' ends and contexts are wanted.
    parses: bool,
    language: Language,
    fragment: Fragment,
    blocks: Vec<Context>,
    tokens: Vec<Token>,
    shape: Shape,
    /// What `#pragma pack` has put in force, and what its `push` has saved.
    packing: Traits,
    packings: Vec<Traits>,
    /// Whether `omp declare target` is in force.
    is_on_target: bool,
    next_is_routine: bool,
}

impl Splitter {
    pub fn parsing(language: Language) -> Self {
        Self { parses: true, ..Self::skimming(language) }
    }

    pub fn skimming(language: Language) -> Self {
        Self {
            parses: false,
            language,
            fragment: Fragment::default(),
            blocks: Vec::new(),
            tokens: Vec::new(),
            shape: Shape::default(),
            packings: Vec::new(),
            packing: Traits::NONE,
            is_on_target: false,
            next_is_routine: false,
        }
    }

    fn context(&self) -> Context {
        self.blocks.last().copied().unwrap_or_default()
    }

    /// Takes the tokens up to an include, or the file's end.
    pub fn read(&mut self, tokens: &[Token]) {
        tokens.iter().for_each(|token| self.token(*token));
        if self.shape.may_be_complete {
            self.complete();
        }
        if !self.parses {
            return;
        }

        crate::cfamily::demands::note_mentions(tokens, &mut self.fragment.versioned);
        if !self.language.is_for_gpu() {
            note_kernel_syntax(tokens, &mut self.fragment);
        }
        note_visibility(tokens, &mut self.fragment);
    }

    /// The context of a header here, unless the tokens so far would change its meaning in another way.
    pub fn joint(&self) -> Option<Context> {
        (self.tokens.is_empty() && !self.has_lasting_pragma()).then(|| self.context())
    }

    pub fn is_whole(&self) -> bool {
        self.joint().is_some() && !self.fragment.has_stray_brace && self.blocks.is_empty()
    }

    fn token(&mut self, token: Token) {
        self.fragment.may_offload |=
            token.kind == Kind::Pragma && (token.text.starts_with("acc") || token.text.contains("target"));
        if std::mem::take(&mut self.shape.may_be_complete)
            && !matches!(token.as_str(), "," | ";" | "{" | "catch")
        {
            self.complete();
        }

        if self.shape.depth > 0 {
            return self.nested(token);
        }

        match token.as_str() {
            _ if token.kind == Kind::Pragma => return self.pragma(token),
            "{" if self.open_block() => return,
            "}" => {
                self.complete();
                self.fragment.has_stray_brace |= self.blocks.pop().is_none();
                return;
            }
            ";" if !self.shape.is_old_style || self.tokens.last().is_some_and(|last| last.is("}")) => {
                self.tokens.push(token);
                return self.complete();
            }
            _ => self.observe(&token),
        }
        self.nested(token);
    }

    fn observe(&mut self, token: &Token) {
        let previous = self.tokens.last().map_or("", Token::as_str);
        let shape = &mut self.shape;
        match token.as_str() {
            "<" if previous == "template" || shape.template_depth > 0 => shape.template_depth += 1,
            ">" | ">>" if shape.template_depth > 0 => {
                shape.template_depth = shape.template_depth.saturating_sub(token.text.len());
            }
            _ if shape.template_depth > 0 => {}
            "(" => shape.has_parameters |= !is_decorator(previous),
            "=" => shape.has_value |= previous != "operator",
            "struct" | "class" | "union" | "enum" if !shape.is_old_style && previous != ")" => {
                shape.has_parameters = false;
            }
            word if previous == ")" && token.is_identifier() && self.language == Language::C => {
                shape.is_old_style |= !shape.has_value && !is_decorator(word) && ends_in_names(&self.tokens);
            }
            _ => {}
        }
    }

    fn nested(&mut self, token: Token) {
        let shape = &mut self.shape;
        match token.as_str() {
            "(" | "[" | "{" => shape.depth += 1,
            ")" | "]" => shape.depth = shape.depth.saturating_sub(1),
            "}" => {
                shape.depth = shape.depth.saturating_sub(1);
                shape.may_be_complete = shape.depth == 0 && shape.has_parameters && !shape.has_value;
            }
            _ => {}
        }
        self.tokens.push(token);
    }

    /// Enters the block that a `{` opens, if it is a namespace's or a linkage specification's.
    fn open_block(&mut self) -> bool {
        let mut context = self.context();
        let is_block = |token: &Token| matches!(token.as_str(), "namespace" | "extern" | "inline");
        if !self.tokens.first().is_some_and(is_block) {
            return false;
        }

        match &without_decorators(&self.tokens)[..] {
            [word, language] if word.is("extern") && language.kind == Kind::String => {
                context.c_linkage = Some(language.unquoted() == "C");
            }
            [word, names @ ..] if word.is("namespace") => context = self.namespace(names, false),
            [_, word, names @ ..] if word.is("namespace") => context = self.namespace(names, true),
            _ => return false,
        }

        self.blocks.push(context);
        self.tokens.clear();
        self.shape = Shape::default();
        true
    }

    fn namespace(&mut self, names: &[Token], is_inline: bool) -> Context {
        let mut context = self.context();
        context.internal |= names.is_empty();
        for name in names.iter().filter(|name| name.is_identifier()) {
            if context.scope.len() > MAX_SCOPE_BYTES {
                break;
            }
            self.fragment.declarations.push(Declaration::new(Path::of(name), context, What::Namespace));
            if is_inline {
                self.fragment.directives.push((context.scope, Path::of(name)));
            }
            context = context.inside(name.text);
        }
        context
    }

    fn pragma(&mut self, token: Token) {
        let words: Vec<_> = token.as_str().split(' ').collect();
        let mut mark = |name: &str, traits| self.fragment.named_in_pragmas.push((Name::from(name), traits));
        match words[..] {
            ["weak", name] => mark(name, Traits::WEAK),
            ["weak", name, ..] => mark(name, Traits::WEAK | Traits::ALIAS),
            ["acc", "routine", "(", name, ..] => mark(name, Traits::OFFLOADED),
            ["acc", "routine", ..] => self.next_is_routine = true,
            ["omp", "declare", "target"] | ["omp", "begin", "declare", "target", ..] => {
                self.is_on_target = true
            }
            ["omp", "declare", "target", ref names @ ..] => {
                names.iter().for_each(|name| mark(name, Traits::OFFLOADED))
            }
            ["omp", "end", "declare", "target"] => self.is_on_target = false,
            ["pack", "(", ref operands @ ..] => self.pack(operands, token.premise.is_some()),
            _ => {}
        }
    }

    fn pack(&mut self, operands: &[&str], is_assumed: bool) {
        let to = |bytes: &str| match Traits::PACKINGS.iter().find(|(known, _)| bytes.parse() == Ok(*known)) {
            Some(&(_, packing)) if !is_assumed => packing,
            _ => Traits::ODD_LAYOUT,
        };
        match *operands {
            [")"] => self.packing = Traits::NONE,
            ["pop", ..] => self.packing = self.packings.pop().unwrap_or_default(),
            ["push", ")"] => self.packings.push(self.packing),
            ["push", .., bytes, ")"] => self.packings.push(std::mem::replace(&mut self.packing, to(bytes))),
            [bytes, ..] => self.packing = to(bytes),
            [] => {}
        }
    }

    fn has_lasting_pragma(&self) -> bool {
        self.is_on_target || self.packing != Traits::NONE || !self.packings.is_empty()
    }

    fn complete(&mut self) {
        self.fragment.instantiates |=
            matches!(&self.tokens[..], [word, next, ..] if word.is("template") && !next.is("<"));
        let mut traits = self.packing;
        if self.parses && self.tokens.iter().any(|token| !token.is(";")) {
            if std::mem::take(&mut self.next_is_routine) || self.is_on_target {
                traits |= Traits::OFFLOADED;
            }
            let rewritten = self.shape.is_old_style.then(|| with_prototype(&self.tokens)).flatten();
            read_declaration(
                rewritten.as_ref().unwrap_or(&self.tokens),
                self.language,
                self.context(),
                traits,
                &mut self.fragment,
            );
        }
        self.tokens.clear();
        self.shape = Shape::default();
    }

    pub fn finish(mut self) -> Fragment {
        self.complete();
        let Fragment { declarations, index, definitions, named_in_pragmas, .. } = &mut self.fragment;

        for (position, declaration) in (0..).zip(&*declarations) {
            index.entry(declaration.path.name).or_default().push(position);
        }

        for (name, traits) in named_in_pragmas {
            for &position in index.get(name).into_iter().flatten() {
                declarations[position as usize].traits |= *traits;
            }
        }

        let matters = |declaration: &Declaration| {
            declaration.is_definition() || declaration.traits.has(Traits::INSTANTIATION)
        };

        definitions.extend(
            (0..).zip(&*declarations).filter(|(_, each)| matters(each)).map(|(position, _)| position),
        );
        self.fragment
    }
}

/// Whether the tokens end in `name(a, b)`, where the name is no macro from an absent header.
fn ends_in_names(tokens: &[Token]) -> bool {
    let is_listed = |token: &&Token| token.is(",") || (token.is_identifier() && !token.is("void"));
    let listed = tokens.iter().rev().skip(1).take_while(is_listed).count();
    let list = tokens.get(tokens.len().saturating_sub(listed + 3)..).unwrap_or_default();
    let alternates = list.iter().skip(3).step_by(2).all(|token| token.is(",") || token.is(")"));
    matches!(list, [name, open, _, _, ..] if open.is("(") && alternates && !is_decorator(name.as_str())
        && !name.is_in_capitals())
}

fn note_visibility(tokens: &[Token], fragment: &mut Fragment) {
    for (index, token) in tokens.iter().enumerate() {
        match token.kind {
            Kind::Pragma => fragment.exports_otherwise |= token.text.starts_with("GCC visibility"),
            Kind::String if token.is("\"default\"") || token.is("\"protected\"") => {
                fragment.has_export_attribute = true;
                // `gnu :: visibility ( "default"`.
                fragment.exports_otherwise |=
                    index.checked_sub(3).is_some_and(|before| tokens[before].is("::"));
            }
            _ => {}
        }
    }
}

fn note_kernel_syntax(tokens: &[Token], fragment: &mut Fragment) {
    for window in tokens.windows(3) {
        let [before, token, after] = window else { continue };
        let construct = match token.as_str() {
            "<<" if after.is("<") && !before.is("operator") => "<<<",
            "threadIdx" | "blockIdx" if after.is(".") && !before.is(".") && !before.is("->") => {
                token.as_str()
            }
            "__global__" | "__device__" | "__constant__" | "__shared__" => token.as_str(),
            _ if matches!(before.as_str(), "__global__" | "__device__" | "__constant__") => {
                // The file's first token is in the middle of no window.
                note_once(fragment, before.as_str(), before);
                continue;
            }
            _ => continue,
        };
        note_once(fragment, construct, token);
    }

    // A parameter or variable of such a name is the file's own.
    let is_declared = |name: Name| tokens.windows(2).any(|pair| pair[0].text == name && !pair[1].is("."));
    fragment.kernel_syntax.retain(|token| !(token.text.ends_with("Idx") && is_declared(token.text)));
}

fn note_once(fragment: &mut Fragment, construct: &str, token: &Token) {
    let is_as_sure = |known: &Token| known.premise.is_none() || token.premise.is_some();
    if !fragment.kernel_syntax.iter().any(|known| known.is(construct) && is_as_sure(known)) {
        fragment.kernel_syntax.push(token.replaced(token.kind, construct));
    }
}
