//! A table of files in any format, with its partition columns.

use std::collections::HashSet;
use std::sync::Arc;

use firesteel_types::{
    Batch, BatchIter, Bounds, Column, ColumnGuarantees, ColumnStatistics, DataType, Error, Field,
    LazyBatches, Predicate, Pruned, RemoteSplit, Repr, Result, ScanRequest, SourceWarning, Split,
    Support, TableSource, TableStatistics, Value, describe_parts, with_stack,
};

use super::remote_files::{Fraction, RemoteFileSplits, RemoteFiles};
use super::{DataFile, FileScan, FileSet, Listing, Opening, Partitions, metadata};
use crate::Format;
use crate::merge::{Names, require_distinct};
use crate::remote_split::{Recipe, runs};

/// Its fields are those of the files and then the partition columns. One that the files have too
/// keeps its place, and takes its values from the folders.
#[derive(Clone, Debug)]
pub struct FileTable {
    listing: Arc<Listing>,
    /// `None` for a worker's splits of one file, which is not listed.
    opening: Option<Arc<Opening>>,
    format: Format,
    files: Arc<dyn FileSet>,
    fields: Vec<Field>,
    /// For each field that is a partition column or describes the files, its value in each file.
    partition_values: Vec<Option<Vec<Value>>>,
    statistics: TableStatistics,
    /// See [`TableSource::with_only`].
    parts: Vec<(usize, DataType)>,
}

impl FileTable {
    pub fn new(
        listing: Listing,
        partitions: Partitions,
        files: Arc<dyn FileSet>,
        opening: Opening,
    ) -> Result<Self> {
        let (mut fields, mut statistics) = (files.fields().to_vec(), files.statistics());
        let mut partition_values = vec![None; fields.len()];
        let case = opening.name_case();
        let stored = Names::of(&fields, case);
        for (field, values) in partitions.fields.into_iter().zip(partitions.values) {
            let index = stored.find(&field.name).unwrap_or(fields.len());
            if index == fields.len() {
                fields.push(field.clone());
                partition_values.push(None);
                statistics.columns.push(ColumnStatistics::default());
            }
            statistics.columns[index] = partition_statistics(&values);
            (fields[index], partition_values[index]) = (field, Some(values));
        }
        require_distinct(fields.iter().map(|field| &*field.name), listing.path(), case)?;
        Ok(Self {
            listing: listing.into(),
            format: opening.format,
            opening: Some(opening.into()),
            files,
            fields,
            partition_values,
            statistics,
            parts: vec![],
        })
    }

    pub(super) fn of_remote_file(
        format: Format,
        files: Arc<dyn FileSet>,
        fields: &[Field],
        folder_values: &[Option<Value>],
        parts: &[(usize, DataType)],
    ) -> Self {
        Self {
            listing: Listing::of_files(String::new(), vec![]).into(),
            opening: None,
            format,
            statistics: files.statistics(),
            files,
            fields: fields.to_vec(),
            partition_values: folder_values.iter().map(|it| Some(vec![it.clone()?])).collect(),
            parts: parts.to_vec(),
        }
    }

    fn scan_for(&self, request: &ScanRequest) -> Arc<FileScan> {
        let wanted = request.columns.iter().map(|column| column.index);
        let mut columns: Vec<_> = wanted.filter(|column| self.is_stored(*column)).collect();
        columns.sort_unstable();
        columns.dedup();
        let terms = request.predicates.iter().map(|term| self.on_stored_columns(term));
        let filter = Predicate::And(terms.collect());
        let numbers_rows = request.columns.iter().any(|column| self.is_row_index(column.index));
        Arc::new(FileScan { columns, parts: self.parts.clone(), filter, numbers_rows })
    }

