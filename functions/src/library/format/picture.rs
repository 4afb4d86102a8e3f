//! The formats of `to_number` and `to_char`, which picture a number: `$9,990.00S`.

use firesteel_types::{DataType, Datum, Error, Result, Value};

use super::figures::Figures;
use crate::coercion::has_date;
use crate::decimal::{DecimalText, Rounding};
use crate::library::shorthands::{decimal_for, text};
use crate::typed::Output;
use crate::{EvalMode, Function, Overload, Request, Term};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["to_number"])
            .doc(
                "The decimal that a string stands for in a format of 0, 9, G or comma, D or \
                 point, $, S, MI and PR.",
            )
            .example("to_number('$1,250.5-', '$9,999.99S')", "-1250.50")
            .scalar(2, to_number),
        Function::named(&["try_to_number"])
            .doc("Like `to_number`, but NULL if the string does not fit the format.")
            .example("try_to_number('12', '000') IS NULL", "true")
            .scalar(2, |call| Ok(to_number(call)?.failing_only_if_ansi(EvalMode::Try))),
        Function::named(&["to_char", "to_varchar"])
            .doc(
                "A number in a format of `to_number`, a date or time in one of `date_format`, or \
                 bytes in 'hex', 'base64' or 'utf-8'.",
            )
            .example("to_char(-1250.5, '9,999.99PR')", "<1,250.50>")
            .example("to_char(X'0AFF', 'hex')", "0AFF")
            .expansion(2, to_char),
        Function::named(&["$to_char"]).doc("A decimal in a format of `to_number`.").scalar(
            2,
            |call| {
                let (picture, scale) = (Picture::of(call)?, call.type_of(0).scale());
                let parameters = vec![call.type_of(0).clone(), DataType::String];
                let overload = Overload::rows(parameters, DataType::String, move |args, arena| {
                    picture.write(args[0].as_i128(), scale).write(arena)
                });
                Ok(overload.infallible())
            },
        ),
    ]
}

fn to_number(call: &Request<'_>) -> Result<Overload> {
    let (parameters, picture) =
        (call.accept_all(&[DataType::String, DataType::String])?, Picture::of(call)?);
    let precision = picture.whole_digits() + picture.scale;
    if precision > DataType::MAX_PRECISION.into() {
        let message = format!("The format has {precision} digits, but a decimal at most 38.");
        return Err(Error::new("DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION", message));
    }
    let result = DataType::decimal(precision as u8, picture.scale as u8);
    Ok(Overload::rows(parameters, result, move |args, arena| {
        let [input, format] = [0, 1].map(|index| text(args[index], arena));
        picture.read(input).map(Datum::Int).ok_or_else(|| {
            Error::new(
                "INVALID_FORMAT.MISMATCH_INPUT",
                format!("'{input}' does not fit the format '{format}'."),
            )
        })
    }))
}

