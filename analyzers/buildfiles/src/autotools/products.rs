//! The rules that Automake writes for programs and libraries, after "Building Programs and Libraries" in its manual.

use forelink_model::{FilePath, Span};
use rustc_hash::FxHashSet;

use super::configure::Configured;
use crate::make::{GeneratedRules, Values};
use crate::recorder::may_be_included;
use crate::shell::Place;
use crate::traced::Traced;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Program,
    Archive,
    Libtool,
}

/// A program or library, for writing fixes.
pub struct Product {
    pub kind: Kind,
    pub file: FilePath,
    /// Its name as it starts those of its variables.
    pub canonical: String,
    /// Its name in a list such as `bin_PROGRAMS`.
    pub span: Span,
    /// Those that Automake's own rules compile for it.
    pub objects: Vec<FilePath>,
}

/// How Automake compiles one kind of source.
pub struct Tool {
    suffixes: &'static [&'static str],
    /// Those of them that get the preprocessor's flags.
    preprocessed: &'static [&'static str],
    compiler: &'static str,
    pub flags: &'static str,
}

const CXX: &[&str] = &["cpp", "cc", "cxx", "c++", "C"];

/// In the order in which they claim the link.
const TOOLS: [Tool; 4] = [
    Tool { suffixes: CXX, preprocessed: CXX, compiler: "CXX", flags: "CXXFLAGS" },
    Tool { suffixes: &["f", "for", "F"], preprocessed: &["F"], compiler: "F77", flags: "FFLAGS" },
    Tool {
        suffixes: &["f90", "f95", "f03", "f08", "F90", "F95", "F03", "F08"],
        preprocessed: &["F90", "F95", "F03", "F08"],
        compiler: "FC",
        flags: "FCFLAGS",
    },
    Tool { suffixes: &["c"], preprocessed: &["c"], compiler: "CC", flags: "CFLAGS" },
];

/// Libraries come first, since programs may name them in ways that make does not follow.
const PRIMARIES: [(&str, Kind); 3] =
    [("_LIBRARIES", Kind::Archive), ("_LTLIBRARIES", Kind::Libtool), ("_PROGRAMS", Kind::Program)];

pub fn canonical(name: &str) -> String {
    name.replace(|it: char| !it.is_ascii_alphanumeric() && it != '@', "_")
}

pub fn tool_for(source: FilePath) -> Option<&'static Tool> {
    TOOLS.iter().find(|tool| tool.suffixes.contains(&source.extension()))
}

struct Writer<'w, 'm, 'r, 'a> {
    values: &'w mut Values<'m, 'r, 'a>,
    configured: &'w Configured,
    /// The variables that are set under any condition. Automake chooses its rules before those are known.
    declared: FxHashSet<&'w str>,
    folder: FilePath,
    text: Traced,
    objects: FxHashSet<String>,
    suffixes: Vec<&'static str>,
}

pub fn rules(
    values: &mut Values,
    configured: &Configured,
    makefile: &str,
    place: &Place,
    products: &mut Vec<Product>,
) -> GeneratedRules {
    let mut goals: Vec<_> =
        values.get("BUILT_SOURCES", None).as_str().split_whitespace().map(Into::into).collect();
    let mut names = values.names();
    names.sort_by_key(|name| (name.starts_with("check_"), name.as_str()));

    let (text, objects) = Default::default();
    let assignments = makefile.lines().filter_map(|line| line.split_once('='));
    let declared = assignments.map(|(name, _)| name.trim_end_matches('+').trim()).collect();
    let mut writer = Writer {
        values,
        configured,
        declared,
        folder: place.folder,
        text,
        objects,
        suffixes: vec!["o", "lo", "cu"],
    };
    for (primary, kind) in PRIMARIES {
        for list in names.iter().filter(|name| name.ends_with(primary)) {
            for name in
                writer.values.get(list, None).split_whitespace().map(|name| Traced::from(&name.to_argument()))
            {
                let (file, span) =
                    (place.folder.join(name.as_str()), name.to_word().span().unwrap_or(place.span));
                let mut product =
                    Product { kind, file, canonical: canonical(name.as_str()), span, objects: Vec::new() };
                if products.iter().all(|known| known.file != file) && name.unknown_gap().is_none() {
                    writer.add(
                        &mut product,
                        &name,
                        !list.starts_with("noinst_") && !list.starts_with("check_"),
                    );
                    products.push(product);
                }
                // An extra one is made only where another needs it.
                goals
                    .extend((!list.starts_with("EXTRA_")).then(|| forelink_model::Name::from(name.as_str())));
            }
        }
    }

    let suffixes = format!(".SUFFIXES: $(SUFFIXES) .{}\n", writer.suffixes.join(" ."));
    GeneratedRules { text: writer.text.affixed(&suffixes, ""), goals }
}

