//! From SQL text to unresolved plans, by recursive descent over Spark's grammar.
//!
//! Spark reserves no keyword, so a word is a keyword only where the tokens after it say so. The
//! parser never backtracks: where a parenthesis may open several things, it looks past its partner.

mod alter;
mod best_match;
mod call;
mod column;
mod data_type;
mod definition;
mod describe;
mod expression;
mod function;
mod grammar;
mod identifiers;
mod insert;
mod interval;
mod json_table;
mod literal;
mod metrics;
mod pipe;
mod query;
mod relation;
mod row_changes;
mod sample;
mod scripting;
mod settings;
mod show;
mod statement;
mod streams;
mod table;
mod table_change;
#[cfg(test)]
mod tests;
mod time_travel;
mod transform;
mod upkeep;
mod variables;

use std::ops::Range;
use std::sync::Arc;

use firesteel_syntax::{Cursor, Token, significant_tokens, too_complex};
use firesteel_types::{
    DataType, Error, Field, PartitionTerm, Result, SortTerm, Span, Value, with_stack,
};

use crate::unresolved::{Expression, Parameter};
use crate::{Name, Statement};
pub use grammar::Grammar;
pub use identifiers::UnresolvedIdentifiers;
use identifiers::{Clauses, Part};
pub(crate) use literal::invalid_literal;
pub use scripting::statement_end;
pub(crate) use streams::stream_in_batch_query;

const MAX_STATEMENT_BYTES: usize = 64 << 20;
/// How many operators may be stacked on one another. Chains of AND, OR and UNION count as one.
const MAX_HEIGHT: usize = 4096;

/// Parses one statement, which may end in semicolons.
pub fn parse_statement(sql: &str) -> Result<Statement> {
    parse_statement_with(sql, Grammar::default(), None)
}

/// Like [`parse_statement`], where `bind` gives the value that takes the place of a parameter marker.
pub fn parse_statement_with(
    sql: &str,
    grammar: Grammar,
    bind: Option<Bind<'_>>,
) -> Result<Statement> {
    if significant_tokens(sql).next().is_some_and(|first| first.is("BEGIN")) {
        return scripting::script(sql, grammar, bind);
    }
    // A longer text is refused before its range is looked at.
    let span = Span { start: 0, end: sql.len() as u32 };
    let whole = Part { span, rule: |parser| parser.statement(), first_parameter: 0, grammar };
    whole.parse(sql, Clauses::default(), bind)
}

type Bind<'a> = &'a dyn Fn(&Parameter) -> Result<(Value, DataType)>;

/// Parses a list of columns such as `id BIGINT, tags ARRAY<STRING>`.
pub fn parse_schema(text: &str) -> Result<Vec<Field>> {
    Grammar::default().parse_schema(text)
}

/// Parses an item of a select list.
pub fn parse_expression(text: &str) -> Result<Expression> {
    Grammar::default().parse_expression(text)
}

impl Grammar {
    /// Like [`parse_expression`].
    pub fn parse_expression(self, text: &str) -> Result<Expression> {
        Parser::new(text, self)?.all(Parser::named_expression)
    }

    /// Like [`parse_schema`].
    pub fn parse_schema(self, text: &str) -> Result<Vec<Field>> {
        Parser::new(text, self)?.all(|parser| parser.separated(Parser::field))
    }

    /// Like [`parse_type`].
    pub fn parse_type(self, text: &str) -> Result<DataType> {
        Parser::new(text, self)?.all(Parser::data_type)
    }

    /// A type, or a list of columns as a struct, with all that they declare.
    pub fn parse_declared_type(self, text: &str) -> Result<DataType> {
        Parser::new(text, self)?.all(Parser::declared_type).or_else(|as_type| {
            let fields =
                Parser::new(text, self)?.all(|parser| parser.separated(Parser::declared_field));
            let is_one_word =
                significant_tokens(text).nth(1).is_none_or(|it| it.is("(") || it.is("<"));
            fields
                .map(|fields| DataType::Struct(fields.into()))
                .map_err(|it| if is_one_word { as_type } else { it })
        })
    }
}

pub fn parse_name(text: &str) -> Result<Name> {
    parse_all(text, Parser::name)
}

/// Parses an item of `PARTITIONED BY`, such as `days(at)`.
pub fn parse_partition_term(text: &str) -> Result<PartitionTerm> {
    parse_all(text, Parser::partition_term)
}

/// Parses an order of Iceberg's, such as `bucket(4, id), day DESC`.
pub fn parse_sort_terms(text: &str) -> Result<Vec<SortTerm>> {
    parse_all(text, |parser| parser.separated(Parser::sort_term))
}

