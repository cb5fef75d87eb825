//! The macros that cannot be written in M4 itself.

use std::rc::Rc;

use super::{M4, Macro, is_name_character, quoted_list};
use crate::traced::Traced;

/// Autoconf has these with `m4_` in front, and most also without.
const OF_M4: [&str; 12] = [
    "define",
    "pushdef",
    "popdef",
    "undefine",
    "defn",
    "ifdef",
    "include",
    "sinclude",
    "translit",
    "patsubst",
    "esyscmd",
    "changequote",
];

const OTHERS: [&str; 17] = [
    "ifelse",
    "m4_if",
    "m4_shift",
    "m4_toupper",
    "m4_tolower",
    "m4_normalize",
    "m4_foreach_w",
    "AC_DEFUN",
    "AC_REQUIRE",
    "AS_TR_SH",
    "AS_TR_CPP",
    "AS_LITERAL_IF",
    "AH_BOTTOM",
    "_FORELINK_DEFINE",
    "_FORELINK_QUOTE",
    "_FORELINK_SUBSTITUTE",
    "_FORELINK_EACH",
];

pub fn exists(name: &str) -> bool {
    OTHERS.contains(&name) || OF_M4.contains(&name.strip_prefix("m4_").unwrap_or(name))
}

/// For the shell, within single quotes.
fn shell_quoted(text: &Traced) -> Traced {
    text.replaced("'", &Traced::outside(r"'\''"), usize::MAX).affixed("'", "'")
}

fn as_name(text: &str) -> String {
    text.trim().replace('*', "P").replace(|it| !is_name_character(it), "_")
}

/// `a-c` is `abc`.
fn spelt_out(set: &str) -> Vec<char> {
    let (written, mut all): (Vec<_>, Vec<_>) = (set.chars().collect(), Vec::new());
    for (index, &character) in written.iter().enumerate() {
        match (index.checked_sub(1).map(|before| written[before]), written.get(index + 1)) {
            (Some(first), Some(&last)) if character == '-' && last.is_ascii() => {
                all.extend((first..last).skip(1))
            }
            _ => all.push(character),
        }
    }
    all
}

impl M4<'_, '_> {
    pub(super) fn builtin(&mut self, name: &str, arguments: &[Traced]) -> Traced {
        let argument = |index: usize| arguments.get(index).cloned().unwrap_or_default();
        let (first, at) = (argument(0), self.at);
        let derived = |text: String| first.derive(text, at).affixed("[", "]");

        match name.strip_prefix("m4_").unwrap_or(name) {
            "defn" => self.definition(first.as_str()).map(|it| it.body.affixed("[", "]")).unwrap_or_default(),
            "ifdef" => argument(if self.definition(first.as_str()).is_some() { 1 } else { 2 }),
            "ifelse" | "if" => choose(arguments),
            "shift" => quoted_list(arguments.get(1..).unwrap_or_default()),
            "include" | "sinclude" => self.file(self.top.parent().join(first.as_str())),
            "translit" => {
                let (from, to) = (spelt_out(argument(1).as_str()), spelt_out(argument(2).as_str()));
                let change = |it| {
                    from.iter().position(|own| *own == it).map_or(Some(it), |index| to.get(index).copied())
                };
                derived(first.as_str().chars().filter_map(change).collect())
            }
            "patsubst" => first,
            // It nearly always gives a version.
            "esyscmd" => Traced::computed("0", at),
            "toupper" => derived(first.as_str().to_uppercase()),
            "tolower" => derived(first.as_str().to_lowercase()),
            "normalize" => Traced::join(first.split_whitespace().filter(|word| word.as_str() != "\\"), " ")
                .affixed("[", "]"),
            "foreach_w" => each(
                &first,
                argument(1).split_whitespace().filter(|word| word.as_str() != "\\"),
                &argument(2),
            ),
            "_FORELINK_EACH" => each(
                &first,
                arguments.iter().skip(2).map(Traced::trim).filter(|it| !it.is_empty()),
                &argument(1),
            ),
            "AC_REQUIRE" if self.called.contains(first.as_str()) => Traced::default(),
            "AC_REQUIRE" => first.affixed("", "\n"),
            "AS_TR_SH" => derived(as_name(first.as_str())),
            "AS_TR_CPP" => derived(as_name(first.as_str()).to_uppercase()),
            "AS_LITERAL_IF" => argument(if first.as_str().contains(['$', '`']) { 2 } else { 1 }),
            "_FORELINK_QUOTE" => shell_quoted(&first).affixed("[", "]"),
            "_FORELINK_DEFINE" => definition_in_shell(&first.trim(), &argument(1), argument(2).is_empty()),
            other => {
                self.change_state(other, first, argument(1));
                Traced::default()
            }
        }
    }

