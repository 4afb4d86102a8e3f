//! The one form of a value, in which equal values have equal bytes.

use bumpalo::Bump;
use firesteel_types::{
    DataType, Datum, Result, Sequence, SequenceBuilder, compare_datums, with_stack,
};

use crate::library::arithmetic::float::{Unary, normalized};
use crate::typed::Output;
use crate::{Function, Overload};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["$bytes"])
            .doc("The bytes in which a nested value is held.")
            .scalar(1, |call| Ok(Overload::unchanged(&call.args[0], DataType::Binary))),
        Function::named(&["$normalize"])
            .doc(
                "The value with one form for all zeros, one for all NaNs and its maps in the order \
                 of their keys, so that equal values have equal bytes.",
            )
            .scalar(1, |call| {
                let data_type = call.type_of(0).clone();
                if data_type.is_floating() {
                    return Ok(Unary::Normalize.bind(data_type));
                }
                if !has_several_forms(&data_type) {
                    return Ok(Overload::unchanged(&call.args[0], data_type));
                }
                let overload = Overload::rows(
                    vec![data_type.clone()],
                    data_type.clone(),
                    move |args, arena| normalize(args[0], &data_type, arena),
                );
                Ok(overload.infallible())
            }),
    ]
}

fn has_several_forms(data_type: &DataType) -> bool {
    data_type.contains(&|part| part.is_floating() || matches!(part, DataType::Map(..)))
}

pub(in crate::library) fn normalize<'a>(
    value: Datum<'a>,
    data_type: &DataType,
    arena: &'a Bump,
) -> Result<Datum<'a>> {
    match value {
        Datum::Float(float) => Ok(normalized(float).into()),
        Datum::Bytes(bytes) if has_several_forms(data_type) => {
            let (items, mut normal) = (Sequence::new(bytes), SequenceBuilder::default());
            let mut order: Vec<_> = (0..items.len()).collect();
            if let DataType::Map(key, _) = data_type {
                let key_at = |entry: &[usize; 2]| items.get(entry[0], key.repr());
                let entries = order.as_chunks_mut().0;
                entries.sort_by(|a, b| compare_datums(key_at(a), key_at(b), key));
            }
            for index in order {
                let item_type = data_type.item_type(index);
                let item = items.get(index, item_type.repr());
                normal.push(with_stack(|| normalize(item, item_type, arena))?, item_type.repr());
            }
            normal.finish().write(arena)
        }
        other => Ok(other),
    }
}
