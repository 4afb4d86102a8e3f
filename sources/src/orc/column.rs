//! Decodes the columns of one stripe.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use firesteel_functions::temporal::zone::WallClock;
use firesteel_types::{
    Column, ColumnBuilder, DataType, Datum, Field, Repr, SequenceBuilder, StringLength,
    parse_time_zone,
};
use jiff::tz::TimeZone;

use super::bytes::{Message, Outcome, Stream, malformed};
use super::chunks::Chunks;
use super::conversion::Conversion;
use super::file::{Node, OrcFile, Stripe, read_range};
use super::runs::{Encoding, Runs};
use crate::files::{ColumnMatch, OpenFile, StoredNames};
use crate::julian::{FIRST_AGREED_MICROS, rebase_days, rebase_micros};

// The kinds of streams.
pub const PRESENT: u64 = 0;
pub const DATA: u64 = 1;
pub const LENGTH: u64 = 2;
pub const DICTIONARY_DATA: u64 = 3;
pub const SECONDARY: u64 = 5;

/// 2015-01-01, from which timestamps count.
pub const FIRST_DAY: i64 = 16_436;
/// In one batch of lists, or in one dictionary.
const MAX_ITEMS: usize = 1 << 28;

pub struct StripeStreams<'a> {
    file: &'a OrcFile,
    handle: Arc<OpenFile>,
    /// By column and kind.
    ranges: HashMap<(u64, u64), Range<u64>>,
    encodings: Vec<Message>,
    writer_zone: TimeZone,
    reader_zone: TimeZone,
}

impl<'a> StripeStreams<'a> {
    /// `zone` is the reader's, and also the writer's unless the stripe names that.
    pub fn new(
        file: &'a OrcFile,
        handle: Arc<OpenFile>,
        stripe: &Stripe,
        zone: &TimeZone,
    ) -> Outcome<Self> {
        let stored = read_range(&handle, file.source.size, stripe.footer.clone())?;
        let footer = Message::parse(file.compression.decompress(&stored)?)?;
        let (mut ranges, mut start) = (HashMap::new(), stripe.offset);
        for stream in footer.messages(1)? {
            let end = start.saturating_add(stream.number(3));
            ranges.insert((stream.number(2), stream.number(1)), start..end);
            start = end;
        }
        let named =
            footer.text(3).filter(|name| !name.is_empty()).map(|name| parse_time_zone(&name));
        let named = named.transpose().map_err(|cause| cause.message().to_owned())?;
        let writer_zone = named.unwrap_or_else(|| zone.clone());
        let (encodings, reader_zone) = (footer.messages(2)?, zone.clone());
        Ok(Self { file, handle, ranges, encodings, writer_zone, reader_zone })
    }

    /// One that is absent is empty.
    fn stream(&self, node: &Node, kind: u64) -> Outcome<Stream> {
        let Some(range) = self.ranges.get(&(node.id, kind)) else { return Ok(Stream::default()) };
        if range.end > self.file.source.size {
            return Err("it is cut short".to_owned());
        }
        let read_bytes = self.handle.read_ahead_bytes(self.ranges.len());
        let chunks = Chunks::new(&self.handle, range.clone(), read_bytes, self.file.compression);
        Ok(Stream::of_chunks(chunks))
    }

    /// The lengths or other integers of one of a column's streams.
    fn integers(&self, node: &Node, kind: u64, is_signed: bool) -> Outcome<Runs> {
        let is_first_version = self.encoding(node)?.number(1) < 2;
        let version = if is_first_version { Encoding::IntegersV1 } else { Encoding::IntegersV2 };
        Ok(Runs::new(self.stream(node, kind)?, version, is_signed))
    }

    fn encoding(&self, node: &Node) -> Outcome<&Message> {
        self.encodings.get(node.id as usize).map_or_else(|| malformed("a stripe's footer"), Ok)
    }

