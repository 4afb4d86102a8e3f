//! The interactive shell, on a pseudo-terminal whose screen is emulated.

use std::fs;
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pty_process::Size;
use pty_process::blocking::Pty;
use tempfile::TempDir;
use unicode_width::UnicodeWidthStr;
use vt100::{Callbacks, Color, Parser, Screen};

const PATIENCE: Duration = Duration::from_secs(120);
/// Enough that nothing scrolls away.
const HEIGHT: u16 = 120;
const PROMPT: &str = "firesteel>";
const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";
const UP: &str = "\x1b[A";
const ENDLESS: &str = "SELECT max(id % 7) FROM range(1000000000000000);\r";

/// Tells the line editor where the cursor is, when it asks.
struct CursorReports(Arc<Pty>);

impl Callbacks for CursorReports {
    fn unhandled_csi(
        &mut self,
        screen: &mut Screen,
        _: Option<u8>,
        _: Option<u8>,
        parameters: &[&[u16]],
        command: char,
    ) {
        if command == 'n' && parameters == [[6]] {
            let (row, column) = screen.cursor_position();
            (&*self.0).write_all(format!("\x1b[{};{}R", row + 1, column + 1).as_bytes()).ok();
        }
    }
}

struct Terminal {
    child: Child,
    keyboard: Arc<Pty>,
    display: Arc<Mutex<Parser<CursorReports>>>,
    _home: TempDir,
}

