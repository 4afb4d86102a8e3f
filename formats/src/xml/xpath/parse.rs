//! The grammar of XPath 1.0.

use firesteel_types::{Error, Result, with_stack};

use super::functions::Function;
use super::tokens::{Token, tokens};
use super::{Axis, Expression, NodeTest, Operator, Step, invalid_path};

/// From those that bind least to those that bind most. A minus sign and `|` bind more still.
const OPERATORS: [&[(&str, Operator)]; 6] = [
    &[("or", Operator::Or)],
    &[("and", Operator::And)],
    &[("=", Operator::Equal), ("!=", Operator::NotEqual)],
    &[
        ("<", Operator::Less),
        ("<=", Operator::AtMost),
        (">", Operator::Greater),
        (">=", Operator::AtLeast),
    ],
    &[("+", Operator::Add), ("-", Operator::Subtract)],
    &[("*", Operator::Multiply), ("div", Operator::Divide), ("mod", Operator::Modulo)],
];
const NODE_TYPES: [&str; 4] = ["node", "text", "comment", "processing-instruction"];

pub fn parse(path: &str) -> Result<Expression> {
    let mut parser = Parser { path, rest: &tokens(path)? };
    let expression = parser.expression()?;
    if parser.rest.is_empty() { Ok(expression) } else { Err(parser.unexpected()) }
}

struct Parser<'a> {
    path: &'a str,
    rest: &'a [Token<'a>],
}

