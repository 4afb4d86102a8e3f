//! Starts the pipelines that read no buffer.

use firesteel_functions::place::PLACE_FIELD;
use firesteel_plan::logical::Attribute;
use firesteel_plan::stages::{KeyFilter, Scan, Slot, Source};
use firesteel_plan::{ColumnId, Expr, Facts};
use firesteel_types::{ColumnGuarantees, DataType, IntRange, Result, ScanColumn};

use super::lower::Site;
use super::stream::{Columns, Dictionary, Held, RowFacts, Stream, slots};
use super::{Cutter, Filter};
use crate::physical::TableScan;

impl Cutter<'_> {
    pub(super) fn scan(&mut self, scan: &TableScan, key_filters: &[Filter]) -> Stream {
        let (statistics, unknown) = (scan.source.statistics(), ColumnGuarantees::default());
        let mut rows = RowFacts::at_most(statistics.rows.filter(|_| statistics.rows_guaranteed));
        rows.whole_table =
            scan.filters.is_empty() && scan.pushed.is_empty() && key_filters.is_empty();
        let (mut columns, mut read) = (Columns::default(), Vec::new());
        for &(index, id) in &scan.columns {
            let guarantees = statistics.columns.get(index).map_or(&unknown, |of| &of.guarantees);
            let mut held = scanned_column(scan, index, id, guarantees);
            held.slot.facts.resident &= self.lowering.trusts_resident_strings();
            read.push((
                ScanColumn { index, as_codes: held.dictionary.is_some() },
                held.slot.clone(),
            ));
            rows.unique.extend(guarantees.unique.then(|| vec![id]));
            columns.add([held]);
        }

        // No filter may count on another, as the runtime reorders them.
        let site = Site { columns: &columns, rows: scan.table_rows };
        let filters: Vec<_> = scan.filters.iter().map(|f| self.lowering.value(f, site)).collect();
        filters.iter().for_each(|filter| columns.assume(filter));

        let key_filter = |&Filter { trace, table, key, .. }: &Filter| KeyFilter {
            column: trace.column,
            table,
            key,
        };
        let source = Source::Scan(Scan {
            table: scan.table,
            columns: read,
            filters,
            pushed: scan.pushed.clone(),
            pushed_columns: scan.pushed_columns.clone(),
            key_filters: key_filters.iter().map(key_filter).collect(),
            limit: scan.limit,
        });
        let mut stream = Stream::new(source, vec![], rows);
        stream.columns = columns;
        stream
    }

    pub(super) fn values(&mut self, output: &[Attribute], rows: &[Vec<Expr>]) -> Result<Stream> {
        let literals =
            |row: &Vec<Expr>| row.iter().map(|expr| expr.as_literal().cloned()).collect();
        let Some(values) = rows.iter().map(literals).collect() else {
            let one_row = Source::Values { slots: vec![], rows: vec![vec![]] };
            let stream = Stream::new(one_row, vec![], RowFacts::at_most(Some(1)));
            return self.expand(stream, 1.0, output, rows);
        };
        let columns = Columns::default();
        let site = Site { columns: &columns, rows: 1.0 };
        let (columns, _) = self.merge(output, rows.iter().map(|row| (row, site)))?;
        let source = Source::Values { slots: slots(&columns), rows: values };
        Ok(Stream::new(source, columns, RowFacts::at_most(Some(rows.len() as u64))))
    }
}

fn scanned_column(scan: &TableScan, field: usize, id: ColumnId, of: &ColumnGuarantees) -> Held {
    if field == PLACE_FIELD {
        let facts = Facts::of(&DataType::Long, false);
        return Held { slot: Slot { id, data_type: DataType::Long, facts }, dictionary: None };
    }
    let nullable = !of.no_nulls;
    if let Some(entries) = of.dictionary.as_ref().filter(|entries| !entries.is_empty()) {
        let range = Some(IntRange::new(0, entries.len() as i128 - 1));
        let facts = Facts { nullable, range, resident: false };
        let dictionary = Some(Dictionary { table: scan.table, field });
        return Held { slot: Slot { id, data_type: DataType::Int, facts }, dictionary };
    }
    let data_type = scan.source.fields()[field].data_type.plain();
    let range = data_type.range().map(|all| of.range.unwrap_or(all));
    let facts = Facts { nullable, range, resident: of.resident };
    Held { slot: Slot { id, data_type, facts }, dictionary: None }
}

pub fn range(id: ColumnId, start: i64, end: i64, step: i64, partitions: Option<u32>) -> Stream {
    let (first, stride) = (i128::from(start), i128::from(step));
    let span = i128::from(end) - first + stride - stride.signum();
    let count = span.checked_div(stride).unwrap_or(0).max(0);
    let last = first + (count - 1).max(0) * stride;
    let range = Some(IntRange::point(first).union(IntRange::point(last)));
    let facts = Facts { nullable: false, range, resident: false };
    let slot = Slot { id, data_type: DataType::Long, facts };
    let rows = RowFacts { most: count.try_into().ok(), unique: vec![vec![id]], whole_table: false };
    let column = Held { slot: slot.clone(), dictionary: None };
    Stream::new(Source::Range { slot, start, end, step, partitions }, vec![column], rows)
}
