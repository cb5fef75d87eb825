//! Generator expressions.

use std::ops::Range;

use forelink_model::{Doubt, Gap, GapKind, Language};

use super::Generator;
use super::graph::property_of;
use crate::cmake::language::{arithmetic, condition, pattern, values};
use crate::cmake::project::{DirectoryId, TargetId, language_name};
use crate::targets::{Graph, Requirement};
use crate::traced::Traced;

const MAX_DEPTH: usize = 64;

/// These take all that follows the colon as one argument, commas included.
const TAKE_ANY_TEXT: [&str; 10] = [
    "0",
    "1",
    "BUILD_INTERFACE",
    "BUILD_LOCAL_INTERFACE",
    "INSTALL_INTERFACE",
    "LINK_ONLY",
    "COMPILE_ONLY",
    "HOST_LINK",
    "DEVICE_LINK",
    "GENEX_EVAL",
];

/// What an expression is evaluated for.
#[derive(Clone, Copy)]
pub struct Context {
    pub directory: DirectoryId,
    pub head: Option<TargetId>,
    pub language: Option<Language>,
    pub stage: Stage,
    pub depth: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Compile,
    Link,
    DeviceLink,
}

impl Generator<'_, '_> {
    pub(super) fn evaluate(&self, text: &Traced, context: Context) -> Traced {
        self.spend(1 + text.runs().len() / 8);
        if !text.as_str().contains("$<") {
            return text.clone();
        }

        let mut value = Traced::default();
        let mut done = 0;
        while let Some(start) = text.as_str().get(done..).and_then(|rest| rest.find("$<")).map(|at| done + at)
        {
            let Some((parts, end)) = parts(text.as_str(), start) else { break };
            value.push_slice(text, done..start);
            let parts: Vec<Traced> = parts.into_iter().map(|range| text.slice(range)).collect();
            let whole = text.slice(start..end);
            let deeper = Context { depth: context.depth + 1, ..context };
            self.spend(1 + whole.len() / 128);
            let is_within_limits = context.depth < MAX_DEPTH && !self.is_exhausted();
            let result = is_within_limits.then(|| self.expression(&whole, &parts, deeper)).flatten();
            value.push(&result.unwrap_or_else(|| self.unknown(&whole, context)));
            done = end;
        }
        value.push_slice(text, done..text.len());
        value
    }

    fn unknown(&self, expression: &Traced, context: Context) -> Traced {
        let known_cause = expression.unknown_gap().cloned();
        let label: String = expression.as_str().chars().take(60).collect();
        let span = expression.to_word().span().unwrap_or_else(|| self.span_of(context));
        Traced::unknown(
            &label,
            known_cause.unwrap_or_else(|| {
                Gap::new(GapKind::NotEvaluated, label.as_str(), span, format!("`{label}` was not evaluated"))
                    .shared()
            }),
        )
    }

    fn expression(&self, whole: &Traced, parts: &[Traced], context: Context) -> Option<Traced> {
        let (name, written) = parts.split_first()?;
        let name = self.evaluate(name, context);
        if TAKE_ANY_TEXT.contains(&name.as_str()) {
            let applies = match name.as_str() {
                "0" | "INSTALL_INTERFACE" => false,
                "LINK_ONLY" => context.stage != Stage::Compile,
                "COMPILE_ONLY" => context.stage == Stage::Compile,
                "HOST_LINK" => context.stage != Stage::DeviceLink,
                "DEVICE_LINK" => context.stage == Stage::DeviceLink,
                _ => true,
            };
            let content =
                if applies { self.evaluate(&Traced::join(written, ","), context) } else { Traced::default() };
            let content = match name.as_str() {
                "GENEX_EVAL" => self.evaluate(&content, context),
                "DEVICE_LINK" if applies => values::between("<DEVICE_LINK>;", &content, ";</DEVICE_LINK>"),
                _ => content,
            };
            return Some(
                content.doubted(name.doubt().map(|doubt| Doubt::Assumed(doubt.gap().clone())).as_ref()),
            );
        }

        let arguments: Vec<Traced> =
            written.iter().map(|argument| self.evaluate(argument, context)).collect();
        let span = whole
            .runs()
            .first()
            .and_then(|run| run.to_piece().span())
            .unwrap_or_else(|| self.span_of(context));

        let texts: Vec<&str> = arguments.iter().map(Traced::as_str).collect();
        let doubt = arguments.iter().find_map(Traced::doubt);
        let computed = |text: &str| Traced::computed(text, span).doubted(doubt.as_ref());
        if let Some(truth) = self.question(name.as_str(), &texts, context) {
            return Some(computed(values::digit(truth)));
        }
        if let Some(text) = self.fact(name.as_str(), &texts, context) {
            return Some(computed(&text));
        }
        self.rearranged(name.as_str(), &arguments, context)
    }

