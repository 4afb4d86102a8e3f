//! Decodes the columns of one stripe.

use std::collections::HashMap;
use std::ops::Range;

use firesteel_functions::temporal::zone::WallClock;
use firesteel_types::{Column, ColumnBuilder, DataType, Datum, SequenceBuilder, parse_time_zone};
use jiff::tz::TimeZone;

use super::bytes::{Message, Outcome, Stream, malformed};
use super::file::{Node, OrcFile, Stripe, read_range};
use super::runs::{Encoding, Runs};
use crate::files::OpenFile;
use crate::julian::{FIRST_AGREED_MICROS, rebase_days, rebase_micros};

// The kinds of streams.
const PRESENT: u64 = 0;
const DATA: u64 = 1;
const LENGTH: u64 = 2;
const DICTIONARY_DATA: u64 = 3;
const SECONDARY: u64 = 5;

/// 2015-01-01, from which timestamps count.
const FIRST_DAY: i64 = 16_436;
/// In one batch of lists, or in one dictionary.
const MAX_ITEMS: usize = 1 << 28;

pub struct StripeStreams<'a> {
    file: &'a OrcFile,
    handle: OpenFile,
    /// By column and kind.
    ranges: HashMap<(u64, u64), Range<u64>>,
    encodings: Vec<Message>,
    writer_zone: TimeZone,
}

impl<'a> StripeStreams<'a> {
    /// `zone` is the writer's, unless the stripe names that.
    pub fn new(
        file: &'a OrcFile,
        handle: OpenFile,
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
        Ok(Self { file, handle, ranges, encodings: footer.messages(2)?, writer_zone })
    }

    pub fn handle(&self) -> &OpenFile {
        &self.handle
    }

    /// One that is absent is empty.
    fn stream(&self, node: &Node, kind: u64) -> Outcome<Stream> {
        let Some(range) = self.ranges.get(&(node.id, kind)) else { return Ok(Stream::default()) };
        let stored = read_range(&self.handle, self.file.source.size, range.clone())?;
        self.file.compression.decompress(&stored).map(Stream::new)
    }

    /// A timestamp on the writer's wall clock becomes the same reading in `zone`.
    pub fn reader(&self, node: &'a Node, zone: &TimeZone) -> Outcome<ColumnReader<'a>> {
        let Some(encoding) = self.encodings.get(node.id as usize) else {
            return malformed("a stripe's footer");
        };
        let version =
            if encoding.number(1) < 2 { Encoding::IntegersV1 } else { Encoding::IntegersV2 };
        let runs = |kind, encoding, is_signed| {
            self.stream(node, kind).map(|input| Runs::new(input, encoding, is_signed))
        };
        let children =
            || node.children.iter().map(|it| self.reader(it, zone)).collect::<Outcome<_>>();
        let values = match &node.data_type {
            _ if let Some(is_wall_clock) = node.is_wall_clock => Values::Timestamps {
                seconds: runs(DATA, version, true)?,
                nanos: runs(SECONDARY, version, false)?,
                zones: match is_wall_clock {
                    true => [self.writer_zone.clone(), zone.clone()],
                    false => [TimeZone::UTC, TimeZone::UTC],
                },
            },
            DataType::Boolean => Values::Integers(runs(DATA, Encoding::Booleans, false)?),
            DataType::Byte => Values::Integers(runs(DATA, Encoding::Bytes, true)?),
            DataType::Float | DataType::Double => Values::Floats(self.stream(node, DATA)?),
            DataType::Decimal { .. } => {
                Values::Decimals(self.stream(node, DATA)?, runs(SECONDARY, version, true)?)
            }
            DataType::String | DataType::Binary if encoding.number(1) % 2 == 1 => {
                let (mut bytes, mut entries) = (self.stream(node, DICTIONARY_DATA)?, Vec::new());
                let count = (encoding.number(2) as usize).min(MAX_ITEMS);
                for length in runs(LENGTH, version, false)?.take(count)? {
                    entries.push(bytes.take(length as usize)?.into());
                }
                Values::Codes(runs(DATA, version, false)?, entries)
            }
            DataType::String | DataType::Binary => {
                Values::Strings(self.stream(node, DATA)?, runs(LENGTH, version, false)?)
            }
            DataType::Array(_) | DataType::Map(..) => {
                Values::Nested(Some(runs(LENGTH, version, false)?), children()?)
            }
            DataType::Struct(_) => Values::Nested(None, children()?),
            _ => Values::Integers(runs(DATA, version, true)?),
        };
        let has_nulls = self.ranges.get(&(node.id, PRESENT)).is_some_and(|it| !it.is_empty());
        let present = has_nulls.then(|| runs(PRESENT, Encoding::Booleans, false)).transpose()?;
        Ok(ColumnReader {
            data_type: &node.data_type,
            is_julian: self.file.is_julian,
            present,
            values,
        })
    }
}

pub struct ColumnReader<'a> {
    data_type: &'a DataType,
    is_julian: bool,
    present: Option<Runs>,
    values: Values<'a>,
}

/// The streams of the values that are not NULL.
enum Values<'a> {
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
    Nested(Option<Runs>, Vec<ColumnReader<'a>>),
}

impl ColumnReader<'_> {
    pub fn read(&mut self, rows: usize) -> Outcome<Column> {
        let Some(present) = self.present.as_mut().map(|it| it.take(rows)).transpose()? else {
            return self.values(rows);
        };
        let values = self.values(present.iter().filter(|flag| **flag == 1).count())?;
        let mut next = values.iter();
        let spread = present.iter().map(|flag| (*flag == 1).then(|| next.next()).flatten().into());
        ColumnBuilder::collect(self.data_type.repr(), spread).map_err(|it| it.message().to_owned())
    }

    fn values(&mut self, count: usize) -> Outcome<Column> {
        let (data_type, is_julian) = (self.data_type, self.is_julian);
        let mut column = ColumnBuilder::new(data_type.repr(), 0);
        let range = data_type.range();
        let in_range = |value: Option<i128>| {
            let fits = |value: &i128| range.is_some_and(|it| (it.min..=it.max).contains(value));
            value.filter(fits).map(Datum::Int).ok_or_else(|| format!("a value is no {data_type}"))
        };
        match &mut self.values {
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
                    column.push(input.take(length as usize)?.into());
                }
            }
            Values::Codes(codes, entries) => {
                for code in codes.take(count)? {
                    let Some(entry) = entries.get(code as usize) else {
                        return malformed("a code");
                    };
                    column.push(Datum::Bytes(entry));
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
    let parts = children.iter_mut().map(|child| Ok((child.read(total)?, child.data_type.repr())));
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
