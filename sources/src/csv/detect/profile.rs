//! Finds the one reading, if there is one, under which no value of a column is lost.

use firesteel_formats::{UsualNumber, reads_usual_dates, usual_date, with_ascii_digits};
use firesteel_functions::temporal::pattern::Parser;
use firesteel_types::{DataType, Result};

use crate::text::{NumberProfile, NumberStyle, ValueFormats, ValueParser};

const DATES: [&str; 14] = [
    "yyyy-M-d",
    "yyyy/M/d",
    "d.M.yyyy",
    "d/M/yyyy",
    "M/d/yyyy",
    "d-M-yyyy",
    "M-d-yyyy",
    "d MMM yyyy",
    "d-MMM-yyyy",
    "d MMMM yyyy",
    "MMM d, yyyy",
    "MMMM d, yyyy",
    "MMM d yyyy",
    "MMMM d yyyy",
];
const TIMES: &str = "[ h:mm[:ss] a][['T'][ ]H:mm[:ss[.SSSSSSSSS]][[ ]XXX][[ ]XX][[ ]X][[ ]VV]]";

/// More than a message shows.
const MISFIT_CHARACTERS: usize = 50;
const AMBIGUOUS_MARKS: &str = "its points or commas can be read in two ways. Set the option \
                               locale, such as to 'en-US' for 1,234.5 or 'de-DE' for 1.234,5";
const AMBIGUOUS_DATES: &str = "its days cannot be told from its months. Set the option \
                               dateFormat, such as to 'dd/MM/yyyy' or 'MM/dd/yyyy'";

fn given_patterns(formats: &ValueFormats) -> impl Iterator<Item = Result<&Parser>> {
    let types = [DataType::Date, DataType::Timestamp, DataType::TimestampNtz];
    types.into_iter().filter_map(|of| formats.pattern(&of).transpose())
}

/// The ways in which dates and times may be written.
pub fn time_patterns(formats: &ValueFormats) -> Result<Vec<Parser>> {
    let given = given_patterns(formats).map(Result::<&Parser>::cloned);
    let guessed = if formats.pattern(&DataType::Date)?.is_some() { &DATES[..1] } else { &DATES };
    given.chain(guessed.iter().map(|date| Parser::new(&format!("{date}{TIMES}")))).collect()
}

pub enum Reading {
    Typed(DataType, ValueParser),
    /// It is text, since no type holds both this cell and those before it.
    Misfit(String),
    /// It is text for this reason.
    Ambiguous(&'static str),
    Empty,
}

/// The readings that fit every value so far.
#[derive(Clone)]
pub struct Profile<'a> {
    pub has_values: bool,
    is_boolean: bool,
    numbers: Vec<(NumberStyle, NumberProfile)>,
    times: Vec<TimeReading<'a>>,
    /// The start of the value that left no reading.
    misfit: Option<String>,
    has_ambiguous_marks: bool,
}

#[derive(Clone)]
struct TimeReading<'a> {
    pattern: &'a Parser,
    data_type: DataType,
    /// Whether an option named the pattern.
    is_given: bool,
    reads_usual_dates: bool,
}

impl TimeReading<'_> {
    fn widen(&mut self, to: &DataType) {
        if *to != DataType::Date && self.data_type != DataType::Timestamp {
            self.data_type = to.clone();
        }
    }
}

impl<'a> Profile<'a> {
    pub fn new(formats: &ValueFormats, patterns: &'a [Parser], prefers_date: bool) -> Self {
        let styles = [NumberStyle::Point, NumberStyle::Comma].into_iter();
        let styles = styles.filter(|style| formats.numbers.is_none_or(|given| given == *style));
        let given = given_patterns(formats).count();
        let times = patterns.iter().enumerate().map(|(index, pattern)| TimeReading {
            pattern,
            data_type: if prefers_date { DataType::Date } else { DataType::TimestampNtz },
            is_given: index < given,
            reads_usual_dates: reads_usual_dates(pattern),
        });
        Self {
            has_values: false,
            is_boolean: true,
            numbers: styles.map(|style| (style, NumberProfile::default())).collect(),
            times: times.collect(),
            misfit: None,
            has_ambiguous_marks: false,
        }
    }

    /// This blank profile with one value.
    pub fn of_one(&self, text: &str) -> Self {
        let mut profile = self.clone();
        profile.add(text);
        profile
    }

