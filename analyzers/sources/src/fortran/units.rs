//! The second pass over a file: declares each program unit, walks its bodies, then defines its symbols.

use std::sync::Arc;

use forelink_model::{Certainty, Gap, Name, SourceConfig};
use forelink_toolchain::Toolchain;
use rustc_hash::{FxHashMap, FxHashSet};

use super::bodies::flow::Flow;
use super::bodies::passings::Passings;
use super::bodies::runtime::Service;
use super::names::imports;
use super::names::scope::{Scopes, usage};
use super::names::symbols::{Link, Meaning, Module, Procedure, Space};
use super::object::output::{Holder, Output};
use super::text::code::{Code, Statement};
use super::text::header::Header;
use super::text::statement::Kind;
use super::{Compiled, Unit};
use crate::premise::{self, Grounds};
use forelink_model::names::fortran as mangling;

pub struct Compiler<'c> {
    pub code: &'c Code,
    pub config: &'c SourceConfig,
    pub toolchain: &'c Toolchain,
    pub modules: &'c [Arc<Module>],
    pub written: Vec<Arc<Module>>,
    pub output: Output,
    pub scopes: Scopes<'c>,
    pub flow: Flow,
    pub place: Place<'c>,
    /// How deep the expression under the cursor nests.
    pub depth: u32,
    /// The subject of the gap by which the statements may not be those that the compiler sees.
    pub doubt: Option<Name>,
    /// The assumption that the statement under the cursor rests on, by its text or by the names read so far.
    pub premise: Option<Name>,
    /// The gaps that premises may stand for, besides the file's blind spots.
    pub causes: Vec<Arc<Gap>>,

    /// The module or submodule that is being read.
    pub module: Option<Name>,
    /// The symbols of the procedures that it contains, for the declarations that name them first.
    pub later_procedures: FxHashMap<&'c str, Name>,
    /// The procedures that a generic, a type or a pointer leads to, whatever their own access.
    pub exposed: Vec<&'c str>,
    /// The variables that no other library sees.
    pub private_variables: FxHashSet<&'c str>,
    pub has_submodules: bool,
    pub device_routines: FxHashSet<&'c str>,
    /// The symbols that directives give.
    pub aliases: FxHashMap<&'c str, Name>,
    /// Set only where they are asked for.
    pub passings: Option<Passings>,
}

/// Where the statement under the cursor stands.
#[derive(Default)]
pub struct Place<'c> {
    pub procedure: &'c str,
    /// An index into [`Output::holders`].
    pub holder: usize,
    pub space: Space,
    /// What naming a variable here does to it.
    pub usage: u8,
    pub in_specification: bool,
    /// The compiler may have no need of a variable that is named here.
    pub is_dispensable: bool,
    /// No other body shares this one's variables.
    pub is_alone: bool,
    pub in_compute_region: bool,
    pub offloads_next_loop: bool,
}

/// A program unit or procedure whose declarations are read.
pub struct Body<'c> {
    pub index: usize,
    pub statement: Statement,
    pub scope: usize,
    pub holder: usize,
    pub owner: Owner,
    /// The procedure, then its entries.
    pub procedures: Vec<(Header<'c>, Link)>,
    pub space: Space,
    pub contained: Vec<Body<'c>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    File,
    Module {
        private: bool,
    },
    /// An internal procedure, with its host's holder.
    Host(usize),
}

pub fn compile(
    unit: &Unit,
    config: &SourceConfig,
    toolchain: &Toolchain,
    modules: &[Arc<Module>],
) -> Compiled {
    let mut compiler = read(unit, config, toolchain, modules, None);
    compiler.output.object.faults = compiler.argument_mismatches();

    let mut object = compiler.output.finish();
    crate::added_calls::add_to(&mut object, config);
    premise::account_for(&mut object, config, &unit.consulted, &compiler.causes);
    Compiled { object, modules: compiler.written }
}

