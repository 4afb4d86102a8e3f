//! `TABLESAMPLE`, which is a limit or a random filter.

use std::sync::Arc;

use firesteel_types::{CompareOp, DataType, Error, Result, Value};

use super::Parser;
use crate::unresolved::{ExpressionKind as Kind, FunctionCall, Name, Query, Relation};

impl Parser<'_> {
    pub(super) fn sampled(&mut self, input: Query) -> Result<Query> {
        let start = self.start();
        if !self.eat("TABLESAMPLE") {
            return Ok(input);
        }
        self.refuse(&["SYSTEM"])?;
        self.eat("BERNOULLI");
        let sample = self.parenthesized(|parser| {
            if parser.eat("BUCKET") {
                let chosen = parser.count()?;
                parser.expect("OUT OF")?;
                let share = f64::from(chosen) / f64::from(parser.count()?);
                parser.refuse(&["ON"])?;
                return parser.random_share(share, input, start);
            }
            if parser.ahead(1).is("PERCENT") {
                let percent: f64 =
                    parser.peek().text.parse().map_err(|_| parser.expected("a number"))?;
                parser.advance();
                parser.advance();
                return parser.random_share(percent / 100.0, input, start);
            }
            let count = Some(parser.expression()?);
            parser.expect("ROWS")?;
            Ok(Relation::Limit { count, offset: None, input })
        })?;
        // The rows that a seed would pick depend on which task reads them first.
        self.refuse(&["REPEATABLE ("])?;
        Ok(self.relation_node(sample, start))
    }

    fn random_share(&self, share: f64, input: Query, start: u32) -> Result<Relation> {
        if !(0.0..=1.0).contains(&share) {
            let message = "A sample is between none and all of the rows.";
            return Err(Error::new("INVALID_TABLESAMPLE_FRACTION", message).at(self.since(start)));
        }
        let draw =
            self.node(Kind::Call(Arc::new(FunctionCall::plain(Name::new("rand")))), [], start)?;
        let share = self.literal(Value::new(share), DataType::Double, start);
        let condition = self.node(Kind::Compare(CompareOp::Less), [draw, share], start)?;
        Ok(Relation::Filter { condition, input })
    }
}
