//! The two ends of a call or of a shared variable.

use forelink_model::Vendor;
use std::sync::Arc;

use forelink_model::{
    Certainty, Declaration, Definition, Entity, FilePath, FortranConfig, Language, MpiFamily, Name, Object,
    ParameterSite, Reader, Reference, Role, Signature, Sites, SourceConfig, Span, StepId, Symbol, names,
};
use forelink_toolchain::Prototype;

use crate::Context;
use crate::certainty::Evidence;

/// Longer source text is cut short in messages.
const MAX_QUOTED_CHARACTERS: usize = 56;

/// An object, with the step and flags that made it where a build did.
#[derive(Clone, Copy)]
pub struct Home<'a> {
    pub object: &'a Object,
    pub step: Option<StepId>,
    pub config: Option<&'a SourceConfig>,
}

#[derive(Clone)]
pub struct Side<'a> {
    /// `None` for a library.
    pub home: Option<Home<'a>>,
    pub language: Language,
    pub symbol: Symbol,
    pub written: Name,
    pub span: Option<Span>,
    pub other_uses: &'a [Span],
    pub entity: Entity,
    pub sites: Option<&'a Sites>,
    pub certainty: Certainty,
    pub premise: Option<Name>,
    pub prototype: Option<Arc<Prototype>>,
}

/// For data, the caller is the side that does not hold the definition.
#[derive(Clone)]
pub struct Pair<'a> {
    pub caller: Side<'a>,
    pub callee: Side<'a>,
    /// False for an interface or prototype that nothing is known to call.
    pub is_called: bool,
}

impl<'a> Home<'a> {
    pub fn of(context: &Context<'a>, step: StepId) -> Option<Self> {
        let config = context.plan.step(step).compile().map(|compile| &*compile.config);
        Some(Self { object: context.objects.get(step)?, step: Some(step), config })
    }

    pub fn is_fortran(self) -> bool {
        self.object.language == Language::Fortran
    }

    fn side(
        self,
        symbol: Symbol,
        written: Name,
        span: Span,
        entity: &Entity,
        sites: Option<&'a Sites>,
    ) -> Side<'a> {
        Side {
            home: Some(self),
            language: self.object.language,
            symbol,
            written,
            span: Some(span),
            other_uses: &[],
            entity: entity.clone(),
            sites,
            certainty: Certainty::Certain,
            premise: None,
            prototype: None,
        }
    }

    pub fn definition(self, it: &'a Definition) -> Side<'a> {
        Side {
            certainty: it.certainty,
            premise: it.premise,
            ..self.side(it.symbol, it.written, it.span, &it.entity, it.sites.as_deref())
        }
    }

    pub fn reference(self, it: &'a Reference) -> Side<'a> {
        let side = self.side(it.symbol, it.written, it.span, &it.entity, it.sites.as_deref());
        Side { certainty: it.certainty, premise: it.premise, other_uses: &it.other_uses, ..side }
    }

    pub fn declaration(self, it: &'a Declaration) -> Side<'a> {
        Side {
            premise: it.premise,
            ..self.side(it.symbol, it.written, it.span, &it.entity, it.sites.as_deref())
        }
    }
}

impl<'a> Side<'a> {
    pub fn library(symbol: Name, prototype: Option<Prototype>) -> Self {
        Self {
            home: None,
            language: prototype.as_ref().map_or(Language::C, |prototype| prototype.language),
            symbol: Symbol::plain(symbol),
            written: symbol,
            span: None,
            other_uses: &[],
            entity: Entity::Procedure(prototype.as_ref().map(|prototype| Arc::clone(&prototype.signature))),
            sites: None,
            certainty: Certainty::Certain,
            premise: None,
            prototype: prototype.map(Arc::new),
        }
    }

    pub fn is_fortran(&self) -> bool {
        self.language == Language::Fortran
    }

    /// That its source says this. A library's side rests on nothing.
    pub(crate) fn evidence(&self) -> Option<Evidence> {
        let home = self.home?;
        if let Some(step) = home.step {
            return Some(Evidence::Fact { step, certainty: Certainty::Certain, premise: self.premise });
        }

        let premise = self.premise?;
        let spot = home.object.blind_spots.iter().find(|spot| spot.gap.subject == premise)?;
        Some(Evidence::Assumption(spot.gap.clone()))
    }

    /// What messages call this side.
    pub fn title(&self) -> &'static str {
        match self.language {
            _ if self.home.is_none() => "the library",
            Language::C => "C",
            Language::Cxx => "C++",
            Language::Cuda => "CUDA",
            Language::Hip => "HIP",
            Language::Fortran => "Fortran",
        }
    }

    pub fn file_name(&self) -> &'static str {
        self.home.map_or("the library", |home| home.object.source.file_name())
    }

    /// The name of the file that holds its parameters: a header or a module, or else its own.
    pub fn declaring_file(&self) -> &'static str {
        let first = self.sites.and_then(|sites| sites.parameters.first()).map(|site| site.span);
        first.or(self.name_span()).map_or(self.file_name(), |span| span.file.file_name())
    }

    pub fn signature(&self) -> Option<&Arc<Signature>> {
        match &self.entity {
            Entity::Procedure(signature) | Entity::Kernel(signature) => signature.as_ref(),
            Entity::Data(_) => None,
        }
    }

    pub fn has_bind(&self) -> bool {
        self.sites.is_some_and(|sites| sites.bind.is_some())
    }

    /// A Fortran call without an interface has arguments in place of dummies.
    pub fn is_bare_call(&self) -> bool {
        self.is_fortran()
            && self.sites.is_some_and(|sites| {
                sites.parameters.iter().all(|site| site.name.is_empty()) && sites.header.is_none()
            })
    }

    pub fn step(&self) -> Option<StepId> {
        self.home?.step
    }

    pub fn config(&self) -> Option<&'a SourceConfig> {
        self.home?.config
    }

    pub fn is_fixed_form(&self) -> bool {
        let source = self.home.map_or(FilePath::new("/"), |home| home.object.source);
        self.config().map_or(&FortranConfig::default(), |config| &config.fortran).is_fixed_form(source)
    }

    /// The declared name or, failing that, the first use.
    pub fn name_span(&self) -> Option<Span> {
        self.sites.and_then(|sites| sites.name).or(self.span)
    }

    /// The place among the explicit parameters of the one that is passed at `index`.
    pub fn explicit_index(&self, index: usize) -> Option<usize> {
        let parameters = &self.signature()?.parameters;
        (parameters.get(index)?.role == Role::Explicit).then_some(())?;
        Some(parameters.iter().take(index).filter(|parameter| parameter.role == Role::Explicit).count())
    }

    pub fn parameter_site(&self, index: usize) -> Option<&'a ParameterSite> {
        self.sites?.parameters.get(self.explicit_index(index)?)
    }

    /// The parameter that is passed at `index`, as its author wrote it.
    pub fn parameter_text(&self, index: usize, files: &Reader) -> Option<String> {
        let parameter = self.signature()?.parameters.get(index)?;
        let listed = || self.prototype.as_ref()?.parameters.get(self.explicit_index(index)?);
        Some(match (parameter.role, self.parameter_site(index), listed()) {
            (Role::HiddenLength { .. }, ..) => "(hidden length)".to_owned(),
            (Role::HiddenPresence, ..) => "(hidden presence flag)".to_owned(),
            (Role::HiddenResult, ..) => "(hidden result)".to_owned(),
            (_, Some(site), _) => excerpt(files, site.span),
            (_, _, Some((ty, name))) => format!("{ty} {name}").replace("* ", "*").trim().to_owned(),
            _ => parameter.ty.to_string(),
        })
    }
}

