//! Reading and writing one CSV record.

use firesteel_formats::csv::cells::{Cells, Dialect, UnescapedQuotes};
use firesteel_formats::csv::{
    CsvWriter, FIXED_OPTIONS, Guesser, Limits, NullCells, RuledOut, VariantParser,
};
use firesteel_formats::options::Options;
use firesteel_formats::{LineEnd, ValueFormats, excerpt, single_variant};
use firesteel_types::{DataType, Datum, Error, Field, Result, Sequence};

use super::{Malformed, as_sql, row};
use crate::library::shorthands::text;
use crate::typed::Output;
use crate::{Function, Nulls, Overload, Request};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["from_csv"])
            .doc(
                "from_csv(record, schema[, options]): the cells as a struct, with NULL for what \
                 does not fit.",
            )
            .example(r#"from_csv('7,"a,b",x', 'id INT, name STRING, n INT')"#, "{7, a,b, null}")
            .example("from_csv('1;2', 'a INT, b INT', map('sep', ';')).b", "2")
            .scalar(2..=3, from_csv),
        Function::named(&["to_csv"])
            .doc("to_csv(struct[, options]): the fields as a CSV record.")
            .example("to_csv(struct(1, NULL, 'a,b'))", r#"1,,"a,b""#)
            .scalar(1..=2, to_csv),
        Function::named(&["schema_of_csv"])
            .doc(
                "schema_of_csv(record[, options]): the type of a constant CSV record, as SQL \
                 writes it.",
            )
            .example("schema_of_csv('2.5,true')", "STRUCT<_c0: DOUBLE, _c1: BOOLEAN>")
            .scalar(1..=2, schema_of_csv),
    ]
}

/// Cuts a text that is one record, whatever line ends it has.
struct Reader {
    dialect: Dialect,
    nulls: NullCells,
    limits: Option<Limits>,
}

impl Reader {
    fn new(options: &Options) -> Result<Self> {
        options.require_defaults(&FIXED_OPTIONS)?;
        let dialect = Dialect { line_end: LineEnd::Never, ..Dialect::new(options, false)? };
        Ok(Self { dialect, nulls: NullCells::new(options), limits: Limits::new(options)? })
    }

    fn can_fail(&self) -> bool {
        self.limits.is_some() || self.dialect.unescaped_quotes == UnescapedQuotes::RaiseError
    }

    fn cut(&self, record: &str) -> Result<Cells> {
        let mut cells = Cells::default();
        cells.cut(record, &self.dialect);
        let excess = self.limits.and_then(|limits| limits.excess(&cells, record));
        let Some(cause) = excess.or(cells.refusal(&self.dialect)) else { return Ok(cells) };
        let message = format!("{} cannot be read: {cause}.", excerpt(record));
        Err(Error::new("MALFORMED_CSV_RECORD", message))
    }
}

fn from_csv(call: &Request<'_>) -> Result<Overload> {
    let (given, schema) = (call.options(2)?, call.type_of(1).clone());
    let DataType::Struct(fields) = schema.clone() else {
        let message = format!("The schema of a CSV record is a struct, not {}.", schema.quoted());
        return Err(Error::new("INVALID_SCHEMA.NON_STRUCT_TYPE", message));
    };
    let options = &Options::new(&given, &call.environment.settings);
    let (reader, formats) =
        (Reader::new(options)?, ValueFormats::of_csv(options, &call.environment.time_zone)?);
    let malformed = Malformed::new(call, options, &fields)?;
    let single_variant = single_variant::column(&fields, options)?;
    let variants = schema.has_variants().then(|| VariantParser::new(options, &formats));
    let variants = variants.transpose()?;
    let mut parsers = Vec::new();
    for (field, Field { data_type, .. }) in fields.iter().enumerate() {
        if data_type.is_nested() {
            let message = format!("A CSV cell cannot be read as {}.", data_type.quoted());
            return Err(Error::new("UNSUPPORTED_DATATYPE", message));
        }
        if malformed.corrupt_record != Some(field) {
            let parser = (*data_type != DataType::Variant).then(|| formats.parser(data_type));
            parsers.push((field, parser.transpose()?));
        }
    }
    let parameters = call.strings_first(1)?;
    let can_fail = malformed.fails || formats.fails_on_legacy_text() || reader.can_fail();
    let overload = Overload::rows(parameters, schema, move |args, arena| {
        if args[0].is_null() {
            return Ok(Datum::Null);
        }
        let record = text(args[0], arena);
        let (cells, mut values) = (reader.cut(record)?, vec![Datum::Null; fields.len()]);
        if let Some((field, variants)) = single_variant.zip(variants.as_ref()) {
            let texts = (0..cells.count()).map(|index| reader.nulls.value(&cells, index, record));
            values[field] = variants.record(texts, None, &mut Vec::new(), arena)?;
            return row(&values, &fields, arena);
        }
        let mut fits = record.is_empty() || cells.count() == parsers.len();
        for (index, (field, parser)) in parsers.iter().enumerate() {
            let Some(parser) = parser else {
                let cell = reader.nulls.text(&cells, index, record);
                if let Some((variants, cell)) = variants.as_ref().zip(cell) {
                    values[*field] = variants.cell(cell, &mut RuledOut::default(), arena)?;
                }
                continue;
            };
            if let Some(cell) = reader.nulls.value(&cells, index, record) {
                values[*field] = parser.parse(cell, arena).into();
                if values[*field].is_null() {
                    parser.require_plain_misfit(cell)?;
                    fits = false;
                }
            }
        }
        if !fits {
            malformed.handle(record, &mut values)?;
        }
        row(&values, &fields, arena)
    });
    Ok(Overload { can_fail, ..overload.with_nulls(Nulls::Custom) })
}

fn to_csv(call: &Request<'_>) -> Result<Overload> {
    let given = call.options(1)?;
    let options = &Options::new(&given, &call.environment.settings);
    let writer = CsvWriter::new(options, &call.environment.time_zone)?;
    let fields = match call.type_of(0) {
        DataType::Struct(fields) if !call.type_of(0).has_variants() => fields.clone(),
        DataType::Null => [].into(),
        other => {
            let message =
                format!("`to_csv` takes a struct without variants, not {}.", other.quoted());
            return Err(Error::new("DATATYPE_MISMATCH.UNSUPPORTED_INPUT_TYPE", message));
        }
    };
    let overload = Overload::rows(call.own_types(), DataType::String, move |args, arena| {
        let record = writer.record(Sequence::new(args[0].as_bytes()), &fields)?;
        Some(record).filter(|record| !record.is_empty()).write(arena)
    });
    Ok(overload.with_nulls(Nulls::PropagateOrNull))
}

fn schema_of_csv(call: &Request<'_>) -> Result<Overload> {
    let given = call.options(1)?;
    let options = &Options::new(&given, &call.environment.settings);
    let reader = Reader::new(options)?;
    let guesser =
        Guesser::new(options, &ValueFormats::of_csv(options, &call.environment.time_zone)?)?;
    let overload = Overload::rows(call.sample_first()?, DataType::String, move |args, arena| {
        let record = text(args[0], arena);
        let cells = reader.cut(record)?;
        let field = |index: usize| {
            let cell = reader.nulls.value(&cells, index, record).filter(|cell| !cell.is_empty());
            let guess = cell.map(|cell| guesser.widen(&DataType::Null, cell, arena));
            Field::new(format!("_c{index}"), guess.unwrap_or(DataType::String))
        };
        as_sql(&DataType::Struct((0..cells.count()).map(field).collect())).write(arena)
    });
    Ok(overload)
}
