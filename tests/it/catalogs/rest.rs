use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use firesteel::Session;
use firesteel_types::CancelToken;
use serde_json::json;
use tempfile::TempDir;

use super::http::{Request, Response, Server};
use super::rest_server::{Catalog, is_commit, refusal, serve};
use super::{assert_fails, race_inserts, session_with};
use crate::support::{run, run_all};

pub const CREATE: &str = "CREATE TABLE lake.db.t (n INT) USING iceberg";

pub struct Lake {
    pub server: Server,
    pub folder: TempDir,
}

impl Lake {
    pub fn new(answer: impl FnMut(&mut Catalog, &Request) -> Response + Send + 'static) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { server: serve(folder.path().to_str().unwrap(), answer), folder }
    }

    pub fn session(&self, properties: &[(&str, &str)]) -> Session {
        session_with(&[&[("type", "rest"), ("uri", &*self.server.url)], properties].concat())
    }

    /// One that treats the second commit, which follows the table's creation, in its own way.
    fn with_second_commit(
        mut answer: impl FnMut(&mut Catalog, &Request) -> Response + Send + 'static,
    ) -> Self {
        let mut commits = 0;
        Self::new(move |catalog, request| {
            commits += usize::from(is_commit(request));
            if is_commit(request) && commits == 2 {
                answer(catalog, request)
            } else {
                catalog.answer(request)
            }
        })
    }

    fn commits(&self) -> usize {
        self.server.take_requests().iter().filter(|it| is_commit(it)).count()
    }

    fn data_files(&self) -> usize {
        let files = files_below(self.folder.path());
        files.iter().filter(|it| it.extension().is_some_and(|it| it == "parquet")).count()
    }
}

pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

#[test]
fn namespaces_and_tables_have_any_names_and_are_listed_in_pages() {
    let lake = Lake::new(Catalog::answer);
    let (session, inner) = (lake.session(&[]), "lake.db.`a/b ?%`");
    run_all(
        &session,
        &format!(
            "CREATE NAMESPACE {inner}; CREATE NAMESPACE lake.other;
             CREATE TABLE {inner}.`x#+é` USING iceberg AS SELECT 1 AS n;
             CREATE TABLE {inner}.y (n INT) USING iceberg;
             ALTER TABLE {inner}.y RENAME TO db.`a/b ?%`.z"
        ),
    );
    assert_eq!(run(&session, "SHOW NAMESPACES IN lake"), "db; other");
    assert_eq!(run(&session, "SHOW NAMESPACES IN lake.db"), "db.`a/b ?%`");
    let listed = run(&session, &format!("SHOW TABLES IN {inner}"));
    assert_eq!(listed, "db.`a/b ?%` x#+é false; db.`a/b ?%` z false");
    assert_eq!(run(&session, &format!("SELECT n FROM {inner}.`x#+é`")), "1");
    let path = "/v1/main/namespaces/db%1Fa%2Fb%20%3F%25/tables/x%23%2B%C3%A9";
    assert!(lake.server.take_requests().iter().any(|request| request.path == path));
    for (sql, class) in [
        ("CREATE NAMESPACE lake.other", "SCHEMA_ALREADY_EXISTS"),
        (&format!("DROP NAMESPACE {inner}"), "SCHEMA_NOT_EMPTY"),
        ("SHOW TABLES IN lake.absent", "SCHEMA_NOT_FOUND"),
        ("CREATE TABLE lake.absent.t (n INT) USING iceberg", "SCHEMA_NOT_FOUND"),
        ("SELECT * FROM lake.db.absent", "TABLE_OR_VIEW_NOT_FOUND"),
        ("DROP TABLE lake.db.`..`", "INVALID_SCHEMA_OR_RELATION_NAME"),
    ] {
        assert_fails(&session, sql, class);
    }
    run_all(
        &session,
        &format!("DROP TABLE {inner}.z; DROP TABLE {inner}.`x#+é` PURGE; DROP NAMESPACE {inner}"),
    );
    let requests = lake.server.take_requests();
    let purges = Vec::from_iter(requests.iter().filter_map(|it| it.query.get("purgeRequested")));
    assert_eq!(purges, ["false", "true"]);
}

#[test]
fn settings_count_before_the_defaults_of_the_server_and_after_its_overrides() {
    let lake = Lake::new(|catalog, request| {
        catalog.config = json!({
            "defaults": {"header.a": "default", "header.b": "default", "table-default.tier": "gold"},
            "overrides": {"prefix": "main", "header.c": "override"},
        });
        catalog.answer(request)
    });
    let own = [("header.b", "own"), ("header.c", "own"), ("prefix", "own"), ("warehouse", "a b")];
    let session = lake.session(&own);
    run(&session, CREATE);
    assert_eq!(run(&session, "SHOW TBLPROPERTIES lake.db.t ('tier')"), "tier gold");
    let requests = lake.server.take_requests();
    assert_eq!(requests.iter().filter(|it| it.path == "/v1/config").count(), 1);
    assert_eq!(requests[0].query["warehouse"], "a b");
    assert_eq!(["a", "b", "c"].map(|it| requests[1].header(it)), ["default", "own", "override"]);
    assert_eq!(requests[1].header("x-iceberg-access-delegation"), "vended-credentials");
}