impl Terminal {
    fn run(width: u16, args: &[&str], variables: &[(&str, &str)]) -> Self {
        let home = tempfile::tempdir().unwrap();
        let (pty, device) = pty_process::blocking::open().unwrap();
        pty.resize(Size::new(HEIGHT, width)).unwrap();
        let command = pty_process::blocking::Command::new(env!("CARGO_BIN_EXE_firesteel"));
        let command = command.args(["--threads", "1"]).args(args).current_dir(&home).env_clear();
        let command = command.env("TERM", "xterm").env("HOME", home.path());
        let child = command.envs(variables.iter().copied()).spawn(device).unwrap();

        let keyboard = Arc::new(pty);
        let [rows, columns] = [HEIGHT, width].map(|size| NonZeroU16::new(size).unwrap());
        let reports = CursorReports(Arc::clone(&keyboard));
        let display = Arc::new(Mutex::new(Parser::new_with_callbacks(rows, columns, 0, reports)));
        let (output, parser) = (Arc::clone(&keyboard), Arc::clone(&display));
        thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = (&*output).read(&mut bytes) {
                parser.lock().process(&bytes[..count]);
            }
        });
        Self { child, keyboard, display, _home: home }
    }

    fn shell(width: u16, variables: &[(&str, &str)]) -> Self {
        let terminal = Self::run(width, &[], variables);
        terminal.prompt_after("firesteel ");
        terminal
    }

    fn press(&self, keys: &str) {
        (&*self.keyboard).write_all(keys.as_bytes()).unwrap();
    }

    fn text(&self) -> String {
        let display = self.display.lock();
        let rows = display.screen().rows(0, u16::MAX).map(|row| row.trim_end().to_owned());
        rows.collect::<Vec<_>>().join("\n").trim_end().to_owned()
    }

    #[track_caller]
    fn wait_until(&self, is_expected: impl Fn(&str) -> bool) -> String {
        let started = Instant::now();
        loop {
            let text = self.text();
            if is_expected(&text) {
                return text;
            }
            assert!(started.elapsed() < PATIENCE, "The screen stayed at:\n{text}");
            thread::sleep(Duration::from_millis(10));
        }
    }

    #[track_caller]
    fn wait_for(&self, expected: &str) -> String {
        self.wait_until(|text| text.contains(expected))
    }

    /// Waits for `expected`, and an empty prompt below it.
    #[track_caller]
    fn prompt_after(&self, expected: &str) -> String {
        self.wait_until(|text| text.strip_suffix(PROMPT).is_some_and(|it| it.contains(expected)))
    }

    #[track_caller]
    fn enter(&self, line: &str, expected: &str) -> String {
        self.press(&format!("{line}\r"));
        self.prompt_after(expected)
    }

    fn has_styles(&self) -> bool {
        let display = self.display.lock();
        let screen = display.screen();
        let places =
            (0..HEIGHT).flat_map(|row| (0..screen.size().1.get()).map(move |at| (row, at)));
        let mut cells = places.filter_map(|(row, column)| screen.cell(row, column));
        cells.any(|cell| cell.fgcolor() != Color::Default || cell.bold() || cell.dim())
    }

    fn terminate(&self) {
        let kill = Command::new("kill").args(["-TERM", &self.child.id().to_string()]).status();
        assert!(kill.unwrap().success());
    }

    #[track_caller]
    fn status(&mut self) -> Option<i32> {
        let started = Instant::now();
        loop {
            if let Some(status) = self.child.try_wait().unwrap() {
                return status.code();
            }
            assert!(started.elapsed() < PATIENCE, "It goes on at:\n{}", self.text());
            thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

fn as_text(path: &Path) -> &str {
    path.to_str().unwrap()
}

#[test]
fn a_statement_runs_once_a_line_completes_it() {
    let mut shell = Terminal::shell(80, &[]);
    shell.press("SELECT 6 * 7 AS answer, 'a;\r");
    shell.wait_for("...>");
    let screen = shell.enter("b' AS s; -- done", "1 row in ");
    assert!(screen.contains("│     42 │ a;     │\n│        │ b      │"), "{screen}");
    assert!(shell.has_styles());
    shell.press(CTRL_D);
    assert_eq!(shell.status(), Some(0));
}

#[test]
fn tab_completes_keywords_functions_tables_and_columns() {
    let shell = Terminal::shell(100, &[]);
    shell.enter("CREATE TEMP VIEW planets AS SELECT 4 AS moon_count, 2 AS moon_size;", "Done in ");
    for (keys, completed) in [
        ("SELE\t", "> SELECT"),
        (" facto\t", "SELECT factorial"),
        ("(moon_c\t", "(moon_count"),
        (") FROM pla\t", "FROM planets"),
    ] {
        shell.press(keys);
        shell.wait_until(|text| text.ends_with(completed));
    }
    shell.enter(";", " 24 │");
    shell.press("TABLE planets ORDER BY moon\t");
    shell.wait_until(|text| {
        let menu = text.lines().last().unwrap();
        menu.contains("moon_count") && menu.contains("moon_size")
    });
    // Once its word has ended, the menu no longer takes Enter.
    shell.press("size, moon_count\r");
    shell.wait_until(|text| text.ends_with("moon_size, moon_count\n      ...>"));
}

#[test]
fn an_error_is_underlined_and_the_shell_goes_on() {
    let mut shell = Terminal::shell(100, &[]);
    let screen = shell.enter("SELECT '表' FROM nowhere;", "error: [TABLE_OR_VIEW_NOT_FOUND]");
    let excerpt = "1 | SELECT '表' FROM nowhere\n  |                  ^^^^^^^\nhelp: SHOW TABLES";
    assert!(screen.contains(excerpt), "{screen}");
    shell.enter("SELECT 1 FORM t;", "help: Did you mean FROM?");
    shell.press("quit\r");
    assert_eq!(shell.status(), Some(0));
}

#[test]
fn ctrl_c_cancels_a_query_or_clears_the_line() {
    let shell = Terminal::shell(80, &[]);
    shell.press(ENDLESS);
    shell.wait_for("(Ctrl-C cancels)");
    shell.press(CTRL_C);
    assert!(!shell.prompt_after("Interrupted.").contains("cancels"));
    shell.press("SELECT unfinished");
    shell.wait_for("unfinished");
    shell.press(CTRL_C);
    shell.prompt_after("unfinished");
    shell.enter("SELECT count(*) FROM range(77);", " 77 │");
}

#[test]
fn the_progress_bar_counts_the_tasks_of_the_statement() {
    // With one thread: six tasks and one for the subquery, one to hand its value on, and then six
    // that never end. A last stage is to come, so three of five steps are done.
    let query =
        "SELECT max(id % (SELECT max(id) FROM range(100000))) AS m FROM range(1000000000000000)";
    let bar = format!("{}{} 8/14 tasks", "█".repeat(14), "░".repeat(10));
    let shell = Terminal::shell(120, &[]);
    shell.enter("CREATE TABLE t (m BIGINT); SELECT count(*) FROM range(777777);", " 777777 │");
    for (earlier, command) in ["", "CACHE TABLE c AS", "INSERT INTO t"].iter().enumerate() {
        shell.press(&format!("{command} {query};\r"));
        shell.wait_for(&bar);
        shell.press(CTRL_C);
        shell.wait_until(|it| it.ends_with(PROMPT) && it.matches("Interrupted.").count() > earlier);
    }
}

#[test]
fn sigterm_ends_the_prompt_or_a_query() {
    for (keys, shown) in [("SELECT 12", "SELECT 12"), (ENDLESS, "(Ctrl-C cancels)")] {
        let mut shell = Terminal::shell(80, &[]);
        shell.press(keys);
        shell.wait_for(shown);
        shell.terminate();
        assert_eq!(shell.status(), Some(143));
    }
}

#[test]
fn no_color_is_respected() {
    let shell = Terminal::shell(80, &[("NO_COLOR", "1")]);
    shell.enter("SELECT NULL, 'a'; SELECT nope;", "error: ");
    assert!(!shell.has_styles());
}

#[test]
fn a_long_wide_result_fits_a_narrow_terminal() {
    let shell = Terminal::shell(40, &[]);
    let sql = "SELECT id, repeat('漢字', 20) AS `名前`, id a, id b, id c FROM range(100000);";
    let screen = shell.enter(sql, "100,000 rows in ");
    let table: Vec<_> = screen.lines().filter(|line| line.starts_with(['┌', '│', '└'])).collect();
    assert!(table.iter().all(|line| line.width() == 40), "{screen}");
    for part in ["│      0 │ 漢字", "│  99999 │ 漢字", "40 of 100,000 rows", "3 of 5 columns"]
    {
        assert!(screen.contains(part), "{screen}");
    }
    shell.enter(".rows 2", ".rows 2");
    shell.enter("FROM range(9);", "2 of 9 rows shown");
}

#[test]
fn data_stays_text_in_every_format() {
    let sql = r"SELECT 'a\u001b[2J\u009b2J\u202e' AS `b`, 'end'";
    for format in ["table", "csv", "jsonl", "markdown", "report"] {
        let terminal = Terminal::run(400, &["--format", format, "-e", sql], &[]);
        let screen = terminal.wait_for(r"u{202e}");
        assert!(screen.contains("[2J") && screen.contains("u{9b}2J"), "{screen}");
    }
}

#[test]
fn history_outlasts_the_shell_but_secrets_do_not() {
    let home = tempfile::tempdir().unwrap();
    let variables = [("HOME", as_text(home.path()))];
    let mut shell = Terminal::shell(100, &variables);
    shell.enter("SELECT 1234\r+ 1;", "1235");
    shell.enter("SET fs.s3a.secret.key=hunter2; SELECT 50 + 5;", " 55 │");
    shell.enter("SELECT length(aes_encrypt('a', 'hunter2hunter2..')) * 0 + 60 + 6;", " 66 │");
    shell.press(CTRL_D);
    assert_eq!(shell.status(), Some(0));
    let file = home.path().join(".firesteel_history");
    assert!(!fs::read_to_string(&file).unwrap().contains("hunter2"));
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    Terminal::shell(100, &variables).enter(UP, "1235");
}

#[test]
fn it_works_without_a_home_or_a_capable_terminal() {
    let folder = tempfile::tempdir().unwrap();
    let missing = folder.path().join("missing");
    Terminal::shell(80, &[("HOME", as_text(&missing))]).enter("SELECT 40 + 2;", " 42 │");
    assert!(!missing.exists());

    let mut dumb = Terminal::run(80, &[], &[("TERM", "dumb")]);
    dumb.wait_for("Ctrl-D quits");
    dumb.press("SELECT 40 + 2; exit;\r");
    dumb.wait_for(" 42 │");
    assert_eq!((dumb.status(), dumb.has_styles()), (Some(0), false));
}
