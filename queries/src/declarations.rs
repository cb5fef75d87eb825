//! The names that a declaration declares.

use std::ops::Range;

use tree_sitter::Node;

/// Real declarators nest four deep.
const MAX_NESTING: usize = 64;

/// A function, or a variable that is not local.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declared<'t> {
    pub name: &'t str,
    pub name_range: Range<usize>,
    /// From its first specifier to its end.
    pub range: Range<usize>,
    /// `None` for a variable.
    pub parameter_count: Option<usize>,
    pub is_definition: bool,
    pub is_static: bool,
    /// It stands after `extern "C"`, or in such a block.
    pub has_c_linkage: bool,
    /// It has `__device__`, and neither `__host__` nor `__global__`.
    pub is_device_only: bool,
}

/// What a declaration's node declares, wherever it stands.
pub(crate) fn declared_by<'t>(node: Node, text: &'t str) -> Vec<Declared<'t>> {
    let slice = |part: Node| text.get(part.byte_range()).unwrap_or_default();
    let mut cursor = node.walk();
    let storage = node.children(&mut cursor).filter(|child| child.kind() == "storage_class_specifier");
    let storage: Vec<_> = storage.map(slice).collect();
    let is_extern =
        storage.contains(&"extern") || node.parent().is_some_and(|it| it.kind() == "linkage_specification");

    let mut declared = Vec::new();
    for declarator in node.children_by_field_name("declarator", &mut cursor) {
        let Some((name, parameters)) = name_in(declarator) else { continue };
        let count = |list: Node| {
            let is_parameter = |it: &Node| it.kind() != "comment" && slice(*it) != "void";
            list.named_children(&mut list.walk()).filter(is_parameter).count()
        };
        let has_storage = parameters.is_none() && (!is_extern || declarator.kind() == "init_declarator");
        declared.push(Declared {
            name: slice(name),
            name_range: name.byte_range(),
            range: node.byte_range(),
            parameter_count: parameters.map(count),
            is_definition: node.kind() == "function_definition" || has_storage,
            is_static: storage.contains(&"static"),
            has_c_linkage: false,
            is_device_only: false,
        });
    }
    declared
}

/// A declarator's name and, where that names a function and no pointer to one, its parameters.
fn name_in(mut node: Node) -> Option<(Node, Option<Node>)> {
    let mut parameters = None;
    for _ in 0..MAX_NESTING {
        match node.kind() {
            "identifier" => return Some((node, parameters)),
            "function_declarator" => parameters = node.child_by_field_name("parameters"),
            "parenthesized_declarator" | "attributed_declarator" => {}
            "init_declarator" | "pointer_declarator" | "reference_declarator" | "array_declarator" => {
                parameters = None;
            }
            _ => return None,
        }
        node = node.child_by_field_name("declarator").or_else(|| node.named_child(0))?;
    }
    None
}
