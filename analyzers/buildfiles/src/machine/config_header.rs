//! A header of macros that a configure step writes, some of which rest on assumed answers.

use std::sync::Arc;

use forelink_model::{Content, Doubt, Text};

use crate::traced::Traced;

/// A placeholder becomes an identifier, which does no harm in a string or a macro's body.
pub(crate) fn text_file(content: &Traced) -> Content {
    let text = content.as_str();
    let text =
        if content.unknown_gap().is_some() { text.replace(['‹', '›'], "_") } else { text.to_owned() };
    Ok(Arc::new(Text::new(text)))
}

#[derive(Default)]
pub(crate) struct ConfigHeader {
    pub text: Traced,
    /// A mark for each macro that is only assumed. Every compile that may read the header takes them.
    pub assumed: Vec<Traced>,
}

impl ConfigHeader {
    /// Adds `#define NAME` and then `rest`, which starts with any parameters. `None` leaves it undefined.
    pub fn define(&mut self, name: &str, rest: Option<&Traced>, doubt: Option<&Doubt>) {
        let doubt = doubt.map(|doubt| Doubt::Assumed(doubt.gap().clone()));
        self.assumed.extend(doubt.iter().map(|doubt| Traced::passed_over(&format!("-D{name}"), doubt)));

        self.text.push(&match (rest, doubt) {
            (None, _) => Traced::outside(format!("/* #undef {name} */\n")),
            (Some(rest), None) => rest.affixed(&format!("#define {name}"), "\n"),
            // The test is what makes the definition rest on the assumed flag.
            (Some(rest), Some(_)) => rest.affixed(&format!("#ifndef {name}\n#define {name}"), "\n#endif\n"),
        });
    }
}
