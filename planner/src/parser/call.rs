//! Function calls, including those with a syntax of their own, and windows.

use std::sync::Arc;

use firesteel_syntax::{Cursor, TokenKind};
use firesteel_types::{DataType, Error, Result, Value};

use super::Parser;
use crate::unresolved::{
    Expression, ExpressionKind as Kind, FrameBound, FunctionCall, Name, Ordering, Query,
    TableArgument, TableLayout, Window, WindowFrame,
};

const DATETIME_UNITS: [&str; 11] = [
    "YEAR",
    "QUARTER",
    "MONTH",
    "WEEK",
    "DAY",
    "DAYOFYEAR",
    "HOUR",
    "MINUTE",
    "SECOND",
    "MILLISECOND",
    "MICROSECOND",
];

impl Parser<'_> {
    /// The rest of a call, from its opening parenthesis.
    pub(super) fn call(&mut self, name: Name) -> Result<Expression> {
        let start = name.span.start;
        let keyword = name.to_string().to_ascii_lowercase();
        match keyword.as_str() {
            "cast" | "try_cast" => return self.cast(keyword == "try_cast", start),
            "exists" if self.at_subquery() => {
                let query = self.parenthesized(Self::query)?;
                return self.node(Kind::Exists(query), [], start);
            }
            _ => {}
        }
        let mut call = FunctionCall::plain(name);
        let args = match self.special_arguments(&keyword)? {
            Some((function, args)) => {
                call.name.parts = vec![function.into()];
                args
            }
            None => self.arguments(&mut call)?,
        };
        if self.eat("WITHIN GROUP ( ORDER BY") {
            call.within_group = self.separated(Self::ordering)?;
            self.expect(")")?;
        }
        if self.eat("FILTER ( WHERE") {
            call.filter = Some(self.expression()?);
            self.expect(")")?;
        }
        call.ignore_nulls = call.ignore_nulls.or(self.null_treatment());
        if self.at("OVER") && !self.ends_item(1) {
            call.over = self.after("OVER", Self::window)?;
        }
        self.node(Kind::Call(Arc::new(call)), args, start)
    }

    fn cast(&mut self, is_try: bool, start: u32) -> Result<Expression> {
        let (value, to) = self.parenthesized(|parser| {
            let value = parser.expression()?;
            parser.expect("AS")?;
            Ok((value, parser.data_type()?))
        })?;
        self.node(Kind::Cast { to, is_try }, [value], start)
    }

    fn null_treatment(&mut self) -> Option<bool> {
        self.choose(&[("IGNORE NULLS", true), ("RESPECT NULLS", false)])
    }

    fn arguments(&mut self, call: &mut FunctionCall) -> Result<Vec<Expression>> {
        if self.eat("( )") {
            return Ok(vec![]);
        }
        self.parenthesized(|parser| {
            call.distinct = parser.distinct();
            let args = parser.separated(Self::argument)?;
            call.ignore_nulls = parser.null_treatment();
            Ok(args)
        })
    }

    /// An optional `DISTINCT` or `ALL`.
    pub(super) fn distinct(&mut self) -> bool {
        !self.ends_item(1) && self.choose(&[("DISTINCT", true), ("ALL", false)]) == Some(true)
    }

    pub(super) fn argument(&mut self) -> Result<Expression> {
        if self.at("TABLE") && !self.ends_item(1) && !self.ahead(1).is("=>") {
            return self.table_argument();
        }
        if !self.ahead(1).is("=>") {
            return self.expression();
        }
        let (start, name) = (self.start(), self.identifier()?);
        self.advance();
        let value = self.nested(Self::argument)?;
        self.node(Kind::NamedArgument(name), [value], start)
    }

    fn table_argument(&mut self) -> Result<Expression> {
        let start = self.advance().span().start;
        let query = match (self.at_subquery(), self.at("(")) {
            (true, _) => self.parenthesized(Self::query)?,
            (false, true) => Query::table(self.parenthesized(Self::name)?),
            (false, false) => Query::table(self.name()?),
        };
        let mut layout =
            TableLayout { is_single: self.eat("WITH SINGLE PARTITION"), ..TableLayout::default() };
        if !layout.is_single && self.eat_any(&["PARTITION BY", "DISTRIBUTE BY"]) {
            layout.partition_by = self.one_or_list(Self::expression)?;
        }
        let is_divided = layout.is_single || !layout.partition_by.is_empty();
        if is_divided && self.eat_any(&["ORDER BY", "SORT BY"]) {
            layout.order_by = self.one_or_list(Self::ordering)?;
        }
        self.node(Kind::Table(Arc::new(TableArgument { query, layout })), [], start)
    }

    /// The tokens of the group that opens next, without those in parentheses of their own.
    fn own_tokens(&self) -> impl Iterator<Item = &str> {
        let end = self.past_group(0) - 1;
        let next =
            |at: &usize| Some(if self.ahead(*at).is("(") { self.past_group(*at) } else { at + 1 });
        std::iter::successors(Some(1), next)
            .take_while(move |at| *at < end)
            .map(|at| self.ahead(at).text)
    }

    /// The function and the arguments of a call that is not written as plain arguments.
    fn special_arguments(&mut self, name: &str) -> Result<Option<(&'static str, Vec<Expression>)>> {
        let has = |keyword: &str| self.own_tokens().any(|text| text.eq_ignore_ascii_case(keyword));
        let has_three = || self.own_tokens().filter(|text| *text == ",").count() == 2;
        let call = match name {
            "struct" => ("struct", self.list_or_empty(Self::named_expression)?),
            "position" if has("IN") && !has(",") => ("locate", self.keyword_arguments(&["IN"])?),
            "substring" | "substr" if has("FROM") || has("FOR") => {
                ("substring", self.keyword_arguments(&["FROM", "FOR"])?)
            }
            "overlay" if has("PLACING") => {
                ("overlay", self.keyword_arguments(&["PLACING", "FROM", "FOR"])?)
            }
            "extract" if has("FROM") => ("extract", self.parenthesized(Self::extract_arguments)?),
            "trim" if has("FROM") => self.parenthesized(Self::trim_arguments)?,
            "timestampadd" | "dateadd" | "date_add" if has_three() => {
                ("timestampadd", self.parenthesized(Self::unit_arguments)?)
            }
            "timestampdiff" | "datediff" | "date_diff" | "timediff" if has_three() => {
                ("timestampdiff", self.parenthesized(Self::unit_arguments)?)
            }
            _ => return Ok(None),
        };
        Ok(Some(call))
    }

    /// Values with the first few of `keywords` between them.
    fn keyword_arguments(&mut self, keywords: &[&str]) -> Result<Vec<Expression>> {
        self.parenthesized(|parser| {
            let mut args = vec![parser.nested(Self::value)?];
            for keyword in keywords {
                if !parser.eat_any(&[keyword, ","]) {
                    break;
                }
                args.push(parser.nested(Self::value)?);
            }
            Ok(args)
        })
    }

    fn word_as_string(&mut self) -> Result<Expression> {
        let start = self.start();
        let is_string = self.peek().kind == TokenKind::String;
        let word = if is_string { self.string()?.into() } else { self.identifier()? };
        Ok(self.literal(Value::new(&*word), DataType::String, start))
    }

    fn extract_arguments(&mut self) -> Result<Vec<Expression>> {
        let field = self.word_as_string()?;
        self.expect("FROM")?;
        Ok(vec![field, self.expression()?])
    }

    fn trim_arguments(&mut self) -> Result<(&'static str, Vec<Expression>)> {
        let side = self.choose(&[("BOTH", "trim"), ("LEADING", "ltrim"), ("TRAILING", "rtrim")]);
        let mut args = if self.at("FROM") { vec![] } else { vec![self.expression()?] };
        self.expect("FROM")?;
        args.push(self.expression()?);
        Ok((side.unwrap_or("trim"), args))
    }

    fn unit_arguments(&mut self) -> Result<Vec<Expression>> {
        if !self.peek().is_any(&DATETIME_UNITS) {
            let message =
                format!("The unit is one of {}, without quotes.", DATETIME_UNITS.join(", "));
            let error = Error::new("INVALID_PARAMETER_VALUE.DATETIME_UNIT", message);
            return Err(error.at(self.peek().span()));
        }
        let unit = self.word_as_string()?;
        self.expect(",")?;
        Ok([vec![unit], self.separated(Self::expression)?].concat())
    }

    pub(super) fn ordering(&mut self) -> Result<Ordering> {
        let value = self.expression()?;
        let descending = self.choose(&[("ASC", false), ("DESC", true)]).unwrap_or(false);
        let nulls_first = self.choose(&[("NULLS FIRST", true), ("NULLS LAST", false)]);
        Ok(Ordering { value, descending, nulls_first: nulls_first.unwrap_or(!descending) })
    }

    pub(super) fn window(&mut self) -> Result<Window> {
        if !self.at("(") {
            return self.identifier().map(Window::Named);
        }
        self.parenthesized(|parser| {
            if parser.peek().is_identifier() && parser.ahead(1).is(")") {
                return parser.identifier().map(Window::Named);
            }
            let (mut partition_by, mut order_by) = (vec![], vec![]);
            if parser.eat_any(&["PARTITION BY", "DISTRIBUTE BY", "CLUSTER BY"]) {
                partition_by = parser.separated(Self::expression)?;
            }
            if parser.eat_any(&["ORDER BY", "SORT BY"]) {
                order_by = parser.separated(Self::ordering)?;
            }
            let rows = parser.choose(&[("ROWS", true), ("RANGE", false)]);
            let frame = rows.map(|rows| parser.frame(rows).map(Box::new)).transpose()?;
            Ok(Window::Defined { partition_by, order_by, frame })
        })
    }

    fn frame(&mut self, rows: bool) -> Result<WindowFrame> {
        if !self.eat("BETWEEN") {
            return Ok(WindowFrame {
                rows,
                start: self.frame_bound()?,
                end: FrameBound::CurrentRow,
            });
        }
        let start = self.frame_bound()?;
        self.expect("AND")?;
        Ok(WindowFrame { rows, start, end: self.frame_bound()? })
    }

    fn frame_bound(&mut self) -> Result<FrameBound> {
        if self.eat("CURRENT ROW") {
            return Ok(FrameBound::CurrentRow);
        }
        let offset = if self.eat("UNBOUNDED") { None } else { Some(self.expression()?) };
        if self.eat("PRECEDING") {
            return Ok(FrameBound::Preceding(offset));
        }
        self.expect("FOLLOWING").map(|()| FrameBound::Following(offset))
    }
}
