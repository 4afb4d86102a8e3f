//! Translates Java's patterns into those of `fancy_regex`.
//!
//! The two differ in what many escapes, anchors and flags mean. So the translation applies the
//! flags itself and spells out each class as ranges, leaving nothing to the other's defaults.

use std::fmt::Write;

use firesteel_types::{Error, Result};

use super::class::{self, Class};
use super::unicode::{grapheme_boundary, grapheme_cluster};

const TERMINATORS: &str = r"\n\r\x{85}\x{2028}\x{2029}";
const NO_CHARACTER: &str = r"[^\x{0}-\x{10FFFF}]";
const NOT_INSIDE_CRLF: &str = r"(?!(?<=\r)\n)";

#[derive(Clone, Copy, Default)]
pub(super) struct Flags {
    pub ignore_case: bool,
    pub unicode_case: bool,
    pub unicode_classes: bool,
    unix_lines: bool,
    multiline: bool,
    dot_all: bool,
    comments: bool,
}

#[derive(Default)]
pub(super) struct Translation {
    pub pattern: String,
    /// The name of each group, if it has one, from group 1 on.
    pub groups: Vec<Option<String>>,
    /// Whether it needs more than a finite automaton.
    pub backtracks: bool,
    /// Whether it has `\G`.
    pub refers_to_last_match: bool,
}

/// Unless `exact_end`, the result is right only for text that does not end in a line terminator.
pub(super) fn translate(pattern: &str, exact_end: bool) -> Result<Translation> {
    let unquoted = unquote(pattern);
    let (flags, out) = Default::default();
    let mut parser = Parser { whole: pattern, rest: &unquoted, flags, exact_end, out };
    parser.pattern()?;
    Ok(parser.out)
}

/// Replaces what stands between `\Q` and `\E` with escapes.
fn unquote(pattern: &str) -> String {
    let (mut plain, mut rest) = (String::new(), pattern.chars());
    while let Some(one) = rest.next() {
        match rest.as_str().strip_prefix('Q').filter(|_| one == '\\') {
            Some(after) => {
                let (quoted, after) = after.split_once(r"\E").unwrap_or((after, ""));
                quoted.chars().for_each(|one| write_char(&mut plain, one));
                rest = after.chars();
            }
            None if one == '\\' => plain.extend([one].into_iter().chain(rest.next())),
            None => plain.push(one),
        }
    }
    plain
}

fn write_char(out: &mut String, one: char) {
    let _ = write!(out, r"\x{{{:X}}}", u32::from(one));
}

pub(super) struct Parser<'a> {
    whole: &'a str,
    pub rest: &'a str,
    pub flags: Flags,
    exact_end: bool,
    out: Translation,
}

impl<'a> Parser<'a> {
    pub fn invalid(&self, cause: impl std::fmt::Display) -> Error {
        let message = format!("'{}' is not a valid regular expression: {cause}.", self.whole);
        Error::new("INVALID_PARAMETER_VALUE.PATTERN", message)
    }

    pub fn skip_comments(&mut self) {
        while self.flags.comments {
            self.rest = self.rest.trim_start_matches([' ', '\t', '\n', '\x0B', '\x0C', '\r']);
            let Some(comment) = self.rest.strip_prefix('#') else { break };
            self.rest = comment.trim_start_matches(|one| one != '\n' && one != '\r');
        }
    }

    pub fn eat(&mut self, expected: &str) -> bool {
        self.rest.strip_prefix(expected).map(|rest| self.rest = rest).is_some()
    }

    pub fn take(&mut self) -> Result<char> {
        let next = self.rest.chars().next().ok_or_else(|| self.invalid("it ends too early"))?;
        self.rest = &self.rest[next.len_utf8()..];
        Ok(next)
    }

