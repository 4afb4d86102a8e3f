//! The scripts of `TRANSFORM` as processes: who may run them, their files, and their end.

use std::path::Path;
use std::time::Duration;
use std::{fs, process, thread};

use firesteel::{Engine, Session};

use crate::cluster::Machines;
use crate::support::{builder, class_of, run, session, try_run};

/// A query whose script leaves the file `mark`.
fn marking(mark: &Path) -> String {
    format!("SELECT TRANSFORM(1) USING 'touch {}; cat' AS x", mark.display())
}

fn wait_until(holds: impl Fn() -> bool) {
    let held = (0..6000).any(|_| {
        thread::sleep(Duration::from_millis(5));
        holds()
    });
    assert!(held);
}

#[test]
fn a_program_runs_no_script_unless_it_has_allowed_them() {
    let folder = tempfile::tempdir().unwrap();
    let mark = folder.path().join("mark");
    let session = Session::builder().warehouse(folder.path()).build().unwrap();
    let add = format!("ADD FILE {}", folder.path().display());
    for statement in [marking(&mark), format!("BEGIN {}; END", marking(&mark)), add] {
        assert_eq!(class_of(try_run(&session.new_session(), &statement)), "SCRIPT_NOT_ALLOWED");
    }
    assert!(!mark.exists());
}

/// The defaults and constraints of tables are such texts.
#[test]
fn the_text_of_an_expression_has_no_script() {
    let frame = session(Engine::Auto).sql("SELECT 1").unwrap();
    let column = firesteel::functions::expr("(SELECT TRANSFORM(1) USING 'cat' AS x)");
    assert_eq!(class_of(frame.select([column])), "SCRIPT_NOT_ALLOWED");
}

#[cfg(feature = "cli")]
#[test]
fn neither_a_check_nor_a_plan_runs_a_script() {
    let folder = tempfile::tempdir().unwrap();
    let (mark, job) = (folder.path().join("mark"), folder.path().join("job.sql"));
    let query = marking(&mark);
    let statements = [
        query.clone(),
        "DECLARE v STRING".to_owned(),
        format!("SET VAR (v) = ({query})"),
        format!("EXECUTE IMMEDIATE \"{query}\" INTO v"),
        format!("CACHE TABLE c AS {query}"),
        format!("CREATE TABLE t USING parquet AS {query}"),
        format!("EXPLAIN ANALYZE {query}"),
        "SELECT * FROM c".to_owned(),
    ];
    fs::write(&job, statements.join(";\n")).unwrap();
    let (warehouse, job) = (folder.path().to_str().unwrap(), job.to_str().unwrap());
    let checked = crate::support::command::firesteel(&["check", "--warehouse", warehouse, job]);
    assert_eq!(checked.status, Some(0), "{}", checked.stdout);

    let session = session(Engine::Auto);
    assert!(run(&session, &format!("EXPLAIN EXTENDED {query}")).contains("script 'touch"));
    run(&session, &format!("CACHE LAZY TABLE c AS {query}"));
    run(&session, "EXPLAIN SELECT * FROM c");
    assert!(!mark.exists());
    assert_eq!(run(&session, "SELECT * FROM c"), "1");
    assert!(mark.exists());
}

#[test]
fn added_files_are_in_the_working_folder_of_each_machine() {
    let folder = tempfile::tempdir().unwrap();
    let at = folder.path().to_str().unwrap();
    fs::create_dir(folder.path().join("words")).unwrap();
    fs::write(folder.path().join("words/first"), "one").unwrap();
    let packed =
        process::Command::new("tar").args(["czf", "w.tgz", "words"]).current_dir(at).status();
    assert!(packed.unwrap().success());
    let script = "#!/bin/bash\ncat words/first packed/words/first 'two words'\n";
    fs::write(folder.path().join("my--script"), script).unwrap();

    for builder in
        [builder(Engine::Auto), builder(Engine::Auto).cluster(Machines::start(2, 1 << 30))]
    {
        let session = builder.build().unwrap();
        fs::write(folder.path().join("two words"), "two").unwrap();
        run(&session, &format!("ADD FILES {at}/words 'file://{at}/two words' {at}/my--script;"));
        run(&session, &format!("ADD ARCHIVE {at}/w.tgz#packed"));
        // The session has its own copy.
        fs::remove_file(folder.path().join("two words")).unwrap();
        let query = "SELECT TRANSFORM(id) USING 'my--script' AS x FROM range(0, 2, 1, 2)";
        assert_eq!(
            run(&session, &format!("SELECT concat_ws(' ', collect_list(x)) FROM ({query})")),
            "oneonetwo oneonetwo"
        );
        assert_eq!(run(&session, &format!("LIST FILE {at}/words")), format!("file:{at}/words/"));
        assert_eq!(run(&session, "LIST ARCHIVES"), format!("file:{at}/w.tgz#packed"));
        assert_eq!(run(&session.new_session(), "LIST FILES"), "");

        let missing = try_run(&session, &format!("ADD FILE {at}/missing"));
        assert_eq!(class_of(missing), "PATH_NOT_FOUND");
        let namesake = try_run(&session, &format!("ADD ARCHIVE {at}/w.tgz#words")).unwrap_err();
        assert!(namesake.message().contains("under the same name"));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn cancelling_kills_a_script_and_what_it_has_started() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("id");
    let script = format!("sleep 100 & echo $! > {}; wait", file.display());
    let session = session(Engine::Auto);
    let id = || fs::read_to_string(&file).ok().filter(|id| id.ends_with('\n'));
    thread::scope(|scope| {
        let query =
            scope.spawn(|| try_run(&session, &format!("SELECT TRANSFORM(1) USING '{script}'")));
        wait_until(|| id().is_some());
        session.cancel_all();
        assert_eq!(class_of(query.join().unwrap()), "OPERATION_CANCELED");
    });
    // Until somebody waits for it, a process that has ended is still listed, in the state Z.
    let state = format!("/proc/{}/stat", id().unwrap().trim());
    wait_until(|| !fs::read_to_string(&state).is_ok_and(|state| !state.contains(") Z")));
}
