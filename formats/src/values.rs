//! Turns the text of a value into a value of a flat type.

use std::borrow::Cow;
use std::fmt;

use bumpalo::Bump;
use firesteel_types::{DataType, Datum, Error, Result};
use jiff::tz::TimeZone;

use super::options::Options;
use super::usual::UsualNumber;
use super::{NumberStyle, with_ascii_digits};
use crate::legacy_times::{LegacyPatterns, LegacyReader, policy_of};
use crate::sql_text::{TryCast, trimmed};
use crate::temporal::MICROS_PER_DAY;
use crate::temporal::pattern::Parser;
use crate::temporal::pattern::legacy::Policy;
use crate::temporal::text::{TimestampText, usual_date};
use crate::variant::JsonRules;

const LEGACY_PATTERNS: [&str; 2] = ["dateFormat", "timestampFormat"];
const FLOAT_WORDS: [(&str, f64); 3] =
    [("nanValue", f64::NAN), ("negativeInf", f64::NEG_INFINITY), ("positiveInf", f64::INFINITY)];

/// The options that say how values are written.
pub struct ValueFormats {
    zone: TimeZone,
    /// As in Spark, a bad pattern is an error only where a value needs it.
    date: Result<Option<Parser>>,
    timestamp: Result<Option<Parser>>,
    timestamp_ntz: Result<Option<Parser>>,
    time: Result<Option<Parser>>,
    policy: Policy,
    legacy: Option<LegacyPatterns>,
    /// Whether text that a legacy pattern does not read is cast.
    falls_back: bool,
    /// What CSV's options call NaN and the infinities.
    float_words: Vec<(String, f64)>,
    pub numbers: Option<NumberStyle>,
    /// Whether JSON that is read as a string is made compact, instead of kept as it was written.
    pub compacts_json: bool,
    pub variants: JsonRules,
}

impl ValueFormats {
    pub fn new(options: &Options, session_zone: &TimeZone) -> Result<Self> {
        options.require_defaults(&[("enableDateTimeParsingFallback", "false")])?;
        let locale = options.get("locale");
        let policy = policy_of(options);
        let legacy = match policy {
            Policy::Corrected => None,
            Policy::Legacy => Some(LegacyPatterns::new(options)?),
            Policy::Exception => LegacyPatterns::new(options).ok(),
        };
        let pattern = |name: &str| match options.get(name) {
            Some(text)
                if text.contains("MMM") && locale.is_some_and(|tag| !tag.starts_with("en")) =>
            {
                Err(Error::not_implemented("Reading month names that are not English"))
            }
            Some(text) if policy == Policy::Legacy && LEGACY_PATTERNS.contains(&name) => {
                Ok(Parser::new(text).ok())
            }
            text => text.map(Parser::new).transpose(),
        };
        let numbers = locale.map(|tag| {
            NumberStyle::of_locale(tag)
                .ok_or_else(|| Error::not_implemented(format!("The locale {tag}")))
        });
        Ok(Self {
            zone: options.time_zone(session_zone)?,
            compacts_json: false,
            variants: options.settings().map(JsonRules::new).unwrap_or_default(),
            date: pattern("dateFormat"),
            timestamp: pattern("timestampFormat"),
            timestamp_ntz: pattern("timestampNTZFormat"),
            time: pattern("timeFormat"),
            policy,
            legacy,
            falls_back: options.flag("enableDateTimeParsingFallback")?.unwrap_or(true),
            float_words: Vec::new(),
            numbers: numbers.transpose()?,
        })
    }

    /// With the options that only CSV has.
    pub fn of_csv(options: &Options, session_zone: &TimeZone) -> Result<Self> {
        let word = |(name, value): &(&str, f64)| Some((options.get(name)?.to_owned(), *value));
        let float_words = FLOAT_WORDS.iter().filter_map(word).collect();
        Ok(Self { float_words, ..Self::new(options, session_zone)? })
    }

    /// See [`ValueParser::require_plain_misfit`].
    pub fn fails_on_legacy_text(&self) -> bool {
        self.policy == Policy::Exception
    }

    pub(crate) fn float_words(&self) -> impl Iterator<Item = &str> {
        self.float_words.iter().map(|(word, _)| word.as_str())
    }

