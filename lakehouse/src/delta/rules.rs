//! Defaults, generated values, identities and invariants, which a column's metadata holds.

use firesteel_types::{ColumnRule, Result};
use serde_json::Value as Json;

use super::columns::{Column, DEFAULT, Kind};
use super::damaged;
use crate::required_items::{HasParts, Part, Parts, items_not_null};

pub const GENERATED: &str = "delta.generationExpression";
pub const INVARIANT: &str = "delta.invariants";
pub const IDENTITY_START: &str = "delta.identity.start";
const IDENTITY_STEP: &str = "delta.identity.step";
const IDENTITY_TAKES_VALUES: &str = "delta.identity.allowExplicitInsert";
/// The last number that has been given out.
pub const IDENTITY_MARK: &str = "delta.identity.highWaterMark";

impl Column {
    pub fn rule(&self) -> Option<ColumnRule> {
        if let Some(start) = self.get(IDENTITY_START).as_i64() {
            let step = self.get(IDENTITY_STEP).as_i64().filter(|step| *step != 0).unwrap_or(1);
            let mark = self.get(IDENTITY_MARK).as_i64();
            let next = mark.map_or(start, |mark| mark.saturating_add(step));
            let takes_values = self.get(IDENTITY_TAKES_VALUES) == true;
            return Some(ColumnRule::Identity { start, step, next, takes_values });
        }
        let generated = self.text(GENERATED).map(|sql| ColumnRule::Generated(sql.to_owned()));
        generated.or_else(|| Some(ColumnRule::Default(self.text(DEFAULT)?.to_owned())))
    }

    /// An identity begins anew.
    pub fn set_rule(&mut self, rule: &ColumnRule) {
        match rule {
            ColumnRule::Default(sql) => self.set(DEFAULT, sql.as_str()),
            ColumnRule::Generated(sql) => self.set(GENERATED, sql.as_str()),
            ColumnRule::Identity { start, step, takes_values, .. } => {
                self.set(IDENTITY_START, *start);
                self.set(IDENTITY_STEP, *step);
                self.set(IDENTITY_TAKES_VALUES, *takes_values);
            }
        }
    }

    /// The SQL of a condition, if its arrays or maps forbid NULLs, which no field can say.
    pub fn items_not_null(&self) -> Option<String> {
        items_not_null(&self.name, &self.kind)
    }

    /// The SQL of its condition.
    pub fn invariant(&self, table: &str) -> Result<Option<String>> {
        let Some(text) = self.text(INVARIANT) else { return Ok(None) };
        let json: Json = serde_json::from_str(text).unwrap_or_default();
        match json["expression"]["expression"].as_str() {
            Some(sql) => Ok(Some(sql.to_owned())),
            None => Err(damaged(table, format!("the invariant of `{}` has no SQL", self.name))),
        }
    }
}

impl HasParts for Kind {
    fn parts(&self) -> Parts<'_, Self> {
        let part = |kind, has_nulls: bool| Part { kind, is_required: !has_nulls };
        match self {
            Self::Array { element, has_nulls } => Parts::Array(part(&**element, *has_nulls)),
            Self::Map { key, value, has_nulls } => {
                Parts::Map { key: &**key, value: part(&**value, *has_nulls) }
            }
            Self::Struct(members) => Parts::Struct(Vec::from_iter(
                members.iter().map(|it| (it.name.as_str(), part(&it.kind, it.nullable))),
            )),
            Self::Flat(_) | Self::UserDefined { .. } => Parts::None,
        }
    }
}
