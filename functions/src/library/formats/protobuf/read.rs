//! From messages to structs.

use firesteel_formats::options::{Options, invalid};
use firesteel_types::{
    DataType, Datum, DayTimeField, Error, Field, Result, SequenceBuilder, with_stack,
};
use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, Value};
use rustc_hash::FxHashMap;

use super::conversion::{Conversion, Form, Member};
use super::descriptors::{Descriptors, Role, integer_bits};
use crate::Bump;
use crate::library::shorthands::{array_of, copy_into};
use crate::typed::Output;

const DEPTH_OPTION: &str = "recursive.fields.max.depth";
const MOST_DEPTH: usize = 10;
/// The fields of recursive messages multiply at each level.
const MOST_FIELDS: usize = 100_000;

/// Finds the SQL type of a message.
pub(super) struct Typing<'a> {
    descriptors: &'a Descriptors,
    /// How often a message may stand within itself, counting the outermost.
    most_depth: Option<usize>,
    enums_as_ints: bool,
    widens_unsigned: bool,
    unwraps: bool,
    keeps_empty_messages: bool,
    enclosing: Vec<MessageDescriptor>,
    field_count: usize,
}

impl<'a> Typing<'a> {
    pub fn new(descriptors: &'a Descriptors, options: &Options) -> Result<Self> {
        options.require_defaults(&[("convert.any.fields.to.json", "false")])?;
        let flag = |name| options.flag(name).map(|given| given.unwrap_or(false));
        let depth = options.get(DEPTH_OPTION).unwrap_or("-1");
        let depth = depth.parse::<i32>().map_err(|_| invalid(DEPTH_OPTION, depth, "a number"))?;
        Ok(Self {
            descriptors,
            most_depth: Some(depth as usize).filter(|depth| (1..=MOST_DEPTH).contains(depth)),
            enums_as_ints: flag("enums.as.ints")?,
            widens_unsigned: flag("upcast.unsigned.ints")?,
            unwraps: flag("unwrap.primitive.wrapper.types")?,
            keeps_empty_messages: flag("retain.empty.message.types")?,
            enclosing: Vec::new(),
            field_count: 0,
        })
    }

    pub fn of_struct(&mut self, message: &MessageDescriptor) -> Result<Conversion> {
        self.enclosing.push(message.clone());
        let members =
            message.fields().map(|field| self.member(field)).filter_map(Result::transpose);
        let members = members.collect::<Result<Vec<_>>>()?;
        self.enclosing.pop();
        let field = |it: &Member| Field::new(it.field.name(), it.conversion.data_type.clone());
        let mut fields = Vec::from_iter(members.iter().map(field));
        if fields.is_empty() && self.keeps_empty_messages {
            fields.push(Field::new("__dummy_field_in_empty_struct", DataType::String));
        }
        let data_type = DataType::Struct(fields.into());
        Ok(Conversion { data_type, form: Form::Message(message.clone(), members) })
    }

    /// `None` for a field that is left out.
    fn member(&mut self, field: FieldDescriptor) -> Result<Option<Member>> {
        self.field_count += 1;
        if self.field_count > MOST_FIELDS {
            return Err(recursion_error(format!("The type has more than {MOST_FIELDS} fields.")));
        }
        let single = match field.kind() {
            Kind::Message(message) => with_stack(|| self.of_message(&message))?,
            _ => Some(self.of_scalar(&field)),
        };
        let conversion = single.map(|single| match single.form {
            Form::Map(_) => single,
            _ if field.is_list() => {
                let data_type = DataType::array(single.data_type.clone());
                Conversion { data_type, form: Form::List(Box::new(single)) }
            }
            _ => single,
        });
        Ok(conversion.map(|conversion| Member { field, conversion }))
    }

