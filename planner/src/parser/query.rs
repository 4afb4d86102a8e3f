//! Queries: `WITH`, set operations, `SELECT` and the clauses that order and limit a result.

use std::sync::Arc;

use firesteel_syntax::{Cursor, TokenKind};
use firesteel_types::{Error, Result};
use rustc_hash::FxHashSet;

use super::Parser;
use crate::unresolved::{
    CommonTable, Expression, ExpressionKind, Grouping, GroupingElement, Hint, Ordering, Query,
    Relation, Select, SetOperator, Window,
};

const SET_OPERATORS: [&str; 4] = ["UNION", "EXCEPT", "MINUS", "INTERSECT"];
/// Words that start a clause if `BY` follows.
pub(super) const BY_CLAUSES: [&str; 5] = ["GROUP", "ORDER", "SORT", "CLUSTER", "DISTRIBUTE"];
/// Words that start a clause unless nothing that could be its body follows.
const CLAUSES: [&str; 9] =
    ["FROM", "WHERE", "HAVING", "LIMIT", "OFFSET", "WINDOW", "QUALIFY", "LATERAL", "SELECT"];

impl Parser<'_> {
    /// Whether the token `distance` ahead ends an item of a list.
    pub(super) fn ends_item(&self, distance: usize) -> bool {
        let token = self.ahead(distance);
        token.kind == TokenKind::End || token.is_any(&[",", ")", "FROM"])
    }

    /// Whether the next word is an alias written without `AS`.
    pub(super) fn at_column_alias(&self) -> bool {
        let (word, next) = (self.peek(), self.ahead(1));
        if word.is_any(&CLAUSES) || word.is_any(&SET_OPERATORS) {
            return next.is_any(&[",", ")"]) || next.is("FROM") && !word.is_any(&SET_OPERATORS);
        }
        word.is_identifier()
            && !next.is("BY")
            && !self.is_insert_at(0)
            && (!word.is("FOR") || self.ends_item(1))
    }

    /// Whether a query in parentheses comes next.
    pub(super) fn at_subquery(&self) -> bool {
        self.at("(") && self.is_query_at(0)
    }

    /// Whether a query starts `distance` ahead. If that is a parenthesis, whether it holds one.
    pub(super) fn is_query_at(&self, distance: usize) -> bool {
        let mut at = distance;
        while self.ahead(at).is("(") {
            let next = self.ahead(self.past_group(at));
            let continues = next.is_any(&SET_OPERATORS)
                || next.is_any(&BY_CLAUSES)
                || next.is_any(&[")", "|>", "LIMIT", "OFFSET"]);
            if at > distance && !continues {
                return false;
            }
            at += 1;
        }
        self.ahead(at).is_any(&["SELECT", "WITH", "VALUES", "TABLE", "FROM"])
            && !self.ahead(at + 1).is_any(&[",", ")", ".", "=", "["])
            || self.is_map_or_reduce_at(at)
    }

    pub(super) fn relation_node(&self, relation: Relation, start: u32) -> Query {
        Query::new(relation, self.since(start))
    }

    pub(super) fn query(&mut self) -> Result<Query> {
        self.nested(|parser| {
            let start = parser.start();
            let with = parser.after("WITH", Self::common_tables)?;
            let body = parser.query_body()?;
            Ok(parser.with(with, body, start))
        })
    }

    pub(super) fn with(
        &self,
        with: Option<(bool, Vec<CommonTable>)>,
        body: Query,
        start: u32,
    ) -> Query {
        let Some((recursive, tables)) = with else { return body };
        self.relation_node(Relation::With { tables, recursive, body }, start)
    }

    /// Whether they are recursive, and the tables.
    pub(super) fn common_tables(&mut self) -> Result<(bool, Vec<CommonTable>)> {
        let recursive = !self.ahead(1).is_any(&["AS", "("]) && self.eat("RECURSIVE");
        let mut names = FxHashSet::default();
        let tables = self.separated(|parser| {
            let name = parser.name()?;
            if !names.insert(parser.grammar.name_case.key(name.last())) {
                let message = format!("This WITH defines `{name}` twice.");
                return Err(Error::new("DUPLICATED_CTE_NAMES", message).at(name.span));
            }
            let has_columns = parser.at("(") && !parser.at_subquery();
            let columns = if has_columns { parser.list(Self::identifier)? } else { vec![] };
            let max_levels = parser.after("MAX RECURSION LEVEL", Self::count)?;
            if max_levels.is_some() && !recursive {
                let message = "MAX RECURSION LEVEL needs WITH RECURSIVE.";
                return Err(Error::new("_LEGACY_ERROR_TEMP_0035", message).at(name.span));
            }
            parser.eat("AS");
            let input = parser.parenthesized(Self::query)?;
            let alias = Relation::Alias { name: Some(Arc::clone(name.last())), columns, input };
            Ok(CommonTable { query: Query::new(alias, name.span), name, max_levels })
        })?;
        Ok((recursive, tables))
    }

    pub(super) fn query_body(&mut self) -> Result<Query> {
        let start = self.start();
        let (query, operators) = (self.set_operations(false)?, &mut 0);
        let mut query = self.organized(query, start)?;
        while self.eat("|>") {
            self.stack_operator(operators)?;
            query = self.pipe_operator(query, start)?;
        }
        Ok(query)
    }

    /// Counts one more operator in a chain that is not flat.
    pub(super) fn stack_operator(&self, count: &mut usize) -> Result<()> {
        *count += 1;
        self.limit_height(*count)
    }

    /// A chain of `INTERSECT`, or of the other operators, which bind less tightly.
    fn set_operations(&mut self, intersections: bool) -> Result<Query> {
        let operand = |parser: &mut Self| match intersections {
            true => parser.query_primary(),
            false => parser.set_operations(true),
        };
        let start = self.start();
        let (mut inputs, mut pending, operators) = (vec![operand(self)?], None, &mut 0);
        let close = |parser: &Self, pending, mut inputs: Vec<Query>| match pending {
            Some((operator, all)) => {
                parser.relation_node(Relation::SetOperation { operator, all, inputs }, start)
            }
            None => inputs.remove(0),
        };
        while (self.at("INTERSECT") && !self.grammar.set_operators_bind_alike) == intersections
            && let Some((operator, all)) = self.set_operator()
        {
            // A UNION that removes duplicates also removes those of the unions before it.
            let is_flat = operator == SetOperator::Union
                && pending.is_some_and(|(before, kept)| before == operator && (kept || !all));
            if !is_flat {
                self.stack_operator(operators)?;
                inputs = vec![close(self, pending, inputs)];
            }
            pending = Some((operator, all));
            inputs.push(operand(self)?);
        }
        Ok(close(self, pending, inputs))
    }

    pub(super) fn set_operator(&mut self) -> Option<(SetOperator, bool)> {
        let operator = self.choose(&[
            ("UNION", SetOperator::Union),
            ("INTERSECT", SetOperator::Intersect),
            ("EXCEPT", SetOperator::Except),
            ("MINUS", SetOperator::Except),
        ])?;
        Some((operator, self.choose(&[("ALL", true), ("DISTINCT", false)]).unwrap_or(false)))
    }

    pub(super) fn query_primary(&mut self) -> Result<Query> {
        if self.at_select() {
            self.select(None)
        } else if self.at("(") {
            self.parenthesized(Self::query)
        } else if self.at("VALUES") {
            self.values()
        } else if self.eat("TABLE") {
            self.name().map(Query::table)
        } else if self.eat("FROM") {
            let input = self.joined_relations()?;
            if self.at_select() { self.selects_from(&input) } else { Ok(input) }
        } else {
            Err(self.expected("a query"))
        }
    }

    /// `input` is what a `FROM` or a pipe before the `SELECT` gave.
    pub(super) fn select(&mut self, input: Option<Query>) -> Result<Query> {
        if self.at_transform() {
            return self.transform(input);
        }
        let start = self.advance().span().start;
        let hints = self.hints()?;
        let distinct = self.distinct();
        let items = self.separated(Self::named_expression)?;
        let items = items.into_iter().map(|item| self.with_regex_columns(item)).collect();
        let select = Select { hints, distinct, ..self.select_clauses(items, input, start)? };
        Ok(self.relation_node(Relation::Select(Box::new(select)), start))
    }

    /// The clauses that follow the `items` of a select.
    pub(super) fn select_clauses(
        &mut self,
        items: Vec<Expression>,
        input: Option<Query>,
        start: u32,
    ) -> Result<Select> {
        let mut input = match input {
            Some(input) => input,
            None if self.eat("FROM") => self.joined_relations()?,
            None => self.relation_node(Relation::OneRow, start),
        };
        let operators = &mut 0;
        while self.at("LATERAL VIEW") {
            self.stack_operator(operators)?;
            input = self.lateral_view(input)?;
        }
        let mut input = self.filtered(input)?;
        if self.grammar.lone_having_is_where {
            input = self.filtered_after("HAVING", input)?;
        }
        let grouping = self.after("GROUP BY", Self::grouping)?;
        let having = self.after("HAVING", Self::expression)?;
        let windows = self.named_windows()?;
        let qualify = self.after("QUALIFY", Self::expression)?;
        Ok(Select { grouping, having, windows, qualify, ..Select::plain(items, input) })
    }

    pub(super) fn filtered(&mut self, input: Query) -> Result<Query> {
        self.filtered_after("WHERE", input)
    }

    fn filtered_after(&mut self, keyword: &str, input: Query) -> Result<Query> {
        let start = self.start();
        let Some(condition) = self.after(keyword, Self::expression)? else { return Ok(input) };
        Ok(self.relation_node(Relation::Filter { condition, input }, start))
    }

    fn hints(&mut self) -> Result<Vec<Hint>> {
        let mut hints = vec![];
        while self.eat("/*+") {
            while !self.eat("*/") {
                let name = self.identifier()?;
                let args =
                    if self.at("(") { self.list_or_empty(Self::expression)? } else { vec![] };
                hints.push(Hint { name, args });
                self.eat(",");
            }
        }
        Ok(hints)
    }

    fn named_windows(&mut self) -> Result<Vec<(Arc<str>, Window)>> {
        if !self.eat("WINDOW") {
            return Ok(vec![]);
        }
        let mut names = FxHashSet::default();
        self.separated(|parser| {
            let (span, name) = (parser.peek().span(), parser.identifier()?);
            if !names.insert(parser.grammar.name_case.key(&name)) {
                let class = "INVALID_SQL_SYNTAX.REPETITIVE_WINDOW_DEFINITION";
                return Err(Error::new(class, format!("`{name}` is defined twice.")).at(span));
            }
            parser.expect("AS")?;
            Ok((name, parser.window()?))
        })
    }

    fn grouping(&mut self) -> Result<Grouping> {
        let first = self.peek().span();
        let elements = self.separated(Self::grouping_element)?;
        if !(self.at("WITH ROLLUP") || self.at("WITH CUBE") || self.at("GROUPING SETS")) {
            return Ok(elements);
        }
        let key = |element| match element {
            GroupingElement::Key(key) => Ok(key),
            _ => Err(Error::new("PARSE_SYNTAX_ERROR", "Expected only plain keys here.").at(first)),
        };
        let keys = elements.into_iter().map(key).collect::<Result<Vec<_>>>()?;
        if self.eat("GROUPING SETS") {
            return Ok(vec![GroupingElement::SetsOf {
                keys,
                sets: self.list(Self::grouping_sets)?,
            }]);
        }
        let units = keys.into_iter().map(|key| vec![key]).collect();
        let is_cube = self.choose(&[("WITH CUBE", true), ("WITH ROLLUP", false)]) == Some(true);
        Ok(vec![if is_cube {
            GroupingElement::Cube(units)
        } else {
            GroupingElement::Rollup(units)
        }])
    }

    fn grouping_element(&mut self) -> Result<GroupingElement> {
        if self.at("ROLLUP (") || self.at("CUBE (") {
            let is_cube = self.advance().is("CUBE");
            let units = self.list(|parser| match parser.at("( )") {
                true => Err(parser.expected("a key, as ROLLUP and CUBE take no empty set")),
                false => parser.grouping_set(),
            })?;
            Ok(if is_cube { GroupingElement::Cube(units) } else { GroupingElement::Rollup(units) })
        } else if self.eat("GROUPING SETS") {
            self.nested(|parser| parser.list(Self::grouping_sets)).map(GroupingElement::Sets)
        } else {
            self.expression().map(GroupingElement::Key)
        }
    }

    /// An item of `GROUPING SETS`.
    fn grouping_sets(&mut self) -> Result<GroupingElement> {
        if self.at("(") {
            self.grouping_set().map(GroupingElement::Set)
        } else {
            self.grouping_element()
        }
    }

    fn grouping_set(&mut self) -> Result<Vec<Expression>> {
        if self.eat("( )") {
            return Ok(vec![]);
        }
        let key = self.expression()?;
        Ok(if matches!(key.kind, ExpressionKind::Row) { key.args.to_vec() } else { vec![key] })
    }

    pub(super) fn organized(&mut self, mut query: Query, start: u32) -> Result<Query> {
        let orderings = |parser: &mut Self| parser.separated(Self::ordering);
        let expressions = |parser: &mut Self| parser.separated(Self::expression);
        let first = self.start();
        let order = self.after("ORDER BY", orderings)?;
        let cluster = self.after("CLUSTER BY", expressions)?;
        let distribute = self.after("DISTRIBUTE BY", expressions)?;
        let sort = self.after("SORT BY", orderings)?;
        let kinds = [order.is_some(), cluster.is_some(), distribute.is_some() || sort.is_some()];
        if kinds.into_iter().filter(|is_given| *is_given).count() > 1 {
            let class = "UNSUPPORTED_FEATURE.COMBINATION_QUERY_RESULT_CLAUSES";
            let message = "ORDER BY, CLUSTER BY and DISTRIBUTE or SORT BY exclude one another.";
            return Err(Error::new(class, message).at(self.since(first)));
        }
        let ascending = |value| Ordering { value, descending: false, nulls_first: true };
        let distribute = distribute.or_else(|| cluster.clone());
        let sort = sort.or(cluster.map(|keys| keys.into_iter().map(ascending).collect()));
        let global = order.is_some();
        let windows = self.named_windows()?;
        if !windows.is_empty() {
            let Relation::Select(select) = query.relation() else {
                return Err(self.unsupported("WINDOW after anything but one SELECT"));
            };
            let windows = [&select.windows[..], &windows].concat();
            let select = Select { windows, ..Select::clone(select) };
            query = Query::new(Relation::Select(Box::new(select)), query.span);
        }
        if kinds.contains(&true) {
            let (keys, distribute_by) =
                (order.or(sort).unwrap_or_default(), distribute.unwrap_or_default());
            query = self
                .relation_node(Relation::Sort { keys, distribute_by, global, input: query }, start);
        }
        let count =
            if self.eat("LIMIT ALL") { None } else { self.after("LIMIT", Self::expression)? };
        let offset = self.after("OFFSET", Self::expression)?;
        if count.is_some() || offset.is_some() {
            query = self.relation_node(Relation::Limit { count, offset, input: query }, start);
        }
        Ok(query)
    }
}
