//! A package and all that it depends on.

use forelink_model::{FilePath, Gap, GapKind, Span};

use super::manifest::{self, Node, Value};
use super::{MANIFEST, features};
use crate::machine::{Compiler, Flags, Package as Installed};
use crate::recorder::Recorder;
use crate::shell::Place;
use crate::traced::Traced;

/// More than any real project has.
const MAX_PACKAGES: usize = 500;

pub struct Package {
    pub folder: FilePath,
    pub manifest: Node,
    /// Those that its user sets for it.
    pub macros: Vec<Traced>,
}

#[derive(Default)]
pub struct Packages {
    /// The first is the top one.
    pub all: Vec<Package>,
    /// What the metapackages and the absent dependencies add.
    pub flags: Flags,
    seen: Vec<String>,
    /// The name by which features tell Fortran compilers apart.
    compiler: &'static str,
}

impl Packages {
    pub fn read(recorder: &mut Recorder, fortran: &Compiler, place: &Place) -> Self {
        let mut packages = Self::default();
        let chosen = |name: &str| place.variable(name).map_or(String::new(), |it| it.as_str().to_owned());
        packages.compiler = fortran.words.last().map_or("", |it| FilePath::new(it.as_str()).file_name());
        let features = chosen("features").split(',').map(|name| name.trim().to_owned()).collect();
        packages.add(recorder, place.folder, Vec::new(), features, &chosen("profile"));

        let mut next = 0;
        while let Some(package) = packages.all.get(next).filter(|_| next < MAX_PACKAGES) {
            let (folder, manifest) = (package.folder, package.manifest.clone());
            let mut tables = vec![manifest.get("dependencies")];
            if next == 0 {
                tables.push(manifest.get("dev-dependencies"));
                let programs =
                    ["executable", "test", "example"].into_iter().flat_map(|kind| manifest.items(kind));
                tables.extend(programs.map(|program| program.get("dependencies")));
            }

            for (name, node) in tables.into_iter().flatten().flat_map(Node::entries) {
                if !packages.seen.contains(name) {
                    packages.seen.push(name.clone());
                    packages.depend(
                        recorder,
                        folder,
                        name,
                        node,
                        fortran,
                        &Place { span: node.span, ..place.clone() },
                    );
                }
            }
            next += 1;
        }
        packages
    }

    fn add(
        &mut self,
        recorder: &mut Recorder,
        folder: FilePath,
        macros: Vec<Traced>,
        mut wanted: Vec<String>,
        profile: &str,
    ) -> bool {
        let Some((mut manifest, fault)) = manifest::read(folder.join(MANIFEST), recorder.reader) else {
            return false;
        };
        recorder.cover(folder.join(MANIFEST));
        fault.into_iter().for_each(|fault| recorder.fault(fault));

        wanted.extend(features::of_profiles(&manifest, profile));
        features::apply(&mut manifest, &wanted, self.compiler);
        if self.all.iter().all(|known| known.folder != folder) {
            self.all.push(Package { folder, manifest, macros });
        }
        true
    }

    fn depend(
        &mut self,
        recorder: &mut Recorder,
        user: FilePath,
        name: &str,
        node: &Node,
        fortran: &Compiler,
        place: &Place,
    ) {
        if matches!(node.value, Value::Text(_))
            && let Some(flags) = metapackage(recorder, name, fortran, place)
        {
            return self.flags.extend(flags);
        }

        let fetched = place.folder.join("build/dependencies").join(name);
        let folder = node.texts("path").first().map_or(fetched, |path| user.join(path.as_str()));
        let wanted = node.texts("features").iter().map(|name| name.as_str().to_owned()).collect();
        if !self.add(
            recorder,
            folder,
            node.texts("preprocess.cpp.macros"),
            wanted,
            &node.text_or("profile", ""),
        ) {
            recorder.take_on_trust(name.into());
            self.flags.extend(absent(name, node.span));
        }
    }
}

fn absent(name: &str, span: Span) -> Flags {
    let message = format!("the dependency `{name}` is not here, so what it defines is unknown");
    Flags::opaque(
        name,
        Gap::new(GapKind::AbsentPackage, name, span, message).settled_by("run `fpm update`").likely(),
    )
}

/// From "Built-in dependencies" in fpm's manual. The others, such as `stdlib`, are fetched as any dependency is.
fn metapackage(recorder: &mut Recorder, name: &str, fortran: &Compiler, place: &Place) -> Option<Flags> {
    let (known_as, more): (&[&str], &[&str]) = match name {
        "openmp" => return Some(Flags::openmp(fortran, place.span)),
        "mpi" => return Some(Flags::mpi(recorder, fortran, None, place)),
        "hdf5" => (&["hdf5", "hdf5-serial"], &["-lhdf5hl_fortran", "-lhdf5_fortran", "-lhdf5_hl"]),
        "netcdf" => (&["netcdf-fortran"], &[]),
        "blas" => (&["openblas", "blas"], &[]),
        _ => return None,
    };

    let Some(mut found) =
        known_as.iter().find_map(|name| Installed::by_pkg_config(recorder, name, false, place))
    else {
        return Some(Flags::taken_on_trust(recorder, name, place.span));
    };
    found.flags.link.splice(0..0, more.iter().map(|library| Traced::computed(*library, place.span)));
    // pkg-config leaves this folder out, and gfortran does not look there for modules.
    found.flags.compile.push(Traced::computed("-I/usr/include", place.span));
    Some(found.flags)
}
