//! From structs to messages.

use firesteel_types::{DataType, Datum, Error, Field, NameCase, Result, Sequence, with_stack};
use prost_reflect::prost::Message;
use prost_reflect::{
    DynamicMessage, EnumDescriptor, FieldDescriptor, Kind, MessageDescriptor, Value,
};

use super::conversion::{Conversion, Form, Member};
use super::descriptors::{Descriptors, Role, integer_bits};

/// Matches the parts of a SQL type with the fields of a message, by their names.
pub(super) struct Matching<'a> {
    pub descriptors: &'a Descriptors,
    pub name_case: NameCase,
}

impl Matching<'_> {
    pub fn members(&self, fields: &[Field], message: &MessageDescriptor) -> Result<Vec<Member>> {
        let member = |Field { name, data_type, .. }: &Field| {
            let named = |it: &FieldDescriptor| self.name_case.same(it.name(), name);
            let field = message.get_field_by_name(name).or_else(|| message.fields().find(named));
            let missing = || mismatch(format!("`{}` has no field `{name}`", message.full_name()));
            with_stack(|| self.member(data_type, field.ok_or_else(missing)?))
        };
        let members = fields.iter().map(member).collect::<Result<Vec<_>>>()?;
        let is_given = |field: &FieldDescriptor| members.iter().any(|it| it.field == *field);
        if let Some(field) = message.fields().find(|field| field.is_required() && !is_given(field))
        {
            return Err(mismatch(format!("the required `{}` has no value", field.full_name())));
        }
        Ok(members)
    }

    fn member(&self, data_type: &DataType, field: FieldDescriptor) -> Result<Member> {
        let role = field.kind().as_message().map(|message| self.descriptors.role_of(message));
        let form = match (data_type, role) {
            (DataType::Null, _) => Form::Scalar,
            (DataType::Map(key_type, value_type), Some(Role::MapEntry([key, value])))
                if field.is_list() =>
            {
                Form::Map(Box::new([self.member(key_type, key)?, self.member(value_type, value)?]))
            }
            (DataType::Array(item), _) if field.is_list() => {
                let form = self.single(item, &field)?;
                Form::List(Box::new(Conversion { data_type: DataType::clone(item), form }))
            }
            _ if field.is_list() => return Err(unfit(data_type, &field)),
            _ => self.single(data_type, &field)?,
        };
        Ok(Member { field, conversion: Conversion { data_type: data_type.clone(), form } })
    }

    /// For one value of the field, which may be repeated.
    fn single(&self, data_type: &DataType, field: &FieldDescriptor) -> Result<Form> {
        use DataType::*;
        Ok(match (data_type, field.kind()) {
            (Struct(fields), Kind::Message(message)) => {
                Form::Message(message.clone(), self.members(fields, &message)?)
            }
            (_, Kind::Message(message)) => match (data_type, self.descriptors.role_of(&message)) {
                (Timestamp, Role::Timestamp(parts))
                | (DayTimeInterval(..), Role::Duration(parts)) => Form::Time(parts),
                (_, Role::Wrapper(only)) => Form::Wrapper(Box::new(self.member(data_type, only)?)),
                _ => return Err(unfit(data_type, field)),
            },
            (String, Kind::Enum(names)) => Form::EnumName(names),
            (Byte | Short | Int | Date, _) if integer_bits(field) == Some(32) => Form::Scalar,
            (Long, _) if integer_bits(field) == Some(64) => Form::Scalar,
            (Null, _)
            | (Int, Kind::Enum(_))
            | (Long, Kind::Uint32)
            | (Decimal { scale: 0, .. }, Kind::Uint64)
            | (Boolean, Kind::Bool)
            | (Float, Kind::Float)
            | (Double, Kind::Double)
            | (String, Kind::String)
            | (Binary, Kind::Bytes) => Form::Scalar,
            _ => return Err(unfit(data_type, field)),
        })
    }
}

fn unfit(data_type: &DataType, field: &FieldDescriptor) -> Error {
    mismatch(format!("`{}` cannot hold {}", field.full_name(), data_type.quoted()))
}

fn mismatch(cause: String) -> Error {
    let message = format!("The struct does not fit the Protobuf message: {cause}.");
    Error::new("UNABLE_TO_CONVERT_TO_PROTOBUF_MESSAGE_TYPE", message)
}

pub(super) fn encode(
    row: Datum<'_>,
    of: &MessageDescriptor,
    members: &[Member],
) -> Result<Vec<u8>> {
    Ok(message(fields_of(row, members), of, members)?.encode_to_vec())
}

fn fields_of<'a>(row: Datum<'a>, members: &[Member]) -> impl Iterator<Item = Datum<'a>> {
    let fields = Sequence::new(row.as_bytes());
    members.iter().enumerate().map(move |(at, it)| fields.get(at, it.conversion.data_type.repr()))
}

