//! The `FROM` clause.

use std::sync::Arc;

use firesteel_syntax::{Cursor, TokenKind};
use firesteel_types::{Error, Result};

use super::Parser;
use crate::unresolved::{
    Expression, ExpressionKind, JoinCondition, JoinType, Options, Pivot, Query, Relation, Unpivot,
};

/// Words that name a table only in backticks.
const JOIN_WORDS: [&str; 16] = [
    "ANTI",
    "CROSS",
    "EXCEPT",
    "FULL",
    "INNER",
    "INTERSECT",
    "JOIN",
    "LATERAL",
    "LEFT",
    "MINUS",
    "NATURAL",
    "ON",
    "RIGHT",
    "SEMI",
    "UNION",
    "USING",
];

const JOINS: [(&str, JoinType); 13] = [
    ("JOIN", JoinType::Inner),
    ("INNER JOIN", JoinType::Inner),
    ("CROSS JOIN", JoinType::Inner),
    ("LEFT JOIN", JoinType::LeftOuter),
    ("LEFT OUTER JOIN", JoinType::LeftOuter),
    ("RIGHT JOIN", JoinType::RightOuter),
    ("RIGHT OUTER JOIN", JoinType::RightOuter),
    ("FULL JOIN", JoinType::FullOuter),
    ("FULL OUTER JOIN", JoinType::FullOuter),
    ("SEMI JOIN", JoinType::LeftSemi),
    ("LEFT SEMI JOIN", JoinType::LeftSemi),
    ("ANTI JOIN", JoinType::LeftAnti),
    ("LEFT ANTI JOIN", JoinType::LeftAnti),
];

/// The name of a table, and those of its columns.
type TableAlias = (Arc<str>, Vec<Arc<str>>);

