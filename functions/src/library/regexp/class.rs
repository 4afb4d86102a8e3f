//! The sets of characters in Java's patterns.

use firesteel_types::{Error, Result};
pub(super) use regex_syntax::hir::ClassUnicode as Class;
use regex_syntax::hir::{self, ClassUnicodeRange, HirKind};

use super::syntax::{Flags, Parser};
use super::unicode::block_named;

const MAX_NESTING: usize = 64;

/// Each POSIX class, and what it means under the flag `U`.
const POSIX: [(&str, &str); 14] = [
    ("Lower", r"\p{Lowercase}"),
    ("Upper", r"\p{Uppercase}"),
    ("ASCII", r"\p{ASCII}"),
    ("Alpha", r"\p{Alphabetic}"),
    ("Digit", r"\d"),
    ("Alnum", r"[\p{Alphabetic}\d]"),
    ("Punct", r"\p{P}"),
    ("Graph", r"[^\s\p{Cc}\p{Cn}]"),
    ("Print", r"[^\p{Zl}\p{Zp}\p{Cc}\p{Cn}]"),
    ("Blank", r"[\p{Zs}\t]"),
    ("Cntrl", r"\p{Cc}"),
    ("XDigit", r"[\d\p{Hex_Digit}]"),
    ("Space", r"\s"),
    ("Word", r"\w"),
];

/// What an escape or a plain character stands for.
pub(super) enum Member {
    One(char),
    Many(Class),
}

impl Member {
    pub fn into_class(self, flags: Flags) -> Class {
        match self {
            Self::One(one) => range(one, one, flags),
            Self::Many(class) => class,
        }
    }
}

pub(super) fn range(first: char, last: char, flags: Flags) -> Class {
    let mut class = Class::new([ClassUnicodeRange::new(first, last)]);
    if flags.ignore_case && flags.unicode_case {
        class.case_fold_simple();
    } else if flags.ignore_case {
        let letters = (first..=last.min('z')).filter(char::is_ascii_alphabetic);
        let swapped = letters.map(|letter| char::from(letter as u8 ^ 0x20));
        class.union(&Class::new(swapped.map(|letter| ClassUnicodeRange::new(letter, letter))));
    }
    class
}

/// A class in the syntax of `regex_syntax`, which has the Unicode tables.
fn look_up(class: &str) -> Option<Class> {
    match regex_syntax::parse(class).ok()?.into_kind() {
        HirKind::Class(hir::Class::Unicode(class)) => Some(class),
        HirKind::Literal(only) => {
            let only = str::from_utf8(&only.0).ok()?.chars().next()?;
            Some(range(only, only, Flags::default()))
        }
        _ => None,
    }
}

