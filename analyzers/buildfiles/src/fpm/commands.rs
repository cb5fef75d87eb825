//! The commands of `fpm build --tests`. Flags that only pick warnings are left out.

use forelink_model::{FilePath, Language, Span};

use super::manifest::Node;
use super::packages::{Package, Packages};
use super::{Fpm, features, sources};
use crate::BuildSystem;
use crate::machine::Compiler;
use crate::notes::Author;
use crate::recorder::Recorder;
use crate::shell::{Place, split_quoted};
use crate::traced::Traced;

/// Each kind of program: its table, its usual folder, and the switch that stops its discovery.
const PROGRAMS: [(&str, &str, &str); 3] = [
    ("executable", "app", "build.auto-executables"),
    ("example", "example", "build.auto-examples"),
    ("test", "test", "build.auto-tests"),
];

struct Builder<'b> {
    place: &'b Place,
    packages: Packages,
    fortran: Compiler,
    /// Where objects and modules go.
    output: FilePath,
    has_cxx: bool,
}

fn flag(text: impl Into<String>) -> Traced {
    Traced::outside(text)
}

pub fn build(recorder: &mut Recorder, place: &Place) {
    super::OPTIONS.iter().for_each(|(_, variable)| recorder.note_read((*variable).into()));
    let fortran = Compiler::chosen(recorder, "FPM_FC", "gfortran", Language::Fortran, place);
    let packages = Packages::read(recorder, &fortran, place);
    let Some(top) = packages.all.first().map(|top| top.manifest.clone()) else { return };

    recorder.author = Author::Other(BuildSystem(&Fpm), 0);
    let mut builder =
        Builder { place, packages, fortran, output: place.folder.join("build/fpm"), has_cxx: false };
    recorder.make_folder(builder.output);

    let library = builder.library(recorder, &top);
    for (kind, folder, switch) in PROGRAMS {
        let mut folders: Vec<_> =
            top.items(kind).iter().map(|table| table.text_or("source-dir", folder)).collect();
        folders.extend((top.switch(switch) != Some(false)).then(|| folder.to_owned()));
        folders.sort();
        folders.dedup();

        for name in folders {
            let tables: Vec<_> =
                top.items(kind).iter().filter(|it| it.text_or("source-dir", folder) == name).collect();
            let discovers = name == folder && top.switch(switch) != Some(false);
            builder.programs(recorder, &name, &tables, discovers, library.as_ref());
        }
    }
}

