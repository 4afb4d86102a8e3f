//! What the shell understands besides SQL. None of it needs a `;`.

use clap::ValueEnum;

use crate::cli::options::{Format, row_limit};

pub const HELP: &str = "\
A statement runs when a line ends in ';'.

  SELECT * FROM 'data.csv';          a file, folder or glob is a table
  SHOW TABLES;  DESCRIBE name;       the tables, and the columns of one
  SHOW FUNCTIONS LIKE '*date*';      search the functions
  DESCRIBE FUNCTION EXTENDED name;   what one does, with examples
  EXPLAIN SELECT ...;                the plan of a query

  .rows N|all      how many rows a table shows
  .format FORMAT   table, csv, jsonl or markdown; only a table is shortened
  exit, quit       leave, as Ctrl-D does

  Tab              complete a keyword, table, column, function or path
  Up, Ctrl-R       recall or search earlier statements
  Alt-Enter        break the line without running it
  Ctrl-C           cancel the statement, or clear the line";

pub enum Command {
    Exit,
    Help,
    Format(Format),
    Rows(usize),
}

impl Command {
    /// `None` for SQL. An error says what to type instead.
    pub fn parse(entry: &str) -> Option<Result<Self, &'static str>> {
        let entry = entry.trim().trim_end_matches(';').to_lowercase();
        Some(match entry.split_whitespace().collect::<Vec<_>>()[..] {
            ["exit" | "quit" | ".exit" | ".quit" | "\\q"] => Ok(Self::Exit),
            ["help" | ".help" | "?" | "\\?"] => Ok(Self::Help),
            [".format", ref name @ ..] => Format::from_str(&name.join(" "), true)
                .map(Self::Format)
                .map_err(|_| ".format takes table, csv, jsonl, markdown or report."),
            [".rows", ref count @ ..] => row_limit(&count.join(" "))
                .map(Self::Rows)
                .map_err(|_| ".rows takes a number from 1 up, or all."),
            [word, ..] if word.starts_with(['.', '\\']) => {
                Err("There is no such command. Try help, SHOW TABLES; or DESCRIBE name;")
            }
            _ => return None,
        })
    }
}
