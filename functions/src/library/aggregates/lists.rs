//! All values of a group, as an array or joined into a string.

use std::cmp::Ordering;
use std::sync::Arc;

use bumpalo::Bump;
use firesteel_types::{DataType, Datum, Repr, Result, Value, compare_datums};

use super::positional::ignores_nulls;
use super::state;
use super::within_group::WithinGroup;
use crate::library::shorthands::array_of;
use crate::library::string::checked_length;
use crate::{AggregateOverload, AggregateState, Function, KeyOrder, Request};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["collect_list", "array_agg"])
            .doc("An array of the values, without NULLs unless RESPECT NULLS follows.")
            .example("collect_list(x) FROM VALUES (2), (NULL), (1), (2) AS t(x)", "[2, 1, 2]")
            .example("array_agg(x) RESPECT NULLS FROM VALUES ('a'), (NULL) AS t(x)", "[a, null]")
            .aggregate(1..=2, |call| {
                let element = call.type_of(0);
                let list_kind =
                    ListKind::Array { repr: element.repr(), keeps_nulls: respects_nulls(call)? };
                Ok(List::overload(call.own_types(), DataType::array(element.clone()), list_kind))
            }),
        Function::named(&["listagg", "string_agg"])
            .doc(
                "listagg(x[, separator]) [WITHIN GROUP (ORDER BY ...)]: the strings or binary \
                 values that are not NULL, joined.",
            )
            .example("listagg(x, '+') FROM VALUES ('b'), (NULL), ('a') AS t(x)", "b+a")
            .example(
                "listagg(DISTINCT x, ' ') WITHIN GROUP (ORDER BY x DESC) FROM VALUES (9), (10), \
                 (9) AS t(x)",
                "10 9",
            )
            .aggregate(1..=2, |call| {
                joined(call, WithinGroup { written: call.args.len(), orders: vec![] })
            }),
        Function::named(&["$listagg_within_group", "$string_agg_within_group"])
            .doc("`listagg` in the order of some keys.")
            .aggregate(2.., |call| joined(call, WithinGroup::of(call)?)),
    ]
}

pub(super) fn respects_nulls(call: &Request<'_>) -> Result<bool> {
    Ok(call.args.len() == 2 && !ignores_nulls(call)?)
}

fn joined(
    call: &Request<'_>,
    WithinGroup { written, orders }: WithinGroup,
) -> Result<AggregateOverload> {
    if !(1..=2).contains(&written) {
        return Err(Request { args: &call.args[..written], ..*call }.wrong_count("1 or 2"));
    }
    let (result, mut parameters) = (call.accept_string_or_binary(0)?, call.own_types());
    let mut separator = Value::Null;
    if written == 2 {
        separator = call.constant_as(1, call.accept_string_or_binary(1)?)?;
        if *call.type_of(1) != DataType::Null && call.accept_string_or_binary(1)? != result {
            return Err(call.mixed_types(parameters[..2].iter()));
        }
    }
    parameters[..written].fill(result.clone());
    let keys = parameters[written..].iter().cloned().zip(orders).collect();
    Ok(List::overload(parameters, result, ListKind::Joined { separator, first_key: written, keys }))
}

enum ListKind {
    Array { repr: Repr, keeps_nulls: bool },
    Joined { separator: Value, first_key: usize, keys: Vec<(DataType, KeyOrder)> },
}

#[derive(Clone)]
struct List {
    list_kind: Arc<ListKind>,
    /// Each value, followed by its keys.
    rows: Vec<u8>,
}

impl List {
    fn overload(
        parameters: Vec<DataType>,
        result: DataType,
        list_kind: ListKind,
    ) -> AggregateOverload {
        AggregateOverload::of(
            parameters,
            result,
            Self { list_kind: Arc::new(list_kind), rows: vec![] },
        )
    }
}

fn compare_keys(a: &[Datum<'_>], b: &[Datum<'_>], keys: &[(DataType, KeyOrder)]) -> Ordering {
    let mut orderings = a.iter().zip(b).zip(keys).map(|((a, b), (data_type, order))| {
        let ascending = compare_datums(*a, *b, data_type);
        let is_reversed =
            if a.is_null() || b.is_null() { !order.nulls_first } else { order.descending };
        if is_reversed { ascending.reverse() } else { ascending }
    });
    orderings.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
}

/// NULL if there are no `parts`. They may be very many, so they are copied only once.
fn join<'a, 'p, I: Iterator<Item = &'p [u8]>>(
    parts: impl Fn() -> I,
    separator: &[u8],
    arena: &'a Bump,
) -> Result<Datum<'a>> {
    let Some(length) = parts().map(<[u8]>::len).reduce(|a, b| a + separator.len() + b) else {
        return Ok(Datum::Null);
    };
    checked_length(length)?;
    let (joined, mut end) = (arena.alloc_slice_fill_copy(length, 0_u8), 0);
    for (position, part) in parts().enumerate() {
        for bytes in [if position == 0 { &[][..] } else { separator }, part] {
            joined[end..][..bytes.len()].copy_from_slice(bytes);
            end += bytes.len();
        }
    }
    Ok(Datum::Bytes(joined))
}

impl AggregateState for List {
    fn update(&mut self, args: &[Datum<'_>]) -> Result<()> {
        let keys = match &*self.list_kind {
            ListKind::Array { keeps_nulls: true, .. } => &[],
            _ if args[0].is_null() => return Ok(()),
            ListKind::Array { .. } => &[],
            ListKind::Joined { first_key, keys, .. } => &args[*first_key..][..keys.len()],
        };
        state::write(&mut self.rows, args[..1].iter().chain(keys).copied());
        Ok(())
    }

    fn merge(&mut self, serialized: &[u8]) -> Result<()> {
        self.rows.extend(serialized);
        Ok(())
    }

    fn serialize(&self, out: &mut Vec<u8>) {
        out.extend(&self.rows);
    }

    fn finish<'a>(&mut self, arena: &'a Bump) -> Result<Datum<'a>> {
        let (separator, keys) = match &*self.list_kind {
            ListKind::Array { repr, .. } => {
                return array_of(state::read(&self.rows), *repr, arena);
            }
            ListKind::Joined { separator, keys, .. } => (separator.datum().as_bytes(), keys),
        };
        if keys.is_empty() {
            return join(|| state::read(&self.rows).map(Datum::as_bytes), separator, arena);
        }
        let values: Vec<_> = state::read(&self.rows).collect();
        let mut rows: Vec<_> = values.chunks_exact(1 + keys.len()).collect();
        rows.sort_by(|a, b| compare_keys(&a[1..], &b[1..], keys));
        join(|| rows.iter().map(|row| row[0].as_bytes()), separator, arena)
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.rows.capacity()
    }
}