#[test]
fn an_endpoint_that_the_server_does_not_list_is_not_called() {
    let lake = Lake::new(|catalog, request| {
        catalog.config["endpoints"] =
            json!(["GET /v1/{prefix}/namespaces", "GET /v1/{prefix}/namespaces/{namespace}"]);
        catalog.answer(request)
    });
    let session = lake.session(&[]);
    assert_eq!(run(&session, "SHOW NAMESPACES IN lake"), "db");
    assert_fails(&session, "CREATE NAMESPACE lake.new", "not offer POST /v1/{prefix}/namespaces");
    assert!(lake.server.take_requests().iter().all(|request| request.method == "GET"));
}

#[test]
fn the_properties_of_a_namespace_are_updated_and_removed() {
    let lake = Lake::new(Catalog::answer);
    run_all(
        &lake.session(&[]),
        "ALTER NAMESPACE lake.db SET PROPERTIES ('a' = '1'); ALTER NAMESPACE lake.db UNSET PROPERTIES ('b');
         ALTER NAMESPACE lake.db SET LOCATION '/new'",
    );
    let mut requests = lake.server.take_requests();
    requests.retain(|request| request.path == "/v1/main/namespaces/db/properties");
    let expected = [
        json!({"updates": {"a": "1"}, "removals": []}),
        json!({"updates": {}, "removals": ["b"]}),
        json!({"updates": {"location": "/new"}, "removals": []}),
    ];
    assert_eq!(Vec::from_iter(requests.iter().map(|request| request.json())), expected);
}

#[test]
fn racing_writers_lose_no_row() {
    let lake = Lake::new(Catalog::answer);
    let sessions = [(); 3].map(|()| lake.session(&[]));
    run(&sessions[0], CREATE);
    race_inserts(&sessions, "lake.db.t");
}

#[test]
fn a_commit_that_has_landed_is_not_repeated_whatever_the_reply() {
    for status in [None, Some(409), Some(500), Some(503)] {
        let lake = Lake::with_second_commit(move |catalog, request| {
            catalog.answer(request);
            status.map_or_else(Response::lost, |status| refusal(status, "Exception", "who knows"))
        });
        let session = lake.session(&[]);
        run_all(&session, &format!("{CREATE}; INSERT INTO lake.db.t VALUES (1)"));
        assert_eq!((&*run(&session, "TABLE lake.db.t"), lake.commits()), ("1", 2), "{status:?}");
    }
}

#[test]
fn a_commit_in_doubt_keeps_its_files_and_a_refused_one_does_not() {
    for (status, files) in [(None, 1), (Some(504), 1), (Some(403), 0)] {
        let lake = Lake::with_second_commit(move |_, _| {
            status.map_or_else(Response::lost, |status| refusal(status, "Exception", "not now"))
        });
        let session = lake.session(&[]);
        run(&session, CREATE);
        assert_fails(&session, "INSERT INTO lake.db.t VALUES (1)", "/tables/t failed");
        assert_eq!((lake.data_files(), lake.commits()), (files, 2), "{status:?}");
    }
}

#[test]
fn a_busy_server_is_asked_again_and_nonsense_is_an_error() {
    let mut requests = 0;
    let lake = Lake::new(move |catalog, request| {
        requests += 1;
        match request.path.rsplit('/').next().unwrap() {
            _ if requests == 1 => refusal(503, "ServiceUnavailableException", "later"),
            "page" => Response::new(200, "<html>"),
            "tables" => Response::json(200, json!({"identifiers": [], "next-page-token": "a"})),
            _ => catalog.answer(request),
        }
    });
    let session = lake.session(&[]);
    assert_eq!(run(&session, "SHOW NAMESPACES IN lake"), "db");
    assert_fails(&session, "TABLE lake.db.page", "not that of an Iceberg catalog");
    assert_fails(&session, "SHOW TABLES IN lake.db", "in a circle");
}

#[test]
fn a_silent_server_meets_a_time_limit_also_inside_an_async_runtime() {
    let (_open, never) = mpsc::channel::<()>();
    let lake = Lake::new(move |_, _| {
        never.recv().ok();
        Response::lost()
    });
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let session = lake.session(&[("rest.client.socket-timeout-ms", "100")]);
        assert_fails(&session, "TABLE lake.db.t", "did not answer in time");
    });
    let (session, cancel) = (lake.session(&[]), CancelToken::default());
    cancel.set_time_limit(Some(Duration::from_millis(100)));
    cancel.enter(|| assert_fails(&session, "TABLE lake.db.t", "QUERY_EXECUTION_TIMEOUT_EXCEEDED"));
}
