//! Finds the pieces of a text that equal another string under a collation.

use std::ops::Range;

use firesteel_types::{CollationRules, Result};
use icu_collator::CollatorBorrowed;
use memchr::memmem::Finder;
use unicode_segmentation::UnicodeSegmentation;

use crate::collation::Collator;

/// Has no weight, and keeps its neighbours from counting as one letter.
const SEPARATOR: char = '\u{34f}';
/// Sorts after every other character.
const LAST_CHARACTER: char = '\u{ffff}';
/// How many characters on each side of a place may belong to a letter that spans it.
const LETTER_REACH: usize = 3;

/// Trailing spaces are like any other characters to it.
#[derive(Clone, Copy)]
pub(super) enum Searcher {
    Bytes,
    LowerCase,
    Locale {
        exact: &'static CollatorBorrowed<'static>,
        /// Tells only letters apart, and neither accents nor case.
        letters: &'static CollatorBorrowed<'static>,
    },
}

/// A text that is ready to be searched.
pub(super) struct Haystack<'t> {
    searcher: Searcher,
    text: &'t str,
    /// For `LowerCase`, the text in lower case.
    lowered: String,
    /// For `LowerCase`, where each character and the end are in `lowered` and in `text`. It is empty
    /// for ASCII, where those are the same.
    offsets: Vec<(usize, usize)>,
    /// For `Locale`, the letters with their accents. Those without any weight are left out.
    letters: Vec<Range<usize>>,
}

impl Searcher {
    pub fn new(collator: Collator) -> Result<Self> {
        let rules = collator.rules;
        let letters = CollationRules { ignores_case: true, ignores_accents: true, ..rules };
        Ok(match collator.icu().zip(Collator::with_rules(letters)?.icu()) {
            Some((exact, letters)) => Self::Locale { exact, letters },
            None if rules.ignores_case => Self::LowerCase,
            None => Self::Bytes,
        })
    }

    pub fn haystack(self, text: &str) -> Haystack<'_> {
        let (lowered, offsets, letters) = Default::default();
        let mut haystack = Haystack { searcher: self, text, lowered, offsets, letters };
        match self {
            Self::Bytes => {}
            Self::LowerCase if text.is_ascii() => haystack.lowered = text.to_ascii_lowercase(),
            Self::LowerCase => {
                for (at, character) in text.char_indices() {
                    haystack.offsets.push((haystack.lowered.len(), at));
                    Collator::push_lower(character, &mut haystack.lowered);
                }
                haystack.offsets.push((haystack.lowered.len(), text.len()));
            }
            Self::Locale { exact, .. } => haystack.letters = letters_of(text, exact),
        }
        haystack
    }
}

/// A letter is one grapheme, or several that the locale sorts as one, as Czech does `ch`.
fn letters_of(text: &str, collator: &CollatorBorrowed<'_>) -> Vec<Range<usize>> {
    let (mut letters, mut start, mut separated) = (Vec::new(), 0, String::new());
    for (at, grapheme) in text.grapheme_indices(true) {
        let end = at + grapheme.len();
        let after = text[end..].char_indices().nth(LETTER_REACH);
        let after = after.map_or(text.len(), |(length, _)| end + length);
        separated.clear();
        separated.push_str(&text[start..end]);
        separated.push(SEPARATOR);
        separated.push_str(&text[end..after]);
        if collator.compare(&text[start..after], &separated).is_eq() {
            if collator.compare(&text[start..end], "").is_ne() {
                letters.push(start..end);
            }
            start = end;
        }
    }
    letters
}

impl Haystack<'_> {
    /// Where `part` occurs, in order. Occurrences may overlap, and an empty string has none.
    pub fn occurrences(&self, part: &str) -> Vec<Range<usize>> {
        match self.searcher {
            Searcher::Bytes => by_bytes(self.text, part),
            Searcher::LowerCase => {
                let mut lowered = String::with_capacity(part.len());
                part.chars().for_each(|character| Collator::push_lower(character, &mut lowered));
                let in_text = |found: Range<usize>| {
                    Some(self.offset_in_text(found.start)?..self.offset_in_text(found.end)?)
                };
                by_bytes(&self.lowered, &lowered).into_iter().filter_map(in_text).collect()
            }
            Searcher::Locale { exact, letters } => {
                let from = |first| self.occurrence_from(first, part, exact, letters);
                (0..self.letters.len()).filter_map(from).collect()
            }
        }
    }

    /// The occurrences that are found from left to right, each after the end of the one before.
    pub fn separate_occurrences(&self, part: &str) -> Vec<Range<usize>> {
        let (mut all, mut end) = (self.occurrences(part), 0);
        all.retain(|found| {
            let is_separate = found.start >= end;
            if is_separate {
                end = found.end;
            }
            is_separate
        });
        all
    }

    /// `None` within what one character has become.
    fn offset_in_text(&self, offset: usize) -> Option<usize> {
        if self.offsets.is_empty() {
            return Some(offset);
        }
        let at = self.offsets.binary_search_by_key(&offset, |(lowered, _)| *lowered).ok()?;
        Some(self.offsets[at].1)
    }

    /// Takes letters from the one at `first` on, as long as `part` starts with them.
    fn occurrence_from(
        &self,
        first: usize,
        part: &str,
        exact: &CollatorBorrowed<'_>,
        letters: &CollatorBorrowed<'_>,
    ) -> Option<Range<usize>> {
        let start = self.letters[first].start;
        for Range { end, .. } in &self.letters[first..] {
            let piece = &self.text[start..*end];
            let order = letters.compare(piece, part);
            if order.is_eq() && exact.compare(piece, part).is_eq() {
                return Some(start..*end);
            }
            if order.is_gt() || letters.compare(&format!("{piece}{LAST_CHARACTER}"), part).is_lt() {
                break;
            }
        }
        None
    }
}

fn by_bytes(text: &str, part: &str) -> Vec<Range<usize>> {
    if part.is_empty() {
        return Vec::new();
    }
    let finder = Finder::new(part);
    let find = |from: usize| finder.find(&text.as_bytes()[from..]).map(|at| from + at);
    std::iter::successors(find(0), |at| find(at + 1)).map(|at| at..at + part.len()).collect()
}
