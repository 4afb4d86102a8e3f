use firesteel_types::{CompareOp, DataType, Datum, IntRange, Repr};

use super::*;
use crate::state::TableShape;
use crate::{CompiledPipeline, Compiler, Program};

const ROWS: usize = 2 * BLOCK_ROWS + 100;

struct NoCompiler;

impl Compiler for NoCompiler {
    fn compile(&self, _: &Program, _: &[TableShape], _: &str) -> Result<Arc<dyn CompiledPipeline>> {
        unreachable!("caching runs no pipeline")
    }

    fn listing(&self, _: &Program, _: &[TableShape]) -> Result<String> {
        unreachable!("caching runs no pipeline")
    }
}

/// Caches one column that arrives in batches of an odd length, and checks that it reads back.
fn cache(data_type: DataType, rows: usize, value: impl Fn(usize) -> Value) -> CachedTable {
    let values: Vec<Value> = (0..rows).map(value).collect();
    let batches = values.chunks(5000).map(|chunk| {
        let column = ColumnBuilder::collect(data_type.repr(), chunk.iter().map(Value::datum))?;
        Ok(Batch { columns: vec![column], rows: chunk.len() })
    });
    let fields = vec![Field::new("x", data_type.clone())];
    let runtime = Runtime::new(2, u64::MAX, Arc::new(NoCompiler)).unwrap();
    let table =
        CachedTable::load("t", fields, batches, None, &runtime, &[std::env::temp_dir()]).unwrap();
    let read = scan(&table, false, Vec::new());
    assert!(read.iter().flat_map(Column::iter).map(Datum::to_value).eq(values));
    table
}

fn scan(table: &CachedTable, as_codes: bool, predicates: Vec<Predicate>) -> Vec<Column> {
    let columns = vec![ScanColumn { index: 0, as_codes }];
    let splits =
        table.splits(&ScanRequest { columns, predicates, ..ScanRequest::default() }).unwrap();
    let batches = splits.iter().flat_map(|split| split.read().unwrap());
    batches.flat_map(|batch| batch.unwrap().columns).collect()
}

fn only(table: &CachedTable) -> &ColumnStatistics {
    &table.statistics().columns[0]
}

fn blocks_where(table: &CachedTable, op: CompareOp, value: Value) -> usize {
    scan(table, true, vec![Predicate::Compare { column: 0, op, value }]).len()
}

#[test]
fn all_blocks_take_the_narrowest_width_of_the_whole_column() {
    let table = cache(DataType::Long, ROWS, |row| Value::new((row / 1000) as i64));
    let guarantees = &only(&table).guarantees;
    assert_eq!(guarantees.range, Some(IntRange::new(0, 131)));
    assert_eq!((guarantees.stored, only(&table).distinct), (Some(Repr::I16), Some(132)));
    assert!(guarantees.ascending && guarantees.no_nulls && !guarantees.unique);
    assert!(scan(&table, false, Vec::new()).iter().all(|block| block.values.repr() == Repr::I16));

    assert_eq!(blocks_where(&table, CompareOp::Less, Value::Int(65)), 1);
    assert_eq!(blocks_where(&table, CompareOp::Eq, Value::Int(65)), 2);
}

#[test]
fn a_single_repeat_or_null_ends_uniqueness() {
    let is_unique = |last: Value| {
        let value = |row| if row == ROWS - 1 { last.clone() } else { Value::new(-(row as i64)) };
        only(&cache(DataType::Long, ROWS, value)).guarantees.unique
    };
    assert!(is_unique(Value::Int(1)));
    assert!(!is_unique(Value::Int(-7)));
    assert!(!is_unique(Value::Null));
}

#[test]
fn repeating_strings_become_codes_that_sort_like_them() {
    let table = cache(DataType::String, ROWS, |row| match row / BLOCK_ROWS {
        0 => Value::new([Some("pear"), None, Some("fig")][row % 3]),
        1 => Value::Null,
        _ => Value::new("apple"),
    });
    let dictionary = only(&table).guarantees.dictionary.as_ref().unwrap();
    assert!(dictionary.iter().eq(["apple", "fig", "pear"].map(Datum::from)));
    let codes = scan(&table, true, Vec::new());
    assert!(codes.iter().all(|block| block.values.repr() == Repr::I8));
    assert_eq!(codes[0].values.to_ints::<i8>()[..3], [2, 0, 1]);
    assert_eq!(blocks_where(&table, CompareOp::Less, Value::new("b")), 1);
}

