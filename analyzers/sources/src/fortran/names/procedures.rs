//! Procedures as their headers, interface blocks and `procedure` statements declare them.

use std::sync::Arc;

use forelink_model::{GapKind, Hidden, Name, ParameterSite, Sites};

use super::scope::usage;
use super::symbols::{Attributes, Constant, Generic, Link, Meaning, Procedure, Space, Symbol, Ty};
use crate::fortran::text::code::Statement;
use crate::fortran::text::cursor::Cursor;
use crate::fortran::text::header::{Header, TypeSpec};
use crate::fortran::text::statement::Kind;
use crate::fortran::units::Compiler;
use forelink_model::names::fortran as mangling;

/// What `bind(C)` does to a name.
pub enum Label {
    Given(Name),
    /// `name=""`, which leaves the usual symbol.
    Empty,
    Unknown,
}

/// The expression after `name=`.
fn label_expression(bind: &str) -> Option<&str> {
    bind.strip_prefix("bind(c,name=")?.strip_suffix(')')
}

impl<'c> Compiler<'c> {
    /// Enters the scope of a procedure or interface body, and reads its declarations.
    pub fn open_procedure(&mut self, index: usize, header: &Header<'c>, is_interface: bool) {
        self.scopes.enter();
        if is_interface && !header.separate {
            self.scopes.implicit = self.default_implicit_types();
        }

        self.declare_dummies(header);
        let outer = std::mem::replace(&mut self.place.procedure, header.name);
        self.specify(self.code.body(index));
        self.place.procedure = outer;

        // The kind may come from a `use` or `import` after the header.
        if let Some(spec) = header.result_type {
            let ty = self.quietly(|compiler| compiler.type_of(spec));
            let result = self.scopes.declare(header.result_name.unwrap_or(header.name));
            result.ty = ty;
            result.premise = self.premise.take();
            result.attributes |= Attributes::TYPED;
        }
    }

    fn declare_dummies(&mut self, header: &Header<'c>) {
        for dummy in header.dummies() {
            self.scopes.declare(dummy).attributes |= Attributes::DUMMY;
        }
        if header.is_function {
            self.scopes.declare(header.result_name.unwrap_or(header.name));
        }
    }

    pub fn entry(&mut self, header: Header<'c>) {
        self.declare_dummies(&header);
        self.scopes.entries.push(header);
    }

    /// The procedure whose scope is the current one. `link` holds unless it has a binding label.
    pub fn procedure(&mut self, header: &Header<'c>, link: Link) -> Procedure {
        let link = match header.bind.map(|bind| self.label(bind, header.name)) {
            _ if link == Link::None => link,
            Some(Label::Given(label)) => Link::Symbol(label),
            Some(Label::Unknown) => Link::None,
            Some(Label::Empty) | None => self.aliases.get(header.name).copied().map_or(link, Link::Symbol),
        };

        let mut named = |name: &'c str| {
            let entry = self.scopes.entry(name);
            if entry.usage.get() & usage::CALLED != 0 {
                Arc::make_mut(&mut entry.symbol).attributes |= Attributes::EXTERNAL;
            }
            (Name::from(name), Arc::clone(&entry.symbol))
        };

