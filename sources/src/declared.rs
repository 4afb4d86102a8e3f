//! A source together with what is declared of it: the lengths of its strings, and statistics.

use std::sync::Arc;

use firesteel_types::wire::Blob;
use firesteel_types::{
    BatchIter, Column, ColumnBuilder, DataType, Field, Portion, Predicate, Repr, Result,
    ScanRequest, Split, StringLength, Support, TableSource, TableStatistics, with_stack,
};

use crate::portion::Recipe;

#[derive(Debug)]
pub struct Declared {
    source: Arc<dyn TableSource>,
    /// The columns whose values are fitted to a length, by position.
    lengths: Vec<(usize, StringLength)>,
    /// Whether longer values are cut, as Hive's SerDes do.
    cuts: bool,
    statistics: TableStatistics,
}

impl Declared {
    pub fn new(
        source: Arc<dyn TableSource>,
        mut lengths: Vec<(usize, StringLength)>,
        cuts: bool,
        statistics: TableStatistics,
    ) -> Self {
        lengths.retain(|(_, length)| cuts || matches!(length, StringLength::Char(_)));
        Self { source, lengths, cuts, statistics }
    }

    fn around(&self, source: Arc<dyn TableSource>) -> Arc<dyn TableSource> {
        let mut statistics = self.statistics.clone();
        let added = source.statistics().columns.iter().skip(statistics.columns.len());
        statistics.columns.extend(added.cloned());
        Arc::new(Self::new(source, self.lengths.clone(), self.cuts, statistics))
    }

    fn length_of(&self, column: usize) -> Option<StringLength> {
        self.lengths.iter().find(|(at, _)| *at == column).map(|(_, length)| *length)
    }

    /// The source would test the values before they are fitted.
    fn compares_fitted(&self, predicate: &Predicate) -> bool {
        match predicate {
            Predicate::And(terms) | Predicate::Or(terms) => {
                with_stack(|| terms.iter().any(|term| self.compares_fitted(term)))
            }
            Predicate::Compare { column, .. } | Predicate::In { column, .. } => {
                self.length_of(*column).is_some()
            }
            Predicate::IsNull { .. } | Predicate::IsNotNull { .. } => false,
        }
    }
}

impl TableSource for Declared {
    fn fields(&self) -> &[Field] {
        self.source.fields()
    }

    fn describe(&self) -> String {
        self.source.describe()
    }

    fn statistics(&self) -> &TableStatistics {
        &self.statistics
    }

    fn char_lengths(&self) -> Vec<(usize, u32)> {
        let padded = self.lengths.iter().filter_map(|(at, length)| match length {
            StringLength::Char(length) => Some((*at, *length)),
            StringLength::Varchar(_) => None,
        });
        padded.chain(self.source.char_lengths()).collect()
    }

    fn is_current(&self) -> bool {
        self.source.is_current()
    }

    fn is_repeatable(&self) -> bool {
        self.source.is_repeatable()
    }

    fn supports(&self, predicate: &Predicate) -> Support {
        match self.compares_fitted(predicate) {
            true => Support::Unsupported,
            false => self.source.supports(predicate),
        }
    }

    fn with_only(&self, parts: Vec<(usize, DataType)>) -> Option<Arc<dyn TableSource>> {
        self.source.with_only(parts).map(|source| self.around(source))
    }

    fn with_file_names(&self) -> Option<Arc<dyn TableSource>> {
        self.source.with_file_names().map(|source| self.around(source))
    }

    fn splits(&self, request: &ScanRequest) -> Result<Vec<Box<dyn Split>>> {
        let splits = self.source.splits(request)?;
        let lengths = request.columns.iter().map(|column| self.length_of(column.index));
        let lengths: Arc<[_]> = lengths.collect();
        if lengths.iter().all(Option::is_none) {
            return Ok(splits);
        }
        let fitted = |rows| -> Box<dyn Split> {
            Box::new(FittedSplit { rows, lengths: Arc::clone(&lengths), cuts: self.cuts })
        };
        Ok(splits.into_iter().map(fitted).collect())
    }

    fn portions(&self, request: &ScanRequest, wanted: u64) -> Result<Vec<Portion>> {
        let declare = |portion| match portion {
            Portion::Anywhere { rows, recipe } if !self.lengths.is_empty() => {
                let (inner, lengths) = (Blob(recipe), self.lengths.clone());
                Recipe::Declared { inner, lengths, cuts: self.cuts }.into_portion(rows)
            }
            plain => Ok(plain),
        };
        self.source.portions(request, wanted)?.into_iter().map(declare).collect()
    }
}

struct FittedSplit {
    rows: Box<dyn Split>,
    /// For each column of the batches.
    lengths: Arc<[Option<StringLength>]>,
    cuts: bool,
}

impl Split for FittedSplit {
    fn rows(&self) -> u64 {
        self.rows.rows()
    }

    fn read(&self) -> Result<BatchIter<'_>> {
        Ok(Box::new(self.rows.read()?.map(|batch| {
            let mut batch = batch?;
            for (column, length) in batch.columns.iter_mut().zip(&*self.lengths) {
                if let Some(length) = length {
                    *column = fitted(column, *length, &|_| Ok(self.cuts))?;
                }
            }
            Ok(batch)
        })))
    }
}

/// The strings of `column`, padded if `length` is that of a `CHAR`. `cuts` is given what a string
/// has too much, and says whether to leave that out.
pub fn fitted(
    column: &Column,
    length: StringLength,
    cuts: &dyn Fn(&str) -> Result<bool>,
) -> Result<Column> {
    let (StringLength::Char(limit) | StringLength::Varchar(limit)) = length;
    let mut fitted = ColumnBuilder::new(Repr::Bytes, column.len());
    for value in column.iter() {
        let text = value.as_str()?;
        match text.char_indices().nth(limit as usize).map(|(end, _)| text.split_at(end)) {
            None if length == StringLength::Char(limit) && !value.is_null() => {
                let padding = " ".repeat(limit as usize - text.chars().count());
                fitted.push([text, &padding].concat().as_str().into());
            }
            Some((kept, rest)) if cuts(rest)? => fitted.push(kept.into()),
            _ => fitted.push(value),
        }
    }
    fitted.finish()
}
