//! Reads dates and times by the patterns of Spark's `dateFormat` and `timestampFormat`.

use std::iter::Peekable;
use std::ops::RangeInclusive;
use std::str::Chars;

use firesteel_types::{DataType, Error, Result, parse_time_zone};
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{AmbiguousOffset, TimeZone};

const MONTHS: &str = "January February March April May June July August September October \
                      November December";
const MAX_NESTING: usize = 16;

#[derive(Clone, Debug)]
pub struct TimePattern(Vec<Item>);

#[derive(Clone, Debug)]
enum Item {
    Literal(char),
    /// The field at this position of [`Fields::numbers`], and how many digits it may have.
    Number(usize, RangeInclusive<usize>),
    YearOfCentury,
    MonthName {
        is_short: bool,
    },
    Fraction {
        max_digits: usize,
    },
    HalfOfDay,
    Zone,
    Optional(Vec<Item>),
}

const YEAR: usize = 0;
const MONTH: usize = 1;
const DAY: usize = 2;
const HOUR: usize = 3;
const MINUTE: usize = 4;
const SECOND: usize = 5;
const DIAL_HOUR: usize = 6;
const NANOS: usize = 7;

#[derive(Clone, Default)]
struct Fields {
    numbers: [Option<i32>; 8],
    is_afternoon: Option<bool>,
    zone: Option<TimeZone>,
}

/// A date and time as it was written.
pub struct Moment {
    clock: DateTime,
    zone: Option<TimeZone>,
    has_time: bool,
}

impl Moment {
    /// The type that holds what was written, if one does.
    pub fn data_type(&self) -> Option<DataType> {
        match (self.has_time, &self.zone) {
            _ if self.clock.nanosecond() != 0 => None,
            (_, Some(_)) => Some(DataType::Timestamp),
            (true, None) => Some(DataType::TimestampNtz),
            (false, None) => Some(DataType::Date),
        }
    }

    pub fn value(&self, data_type: &DataType, default_zone: &TimeZone) -> Option<i64> {
        let zone = match data_type {
            DataType::Timestamp => self.zone.as_ref().unwrap_or(default_zone),
            _ => &TimeZone::UTC,
        };
        let since_1970 = self.clock.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0));
        let offset = match zone.to_ambiguous_timestamp(self.clock).offset() {
            AmbiguousOffset::Unambiguous { offset } => offset,
            AmbiguousOffset::Gap { before, .. } | AmbiguousOffset::Fold { before, .. } => before,
        };
        let micros =
            since_1970.as_nanos().div_euclid(1000) - i128::from(offset.seconds()) * 1_000_000;
        let unit = if *data_type == DataType::Date { 86_400_000_000 } else { 1 };
        micros.div_euclid(unit).try_into().ok()
    }
}

impl TimePattern {
    pub fn new(pattern: &str) -> Result<Self> {
        let items = compile(&mut pattern.chars().peekable(), 0);
        items.map(Self).ok_or_else(|| Error::not_implemented(format!("The pattern '{pattern}'")))
    }

    pub fn has_month_names(&self) -> bool {
        self.0.iter().any(|item| matches!(item, Item::MonthName { .. }))
    }

    pub fn parse(&self, mut text: &str) -> Option<Moment> {
        let mut fields = Fields::default();
        read(&self.0, &mut text, &mut fields).filter(|()| text.is_empty())?;
        let Fields { numbers, is_afternoon, zone } = fields;
        let hour = match numbers[DIAL_HOUR] {
            Some(hour @ 1..=12) => {
                Some(hour % 12 + if is_afternoon == Some(true) { 12 } else { 0 })
            }
            Some(_) => return None,
            None => numbers[HOUR],
        };
        let small = |field: usize, default: i32| numbers[field].unwrap_or(default) as i8;
        let date = Date::new(numbers[YEAR].unwrap_or(1970) as i16, small(MONTH, 1), small(DAY, 1));
        let (minute, second, nanos) = (small(MINUTE, 0), small(SECOND, 0), numbers[NANOS]);
        let time = Time::new(hour.unwrap_or(0) as i8, minute, second, nanos.unwrap_or(0));
        Some(Moment { clock: date.ok()?.to_datetime(time.ok()?), zone, has_time: hour.is_some() })
    }
}

