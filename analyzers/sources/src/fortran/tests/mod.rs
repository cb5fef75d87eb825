mod any_input;
mod conventions;
mod forms;
mod premises;
mod references;

use std::sync::Arc;

use forelink_model::{
    Binding, Certainty, Entity, Environment, FilePath, Files, Language, Object, Reader, SourceConfig,
    example_files,
};
use forelink_toolchain::{Toolchain, ToolchainOptions};

use super::Module;

/// Compiles sources one after another, each with the modules of those before.
struct Build {
    config: SourceConfig,
    files: Files,
    modules: Vec<Arc<Module>>,
}

impl Build {
    fn new() -> Self {
        Self { config: SourceConfig::plain(Language::Fortran), files: Files::default(), modules: Vec::new() }
    }

    fn flags(mut self, change: impl FnOnce(&mut SourceConfig)) -> Self {
        change(&mut self.config);
        self
    }

    /// The first file of `--- path` blocks, or else the whole text as free form.
    fn compile(&mut self, text: &str) -> Object {
        let text = if text.starts_with("--- ") { text.to_owned() } else { format!("--- a.f90\n{text}") };
        let files: Vec<_> =
            example_files(&text).map(|(path, content)| (format!("/none/{path}"), content)).collect();
        self.files = Files::default().with(files.iter().map(|(path, content)| (path.as_str(), *content)));
        let options = ToolchainOptions { no_probe: true, ..ToolchainOptions::default() };
        let toolchain = Toolchain::new(options, &Environment::default());
        let unit = super::scan(
            FilePath::new(&files[0].0),
            &self.config,
            &toolchain,
            &Default::default(),
            &Reader::new(&self.files),
        );
        let compiled = super::resolve(&unit, &self.config, &toolchain, &self.modules);
        self.modules.extend(compiled.modules);
        compiled.object
    }

    fn after(mut self, text: &str) -> Self {
        self.compile(text);
        self
    }
}

fn compile(text: &str) -> Object {
    Build::new().compile(text)
}

/// The visible definitions.
fn defined(object: &Object) -> String {
    let visible = object.definitions.iter().filter(|definition| definition.binding != Binding::Local);
    visible.map(|definition| definition.symbol.to_string()).collect::<Vec<_>>().join(" ")
}

/// The references that the text shows, or those that it does not. A `?` marks an uncertain one, and a premise
/// stands in brackets.
fn listed(object: &Object, implicit: bool) -> String {
    let references = object.references.iter().filter(|reference| reference.implicit == implicit);
    let mut names: Vec<_> = references
        .map(|it| match (it.certainty, it.premise) {
            (Certainty::Maybe, _) => format!("{}?", it.symbol),
            (Certainty::Certain, Some(premise)) => format!("{}[{premise}]", it.symbol),
            (Certainty::Certain, None) => it.symbol.to_string(),
        })
        .collect();
    names.dedup();
    names.join(" ")
}

fn referenced(object: &Object) -> String {
    listed(object, false)
}

/// The signature of the first definition, reference or declaration whose symbol starts so.
fn signature(object: &Object, start: &str) -> String {
    let definitions = object.definitions.iter().map(|it| (it.symbol, &it.entity));
    let references = object.references.iter().map(|it| (it.symbol, &it.entity));
    let declarations = object.declarations.iter().map(|it| (it.symbol, &it.entity));
    match definitions.chain(references).chain(declarations).find(|(symbol, _)| symbol.name.starts_with(start))
    {
        Some((_, Entity::Procedure(Some(signature)))) => signature.to_string(),
        other => panic!("{start} is {other:?}"),
    }
}