impl Writer<'_, '_, '_, '_> {
    /// References to those of the variables that are set.
    fn references(&self, names: &[&str]) -> String {
        names.iter().filter(|name| self.values.has(name)).map(|name| format!(" $({name})")).collect()
    }

    /// The product's own flags or else those of all, and then the user's.
    fn flags(&self, product: &Product, name: &str) -> String {
        let own = format!("{}_{name}", product.canonical);
        self.references(&[
            &if self.declared.contains(own.as_str()) { own } else { format!("AM_{name}") },
            name,
        ])
    }

    fn sources(&mut self, product: &Product, starts: &[&str]) -> Traced {
        let lists = starts.iter().map(|start| format!("{start}{}_SOURCES", product.canonical));
        let lists: Vec<_> = lists.filter(|list| self.values.has(list)).collect();
        Traced::join(lists.iter().map(|list| self.values.get(list, None)), " ")
    }

    fn add(&mut self, product: &mut Product, name: &Traced, is_installed: bool) {
        let mut sources = self.sources(product, &["", "dist_", "nodist_"]);
        if !["", "dist_", "nodist_"]
            .iter()
            .any(|start| self.values.has(&format!("{start}{}_SOURCES", product.canonical)))
        {
            let suffix = Some(self.values.get("AM_DEFAULT_SOURCE_EXT", None)).filter(|it| !it.is_empty());
            let stem = if product.kind == Kind::Program {
                name.as_str()
            } else {
                name.as_str().rsplit_once('.').map_or("", |it| it.0)
            };
            sources = name.derive(
                format!("{stem}{}", suffix.as_ref().map_or(".c", |it| it.as_str().trim())),
                product.span,
            );
        }

        let marks = sources.take_passed_over();
        let mut objects: Vec<_> =
            sources.split_whitespace().filter_map(|source| self.compile(product, &source)).collect();
        objects.push(marks);
        self.values.set(&format!("{}_OBJECTS", product.canonical), Traced::join(objects, " "));

        let extra = self.sources(product, &["EXTRA_", "nodist_EXTRA_"]);
        let listed: Vec<_> = sources
            .as_str()
            .split_whitespace()
            .chain(extra.as_str().split_whitespace())
            .map(FilePath::new)
            .collect();
        let linker = TOOLS
            .iter()
            .find(|tool| listed.iter().any(|it| tool.suffixes.contains(&it.extension())))
            .unwrap_or(&TOOLS[3]);
        self.link(product, name, linker, is_installed);
    }

