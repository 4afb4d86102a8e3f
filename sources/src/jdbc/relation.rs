//! What the options `dbtable` and `query` name.

use firesteel_types::{Error, Result};

use super::database::Database;
use super::dialect::Dialect;

pub enum Relation {
    /// The quoted parts of its name.
    Table(Vec<String>),
    /// The user's own SQL, in a form that may follow `FROM`.
    Query(String),
}

impl Relation {
    pub fn of(database: &Database) -> Result<Self> {
        let given = |name| database.options().get(name).map(str::trim).filter(|it| !it.is_empty());
        match (given("dbtable"), given("query")) {
            (Some(query), None) if query.starts_with('(') => Ok(Self::Query(format!("{query}\n"))),
            (Some(name), None) => Ok(Self::Table(quoted_parts(name, database.dialect))),
            // It may end in a comment.
            (None, Some(query)) => {
                Ok(Self::Query(format!("({}\n) q", query.trim_end_matches(';'))))
            }
            _ => {
                let message = "The format jdbc needs one of the options dbtable and query.";
                Err(Error::new("INVALID_OPTIONS", message))
            }
        }
    }

    pub fn sql(&self) -> String {
        match self {
            Self::Table(parts) => parts.join("."),
            Self::Query(sql) => sql.clone(),
        }
    }
}

/// Whatever `name` holds, it ends up within quotes. A part that had none is folded as the database
/// would fold it.
fn quoted_parts(name: &str, dialect: Dialect) -> Vec<String> {
    let (mut parts, mut part, mut open) = (Vec::new(), String::new(), None);
    let mut characters = name.chars().peekable();
    while let Some(character) = characters.next() {
        match (character, open) {
            (_, Some(quote)) if character != quote || characters.next_if_eq(&quote).is_some() => {
                part.push(character);
            }
            (_, Some(_)) => open = None,
            ('"' | '`', None) if part.is_empty() => open = Some(character),
            ('.', None) => parts.push(std::mem::take(&mut part)),
            _ if dialect == Dialect::Postgres => part.push(character.to_ascii_lowercase()),
            _ => part.push(character),
        }
    }
    parts.iter().chain([&part]).map(|part| dialect.quoted(part)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_never_sql() {
        let postgres = |name| quoted_parts(name, Dialect::Postgres).join(".");
        assert_eq!(postgres("Shop.Orders"), r#""shop"."orders""#);
        assert_eq!(postgres(r#""Shop"."a.""b""#), r#""Shop"."a.""b""#);
        assert_eq!(postgres(r#"t"; DROP TABLE u"#), r#""t""; drop table u""#);
        assert_eq!(quoted_parts("Shop.a`b", Dialect::MySql), ["`Shop`", "`a``b`"]);
    }
}
