//! Upper case, lower case and capitals by the habits of a collation's language.

use firesteel_types::DataType;
use icu_casemap::{CaseMapper, TitlecaseMapper};
use icu_locale_core::LanguageIdentifier;
use unicode_segmentation::UnicodeSegmentation;

use crate::Overload;
use crate::collation::Collator;
use crate::library::shorthands::text;
use crate::typed::Output;

/// Spark takes the habits of the locale that has the collation's data. For Dutch, which has habits
/// too, that is the root locale.
const LANGUAGES_WITH_HABITS: [&str; 5] = ["az", "el", "hy", "lt", "tr"];

pub(super) fn bind(name: &str, collator: Collator, plain: Overload) -> Overload {
    let rules = collator.rules;
    if rules.locale.is_none() && !rules.ignores_case {
        return plain;
    }
    let tag = rules.language_tag().filter(|tag| LANGUAGES_WITH_HABITS.contains(tag));
    let language = tag.and_then(|tag| tag.parse().ok()).unwrap_or(LanguageIdentifier::UNKNOWN);
    let change = match name {
        "upper" => upper,
        "lower" => lower,
        _ => capitalized,
    };
    let overload = Overload::rows(plain.parameters, DataType::String, move |args, arena| {
        change(text(args[0], arena), &language).write(arena)
    });
    overload.infallible()
}

/// As in Spark, ASCII alone is changed without regard to the language.
fn upper(text: &str, language: &LanguageIdentifier) -> String {
    match text.is_ascii() {
        true => text.to_ascii_uppercase(),
        false => CaseMapper::new().uppercase_to_string(text, language).into_owned(),
    }
}

fn lower(text: &str, language: &LanguageIdentifier) -> String {
    match text.is_ascii() {
        true => text.to_ascii_lowercase(),
        false => CaseMapper::new().lowercase_to_string(text, language).into_owned(),
    }
}

/// Words are Unicode's, so one also starts after a hyphen.
fn capitalized(text: &str, language: &LanguageIdentifier) -> String {
    let mapper = TitlecaseMapper::new();
    let capitalize = |word| mapper.titlecase_segment_to_string(word, language, Default::default());
    text.split_word_bounds().map(capitalize).collect()
}
