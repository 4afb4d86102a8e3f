//! Turns an object into a row.

use firesteel_functions::{Bump, Environment};
use firesteel_types::{Datum, Field, Result, Settings};

use super::convert::Members;
use super::records::Row;
use crate::options::Options;
use crate::text::{Mode, Record, ValueFormats, corrupt_record_column, excerpt, without_line_end};

#[derive(Debug)]
pub struct Columns {
    pub fields: Vec<Field>,
    members: Members,
    mode: Mode,
    corrupt_record: Option<usize>,
}

impl Columns {
    pub fn new(
        fields: Vec<Field>,
        mode: Mode,
        options: &Options,
        settings: &Settings,
    ) -> Result<Self> {
        let formats = ValueFormats::new(options, &Environment::new(settings)?)?;
        let members = Members::new(&fields, &formats)?;
        let corrupt_record = corrupt_record_column(&fields, options)?;
        Ok(Self { fields, members, mode, corrupt_record })
    }

    /// As in Spark, only the fields that are read can make a record malformed.
    pub fn checked_for(&self, read: &[usize]) -> Vec<bool> {
        let wants_corrupt = self.corrupt_record.is_some_and(|column| read.contains(&column));
        let mut checked = vec![wants_corrupt; self.fields.len()];
        read.iter().for_each(|column| checked[*column] = true);
        checked
    }

    /// `None` for a row that is dropped.
    pub fn convert<'a>(
        &self,
        record: &'a impl Record,
        row: Row<'a>,
        checked: &[bool],
        arena: &'a Bump,
    ) -> Result<Option<&'a [Datum<'a>]>> {
        let values = arena.alloc_slice_fill_copy(self.fields.len(), Datum::Null);
        let mut flaw = row.err().map(str::to_owned);
        let mut previous = None;
        if let Ok(object) = row {
            for (key, member) in object.members() {
                let found = self.members.keys.find(&key, &mut previous);
                let Some(at) = found.filter(|at| checked[*at]) else { continue };
                let mut misfit = None;
                values[at] = self.members.converters[at].convert(member, arena, &mut misfit);
                if let Some(text) = misfit.map(excerpt) {
                    let data_type = &self.fields[at].data_type;
                    flaw = Some(format!("{text} does not fit column `{key}`, a {data_type}"));
                }
            }
        }
        if let Some(flaw) = flaw {
            if !self.mode.keeps(record, &flaw)? {
                return Ok(None);
            }
            if let Some(column) = self.corrupt_record {
                values[column] = without_line_end(record.text()).into();
            }
        }
        Ok(Some(values))
    }
}
