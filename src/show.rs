//! Draws a result as a table.

use arrow_array::StringArray;
use firesteel_engine::text::{BinaryStyle, TextFormat, printable};
use firesteel_types::Field;
use unicode_width::UnicodeWidthStr;

use crate::{BatchStream, Result};

/// The first `limit` rows. Numbers are aligned right, and a value may take several lines.
pub fn table(mut stream: BatchStream, limit: usize) -> Result<String> {
    let format = TextFormat::of(&stream, BinaryStyle::Hex)?;
    let (mut blocks, mut rows, mut is_cut) = (Vec::new(), 0, false);
    while !is_cut && let Some(batch) = stream.next_batch()? {
        let kept = batch.rows.min(limit - rows);
        blocks.push((kept, format.render(&batch.slice(0, kept))?));
        rows += kept;
        is_cut = kept < batch.rows;
    }

    let mut style = TableStyle::new(stream.fields());
    blocks.iter().for_each(|(_, texts)| style.make_room_for(texts));
    let mut table = style.head(stream.fields());
    for (count, texts) in &blocks {
        let mut cells: Vec<_> = texts.iter().map(|column| column.iter().map(or_null)).collect();
        for _ in 0..*count {
            style.draw_row(&mut table, cells.iter_mut().filter_map(Iterator::next));
        }
    }
    if rows > 0 {
        table += &style.rule();
    }
    if is_cut {
        table += &format!("only the first {rows} row{}\n", if rows == 1 { "" } else { "s" });
    }
    Ok(table)
}

pub fn or_null(text: Option<&str>) -> &str {
    text.unwrap_or("NULL")
}

struct ColumnStyle {
    width: usize,
    right: bool,
}

pub struct TableStyle(Vec<ColumnStyle>);

fn width_of(text: &str) -> usize {
    text.split('\n').map(|line| printable(line).width()).max().unwrap_or(0)
}

impl TableStyle {
    pub fn new(fields: &[Field]) -> Self {
        let column = |field: &Field| ColumnStyle {
            width: width_of(&field.name),
            right: field.data_type.is_numeric(),
        };
        Self(fields.iter().map(column).collect())
    }

    /// `texts` has some cells of each column.
    pub fn make_room_for(&mut self, texts: &[StringArray]) {
        for (column, texts) in self.0.iter_mut().zip(texts) {
            column.width = texts.iter().map(or_null).map(width_of).fold(column.width, usize::max);
        }
    }

    pub fn rule(&self) -> String {
        let dashes = self.0.iter().map(|column| "-".repeat(column.width + 2) + "+");
        format!("+{}\n", dashes.collect::<String>())
    }

    /// The names between two rules.
    pub fn head(&self, fields: &[Field]) -> String {
        let mut head = self.rule();
        self.draw_row(&mut head, fields.iter().map(|field| &*field.name));
        head + &self.rule()
    }

    pub fn draw_row<'a>(&self, table: &mut String, cells: impl Iterator<Item = &'a str>) {
        let mut cells: Vec<_> = cells.map(|cell| cell.split('\n').peekable()).collect();
        loop {
            table.push('|');
            for (lines, column) in cells.iter_mut().zip(&self.0) {
                let text = printable(lines.next().unwrap_or_default());
                let padding = column.width - text.width();
                let before = if column.right { padding } else { 0 };
                table.extend(std::iter::repeat_n(' ', 1 + before));
                table.push_str(&text);
                table.extend(std::iter::repeat_n(' ', 1 + padding - before));
                table.push('|');
            }
            table.push('\n');
            if cells.iter_mut().all(|lines| lines.peek().is_none()) {
                return;
            }
        }
    }
}
