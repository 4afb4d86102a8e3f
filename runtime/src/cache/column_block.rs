//! One column of one block, compressed before anything is known of the other blocks.

use std::sync::Arc;

use firesteel_types::{
    Bounds, ByteStringsBuilder, Column, ColumnBuilder, DataType, Datum, IntRange, Integer, Native,
    Repr, Result, ScalarBuffer, Value, Values, compare_datums, match_int_repr, match_ints,
    match_repr,
};
use rustc_hash::FxHashMap;

/// The most strings in a dictionary, so that codes fit in 16 bits.
pub const MAX_DICTIONARY: usize = i16::MAX as usize;
/// Bounds stay in memory, even for a block on disk.
const LONGEST_BOUND: usize = 4 << 10;

pub struct ColumnBlock {
    /// Its values, or their positions in `dictionary`; zero or empty under a NULL.
    pub stored: Column,
    /// The block's own distinct strings, in no order.
    pub dictionary: Option<Column>,
    pub bounds: Bounds,
    pub nulls: usize,
    pub text_bytes: u64,
}

impl ColumnBlock {
    /// Copies `parts` into buffers of its own, so that it keeps none of theirs alive.
    pub fn new(parts: &[&Column], data_type: &DataType, try_dictionary: bool) -> Result<Self> {
        let rows = parts.iter().map(|part| part.len()).sum();
        let (valid, nulls) = join_validity(parts, rows);
        let range = parts.iter().filter_map(|part| part.int_range()).reduce(IntRange::union);
        let coded = if try_dictionary { encode(parts, rows)? } else { None };
        let (values, dictionary) = match (coded, data_type.repr()) {
            (Some((codes, dictionary)), _) => (codes, Some(dictionary)),
            (None, Repr::Bytes) => (join_strings(parts, rows)?, None),
            (None, repr) if repr.is_integer() => (join_ints(parts, rows, range), None),
            (None, repr) => {
                (match_repr!(repr, T => join::<T>(parts, rows), _ => unreachable!()), None)
            }
        };
        let stored = Column { values, valid };
        let (min, max) = match range {
            Some(range) => Some((Value::Int(range.min), Value::Int(range.max))),
            None => extremes(dictionary.as_ref().unwrap_or(&stored), data_type),
        }
        .unzip();
        let bounds = Bounds { min, max, may_have_nulls: nulls > 0, may_have_values: nulls < rows };
        let text_bytes = parts.iter().copied().map(text_bytes).sum();
        Ok(Self { stored, dictionary, bounds, nulls, text_bytes })
    }
}

/// The strings of `codes`, end to end.
pub fn expand(codes: &Column, dictionary: &Column) -> Result<Values> {
    join_strings(&[&decode(codes, dictionary)], codes.len())
}

pub fn decode(codes: &Column, dictionary: &Column) -> Column {
    let positions: Vec<u32> = match_ints!(&codes.values,
        codes => codes.iter().map(|code| code.widen() as u32).collect(),
        _ => Vec::new());
    Column { values: dictionary.values.take(&positions), valid: codes.valid.clone() }
}

/// The total length of the strings of a column, if it has any.
pub fn text_bytes(column: &Column) -> u64 {
    column.values.strings().map_or(0, |strings| {
        strings.starts().iter().zip(strings.ends()).map(|(start, end)| u64::from(end - start)).sum()
    })
}

fn join_validity(parts: &[&Column], rows: usize) -> (Option<ScalarBuffer<i8>>, usize) {
    let flags = parts.iter().filter_map(|part| part.valid.as_deref());
    let nulls = flags.map(|flags| flags.iter().filter(|flag| **flag == 0).count()).sum();
    if nulls == 0 {
        return (None, 0);
    }
    let mut valid = Vec::with_capacity(rows);
    for part in parts {
        match &part.valid {
            Some(flags) => valid.extend_from_slice(flags),
            None => valid.resize(valid.len() + part.len(), 1),
        }
    }
    (Some(valid.into()), nulls)
}

fn join_ints(parts: &[&Column], rows: usize, range: Option<IntRange>) -> Values {
    let narrowest = range.map_or(Repr::I8, IntRange::repr);
    match_int_repr!(narrowest, T => join::<T>(parts, rows), _ => unreachable!())
}

fn join<T: Native>(parts: &[&Column], rows: usize) -> Values {
    let mut joined: Vec<T> = Vec::with_capacity(rows);
    for part in parts {
        let values = T::buffer(&part.values);
        match &part.valid {
            None => joined.extend_from_slice(&values),
            Some(valid) => joined.extend(
                (values.iter().zip(valid.iter()))
                    .map(|(value, valid)| if *valid == 0 { T::default() } else { *value }),
            ),
        }
    }
    joined.into()
}

fn join_strings(parts: &[&Column], rows: usize) -> Result<Values> {
    let mut joined = ByteStringsBuilder::with_capacity(rows);
    joined.reserve(parts.iter().copied().map(text_bytes).sum::<u64>() as usize);
    for part in parts {
        part.iter().for_each(|string| joined.push(string.as_bytes()));
    }
    joined.finish().map(Values::Bytes)
}

/// Codes and their dictionary, unless there are no strings or too many.
fn encode(parts: &[&Column], rows: usize) -> Result<Option<(Values, Column)>> {
    let mut codes: Vec<i16> = Vec::with_capacity(rows);
    let mut known: FxHashMap<&[u8], i16> = FxHashMap::default();
    let mut entries = Vec::new();
    let mut code_of = |string| {
        let code = *known.entry(string).or_insert_with(|| {
            entries.push(Datum::Bytes(string));
            (entries.len() - 1) as i16
        });
        (entries.len() <= MAX_DICTIONARY).then_some(code)
    };
    // For the dictionary that the latest part came with, our code of each entry, or -1.
    let (mut handed, mut own_codes) = (None, Vec::new());
    for part in parts {
        let strings = part.values.packed();
        let given = strings.codes().filter(|given| given.entries.len() <= rows);
        if let Some(entries) = given.map(|given| &given.entries)
            && handed.replace(Arc::as_ptr(entries)) != Some(Arc::as_ptr(entries))
        {
            own_codes = vec![-1; entries.len()];
        }
        for row in 0..part.len() {
            let mut unknown = -1;
            let code =
                given.map_or(&mut unknown, |given| &mut own_codes[given.positions[row] as usize]);
            if *code < 0 && !part.is_null(row) {
                let Some(found) = code_of(strings.get(row)) else { return Ok(None) };
                *code = found;
            }
            codes.push(if part.is_null(row) { 0 } else { *code });
        }
    }
    if entries.is_empty() {
        return Ok(None);
    }
    let codes = Values::from(codes).to_repr(code_repr(entries.len()));
    Ok(Some((codes, ColumnBuilder::collect(Repr::Bytes, entries)?)))
}

pub fn code_repr(entries: usize) -> Repr {
    IntRange::new(0, entries as i128 - 1).repr()
}

fn extremes(column: &Column, data_type: &DataType) -> Option<(Value, Value)> {
    let mut values = column.iter().filter(|value| !value.is_null());
    let mut min = values.next().filter(|_| !data_type.is_nested())?;
    let mut max = min;
    for value in values {
        if compare_datums(value, max, data_type).is_gt() {
            max = value;
        } else if compare_datums(value, min, data_type).is_lt() {
            min = value;
        }
    }
    let is_short = |value: Datum<'_>| value.as_bytes().len() <= LONGEST_BOUND;
    (is_short(min) && is_short(max)).then(|| (min.to_value(), max.to_value()))
}