impl Parser<'_> {
    /// The class whose `[` has just been read.
    pub(super) fn bracketed(&mut self, depth: usize) -> Result<Class> {
        if depth == MAX_NESTING {
            return Err(self.invalid("its classes are nested too deeply"));
        }
        let negated = self.eat("^");
        // The operands of `&&`, each a union of members.
        let mut operands: Vec<Option<Class>> = vec![None];
        loop {
            self.skip_comments();
            let member = if operands.iter().any(Option::is_some) && self.eat("]") {
                break;
            } else if self.eat("&&") {
                operands.push(None);
                continue;
            } else if self.eat("[") {
                self.bracketed(depth + 1)?
            } else {
                self.member_or_range()?
            };
            if let Some(operand) = operands.last_mut() {
                operand.get_or_insert_with(Class::empty).union(&member);
            }
        }
        let mut class = range('\0', char::MAX, Flags::default());
        operands.iter().flatten().for_each(|operand| class.intersect(operand));
        if negated {
            class.negate();
        }
        Ok(class)
    }

    fn member_or_range(&mut self) -> Result<Class> {
        let member = self.member()?;
        match member {
            Member::One(first)
                if !self.rest.starts_with("-]")
                    && !self.rest.starts_with("-[")
                    && self.eat("-") =>
            {
                match self.member()? {
                    Member::One(last) if first <= last => Ok(range(first, last, self.flags)),
                    _ => Err(self.invalid(format!("the range from `{first}` has no proper end"))),
                }
            }
            _ => Ok(member.into_class(self.flags)),
        }
    }

    fn member(&mut self) -> Result<Member> {
        match self.take()? {
            '\\' => self.take().and_then(|letter| self.escaped(letter)),
            plain => Ok(Member::One(plain)),
        }
    }

    /// The escape that starts with `letter`, if it is one that may stand in a class.
    pub(super) fn escaped(&mut self, letter: char) -> Result<Member> {
        let class = match letter.to_ascii_lowercase() {
            'd' => self.posix("Digit"),
            's' => self.posix("Space"),
            'w' => self.posix("Word"),
            'h' => look_up(r"[\p{Zs}\t\x{180E}]"),
            'v' => look_up(r"[\n-\r\x{85}\x{2028}\x{2029}]"),
            'p' if self.eat("{") => self.take_until('}').map(|name| self.property(name))?,
            'p' => self.take().map(|name| self.property(&name.to_string()))?,
            _ => return self.escaped_char(letter).map(Member::One),
        };
        let mut class = class.ok_or_else(|| self.invalid("it names an unknown property"))?;
        if letter.is_ascii_uppercase() {
            class.negate();
        }
        Ok(Member::Many(class))
    }

    fn escaped_char(&mut self, letter: char) -> Result<char> {
        let code = match letter {
            't' => Some(0x09),
            'n' => Some(0x0A),
            'f' => Some(0x0C),
            'r' => Some(0x0D),
            'a' => Some(0x07),
            'e' => Some(0x1B),
            'c' => Some(u32::from(self.take()?) ^ 0x40),
            '0' => [3, 2, 1].into_iter().find_map(|length| self.code(length, 8, 0xFF)),
            'x' if self.eat("{") => {
                let length = self.rest.find('}').unwrap_or(0);
                self.code(length, 16, u32::MAX).filter(|_| self.eat("}"))
            }
            'x' => self.code(2, 16, u32::MAX),
            'u' => match self.code(4, 16, u32::MAX) {
                Some(high @ 0xD800..0xDC00) if self.eat(r"\u") => {
                    let low = self.code(4, 16, 0xDFFF).and_then(|low| low.checked_sub(0xDC00));
                    low.map(|low| 0x10000 + ((high - 0xD800) << 10) + low)
                }
                code => code,
            },
            'N' if self.eat("{") => {
                let name = self.take_until('}')?;
                let unknown = || self.invalid(format!("no character has the name `{name}`"));
                return unicode_names2::character(name.trim()).ok_or_else(unknown);
            }
            _ => (!letter.is_ascii_alphanumeric()).then_some(letter.into()),
        };
        match code {
            Some(0xD800..0xE000) => {
                Err(Error::not_implemented("Half of a surrogate pair in a pattern"))
            }
            _ => code
                .and_then(char::from_u32)
                .ok_or_else(|| self.invalid(format!("`\\{letter}` is a bad escape"))),
        }
    }

    /// Reads a number of exactly `length` digits, unless it is above `max`.
    fn code(&mut self, length: usize, radix: u32, max: u32) -> Option<u32> {
        let (digits, rest) =
            self.rest.split_at_checked(length).filter(|_| !self.rest.starts_with('+'))?;
        let code = u32::from_str_radix(digits, radix).ok().filter(|code| *code <= max)?;
        self.rest = rest;
        Some(code)
    }

    fn posix(&self, name: &str) -> Option<Class> {
        let (_, unicode) = POSIX.iter().find(|(posix, _)| *posix == name)?;
        match name {
            _ if self.flags.unicode_classes => look_up(unicode),
            "Lower" | "Upper" if self.flags.ignore_case => look_up("[[:alpha:]]"),
            _ => look_up(&format!("[[:{}:]]", name.to_ascii_lowercase())),
        }
    }

    fn property(&self, name: &str) -> Option<Class> {
        let block = match name.split_once('=') {
            Some((key, block)) => matches!(&*key.to_lowercase(), "blk" | "block").then_some(block),
            None => name.strip_prefix("In"),
        };
        if let Some(block) = block {
            return block_named(block);
        }
        let bare = name.strip_prefix("Is").or(name.strip_prefix("java"));
        let unicode = match bare.unwrap_or(name) {
            "Lu" | "Ll" | "Lt" if self.flags.ignore_case => r"\p{LC}",
            "Lowercase" | "LowerCase" | "Uppercase" | "UpperCase" if self.flags.ignore_case => {
                r"\p{Cased}"
            }
            "LetterOrDigit" | "LD" => r"[\p{L}\d]",
            "Whitespace" if name.starts_with("java") => {
                r"[\t-\r\x1C-\x1F\p{Z}--[\xA0\x{2007}\x{202F}]]"
            }
            "SpaceChar" => r"\p{Z}",
            "ISOControl" => r"\p{Cc}",
            "Titlecase" | "TitleCase" => r"\p{Lt}",
            "Defined" => r"\p{Assigned}",
            "L1" => r"[\x00-\xFF]",
            "all" => r"\p{Any}",
            other => match POSIX.iter().find(|(posix, _)| *posix == other) {
                Some(_) if bare.is_none() => return self.posix(name),
                Some((_, unicode)) => *unicode,
                // Only a general category may go without a prefix.
                None if bare.is_none() && name.len() > 2 && !name.contains('=') => return None,
                None => &format!(r"\p{{{other}}}"),
            },
        };
        look_up(unicode)
    }
}
