//! Cells as variants.

use bumpalo::Bump;
use firesteel_types::{DataType, Datum, Result};

use crate::options::Options;
use crate::variant::{Builder, Scalar};
use crate::{NumberStyle, ValueFormats, ValueParser};

/// Gives a cell the first type that holds it.
#[derive(Debug)]
pub struct VariantParser {
    style: NumberStyle,
    null_marker: String,
    attempts: Vec<Attempt>,
}

#[derive(Debug)]
enum Attempt {
    Long,
    Decimal,
    Time(DataType, ValueParser),
    Boolean,
}

/// The types that the earlier cells of a column have ruled out. As in Spark, `2` is a string once
/// its column has had one.
#[derive(Clone, Copy, Debug, Default)]
pub struct RuledOut(usize);

impl VariantParser {
    pub fn new(options: &Options, formats: &ValueFormats) -> Result<Self> {
        let mut attempts = vec![Attempt::Long, Attempt::Decimal];
        let times = formats.time_parsers(options)?.into_iter();
        attempts.extend(times.map(|(data_type, parser)| Attempt::Time(data_type, parser)));
        attempts.push(Attempt::Boolean);
        Ok(Self {
            style: formats.numbers.unwrap_or(NumberStyle::Point),
            null_marker: options.get("nullValue").unwrap_or_default().to_owned(),
            attempts,
        })
    }

    pub fn cell<'a>(
        &self,
        text: &str,
        column: &mut RuledOut,
        arena: &'a Bump,
    ) -> Result<Datum<'a>> {
        build(arena, |out| {
            out.scalar(self.scalar(text, column, arena));
            Ok(())
        })
    }

    /// An object of `cells`, where `None` is null. Without `names`, they are `_c0` and so on.
    pub fn record<'a, 'c>(
        &self,
        cells: impl Iterator<Item = Option<&'c str>>,
        names: Option<&[String]>,
        columns: &mut Vec<RuledOut>,
        arena: &'a Bump,
    ) -> Result<Datum<'a>> {
        let add_members = |out: &mut Builder| {
            for (index, cell) in cells.take(names.map_or(usize::MAX, <[_]>::len)).enumerate() {
                columns.resize(columns.len().max(index + 1), RuledOut::default());
                let scalar = cell.map(|text| self.scalar(text, &mut columns[index], arena));
                match names {
                    Some(names) => out.member(names[index].as_bytes()),
                    None => out.member(format!("_c{index}").as_bytes()),
                };
                out.scalar(scalar.unwrap_or(Scalar::Null));
            }
            Ok(())
        };
        build(arena, |out| out.object(add_members))
    }

    fn scalar<'a>(&self, text: &'a str, column: &mut RuledOut, arena: &'a Bump) -> Scalar<'a> {
        if text == self.null_marker {
            return Scalar::Null;
        }
        while let Some(attempt) = self.attempts.get(column.0) {
            let scalar = match attempt {
                Attempt::Long => text.parse().ok().map(Scalar::Long),
                Attempt::Decimal => Scalar::decimal_in(text, self.style),
                Attempt::Time(data_type, parser) => {
                    parser.parse(text, arena).and_then(|value| Scalar::of(value, data_type))
                }
                Attempt::Boolean => Scalar::boolean_in(text),
            };
            if let Some(scalar) = scalar {
                return scalar;
            }
            column.0 += 1;
        }
        Scalar::String(text.as_bytes())
    }
}

fn build(arena: &Bump, add: impl FnOnce(&mut Builder) -> Result<()>) -> Result<Datum<'_>> {
    Ok(Datum::Bytes(arena.alloc_slice_copy(Builder::default().build(add)?)))
}
