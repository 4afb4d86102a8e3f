//! Compares strings under one collation.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::OnceLock;

use firesteel_types::{Collation, CollationRules, Error, Result};
use icu_casemap::CaseMapper;
use icu_collator::CollatorBorrowed;
use icu_collator::options::{CaseLevel, CollatorOptions, Strength};
use icu_locale_core::LanguageIdentifier;

/// The languages whose rules are not in ICU4X's data, where it would take those of `UNICODE`.
const MISSING_LANGUAGES: [&str; 8] = ["bo", "haw", "kl", "lkt", "ln", "se", "smn", "yi"];

/// ICU's collator for a locale, with the key that it gives to the empty string.
struct LocaleOrder {
    collator: CollatorBorrowed<'static>,
    empty_key: Vec<u8>,
}

/// By the locale, and by whether case and accents are ignored. Each is made when it is first used.
static LOCALE_ORDERS: [[OnceLock<Option<LocaleOrder>>; 4]; 256] =
    [const { [const { OnceLock::new() }; 4] }; 256];

#[derive(Clone, Copy)]
pub(crate) struct Collator {
    pub rules: CollationRules,
    order: Option<&'static LocaleOrder>,
}

impl LocaleOrder {
    fn new(rules: CollationRules) -> Option<Self> {
        let tag = rules.language_tag().filter(|tag| !MISSING_LANGUAGES.contains(tag))?;
        let language: LanguageIdentifier = tag.parse().ok()?;
        let mut options = CollatorOptions::default();
        options.strength = Some(match (rules.ignores_accents, rules.ignores_case) {
            (true, _) => Strength::Primary,
            (false, true) => Strength::Secondary,
            (false, false) => Strength::Tertiary,
        });
        if rules.ignores_accents && !rules.ignores_case {
            options.case_level = Some(CaseLevel::On);
        }
        let collator = CollatorBorrowed::try_new((&language).into(), options).ok()?;
        let mut empty_key = Vec::new();
        let Ok(()) = collator.write_sort_key_to("", &mut empty_key);
        Some(Self { collator, empty_key })
    }
}

impl Collator {
    pub fn of(collation: &Collation) -> Result<Self> {
        Self::with_rules(collation.rules()?)
    }

    pub fn with_rules(rules: CollationRules) -> Result<Self> {
        let Some(locale) = rules.locale else { return Ok(Self { rules, order: None }) };
        let variant = usize::from(rules.ignores_case) * 2 + usize::from(rules.ignores_accents);
        let order = LOCALE_ORDERS[usize::from(locale)][variant]
            .get_or_init(|| LocaleOrder::new(rules))
            .as_ref()
            .ok_or_else(|| Error::not_implemented(format!("The collation {rules}")))?;
        Ok(Self { rules, order: Some(order) })
    }

    /// That of its locale, to which trailing spaces are like any other characters.
    pub fn icu(self) -> Option<&'static CollatorBorrowed<'static>> {
        self.order.map(|order| &order.collator)
    }

    /// `text` without the trailing spaces that the collation ignores.
    pub fn trimmed(self, mut text: &[u8]) -> &[u8] {
        while self.rules.ignores_trailing_spaces
            && let [rest @ .., b' '] = text
        {
            text = rest;
        }
        text
    }

    /// Bytes that compare as `text` does. There are none for a string that equals the empty one.
    pub fn key(self, text: &[u8]) -> Cow<'_, [u8]> {
        let text = self.trimmed(text);
        match self.order {
            Some(LocaleOrder { collator, empty_key }) => {
                let mut key = Vec::with_capacity(text.len() * 2 + empty_key.len());
                let Ok(()) = collator.write_sort_key_utf8_to(text, &mut key);
                if key == *empty_key {
                    key.clear();
                }
                key.into()
            }
            None if !self.rules.ignores_case => text.into(),
            None if text.is_ascii() => text.to_ascii_lowercase().into(),
            None => {
                let mut key = String::with_capacity(text.len());
                String::from_utf8_lossy(text).chars().for_each(|it| Self::push_lower(it, &mut key));
                key.into_bytes().into()
            }
        }
    }

    pub fn compare(self, a: &[u8], b: &[u8]) -> Ordering {
        match self.icu() {
            Some(collator) => collator.compare_utf8(self.trimmed(a), self.trimmed(b)),
            None => self.key(a).cmp(&self.key(b)),
        }
    }

    /// Adds what `UTF8_LCASE` takes `character` for, which does not depend on its neighbours.
    pub fn push_lower(character: char, out: &mut String) {
        match character {
            'İ' => out.push_str("i\u{307}"),
            'ς' => out.push('σ'),
            _ if character.is_ascii() => out.push(character.to_ascii_lowercase()),
            _ => out.push(CaseMapper::new().simple_lowercase(character)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_compare_as_their_strings_do_under_every_collation() {
        let texts = [
            "", " ", "\u{1}", "\u{301}", "a", "A", "a ", "á", "a\u{301}", "Á", "aa", "å", "ch",
            "Ch", "cz", "côte", "coté", "ı", "İ", "ß", "ss", "ς", "Σ", "й", "あ", "ア", "中", "한",
        ];
        for rules in CollationRules::all().into_iter().filter(|it| !it.ignores_trailing_spaces) {
            if rules.language_tag().is_some_and(|tag| MISSING_LANGUAGES.contains(&tag)) {
                assert_eq!(Collator::with_rules(rules).err().unwrap().class(), "NOT_IMPLEMENTED");
                continue;
            }
            let collator = Collator::with_rules(rules).unwrap();
            let mut sorted = texts.map(|text| (collator.key(text.as_bytes()), text));
            sorted.sort();
            for [(low_key, low), (high_key, high)] in sorted.array_windows() {
                let order = collator.compare(low.as_bytes(), high.as_bytes());
                assert_eq!(order, low_key.cmp(high_key), "{low:?} and {high:?} in {rules}");
            }
        }
    }
}
