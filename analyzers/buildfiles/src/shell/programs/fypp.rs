//! `fypp`, as a recipe or a custom command runs it.

use forelink_model::{Gap, GapKind, Origin, ReadError, Span};

use crate::fypp::{self, Invocation};
use crate::shell::Status;
use crate::shell::dispatch::Call;
use crate::shell::run::Shell;
use crate::traced::Traced;

impl Shell<'_, '_> {
    /// `None` for any other command, and where the arguments or the input are unknown.
    pub fn fypp(&mut self, call: Call) -> Option<Status> {
        let skipped = fypp::program_words(call.words.iter().map(Traced::as_str))?;
        let command = self.command(call);
        let run = Invocation::parse(
            &[&command.words[skipped..], &command.passed_over].concat(),
            self.scope.folder,
        )?;

        let of_file = run.input.map(|path| self.recorder.read(path)).transpose().ok()?;
        let piped = self.input.clone().filter(|text| text.unknown_gap().is_none());
        let template = of_file.as_ref().map(|text| text.as_str()).or(piped.as_ref().map(Traced::as_str))?;
        if let Some((input, output)) = run.input.zip(run.output).filter(|_| fypp::is_plain(template)) {
            // Findings then land in the file that the author edits.
            self.recorder.copy(input, output, call.span);
            return Some(Status::SUCCESS);
        }

        let piped_from = piped.as_ref().and_then(|text| match text.runs() {
            [whole] if matches!(whole.origin, Origin::Written(span) if span.start == 0) => text.span_of(0..0),
            _ => None,
        });
        let text = run.run(template, piped_from.map(|span| span.file), &|path| self.recorder.read(path));
        let text = text.map(|text| self.in_users_files(text, call.span)).map_err(|reason| {
            let name = run.input.map_or("its input", |input| input.file_name());
            let gap = Gap::new(
                GapKind::NotEvaluated,
                name,
                call.span,
                format!("fypp's work on {name} is unknown: {reason}"),
            );
            gap.settled_by("build once, to supply what it writes").likely().shared()
        });
        match (run.output, text) {
            (Some(path), Ok(text)) => self.recorder.generate_from_template(path, &text, call.span),
            (Some(path), Err(gap)) => {
                self.recorder.generate(path, Err(ReadError::Ungenerated(gap)), call.span)
            }
            (None, Ok(text)) => {
                self.print_source(&text);
                self.is_from_template = true;
            }
            (None, Err(gap)) => self.print_source(&Traced::unknown("fypp", gap)),
        }
        Some(Status::SUCCESS)
    }

    /// A template that the build itself has written is no place to show.
    fn in_users_files(&self, text: Traced, command: Span) -> Traced {
        let mut files: Vec<_> =
            text.runs().iter().filter_map(|run| Some(run.to_piece().span()?.file)).collect();
        files.dedup();
        let is_users = |file| !self.recorder.is_written(file) && self.recorder.reader.is_file(file);
        if files.into_iter().all(is_users) { text } else { Traced::computed(text.as_str(), command) }
    }

    /// Unlike what a script prints in a loop, this is bounded by the templates, and counts as no work.
    fn print_source(&mut self, text: &Traced) {
        self.output.iter_mut().for_each(|output| output.push(text));
    }
}