    /// By Spark's rules, under which only decimals follow the locale.
    pub fn parser(&self, to: &DataType) -> Result<ValueParser> {
        if to.is_floating() && !self.float_words.is_empty() {
            return Ok(ValueParser::Float(self.float_words.clone(), self.cast(to)?));
        }
        let Some(pattern) = self.legacy.as_ref().and_then(|legacy| legacy.of_type(to)) else {
            return self.corrected_parser(to);
        };
        let legacy = Box::new(LegacyReader {
            pattern: pattern.clone(),
            data_type: to.clone(),
            zone: self.zone.clone(),
            fallback: self.falls_back.then(|| self.cast(to)).transpose()?,
        });
        Ok(match self.policy {
            Policy::Legacy => ValueParser::Legacy(legacy),
            _ => ValueParser::Compared(Box::new(self.corrected_parser(to)?), legacy),
        })
    }

    /// For inference, which tries no other way where a pattern does not fit.
    pub(crate) fn inferring_parser(&self, to: &DataType) -> Result<ValueParser> {
        Ok(match self.parser(to)? {
            ValueParser::Legacy(reader) => {
                ValueParser::Legacy(Box::new(LegacyReader { fallback: None, ..*reader }))
            }
            parser => parser,
        })
    }

    /// The types of dates and timestamps that inference tries, in order.
    pub(crate) fn time_parsers(&self, options: &Options) -> Result<Vec<(DataType, ValueParser)>> {
        let mut parsers = self.timestamp_parsers(options)?;
        if self.prefers_dates(options)? {
            parsers.insert(0, (DataType::Date, self.strict_date_parser()?));
        }
        Ok(parsers)
    }

    pub(crate) fn timestamp_parsers(
        &self,
        options: &Options,
    ) -> Result<Vec<(DataType, ValueParser)>> {
        let is_zoneless =
            options.settings().is_some_and(|it| it.timestamp_type() == DataType::TimestampNtz);
        let types = is_zoneless.then_some(DataType::TimestampNtz).into_iter();
        let parser = |to: DataType| self.inferring_parser(&to).map(|parser| (to, parser));
        types.chain([DataType::Timestamp]).map(parser).collect()
    }

    pub(crate) fn prefers_dates(&self, options: &Options) -> Result<bool> {
        Ok(self.policy != Policy::Legacy && options.flag("preferDate")? != Some(false))
    }

    /// Without a pattern it takes only `yyyy-MM-dd`, unlike a cast.
    pub(crate) fn strict_date_parser(&self) -> Result<ValueParser> {
        let given = self.pattern(&DataType::Date)?.cloned();
        let pattern = given.map_or_else(|| Parser::new("yyyy-MM-dd"), Ok)?;
        Ok(self.time_parser(&DataType::Date, &pattern))
    }

    /// The one that an option gives values of the type.
    pub fn pattern(&self, of: &DataType) -> Result<Option<&Parser>> {
        let pattern = match of {
            DataType::Date => &self.date,
            DataType::Timestamp => &self.timestamp,
            DataType::TimestampNtz => &self.timestamp_ntz,
            DataType::Time(_) => &self.time,
            _ => return Ok(None),
        };
        pattern.as_ref().map(Option::as_ref).map_err(Error::clone)
    }

    fn corrected_parser(&self, to: &DataType) -> Result<ValueParser> {
        let pattern = self.pattern(to)?;
        if pattern.is_some() && matches!(to, DataType::Time(..6)) {
            return Err(Error::not_implemented(format!("The option timeFormat for {to}")));
        }
        Ok(match (to, pattern) {
            (_, Some(pattern)) => self.time_parser(to, pattern),
            (DataType::String | DataType::Binary, _) => ValueParser::Text,
            (DataType::Boolean, _) => ValueParser::Boolean,
            (DataType::TimestampNtz, _) => ValueParser::ZonelessTimestamp,
            (DataType::Decimal { .. }, _) => {
                self.number_parser(to, self.numbers.unwrap_or(NumberStyle::Point))?
            }
            _ if to.is_integral() => ValueParser::Integer(to.clone()),
            _ => ValueParser::Cast(self.cast(to)?),
        })
    }

    pub fn number_parser(&self, to: &DataType, style: NumberStyle) -> Result<ValueParser> {
        Ok(ValueParser::Number(style, self.cast(to)?))
    }

    pub fn time_parser(&self, to: &DataType, pattern: &Parser) -> ValueParser {
        if *to == DataType::Date && reads_usual_dates(pattern) {
            return ValueParser::UsualDate(pattern.clone());
        }
        ValueParser::Time(pattern.clone(), to.clone(), self.zone.clone())
    }

