//! Expressions, and what they do with each variable.

use forelink_model::Language;

use super::declarations::Lowering;
use super::mask::{OPAQUE, SCANNED, SIZE};
use super::specifiers::Specifiers;
use super::tree::Node;
use crate::cfamily::syntax::*;
use crate::preprocess::{Kind, Token, Value};

/// What the enclosing expression does with one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Read,
    /// In C++ the callee may take it by reference.
    Argument,
    Assigned,
    AddressTaken,
    ReadThrough,
    WrittenThrough,
}

impl Role {
    /// The role of `p` in `*p`, `p[i]` or `p->m`.
    fn through(self) -> Self {
        match self {
            Self::Read | Self::ReadThrough => Self::ReadThrough,
            Self::Assigned | Self::WrittenThrough => Self::WrittenThrough,
            Self::Argument | Self::AddressTaken => Self::Read,
        }
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn expression(&mut self, node: &Node) -> Expression {
        self.operand(Some(node), Role::Read)
    }

    pub(super) fn arguments(&mut self, list: &Node) -> Vec<Expression> {
        if self.words.text(list.words.start + 1) == SCANNED {
            let listed = self.scanned(list.words.start + 1).split(|token| token.is(","));
            return listed.map(|argument| self.plain_argument(argument)).collect();
        }
        let role = if self.language == Language::C { Role::Read } else { Role::Argument };
        list.children.iter().map(|argument| self.operand(Some(argument), role)).collect()
    }

    fn operand(&mut self, node: Option<&Node>, role: Role) -> Expression {
        let Some(node) = node else { return Expression::Unknown };
        match node.kind {
            "identifier" | "qualified_identifier" | "template_function" => self.name(node, role),
            "number_literal" => self.words.token(node.words.start).map_or(Expression::Unknown, literal),
            "true" | "false" => Expression::Literal("bool", Some(i64::from(node.kind == "true"))),
            "null" => Expression::Literal("decltype(nullptr)", Some(0)),
            "string_literal" | "concatenated_string" => Expression::String,
            "this" => Expression::This,
            "sizeof_expression" => Expression::Literal("unsigned long", None),
            "parenthesized_expression" | "parameter_pack_expansion" => {
                self.operand(node.children.first(), role)
            }
            "call_expression" => self.call(node),
            "field_expression" => self.member(node, role),
            "subscript_expression" => self.subscript(node, role),
            "pointer_expression" | "unary_expression" | "update_expression" | "delete_expression" => {
                self.unary(node, role)
            }
            "binary_expression" | "assignment_expression" | "comma_expression" => self.binary(node),
            "conditional_expression" => {
                let [condition, yes, no] = ["condition", "consequence", "alternative"]
                    .map(|field| self.operand(node.child(field), Role::Read));
                Expression::Branch(Box::new(Branch { condition, yes, no, is_constexpr: false }))
            }
            "cast_expression" => {
                let ty = node.child("type").map_or(TypeSyntax::Unknown, |ty| self.descriptor(ty));
                if let TypeSyntax::Named(path) = &ty {
                    self.usage.entry(path.name).or_default().escapes = true;
                }
                Expression::Cast(
                    Box::new(ty),
                    Box::new(self.operand(node.child("value"), Role::Read)),
                    self.span(node),
                )
            }
            "compound_literal_expression" | "new_expression" => self.construction(node),
            "initializer_list" | "argument_list" => Expression::Braces(self.arguments(node)),
            "initializer_pair" => self.operand(node.child("value"), role),
            "lambda_expression" => self.lambda(node),
            "compound_statement" => self.statement(node),
            _ => self.loose(node),
        }
    }

    fn name(&mut self, node: &Node, role: Role) -> Expression {
        match self.words.text(node.words.start) {
            OPAQUE => return Expression::Unknown,
            SCANNED => return self.plain_index(node.words.start),
            size if size.starts_with(SIZE) => {
                return Expression::Literal("unsigned long", size[SIZE.len()..].parse().ok());
            }
            _ => {}
        }
        self.path(node).map_or(Expression::Unknown, |path| self.mention(path, role))
    }

    /// The tokens that a word stands for, up to the closing bracket.
    fn scanned(&self, word: usize) -> &'a [Token] {
        self.words.behind(word..word + 2).split_last().map_or(&[], |(_, inner)| inner)
    }

