//! The methods that `reflect` can call. A method that is listed has all the overloads that SQL's
//! types can reach.

use firesteel_types::{DataType, Datum, Error, Result};

use super::{exception, url_coding, uuid};
use crate::typed::Body;
use crate::{Argument, Nulls, Overload};

type Method = (&'static str, Overload);
type OfDouble = fn(f64) -> f64;

pub(super) struct Class {
    pub methods: Vec<Method>,
    /// Whether Java's class has no further static methods that SQL could call.
    pub is_complete: bool,
}

pub(super) fn class_named(name: &str) -> Option<Class> {
    let (methods, is_complete) = match name {
        "java.util.UUID" => (of_uuid(), true),
        "java.net.URLEncoder" => (url_coder("encode", url_coding::encode), true),
        "java.net.URLDecoder" => (url_coder("decode", url_coding::decode), true),
        "java.lang.Math" => (of_math(), false),
        "java.lang.Integer" => (of_integer(), false),
        "java.lang.Long" => (of_long(), false),
        "java.lang.String" => (of_string(), true),
        _ => return None,
    };
    Some(Class { methods, is_complete })
}

fn method<Signature>(name: &'static str, body: impl Body<Signature>) -> Method {
    (name, body.overload())
}

fn of_uuid() -> Vec<Method> {
    vec![method("fromString", uuid::from_string), method("nameUUIDFromBytes", uuid::of_name)]
}

fn url_coder(name: &'static str, code: fn(&str, &str) -> Result<String>) -> Vec<Method> {
    vec![method(name, move |text: &str| code(text, "UTF-8")), method(name, code)]
}

fn of_string() -> Vec<Method> {
    use DataType::{Boolean, Byte, Double, Float, Int, Long, Short};
    let unchanged = |of: DataType| ("valueOf", Overload::unchanged(&Argument::of(of.clone()), of));
    let of_object = Overload::rows(vec![DataType::String], DataType::String, |args, _| {
        Ok(if args[0].is_null() { Datum::from("null") } else { args[0] })
    });
    let mut methods = Vec::from([Boolean, Byte, Short, Int, Long, Float, Double].map(unchanged));
    methods.push(("valueOf", of_object.with_nulls(Nulls::Never)));
    methods
}

fn overflow() -> Error {
    exception("the result overflows")
}

/// The quotient rounded down, and the remainder, which has the divisor's sign.
fn floor_division(dividend: i64, divisor: i64) -> Result<(i64, i64)> {
    if divisor == 0 {
        return Err(exception("the divisor is zero"));
    }
    let (quotient, remainder) = (dividend.wrapping_div(divisor), dividend.wrapping_rem(divisor));
    let was_rounded_up = remainder != 0 && (remainder < 0) != (divisor < 0);
    Ok(if was_rounded_up { (quotient - 1, remainder + divisor) } else { (quotient, remainder) })
}

macro_rules! math_of_integers {
    ($int:ty) => {
        [
            method("abs", <$int>::wrapping_abs),
            method("absExact", |a: $int| a.checked_abs().ok_or_else(overflow)),
            method("negateExact", |a: $int| a.checked_neg().ok_or_else(overflow)),
            method("incrementExact", |a: $int| a.checked_add(1).ok_or_else(overflow)),
            method("decrementExact", |a: $int| a.checked_sub(1).ok_or_else(overflow)),
            method("addExact", |a: $int, b: $int| a.checked_add(b).ok_or_else(overflow)),
            method("subtractExact", |a: $int, b: $int| a.checked_sub(b).ok_or_else(overflow)),
            method("multiplyExact", |a: $int, b: $int| a.checked_mul(b).ok_or_else(overflow)),
            method("max", <$int>::max),
            method("min", <$int>::min),
            method("floorDiv", |a: $int, b: $int| {
                floor_division(a.into(), b.into()).map(|(quotient, _)| quotient as $int)
            }),
            method("floorMod", |a: $int, b: $int| {
                floor_division(a.into(), b.into()).map(|(_, remainder)| remainder as $int)
            }),
        ]
    };
}

/// `round` gives a `$whole`.
macro_rules! math_of_floats {
    ($float:ty, $whole:ty) => {
        [
            method("abs", <$float>::abs),
            method("signum", |a: $float| if a == 0.0 { a } else { a.signum() }),
            // A NaN wins, and the negative zero is the smaller one.
            method(
                "max",
                |a: $float, b: $float| {
                    if a.is_nan() || !b.is_nan() && a.total_cmp(&b).is_ge() { a } else { b }
                },
            ),
            method(
                "min",
                |a: $float, b: $float| {
                    if a.is_nan() || !b.is_nan() && a.total_cmp(&b).is_le() { a } else { b }
                },
            ),
            method("round", |a: $float| {
                (if a - a.floor() >= 0.5 { a.ceil() } else { a.floor() }) as $whole
            }),
        ]
    };
}

fn of_math() -> Vec<Method> {
    let of_one_double: [(_, OfDouble); _] = [
        ("floor", f64::floor),
        ("ceil", f64::ceil),
        ("rint", f64::round_ties_even),
        ("sqrt", f64::sqrt),
        ("cbrt", libm::cbrt),
        ("exp", f64::exp),
        ("log", f64::ln),
        ("log10", f64::log10),
        ("sin", f64::sin),
        ("cos", f64::cos),
        ("tan", f64::tan),
        ("asin", libm::asin),
        ("acos", libm::acos),
        ("atan", libm::atan),
        ("toDegrees", f64::to_degrees),
        ("toRadians", f64::to_radians),
    ];
    let mut methods = vec![
        // Unlike C, Java gives NaN for 1 to the power of NaN or of an infinity.
        method("pow", |a: f64, b: f64| match a.abs() == 1.0 && !b.is_finite() {
            true => f64::NAN,
            false => a.powf(b),
        }),
        method("atan2", libm::atan2),
        method("hypot", libm::hypot),
        method("toIntExact", |a: i64| i32::try_from(a).map_err(|_| overflow())),
        method("multiplyExact", |a: i64, b: i32| a.checked_mul(b.into()).ok_or_else(overflow)),
        method("floorDiv", |a: i64, b: i32| floor_division(a, b.into()).map(|both| both.0)),
        method("floorMod", |a: i64, b: i32| floor_division(a, b.into()).map(|both| both.1)),
    ];
    methods.extend(of_one_double.map(|(name, body)| method(name, body)));
    methods.extend(math_of_integers!(i32));
    methods.extend(math_of_integers!(i64));
    methods.extend(math_of_floats!(f32, i32));
    methods.extend(math_of_floats!(f64, i64));
    methods
}

fn parse<T: TryFrom<i64>>(text: &str, radix: i32) -> Result<T> {
    let number = (2..=36).contains(&radix).then(|| i64::from_str_radix(text, radix as u32).ok());
    let number = number.flatten().and_then(|number| number.try_into().ok());
    number.ok_or_else(|| exception(format!("'{text:.200}' is no such number in the base {radix}")))
}

/// Java takes 10 for a radix that has no digits.
fn in_radix(number: i64, radix: i32) -> String {
    let radix = if (2..=36).contains(&radix) { radix as u32 } else { 10 };
    let shorter = |rest: &u64| Some(rest / u64::from(radix)).filter(|rest| *rest > 0);
    let digits = std::iter::successors(Some(number.unsigned_abs()), shorter)
        .filter_map(|rest| char::from_digit((rest % u64::from(radix)) as u32, radix));
    let backwards: String = digits.chain((number < 0).then_some('-')).collect();
    backwards.chars().rev().collect()
}

/// What `Integer` and `Long` have in common, where `$parse` is the name of the parsing method.
macro_rules! of_boxed_integers {
    ($int:ty, $parse:literal) => {
        vec![
            method($parse, |text: &str| parse::<$int>(text, 10)),
            method($parse, parse::<$int>),
            method("valueOf", |text: &str| parse::<$int>(text, 10)),
            method("valueOf", parse::<$int>),
            method("valueOf", |a: $int| a),
            method("toString", |a: $int| a),
            method("toString", |a: $int, radix: i32| in_radix(a.into(), radix)),
            method("toBinaryString", |a: $int| format!("{a:b}")),
            method("toOctalString", |a: $int| format!("{a:o}")),
            method("toHexString", |a: $int| format!("{a:x}")),
            method("bitCount", |a: $int| a.count_ones() as i32),
            method("numberOfLeadingZeros", |a: $int| a.leading_zeros() as i32),
            method("numberOfTrailingZeros", |a: $int| a.trailing_zeros() as i32),
            method("reverse", <$int>::reverse_bits),
            method("reverseBytes", <$int>::swap_bytes),
            method("signum", <$int>::signum),
            method("compare", |a: $int, b: $int| a.cmp(&b) as i32),
            method("max", <$int>::max),
            method("min", <$int>::min),
            method("sum", <$int>::wrapping_add),
        ]
    };
}

fn of_integer() -> Vec<Method> {
    of_boxed_integers!(i32, "parseInt")
}

fn of_long() -> Vec<Method> {
    of_boxed_integers!(i64, "parseLong")
}
