//! Casts to and from variants.

use std::sync::{Arc, OnceLock};

use bumpalo::Bump;
use firesteel_formats::decimal::power_of_ten;
use firesteel_formats::excerpt;
use firesteel_formats::variant::{Builder, Content, Scalar, Variant, uuid_text};
use firesteel_types::variant::NO_KEYS;
use firesteel_types::{DataType, Datum, Error, Repr, Result, SequenceBuilder, with_stack};

use super::Cast;
use crate::typed::Output;
use crate::{Argument, Environment, EvalMode, Nulls, Overload};

impl Cast<'_> {
    pub(super) fn encoding_variant(self) -> Option<Overload> {
        let from = self.from.data_type.clone();
        can_become_variant(&from)
            .then(|| self.rows(move |value, arena| built(arena, |out| out.sql_value(value, &from))))
    }

    /// Unlike other casts, it fails without ANSI mode too.
    pub(super) fn decoding_variant(self) -> Option<Overload> {
        let cast = VariantCast::new(self.to, self.mode != EvalMode::Try, self.environment)?;
        let overload =
            self.rows(move |value, arena| cast.apply(Variant::new(value.as_bytes())?, arena));
        Some(overload.with_nulls(Nulls::PropagateOrNull))
    }
}

/// A struct or a map would lose the order of its parts, so only `to_variant_object` takes them.
pub(crate) fn can_become_variant(from: &DataType) -> bool {
    Builder::takes(from)
        && !from.contains(&|part| matches!(part, DataType::Struct(_) | DataType::Map(..)))
}

/// The variant of the value that `add` adds.
pub(crate) fn built<'a>(
    arena: &'a Bump,
    add: impl FnOnce(&mut Builder) -> Result<()>,
) -> Result<Datum<'a>> {
    Ok(Datum::Bytes(arena.alloc_slice_copy(Builder::default().build(add)?)))
}

/// A value within a variant, as a variant of its own.
pub(crate) fn detached<'a>(value: Variant<'_>, arena: &'a Bump) -> Result<Datum<'a>> {
    let Some(scalar) = value.scalar_bytes() else { return built(arena, |out| out.copy(value)) };
    let bytes = arena.alloc_slice_fill_copy(NO_KEYS.len() + scalar.len(), 0);
    bytes[..NO_KEYS.len()].copy_from_slice(NO_KEYS);
    bytes[NO_KEYS.len()..].copy_from_slice(scalar);
    Ok(Datum::Bytes(bytes))
}

/// The cast of any variant to one type.
pub(crate) struct VariantCast {
    to: DataType,
    /// Otherwise each part that does not fit becomes NULL.
    fails: bool,
    environment: Arc<Environment>,
    /// For the elements of an array, the values of a map or the fields of a struct.
    parts: Vec<VariantCast>,
    /// For a flat type, the cast from each [`ScalarType`], bound when a value first needs it.
    of_scalars: Vec<OnceLock<Option<Box<Overload>>>>,
}

impl VariantCast {
    /// `None` for a type that no variant can be cast to.
    pub fn new(to: &DataType, fails: bool, environment: &Environment) -> Option<Self> {
        // No variant holds a time, but a string or a timestamp in one can be cast to it.
        let without_times = to.map_flat(&|flat| match flat {
            DataType::Time(_) => DataType::TimestampNtz,
            other => other.clone(),
        });
        Builder::takes(&without_times)
            .then(|| Self::of_part(&to.plain(), fails, &Arc::new(environment.clone())))
    }

    fn of_part(to: &DataType, fails: bool, environment: &Arc<Environment>) -> Self {
        let part = |to: &DataType| with_stack(|| Self::of_part(to, fails, environment));
        let parts = match to {
            DataType::Array(item) | DataType::Map(_, item) => vec![part(item)],
            DataType::Struct(fields) => fields.iter().map(|it| part(&it.data_type)).collect(),
            _ => Vec::new(),
        };
        let of_scalars = (0..ScalarType::COUNT).map(|_| OnceLock::new()).collect();
        Self { to: to.clone(), fails, environment: Arc::clone(environment), parts, of_scalars }
    }

    pub fn apply<'a>(&self, value: Variant<'a>, arena: &'a Bump) -> Result<Datum<'a>> {
        if self.to == DataType::Variant {
            return detached(value, arena);
        }
        let cast = match value.content()? {
            Content::Scalar(Scalar::Null) => Some(Datum::Null),
            Content::Scalar(scalar) => self.scalar(scalar, arena),
            _ if self.to == DataType::String => {
                Some(value.to_json(&self.environment.time_zone)?.write(arena)?)
            }
            nested => with_stack(|| self.nested(nested, arena))?,
        };
        match cast {
            None if self.fails => Err(self.misfit(&value.to_json(&self.environment.time_zone)?)),
            cast => Ok(cast.into()),
        }
    }

