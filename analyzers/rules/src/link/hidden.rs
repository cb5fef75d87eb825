use forelink_linker::{Found, Supplier};
use forelink_model::{Aspect, Certainty, Definition, Edit, Language, Remedy, Request, Rule, Span, StepId};

use super::chain::Site;
use super::version_script::VersionScript;
use crate::Context;
use crate::certainty::{Claim, Evidence, Harm};
use crate::wording::{grouped, quoted};

pub(super) static RULE: Rule = Rule {
    name: "link/hidden-symbol",
    summary: "A shared library defines a symbol and does not export it",
    explanation: "Under `-fvisibility=hidden` a library exports only what is marked with default visibility. With a \
version script it exports only what the script lists as global. Anything else can be neither linked to nor looked up \
with `dlsym`, though `nm` shows it.\n\nThe fix marks the definition, or lists it in the script.",
    toolchain_says: &["undefined reference to `…'", "hidden symbol `…' in … is referenced by DSO"],
    wrong: "--- build.sh
gcc -shared -fPIC -fvisibility=hidden grid.c -o libgrid.so
gcc main.c -L. -lgrid -Wl,-rpath,. -o flow
--- grid.c
int cells(void) { return 8; }
--- main.c
int cells(void);
int main(void) { return cells(); }
",
    right: "--- grid.c
__attribute__((visibility(\"default\"))) int cells(void) { return 8; }
",
};

/// Why a shared library does not export one of its definitions.
pub(crate) struct Hiding<'a> {
    step: StepId,
    pub definition: &'a Definition,
    /// The library's link and the `local:` that hides it, where a version script does.
    script: Option<(StepId, VersionScript)>,
}

impl<'a> Hiding<'a> {
    /// `None` where `library` exports what this supplier defines.
    pub fn of(context: &Context<'a>, library: StepId, supplier: &Supplier) -> Option<Self> {
        let &Supplier::Object { definition: index, .. } = supplier else { return None };
        let (step, definition) = supplier.definition(context.objects)?;
        if context.objects.get(step)?.hidden.contains(&index) {
            return Some(Self { step, definition, script: None });
        }

        let [(file, _)] = context.plan.step(library).link()?.version_scripts[..] else { return None };
        let script = VersionScript::read(file, context.files)?;
        script.hides(definition.symbol).then_some(Self { step, definition, script: Some((library, script)) })
    }

    /// Completes "defines it, but".
    pub fn reason(&self, context: &Context) -> String {
        match &self.script {
            Some((_, script)) => {
                format!("the version script {} makes it local", script.local.file.file_name())
            }
            None if self.is_by_flag(context) => {
                format!("{} is compiled with -fvisibility=hidden", context.title(self.step))
            }
            None => "gives it hidden visibility".to_owned(),
        }
    }

    fn is_by_flag(&self, context: &Context) -> bool {
        context.plan.step(self.step).compile().is_some_and(|compile| compile.config.hidden_visibility)
    }

    /// Adds the evidence, the places and the fix.
    pub fn support(&self, context: &Context, claim: Claim) -> Claim {
        let claim = claim
            .rests_on(Evidence::definition(self.step, self.definition))
            .related(self.definition.span, format!("`{}` is defined here", self.definition.written));
        let mut claim = match &self.script {
            Some((library, script)) => {
                claim.rests_on(Evidence::Step(*library)).related(script.local, "made local here")
            }
            None => claim.rests_on(Evidence::Flags(self.step, Aspect::Pic)),
        };

        let title = format!("Export `{}`", self.definition.written);
        claim
            .remedies
            .extend(self.exporting(context).map(|edit| Remedy::risky(title, vec![Request::Edit(edit)])));
        claim
    }

    fn exporting(&self, context: &Context) -> Option<Edit> {
        if let Some((_, script)) = &self.script {
            return script.listing(self.definition.symbol, context.files);
        }

        let header = self.definition.sites.as_ref()?.header?;
        if context.objects.get(self.step)?.language == Language::Fortran || !self.is_by_flag(context) {
            return None;
        }
        let text = context.files.read(header.file).ok()?;
        let linkage = if text.slice(header).starts_with("extern \"C\" ") { "extern \"C\" ".len() } else { 0 };
        let place = Span::at(header.file, header.start as usize + linkage);
        Some(Edit::before(place, "__attribute__((visibility(\"default\"))) "))
    }
}

pub(super) fn check(site: &Site, claims: &mut Vec<Claim>) {
    let context = site.context;
    if site.link.shared
        || site.link.ignores_undefined
        || !site.outcome.shared_libraries().any(|it| may_hide(context, it))
    {
        return;
    }

    let mut unreachable = Vec::new();
    for user in site.outcome.objects() {
        let references = context.objects.get(user).into_iter().flat_map(|object| &object.references);
        for reference in references.filter(|it| it.certainty == Certainty::Certain && !it.weak) {
            let Some(supply) = site.outcome.supply(context.linker, reference.symbol) else { continue };
            let Some(input) = supply.input.filter(|_| supply.certainty == Certainty::Certain) else {
                continue;
            };
            let inputs = context.linker.inputs(site.step);
            let Found::Shared(library) = inputs[input] else { continue };

            // ld would go on to a later library that exports it.
            let has_other = || {
                inputs.iter().skip(input + 1).any(|it| context.linker.offer(it, reference.symbol).is_some())
            };
            if let Some(hiding) = Hiding::of(context, library, &supply.supplier).filter(|_| !has_other()) {
                unreachable.push((library, user, reference, hiding));
            }
        }
    }

    for (_, group) in grouped(unreachable, |(_, _, reference, _)| reference.symbol) {
        let (library, user, reference, hiding) = &group[0];
        let message = format!(
            "{} uses {}, which {} defines, but {}",
            context.title(*user),
            quoted([reference.written]),
            context.title(*library),
            hiding.reason(context)
        );
        let absent = Evidence::Absent {
            link: site.step,
            symbol: reference.symbol,
            sought: crate::certainty::Sought::Nearby,
        };
        let claim = Claim::new(&RULE, Harm::StopsBuild, reference.symbol.name, reference.span, message)
            .rests_on(Evidence::reference(*user, reference))
            .rests_on(absent)
            .toolchain_says(format!("undefined reference to `{}'", reference.symbol));
        claims.push(hiding.support(context, claim));
    }
}

fn may_hide(context: &Context, library: StepId) -> bool {
    let has_script = context.plan.step(library).link().is_some_and(|link| !link.version_scripts.is_empty());
    let mut objects = context.linker.host(library).into_iter().flat_map(|outcome| outcome.objects());
    has_script
        || objects.any(|step| context.objects.get(step).is_some_and(|object| !object.hidden.is_empty()))
}