    fn of_scalar(&self, field: &FieldDescriptor) -> Conversion {
        let data_type = match field.kind() {
            Kind::Enum(names) if !self.enums_as_ints => {
                return Conversion { data_type: DataType::String, form: Form::EnumName(names) };
            }
            Kind::Uint32 if self.widens_unsigned => DataType::Long,
            Kind::Uint64 if self.widens_unsigned => DataType::decimal(20, 0),
            Kind::Bool => DataType::Boolean,
            Kind::Float => DataType::Float,
            Kind::Double => DataType::Double,
            Kind::String => DataType::String,
            Kind::Bytes => DataType::Binary,
            _ if integer_bits(field) == Some(64) => DataType::Long,
            _ => DataType::Int,
        };
        Conversion { data_type, form: Form::Scalar }
    }

    fn of_message(&mut self, message: &MessageDescriptor) -> Result<Option<Conversion>> {
        let (data_type, form) = match self.descriptors.role_of(message) {
            Role::Timestamp(parts) => (DataType::Timestamp, Form::Time(parts)),
            Role::Duration(parts) => {
                let interval = DataType::DayTimeInterval(DayTimeField::Day, DayTimeField::Second);
                (interval, Form::Time(parts))
            }
            Role::Wrapper(field) if self.unwraps => {
                let conversion = self.of_scalar(&field);
                let data_type = conversion.data_type.clone();
                (data_type, Form::Wrapper(Box::new(Member { field, conversion })))
            }
            Role::MapEntry([key, value]) => {
                let key = Member { conversion: self.of_scalar(&key), field: key };
                let Some(value) = self.member(value)? else { return Ok(None) };
                let types = [&key, &value].map(|part| part.conversion.data_type.clone());
                let [key_type, value_type] = types;
                (DataType::map(key_type, value_type), Form::Map(Box::new([key, value])))
            }
            Role::Wrapper(_) | Role::Plain => return self.of_nested_struct(message),
        };
        Ok(Some(Conversion { data_type, form }))
    }

    fn of_nested_struct(&mut self, message: &MessageDescriptor) -> Result<Option<Conversion>> {
        let depth = self.enclosing.iter().filter(|outer| *outer == message).count();
        match self.most_depth {
            None if depth > 0 => {
                Err(recursion_error(format!("`{}` holds itself.", message.full_name())))
            }
            Some(most) if depth >= most => Ok(None),
            _ => {
                let has_fields = |it: &Conversion| it.data_type != DataType::Struct([].into());
                Ok(Some(self.of_struct(message)?).filter(has_fields))
            }
        }
    }
}

fn recursion_error(cause: String) -> Error {
    let message = format!("{cause} Set {DEPTH_OPTION} to a depth from 1 to {MOST_DEPTH}.");
    Error::new("RECURSIVE_PROTOBUF_SCHEMA", message)
}

pub(super) struct Reader {
    pub message: MessageDescriptor,
    pub conversion: Conversion,
    /// Whether a field of proto3 that is not there is its default, and not NULL.
    pub emits_defaults: bool,
}

