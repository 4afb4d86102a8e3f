//! Short runs of the fuzzers.

use std::sync::Arc;

use firesteel::arrow_array::{ArrayRef, Int64Array, RecordBatch};
use firesteel::{Engine, Session};
use firesteel_fuzz::{Differential, Parsers, parquet_file, read_rows};

#[test]
fn generated_queries_agree() {
    let fuzzer = Differential {
        seed: 20,
        count: 150,
        queries_per_database: 30,
        variants: 1,
        compiled: 0.4,
        wrong_statistics: false,
        large: false,
        one_sided_errors: false,
        reference: None,
    };
    let report = fuzzer.run();
    assert!(report.findings.is_empty(), "{report}");
    assert!(report.count("queries with rows") > 90, "{report}");
    for label in ["runs that used compiled code", "runs that spilled", "runs that divided a stage"]
    {
        assert!(report.count(label) > 15, "{report}");
    }
    assert!(report.count("runs, route: Direct") < 130, "{report}");
}

#[test]
fn damaged_input_is_accepted_or_refused() {
    let report = Parsers { seed: 0, count: 60, target: Vec::new() }.run();
    assert!(report.findings.is_empty(), "{report}");
    for target in
        ["Sql", "Calls", "Casts", "Patterns", "Csv", "Json", "Xml", "Parquet", "Orc", "Avro"]
    {
        assert!(report.count(&format!("{target}: accepted")) > 0, "{report}");
    }
}

/// Code that trusted the footer would index arrays by these keys, and would not look for NULLs.
#[test]
fn wrong_statistics_change_no_answer_without_a_filter() {
    let keys = (0..100).map(|row| (row % 10 > 0).then_some((row % 10 - 5) * 1_000_000_000_000));
    let batch =
        RecordBatch::try_from_iter([("k", Arc::new(Int64Array::from_iter(keys)) as ArrayRef)]);
    let (batch, folder) = (batch.unwrap(), tempfile::tempdir().unwrap());
    let file = parquet_file::encode(batch.schema(), &[batch], 0);
    let path = folder.path().join("t.parquet");
    std::fs::write(&path, parquet_file::with_wrong_statistics(file)).unwrap();
    for engine in [Engine::Interpreted, Engine::Jit] {
        let session = Session::builder().engine(engine).build().unwrap();
        session.register_path("t", path.to_str().unwrap()).unwrap();
        let first_row = |sql| -> firesteel::Result<String> {
            let (rows, _) = read_rows(session.sql(sql)?.stream()?)?;
            Ok(rows[0].iter().flatten().cloned().collect::<Vec<_>>().join(" "))
        };
        for (sql, expected) in [
            ("SELECT count(k), min(k), max(k) FROM t", "90 -4000000000000 4000000000000"),
            ("SELECT count(*), max(n) FROM (SELECT count(*) n FROM t GROUP BY k)", "10 10"),
            ("SELECT count(*) FROM t a FULL JOIN t b ON a.k = b.k", "920"),
            ("SELECT max(k * 10000000.0) FROM t", "40000000000000000000.0"),
            // This one shows that the footer is read: by it, no row group has such a key.
            ("SELECT count(*) FROM t WHERE k > 5", "0"),
        ] {
            assert_eq!(first_row(sql).unwrap(), expected, "{sql}");
        }
        let overflow = first_row("SELECT max(k * k) FROM t").unwrap_err();
        assert_eq!(overflow.class(), "ARITHMETIC_OVERFLOW");
    }
}