#[test]
fn strings_that_are_too_many_only_over_all_blocks_stay_plain() {
    let text = |row: usize| format!("{}-{}", row % 20_000, row / BLOCK_ROWS);
    let table = cache(DataType::String, ROWS, |row| Value::new(text(row).as_str()));
    assert!(only(&table).guarantees.dictionary.is_none());
    assert!(only(&table).distinct.unwrap().abs_diff(40_100) < 1500);
}

#[test]
fn long_text_is_packed_and_reads_back_with_its_nulls() {
    let text = |row: usize| Value::new((!row.is_multiple_of(7)).then_some(&*format!("text {row}")));
    let table = cache(DataType::String, ROWS, text);
    let blocks = &table.content.columns[0].blocks;
    assert!(blocks.iter().all(|block| matches!(block, shelf::Kept::Packed { .. })));
}

#[test]
fn a_block_with_nan_is_not_skipped() {
    let value = |row| Value::new(if row == 5 { f64::NAN } else { -0.0 });
    let table = cache(DataType::Double, ROWS, value);
    assert_eq!(blocks_where(&table, CompareOp::Greater, Value::Float(1e300)), 1);
    assert_eq!(blocks_where(&table, CompareOp::Eq, Value::Float(0.0)), 3);
}

#[test]
fn the_sample_has_a_row_from_every_stretch() {
    let table = cache(DataType::Int, 100 * SAMPLE_ROWS, |row| Value::new(row as i32));
    let sample = &table.statistics().sample.as_ref().unwrap().columns[0];
    assert!(sample.iter().map(|row| row.as_i64() / 100).eq(0..SAMPLE_ROWS as i64));
}

/// Two blocks of `first` and the numbers after it, as doubles and as strings.
fn numbers(first: usize) -> BatchIter<'static> {
    Box::new((0..2).map(move |block| {
        let numbers = (0..BLOCK_ROWS).map(|row| first + block * BLOCK_ROWS + row);
        let texts: Vec<_> = numbers.clone().map(|number| number.to_string()).collect();
        let texts =
            ColumnBuilder::collect(Repr::Bytes, texts.iter().map(|text| text.as_str().into()))?;
        let doubles: Vec<_> = numbers.map(|number| number as f64).collect();
        Ok(Batch { columns: vec![doubles.into(), texts], rows: BLOCK_ROWS })
    }))
}

/// [`numbers`] from 0, under a limit that leaves room for one block of one column at most.
fn spilled(recomputed_from: usize) -> (CachedTable, Runtime) {
    let runtime = Runtime::new(2, 1 << 20, Arc::new(NoCompiler)).unwrap();
    let fields = vec![Field::new("x", DataType::Double), Field::new("text", DataType::String)];
    let (again, folder) = (Box::new(move || numbers(recomputed_from)), std::env::temp_dir());
    (CachedTable::load("t", fields, numbers(0), Some(again), &runtime, &[folder]).unwrap(), runtime)
}

#[test]
fn what_does_not_fit_goes_to_disk_and_is_not_resident() {
    let (table, runtime) = spilled(0);
    assert!(table.spilled_bytes() > 0 && runtime.memory().used() < 700_000);
    assert!(!table.statistics().columns[1].guarantees.resident);
    let read = scan(&table, false, Vec::new());
    assert!(
        read.iter().flat_map(Column::iter).eq((0..2 * BLOCK_ROWS).map(|n| Datum::Float(n as f64)))
    );
    drop(table);
    assert_eq!(runtime.memory().used(), 0);
}

#[test]
fn a_damaged_block_is_computed_again_unless_its_rows_have_changed() {
    let first_text = |recomputed_from| {
        let content = spilled(recomputed_from).0.content;
        content.columns[1].blocks[1].damage();
        let text = content.load(1, 1)?.get(0).to_value();
        content.columns[1].blocks[1].load().map(|_| text)
    };
    assert_eq!(first_text(0).unwrap(), Value::new("65536"));
    assert!(first_text(7).unwrap_err().message().contains("REFRESH TABLE"));
}

#[test]
fn columns_without_values_load() {
    for data_type in [DataType::Null, DataType::Long, DataType::Float, DataType::String] {
        for rows in [0, 3] {
            assert_eq!(only(&cache(data_type.clone(), rows, |_| Value::Null)).distinct, Some(0));
        }
    }
}
