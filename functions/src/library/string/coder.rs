//! The charsets of `encode` and `decode`.

use encoding_rs::Encoding;
use firesteel_types::settings::{MORE_CHARSETS, REPLACES_UNCODABLE};
use firesteel_types::{Error, Result};

use crate::Request;

#[derive(Clone, Copy)]
enum Charset {
    Ascii,
    Latin1,
    Utf8,
    /// Its byte order is that of its mark, or else big-endian.
    Utf16,
    Utf16BigEndian,
    Utf16LittleEndian,
    Utf32,
    Other(&'static Encoding),
}

/// Each with its name, and then Java's other names for it.
const STANDARD: [(Charset, &[&str]); 7] = [
    (Charset::Utf8, &["UTF-8", "UTF8"]),
    (Charset::Ascii, &["US-ASCII", "ASCII"]),
    (Charset::Latin1, &["ISO-8859-1", "ISO8859-1", "ISO8859_1", "ISO_8859_1", "LATIN1"]),
    (Charset::Utf16, &["UTF-16", "UTF16", "UTF_16", "UNICODE"]),
    (Charset::Utf16BigEndian, &["UTF-16BE", "UTF_16BE"]),
    (Charset::Utf16LittleEndian, &["UTF-16LE", "UTF_16LE"]),
    (Charset::Utf32, &["UTF-32", "UTF32", "UTF_32"]),
];

#[derive(Clone, Copy)]
pub(in crate::library) struct Coder {
    has_more_charsets: bool,
    /// Whether what cannot be coded is replaced, and is no error.
    replaces: bool,
}

impl Coder {
    /// As the methods of Java's `String` code.
    pub const LIKE_JAVA: Self = Self { has_more_charsets: true, replaces: true };

    pub fn of(call: &Request<'_>) -> Self {
        Self {
            has_more_charsets: call.setting(MORE_CHARSETS),
            replaces: call.setting(REPLACES_UNCODABLE),
        }
    }

    fn charset(self, name: &str) -> Result<Charset> {
        let is_named = |names: &[&str]| {
            let names = if self.has_more_charsets { names } else { &names[..1] };
            names.iter().any(|own| own.eq_ignore_ascii_case(name))
        };
        if let Some((charset, _)) = STANDARD.iter().find(|(_, names)| is_named(names)) {
            return Ok(*charset);
        }
        let other = Encoding::for_label_no_replacement(name.as_bytes());
        let Some(other) = other.filter(|_| self.has_more_charsets) else {
            let known = "US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE, UTF-16LE and UTF-32";
            let message = format!("The charsets are {known}, not '{name}'.");
            return Err(Error::new("INVALID_PARAMETER_VALUE.CHARSET", message));
        };
        // The other labels of the web stand for a larger charset than they do in Java.
        let own_name = name.to_ascii_lowercase().replace("cp125", "windows-125");
        match other.name().eq_ignore_ascii_case(&own_name) {
            true => Ok(Charset::Other(other)),
            false => Err(Error::not_implemented(format!("The charset {name}"))),
        }
    }

    pub fn encode(self, text: &str, name: &str) -> Result<Vec<u8>> {
        let charset = self.charset(name)?;
        let has = |one: char| charset.encode(one.encode_utf8(&mut [0; 4])).is_some();
        let replaced = || String::from_iter(text.chars().map(|it| if has(it) { it } else { '?' }));
        let bytes = charset.encode(text);
        bytes.or_else(|| charset.encode(&self.replaces.then(replaced)?)).ok_or_else(|| {
            let message = format!("The string has a character that {name} lacks.");
            Error::new("MALFORMED_CHARACTER_CODING", message)
        })
    }

    pub fn decode(self, bytes: &[u8], name: &str) -> Result<String> {
        let Decoded { text, has_replacements } = self.charset(name)?.decode(bytes);
        if has_replacements && !self.replaces {
            let message = format!("The bytes are not valid {name}.");
            return Err(Error::new("MALFORMED_CHARACTER_CODING", message));
        }
        Ok(text)
    }
}

impl Charset {
    fn encode(self, text: &str) -> Option<Vec<u8>> {
        let big_endian = || text.encode_utf16().flat_map(u16::to_be_bytes);
        Some(match self {
            Self::Utf8 => text.into(),
            Self::Ascii => text.is_ascii().then(|| text.into())?,
            Self::Latin1 => {
                text.chars().map(|one| u8::try_from(one).ok()).collect::<Option<_>>()?
            }
            Self::Utf16 if !text.is_empty() => {
                [0xFE, 0xFF].into_iter().chain(big_endian()).collect()
            }
            Self::Utf16 | Self::Utf16BigEndian => big_endian().collect(),
            Self::Utf16LittleEndian => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Self::Utf32 => text.chars().flat_map(|one| u32::from(one).to_be_bytes()).collect(),
            Self::Other(encoding) => {
                let (bytes, _, lacks_characters) = encoding.encode(text);
                (!lacks_characters).then(|| bytes.into_owned())?
            }
        })
    }

    fn decode(self, bytes: &[u8]) -> Decoded {
        let by = |encoding: &'static Encoding, bytes| {
            let (text, has_replacements) = encoding.decode_without_bom_handling(bytes);
            Decoded { text: text.into_owned(), has_replacements }
        };
        match (self, bytes) {
            (Self::Ascii, _) => {
                Decoded::of(bytes.iter().map(|byte| byte.is_ascii().then(|| char::from(*byte))))
            }
            (Self::Latin1, _) => Decoded::of(bytes.iter().map(|byte| Some(char::from(*byte)))),
            (Self::Utf8, _) => by(encoding_rs::UTF_8, bytes),
            (Self::Utf16, [0xFF, 0xFE, rest @ ..]) | (Self::Utf16LittleEndian, rest) => {
                by(encoding_rs::UTF_16LE, rest)
            }
            (Self::Utf16, [0xFE, 0xFF, rest @ ..]) | (Self::Utf16 | Self::Utf16BigEndian, rest) => {
                by(encoding_rs::UTF_16BE, rest)
            }
            (Self::Utf32, [0xFF, 0xFE, 0, 0, rest @ ..]) => utf32(rest, u32::from_le_bytes),
            (Self::Utf32, [0, 0, 0xFE, 0xFF, rest @ ..] | rest) => utf32(rest, u32::from_be_bytes),
            (Self::Other(encoding), _) => by(encoding, bytes),
        }
    }
}

struct Decoded {
    text: String,
    has_replacements: bool,
}

impl Decoded {
    /// `None` stands for bytes that are no character.
    fn of(characters: impl Iterator<Item = Option<char>>) -> Self {
        let mut decoded = Self { text: String::new(), has_replacements: false };
        for character in characters {
            decoded.text.push(character.unwrap_or(char::REPLACEMENT_CHARACTER));
            decoded.has_replacements |= character.is_none();
        }
        decoded
    }
}

fn utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> Decoded {
    Decoded::of(bytes.chunks(4).map(|four| char::from_u32(unit(four.try_into().ok()?))))
}
