//! What we read from other writers' Parquet files, and what other readers find in ours.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray, StructArray, TimestampNanosecondArray};
use firesteel::{Engine, Session};
use parquet::arrow::ArrowWriter;
use parquet::basic::Type as Physical;
use parquet::file::metadata::KeyValue;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field as Cell;
use tempfile::TempDir;

use crate::support::{BACK_ENDS, class_of, run, run_all, session, try_run};

/// A file with the one column `c`, and with `spark_field` as Spark's description of that.
fn foreign_file(folder: &TempDir, column: ArrayRef, spark_field: Option<&str>) -> String {
    let (path, batch) =
        (folder.path().join("a.parquet"), RecordBatch::try_from_iter([("c", column)]));
    let batch = batch.unwrap();
    let mut writer =
        ArrowWriter::try_new(File::create(&path).unwrap(), batch.schema(), None).unwrap();
    if let Some(field) = spark_field {
        let schema = format!(r#"{{"type": "struct", "fields": [{{"name": "c", {field}}}]}}"#);
        let key = "org.apache.spark.sql.parquet.row.metadata".to_owned();
        writer.append_key_value_metadata(KeyValue::new(key, schema));
    }
    writer.write(&batch).unwrap();
    writer.close().unwrap();
    format!("'{}'", path.display())
}

fn only_file(folder: &Path) -> PathBuf {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.into_iter().find(|path| path.extension().is_some_and(|it| it == "parquet")).unwrap()
}

/// Writes `rows` with these words after the folder's name. Gives the file, and what we read from it.
fn written(session: &Session, format: &str, rows: &str) -> (SerializedFileReader<File>, String) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().display();
    run(session, &format!("INSERT OVERWRITE DIRECTORY '{path}' {format} {rows}"));
    let file = SerializedFileReader::new(File::open(only_file(folder.path())).unwrap());
    (file.unwrap(), run(session, &format!("TABLE parquet.`{path}`")))
}

fn physical_types(file: &SerializedFileReader<File>) -> Vec<Physical> {
    let leaves = file.metadata().file_metadata().schema_descr().columns();
    leaves.iter().map(|leaf| leaf.physical_type()).collect()
}

#[test]
fn nanoseconds_are_read_unless_a_digit_would_be_lost() {
    let nanos = |values: [i64; 2]| -> ArrayRef {
        Arc::new(TimestampNanosecondArray::from(values.to_vec()).with_timezone("UTC"))
    };
    for session in BACK_ENDS.map(session) {
        let folder = TempDir::new().unwrap();
        let file = foreign_file(&folder, nanos([-1000, 2000]), None);
        assert_eq!(run(&session, &format!("SELECT unix_micros(c) FROM {file}")), "-1; 2");

        let in_struct = StructArray::try_from(vec![("t", nanos([-1, 2001]))]).unwrap();
        for (column, name) in [(nanos([-1, 2001]), "c"), (Arc::new(in_struct) as ArrayRef, "c.t")] {
            let folder = TempDir::new().unwrap();
            let query =
                format!("SELECT unix_micros({name}) FROM {}", foreign_file(&folder, column, None));
            let refused = try_run(&session, &query).unwrap_err();
            assert_eq!(refused.class(), "PARQUET_TYPE_ILLEGAL");
            assert!(refused.message().contains("truncateNanoseconds"), "{refused}");
            assert_eq!(
                run(&session, &format!("{query} WITH (truncateNanoseconds = true)")),
                "-1; 2"
            );
        }
    }
}

#[test]
fn a_string_keeps_the_collation_and_the_length_that_spark_gave_it() {
    let (session, folder) = (session(Engine::Auto), TempDir::new().unwrap());
    let collated = r#""type": "string", "metadata": {"__COLLATIONS": {"c": "spark.UTF8_LCASE"}}"#;
    let file = foreign_file(&folder, Arc::new(StringArray::from(vec!["a", "A"])), Some(collated));
    assert_eq!(run(&session, &format!("SELECT c FROM {file}")), "a; A");
    assert_eq!(run(&session, &format!("SELECT count(*) FROM {file} WHERE c = 'a'")), "2");

    let unknown = collated.replace("spark.UTF8_LCASE", "icu.tlh_CI");
    let file = foreign_file(&folder, Arc::new(StringArray::from(vec!["a", "A"])), Some(&unknown));
    assert_eq!(run(&session, &format!("SELECT c FROM {file}")), "a; A");
    let compared = try_run(&session, &format!("SELECT count(*) FROM {file} WHERE c = 'a'"));
    assert_eq!(class_of(compared), "NOT_IMPLEMENTED");

    let padded = r#""type": "string", "metadata": {"__CHAR_VARCHAR_TYPE_STRING": "char(3)"}"#;
    let file =
        foreign_file(&folder, Arc::new(StringArray::from(vec!["a  ", "a", "b"])), Some(padded));
    assert_eq!(run(&session, &format!("SELECT length(c) FROM {file} WHERE c = 'a'")), "3; 3");
}

