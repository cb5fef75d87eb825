//! Brings a target up to date, as make would in a clean tree.

use std::rc::Rc;

use forelink_model::{Doubt, FileKind, FilePath, Gap, GapKind, Language, Name, Origin, TaskId, shape_of};
use rustc_hash::FxHashMap;

use super::Make;
use super::automatic::Automatic;
use super::notes::Moment;
use super::recipe::Remembered;
use super::rules::{Prerequisite, Prerequisites, Rule, split_member};
use super::stop::{Outcome, STEP_COST};
use super::variables::{Scope, Table};
use crate::traced::Traced;

/// What an earlier build may have left, whatever is in it.
const PRODUCT_SUFFIXES: [&str; 7] = ["o", "a", "so", "lo", "la", "ptx", "mod"];

const HEADER_SUFFIXES: [&str; 6] = ["h", "hh", "hpp", "hxx", "cuh", "inc"];

/// A target, and a hash of the targets whose variables it sees.
pub(super) type Context = (Name, u64);

#[derive(Clone, Copy, Default)]
pub(super) struct Updated {
    changed: Moment,
    /// Where `vpath` found it.
    found: Option<Name>,
    /// It is a source or object that is not there and cannot be made, or it is made from nothing else.
    is_absent: bool,
    /// What has finished once it is up to date.
    task: Option<TaskId>,
}

#[derive(Default)]
pub(super) struct Progress {
    /// The targets that the current goal has reached.
    pub updated: FxHashMap<Name, Updated>,
    /// Those of the default goal, whose files every later goal can see.
    pub settled: FxHashMap<Context, Updated>,
    pub is_default_goal: bool,
    /// What each recipe did, by its target and the number of its rule.
    pub recipes: FxHashMap<(Context, usize), Remembered>,
    /// Set once a recipe of the current goal has failed.
    pub failure: Option<Doubt>,
    /// Make would stop at the first file that it cannot make, so one gap stands for all.
    has_reported_absence: bool,
    /// How many such files were met.
    pub absences: usize,
    /// The target whose prerequisites are being brought up to date.
    pub needed_by: Option<Name>,
}

/// The prerequisites of a rule, once they are up to date.
struct Prepared {
    automatic: Automatic,
    /// When the newest changed.
    changed: Moment,
    /// Nothing is there for the recipe to work on, as in a makefile that is kept apart from its sources.
    is_futile: bool,
    /// What the recipe waits for.
    after: Vec<TaskId>,
}

fn is_source_or_header(path: FilePath) -> bool {
    Language::of(path).is_some() || HEADER_SUFFIXES.contains(&path.extension())
}

impl Make<'_, '_> {
    pub(super) fn update(&mut self, wanted: &Prerequisite) -> Outcome<Updated> {
        if let Some(&updated) = self.progress.updated.get(&wanted.name) {
            return Ok(updated);
        }
        // Make drops a circular dependency, and so does this entry.
        self.progress.updated.insert(wanted.name, Updated::default());
        self.spend(STEP_COST)?;
        let outer = (self.variables.scope.clone(), self.variables.target.replace(wanted.name), self.at);
        let updated = self.deeper(|make| make.update_in_scope(wanted));
        (self.variables.scope, self.variables.target, self.at) = outer;
        self.progress.updated.insert(wanted.name, *updated.as_ref().unwrap_or(&Updated::default()));
        updated
    }

    fn update_in_scope(&mut self, wanted: &Prerequisite) -> Outcome<Updated> {
        let name = wanted.name;
        self.at = self.rules.targets.get(&name).and_then(|target| target.header).unwrap_or(self.at);
        self.enter_scope(name)?;
        let owners: Vec<_> = self.variables.scopes().map(|scope| scope.owner).collect();
        let context = (name, shape_of(&owners));
        let settled =
            self.progress.settled.get(&context).filter(|_| !self.recorder.notes.make.session.goal_reuses);

        if let Some(&updated) = settled.filter(|_| self.kind_of(&name).is_some()) {
            return Ok(updated);
        }

        let updated = self.update_file(wanted, context)?;
        if self.progress.is_default_goal {
            self.progress.settled.insert(context, updated);
        }
        Ok(updated)
    }

