//! `format_string`, with the conversions of Java's `Formatter` in the US locale.

use firesteel_types::{DataType, Datum, Error, Result};

use super::figures::{Figures, grouped};
use super::printf_time::{self, time_field};
use crate::cast::to_text;
use crate::library::hash::murmur3;
use crate::library::java::{hash_of_decimal, hash_of_primitive};
use crate::library::shorthands::text;
use crate::library::string::checked_length;
use crate::typed::Output;
use crate::{Environment, EvalMode, Function, Nulls, Overload, Request};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["format_string", "printf"])
            .doc(
                "format_string(format, ...): the format with the arguments in place of its \
                 conversions, as in Java's Formatter.",
            )
            .example("format_string('%-5s|%04d|%,.2f', 'ab', 7, 1234.5D)", "ab   |0007|1,234.50")
            .scalar(1.., bind),
    ]
}

fn bind(call: &Request<'_>) -> Result<Overload> {
    let mut parameters = call.own_types();
    parameters[0] = call.accept(0, DataType::String)?;
    let types: Vec<_> = parameters[1..].iter().map(held_as).collect();
    let environment = Environment { mode: EvalMode::Legacy, ..call.environment.clone() };
    let overload = Overload::rows(parameters, DataType::String, move |args, arena| {
        let format = (!args[0].is_null()).then(|| text(args[0], arena));
        format
            .map(|format| print(format, &args[1..], &types, &environment))
            .transpose()
            .write(arena)
    });
    Ok(overload.with_nulls(Nulls::Custom))
}

/// Spark hands dates, times and intervals to the formatter as the integers that hold them.
fn held_as(data_type: &DataType) -> DataType {
    use DataType::*;
    match data_type {
        Date | YearMonthInterval(..) => Int,
        Time(_) | Timestamp | TimestampNtz | DayTimeInterval(..) => Long,
        other => other.clone(),
    }
}

fn print(
    format: &str,
    values: &[Datum<'_>],
    types: &[DataType],
    environment: &Environment,
) -> Result<String> {
    let (mut out, mut rest) = (String::new(), format);
    let (mut in_turn, mut last) = (0.., None);
    while let Some((plain, after)) = rest.split_once('%') {
        let invalid = |cause: &str| {
            Error::new(
                "INVALID_PARAMETER_VALUE.PATTERN",
                format!("In the format '{format}', {cause}."),
            )
        };
        let conversion;
        (conversion, rest) = Conversion::parse(after)
            .ok_or_else(|| invalid(&format!("'%{after}' starts with no valid conversion")))?;
        let written = &after[..after.len() - rest.len()];
        let piece = match conversion.letter {
            '%' => "%".to_owned(),
            'n' => "\n".to_owned(),
            _ => {
                last = match conversion.argument {
                    _ if conversion.has('<') => last,
                    Some(0) => {
                        return Err(Error::new(
                            "INVALID_PARAMETER_VALUE.ZERO_INDEX",
                            "The arguments of a format count from 1$, not 0$.",
                        ));
                    }
                    Some(number) => Some(number - 1),
                    None => in_turn.next(),
                };
                let index = last.filter(|index| *index < values.len());
                let index = index.ok_or_else(|| invalid(&format!("%{written} has no argument")))?;
                checked_length(
                    out.len() + conversion.width.max(conversion.precision.unwrap_or(0)),
                )?;
                if conversion.letter == 'h' && hash_code(values[index], &types[index]).is_none() {
                    let of = types[index].quoted();
                    return Err(Error::not_implemented(format!("The conversion %h of {of}")));
                }
                let piece = conversion.apply(values[index], &types[index], environment);
                piece.ok_or_else(|| {
                    invalid(&format!("%{written} cannot show this {}", types[index].quoted()))
                })?
            }
        };
        let piece = if conversion.upper_case { piece.to_uppercase() } else { piece };
        let missing = conversion.width.saturating_sub(piece.encode_utf16().count());
        checked_length(out.len() + plain.len() + piece.len() + missing)?;
        let padding = " ".repeat(missing);
        out.extend(if conversion.has('-') {
            [plain, &piece, &padding]
        } else {
            [plain, &padding, &piece]
        });
    }
    Ok(out + rest)
}

/// `%[argument$][flags][width][.precision]letter`
struct Conversion<'a> {
    argument: Option<usize>,
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    /// In lower case.
    letter: char,
    upper_case: bool,
    /// The letter after `%t`.
    time_field: Option<char>,
}

