//! Follows the steps that a schema has been resolved into, and adds each value to its column.

use firesteel_types::{Column, DataType, Error, Field, Result};

use super::binary::{Input, cut_short};
use super::builder::Builder;
use super::leaf::Leaf;
use super::resolve::{Resolver, bytes_of_null};
use super::schema::{NodeId, Schema};
use super::skip::skip;
use super::{ReadOptions, Rebase, malformed};

/// A few bytes can stand for a vast value: NULL structs, long symbols, or items that take no bytes.
const MOST_VALUE_BYTES: u64 = 1 << 30;
/// Items that take no bytes are counted as this large, which allows a million in one value.
pub(super) const EMPTY_ITEM_BYTES: u64 = 1 << 10;
const FULL_BATCH_BYTES: u64 = 4 << 20;

/// What is done with one value.
pub(super) enum Step {
    Leaf(Leaf),
    Null,
    Union(Vec<Step>),
    Struct(Vec<PartStep>),
    /// An array or a map, with about how much memory an item takes beside its own bytes.
    List {
        item: Vec<PartStep>,
        item_bytes: u64,
        items_are_empty: bool,
    },
    /// The reader's schema has no counterpart, which is an error only if such a value occurs.
    Fail(Error),
}

/// What is done for a struct or an item, in the order of the bytes. A position is that of a part.
pub(super) enum PartStep {
    Read(usize, Step),
    /// Reads a value that the next step reads again.
    Peek(usize, Step),
    Skip(Schema, NodeId),
    Null(usize),
    /// The step reads these bytes, and none of the input.
    Default(usize, Step, Vec<u8>),
}

/// Makes values of a SQL type out of those of a schema.
pub struct Decoder {
    step: Step,
    data_type: DataType,
    rebase: Rebase,
    /// About how much memory a row takes beside its own bytes and its items.
    row_bytes: u64,
}

impl Decoder {
    /// The bytes have the schema `written`. Avro's rules resolve that to `read`, and Spark's make
    /// `wanted` of the result.
    pub fn new(
        written: &Schema,
        read: &Schema,
        wanted: &DataType,
        options: &ReadOptions,
        rebase: Rebase,
    ) -> Result<Self> {
        let mut resolver = Resolver::new(options);
        let step = resolver.step(written.root(), read.root(), wanted, wanted)?;
        let row_bytes = bytes_of_null(wanted) + resolver.bytes_from_schema;
        Ok(Self { step, data_type: wanted.clone(), rebase, row_bytes })
    }

    /// Like `new`, for records of which only some fields become `columns`, each given by its position
    /// among `fields` and the part of it that is needed, whose other fields are NULL.
    pub fn of_columns(
        written: &Schema,
        read: &Schema,
        fields: &[Field],
        columns: &[(usize, DataType)],
        options: &ReadOptions,
        rebase: Rebase,
    ) -> Result<Self> {
        let mut resolver = Resolver::new(options);
        let step = resolver.columns(written.root(), read.root(), fields, columns)?;
        let data_type = DataType::Struct(columns.iter().map(|it| fields[it.0].clone()).collect());
        let row_bytes = bytes_of_null(&data_type) + resolver.bytes_from_schema;
        Ok(Self { step, data_type, rebase, row_bytes })
    }

    /// `rows` is about how many will be decoded.
    pub fn start(&self, rows: usize) -> Rows<'_> {
        let rows = rows.min((FULL_BATCH_BYTES / self.row_bytes.max(1)) as usize);
        let state = State { rebase: &self.rebase, bytes_left: 0 };
        Rows { decoder: self, builder: Builder::new(&self.data_type, rows), state, bytes: 0 }
    }
}

/// The values that have been decoded so far.
pub struct Rows<'a> {
    decoder: &'a Decoder,
    builder: Builder,
    state: State<'a>,
    bytes: u64,
}

struct State<'a> {
    rebase: &'a Rebase,
    /// Of the memory that the items of the current value may take.
    bytes_left: u64,
}