    /// See [`TableSource::with_metadata`]. A `row_index` that the files do not give is NULL.
    pub(super) fn add_metadata(&mut self, has_row_index: bool) {
        let mut values = metadata::values(self.listing.files()).map(Some).to_vec();
        if has_row_index {
            let nulls = || vec![Value::Null; self.listing.files().len()];
            values.push((!self.format.numbers_rows).then(nulls));
        }
        let statistics = values.iter().map(|it| it.as_deref().map(partition_statistics));
        self.statistics.columns.extend(statistics.map(Option::unwrap_or_default));
        self.fields.extend(metadata::fields(has_row_index));
        self.partition_values.extend(values);
    }

    /// See [`TableSource::with_only`].
    pub(super) fn narrow_to(&mut self, parts: Vec<(usize, DataType)>) {
        self.parts = parts;
    }

    /// What `request` skips of the `candidates` files whose partitions it needs, and of their splits.
    pub(super) fn file_pruning(&self, request: &ScanRequest, candidates: usize) -> Vec<Pruned> {
        let (scan, full_scan) = (self.scan_for(request), self.scan_for(&ScanRequest::default()));
        let (mut files_read, mut splits, mut splits_read) = (0, 0, 0);
        for file in self.files_for(request) {
            let [all, read] = [&full_scan, &scan].map(|it| self.files.splits(file, it).len());
            if read > 0 || all == 0 {
                (files_read, splits, splits_read) =
                    (files_read + 1, splits + all, splits_read + read);
            }
        }
        let of_files = Pruned { unit: "files", count: candidates - files_read, out_of: candidates };
        let of_splits = |unit| Pruned { unit, count: splits - splits_read, out_of: splits };
        [of_files].into_iter().chain(self.files.skipped_splits_name().map(of_splits)).collect()
    }

    pub(super) fn file_count(&self) -> usize {
        self.listing.files().len()
    }

    /// The positions of the files whose folders do not rule them out.
    fn files_for(&self, request: &ScanRequest) -> impl Iterator<Item = usize> {
        let count = if self.opening.is_some() { self.listing.files().len() } else { 1 };
        (0..count).filter(|file| {
            let bounds = |column| self.bounds_in(*file, column);
            request.predicates.iter().all(|predicate| predicate.may_pass(&bounds))
        })
    }

    /// `splits` are files, each with a fraction that stands for one of its splits.
    fn run_of(&self, opening: &Opening, splits: &[(usize, Fraction)]) -> RemoteFiles {
        let (listed, singly) = (self.listing.files(), opening.takes_files_singly());
        let mut files = Vec::from_iter(listed.iter().filter(|_| !singly).map(DataFile::address));
        let remote_files = splits.chunk_by(|a, b| a.0 == b.0).map(|of_file| {
            let (file, first) = &of_file[0];
            let wanted = first.wanted.start..first.wanted.start + of_file.len();
            let value = |values: &Option<Vec<Value>>| Some(values.as_ref()?[*file].clone());
            files.extend(singly.then(|| listed[*file].address()));
            RemoteFileSplits {
                file: if singly { files.len() - 1 } else { *file },
                fraction: Fraction { wanted, of: first.of },
                folder_values: self.partition_values.iter().map(value).collect(),
            }
        });
        let (remote_files, fields, parts) =
            (remote_files.collect(), self.fields.clone(), self.parts.clone());
        RemoteFiles { opening: opening.clone(), fields, parts, files, remote_files }
    }

    /// What is known of a column without looking into the file.
    fn bounds_in(&self, file: usize, column: usize) -> Bounds {
        let values = self.partition_values[column].as_ref();
        values.map_or(Bounds::UNKNOWN, |values| Bounds::constant(&values[file]))
    }

    fn is_stored(&self, column: usize) -> bool {
        self.partition_values[column].is_none() && !self.is_row_index(column)
    }

    /// That is the one field after those of the files whose value is not the same throughout a file.
    fn is_row_index(&self, column: usize) -> bool {
        column >= self.files.fields().len() && self.partition_values[column].is_none()
    }