pub fn parse_type(text: &str) -> Result<DataType> {
    Grammar::default().parse_type(text)
}

fn parse_all<'a, T>(sql: &'a str, rule: impl FnOnce(&mut Parser<'a>) -> Result<T>) -> Result<T> {
    Parser::new(sql, Grammar::default())?.all(rule)
}

struct Parser<'a> {
    sql: &'a str,
    grammar: Grammar,
    /// The last is `End`.
    tokens: Vec<Token<'a>>,
    /// For each opening parenthesis, the position of its partner, or else `u32::MAX`.
    partners: Vec<u32>,
    position: usize,
    depth: usize,
    /// How many `?` have been read.
    positional_parameters: usize,
    /// `None` in a text that is not a whole statement.
    identifiers: Option<Clauses>,
    bind: Option<Bind<'a>>,
}

impl<'a> Cursor<'a> for Parser<'a> {
    fn tokens(&self) -> &[Token<'a>] {
        &self.tokens
    }

    fn position(&self) -> usize {
        self.position
    }

    fn skip(&mut self, tokens: usize) {
        self.position += tokens;
    }

    fn identifier(&mut self) -> Result<Arc<str>> {
        self.one_part()
    }

    fn timestamp_type(&self) -> DataType {
        if self.grammar.timestamps_lack_zone { DataType::TimestampNtz } else { DataType::Timestamp }
    }
}

impl<'a> Parser<'a> {
    fn new(sql: &'a str, grammar: Grammar) -> Result<Self> {
        Self::of_range(sql, 0..sql.len(), grammar)
    }

    /// Places still count from the start of `sql`.
    fn of_range(sql: &'a str, range: Range<usize>, grammar: Grammar) -> Result<Self> {
        if sql.len() > MAX_STATEMENT_BYTES {
            let message = "The statement is longer than the limit of 64 MiB.";
            return Err(Error::new("FAILED_TO_PARSE_TOO_COMPLEX", message));
        }
        let (mut tokens, mut partners, mut open) = (vec![], vec![], vec![]);
        for token in significant_tokens(&sql[range.clone()]) {
            let token =
                Token { start: range.start + token.start, kind: grammar.kind_of(token), ..token };
            match token.text {
                "(" if open.len() == MAX_HEIGHT => {
                    return Err(too_complex("parentheses", MAX_HEIGHT, token.span()));
                }
                "(" => open.push(tokens.len()),
                ")" => open.pop().into_iter().for_each(|at| partners[at] = tokens.len() as u32),
                _ => {}
            }
            tokens.push(token);
            partners.push(u32::MAX);
        }
        pipe::widen_single_bars(&mut tokens);
        while tokens.pop_if(|last| last.is(";")).is_some() {}
        tokens.push(Token::end_of(&tokens));
        Ok(Self {
            sql,
            grammar,
            tokens,
            partners,
            position: 0,
            depth: 0,
            positional_parameters: 0,
            identifiers: None,
            bind: None,
        })
    }

    /// Applies a rule that must take the whole text.
    fn all<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let parsed = rule(self)?;
        if self.at_end() { Ok(parsed) } else { Err(self.expected("the end of the statement")) }
    }

    /// How far ahead the token is that follows the group which opens `distance` ahead.
    fn past_group(&self, distance: usize) -> usize {
        let partner = self.partners.get(self.position + distance).unwrap_or(&u32::MAX);
        (*partner as usize).min(self.tokens.len()) + 1 - self.position
    }

    /// Applies a rule that may come to apply itself.
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        self.limit_height(self.depth)?;
        let parsed = with_stack(|| rule(self));
        self.depth -= 1;
        parsed
    }

    fn limit_height(&self, height: usize) -> Result<()> {
        if height > MAX_HEIGHT {
            return Err(too_complex("operators", MAX_HEIGHT, self.peek().span()));
        }
        Ok(())
    }

    /// A name of one part that the statement defines.
    fn alias(&mut self) -> Result<Arc<str>> {
        let start = self.start();
        let alias = self.identifier()?;
        if self.at("-") && self.ahead(1).is_identifier() {
            let message = "A name with a `-` needs backticks.";
            return Err(Error::new("INVALID_IDENTIFIER", message).at(self.since(start)));
        }
        Ok(alias)
    }

    fn name(&mut self) -> Result<Name> {
        let start = self.start();
        let mut parts = vec![];
        loop {
            if self.eat("IDENTIFIER (") {
                parts.extend(self.identifier_clause()?);
            } else {
                parts.push(self.identifier()?);
            }
            if !(self.at(".") && self.ahead(1).is_identifier()) {
                return Ok(Name { parts, span: self.since(start) });
            }
            self.advance();
        }
    }
}
