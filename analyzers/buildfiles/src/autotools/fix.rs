//! Writes a remedy into `Makefile.am`, as words of a product's own variables.

use forelink_model::{Edit, Feature, FilePath, Patch, Reader, Remedy, Request, Span, StepId, WordIndex};
use forelink_toolchain::Toolchain;
use indexmap::IndexMap;

use super::products::{Kind, Product, tool_for};
use crate::Build;
use crate::fix_search::{self, FixWriter, search};

type Way = fix_search::Way<Change>;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Change {
    /// More words for a variable. `product` is an index, and a new variable starts with what it `replaces`.
    Add {
        product: usize,
        variable: String,
        replaces: Option<String>,
        words: String,
    },
    Edit(Edit),
}

struct Writer<'w> {
    build: &'w Build,
    products: &'w [Product],
    reader: &'w Reader<'w>,
}

pub fn write(build: &Build, remedy: &Remedy, toolchain: &Toolchain, reader: &Reader) -> Vec<Patch> {
    let products = build.notes.own::<Vec<Product>>().map_or(&[][..], Vec::as_slice);
    let patches = search(&Writer { build, products, reader }, remedy);

    // A word that stands in a file, or a rule that the project wrote, is edited as in any makefile.
    if patches.is_empty() { crate::patch::write(build, remedy, toolchain, reader) } else { patches }
}

/// The whole line of the last assignment to a variable that no conditional holds, with its continuations.
fn assignment(text: &str, is_wanted: impl Fn(&str) -> bool) -> Option<std::ops::Range<usize>> {
    let (mut found, mut start, mut end, mut depth) = (None, 0, 0, 0);
    for line in text.split_inclusive('\n') {
        end += line.len();
        if line.ends_with("\\\n") {
            continue;
        }

        let whole = &text[start..end];
        depth += i32::from(whole.starts_with("if ")) - i32::from(whole.starts_with("endif"));
        if depth == 0
            && whole.split_once('=').is_some_and(|(name, _)| is_wanted(name.trim_end_matches('+').trim()))
        {
            found = Some(start..start + whole.split('#').next().unwrap_or(whole).trim_end().len());
        }
        start = end;
    }
    found
}

impl FixWriter for Writer<'_> {
    type Change = Change;

    fn ways(&self, request: &Request) -> Vec<Way> {
        Vec::from_iter(self.way(request))
    }

    fn edits(&self, changes: &[Change]) -> Option<Vec<Edit>> {
        let (mut edits, mut additions) = (Vec::new(), IndexMap::<_, Vec<&str>>::new());
        for change in changes {
            match change {
                Change::Add { product, variable, replaces, words } => {
                    additions.entry((*product, variable, replaces)).or_default().push(words)
                }
                Change::Edit(edit) => edits.push(edit.clone()),
            }
        }

        for ((product, variable, replaces), words) in additions {
            edits.push(self.addition(
                &self.products[product],
                variable,
                replaces.as_deref(),
                &words.join(" "),
            )?);
        }
        Some(crate::targets::in_order(edits))
    }
}