    /// `predicate`, with its tests of partition columns taken as passed.
    fn on_stored_columns(&self, predicate: &Predicate) -> Predicate {
        let each = |terms: &[Predicate]| {
            with_stack(|| terms.iter().map(|term| self.on_stored_columns(term)).collect())
        };
        match predicate {
            Predicate::And(terms) => Predicate::And(each(terms)),
            Predicate::Or(terms) => Predicate::Or(each(terms)),
            Predicate::Compare { column, .. }
            | Predicate::In { column, .. }
            | Predicate::IsNull { column }
            | Predicate::IsNotNull { column }
                if self.is_stored(*column) =>
            {
                predicate.clone()
            }
            _ => Predicate::And(Vec::new()),
        }
    }

    fn origin(&self, column: usize, file: usize, scan: &FileScan) -> Origin {
        match &self.partition_values[column] {
            Some(values) => {
                Origin::Folder(values[file].clone(), self.fields[column].data_type.repr())
            }
            None => Origin::File(scan.columns.partition_point(|other| *other < column)),
        }
    }
}

pub fn partition_statistics(values: &[Value]) -> ColumnStatistics {
    let bounds = values.iter().map(Bounds::constant).reduce(Bounds::union);
    let bounds = bounds.unwrap_or(Bounds::UNKNOWN);
    let distinct: HashSet<_> = values.iter().filter(|value| !value.is_null()).collect();
    ColumnStatistics {
        distinct: Some(distinct.len() as u64),
        guarantees: ColumnGuarantees {
            no_nulls: !bounds.may_have_nulls,
            range: bounds.int_range(),
            ..ColumnGuarantees::default()
        },
        min: bounds.min,
        max: bounds.max,
        ..ColumnStatistics::default()
    }
}

impl TableSource for FileTable {
    fn file_urls(&self) -> Result<Vec<String>> {
        Ok(self.listing.files().iter().map(|file| file.url()).collect())
    }

    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn describe(&self) -> String {
        let parts = describe_parts(&self.fields, &self.parts);
        format!("{} {}{parts}", self.format.name, self.listing.path())
    }

    fn statistics(&self) -> &TableStatistics {
        &self.statistics
    }

    fn warnings(&self) -> &[SourceWarning] {
        self.files.warnings()
    }

    fn is_current(&self) -> bool {
        self.listing.is_current()
    }

    fn supports(&self, _: &Predicate) -> Support {
        Support::Inexact
    }

    fn with_only(&self, parts: Vec<(usize, DataType)>) -> Option<Arc<dyn TableSource>> {
        self.files.reads_parts().then(|| Arc::new(Self { parts, ..self.clone() }) as _)
    }

    fn with_metadata(&self) -> Option<Arc<dyn TableSource>> {
        let mut table = self.clone();
        if !metadata::is_among(&self.fields) {
            table.add_metadata(self.format.numbers_rows);
        }
        Some(Arc::new(table))
    }

    fn pruning(&self, predicates: &[Predicate]) -> Result<Vec<Pruned>> {
        let request = ScanRequest { predicates: predicates.to_vec(), ..ScanRequest::default() };
        let files = self.listing.files();
        if files.iter().all(|file| file.partition.is_empty()) {
            return Ok(self.file_pruning(&request, files.len()));
        }
        let all: HashSet<_> = files.iter().map(|file| &file.partition).collect();
        let read: HashSet<_> = self.files_for(&request).map(|at| &files[at].partition).collect();
        let candidates = files.iter().filter(|file| read.contains(&file.partition)).count();
        let partitions =
            Pruned { unit: "partitions", count: all.len() - read.len(), out_of: all.len() };
        Ok([vec![partitions], self.file_pruning(&request, candidates)].concat())
    }

