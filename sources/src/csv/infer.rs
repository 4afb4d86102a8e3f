//! The names and types that Spark gives the columns of CSV files.

use firesteel_functions::Bump;
use firesteel_functions::formats::csv::Guesser;
use firesteel_types::{DataType, Field, Result};

use super::NullCells;
use super::layout::{Layout, Records, column_names};
use crate::options::Options;
use crate::text::{TextFile, ValueFormats, without_columns, without_line_end};

/// The fields, and the number of rows if it took reading them all.
pub fn schema(
    files: &[TextFile],
    layout: &Layout,
    options: &Options,
    formats: &ValueFormats,
    nulls: &NullCells,
) -> Result<(Vec<Field>, Option<u64>)> {
    let (names, header) = names(files, layout, nulls)?;
    let mut types = vec![DataType::Null; names.len()];
    let mut rows = None;
    if options.flag("inferSchema")? == Some(true) {
        let (guesser, mut arena) = (Guesser::new(options, formats)?, Bump::new());
        let rows = rows.insert(0);
        for file in files {
            let (mut input, mut records) = (file.read()?, Records::new(layout));
            while records.advance(&mut input)? {
                *rows += 1;
                if layout.has_header && without_line_end(input.record()) == header {
                    continue;
                }
                for (index, data_type) in types.iter_mut().enumerate() {
                    if let Some(text) = nulls.value(&records.cells, index, input.record()) {
                        *data_type = guesser.widen(data_type, text, &arena);
                    }
                }
                arena.reset();
            }
        }
    }
    let known = |found| if found == DataType::Null { DataType::String } else { found };
    let fields = names.into_iter().zip(types).map(|(name, found)| Field::new(name, known(found)));
    Ok((fields.collect(), rows))
}

/// The names, and the text of the first record.
fn names(files: &[TextFile], layout: &Layout, nulls: &NullCells) -> Result<(Vec<String>, String)> {
    for file in files {
        let (mut input, mut records) = (file.read()?, Records::new(layout));
        if records.first(&mut input)? {
            let names = (0..records.cells.count()).map(|index| {
                let cell = nulls.value(&records.cells, index, input.record());
                cell.filter(|_| layout.has_header).unwrap_or_default()
            });
            let names = column_names(&names.collect::<Vec<_>>());
            return Ok((names, without_line_end(input.record()).to_owned()));
        }
    }
    Err(without_columns("CSV", &files[0]))
}
