//! Reads each `Makefile.am` as a makefile, in the order of `SUBDIRS`.

use forelink_model::{FilePath, Name, Span};
use rustc_hash::FxHashSet;

use super::configure::{CONDITIONAL_PREFIX, Configured};
use super::outputs::{folder_variables, substitute};
use super::{Autotools, products};
use crate::BuildSystem;
use crate::make::{Generated, GeneratedRules, run_generated};
use crate::recorder::Recorder;
use crate::shell::Place;
use crate::traced::Traced;

/// How deep `include` and `SUBDIRS` may nest, and how many files one `Makefile.am` may include.
const MAX_DEPTH: usize = 32;
const MAX_FILES: usize = 1000;

/// What Automake defines, and what a `Makefile.am` may use in its own rules.
const USUAL: &str = "\
ARFLAGS = cr
LIBTOOL = libtool
AM_V_GEN =
AM_V_at =
COMPILE = $(CC) $(DEFS) $(DEFAULT_INCLUDES) $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) $(CFLAGS)
CXXCOMPILE = $(CXX) $(DEFS) $(DEFAULT_INCLUDES) $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CXXFLAGS) $(CXXFLAGS)
FCCOMPILE = $(FC) $(AM_FCFLAGS) $(FCFLAGS)
F77COMPILE = $(F77) $(AM_FFLAGS) $(FFLAGS)
";

struct Tree<'c> {
    configured: &'c Configured,
    top: FilePath,
    visited: FxHashSet<FilePath>,
}

pub fn build(recorder: &mut Recorder, configured: &Configured, place: &Place) {
    Tree { configured, top: place.folder, visited: FxHashSet::default() }.build(recorder, place, 0);
}

impl Tree<'_> {
    fn build(&mut self, recorder: &mut Recorder, place: &Place, depth: usize) {
        let file = place.folder.join("Makefile.am");
        if depth > MAX_DEPTH
            || !recorder.reader.is_file(file)
            || !self.visited.insert(recorder.reader.real(file))
        {
            return;
        }
        recorder.cover(place.folder.join("Makefile"));

        let (mut files, place) = (Vec::new(), &Place { span: Span::at(file, 0), ..place.clone() });
        let variables = self.translate(recorder, file, place.folder, &mut files).affixed(USUAL, "\n");
        let given = self.given(place.folder);
        let makefile = Generated {
            system: BuildSystem(&Autotools),
            place,
            files: &files,
            given: &given,
            variables: &variables,
        };

        let (mut folders, mut built) = (Vec::new(), FxHashSet::default());
        run_generated(recorder, &makefile, |values| {
            folders.extend(values.get("SUBDIRS", None).split_whitespace());
            built.extend(
                values.get("BUILT_SOURCES", None).as_str().split_whitespace().map(|it| place.folder.join(it)),
            );
            GeneratedRules::default()
        });
        if folders.iter().all(|folder| folder.as_str() != ".") {
            folders.push(Traced::outside("."));
        }

        for folder in folders {
            if folder.as_str() == "." {
                let mut products = Vec::new();
                run_generated(recorder, &makefile, |values| {
                    products::rules(values, self.configured, variables.as_str(), place, &mut products)
                });
                // A release holds these, and their rules are often for maintainers alone. They stay gaps.
                recorder.excuse_absence(&built);
                recorder.notes.own_mut::<Vec<products::Product>>().extend(products);
            } else {
                let doubt = place.doubt.clone().or(folder.to_argument().doubt);
                self.build(
                    recorder,
                    &Place { folder: place.folder.join(folder.as_str()), doubt, ..place.clone() },
                    depth + 1,
                );
            }
        }
    }

    fn given(&self, folder: FilePath) -> Vec<(Name, Traced)> {
        let headers = self.configured.headers.iter().filter_map(|entry| entry.split(':').next());
        let folders = headers.map(|header| format!(" -I{}", self.top.join(header).parent()));
        let includes = Traced::outside(format!("-I.{}", folders.collect::<String>()));

        let mut given = folder_variables(folder, self.top);
        given.push(("DEFAULT_INCLUDES".into(), includes));
        given.extend(self.configured.variables.iter().map(|(name, value)| (*name, value.clone())));
        given
    }

    /// The file in Make's own language, with what it includes. `files` gains all that were read.
    fn translate(
        &self,
        recorder: &mut Recorder,
        file: FilePath,
        folder: FilePath,
        files: &mut Vec<FilePath>,
    ) -> Traced {
        let Some(text) =
            recorder.reader.read(file).ok().filter(|_| files.len() < MAX_FILES && !files.contains(&file))
        else {
            return Traced::default();
        };
        recorder.cover(file);
        files.push(file);

        let own =
            Some(file.parent().relative_to(folder)).filter(|own| !own.is_empty()).unwrap_or(".".to_owned());
        let mut text = Traced::written(text.as_str(), Span::new(file, 0..text.as_str().len()));
        for (marks, meant) in
            [(["%reldir%", "%D%"], own.clone()), (["%canon_reldir%", "%C%"], products::canonical(&own))]
        {
            for mark in marks {
                let (mark, meant) = if own == "." {
                    (format!("{mark}{}", if meant == "." { "/" } else { "_" }), "")
                } else {
                    (mark.to_owned(), meant.as_str())
                };
                text = text.replaced(&mark, &Traced::outside(meant), usize::MAX);
            }
        }

        let is_given =
            |name: &str| self.configured.variables.contains_key(&Name::from(name)) || name.ends_with("dir");
        let text = substitute(&text, |name| is_given(name).then(|| Traced::outside(format!("$({name})"))));

        let mut translated = Traced::default();
        for line in text.as_str().split_inclusive('\n').filter(|line| !line.trim_start().starts_with("##")) {
            let mut words = line.split_whitespace();
            let span = text.slice_of(line).span_of(0..line.trim_end().len()).unwrap_or(Span::at(file, 0));
            let meant = match (words.next().filter(|_| !line.starts_with('\t')), words.next()) {
                (Some("if"), Some(condition)) => {
                    let (test, name) =
                        condition.strip_prefix('!').map_or(("ifeq", condition), |name| ("ifneq", name));
                    Traced::computed(format!("{test} ($({CONDITIONAL_PREFIX}{name}),yes)\n"), span)
                }
                (Some(word @ ("else" | "endif")), _) => Traced::computed(format!("{word}\n"), span),
                (Some("include"), Some(name)) => {
                    let included = match name.strip_prefix("$(top_srcdir)/") {
                        Some(name) => self.top.join(name),
                        None => folder.join(name.trim_start_matches("$(srcdir)/")),
                    };
                    self.translate(recorder, included, folder, files).affixed("", "\n")
                }
                _ => text.slice_of(line),
            };
            translated.push(&meant);
        }
        translated
    }
}
