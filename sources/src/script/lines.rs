//! Splits what a script prints into lines, and those into fields.

use firesteel_types::{Batch, ColumnBuilder, Datum, Emit, Error, Repr, Result, as_text};
use serde::{Deserialize, Serialize};

const BATCH_ROWS: usize = 2048;

#[derive(Clone, Serialize, Deserialize)]
pub struct LineFormat {
    /// Is not empty.
    pub delimiter: String,
    pub null_text: String,
    /// Those that a line has no field for are NULL.
    pub columns: usize,
    /// Whether the last column also gets the fields that no column is left for.
    pub last_takes_rest: bool,
}

/// As in Java, a line ends at a line feed, a carriage return, or both.
pub struct Lines {
    format: LineFormat,
    longest_line: u64,
    /// The start of a line whose end has not come yet.
    unfinished: Vec<u8>,
    follows_carriage_return: bool,
    columns: Vec<ColumnBuilder>,
    rows: usize,
}

impl Lines {
    pub fn new(format: LineFormat, longest_line: u64) -> Self {
        let (unfinished, columns) = (Vec::new(), new_columns(format.columns));
        Self { format, longest_line, unfinished, follows_carriage_return: false, columns, rows: 0 }
    }

    /// Emits the lines that end in `printed`, so that a slow script's rows do not wait.
    pub fn add(&mut self, mut printed: &[u8], emit: Emit<'_>) -> Result<()> {
        while let Some(end) = memchr::memchr2(b'\n', b'\r', printed) {
            let ends_with_return = printed[end] == b'\r';
            let completes_pair = self.follows_carriage_return && end == 0 && !ends_with_return;
            if !completes_pair {
                self.end_line(&printed[..end])?;
            }
            self.follows_carriage_return = ends_with_return;
            printed = &printed[end + 1..];
            if self.rows == BATCH_ROWS {
                self.flush(emit)?;
            }
        }
        self.follows_carriage_return &= printed.is_empty();
        self.unfinished.extend_from_slice(printed);
        if self.unfinished.len() as u64 > self.longest_line {
            let limit = self.longest_line;
            let message = format!("A script has printed {limit} bytes without ending the line.");
            return Err(Error::new("FAILED_EXECUTE_UDF", message));
        }
        self.flush(emit)
    }

    pub fn finish(mut self, emit: Emit<'_>) -> Result<()> {
        if !self.unfinished.is_empty() {
            self.end_line(&[])?;
        }
        self.flush(emit)
    }

    fn end_line(&mut self, last_part: &[u8]) -> Result<()> {
        let line = if self.unfinished.is_empty() {
            last_part
        } else {
            self.unfinished.extend_from_slice(last_part);
            &self.unfinished
        };
        let line = as_text(line).ok_or_else(|| {
            Error::new("INVALID_UTF8_STRING", "A script has printed a line that is not UTF-8.")
        })?;
        let LineFormat { delimiter, null_text, columns, last_takes_rest } = &self.format;
        let mut rest = Some(line);
        for (position, column) in self.columns.iter_mut().enumerate() {
            let takes_rest = *last_takes_rest && position + 1 == *columns;
            let parts = rest.filter(|_| !takes_rest).and_then(|it| split_once(it, delimiter));
            let field = parts.map(|(field, _)| field).or(rest);
            rest = parts.map(|(_, after)| after);
            column.push(field.filter(|it| it != null_text).map_or(Datum::Null, Datum::from));
        }
        self.unfinished.clear();
        self.rows += 1;
        Ok(())
    }

    fn flush(&mut self, emit: Emit<'_>) -> Result<()> {
        if self.rows == 0 {
            return Ok(());
        }
        let columns = std::mem::replace(&mut self.columns, new_columns(self.format.columns));
        let columns = columns.into_iter().map(ColumnBuilder::finish).collect::<Result<_>>()?;
        emit(Batch { columns, rows: std::mem::take(&mut self.rows) })
    }
}

/// A search for a string takes longer to set up than a usual field takes to read.
fn split_once<'a>(text: &'a str, delimiter: &str) -> Option<(&'a str, &'a str)> {
    match *delimiter.as_bytes() {
        [only] => text.split_once(char::from(only)),
        _ => text.split_once(delimiter),
    }
}

fn new_columns(count: usize) -> Vec<ColumnBuilder> {
    (0..count).map(|_| ColumnBuilder::new(Repr::Bytes, 0)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows_of(pieces: [&[u8]; 2], longest_line: u64) -> Result<Vec<String>> {
        let (delimiter, null_text) = (",".to_owned(), "N".to_owned());
        let format = LineFormat { delimiter, null_text, columns: 2, last_takes_rest: false };
        let (mut lines, mut rows) = (Lines::new(format, longest_line), Vec::new());
        let mut emit = |batch: Batch| {
            for row in 0..batch.rows {
                let shown = batch.columns.iter().map(|column| match column.get(row) {
                    Datum::Null => "NULL",
                    field => field.as_str().unwrap(),
                });
                rows.push(Vec::from_iter(shown).join("|"));
            }
            Ok(())
        };
        pieces.iter().try_for_each(|piece| lines.add(piece, &mut emit))?;
        lines.finish(&mut emit).map(|()| rows)
    }

    #[test]
    fn lines_are_the_same_wherever_a_read_ends() {
        let printed = "é,b,c\r\nN,\r\rd\n\ne".as_bytes();
        for cut in 0..=printed.len() {
            let rows = rows_of(printed.split_at(cut).into(), 100).unwrap();
            assert_eq!(rows, ["é|b", "NULL|", "|NULL", "d|NULL", "|NULL", "e|NULL"], "at {cut}");
        }
    }

    #[test]
    fn a_line_without_an_end_does_not_take_all_memory() {
        let error = rows_of([b"abc", b"def"], 5).unwrap_err();
        assert!(error.message().contains("without ending the line"));
    }
}
