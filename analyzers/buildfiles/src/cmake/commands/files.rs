//! `file`. What it writes exists only in the plan.

use forelink_model::{FileKind, FilePath, GapKind, Language, Name, ReadError};

use super::call::keywords;
use super::{Call, Done, templates};
use crate::cmake::language::{Interpreter, values};
use crate::cmake::project::GeneratedFile;
use crate::traced::Traced;
use crate::wildcard;

/// A recursive search stops here, as it must in a loop of symbolic links.
const MAX_FOLDER_DEPTH: usize = 24;

pub fn file(cmake: &mut Interpreter, call: &Call) -> Done {
    let source = cmake.here().source;
    let path = |index| source.join(call.text(index));
    match call.text(0) {
        "GLOB" | "GLOB_RECURSE" => glob(cmake, call)?,
        "READ" | "STRINGS" => read(cmake, call)?,
        "WRITE" | "APPEND" | "TOUCH" => {
            let old = cmake.recorder.read(path(1)).ok().filter(|_| call.text(0) != "WRITE");
            let mut content = Traced::outside(old.as_ref().map_or("", |old| old.as_str()));
            content.push(&Traced::join(call.from(2).iter().filter(|_| call.text(0) != "TOUCH"), ""));
            cmake.write(path(1), &content);
        }
        "CONFIGURE" => {
            let content = templates::configure(cmake, call.after("CONTENT")?, call);
            cmake.write(cmake.here().binary.join(call.after("OUTPUT")?.as_str()), &content);
        }
        "GENERATE" => generate(cmake, call)?,
        "COPY" | "INSTALL" => copy(cmake, call)?,
        "COPY_FILE" | "RENAME" | "CREATE_LINK" => copy_tree(cmake, path(1), path(2), 0),
        "MAKE_DIRECTORY" => {
            (1..call.arguments.len()).for_each(|index| cmake.recorder.make_folder(path(index)))
        }
        "RELATIVE_PATH" => {
            let relative = path(3).relative_to(path(2));
            cmake.set(call.needed(1)?, call.derive(if relative == "." { "" } else { &relative }));
        }
        "TO_CMAKE_PATH" => {
            cmake.set(call.needed(2)?, values::replace(&call.at(1), ":", &Traced::outside(";")))
        }
        "TO_NATIVE_PATH" => cmake.set(call.needed(2)?, call.at(1)),
        "REAL_PATH" => {
            let base = call.after("BASE_DIRECTORY").map_or(source, |base| source.join(base.as_str()));
            cmake.set(call.needed(2)?, values::absolute(&call.at(1), base));
        }
        "DOWNLOAD" | "ARCHIVE_EXTRACT" => {
            let gap = cmake.report(cmake.gap(
                GapKind::CommandNotRun,
                format!("file({})", call.text(0)),
                format!("`file({})` was not carried out", call.text(0)),
            ));
            call.after("STATUS").inspect(|variable| cmake.set(variable.as_str(), call.derive("0;done")));
            cmake.recorder.may_write_within(cmake.project.directories[0].binary, gap);
        }
        "SIZE" | "MD5" | "SHA1" | "SHA256" | "SHA512" | "TIMESTAMP" | "READ_SYMLINK" => {
            let gap = cmake
                .gap(
                    GapKind::NotEvaluated,
                    format!("file({})", call.text(0)),
                    format!("`file({})` was not evaluated", call.text(0)),
                )
                .shared();
            cmake.set(call.needed(2)?, Traced::unknown(call.text(2), gap));
        }
        "REMOVE" | "REMOVE_RECURSE" | "CHMOD" | "CHMOD_RECURSE" | "LOCK" | "TOUCH_NOCREATE" => {}
        _ => return None,
    }
    Some(())
}

fn read(cmake: &mut Interpreter, call: &Call) -> Done {
    let path = cmake.here().source.join(call.text(1));
    let content = match cmake.recorder.read(path) {
        Ok(text) if !call.has("HEX") => call.derive(text.as_str()),
        Ok(_) => Traced::unknown(
            call.text(2),
            cmake
                .gap(GapKind::NotEvaluated, "file(READ HEX)", "`file(READ ... HEX)` was not evaluated")
                .shared(),
        ),
        Err(ReadError::Ungenerated(gap)) => Traced::unknown(call.text(2), gap),
        Err(error) => Traced::unknown(
            call.text(2),
            cmake
                .gap(GapKind::UnreadableFile, path.file_name(), format!("{} {error}", path.file_name()))
                .shared(),
        ),
    };

    cmake.spend_on(&content);
    let number = |keyword| call.after(keyword).and_then(|number| number.as_str().parse::<usize>().ok());
    let result = if content.unknown_gap().is_some() {
        content
    } else if call.text(0) == "READ" {
        let start = number("OFFSET").unwrap_or(0);
        content.slice(
            start..number("LIMIT").map_or(content.len(), |it| it.saturating_add(start).min(content.len())),
        )
    } else {
        let pattern = call.after("REGEX").and_then(|pattern| cmake.pattern(pattern.as_str()));
        let lines =
            content.as_str().lines().filter(|line| pattern.as_ref().is_none_or(|it| it.is_match(line)));
        let lines =
            lines.take(number("LIMIT_COUNT").unwrap_or(usize::MAX)).map(|line| line.replace(';', "\\;"));
        call.derive(lines.collect::<Vec<_>>().join(";"))
    };
    cmake.set(call.needed(2)?, result);
    Some(())
}

