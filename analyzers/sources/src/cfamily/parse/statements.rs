//! Function bodies and their statements.

use forelink_model::{Language, Name};

use super::declarations::Lowering;
use super::tree::{Node, Words};
use crate::cfamily::syntax::*;
use crate::preprocess::Kind;

impl Lowering<'_> {
    pub(super) fn body(&mut self, function: &Node) -> Body {
        let outer_usage = std::mem::take(&mut self.usage);
        let first = self.fragment.declarations.len();
        let scope = Name::from(&format!("{{local {}:{first}}}", self.start.file.stem()));
        let context = Context { internal: true, ..self.around.context.inside(scope) };
        let (initialisers, code) = self.nested(|this| {
            (this.around.context, this.around.traits) = (context, Traits::NONE);
            this.around.template_parameters.clear();
            let listed =
                function.child_of_kind("field_initializer_list").map_or(&[][..], |list| &list.children);
            let initialisers = listed.iter().filter_map(|each| this.initialiser(each)).collect();
            let block = function.child("body").or(function.child_of_kind("try_statement"));
            (initialisers, block.map_or(Expression::Unknown, |block| this.statement(block)))
        });

        // A name that only hidden tokens hold, as in `sizeof` or `asm`, is still used.
        let mut usage = std::mem::replace(&mut self.usage, outer_usage);
        for token in self.words.hidden(function.child("body").map_or(0..0, |block| block.words.clone())) {
            usage.entry(token.text).or_default().escapes = true;
        }
        let local_scope = (self.fragment.declarations.len() > first).then_some(context.scope);
        Body { initialisers, code, usage, local_scope }
    }

    fn initialiser(&mut self, node: &Node) -> Option<(Path, Vec<Expression>)> {
        let [name, .., arguments] = &node.children[..] else { return None };
        Some((self.path(name)?, self.arguments(arguments)))
    }

    pub(super) fn statement(&mut self, node: &Node) -> Expression {
        let mut statement = self.bare_statement(node);
        let before = self.words.behind(node.words.start..node.words.start + 1);
        for pragma in before.iter().rev().filter(|token| token.kind == Kind::Pragma) {
            statement = Expression::Directive(pragma.text, pragma.span, Box::new(statement));
        }

        // An assumed macro at its start alone, such as a type's name, does not decide whether it is there.
        let last = self.words.token(node.words.end.saturating_sub(1));
        match before.last().and_then(|first| first.premise) {
            Some(premise) if last.is_some_and(|last| last.premise.is_some()) => {
                Expression::Assumed(premise, Box::new(statement))
            }
            _ => statement,
        }
    }

    fn optional(&mut self, node: Option<&Node>) -> Expression {
        node.map_or(Expression::Unknown, |node| self.statement(node))
    }

    fn statements(&mut self, nodes: &[Node]) -> Vec<Expression> {
        nodes.iter().filter(|node| node.field != "label").map(|node| self.statement(node)).collect()
    }

    /// Some statements and a last one, without the scope that a block has.
    fn sequence(
        &mut self,
        first: Option<Expression>,
        nodes: &[Node],
        last: Option<Expression>,
    ) -> Expression {
        Expression::Braces(first.into_iter().chain(self.statements(nodes)).chain(last).collect())
    }

    fn bare_statement(&mut self, node: &Node) -> Expression {
        let children = &node.children[..];
        match node.kind {
            "compound_statement" => Expression::Block(self.statements(children)),
            "try_statement" => self.attempt(node),
            "if_statement" => Expression::Block(vec![Expression::Branch(Box::new(Branch {
                condition: self.optional(node.child("condition")),
                yes: self.optional(node.child("consequence")),
                no: self.optional(node.child("alternative")),
                is_constexpr: self.words.text(node.words.start + 1) == "constexpr",
            }))]),
            "while_statement" | "switch_statement" => {
                let parts =
                    Box::new([self.optional(node.child("condition")), self.optional(node.child("body"))]);
                Expression::Block(vec![if node.kind == "while_statement" {
                    Expression::Loop(parts)
                } else {
                    Expression::Switch(parts)
                }])
            }
            "for_statement" | "do_statement" | "for_range_loop" => self.repetition(node),
            "case_statement" => self.sequence(Some(Expression::Case), children, None),
            "labeled_statement" => self.sequence(Some(Expression::Label), children, None),

            "goto_statement" => Expression::Jump,
            "return_statement" | "break_statement" | "continue_statement" => {
                self.sequence(None, children, Some(Expression::Leave))
            }
            "throw_statement" => {
                let thrown = Expression::Operator("throw", self.statements(children), self.span(node));
                Expression::Braces(vec![thrown, Expression::Leave])
            }
            _ if node.has_error && !matches!(node.kind, "else_clause") && !self.errs_only_in_blocks(node) => {
                self.loose(node)
            }
            "expression_statement"
            | "else_clause"
            | "condition_clause"
            | "init_statement"
            | "attributed_statement" => match children {
                [only] => self.bare_or_directed(node, only),
                _ => Expression::Operator(",", self.statements(children), self.span(node)),
            },
            "declaration" => self.locals(node),
            "type_definition"
            | "alias_declaration"
            | "using_declaration"
            | "namespace_alias_definition"
            | "struct_specifier"
            | "class_specifier"
            | "union_specifier"
            | "enum_specifier"
            | "function_definition" => {
                if node.kind == "function_definition" && self.language != Language::C {
                    return self.loose(node);
                }
                self.item(node);
                Expression::Unknown
            }
            _ => self.expression(node),
        }
    }

    /// A child that starts where its parent does has had its directives read.
    fn bare_or_directed(&mut self, parent: &Node, child: &Node) -> Expression {
        if child.words.start == parent.words.start {
            self.bare_statement(child)
        } else {
            self.statement(child)
        }
    }

    fn errs_only_in_blocks(&self, node: &Node) -> bool {
        let mut broken = node.children.iter().filter(|child| child.has_error).peekable();
        node.kind == "compound_statement"
            || (node.kind != "ERROR"
                && broken.peek().is_some()
                && broken.all(|child| self.errs_only_in_blocks(child)))
    }

    fn repetition(&mut self, node: &Node) -> Expression {
        let mut start = vec![self.optional(node.child("initializer"))];
        start.extend(node.child("right").map(|_| self.locals(node)));
        let mut condition = self.optional(node.child("condition"));
        let mut after = self.optional(node.child("update"));
        if node.kind == "do_statement" {
            std::mem::swap(&mut condition, &mut after);
        }
        // What follows the body is reached by `continue` too, so it is put before it.
        let body = Expression::Braces(vec![after, self.optional(node.child("body"))]);
        start.push(Expression::Loop(Box::new([condition, body])));
        Expression::Block(start)
    }

    /// Either the block runs to its end or a handler does. The optimiser drops the handlers of one that cannot throw.
    fn attempt(&mut self, node: &Node) -> Expression {
        let yes = self.optional(node.child("body"));
        let handlers = node.children.iter().filter(|child| child.kind == "catch_clause");
        let no = Expression::Unsure(handlers.map(|handler| self.handler(handler)).collect());
        Expression::Branch(Box::new(Branch { condition: Expression::Unknown, yes, no, is_constexpr: false }))
    }

    fn handler(&mut self, node: &Node) -> Expression {
        let mut code = vec![Expression::Operator("catch", Vec::new(), self.span(node).at_start())];
        for ParameterSyntax { name, span, .. } in
            node.child("parameters").map(|list| self.parameters(list)).unwrap_or_default()
        {
            let local = Local { name, span, ty: TypeSyntax::Unknown, traits: Traits::NONE, value: None };
            code.push(Expression::Declare(Box::new(local)));
        }

        code.push(self.optional(node.child("body")));
        Expression::Unsure(vec![Expression::Block(code)])
    }

    fn locals(&mut self, node: &Node) -> Expression {
        let (base, specifiers) = self.base_type(node, None);
        let mut locals = Vec::new();
        for child in node.children.iter().filter(|child| child.field == "declarator") {
            let mut declarator = self.declarator(Some(child), base.clone());
            let mut value = child.child("value").or(node.child("value")).map(|value| self.expression(value));
            if let Some(range) = node.child("right") {
                value = Some(Expression::Operator(":", vec![self.expression(range)], self.span(range)));
            }
            if let (TypeSyntax::Function(function), Some(list)) = (&declarator.ty, declarator.parameters)
                && self.language != Language::C
                && !specifiers.traits.has(Traits::EXTERN)
                && !matches!(function.result, TypeSyntax::Builtin("void"))
                && self.may_be_arguments(list)
            {
                declarator.ty = function.result.clone();
                value = Some(Expression::Braces(self.parameters_as_arguments(list)));
            }
            let is_shared = specifiers.traits.has(Traits::SHARED);
            if matches!(declarator.ty, TypeSyntax::Function(_))
                || (specifiers.traits.has(Traits::EXTERN) && !is_shared)
            {
                self.nested(|this| {
                    this.around.context = this.around.namespace;
                    this.declare(node, child, declarator, specifiers, None);
                });
            } else if let Some(Path { name, span, .. }) = declarator.path {
                let local = Local { name, span, ty: declarator.ty, traits: specifiers.traits, value };
                locals.push(Expression::Declare(Box::new(local)));
            } else {
                locals.extend(value);
                locals.extend(self.bindings(child));
            }
        }
        Expression::Braces(locals)
    }

    /// The names of `auto [a, b] = ...`.
    fn bindings(&self, declarator: &Node) -> Vec<Expression> {
        let words = declarator.words.clone().take_while(|&word| self.words.text(word) != "]");
        let names = words.filter_map(|word| self.words.token(word)).filter(|token| token.is_identifier());
        let local =
            |name, span| Local { name, span, ty: TypeSyntax::Unknown, traits: Traits::NONE, value: None };
        names.map(|token| Expression::Declare(Box::new(local(token.text, token.span)))).collect()
    }

    /// Whether what the grammar took for parameters, as in `T x(a, b * c)`, could be expressions.
    pub(super) fn may_be_arguments(&self, list: &Node) -> bool {
        let could_be = |parameter: &Node| {
            let starts_with_name = parameter.children.first().is_some_and(|first| {
                matches!(first.kind, "type_identifier" | "qualified_identifier" | "template_type")
            });
            let ends_in_star = matches!(self.words.text(parameter.words.end.saturating_sub(1)), "*" | "&");
            let has_name = parameter.child("declarator").is_some_and(|name| name.kind == "identifier");
            starts_with_name
                && !ends_in_star
                && !has_name
                && parameter.child_of_kind("type_qualifier").is_none()
        };
        !list.children.is_empty() && list.children.iter().all(could_be)
    }

    /// Parses such a list again, as that of a call.
    pub(super) fn parameters_as_arguments(&mut self, list: &Node) -> Vec<Expression> {
        let words = Words::new(self.words.behind(list.words.clone()), self.language);
        let parsed =
            words.as_ref().and_then(|words| Some((words, words.parse_between("f", ";", self.language)?)));
        let arguments = parsed.as_ref().filter(|(_, root)| !root.has_error).and_then(|(words, root)| {
            Some((*words, root.children.first()?.children.first()?.child("arguments")?))
        });
        let Some((words, arguments)) = arguments else {
            return list.children.iter().map(|parameter| self.loose(parameter)).collect();
        };
        let (around, usage) = (self.around.clone(), std::mem::take(&mut self.usage));
        let mut inner = Lowering { words, fragment: &mut *self.fragment, around, usage, ..*self };
        let arguments = inner.arguments(arguments);
        self.usage = inner.usage;
        arguments
    }
}