    fn question(&self, name: &str, arguments: &[&str], context: Context) -> Option<bool> {
        let language = context.language.map_or("", language_name);
        let compiler =
            || self.project.variable_text(context.directory, &format!("CMAKE_{language}_COMPILER_ID"));
        Some(match (name, arguments) {
            ("BOOL", _) => !values::is_false(&arguments.join(",")),
            ("NOT", [only]) => *only == "0",
            ("AND", _) => arguments.iter().all(|&it| it == "1"),
            ("OR", _) => arguments.contains(&"1"),
            ("STREQUAL" | "PATH_EQUAL", [left, right]) => left == right,
            ("EQUAL", [left, right]) => values::number(left) == values::number(right),
            ("IN_LIST", [item, list]) => values::texts(list).any(|other| other == *item),
            ("TARGET_EXISTS", [target]) => self.project.target_named(target).is_some(),
            ("COMPILE_FEATURES", _) => true,
            ("COMPILE_LANG_AND_ID" | "LINK_LANG_AND_ID", [wanted, ids @ ..]) => {
                *wanted == language && ids.contains(&compiler())
            }
            (_, [left, right]) if name.starts_with("VERSION_") => {
                condition::satisfies(name, arithmetic::compare_versions(left, right))
            }
            (_, [version]) if name.ends_with("_COMPILER_VERSION") => {
                arithmetic::compare_versions(&self.fact(name, &[], context)?, version).is_eq()
            }
            (_, [_, ..]) if name.ends_with("_ID") || name.ends_with("_LANGUAGE") || name == "CONFIG" => {
                let actual = self.fact(name, &[], context)?;
                arguments.iter().any(|wanted| wanted.eq_ignore_ascii_case(&actual))
            }
            _ => return None,
        })
    }

    fn fact(&self, name: &str, arguments: &[&str], context: Context) -> Option<String> {
        let variable = |name: &str| self.project.variable_text(context.directory, name).to_owned();
        Some(match (name, arguments) {
            ("ANGLE-R", []) => ">".into(),
            ("COMMA", []) => ",".into(),
            ("SEMICOLON", []) => ";".into(),
            ("QUOTE", []) => "\"".into(),
            ("CONFIG" | "CONFIGURATION", []) => variable("CMAKE_BUILD_TYPE"),
            ("PLATFORM_ID", []) => "Linux".into(),
            ("INSTALL_PREFIX", []) => variable("CMAKE_INSTALL_PREFIX"),
            ("COMPILE_LANGUAGE" | "LINK_LANGUAGE", []) => context.language.map_or("", language_name).into(),
            (_, []) if name.contains("_COMPILER") => variable(&format!("CMAKE_{name}")),
            ("LOWER_CASE", _) => arguments.join(",").to_lowercase(),
            ("UPPER_CASE", _) => arguments.join(",").to_uppercase(),
            ("MAKE_C_IDENTIFIER", _) => values::c_identifier(&arguments.join(",")),
            ("TARGET_NAME_IF_EXISTS", [target]) => {
                self.project.target_named(target).map_or("", |_| target).into()
            }
            ("TARGET_OBJECTS", [target]) => self.objects_of(self.project.target_named(target)?),
            (_, [target]) if name.starts_with("TARGET_") && name.contains("_FILE") => {
                let file = self.file_of(self.project.target_named(target)?)?;
                match name.rsplit("_FILE").next()? {
                    "" => file.as_str(),
                    "_NAME" => file.file_name(),
                    "_DIR" => file.parent().as_str(),
                    "_BASE_NAME" => file.stem().trim_start_matches("lib"),
                    _ => return None,
                }
                .into()
            }
            _ => return None,
        })
    }

