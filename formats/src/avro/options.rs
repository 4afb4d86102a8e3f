//! The options of reading that files and `from_avro` share.

use firesteel_types::{NameCase, Result};

use crate::options::{Options, invalid};

/// How a field of a struct finds its field in a record.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum FieldMatching {
    /// In any letter case.
    #[default]
    ByName,
    ByPosition,
    ByExactName,
}

/// What the fields are called in the struct that stands for a union.
#[derive(Clone, Debug, Default)]
pub enum UnionNames {
    /// `member0`, `member1` and so on.
    #[default]
    Numbered,
    /// This prefix, and then the name of the type.
    Stable(String),
}

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    pub matching: FieldMatching,
    pub union_names: UnionNames,
    /// How many levels of a record that contains itself are kept. With 0 it is an error.
    pub recursion: usize,
    /// If so, fields have ids, an array may stand for a map, and any timestamp may be a local one.
    pub is_iceberg: bool,
}

impl FieldMatching {
    pub fn of(options: &Options) -> Result<Self> {
        let is_positional = options.flag("positionalFieldMatching")?.unwrap_or(false);
        Ok(match options.name_case() {
            _ if is_positional => Self::ByPosition,
            NameCase::Ignored => Self::ByName,
            NameCase::Counts => Self::ByExactName,
        })
    }
}

impl UnionNames {
    pub(super) fn of_member(&self, position: usize, type_name: &str) -> String {
        match self {
            Self::Numbered => format!("member{position}"),
            Self::Stable(prefix) => format!("{prefix}{type_name}"),
        }
    }
}

impl ReadOptions {
    pub fn for_iceberg() -> Self {
        Self { matching: FieldMatching::ByExactName, is_iceberg: true, ..Self::default() }
    }

    pub fn new(options: &Options) -> Result<Self> {
        const RECURSION: &str = "recursiveFieldMaxDepth";
        let depth = options.get(RECURSION).unwrap_or("0");
        let Ok(recursion @ ..=15) = depth.trim().parse::<i32>() else {
            return Err(invalid(RECURSION, depth, "a number up to 15"));
        };
        let prefix = options.get("stableIdentifierPrefixForUnionType").unwrap_or("member_");
        let union_names = match options.flag("enableStableIdentifiersForUnionType")? {
            Some(true) => UnionNames::Stable(prefix.to_owned()),
            _ => UnionNames::Numbered,
        };
        let matching = FieldMatching::of(options)?;
        Ok(Self { matching, union_names, recursion: recursion.max(0) as usize, is_iceberg: false })
    }
}
