//! What a new name would mean to a compiler or at run time, though no link would show it.

use forelink_model::{Entity, FilePath, Language, Type};
use forelink_sources::fortran::written::is_intrinsic;

use super::family::Family;
use crate::Analysis;

impl Analysis {
    /// `file` holds a Fortran name that is to change. Both names are in lower case.
    pub(super) fn refuse_fortran_hazard(
        &self,
        family: &Family,
        file: FilePath,
        old: &str,
        new: &str,
    ) -> Result<(), String> {
        let shown = |file: FilePath| file.relative_to(self.root());
        let is_data = family.mentions().any(|it| matches!(it.entity, Some(Entity::Data(_))));
        if !is_data && is_intrinsic(new) {
            return Err(format!(
                "`{new}` is an intrinsic of Fortran, which {} would call instead",
                shown(file)
            ));
        }

        let text = self.lower_case(file);
        let is_function =
            |entity: &Entity| matches!(entity, Entity::Procedure(Some(it)) if it.result != Type::Void);
        if family.mentions().filter_map(|it| it.entity).any(is_function) && may_change_type(&text, old, new) {
            return Err(format!("`{new}` may have another implicit type in {}", shown(file)));
        }

        let uses_modules = text.lines().any(|line| line.trim_start().starts_with("use"));
        for (_, object) in family.scopes.iter().flat_map(|scope| &scope.objects).filter(|_| uses_modules) {
            let may_offer =
                !object.demands.modules_written.is_empty() && self.lower_case(object.source).contains(new);
            let written = may_offer.then(|| self.written_fortran(object.source)).flatten();
            if let Some(module) =
                written.and_then(|it| it.meanings(new).iter().find_map(|meaning| meaning.module))
            {
                return Err(format!("`{new}` already means something else in the module `{module}`"));
            }
        }
        Ok(())
    }

    pub(super) fn refuse_library_name(&self, family: &Family, new: &str) -> Result<(), String> {
        for (scope, mention) in
            family.members.iter().filter(|(_, it)| it.object.language != Language::Fortran)
        {
            let Some(((build, _), step)) = scope.build.as_ref().zip(mention.step) else { continue };
            let Some(compile) = build.plan().step(step).compile() else { continue };
            for (name, _) in &mention.object.library_headers {
                let header = build.toolchain().header(name);
                if header
                    .is_some_and(|header| build.toolchain().declared(new, header, &compile.config).is_some())
                {
                    return Err(format!("`{new}` already means something else in <{name}>"));
                }
            }
        }
        Ok(())
    }

    /// `dlsym`, an alias and ctypes name a symbol in a string. Unbuilt files count too, so this goes by the text.
    pub(super) fn refuse_name_in_string(&self, old: &str) -> Result<(), String> {
        let quoted = format!("\"{old}\"");
        for &file in self.inventory.by_name.values().flatten() {
            let is_python = file.extension() == "py";
            let Some(Ok(text)) = (is_python || Language::of(file).is_some()).then(|| self.files.read(file))
            else {
                continue;
            };
            let text = text.as_str();
            let looks_it_up =
                |line: &str| line.contains(&quoted) && (line.contains("dlsym") || line.contains("alias"));
            let is_named = if is_python {
                text.contains("ctypes") && forelink_queries::words(text).any(|(_, word)| word == old)
            } else {
                text.contains(&quoted) && text.lines().any(looks_it_up)
            };
            if is_named {
                return Err(format!(
                    "{} asks for `{old}` by its name, which would stay",
                    file.relative_to(self.root())
                ));
            }
        }
        Ok(())
    }

    fn lower_case(&self, file: FilePath) -> String {
        self.files.read(file).map(|text| text.as_str().to_ascii_lowercase()).unwrap_or_default()
    }
}

/// By default, names from `i` to `n` are integers. An `implicit` statement may part the letters in any way.
fn may_change_type(text: &str, old: &str, new: &str) -> bool {
    let rules: Vec<_> = text.lines().filter_map(|line| line.trim_start().strip_prefix("implicit")).collect();
    let is_integer = |name: &str| name.starts_with(|first| ('i'..='n').contains(&first));
    if rules.is_empty() {
        return is_integer(old) != is_integer(new);
    }
    old.get(..1) != new.get(..1) && rules.iter().any(|rule| !rule.trim_start().starts_with("none"))
}
