//! The names and types that Spark gives the columns of CSV files.

use std::ops::Range;

use firesteel_formats::csv::Guesser;
use firesteel_functions::Bump;
use firesteel_types::{DataType, Field, Result};

use super::NullCells;
use super::layout::{CsvLayout, Records, column_names};
use crate::options::Options;
use crate::text::{Sampler, TextFile, ValueFormats, in_parallel, parts_of, without_columns};

/// The fields, and the number of rows if it took reading them all.
pub fn schema(
    files: &[TextFile],
    layout: &CsvLayout,
    options: &Options,
    formats: &ValueFormats,
    nulls: &NullCells,
) -> Result<(Vec<Field>, Option<u64>)> {
    let (names, header) = names(files, layout, nulls)?;
    let (mut types, mut rows) = (vec![DataType::Null; names.len()], None);
    if options.flag("inferSchema")? == Some(true) {
        let (guesser, sampler) = (Guesser::new(options, formats)?, Sampler::new(options)?);
        let survey = |(file, bytes): &(usize, Range<u64>)| -> Result<_> {
            let mut input = files[*file].read_lines_starting_in(bytes.clone())?;
            let (mut records, mut arena, mut sampler) =
                (Records::new(layout), Bump::new(), sampler);
            let (mut types, mut rows) = (vec![DataType::Null; names.len()], 0);
            while records.advance(&mut input)? {
                rows += 1;
                let record = input.record();
                if !sampler.takes_next() || layout.has_header && input.line() == header {
                    continue;
                }
                for (index, so_far) in types.iter_mut().enumerate() {
                    if let Some(text) = nulls.value(&records.cells, index, record) {
                        guesser.add(so_far, text, &arena);
                    }
                }
                arena.reset();
            }
            Ok((types, rows))
        };
        for part in in_parallel(&parts_of(files, |_| layout.is_by_line()), survey) {
            let (own_types, own_rows) = part?;
            types.iter_mut().zip(own_types).for_each(|(all, own)| *all = guesser.merge(all, &own));
            *rows.get_or_insert(0) += own_rows;
        }
    }
    let known = |found| if found == DataType::Null { DataType::String } else { found };
    let fields = names.into_iter().zip(types).map(|(name, found)| Field::new(name, known(found)));
    Ok((fields.collect(), rows))
}

/// The names, and the text of the first record.
fn names(
    files: &[TextFile],
    layout: &CsvLayout,
    nulls: &NullCells,
) -> Result<(Vec<String>, String)> {
    for file in files {
        let (mut input, mut records) = (file.read()?, Records::new(layout));
        if records.first(&mut input)? {
            let names = (0..records.cells.count()).map(|index| {
                let cell = nulls.value(&records.cells, index, input.record());
                cell.filter(|_| layout.has_header).unwrap_or_default()
            });
            let names = column_names(&names.collect::<Vec<_>>(), layout.name_case);
            return Ok((names, input.line().to_owned()));
        }
    }
    Err(without_columns("CSV", &files[0]))
}
