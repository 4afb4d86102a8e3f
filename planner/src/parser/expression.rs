//! Operators, by Spark's precedence, and the operands between them.

use std::sync::Arc;

use firesteel_syntax::data_type::collation_as_written;
use firesteel_syntax::{Cursor, TokenKind};
use firesteel_types::{CompareOp, DataType, Error, Result, Value};

use super::Parser;
use crate::unresolved::{
    Expression, ExpressionKind as Kind, FunctionCall, Name, Parameter, PathStep, Quantifier, Star,
};

/// The precedence of comparisons, which is the lowest of the operators between values.
const COMPARISON: u8 = 1;

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<Expression> {
        self.nested(|parser| {
            parser.chain("OR", Kind::Or, |parser| parser.chain("AND", Kind::And, Self::negation))
        })
    }

    /// An expression with an optional alias.
    pub(super) fn named_expression(&mut self) -> Result<Expression> {
        let start = self.start();
        let expression = self.expression()?;
        let has_alias = self.eat("AS") || self.at_column_alias();
        if !has_alias {
            return Ok(expression);
        }
        let names = self.one_or_list(Self::alias)?;
        self.node(Kind::Alias(names), [expression], start)
    }

    pub(super) fn node(
        &self,
        kind: Kind,
        args: impl Into<Arc<[Expression]>>,
        start: u32,
    ) -> Result<Expression> {
        let expression = Expression::new(kind, args, self.since(start));
        self.limit_height(expression.height())?;
        Ok(expression)
    }

    fn chain(
        &mut self,
        keyword: &str,
        kind: Kind,
        term: fn(&mut Self) -> Result<Expression>,
    ) -> Result<Expression> {
        let start = self.start();
        let first = term(self)?;
        if !self.at(keyword) {
            return Ok(first);
        }
        let mut terms = vec![first];
        while self.eat(keyword) {
            terms.push(term(self)?);
        }
        self.node(kind, terms, start)
    }

    fn negation(&mut self) -> Result<Expression> {
        let start = self.start();
        if self.eat_any(&["NOT", "!"]) {
            let operand = self.nested(Self::negation)?;
            return self.node(Kind::Not, [operand], start);
        }
        let value = self.value()?;
        self.predicate(value, start)
    }

    fn eat_not(&mut self) -> Result<bool> {
        if self.at("!") && !self.grammar.bang_is_not {
            let class = "SYNTAX_DISCONTINUED.BANG_EQUALS_NOT";
            return Err(Error::new(class, "Write NOT here, not `!`.").at(self.peek().span()));
        }
        Ok(self.eat_any(&["NOT", "!"]))
    }

    fn negated_if(&self, negated: bool, test: Expression, start: u32) -> Result<Expression> {
        if negated { self.node(Kind::Not, [test], start) } else { Ok(test) }
    }

    fn predicate(&mut self, value: Expression, start: u32) -> Result<Expression> {
        if self.eat("IS") {
            return self.is_test(value, start);
        }
        let keyword = self.ahead(usize::from(self.peek().is_any(&["NOT", "!"])));
        if !keyword.is_any(&["BETWEEN", "IN", "LIKE", "ILIKE", "RLIKE", "REGEXP"]) {
            return Ok(value);
        }
        let negated = self.eat_not()?;
        self.advance();
        let test = if keyword.is("BETWEEN") {
            let low = self.value()?;
            self.expect("AND")?;
            let high = self.value()?;
            self.node(Kind::Between, [value, low, high], start)?
        } else if keyword.is("IN") {
            self.membership(value, start)?
        } else {
            let function = ["like", "ilike"].into_iter().find(|name| keyword.is(name));
            self.pattern_match(function.unwrap_or("rlike"), negated, value, start)?
        };
        self.negated_if(negated, test, start)
    }

    fn is_test(&mut self, value: Expression, start: u32) -> Result<Expression> {
        let negated = self.eat_not()?;
        if self.eat("UNKNOWN") {
            // `NOT` takes only a boolean, and is NULL where that is.
            let truth = self.node(Kind::Not, [value], start)?;
            return self.node(Kind::IsNull { negated }, [truth], start);
        }
        if self.eat("NULL") {
            return self.node(Kind::IsNull { negated }, [value], start);
        }
        let (other, negated) = if self.eat("DISTINCT FROM") {
            (self.value()?, !negated)
        } else if self.peek().is_any(&["TRUE", "FALSE"]) {
            (self.primary()?, negated)
        } else {
            return Err(self.expected("NULL, TRUE, FALSE, UNKNOWN or DISTINCT FROM"));
        };
        self.negated_if(negated, self.node(Kind::NullSafeEq, [value, other], start)?, start)
    }

    fn membership(&mut self, value: Expression, start: u32) -> Result<Expression> {
        let is_one_operand = self.at("( (") && self.ahead(self.past_group(1)).is(")");
        if self.at_subquery() && !is_one_operand {
            let query = self.parenthesized(Self::query)?;
            let is_row = value.is_row();
            let values = if is_row { Arc::clone(&value.args) } else { [value].into() };
            return self.node(Kind::InSubquery(query), values, start);
        }
        let mut args = self.list(Self::expression)?;
        args.insert(0, value);
        self.node(Kind::In, args, start)
    }

    /// The caller negates the result, so `NOT LIKE ALL` gives `LIKE ANY`.
    fn pattern_match(
        &mut self,
        function: &'static str,
        negated: bool,
        value: Expression,
        start: u32,
    ) -> Result<Expression> {
        let is_quantified = self.peek().is_any(&["ANY", "SOME", "ALL"]) && self.ahead(1).is("(");
        let (mut quantifier, mut escape) = (Quantifier::Any, None);
        let mut args = if is_quantified && function != "rlike" {
            if self.advance().is("ALL") != negated {
                quantifier = Quantifier::All;
            }
            if self.at("( )") {
                let class = "INVALID_SQL_SYNTAX.EMPTY_QUANTIFIED_PATTERN";
                return Err(Error::new(class, "Give at least one pattern.").at(self.peek().span()));
            }
            self.list(Self::expression)?
        } else {
            vec![self.value()?]
        };
        if !is_quantified && function != "rlike" && self.eat("ESCAPE") {
            let span = self.peek().span();
            let invalid = |_| Error::new("INVALID_ESC", "The escape must be one character.");
            escape = Some(self.string()?.parse().map_err(invalid).map_err(|error| error.at(span))?);
        }
        args.insert(0, value);
        self.node(Kind::Match { function, quantifier, escape }, args, start)
    }

    /// An expression without predicates and logical operators.
    pub(super) fn value(&mut self) -> Result<Expression> {
        self.operators_from(COMPARISON)
    }

    fn operators_from(&mut self, lowest: u8) -> Result<Expression> {
        let start = self.start();
        let mut left = self.signed()?;
        while let Some((kind, precedence, tokens)) = self.operator()
            && precedence >= lowest
        {
            self.skip(tokens);
            let right = self.operators_from(precedence + 1)?;
            left = self.node(kind, [left, right], start)?;
        }
        Ok(left)
    }

    /// The operator that comes next, its precedence and how many tokens it has.
    fn operator(&self) -> Option<(Kind, u8, usize)> {
        let token = self.peek();
        let compare = |op| (Kind::Compare(op), COMPARISON);
        let (kind, precedence) = match token.text {
            ">" if self.sql[token.start..].starts_with(">>>") => {
                return Some((Kind::Infix(">>>"), 5, 3));
            }
            ">" if self.sql[token.start..].starts_with(">>") => {
                return Some((Kind::Infix(">>"), 5, 2));
            }
            "=" | "==" => compare(CompareOp::Eq),
            "<>" | "!=" => compare(CompareOp::NotEq),
            "<" => compare(CompareOp::Less),
            "<=" | "!>" => compare(CompareOp::LessEq),
            ">" => compare(CompareOp::Greater),
            ">=" | "!<" => compare(CompareOp::GreaterEq),
            "<=>" => (Kind::NullSafeEq, COMPARISON),
            "|" => (Kind::Infix("|"), 2),
            "^" => (Kind::Infix("^"), 3),
            "&" => (Kind::Infix("&"), 4),
            "<<" => (Kind::Infix("<<"), 5),
            "+" => (Kind::Infix("+"), 6),
            "-" => (Kind::Infix("-"), 6),
            "||" => (Kind::Infix("||"), 6),
            "*" => (Kind::Infix("*"), 7),
            "/" => (Kind::Infix("/"), 7),
            "%" => (Kind::Infix("%"), 7),
            _ if token.is("DIV") && !self.ends_item(1) => (Kind::Infix("div"), 7),
            _ => return None,
        };
        Some((kind, precedence, 1))
    }

    fn signed(&mut self) -> Result<Expression> {
        let start = self.start();
        let is_number = self.at("-") && self.ahead(1).kind == TokenKind::Number;
        if !is_number && let Some(sign) = self.choose(&[("-", "-"), ("+", "+"), ("~", "~")]) {
            let operand = self.nested(Self::signed)?;
            return self.node(Kind::Prefix(sign), [operand], start);
        }
        let mut operand = self.primary()?;
        loop {
            operand = if self.eat("[") {
                let index = self.expression()?;
                self.expect("]")?;
                self.node(Kind::Subscript, [operand, index], start)?
            } else if let Some(field) = self.after(".", Self::identifier)? {
                self.node(Kind::Field(field), [operand], start)?
            } else if let Some(to) = self.after("::", Self::data_type)? {
                self.node(Kind::Cast { to, is_try: false }, [operand], start)?
            } else if let Some(steps) = self.after(":", Self::path_steps)? {
                self.node(Kind::Path(steps.into()), [operand], start)?
            } else if let Some((_, name)) = self.after("COLLATE", collation_as_written)? {
                let call = Kind::Call(FunctionCall::plain(Name::new("collate")).into());
                self.node(call, [operand, Expression::text(&name)], start)?
            } else {
                return Ok(operand);
            };
        }
    }

    /// What follows the colon of `value:a.b[0]['c']`.
    fn path_steps(&mut self) -> Result<Vec<PathStep>> {
        let mut steps = match self.bracketed_step()? {
            Some(step) => vec![step],
            None => vec![PathStep::Name(self.identifier()?)],
        };
        loop {
            if let Some(name) = self.after(".", Self::identifier)? {
                steps.push(PathStep::Name(name));
            } else if let Some(step) = self.bracketed_step()? {
                steps.push(step);
            } else {
                return Ok(steps);
            }
        }
    }

    fn bracketed_step(&mut self) -> Result<Option<PathStep>> {
        self.after("[", |parser| {
            let step = match parser.peek().kind {
                TokenKind::String => PathStep::QuotedName(parser.string()?.into()),
                TokenKind::Number => PathStep::Element(parser.count()?),
                _ if parser.eat("*") => PathStep::EachElement,
                _ => return Err(parser.expected("a position, a name in quotes or `*`")),
            };
            parser.expect("]").map(|()| step)
        })
    }

    fn primary(&mut self) -> Result<Expression> {
        let (start, token) = (self.start(), self.peek());
        match (token.kind, token.text) {
            (TokenKind::Number, _) | (_, "-") => self.number(),
            (TokenKind::String, _) => {
                let text = self.string_value()?;
                Ok(self.literal(Value::new(text.as_str()), DataType::String, start))
            }
            (TokenKind::Word | TokenKind::Quoted, _) => self.word_operand(),
            (_, "(") => self.parenthesized_operand(),
            (_, "*") => self.star(None, start),
            (_, "?") => {
                let parameter = Parameter::Positional(self.positional_parameters);
                self.positional_parameters += 1;
                self.advance();
                self.marker(parameter, start)
            }
            (_, ":") => {
                self.advance();
                let parameter = Parameter::Named(self.identifier()?);
                self.marker(parameter, start)
            }
            _ => Err(self.expected("an expression")),
        }
    }

    fn word_operand(&mut self) -> Result<Expression> {
        let (start, next) = (self.start(), self.ahead(1));
        if self.eat("NULL") {
            return Ok(self.literal(Value::Null, DataType::Null, start));
        }
        if let Some(truth) = self.choose(&[("TRUE", true), ("FALSE", false)]) {
            return Ok(self.literal(Value::new(truth), DataType::Boolean, start));
        }
        if self.at("CASE") && !self.ends_item(1) && !next.is_any(&[".", "=", "AS"]) {
            return self.case();
        }
        if self.at_interval() {
            return self.interval();
        }
        if next.kind == TokenKind::String {
            return self.typed_literal();
        }
        if next.is("->") {
            return self.lambda();
        }
        if self.at("FROM") && next.is_identifier() && !next.is_any(&["FROM", "AS", "IS", "IN"]) {
            if self.follows(1, ",") {
                let error = Error::new("TRAILING_COMMA_IN_SELECT", "A comma comes before FROM.");
                return Err(error.at(self.peek().span()));
            }
            return Err(self.expected("an expression"));
        }
        let name = self.name()?;
        if self.at("(") {
            self.call(name)
        } else if self.at(". *") {
            self.advance();
            self.star(Some(name), start)
        } else {
            self.node(Kind::Column(name), [], start)
        }
    }

    fn marker(&mut self, parameter: Parameter, start: u32) -> Result<Expression> {
        let marker = self.node(Kind::Parameter(parameter.clone()), [], start)?;
        let Some(bind) = self.bind else { return Ok(marker) };
        let (value, data_type) = bind(&parameter).map_err(|error| error.at(marker.span))?;
        self.node(Kind::Literal(value, data_type), [], start)
    }

    fn star(&mut self, qualifier: Option<Name>, start: u32) -> Result<Expression> {
        self.expect("*")?;
        let mut except = vec![];
        if self.at("EXCEPT (") && !self.is_query_at(1) {
            self.advance();
            except = self.list(Self::name)?;
        }
        self.node(Kind::Star(Arc::new(Star { qualifier, except, pattern: None })), [], start)
    }

    fn lambda(&mut self) -> Result<Expression> {
        let start = self.start();
        let parameters = self.one_or_list(Self::identifier)?;
        self.expect("->")?;
        let body = self.expression()?;
        self.node(Kind::Lambda(parameters), [body], start)
    }

    fn parenthesized_operand(&mut self) -> Result<Expression> {
        let start = self.start();
        if self.ahead(self.past_group(0)).is("->") {
            return self.lambda();
        }
        if self.at_subquery() {
            let query = self.parenthesized(Self::query)?;
            return self.node(Kind::ScalarSubquery(query), [], start);
        }
        self.expect("(")?;
        let mut items = self.separated(Self::named_expression)?;
        if items.len() == 1 && matches!(items[0].kind, Kind::Alias(_)) {
            return Err(self.expected("another field of the row"));
        }
        self.expect(")")?;
        if items.len() == 1 { Ok(items.remove(0)) } else { self.node(Kind::Row, items, start) }
    }

    fn case(&mut self) -> Result<Expression> {
        let start = self.advance().span().start;
        let has_operand = !self.at("WHEN");
        let mut args = if has_operand { vec![self.expression()?] } else { vec![] };
        self.expect("WHEN")?;
        loop {
            args.push(self.expression()?);
            self.expect("THEN")?;
            args.push(self.expression()?);
            if !self.eat("WHEN") {
                break;
            }
        }
        args.extend(self.after("ELSE", Self::expression)?);
        self.expect("END")?;
        self.node(Kind::Case { has_operand }, args, start)
    }
}
