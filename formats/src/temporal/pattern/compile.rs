//! From the text of a pattern to its items.

use firesteel_types::{Error, Result};

use super::names::{DAYS, MONTHS, SHORT_DAYS, SHORT_MONTHS};
use super::{Field, Formatter, Item, Number, NumberStyle, OffsetStyle, Parser};

pub(super) const INVALID: &str = "INVALID_DATETIME_PATTERN.WITH_SUGGESTION";
const MOST_DIGITS: usize = 19;

impl Formatter {
    pub fn new(pattern: &str) -> Result<Self> {
        compile(pattern, false).map(Self)
    }
}

impl Parser {
    pub fn new(pattern: &str) -> Result<Self> {
        let mut items = compile(pattern, true)?;
        reserve_digits(&mut items);
        Ok(Self(items))
    }

    /// For a time or a timestamp without a zone. Spark 2 had neither, so no error is about it.
    pub fn of_zoneless(pattern: &str) -> Result<Self> {
        Self::new(pattern).map_err(|error| Error::new(INVALID, error.message()))
    }
}

pub(super) enum Token {
    Quoted(String),
    Letters(char, usize),
    Other(char),
}

/// `None` if a quote is not closed.
pub(super) fn tokenize(pattern: &str) -> Option<Vec<Token>> {
    let (mut rest, mut tokens) = (pattern.chars().peekable(), vec![]);
    while let Some(first) = rest.next() {
        tokens.push(match first {
            '\'' => {
                let mut text = String::new();
                loop {
                    match rest.next()? {
                        '\'' if rest.next_if_eq(&'\'').is_none() => break,
                        quoted => text.push(quoted),
                    }
                }
                Token::Quoted(if text.is_empty() { "'".into() } else { text })
            }
            'a'..='z' | 'A'..='Z' => {
                Token::Letters(first, 1 + std::iter::from_fn(|| rest.next_if_eq(&first)).count())
            }
            _ => Token::Other(first),
        });
    }
    Some(tokens)
}

fn compile(pattern: &str, parses: bool) -> Result<Vec<Item>> {
    let refusal = |class, why: &str| {
        Error::new(class, format!("'{pattern}' is no valid datetime pattern: {why}."))
    };
    let tokens = tokenize(pattern).ok_or_else(|| refusal(INVALID, "a quote is not closed"))?;
    items_of(&tokens, parses).map_err(|(class, why)| {
        let changed = "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_PATTERN_RECOGNITION";
        refusal(if tokens.iter().all(was_valid_in_spark_2) { changed } else { class }, &why)
    })
}

pub(super) fn was_valid_in_spark_2(token: &Token) -> bool {
    match *token {
        Token::Letters('X', count) => count <= 3,
        Token::Letters(letter, _) => "DEFGHKLMSWYZadhkmsuwyz".contains(letter),
        _ => true,
    }
}