    fn definition(&self, name: &str) -> Option<&Rc<Macro>> {
        self.macros.get(name)?.last()
    }

    fn change_state(&mut self, builtin: &str, first: Traced, second: Traced) {
        let name = first.as_str().to_owned();
        match builtin {
            "dnl" if self.peek() == Some('\n') => self.skip(),
            "dnl" => {
                self.take(&mut Traced::default(), |next| next != '\n');
                self.skip();
            }
            "changequote" => self.quotes = name.chars().next().zip(second.as_str().chars().next()),
            // A project's copy of a usual macro would only try what forelink's own works out.
            "AC_DEFUN" if self.definition(&name).is_some_and(|it| it.is_own) => {}
            "define" | "pushdef" | "AC_DEFUN" => {
                let definitions = self.macros.entry(name).or_default();
                if builtin != "pushdef" {
                    definitions.pop();
                }
                definitions.push(Rc::new(Macro { body: second, is_own: self.is_reading_library }));
            }
            "popdef" | "undefine" => drop(self.macros.get_mut(&name).and_then(Vec::pop)),
            "AH_BOTTOM" => self.result.header_text += &format!("{name}\n"),
            _ => self.result.substituted.extend(name.split_whitespace().map(forelink_model::Name::from)),
        }
    }
}

fn choose(mut arguments: &[Traced]) -> Traced {
    loop {
        match arguments {
            [one, other, result, ..] if one.as_str() == other.as_str() => return result.clone(),
            [_, _, _, otherwise] | [_, _, _, otherwise, _] => return otherwise.clone(),
            [_, _, _, rest @ ..] => arguments = rest,
            _ => return Traced::default(),
        }
    }
}

/// The body once for each item, with `variable` defined as that.
fn each(variable: &Traced, items: impl Iterator<Item = Traced>, body: &Traced) -> Traced {
    let mut all = Traced::default();
    for item in items.take_while(|_| body.len() < super::MAX_BYTES >> 10).take(1 << 10) {
        all.push(&item.affixed(&format!("m4_pushdef([{}], [[", variable.as_str()), "]])"));
        all.push(&body.affixed("", &format!("[]m4_popdef([{}])", variable.as_str())));
    }
    all
}

/// A macro of the config header is a shell variable, so that it is as sure as the branch that sets it. Its value
/// starts with any parameters.
fn definition_in_shell(head: &Traced, body: &Traced, is_literal: bool) -> Traced {
    let (name, parameters) = head.as_str().split_at(head.as_str().find('(').unwrap_or(head.len()));
    if name.is_empty() || !name.chars().all(is_name_character) {
        return Traced::outside(":");
    }

    let value = body.affixed(&format!("{parameters} "), "");
    let value = match is_literal {
        true => shell_quoted(&value),
        false => value.replaced("\"", &Traced::outside("\\\""), usize::MAX).affixed("\"", "\""),
    };
    value.affixed(&format!("[{}{name}=", crate::autotools::configure::MACRO_PREFIX), "]")
}
