//! The page of `--profile`, as headless Chromium draws it.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use tempfile::TempDir;

use super::output_of;
use crate::profile::{Profiled, profiled};

const FLAGS: [&str; 8] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--dump-dom",
];

/// The markup that the page's script has made for the statement with this `number`.
fn drawn(profile: &Profiled, number: usize) -> String {
    let home = TempDir::new().unwrap();
    let is_root = home.path().metadata().unwrap().uid() == 0;
    let mut chromium = Command::new("chromium");
    chromium.args(FLAGS).args(is_root.then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", home.path().display()));
    chromium.arg(format!("file://{}/profile.html#{number}", profile.folder.path().display()));
    let document = output_of(&mut chromium);
    assert_eq!(document.matches("<script").count(), 2, "{document}");
    let body = document.split_once("<body>").unwrap().1;
    body.split_once("<script").unwrap().0.to_owned()
}

#[test]
fn stages_edges_and_tens_of_thousands_of_attempts_are_drawn() {
    let profile = profiled(
        &["--conf", "firesteel.faults.failTask=0.2", "--engine", "interpreted"],
        "SELECT 1; SELECT sum(id) FROM (SELECT /*+ REPARTITION(20000) */ id FROM range(20000))",
    );
    let stages = profile.data["statements"][1]["stages"].as_array().unwrap();
    let retries: u64 = stages.iter().map(|stage| stage["retries"].as_u64().unwrap()).sum();
    let page = drawn(&profile, 2);
    assert_eq!((page.matches("class=\"stage\"").count(), page.matches("<path").count()), (3, 2));
    assert!(page.contains("<code>read &gt; aggregate &gt; gather</code>"), "{page}");
    let summary = format!("{} attempts at tasks {retries} failed", 20_002 + retries);
    assert!(retries > 0 && page.replace(',', "").contains(&summary), "{page}");
    // It gets its size when it is drawn.
    assert!(page.split_once("<canvas").unwrap().1.split_once('>').unwrap().0.contains(" width="));
}

#[test]
fn text_from_users_stays_text() {
    let (folder, markup) = (TempDir::new().unwrap(), "<img src=x onerror=document.write(1)>");
    let path = folder.path().join(format!("{markup}.csv"));
    std::fs::write(&path, format!("n\n</script>{markup}\n")).unwrap();
    let sql =
        format!("SELECT int(n) AS `</script><!--<script>` /*data*/ FROM '{}'", path.display());
    let page = drawn(&profiled(&[], &sql), 1);
    let as_text = |text: &str| text.replace('<', "&lt;").replace('>', "&gt;");
    assert!(!page.contains("<img"), "{page}");
    assert!(page.contains(&format!("<pre>{}</pre>", as_text(&sql))), "{page}");
    assert!(page.contains(&as_text(&format!("'</script>{markup}'"))), "the error: {page}");
    assert!(page.contains(&as_text(&format!("csv {}", path.display()))), "the table: {page}");
}