    fn plain_argument(&mut self, tokens: &[Token]) -> Expression {
        match tokens {
            [and, name] => {
                Expression::Operator("&", vec![self.mention(Path::of(name), Role::AddressTaken)], and.span)
            }
            [name] if name.is_identifier() => self.mention(Path::of(name), Role::Read),
            [text] if text.kind == Kind::String => Expression::String,
            [number] => literal(number),
            _ => Expression::Unknown,
        }
    }

    fn plain_index(&mut self, word: usize) -> Expression {
        let tokens = self.scanned(word);
        let previous = std::iter::once("").chain(tokens.iter().map(Token::as_str));
        let names =
            tokens.iter().zip(previous).filter(|(token, previous)| token.is_identifier() && *previous != ".");
        Expression::Braces(names.map(|(name, _)| self.mention(Path::of(name), Role::Read)).collect())
    }

    fn mention(&mut self, path: Path, role: Role) -> Expression {
        let usage = self.usage.entry(path.name).or_default();
        usage.changes = usage.changes.saturating_add(match role {
            Role::Assigned => 1,
            Role::Argument | Role::AddressTaken => u8::MAX,
            _ => 0,
        });
        usage.escapes |= !matches!(role, Role::ReadThrough | Role::WrittenThrough);
        usage.written_through |= role == Role::WrittenThrough;
        Expression::Name(Box::new(path))
    }

    /// The names in a part that has no meaningful tree.
    pub(super) fn loose(&mut self, node: &Node) -> Expression {
        let mut names = Vec::new();
        for word in node.words.clone() {
            let Some(token) = self.words.token(word).filter(|token| token.is_identifier()) else { continue };
            let usage = self.usage.entry(token.text).or_default();
            (usage.changes, usage.escapes) = (u8::MAX, true);
            let path = Box::new(Path::of(token));
            names.push(match self.words.text(word.wrapping_sub(1)) {
                "." | "->" => Expression::Member(Box::new(Expression::Unknown), path),
                _ => Expression::Name(path),
            });
        }
        Expression::Unsure(names)
    }

    fn call(&mut self, node: &Node) -> Expression {
        let (Some(mut callee), Some(list)) = (node.child("function"), node.child("arguments")) else {
            return self.loose(node);
        };

        let mut arguments = self.arguments(list);
        let span = self.span(callee);
        let first = self.words.text(callee.words.start);
        if callee.kind == "primitive_type"
            || (callee.kind == "template_function" && first.ends_with("_cast") && is_cast(first))
        {
            let ty = match callee.children_of("arguments").first() {
                Some(target) => self.descriptor(target),
                None => self.specifier(callee, &Specifiers::default(), None),
            };
            return Expression::Cast(
                Box::new(ty),
                Box::new(arguments.pop().unwrap_or(Expression::Unknown)),
                span,
            );
        }

        let is_launch = |list: &&Node| self.words.token(list.words.start).is_some_and(|open| open.is("<<"));
        let configuration = callee.child("arguments").filter(is_launch);
        if let Some(kernel) = configuration.and(callee.child("function")) {
            callee = kernel;
        }
        let launch = configuration.map(|list| self.arguments(list));
        Expression::Call(Box::new(Call { callee: self.expression(callee), arguments, launch, span }))
    }

    fn member(&mut self, node: &Node, role: Role) -> Expression {
        let Some(field) = node.child("field") else { return self.loose(node) };
        let Some(path) = self.path(field) else { return self.loose(node) };
        let object = match self.words.text(field.words.start.wrapping_sub(1)) {
            "." => self.operand(node.child("argument"), role),
            "->" => Expression::Operator(
                "->",
                vec![self.operand(node.child("argument"), role.through())],
                path.span,
            ),
            _ => return self.loose(node),
        };
        Expression::Member(Box::new(object), Box::new(path))
    }

    fn subscript(&mut self, node: &Node, role: Role) -> Expression {
        let array = self.operand(node.child("argument"), role.through());
        let index = self.operand(node.child("index").or(node.children_of("indices").first()), Role::Read);
        if let Expression::Name(path) = &array {
            self.usage.entry(path.name).or_default().indexed |=
                !matches!(index, Expression::Literal(_, Some(0)));
        }
        Expression::Operator("[]", vec![array, index], self.span(node))
    }

