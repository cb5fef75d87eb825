//! Configure presets: `CMakePresets.json` and `CMakeUserPresets.json`.

use std::collections::BTreeMap;

use forelink_model::{Environment, FilePath, Reader, Span};
use serde_json::Value as Json;

use super::language::pattern;

const MAX_REFERENCES: usize = 16;
const MAX_FILES: usize = 200;
const MAX_TEXT_BYTES: usize = 1 << 16;

/// What a preset adds to the command line.
#[derive(Debug, Default)]
pub struct Preset {
    pub binary_folder: Option<FilePath>,
    /// Each with the place where its name is written.
    pub cache: Vec<(String, String, Span)>,
    pub environment: Vec<(String, String)>,
}

pub struct Presets<'a> {
    source_folder: FilePath,
    environment: &'a Environment,
    reader: &'a Reader<'a>,
    all: Vec<(Json, FilePath)>,
}

impl<'a> Presets<'a> {
    pub fn read(source_folder: FilePath, environment: &'a Environment, reader: &'a Reader<'a>) -> Self {
        let mut files =
            vec![source_folder.join("CMakePresets.json"), source_folder.join("CMakeUserPresets.json")];
        let mut all = Vec::new();

        for index in 0..MAX_FILES {
            let Some(&file) = files.get(index) else { break };
            let Ok(text) = reader.read(file) else { continue };
            let Ok(json) = serde_json::from_str::<Json>(text.as_str()) else { continue };
            for included in strings(&json["include"]).map(|name| file.parent().join(name)) {
                if !files.contains(&included) {
                    files.push(included);
                }
            }
            let presets = json["configurePresets"].as_array().into_iter().flatten();
            all.extend(presets.map(|preset| (preset.clone(), file)));
        }
        Self { source_folder, environment, reader, all }
    }

    /// The presets that `cmake --list-presets` would show on Linux.
    pub fn usable(&self) -> Vec<&str> {
        let shown = self.all.iter().filter(|(preset, _)| preset["hidden"] != true);
        let names = shown.filter_map(|(preset, _)| preset["name"].as_str());
        names
            .filter(|name| {
                let line = self.line_of(name);
                field(&line, "condition").is_none_or(|condition| self.holds(condition, &line))
            })
            .collect()
    }

    /// The preset that is meant where none is named: `default`, or the only one.
    pub fn obvious(&self) -> Option<&str> {
        match self.usable().as_slice() {
            [only] => Some(only),
            several => several.iter().copied().find(|&name| name == "default"),
        }
    }

    pub fn resolve(&self, name: &str) -> Option<Preset> {
        let line = self.line_of(name);
        let (_, file) = line.first()?;
        let path = |key| Some(self.source_folder.join(&self.expand(field(&line, key)?.as_str()?, &line, 0)));
        let mut preset = Preset { binary_folder: path("binaryDir"), ..Preset::default() };

        for (key, variable) in
            [("toolchainFile", "CMAKE_TOOLCHAIN_FILE"), ("installDir", "CMAKE_INSTALL_PREFIX")]
        {
            preset
                .cache
                .extend(path(key).map(|it| (variable.into(), it.to_string(), self.place(*file, key))));
        }

        for (variable, (value, file)) in merged(&line, "cacheVariables") {
            let text = match value.get("value").unwrap_or(value) {
                Json::Bool(true) => "TRUE".into(),
                Json::Bool(false) => "FALSE".into(),
                Json::String(text) => self.expand(text, &line, 0),
                _ => continue,
            };
            preset.cache.push((variable.into(), text, self.place(file, variable)));
        }

        for (variable, (value, _)) in merged(&line, "environment") {
            preset.environment.extend(value.as_str().map(|it| (variable.into(), self.expand(it, &line, 0))));
        }
        Some(preset)
    }

    /// The preset and those that it inherits from, strongest first.
    fn line_of(&self, name: &str) -> Vec<&(Json, FilePath)> {
        let mut line: Vec<&(Json, FilePath)> = Vec::new();
        let mut waiting = vec![name];
        while let Some(name) = waiting.pop() {
            let Some(found) = self.all.iter().find(|(preset, _)| preset["name"] == name) else { continue };
            if !line.iter().any(|&seen| std::ptr::eq(seen, found)) {
                line.push(found);
                waiting.extend(strings(&found.0["inherits"]).rev());
            }
        }
        line
    }

