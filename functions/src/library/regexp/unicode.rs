//! The parts of Java's patterns that rest on Unicode's blocks and grapheme clusters.

use std::sync::LazyLock;

use regex_syntax::hir::ClassUnicodeRange;
use rustc_hash::FxHashMap;
use unicode_blocks::find_unicode_block;

use super::class::Class;

/// Java's former names of blocks, each with the name that Unicode has now.
const FORMER_NAMES: [(&str, &str); 3] = [
    ("Greek", "Greek and Coptic"),
    ("Cyrillic Supplementary", "Cyrillic Supplement"),
    ("Combining Marks for Symbols", "Combining Diacritical Marks for Symbols"),
];
/// They hold no character of a string.
const OF_SURROGATES: [&str; 4] =
    ["High Surrogates", "High Private Use Surrogates", "Low Surrogates", "Surrogates Area"];

/// Under each of their spellings, in capitals.
static BLOCKS: LazyLock<FxHashMap<String, Class>> = LazyLock::new(|| {
    // Every block starts at a multiple of 16.
    let starts = (0..=char::MAX as u32).step_by(16).filter_map(char::from_u32);
    let blocks = starts.filter_map(|start| {
        let block = find_unicode_block(start).filter(|block| block.start() == start as u32)?;
        let range = ClassUnicodeRange::new(start, char::from_u32(block.end())?);
        Some((block.name(), Class::new([range])))
    });
    let mut by_spelling = FxHashMap::default();
    for (name, class) in blocks.chain(OF_SURROGATES.map(|name| (name, Class::empty()))) {
        let former = FORMER_NAMES.iter().filter(|(_, now)| *now == name).map(|(former, _)| *former);
        for name in former.chain([name]).map(str::to_uppercase) {
            let spellings = [name.replace(' ', ""), name.replace([' ', '-'], "_"), name];
            by_spelling.extend(spellings.map(|spelling| (spelling, class.clone())));
        }
    }
    by_spelling
});

pub(super) fn block_named(name: &str) -> Option<Class> {
    BLOCKS.get(&name.to_uppercase()).cloned()
}

// The classes of Unicode Standard Annex 29, whose rules these patterns follow.
const CONTROL: &str = r"[\r\n\p{gcb=Control}]";
const NOT_CONTROL: &str = r"[^\r\n\p{gcb=Control}]";
const PREPEND: &str = r"\p{gcb=Prepend}";
const APPEND: &str = r"[\p{gcb=Extend}\p{gcb=ZWJ}\p{gcb=SpacingMark}]";
const FLAG_LETTER: &str = r"\p{gcb=RI}";
const PICTURE: &str = r"\p{Extended_Pictographic}";
const JOINER: &str = r"\p{gcb=Extend}*\p{gcb=ZWJ}";
/// The parts of a Hangul syllable: a leading consonant, a vowel, a trailing consonant, and the
/// characters that stand for several.
const HANGUL: [&str; 5] = [r"\p{gcb=L}", r"\p{gcb=V}", r"\p{gcb=T}", r"\p{gcb=LV}", r"\p{gcb=LVT}"];

/// `\X`, in the syntax of `fancy_regex`.
pub(super) fn grapheme_cluster() -> String {
    let [l, v, t, lv, lvt] = HANGUL;
    let syllable = format!("{l}*(?:{v}+|{lv}{v}*|{lvt}){t}*|{l}+|{t}+");
    let core =
        format!("{syllable}|{FLAG_LETTER}{{2}}|{PICTURE}(?:{JOINER}{PICTURE})*|{NOT_CONTROL}");
    format!(r"(?>\r\n|{CONTROL}|{PREPEND}*(?:{core}){APPEND}*)")
}

/// `\b{g}`, in the syntax of `fancy_regex`.
pub(super) fn grapheme_boundary() -> String {
    let [l, v, t, lv, lvt] = HANGUL;
    let odd_flag_letters = format!(r"(?:\A|[^{FLAG_LETTER}]){FLAG_LETTER}(?:{FLAG_LETTER}{{2}})*");
    // What stands before and after each place that is no boundary.
    let joined = [
        (r"\r", r"\n"),
        (l, &format!("[{l}{v}{lv}{lvt}]")),
        (&format!("[{lv}{v}]"), &format!("[{v}{t}]")),
        (&format!("[{lvt}{t}]"), t),
        (NOT_CONTROL, APPEND),
        (PREPEND, NOT_CONTROL),
        (&format!("{PICTURE}{JOINER}"), PICTURE),
        (&odd_flag_letters, FLAG_LETTER),
    ]
    .map(|(before, after)| format!("(?={after})(?<={before})"));
    format!("(?:(?!{}))", joined.join("|"))
}