    fn unary(&mut self, node: &Node, role: Role) -> Expression {
        let Some(argument) = node.children.first() else { return Expression::Unknown };
        let is_postfix = argument.words.start == node.words.start;
        let operator = match node.kind {
            "delete_expression" => "delete",
            _ => self.words.text(if is_postfix { argument.words.end } else { node.words.start }),
        };

        let role = match operator {
            "*" => role.through(),
            "&" => Role::AddressTaken,
            "++" | "--" => Role::Assigned,
            _ => Role::Read,
        };

        let mut operands = vec![self.operand(Some(argument), role)];
        operands.extend(is_postfix.then_some(Expression::Literal("int", Some(0))));
        Expression::Operator(operator, operands, self.span(node))
    }

    fn binary(&mut self, node: &Node) -> Expression {
        let Some(left) = node.child("left") else { return self.loose(node) };
        let operator = self.words.text(left.words.end);
        let span = self.words.span(left.words.end..left.words.end + 1).unwrap_or(self.start);
        let left = self.operand(
            Some(left),
            if node.kind == "assignment_expression" { Role::Assigned } else { Role::Read },
        );
        let is_extraction = operator == ">>" && self.language != Language::C;
        let right =
            self.operand(node.child("right"), if is_extraction { Role::Argument } else { Role::Read });

        let (yes, no) = match operator {
            "&&" | "and" => (right, Expression::Literal("bool", Some(0))),
            "||" | "or" => (Expression::Literal("bool", Some(1)), right),
            _ => return Expression::Operator(operator, vec![left, right], span),
        };
        Expression::Branch(Box::new(Branch { condition: left, yes, no, is_constexpr: false }))
    }

    fn construction(&mut self, node: &Node) -> Expression {
        let Some(written) = node.child("type") else { return self.loose(node) };
        let ty = match written.kind {
            "type_descriptor" => self.descriptor(written),
            _ => self.specifier(written, &Specifiers::default(), None),
        };

        let list = node.child("arguments").or(node.child("value"));
        let arguments = list.map(|list| self.arguments(list)).unwrap_or_default();
        let object = Expression::Construct(Box::new(ty), arguments, self.span(written));
        if node.kind != "new_expression" {
            return object;
        }

        let mut operands = vec![object];
        operands.extend(node.children_of("declarator").iter().map(|length| self.expression(length)));
        operands.extend(node.child("placement").map(|place| self.expression(place)));
        let operator = if node.child("placement").is_some() {
            "new()"
        } else if operands.len() > 1 {
            "new[]"
        } else {
            "new"
        };
        Expression::Operator(operator, operands, self.span(node))
    }

    fn lambda(&mut self, node: &Node) -> Expression {
        let (Some(captures), Some(body)) = (node.child("captures"), node.child("body")) else {
            return self.loose(node);
        };
        let mut specifiers = Specifiers::default();
        specifiers.read(self.words.behind(captures.words.end..body.words.start + 1));
        let list = node.child("declarator").and_then(|declarator| declarator.child("parameters"));
        let parameters = list.map(|list| self.parameters(list)).unwrap_or_default();
        let code = Expression::Braces(vec![self.loose(captures), self.statement(body)]);
        Expression::Lambda(Box::new(Lambda { parameters, code, traits: specifiers.traits }))
    }
}

fn is_cast(word: &str) -> bool {
    matches!(word, "static_cast" | "reinterpret_cast" | "const_cast" | "dynamic_cast")
}

fn literal(token: &Token) -> Expression {
    let text = token.as_str();
    let Some(value) = Value::of_literal(token) else {
        let whole = text
            .trim_end_matches(['f', 'F', 'l', 'L'])
            .parse::<f64>()
            .ok()
            .filter(|real| real.fract() == 0.0);
        let ty = match text.bytes().last() {
            Some(b'f' | b'F') => "float",
            Some(b'l' | b'L') => "long double",
            _ => "double",
        };
        return Expression::Literal(ty, whole.map(|whole| whole as i64));
    };

    let longs = text.bytes().filter(|byte| byte.eq_ignore_ascii_case(&b'l')).count();
    let ty = match (longs.max(usize::from(value.number > i64::from(u32::MAX))), value.unsigned) {
        _ if token.kind == Kind::Character => "char",
        (0, false) => "int",
        (0, true) => "unsigned int",
        (1, false) => "long",
        (1, true) => "unsigned long",
        (_, false) => "long long",
        (_, true) => "unsigned long long",
    };
    Expression::Literal(ty, if token.premise.is_some() { None } else { Some(value.number) })
}