    /// The text before the next `end`, which is skipped too.
    pub fn take_until(&mut self, end: char) -> Result<&'a str> {
        let found = self.rest.split_once(end);
        let (before, after) = found.ok_or_else(|| self.invalid(format!("`{end}` is missing")))?;
        self.rest = after;
        Ok(before)
    }

    fn write(&mut self, text: &str) {
        self.out.pattern.push_str(text);
    }

    fn write_backtracking(&mut self, text: &str) {
        self.out.backtracks = true;
        self.write(text);
    }

    fn pattern(&mut self) -> Result<()> {
        // For each open group, the flags to return to.
        let mut open = Vec::new();
        loop {
            self.skip_comments();
            let Ok(next) = self.take() else { break };
            let flags = self.flags;
            match next {
                '|' => {
                    self.write("|");
                    continue;
                }
                '(' => {
                    open.extend(self.open_group()?.then_some(flags));
                    continue;
                }
                ')' => {
                    self.flags = open.pop().ok_or_else(|| self.invalid("a `)` closes nothing"))?;
                    self.write(")");
                }
                '*' | '+' | '?' | '{' => {
                    return Err(self.invalid(format!("`{next}` repeats nothing")));
                }
                '^' => self.line_start(),
                '$' => self.line_end(flags.multiline),
                '.' if flags.dot_all => self.write("(?s:.)"),
                '.' if flags.unix_lines => self.write(r"[^\n]"),
                '.' => self.write(&format!("[^{TERMINATORS}]")),
                '[' => self.bracketed(0).map(|class| self.write_class(&class))?,
                '\\' => self.escape()?,
                _ => self.write_class(&class::range(next, next, flags)),
            }
            self.quantifiers()?;
        }
        if open.is_empty() { Ok(()) } else { Err(self.invalid("a group is not closed")) }
    }

    fn write_class(&mut self, class: &Class) {
        let out = &mut self.out.pattern;
        match class.ranges() {
            [] => out.push_str(NO_CHARACTER),
            [only] if only.start() == only.end() => write_char(out, only.start()),
            ranges => {
                out.push('[');
                for range in ranges {
                    write_char(out, range.start());
                    out.push('-');
                    write_char(out, range.end());
                }
                out.push(']');
            }
        }
    }

    /// The quantifiers after an atom, if it has any.
    fn quantifiers(&mut self) -> Result<()> {
        let mut is_first = true;
        loop {
            self.skip_comments();
            let quantifier = match self.rest.chars().next() {
                Some('*' | '+' | '?') if is_first => self.take()?.to_string(),
                Some('{') => self.counts()?,
                _ => return Ok(()),
            };
            // Java reads a second count, as in `a{2}{3}`, but applies it to the empty pattern.
            let kept = self.out.pattern.len();
            self.write(&quantifier);
            self.skip_comments();
            if self.eat("?") {
                self.write("?");
            } else if self.eat("+") {
                self.write_backtracking("+");
            }
            if !is_first {
                self.out.pattern.truncate(kept);
            }
            is_first = false;
        }
    }

    fn counts(&mut self) -> Result<String> {
        let counts = &self.take_until('}')?[1..];
        let (min, max) = counts.split_once(',').unwrap_or((counts, counts));
        let number = |text: &str| text.parse::<u32>().ok().filter(|_| !text.starts_with('+'));
        match (number(min), number(max)) {
            (Some(min), None) if max.is_empty() => Ok(format!("{{{min},}}")),
            (Some(min), Some(max)) if min <= max => Ok(format!("{{{min},{max}}}")),
            _ => Err(self.invalid(format!("`{{{counts}}}` is no count"))),
        }
    }

    /// False if the parenthesis only held flags.
    fn open_group(&mut self) -> Result<bool> {
        if let Some(kind) = ["?=", "?!", "?<=", "?<!", "?>"].into_iter().find(|kind| self.eat(kind))
        {
            self.write_backtracking(&format!("({kind}"));
            return Ok(true);
        }
        let name = if self.eat("?<") { Some(self.group_name()?) } else { None };
        if name.is_some() && self.out.groups.contains(&name) {
            return Err(self.invalid("two groups have the same name"));
        }
        if name.is_some() || !self.eat("?") {
            self.out.groups.push(name);
            self.write("(");
            return Ok(true);
        }
        let mut on = true;
        loop {
            match self.take()? {
                'i' => self.flags.ignore_case = on,
                'u' => self.flags.unicode_case = on,
                'U' => (self.flags.unicode_classes, self.flags.unicode_case) = (on, on),
                'd' => self.flags.unix_lines = on,
                'm' => self.flags.multiline = on,
                's' => self.flags.dot_all = on,
                'x' => self.flags.comments = on,
                'c' => return Err(Error::not_implemented("Canonical equivalence in a pattern")),
                '-' if on => on = false,
                ')' => return Ok(false),
                ':' => break,
                other => return Err(self.invalid(format!("`{other}` is no flag"))),
            }
        }
        self.write("(?:");
        Ok(true)
    }

    fn group_name(&mut self) -> Result<String> {
        let name = self.take_until('>')?;
        let is_valid = name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric());
        is_valid
            .then(|| name.to_owned())
            .ok_or_else(|| self.invalid(format!("`{name}` cannot name a group")))
    }

    fn line_start(&mut self) {
        match self.flags {
            Flags { multiline: false, .. } => self.write(r"\A"),
            Flags { unix_lines: true, .. } => self.write_backtracking(r"(?:(?<![^\n])(?!\z))"),
            _ => self
                .write_backtracking(&format!(r"(?:(?<![^{TERMINATORS}])(?!\z){NOT_INSIDE_CRLF})")),
        }
    }

    fn line_end(&mut self, of_any_line: bool) {
        let anchor = match (of_any_line, self.flags.unix_lines) {
            (false, _) if !self.exact_end => return self.write(r"\z"),
            (false, true) => r"(?=\n?\z)".to_owned(),
            (false, false) => format!(r"(?:(?=(?:\r\n|[{TERMINATORS}])?\z){NOT_INSIDE_CRLF})"),
            (true, true) => r"(?![^\n])".to_owned(),
            (true, false) => format!("(?:(?![^{TERMINATORS}]){NOT_INSIDE_CRLF})"),
        };
        self.write_backtracking(&anchor);
    }

    fn escape(&mut self) -> Result<()> {
        match self.take()? {
            'A' => self.write(r"\A"),
            'z' => self.write(r"\z"),
            'Z' => self.line_end(false),
            'b' if self.eat("{g}") => self.write_backtracking(&grapheme_boundary()),
            'b' => self.write_backtracking(r"(?:\b)"),
            'B' => self.write_backtracking(r"(?:\B)"),
            'R' => self.write(&format!(r"(?:\r\n|[{TERMINATORS}\x0B\x0C])")),
            'X' => self.write_backtracking(&grapheme_cluster()),
            'G' => {
                self.out.refers_to_last_match = true;
                // Outside of a choice, `fancy_regex` ends the search at the first place where it
                // fails, even in a lookbehind.
                self.write_backtracking(&format!(r"(?:\G|{NO_CHARACTER})"));
            }
            'k' if self.eat("<") => {
                let name = Some(self.group_name()?);
                let index = self.out.groups.iter().position(|group| *group == name);
                self.reference(1 + index.ok_or_else(|| self.invalid("no group has that name"))?);
            }
            first @ '1'..='9' => {
                let (group, rest) = group_number(first, self.rest, self.out.groups.len());
                self.rest = rest;
                self.reference(group);
            }
            letter => {
                let class = self.escaped(letter)?.into_class(self.flags);
                self.write_class(&class);
            }
        }
        Ok(())
    }

    fn reference(&mut self, group: usize) {
        if group > self.out.groups.len() {
            // A group that has not begun has matched nothing.
            return self.write_class(&Class::empty());
        }
        let flag = if self.flags.ignore_case { "i" } else { "" };
        self.write_backtracking(&format!(r"(?{flag}:\k<{group}>)"));
    }
}

/// Reads on after the digit `first` for as long as the number is that of one of the `groups`.
pub(super) fn group_number(first: char, mut rest: &str, groups: usize) -> (usize, &str) {
    let mut group = usize::from(first as u8 - b'0');
    while let Some(digit @ b'0'..=b'9') = rest.bytes().next()
        && let longer = group * 10 + usize::from(digit - b'0')
        && longer <= groups
    {
        (group, rest) = (longer, &rest[1..]);
    }
    (group, rest)
}