/// An error class and a reason.
type Refusal = (&'static str, String);

fn items_of(tokens: &[Token], parses: bool) -> Result<Vec<Item>, Refusal> {
    let has_era = tokens.iter().any(|token| matches!(token, Token::Letters('G', _)));
    let year = if has_era { Field::YearOfEra } else { Field::Year };
    let (mut items, mut open) = (vec![], vec![]);
    for token in tokens {
        match *token {
            Token::Quoted(ref text) => items.push(Item::Literal(text.clone())),
            Token::Letters(letter, count) => {
                check_letters(letter, count, parses)?;
                let unknown = || (INVALID, format!("`{}` is no field", letters(letter, count)));
                items.push(item_of(letter, count, year, parses).ok_or_else(unknown)?);
            }
            Token::Other('[') => {
                open.push(items.len());
                items.push(Item::Optional { end: tokens.len() });
            }
            Token::Other(']') => {
                let start = open.pop().ok_or((INVALID, "a `]` has no `[`".into()))?;
                items[start] = Item::Optional { end: items.len() };
                items.push(Item::EndOptional);
            }
            Token::Other(reserved @ ('{' | '}' | '#')) => {
                return Err((INVALID, format!("`{reserved}` must be in quotes")));
            }
            Token::Other(other) => items.push(Item::Literal(other.into())),
        }
    }
    Ok(items)
}

fn letters(letter: char, count: usize) -> String {
    letter.to_string().repeat(count)
}

/// Refuses what Java allows and Spark does not.
fn check_letters(letter: char, count: usize, parses: bool) -> Result<(), Refusal> {
    let illegal = "INVALID_DATETIME_PATTERN.ILLEGAL_CHARACTER";
    let (class, why) = match (letter, count) {
        ('Y' | 'W' | 'w' | 'u' | 'e' | 'c', _) => (
            "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_WEEK_BASED_PATTERN",
            "counts in weeks; use `y` for the year, or `extract`",
        ),
        ('A' | 'B' | 'n' | 'N' | 'p', _) => (illegal, "is not supported"),
        ('E' | 'F' | 'q' | 'Q', _) if parses => (illegal, "is only for formatting"),
        ('G' | 'M' | 'L' | 'E' | 'Q' | 'q', 5..) | ('y', 7..) => {
            ("INVALID_DATETIME_PATTERN.LENGTH", "has too many letters")
        }
        _ => return Ok(()),
    };
    Err((class, format!("`{}` {why}", letters(letter, count))))
}

fn item_of(letter: char, count: usize, year: Field, parses: bool) -> Option<Item> {
    use NumberStyle::*;
    let number = |field, min_digits, max_digits, style| {
        Item::Number(Number { field, min_digits, max_digits, style, reserved: 0 })
    };
    let small = |field| match count {
        1 => number(field, 1, MOST_DIGITS, Signed),
        _ => number(field, 2, 2, Unsigned),
    };
    let name = |field, first, names| Item::Name { field, first, names };
    let offset = |form: usize, zero_is_z| {
        let forms = [("", 1, 2), ("", 2, 2), (":", 2, 2), ("", 2, 3), (":", 2, 3)];
        let (separator, required, allowed) = forms[form - 1];
        Item::Offset(OffsetStyle { separator, required, allowed, zero_is_z })
    };
    Some(match (letter, count) {
        ('G', 1..=3) => name(Field::Era, 0, &["BC", "AD"]),
        ('G', 4) => name(Field::Era, 0, &["Before Christ", "Anno Domini"]),
        ('y', 2) => number(year, 2, 2, LastTwoDigits),
        ('y', 1 | 3) => number(year, count, MOST_DIGITS, Signed),
        ('y', _) => number(year, count, MOST_DIGITS, SignedIfLong),
        ('Q' | 'q', 1 | 2) => small(Field::Quarter),
        ('Q' | 'q', 3) => name(Field::Quarter, 1, &["Q1", "Q2", "Q3", "Q4"]),
        ('Q' | 'q', 4) => {
            name(Field::Quarter, 1, &["1st quarter", "2nd quarter", "3rd quarter", "4th quarter"])
        }
        ('M' | 'L', 1 | 2) => small(Field::Month),
        ('M' | 'L', 3) => name(Field::Month, 1, &SHORT_MONTHS),
        ('M' | 'L', 4) => name(Field::Month, 1, &MONTHS),
        ('d', 1 | 2) => small(Field::Day),
        ('D', 1) => small(Field::DayOfYear),
        ('D', 2 | 3) => number(Field::DayOfYear, count, 3, Unsigned),
        ('E', 1..=3) => name(Field::Weekday, 0, &SHORT_DAYS),
        ('E', 4) => name(Field::Weekday, 0, &DAYS),
        ('F', 1) => small(Field::DayOfAlignedWeek),
        ('g', 1..=MOST_DIGITS) => number(Field::ModifiedJulianDay, count, MOST_DIGITS, Signed),
        ('a', 1) => name(Field::Afternoon, 0, &["AM", "PM"]),
        ('H', 1 | 2) => small(Field::Hour),
        ('k', 1 | 2) => small(Field::HourFromOne),
        ('K', 1 | 2) => small(Field::HourOfHalfDay),
        ('h', 1 | 2) => small(Field::HourOnDial),
        ('m', 1 | 2) => small(Field::Minute),
        ('s', 1 | 2) => small(Field::Second),
        ('S', 1..=9) => number(Field::Nano, if parses { 1 } else { count }, count, Fraction),
        ('V', 2) => Item::ZoneId,
        ('z', 1..=4) => Item::ZoneName { full: count == 4 },
        ('O', 1 | 4) | ('Z', 4) => Item::GmtOffset { full: count == 4 },
        ('X', 1..=5) | ('Z', 5) => offset(count, true),
        ('x', 1..=5) => offset(count, false),
        ('Z', 1..=3) => offset(2, false),
        _ => return None,
    })
}

/// Lets `yyyyMMdd` be read: a number leaves digits for those of fixed width after it, unless the
/// run of them ends in another of open width.
fn reserve_digits(items: &mut [Item]) {
    let mut following = Some(0);
    for item in items.iter_mut().rev() {
        following = match item {
            Item::Number(number) if number.min_digits == number.max_digits => {
                following.map(|digits| digits + number.max_digits)
            }
            Item::Number(number) if number.style != NumberStyle::Fraction => {
                number.reserved = following.unwrap_or(0);
                None
            }
            _ => Some(0),
        };
    }
}