    /// Gives the values of `node` in the `wanted` type. The fields of structs match by name, and are
    /// NULL unless they are also in the `needed` part of that type.
    pub fn reader(
        &self,
        node: &Node,
        wanted: &DataType,
        needed: &DataType,
    ) -> Outcome<ColumnReader> {
        use DataType::{Array, Map, Struct};
        let lengths = || self.integers(node, LENGTH, false).map(Some);
        let (mut data_type, mut conversion) = (wanted.clone(), None);
        let values = match (&node.data_type, wanted, &node.children[..]) {
            (Array(_), Array(element), [stored]) => {
                Values::Nested(lengths()?, vec![self.reader(stored, element, needed.item_type(0))?])
            }
            (Map(..), Map(key, value), [keys, values]) => {
                let children =
                    vec![self.reader(keys, key, key)?, self.reader(values, value, value)?];
                Values::Nested(lengths()?, children)
            }
            (Struct(stored), Struct(fields), _) => {
                Values::Nested(None, self.members(node, stored, fields, needed)?)
            }
            (stored, ..) => {
                data_type = stored.plain();
                if data_type != *wanted {
                    let refusal = || format!("it holds {stored}, which cannot be read as {wanted}");
                    let found = Conversion::new(&data_type, wanted, &self.reader_zone);
                    conversion = Some(found.ok_or_else(refusal)?);
                }
                let is_zoneless = *wanted == DataType::TimestampNtz;
                let zone = if is_zoneless { TimeZone::UTC } else { self.reader_zone.clone() };
                self.flat_values(node, &data_type, &zone)?
            }
        };
        let has_nulls = self.ranges.get(&(node.id, PRESENT)).is_some_and(|it| !it.is_empty());
        let present = has_nulls.then(|| self.stream(node, PRESENT)).transpose()?;
        Ok(ColumnReader {
            data_type,
            is_julian: self.file.is_julian,
            is_padded: matches!(node.data_type.string_length(), Some(StringLength::Char(_))),
            present: present.map(|flags| Runs::new(flags, Encoding::Booleans, false)),
            values,
            conversion,
            repr: wanted.repr(),
        })
    }

    /// A reader for each of the `wanted` fields of the struct `node`, which has the `stored` ones.
    fn members(
        &self,
        node: &Node,
        stored: &[Field],
        wanted: &[Field],
        needed: &DataType,
    ) -> Outcome<Vec<ColumnReader>> {
        let needed = if let DataType::Struct(fields) = needed { &fields[..] } else { wanted };
        let needed: HashMap<_, _> = needed.iter().map(|it| (&it.name, &it.data_type)).collect();
        let names = StoredNames::new(stored.iter().map(|field| &*field.name), self.file.name_case);
        let member = |(position, field): (usize, &Field)| {
            let is_in_place = stored.get(position).is_some_and(|own| own.name == field.name);
            let found =
                if is_in_place { ColumnMatch::At(position) } else { names.find(&field.name) };
            match (found, needed.get(&field.name)) {
                (ColumnMatch::At(at), Some(needed)) => {
                    self.reader(&node.children[at], &field.data_type, needed)
                }
                (ColumnMatch::Ambiguous, Some(_)) => {
                    Err(format!("more than one of its fields is called `{}`", field.name))
                }
                _ => Ok(ColumnReader::of_nulls(&field.data_type)),
            }
        };
        wanted.iter().enumerate().map(member).collect()
    }

    /// A timestamp on the writer's wall clock becomes the same reading in `zone`.
    fn flat_values(&self, node: &Node, stored: &DataType, zone: &TimeZone) -> Outcome<Values> {
        let encoding = self.encoding(node)?;
        let integers = |kind, is_signed| self.integers(node, kind, is_signed);
        let bytes = |encoding, is_signed| {
            self.stream(node, DATA).map(|input| Runs::new(input, encoding, is_signed))
        };
        Ok(match stored {
            _ if let Some(is_wall_clock) = node.is_wall_clock => Values::Timestamps {
                seconds: integers(DATA, true)?,
                nanos: integers(SECONDARY, false)?,
                zones: match is_wall_clock {
                    true => [self.writer_zone.clone(), zone.clone()],
                    false => [TimeZone::UTC, TimeZone::UTC],
                },
            },
            DataType::Boolean => Values::Integers(bytes(Encoding::Booleans, false)?),
            DataType::Byte => Values::Integers(bytes(Encoding::Bytes, true)?),
            DataType::Float | DataType::Double => Values::Floats(self.stream(node, DATA)?),
            DataType::Decimal { .. } => {
                Values::Decimals(self.stream(node, DATA)?, integers(SECONDARY, true)?)
            }
            DataType::String | DataType::Binary if encoding.number(1) % 2 == 1 => {
                let (mut text, mut entries) = (self.stream(node, DICTIONARY_DATA)?, Vec::new());
                let count = (encoding.number(2) as usize).min(MAX_ITEMS);
                for length in integers(LENGTH, false)?.take(count)? {
                    entries.push(text.take(length as usize)?.into());
                }
                Values::Codes(integers(DATA, false)?, entries)
            }
            DataType::String | DataType::Binary => {
                Values::Strings(self.stream(node, DATA)?, integers(LENGTH, false)?)
            }
            _ => Values::Integers(integers(DATA, true)?),
        })
    }
}