impl Reader {
    pub fn read<'a>(&self, bytes: &[u8], arena: &'a Bump) -> Result<Datum<'a>> {
        let message = DynamicMessage::decode(self.message.clone(), bytes).map_err(malformed)?;
        self.value(&Value::Message(message), &self.conversion, arena)
    }

    fn member<'a>(
        &self,
        of: &DynamicMessage,
        member: &Member,
        arena: &'a Bump,
    ) -> Result<Datum<'a>> {
        let field = &member.field;
        let is_there = of.has_field(field);
        if field.is_required() && !is_there {
            return Err(malformed(format!("the required field `{}` is missing", field.name())));
        }
        let has_value = is_there
            || field.is_list()
            || field.field_descriptor_proto().default_value.is_some()
            || self.emits_defaults && !field.supports_presence();
        match has_value {
            true => with_stack(|| self.value(&of.get_field(field), &member.conversion, arena)),
            false => Ok(Datum::Null),
        }
    }

    fn value<'a>(&self, value: &Value, by: &Conversion, arena: &'a Bump) -> Result<Datum<'a>> {
        match (value, &by.form) {
            (Value::EnumNumber(number), Form::EnumName(names)) => match names.get_value(*number) {
                Some(known) => known.name().to_owned().write(arena),
                None => format!("UNKNOWN_ENUM_VALUE_{}_{number}", names.name()).write(arena),
            },
            (Value::Message(time), Form::Time(parts)) => {
                let part = |field| scalar(&time.get_field(field), &DataType::Long).as_i128();
                let micros = i64::try_from(part(&parts[0]) * 1_000_000 + part(&parts[1]) / 1000);
                micros.map(Datum::from).map_err(|_| malformed("a time is out of range"))
            }
            (Value::Message(wrapper), Form::Wrapper(only)) => self.member(wrapper, only, arena),
            (Value::Message(message), Form::Message(_, members)) => {
                let mut fields = SequenceBuilder::default();
                for member in members {
                    let repr = member.conversion.data_type.repr();
                    fields.push(self.member(message, member, arena)?, repr);
                }
                // The dummy field of an empty message.
                if members.is_empty() && by.data_type != DataType::Struct([].into()) {
                    fields.push_raw(None);
                }
                fields.finish().write(arena)
            }
            (Value::List(items), Form::List(of)) => {
                let items = items.iter().map(|item| self.value(item, of, arena));
                array_of(items.collect::<Result<Vec<_>>>()?, of.data_type.repr(), arena)
            }
            (Value::List(entries), Form::Map(parts)) => self.map(entries, parts, arena),
            (_, Form::Map(_)) => Err(malformed("a map's entry stands alone")),
            _ => Ok(copy_into(scalar(value, &by.data_type), arena)),
        }
    }

    /// Of several entries with one key, the last counts.
    fn map<'a>(
        &self,
        entries: &[Value],
        parts: &[Member; 2],
        arena: &'a Bump,
    ) -> Result<Datum<'a>> {
        let (mut pairs, mut positions) = (Vec::new(), FxHashMap::default());
        for entry in entries.iter().filter_map(Value::as_message) {
            let part = |it: &Member| self.value(&entry.get_field(&it.field), &it.conversion, arena);
            let pair = [part(&parts[0])?, part(&parts[1])?];
            match *positions.entry(pair[0].to_value()).or_insert(pairs.len()) {
                new if new == pairs.len() => pairs.push(pair),
                earlier => pairs[earlier] = pair,
            }
        }
        let mut map = SequenceBuilder::default();
        for (value, part) in pairs.iter().flat_map(|pair| pair.iter().zip(parts)) {
            map.push(*value, part.conversion.data_type.repr());
        }
        map.finish().write(arena)
    }
}

/// An unsigned number keeps its bits in a signed type of its own width.
fn scalar<'a>(value: &'a Value, to: &DataType) -> Datum<'a> {
    match value {
        Value::Bool(truth) => (*truth).into(),
        Value::I32(number) | Value::EnumNumber(number) => (*number).into(),
        Value::I64(number) => (*number).into(),
        Value::U32(number) if *to == DataType::Int => (*number as i32).into(),
        Value::U32(number) => i64::from(*number).into(),
        Value::U64(number) if *to == DataType::Long => (*number as i64).into(),
        Value::U64(number) => i128::from(*number).into(),
        Value::F32(number) => (*number).into(),
        Value::F64(number) => (*number).into(),
        Value::String(text) => text.as_str().into(),
        Value::Bytes(bytes) => Datum::Bytes(bytes),
        Value::Message(_) | Value::List(_) | Value::Map(_) => Datum::Null,
    }
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    let message =
        format!("A Protobuf message is malformed: {cause}. The mode PERMISSIVE gives NULL.");
    Error::new("MALFORMED_PROTOBUF_MESSAGE", message)
}