    /// Expressions whose result is made of their arguments, and keeps their origins.
    fn rearranged(&self, name: &str, arguments: &[Traced], context: Context) -> Option<Traced> {
        let filled = |list: &Traced| values::items(list).filter(|item| !item.is_empty()).collect::<Vec<_>>();
        Some(match (name, arguments) {
            ("IF", [condition, then, otherwise]) => {
                let chosen = if condition.as_str() == "1" { then } else { otherwise };
                chosen
                    .clone()
                    .doubted(condition.doubt().map(|doubt| Doubt::Assumed(doubt.gap().clone())).as_ref())
            }
            ("JOIN", [list, glue @ ..]) => Traced::join(filled(list), Traced::join(glue, ",").as_str()),
            ("REMOVE_DUPLICATES", [list]) => {
                let mut seen = rustc_hash::FxHashSet::default();
                values::list(filled(list).into_iter().filter(|item| seen.insert(item.as_str().to_owned())))
            }
            ("FILTER", [list, mode, wanted]) => {
                let wanted = pattern::compile(wanted.as_str())?;
                values::list(
                    filled(list)
                        .iter()
                        .filter(|it| wanted.is_match(it.as_str()) == (mode.as_str() == "INCLUDE")),
                )
            }
            ("TARGET_NAME" | "SHELL_PATH", [text]) => text.clone(),
            ("TARGET_GENEX_EVAL", [_, text]) => self.evaluate(text, context),
            ("TARGET_PROPERTY", [property]) => {
                self.property_for_expression(context.head?, property.as_str(), context)
            }
            ("TARGET_PROPERTY", [target, property]) => self.property_for_expression(
                self.project.target_named(target.as_str())?,
                property.as_str(),
                context,
            ),
            ("LINK_LIBRARY", [feature, libraries @ ..]) if feature.as_str() == "WHOLE_ARCHIVE" => {
                let libraries = libraries.iter().flat_map(filled);
                values::list(
                    libraries.map(|library| values::between(super::link_items::WHOLE_ARCHIVE, &library, "")),
                )
            }
            ("LINK_LIBRARY", [_, libraries @ ..]) => values::list(libraries),
            ("LINK_GROUP", [_, libraries @ ..]) => {
                values::between("-Wl,--start-group;", &values::list(libraries), ";-Wl,--end-group")
            }
            _ => return None,
        })
    }

    fn property_for_expression(&self, target: TargetId, property: &str, context: Context) -> Traced {
        let own = |name: &str| self.project.targets[target].property(name, self.project).unwrap_or_default();
        let plain = property.trim_start_matches("INTERFACE_");
        let spreads = [
            Requirement::IncludeFolders,
            Requirement::Definitions,
            Requirement::CompileOptions,
            Requirement::LinkOptions,
        ];
        match spreads.into_iter().find(|&requirement| property_of(requirement) == plain) {
            Some(requirement) if plain == property => {
                values::list(self.requirements(target, requirement, context))
            }
            Some(_) => {
                let users = self.graph(context).closure(vec![target]);
                values::list(users.into_iter().flat_map(|user| self.list(user, property, context)))
            }
            None => own(property),
        }
    }
}

/// The name and the arguments of the expression that opens at `start`, and where it ends.
fn parts(text: &str, start: usize) -> Option<(Vec<Range<usize>>, usize)> {
    let bytes = text.as_bytes();
    let (mut parts, mut from, mut depth) = (Vec::new(), start + 2, 0);
    for at in start + 2..bytes.len() {
        match bytes[at] {
            b'<' if bytes[at - 1] == b'$' => depth += 1,
            b'>' if depth > 0 => depth -= 1,
            b'>' => {
                parts.push(from..at);
                return Some((parts, at + 1));
            }
            separator if depth == 0 && separator == if parts.is_empty() { b':' } else { b',' } => {
                parts.push(from..at);
                from = at + 1;
            }
            _ => {}
        }
    }
    None
}
