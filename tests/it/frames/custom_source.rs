//! `firesteel::source`.

use std::sync::{Arc, Mutex};

use firesteel::arrow_array::RecordBatch;
use firesteel::arrow_schema::{DataType, SchemaRef};
use firesteel::source::{Filter, Partition, Scan, Support, Table};
use firesteel::{Engine, Error, Result, Session};

use crate::support::{BACK_ENDS, class_of, run, session, try_run};

type Answer = fn(&RecordBatch) -> Result<RecordBatch>;

/// Remembers its last scan, and obeys none of it.
struct Spy {
    rows: RecordBatch,
    support: Support,
    answer: Answer,
    scan: Mutex<Option<Scan>>,
}

impl Table for Spy {
    fn schema(&self) -> SchemaRef {
        self.rows.schema()
    }

    fn support(&self, _: &Filter) -> Support {
        self.support
    }

    fn partitions(&self, scan: &Scan) -> Result<Vec<Box<dyn Partition>>> {
        *self.scan.lock().unwrap() = Some(scan.clone());
        Ok(vec![Box::new((self.answer)(&self.rows)?)])
    }
}

fn spy(session: &Session, support: Support, answer: Answer) -> Result<Arc<Spy>> {
    let query =
        "SELECT id, named_struct('a', id, 'b', -id) AS s, 'x' AS note FROM VALUES 1, 2, 3 AS t(id)";
    let rows = session.sql(query)?.collect()?.remove(0);
    let spy = Arc::new(Spy { rows, support, answer, scan: Mutex::default() });
    session.register_table("t", spy.clone()).map(|()| spy)
}

#[test]
fn a_table_is_asked_for_no_more_than_the_query_needs() -> Result<()> {
    for session in BACK_ENDS.map(session) {
        for (support, rows, columns, filters, limit) in [
            (Support::Exact, "-1; -2", 1, 1, Some(2)),
            (Support::Inexact, "-2; -3", 2, 1, None),
            (Support::Unsupported, "-2; -3", 2, 0, None),
        ] {
            let spy = spy(&session, support, |rows| Ok(rows.clone()))?;
            assert_eq!(run(&session, "SELECT s.b FROM t WHERE id > 1 LIMIT 2"), rows);
            let scan = spy.scan.lock().unwrap().take().unwrap();
            assert_eq!(
                (scan.schema.fields().len(), scan.filters.len(), scan.limit),
                (columns, filters, limit)
            );
            let nested = scan.schema.field_with_name("s").unwrap().data_type();
            assert!(matches!(nested, DataType::Struct(it) if it.len() == 1 && it[0].name() == "b"));
        }
    }
    Ok(())
}

#[test]
fn the_mistakes_of_a_table_end_only_the_query() -> Result<()> {
    let session = session(Engine::Auto);
    let answers: [(Answer, _); 3] = [
        (|_| Err(Error::new("OUT_OF_PAPER", "The printer is empty.")), "OUT_OF_PAPER"),
        (|_| panic!("a bug"), "DATA_SOURCE_EXTERNAL_ERROR"),
        (|rows| Ok(rows.project(&[0]).unwrap()), "DATA_SOURCE_RETURN_SCHEMA_MISMATCH"),
    ];
    for (answer, class) in answers {
        spy(&session, Support::Unsupported, answer)?;
        assert_eq!(class_of(try_run(&session, "SELECT note FROM t")), class);
    }
    assert_eq!(run(&session, "SELECT sum(id) FROM t"), "6");
    Ok(())
}
