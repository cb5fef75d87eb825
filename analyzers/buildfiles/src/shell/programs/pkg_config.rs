//! `pkg-config`, from `.pc` files.

use std::cmp::Ordering;

use forelink_model::{Environment, Gap, GapKind};
use indexmap::IndexMap;

use super::options::Options;
use crate::operators;
use crate::recorder::program_name;
use crate::shell::Status;
use crate::shell::dispatch::Call;
use crate::shell::filtering::filters::version_key;
use crate::shell::run::Shell;
use crate::traced::Traced;

const MAX_PACKAGES: usize = 500;
const MAX_VALUE_BYTES: usize = 1 << 16;

#[derive(Default)]
struct Package {
    variables: IndexMap<String, String>,
    fields: IndexMap<String, String>,
}

impl Package {
    fn parse(folder: &str, text: &str) -> Self {
        let mut package = Self::default();
        package.variables.insert("pcfiledir".to_owned(), folder.to_owned());
        for line in text.replace("\\\n", " ").lines().filter_map(|line| line.split('#').next()) {
            let Some((name, value)) = line.split_once([':', '=']) else { continue };
            let mut parts = value.trim().split("${");
            let mut value = parts.next().unwrap_or_default().to_owned();
            for (variable, after) in parts.filter_map(|part| part.split_once('}')) {
                let known = package.variables.get(variable).filter(|_| value.len() < MAX_VALUE_BYTES);
                value.extend([known.map_or("", String::as_str), after]);
            }
            match line.as_bytes().get(name.len()) {
                Some(b'=') => package.variables.insert(name.trim().to_owned(), value),
                _ => package.fields.insert(name.trim().to_ascii_lowercase(), value),
            };
        }
        package
    }

    fn field(&self, name: &str) -> &str {
        self.fields.get(name).map_or("", String::as_str)
    }

    fn has_version(&self, operator: &str, version: &str) -> bool {
        let order: Ordering = version_key(self.field("version")).cmp(&version_key(version));
        operators::apply(operator, order as i64, 0) != Some(0)
    }
}

/// Reads `a >= 1.2, b`.
fn requirements(list: &str) -> Vec<(&str, Option<(&str, &str)>)> {
    let mut words = list.split([' ', '\t', ',']).filter(|word| !word.is_empty()).peekable();
    let next = || {
        Some((
            words.next()?,
            words
                .next_if(|word| word.starts_with(['<', '>', '=', '!']))
                .and_then(|operator| Some((operator, words.next()?))),
        ))
    };
    std::iter::from_fn(next).collect()
}

impl Shell<'_, '_> {
    /// `nc-config` and `nf-config`, which are made from the same facts as netCDF's `.pc` files.
    pub fn netcdf_config(&mut self, package: &str, call: Call) -> Option<Status> {
        let environment = self.scope.environment();
        let packages = [self.package(package, &environment)?];
        let variable = |name: &str| packages[0].variables.get(name).cloned();

        let mut answers = Vec::new();
        for option in call.texts() {
            answers.push(match option {
                "--prefix" | "--includedir" | "--libdir" => variable(&option[2..])?,
                "--cflags" | "--fflags" => format!("-I{}", variable("includedir")?),
                "--libs" => self.flags(&packages, "libs", false, &environment).join(" "),
                "--flibs" if package != "netcdf" => {
                    self.flags(&packages, "libs", false, &environment).join(" ") + " -lnetcdf"
                }
                _ => return None,
            });
        }
        self.print_line(&Traced::computed(answers.join(" "), call.span));
        Some(Status::SUCCESS)
    }

    /// `h5fc -show` and its kin, from the same facts as HDF5's `.pc` file.
    pub fn hdf5_command(&mut self, call: Call) -> Option<Status> {
        let (name, options) = (program_name(call.program()), call.texts());
        let is_known = |option: &&str| matches!(*option, "-show" | "-shlib" | "-noshlib");
        if !name.starts_with("h5") || !options.contains(&"-show") || !options.iter().all(is_known) {
            return None;
        }

        let environment = self.scope.environment();
        let program = call.words.first()?.to_word();
        let (compiler, libraries) =
            self.recorder.toolchain.library_wrapper(&program, self.lookup(&environment))?;
        // Debian installs the parallel library beside the serial one.
        let names: &[&str] = if compiler.starts_with("mpi") { &["hdf5-mpi", "hdf5"] } else { &["hdf5"] };
        let packages = [names.iter().find_map(|name| self.package(name, &environment))?];

        let mut words = vec![compiler.to_owned()];
        words.extend(self.flags(&packages, "cflags", false, &environment));
        words.extend(
            self.flags(&packages, "libs", false, &environment).into_iter().filter(|it| it.starts_with("-L")),
        );
        words.extend(libraries.iter().map(|library| library.to_string()));
        self.print_line(&Traced::computed(words.join(" "), call.span));
        Some(Status::SUCCESS)
    }

