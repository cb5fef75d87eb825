//! The instances of templates that one file declares and another defines.
//!
//! A template's symbol usually has unknown parameters, and matches any other of its name. Where the text
//! settles the arguments on both sides, they stand in their place: `Buffer::fill<float>`.

use forelink_model::{Mangling, Name, Symbol};

use super::items::Item;
use super::scopes::{last_part, outwards};
use super::syntax::{Traits, What};
use super::types::Ty;
use super::unit::Unit;

/// Only numbers and built-in types have one spelling, whichever file names them.
fn spelt(arguments: &[Ty]) -> Option<Name> {
    let spell = |argument: &Ty| match argument {
        Ty::Builtin(name) => Some((*name).to_owned()),
        Ty::Value(number) => Some(number.to_string()),
        _ => None,
    };
    let parts: Vec<_> = arguments.iter().map(spell).collect::<Option<_>>()?;
    (!parts.is_empty()).then(|| Name::from(&format!("<{}>", parts.join(", "))))
}

impl<'u> Unit<'u> {
    /// What a use with these written arguments asks for, where nothing about them is deduced or guessed.
    pub fn wanted_instance(&self, item: &Item, written: &[Ty]) -> Option<Name> {
        let is_whole = written.len() == item.entry.declaration.template_parameters.len();
        spelt(written).filter(|_| is_whole && item.is_template() && !item.is_defined())
    }

    /// The symbols of a template that the unit does not use, where they are exactly its explicit instantiations.
    pub fn explicit_instances(&self, item: &Item<'u>) -> Option<Vec<Symbol>> {
        let owners = outwards(item.entry.context.scope).filter(|_| item.is_member);
        let count = item.entry.declaration.template_parameters.len();

        let mut symbols = Vec::new();
        for name in owners.map(|class| Name::from(last_part(class))).chain([item.entry.name()]) {
            for entry in self.entries(name).iter() {
                let declaration = entry.declaration;
                if declaration.traits.has(Traits::SPECIALISATION) {
                    return None;
                }
                if !declaration.traits.has(Traits::INSTANTIATION) {
                    continue;
                }

                let arguments = self.template_arguments(&declaration.path, &entry.site(&[]));
                let is_class = matches!(declaration.what, What::Class(_));
                let is_plain = arguments.len() == count && (is_class || !item.is_member);
                let instance =
                    spelt(&arguments).filter(|_| is_plain && declaration.path.premise.is_none())?;
                symbols.push(Symbol { mangling: Mangling::Cxx(Some(instance)), ..item.symbol });
            }
        }
        let is_sure = !self.has_guessed_types.get() && !self.has_premises && !self.lacks_header;
        let instantiates = self.files.iter().any(|(file, _)| file.instantiates);
        (is_sure || !instantiates).then_some(symbols)
    }
}
