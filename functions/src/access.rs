//! The ways to read a nested value that both back ends do on its columns, without packing it.

use firesteel_types::{Column, DataType, Integer, List, Values, match_ints};

use crate::compare::same_bytes;

/// What a function reads of its first argument. Any second one says which item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// The field of a struct at this position.
    Field(usize),
    /// An array of that field of each struct in an array.
    FieldOfEach(usize),
    /// An array of a map's keys for 0, or of its values for 1.
    Side(usize),
    /// The number of elements or entries.
    Size { of_null: Option<i32> },
    /// The element at a position from 0, or that side of the entry there.
    Item { side: usize, if_missing: Missing },
    /// The element at a position from 1, or back from -1. The position 0 is an error.
    ItemFromOne { if_missing: Missing },
    /// The value of a map at a key, which equals a stored one exactly if their bits do.
    ValueAtKey,
}

/// What a position outside an array gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    Null,
    Error,
}

impl Access {
    pub(crate) fn of_columns(
        self,
        args: &[Column],
        source: &DataType,
        result: &DataType,
    ) -> Option<Column> {
        let nested = &args[0];
        let array_of = |list: &List, elements: Column| {
            Values::of_list(list.over(vec![elements]), result).ok().map(Column::from)
        };
        match self {
            Self::Field(index) => Some(nested.field(index, result.repr())),
            Self::FieldOfEach(index) => {
                let list = nested.values.as_list()?.dense();
                array_of(&list, list.items()[0].field(index, result.item_type(0).repr()))
            }
            Self::Side(side) => {
                let list = nested.values.as_list()?;
                array_of(list, list.items()[side].clone())
            }
            Self::Size { of_null } => {
                let mut sizes =
                    Vec::from_iter(nested.lengths(source).into_iter().map(|it| it as i32));
                if let (Some(of_null @ ..0), Some(valid)) = (of_null, &nested.valid) {
                    let nulls =
                        sizes.iter_mut().zip(valid.iter()).filter(|(_, valid)| **valid == 0);
                    nulls.for_each(|(size, _)| *size = of_null);
                }
                Some(sizes.into())
            }
            Self::Item { side, if_missing } => {
                items(args, side, if_missing, |index, _| Some(index))
            }
            Self::ItemFromOne { if_missing } => {
                items(args, 0, if_missing, |position, length| match position {
                    0 => None,
                    1.. => Some(position - 1),
                    _ => Some(length + position),
                })
            }
            Self::ValueAtKey => {
                let list = nested.values.as_list()?;
                Some(list.items()[1].pick(positions_of(list, &args[1])?.into_iter()))
            }
        }
    }
}

/// `index` gets a row's second argument and length, and gives `None` for an error.
fn items(
    args: &[Column],
    side: usize,
    if_missing: Missing,
    index: impl Fn(i64, i64) -> Option<i64>,
) -> Option<Column> {
    let (list, wanted, mut fails) =
        (args[0].values.as_list()?, args[1].values.to_ints::<i64>(), false);
    let positions = list.ranges().zip(wanted.iter()).enumerate().map(|(row, (range, wanted))| {
        let index = index(*wanted, range.len() as i64);
        let found = index.filter(|index| (*index as u64) < range.len() as u64);
        if found.is_none() && (index.is_none() || if_missing == Missing::Error) {
            fails |= !args[0].is_null(row) && !args[1].is_null(row);
        }
        found.map(|index| range.start + index as u32)
    });
    let found = list.items()[side].pick(positions);
    (!fails).then_some(found)
}

/// For each row, the first of its items that has the bits of `wanted` in that row and is not NULL.
pub(crate) fn positions_of(list: &List, wanted: &Column) -> Option<Vec<Option<u32>>> {
    fn search(list: &List, is_wanted: impl Fn(usize, usize) -> bool) -> Vec<Option<u32>> {
        let items = &list.items()[0];
        let is_found = |row, at: &u32| is_wanted(row, *at as usize) && !items.is_null(*at as usize);
        list.ranges()
            .enumerate()
            .map(|(row, mut range)| range.find(|at| is_found(row, at)))
            .collect()
    }
    Some(match (&list.items()[0].values, &wanted.values) {
        (Values::Bytes(items), Values::Bytes(wanted)) => {
            search(list, |row, at| same_bytes(items.get(at), wanted.get(row)))
        }
        (items, wanted) => {
            let wanted = match_ints!(wanted, _ints => wanted.to_ints::<i128>(), _ => return None);
            match_ints!(items,
                items => search(list, |row, at| items[at].widen() == wanted[row]),
                _ => return None)
        }
    })
}

/// Whether two values of this type are equal exactly if their bits are.
pub(crate) fn compares_by_bits(data_type: &DataType) -> bool {
    let is_collated = data_type.non_binary_collation().is_some();
    !data_type.is_floating()
        && !data_type.is_nested()
        && *data_type != DataType::Null
        && !is_collated
}
