//! Finds a message among the descriptors that `protoc --descriptor_set_out` writes.

use firesteel_types::{Error, Result};
use prost_reflect::prost::Message;
use prost_reflect::prost_types::{DescriptorProto, FileDescriptorSet};
use prost_reflect::{DescriptorPool, FieldDescriptor, MessageDescriptor};
use rustc_hash::FxHashSet;

pub(super) struct Descriptors {
    pub message: MessageDescriptor,
    /// The full names of the messages that are the entries of maps.
    map_entries: FxHashSet<String>,
}

/// What a message stands for, beyond its fields.
pub(super) enum Role {
    /// With its seconds and its nanoseconds.
    Timestamp([FieldDescriptor; 2]),
    Duration([FieldDescriptor; 2]),
    /// With its key and its value.
    MapEntry([FieldDescriptor; 2]),
    /// Such as `google.protobuf.Int32Value`, with its one field.
    Wrapper(FieldDescriptor),
    Plain,
}

const WRAPPERS: [&str; 9] =
    ["Bool", "Bytes", "Double", "Float", "Int32", "Int64", "String", "UInt32", "UInt64"];

impl Descriptors {
    /// A message that is not nested may be named without its package.
    pub fn new(bytes: &[u8], name: &str) -> Result<Self> {
        let mut set = FileDescriptorSet::decode(bytes).map_err(unreadable)?;
        let mut map_entries = FxHashSet::default();
        let files: FxHashSet<_> = set.file.iter().map(|file| file.name().to_owned()).collect();
        for file in &mut set.file {
            if !matches!(file.syntax(), "" | "proto2" | "proto3") {
                return Err(Error::not_implemented(format!("Protobuf's syntax {}", file.syntax())));
            }
            if let Some(missing) = file.dependency.iter().find(|it| !files.contains(*it)) {
                let message = format!("The descriptors lack {missing}. Use --include_imports.");
                return Err(Error::new("PROTOBUF_DEPENDENCY_NOT_FOUND", message));
            }
            let package = file.package().to_owned();
            make_maps_lists(&mut file.message_type, &package, &mut map_entries);
        }
        let pool = DescriptorPool::from_file_descriptor_set(set).map_err(unreadable)?;
        let is_named = |it: &MessageDescriptor| it.name() == name && it.parent_message().is_none();
        let message = pool.get_message_by_name(name).or_else(|| pool.all_messages().find(is_named));
        let message = message.ok_or_else(|| {
            let message = format!("The descriptors have no message `{name}`.");
            Error::new("PROTOBUF_MESSAGE_NOT_FOUND", message)
        })?;
        Ok(Self { message, map_entries })
    }

    pub fn role_of(&self, message: &MessageDescriptor) -> Role {
        let fields = Vec::from_iter(message.fields());
        let is_time = |[seconds, nanos]: &[FieldDescriptor; 2]| {
            let is_number = |it: &FieldDescriptor| integer_bits(it).is_some() && !it.is_list();
            (seconds.name(), nanos.name()) == ("seconds", "nanos")
                && is_number(seconds)
                && is_number(nanos)
        };
        let wrapped = message.full_name().strip_prefix("google.protobuf.");
        let wrapped = wrapped.and_then(|name| name.strip_suffix("Value"));
        match (<[_; 2]>::try_from(fields), message.name()) {
            (Ok(parts), _) if self.map_entries.contains(message.full_name()) => {
                Role::MapEntry(parts)
            }
            (Ok(parts), "Timestamp") if is_time(&parts) => Role::Timestamp(parts),
            (Ok(parts), "Duration") if is_time(&parts) => Role::Duration(parts),
            (Err(fields), _) if wrapped.is_some_and(|name| WRAPPERS.contains(&name)) => {
                match &fields[..] {
                    [only] if only.kind().as_message().is_none() => Role::Wrapper(only.clone()),
                    _ => Role::Plain,
                }
            }
            _ => Role::Plain,
        }
    }
}

/// The width of a field that is an integer.
pub(super) fn integer_bits(field: &FieldDescriptor) -> Option<u8> {
    use prost_reflect::Kind::*;
    match field.kind() {
        Int32 | Uint32 | Sint32 | Fixed32 | Sfixed32 => Some(32),
        Int64 | Uint64 | Sint64 | Fixed64 | Sfixed64 => Some(64),
        _ => None,
    }
}

/// A map is encoded as a list of entries. The library would hold it in a hash table, whose order
/// changes from run to run, so it is told of the list alone.
fn make_maps_lists(messages: &mut [DescriptorProto], scope: &str, entries: &mut FxHashSet<String>) {
    for message in messages {
        let name = format!("{scope}.{}", message.name()).trim_start_matches('.').to_owned();
        make_maps_lists(&mut message.nested_type, &name, entries);
        if message.options.as_mut().and_then(|options| options.map_entry.take()) == Some(true) {
            entries.insert(name);
        }
    }
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    let message = format!("The bytes are no valid set of Protobuf descriptors: {cause}.");
    Error::new("CANNOT_PARSE_PROTOBUF_DESCRIPTOR", message)
}