pub struct ColumnReader {
    /// That of the `values`, before the `conversion`.
    data_type: DataType,
    is_julian: bool,
    /// Whether the strings are those of a `CHAR`, whose padding is no part of them.
    is_padded: bool,
    present: Option<Runs>,
    values: Values,
    conversion: Option<Conversion>,
    /// That of the columns that it gives.
    repr: Repr,
}

/// The streams of the values that are not NULL.
enum Values {
    /// The file lacks the column, or the scan does not need it.
    Absent,
    Integers(Runs),
    Floats(Stream),
    /// With their scales.
    Decimals(Stream, Runs),
    /// With their lengths.
    Strings(Stream, Runs),
    Codes(Runs, Vec<Box<[u8]>>),
    /// The zones are the writer's and the reader's.
    Timestamps {
        seconds: Runs,
        nanos: Runs,
        zones: [TimeZone; 2],
    },
    /// A struct has no lengths.
    Nested(Option<Runs>, Vec<ColumnReader>),
}

impl ColumnReader {
    pub fn of_nulls(data_type: &DataType) -> Self {
        Self {
            data_type: data_type.clone(),
            is_julian: false,
            is_padded: false,
            present: None,
            values: Values::Absent,
            conversion: None,
            repr: data_type.repr(),
        }
    }

    pub fn read(&mut self, rows: usize) -> Outcome<Column> {
        let stored = self.read_stored(rows)?;
        let Some(conversion) = &self.conversion else { return Ok(stored) };
        conversion.apply(&stored).map_err(|cause| cause.message().to_owned())
    }

    fn read_stored(&mut self, rows: usize) -> Outcome<Column> {
        let Some(present) = self.present.as_mut().map(|it| it.take(rows)).transpose()? else {
            return self.values(rows);
        };
        let values = self.values(present.iter().filter(|flag| **flag == 1).count())?;
        let mut next = values.iter();
        let spread = present.iter().map(|flag| (*flag == 1).then(|| next.next()).flatten().into());
        ColumnBuilder::collect(self.data_type.repr(), spread).map_err(|it| it.message().to_owned())
    }

    fn values(&mut self, count: usize) -> Outcome<Column> {
        let (data_type, is_julian, is_padded) = (&self.data_type, self.is_julian, self.is_padded);
        let mut column = ColumnBuilder::new(data_type.repr(), 0);
        let range = data_type.range();
        let in_range = |value: Option<i128>| {
            let fits = |value: &i128| range.is_some_and(|it| (it.min..=it.max).contains(value));
            value.filter(fits).map(Datum::Int).ok_or_else(|| format!("a value is no {data_type}"))
        };
        match &mut self.values {
            Values::Absent => return Ok(Column::repeat(Datum::Null, self.repr, count)),
            Values::Integers(runs) => {
                for value in runs.take(count)? {
                    let is_old =
                        is_julian && *data_type == DataType::Date && i32::try_from(value).is_ok();
                    column.push(in_range(Some(
                        if is_old { rebase_days(value) } else { value }.into(),
                    ))?);
                }
            }
            Values::Floats(input) if *data_type == DataType::Float => {
                let (floats, _) = input.take(4 * count)?.as_chunks();
                floats.iter().for_each(|bytes| column.push(f32::from_le_bytes(*bytes).into()));
            }
            Values::Floats(input) => {
                let (floats, _) = input.take(8 * count)?.as_chunks();
                floats.iter().for_each(|bytes| column.push(f64::from_le_bytes(*bytes).into()));
            }
            Values::Decimals(input, scales) => {
                for scale in scales.take(count)? {
                    column.push(in_range(decimal(input.wide_varint()?, scale, data_type))?);
                }
            }
            Values::Strings(input, lengths) => {
                for length in lengths.take(count)? {
                    column.push(string(input.take(length as usize)?, is_padded));
                }
            }
            Values::Codes(codes, entries) => {
                for code in codes.take(count)? {
                    let Some(entry) = entries.get(code as usize) else {
                        return malformed("a code");
                    };
                    column.push(string(entry, is_padded));
                }
            }
            Values::Timestamps { seconds, nanos, zones } => {
                let start = WallClock { days: FIRST_DAY, micros: 0 }.instant(&zones[0]);
                for (seconds, nanos) in seconds.take(count)?.into_iter().zip(nanos.take(count)?) {
                    let written = instant(start, seconds, nanos);
                    column.push(in_range(written.and_then(|it| in_zone(it, zones, is_julian)))?);
                }
            }
            Values::Nested(lengths, children) => {
                let lengths = lengths.as_mut().map_or(Ok(vec![1; count]), |it| it.take(count))?;
                push_nested(&mut column, &lengths, children)?;
            }
        }
        column.finish().map_err(|cause| cause.message().to_owned())
    }
}