fn message<'a>(
    values: impl IntoIterator<Item = Datum<'a>>,
    of: &MessageDescriptor,
    members: &[Member],
) -> Result<DynamicMessage> {
    let mut message = DynamicMessage::new(of.clone());
    for (given, Member { field, conversion }) in values.into_iter().zip(members) {
        let value = match given {
            Datum::Null if !field.is_required() => continue,
            Datum::Null if field.kind().as_message().is_none() => field.default_value(),
            _ => with_stack(|| value(given, conversion, field))?,
        };
        message.try_set_field(field, value).map_err(Error::internal)?;
    }
    Ok(message)
}

fn value(given: Datum<'_>, by: &Conversion, field: &FieldDescriptor) -> Result<Value> {
    if given.is_null() {
        return Err(mismatch(format!("`{}` cannot hold NULL", field.full_name())));
    }
    let items = || Sequence::new(given.as_bytes());
    Ok(match &by.form {
        Form::Scalar => scalar(given, &by.data_type, field)?,
        Form::EnumName(names) => {
            let name = given.as_str()?;
            let known = names.get_value_by_name(name).ok_or_else(|| not_in_enum(name, names))?;
            Value::EnumNumber(known.number())
        }
        Form::Time(parts) => {
            // The parts of a duration have one sign, and a timestamp's nanoseconds are not negative.
            let micros = given.as_i64();
            let (seconds, rest) = match by.data_type {
                DataType::Timestamp => (micros.div_euclid(1_000_000), micros.rem_euclid(1_000_000)),
                _ => (micros / 1_000_000, micros % 1_000_000),
            };
            let mut time = DynamicMessage::new(parts[0].parent_message().clone());
            for (part, number) in parts.iter().zip([seconds, rest * 1000]) {
                let number = scalar(number.into(), &DataType::Long, part)?;
                time.try_set_field(part, number).map_err(Error::internal)?;
            }
            Value::Message(time)
        }
        Form::Wrapper(only) => {
            let members = std::slice::from_ref(&**only);
            Value::Message(message([given], only.field.parent_message(), members)?)
        }
        Form::Message(of, members) => {
            Value::Message(message(fields_of(given, members), of, members)?)
        }
        Form::List(of) => {
            let items = items().iter(of.data_type.repr()).map(|item| value(item, of, field));
            Value::List(items.collect::<Result<_>>()?)
        }
        Form::Map(parts) => {
            let [key, value] = parts.each_ref().map(|part| part.conversion.data_type.repr());
            let entries = items().entries(key, value).map(|(key, value)| {
                message([key, value], parts[0].field.parent_message(), &parts[..])
                    .map(Value::Message)
            });
            Value::List(entries.collect::<Result<_>>()?)
        }
    })
}

/// A negative number keeps its bits in an unsigned field of its own width.
fn scalar(given: Datum<'_>, from: &DataType, field: &FieldDescriptor) -> Result<Value> {
    let (number, bits) = (given.as_i128(), integer_bits(field));
    let is_wider =
        bits.is_some_and(|bits| from.repr().width() * 8 > bits.into() || from.is_decimal());
    let is_unsigned =
        matches!(field.kind(), Kind::Uint32 | Kind::Fixed32 | Kind::Uint64 | Kind::Fixed64);
    if let Some(bits) = bits.filter(|_| is_wider) {
        let least = if is_unsigned { 0 } else { -1 << (bits - 1) };
        if !(least..least + (1 << bits)).contains(&number) {
            return Err(mismatch(format!("`{}` cannot hold {number}", field.full_name())));
        }
    }
    Ok(match field.kind() {
        Kind::Bool => Value::Bool(given.as_bool()),
        Kind::Float => Value::F32(given.as_f64() as f32),
        Kind::Double => Value::F64(given.as_f64()),
        Kind::String => Value::String(String::from_utf8_lossy(given.as_bytes()).into_owned()),
        Kind::Bytes => Value::Bytes(given.as_bytes().to_vec().into()),
        Kind::Enum(names) => match names.get_value(given.as_i32()) {
            Some(known) => Value::EnumNumber(known.number()),
            None => return Err(not_in_enum(number, &names)),
        },
        Kind::Uint32 | Kind::Fixed32 => Value::U32(number as u32),
        Kind::Uint64 | Kind::Fixed64 => Value::U64(number as u64),
        _ if bits == Some(32) => Value::I32(number as i32),
        _ => Value::I64(number as i64),
    })
}

fn not_in_enum(value: impl std::fmt::Display, names: &EnumDescriptor) -> Error {
    let message = format!("The enum `{}` has no value {value}.", names.full_name());
    Error::new("CANNOT_CONVERT_SQL_VALUE_TO_PROTOBUF_ENUM_TYPE", message)
}
