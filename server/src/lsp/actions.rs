//! Code actions: each proved fix, all safe fixes, and suppression.

use forelink_engine::{Control, Diagnostic, Effort, FileChange, Safety, suppression};
use forelink_model::{Edit, Severity, Span};
use serde_json::Value;
use similar::{DiffTag, TextDiff};
use tower_lsp_server::ls_types::{CodeAction, CodeActionKind, CodeActionParams, WorkspaceEdit};

use super::snapshot::{Snapshot, View};
use super::{diagnostics, interface};

const FIX_ALL: CodeActionKind = CodeActionKind::new("source.fixAll.forelink");
pub const KINDS: [CodeActionKind; 3] = [CodeActionKind::QUICKFIX, FIX_ALL, CodeActionKind::REFACTOR];

/// A selection of a whole file would otherwise prove every fix in it.
const MAX_FINDINGS_AT_ONCE: usize = 16;

pub fn actions(snapshot: &Snapshot, params: &CodeActionParams, control: &Control) -> Vec<CodeAction> {
    let only = params.context.only.as_deref();
    let wants = |kind: &CodeActionKind| {
        only.is_none_or(|only| only.iter().any(|it| kind.as_str().starts_with(it.as_str())))
    };

    let mut actions = Vec::new();
    for view in snapshot.views() {
        let Some(place) = view.positions.span(&params.text_document.uri, params.range) else { continue };
        if wants(&CodeActionKind::QUICKFIX) {
            actions.extend(quick_fixes(snapshot, view, place, control));
        }
        // Unasked, it would light a bulb on every line.
        if only.is_some() && wants(&FIX_ALL) && place.file.is_within(view.checked.root) && fixable(view) > 0 {
            actions.extend(fix_all(snapshot, view, FIX_ALL, control));
        }
        if wants(&CodeActionKind::REFACTOR) {
            actions.extend(interface::action(view, place, control));
        }
    }

    // Two findings may have one fix, and folders may overlap.
    let mut distinct: Vec<CodeAction> = Vec::new();
    for action in actions {
        if !distinct.iter().any(|other| (&other.title, &other.edit) == (&action.title, &action.edit)) {
            distinct.push(action);
        }
    }
    distinct
}

fn quick_fixes(snapshot: &Snapshot, view: View, place: Span, control: &Control) -> Vec<CodeAction> {
    let (mut fixes, mut suppressions, mut safely_fixed) = (Vec::new(), Vec::new(), None);
    for (index, diagnostic, span) in findings_at(view, place) {
        let shown = diagnostics::show(view, diagnostic).into_iter().filter(|(own, _)| *own == span);
        let shown: Vec<_> = shown.map(|(_, shown)| shown).collect();
        let action = |title: String, edits: &[Edit]| CodeAction {
            title,
            kind: Some(CodeActionKind::QUICKFIX),
            diagnostics: Some(shown.clone()),
            edit: view.positions.workspace_edit(edits).ok(),
            ..CodeAction::default()
        };
        for (rank, fix) in view.checked.fixes(index, control).iter().enumerate() {
            safely_fixed = safely_fixed.or_else(|| fix.safe.then(|| shown.clone()));
            fixes.push(CodeAction {
                is_preferred: Some(rank == 0 && fix.safe),
                ..action(fix.title.clone(), &fix.edits)
            });
        }
        let rule = diagnostic.finding.rule;
        let comment = suppression::suppress_at(rule, span, &view.analysis.files);
        suppressions.extend(comment.map(|edit| action(format!("Suppress {} here", rule.name), &[edit])));
    }

    // An edit to a tab that is behind its file would land in the wrong place.
    fixes.retain(|fix| fix.edit.is_some());
    if safely_fixed.is_some() && fixable(view) > 1 {
        let all = fix_all(snapshot, view, CodeActionKind::QUICKFIX, control);
        fixes.extend(all.map(|all| CodeAction { diagnostics: safely_fixed, ..all }));
    }
    fixes.extend(suppressions);
    fixes
}

/// Those that are marked on the lines of `place`, nearest first: Neovim asks wherever on the line the cursor is.
fn findings_at(view: View<'_>, place: Span) -> Vec<(usize, &Diagnostic, Span)> {
    let Ok(text) = view.analysis.files.read(place.file) else { return Vec::new() };
    let lines = Span::new(
        place.file,
        text.line_around(place.start as usize).start..text.line_around(place.end as usize).end,
    );
    let meets = |a: Span, b: Span| a.file == b.file && a.start <= b.end && b.start <= a.end;
    let at_place = |(index, diagnostic)| {
        Some((
            index,
            diagnostic,
            diagnostics::places(view.analysis, diagnostic).find(|&span| meets(span, lines))?,
        ))
    };

    let mut found: Vec<_> = view.analysis.diagnostics.iter().enumerate().filter_map(at_place).collect();
    found.sort_by_key(|&(_, _, span)| !meets(span, place));
    found.truncate(MAX_FINDINGS_AT_ONCE);
    found
}

fn fixable(view: View) -> usize {
    let findings = view.analysis.diagnostics.iter().map(|diagnostic| &diagnostic.finding);
    findings.filter(|it| it.severity > Severity::Info && it.remedies.iter().any(|remedy| remedy.safe)).count()
}

/// Its edit is worked out only once it is chosen, where the editor allows that.
fn fix_all(snapshot: &Snapshot, view: View, kind: CodeActionKind, control: &Control) -> Option<CodeAction> {
    // Among the quick fixes nobody has asked for it yet, so it must not keep them waiting.
    let effort = if kind == FIX_ALL { Effort::Full } else { Effort::Brief };
    let (title, data) =
        ("Apply all of forelink's safe fixes".to_owned(), Some(view.checked.root.as_str().into()));
    let action = CodeAction { title, kind: Some(kind), data, ..CodeAction::default() };
    if snapshot.abilities.resolves_actions {
        return Some(action);
    }
    Some(CodeAction { edit: Some(all_safe_fixes(view, effort, control)?), ..action })
}

pub fn resolve(snapshot: &Snapshot, action: CodeAction, control: &Control) -> CodeAction {
    let root = action.data.as_ref().and_then(Value::as_str);
    let Some(view) = snapshot.views().find(|view| Some(view.checked.root.as_str()) == root) else {
        return action;
    };
    CodeAction { edit: all_safe_fixes(view, Effort::Full, control), ..action }
}

fn all_safe_fixes(view: View, effort: Effort, control: &Control) -> Option<WorkspaceEdit> {
    let repair = view.analysis.repair(Safety::SafeOnly, effort, control)?;
    view.positions.workspace_edit(&Vec::from_iter(repair.changes.iter().flat_map(changed_lines))).ok()
}

/// Replacing the whole text would lose the user's cursor and marks.
fn changed_lines(change: &FileChange) -> Vec<Edit> {
    let bytes = |text: &forelink_model::Text, lines: std::ops::Range<usize>| {
        text.line_range(lines.start + 1).start..text.line_range(lines.end + 1).start
    };

    let [before, after] =
        [&change.before, &change.after].map(|text| text.as_str().split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::from_slices(&before, &after);
    let changed = diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
    changed
        .map(|op| {
            Edit::replace(
                Span::new(change.path, bytes(&change.before, op.old_range())),
                after[op.new_range()].concat(),
            )
        })
        .collect()
}
