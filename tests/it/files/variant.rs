//! Variants in files: shredded ones of Parquet, damaged ones, and whole records of JSON.

use std::fs::{self, File};

use firesteel::{Engine, Session};
use parquet::basic::LogicalType;
use parquet::file::reader::{FileReader, SerializedFileReader};
use tempfile::TempDir;

use crate::support::{BACK_ENDS, class_of, run, session, try_run, write_parquet};

/// Metadata with the one key `z`.
const KEYS: &str = "X'010100017A'";

/// The view `t`, which reads the structs `v` that `query` gives as variants.
fn read_as_variants(session: &Session, folder: &TempDir, query: &str) {
    let path = folder.path().join("t.parquet");
    write_parquet(&session.sql(query).unwrap(), &path);
    let view = "CREATE OR REPLACE TEMPORARY VIEW t (id INT, v VARIANT) USING parquet";
    run(session, &format!("{view} OPTIONS (path '{}')", path.display()));
}

#[test]
fn shredded_variants_are_put_together() {
    let part = |value: &str, typed: &str| {
        format!("named_struct('value', {value}, 'typed_value', {typed})")
    };
    let object = |a: String, b: String| format!("named_struct('b', {b}, 'a', {a})");
    let (none, absent) = ("CAST(NULL AS BINARY)", || part("NULL", "NULL"));
    let elements = format!("array({}, {})", part(none, "DATE'2020-01-02'"), part("X'00'", "NULL"));
    let rows = [
        part(none, &object(part(none, "1.50"), part(none, &elements))),
        // The rest of the object is {"z": true}, and `a` is the string "x".
        part("X'020100000104'", &object(part("X'0578'", "NULL"), absent())),
        part(none, &object(absent(), absent())),
        part("X'0C07'", "NULL"),
        absent(),
    ];
    let rows = Vec::from_iter(rows.iter().enumerate().map(|(id, row)| format!("({id}, {row})")));
    let query = format!(
        "SELECT id, named_struct('metadata', {KEYS}, 'value', p.value, 'typed_value', p.typed_value) AS v \
         FROM VALUES {} AS t(id, p) UNION ALL SELECT 5, NULL",
        rows.join(", ")
    );
    for engine in BACK_ENDS {
        let (session, folder) = (session(engine), TempDir::new().unwrap());
        read_as_variants(&session, &folder, &query);
        assert_eq!(
            run(&session, "SELECT to_json(v) FROM t ORDER BY id"),
            r#"{"a":1.5,"b":["2020-01-02",null]}; {"a":"x","z":true}; {}; 7; null; NULL"#
        );
        assert_eq!(run(&session, "SELECT v:z FROM t WHERE id = 1"), "true");
        run(&session, "SET spark.sql.variant.allowReadingShredded = false");
        read_as_variants(&session, &folder, &query);
        let refused = class_of(try_run(&session, "SELECT v FROM t"));
        assert_eq!(refused, "INVALID_VARIANT_FROM_PARQUET");
    }
}

#[test]
fn a_damaged_variant_fails_where_it_is_used() {
    let (session, folder) = (session(Engine::Jit), TempDir::new().unwrap());
    let stored = |metadata, value| {
        let query =
            format!("SELECT 1 AS id, named_struct('value', {value}, 'metadata', {metadata}) AS v");
        read_as_variants(&session, &folder, &query);
    };
    // The id of its key is not in the metadata.
    stored(KEYS, "X'020101000104'");
    assert_eq!(run(&session, "SELECT is_valid_variant(v) FROM t"), "false");
    for used in ["to_json(v)", "v:z", "string(array(v))", "try_cast(v AS MAP<STRING, INT>)"] {
        assert_eq!(
            class_of(try_run(&session, &format!("SELECT {used} FROM t"))),
            "MALFORMED_VARIANT"
        );
    }
    stored(KEYS, "X'FC'");
    assert_eq!(
        class_of(try_run(&session, "SELECT to_json(v) FROM t")),
        "UNKNOWN_PRIMITIVE_TYPE_IN_VARIANT"
    );
    stored("X'0109'", "X'00'");
    let error = try_run(&session, "SELECT v FROM t").unwrap_err().to_string();
    assert!(error.contains("t.parquet") && error.contains("column `v`"), "{error}");
}

#[test]
fn written_variants_have_the_logical_type_unless_a_setting_says_no() {
    for (annotates, logical_type) in [(true, Some(LogicalType::variant(Some(1)))), (false, None)] {
        let (session, folder) = (session(Engine::Jit), TempDir::new().unwrap());
        let path = folder.path().display();
        run(
            &session,
            &format!("SET spark.sql.parquet.variant.annotateLogicalType.enabled = {annotates}"),
        );
        run(
            &session,
            &format!(
                "INSERT OVERWRITE DIRECTORY '{path}' USING parquet SELECT parse_json('[1]') v"
            ),
        );
        let mut files = fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path());
        let file = files.find(|file| file.extension().is_some_and(|it| it == "parquet")).unwrap();
        let reader = SerializedFileReader::new(File::open(file).unwrap()).unwrap();
        let column = &reader.metadata().file_metadata().schema().get_fields()[0];
        assert_eq!(column.get_basic_info().logical_type_ref(), logical_type.as_ref());
        assert_eq!(
            run(&session, &format!("SELECT typeof(v), v FROM parquet.`{path}`")),
            "variant [1]"
        );
    }
}