#[test]
fn a_chunk_with_a_nan_has_no_statistics() {
    let rows = "SELECT double(x) AS a, named_struct('n', 1.5D, 'f', array(float(x))) AS b
        FROM VALUES ('1.125'), ('NaN'), ('2.625') t(x)";
    let (file, _) = written(&session(Engine::Auto), "USING parquet", rows);
    let chunks = file.metadata().row_group(0).columns().iter();
    let stated = chunks.map(|it| it.statistics().is_some() || it.column_index_offset().is_some());
    assert_eq!(Vec::from_iter(stated), [false, true, false]);
}

const FOR_HIVE: &str = "SELECT TIMESTAMP '2024-03-01 10:00:00.123456' AS t, -1.25 AS small,
    CAST(7 AS DECIMAL(15, 3)) AS large,
    map(1, array(TIMESTAMP '1969-12-31 23:59:59.5', NULL, TIMESTAMP '0001-01-01')) AS nested";

#[test]
fn files_for_hive_have_int96_and_decimals_as_bytes() {
    use Physical::{FIXED_LEN_BYTE_ARRAY as BYTES, INT32, INT64, INT96};
    let session = session(Engine::Auto);
    let expected = run(&session, FOR_HIVE);
    let (file, rows) = written(&session, "USING parquet", FOR_HIVE);
    assert_eq!(
        (physical_types(&file), &rows),
        (vec![INT64, INT32, INT64, INT32, INT64], &expected)
    );

    let (file, rows) = written(&session, "STORED AS PARQUET", FOR_HIVE);
    assert_eq!(
        (physical_types(&file), &rows),
        (vec![INT96, BYTES, BYTES, INT32, INT96], &expected)
    );
    let row = file.get_row_iter(None).unwrap().next().unwrap().unwrap();
    assert_eq!(row.get_column_iter().next().unwrap().1, &Cell::TimestampMillis(1_709_287_200_123));

    run_all(
        &session,
        "SET spark.sql.parquet.outputTimestampType = INT96; SET spark.sql.parquet.writeLegacyFormat = true",
    );
    let (file, rows) = written(&session, "USING parquet", FOR_HIVE);
    assert_eq!(
        (physical_types(&file), &rows),
        (vec![INT96, BYTES, BYTES, INT32, INT96], &expected)
    );
}

#[test]
fn settings_choose_the_unit_and_the_calendar_of_what_is_written() {
    let session = session(Engine::Auto);
    run(&session, "SET spark.sql.parquet.outputTimestampType = TIMESTAMP_MILLIS");
    let (_, rows) =
        written(&session, "USING parquet", "VALUES (TIMESTAMP '1969-12-31 23:59:59.123456')");
    assert_eq!(rows, "1969-12-31 23:59:59.123");

    run(&session, "SET spark.sql.parquet.datetimeRebaseModeInWrite = LEGACY");
    let old = "VALUES (DATE '0001-01-01', DATE '1582-10-10', TIMESTAMP '1000-01-01 01:02:03')";
    let (file, rows) = written(&session, "USING parquet", old);
    assert_eq!(rows, "0001-01-01 1582-10-15 1000-01-01 01:02:03");
    // The Julian 0001-01-01 is two days before the Gregorian one.
    let row = file.get_row_iter(None).unwrap().next().unwrap().unwrap();
    assert_eq!(row.get_column_iter().next().unwrap().1, &Cell::Date(-719_164));

    run(&session, "SET spark.sql.parquet.datetimeRebaseModeInWrite = EXCEPTION");
    let refused = try_run(&session, &format!("CREATE TABLE t USING parquet AS {old}"));
    assert_eq!(class_of(refused), "TASK_WRITE_FAILED");
}

#[test]
fn settings_decide_how_files_are_read() {
    let (session, folder) = (session(Engine::Auto), TempDir::new().unwrap());
    let path = folder.path().display();
    run_all(
        &session,
        &format!(
            "INSERT OVERWRITE DIRECTORY '{path}/p=1' USING parquet SELECT X'41' AS a;
             INSERT OVERWRITE DIRECTORY '{path}/p=2' USING parquet SELECT X'42' AS a, 3 AS b"
        ),
    );
    let types = format!("SELECT DISTINCT typeof(struct(*)) FROM parquet.`{path}`");
    assert_eq!(run(&session, &types), "struct<a:binary,p:int>");
    run(&session, "SET spark.sql.parquet.mergeSchema = true");
    assert_eq!(run(&session, &types), "struct<a:binary,b:int,p:int>");
    run(&session, "SET spark.sql.parquet.binaryAsString = true");
    assert_eq!(run(&session, &types), "struct<a:string,b:int,p:int>");
}

#[test]
fn a_write_that_is_to_be_encrypted_is_refused_without_its_keys() {
    let session = session(Engine::Auto);
    for definition in [
        "USING parquet OPTIONS ('parquet.encryption.column.keys' 'hush:card')",
        "USING parquet OPTIONS ('parquet.crypto.factory.class' 'hush')",
        "USING parquet TBLPROPERTIES ('parquet.encryption.uniform.key' = 'hush')",
        "STORED AS PARQUET TBLPROPERTIES ('parquet.encryption.footer.key' = 'hush')",
    ] {
        let statement = format!("CREATE TABLE t {definition} AS SELECT '4111' AS card");
        let refused = try_run(&session, &statement).unwrap_err();
        assert_eq!(refused.class(), "NOT_IMPLEMENTED", "{definition}");
        assert!(!refused.message().contains("hush"), "{refused}");
    }
}
