//! How the values of a SQL type correspond to those of Protobuf.

use firesteel_types::DataType;
use prost_reflect::{EnumDescriptor, FieldDescriptor, MessageDescriptor};

pub(super) struct Conversion {
    pub data_type: DataType,
    pub form: Form,
}

pub(super) enum Form {
    /// A number, a boolean, a string, bytes, or an enum as its number.
    Scalar,
    EnumName(EnumDescriptor),
    /// A timestamp or an interval, as seconds and nanoseconds.
    Time([FieldDescriptor; 2]),
    /// A scalar in a message of its own.
    Wrapper(Box<Member>),
    List(Box<Conversion>),
    /// With the key and the value of an entry.
    Map(Box<[Member; 2]>),
    Message(MessageDescriptor, Vec<Member>),
}

pub(super) struct Member {
    pub field: FieldDescriptor,
    pub conversion: Conversion,
}
