//! Gives new fields their ids, and the types that Spark maps theirs to.

use firesteel_types::{DataType, Error, Field, Result};

use crate::iceberg::format::schema::{Member, Type};

/// `last_id` is the highest that the table has used. A field keeps the id that it has in `replaced`
/// if it keeps its name and type. As in Java, siblings get theirs before the fields below them.
pub fn new_members(
    fields: &[Field],
    replaced: &[Member],
    last_id: &mut i32,
) -> Result<Vec<Member>> {
    let mut members: Vec<Member> = Vec::new();
    let mut members_before = Vec::new();
    for field in fields {
        require_new_name(&members, &field.name)?;
        let kind = outer_type(field)?;
        let before =
            replaced.iter().find(|it| *it.name == *field.name && is_alike(&it.kind, &kind));
        *last_id += i32::from(before.is_none());
        let id = before.map_or(*last_id, |before| before.id);
        let doc = field.comment().map(str::to_owned);
        members.push(Member { doc, ..Member::new(id, &field.name, !field.nullable, kind) });
        members_before.push(before.map_or(&[][..], |before| before.kind.members()));
    }
    for ((member, field), before) in members.iter_mut().zip(fields).zip(members_before) {
        let part = |name: &str, data_type: &DataType| Field::new(name, data_type.clone());
        match &field.data_type {
            DataType::Struct(inner) => {
                member.kind = Type::Struct(new_members(inner, before, last_id)?)
            }
            DataType::Array(element) => {
                let inner = new_members(&[part("element", element)], before, last_id)?;
                member.kind.members_mut().clone_from_slice(&inner);
            }
            DataType::Map(key, value) => {
                let key = Field { nullable: false, ..part("key", key) };
                let inner = new_members(&[key, part("value", value)], before, last_id)?;
                member.kind.members_mut().clone_from_slice(&inner);
            }
            _ => {}
        }
    }
    Ok(members)
}

fn is_alike(a: &Type, b: &Type) -> bool {
    if a.is_nested() { std::mem::discriminant(a) == std::mem::discriminant(b) } else { a == b }
}

/// The members of a nested type are yet to be filled in.
pub fn outer_type(field: &Field) -> Result<Type> {
    let blank = || Member::new(0, "", false, Type::Unknown);
    Ok(match &field.data_type {
        DataType::Boolean => Type::Boolean,
        DataType::Byte | DataType::Short | DataType::Int => Type::Int,
        DataType::Long => Type::Long,
        DataType::Float => Type::Float,
        DataType::Double => Type::Double,
        DataType::Decimal { precision, scale } => {
            Type::Decimal { precision: *precision, scale: *scale }
        }
        string if string.collation().is_some_and(|it| it.is_binary()) => Type::String,
        DataType::Binary => Type::Binary,
        DataType::Variant => Type::Variant,
        DataType::Date => Type::Date,
        DataType::Time(..=6) => Type::Time,
        DataType::Timestamp => Type::Timestamp { has_zone: true, has_nanos: false },
        DataType::TimestampNtz => Type::Timestamp { has_zone: false, has_nanos: false },
        DataType::Struct(fields) if !fields.is_empty() => Type::Struct(Vec::new()),
        DataType::Array(_) => Type::List(blank().into()),
        DataType::Map(..) => Type::Map([blank(), blank()].into()),
        other => {
            let (name, data_type) = (&field.name, other.quoted());
            let message = format!("An Iceberg table cannot hold the {data_type} of `{name}`.");
            return Err(Error::new("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", message));
        }
    })
}

/// The JSON of a deeper schema could not be read back.
pub fn require_shallow(columns: &[Member]) -> Result<()> {
    const MOST_LEVELS: usize = 40;
    fn levels(member: &Member) -> usize {
        1 + member.kind.members().iter().map(levels).max().unwrap_or(0)
    }
    match columns.iter().find(|column| levels(column) > MOST_LEVELS) {
        Some(Member { name, .. }) => Err(Error::not_implemented(format!(
            "An Iceberg column of more than {MOST_LEVELS} levels, such as `{name}`,"
        ))),
        None => Ok(()),
    }
}

pub fn is_same_name(a: &str, b: &str) -> bool {
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}

pub fn require_new_name(siblings: &[Member], name: &str) -> Result<()> {
    if siblings.iter().any(|sibling| is_same_name(&sibling.name, name)) {
        let message = format!("The column `{name}` already exists.");
        return Err(Error::new("COLUMN_ALREADY_EXISTS", message).with_name("columnName", [name]));
    }
    Ok(())
}