    fn enter_scope(&mut self, name: Name) -> Outcome<()> {
        let stems = self
            .rules
            .pattern_settings
            .iter()
            .filter_map(|(pattern, setting)| Some((pattern.stem(&name)?, setting)));
        let mut settings: Vec<_> = stems.map(|(stem, setting)| (stem.len(), setting.clone())).collect();
        settings.sort_by_key(|(stem, _)| std::cmp::Reverse(*stem));
        let mut of_patterns = Table::default();

        for (_, setting) in &settings {
            self.assign_within(&mut of_patterns, setting)?;
        }

        let own = self.rules.targets.get(&name).map(|target| target.variables.clone()).unwrap_or_default();
        for variables in [of_patterns, own].into_iter().filter(|table| !table.is_empty()) {
            let outer = self.variables.scope.take();
            self.variables.scope = Some(Rc::new(Scope { owner: name, variables, outer }));
        }
        Ok(())
    }

    pub(super) fn can_make(&mut self, wanted: &Prerequisite) -> Outcome<bool> {
        let is_stated = self.rules.targets.get(&wanted.name).is_some_and(|target| !target.rules.is_empty());
        Ok(is_stated || self.implicit_rule(wanted)?.is_some())
    }

    fn update_file(&mut self, wanted: &Prerequisite, context: Context) -> Outcome<Updated> {
        let name = wanted.name;
        let stated = self.rules.targets.get(&name);
        let (mut rules, is_phony) =
            stated.map(|target| (target.rules.clone(), target.is_phony)).unwrap_or_default();
        let found = if is_phony || self.kind_of(&name).is_some() { None } else { self.find_elsewhere(&name) };
        let has_recipe = rules.iter().any(|rule| rule.recipe.is_some());
        if let Some(other) = found.filter(|other| !has_recipe && self.rules.targets.contains_key(other)) {
            let updated = self.update(&Prerequisite::new(Traced::outside(other.as_str()), None))?;
            return Ok(Updated { found, ..updated });
        }

        let existing = if is_phony { None } else { self.age_of(self.path_of(&found.unwrap_or(name))) };
        // A file that the project holds is current, so it is no use to look for a rule that would remake it.
        if !is_phony && !has_recipe && (existing != Some(0) || !rules.is_empty()) {
            self.add_implicit_rule(wanted, &mut rules, existing.is_some())?;
        }
        if rules.is_empty() && !is_phony {
            if existing.is_none() && self.is_compiled_and_absent(wanted) {
                if let found @ Some(_) = self.note_absent(wanted)? {
                    return Ok(Updated { found, ..Updated::default() });
                }
                self.report_no_rule(wanted);
            }
            let is_absent = existing.is_none() && self.is_surely_absent(wanted);
            return Ok(Updated { changed: existing.unwrap_or(0), found, is_absent, task: None });
        }
        let updated = self.follow_rules(wanted, &rules, context, existing)?;
        Ok(Updated { found: found.filter(|_| Some(updated.changed) == existing), ..updated })
    }

    /// Runs the recipes that are due, for a target that dates from `existing`.
    fn follow_rules(
        &mut self,
        wanted: &Prerequisite,
        rules: &[Rule],
        context: Context,
        existing: Option<Moment>,
    ) -> Outcome<Updated> {
        let path = self.path_of(&wanted.name);
        self.recorder.notes.make.session.reached.insert(path);
        let (mut has_run, mut newest, mut is_absent) = (false, 0, false);

        let mut task = self.started_after;
        for (index, rule) in rules.iter().enumerate() {
            let Prepared { automatic, changed, is_futile, after } =
                self.update_prerequisites(wanted, rule)?;
            self.recorder.order_doubt = self.doubt_about_order(&automatic);
            self.recorder.finished = self.recorder.join(task.into_iter().chain(after).collect());

            (newest, is_absent) = (newest.max(changed), is_futile);
            let is_unconditional =
                rules.len() > 1 && automatic.normal.is_empty() || self.invocation.always_makes;
            let is_due = is_unconditional || existing.is_none_or(|age| changed > age);
            if let Some(recipe) = rule.recipe.as_ref().filter(|_| is_due && !is_futile) {
                self.run_recipe(rule, recipe, automatic, (context, index))?;
                has_run = true;
            }
            task = self.recorder.finished;
        }
        self.offer_as_goal(wanted.name, task);

        let changed = match existing {
            Some(changed) if !has_run => changed,
            // A module is written along with its object, and the recorder does not follow it.
            _ if path.extension() == "mod" => newest,
            _ => self.stamp(path),
        };

        let is_unmade = path.extension() == "o" && self.is_surely_absent(wanted);
        let updated = Updated {
            changed,
            found: None,
            is_absent: !has_run && existing.is_none() && (is_absent || is_unmade),
            task,
        };

        for &sibling in rules.iter().flat_map(|rule| rule.group.iter()).filter(|_| has_run) {
            self.progress.updated.insert(sibling, updated);
            let path = self.path_of(&sibling);
            self.recorder.notes.make.session.reached.insert(path);
        }
        Ok(updated)
    }