    #[inline(always)]
    pub fn add(&mut self, text: &str) {
        match (&mut self.numbers[..], &self.times[..]) {
            _ if self.is_boolean => self.narrow(text),
            ([], [only]) if only.reads_usual_dates && usual_date(text).is_some() => {}
            ([(NumberStyle::Point, only)], []) if let Some(number) = UsualNumber::parse(text) => {
                only.add_usual(number);
            }
            (all, [])
                if let Some(whole @ UsualNumber { scale: 0, .. }) = UsualNumber::parse(text) =>
            {
                all.iter_mut().for_each(|(_, numbers)| numbers.add_usual(whole));
            }
            _ => self.narrow(text),
        }
    }

    /// Keeps the readings that fit the values of `other` too.
    pub fn merge(&mut self, other: &Self) {
        self.has_values |= other.has_values;
        self.is_boolean &= other.is_boolean;
        self.has_ambiguous_marks |= other.has_ambiguous_marks;
        self.misfit = self.misfit.take().or_else(|| other.misfit.clone());
        self.numbers.retain_mut(|(style, own)| {
            let same = other.numbers.iter().find(|(other, _)| other == style);
            same.map(|(_, other)| own.merge(other)).is_some()
        });
        self.times.retain_mut(|own| {
            let same = other.times.iter().find(|other| std::ptr::eq(other.pattern, own.pattern));
            same.map(|other| own.widen(&other.data_type)).is_some()
        });
    }

    fn narrow(&mut self, text: &str) {
        self.has_values = true;
        self.is_boolean &= text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false");
        let digits = with_ascii_digits(text);
        self.numbers.retain_mut(|(style, numbers)| numbers.add(&digits, *style));
        self.times.retain_mut(|reading| {
            reading.pattern.exact_type(text).map(|found| reading.widen(&found)).is_some()
        });
        if self.is_text() {
            self.misfit = Some(text.chars().take(MISFIT_CHARACTERS).collect());
        }
    }

    #[inline]
    pub fn is_text(&self) -> bool {
        !self.is_boolean && self.numbers.is_empty() && self.times.is_empty()
    }

    pub fn has_numbers(&self) -> bool {
        !self.numbers.is_empty()
    }

    /// Leaves at most one meaning for the points and commas in the numbers of a file that has this
    /// `separator`. Semicolons are mostly used where the comma is the decimal mark. Between commas,
    /// `"1,2"` is as likely a list as a number.
    pub fn settle_marks(&mut self, separator: &str) {
        let is_settled = match &self.numbers[..] {
            [] => return,
            [(_, numbers), ..] if !numbers.depends_on_style => return,
            [(style, _)] => *style == NumberStyle::Point || separator != ",",
            [(_, numbers), ..] => separator == "," || separator != ";" && !numbers.has_commas,
        };
        self.numbers.truncate(usize::from(is_settled));
        self.has_ambiguous_marks = !is_settled;
    }

    pub fn reading(&self, formats: &ValueFormats) -> Result<Reading> {
        let time = match &self.times[..] {
            [first, others @ ..] if first.is_given || others.is_empty() => Some(first),
            // "May" is both a short and a long name.
            [.., a, b] if a.pattern.has_month_names() && b.pattern.has_month_names() => Some(a),
            _ => None,
        };
        Ok(match (time, self.numbers.first(), &self.misfit) {
            _ if !self.has_values => Reading::Empty,
            _ if self.is_boolean => Reading::Typed(DataType::Boolean, ValueParser::Boolean),
            (Some(TimeReading { pattern, data_type, .. }), ..) => {
                Reading::Typed(data_type.clone(), formats.time_parser(data_type, pattern))
            }
            (_, Some((style, numbers)), _) => match numbers.data_type() {
                Some(to) => Reading::Typed(to.clone(), formats.number_parser(&to, *style)?),
                None => Reading::Ambiguous("no type holds all digits of its numbers"),
            },
            (.., Some(misfit)) => Reading::Misfit(misfit.clone()),
            _ if !self.times.is_empty() => Reading::Ambiguous(AMBIGUOUS_DATES),
            _ if self.has_ambiguous_marks => Reading::Ambiguous(AMBIGUOUS_MARKS),
            _ => Reading::Ambiguous("its values are not all written in one way"),
        })
    }
}