impl Writer<'_> {
    fn addition(
        &self,
        product: &Product,
        variable: &str,
        replaces: Option<&str>,
        words: &str,
    ) -> Option<Edit> {
        let (file, text) = (product.span.file, self.reader.read(product.span.file).ok()?);
        if let Some(line) = assignment(text.as_str(), |name| name == variable) {
            return Some(Edit::before(Span::at(file, line.end), format!(" {words}")));
        }

        let start = format!("{}_", product.canonical);
        let beside = assignment(text.as_str(), |name| name.starts_with(&start))
            .map_or(product.span.end as usize, |line| line.end);
        let kept = replaces.filter(|name| assignment(text.as_str(), |own| own == *name).is_some());
        let line =
            format!("\n{variable} = {}{words}", kept.map(|name| format!("$({name}) ")).unwrap_or_default());
        Some(Edit::before(Span::at(file, text.line_around(beside).end), line))
    }

    fn product_of(&self, step: StepId) -> Option<usize> {
        let output = self.build.plan.step(step).output?;
        self.products.iter().position(|product| product.file == output || product.objects.contains(&output))
    }

    fn add(&self, step: StepId, ending: &str, replaces: Option<&str>, words: String) -> Option<Way> {
        let product = self.product_of(step)?;
        let variable = format!("{}_{ending}", self.products[product].canonical);
        let title = format!("Add {words} to {variable}");
        Some(Way::new(
            0,
            title,
            [Change::Add { product, variable, replaces: replaces.map(str::to_owned), words }],
        ))
    }

    fn add_library(&self, step: StepId, words: String) -> Option<Way> {
        match self.products[self.product_of(step)?].kind {
            Kind::Program => self.add(step, "LDADD", Some("LDADD"), words),
            _ => self.add(step, "LIBADD", None, words),
        }
    }

    fn add_flags(&self, step: StepId, words: String) -> Option<Way> {
        let flags = match self.build.plan.step(step).compile() {
            Some(compile)
                if words.starts_with("-I")
                    && compile.config.language != forelink_model::Language::Fortran =>
            {
                "CPPFLAGS"
            }
            Some(compile) => tool_for(compile.source)?.flags,
            None => "LDFLAGS",
        };
        self.add(step, flags, Some(&format!("AM_{flags}")), words)
    }

    fn relative(&self, step: StepId, path: FilePath) -> String {
        path.relative_to(self.build.plan.step(step).command.folder)
    }

    fn way(&self, request: &Request) -> Option<Way> {
        let plan = &self.build.plan;
        match request {
            Request::AddFlags { step, words } => self.add_flags(*step, words.join(" ")),
            Request::Enable { step, feature: Feature::Pic } => self.add_flags(*step, "-fPIC".to_owned()),
            Request::Enable { step, feature: Feature::OpenMp } => {
                self.add_flags(*step, "-fopenmp".to_owned())
            }
            Request::AddIncludeFolder { step, folder } => {
                self.add_flags(*step, format!("-I$(srcdir)/{}", self.relative(*step, *folder)))
            }
            Request::AddLibrary { step, library, .. } => {
                let folder = library.folder.map(|folder| format!("-L{folder} ")).unwrap_or_default();
                self.add_library(*step, format!("{folder}-l{}", library.name))
            }
            Request::AddInput { step, input, .. } => match plan.step(*input).compile() {
                Some(compile) => self.add(*step, "SOURCES", None, self.relative(*step, compile.source)),
                None => self.add_library(*step, self.relative(*step, plan.step(*input).output?)),
            },
            Request::AddSource { step, source, .. } | Request::AddModuleSource { step, source, .. } => {
                self.add(*step, "SOURCES", None, self.relative(*step, *source))
            }
            Request::WaitFor { step, maker } => {
                let file = self.products[self.product_of(*step)?].span.file;
                let [user, made] =
                    [*step, *maker].map(|it| plan.step(it).output.map(|output| self.relative(*step, output)));
                let end = Span::at(file, self.reader.read(file).ok()?.as_str().len());
                Some(Way::new(0, "", [Change::Edit(Edit::before(end, format!("{}: {}\n", user?, made?)))]))
            }
            Request::MoveAfter { step, word, .. } => self.move_to_libraries(*step, *word),
            _ => None,
        }
    }

    /// Takes a library out of `_LDFLAGS`, which stands before the objects.
    fn move_to_libraries(&self, step: StepId, word: WordIndex) -> Option<Way> {
        let span = self.build.plan.step(step).command.words.get(word)?.span()?;
        let text = self.reader.read(span.file).ok()?;
        let (line, written) = (text.line_around(span.start as usize), text.slice(span).to_owned());
        let mut way = self.add_library(step, written.clone())?;

        let (name, value) = text.as_str()[line.clone()].split_once('=')?;
        if let Some(Change::Add { variable, .. }) = way.changes.first()
            && value.trim() == written
            && assignment(text.as_str(), |own| own == variable || own == "LDADD").is_none()
        {
            let name = Span::new(span.file, line.start..line.start + name.trim_end().len());
            return Some(Way::new(
                0,
                format!("Move {written} to {variable}"),
                [Change::Edit(Edit::replace(name, variable))],
            ));
        }

        way.changes.push(Change::Edit(Edit::delete(Span { start: span.start.saturating_sub(1), ..span })));
        Some(way)
    }
}
