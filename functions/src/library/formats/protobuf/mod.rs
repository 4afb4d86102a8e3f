//! Reading and writing messages of Protocol Buffers.

mod conversion;
mod descriptors;
mod read;
mod write;

use firesteel_formats::options::Options;
use firesteel_types::{DataType, Datum, Error, Result};

use self::descriptors::Descriptors;
use self::read::{Reader, Typing};
use self::write::{Matching, encode};
use super::unsupported_mode;
use crate::typed::Output;
use crate::{Function, Nulls, Overload, Request};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["from_protobuf"])
            .doc(
                "from_protobuf(bytes, message, descriptors[, options]): the message as a struct. \
                 The descriptors are the bytes of a `FileDescriptorSet`.",
            )
            .example("from_protobuf(X'0807', 'M', X'0A130A016D220E0A014D12090A016E180120012805').n", "7")
            .scalar(2..=4, from_protobuf),
        Function::named(&["to_protobuf"])
            .doc("to_protobuf(struct, message, descriptors): the reverse of `from_protobuf`.")
            .example("hex(to_protobuf(struct(7 AS n), 'M', X'0A130A016D220E0A014D12090A016E180120012805'))", "0807")
            .scalar(2..=4, to_protobuf),
    ]
}

fn descriptors(call: &Request<'_>) -> Result<Descriptors> {
    call.require_strings([1])?;
    let name = call.given_constant(1)?.as_str()?;
    let refusal = match call.args.get(2).map(|arg| &arg.data_type) {
        Some(DataType::Binary) => {
            return Descriptors::new(call.given_constant(2)?.as_bytes(), name);
        }
        Some(DataType::String) if !call.constant(2)?.as_bytes().is_empty() => {
            "Reading Protobuf descriptors from a path is not implemented. Pass the bytes of the \
             file, as PySpark does."
        }
        _ => "A Protobuf class needs a JVM. Pass the descriptors of the message.",
    };
    Err(Error::new("NOT_IMPLEMENTED", refusal))
}

fn given_options(call: &Request<'_>) -> Result<Vec<(String, String)>> {
    let has_options = call.args.get(3).is_some_and(|it| it.data_type != DataType::Null);
    if has_options { call.options(3) } else { Ok(Vec::new()) }
}

fn from_protobuf(call: &Request<'_>) -> Result<Overload> {
    if !matches!(call.type_of(0), DataType::Binary | DataType::Null) {
        return Err(call.wrong_type(0, &DataType::Binary.quoted()));
    }
    let (descriptors, given) = (descriptors(call)?, given_options(call)?);
    let options = &Options::new(&given, &call.environment.settings);
    let mode = options.get("mode").unwrap_or("FAILFAST");
    if mode.eq_ignore_ascii_case("DROPMALFORMED") {
        return Err(unsupported_mode(call));
    }
    // Spark takes a mode that it does not know for PERMISSIVE.
    let is_permissive = !mode.eq_ignore_ascii_case("FAILFAST");
    let reader = Reader {
        conversion: Typing::new(&descriptors, options)?.of_struct(&descriptors.message)?,
        message: descriptors.message,
        emits_defaults: options.flag("emit.default.values")?.unwrap_or(false),
    };
    let (mut parameters, result) = (call.own_types(), reader.conversion.data_type.clone());
    parameters[0] = DataType::Binary;
    let overload = Overload::rows(parameters, result, move |args, arena| {
        let Datum::Bytes(bytes) = args[0] else { return Ok(Datum::Null) };
        reader.read(bytes, arena).or_else(|error| is_permissive.then_some(Datum::Null).ok_or(error))
    });
    Ok(overload.with_nulls(Nulls::Custom))
}

fn to_protobuf(call: &Request<'_>) -> Result<Overload> {
    let DataType::Struct(fields) = call.type_of(0) else {
        return Err(call.wrong_type(0, "a struct"));
    };
    let descriptors = &descriptors(call)?;
    // No option bears on writing, but they must be well formed.
    given_options(call)?;
    let matching = Matching { descriptors, name_case: call.environment.settings.name_case() };
    let members = matching.members(fields, &descriptors.message)?;
    let message = descriptors.message.clone();
    let overload = Overload::rows(call.own_types(), DataType::Binary, move |args, arena| {
        (!args[0].is_null()).then(|| encode(args[0], &message, &members)).transpose().write(arena)
    });
    Ok(overload.with_nulls(Nulls::Custom))
}
