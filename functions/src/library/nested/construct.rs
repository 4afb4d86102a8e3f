//! Making arrays, maps and structs.

use bumpalo::Bump;
use firesteel_types::settings::MAP_KEY_POLICY;
use firesteel_types::{
    Column, DataType, Datum, Error, Field, List, Result, SequenceBuilder, Values,
};
use rustc_hash::FxHashMap;

use super::items::Key;
use super::normal::normalize;
use crate::cast::to_text;
use crate::collation::require_comparable_strings;
use crate::typed::Output;
use crate::{Environment, Function, Nulls, Overload, Request};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["array"])
            .doc("An array of the arguments.")
            .example("array(1, 2.5, NULL)", "[1.0, 2.5, null]")
            .scalar(0.., |call| {
                let element = call.common_type(0..call.args.len())?;
                Ok(of_items(vec![element.clone(); call.args.len()], DataType::array(element), 1))
            }),
        Function::named(&["struct"])
            .doc("A struct of the arguments.")
            .example("struct(1, 'a')", "{1, a}")
            .scalar(0.., |call| {
                let field = |index: usize| {
                    Field::new(format!("col{}", index + 1), call.type_of(index).clone())
                };
                Ok(of_items(
                    call.own_types(),
                    DataType::Struct((0..call.args.len()).map(field).collect()),
                    1,
                ))
            }),
        Function::named(&["named_struct"])
            .doc("named_struct(name, value, ...): a struct with these fields.")
            .example("named_struct('x', 1, 'y', 2).y", "2")
            .scalar(0.., named_struct),
        Function::named(&["map"])
            .doc(
                "map(key, value, ...): a map with these entries, whose keys must differ and not \
                 be NULL.",
            )
            .example("map('a', 1, 'b', 2)", "{a -> 1, b -> 2}")
            .scalar(0.., map),
    ]
}

/// The sequence of the last argument of each `group`.
fn of_items(parameters: Vec<DataType>, result: DataType, group: usize) -> Overload {
    let data_type = result.clone();
    let overload = Overload::rows(parameters, result.clone(), move |args, arena| {
        let mut items = SequenceBuilder::default();
        for (index, group) in args.chunks_exact(group).enumerate() {
            items.push(group[group.len() - 1], result.item_type(index).repr());
        }
        items.finish().write(arena)
    });
    overload.infallible().with_nulls(Nulls::Never).with_batch(move |args| {
        let items = Vec::from_iter(args.iter().skip(group - 1).step_by(group).cloned());
        let values = match data_type {
            DataType::Struct(_) => Values::of_fields(items, args[0].len(), &data_type),
            _ => arrays_of(&items, &data_type),
        };
        values.ok().map(Column::from)
    })
}

/// For each row, an array with the value of each of `columns`.
fn arrays_of(columns: &[Column], data_type: &DataType) -> Result<Values> {
    let (rows, width) = (columns[0].len() as u32, columns.len() as u32);
    let positions = (0..rows).flat_map(|row| (0..width).map(move |at| at * rows + row));
    let elements = Column::concat(columns, data_type.item_type(0).repr())?;
    let elements = elements.take(&Vec::from_iter(positions));
    let offsets = Vec::from_iter((0..=rows).map(|row| row * width));
    Values::of_list(List::from_offsets(offsets, vec![elements]), data_type)
}

/// The positions of the first arguments of the pairs.
fn pairs(call: &Request<'_>) -> Result<impl Iterator<Item = usize> + Clone + use<>> {
    let count = call.args.len();
    if count.is_multiple_of(2) { Ok((0..count).step_by(2)) } else { Err(call.wrong_count("even")) }
}

fn named_struct(call: &Request<'_>) -> Result<Overload> {
    let field = |index: usize| match (call.type_of(index), call.constant(index)) {
        (DataType::String | DataType::DeclaredString(_), Ok(name @ Datum::Bytes(_))) => {
            Ok(Field::new(name.as_str()?, call.type_of(index + 1).clone()))
        }
        _ => {
            let message =
                format!("Argument {} of `named_struct` must be a constant name.", index + 1);
            Err(Error::new(
                "DATATYPE_MISMATCH.CREATE_NAMED_STRUCT_WITHOUT_FOLDABLE_STRING",
                message,
            ))
        }
    };
    let fields = pairs(call)?.map(field).collect::<Result<_>>()?;
    Ok(of_items(call.own_types(), DataType::Struct(fields), 2))
}

fn map(call: &Request<'_>) -> Result<Overload> {
    let key = call.common_type(pairs(call)?)?;
    let value = call.common_type(pairs(call)?.map(|index| index + 1))?;
    let maker = MapMaker::new(call, &key, &value)?;
    let parameters = [key, value].into_iter().cycle().take(call.args.len()).collect();
    let overload = Overload::rows(parameters, maker.map_type(), move |args, arena| {
        maker.make(args.chunks_exact(2).map(|pair| (pair[0], pair[1])), arena)
    });
    Ok(overload.with_nulls(Nulls::Never))
}

/// Makes maps of one type from keys that have to be checked.
pub(in crate::library) struct MapMaker {
    pub key: DataType,
    pub value: DataType,
    last_key_wins: bool,
    environment: Environment,
}

impl MapMaker {
    pub fn new(call: &Request<'_>, key: &DataType, value: &DataType) -> Result<Self> {
        if key.contains(&|part| matches!(part, DataType::Map(..) | DataType::Variant)) {
            let message = format!(
                "The key of a map cannot hold a map or a variant, as {} does.",
                key.quoted()
            );
            return Err(Error::new("DATATYPE_MISMATCH.INVALID_MAP_KEY_TYPE", message));
        }
        require_comparable_strings(key)?;
        Ok(Self {
            key: key.clone(),
            value: value.clone(),
            last_key_wins: call.setting(MAP_KEY_POLICY) == "LAST_WIN",
            environment: call.environment.clone(),
        })
    }

    pub fn map_type(&self) -> DataType {
        DataType::map(self.key.clone(), self.value.clone())
    }

    /// A key that is NULL is an error, and so is one that occurs twice unless the last wins.
    pub fn make<'a>(
        &self,
        entries: impl IntoIterator<Item = (Datum<'a>, Datum<'a>)>,
        arena: &'a Bump,
    ) -> Result<Datum<'a>> {
        let (mut positions, mut distinct) = (FxHashMap::default(), Vec::new());
        for (key, value) in entries {
            if key.is_null() {
                return Err(Error::new("NULL_MAP_KEY", "The key of a map cannot be NULL."));
            }
            let key = normalize(key, &self.key, arena)?;
            let at = *positions.entry(Key::of(key, &self.key, arena)?).or_insert(distinct.len());
            if at == distinct.len() {
                distinct.push((key, value));
            } else if self.last_key_wins {
                distinct[at].1 = value;
            } else {
                let key = to_text(key, &self.key, &self.environment);
                let message = format!("The key {key} occurs twice in a map.");
                return Err(Error::new("DUPLICATED_MAP_KEY", message).with("key", key));
            }
        }
        let mut items = SequenceBuilder::default();
        for (key, value) in distinct {
            items.push(key, self.key.repr());
            items.push(value, self.value.repr());
        }
        items.finish().write(arena)
    }
}