impl Parser<'_> {
    fn skip(&mut self, count: usize) {
        self.rest = &self.rest[count..];
    }

    /// Moves past a symbol or a name, if it is next.
    fn takes(&mut self, text: &str) -> bool {
        let is_next = matches!(self.rest, [Token::Symbol(it) | Token::Name(it), ..] if *it == text);
        self.skip(is_next.into());
        is_next
    }

    fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.takes(symbol) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn unexpected(&self) -> Error {
        let found = match self.rest.first() {
            None => "its end".to_owned(),
            Some(Token::Number(number)) => number.to_string(),
            Some(Token::Symbol(it) | Token::Name(it) | Token::String(it)) => crate::excerpt(it),
        };
        invalid_path(self.path, &format!("{found} was not expected"))
    }

    fn nodes(&self, expression: Expression, user: &str) -> Result<Expression> {
        if expression.selects_nodes() {
            return Ok(expression);
        }
        Err(invalid_path(self.path, &format!("{user} needs a set of nodes")))
    }

    fn expression(&mut self) -> Result<Expression> {
        self.binary(0)
    }

    fn binary(&mut self, level: usize) -> Result<Expression> {
        let Some(operators) = OPERATORS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while let Some((_, operator)) = operators.iter().find(|(text, _)| self.takes(text)) {
            left = Expression::Binary(*operator, Box::new([left, self.binary(level + 1)?]));
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expression> {
        with_stack(|| {
            if self.takes("-") {
                return Ok(Expression::Negation(self.unary()?.into()));
            }
            let mut left = self.path()?;
            while self.takes("|") {
                let right = self.path()?;
                let operands = [self.nodes(left, "`|`")?, self.nodes(right, "`|`")?];
                left = Expression::Binary(Operator::Union, operands.into());
            }
            Ok(left)
        })
    }

    fn path(&mut self) -> Result<Expression> {
        let mut steps = Vec::new();
        let start = match self.rest {
            [Token::Symbol("/"), Token::Name(_) | Token::Symbol("." | ".." | "@" | "*"), ..]
            | [Token::Symbol("//"), ..] => Expression::Document,
            [Token::Symbol("/"), ..] => {
                self.skip(1);
                return Ok(Expression::Document);
            }
            _ => match self.primary()? {
                Some(primary) => self.filtered(primary)?,
                None => {
                    steps.push(self.step()?);
                    Expression::ContextNode
                }
            },
        };
        loop {
            if self.takes("//") {
                steps.push(Step::along(Axis::DescendantOrSelf));
            } else if !self.takes("/") {
                break;
            }
            steps.push(self.step()?);
        }
        if steps.is_empty() {
            return Ok(start);
        }
        Ok(Expression::Path(self.nodes(start, "`/`")?.into(), steps))
    }

    /// `None` if a step comes next.
    fn primary(&mut self) -> Result<Option<Expression>> {
        let primary = match *self.rest {
            [Token::Number(number), ..] => Expression::Number(number),
            [Token::String(text), ..] => Expression::String(text.to_owned()),
            [Token::Symbol("("), ..] => {
                self.skip(1);
                let inner = self.expression()?;
                return self.expect(")").map(|()| Some(inner));
            }
            [Token::Name(name), Token::Symbol("("), ..] if !NODE_TYPES.contains(&name) => {
                self.skip(2);
                return self.call(name).map(Some);
            }
            _ => return Ok(None),
        };
        self.skip(1);
        Ok(Some(primary))
    }

    fn call(&mut self, name: &str) -> Result<Expression> {
        let mut arguments = Vec::new();
        while !self.takes(")") {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(self.expression()?);
        }
        match name {
            "id" => return Err(Error::not_implemented("The function id of XPath")),
            "current" if arguments.is_empty() => return Ok(Expression::Document),
            _ => {}
        }
        let (function, counts) = Function::named(name)
            .ok_or_else(|| invalid_path(self.path, &format!("there is no function `{name}`")))?;
        if !counts.contains(&arguments.len()) {
            let cause = format!("`{name}` does not take {} arguments", arguments.len());
            return Err(invalid_path(self.path, &cause));
        }
        if function.takes_nodes() {
            let checked = arguments.into_iter().map(|it| self.nodes(it, &format!("`{name}`")));
            arguments = checked.collect::<Result<_>>()?;
        }
        Ok(Expression::Call(function, arguments))
    }

    fn filtered(&mut self, mut expression: Expression) -> Result<Expression> {
        for predicate in self.predicates()? {
            expression = Expression::Filter([self.nodes(expression, "`[`")?, predicate].into());
        }
        Ok(expression)
    }

    fn predicates(&mut self) -> Result<Vec<Expression>> {
        let mut predicates = Vec::new();
        while self.takes("[") {
            predicates.push(self.expression()?);
            self.expect("]")?;
        }
        Ok(predicates)
    }

    fn step(&mut self) -> Result<Step> {
        if self.takes(".") {
            return Ok(Step::along(Axis::Itself));
        }
        if self.takes("..") {
            return Ok(Step::along(Axis::Parent));
        }
        Ok(Step { axis: self.axis()?, test: self.node_test()?, predicates: self.predicates()? })
    }

    fn axis(&mut self) -> Result<Axis> {
        let [Token::Name(name), Token::Symbol("::"), ..] = *self.rest else {
            return Ok(if self.takes("@") { Axis::Attribute } else { Axis::Child });
        };
        self.skip(2);
        Ok(match name {
            "ancestor" => Axis::Ancestor,
            "ancestor-or-self" => Axis::AncestorOrSelf,
            "attribute" => Axis::Attribute,
            "child" => Axis::Child,
            "descendant" => Axis::Descendant,
            "descendant-or-self" => Axis::DescendantOrSelf,
            "following" => Axis::Following,
            "following-sibling" => Axis::FollowingSibling,
            "parent" => Axis::Parent,
            "preceding" => Axis::Preceding,
            "preceding-sibling" => Axis::PrecedingSibling,
            "self" => Axis::Itself,
            "namespace" => return Err(Error::not_implemented("The axis namespace of XPath")),
            _ => return Err(invalid_path(self.path, &format!("there is no axis `{name}`"))),
        })
    }

    fn node_test(&mut self) -> Result<NodeTest> {
        use Token::{Name, Symbol};
        let (test, length) = match *self.rest {
            [Name("node"), Symbol("("), Symbol(")"), ..] => (NodeTest::Any, 3),
            [Name("text"), Symbol("("), Symbol(")"), ..] => (NodeTest::Text, 3),
            [Name("comment"), Symbol("("), Symbol(")"), ..] => (NodeTest::Comment, 3),
            [Name("processing-instruction"), Symbol("("), Symbol(")"), ..] => {
                (NodeTest::Instruction(None), 3)
            }
            [
                Name("processing-instruction"),
                Symbol("("),
                Token::String(target),
                Symbol(")"),
                ..,
            ] => (NodeTest::Instruction(Some(target.to_owned())), 4),
            [Name(name), ..] => (NodeTest::Name(name.to_owned()), 1),
            [Symbol("*"), ..] => (NodeTest::AnyName, 1),
            _ => return Err(self.unexpected()),
        };
        self.skip(length);
        Ok(test)
    }
}

impl Step {
    fn along(axis: Axis) -> Self {
        Self { axis, test: NodeTest::Any, predicates: Vec::new() }
    }
}
