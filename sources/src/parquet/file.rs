//! One Parquet file: its footer, and where it keeps each column of the table.

use std::sync::OnceLock;

use arrow_array::Array;
use arrow_schema::Fields;
use firesteel_types::arrow::{can_read_as, from_arrow_adjusted};
use firesteel_types::settings::{
    PARQUET_BINARY_AS_STRING, PARQUET_IGNORES_VARIANTS, READS_SHREDDED_VARIANTS,
};
use firesteel_types::{Bounds, Column, DataType, Field, NameCase, Result, Value};
use parquet::file::metadata::{PageIndexPolicy, ParquetMetaData, ParquetMetaDataReader};

use super::calendar::Calendar;
use super::projection::only_exact_namesakes;
use super::{bounds, guarded, nanoseconds, repair, schema, variant};
use crate::files::{ColumnMatch, DataFile, OpenFile, OpenRequest, StoredNames};

#[derive(Debug)]
pub struct Footer {
    pub source: DataFile,
    pub metadata: ParquetMetaData,
    /// The top-level columns, with the types to decode them as.
    pub arrow_fields: Fields,
    /// The position of each top-level column's first leaf, and last the number of leaves.
    pub first_leaves: Vec<usize>,
    calendar: Calendar,
    /// Whether digits after the microseconds are dropped, and not an error.
    truncates: bool,
    /// Whether the logical type VARIANT has no effect on the inferred schema.
    pub(super) ignores_variants: bool,
    pub(super) reads_shredded_variants: bool,
}

impl Footer {
    pub fn read(source: &DataFile, request: &OpenRequest) -> Result<Self> {
        let invalid = |cause| source.error("FAILED_READ_FILE.CANNOT_READ_FILE_FOOTER", cause);
        let file = source.open()?;
        let parse = || {
            let parsed = ParquetMetaDataReader::new().parse_and_finish(&file);
            let parsed = parsed.or_else(|cause| repair::without_foreign_fields(&file).ok_or(cause));
            parsed.and_then(repair::without_zero_offsets)
        };
        let metadata = guarded(parse);
        source.require_unchanged(&file)?;
        let metadata = metadata
            .map_err(|cause| invalid(format!("it is cut short or is not Parquet ({cause})")))?;
        check_row_counts(&metadata).map_err(invalid)?;
        let binary_as_string = request.settings.get(PARQUET_BINARY_AS_STRING);
        let (arrow_fields, first_leaves) =
            guarded(|| schema::decoded_fields(&metadata, binary_as_string)).map_err(invalid)?;
        let calendar = Calendar::of(metadata.file_metadata(), request)?;
        let truncates = request.options.flag(nanoseconds::TRUNCATING_OPTION)?.unwrap_or(false);
        let source = source.clone();
        Ok(Self {
            source,
            metadata,
            arrow_fields,
            first_leaves,
            calendar,
            truncates,
            ignores_variants: request.settings.get(PARQUET_IGNORES_VARIANTS),
            reads_shredded_variants: request.settings.get(READS_SHREDDED_VARIANTS),
        })
    }

    /// Takes all dates and timestamps as they are stored, whatever the file says of its calendar.
    pub fn without_rebasing(self) -> Self {
        Self { calendar: Calendar::gregorian(), ..self }
    }

    /// Decoded values, or their statistics, as a column of `data_type`.
    pub fn convert(&self, array: &dyn Array, data_type: &DataType) -> Result<Column> {
        if !self.truncates {
            nanoseconds::require_no_loss(array, data_type)?;
        }
        from_arrow_adjusted(array, data_type, &|column, from, to| {
            self.calendar.rebase(column, from, to)
        })
    }
}

/// A scan of no columns goes by the counts of the row groups, so they must agree with the chunks'.
fn check_row_counts(metadata: &ParquetMetaData) -> Result<(), String> {
    for (number, group) in metadata.row_groups().iter().enumerate() {
        let rows = group.num_rows();
        let agrees =
            group.columns().iter().all(|chunk| match chunk.column_descr().max_rep_level() {
                0 => chunk.num_values() == rows,
                _ => chunk.num_values() >= rows,
            });
        if !agrees || !(0..=i64::from(u32::MAX)).contains(&rows) {
            return Err(format!("the counts of rows in row group {number} disagree"));
        }
    }
    Ok(())
}