        let has = |word| header.attributes.split(',').any(|attribute| attribute == word);
        let dummies: Vec<_> = header.dummies().map(&mut named).collect();
        let result = header.is_function.then(|| named(header.result_name.unwrap_or(header.name)));
        let of_dummies = dummies.iter().chain(&result).find_map(|(_, symbol)| symbol.premise);
        Procedure {
            written: self.code.written(header.name),
            link,
            dummies,
            result,
            premise: self.code.premise(header.text).or(self.premise.take()).or(of_dummies),
            elemental: header.elemental,
            bind_c: header.bind.is_some(),
            space: match (has("global") || has("grid_global"), has("device"), has("host")) {
                (true, _, _) => Space::Kernel,
                (_, true, true) => Space::Both,
                (_, true, false) => Space::Device,
                _ => Space::Host,
            },
            foreign: None,
        }
    }

    pub fn label(&mut self, bind: &'c str, name: &str) -> Label {
        let Some(expression) = label_expression(bind) else { return Label::Given(Name::from(name)) };
        match self.quietly(|compiler| compiler.evaluate(Cursor(expression)).constant) {
            Constant::Text(text) if text.trim().is_empty() => Label::Empty,
            Constant::Text(text) => Label::Given(Name::from(text.trim())),
            _ => {
                let message =
                    format!("the binding label of `{name}` is not a constant that forelink could work out");
                self.output.blind(
                    GapKind::NotEvaluated,
                    self.code.span(expression),
                    &message,
                    Hidden::Anything,
                );
                Label::Unknown
            }
        }
    }

    pub fn naming_sites(&self, name: &str, bind: Option<&str>) -> Sites {
        Sites {
            name: self.code.site(name),
            bind: bind.and_then(|bind| self.code.site(bind)),
            label: bind.and_then(label_expression).and_then(|label| self.code.site(label)),
            ..Sites::default()
        }
    }

    /// The places of the procedure whose scope is the current one.
    pub fn sites(&self, header: &Header<'c>) -> Sites {
        let declaration = |name| Some(self.scopes.names.get(name)?.declared?.0);
        let parameter = |dummy| ParameterSite {
            declaration: None,
            name: self.code.written(dummy),
            span: self.code.span(declaration(dummy).unwrap_or(dummy)),
        };

        let result = header
            .result_type
            .map(|spec| spec.text)
            .or_else(|| declaration(header.result_name.unwrap_or(header.name)));
        let mut callbacks = Vec::new();
        for (place, dummy) in header.dummies().enumerate() {
            if let Some(Meaning::Procedure(interface)) =
                self.scopes.names.get(dummy).map(|it| &it.symbol.meaning)
            {
                callbacks.push(interface.as_callback(place));
            }
        }

        Sites {
            callbacks,
            header: Some(self.code.span(header.text)),
            result: result.map(|text| self.code.span(text)),
            parameters: header
                .dummies()
                .filter(|dummy| Cursor(dummy).name().is_some())
                .map(parameter)
                .collect(),
            ..self.naming_sites(header.name, header.bind)
        }
    }

    pub fn interface_block(&mut self, index: usize, block: Statement) {
        let generic = Some(self.code.operands(block)).filter(|name| !name.is_empty());
        for (index, statement) in self.code.inside(index) {
            let names = match statement.kind {
                Kind::Procedure => {
                    self.interface_body(index, statement, block.kind == Kind::AbstractInterface)
                }
                Kind::ModuleProcedure | Kind::ProcedureDeclaration => {
                    Some(self.code.operands(statement).trim_start_matches(':'))
                }
                Kind::AbsentInclude => {
                    self.scopes.surroundings.lack_include(self.code.whole(statement));
                    Some("?")
                }
                _ => None,
            };
            if let (Some(generic), Some(names)) = (generic, names) {
                self.add_specifics(generic, names);
            }
        }
    }

    fn interface_body(&mut self, index: usize, statement: Statement, is_abstract: bool) -> Option<&'c str> {
        let header = Header::read(self.code.whole(statement))?;
        self.open_procedure(index, &header, true);
        let link = match self.module {
            _ if is_abstract => Link::None,
            Some(module) if header.separate => {
                Link::Symbol(mangling::module_procedure(&module, header.name, self.config))
            }
            _ => Link::External,
        };

        self.has_submodules |= header.separate;
        let mut procedure = self.procedure(&header, link);
        if !header.separate {
            let signature =
                self.signature(&procedure, |_| None).filter(|_| !self.aliases.contains_key(header.name));
            procedure.foreign = Some((signature, self.sites(&header)));
        }

        self.scopes.leave();
        self.add_procedure(header.name, Arc::new(procedure));
        Some(header.name)
    }

    pub fn add_procedure(&mut self, name: &'c str, procedure: Arc<Procedure>) {
        self.scopes.declare(name).meaning = Meaning::Procedure(procedure);
    }

    /// `procedure(interface), attributes :: names`.
    pub fn procedure_declaration(&mut self, operands: &'c str) -> Option<()> {
        let mut cursor = Cursor(operands);
        let interface = cursor.group()?;
        let mut qualities = self.qualities(cursor.before_double_colon().unwrap_or(Cursor("")));
        qualities.attributes |= Attributes::EXTERNAL;
        let model = self.scopes.get(interface.0).and_then(|symbol| match &symbol.meaning {
            Meaning::Procedure(procedure) => Some(Arc::clone(procedure)),
            _ => None,
        });

        let mut rest = interface;
        let result = TypeSpec::read(&mut rest)
            .filter(|_| model.is_none() && rest.is_empty())
            .map(|spec| self.type_of(spec));
        let is_implicit = result.is_some() || interface.is_empty();

        for mut item in cursor.items() {
            let name = item.name()?;
            self.entity(
                name,
                result.as_ref().or((!is_implicit).then_some(&Ty::Unknown)),
                &qualities,
                &mut item,
            );
            match &model {
                Some(model) => {
                    let procedure = self.modelled_on(model, name, qualities.bind);
                    self.add_procedure(name, Arc::new(procedure));
                }
                None if !is_implicit => self.scopes.declare(name).meaning = Meaning::Unknown,
                None => {}
            }
        }
        Some(())
    }

    fn modelled_on(&mut self, model: &Procedure, name: &'c str, bind: Option<&'c str>) -> Procedure {
        let link = match bind.map(|bind| self.label(bind, name)) {
            Some(Label::Given(label)) => Link::Symbol(label),
            Some(Label::Unknown) => Link::None,
            None if model.bind_c => Link::Symbol(Name::from(name)),
            Some(Label::Empty) | None => Link::External,
        };

        let (signature, sites) =
            model.foreign.clone().unwrap_or_else(|| (self.signature(model, |_| None), Sites::default()));
        let sites =
            Sites { result: sites.result, parameters: sites.parameters, ..self.naming_sites(name, bind) };
        Procedure {
            written: self.code.written(name),
            link,
            foreign: Some((signature, sites)),
            premise: self.premise.or(model.premise),
            ..model.clone()
        }
    }

    /// `generic :: name => specifics`.
    pub fn generic_statement(&mut self, operands: &'c str) -> Option<()> {
        let (generic, specifics) = operands.split_once("::")?.1.split_once("=>")?;
        self.add_specifics(generic, specifics);
        Some(())
    }

    fn add_specifics(&mut self, generic: &'c str, names: &'c str) {
        let symbol = self.scopes.declare(generic);
        if matches!(symbol.meaning, Meaning::Object) {
            symbol.meaning = Meaning::Generic(Arc::new(Generic { specifics: Vec::new(), partial: true }));
        }
        self.exposed.extend(names.split(','));
        self.scopes.specifics.extend(names.split(',').map(|specific| (generic, specific)));
    }

    /// Fills the scope's generics in, once the procedures that it contains are declared.
    pub fn complete_generics(&mut self) {
        let mut generics: indexmap::IndexMap<&str, Generic> = indexmap::IndexMap::new();
        for (name, specific) in std::mem::take(&mut self.scopes.specifics) {
            let generic = generics.entry(name).or_default();
            match self.scopes.get(specific).as_ref().map(|symbol| &symbol.meaning) {
                Some(Meaning::Procedure(procedure)) => generic.specifics.push(Arc::clone(procedure)),
                _ => generic.partial = true,
            }
        }

        for (name, generic) in generics {
            let entry = self.scopes.entry(name);
            let derived = entry.symbol.derived.clone();
            let own = Arc::new(Symbol {
                meaning: Meaning::Generic(Arc::new(generic)),
                derived,
                ..Symbol::default()
            });
            entry.symbol = if entry.imported { Symbol::merged(own, &entry.symbol) } else { own };
        }
    }
}