fn string(mut bytes: &[u8], is_padded: bool) -> Datum<'_> {
    while is_padded && let [rest @ .., b' '] = bytes {
        bytes = rest;
    }
    Datum::Bytes(bytes)
}

/// Each value takes as many items of each of the `children` as its length says.
fn push_nested(
    column: &mut ColumnBuilder,
    lengths: &[i64],
    children: &mut [ColumnReader],
) -> Outcome<()> {
    let total =
        lengths.iter().try_fold(0, |sum: usize, it| sum.checked_add((*it).try_into().ok()?));
    let Some(total) = total.filter(|total| *total <= MAX_ITEMS) else {
        return malformed("a length");
    };
    let parts = children.iter_mut().map(|child| Ok((child.read(total)?, child.repr)));
    let (parts, mut next) = (parts.collect::<Outcome<Vec<_>>>()?, 0..);
    for length in lengths {
        let mut items = SequenceBuilder::default();
        for at in next.by_ref().take(*length as usize) {
            parts.iter().for_each(|(part, repr)| items.push(part.get(at), *repr));
        }
        column.push(Datum::Bytes(&items.finish().map_err(|cause| cause.message().to_owned())?));
    }
    Ok(())
}

/// A value that has its own scale, in that of the type.
fn decimal(zigzag: u128, own_scale: i64, data_type: &DataType) -> Option<i128> {
    let DataType::Decimal { scale, .. } = data_type else { return None };
    let value = (zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed();
    let factor = 10_i128.checked_pow(own_scale.abs_diff((*scale).into()).try_into().ok()?)?;
    match own_scale <= (*scale).into() {
        true => value.checked_mul(factor),
        false => Some(value.checked_add(value.signum() * (factor / 2))? / factor),
    }
}

/// In microseconds. The lowest three bits of `nanos` count zeros that were left out.
fn instant(start: i128, seconds: i64, nanos: i64) -> Option<i64> {
    let zeros = if nanos & 7 == 0 { 0 } else { (nanos & 7) as u32 + 1 };
    let nanos = i128::from(nanos >> 3) * 10_i128.pow(zeros);
    let whole = start + i128::from(seconds) * 1_000_000;
    // Writers round the seconds toward 1970, going by the milliseconds.
    let excess = if whole < 0 && nanos > 999_999 { 1_000_000 } else { 0 };
    (whole - excess + nanos.div_euclid(1000)).try_into().ok()
}

fn in_zone(written: i64, [writer, reader]: &[TimeZone; 2], is_julian: bool) -> Option<i128> {
    let is_old = is_julian && written < FIRST_AGREED_MICROS;
    let instant = if is_old { rebase_micros(written, writer)? } else { written };
    // An hour that occurs twice stays as it was only if the zone is the same.
    Some(if writer == reader {
        instant.into()
    } else {
        WallClock::at(instant, writer).instant(reader)
    })
}