fn compile(pattern: &mut Peekable<Chars>, depth: usize) -> Option<Vec<Item>> {
    let mut items = Vec::new();
    while let Some(first) = pattern.next() {
        match first {
            '[' if depth < MAX_NESTING => items.push(Item::Optional(compile(pattern, depth + 1)?)),
            ']' if depth > 0 => break,
            '[' | ']' => return None,
            '\'' if pattern.next_if_eq(&'\'').is_some() => items.push(Item::Literal('\'')),
            '\'' => items.extend(pattern.take_while(|c| *c != '\'').map(Item::Literal)),
            letter if letter.is_ascii_alphabetic() => {
                let count = 1 + std::iter::from_fn(|| pattern.next_if_eq(&letter)).count();
                items.push(field(letter, count)?);
            }
            other => items.push(Item::Literal(other)),
        }
    }
    Some(items)
}

fn field(letter: char, count: usize) -> Option<Item> {
    let number = |field: usize| Item::Number(field, count..=2);
    Some(match (letter, count) {
        ('y', 2) => Item::YearOfCentury,
        ('y', ..=4) => Item::Number(YEAR, count..=4),
        ('M' | 'L', ..=2) => number(MONTH),
        ('M' | 'L', 3 | 4) => Item::MonthName { is_short: count == 3 },
        ('d', ..=2) => number(DAY),
        ('H', ..=2) => number(HOUR),
        ('h', ..=2) => number(DIAL_HOUR),
        ('m', ..=2) => number(MINUTE),
        ('s', ..=2) => number(SECOND),
        ('S', ..=9) => Item::Fraction { max_digits: count },
        ('a', 1) => Item::HalfOfDay,
        ('X' | 'x' | 'Z' | 'z' | 'V' | 'O', ..=5) => Item::Zone,
        _ => return None,
    })
}

fn read(items: &[Item], text: &mut &str, fields: &mut Fields) -> Option<()> {
    for item in items {
        match item {
            Item::Literal(expected) => take_word(text, expected.encode_utf8(&mut [0; 4]))?,
            Item::Number(field, digits) => {
                fields.numbers[*field] = Some(take_number(text, digits)?)
            }
            Item::YearOfCentury => fields.numbers[YEAR] = Some(2000 + take_number(text, &(2..=2))?),
            Item::MonthName { is_short } => {
                let mut names =
                    MONTHS.split(' ').map(|name| if *is_short { &name[..3] } else { name });
                let index = names.position(|name| take_word(text, name).is_some())?;
                fields.numbers[MONTH] = Some(index as i32 + 1);
            }
            Item::Fraction { max_digits } => {
                let length = text.len();
                let digits = take_number(text, &(1..=*max_digits))?;
                fields.numbers[NANOS] = Some(digits * 10_i32.pow((9 + text.len() - length) as u32));
            }
            Item::HalfOfDay => {
                let half = ["AM", "PM"].iter().position(|word| take_word(text, word).is_some())?;
                fields.is_afternoon = Some(half == 1);
            }
            Item::Zone => {
                let (name, rest) = text.split_at(text.find([' ', ']', ')']).unwrap_or(text.len()));
                (fields.zone, *text) = (Some(parse_time_zone(name).ok()?), rest);
            }
            Item::Optional(_) if text.is_empty() => {}
            Item::Optional(inner) => {
                let (mut rest, mut more) = (*text, fields.clone());
                if read(inner, &mut rest, &mut more).is_some() {
                    (*text, *fields) = (rest, more);
                }
            }
        }
    }
    Some(())
}

fn take_word(text: &mut &str, word: &str) -> Option<()> {
    let (head, rest) = text.split_at_checked(word.len())?;
    head.eq_ignore_ascii_case(word).then(|| *text = rest)
}

fn take_number(text: &mut &str, digits: &RangeInclusive<usize>) -> Option<i32> {
    let length = text.bytes().take(*digits.end()).take_while(u8::is_ascii_digit).count();
    let (number, rest) = text.split_at(length);
    *text = rest;
    number.parse().ok().filter(|_| digits.contains(&length))
}