    /// Writes the rule for a source's object, and gives that object.
    fn compile(&mut self, product: &mut Product, source: &Traced) -> Option<Traced> {
        let path = FilePath::new(source.as_str());
        if source.unknown_gap().is_some() {
            return Some(source.clone());
        }
        if may_be_included(path) && forelink_model::Language::of(path).is_none()
            || matches!(path.extension(), "" | "H" | "in" | "txt")
        {
            return None;
        }

        let tool = tool_for(path);
        let has_own = |flags: &str| self.declared.contains(format!("{}_{flags}", product.canonical).as_str());
        let has_own_flags = tool.is_some_and(|tool| has_own(tool.flags) || has_own("CPPFLAGS"));
        let keeps_folders = self.configured.keeps_folders
            || self.values.get("AUTOMAKE_OPTIONS", None).as_str().contains("subdir-objects");

        let folder = source.as_str().strip_suffix(path.file_name()).filter(|_| keeps_folders).unwrap_or("");
        let own =
            if has_own_flags { format!("{}-", product.canonical.rsplit('/').next()?) } else { String::new() };
        let object = format!(
            "{folder}{own}{}.{}",
            path.stem(),
            if product.kind == Kind::Libtool { "lo" } else { "o" }
        );

        match tool {
            Some(tool) => {
                product.objects.push(self.folder.join(&object));
                if self.objects.insert(object.clone()) {
                    let preprocessor = self.references(&["DEFS", "DEFAULT_INCLUDES", "INCLUDES"])
                        + &self.flags(product, "CPPFLAGS");
                    let preprocessor = if tool.preprocessed.contains(&path.extension()) {
                        preprocessor.as_str()
                    } else {
                        ""
                    };
                    let libtool = if product.kind == Kind::Libtool { "libtool --mode=compile " } else { "" };
                    let recipe = format!(
                        "\n\t{libtool}$({}){preprocessor}{} -c -o $@ $<\n",
                        tool.compiler,
                        self.flags(product, tool.flags)
                    );
                    self.write(product, &format!("{object}: "), source, &recipe);
                }
            }
            // The project has a suffix rule of its own for it.
            None => self.suffixes.push(path.extension()),
        }
        Some(source.derive(object, source.to_word().span().unwrap_or(product.span)))
    }

    fn write(&mut self, product: &Product, before: &str, traced: &Traced, after: &str) {
        self.text.push(&Traced::computed(before, product.span));
        self.text.push(traced);
        self.text.push(&Traced::computed(after, product.span));
    }

    fn link(&mut self, product: &Product, name: &Traced, linker: &Tool, is_installed: bool) {
        let own = &product.canonical;
        let added = match product.kind {
            Kind::Program if self.values.has(&format!("{own}_LDADD")) => format!("{own}_LDADD"),
            Kind::Program => "LDADD".to_owned(),
            _ => format!("{own}_LIBADD"),
        };

        let value = self.values.get(&added, None);
        let is_built = |word: &&str| {
            matches!(FilePath::new(word).extension(), "a" | "la" | "o" | "lo")
                && !word.starts_with(['-', '/'])
        };
        let needed: Vec<_> = value.as_str().split_whitespace().filter(is_built).collect();
        let inputs = format!("$({own}_OBJECTS){}", self.references(&[&added]));

        let command = match product.kind {
            Kind::Archive => format!("rm -f $@\n\t$(AR) $(ARFLAGS) $@ {inputs}"),
            _ if self.values.has(&format!("{own}_LINK")) => format!("$({own}_LINK) {inputs} $(LIBS)"),
            kind => {
                let libtool = if self.configured.has_libtool { "libtool --mode=link " } else { "" };
                let place = if kind == Kind::Libtool && is_installed { " -rpath $(libdir)" } else { "" };
                let flags = self.flags(product, linker.flags) + &self.flags(product, "LDFLAGS");
                format!("{libtool}$({}){flags}{place} -o $@ {inputs} $(LIBS)", linker.compiler)
            }
        };

        // A doubt about the product is one about its recipe.
        let rule = format!(
            ": $({own}_OBJECTS) {}{}\n\t",
            needed.join(" "),
            self.references(&[&format!("{own}_DEPENDENCIES")])
        );
        self.write(product, "", name, &rule);
        self.text
            .push(&Traced::computed(format!("{command}\n"), product.span).doubted(name.doubt().as_ref()));
    }
}
