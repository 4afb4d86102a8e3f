//! Infers a schema from records.

use firesteel_types::{DataType, Field, Result};

use super::infer::{MemberShapes, Rules, Shape};
use super::records::Records;
use crate::options::Options;
use crate::text::{Mode, Record, Sampler, corrupt_record_name};

/// What some records have shown of the schema.
pub struct Survey {
    rules: Rules,
    mode: Mode,
    sampler: Sampler,
    shape: Shape,
    pub(super) rows: u64,
    keeps_corrupt: bool,
}

impl Survey {
    pub(super) fn new(rules: Rules, mode: Mode, sampler: Sampler) -> Self {
        Self { rules, mode, sampler, shape: Shape::Null, rows: 0, keeps_corrupt: false }
    }

    pub(super) fn add(&mut self, records: &mut Records, record: &impl Record) -> Result<()> {
        if !self.sampler.takes_next() {
            self.rows += 1;
            return Ok(());
        }
        records.visit(record, |row| {
            match row {
                Ok(object) => self.shape.add(object, self.rules),
                Err(flaw) => self.keeps_corrupt = self.mode.keeps(record, flaw)?,
            }
            self.rows += 1;
            Ok(())
        })
    }

    pub fn merge(&mut self, other: Self) {
        self.shape.merge(other.shape);
        self.rows += other.rows;
        self.keeps_corrupt |= other.keeps_corrupt;
    }

    /// In the order of their names. `None` if no record has a column. `owner` is for errors.
    pub(super) fn fields(mut self, options: &Options, owner: &str) -> Result<Option<Vec<Field>>> {
        if self.keeps_corrupt {
            let mut corrupt = Box::<MemberShapes>::default();
            *corrupt.entry(corrupt_record_name(options), &mut None) = Shape::Text;
            self.shape.merge(Shape::Object(corrupt));
        }
        Ok(match self.shape.data_type(self.rules, owner)? {
            Some(DataType::Struct(fields)) => Some(fields.to_vec()),
            _ => None,
        })
    }
}
