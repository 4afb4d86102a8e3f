//! `CAST`, in each mode.

mod datetime;
mod nested;
mod number;
mod parse;
mod print;
pub(crate) mod variant;

use std::sync::LazyLock;

use bumpalo::Bump;
use firesteel_types::{
    CapturedSettings, DataType, Datum, Error, IntRange, Result, Settings, with_stack,
};
use jiff::tz::TimeZone;
pub(crate) use number::float_to_integer;
pub use parse::names_time_zone;
pub use print::to_text;

use crate::{Argument, Environment, EvalMode, Nulls, Overload};

/// The cast of `from` to `to`, or `DATATYPE_MISMATCH` if `mode` has none.
pub fn bind(
    from: &Argument,
    to: &DataType,
    mode: EvalMode,
    environment: &Environment,
) -> Result<Overload> {
    let cast = Cast { from, to, mode, environment };
    cast.overload().ok_or_else(|| cast.refusal())
}

/// Whether the cast may turn a value into NULL.
pub fn may_give_null(from: &DataType, to: &DataType, mode: EvalMode) -> bool {
    static DEFAULTS: LazyLock<CapturedSettings> = LazyLock::new(|| Settings::default().captured());
    let environment = &Environment {
        mode,
        time_zone: TimeZone::UTC,
        settings: DEFAULTS.clone(),
        user_functions: Vec::new(),
    };
    let cast = Cast { from: &Argument::of(from.clone()), to, mode, environment };
    cast.overload().is_none_or(|overload| overload.nulls != Nulls::Propagate)
}

/// What is known of `from` after the cast.
pub(crate) fn argument(
    from: &Argument,
    to: &DataType,
    mode: EvalMode,
    environment: &Environment,
) -> Argument {
    if from.data_type == *to {
        return from.clone();
    }
    let Some(overload) = (Cast { from, to, mode, environment }).overload() else {
        return Argument::of(to.clone());
    };
    let arena = Bump::new();
    match from.constant.as_ref().map(|value| apply(&overload, value.datum(), &arena)) {
        Some(Ok(value)) => Argument::constant(value.to_value(), to.clone()),
        _ => {
            Argument { data_type: to.clone(), constant: None, range: overload.range.or(to.range()) }
        }
    }
}

/// Runs a cast on a value that may be NULL.
pub fn apply<'a>(cast: &Overload, value: Datum<'a>, arena: &'a Bump) -> Result<Datum<'a>> {
    if value.is_null() { Ok(value) } else { cast.kernel.call(&[value], arena) }
}

#[derive(Clone, Copy)]
struct Cast<'a> {
    from: &'a Argument,
    to: &'a DataType,
    mode: EvalMode,
    environment: &'a Environment,
}

impl Cast<'_> {
    fn overload(self) -> Option<Overload> {
        if self.from.data_type.has_collations() || self.to.has_collations() {
            let data_type = self.from.data_type.without_collations();
            let (from, to) =
                (&Argument { data_type, ..self.from.clone() }, &self.to.without_collations());
            let plain = Cast { from, to, ..self }.overload()?;
            return Some(Overload {
                parameters: self.parameters(),
                result: self.to.clone(),
                ..plain
            });
        }
        match (&self.from.data_type, self.to) {
            (from, to) if from == to => Some(self.unchanged()),
            (DataType::String, DataType::Binary) | (DataType::Binary, DataType::String) => {
                Some(self.unchanged())
            }
            (DataType::Null, to) => {
                let range = to.range().map(|_| IntRange::point(0));
                Some(Overload { range, ..self.rows(|_, _| Ok(Datum::Null)).infallible() })
            }
            (DataType::Variant, _) => self.decoding_variant(),
            (_, DataType::Variant) => self.encoding_variant(),
            (_, DataType::String) => Some(self.printing()),
            (DataType::String, _) => self.parsing(),
            (from, _) if from.is_nested() => with_stack(|| self.nested()),
            _ => self.numeric().or_else(|| self.temporal()),
        }
    }

    fn unchanged(self) -> Overload {
        Overload::unchanged(self.from, self.to.clone())
    }

    fn parameters(self) -> Vec<DataType> {
        vec![self.from.data_type.clone()]
    }

    fn rows(
        self,
        body: impl for<'a> Fn(Datum<'a>, &'a Bump) -> Result<Datum<'a>> + Send + Sync + 'static,
    ) -> Overload {
        Overload::rows(self.parameters(), self.to.clone(), move |args, arena| body(args[0], arena))
    }

    fn refusal(self) -> Error {
        let (from, to) = (&self.from.data_type, self.to);
        let (class, hint) = match (from, to) {
            (DataType::Struct(_) | DataType::Map(..), DataType::Variant) => {
                ("DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION", " Use `to_variant_object`.")
            }
            (DataType::Date, number) if number.is_numeric() => {
                ("DATATYPE_MISMATCH.CAST_WITH_FUNC_SUGGESTION", " Use `unix_date`.")
            }
            (number, DataType::Date) if number.is_numeric() => {
                ("DATATYPE_MISMATCH.CAST_WITH_FUNC_SUGGESTION", " Use `date_from_unix_date`.")
            }
            _ if self.mode == EvalMode::Ansi
                && (Self { mode: EvalMode::Legacy, ..self }).overload().is_some() =>
            {
                (
                    "DATATYPE_MISMATCH.CAST_WITH_CONF_SUGGESTION",
                    " That cast needs spark.sql.ansi.enabled=false.",
                )
            }
            _ => ("DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION", ""),
        };
        Error::new(
            class,
            format!("There is no cast from {} to {}.{hint}", from.quoted(), to.quoted()),
        )
        .with("srcType", from.quoted())
        .with("targetType", to.quoted())
    }
}

#[cold]
fn invalid_input(value: &str, from: &DataType, to: &DataType) -> Error {
    let shown: String = value.chars().take(200).collect();
    let message = format!("'{shown}' is no valid {}. `try_cast` gives NULL instead.", to.quoted());
    Error::new("CAST_INVALID_INPUT", message)
        .with("expression", format!("'{shown}'"))
        .with("sourceType", from.quoted())
        .with("targetType", to.quoted())
}