impl<'a> Pair<'a> {
    pub fn fortran(&self) -> &Side<'a> {
        if self.caller.is_fortran() { &self.caller } else { &self.callee }
    }

    pub fn foreign(&self) -> &Side<'a> {
        if self.caller.is_fortran() { &self.callee } else { &self.caller }
    }

    pub fn is_surely_called(&self) -> bool {
        let is_sure = |side: &Side| side.certainty == Certainty::Certain && side.premise.is_none();
        self.is_called && is_sure(&self.caller) && is_sure(&self.callee)
    }

    /// gcc finds gfortran's header unasked, and any other only through a folder of that vendor's.
    pub fn has_other_descriptors(&self) -> bool {
        let (Some(fortran), Some(foreign)) = (self.fortran().config(), self.foreign().config()) else {
            return false;
        };
        let is_other =
            !matches!(fortran.vendor, Vendor::Gnu | Vendor::Unknown) && foreign.vendor == Vendor::Gnu;
        // A wrapper may start the same vendor's compilers for both on the build machine.
        is_other && foreign.include_folders.is_empty() && !foreign.has_unknown_flags && foreign.mpi.is_none()
    }

    pub fn mpi(&self) -> Option<MpiFamily> {
        [self.foreign(), self.fortran()].into_iter().find_map(|side| side.config()?.mpi.as_ref()?.family)
    }

    /// "`solve`", or "`solve` (bound to `dsolve`)" where the name alone would not lead to the symbol.
    pub fn subject(&self) -> String {
        let (written, symbol) = (self.caller.written, self.callee.symbol.name);
        match names::folded(&written) == names::folded(&symbol) {
            true => format!("`{written}`"),
            false => format!("`{written}` (bound to `{symbol}`)"),
        }
    }

    /// "argument 3 (`stride`)".
    pub fn argument(&self, index: usize) -> String {
        let sides = [self.fortran(), self.foreign()];
        let names = sides.into_iter().filter_map(|side| side.parameter_site(index)).map(|site| site.name);
        let listed =
            self.callee.prototype.iter().filter_map(|prototype| Some(prototype.parameters.get(index)?.1));
        let place = self.fortran().explicit_index(index).unwrap_or(index) + 1;
        match names.chain(listed).find(|name| !name.is_empty()) {
            Some(name) => format!("argument {place} (`{name}`)"),
            None => format!("argument {place}"),
        }
    }
}

pub fn text_at(files: &Reader, span: Span) -> String {
    files.read(span.file).map(|text| text.slice(span).to_owned()).unwrap_or_default()
}

/// Source text on one short line.
pub fn excerpt(files: &Reader, span: Span) -> String {
    let text = text_at(files, span);
    let line = text.split_whitespace().filter(|&word| word != "&").collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(MAX_QUOTED_CHARACTERS) {
        Some((end, _)) => format!("{}…", line.get(..end).unwrap_or_default()),
        None => line,
    }
}