    pub fn pkg_config(&mut self, call: Call) -> Option<Status> {
        let options = Options::parse(call.arguments(), "");
        let valued =
            |name: &str| options.long.iter().find_map(|option| option.strip_prefix(name)?.strip_prefix('='));
        let (list, environment) =
            (Traced::join(options.operands.iter().copied(), " "), self.scope.environment());
        let (mut packages, mut fits) = (Vec::new(), true);

        for (name, version) in Some(requirements(list.as_str())).filter(|wanted| !wanted.is_empty())? {
            let Some(package) = self.package(name, &environment) else {
                return Some(self.lacks_package(name, &options, call));
            };
            let limits = version.into_iter().chain(valued("atleast-version").map(|version| (">=", version)));
            fits &= limits.into_iter().all(|(operator, version)| package.has_version(operator, version));
            packages.push(package);
        }

        if !fits {
            return Some(Status::FAILURE);
        }

        let mut output: Vec<String> = Vec::new();
        if let Some(variable) = valued("variable") {
            output.extend(packages.iter().filter_map(|package| package.variables.get(variable).cloned()));
        } else if options.long.contains(&"modversion") {
            output.extend(packages.iter().map(|package| package.field("version").to_owned()));
        }

        for field in ["cflags", "libs"] {
            let asked: Vec<_> = options.long.iter().filter_map(|option| option.strip_prefix(field)).collect();
            let flags = if asked.is_empty() {
                Vec::new()
            } else {
                self.flags(&packages, field, options.long.contains(&"static"), &environment)
            };
            output.extend(flags.into_iter().filter(|flag| asked.iter().any(|only| is_asked(only, flag))));
        }

        if !options.long.contains(&"exists") && valued("atleast-version").is_none() {
            self.print_line(&list.derive(output.join(" "), call.span));
        }
        Some(Status::SUCCESS)
    }

    fn package(&self, name: &str, environment: &Environment) -> Option<Package> {
        let (folder, text) = self.recorder.toolchain.pkg_config_file(name, self.lookup(environment))?;
        Some(Package::parse(folder.as_str(), &text))
    }

    /// The build machine may have it, so its flags are unknown and not empty.
    fn lacks_package(&mut self, name: &str, options: &Options, call: Call) -> Status {
        self.recorder.take_on_trust(name.into());
        let gap = Gap::new(
            GapKind::AbsentPackage,
            name,
            call.span,
            format!("pkg-config has no package `{name}` here"),
        )
        .settled_by("install it, or set PKG_CONFIG_PATH")
        .likely()
        .shared();
        if options.long.iter().any(|option| {
            ["cflags", "libs", "variable", "modversion"].iter().any(|it| option.starts_with(it))
        }) {
            self.print_line(&Traced::unknown(name, gap.clone()));
        }
        Status { code: 1, doubt: Some(gap) }
    }

    /// The flags of the packages and of all that they require. Of equal libraries the last one stays.
    fn flags(
        &self,
        packages: &[Package],
        field: &str,
        is_static: bool,
        environment: &Environment,
    ) -> Vec<String> {
        let (mut flags, mut budget) = (Vec::new(), MAX_PACKAGES);
        packages.iter().for_each(|package| {
            self.collect_flags(package, (field, is_static), environment, &mut budget, &mut flags)
        });

        let toolchain = self.recorder.toolchain;
        let is_usual = |flag: &str| match flag.split_at_checked(2) {
            Some(("-I", folder)) => folder == "/usr/include",
            Some(("-L", folder)) => {
                !folder.contains("gcc")
                    && toolchain.system_library_folders().contains(&forelink_model::FilePath::new(folder))
            }
            _ => false,
        };

        let is_repeat = |index: usize, flag: &String| match flag.get(..2) {
            Some("-l") => flags.iter().skip(index + 1).any(|later| later == flag),
            Some("-I" | "-L" | "-D") => flags.iter().take(index).any(|earlier| earlier == flag),
            _ => false,
        };

        flags
            .iter()
            .enumerate()
            .filter(|(index, flag)| !is_usual(flag) && !is_repeat(*index, flag))
            .map(|(_, flag)| flag.clone())
            .collect()
    }

    fn collect_flags(
        &self,
        package: &Package,
        asked: (&str, bool),
        environment: &Environment,
        budget: &mut usize,
        flags: &mut Vec<String>,
    ) {
        let (field, is_static) = asked;
        flags.extend(shlex::Shlex::new(package.field(field)));
        if is_static {
            flags.extend(shlex::Shlex::new(package.field(&format!("{field}.private"))));
        }
        let private = if is_static || field == "cflags" { package.field("requires.private") } else { "" };
        for (name, _) in requirements(package.field("requires")).into_iter().chain(requirements(private)) {
            if let Some(required) = budget.checked_sub(1).and_then(|_| self.package(name, environment)) {
                *budget -= 1;
                self.collect_flags(&required, asked, environment, budget, flags);
            }
        }
    }
}

/// Whether `--libs{only}` or `--cflags{only}` prints this flag.
fn is_asked(only: &str, flag: &str) -> bool {
    match only.strip_prefix("-only") {
        None => true,
        Some("-other") => !matches!(flag.get(..2), Some("-I" | "-L" | "-l")),
        Some(start) => flag.starts_with(start),
    }
}
