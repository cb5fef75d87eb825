//! The `NAME-config` scripts that installed libraries bring, which print how the library was built.

use forelink_model::FilePath;

use crate::recorder::program_name;
use crate::shell::dispatch::Call;
use crate::shell::run::Shell;
use crate::shell::{Place, Status, has_shell_interpreter};
use crate::traced::Traced;

impl Shell<'_, '_> {
    /// Evaluates the script, without running it. `None` unless that leaves no doubt about its answer.
    pub fn ask_config_script(&mut self, call: Call) -> Option<Status> {
        let is_asked = self.is_probing && self.output.is_some() && call.doubt().is_none();
        if !is_asked || !program_name(call.program()).ends_with("-config") {
            return None;
        }

        let environment = self.scope.environment();
        let toolchain = Some(self.recorder.toolchain).filter(|toolchain| toolchain.is_live())?;
        let path: FilePath = toolchain.which(call.program(), self.lookup(&environment))?;
        let text =
            self.recorder.reader.read(path).ok().filter(|text| has_shell_interpreter(text.as_str()))?;

        // Its words count as the command's own, so that no fix edits an installed file.
        let script = Traced::computed(text.as_str(), call.span);
        let place = Place { folder: self.scope.folder, environment, span: call.span, doubt: None };
        let (output, status) = self.recorder.nested(call.span, |recorder| {
            let mut child = Shell::new(recorder, &place);
            (child.is_probing, child.output) = (true, Some(Traced::default()));
            child.scope.program = Traced::outside(path.as_str());
            child.scope.parameters = call.arguments().to_vec();

            child.run_text(&script, call.span).ok();
            (child.output.unwrap_or_default(), child.status)
        })?;

        if output.doubt().is_some() || status.doubt.is_some() {
            return None;
        }
        self.print(&Traced::computed(output.as_str(), call.span));
        Some(status)
    }
}
