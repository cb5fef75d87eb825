//! Classes and enumerations.

use forelink_model::{Language, Name};

use super::declarations::Lowering;
use super::specifiers::Specifiers;
use super::tree::Node;
use crate::cfamily::syntax::*;
use crate::preprocess::evaluate;

impl Lowering<'_> {
    /// Its own name, that of its typedef, or one that nothing can spell.
    fn tag(&mut self, node: &Node, alias: Option<Path>) -> Option<Path> {
        let unnamed = |token| {
            let path = Path::of(token);
            let name =
                format!("{{unnamed {}:{}}}", path.span.file.file_name(), self.fragment.declarations.len());
            Path { name: Name::from(&name), ..path }
        };
        let fallback = alias.or_else(|| self.words.token(node.words.start).map(unnamed));
        node.child("name").map_or(fallback, |name| self.path(name))
    }

    /// In C, a type that is declared within a struct is not its member.
    fn context_of_types(&self) -> Context {
        let in_struct = self.around.traits.has(Traits::MEMBER);
        if self.language == Language::C && in_struct { self.around.namespace } else { self.around.context }
    }

    pub(super) fn class(&mut self, node: &Node, leading: Traits, alias: Option<Path>) -> TypeSyntax {
        let Some(path) = self.tag(node, alias) else { return TypeSyntax::Unknown };
        let mut declaration = Declaration::new(path.clone(), self.context_of_types(), What::Class(None));
        declaration.traits = self
            .around
            .traits
            .only(Traits::TEMPLATE | Traits::SPECIALISATION | Traits::LAYOUT | Traits::INSTANTIATION);

        declaration.template_parameters = self.around.template_parameters.clone();
        if let Some(body) = node.child("body") {
            let mut specifiers = Specifiers::default();
            specifiers.read(self.words.behind(node.words.start + 1..body.words.start));
            specifiers.read(self.words.behind(body.words.end..body.words.end + 1));
            declaration.traits |= (specifiers.traits | leading).only(Traits::ODD_LAYOUT);
            self.define_class(node, body, &mut declaration);
            if !path.qualifiers.is_empty() {
                self.fragment.qualified_classes.push(self.fragment.declarations.len() as u32);
            }
            self.push(declaration);
        } else if self.words.text(node.words.end) == ";" {
            self.push(declaration);
        }
        TypeSyntax::Tagged(Box::new(path))
    }

    fn define_class(&mut self, node: &Node, body: &Node, class: &mut Declaration) {
        let names = class.path.qualifiers.iter().chain([&class.path.name]);
        let inside = names.fold(class.context, |context, &name| context.inside(name));
        let listed = node.child_of_kind("base_class_clause").map_or(&[][..], |clause| &clause.children);
        let bases = listed
            .iter()
            .filter(|base| base.kind != "access_specifier")
            .map(|base| self.named(base))
            .collect();

        let first = self.fragment.declarations.len();
        self.nested(|this| {
            this.around.context = Context { c_linkage: Some(false), ..inside };
            this.around.traits = Traits::MEMBER
                | class.traits.only(Traits::TEMPLATE | Traits::SPECIALISATION | Traits::LAYOUT);
            this.around.specialised_for = class.path.arguments.clone();
            body.children.iter().for_each(|member| this.item(member));
        });

        let is_member = |each: &Declaration| {
            each.context.scope == inside.scope && matches!(each.what, What::Function(_) | What::Variable(_))
        };

        let added = (first as u32..).zip(self.fragment.declarations.get(first..).unwrap_or_default());
        let members = added.filter(|(_, each)| is_member(each)).map(|(position, _)| position).collect();
        let is_nameless =
            |member: &Node| member.kind == "field_declaration" && member.child("declarator").is_none();
        if node.kind == "union_specifier" || body.has_error || body.children.iter().any(is_nameless) {
            class.traits |= Traits::ODD_LAYOUT;
        }
        class.what = What::Class(Some(Class { bases, members }));
    }

    /// `typedef struct {...} __attribute__((packed)) t`, or a vector type, has no layout that is known.
    pub(super) fn spoil_layout(&mut self, alias: &mut Declaration) {
        match (&alias.ty, self.fragment.declarations.last_mut()) {
            (TypeSyntax::Tagged(_), Some(class)) => class.traits |= Traits::ODD_LAYOUT,
            _ => alias.ty = TypeSyntax::Unknown,
        }
    }

    pub(super) fn enumeration(&mut self, node: &Node, alias: Option<Path>) -> TypeSyntax {
        let Some(path) = self.tag(node, alias) else { return TypeSyntax::Unknown };
        let context = self.context_of_types();
        let is_scoped = matches!(self.words.text(node.words.start + 1), "class" | "struct");
        let mut next = Some(0i64);

        for enumerator in node.children_of("body") {
            let Some(token) = self.words.token(enumerator.words.start) else { continue };
            let given =
                |value: &Node| evaluate(self.words.behind(value.words.clone())).map(|value| value.number);
            let value = enumerator.child("value").map_or(next, given);
            next = value.and_then(|value| value.checked_add(1));
            let context = if is_scoped { context.inside(path.name) } else { context };
            let ty = TypeSyntax::Tagged(Box::new(path.clone()));
            self.push(Declaration {
                ty,
                ..Declaration::new(Path::of(token), context, What::Enumerator(value))
            });
        }

        if node.child("body").is_some() || self.words.text(node.words.end) == ";" {
            let base = node.child("base").map(|base| self.specifier(base, &Specifiers::default(), None));
            let ty = base.unwrap_or(TypeSyntax::Builtin("int"));
            self.push(Declaration { ty, ..Declaration::new(path.clone(), context, What::Enum) });
        }
        TypeSyntax::Tagged(Box::new(path))
    }
}