    fn splits(&self, request: &ScanRequest) -> Result<Vec<Box<dyn Split>>> {
        let wanted = || request.columns.iter().map(|column| column.index);
        let scan = self.scan_for(request);
        let counts_are_exact = self.statistics.rows_guaranteed && request.predicates.is_empty();
        let mut rows_needed = request.limit.filter(|_| counts_are_exact);
        let unstored = Vec::from_iter((0..self.fields.len()).filter(|at| !self.is_stored(*at)));
        let mut splits: Vec<Box<dyn Split>> = Vec::new();
        for file in self.files_for(request) {
            let origins: Arc<[_]> =
                wanted().map(|column| self.origin(column, file, &scan)).collect();
            let known_bounds: Arc<[_]> =
                unstored.iter().map(|at| (*at, self.bounds_in(file, *at))).collect();
            for stored in self.files.splits(file, &scan) {
                if rows_needed == Some(0) {
                    return Ok(splits);
                }
                rows_needed = rows_needed.map(|rows| rows.saturating_sub(stored.rows()));
                let (origins, unstored) = (Arc::clone(&origins), Arc::clone(&known_bounds));
                splits.push(Box::new(FileSplit { stored, origins, unstored }));
            }
        }
        Ok(splits)
    }

    fn remote_splits(&self, request: &ScanRequest, wanted: u64) -> Result<Vec<RemoteSplit>> {
        let opening =
            self.opening.as_ref().ok_or_else(|| Error::internal("a worker hands its splits on"))?;
        let (scan, mut splits) = (self.scan_for(request), Vec::new());
        for file in self.files_for(request) {
            let of_file = self.files.splits(file, &scan);
            let fraction = |at| Fraction { wanted: at..at + 1, of: of_file.len() };
            splits.extend((0..).zip(&of_file).map(|(at, it)| (it.rows(), (file, fraction(at)))));
        }
        let runs = runs(splits, wanted).into_iter();
        runs.map(|(rows, run)| Recipe::Files(self.run_of(opening, &run)).into_remote_split(rows))
            .collect()
    }
}

/// Where a requested column comes from.
enum Origin {
    /// This position in the batches of the file.
    File(usize),
    Folder(Value, Repr),
}

struct FileSplit {
    stored: Box<dyn Split>,
    origins: Arc<[Origin]>,
    /// The positions and bounds of the table's fields that are not stored in the file.
    unstored: Arc<[(usize, Bounds)]>,
}

impl Split for FileSplit {
    fn rows(&self) -> u64 {
        self.stored.rows()
    }

    fn bounds(&self, field: usize) -> Bounds {
        let unstored = self.unstored.iter().find(|(position, _)| *position == field);
        unstored.map_or_else(|| self.stored.bounds(field), |(_, bounds)| bounds.clone())
    }

    fn read(&self) -> Result<BatchIter<'_>> {
        Ok(Box::new(self.stored.read()?.map(|batch| {
            let Batch { columns, rows } = batch?;
            let columns = self.origins.iter().map(|origin| match origin {
                Origin::File(position) => columns[*position].clone(),
                Origin::Folder(value, repr) => Column::repeat(value.datum(), *repr, rows),
            });
            Ok(Batch { columns: columns.collect(), rows })
        })))
    }

    fn read_lazily(&self) -> Option<Result<Box<dyn LazyBatches + '_>>> {
        let with_folders =
            |stored| Box::new(WithFolders { stored, origins: &self.origins, rows: 0 }) as _;
        Some(self.stored.read_lazily()?.map(with_folders))
    }
}

struct WithFolders<'a> {
    stored: Box<dyn LazyBatches + 'a>,
    origins: &'a [Origin],
    rows: usize,
}

impl LazyBatches for WithFolders<'_> {
    fn advance(&mut self) -> Result<Option<usize>> {
        Ok(self.stored.advance()?.inspect(|rows| self.rows = *rows))
    }

    fn column(&mut self, position: usize, picked: Option<&[u32]>) -> Result<Column> {
        match &self.origins[position] {
            Origin::File(stored) => self.stored.column(*stored, picked),
            Origin::Folder(value, repr) => {
                Ok(Column::repeat(value.datum(), *repr, picked.map_or(self.rows, <[u32]>::len)))
            }
        }
    }
}
