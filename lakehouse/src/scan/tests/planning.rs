//! Which files are opened, and what the planner and the workers are told.

use std::fs;
use std::time::UNIX_EPOCH;

use firesteel_types::{Pruned, RemoteSplit, TableSource};
use roaring::RoaringTreemap;
use tempfile::tempdir;

use super::*;
use crate::Partition;
use crate::scan::RemoteSplitReader;
use crate::write::fixture::{all_rows, scan};

const COLUMNS: &str = "n_1:bigint,p_2:int";

fn in_partition(file: &DataFile, value: i128) -> DataFile {
    let (values, constants) = (vec![Value::Int(value)], vec![(1, Value::Int(value))]);
    DataFile { partition: Partition { scheme: 0, values, constants }.into(), ..file.clone() }
}

#[test]
fn a_missing_file_is_an_error_only_if_it_is_needed() {
    let folder = tempdir().unwrap();
    let files = [1, 2].map(|value| in_partition(&numbered_file(&folder, 1, 1), value));
    fs::remove_file(&files[1].location).unwrap();
    let table = scan_of(schema(COLUMNS), files.clone());
    assert!(!table.statistics().rows_guaranteed);
    let of_first = filtered(0..2, compare(1, CompareOp::Eq, 1));
    assert_eq!(scan(&table, &of_first).unwrap(), json!([[0, 1]]));
    let error = scan(&table, &request([])).unwrap_err();
    assert_eq!(error.class(), "FAILED_READ_FILE.FILE_NOT_EXIST");
    assert!(error.message().contains(&files[1].location));
}

#[test]
fn a_file_is_read_again_after_it_has_been_touched() {
    let folder = tempdir().unwrap();
    let file = numbered_file(&folder, 1, 1);
    let stored = fs::File::options().write(true).open(&file.location).unwrap();
    let table = scan_of(schema("n_1:bigint"), [file]);
    all_rows(&table).unwrap();
    stored.set_modified(UNIX_EPOCH).unwrap();
    assert_eq!(all_rows(&table).unwrap(), rows_of([0]));
}

#[test]
fn very_many_files_are_opened_as_they_are_read() {
    let folder = tempdir().unwrap();
    let file = numbered_file(&folder, 3, 1).without_rows(&RoaringTreemap::from([1]));
    let gone = DataFile { location: format!("{}.gone", file.location), ..file.clone() };
    let table = scan_of(schema("n_1:bigint"), [vec![file; 1000], vec![gone]].concat());
    let splits = table.splits(&request([0])).unwrap();
    let batches = splits[0].read().unwrap().map(|batch| batch.unwrap().columns[0].get(0).as_i64());
    assert_eq!(Vec::from_iter(batches), [0, 2]);
    assert!(splits.len() == 1001 && splits[1000].read().is_err());
}

#[test]
fn estimates_are_scaled_from_a_sample_that_guarantees_nothing() {
    let folder = tempdir().unwrap();
    let file = in_partition(&file(&folder, "n_1:bigint", json!([[5], [null], [9]])), 1);
    let statistics =
        |count| scan_of(schema(COLUMNS), vec![file.clone(); count]).statistics().clone();
    let (few, many) = (statistics(2), statistics(320));
    assert_eq!((few.rows, few.rows_guaranteed), (Some(6), true));
    assert_eq!((many.rows, many.rows_guaranteed), (Some(960), false));
    assert_eq!((many.columns[0].nulls, &many.columns[0].max), (Some(320), &Some(Value::Int(9))));
    assert_eq!((many.columns[1].distinct, many.columns[1].guarantees.range), (Some(1), None));
}

#[test]
fn pruning_counts_each_unit_within_the_larger_ones() {
    let folder = tempdir().unwrap();
    let (short, long) = (numbered_file(&folder, 2, 2), numbered_file(&folder, 6, 2));
    let files = [in_partition(&long, 1), in_partition(&short, 2), in_partition(&long, 2)];
    let predicates = [compare(1, CompareOp::Eq, 2), compare(0, CompareOp::Greater, 3)];
    let expected = [("partitions", 1, 2), ("files", 1, 2), ("row groups", 2, 3)];
    assert_eq!(
        scan_of(schema(COLUMNS), files).pruning(&predicates).unwrap(),
        expected.map(|(unit, count, out_of)| Pruned { unit, count, out_of })
    );
}

#[test]
fn the_record_numbers_the_files_and_notes_the_filters_on_columns() {
    let folder = tempdir().unwrap();
    let files = [1, 2].map(|value| in_partition(&numbered_file(&folder, 1, 1), value));
    let (table, record) = scan_of(schema(COLUMNS), files.clone()).with_row_ids();
    let of_second = compare(1, CompareOp::Eq, 2);
    let of_either = Predicate::Or(vec![compare(0, CompareOp::Eq, 7), compare(3, CompareOp::Eq, 0)]);
    let request = ScanRequest { predicates: vec![of_second.clone(), of_either], ..request([2]) };
    let number = scan(&table, &request).unwrap()[0][0].as_u64().unwrap();
    assert_eq!(record.file(number).unwrap().location, files[1].location);
    assert_eq!(record.reads().filters, [[of_second]]);
}

#[test]
fn metadata_tells_the_file_and_the_position() {
    let folder = tempdir().unwrap();
    let file = numbered_file(&folder, 2, 1).without_rows(&RoaringTreemap::from([0]));
    let (url, size) = (format!("file://{}", file.location), file.size);
    let (table, _) = scan_of(schema("n_1:bigint"), [file]).with_row_ids();
    let table = table.with_metadata().unwrap();
    let at = |name: &str| table.fields().iter().position(|field| *field.name == *name).unwrap();
    let columns = ["input_file_name()", "_metadata.file_size", "_metadata.row_index"].map(at);
    assert_eq!(scan(&*table, &request(columns)).unwrap(), json!([[url, size, 1]]));
}

#[test]
fn workers_give_the_same_rows_however_they_are_divided() {
    let folder = tempdir().unwrap();
    let first = numbered_file(&folder, 6, 2).without_rows(&RoaringTreemap::from([3]));
    let padded = Partition { constants: vec![(1, Value::new("a"))], ..Partition::default() };
    let second = DataFile { partition: padded.into(), ..numbered_file(&folder, 2, 1) };
    let table = scan_of(schema("n_1:bigint,c_2:char(2)"), [first, second]);
    let (table, reader) = (table.with_row_ids().0.into_source(), RemoteSplitReader::default());
    let in_first = [0, 1, 2, 4, 5].map(|row| json!([row, null, 0, row]));
    let expected = [&in_first[..], &[json!([0, "a ", 1, 0]), json!([1, "a ", 1, 1])]].concat();
    for wanted in [1, 2, 100] {
        let mut rows = Vec::new();
        for remote_split in table.remote_splits(&request(0..4), wanted).unwrap() {
            let RemoteSplit::Anywhere { recipe, .. } = remote_split else { unreachable!() };
            for opened in reader.open(&recipe, &|_, _| unreachable!()).unwrap() {
                rows.extend(all_rows(&*opened).unwrap().as_array().unwrap().clone());
            }
        }
        assert_eq!(rows, expected);
    }
}