    /// `None` if the value is of another shape.
    fn nested<'a>(&self, value: Content<'a>, arena: &'a Bump) -> Result<Option<Datum<'a>>> {
        let mut items = SequenceBuilder::default();
        match (value, &self.to) {
            (Content::Array(array), DataType::Array(of)) => {
                for element in array.iter() {
                    items.push(self.parts[0].apply(element?, arena)?, of.repr());
                }
            }
            (Content::Object(object), DataType::Map(_, of)) => {
                for member in object.iter() {
                    let (key, value) = member?;
                    items.push(key.into(), Repr::Bytes);
                    items.push(self.parts[0].apply(value, arena)?, of.repr());
                }
            }
            (Content::Object(object), DataType::Struct(fields)) => {
                for (field, cast) in fields.iter().zip(&self.parts) {
                    let member = object.get(field.name.as_bytes())?;
                    let value = member.map(|member| cast.apply(member, arena)).transpose()?;
                    items.push(value.into(), field.data_type.repr());
                }
            }
            _ => return Ok(None),
        }
        items.finish().write(arena).map(Some)
    }

    /// As `try_cast` of the scalar's own type has it.
    #[inline]
    fn scalar<'a>(&self, scalar: Scalar<'a>, arena: &'a Bump) -> Option<Datum<'a>> {
        let (from, value) = match (scalar, &self.to) {
            (Scalar::Uuid(bytes), DataType::String) => return uuid_text(bytes).write(arena).ok(),
            (Scalar::Long(seconds), DataType::Timestamp) => return micros(seconds.into(), 0),
            (Scalar::Decimal { unscaled, scale }, DataType::Timestamp) => {
                return micros(unscaled, scale);
            }
            _ => ScalarType::of(scalar)?,
        };
        let cast = self.of_scalars[from.0].get_or_init(|| {
            let (from, environment) = (&Argument::of(from.data_type()), &*self.environment);
            Cast { from, to: &self.to, mode: EvalMode::Try, environment }.overload().map(Box::new)
        });
        cast.as_ref()?.kernel.call(&[value], arena).ok().filter(|value| !value.is_null())
    }

    #[cold]
    fn misfit(&self, json: &str) -> Error {
        let (value, to) = (excerpt(json).replace("\\\"", "\""), self.to.quoted());
        let message = format!(
            "The variant {value} cannot be cast to {to}. `try_variant_get` and `try_cast` give \
             NULL instead."
        );
        Error::new("INVALID_VARIANT_CAST", message).with("value", value).with("dataType", to)
    }
}

/// A decimal number of seconds as a timestamp. Unlike the usual cast, it gives `None` on overflow.
fn micros(unscaled: i128, scale: u8) -> Option<Datum<'static>> {
    const DIGITS: u8 = 6;
    let micros = match DIGITS.checked_sub(scale) {
        Some(missing) => unscaled.checked_mul(power_of_ten(missing))?,
        None => unscaled / power_of_ten(scale - DIGITS),
    };
    i64::try_from(micros).ok().map(Datum::from)
}

/// The SQL type of a scalar, as a position: first `NOT_DECIMAL`, then a decimal for each scale.
#[derive(Clone, Copy)]
struct ScalarType(usize);

impl ScalarType {
    const NOT_DECIMAL: [DataType; 9] = {
        use DataType::*;
        [Boolean, Long, Float, Double, Date, Timestamp, TimestampNtz, Binary, String]
    };
    const FIRST_DECIMAL: usize = 9;
    const COUNT: usize = Self::FIRST_DECIMAL + DataType::MAX_PRECISION as usize + 1;

    /// With the scalar as a value of that type.
    #[inline]
    fn of(scalar: Scalar<'_>) -> Option<(Self, Datum<'_>)> {
        let (position, value) = match scalar {
            Scalar::Boolean(truth) => (0, truth.into()),
            Scalar::Long(number) => (1, number.into()),
            Scalar::Float(number) => (2, number.into()),
            Scalar::Double(number) => (3, number.into()),
            Scalar::Date(days) => (4, days.into()),
            Scalar::Timestamp(micros) => (5, micros.into()),
            Scalar::TimestampNtz(micros) => (6, micros.into()),
            Scalar::Binary(bytes) => (7, bytes.into()),
            Scalar::String(text) => (8, text.into()),
            Scalar::Decimal { unscaled, scale } => {
                (Self::FIRST_DECIMAL + usize::from(scale), unscaled.into())
            }
            Scalar::Null | Scalar::Uuid(_) => return None,
        };
        Some((Self(position), value))
    }

    fn data_type(self) -> DataType {
        match self.0.checked_sub(Self::FIRST_DECIMAL) {
            Some(scale) => DataType::decimal(DataType::MAX_PRECISION, scale as u8),
            None => Self::NOT_DECIMAL[self.0].clone(),
        }
    }
}