    fn cast(&self, to: &DataType) -> Result<TryCast> {
        TryCast::new(to, &self.zone).ok_or_else(|| {
            Error::new("UNSUPPORTED_DATATYPE", format!("Text cannot be read as {}.", to.quoted()))
        })
    }
}

/// Whether `pattern` reads every [`usual_date`] as that date.
pub fn reads_usual_dates(pattern: &Parser) -> bool {
    ["0000-02-03", "1999-12-31"].iter().all(|text| {
        pattern.local(text) == usual_date(text).map(|date| date.days() * MICROS_PER_DAY)
    })
}

pub enum ValueParser {
    Text,
    Boolean,
    Integer(DataType),
    Number(NumberStyle, TryCast),
    Time(Parser, DataType, TimeZone),
    /// Of a pattern that [`reads_usual_dates`].
    UsualDate(Parser),
    /// Unlike a cast, it takes no text that names a zone.
    ZonelessTimestamp,
    Cast(TryCast),
    /// With words for NaN and the infinities.
    Float(Vec<(String, f64)>, TryCast),
    Legacy(Box<LegacyReader>),
    /// See [`Self::require_plain_misfit`].
    Compared(Box<ValueParser>, Box<LegacyReader>),
}

impl ValueParser {
    /// For `text` that is no value of the type: fails if the policy `EXCEPTION` makes it an error.
    pub fn require_plain_misfit(&self, text: &str) -> Result<()> {
        match self {
            Self::Compared(_, legacy) => legacy.pattern.require_unreadable(text, &legacy.zone),
            _ => Ok(()),
        }
    }

    /// `None` if `text` is no value of the type.
    #[inline]
    pub fn parse<'a>(&self, text: &'a str, arena: &'a Bump) -> Option<Datum<'a>> {
        self.parse_usual(text).or_else(|| self.parse_any(text, arena))
    }

    /// The quick part of `parse`.
    #[inline(always)]
    pub fn parse_usual<'a>(&self, text: &'a str) -> Option<Datum<'a>> {
        let to = match self {
            Self::Text => return Some(text.into()),
            Self::UsualDate(_) => &DataType::Date,
            Self::Integer(to) => to,
            Self::Number(NumberStyle::Point, cast) | Self::Cast(cast) => cast.data_type(),
            _ => return None,
        };
        match to {
            DataType::Date => Some(usual_date(text)?.days().into()),
            _ => UsualNumber::parse(text)?.to(to),
        }
    }

    fn parse_any<'a>(&self, text: &'a str, arena: &'a Bump) -> Option<Datum<'a>> {
        match self {
            Self::Number(style, _) => match style.plain(text) {
                Cow::Borrowed(plain) => self.parse_plain(plain),
                Cow::Owned(plain) => self.parse_plain(arena.alloc_str(&plain)),
            },
            _ => self.parse_plain(text),
        }
    }

    /// Like `parse`, for numbers that are written as in SQL.
    pub fn parse_plain<'a>(&self, text: &'a str) -> Option<Datum<'a>> {
        match self {
            Self::Text => Some(text.into()),
            Self::Boolean => {
                let truth =
                    ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(text));
                Some((truth? == 1).into())
            }
            Self::Integer(to) => {
                let value = i128::from(with_ascii_digits(text).parse::<i64>().ok()?);
                to.range()?.contains(value).then_some(value.into())
            }
            Self::Time(pattern, to, zone) => Some(Datum::from(match to {
                DataType::Timestamp => pattern.instant(text, zone)?,
                DataType::Date => pattern.local(text)?.div_euclid(MICROS_PER_DAY),
                DataType::Time(_) => pattern.time(text)?,
                _ => pattern.zoneless(text)?,
            })),
            Self::ZonelessTimestamp => {
                let written = TimestampText::parse(trimmed(text.as_bytes()))?;
                written.local().filter(|_| written.zone.is_none()).map(Datum::from)
            }
            Self::UsualDate(pattern) => {
                Some(pattern.local(text)?.div_euclid(MICROS_PER_DAY).into())
            }
            Self::Number(_, cast) | Self::Cast(cast) => cast.parse(text),
            Self::Float(words, cast) => match words.iter().find(|(word, _)| word == text) {
                Some((_, value)) => Some((*value).into()),
                None => cast.parse(text),
            },
            Self::Legacy(reader) => reader.parse(text),
            Self::Compared(corrected, _) => corrected.parse_plain(text),
        }
    }
}

impl fmt::Debug for ValueParser {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ValueParser").finish_non_exhaustive()
    }
}