impl Builder<'_> {
    fn record(&self, recorder: &mut Recorder, span: Span, words: &[Traced]) {
        recorder.record(Place { span, ..self.place.clone() }.command(words));
    }

    /// Those of a variable, and then those that the top package's features give under `key`.
    fn user_flags(&self, variable: &str, key: &str) -> Vec<Traced> {
        let texts = self.place.variable(variable).into_iter().chain(self.packages.all[0].manifest.texts(key));
        texts.flat_map(|text| split_quoted(&text)).map(|word| Traced::from(&word)).collect()
    }

    /// One archive holds the objects of the package and of its dependencies.
    fn library(&mut self, recorder: &mut Recorder, top: &Node) -> Option<Traced> {
        let mut objects = Vec::new();
        for package in self.packages.all.iter().rev() {
            let folder = package.folder.join(&package.manifest.text_or("library.source-dir", "src"));
            let mut found = sources::discover(recorder, folder, &package.manifest);
            found.retain(|&source| {
                Language::of(source) != Some(Language::Fortran) || !sources::is_program(recorder, source)
            });
            if top.get("build.module-naming").is_some() {
                sources::check_module_names(recorder, &found, &package.manifest);
            }

            self.has_cxx |= found.iter().any(|&source| Language::of(source) == Some(Language::Cxx));
            objects.extend(found.into_iter().map(|source| self.compile(recorder, package, source)));
        }
        self.archive(recorder, &top.text_or("name", "package"), objects)
    }

    fn archive(&self, recorder: &mut Recorder, name: &str, objects: Vec<Traced>) -> Option<Traced> {
        let file = flag(self.output.join(&format!("lib{name}.a")).as_str());
        recorder.remove(FilePath::new(file.as_str()));
        (!objects.is_empty()).then(|| {
            self.record(
                recorder,
                self.place.span,
                &[vec![flag("ar"), flag("-rs"), file.clone()], objects].concat(),
            );
            file
        })
    }

    fn compile(&self, recorder: &mut Recorder, package: &Package, source: FilePath) -> Traced {
        let mut words = match Language::of(source) {
            Some(Language::C) => [
                vec![self.place.variable("FPM_CC").unwrap_or(flag("gcc"))],
                self.user_flags("FPM_CFLAGS", "c-flags"),
            ]
            .concat(),
            Some(Language::Cxx) => [
                vec![self.place.variable("FPM_CXX").unwrap_or(flag("g++"))],
                self.user_flags("FPM_CXXFLAGS", "cxx-flags"),
            ]
            .concat(),
            _ => self.fortran_words(&package.manifest),
        };

        let version = flag(package.manifest.text_or("version", "0"));
        let macros =
            package.manifest.texts("preprocess.cpp.macros").into_iter().chain(package.macros.iter().cloned());
        words.extend(macros.map(|it| it.replaced("{version}", &version, usize::MAX).affixed("-D", "")));
        words.extend(self.packages.flags.compile.iter().cloned());

        for other in &self.packages.all {
            let named = Some(other.manifest.texts("library.include-dir")).filter(|named| !named.is_empty());
            let folders = named
                .unwrap_or(vec![flag("include")])
                .into_iter()
                .map(|name| other.folder.join(name.as_str()));
            words.extend(
                folders
                    .filter(|&folder| recorder.is_folder(folder))
                    .map(|folder| flag(format!("-I{folder}"))),
            );
        }

        let name = source.relative_to(self.place.folder);
        let object = flag(self.output.join(&format!("{}.o", name.replace('/', "_"))).as_str());
        words.extend([flag("-c"), flag(name), flag("-o"), object.clone()]);
        self.record(recorder, package.manifest.get("name").map_or(self.place.span, |name| name.span), &words);
        object
    }

    fn fortran_words(&self, manifest: &Node) -> Vec<Traced> {
        let mut words = [self.fortran.words.clone(), self.user_flags("FPM_FFLAGS", "flags")].concat();
        words.extend(self.fortran.module_folder_words(self.output.as_str()));
        if !self.fortran.is_gnu() {
            return words;
        }

        words.push(flag("-fPIC"));
        words.extend(
            self.packages.all.iter().any(|it| features::may_preprocess(&it.manifest)).then(|| flag("-cpp")),
        );
        match manifest.text_or("fortran.source-form", "free").as_str() {
            "default" => {}
            form => words.push(flag(format!("-f{form}-form"))),
        }
        words
    }

    /// The programs of one folder, which share its other sources.
    fn programs(
        &mut self,
        recorder: &mut Recorder,
        folder: &str,
        tables: &[&Node],
        discovers: bool,
        library: Option<&Traced>,
    ) {
        let (top, path) = (&self.packages.all[0], self.place.folder.join(folder));
        let table_of = |source: FilePath| {
            tables.iter().find(|table| path.join(&table.text_or("main", "main.f90")) == source)
        };
        let found = sources::discover(recorder, path, &top.manifest);
        let (mains, others): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|&it| table_of(it).is_some() || sources::is_program(recorder, it));
        if mains.is_empty() {
            return;
        }

        // fpm links a module only where it is used, as an archive does.
        let has_cxx = self.has_cxx
            || others.iter().chain(&mains).any(|&source| Language::of(source) == Some(Language::Cxx));
        let objects = others.into_iter().map(|source| self.compile(recorder, top, source)).collect();
        let helpers = self.archive(recorder, &format!("{}-helpers", folder.replace('/', "_")), objects);

        for main in mains.into_iter().filter(|&main| discovers || table_of(main).is_some()) {
            let usual = if main.stem() == "main" {
                top.manifest.text_or("name", "main")
            } else {
                main.stem().to_owned()
            };
            let name = table_of(main).map_or(usual.clone(), |table| table.text_or("name", &usual));
            recorder.goal = Some(name.as_str().into());

            let mut words = [
                self.fortran.words.clone(),
                self.user_flags("FPM_FFLAGS", "flags"),
                self.user_flags("FPM_LDFLAGS", "link-time-flags"),
            ]
            .concat();
            words.push(self.compile(recorder, top, main));
            words.extend(helpers.iter().chain(library).chain(&helpers).cloned());

            let of_packages =
                self.packages.all.iter().flat_map(|package| package.manifest.texts("build.link"));
            words.extend(
                table_of(main)
                    .iter()
                    .flat_map(|table| table.texts("link"))
                    .chain(of_packages)
                    .map(|it| it.affixed("-l", "")),
            );
            words.extend(self.packages.flags.link.iter().cloned().chain(has_cxx.then(|| flag("-lstdc++"))));
            words.extend([flag("-o"), flag(self.output.join(folder).join(&name).as_str())]);

            let declared =
                table_of(main).map(|table| table.span).or(top.manifest.get("name").map(|name| name.span));
            self.record(recorder, declared.unwrap_or(self.place.span), &words);
        }
    }
}