impl Parser<'_> {
    /// All that follows `FROM`. As in Spark, a comma binds as tightly as `JOIN`.
    pub(super) fn joined_relations(&mut self) -> Result<Query> {
        // The first relation has nothing on its left to be lateral to.
        self.eat("LATERAL");
        let first = self.relation_primary()?;
        self.extended(first)
    }

    /// `left` with the joins, pivots and lateral views that follow it.
    pub(super) fn extended(&mut self, mut left: Query) -> Result<Query> {
        let operators = &mut 0;
        loop {
            let start = self.start();
            left = if self.eat(",") {
                let (lateral, right) = (self.eat("LATERAL"), self.relation_primary()?);
                let (kind, condition) = (JoinType::Inner, JoinCondition::None);
                self.relation_node(Relation::Join { kind, condition, lateral, left, right }, start)
            } else if self.at("PIVOT (") {
                self.pivot(left)?
            } else if self.at_unpivot() {
                self.unpivot(left)?
            } else if self.at("LATERAL VIEW") {
                self.lateral_view(left)?
            } else if self.at_as_of_join() {
                self.as_of_join(left)?
            } else if self.at("BIN BY (") {
                let error = Error::new("UNSUPPORTED_FEATURE.BIN_BY", "BIN BY is not supported.");
                return Err(error.at(self.peek().span()));
            } else {
                let natural = self.eat("NATURAL");
                match self.choose(&JOINS) {
                    Some(kind) => self.join(kind, natural, left, start)?,
                    None if natural => return Err(self.expected("a join")),
                    None => return Ok(left),
                }
            };
            self.stack_operator(operators)?;
        }
    }

    fn join(&mut self, kind: JoinType, natural: bool, left: Query, start: u32) -> Result<Query> {
        let is_cross = self.follows(2, "CROSS");
        let (lateral, right) = (self.eat("LATERAL"), self.relation_primary()?);
        if !natural && self.at_nearest() {
            return self.nearest_join((!is_cross).then_some(kind), lateral, [left, right], start);
        }
        let condition = if natural { JoinCondition::Natural } else { self.join_criteria()? };
        let refusal = if natural && (lateral || is_cross) {
            Some(("INCOMPATIBLE_JOIN_TYPES", "A NATURAL join cannot be LATERAL or CROSS."))
        } else if lateral && matches!(condition, JoinCondition::Using(_)) {
            Some(("UNSUPPORTED_FEATURE.LATERAL_JOIN_USING", "A LATERAL join cannot have USING."))
        } else if lateral && !matches!(kind, JoinType::Inner | JoinType::LeftOuter) {
            Some(("INVALID_LATERAL_JOIN_TYPE", "A LATERAL join is INNER, CROSS or LEFT OUTER."))
        } else {
            None
        };
        if let Some((class, message)) = refusal {
            return Err(Error::new(class, message).at(self.since(start)));
        }
        Ok(self.relation_node(Relation::Join { kind, condition, lateral, left, right }, start))
    }

    /// `ON` or `USING`, if one comes next.
    pub(super) fn join_criteria(&mut self) -> Result<JoinCondition> {
        if self.eat("USING") {
            return self.list(Self::name).map(JoinCondition::Using);
        }
        Ok(self.after("ON", Self::expression)?.map_or(JoinCondition::None, JoinCondition::On))
    }

    pub(super) fn relation_primary(&mut self) -> Result<Query> {
        let start = self.start();
        self.refuse_stream()?;
        let is_name = self.ends_item(1) || self.ahead(1).is("WHERE") || self.ahead(2).is("BY");
        let relation = if self.at("VALUES") && !is_name {
            return self.values();
        } else if self.at_subquery() {
            let input = self.parenthesized(Self::query)?;
            let input = self.sampled(input).and_then(|input| self.watermarked(input))?;
            let (name, columns) = self.table_alias()?.unzip();
            let alias = Relation::Alias { name, columns: columns.unwrap_or_default(), input };
            return Ok(self.relation_node(alias, start));
        } else if self.at("(") {
            let joined = self.nested(|parser| parser.parenthesized(Self::joined_relations))?;
            return self.aliased(joined);
        } else if self.peek().kind == TokenKind::String {
            let (path, as_of) = (self.string()?, self.time_travel()?.map(Box::new));
            Relation::Path { path, as_of, options: self.table_options()? }
        } else if self.at_json_table() {
            let table = self.json_table()?;
            return self.aliased(table);
        } else if !self.at("UNNEST ( )") && self.at("UNNEST (") {
            self.advance();
            let arrays = self.list(Self::expression)?;
            Relation::Unnest { arrays, has_ordinality: self.eat("WITH ORDINALITY") }
        } else if self.peek().is_identifier() {
            let name = self.name()?;
            if self.at("(") {
                Relation::Function { name, args: self.list_or_empty(Self::argument)? }
            } else if self.at_changes() {
                self.changes(name)?
            } else {
                self.named_table(name)?
            }
        } else {
            return Err(self.expected("a table"));
        };
        self.aliased(self.relation_node(relation, start))
    }

    pub(super) fn table_options(&mut self) -> Result<Options> {
        if !self.at("WITH (") {
            return Ok(vec![]);
        }
        self.advance();
        self.options()
    }

    pub(super) fn aliased(&mut self, input: Query) -> Result<Query> {
        let start = input.span.start;
        let input = self.sampled(input).and_then(|input| self.watermarked(input))?;
        let Some((name, columns)) = self.table_alias()? else { return Ok(input) };
        Ok(self.relation_node(Relation::Alias { name: Some(name), columns, input }, start))
    }

    pub(super) fn at_table_alias(&self) -> bool {
        let continues = self.peek().is_any(&JOIN_WORDS)
            || self.at("PIVOT (")
            || self.at_unpivot()
            || self.at("INSERT INTO")
            || self.at("INSERT OVERWRITE")
            || self.at_as_of_join()
            || self.at_match_clause()
            || self.is_map_or_reduce_at(0);
        self.at("AS") || !continues && self.at_column_alias()
    }

    fn table_alias(&mut self) -> Result<Option<TableAlias>> {
        if !self.at_table_alias() {
            return Ok(None);
        }
        self.eat("AS");
        let name = self.alias()?;
        Ok(Some((name, if self.at("(") { self.list(Self::alias)? } else { vec![] })))
    }

    pub(super) fn values(&mut self) -> Result<Query> {
        let start = self.advance().span().start;
        let row = |row: Expression| if row.is_row() { row.args.to_vec() } else { vec![row] };
        let rows = self.separated(|parser| parser.expression().map(row))?;
        self.aliased(self.relation_node(Relation::Values(rows), start))
    }

    pub(super) fn lateral_view(&mut self, input: Query) -> Result<Query> {
        let start = self.start();
        self.expect("LATERAL VIEW")?;
        let outer = self.eat("OUTER");
        let name = self.name()?;
        let call = self.call(name)?;
        let alias = self.identifier()?;
        let has_columns = self.eat("AS") || self.at_column_alias();
        let columns = if has_columns { self.separated(Self::identifier)? } else { vec![] };
        Ok(self.relation_node(Relation::Generate { call, outer, alias, columns, input }, start))
    }

    fn pivot(&mut self, input: Query) -> Result<Query> {
        let start = self.advance().span().start;
        let pivot = self.parenthesized(|parser| {
            let aggregates = parser.separated(Self::named_expression)?;
            parser.expect("FOR")?;
            let columns = parser.one_or_list(Self::column)?;
            parser.expect("IN")?;
            Ok(Pivot { aggregates, columns, values: parser.list(Self::named_expression)?, input })
        })?;
        self.aliased(self.relation_node(Relation::Pivot(Box::new(pivot)), start))
    }

    fn column(&mut self) -> Result<Expression> {
        let name = self.name()?;
        let span = name.span;
        Ok(Expression::leaf(ExpressionKind::Column(name), span))
    }

    fn at_unpivot(&self) -> bool {
        self.at("UNPIVOT") && self.ahead(1).is_any(&["(", "INCLUDE", "EXCLUDE"])
    }

    fn unpivot(&mut self, input: Query) -> Result<Query> {
        let start = self.advance().span().start;
        let nulls = self.choose(&[("INCLUDE NULLS", true), ("EXCLUDE NULLS", false)]);
        let unpivot = self.parenthesized(|parser| {
            let value_columns = parser.one_or_list(Self::identifier)?;
            parser.expect("FOR")?;
            let name_column = parser.identifier()?;
            parser.expect("IN")?;
            let groups = parser.list(|parser| {
                let columns = parser.one_or_list(Self::column)?;
                let has_alias = parser.eat("AS") || parser.peek().is_identifier();
                Ok((columns, has_alias.then(|| parser.identifier()).transpose()?))
            })?;
            let include_nulls = nulls.unwrap_or(false);
            Ok(Unpivot { include_nulls, value_columns, name_column, groups, input })
        })?;
        self.aliased(self.relation_node(Relation::Unpivot(Box::new(unpivot)), start))
    }
}
