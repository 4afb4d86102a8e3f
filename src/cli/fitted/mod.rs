//! Draws a result as a table that fits a terminal.

mod layout;
mod sample;

use console::{Style, style};
use indicatif::HumanCount;
use unicode_width::UnicodeWidthStr;

use self::layout::Slot;
pub use self::sample::Sample;
use super::terminal::wrap;

/// The rows share about this many lines, over which their long values wrap.
const SHARED_LINES: usize = 40;
const NAME_LINES: usize = 2;
const NULL: &str = "NULL";

pub fn table(sample: &Sample, width: usize) -> String {
    let mut table = Table { slots: layout::arrange(sample, width), text: String::new() };
    let (fields, shown_rows) = (&sample.fields, sample.head.len() + sample.tail.len());
    // A lone row, such as a plan, is there to be read in full.
    let lines = match shown_rows {
        0 | 1 => usize::MAX,
        _ => (SHARED_LINES / shown_rows).max(1),
    };
    let [plain, bold, dim] = [Style::new(), Style::new().bold(), Style::new().dim()];
    let draw_rows = |table: &mut Table, rows: &mut dyn Iterator<Item = &sample::Row>| {
        for row in rows {
            table.row(lines, |at| row[at].as_deref().map_or((NULL, &dim), |text| (text, &plain)));
        }
    };

    table.rule(['┌', '┬', '┐']);
    table.row(NAME_LINES, |at| (&fields[at].name, &bold));
    table.row(1, |at| (&fields[at].type_name, &dim));
    if shown_rows > 0 {
        table.rule(['├', '┼', '┤']);
    }
    draw_rows(&mut table, &mut sample.head.iter());
    if shown_rows < sample.rows {
        table.row(1, |_| ("⋮", &dim));
    }
    draw_rows(&mut table, &mut sample.tail.iter());
    table.rule(['└', '┴', '┘']);

    let shown_columns = table.slots.iter().filter(|slot| slot.column.is_some()).count();
    if shown_rows < sample.rows {
        let rows = HumanCount(sample.rows as u64);
        table.note(&format!("{shown_rows} of {rows} rows shown; see .rows or --max-rows"));
    }
    if shown_columns < fields.len() {
        table.note(&format!(
            "{shown_columns} of {} columns shown; other formats show all",
            fields.len()
        ));
    }
    table.text
}

struct Table {
    slots: Vec<Slot>,
    text: String,
}

impl Table {
    fn note(&mut self, note: &str) {
        self.text += &format!("{}\n", style(note).dim());
    }

    fn rule(&mut self, [left, middle, right]: [char; 3]) {
        let dashes: Vec<_> = self.slots.iter().map(|slot| "─".repeat(slot.width + 2)).collect();
        self.note(&format!("{left}{}{right}", dashes.join(&middle.to_string())));
    }

    fn row<'a>(&mut self, max_lines: usize, cell: impl Fn(usize) -> (&'a str, &'a Style)) {
        let dim = Style::new().dim();
        let cells = self.slots.iter().map(|slot| {
            let (text, style) = match slot.column {
                Some(column) => cell(column),
                None => ("…", &dim),
            };
            (wrap(text, slot.width, max_lines), style)
        });
        let (cells, bar): (Vec<_>, _) = (cells.collect(), dim.apply_to('│'));
        for line in 0..cells.iter().map(|(lines, _)| lines.len()).max().unwrap_or(0) {
            for ((lines, style), slot) in cells.iter().zip(&self.slots) {
                let text = lines.get(line).map_or("", String::as_str);
                let padding = " ".repeat(slot.width.saturating_sub(text.width()));
                let (before, after) = if slot.right { (&*padding, "") } else { ("", &*padding) };
                self.text += &format!("{bar} {before}{}{after} ", style.apply_to(text));
            }
            self.text += &format!("{bar}\n");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Session;

    fn drawn(sql: &str, max_rows: usize, width: usize) -> String {
        let stream = Session::new().unwrap().sql(sql).unwrap().stream().unwrap();
        let table = table(&Sample::of(stream, max_rows).unwrap(), width);
        console::strip_ansi_codes(&table).into_owned()
    }

    #[test]
    fn a_long_result_keeps_its_ends() {
        let table = drawn("SELECT id FROM range(100000)", 3, 80);
        let cells: Vec<_> = table.lines().map(|line| line.trim_matches(['│', ' '])).collect();
        assert_eq!(cells[4..8], ["0", "1", "⋮", "99999"]);
        assert_eq!(cells[9], "3 of 100,000 rows shown; see .rows or --max-rows");
    }

    #[test]
    fn a_table_fits_any_width_and_numbers_stay_whole() {
        let sql = "SELECT 1234567890123456 n, repeat('表👩‍👩‍👧', 30) `名前`, '' ``, NULL, 'a\\tb\\nc' s
                   FROM range(30)";
        for width in 10..130 {
            let table = drawn(sql, 40, width);
            let lines = table.lines().filter(|line| !line.contains("shown"));
            let widths: Vec<_> = lines.map(|line| line.width()).collect();
            assert!(widths[0] <= width && widths.iter().all(|it| *it == widths[0]), "{table}");
            assert!(width < 24 || table.contains("1234567890123456"), "{table}");
        }
    }
}