#[derive(Debug)]
pub struct ParquetFile {
    pub footer: Footer,
    /// One for each field of the table.
    pub columns: Vec<FileColumn>,
    with_page_index: OnceLock<Option<ParquetMetaData>>,
}

#[derive(Debug)]
pub struct FileColumn {
    /// As it is decoded, so with the stored structs in the place of variants.
    pub field: Field,
    /// The table's type, if that differs for its variants.
    pub with_variants: Option<DataType>,
    pub place: Place,
    /// For each row group; none if it is not flat. A scan needs those of few columns.
    group_bounds: OnceLock<Vec<Bounds>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    /// The file lacks the column, which is NULL in its rows.
    Missing,
    /// Several columns of the file have its name, in one letter case or another.
    Ambiguous,
    /// The top-level column `root` has a type that cannot be read as the table's.
    Mismatched {
        root: usize,
    },
    Flat {
        root: usize,
        leaf: usize,
    },
    Nested {
        root: usize,
    },
}

impl ParquetFile {
    pub fn new(footer: Footer, fields: &[Field], case: NameCase) -> Self {
        let roots =
            StoredNames::new(footer.arrow_fields.iter().map(|field| field.name().as_str()), case);
        let column = |field: &Field| {
            let (mut wanted, found) = (field.data_type.plain(), roots.find(&field.name));
            if let (ColumnMatch::At(root), NameCase::Counts) = (found, case) {
                wanted = only_exact_namesakes(footer.arrow_fields[root].data_type(), &wanted);
            }
            let field = field.with_type(match found {
                ColumnMatch::At(root) if wanted.has_variants() => {
                    variant::decoded_type(footer.arrow_fields[root].data_type(), &wanted)
                }
                _ => wanted.clone(),
            });
            let with_variants = (wanted != field.data_type).then_some(wanted);
            let is_readable = |root: usize| {
                schema::sql_type(&footer, root).is_ok_and(|own| can_read_as(&own, &field.data_type))
            };
            let place = match found {
                ColumnMatch::Missing => Place::Missing,
                ColumnMatch::Ambiguous => Place::Ambiguous,
                ColumnMatch::At(root) if !is_readable(root) => Place::Mismatched { root },
                ColumnMatch::At(root) if field.data_type.is_nested() => Place::Nested { root },
                ColumnMatch::At(root) => Place::Flat { root, leaf: footer.first_leaves[root] },
            };
            FileColumn { field, with_variants, place, group_bounds: OnceLock::new() }
        };
        Self {
            columns: fields.iter().map(column).collect(),
            footer,
            with_page_index: OnceLock::new(),
        }
    }

    /// Of the table's `column` in a row group.
    pub fn bounds(&self, column: usize, group: usize) -> Bounds {
        let FileColumn { field, place, group_bounds, .. } = &self.columns[column];
        if *place == Place::Missing {
            return Bounds::constant(&Value::Null);
        }
        let of_groups = || bounds::of_row_groups(&self.footer, *place, &field.data_type);
        group_bounds.get_or_init(of_groups).get(group).cloned().unwrap_or(Bounds::UNKNOWN)
    }

    pub fn rows_in(&self, group: usize) -> usize {
        self.footer.metadata.row_group(group).num_rows() as usize
    }

    /// The footer with the index of pages, which is read on first use. A damaged one is not used.
    pub fn with_page_index(&self, file: &OpenFile) -> Option<&ParquetMetaData> {
        let read = || {
            let mut reader = ParquetMetaDataReader::new_with_metadata(self.footer.metadata.clone())
                .with_page_index_policy(PageIndexPolicy::Optional);
            reader.read_page_indexes(file)?;
            reader.finish()
        };
        self.with_page_index.get_or_init(|| guarded(read).ok()).as_ref()
    }
}
