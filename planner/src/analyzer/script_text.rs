//! The expressions that write a value as a field of a script's input, and read one from its output.

use firesteel_types::{CompareOp, DataType, Error, Field, Result};

use crate::unresolved::{Expression, ExpressionKind as Kind, RowFormat};

/// It is never NULL.
pub fn written_field(value: Expression, of: &DataType, format: &RowFormat) -> Result<Expression> {
    match &format.separators {
        Some(separators) => SerDe { separators, null_text: &format.null_text }.write(value, of),
        None => {
            let text = if of.is_nested() { Expression::call("to_json", [value]) } else { value };
            Ok(or_else(text.cast(&DataType::String), &format.null_text))
        }
    }
}

/// Text that is no value of the type gives NULL.
pub fn read_field(text: Expression, to: &DataType, format: &RowFormat) -> Result<Expression> {
    match &format.separators {
        Some(separators) => SerDe { separators, null_text: &format.null_text }.read(text, to),
        None => read_flat(text, to),
    }
}

/// Spark reads booleans and exact numbers more strictly here than in a cast.
fn read_flat(text: Expression, to: &DataType) -> Result<Expression> {
    let value = Expression::node(Kind::Cast { to: to.clone(), is_try: true }, [text.clone()]);
    let is_valid = match to {
        DataType::Null | DataType::Variant => {
            let message = format!("A script cannot give a value of type {}.", to.quoted());
            return Err(Error::new("_LEGACY_ERROR_TEMP_2265", message));
        }
        DataType::Boolean => {
            let lower = Expression::call("lower", [text]);
            Expression::node(Kind::In, [lower, Expression::text("true"), Expression::text("false")])
        }
        _ if to.is_integral() || matches!(to, DataType::Decimal { .. }) => {
            Expression::call("trim", [text.clone()]).compare(CompareOp::Eq, text)
        }
        _ => return Ok(value),
    };
    Ok(Expression::case([is_valid, value]))
}

/// Hive's LazySimpleSerDe, at one level of nesting.
#[derive(Clone, Copy)]
struct SerDe<'a> {
    /// Those of this level and the deeper ones.
    separators: &'a [char],
    null_text: &'a str,
}

