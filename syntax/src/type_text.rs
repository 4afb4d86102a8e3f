//! The names of types in stored descriptions, as SQL and Hive write them.

use std::fmt::Write;

use firesteel_types::{DataType, Field, with_stack};

use crate::data_type::declared_type;
use crate::{Cursor, Token, significant_tokens};

/// A name that [`parse`] reads, whatever the names of its fields are.
pub fn print(data_type: &DataType) -> String {
    with_stack(|| match data_type {
        DataType::Array(element) => format!("array<{}>", print(element)),
        DataType::Map(key, value) => format!("map<{},{}>", print(key), print(value)),
        DataType::Struct(fields) => {
            let mut text = String::new();
            for Field { name, data_type, .. } in &**fields {
                let _ = match is_plain_name(name) {
                    true => write!(text, ",{name}:{}", print(data_type)),
                    false => write!(text, ",`{}`:{}", name.replace('`', "``"), print(data_type)),
                };
            }
            format!("struct<{}>", text.get(1..).unwrap_or_default())
        }
        flat => flat.to_string(),
    })
}

pub fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// `None` if there is no such type.
pub fn parse(text: &str) -> Option<DataType> {
    let sql = as_sql(text);
    let mut cursor = TypeCursor::new(&sql);
    declared_type(&mut cursor).ok().filter(|_| cursor.at_end())
}

/// Hive does not quote the name of a field, as in `struct<unit price:double precision>`.
fn as_sql(text: &str) -> String {
    let member = |member: &str| {
        let (name, rest) = member.split_at(member.find(':').unwrap_or(0));
        let rest = rest.replace("double precision", "double");
        if name.trim().is_empty() { rest } else { format!("`{}`{rest}", name.trim()) }
    };
    let piece = |(at, piece): (usize, &str)| match at.is_multiple_of(2) {
        true => piece.split_inclusive(['<', ',']).map(member).collect(),
        false => piece.to_owned(),
    };
    // Every second piece is within backticks already.
    Vec::from_iter(text.split('`').enumerate().map(piece)).join("`")
}

/// Steps through a short text of SQL, such as a type or a literal.
pub struct TypeCursor<'a> {
    tokens: Vec<Token<'a>>,
    position: usize,
}

impl<'a> TypeCursor<'a> {
    pub fn new(sql: &'a str) -> Self {
        let mut tokens = Vec::from_iter(significant_tokens(sql));
        tokens.push(Token::end_of(&tokens));
        Self { tokens, position: 0 }
    }
}

impl<'a> Cursor<'a> for TypeCursor<'a> {
    fn tokens(&self) -> &[Token<'a>] {
        &self.tokens
    }

    fn position(&self) -> usize {
        self.position
    }

    fn skip(&mut self, tokens: usize) {
        self.position += tokens;
    }
}

#[cfg(test)]
mod tests {
    use firesteel_types::{DayTimeField, StringLength, YearMonthField};

    use super::*;

    #[test]
    fn a_type_reads_back_whatever_its_fields_are_called() {
        let names = ["a", "", "x:y>,", "`", "a`b", "1", "1e5", "not", "double precision"];
        let fields = names.map(|name| Field::new(name, DataType::Time(3)));
        for data_type in [
            DataType::map(DataType::decimal(9, 2), DataType::Struct(fields.into())),
            DataType::array(DataType::Struct([].into())),
            DataType::array(DataType::string_of_length(StringLength::Char(3))),
            DataType::YearMonthInterval(YearMonthField::Month, YearMonthField::Month),
            DataType::DayTimeInterval(DayTimeField::Hour, DayTimeField::Second),
            DataType::CalendarInterval,
            DataType::Null,
        ] {
            assert_eq!(parse(&print(&data_type)), Some(data_type));
        }
        for text in ["", "array<int", "decimal(39,0)", "int(3)", "uniontype<int>", "map<int>"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }

    #[test]
    fn hive_leaves_odd_names_unquoted() {
        let parsed = parse("struct<unit price:double precision, $a.b-c:decimal(5, 2)>");
        let fields = [
            Field::new("unit price", DataType::Double),
            Field::new("$a.b-c", DataType::decimal(5, 2)),
        ];
        assert_eq!(parsed, Some(DataType::Struct(fields.into())));
    }
}
