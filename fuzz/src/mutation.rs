//! Damages valid inputs a little, so that a parser gets far before it meets the damage.

use fastrand::Rng;

/// What parsers treat specially, and numbers at the ends of their types.
const FRAGMENTS: &[&str] = &[
    "'",
    "\"",
    "\\",
    "`",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "<",
    ">",
    ",",
    ";",
    ":",
    ".",
    "-",
    "+",
    "*",
    "%",
    "$",
    "#",
    " ",
    "\n",
    "\r",
    "\t",
    "\0",
    "é",
    "日",
    "😀",
    "\u{feff}",
    "\\u",
    "\\ud800",
    "/*",
    "--",
    "e",
    "E-",
    "T",
    "Z",
    "0",
    "00",
    "-1",
    "60",
    "255",
    "1e999",
    "2147483648",
    "-2147483648",
    "9223372036854775807",
    "-9223372036854775808",
    "null",
    "NaN",
    "99999999999999999999999999999999999999999",
];

/// `donor` is another valid input, from which pieces are taken.
pub fn mutated_bytes(input: &[u8], donor: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut bytes = input.to_vec();
    for _ in 0..=random.u32(..8).saturating_sub(4) {
        let range = short_range(bytes.len(), random);
        let (replaced, insertion) = match random.u8(..12) {
            0 | 1 => (range, Vec::new()),
            2 => (range.start..bytes.len(), Vec::new()),
            3 => (range.clone(), bytes[range].repeat(random.choice([2, 3, 20, 1100]).unwrap())),
            4 => (range, donor[short_range(donor.len(), random)].to_vec()),
            5 => (range.start..range.end.min(range.start + 1), vec![random.u8(..)]),
            6 | 7 => (range.start..range.end.min(range.start + 1), vec![random.u8(b'0'..=b'9')]),
            8 | 9 => (range, fragment(random).into()),
            _ => (range.start..range.start, fragment(random).into()),
        };
        bytes.splice(replaced, insertion);
    }
    bytes
}

pub fn mutated_text(input: &str, donor: &str, random: &mut Rng) -> String {
    String::from_utf8_lossy(&mutated_bytes(input.as_bytes(), donor.as_bytes(), random)).into_owned()
}

/// Changes whole words, which more often gives a statement that parses and reaches the analyzer.
pub fn mutated_words(input: &str, donor: &str, random: &mut Rng) -> String {
    let [mut words, donor] =
        [input, donor].map(|text| text.split_inclusive([' ', '(', ')', ',']).collect::<Vec<_>>());
    for _ in 0..=random.u8(..2) {
        let (at, from) = (random.usize(..=words.len()), random.usize(..donor.len()));
        let replaced = at..words.len().min(at + random.usize(..3));
        words.splice(replaced, donor[from..].iter().copied().take(random.usize(..4)));
    }
    words.concat()
}

/// Keeps every offset of a binary file valid.
pub fn with_changed_bytes(input: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut bytes = input.to_vec();
    for _ in 0..=random.u8(..3) {
        let range = short_range(bytes.len(), random);
        match (random.u8(..4), &mut bytes[range]) {
            (0, run) => run.fill(random.choice([0, 0x7f, 0x80, 0xff]).unwrap()),
            (1, [first, ..]) => *first = random.u8(..),
            (_, [first, ..]) => *first ^= 1 << random.u8(..8),
            (_, []) => {}
        }
    }
    bytes
}

fn fragment(random: &mut Rng) -> &'static str {
    FRAGMENTS[random.usize(..FRAGMENTS.len())]
}

fn short_range(len: usize, random: &mut Rng) -> std::ops::Range<usize> {
    let start = random.usize(..=len);
    start..len.min(start + random.choice([1, 1, 2, 4, 9]).unwrap())
}