/// The paths of the leaves of each Parquet file in `folder`, with `t` for `typed_value`.
fn leaves(folder: &TempDir) -> Vec<String> {
    let files = fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path());
    let mut files =
        Vec::from_iter(files.filter(|it| it.extension().is_some_and(|it| it == "parquet")));
    files.sort();
    let of_file = |path| {
        let reader = SerializedFileReader::new(File::open(path).unwrap()).unwrap();
        let columns = reader.metadata().file_metadata().schema_descr().columns().iter();
        Vec::from_iter(columns.map(|it| it.path().string().replace("typed_value", "t"))).join(" ")
    };
    files.into_iter().map(of_file).collect()
}

#[test]
fn each_file_shreds_what_its_variants_share() {
    let texts = [
        r#"{"A":true,"a":1,"l":[{"x":"s"},null,{}],"mixed":1}"#,
        r#"{"a":2.5,"l":[],"mixed":"x"}"#,
        r#"{"a":null}"#,
        "7",
        "null",
        "8",
    ];
    let rows = texts.iter().enumerate().map(|(id, text)| format!("({id}, '{text}')"));
    let rows = Vec::from_iter(rows).join(", ");
    for engine in BACK_ENDS {
        let (session, folder) = (session(engine), TempDir::new().unwrap());
        let path = folder.path().display();
        let write = format!(
            "INSERT OVERWRITE DIRECTORY '{path}' USING parquet OPTIONS (maxRecordsPerFile 3)
             SELECT id, struct(parse_json(j) AS v) AS s FROM VALUES {rows}, (6, NULL) AS t(id, j) ORDER BY id"
        );
        let whole = "id s.v.metadata s.v.value";
        run(&session, &write);
        let objects = format!(
            "{whole} s.v.t.A.value s.v.t.A.t s.v.t.a.value s.v.t.a.t s.v.t.l.value \
             s.v.t.l.t.list.element.value s.v.t.l.t.list.element.t.x.value \
             s.v.t.l.t.list.element.t.x.t s.v.t.mixed.value"
        );
        assert_eq!(leaves(&folder), [objects, format!("{whole} s.v.t"), whole.to_owned()]);
        let read = format!("SELECT to_json(s.v) FROM parquet.`{path}` ORDER BY id");
        assert_eq!(run(&session, &read), texts.join("; ") + "; NULL");
        run(&session, "SET spark.sql.variant.writeShredding.enabled = false");
        run(&session, &write);
        assert_eq!(leaves(&folder), [whole; 3]);
    }
}

#[test]
fn rare_keys_and_values_after_the_sample_stay_encoded() {
    let (session, folder) = (session(Engine::Auto), TempDir::new().unwrap());
    let path = folder.path().display();
    let text = r#"CASE WHEN id < 4096 THEN concat('{"k', id % 50, '":[0],"n":', id, '}')
        ELSE element_at(array('{"n":0.5}', '{"n":"x"}', '[1]'), int(id % 3) + 1) END"#;
    let query = format!("SELECT id, parse_json({text}) AS v FROM range(4200) ORDER BY id");
    run(&session, &format!("INSERT OVERWRITE DIRECTORY '{path}' USING parquet {query}"));
    assert_eq!(leaves(&folder), ["id v.metadata v.value v.t.n.value v.t.n.t"]);
    let same = format!("SELECT count_if(to_json(v) = {text}) FROM parquet.`{path}`");
    assert_eq!(run(&session, &same), "4200");
}

#[test]
fn each_record_of_json_can_be_one_variant() {
    let (session, folder) = (session(Engine::Jit), TempDir::new().unwrap());
    let path = folder.path().join("a.json");
    fs::write(&path, "{\"a\": 1}\n[1, {\"b\": 2}]\n\n7\n{bad\nnull\n").unwrap();
    let view = |columns: &str| {
        let options = format!("OPTIONS (path '{}', singleVariantColumn 'v')", path.display());
        try_run(
            &session,
            &format!("CREATE OR REPLACE TEMPORARY VIEW t {columns} USING json {options}"),
        )
    };
    view("").unwrap();
    assert_eq!(run(&session, "SELECT to_json(v) FROM t"), r#"{"a":1}; [1,{"b":2}]; 7; NULL; null"#);
    view("(v VARIANT, _corrupt_record STRING)").unwrap();
    assert_eq!(run(&session, "SELECT _corrupt_record FROM t WHERE v IS NULL"), "{bad");
    assert_eq!(class_of(view("(v INT)")), "INVALID_SINGLE_VARIANT_COLUMN");
}