impl SerDe<'_> {
    /// The separator of this level, and the next level.
    fn descend(self) -> Result<(char, Self)> {
        let (first, separators) = self.separators.split_first().ok_or_else(|| {
            Error::not_implemented("A value that is nested so deeply, for a script with a SerDe,")
        })?;
        Ok((*first, Self { separators, ..self }))
    }

    /// `transform` of `array`, with a parameter whose name no other level has.
    fn each(
        self,
        array: Expression,
        body: impl FnOnce(Expression) -> Result<Expression>,
    ) -> Result<Expression> {
        let name = format!("item{}", self.separators.len());
        let body = body(Expression::column(&name))?;
        let lambda = Expression::node(Kind::Lambda(vec![name.into()]), [body]);
        Ok(Expression::call("transform", [array, lambda]))
    }

    fn write(self, value: Expression, of: &DataType) -> Result<Expression> {
        let text = match of {
            DataType::Array(element) => {
                let (separator, inner) = self.descend()?;
                joined(separator, [self.each(value.clone(), |it| inner.write(it, element))?])
            }
            DataType::Map(key_type, value_type) => {
                let (separator, of_entry) = self.descend()?;
                let (after_key, inner) = of_entry.descend()?;
                let entries = Expression::call("map_entries", [value.clone()]);
                let entries = self.each(entries, |entry| {
                    let key = inner.write(entry.clone().field("key"), key_type)?;
                    Ok(joined(after_key, [key, inner.write(entry.field("value"), value_type)?]))
                })?;
                joined(separator, [entries])
            }
            DataType::Struct(fields) => {
                let (separator, inner) = self.descend()?;
                let write = |it: &Field| inner.write(value.clone().field(&it.name), &it.data_type);
                joined(separator, fields.iter().map(write).collect::<Result<Vec<_>>>()?)
            }
            DataType::Binary => {
                let lines = Expression::call("base64", [value.clone()]);
                Expression::call("replace", [lines, Expression::text("\r\n")])
            }
            _ => refuse_interval(of).map(|()| value.clone().cast(&DataType::String))?,
        };
        Ok(Expression::case([value.null_test(), Expression::text(self.null_text), text]))
    }

    /// The part of a nested value, whose `text` may still be that of NULL.
    fn read_part(self, text: Expression, to: &DataType) -> Result<Expression> {
        self.read(Expression::call("nullif", [text, Expression::text(self.null_text)]), to)
    }

    fn read(self, text: Expression, to: &DataType) -> Result<Expression> {
        let value = match to {
            DataType::Array(element) => {
                let (separator, inner) = self.descend()?;
                self.each(items(text, separator), |item| inner.read_part(item, element))?
            }
            DataType::Map(key_type, value_type) => {
                let (separator, of_entry) = self.descend()?;
                let (after_key, inner) = of_entry.descend()?;
                let entries = self.each(items(text, separator), |entry| {
                    let key = inner.read_part(part(&entry, after_key, 0), key_type)?;
                    let value = inner.read_part(part(&entry, after_key, 1), value_type)?;
                    let pair = Expression::call("struct", [key.clone(), value]);
                    Ok(Expression::case([key.not_null_test(), pair]))
                })?;
                Expression::call("map_from_entries", [Expression::call("array_compact", [entries])])
            }
            DataType::Struct(fields) => {
                let (separator, inner) = self.descend()?;
                let read = |(field, position): (&Field, i64)| {
                    inner.read_part(part(&text, separator, position), &field.data_type)
                };
                let fields = fields.iter().zip(0..).map(read).collect::<Result<Vec<_>>>()?;
                Expression::case([text.not_null_test(), Expression::call("struct", fields)])
            }
            DataType::Binary => {
                let decoded =
                    Expression::call("try_to_binary", [text.clone(), Expression::text("base64")]);
                Expression::call("coalesce", [decoded, text.cast(to)])
            }
            // Hive drops a fraction.
            _ if to.is_integral() => {
                let fraction = [text, Expression::text(r"\.\d*$"), Expression::text("")];
                read_flat(Expression::call("regexp_replace", fraction), to)?
            }
            _ => refuse_interval(to).and_then(|()| read_flat(text, to))?,
        };
        Ok(value.cast(to))
    }
}

/// Hive has a text of its own for them.
fn refuse_interval(data_type: &DataType) -> Result<()> {
    use DataType::{CalendarInterval, DayTimeInterval, YearMonthInterval};
    match data_type {
        CalendarInterval | DayTimeInterval(..) | YearMonthInterval(..) => {
            Err(Error::not_implemented("An interval, for a script with a SerDe,"))
        }
        _ => Ok(()),
    }
}

fn or_else(text: Expression, for_null: &str) -> Expression {
    Expression::call("coalesce", [text, Expression::text(for_null)])
}

/// `parts` are strings, or arrays of them.
fn joined(separator: char, parts: impl IntoIterator<Item = Expression>) -> Expression {
    let separator = Expression::text(&separator.to_string());
    Expression::call("concat_ws", std::iter::once(separator).chain(parts))
}

fn split(text: Expression, separator: char) -> Expression {
    let pattern = format!(r"\x{:02x}", u32::from(separator));
    Expression::call("split", [text, Expression::text(&pattern)])
}

/// An empty text has none.
fn items(text: Expression, separator: char) -> Expression {
    let is_empty = text.clone().compare(CompareOp::Eq, Expression::text(""));
    Expression::case([is_empty, Expression::call("array", []), split(text, separator)])
}

/// NULL if `text` has too few.
fn part(text: &Expression, separator: char, position: i64) -> Expression {
    Expression::call("get", [split(text.clone(), separator), Expression::integer(position)])
}
