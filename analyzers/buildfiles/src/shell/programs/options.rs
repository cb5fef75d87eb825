//! A utility's options, read as getopt reads them.

use crate::traced::Traced;

#[derive(Default)]
pub struct Options<'w> {
    flags: Vec<(char, &'w str)>,
    /// Without their dashes.
    pub long: Vec<&'w str>,
    pub operands: Vec<&'w Traced>,
}

impl<'w> Options<'w> {
    /// `valued` lists the letters that take a value.
    pub fn parse(words: &'w [Traced], valued: &str) -> Self {
        let (mut options, mut words) = (Self::default(), words.iter());
        while let Some(word) = words.next() {
            match word.as_str().strip_prefix('-') {
                Some("-") => options.operands.extend(words.by_ref()),
                None | Some("") => options.operands.push(word),
                Some(long) if long.starts_with('-') => options.long.push(long.trim_start_matches('-')),
                // `head -3`.
                Some(count) if valued.contains('n') && count.parse::<u32>().is_ok() => {
                    options.flags.push(('n', count))
                }
                Some(letters) => {
                    let mut letters = letters.chars();
                    while let Some(letter) = letters.next() {
                        if valued.contains(letter) {
                            let attached = Some(letters.as_str()).filter(|value| !value.is_empty());
                            options.flags.push((
                                letter,
                                attached.or_else(|| words.next().map(Traced::as_str)).unwrap_or_default(),
                            ));
                            break;
                        }
                        options.flags.push((letter, ""));
                    }
                }
            }
        }
        options
    }

    /// `None` where an option is not among `plain` and `valued`, so that the result cannot be predicted.
    pub fn only(words: &'w [Traced], plain: &str, valued: &str) -> Option<Self> {
        let options = Self::parse(words, valued);
        let is_known = |&(letter, _): &(char, &str)| plain.contains(letter) || valued.contains(letter);
        (options.long.is_empty() && options.flags.iter().all(is_known)).then_some(options)
    }

    pub fn has(&self, letter: char) -> bool {
        self.value(letter).is_some()
    }

    pub fn value(&self, letter: char) -> Option<&'w str> {
        self.values(letter).last()
    }

    pub fn values(&self, letter: char) -> impl Iterator<Item = &'w str> {
        self.flags.iter().filter(move |(own, _)| *own == letter).map(|(_, value)| *value)
    }

    /// The first operand, which leaves the list.
    pub fn take_operand(&mut self) -> Option<&'w str> {
        (!self.operands.is_empty()).then(|| self.operands.remove(0).as_str())
    }
}