impl Rows<'_> {
    /// Adds the value at the start of `input`, or after an error nothing.
    pub fn decode(&mut self, input: &mut Input) -> Result<()> {
        let (rows, length) = (self.builder.rows(), input.0.len());
        self.state.bytes_left = MOST_VALUE_BYTES;
        let outcome = self.state.value(&self.decoder.step, input, &mut self.builder);
        outcome.inspect_err(|_| self.builder.truncate(rows))?;
        let of_items = MOST_VALUE_BYTES - self.state.bytes_left;
        self.bytes += self.decoder.row_bytes + of_items + (length - input.0.len()) as u64;
        Ok(())
    }

    pub fn push_null(&mut self) {
        self.builder.push_null();
    }

    /// Adds a struct whose fields are all NULL, or for any other type a NULL.
    pub fn push_null_fields(&mut self) {
        match (&mut self.builder, &self.decoder.data_type) {
            (Builder::Nested(fields), DataType::Struct(_)) => fields.push_without_parts(true),
            (other, _) => other.push_null(),
        }
    }

    pub fn count(&self) -> usize {
        self.builder.rows()
    }

    /// About how much memory they take.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Whether they take enough memory to be handed on.
    pub fn is_full(&self) -> bool {
        self.bytes >= FULL_BATCH_BYTES
    }

    pub fn finish(self) -> Result<Column> {
        self.builder.finish(&self.decoder.data_type)
    }

    /// The columns of a decoder that [has them](Decoder::of_columns).
    pub fn finish_columns(self) -> Result<Vec<Column>> {
        let Builder::Nested(row) = self.builder else { return Err(mismatch()) };
        let columns = row.parts.into_iter().enumerate();
        columns.map(|(at, column)| column.finish(self.decoder.data_type.item_type(at))).collect()
    }
}

impl State<'_> {
    #[inline(always)]
    fn value(&mut self, step: &Step, input: &mut Input, out: &mut Builder) -> Result<()> {
        let step = match step {
            Step::Union(branches) => &branches[input.choice(branches.len(), "a union")?],
            other => other,
        };
        match (step, out) {
            (Step::Leaf(leaf), Builder::Flat(column)) => leaf.decode(input, column, self.rebase),
            (Step::Null, out) => {
                out.push_null();
                Ok(())
            }
            (step, out) => self.nested_value(step, input, out),
        }
    }

    #[inline(never)]
    fn nested_value(&mut self, step: &Step, input: &mut Input, out: &mut Builder) -> Result<()> {
        if let Step::Fail(cause) = step {
            return Err(cause.clone());
        }
        let Builder::Nested(out) = out else { return Err(mismatch()) };
        match step {
            Step::Struct(fields) => self.parts(fields, input, &mut out.parts)?,
            Step::List { item, item_bytes, items_are_empty } => loop {
                let count = input.item_block()?.count;
                if count == 0 {
                    break;
                }
                if !items_are_empty && count > input.0.len() as u64 {
                    return Err(cut_short());
                }
                let left = self.bytes_left.checked_sub(count.saturating_mul(*item_bytes));
                self.bytes_left = left.ok_or_else(|| malformed("a value has too many items"))?;
                (0..count).try_for_each(|_| self.parts(item, input, &mut out.parts))?;
            },
            _ => return Err(mismatch()),
        }
        out.end_value();
        Ok(())
    }

    fn parts(&mut self, steps: &[PartStep], input: &mut Input, out: &mut [Builder]) -> Result<()> {
        for step in steps {
            match step {
                PartStep::Read(part, step) => self.value(step, input, &mut out[*part])?,
                PartStep::Skip(schema, node) => skip(input, schema.nodes(), *node)?,
                PartStep::Null(part) => out[*part].push_null(),
                PartStep::Peek(part, step) => self.value_in(step, input.0, &mut out[*part])?,
                PartStep::Default(part, step, bytes) => {
                    self.value_in(step, bytes, &mut out[*part])?
                }
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn value_in(&mut self, step: &Step, bytes: &[u8], out: &mut Builder) -> Result<()> {
        self.value(step, &mut Input(bytes), out)
    }
}

fn mismatch() -> Error {
    Error::internal("a step of decoding Avro does not fit its column")
}
