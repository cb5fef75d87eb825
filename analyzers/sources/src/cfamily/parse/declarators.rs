//! Names, types and declarators.

use forelink_model::{Language, Name};

use super::declarations::Lowering;
use super::mask::OPAQUE;
use super::specifiers::{Specifiers, builtin_type};
use super::tree::Node;
use crate::cfamily::syntax::{FunctionSyntax, ParameterSyntax, Path, Traits, TypeSyntax};

pub struct Declarator<'n> {
    pub path: Option<Path>,
    pub ty: TypeSyntax,
    /// The parameters that follow the name.
    pub parameters: Option<&'n Node>,
}

fn wraps_another(node: &Node) -> bool {
    node.kind.ends_with("_declarator")
        || matches!(
            node.kind,
            "identifier"
                | "field_identifier"
                | "type_identifier"
                | "primitive_type"
                | "qualified_identifier"
                | "operator_name"
                | "destructor_name"
                | "template_function"
                | "template_method"
                | "operator_cast"
        )
}

impl Lowering<'_> {
    pub(super) fn path(&mut self, node: &Node) -> Option<Path> {
        let mut path = match node.kind {
            "qualified_identifier" => {
                let mut path = self.path(node.child("name")?)?;
                let scope = node.child("scope").and_then(|scope| self.path(scope));
                path.qualifiers.insert(0, scope.as_ref().map(|scope| scope.name).unwrap_or_default());
                if path.arguments.is_empty() {
                    path.arguments = scope.map(|scope| scope.arguments).unwrap_or_default();
                }
                return Some(path);
            }
            "dependent_name" => return self.path(node.children.first()?),
            "template_type" | "template_function" | "template_method" => self.path(node.child("name")?)?,
            _ => Path::of(self.words.token(node.words.start)?),
        };

        let spelt =
            |end: usize| (node.words.start..end).map(|word| self.words.text(word)).collect::<Vec<_>>();
        match node.kind {
            "destructor_name" => path.name = Name::from(&spelt(node.words.end).concat()),
            "operator_name" => {
                let name = spelt(node.words.end).concat();
                path.name = Name::from(&name.replace("rnew", "r new").replace("rdelete", "r delete"));
            }
            "operator_cast" => path.name = Name::from(&spelt(node.child("type")?.words.end).join(" ")),
            _ if self.words.text(node.words.start) == OPAQUE => path.name = Name::from(OPAQUE),
            _ => {
                path.arguments =
                    node.children_of("arguments").iter().map(|each| self.descriptor(each)).collect()
            }
        }
        Some(path)
    }

    /// A type without a name, as in a cast or a template argument.
    pub(super) fn descriptor(&mut self, node: &Node) -> TypeSyntax {
        if node.kind != "type_descriptor" {
            return TypeSyntax::Value(Box::new(self.expression(node)));
        }
        let base = self.base_type(node, None).0;
        self.declarator(node.child("declarator"), base).ty
    }

    /// What precedes a declaration's declarators. An unnamed class or enum in it takes the name `alias`.
    pub(super) fn base_type(&mut self, node: &Node, alias: Option<Path>) -> (TypeSyntax, Specifiers) {
        let end = node.child("declarator").map_or(node.words.end, |first| first.words.start);
        let mut specifiers = Specifiers::default();
        let specifier = node.child("type");
        let own = specifier
            .filter(|own| own.kind != "sized_type_specifier")
            .map_or(end..end, |own| own.words.clone());

        // Each range takes in the hidden tokens before the word at its end, but not that word.
        for words in [node.words.start..own.start, own.end..end] {
            let tokens = self.words.behind(words.start..words.end + 1);
            specifiers.read(tokens.split_last().map_or(&[], |(_, before)| before));
        }

        let mut ty = match specifier {
            Some(specifier) => self.specifier(specifier, &specifiers, alias),
            None => TypeSyntax::Builtin("void"),
        };
        if specifiers.is_volatile {
            ty = TypeSyntax::Volatile(Box::new(ty));
        }
        (if specifiers.is_const { TypeSyntax::Const(Box::new(ty)) } else { ty }, specifiers)
    }

    pub(super) fn specifier(
        &mut self,
        node: &Node,
        specifiers: &Specifiers,
        alias: Option<Path>,
    ) -> TypeSyntax {
        let first = self.words.text(node.words.start);
        match node.kind {
            "struct_specifier" | "class_specifier" | "union_specifier" => {
                self.class(node, specifiers.traits, alias)
            }
            "enum_specifier" => self.enumeration(node, alias),
            "placeholder_type_specifier" => TypeSyntax::Auto,
            _ if first == OPAQUE => TypeSyntax::Unknown,
            "primitive_type" | "sized_type_specifier" | "type_identifier" => {
                let words: smallvec::SmallVec<[_; 4]> =
                    node.words.clone().map(|word| self.words.text(word)).collect();
                match (builtin_type(&words, specifiers.is_complex), first) {
                    (Some(builtin), _) => TypeSyntax::Builtin(builtin),
                    (_, "bool" | "wchar_t" | "char16_t" | "char32_t") if self.language != Language::C => {
                        TypeSyntax::Builtin(first)
                    }
                    _ if words.len() > 1 => TypeSyntax::Unknown,
                    _ => self.named(node),
                }
            }
            "qualified_identifier" | "template_type" => self.named(node),
            _ => TypeSyntax::Unknown,
        }
    }

    pub(super) fn named(&mut self, node: &Node) -> TypeSyntax {
        self.path(node).map_or(TypeSyntax::Unknown, |path| TypeSyntax::Named(Box::new(path)))
    }

    pub(super) fn declarator<'n>(
        &mut self,
        mut node: Option<&'n Node>,
        mut ty: TypeSyntax,
    ) -> Declarator<'n> {
        let mut parameters = None;
        while let Some(current) = node {
            let inner = Box::new;
            ty = match current.kind.trim_start_matches("abstract_") {
                "pointer_declarator" => {
                    let is_const = self.words.text(current.words.start + 1) == "const";
                    let pointer = TypeSyntax::Pointer(inner(ty));
                    if is_const { TypeSyntax::Const(inner(pointer)) } else { pointer }
                }
                "reference_declarator" => {
                    TypeSyntax::Reference(inner(ty), self.words.text(current.words.start))
                }
                "array_declarator" => TypeSyntax::Array(
                    inner(ty),
                    current.child("size").map(|size| Box::new(self.expression(size))),
                ),
                "function_declarator" => {
                    parameters = current.child("parameters");
                    self.function_type(current, ty)
                }
                "init_declarator" | "parenthesized_declarator" | "attributed_declarator" => ty,
                "variadic_declarator" => TypeSyntax::Unknown,
                "structured_binding_declarator" => break,
                _ => {
                    let ty = self.conversion_type(current).unwrap_or(ty);
                    return Declarator { path: self.path(current), ty, parameters };
                }
            };
            let unnamed_inner =
                || current.children.iter().find(|child| child.field.is_empty() && wraps_another(child));
            node = current.child("declarator").or_else(unnamed_inner);
        }
        Declarator { path: None, ty, parameters }
    }

    /// The type of `operator int()`, whose declarator is part of its name.
    fn conversion_type(&mut self, mut name: &Node) -> Option<TypeSyntax> {
        while name.kind == "qualified_identifier" {
            name = name.child("name")?;
        }
        (name.kind == "operator_cast")
            .then(|| self.declarator(name.child("declarator"), TypeSyntax::Unknown).ty)
    }

    fn function_type(&mut self, node: &Node, mut result: TypeSyntax) -> TypeSyntax {
        let Some(list) = node.child("parameters") else { return TypeSyntax::Unknown };
        if let Some(trailing) =
            node.child_of_kind("trailing_return_type").and_then(|arrow| arrow.children.first())
        {
            result = self.descriptor(trailing);
        }

        let has_dots = |word| self.words.text(word) == "...";
        let variadic = has_dots(list.words.end.saturating_sub(2))
            || list.child_of_kind("variadic_parameter_declaration").is_some();
        TypeSyntax::Function(Box::new(FunctionSyntax {
            result,
            parameters: self.parameters(list),
            variadic,
            unspecified: self.language == Language::C && list.children.is_empty(),
            is_const: self.words.text(list.words.end) == "const",
        }))
    }

    pub(super) fn parameters(&mut self, list: &Node) -> Vec<ParameterSyntax> {
        let is_single = |node: &&Node| !node.kind.starts_with("variadic");
        let mut parameters: Vec<_> =
            list.children.iter().filter(is_single).filter_map(|node| self.parameter(node)).collect();
        if let [ParameterSyntax { ty: TypeSyntax::Builtin("void"), .. }] = parameters[..] {
            parameters.clear();
        }
        parameters
    }

    fn parameter(&mut self, node: &Node) -> Option<ParameterSyntax> {
        let span = self.words.span(node.words.clone())?;
        let (name, ty) = if node.kind == "identifier" {
            (Some(self.words.token(node.words.start)?.text), TypeSyntax::Builtin("int"))
        } else {
            let (base, specifiers) = self.base_type(node, None);
            let base = if specifiers.traits.has(Traits::ODD_LAYOUT) { TypeSyntax::Unknown } else { base };
            let declarator = self.declarator(node.child("declarator"), base);
            (declarator.path.map(|path| path.name), declarator.ty)
        };

        Some(ParameterSyntax {
            name: name.unwrap_or_default(),
            ty,
            span,
            has_default: node.child("default_value").is_some(),
        })
    }
}
