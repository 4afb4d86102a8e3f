//! What `INSERT OVERWRITE DIRECTORY` leaves in files of text.

use std::fs;

use firesteel::{Engine, Session};

use crate::support::{class_of, run, session, try_run};

/// The text of the one file that `USING` and then `rest` make.
fn exported(session: &Session, rest: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    run(session, &format!("INSERT OVERWRITE DIRECTORY '{}' USING {rest}", folder.path().display()));
    let mut files = fs::read_dir(folder.path()).unwrap().map(Result::unwrap);
    let file = files.find(|file| file.file_name().to_string_lossy().starts_with("part-"));
    fs::read_to_string(file.unwrap().path()).unwrap()
}

#[test]
fn only_csv_takes_a_name_twice() {
    let (folder, session) = (tempfile::tempdir().unwrap(), session(Engine::Auto));
    assert_eq!(exported(&session, "csv OPTIONS (header true) SELECT 1 a, 2 a"), "a,a\n1,2\n");
    let path = folder.path().display();
    let as_json = format!("INSERT OVERWRITE DIRECTORY '{path}' USING json SELECT 1 a, 2 A");
    assert_eq!(class_of(try_run(&session, &as_json)), "COLUMN_ALREADY_EXISTS");
}

#[test]
fn xml_is_laid_out_as_by_spark() {
    let session = session(Engine::Auto);
    let rows = "SELECT id AS _id, struct(1 AS a) AS s FROM range(2) ORDER BY id";
    assert_eq!(
        exported(&session, &format!("xml OPTIONS (rowTag 'r') {rows} LIMIT 1")),
        "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n<ROWS>\n    <r id=\"0\">\n        \
         <s>\n            <a>1</a>\n        </s>\n    </r>\n</ROWS>"
    );
    let options = "rowTag 'r', indent '', declaration '', rootTag 'all k=\"v\"'";
    assert_eq!(
        exported(&session, &format!("xml OPTIONS ({options}) {rows}")),
        "<all k=\"v\">\n<r id=\"0\"><s><a>1</a></s></r>\n<r id=\"1\"><s><a>1</a></s></r>\n</all>"
    );
}
