//! Infers a schema from records.

use firesteel_types::{DataType, Field, Result};

use super::infer::{InferredType, MemberTypes, Rules};
use super::object::Reader;
use super::records::Records;
use super::tape::Json;
use crate::options::Options;
use crate::text::{Mode, Record, Sampler, corrupt_record_name};

/// What some records have shown of the schema.
pub struct Survey {
    rules: Rules,
    mode: Mode,
    sampler: Sampler,
    members: MemberTypes,
    pub(super) rows: u64,
    keeps_corrupt: bool,
}

impl Survey {
    pub(super) fn new(rules: Rules, mode: Mode, sampler: Sampler) -> Self {
        Self {
            rules,
            mode,
            sampler,
            members: MemberTypes::default(),
            rows: 0,
            keeps_corrupt: false,
        }
    }

    pub(super) fn add(&mut self, records: &mut Records, record: &impl Record) -> Result<()> {
        if !self.sampler.takes_next() {
            self.rows += 1;
            return Ok(());
        }
        records.visit(record, |row| {
            match row {
                Ok(object) => object.read(self),
                Err(flaw) => self.keeps_corrupt = self.mode.keeps(record, flaw)?,
            }
            self.rows += 1;
            Ok(())
        })
    }

    pub fn merge(&mut self, other: Self) {
        self.members.merge(other.members);
        self.rows += other.rows;
        self.keeps_corrupt |= other.keeps_corrupt;
    }

    /// In the order of their names. `None` if no record has a column. `owner` is for errors.
    pub(super) fn fields(mut self, options: &Options, owner: &str) -> Result<Option<Vec<Field>>> {
        if self.keeps_corrupt {
            *self.members.entry(&corrupt_record_name(options)?, &mut None) = InferredType::Text;
        }
        Ok(match InferredType::Object(self.members.into()).data_type(&self.rules, owner)? {
            Some(DataType::Struct(fields)) => Some(fields.to_vec()),
            _ => None,
        })
    }
}

impl Reader<'_> for Survey {
    #[inline]
    fn number(&mut self, key: &str, previous: &mut Option<usize>) -> Option<usize> {
        Some(self.members.position(key, previous))
    }

    #[inline(always)]
    fn member(&mut self, number: usize, value: Json) {
        self.members.at(number).add(value, &self.rules);
    }
}