pub fn read<'c>(
    unit: &'c Unit,
    config: &'c SourceConfig,
    toolchain: &'c Toolchain,
    modules: &'c [Arc<Module>],
    passings: Option<Passings>,
) -> Compiler<'c> {
    let mut causes = unit.unresolved.clone();
    let mut subjects = FxHashSet::default();
    let inherited = modules.iter().flat_map(|module| &module.causes);
    causes.extend(inherited.filter(|gap| subjects.insert(gap.subject)).cloned());

    let mut compiler = Compiler {
        code: &unit.code,
        config,
        toolchain,
        modules,
        written: Vec::new(),
        output: Output::new(unit.source, unit.blind_spots.clone()),
        scopes: Scopes::default(),
        flow: Flow::new(),
        place: Place::default(),
        depth: 0,
        doubt: unit.garbled_by,
        premise: None,
        causes,
        module: None,
        later_procedures: FxHashMap::default(),
        exposed: Vec::new(),
        private_variables: FxHashSet::default(),
        has_submodules: false,
        device_routines: FxHashSet::default(),
        aliases: FxHashMap::default(),
        passings,
    };
    compiler.output.object.demands = unit.demands.clone();
    for (index, statement) in unit.code.level(0..unit.code.statements.len()) {
        if statement.after != 0 {
            compiler.unit(index, statement);
        }
    }
    compiler
}

impl<'c> Compiler<'c> {
    fn unit(&mut self, index: usize, statement: Statement) {
        self.scopes.restart(self.default_implicit_types());
        self.module = imports::module_defined(self.code, statement);
        self.has_submodules = statement.kind == Kind::Submodule;
        self.exposed.clear();
        self.private_variables.clear();
        self.later_procedures =
            self.module.map(|module| self.procedures_of(module, index)).unwrap_or_default();
        let Some(body) = self.declare_body(index, statement, Owner::File) else { return };
        if let Some(module) = self.module {
            self.scopes.current = body.scope;
            self.export(module);
        }
        self.run(&body);
        self.define(&body);
    }

