//! The data in the page of `--profile`, and the map for `perf`. A browser draws the page in
//! `servers/browser.rs`.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::command::{firesteel, piped};

pub struct Profiled {
    #[cfg_attr(not(feature = "server-tests"), expect(dead_code, reason = "a browser reads it"))]
    pub folder: TempDir,
    status: Option<i32>,
    page: String,
    pub data: Value,
}

pub fn profiled(options: &[&str], script: &str) -> Profiled {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("profile.html");
    let args = [&["--profile", path.to_str().unwrap(), "--threads", "2"], options].concat();
    let status = piped(&args, script.as_bytes()).status;
    let page = fs::read_to_string(path).unwrap();
    let data = page.split_once("application/json\">").unwrap().1.split_once('<').unwrap().0;
    Profiled { folder, status, data: serde_json::from_str(data).unwrap(), page }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

#[test]
fn the_page_has_the_stages_and_attempts_up_to_a_failure() {
    let Profiled { status, data, .. } = profiled(
        &["--conf", "firesteel.faults.failTask=0.5"],
        "CACHE TABLE t AS SELECT sum(id) AS n FROM range(400000);
         -- The second one.
         SELECT 1 DIV (n - n) FROM t; SELECT 'never run'",
    );
    assert_eq!(status, Some(1));
    let [cache, division] = items(&data["statements"]) else { panic!("{data}") };
    let [partial, total] = items(&cache["stages"]) else { panic!("{cache}") };
    assert_eq!(partial["pipelines"][0], "range > aggregate > gather");
    assert_eq!((&partial["tasks"], &total["inputs"][0]), (&12.into(), &0.into()));
    let attempts = |ending: u64| {
        let of_tasks = items(&cache["attempts"]).iter().filter(|it| it[0] == 0 && !it[1].is_null());
        of_tasks.filter(|it| it[6] == ending).count()
    };
    assert_eq!(attempts(0), 12);
    assert!(attempts(1) > 0 && partial["retries"] == attempts(1));

    assert_eq!(division["place"], "<stdin>:3");
    assert_eq!(division["error"]["class"], "DIVIDE_BY_ZERO");
    assert_eq!(items(&division["attempts"]).last().unwrap()[6], 1);
}

#[test]
fn secrets_are_not_written() {
    let Profiled { page, data, .. } = profiled(
        &["--keep-going", "-d", "word=hunter2hunter2xx"],
        "SET fs.s3a.secret.key=hunter2;
         CREATE TEMP VIEW v AS SELECT aes_encrypt(string(id), 'hunter2hunter2xx') AS e FROM range(3);
         SELECT count(DISTINCT e) FROM v;
         SELECT int('hunter2') AS password;
         SELECT 'ftp://me:hunter2@host' oops oops;
         SELECT int('${word}')",
    );
    assert!(!page.contains("hunter2"));
    let statements = items(&data["statements"]);
    let shown = Vec::from_iter(statements.iter().filter_map(|it| it["sql"].as_str()));
    assert_eq!(shown, ["SELECT count(DISTINCT e) FROM v", "SELECT int('${word}')"]);
    assert_eq!(statements[3]["error"]["class"], "CAST_INVALID_INPUT");
}

#[test]
fn a_long_script_gives_a_bounded_page() {
    let long = format!("SELECT 1 DIV 0, '{}'", "é".repeat(50_000));
    let Profiled { data, .. } = profiled(&[], &("RESET;".repeat(1200) + &long));
    let statements = items(&data["statements"]);
    assert_eq!((&data["seen"], statements.len()), (&1201.into(), 1000));
    assert_eq!(statements[999]["sql"].as_str().unwrap().chars().count(), 20_001);
}

#[test]
fn a_path_that_is_of_no_use_is_refused_before_anything_runs() {
    let folder = TempDir::new().unwrap();
    for (name, status) in [("script.sql", 2), ("missing/profile.html", 1)] {
        let path = folder.path().join(name);
        let exit = firesteel(&["--profile", path.to_str().unwrap(), "-e", "SELECT 1"]);
        assert_eq!((exit.status, &*exit.stdout), (Some(status), ""));
        assert!(exit.stderr.contains(name) && !path.exists());
    }
}

#[cfg(target_os = "linux")]
#[test]
fn under_perf_compiled_functions_are_listed_by_name() {
    use std::path::Path;
    use std::process::{Command, Stdio};

    let map = |perf_folder: Option<&Path>| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_firesteel"));
        command.args(["--engine", "jit", "-e", "SELECT sum(id) FROM range(99) WHERE id % 2 = 0"]);
        command.env_remove("PERF_BUILDID_DIR").envs(perf_folder.map(|it| ("PERF_BUILDID_DIR", it)));
        let mut child = command.stdout(Stdio::null()).spawn().unwrap();
        assert!(child.wait().unwrap().success());
        let path = format!("/tmp/perf-{}.map", child.id());
        fs::read_to_string(&path).ok().inspect(|_| fs::remove_file(&path).unwrap())
    };
    assert_eq!(map(None), None);
    let map = map(Some(TempDir::new().unwrap().path())).unwrap();
    let names = map.lines().map(|line| {
        let [address, size, name] = Vec::from_iter(line.split(' '))[..] else { panic!("{line}") };
        assert!([address, size].iter().all(|it| u64::from_str_radix(it, 16).unwrap() > 0));
        name
    });
    let expected = [
        "firesteel:cold_call",
        "firesteel:stage0.0:range>filter>aggregate>gather",
        "firesteel:stage1.0:read>aggregate",
        "firesteel:stage1.1:read>project>result",
    ];
    assert_eq!(Vec::from_iter(names), expected);
}
