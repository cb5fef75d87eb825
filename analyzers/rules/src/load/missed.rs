//! Why the loader misses a library, and what would mend that.

use forelink_linker::{Found, Unfound};
use forelink_model::{Edit, Link, Name, Origin, Remedy, Request, Span, Vendor, Withheld, Word};

use super::not_found::{RULE, VARIABLE};
use super::runs::Started;
use crate::Context;
use crate::certainty::{Caveat, Claim, Evidence, Harm};

const USERS_SHELL: Caveat = Caveat::unmodelled("whoever starts it may have set LD_LIBRARY_PATH");

pub(super) struct Missed<'a> {
    pub context: &'a Context<'a>,
    pub started: &'a Started<'a>,
    pub unfound: &'a Unfound,
    /// The link whose output needs the library.
    pub link: &'a Link,
}

impl Missed<'_> {
    /// The first cause that fits. `module` is the one that the build takes the library from.
    pub fn explain(&self, run_path: &[&Word], module: Option<&Word>) -> Option<Claim> {
        if let Some(claim) = self.unwritten_soname() {
            return Some(claim);
        }
        if let Some(span) = run_path.iter().find_map(|list| swallowed_origin(list)) {
            return Some(self.lost_origin(span));
        }
        if let Some(module) = module {
            return Some(self.unloaded_module(module));
        }
        if self.unfound.name.contains('/') {
            return Some(self.named_by_path());
        }
        match &self.link.loading.withheld {
            Some(withheld) => Some(self.withheld_run_path(withheld)),
            None => self.no_run_path(),
        }
    }

    fn claim(&self, span: Span, why: &str) -> Claim {
        let (program, name) = (self.started.program.file_name(), self.unfound.name);
        let harm = if self.started.is_part_of_build { Harm::StopsBuild } else { Harm::Misbehaves };
        let mut claim = Claim::new(
            &RULE,
            harm,
            name,
            span,
            format!("{program} will not find {name} when it starts: {why}"),
        )
        .rests_on(Evidence::Lacks(self.unfound.needer, &["-Wl,-rpath", "-Xlinker"]))
        .toolchain_says(format!(
            "error while loading shared libraries: {name}: cannot open shared object file"
        ));
        if !self.started.is_part_of_build {
            claim = claim.rests_on(Evidence::Unless(&USERS_SHELL));
        }
        self.started.support(claim)
    }

    fn user(&self) -> String {
        self.context.title(self.unfound.needer)
    }

    fn input_span(&self) -> Span {
        self.context.input_span(self.unfound.needer, self.unfound.input)
    }

    /// The library has a soname under which it is nowhere.
    fn unwritten_soname(&self) -> Option<Claim> {
        let (context, &Unfound { name, file, .. }) = (self.context, self.unfound);
        let Found::Shared(maker) = self.unfound.library else { return None };
        let word = context.plan.step(maker).link()?.loading.soname?.1?;
        let path = file.parent().join(name);
        if context.plan.placed.iter().any(|placed| placed.file_name() == name) || context.files.is_file(path)
        {
            return None;
        }

        let why =
            format!("that is the soname of {}, and nothing makes a file of that name", file.file_name());
        let claim = self.claim(context.plan.step(maker).command.span_of(word), &why);
        Some(claim.note(format!(
            "add `ln -sf {} {}` after the link",
            file.file_name(),
            context.show(maker, path)
        )))
    }

    fn lost_origin(&self, span: Span) -> Claim {
        let mut claim =
            self.claim(span, "`$ORIGIN` in its rpath is taken for a variable, and never reaches the linker");
        for escape in ["$", "\\$", "\\"] {
            let edit = Request::Edit(Edit::before(span, escape));
            claim = claim.remedy(Remedy::risky("Keep $ORIGIN as it stands", vec![edit]));
        }
        claim
    }

    fn unloaded_module(&self, module: &Word) -> Claim {
        let why = format!("the build takes it from the module {}, which is not loaded here", module.text);
        let remedies = Vec::from_iter(loading(self.context, self.started, module));
        Claim { remedies, ..self.claim(self.started.span, &why) }
    }

    fn named_by_path(&self) -> Claim {
        let why =
            format!("it has no soname, so {} looks for it by that path from the working folder", self.user());
        self.claim(self.input_span(), &why)
            .note(format!("link it with -Wl,-soname,{}", self.unfound.file.file_name()))
    }

    fn withheld_run_path(&self, &Withheld { setting, span, advice }: &Withheld) -> Claim {
        let why = format!("under {setting}, {} has no rpath to the library's folder", self.user());
        let claim = self.claim(span.unwrap_or(self.input_span()), &why);
        claim.note(format!("{advice}, or start the program with the folder in {VARIABLE}"))
    }

    fn no_run_path(&self) -> Option<Claim> {
        let (context, needer, user) = (self.context, self.unfound.needer, self.user());
        let program = context.plan.step(self.started.link).link()?;
        let why = if needer != self.started.link && !program.loading.run_path.is_empty() {
            format!(
                "{user} needs it and has no rpath to it, and the program's RUNPATH does not serve a library"
            )
        } else {
            let folder = context.show(needer, self.unfound.file.parent());
            format!("{user} has no rpath to {folder}, and {VARIABLE} does not name it")
        };

        let folder = self.run_path_to_library()?;
        let words = match self.link.driver.vendor {
            Vendor::Nvcc => vec!["-Xlinker".to_owned(), format!("-rpath={folder}")],
            _ => vec![format!("-Wl,-rpath,{folder}")],
        };
        let requests = vec![Request::AddFlags { step: needer, words }];
        Some(
            self.claim(self.input_span(), &why)
                .remedy(Remedy::safe(format!("Give {user} the rpath {folder}"), requests)),
        )
    }

    /// From `$ORIGIN`, unless the library is installed.
    fn run_path_to_library(&self) -> Option<String> {
        let (needer, file) = (self.context.plan.step(self.unfound.needer), self.unfound.file);
        if self.unfound.library.library().is_some()
            && !self.context.toolchain.is_projects(file, needer.command.folder)
        {
            return Some(file.parent().to_string());
        }
        let way = file.parent().relative_to(needer.output?.parent());
        Some(if way == "." { "$ORIGIN".to_owned() } else { format!("$ORIGIN/{way}") })
    }
}

/// Make reads `$ORIGIN` as `$(O)RIGIN`.
pub(super) fn is_origin(variable: Name) -> bool {
    variable == "O" || variable == "ORIGIN"
}

/// Where make or the shell has taken `$ORIGIN` for a variable.
pub(super) fn swallowed_origin(word: &Word) -> Option<Span> {
    word.pieces.iter().find_map(|piece| match piece.origin {
        Origin::Unset(name, span) if is_origin(name) => Some(span),
        _ => None,
    })
}

/// After the last module that the job loads or, where there is none, on the line before the program.
fn loading(context: &Context, started: &Started, module: &Word) -> Option<Remedy> {
    // Where the job loads it in some branch, its author has a reason.
    if context.files.read(started.span.file).ok()?.as_str().contains(module.as_str()) {
        return None;
    }

    let last = started.command.environment.modules.last().and_then(Word::span);
    let edit = match last.filter(|span| span.file == started.span.file) {
        Some(span) => Edit::after(span, format!(" {}", module.text)),
        None => {
            let line =
                context.files.read(started.span.file).ok()?.line_around(started.command.span.start as usize);
            Edit::before(Span::at(started.span.file, line.start), format!("module load {}\n", module.text))
        }
    };
    Some(Remedy::risky(format!("Load {}, as the build does", module.text), vec![Request::Edit(edit)]))
}
