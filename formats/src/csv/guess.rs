//! The types that Spark infers for cells.

use bumpalo::Bump;
use firesteel_types::{DataType, Result};

use crate::merge::wider_type;
use crate::options::Options;
use crate::{NumberStyle, UsualNumber, ValueFormats, ValueParser, usual_date, with_ascii_digits};

pub struct Guesser {
    style: NumberStyle,
    /// The types to try after the exact numbers, in order.
    parsers: Vec<(DataType, ValueParser)>,
    float_words: Vec<String>,
    has_usual_dates: bool,
    /// Whether the timestamps' parser reads the dates too.
    dates_are_timestamps: bool,
}

impl Guesser {
    pub fn new(options: &Options, formats: &ValueFormats) -> Result<Self> {
        let parser =
            |data_type: DataType| formats.inferring_parser(&data_type).map(|to| (data_type, to));
        let mut parsers = vec![parser(DataType::Double)?];
        parsers.extend(formats.time_parsers(options)?);
        parsers.push(parser(DataType::Boolean)?);
        let has_usual_dates = options.get("dateFormat").is_none_or(|text| text == "yyyy-MM-dd");
        Ok(Self {
            style: formats.numbers.unwrap_or(NumberStyle::Point),
            parsers,
            float_words: formats.float_words().map(str::to_owned).collect(),
            has_usual_dates,
            dates_are_timestamps: has_usual_dates
                && formats.pattern(&DataType::Timestamp)?.is_none(),
        })
    }

    /// Like `widen`, but quick where the type stays.
    #[inline]
    pub fn add(&self, so_far: &mut DataType, text: &str, arena: &Bump) {
        let stays = match so_far {
            DataType::String => true,
            DataType::Date => self.has_usual_dates && usual_date(text).is_some(),
            DataType::Int | DataType::Long | DataType::Double => {
                UsualNumber::parse(text).is_some_and(|number| number.to(so_far).is_some())
            }
            _ => false,
        };
        if !stays {
            *so_far = self.widen(so_far, text, arena);
        }
    }

    /// The type for the cells that gave `so_far` and for this one.
    pub fn widen(&self, so_far: &DataType, text: &str, arena: &Bump) -> DataType {
        use DataType::{Null, String};
        if *so_far == String || text.is_empty() {
            return so_far.clone();
        }
        if is_misspelled_double(text) && !self.float_words.iter().any(|word| word == text) {
            return String;
        }
        // What a format of dates reads, such as 20240131, may be a number too.
        let exact = matches!(so_far, Null) || so_far.is_numeric();
        let exact = exact.then(|| self.exact_number(text, so_far)).flatten();
        let found = exact.unwrap_or_else(|| {
            let first = self.parsers.iter().position(|(known, _)| known == so_far).unwrap_or(0);
            let mut parsers = self.parsers[first..].iter();
            let found = parsers.find(|(_, parser)| parser.parse(text, arena).is_some());
            found.map_or(String, |(data_type, _)| data_type.clone())
        });
        self.merge(so_far, &found)
    }

    /// The type for the cells that gave either.
    pub fn merge(&self, a: &DataType, b: &DataType) -> DataType {
        use DataType::{Date, String, Timestamp, TimestampNtz};
        match (a, b) {
            (Date, Timestamp | TimestampNtz) | (Timestamp | TimestampNtz, Date)
                if !self.dates_are_timestamps =>
            {
                String
            }
            _ => wider_type(a, b),
        }
    }

    fn exact_number(&self, text: &str, so_far: &DataType) -> Option<DataType> {
        let text = &*with_ascii_digits(text);
        if let (Ok(long), false) = (text.parse::<i64>(), so_far.is_decimal()) {
            return Some(if i32::try_from(long).is_ok() { DataType::Int } else { DataType::Long });
        }
        let plain = match self.style {
            NumberStyle::Point => text.into(),
            NumberStyle::Comma => self.style.plain(text),
        };
        let whole = plain.strip_suffix('.').unwrap_or(&plain).parse::<i128>().ok()?;
        let digits = whole.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1;
        (digits <= DataType::MAX_PRECISION).then(|| DataType::decimal(digits, 0))
    }
}

/// A word such as `inf` or `Nan`, which a cast takes for a double and inference does not.
fn is_misspelled_double(text: &str) -> bool {
    let word = text.trim().trim_start_matches(['+', '-']);
    let is_spelling = |right: &&str| right.eq_ignore_ascii_case(word) && *right != word;
    ["NaN", "Inf", "Infinity"].iter().any(is_spelling)
}
