//! The lowest type that covers all values of a key.

use std::sync::Arc;

use firesteel_types::{DataType, Field, NameCase, Result, with_stack};
use jiff::tz::TimeZone;

use super::keys::Keys;
use super::tape::{Json, Kind};
use crate::merge::{require_distinct, wider_number, wider_type};
use crate::options::Options;
use crate::{NumberProfile, NumberStyle, UsualNumber, ValueFormats, ValueParser};

#[derive(Clone)]
pub struct Rules {
    /// Departs from Spark wherever its types would round or drop a value.
    is_lossless: bool,
    primitives_as_string: bool,
    drops_null_fields: bool,
    prefers_decimal: bool,
    /// Of the numbers in quotes.
    style: NumberStyle,
    /// Empty without the option `inferTimestamp`.
    timestamps: Arc<[(DataType, ValueParser)]>,
    name_case: NameCase,
}

impl Rules {
    pub fn new(options: &Options, is_lossless: bool) -> Result<Self> {
        let is_on = |name| options.flag(name).map(|flag| flag.unwrap_or(false));
        let timestamps = match is_on("inferTimestamp")? {
            // The zone does not decide whether a text is a timestamp.
            true => ValueFormats::new(options, &TimeZone::UTC)?.timestamp_parsers(options)?,
            false => Vec::new(),
        };
        Ok(Self {
            timestamps: timestamps.into(),
            is_lossless,
            primitives_as_string: is_on("primitivesAsString")?,
            drops_null_fields: is_on("dropFieldIfAllNull")?,
            prefers_decimal: is_on("prefersDecimal")?,
            style: (options.get("locale").and_then(NumberStyle::of_locale))
                .unwrap_or(NumberStyle::Point),
            name_case: options.name_case(),
        })
    }
}

#[derive(Default)]
pub enum InferredType {
    #[default]
    Null,
    Boolean,
    /// Spark's type, and what a lossless one must hold.
    Number(DataType, NumberProfile),
    Text,
    Timestamp(DataType),
    Array(Box<InferredType>),
    Object(Box<MemberTypes>),
}

#[derive(Default)]
pub struct MemberTypes {
    keys: Keys,
    shapes: Vec<InferredType>,
}

impl MemberTypes {
    /// See [`Keys::find`].
    #[inline]
    pub fn position(&mut self, name: &str, previous: &mut Option<usize>) -> usize {
        self.keys.find(name, previous).unwrap_or_else(|| {
            self.shapes.push(InferredType::Null);
            *previous.insert(self.keys.push(name.into()))
        })
    }

    #[inline]
    pub fn at(&mut self, position: usize) -> &mut InferredType {
        &mut self.shapes[position]
    }

    #[inline]
    pub fn entry(&mut self, name: &str, previous: &mut Option<usize>) -> &mut InferredType {
        let position = self.position(name, previous);
        self.at(position)
    }

    pub fn merge(&mut self, other: Self) {
        for (name, shape) in other.keys.names().zip(other.shapes) {
            self.entry(name, &mut None).merge(shape);
        }
    }
}

impl InferredType {
    #[inline(always)]
    pub fn add(&mut self, value: Json, rules: &Rules) {
        match (&mut *self, value.kind()) {
            (Self::Text, _) => {}
            (Self::Number(_, profile), _)
                if rules.is_lossless
                    && let Some((whole, scale)) = value.usual_digits() =>
            {
                profile.add_digits(whole, scale);
            }
            (Self::Number(_, profile), Kind::Integer | Kind::Float)
                if rules.is_lossless
                    && let Some(number) = UsualNumber::parse(value.raw()) =>
            {
                profile.add_usual(number);
            }
            (Self::Number(DataType::Double, _), Kind::Integer | Kind::Float)
                if !rules.is_lossless => {}
            (Self::Number(DataType::Long, _), Kind::Integer)
                if !rules.is_lossless && value.raw().len() < 19 => {}
            _ => self.widen(value, rules),
        }
    }

    /// Makes it cover the values of `other` too.
    pub fn merge(&mut self, other: Self) {
        with_stack(|| match (&mut *self, other) {
            (_, Self::Null) | (Self::Boolean, Self::Boolean) => {}
            (Self::Null, other) => *self = other,
            (Self::Number(own, profile), Self::Number(other, more)) => {
                *own = wider_number(own, &other).unwrap_or(DataType::Double);
                profile.merge(&more);
            }
            (Self::Timestamp(own), Self::Timestamp(other)) => *own = wider_type(own, &other),
            (Self::Array(own), Self::Array(other)) => own.merge(*other),
            (Self::Object(own), Self::Object(other)) => own.merge(*other),
            _ => *self = Self::Text,
        });
    }

