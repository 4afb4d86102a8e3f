//! Frames whose rows are values of a Rust type.

mod layout;
mod upcast;

use std::convert::identity;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use firesteel_engine::catalog::Source;
use firesteel_engine::field_names::require_distinct_names;
use firesteel_engine::planning::guarded;
use firesteel_planner::parse_schema;
use firesteel_sources::BatchTable;
use firesteel_types::{BATCH_ROWS, Batch, Field, NameCase};

use self::layout::RecordSchema;
use crate::functions::{r#struct, to_json};
use crate::rdd::{BoxError, Partition, Rdd, Record};
use crate::{DataFrame, IntoColumn, IntoColumns, Result, Session};

/// A [`DataFrame`] whose rows are values of `T`, which closures can work on.
///
/// `T` is a type with serde's `Serialize` and `Deserialize`. The fields of a struct are columns of
/// their names, those of a tuple are `_1`, `_2` and so on, and any other type is one column `value`.
/// Only an `Option` can be NULL. A dataset also has every method of its frame.
///
/// Closures run in parallel, as those of an [`Rdd`] do, and a chain of them passes its values on
/// without turning them into columns. The query below a closure is planned when the closure is added,
/// on the tables and files as they are then, and the optimizer does not look past it.
///
/// ```
/// use firesteel::functions::sum;
/// use serde::{Deserialize, Serialize};
///
/// #[derive(Serialize, Deserialize)]
/// struct Sale {
///     shop: String,
///     items: Vec<i32>,
/// }
///
/// let sale = |shop: &str, items: &[i32]| Sale { shop: shop.into(), items: items.into() };
/// let session = firesteel::Session::new()?;
/// let sales = session.create_dataset([sale("Oslo", &[3, 4]), sale("Lima", &[]), sale("Oslo", &[5])])?;
/// let totals = sales
///     .filter(|sale| !sale.items.is_empty())?
///     .map(|sale| (sale.shop, sale.items.iter().sum::<i32>()))?
///     .group_by("_1")
///     .agg(sum("_2"))?;
/// assert_eq!(totals.to_ds::<(String, i64)>()?.collect()?, [("Oslo".to_owned(), 12)]);
/// # Ok::<(), firesteel::Error>(())
/// ```
pub struct Dataset<T> {
    frame: DataFrame,
    layout: Arc<RecordSchema>,
    /// The values, if the frame was made from them.
    values: Option<Rdd<T>>,
}

/// # Datasets
impl Session {
    /// A dataset of `values` in their order, which are turned into columns now.
    pub fn create_dataset<T: Record>(
        &self,
        values: impl IntoIterator<Item = T>,
    ) -> Result<Dataset<T>> {
        let layout = Arc::new(RecordSchema::of::<T>()?);
        let batches = in_batches(values.into_iter()).map(|values| layout.encode(&values));
        let table = BatchTable::new(layout.fields.clone(), batches.collect::<Result<_>>()?);
        let frame = DataFrame::of_source(self, "values", Source::Table(Arc::new(table)))?;
        Ok(Dataset { frame, layout, values: None })
    }
}

/// # Datasets
impl DataFrame {
    /// The rows as values of `T`.
    ///
    /// A struct takes the columns that have its fields' names, and a tuple all columns in order. A
    /// column may be widened, as from `int` to `i64` or to `String`, but never narrowed. That is
    /// checked here, unless `T` has a part such as a date, whose type serde does not tell.
    #[doc(alias = "as", alias = "as_dataset")]
    pub fn to_ds<T: Record>(&self) -> Result<Dataset<T>> {
        let layout =
            RecordSchema::of::<T>().unwrap_or_else(|_| RecordSchema::given(self.fields().to_vec()));
        let dataset = Dataset { frame: self.clone(), layout: Arc::new(layout), values: None };
        dataset.own_columns().map(|_| dataset)
    }

    /// Each row as a JSON object.
    pub fn to_json(&self) -> Result<Dataset<String>> {
        self.select(to_json(r#struct(self.col("*"))).alias("value"))?.to_ds()
    }
}

/// # Datasets
impl<T: Record> Rdd<T> {
    /// The records as a dataset, whose queries run this RDD.
    pub fn to_ds(&self) -> Result<Dataset<T>> {
        Dataset::of_values(self.clone(), Arc::new(RecordSchema::of::<T>()?))
    }

    /// Like [`to_ds`](Self::to_ds), with the columns as SQL writes them: `"id BIGINT, day DATE"`.
    ///
    /// This is for types that serde writes as strings, such as dates, timestamps and decimals. A lone
    /// column `value` is a whole record.
    pub fn to_ds_with_schema(&self, columns: &str) -> Result<Dataset<T>> {
        let fields = guarded(columns, || parse_schema(columns))?;
        require_distinct_names(&fields, NameCase::Ignored)?;
        Dataset::of_values(self.clone(), Arc::new(RecordSchema::given(fields)))
    }

    /// The frame of [`to_ds`](Self::to_ds).
    pub fn to_df(&self) -> Result<DataFrame> {
        Ok(self.to_ds()?.frame)
    }
}

impl<T: Record> Dataset<T> {
    fn of_values(values: Rdd<T>, layout: Arc<RecordSchema>) -> Result<Self> {
        let encoder = Arc::clone(&layout);
        let batches =
            values.map_partitions(in_batches).try_map(move |values| encoder.encode(&values));
        Ok(Self { frame: frame_of(batches, &layout.fields)?, layout, values: Some(values) })
    }

    /// Just the columns of `T`, in its types.
    fn own_columns(&self) -> Result<DataFrame> {
        if self.fields() == self.layout.fields {
            return Ok(self.frame.clone());
        }
        self.select(upcast::columns_for(&self.layout, &self.frame)?)
    }

    fn values_at_hand(&self) -> Option<&Rdd<T>> {
        self.values.as_ref().filter(|_| !self.is_cached())
    }

    /// The same rows without their type.
    pub fn to_df(&self) -> DataFrame {
        self.frame.clone()
    }

    /// The values as an RDD, whose jobs run the dataset's query.
    pub fn rdd(&self) -> Result<Rdd<T>> {
        if let Some(values) = self.values_at_hand() {
            return Ok(values.clone());
        }
        let (batches, layout) = (batches_of(&self.own_columns()?)?, Arc::clone(&self.layout));
        Ok(batches.try_map(move |batch| layout.decode::<T>(&batch)).flat_map(identity))
    }

    /// Makes one value of each.
    pub fn map<U: Record>(
        &self,
        step: impl Fn(T) -> U + Send + Sync + 'static,
    ) -> Result<Dataset<U>> {
        self.rdd()?.map(step).to_ds()
    }

    /// Like [`map`](Self::map), for a step that can fail, as [`Rdd::try_map`] describes.
    pub fn try_map<U: Record, E: Into<BoxError>>(
        &self,
        step: impl Fn(T) -> Result<U, E> + Send + Sync + 'static,
    ) -> Result<Dataset<U>> {
        self.rdd()?.try_map(step).to_ds()
    }

    /// Makes any number of values of each.
    pub fn flat_map<I: IntoIterator<Item: Record> + 'static>(
        &self,
        step: impl Fn(T) -> I + Send + Sync + 'static,
    ) -> Result<Dataset<I::Item>> {
        self.rdd()?.flat_map(step).to_ds()
    }

    /// Makes new values of an iterator over each partition.
    pub fn map_partitions<I: IntoIterator<IntoIter: 'static, Item: Record>>(
        &self,
        step: impl Fn(Partition<T>) -> I + Send + Sync + 'static,
    ) -> Result<Dataset<I::Item>> {
        self.rdd()?.map_partitions(step).to_ds()
    }

    /// The rows whose values pass `test`, with all their columns, even those that `T` lacks.
    pub fn filter(&self, test: impl Fn(&T) -> bool + Send + Sync + 'static) -> Result<Self> {
        let layout = Arc::clone(&self.layout);
        if let Some(values) = self.values_at_hand() {
            return Self::of_values(values.filter(test), layout);
        }
        // The columns for the test come first, and then those to keep unless they are the same.
        let (tested, skipped) = match self.fields() == layout.fields {
            true => (self.frame.clone(), 0),
            false => {
                let columns = [upcast::columns_for(&layout, self)?, vec![self.col("*")]].concat();
                (self.select(columns)?, layout.fields.len())
            }
        };
        let kept = batches_of(&tested)?.try_map(move |mut batch| -> Result<Batch> {
            let values = (0..).zip(layout.decode::<T>(&batch)?);
            let rows: Vec<u32> =
                values.filter(|(_, value)| test(value)).map(|(row, _)| row).collect();
            batch.columns.drain(..skipped);
            Ok(batch.take(&rows))
        });
        let frame = frame_of(kept, self.fields())?;
        Ok(Self { frame, layout: Arc::clone(&self.layout), values: None })
    }

    /// Like [`DataFrame::filter`]. Unlike a closure, the optimizer can move this condition.
    #[doc(alias = "where")]
    pub fn filter_expr(&self, condition: impl IntoColumn) -> Result<Self> {
        self.frame.filter(condition)?.to_ds()
    }

    /// Like [`DataFrame::sort`].
    pub fn sort(&self, keys: impl IntoColumns) -> Result<Self> {
        self.frame.sort(keys)?.to_ds()
    }

    /// The first `rows` values.
    pub fn limit(&self, rows: usize) -> Result<Self> {
        self.frame.limit(rows)?.to_ds()
    }

    /// Each row once.
    pub fn distinct(&self) -> Result<Self> {
        self.frame.distinct()?.to_ds()
    }

    /// The values of both, with their duplicates.
    pub fn union(&self, other: &Self) -> Result<Self> {
        self.own_columns()?.union(&other.own_columns()?)?.to_ds()
    }

    /// Like [`DataFrame::cache`].
    pub fn cache(&self) -> Self {
        self.frame.cache();
        self.clone()
    }

    /// Runs the query and gives all values.
    pub fn collect(&self) -> Result<Vec<T>> {
        self.rdd()?.collect()
    }

    /// The first `rows` values, or all if there are fewer.
    #[doc(alias = "head")]
    pub fn take(&self, rows: usize) -> Result<Vec<T>> {
        match self.values_at_hand() {
            Some(values) => values.take(rows),
            None => self.limit(rows.min(i32::MAX as usize))?.collect(),
        }
    }

    /// The first value.
    pub fn first(&self) -> Result<Option<T>> {
        Ok(self.take(1)?.pop())
    }

    /// Merges all values into one, as [`Rdd::reduce`] does; `None` if there are none.
    pub fn reduce(&self, merge: impl Fn(T, T) -> T + Send + Sync + 'static) -> Result<Option<T>> {
        self.rdd()?.reduce(merge)
    }
}

pub(crate) fn in_batches<T>(mut values: impl Iterator<Item = T>) -> impl Iterator<Item = Vec<T>> {
    let next = move || Vec::from_iter(values.by_ref().take(BATCH_ROWS));
    std::iter::repeat_with(next).take_while(|batch| !batch.is_empty())
}

fn batches_of(frame: &DataFrame) -> Result<Rdd<Batch>> {
    Ok(frame.session().rdd_of(frame)?.0)
}

pub(crate) fn frame_of(batches: Rdd<Batch>, fields: &[Field]) -> Result<DataFrame> {
    let session = batches.session().clone();
    DataFrame::of_source(&session, "rdd", Source::Table(batches.into_table(fields.to_vec())))
}

impl<T> Deref for Dataset<T> {
    type Target = DataFrame;

    fn deref(&self) -> &DataFrame {
        &self.frame
    }
}

impl<T> Clone for Dataset<T> {
    fn clone(&self) -> Self {
        Self {
            frame: self.frame.clone(),
            layout: Arc::clone(&self.layout),
            values: self.values.clone(),
        }
    }
}

impl<T> fmt::Debug for Dataset<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Dataset").field(&self.dtypes()).finish()
    }
}