/// The number that `text` starts with, if it does, and what follows.
fn leading_number(text: &str) -> (Option<usize>, &str) {
    let rest = text.trim_start_matches(|digit: char| digit.is_ascii_digit());
    text[..text.len() - rest.len()]
        .parse::<i32>()
        .map_or((None, text), |number| (Some(number as usize), rest))
}

impl<'a> Conversion<'a> {
    fn parse(text: &'a str) -> Option<(Self, &'a str)> {
        let (argument, text) = match leading_number(text) {
            (Some(number), rest) if rest.starts_with('$') => (Some(number), &rest[1..]),
            _ => (None, text),
        };
        let (flags, rest) = text.split_at(text.find(|flag| !"-#+ 0,(<".contains(flag))?);
        let (width, rest) = leading_number(rest);
        let (precision, rest) = match rest.strip_prefix('.').map(leading_number) {
            Some((precision, rest)) => (Some(precision?), rest),
            None => (None, rest),
        };
        let written = rest.chars().next()?;
        let (allowed, takes_precision) = match written {
            's' | 'S' | 'b' | 'B' | 'h' | 'H' => ("-<", true),
            'c' | 'C' | 't' | 'T' | '%' => ("-<", false),
            'n' if width.is_none() => ("", false),
            'd' => ("-+ 0,(<", false),
            'o' | 'x' | 'X' => ("-#0<", false),
            'e' | 'E' => ("-#+ 0(<", true),
            'a' | 'A' => ("-#+ 0<", true),
            'f' => ("-#+ 0,(<", true),
            'g' | 'G' => ("-+ 0,(<", true),
            _ => return None,
        };
        let both = |a, b| flags.contains(a) && flags.contains(b);
        let is_valid =
            flags.chars().all(|flag| allowed.contains(flag) && flags.matches(flag).count() == 1)
                && (takes_precision || precision.is_none())
                && (width.is_some() || !flags.contains(['-', '0']))
                && !both('-', '0')
                && !both('+', ' ');
        let (letter, upper_case) = (written.to_ascii_lowercase(), written.is_ascii_uppercase());
        let (time_field, rest) = match letter {
            't' => {
                let is_field = |field: &char| printf_time::FIELDS.contains(*field);
                (Some(rest.chars().nth(1).filter(is_field)?), &rest[2..])
            }
            _ => (None, &rest[1..]),
        };
        let width = width.unwrap_or(0);
        let conversion = Self { argument, flags, width, precision, letter, upper_case, time_field };
        is_valid.then_some((conversion, rest))
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    /// `None` if the conversion is not one for such a value.
    fn apply(
        &self,
        value: Datum<'_>,
        data_type: &DataType,
        environment: &Environment,
    ) -> Option<String> {
        let cut =
            |text: &str| Some(text.chars().take(self.precision.unwrap_or(usize::MAX)).collect());
        let (integer, bits) = (value.as_i64(), 8 * data_type.repr().width());
        match self.letter {
            'b' if value.is_null() => cut("false"),
            'b' if *data_type != DataType::Boolean => cut("true"),
            _ if value.is_null() => cut("null"),
            's' | 'b' => cut(&to_text(value, data_type, environment)),
            'e' | 'f' | 'g' if data_type.is_floating() => Some(self.double(value.as_f64())),
            'a' if data_type.is_floating() => Some(self.hexadecimal(value.as_f64())),
            'h' => cut(&format!("{:x}", hash_code(value, data_type)?)),
            't' if *data_type == DataType::Long => {
                time_field(self.time_field?, integer, &environment.time_zone)
            }
            _ if !data_type.is_integral() => None,
            'c' if bits <= 32 => char::from_u32(integer.try_into().ok()?).map(String::from),
            'd' => {
                Some(self.signed(integer < 0, &self.grouped(&integer.unsigned_abs().to_string())))
            }
            'o' | 'x' => {
                let unsigned = integer as u64 & (u64::MAX >> (64 - bits));
                let (prefix, digits) = if self.letter == 'o' {
                    ("0", format!("{unsigned:o}"))
                } else {
                    ("0x", format!("{unsigned:x}"))
                };
                Some(self.zero_filled([if self.has('#') { prefix } else { "" }, ""], &digits))
            }
            _ => None,
        }
    }

    fn grouped(&self, digits: &str) -> String {
        grouped(digits, if self.has(',') { 3 } else { 0 })
    }

    /// What goes before and after the digits.
    fn sign(&self, negative: bool) -> [&'static str; 2] {
        match negative {
            true if self.has('(') => ["(", ")"],
            true => ["-", ""],
            false if self.has('+') => ["+", ""],
            false if self.has(' ') => [" ", ""],
            false => ["", ""],
        }
    }

    fn signed(&self, negative: bool, digits: &str) -> String {
        self.zero_filled(self.sign(negative), digits)
    }

    fn zero_filled(&self, [before, after]: [&str; 2], digits: &str) -> String {
        let missing = self.width.saturating_sub(before.len() + digits.len() + after.len());
        [before, &"0".repeat(if self.has('0') { missing } else { 0 }), digits, after].concat()
    }

    fn hexadecimal(&self, value: f64) -> String {
        if !value.is_finite() {
            return self.double(value);
        }
        let prefix = format!("{}0x", self.sign(value.is_sign_negative())[0]);
        self.zero_filled([&prefix, ""], &hexadecimal_digits(value.abs(), self.precision))
    }

    /// Java rounds the shortest digits of a double, with ties going up.
    fn double(&self, value: f64) -> String {
        if !value.is_finite() {
            return if value.is_nan() {
                "NaN".to_owned()
            } else {
                self.sign(value < 0.0).join("Infinity")
            };
        }
        let (figures, precision) = (Figures::shortest(value), self.precision.unwrap_or(6) as i64);
        let kept = match self.letter {
            'e' => precision + 1,
            'f' => figures.point + precision,
            _ => precision.max(1),
        };
        let figures = figures.rounded(kept, false);
        let exponent = if figures.count() == 0 { 0 } else { figures.point - 1 };
        let (whole, fraction, suffix) = match self.letter {
            'f' => (figures.whole(1), figures.fraction(precision), String::new()),
            'g' if (-4..kept).contains(&exponent) => {
                (figures.whole(1), figures.fraction(kept - 1 - exponent), String::new())
            }
            _ => (figures.text(0..1), figures.text(1..kept), format!("e{exponent:+03}")),
        };
        let point = if fraction.is_empty() && !self.has('#') { "" } else { "." };
        self.signed(
            value.is_sign_negative(),
            &[&self.grouped(&whole), point, &fraction, &suffix].concat(),
        )
    }
}

/// Such as `1.8p-3`, with `precision` digits after the point or as many as it takes.
fn hexadecimal_digits(magnitude: f64, precision: Option<usize>) -> String {
    const DIGITS: usize = 13;
    const ONE: u64 = 1 << (4 * DIGITS);
    let bits = magnitude.to_bits();
    let (mut mantissa, mut exponent) = match (bits / ONE) as i32 {
        0 if bits == 0 => (0, 0),
        0 => (bits, -1022),
        biased => (ONE + bits % ONE, biased - 1023),
    };
    if let Some(kept) = precision.filter(|kept| *kept < DIGITS && bits != 0) {
        let shift = mantissa.leading_zeros() - ONE.leading_zeros();
        let unit = 1_u64 << (4 * (DIGITS - kept.max(1)));
        mantissa = ((mantissa << shift) as f64 / unit as f64).round_ties_even() as u64 * unit;
        exponent -= shift as i32;
        if mantissa == 2 * ONE {
            (mantissa, exponent) = (ONE, exponent + 1);
        }
    }
    let fraction = format!("{:013x}", mantissa % ONE);
    let fraction = fraction.trim_end_matches('0');
    let zeros = "0".repeat(precision.unwrap_or(0).max(1).saturating_sub(fraction.len()));
    format!("{}.{fraction}{zeros}p{exponent}", mantissa / ONE)
}

/// The `hashCode` of the object that Spark holds a number, a boolean or a string in.
fn hash_code(value: Datum<'_>, data_type: &DataType) -> Option<i32> {
    match data_type {
        _ if value.is_null() => Some(0),
        DataType::String => Some(murmur3(value.as_bytes(), 42)),
        DataType::Decimal { scale, .. } => Some(hash_of_decimal(value.as_i128(), *scale)),
        DataType::Boolean => Some(hash_of_primitive(value, data_type)),
        _ => data_type.is_numeric().then(|| hash_of_primitive(value, data_type)),
    }
}
