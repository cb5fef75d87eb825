//! Declarations, from their syntax trees.

use forelink_model::{Language, Name, Span};
use rustc_hash::FxHashMap;

use super::declarators::Declarator;
use super::recovery::{has_broken_head, unread};
use super::specifiers::Specifiers;
use super::tree::{Node, Words};
use crate::cfamily::syntax::*;
use crate::preprocess::{Kind, Token};

pub struct Lowering<'a> {
    pub words: &'a Words<'a>,
    pub language: Language,
    pub fragment: &'a mut Fragment,
    pub around: Around,
    /// Of the function that is being read.
    pub usage: FxHashMap<Name, Usage>,
    /// The declaration's first token.
    pub start: Span,
}

/// What a declaration takes from those that hold it.
#[derive(Clone, Default)]
pub struct Around {
    pub context: Context,
    /// The innermost namespace, where friends and local prototypes belong.
    pub namespace: Context,
    pub traits: Traits,
    pub template_parameters: Vec<Name>,
    pub specialised_for: Vec<TypeSyntax>,
}

impl Lowering<'_> {
    pub(super) fn span(&self, node: &Node) -> Span {
        self.words.span(node.words.clone()).unwrap_or(self.start)
    }

    /// Runs `read` and then restores the surroundings that it changed.
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.around.clone();
        let result = read(self);
        self.around = outer;
        result
    }

    pub(super) fn push(&mut self, declaration: Declaration) {
        self.fragment.declarations.push(declaration);
    }

    pub(super) fn give_up(&mut self, node: &Node) {
        let unread = unread(self.words.behind(node.words.clone()), "could not be parsed", false);
        // What a class or function holds gives no symbol that another object could miss.
        let is_outermost = self.around.context == self.around.namespace;
        self.fragment
            .unread
            .extend(unread.map(|unread| Unread { may_define: unread.may_define && is_outermost, ..unread }));
    }

    pub(super) fn item(&mut self, node: &Node) {
        match node.kind {
            "template_declaration" => self.nested(|this| this.template(node)),
            "friend_declaration" => self.nested(|this| this.friend(node)),
            _ if has_broken_head(node) => self.give_up(node),
            "function_definition" | "declaration" | "field_declaration" | "type_definition" => {
                self.declaration(node)
            }
            "template_instantiation" => self.nested(|this| this.instantiation(node)),
            "alias_declaration" | "using_declaration" | "namespace_alias_definition" => {
                self.using(node).unwrap_or_default()
            }
            "struct_specifier" | "class_specifier" | "union_specifier" | "enum_specifier" => {
                self.specifier(node, &Specifiers::default(), None);
            }
            "access_specifier" | "concept_definition" | "requires_clause" => {}
            "expression_statement" if node.children.is_empty() => {}
            _ => self.give_up(node),
        }
    }

    fn template(&mut self, node: &Node) {
        let parameters = node.children_of("parameters");
        self.around.traits |= if parameters.is_empty() { Traits::SPECIALISATION } else { Traits::TEMPLATE };
        for parameter in parameters {
            let default = parameter.child("default_type").or(parameter.child("default_value"));
            let end = default.map_or(parameter.words.end, |default| default.words.start.saturating_sub(1));
            let name = self.words.token(end.saturating_sub(1)).map(|token| token.text);
            self.around.template_parameters.extend(name);
        }
        node.children.iter().filter(|child| child.field != "parameters").for_each(|child| self.item(child));
    }

    fn friend(&mut self, node: &Node) {
        let is_function = |child: &&Node| matches!(child.kind, "declaration" | "function_definition");
        let Some(function) = node.children.iter().find(is_function) else { return };
        let mut specifiers = Specifiers::default();
        specifiers.read(self.words.behind(node.words.start..function.words.start));
        self.around.context = self.around.namespace;
        self.around.traits = specifiers.traits | (self.around.traits.only(Traits::TEMPLATE));
        if function.kind == "function_definition" {
            self.around.traits |= Traits::INLINE;
        }
        self.item(function);
    }

    fn instantiation(&mut self, node: &Node) {
        self.around.traits |= Traits::INSTANTIATION;
        self.declaration(node);
    }

    fn using(&mut self, node: &Node) -> Option<()> {
        let last = node.children.last()?;
        let (path, what, ty) = match node.kind {
            "alias_declaration" => (self.path(node.child("name")?)?, What::Alias, self.descriptor(last)),
            "using_declaration" if self.words.text(node.words.start + 1) == "namespace" => {
                let path = self.path(last)?;
                self.fragment.directives.push((self.around.namespace.scope, path));
                return Some(());
            }
            "using_declaration" => {
                let target = self.path(last)?;
                (
                    Path { qualifiers: Vec::new(), ..target.clone() },
                    What::Import(Box::new(target)),
                    TypeSyntax::Unknown,
                )
            }
            _ => {
                let mut names: Vec<_> = last
                    .words
                    .clone()
                    .filter_map(|word| self.words.token(word))
                    .filter(|token| token.is_identifier())
                    .collect();
                let mut target = Path::of(names.pop()?);
                target.qualifiers = names.iter().map(|token| token.text).collect();
                (self.path(node.child("name")?)?, What::Import(Box::new(target)), TypeSyntax::Unknown)
            }
        };

        let template_parameters = self.around.template_parameters.clone();
        self.push(Declaration {
            ty,
            template_parameters,
            ..Declaration::new(path, self.around.context, what)
        });
        Some(())
    }

    fn declaration(&mut self, node: &Node) {
        let is_plain_name = |first: &&Node| node.kind == "type_definition" && first.children.is_empty();
        let alias = node.child("declarator").filter(is_plain_name).and_then(|first| self.path(first));
        let (base, specifiers) = self.base_type(node, alias);

        for (position, child) in
            node.children.iter().enumerate().filter(|(_, child)| child.field == "declarator")
        {
            let declarator = self.declarator(Some(child), base.clone());
            let next = node.children.get(position + 1);
            let value = child.child("value").or(next.filter(|next| next.field == "default_value"));
            let mut specifiers = specifiers;
            if next.is_some_and(|next| next.kind == "bitfield_clause") {
                specifiers.traits |= Traits::ODD_LAYOUT;
            }
            self.declare(node, child, declarator, specifiers, value);
        }
    }

    /// `whole` is the declaration, and `own` one of its declarators.
    pub(super) fn declare(
        &mut self,
        whole: &Node,
        own: &Node,
        declarator: Declarator,
        mut specifiers: Specifiers,
        value: Option<&Node>,
    ) {
        let Some(path) = declarator.path else { return };
        // `DECLARE_flag(name);` reads as a variable in needless parentheses, but nobody writes one so.
        if own.kind == "parenthesized_declarator" && matches!(declarator.ty, TypeSyntax::Named(_)) {
            return self.give_up(whole);
        }

        let end = own.child("declarator").filter(|_| own.kind == "init_declarator").unwrap_or(own).words.end;
        specifiers.read(self.words.behind(declarator.parameters.map_or(end, |list| list.words.end)..end + 1));
        // `void * __device__ f()` has a specifier within its declarator.
        let stars = (own.words.start..end)
            .take_while(|&word| matches!(self.words.text(word), "*" | "&" | "const"))
            .count();
        let hidden = self.words.behind(own.words.start..own.words.start + stars + 1);
        specifiers.read(hidden.split_last().map_or(&[], |(_, before)| before));
        let mut declaration = Declaration::new(path, self.around.context, What::Alias);
        declaration.context.c_linkage = specifiers.c_linkage.or(declaration.context.c_linkage);
        declaration.traits = specifiers.traits | self.around.traits;
        declaration.label = specifiers.label;
        let is_own =
            declaration.traits.has(Traits::SPECIALISATION) && !declaration.traits.has(Traits::MEMBER);
        declaration.specialised_for =
            if is_own { &declaration.path.arguments } else { &self.around.specialised_for }.clone();
        declaration.template_parameters = self.around.template_parameters.clone();
        let is_function = matches!(declarator.ty, TypeSyntax::Function(_));
        let header = whole.words.start..if is_function { end } else { whole.words.end };
        let types = self.words.behind(whole.words.start..end);
        declaration.path.premise = declaration.path.premise.or(types.iter().find_map(|token| token.premise));
        declaration.places = Places {
            header: written_span(self.words.behind(header)),
            static_keyword: specifiers.static_keyword,
            ty: whole.child("type").and_then(|ty| self.type_place(ty)),
        };
        declaration.ty = declarator.ty;
        if whole.kind == "type_definition" {
            if specifiers.traits.has(Traits::ODD_LAYOUT) {
                self.spoil_layout(&mut declaration);
            }
        } else if is_function {
            return self.function(whole, declaration, declarator.parameters, value);
        } else if whole.kind == "function_definition" {
            return self.give_up(whole);
        } else {
            declaration.what = What::Variable(value.map(|value| self.expression(value)));
        }
        self.push(declaration);
    }

    fn type_place(&self, ty: &Node) -> Option<Span> {
        let first = self.words.token(ty.words.start)?;
        self.words.span(ty.words.clone()).filter(|_| first.maker.is_none())
    }

    fn function(
        &mut self,
        whole: &Node,
        mut declaration: Declaration,
        parameters: Option<&Node>,
        value: Option<&Node>,
    ) {
        let is_member = declaration.traits.has(Traits::MEMBER);
        let ending = self.words.text(whole.words.end.saturating_sub(2));
        let has_body = whole.kind == "function_definition"
            && ending != "delete"
            && whole.child_of_kind("pure_virtual_clause").is_none();
        let lacks_type =
            whole.child("type").is_none() && !is_member && declaration.path.qualifiers.is_empty();

        if lacks_type
            || declaration.function().is_some_and(|outer| matches!(outer.result, TypeSyntax::Function(_)))
        {
            // `TEST(a, b) {` and `void FC_FUNC(a, A)(int *n)` use macros from an absent header.
            return self.give_up(whole);
        }
        if ending == "delete" {
            declaration.traits |= Traits::DELETED;
        } else if value.is_some() || (whole.kind == "function_definition" && !has_body) {
            declaration.traits |= Traits::PURE;
        }

        if has_body && is_member {
            declaration.traits |= Traits::INLINE;
        }
        if let TypeSyntax::Function(function) = &mut declaration.ty
            && has_body
        {
            function.unspecified = false;
        }

        let body = |this: &mut Self| {
            // A prototype in a body takes the function's linkage.
            this.around.namespace.c_linkage = declaration.context.c_linkage;
            Box::new(this.body(whole))
        };

        if has_body
            && starts_device_code(
                self.words
                    .behind(parameters.map_or(whole.words.start, |list| list.words.end)..whole.words.end),
            )
        {
            declaration.traits |= Traits::STARTS_DEVICE_CODE;
        }
        declaration.what = What::Function(has_body.then(|| self.nested(body)));
        if !has_body && !is_member && self.language != Language::C {
            self.variable_twin(&mut declaration, parameters);
        }
        self.push(declaration);
    }

    /// `T x(a);` declares a function if `a` is a type, and otherwise defines a variable.
    fn variable_twin(&mut self, function: &mut Declaration, parameters: Option<&Node>) -> Option<()> {
        let list = parameters.filter(|list| self.may_be_arguments(list))?;
        let syntax = function.function().filter(|it| !matches!(it.result, TypeSyntax::Builtin("void")))?;
        let first = list.children.first()?.child("type")?;
        let ty = syntax.result.clone();
        function.deciding_name = Some(self.path(first)?.name);
        let what = What::Variable(Some(Expression::Braces(self.parameters_as_arguments(list))));
        let Declaration { traits, deciding_name, places, .. } = *function;
        self.push(Declaration {
            ty,
            traits,
            deciding_name,
            places,
            ..Declaration::new(function.path.clone(), function.context, what)
        });
        Some(())
    }
}

fn starts_device_code(body: &[Token]) -> bool {
    body.windows(2).any(|pair| {
        pair[0].kind == Kind::Pragma || pair[0].is("__device__") || (pair[0].is("<<") && pair[1].is("<"))
    })
}

/// The span of tokens that neither start nor end within a macro's arguments or with a different file.
fn written_span(tokens: &[Token]) -> Option<Span> {
    let (first, last) = (tokens.iter().find(|token| token.kind != Kind::Pragma)?, tokens.last()?);
    let is_one_macro = first.maker.is_some() && last.maker.is_some();
    (!is_one_macro && first.span.file == last.span.file).then(|| first.span.cover(last.span))
}