fn generate(cmake: &mut Interpreter, call: &Call) -> Done {
    let input = call
        .after("INPUT")
        .and_then(|input| cmake.recorder.read(cmake.here().source.join(input.as_str())).ok());
    let content = call.after("CONTENT").cloned().or_else(|| Some(call.derive(input?.as_str())))?;
    let (path, condition) = (call.after("OUTPUT")?.clone(), call.after("CONDITION").cloned());
    cmake.project.generated_files.push(GeneratedFile { path, content, condition, site: cmake.site.clone() });
    Some(())
}

fn copy(cmake: &mut Interpreter, call: &Call) -> Done {
    let options = "DESTINATION FILES_MATCHING PATTERN REGEX FILE_PERMISSIONS NO_SOURCE_PERMISSIONS FOLLOW_SYMLINK_CHAIN";
    let sections = call.sections(1, &keywords(options));
    let destination = cmake.here().binary.join(sections.first("DESTINATION")?.as_str());
    for name in sections.leading.iter().map(Traced::as_str) {
        let from = cmake.here().source.join(name);
        copy_tree(
            cmake,
            from,
            if name.ends_with('/') { destination } else { destination.join(from.file_name()) },
            0,
        );
    }
    Some(())
}

fn copy_tree(cmake: &mut Interpreter, from: FilePath, to: FilePath, depth: usize) {
    cmake.spend(2);
    match cmake.recorder.kind(from) {
        Some(FileKind::File) => cmake.recorder.copy(from, to, cmake.site.call.span),
        Some(FileKind::Folder)
            if depth < MAX_FOLDER_DEPTH && !cmake.is_exhausted() && !to.is_within(from) =>
        {
            for (name, _) in cmake.recorder.list(from) {
                copy_tree(cmake, from.join(&name), to.join(&name), depth + 1);
            }
        }
        _ => {}
    }
}

fn glob(cmake: &mut Interpreter, call: &Call) -> Done {
    let source = cmake.here().source;
    let is_recursive = call.text(0) == "GLOB_RECURSE";
    let lists_folders =
        call.after("LIST_DIRECTORIES").map_or(!is_recursive, |it| values::is_true(it.as_str()));
    let base = call.after("RELATIVE").map(|base| source.join(base.as_str()));
    let mut found = Vec::new();
    let mut arguments = call.from(2).iter();

    while let Some(pattern) = arguments.next() {
        match pattern.as_str() {
            "RELATIVE" | "LIST_DIRECTORIES" => drop(arguments.next()),
            "CONFIGURE_DEPENDS" | "FOLLOW_SYMLINKS" => {}
            _ if pattern.unknown_gap().is_some() => found.push(pattern.clone()),
            text => {
                let span = pattern.to_word().span().unwrap_or(call.span);
                let matches = matching(cmake, source.join(text), is_recursive).into_iter();
                for (path, _) in matches.filter(|&(_, kind)| lists_folders || kind == FileKind::File) {
                    if cmake.outcome.inputs.last() != Some(&path.parent()) {
                        cmake.outcome.inputs.push(path.parent());
                    }
                    let spelt = base.map_or_else(|| path.to_string(), |base| path.relative_to(base));
                    found.push(Traced::computed(spelt, span).doubted(pattern.doubt().as_ref()));
                }
            }
        }
    }

    found.sort_by(|a, b| a.as_str().cmp(b.as_str()));
    found.dedup_by(|a, b| a.as_str() == b.as_str());
    cmake.set(call.needed(1)?, call.list(found));
    Some(())
}

/// CMake's wildcards match a leading dot too, and the last part of a recursive pattern at any depth.
pub fn matching(cmake: &Interpreter, pattern: FilePath, is_recursive: bool) -> Vec<(FilePath, FileKind)> {
    let parts: Vec<&str> = pattern.as_str().split('/').skip(1).collect();
    let mut found = vec![(FilePath::new("/"), FileKind::Folder)];
    for (index, part) in parts.iter().enumerate() {
        let folders = std::mem::take(&mut found).into_iter().filter(|&(_, kind)| kind == FileKind::Folder);
        let descends = is_recursive && index + 1 == parts.len();
        for (folder, _) in folders {
            let literal = cmake.recorder.kind(folder.join(part)).filter(|_| !descends);
            match (literal, descends || wildcard::has_wildcard(part)) {
                (Some(kind), _) => found.push((folder.join(part), kind)),
                (_, true) => {
                    search(cmake, folder, part, if descends { MAX_FOLDER_DEPTH } else { 0 }, &mut found);
                }
                _ => {}
            }
        }
    }
    found
}

fn search(
    cmake: &Interpreter,
    folder: FilePath,
    pattern: &str,
    depth: usize,
    found: &mut Vec<(FilePath, FileKind)>,
) {
    let entries = cmake.recorder.list(folder);
    cmake.spend(10 + entries.len() / 2);
    for (name, kind) in entries {
        if wildcard::matches(pattern, &name) {
            found.push((folder.join(&name), kind));
        }
        // The probes in a build folder define `main`. CMake would find them, but only on a second run.
        if kind == FileKind::Folder
            && depth > 0
            && !matches!(name.as_str(), "CMakeFiles" | ".git")
            && !cmake.is_exhausted()
        {
            let path = folder.join(&name);
            if !path.as_path().is_symlink() {
                search(cmake, path, pattern, depth - 1, found);
            }
        }
    }
}

pub fn aux_source_directory(cmake: &mut Interpreter, call: &Call) -> Done {
    let folder = cmake.here().source.join(call.needed(0)?);
    let is_source =
        |name: &Name| Language::of(folder.join(name)).is_some_and(|language| language != Language::Fortran);
    let mut list = cmake.value_or_empty(call.needed(1)?);
    for name in cmake.recorder.list(folder).iter().map(|(name, _)| name).filter(|name| is_source(name)) {
        values::append(&mut list, &call.derive(format!("{}/{name}", call.text(0))));
    }
    cmake.set(call.text(1), list);
    Some(())
}
