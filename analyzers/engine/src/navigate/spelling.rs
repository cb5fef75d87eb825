//! How each place spells a new name, given how the user typed it at one of them.

use super::occurrences::Form;

const MAX_FORTRAN_NAME: usize = 63;

/// From C23 and C++20, less those that start with an underscore.
const KEYWORDS: &str = "alignas alignof and asm auto bool break case catch char class concept const consteval \
    constexpr continue decltype default delete do double else enum explicit export extern false float for friend \
    goto if inline int long mutable namespace new noexcept not nullptr operator or private protected public \
    register requires restrict return short signed sizeof static struct switch template this throw true try \
    typedef typeid typename typeof union unsigned using virtual void volatile while xor";

pub(super) struct Respelling<'n> {
    stem: &'n str,
    /// What replaces the stem, and what it replaces where the user typed it.
    new_core: &'n str,
    old_core: &'n str,
    /// Set where C and the labels are to have just what was typed.
    exact: Option<&'n str>,
    /// A Fortran compiler or a macro decides the symbol's letter case.
    is_mangled: bool,
}

/// A name around its stem: `__m_MOD_`, `solve`, and nothing.
struct Parts<'n> {
    prefix: &'n str,
    core: &'n str,
    suffix: &'n str,
}

fn parts<'n>(name: &'n str, stem: &str) -> Option<Parts<'n>> {
    let start = name.to_ascii_lowercase().rfind(stem)?;
    let (prefix, rest) = name.split_at_checked(start)?;
    let (core, suffix) = rest.split_at_checked(stem.len())?;
    Some(Parts { prefix, core, suffix })
}

impl<'n> Respelling<'n> {
    /// The user typed `typed` over `word`, which has that form.
    pub fn new(
        stem: &'n str,
        (word, form): (&'n str, Form),
        typed: &'n str,
        is_mangled: bool,
    ) -> Result<Self, String> {
        let is_name = typed.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_')
            && typed.starts_with(|first: char| !first.is_ascii_digit());
        let old = parts(word, stem).filter(|_| is_name);
        let old = old.ok_or_else(|| format!("`{typed}` is no name: use letters, digits and `_`"))?;

        let core = typed.strip_prefix(old.prefix).unwrap_or(typed);
        let exact = (!is_mangled && matches!(form, Form::C | Form::Label)).then_some(typed);
        Ok(Self {
            stem,
            new_core: core.strip_suffix(old.suffix).unwrap_or(core),
            old_core: old.core,
            exact,
            is_mangled,
        })
    }

    pub fn of(&self, old: &str, form: Form) -> Result<String, String> {
        let is_fortran = matches!(form, Form::Fortran { .. } | Form::TypeBinding);
        let new = match (self.exact, parts(old, self.stem)) {
            (Some(typed), _) if !is_fortran => typed.to_owned(),
            (_, Some(old)) => [old.prefix, &self.cased_like(old.core, is_fortran), old.suffix].concat(),
            (_, None) => old.to_owned(),
        };

        if is_fortran
            && (new.len() > MAX_FORTRAN_NAME || !new.starts_with(|it: char| it.is_ascii_alphabetic()))
        {
            return Err(format!(
                "Fortran names it too, and `{new}` is no Fortran name: start with a letter, and use at most {MAX_FORTRAN_NAME} characters"
            ));
        }
        if form == Form::C && KEYWORDS.split_ascii_whitespace().any(|keyword| keyword == new) {
            return Err(format!("`{new}` is a keyword of C or C++"));
        }
        Ok(new)
    }

    fn cased_like(&self, model: &str, is_fortran: bool) -> String {
        let is_free = is_fortran || !self.is_mangled;
        if is_free && model == self.old_core {
            self.new_core.to_owned()
        } else if !model.contains(|it: char| it.is_ascii_lowercase()) {
            self.new_core.to_ascii_uppercase()
        } else if !model.contains(|it: char| it.is_ascii_uppercase()) {
            self.new_core.to_ascii_lowercase()
        } else {
            self.new_core.to_owned()
        }
    }
}