    fn widen(&mut self, value: Json, rules: &Rules) {
        let kind = value.kind();
        if kind == Kind::Null || (!rules.is_lossless && matches!(value.raw(), "\"\"" | "''")) {
            return;
        }
        if let Some(decimal) = quoted_decimal_type(value, rules) {
            return self.merge(Self::Number(decimal, NumberProfile::default()));
        }
        if let Some(timestamp) = timestamp_type(value, rules) {
            return self.merge(Self::Timestamp(timestamp));
        }
        if let Self::Null = self {
            *self = match kind {
                Kind::Array => Self::Array(Box::default()),
                Kind::Object => Self::Object(Box::default()),
                _ if rules.primitives_as_string => Self::Text,
                Kind::Boolean => Self::Boolean,
                Kind::Integer | Kind::Float => {
                    Self::Number(number_type(value, rules), NumberProfile::default())
                }
                Kind::String | Kind::Null => Self::Text,
            };
        }
        match (&mut *self, kind) {
            (Self::Boolean, Kind::Boolean) => {}
            (Self::Number(_, profile), Kind::Integer | Kind::Float) if rules.is_lossless => {
                if !profile.add(value.raw(), NumberStyle::Point) {
                    *self = Self::Text;
                }
            }
            (Self::Number(so_far, _), Kind::Integer | Kind::Float) => {
                *so_far =
                    wider_number(so_far, &number_type(value, rules)).unwrap_or(DataType::Double);
            }
            (Self::Array(element), Kind::Array) => {
                with_stack(|| value.children().for_each(|child| element.add(child, rules)));
            }
            (Self::Object(members), Kind::Object) => with_stack(|| {
                let mut previous = None;
                for (key, member) in value.members() {
                    members.entry(&key, &mut previous).add(member, rules);
                }
            }),
            _ => *self = Self::Text,
        }
    }

    /// `None` for what Spark leaves out, such as an object that never has a key.
    pub fn data_type(&self, rules: &Rules, owner: &str) -> Result<Option<DataType>> {
        with_stack(|| {
            Ok(match self {
                Self::Null => (!rules.drops_null_fields).then_some(DataType::String),
                Self::Boolean => Some(DataType::Boolean),
                Self::Number(_, profile) if rules.is_lossless => {
                    let exact = profile.data_type();
                    let is_preferred = rules.prefers_decimal && exact == Some(DataType::Double);
                    let decimal = profile.decimal_type().filter(|_| is_preferred);
                    Some(decimal.or(exact).unwrap_or(DataType::String))
                }
                Self::Number(data_type, _) | Self::Timestamp(data_type) => Some(data_type.clone()),
                Self::Text => Some(DataType::String),
                Self::Array(element) => element.data_type(rules, owner)?.map(DataType::array),
                Self::Object(members) if members.shapes.is_empty() => {
                    rules.is_lossless.then_some(DataType::String)
                }
                Self::Object(members) => {
                    let mut members = Vec::from_iter(members.keys.names().zip(&members.shapes));
                    members.sort_unstable_by_key(|(name, _)| *name);
                    let mut fields = Vec::new();
                    for (name, shape) in members {
                        let data_type = shape.data_type(rules, owner)?;
                        fields
                            .extend(data_type.map(|data_type| Field::new(name.clone(), data_type)));
                    }
                    require_distinct(
                        fields.iter().map(|field| &*field.name),
                        owner,
                        rules.name_case,
                    )?;
                    (!fields.is_empty()).then(|| DataType::Struct(fields.into()))
                }
            })
        })
    }
}

fn number_type(number: Json, rules: &Rules) -> DataType {
    match number.kind() {
        Kind::Integer if number.raw().parse::<i64>().is_ok() => DataType::Long,
        Kind::Float if !rules.prefers_decimal => DataType::Double,
        _ => decimal_type(number.raw()).unwrap_or(DataType::Double),
    }
}

fn timestamp_type(value: Json, rules: &Rules) -> Option<DataType> {
    let text = (value.kind() == Kind::String).then(|| value.text())?;
    let found = rules.timestamps.iter().find(|(_, parser)| parser.parse_plain(&text).is_some());
    found.map(|(data_type, _)| data_type.clone())
}

/// The type that the option `prefersDecimal` gives a string such as `"1,234.5"`.
fn quoted_decimal_type(value: Json, rules: &Rules) -> Option<DataType> {
    if !rules.prefers_decimal || rules.is_lossless || value.kind() != Kind::String {
        return None;
    }
    let text = value.text();
    let plain = rules.style.plain(&text);
    let is_number = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'.' | b','))
        && plain.parse::<f64>().is_ok();
    decimal_type(&plain).filter(|_| is_number)
}

/// The decimal that has just the digits of `number`.
fn decimal_type(number: &str) -> Option<DataType> {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let fraction = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i64);
    let digits = mantissa.bytes().filter(u8::is_ascii_digit).skip_while(|digit| *digit == b'0');
    let scale = fraction - i64::from(exponent.parse::<i32>().ok()?);
    let precision = (digits.count() as i64 - scale.min(0)).max(scale).max(1);
    let fits = precision <= DataType::MAX_PRECISION.into()
        && mantissa.ends_with(|last: char| last.is_ascii_digit());
    fits.then(|| DataType::decimal(precision as u8, scale.max(0) as u8))
}
