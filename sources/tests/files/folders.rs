use firesteel_types::DataType;

use crate::*;

/// A file with one row under each name, whose `id` is its position.
fn folder_of(names: &[&str]) -> Folder {
    let folder = Folder::new();
    for (id, name) in names.iter().enumerate() {
        folder.write_parquet(name, &[("id", longs([id as i64]))]);
    }
    folder
}

fn ids(table: Result<Table>) -> Vec<i64> {
    column(&table.unwrap(), 0).iter().map(|id| id.datum().as_i64()).collect()
}

#[test]
fn hidden_files_markers_and_empty_files_are_not_data() {
    let folder = folder_of(&["t/b", "t/a", "t/.c", "t/_d", "t/_tmp/e", "t/f._COPYING_", "t/sub/g"]);
    folder.write("t/empty", "");
    assert_eq!(ids(folder.open("parquet", "t")), [1, 0]);
    assert_eq!(ids(folder.open("parquet", "t/*")), [1, 0, 6]);
    assert_eq!(ids(folder.open("", "t")), [1, 0, 6]);
}

#[test]
fn globs_have_alternatives_and_yield_to_a_file_of_that_name() {
    let folder = folder_of(&["a1", "b2", "c3", "[x]", "x"]);
    assert_eq!(ids(folder.open("parquet", "{a,{b,z}}[0-9]")), [0, 1]);
    assert_eq!(ids(folder.open("parquet", "[x]")), [3]);
    assert_eq!(ids(folder.open_with("parquet", "", &[("pathGlobFilter", "?3")], None)), [2]);
    for missing in ["d", "d*", "a1/*"] {
        assert!(folder.open("parquet", missing).unwrap_err().message().contains(missing));
    }
    assert_eq!(folder.open("parquet", "d*").unwrap_err().class(), "PATH_NOT_FOUND");
}

#[test]
fn partition_columns_get_a_type_that_fits_all_folders() {
    let folder = folder_of(&[
        "t/n=01/d=2024-02-29/s=a%2Fb/no=2024-02-30/f",
        "t/n=3000000000/d=__HIVE_DEFAULT_PARTITION__/s=007/no=2024-02-01/f",
    ]);
    let table = folder.open("parquet", "t").unwrap();
    assert_eq!(schema_of(&table), "id bigint, n bigint, d date, s string, no string");
    assert_eq!(column(&table, 1), [Value::Int(1), Value::Int(3_000_000_000)]);
    assert_eq!(column(&table, 2), [Value::Int(19_782), Value::Null]);
    assert_eq!(column(&table, 3), [Value::new("a/b"), Value::new("007")]);
    let pruned = scan(&table, &[0], vec![Predicate::IsNull { column: 2 }]);
    assert_eq!(pruned.unwrap(), [[Value::Int(1)]]);
    let given = [Field::new("N", DataType::String), Field::new("id", DataType::Long)];
    let table = folder.open_with("parquet", "t", &[], Some(&given)).unwrap();
    assert_eq!(column(&table, 1)[0], Value::new("01"));
}

#[test]
fn a_folder_overrides_the_column_of_its_name_in_skipping_too() {
    let table = folder_of(&["t/id=50/f"]).open("parquet", "t").unwrap();
    let filter = vec![compare(0, CompareOp::Eq, Value::Int(50))];
    let splits = table.splits(&ScanRequest { predicates: filter, ..ScanRequest::default() });
    assert_eq!((schema_of(&table).as_str(), splits.unwrap().len()), ("id int", 1));
}

#[test]
fn folders_must_agree_on_the_partition_columns() {
    let error = folder_of(&["t/a=1/f", "t/b=1/f"]).open("parquet", "t").unwrap_err();
    assert_eq!(error.class(), "CONFLICTING_PARTITION_COLUMN_NAMES");
}

#[test]
fn tables_with_a_log_are_refused_by_name_from_inside_too() {
    let logs = [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/x", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
    ];
    for (log, name) in logs {
        let folder = folder_of(&["t/data/f"]);
        folder.write(&format!("t/{log}"), "{}");
        for path in ["", "t", "t/data", "t/data/*"] {
            assert!(folder.open("parquet", path).unwrap_err().message().contains(name));
        }
    }
}

#[test]
fn a_changed_file_is_noticed_before_and_during_a_scan() {
    let folder = Folder::new();
    folder.write_parquet("t/f", &[("id", longs(0..20_000))]);
    let table = folder.open("parquet", "t").unwrap();
    assert!(table.is_current());
    folder.write_parquet("t/g", &[("id", longs([1]))]);
    assert!(!table.is_current());
    let columns = vec![ScanColumn { index: 0, as_codes: false }];
    let splits = table.splits(&ScanRequest { columns, ..ScanRequest::default() }).unwrap();
    let mut batches = splits[0].read().unwrap();
    assert!(batches.next().unwrap().is_ok());
    folder.write_parquet("t/f", &[("id", longs(0..30_000))]);
    assert!(batches.next().unwrap().unwrap_err().message().contains("changed"));
    assert!(all_rows(&table).unwrap_err().message().contains("changed"));
}

#[test]
fn an_unknown_format_differs_from_a_missing_one() {
    let folder = folder_of(&["f"]);
    assert_eq!(folder.open("parket", "f").unwrap_err().class(), "DATA_SOURCE_NOT_FOUND");
    assert_eq!(folder.open("LibSvm", "f").unwrap_err().class(), "NOT_IMPLEMENTED");
}
