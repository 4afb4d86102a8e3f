//! Takes a column apart into the levels and the values of its leaves.

use firesteel_formats::variant::Variant;
use firesteel_types::{ByteStrings, Column, DataType, Result, Values, variant};

use super::variants::ColumnShredding;

/// Those of some rows, down to one part of their column. Outside any list there are no repetitions.
#[derive(Clone)]
pub struct Levels {
    pub definitions: Vec<u8>,
    pub repetitions: Vec<u8>,
    /// The level of definition at which the part has a value.
    reached: u8,
    /// How many lists are around the part.
    lists: u8,
}

/// Is given each leaf in turn: its levels, its values without NULLs, and their type.
pub type TakeLeaf<'a> = &'a mut dyn FnMut(&Levels, Values, &DataType) -> Result<()>;

pub fn shred(
    column: &Column,
    data_type: &DataType,
    variants: &ColumnShredding,
    take: TakeLeaf,
) -> Result<()> {
    let levels =
        Levels { definitions: vec![0; column.len()], repetitions: vec![], reached: 0, lists: 0 };
    optional(levels, column, data_type, variants, take)
}

pub fn optional_leaf(
    levels: Levels,
    column: &Column,
    flat: &DataType,
    take: TakeLeaf,
) -> Result<()> {
    optional(levels, column, flat, &ColumnShredding::None, take)
}

/// `column` has a row wherever the `levels` have reached it.
fn optional(
    levels: Levels,
    column: &Column,
    data_type: &DataType,
    variants: &ColumnShredding,
    take: TakeLeaf,
) -> Result<()> {
    let Some(valid) = column.valid.as_ref().filter(|valid| valid.contains(&0)) else {
        return required(levels.within(&[]), column.values.clone(), data_type, variants, take);
    };
    let (mut rows, mut count) = (vec![0; valid.len()], 0);
    for (row, valid) in valid.iter().enumerate() {
        rows[count] = row as u32;
        count += usize::from(*valid != 0);
    }
    required(levels.within(valid), column.values.take(&rows[..count]), data_type, variants, take)
}

fn required(
    levels: Levels,
    values: Values,
    data_type: &DataType,
    variants: &ColumnShredding,
    take: TakeLeaf,
) -> Result<()> {
    match data_type {
        DataType::Struct(fields) => {
            let structs = Column::from(values);
            fields.iter().enumerate().try_for_each(|(at, field)| {
                let data_type = &field.data_type;
                optional(
                    levels.clone(),
                    &structs.field(at, data_type.repr()),
                    data_type,
                    variants.field(at),
                    take,
                )
            })
        }
        DataType::Array(element) => {
            let list = Column::from(values).list(data_type)?.dense();
            optional(
                levels.of_items(list.lengths().collect()),
                &list.items()[0],
                element,
                variants,
                take,
            )
        }
        DataType::Map(key, value) => {
            let list = Column::from(values).list(data_type)?.dense();
            let levels = levels.of_items(list.lengths().collect());
            required(levels.clone(), list.items()[0].values.clone(), key, variants, take)?;
            optional(levels, &list.items()[1], value, variants, take)
        }
        DataType::Variant => {
            let [metadata, value] = parts_of_variants(values.packed())?;
            take(&levels, Values::Bytes(metadata), &DataType::Binary)?;
            let ColumnShredding::Variant(shredding) = variants else {
                return take(&levels, Values::Bytes(value), &DataType::Binary);
            };
            let whole = values.packed().iter().map(|bytes| Variant::new(bytes).map(Some));
            shredding.shred(&levels, &whole.collect::<Result<Vec<_>>>()?, take)
        }
        flat => take(&levels, values, flat),
    }
}

/// Their metadata and their values, without a copy.
fn parts_of_variants(variants: &ByteStrings) -> Result<[ByteStrings; 2]> {
    let mut middles = Vec::with_capacity(variants.len());
    for (bytes, start) in variants.iter().zip(variants.starts()) {
        middles.push(start + variant::split(bytes)?.0.len() as u32);
    }
    let between = |starts: &[u32], ends: &[u32]| {
        ByteStrings::new(starts.to_vec().into(), ends.to_vec().into(), variants.data().clone())
    };
    Ok([between(variants.starts(), &middles), between(&middles, variants.ends())])
}

impl Levels {
    /// Those of an optional part, which is there where `valid` is not 0; or everywhere, if that is empty.
    pub fn within(mut self, valid: &[i8]) -> Self {
        let reached = self.reached;
        self.reached += 1;
        let Some(last) = valid.len().checked_sub(1) else {
            self.definitions.iter_mut().for_each(|level| *level += u8::from(*level == reached));
            return self;
        };
        let mut row = 0;
        for level in &mut self.definitions {
            let has_row = *level == reached;
            *level += u8::from(has_row & (valid[row.min(last)] != 0));
            row += usize::from(has_row);
        }
        self
    }

    /// A list has a level for each item, or one if it has none.
    pub fn of_items(mut self, mut lengths: Vec<u32>) -> Self {
        let added: usize = lengths.iter().map(|length| length.saturating_sub(1) as usize).sum();
        let (count, reached, lists) =
            (self.definitions.len() + added, self.reached + 1, self.lists + 1);
        let (mut definitions, mut repetitions) = (vec![reached; count], vec![lists; count]);
        self.repetitions.resize(self.definitions.len(), 0);
        lengths.push(0);
        let (mut list, mut at) = (0, 0);
        for (definition, repetition) in self.definitions.iter().zip(&self.repetitions) {
            let has_list = *definition == self.reached;
            let length = lengths[list] as usize * usize::from(has_list);
            (definitions[at], repetitions[at]) = (definition + u8::from(length > 0), *repetition);
            list += usize::from(has_list);
            at += length.max(1);
        }
        Self { definitions, repetitions, reached, lists }
    }
}