    fn contained(&self, index: usize) -> impl Iterator<Item = (usize, Statement)> + use<'c> {
        let is_body = |(_, statement): &(_, Statement)| {
            matches!(statement.kind, Kind::Procedure | Kind::ModuleProcedure)
        };
        self.code.inside(index).filter(is_body)
    }

    fn procedures_of(&self, module: Name, index: usize) -> FxHashMap<&'c str, Name> {
        let headers =
            self.contained(index).filter_map(|(_, statement)| Header::read(self.code.whole(statement)));
        let plain = headers.filter(|header| header.bind.is_none() && !header.separate);
        plain
            .map(|header| (header.name, mangling::module_procedure(&module, header.name, self.config)))
            .collect()
    }

    /// Those of a fact in the statement under the cursor.
    pub fn grounds(&self, certainty: Certainty) -> Grounds {
        match self.doubt {
            Some(doubt) => Grounds { certainty: Certainty::Maybe, premise: Some(doubt) },
            None => Grounds { certainty, premise: self.premise },
        }
    }

    /// Evaluates what is not run.
    pub fn quietly<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.place.in_specification, true);
        let result = work(self);
        self.place.in_specification = outer;
        result
    }

    fn declare_body(&mut self, index: usize, statement: Statement, owner: Owner) -> Option<Body<'c>> {
        let holder = self.output.holders.len();
        let (reach, host) = match owner {
            Owner::Host(host) => (None, host),
            Owner::Module { private: true } if self.config.optimisation > 0 => {
                (Some(Certainty::Maybe), holder)
            }
            _ => (Some(Certainty::Certain), holder),
        };

        self.output.holders.push(Holder {
            symbol: None,
            reach,
            definition: None,
            device_definition: None,
            host,
        });

        self.place = Place { holder, usage: usage::NAMED, ..Place::default() };
        self.flow = Flow::new();
        let mut body = Body {
            index,
            statement,
            scope: 0,
            holder,
            owner,
            procedures: Vec::new(),
            space: Space::Host,
            contained: Vec::new(),
        };

        match statement.kind {
            Kind::Procedure => self.declare_procedure(&mut body)?,
            Kind::ModuleProcedure => self.declare_separate_body(&mut body),
            kind => {
                self.scopes.enter();
                if kind == Kind::Submodule {
                    self.use_parent(statement);
                }
                self.specify(self.code.body(index));
            }
        }

        body.scope = self.scopes.current;
        self.declare_interfaces();
        self.define_data(self.module.filter(|_| owner == Owner::File));
        self.declare_contained(&mut body);
        self.complete_generics();
        self.scopes.leave();
        Some(body)
    }

    fn declare_contained(&mut self, body: &mut Body<'c>) {
        let is_module = body.owner == Owner::File && self.module.is_some();
        let exposed = if is_module { self.exposed.iter().copied().collect() } else { FxHashSet::default() };
        for (index, statement) in self.contained(body.index) {
            let owner = if is_module {
                let header = Header::read(self.code.whole(statement)).filter(|header| header.bind.is_none());
                let is_hidden = |name| self.scopes.is_private(name) && !exposed.contains(name);
                Owner::Module {
                    private: !self.has_submodules && header.is_some_and(|header| is_hidden(header.name)),
                }
            } else {
                Owner::Host(self.output.holders.get(body.holder).map_or(body.holder, |holder| holder.host))
            };
            body.contained.extend(self.declare_body(index, statement, owner));
        }
    }

    fn declare_procedure(&mut self, body: &mut Body<'c>) -> Option<()> {
        let header = Header::read(self.code.whole(body.statement))?;
        self.open_procedure(body.index, &header, false);
        let entries = std::mem::take(&mut self.scopes.entries);
        let entries = entries.into_iter().map(|entry| Header { is_function: header.is_function, ..entry });
        let scope = self.scopes.current;

        for header in std::iter::once(header).chain(entries) {
            let link = self.own_link(&header, body);
            let procedure = Arc::new(self.procedure(&header, link));
            if body.procedures.is_empty() {
                self.hold(body, &procedure, header.name);
            }
            body.procedures.push((header, procedure.link));
            self.scopes.leave();
            self.add_procedure(header.name, procedure);
            self.scopes.current = scope;
        }
        Some(())
    }

    /// `module procedure name`, whose dummies are those of its interface.
    fn declare_separate_body(&mut self, body: &mut Body<'c>) {
        let header = Header {
            text: self.code.whole(body.statement),
            name: self.code.operands(body.statement),
            separate: true,
            ..Header::default()
        };

        let interface = self.interface_named(header.name);
        self.scopes.enter();
        for (name, symbol) in
            interface.iter().flat_map(|interface| interface.dummies.iter().chain(&interface.result))
        {
            self.scopes.import(name.as_str(), Arc::clone(symbol));
        }

        self.specify(self.code.body(body.index));
        let link = self.own_link(&header, body);
        let procedure = self.procedure(&header, link);
        self.hold(body, interface.as_deref().unwrap_or(&procedure), header.name);
        body.procedures.push((header, procedure.link));
    }

    fn interface_named(&self, name: &str) -> Option<Arc<Procedure>> {
        match &self.scopes.get(name)?.meaning {
            Meaning::Procedure(procedure) => Some(Arc::clone(procedure)),
            Meaning::Generic(generic) => {
                generic.specifics.iter().find(|specific| specific.written.eq_ignore_ascii_case(name)).cloned()
            }
            _ => None,
        }
    }

    fn own_link(&mut self, header: &Header, body: &Body) -> Link {
        let module = self.module.unwrap_or_default();
        match body.owner {
            Owner::File => Link::External,
            Owner::Host(_) => Link::Symbol(Name::from(&format!("{}.{}", header.name, body.holder))),
            Owner::Module { .. } if header.separate => {
                let scope = self.scopes.current;
                self.scopes.leave();
                let declared = self.interface_named(header.name).map(|interface| interface.link);
                self.scopes.current = scope;
                let ancestor = module.split('@').next().unwrap_or_default();
                declared.unwrap_or_else(|| {
                    Link::Symbol(mangling::module_procedure(ancestor, header.name, self.config))
                })
            }
            Owner::Module { .. } => {
                Link::Symbol(mangling::module_procedure(&module, header.name, self.config))
            }
        }
    }

    fn hold(&mut self, body: &mut Body, procedure: &Procedure, name: &str) {
        body.space = if self.device_routines.contains(name) { Space::Both } else { procedure.space };
        let symbol = self.symbol_of(procedure);
        if let Some(holder) = self.output.holders.get_mut(body.holder) {
            holder.symbol = symbol;
        }
    }

    /// Contained procedures come last and in reverse, as they do where gfortran compares calls.
    fn run(&mut self, body: &Body<'c>) {
        self.scopes.current = body.scope;
        let is_alone = body.contained.is_empty() && !matches!(body.owner, Owner::Host(_));
        self.place = Place {
            holder: body.holder,
            space: body.space,
            usage: usage::NAMED,
            is_alone,
            ..Place::default()
        };

        self.flow = Flow::new();
        if body.statement.kind == Kind::Program {
            self.premise = self.code.premise(self.code.whole(body.statement));
            self.needs(Service::Program, self.code.whole(body.statement));
        }

        self.execute_body(body.index);
        for contained in body.contained.iter().rev() {
            self.run(contained);
        }
    }
}