fn to_char(call: &Request<'_>) -> Result<Term> {
    call.accept(1, DataType::String)?;
    match call.type_of(0) {
        given if has_date(given) || matches!(given, DataType::Time(_)) => {
            Ok(Term::call("date_format", Term::args(2)))
        }
        DataType::Binary => {
            let Some(Value::Bytes(format)) = call.argument_as(1, &DataType::String).constant else {
                let message =
                    format!("For bytes, the format of `{}` must be a constant string.", call.name);
                return Err(Error::new("NON_FOLDABLE_ARGUMENT", message));
            };
            match String::from_utf8_lossy(&format).trim().to_ascii_lowercase().as_str() {
                "hex" => Ok(Term::call("hex", Term::args(1))),
                "base64" => Ok(Term::call("base64", Term::args(1))),
                "utf-8" => Ok(Term::call("decode", [Term::Arg(0), Term::string("utf-8")])),
                other => Err(Error::new(
                    "INVALID_PARAMETER_VALUE.BINARY_FORMAT",
                    format!("The format of bytes is 'hex', 'base64' or 'utf-8', not '{other}'."),
                )),
            }
        }
        given => {
            let decimal = call.accept(0, decimal_for(given))?;
            call.constant(1)?;
            Ok(Term::call("$to_char", [Term::Arg(0).cast(decimal), Term::Arg(1)]))
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sign {
    /// `S`
    PlusOrMinus,
    /// `MI`
    Minus,
    /// `PR`
    Brackets,
}

/// The digits between two thousands separators.
struct Group {
    length: usize,
    /// It starts with a 0, so that all of its digits are written.
    is_full: bool,
}

#[derive(Default)]
struct Picture {
    leading: Option<Sign>,
    currency: bool,
    groups: Vec<Group>,
    has_point: bool,
    scale: usize,
    trailing: Option<Sign>,
}

impl Picture {
    /// The picture that argument 1 holds. Any will do for NULL, which no row gets past.
    fn of(call: &Request<'_>) -> Result<Self> {
        match call.constant_as(1, DataType::String)? {
            Value::Null => Self::parse(&"9".repeat(10)),
            format => Self::parse(format.datum().as_str()?),
        }
    }

    fn parse(format: &str) -> Result<Self> {
        let plain = format.to_uppercase().replace('G', ",").replace('D', ".");
        let invalid =
            |class, cause: &str| Error::new(class, format!("The format '{format}' {cause}."));
        if let Some((class, cause)) = flaw(&plain) {
            return Err(invalid(class, cause));
        }
        let signs = [("S", Sign::PlusOrMinus), ("MI", Sign::Minus), ("PR", Sign::Brackets)];
        let (mut picture, mut rest) = (Self::default(), plain.as_str());
        if let Some(found) = signs[..2]
            .iter()
            .find_map(|(token, sign)| Some((rest.strip_prefix(token)?, Some(*sign))))
        {
            (rest, picture.leading) = found;
        }
        if let Some(found) =
            signs.iter().find_map(|(token, sign)| Some((rest.strip_suffix(token)?, Some(*sign))))
        {
            (rest, picture.trailing) = found;
        }
        (picture.currency, picture.has_point) = (rest.starts_with('$'), rest.contains('.'));
        let number = &rest[picture.currency.into()..];
        if !number.bytes().all(|byte| b"09,.".contains(&byte)) {
            return Err(invalid(
                "INVALID_FORMAT.UNEXPECTED_TOKEN",
                "has an unknown or misplaced character",
            ));
        }
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let group = |digits: &str| Group { length: digits.len(), is_full: digits.starts_with('0') };
        Ok(Self { groups: whole.split(',').map(group).collect(), scale: fraction.len(), ..picture })
    }

    fn whole_digits(&self) -> usize {
        self.groups.iter().map(|group| group.length).sum()
    }

    /// The unscaled value. Whitespace may stand anywhere.
    fn read(&self, input: &str) -> Option<i128> {
        let input = input.replace(char::is_whitespace, "");
        let (mut rest, mut negative) = (input.as_str(), false);
        if self.trailing == Some(Sign::Brackets)
            && let Some(inside) = rest.strip_prefix('<')
        {
            (rest, negative) = (inside.strip_suffix('>')?, true);
        }
        let marks = |sign| match sign {
            Some(Sign::PlusOrMinus) => &['-', '+'][..],
            Some(Sign::Minus) => &['-'],
            _ => &[],
        };
        if let Some(after) = rest.strip_prefix(marks(self.leading)) {
            (negative, rest) = (negative ^ rest.starts_with('-'), after);
        }
        if let Some(before) = rest.strip_suffix(marks(self.trailing)) {
            (negative, rest) = (negative ^ rest.ends_with('-'), before);
        }
        let number = if self.currency { rest.strip_prefix('$')? } else { rest };
        let (whole, fraction) =
            number.split_once('.').filter(|_| self.has_point).unwrap_or((number, ""));
        let mut lengths = whole.rsplit(',').map(str::len);
        let groups_fit = self.groups.iter().rev().all(|group| {
            let length = lengths.next().unwrap_or(0);
            length == group.length || length < group.length && !group.is_full
        });
        let whole = whole.replace(',', "");
        let only_digits = whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
        if !groups_fit || lengths.next().is_some() || fraction.len() > self.scale || !only_digits {
            return None;
        }
        let sign = if negative { "-" } else { "" };
        DecimalText::parse(&format!("{sign}{whole}.{fraction}"))?
            .unscaled(self.scale as i32, Rounding::TowardZero)
    }

    fn write(&self, unscaled: i128, scale: u8) -> String {
        let (figures, width) = (Figures::of_decimal(unscaled, scale), self.whole_digits());
        let (mut whole, mut fraction) = (figures.whole(0), figures.fraction(self.scale as i64));
        if whole.len() > width || fraction.len() > self.scale {
            (whole, fraction) = ("#".repeat(width), "#".repeat(self.scale));
        }
        let mark = |sign| match (sign, unscaled < 0) {
            (Sign::Brackets, true) => ">",
            (Sign::Brackets, false) => "  ",
            (_, true) => "-",
            (Sign::PlusOrMinus, false) => "+",
            (Sign::Minus, false) => " ",
        };
        let mut out = String::from(if self.trailing == Some(Sign::Brackets) && unscaled < 0 {
            "<"
        } else {
            ""
        });
        out.extend(self.leading.map(mark));
        out.extend(self.currency.then_some('$'));
        let mut digits =
            std::iter::repeat_n(None, width - whole.len()).chain(whole.chars().map(Some));
        for (index, group) in self.groups.iter().enumerate() {
            if index > 0 {
                let follows_digit = out.ends_with(|last: char| last.is_ascii_digit());
                push_or_pad(&mut out, follows_digit.then_some(','));
            }
            digits
                .by_ref()
                .take(group.length)
                .for_each(|digit| push_or_pad(&mut out, digit.or(group.is_full.then_some('0'))));
        }
        if self.has_point {
            if out.ends_with(' ') {
                out.replace_range(out.len() - 1.., "0");
            }
            out.extend([if fraction.is_empty() { " " } else { "." }, &fraction]);
        }
        if let Some(sign) = self.trailing {
            out.insert_str(out.trim_end().len(), mark(sign));
        }
        out
    }
}

/// Without a character to write, pads with a space, which goes before any sign that ends `out`.
fn push_or_pad(out: &mut String, character: Option<char>) {
    match character {
        Some(character) => out.push(character),
        None => out.insert(out.trim_end_matches(['+', '-', '<']).len(), ' '),
    }
}

/// The class and the cause of the first rule that a format breaks.
fn flaw(format: &str) -> Option<(&'static str, &'static str)> {
    let is_digit = |one: char| one == '0' || one == '9';
    let before_currency = format.split_once('$').map_or("", |(before, _)| before);
    let (whole, fraction) = format.split_once('.').unwrap_or((format, ""));
    let has_lone_comma = whole
        .match_indices(',')
        .any(|(at, _)| !whole[..at].ends_with(is_digit) || !whole[at + 1..].starts_with(is_digit));
    let has_repeat =
        [".", "S", "MI", "$", "PR"].iter().any(|token| format.matches(token).count() > 1);
    let rules = [
        (format.is_empty(), "INVALID_FORMAT.EMPTY", "is empty"),
        (!format.contains(['0', '9', ',']), "INVALID_FORMAT.WRONG_NUM_DIGIT", "has no digit"),
        (
            before_currency.contains(['0', '9', ',']),
            "INVALID_FORMAT.CUR_MUST_BEFORE_DIGIT",
            "has a digit before its $",
        ),
        (
            before_currency.contains('.'),
            "INVALID_FORMAT.CUR_MUST_BEFORE_DEC",
            "has the point before its $",
        ),
        (
            has_lone_comma,
            "INVALID_FORMAT.CONT_THOUSANDS_SEPS",
            "has a separator that is not between digits",
        ),
        (
            fraction.contains(','),
            "INVALID_FORMAT.THOUSANDS_SEPS_MUST_BEFORE_DEC",
            "has a separator after its point",
        ),
        (has_repeat, "INVALID_FORMAT.WRONG_NUM_TOKEN", "repeats a point, a sign or a $"),
    ];
    rules.into_iter().find_map(|(is_broken, class, cause)| is_broken.then_some((class, cause)))
}
