//! The collations, and their names.

use std::fmt;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The release of ICU whose order the locales have.
const ICU_VERSION: &str = "78.3.0.0";

/// The rule by which strings are compared.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Collation {
    /// That of a plain `STRING`. It is `UTF8_BINARY`, but its type does not say so, and the default
    /// collation of a table or a view takes its place.
    #[default]
    Plain,
    Known(CollationRules),
    /// One that a file or a metastore names, and under which no strings can be compared.
    Unknown(Arc<str>),
    /// That of a value made from strings of different collations. It cannot be compared either.
    Indeterminate,
}

/// The default is `UTF8_BINARY`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CollationRules {
    /// A position among the locales. Without one, characters are in the order of their code points.
    pub locale: Option<u8>,
    pub ignores_case: bool,
    pub ignores_accents: bool,
    pub ignores_trailing_spaces: bool,
}

struct Locale {
    name: &'static str,
    tag: &'static str,
    language: Option<&'static str>,
    country: Option<&'static str>,
}

static LOCALES: LazyLock<Vec<Locale>> = LazyLock::new(|| {
    let locale = |line: &'static str| {
        let mut cells = line.split(',');
        let (name, tag) = (cells.next()?, cells.next()?);
        Some(Locale { name, tag, language: cells.next(), country: cells.next() })
    };
    include_str!("locales.txt").lines().skip(1).filter_map(locale).collect()
});

impl Collation {
    /// `name` is in any case, and its modifiers are in any order.
    pub fn named(name: &str) -> Result<Self> {
        CollationRules::parse(name).map(Self::Known).ok_or_else(|| invalid_name(name))
    }

    /// A name alone, or one after `system.builtin`.
    pub fn of_qualified_name(parts: &[impl AsRef<str>]) -> Result<Self> {
        match Vec::from_iter(parts.iter().map(AsRef::as_ref))[..] {
            [name] => Self::named(name),
            [catalog, schema, name]
                if catalog.eq_ignore_ascii_case("system")
                    && schema.eq_ignore_ascii_case("builtin") =>
            {
                Self::named(name)
            }
            ref other => Err(invalid_name(&other.join("."))),
        }
    }

    /// The one that stored data names, which a later release of Spark may have written.
    pub fn stored(name: &str) -> Self {
        CollationRules::parse(name).map_or_else(|| Self::Unknown(name.into()), Self::Known)
    }

    /// Whether it compares bytes and nothing else.
    pub fn is_binary(&self) -> bool {
        *self == Self::Plain || *self == Self::Known(CollationRules::default())
    }

    /// Whether the two are one collation, which a type may or may not name.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self == other || self.is_binary() && other.is_binary()
    }

    /// An error unless strings can be compared under it.
    pub fn rules(&self) -> Result<CollationRules> {
        match self {
            Self::Plain => Ok(CollationRules::default()),
            Self::Known(rules) => Ok(*rules),
            Self::Unknown(name) => Err(Error::not_implemented(format!("The collation {name}"))),
            Self::Indeterminate => Err(Error::new(
                "INDETERMINATE_COLLATION",
                "These strings come from several collations. Choose one with COLLATE.",
            )),
        }
    }
}

fn invalid_name(name: &str) -> Error {
    let message = format!("There is no collation `{name}`. SHOW COLLATIONS lists them.");
    Error::new("COLLATION_INVALID_NAME", message).with("collationName", name)
}

impl CollationRules {
    /// The names of what [`Self::description`] gives.
    pub const DESCRIPTION: [&str; 7] = [
        "NAME",
        "LANGUAGE",
        "COUNTRY",
        "ACCENT_SENSITIVITY",
        "CASE_SENSITIVITY",
        "PAD_ATTRIBUTE",
        "ICU_VERSION",
    ];