    fn place(&self, file: FilePath, key: &str) -> Span {
        let found = self.reader.read(file).ok().and_then(|text| text.as_str().find(&format!("\"{key}\"")));
        found.map_or(Span::at(file, 0), |start| Span::new(file, start..start + key.len() + 2))
    }

    fn holds(&self, condition: &Json, line: &Line) -> bool {
        let expand = |json: &Json| self.expand(json.as_str().unwrap_or_default(), line, 0);
        let text = |key: &str| expand(&condition[key]);
        let parts = |key: &str| condition[key].as_array().into_iter().flatten();
        let listed = || parts("list").any(|item| expand(item) == text("string"));
        let matches = || pattern::compile(&text("regex")).is_some_and(|it| it.is_match(&text("string")));

        match condition["type"].as_str() {
            Some("const") => condition["value"] == true,
            Some("equals") => text("lhs") == text("rhs"),
            Some("notEquals") => text("lhs") != text("rhs"),
            Some("inList") => listed(),
            Some("notInList") => !listed(),
            Some("matches") => matches(),
            Some("notMatches") => !matches(),
            Some("anyOf") => parts("conditions").any(|part| self.holds(part, line)),
            Some("allOf") => parts("conditions").all(|part| self.holds(part, line)),
            Some("not") => !self.holds(&condition["condition"], line),
            _ => *condition != false,
        }
    }

    fn expand(&self, text: &str, line: &Line, depth: usize) -> String {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('$') {
            let reference =
                after.split_once('{').and_then(|(kind, tail)| Some((kind, tail.split_once('}')?)));
            let Some((kind, (name, tail))) = reference else { break };
            expanded += before;
            expanded += &self.macro_value(kind, name, line, depth).unwrap_or_default();
            rest = if expanded.len() > MAX_TEXT_BYTES { "" } else { tail };
        }
        expanded + rest
    }

    fn macro_value(&self, kind: &str, name: &str, line: &Line, depth: usize) -> Option<String> {
        let (preset, file) = line.first()?;
        let inherited = || self.environment.get(name).map(str::to_owned);
        Some(match (kind, name) {
            ("penv", _) => inherited()?,
            ("env", _) => match merged(line, "environment").get(name).and_then(|(value, _)| value.as_str()) {
                // The references along a chain are counted, which bounds cycles and fan-out alike.
                Some(value) if depth + value.matches("$env").count() < MAX_REFERENCES => {
                    self.expand(value, line, depth + value.matches("$env").count().max(1))
                }
                _ => inherited()?,
            },
            (_, "sourceDir") => self.source_folder.to_string(),
            (_, "sourceParentDir") => self.source_folder.parent().to_string(),
            (_, "sourceDirName") => self.source_folder.file_name().into(),
            (_, "fileDir") => file.parent().to_string(),
            (_, "presetName") => preset["name"].as_str()?.into(),
            (_, "generator") => field(line, "generator")?.as_str()?.into(),
            (_, "hostSystemName") => "Linux".into(),
            (_, "dollar") => "$".into(),
            (_, "pathListSep") => ":".into(),
            _ => return None,
        })
    }
}

type Line<'a> = [&'a (Json, FilePath)];

fn field<'a>(line: &Line<'a>, key: &str) -> Option<&'a Json> {
    line.iter().find_map(|(preset, _)| preset.get(key))
}

fn merged<'a>(line: &Line<'a>, key: &str) -> BTreeMap<&'a str, (&'a Json, FilePath)> {
    let mut entries = BTreeMap::new();
    for (preset, file) in line.iter().rev() {
        let own = preset[key].as_object().into_iter().flatten();
        entries.extend(own.map(|(name, value)| (name.as_str(), (value, *file))));
    }
    entries
}

/// A string, or the strings of an array.
fn strings(json: &Json) -> impl DoubleEndedIterator<Item = &str> {
    json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice).iter().filter_map(Json::as_str)
}
