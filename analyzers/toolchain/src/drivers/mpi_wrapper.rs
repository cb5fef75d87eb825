//! The compiler behind an MPI wrapper, and what the wrapper's variables change.

use forelink_model::{Command, Language, Mpi, MpiSign, Name, Origin, Word};

use super::environment::family_of_modules;
use super::{Compiler, Spec};
use crate::knowledge::Words;
use crate::machine::COMPILER_CACHES;
use crate::mpi::{MPIS, Variables};
use crate::{Place, Toolchain};

impl Toolchain {
    pub(super) fn mpi_compiler(
        &self,
        program: &Word,
        spec: Spec,
        place: Place,
        scripts_left: usize,
    ) -> Option<Compiler> {
        let (mpi, wrapper) = self.follow_mpi(program, place, scripts_left)?;
        let chosen = self.obeyed_variables(&mpi, place).find_map(|variables| {
            variables.compiler.of(spec.language).each().find_map(|name| self.nonempty(name, place))
        });
        let configured =
            wrapper.as_ref().map(|wrapper| wrapper.compiler.as_str()).filter(|it| !it.contains('$'));

        let mut compiler = match chosen.or(configured) {
            Some(line) => self.wrapped_compiler(line, spec.language, place, scripts_left),
            None => {
                let by_module = family_of_modules(place.environment).filter(|_| spec.family == "gcc");
                self.compiler_of_family(by_module.unwrap_or(spec.family), spec.language, place)
            }
        };

        // `OMPI_CC=g++ mpicc` compiles and links as g++ does.
        if (spec.language, compiler.driver.language) != (Language::C, Language::Cxx)
            && compiler.toolkit.is_none()
        {
            compiler.driver.language = spec.language;
        }
        compiler.mpi_flags =
            wrapper.as_ref().map_or_else(|| self.mpi_flags(&mpi, spec.language), |wrapper| wrapper.flags());
        self.obey_flag_variables(&mut compiler, &mpi, spec.language, place);

        compiler.driver.mpi = Some(mpi);
        let has_mpi = wrapper.is_some();
        Some(Compiler { has_mpi, is_installed: has_mpi && compiler.is_installed, ..compiler })
    }

    /// `line` is a program, perhaps after a cache and before some flags: `ccache gcc -m64`.
    fn wrapped_compiler(
        &self,
        line: &str,
        language: Language,
        place: Place,
        scripts_left: usize,
    ) -> Compiler {
        let is_cache =
            |word: &&str| word.rsplit('/').next().is_some_and(|name| COMPILER_CACHES.contains(&name));
        let mut words = line.split_whitespace().skip_while(is_cache);
        let name = words.next().unwrap_or(line);

        let known = scripts_left
            .checked_sub(1)
            .and_then(|left| self.identify(&Word::new(name, Origin::Outside), place, left));
        let mut compiler = known.unwrap_or_else(|| self.absent_compiler(name, "unknown".into(), language));
        compiler.before.extend(words.map(Name::from));
        Compiler { wrapped: Some(name.into()), ..compiler }
    }

    fn nonempty(&self, variable: &str, place: Place) -> Option<&'static str> {
        self.machine.variable_in(variable, place.environment).filter(|value| !value.trim().is_empty())
    }

    /// A project that sets one MPI's variables, and leaves the MPI to the machine, is built with that MPI.
    fn obeyed_variables(&self, mpi: &Mpi, place: Place) -> impl Iterator<Item = &'static Variables> {
        MPIS.variables.iter().filter(move |variables| {
            let is_set_by_project = |name: &str| {
                place.environment.variables.get(&name.into()).is_some_and(|value| value.span().is_some())
            };
            let is_its_own =
                mpi.family == Some(variables.family) && variables.title.is_none_or(|it| it == mpi.title);
            is_its_own
                || mpi.family.is_none()
                || (mpi.sign == MpiSign::Default && variables.names().any(is_set_by_project))
        })
    }

    fn obey_flag_variables(&self, compiler: &mut Compiler, mpi: &Mpi, language: Language, place: Place) {
        let words_of = |names: Words| -> Vec<Name> {
            let values = names.each().filter_map(|name| self.nonempty(name, place));
            values.flat_map(str::split_whitespace).map(Name::from).collect()
        };

        for variables in self.obeyed_variables(mpi, place) {
            let flags = &mut compiler.mpi_flags;
            flags.compile_flags.extend(words_of(variables.flags.of(language)));
            flags.link_flags.extend(words_of(variables.link_flags));

            // These stand in place of the wrapper's own.
            let libraries = words_of(variables.libraries);
            if !libraries.is_empty() && mpi.family == Some(variables.family) {
                flags.libraries.clear();
            }
            flags.link_flags.extend(libraries);
        }
    }

    /// The wrappers of MPICH and Intel MPI take `-cc=icx` as they take `MPICH_CC=icx`.
    pub(crate) fn chosen_by_flag(
        &self,
        wrapper: &Compiler,
        command: &Command,
        place: Place,
    ) -> Option<Compiler> {
        wrapper.driver.mpi.as_ref()?;
        let is_choice =
            |word: &str| MPIS.variables.iter().any(|variables| variables.compiler_flags.begin(word));
        let (_, line) = command.text_of(command.position(is_choice)?).split_once('=')?;

        let language = wrapper.driver.language;
        let mut compiler = self.wrapped_compiler(line, language, place, super::MAX_SCRIPTS).behind(wrapper);
        if compiler.driver.language == Language::C {
            compiler.driver.language = language;
        }
        Some(compiler)
    }
}
