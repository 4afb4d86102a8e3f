//! `VERSION AS OF`, `TIMESTAMP AS OF`, `table_changes` and `CHANGES`, which become options of their table.

use std::rc::Rc;

use firesteel_functions::EvalMode;
use firesteel_plan::{Expr, Op};
use firesteel_types::{DataType, Error, Result, Value};

use super::Analyzer;
use super::expression::is_foldable;
use super::names::Clause;
use super::scope::Resolved;
use crate::unresolved::{ChangesBound, Expression, Name, TimeTravel};
use crate::{Catalog, Options, QueryContext, evaluate, parse_name};

/// The option that `as_of` stands for, in a statement that is no query.
pub fn time_travel_option(
    as_of: &TimeTravel,
    catalog: &dyn Catalog,
    context: &mut QueryContext,
) -> Result<(String, String)> {
    let (TimeTravel::Version(written) | TimeTravel::Timestamp(written)) = as_of;
    Analyzer::beside(catalog, context, written.span, |this| this.time_travel_option(as_of))
}

impl Analyzer<'_> {
    pub(super) fn with_time_travel(
        &mut self,
        options: &Options,
        as_of: Option<&TimeTravel>,
    ) -> Result<Options> {
        let option = as_of.map(|as_of| self.time_travel_option(as_of)).transpose()?;
        Ok(options.iter().cloned().chain(option).collect())
    }

    fn time_travel_option(&mut self, as_of: &TimeTravel) -> Result<(String, String)> {
        Ok(match as_of {
            TimeTravel::Version(version) => {
                ("versionAsOf".to_owned(), self.constant_text(version)?.0)
            }
            TimeTravel::Timestamp(time) => ("timestampAsOf".to_owned(), self.instant_text(time)?),
        })
    }

    fn table_constant(&mut self, written: &Expression) -> Result<Expr> {
        let value = self.within(&Rc::default(), Clause::Other, |this| this.expression(written))?;
        let is_now = |part: &Expr| matches!(part.op, Op::Input(firesteel_plan::Input::Now));
        let now = Value::new(jiff::Timestamp::now().as_microsecond());
        let mut fix_time =
            |part: &Expr| is_now(part).then(|| Expr::literal(now.clone(), part.data_type.clone()));
        let value = value.transform_up(&mut fix_time).unwrap_or(value);
        if !is_foldable(&value) {
            let class = "INVALID_TIME_TRAVEL_TIMESTAMP_EXPR.UNEVALUABLE";
            return Err(self.error(class, "A table's version must be a constant.", written.span));
        }
        Ok(value)
    }

    /// The value of `written` as a string, and the type that it had.
    fn constant_text(&mut self, written: &Expression) -> Result<(String, DataType)> {
        let value = self.table_constant(written)?;
        let data_type = value.data_type.clone();
        let text = self.cast(value, &DataType::String, EvalMode::Ansi)?;
        match evaluate::constant(&text, &self.context.environment)? {
            Value::Null => Err(self.error(
                "INVALID_TIME_TRAVEL_SPEC",
                "A version cannot be NULL.",
                written.span,
            )),
            text => Ok((text.datum().as_str()?.to_owned(), data_type)),
        }
    }

    /// In UTC, since a wall clock may show the same time twice.
    fn instant_text(&mut self, written: &Expression) -> Result<String> {
        let invalid = || {
            let message = format!("{written} is not a point in time.");
            Error::new("INVALID_TIME_TRAVEL_TIMESTAMP_EXPR.INPUT", message)
        };
        let value = self.table_constant(written)?;
        let instant =
            self.cast(value, &DataType::Timestamp, EvalMode::Try).map_err(|_| invalid())?;
        let Value::Int(micros) = evaluate::constant(&instant, &self.context.environment)? else {
            return Err(invalid());
        };
        Ok(jiff::Timestamp::from_microsecond(micros as i64).map_err(|_| invalid())?.to_string())
    }

    /// `table_changes('name', first[, last])`, or the same with a path.
    pub(super) fn change_feed(&mut self, by_path: bool, args: &[Expression]) -> Result<Resolved> {
        let [table, bounds @ ..] = args else { return Err(wrong_count(0)) };
        if !(1..=2).contains(&bounds.len()) {
            return Err(wrong_count(args.len()));
        }
        let mut options = vec![("readChangeFeed".to_owned(), "true".to_owned())];
        for (bound, side) in bounds.iter().zip(["starting", "ending"]) {
            options.push(match self.constant_text(bound)? {
                (text, data_type) if data_type.is_integral() => (format!("{side}Version"), text),
                _ => (format!("{side}Timestamp"), self.instant_text(bound)?),
            });
        }
        let (text, _) = self.constant_text(table)?;
        if by_path {
            return self.files(Some("delta"), &text, &options);
        }
        let invalid = |_| Error::new("PARSE_SYNTAX_ERROR", format!("'{text}' is no name."));
        let name = Name { span: table.span, ..parse_name(&text).map_err(invalid)? };
        self.table(&name, &options)
    }

    /// `name CHANGES FROM ... TO ...`, which is `table_changes` of a Delta table.
    pub(super) fn changes(&mut self, name: &Name, bounds: &[ChangesBound]) -> Result<Resolved> {
        let mut options = vec![("readChangeFeed".to_owned(), "true".to_owned())];
        for (bound, (side, inward)) in bounds.iter().zip([("starting", 1), ("ending", -1)]) {
            let step = if bound.is_exclusive { inward } else { 0 };
            options.push(match &bound.at {
                TimeTravel::Version(version) => {
                    let number = version.clone().cast(&DataType::Long);
                    let number = number.infix("+", Expression::long(step));
                    (format!("{side}Version"), self.constant_text(&number)?.0)
                }
                TimeTravel::Timestamp(time) => {
                    let instant = self.instant_text(time)?.parse::<jiff::Timestamp>();
                    let step = jiff::SignedDuration::from_micros(step);
                    let instant = instant.and_then(|it| it.checked_add(step));
                    (format!("{side}Timestamp"), instant.map_err(Error::internal)?.to_string())
                }
            });
        }
        let has_no_feed = || {
            let message = format!("`{name}` is no Delta table, and so has no feed of changes.");
            Error::new("UNSUPPORTED_FEATURE.CHANGE_DATA_CAPTURE", message)
        };
        match self.table(name, &options) {
            Ok(feed) if feed.scope.visible().any(|it| &*it.name == "_change_type") => Ok(feed),
            Err(error) if error.class() != "UNSUPPORTED_FEATURE.TIME_TRAVEL" => Err(error),
            _ => Err(has_no_feed()),
        }
    }
}

fn wrong_count(count: usize) -> Error {
    let message = format!("`table_changes` takes 2 or 3 arguments, not {count}.");
    Error::new("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", message)
}