    /// Why a target may have more prerequisites than those that were seen.
    fn doubt_about_order(&self, automatic: &Automatic) -> Option<Doubt> {
        let needed = automatic.normal.iter().map(|prerequisite| &prerequisite.text);
        let mut runs = needed.chain([&automatic.passed_over]).flat_map(Traced::runs);
        let unread = self.rules.unseen_rules.as_ref().or(self.unread_fragment.as_ref());
        runs.find_map(|run| run.doubt.clone()).or(unread.cloned())
    }

    /// A user may name any target of the top makefile, though hardly an object.
    fn offer_as_goal(&mut self, target: Name, task: Option<TaskId>) {
        let is_product = PRODUCT_SUFFIXES.contains(&self.path_of(&target).extension());
        if let Some(task) = task.filter(|_| self.invocation.level == 0 && !is_product) {
            self.recorder.add_goal(target, task);
        }
    }

    /// A header, or an archive that is not there: nothing that a recipe could be checked on by itself.
    fn is_accessory(&self, name: Name) -> bool {
        let path = self.path_of(&name);
        HEADER_SUFFIXES.contains(&path.extension())
            || path.extension() == "a" && self.recorder.kind(path).is_none()
    }

    fn is_surely_absent(&self, wanted: &Prerequisite) -> bool {
        let path = self.path_of(&wanted.name);
        let may_exist = self.recorder.kind(path).is_some()
            || self.recorder.reader.is_file(path)
            || self.recorder.may_be_written(path).is_some();
        let is_sure = self.missing_settings.is_none() && wanted.text.doubt().is_none();
        (is_source_or_header(path) || path.extension() == "o") && is_sure && !may_exist
    }

    fn stamp(&mut self, path: FilePath) -> Moment {
        let session = &mut self.recorder.notes.make.session;
        session.now += 1;
        session.made.insert(path, session.now);
        session.now
    }

    /// When the file was last written. `None` where it is absent, or only left over from an earlier build.
    fn age_of(&self, path: FilePath) -> Option<Moment> {
        let session = &self.recorder.notes.make.session;
        match self.recorder.kind(path)? {
            FileKind::Folder | FileKind::Special => Some(0),
            FileKind::File if self.recorder.is_written(path) => {
                Some(*session.made.get(&path).unwrap_or(&session.now))
            }
            FileKind::File if is_source_or_header(path) => Some(0),
            FileKind::File if PRODUCT_SUFFIXES.contains(&path.extension()) => None,
            // Programs are not text, and the files that mark a step as done are empty.
            FileKind::File => {
                self.recorder.read(path).ok().filter(|text| !text.as_str().is_empty()).map(|_| 0)
            }
        }
    }

    fn add_implicit_rule(
        &mut self,
        wanted: &Prerequisite,
        rules: &mut Vec<Rule>,
        exists: bool,
    ) -> Outcome<()> {
        if let Some(mut implicit) = self.implicit_rule(wanted)? {
            implicit.lists.extend(rules.drain(..).flat_map(|rule| rule.lists));
            rules.push(implicit);
        } else if rules.is_empty() && !exists {
            let last_resort =
                self.rules.targets.get(&Name::from(".DEFAULT")).and_then(|target| target.rules.first());
            rules.extend(last_resort.map(|rule| Rule { recipe: rule.recipe.clone(), ..Rule::default() }));
        }
        Ok(())
    }

