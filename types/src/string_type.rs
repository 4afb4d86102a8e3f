//! What a schema can declare of a string: its collation, and the length of `CHAR` and `VARCHAR`.

mod collation;
mod within_types;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::collation::{Collation, CollationRules};

/// The default is the plain `STRING`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StringType {
    pub collation: Collation,
    pub length: Option<StringLength>,
}

/// A length in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum StringLength {
    /// At most so many, and padded to them with spaces.
    Char(u32),
    /// At most so many.
    Varchar(u32),
}

/// The name of the type.
impl fmt::Display for StringLength {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Char(length) => write!(f, "char({length})"),
            Self::Varchar(length) => write!(f, "varchar({length})"),
        }
    }
}

/// The name of the type.
impl fmt::Display for StringType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.length {
            Some(length) => write!(f, "{length}")?,
            None => f.write_str("string")?,
        }
        match &self.collation {
            Collation::Plain => Ok(()),
            named => write!(f, " collate {named}"),
        }
    }
}
