//! A feature is a piece of a manifest that counts only when it is asked for.

use super::manifest::{Node, Value};

/// Adds to `manifest` its features of these names. A part for this system or `compiler` counts as the rest does.
pub fn apply(manifest: &mut Node, names: &[String], compiler: &str) {
    let features = manifest.get("features").map_or(Vec::new(), |table| table.entries().to_vec());
    for (_, feature) in features.into_iter().filter(|(name, _)| names.contains(name)) {
        add_feature(manifest, feature, compiler);
    }
}

/// The features that a package turns on itself, in its default profile and in the one chosen.
pub fn of_profiles(manifest: &Node, chosen: &str) -> Vec<String> {
    let lists = ["default", chosen].map(|profile| manifest.texts(&format!("profiles.{profile}")));
    lists.iter().flatten().map(|name| name.as_str().to_owned()).collect()
}

/// fpm preprocesses as soon as one feature could need it, whether that is on or not.
pub fn may_preprocess(node: &Node) -> bool {
    node.get("preprocess.cpp").is_some() || node.entries().iter().any(|(_, inner)| may_preprocess(inner))
}

fn add_feature(manifest: &mut Node, feature: Node, compiler: &str) {
    let Value::Table(entries) = feature.value else { return };
    for (key, node) in entries {
        if key == "linux" || key == compiler {
            add_feature(manifest, node, compiler);
        } else {
            merge(manifest, key, node);
        }
    }
}

/// Tables are merged, and other values follow one another in a list.
fn merge(table: &mut Node, key: String, added: Node) {
    let Value::Table(entries) = &mut table.value else { return };
    let Some((_, known)) = entries.iter_mut().find(|(own, _)| *own == key) else {
        return entries.push((key, added));
    };

    match added.value {
        Value::Table(inner) => inner.into_iter().for_each(|(key, node)| merge(known, key, node)),
        Value::Switch(_) => *known = added,
        _ => known.value = Value::List([known.as_list(), added.as_list()].concat()),
    }
}
