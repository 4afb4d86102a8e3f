//! Another engine, as a command that speaks the protocol of `firesteel --format report`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::Value;

use crate::generate::Database;
use crate::outcome::Outcome;

pub struct Reference {
    process: Child,
    replies: BufReader<ChildStdout>,
    /// The statements that made the tables that it has.
    loaded: Vec<String>,
}

impl Reference {
    pub fn start(command: &str) -> Self {
        let mut shell = Command::new("sh");
        shell.args(["-c", command]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = shell.spawn().expect("a shell starts");
        let replies = BufReader::new(process.stdout.take().unwrap());
        Self { process, replies, loaded: Vec::new() }
    }

    pub fn run(&mut self, database: &Database, sql: &str) -> Outcome {
        let statements = database.statements();
        let loaded = std::mem::take(&mut self.loaded);
        for statement in statements.iter().filter(|statement| !loaded.contains(statement)) {
            let outcome = self.ask(statement);
            assert!(outcome.error_class().is_none(), "{outcome} in {statement}");
        }
        self.loaded = statements;
        self.ask(sql)
    }

    fn ask(&mut self, sql: &str) -> Outcome {
        let mut line = String::new();
        let sent = writeln!(self.process.stdin.as_ref().unwrap(), "{sql};");
        sent.and_then(|()| self.replies.read_line(&mut line)).expect("the reference is running");
        let reply: Value = serde_json::from_str(&line).expect("the reference replies in JSON");
        let text = |value: &Value| value.as_str().map(str::to_owned);
        if let Some(error) = reply.get("error") {
            let [class, message] =
                ["class", "message"].map(|key| error[key].as_str().unwrap_or(""));
            return Outcome::failed(class, message);
        }
        let types = items(&reply["columns"]).filter_map(|column| text(&column["type"])).collect();
        let rows = items(&reply["rows"]).map(|row| items(row).map(text).collect()).collect();
        Outcome::Rows { types, rows }
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

impl Drop for Reference {
    fn drop(&mut self) {
        // Waiting closes its input, at the end of which it exits.
        drop(self.process.wait());
    }
}