    fn parse(name: &str) -> Option<Self> {
        let name = name.to_ascii_uppercase();
        if name.starts_with("UTF8_") {
            return Self::without_locale().find(|rules| rules.to_string() == name);
        }
        let mut words = Vec::from_iter(name.split('_'));
        let (mut case, mut accents, mut spaces) = (None, None, None);
        while let [_, .., modifier] = words[..] {
            let earlier = match modifier {
                "CI" | "CS" => case.replace(modifier == "CI"),
                "AI" | "AS" => accents.replace(modifier == "AI"),
                "RTRIM" => spaces.replace(true),
                _ => break,
            };
            if earlier.is_some() {
                return None;
            }
            words.pop();
        }
        let locale = words.join("_");
        let locale = LOCALES.iter().position(|known| known.name.eq_ignore_ascii_case(&locale))?;
        Some(Self {
            locale: Some(locale.try_into().ok()?),
            ignores_case: case == Some(true),
            ignores_accents: accents == Some(true),
            ignores_trailing_spaces: spaces == Some(true),
        })
    }

    fn without_locale() -> impl Iterator<Item = Self> {
        [false, true].into_iter().flat_map(|ignores_trailing_spaces| {
            [false, true].map(|ignores_case| Self {
                ignores_case,
                ignores_trailing_spaces,
                ..Self::default()
            })
        })
    }

    /// Those of every collation, in the order in which Spark lists them.
    pub fn all() -> Vec<Self> {
        let mut of_locales = Vec::new();
        for locale in (0..=u8::MAX).take(LOCALES.len()).map(Some) {
            for ignores_accents in [false, true] {
                let variant = |rules| Self { locale, ignores_accents, ..rules };
                of_locales.extend(Self::without_locale().map(variant));
            }
        }
        of_locales.sort_by_cached_key(Self::to_string);
        Self::without_locale().chain(of_locales).collect()
    }

    fn known_locale(self) -> Option<&'static Locale> {
        LOCALES.get(usize::from(self.locale?))
    }

    /// That of its locale in BCP 47, such as `sr-Cyrl-RS`.
    pub fn language_tag(self) -> Option<&'static str> {
        self.known_locale().map(|locale| locale.tag)
    }

    /// Its row in `SHOW COLLATIONS`.
    pub fn description(self) -> [Option<String>; 7] {
        let locale = self.known_locale();
        let name = self.to_string();
        let (accent, case) = match (self.ignores_accents, self.ignores_case) {
            (false, false) => ("SENSITIVE", "SENSITIVE"),
            (false, true) => ("SENSITIVE", "INSENSITIVE"),
            (true, false) => ("INSENSITIVE", "SENSITIVE"),
            (true, true) => ("INSENSITIVE", "INSENSITIVE"),
        };
        [
            Some(name),
            locale.and_then(|locale| locale.language).map(str::to_owned),
            locale.and_then(|locale| locale.country).map(str::to_owned),
            Some(format!("ACCENT_{accent}")),
            Some(format!("CASE_{case}")),
            Some(if self.ignores_trailing_spaces { "RTRIM" } else { "NO_PAD" }.to_owned()),
            locale.map(|_| ICU_VERSION.to_owned()),
        ]
    }
}

/// Its name, without the modifiers that are the default.
impl fmt::Display for CollationRules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let modifier = |is_set, text| if is_set { text } else { "" };
        match self.known_locale() {
            Some(Locale { name, .. }) => {
                let case = modifier(self.ignores_case, "_CI");
                write!(f, "{name}{case}{}", modifier(self.ignores_accents, "_AI"))?;
            }
            None => f.write_str(if self.ignores_case { "UTF8_LCASE" } else { "UTF8_BINARY" })?,
        }
        f.write_str(modifier(self.ignores_trailing_spaces, "_RTRIM"))
    }
}

/// Its name.
impl fmt::Display for Collation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain => CollationRules::default().fmt(f),
            Self::Known(rules) => rules.fmt(f),
            Self::Unknown(name) => f.write_str(name),
            Self::Indeterminate => f.write_str("null"),
        }
    }
}