    fn update_prerequisites(&mut self, wanted: &Prerequisite, rule: &Rule) -> Outcome<Prepared> {
        let (mut lacks_some, mut has_some) = (false, false);
        let stem = rule.stem.clone().unwrap_or_else(|| self.stem_without_pattern(&wanted.text));
        let (mut automatic, mut newest) = (Automatic::new(wanted.text.clone(), stem), 0);
        automatic.passed_over = self.rules.passed_over.get(&wanted.name).cloned().unwrap_or_default();

        let mut after = Vec::new();
        for list in &rule.lists {
            let expanded: Prerequisites;
            let list = match list.deferred {
                Some(_) => {
                    expanded = self.expand_again(list, automatic.clone())?;
                    &expanded
                }
                None => list,
            };
            self.spend(8 * (list.normal.len() + list.order_only.len()))?;
            automatic.passed_over.add_passed_over(&list.passed_over);
            for prerequisite in &list.normal {
                let updated = self.update_for(wanted, prerequisite, &mut after)?;
                newest = newest.max(updated.changed);
                lacks_some |= updated.is_absent;
                has_some = has_some || !updated.is_absent && !self.is_accessory(prerequisite.name);
                automatic.normal.push(as_found(prerequisite, updated));
            }
            for prerequisite in &list.order_only {
                let updated = self.update_for(wanted, prerequisite, &mut after)?;
                automatic.order_only.push(as_found(prerequisite, updated));
            }
        }
        Ok(Prepared { automatic, changed: newest, is_futile: lacks_some && !has_some, after })
    }

    /// Updates one prerequisite of `target`, and adds it to what that waits for.
    fn update_for(
        &mut self,
        target: &Prerequisite,
        needed: &Prerequisite,
        after: &mut Vec<TaskId>,
    ) -> Outcome<Updated> {
        let outer = self.started_after;
        if self.rules.is_serial && !after.is_empty() {
            self.started_after = self.recorder.join(std::mem::take(after));
            after.extend(self.started_after);
        }

        self.progress.needed_by = Some(target.name);
        let updated = self.update(needed);
        self.started_after = outer;

        after.extend(updated.as_ref().ok().and_then(|updated| updated.task));
        updated
    }

    /// `$*` in an explicit rule: the target without a known suffix.
    fn stem_without_pattern(&self, target: &Traced) -> Traced {
        let name = split_member(target.as_str()).map_or(target.as_str(), |(_, member)| member);
        let stem = self.rules.suffixes.iter().find_map(|suffix| name.strip_suffix(suffix.as_str()));
        stem.map(|stem| target.slice_of(stem)).unwrap_or_default()
    }

    fn is_compiled_and_absent(&self, wanted: &Prerequisite) -> bool {
        let path = self.path_of(&wanted.name);
        let is_compiled = is_source_or_header(path) || matches!(path.extension(), "o" | "a" | "so");
        is_compiled && !wanted.name.starts_with("-l") && !self.recorder.reader.is_file(path)
    }

    /// Real make stops here, unless something that was not evaluated supplies the file.
    fn report_no_rule(&mut self, wanted: &Prerequisite) {
        if std::mem::replace(&mut self.progress.has_reported_absence, true) {
            return;
        }

        let (name, path) = (wanted.name, self.path_of(&wanted.name));
        let word = wanted.text.to_word();
        let gap = match (word.doubt.as_ref(), word.unset_variable()) {
            (Some(Doubt::Unknown(gap)), _) => gap.clone(),
            (_, Some(variable)) => {
                Gap::new(GapKind::UnsetVariable, variable, self.at, format!("make has no rule for `{name}`"))
                    .settled_by(format!("set {variable} with -D {variable}=..."))
                    .shared()
            }
            _ => Gap::new(
                GapKind::AbsentFile,
                path.file_name(),
                word.span().unwrap_or(self.at),
                format!("`{name}` is absent, and make has no rule for it"),
            )
            .shared(),
        };
        self.recorder.gap(gap);
    }
}

fn as_found(prerequisite: &Prerequisite, updated: Updated) -> Prerequisite {
    let folder = updated.found.and_then(|path| path.as_str().strip_suffix(prerequisite.name.as_str()));
    let Some(folder) = folder else { return prerequisite.clone() };
    let text = Traced::join([&Traced::new(folder, Origin::Outside), &prerequisite.text], "");
    Prerequisite::new(text, prerequisite.listed_at)
}
