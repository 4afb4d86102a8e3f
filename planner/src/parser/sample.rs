//! `TABLESAMPLE`, which is a limit or a random filter.

use std::sync::Arc;

use firesteel_syntax::{Cursor, TokenKind};
use firesteel_types::{CompareOp, DataType, Error, Result, Value};

use super::Parser;
use crate::unresolved::{Expression, ExpressionKind as Kind, FunctionCall, Name, Query, Relation};

enum Size {
    Rows(Expression),
    Share(f64),
}

impl Parser<'_> {
    pub(super) fn sampled(&mut self, input: Query) -> Result<Query> {
        let start = self.start();
        if !self.eat("TABLESAMPLE") {
            return Ok(input);
        }
        let by_blocks = self.choose(&[("SYSTEM", true), ("BERNOULLI", false)]) == Some(true);
        let is_in_percent = self.ahead(self.past_group(0).saturating_sub(2)).is("PERCENT");
        let size = self.parenthesized(Self::sample_size)?;
        let seed = self.at("REPEATABLE (").then(|| {
            self.advance();
            self.parenthesized(Self::number_literal)
        });
        let seed = seed.transpose()?;
        let is_valid = !matches!(size, Size::Share(share) if !(0.0..=1.0).contains(&share));
        if by_blocks && is_valid {
            let class = match (is_in_percent, seed) {
                (_, Some(_)) => "UNSUPPORTED_FEATURE.TABLESAMPLE_SYSTEM_REPEATABLE",
                (false, None) => "UNSUPPORTED_FEATURE.TABLESAMPLE_SYSTEM_SAMPLE_METHOD",
                (true, None) => "UNSUPPORTED_FEATURE.TABLESAMPLE_SYSTEM_NO_SCAN",
            };
            let message = "No table can be sampled by blocks. Leave SYSTEM out, to sample rows.";
            return Err(Error::new(class, message).at(self.since(start)));
        }
        let sample = match size {
            Size::Rows(count) => Relation::Limit { count: Some(count), offset: None, input },
            Size::Share(share) if is_valid => {
                let rand = Kind::Call(Arc::new(FunctionCall::plain(Name::new("rand"))));
                let draw = self.node(rand, Vec::from_iter(seed), start)?;
                let share = self.literal(Value::new(share), DataType::Double, start);
                let condition = self.node(Kind::Compare(CompareOp::Less), [draw, share], start)?;
                Relation::Filter { condition, input }
            }
            Size::Share(_) => {
                let message = "A sample is between none and all of the rows.";
                let error = Error::new("INVALID_TABLESAMPLE_FRACTION", message);
                return Err(error.at(self.since(start)));
            }
        };
        Ok(self.relation_node(sample, start))
    }

    fn number_literal(&mut self) -> Result<Expression> {
        let is_number = self.ahead(usize::from(self.at("-"))).kind == TokenKind::Number;
        if is_number { self.number() } else { Err(self.expected("a number")) }
    }

    fn sample_size(&mut self) -> Result<Size> {
        if self.eat("BUCKET") {
            let chosen = self.count()?;
            self.expect("OUT OF")?;
            let share = f64::from(chosen) / f64::from(self.count()?);
            return self.refuse(&["ON"]).map(|()| Size::Share(share));
        }
        let is_negative = self.at("-");
        if self.ahead(1 + usize::from(is_negative)).is("PERCENT") {
            let sign = if self.eat("-") { -1.0 } else { 1.0 };
            let percent: f64 = self.peek().text.parse().map_err(|_| self.expected("a number"))?;
            self.skip(2);
            return Ok(Size::Share(sign * percent / 100.0));
        }
        let count = self.expression()?;
        self.expect("ROWS").map(|()| Size::Rows(count))
    }
}
