//! A column's default, which a schema holds as a value and not as SQL.

use data_encoding::HEXLOWER_PERMISSIVE;
use firesteel_formats::sql_text::TryCast;
use firesteel_syntax::type_text::TypeCursor;
use firesteel_syntax::{Cursor, TokenKind};
use firesteel_types::{Error, Result, Value};
use jiff::tz::TimeZone;
use serde_json::Value as Json;

use crate::iceberg::errors::invalid;
use crate::iceberg::format::schema::{Member, Type};
use crate::iceberg::format::values::{json_of_flat_value, stored_value};

/// `None` for NULL. `zone` is that of a timestamp that names none.
pub fn default_json(sql: &str, member: &Member, zone: &TimeZone) -> Result<Option<Json>> {
    let name = &member.name;
    let mut cursor = TypeCursor::new(sql);
    if cursor.at("NULL") && cursor.ahead(1).kind == TokenKind::End {
        return Ok(None);
    }
    let Some(bytes) = literal(&mut cursor).filter(|_| cursor.at_end()) else {
        let feature =
            format!("A default that is no plain literal, as that of `{name}` in Iceberg,");
        return Err(Error::not_implemented(feature));
    };
    let value = match &member.kind {
        Type::String | Type::Binary => Some(Value::new(&bytes[..])),
        Type::Uuid => {
            Some(Value::new(&bytes[..])).filter(|it| stored_value(it, &Type::Uuid).is_some())
        }
        Type::Fixed(length) => (bytes.len() == *length as usize).then(|| Value::new(&bytes[..])),
        other => (other.flat_sql_type().and_then(|data_type| TryCast::new(&data_type, zone)))
            .and_then(|cast| cast.parse(str::from_utf8(&bytes).ok()?))
            .map(|value| value.to_value()),
    };
    let json = value.and_then(|value| json_of_flat_value(value.datum(), &member.kind));
    let mismatch = || invalid(format!("The default of `{name}`, {sql}, is no {}.", member.kind));
    json.map(Some).ok_or_else(mismatch)
}

/// What a cast to the column's type would be given.
fn literal(cursor: &mut TypeCursor<'_>) -> Option<Vec<u8>> {
    if cursor.eat("X") {
        return HEXLOWER_PERMISSIVE.decode(cursor.string().ok()?.as_bytes()).ok();
    }
    if cursor.eat_any(&["DATE", "TIME", "TIMESTAMP", "TIMESTAMP_LTZ", "TIMESTAMP_NTZ"])
        || cursor.peek().kind == TokenKind::String
    {
        return Some(cursor.string().ok()?.into_bytes());
    }
    if cursor.peek().is_any(&["TRUE", "FALSE"]) {
        return Some(cursor.advance().text.to_ascii_lowercase().into_bytes());
    }
    let sign = cursor.choose(&[("-", "-"), ("+", "")]).unwrap_or_default();
    let number = Some(cursor.advance()).filter(|token| token.kind == TokenKind::Number)?;
    let digits = number.text.trim_end_matches(|suffix: char| suffix.is_ascii_alphabetic());
    Some(format!("{sign}{digits}").into_bytes())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_literals_of_the_type_are_defaults() {
        let of = |sql, kind| default_json(sql, &Member::new(1, "c", false, kind), &TimeZone::UTC);
        assert_eq!(of("- 5L", Type::Long).unwrap(), Some(json!(-5)));
        assert_eq!(of("'it\\'s'", Type::String).unwrap(), Some(json!("it's")));
        assert_eq!(of("x'0a'", Type::Binary).unwrap(), Some(json!("0A")));
        assert_eq!(of("null", Type::Int).unwrap(), None);
        assert_eq!(of("1 + 1", Type::Int).unwrap_err().class(), "NOT_IMPLEMENTED");
        assert_eq!(of("'x'", Type::Int).unwrap_err().class(), "ICEBERG_INVALID_REQUEST");
    }
}
