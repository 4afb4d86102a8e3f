//! What Java specifies of its own classes, where it shows in Spark's answers.

use firesteel_types::{DataType, Datum};

/// The generator that `java.util.Random` is specified to be.
#[derive(Clone)]
pub(super) struct JavaRandom(u64);

impl JavaRandom {
    const MULTIPLIER: u64 = 0x5_DEEC_E66D;

    pub fn new(seed: u64) -> Self {
        Self(seed ^ Self::MULTIPLIER)
    }

    fn bits(&mut self, count: u32) -> u64 {
        self.0 = self.0.wrapping_mul(Self::MULTIPLIER).wrapping_add(11) % (1 << 48);
        self.0 >> (48 - count)
    }

    pub fn fraction(&mut self) -> f64 {
        (self.bits(26) << 27 | self.bits(27)) as f64 / (1_u64 << 53) as f64
    }

    /// `nextInt(Integer.MAX_VALUE)`
    pub fn below_max_int(&mut self) -> i32 {
        std::iter::repeat_with(|| self.bits(31) as i32).find(|drawn| *drawn < i32::MAX).unwrap_or(0)
    }
}

/// The `hashCode` of a boxed boolean, integer or float.
pub(super) fn hash_of_primitive(value: Datum<'_>, data_type: &DataType) -> i32 {
    match data_type {
        DataType::Boolean if value.as_bool() => 1231,
        DataType::Boolean => 1237,
        DataType::Float => (value.as_f64() as f32).to_bits() as i32,
        DataType::Double => hash_of_long(value.as_f64().to_bits() as i64),
        _ if data_type.repr().width() <= 4 => value.as_i32(),
        _ => hash_of_long(value.as_i64()),
    }
}

fn hash_of_long(value: i64) -> i32 {
    (value ^ value >> 32) as i32
}

/// `String.hashCode`
pub(super) fn hash_of_string(utf8: &[u8]) -> i32 {
    polynomial(0, String::from_utf8_lossy(utf8).encode_utf16().map(i32::from))
}

/// `Arrays.hashCode`
pub(super) fn hash_of_bytes(bytes: &[u8]) -> i32 {
    polynomial(1, bytes.iter().map(|byte| i32::from(*byte as i8)))
}

/// The hash of Scala's `BigDecimal`, which is that of the narrowest equal primitive, if there is one.
pub(super) fn hash_of_decimal(mut unscaled: i128, mut scale: u8) -> i32 {
    while scale > 0 && unscaled % 10 == 0 {
        (unscaled, scale) = (unscaled / 10, scale - 1);
    }
    if scale == 0 {
        let of_long = |whole| i32::try_from(whole).unwrap_or_else(|_| hash_of_long(whole));
        return i64::try_from(unscaled).map_or_else(|_| hash_of_big_integer(unscaled), of_long);
    }
    let double = format!("{unscaled}e-{scale}").parse::<f64>().unwrap_or(0.0);
    if double.to_string().replace('.', "").parse() == Ok(unscaled) {
        let is_float = f64::from(double as f32) == double;
        let primitive = if is_float { DataType::Float } else { DataType::Double };
        return hash_of_primitive(double.into(), &primitive);
    }
    let mixed = u32::from(scale).wrapping_mul(0xCC9E_2D51).rotate_left(15);
    hash_of_big_integer(unscaled) ^ mixed.wrapping_mul(0x1B87_3593) as i32
}

fn hash_of_big_integer(value: i128) -> i32 {
    let words = (0..4).rev().map(|word| (value.unsigned_abs() >> (32 * word)) as i32);
    polynomial(0, words).wrapping_mul(value.signum() as i32)
}

fn polynomial(start: i32, terms: impl Iterator<Item = i32>) -> i32 {
    terms.fold(start, |hash, term| hash.wrapping_mul(31).wrapping_add(term))
}
