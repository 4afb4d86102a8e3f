//! The estimate of one column's values.

use firesteel_plan::logical::Attribute;
use firesteel_types::{ColumnStatistics, Value};

#[derive(Clone, Copy, Debug)]
pub(crate) struct ColumnEstimate {
    pub distinct: f64,
    /// How many values the `distinct` ones were drawn from. Only a test of the column itself
    /// shrinks it.
    pub domain: f64,
    /// False if `distinct` is no more than an upper bound.
    pub counted: bool,
    /// The share of the rows that are NULL.
    pub nulls: f64,
    /// The least and the greatest value, as they are held.
    pub bounds: Option<(f64, f64)>,
    pub table: ScannedTable,
}

/// The scan that a column comes from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScannedTable {
    pub id: Option<usize>,
    pub rows: f64,
}

impl ScannedTable {
    pub fn is(self, other: Self) -> bool {
        self.id.is_some() && self.id == other.id
    }
}

/// The share of NULLs where a nullable column does not tell.
const DEFAULT_NULLS: f64 = 0.05;

/// How many integers lie within the bounds.
pub(super) fn span((min, max): (f64, f64)) -> f64 {
    max - min + 1.0
}

pub(super) fn as_number(value: &Value) -> Option<f64> {
    match value {
        Value::Int(value) => Some(*value as f64),
        Value::Float(value) => value.is_finite().then_some(*value),
        Value::Null | Value::Bytes(_) => None,
    }
}

impl ColumnEstimate {
    pub(super) fn counted(distinct: f64) -> Self {
        let distinct = distinct.max(1.0);
        let table = ScannedTable { id: None, rows: distinct };
        Self { distinct, domain: distinct, counted: true, nulls: 0.0, bounds: None, table }
    }

    pub(super) fn unknown(at_most: f64) -> Self {
        Self { counted: false, nulls: DEFAULT_NULLS, ..Self::counted(at_most) }
    }

    pub(super) fn of_table(
        statistics: Option<&ColumnStatistics>,
        column: &Attribute,
        rows: f64,
        scan: usize,
    ) -> Self {
        let table = ScannedTable { id: Some(scan), rows };
        let Some(statistics) = statistics else { return Self { table, ..Self::unknown(rows) } };
        let guarantees = &statistics.guarantees;
        let stated =
            || Some((as_number(statistics.min.as_ref()?)?, as_number(statistics.max.as_ref()?)?));
        let bounds = guarantees.range.map(|range| (range.min as f64, range.max as f64));
        let bounds = bounds.or_else(stated).filter(|(min, max)| min <= max);
        let possible = column
            .data_type
            .range()
            .map_or(f64::MAX, |all| bounds.map_or(all.count() as f64, span));
        let counted = (guarantees.unique.then_some(rows))
            .or(guarantees.dictionary.as_ref().map(|strings| strings.len() as f64))
            .or(statistics.distinct.map(|distinct| distinct as f64))
            // One possible value for each row is the mark of a dense key.
            .or((possible == rows).then_some(rows));
        let nulls = match statistics.nulls {
            Some(nulls) => (nulls as f64 / rows).min(1.0),
            None if column.nullable => DEFAULT_NULLS,
            None => 0.0,
        };
        Self {
            nulls,
            bounds,
            table,
            ..counted.map_or(Self::unknown(rows.min(possible)), Self::counted)
        }
    }

    /// A column that takes its values from all of `parts`, which are taken to overlap.
    pub(super) fn mixed(parts: impl Iterator<Item = Self>) -> Self {
        let mix = |a: Self, b: Self| {
            let bounds = a.bounds.zip(b.bounds).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
            let larger = if a.domain >= b.domain { a } else { b };
            match a.domain.min(b.domain) <= 1.0 {
                true => Self {
                    bounds,
                    distinct: larger.distinct + 1.0,
                    domain: larger.domain + 1.0,
                    ..larger
                },
                false => Self { bounds, distinct: a.distinct.max(b.distinct), ..larger },
            }
        };
        parts.reduce(mix).unwrap_or(Self::counted(1.0))
    }

    /// What is left of either column once a join has equated them.
    pub fn matched(self, other: Self) -> Self {
        let (a, b) = (self.seen_from(other), other.seen_from(self));
        let narrow = if a.domain <= b.domain { a } else { b };
        Self {
            distinct: a.distinct.min(b.distinct),
            nulls: 0.0,
            table: if a.table.rows >= b.table.rows { a.table } else { b.table },
            ..narrow
        }
    }

    /// Where only an upper bound is known, a key is taken to be no denser than its partner in a
    /// join, as holds for a foreign key.
    pub(super) fn seen_from(self, partner: Self) -> Self {
        if self.counted {
            return self;
        }
        let wider =
            self.bounds.zip(partner.bounds).map_or(1.0, |(own, other)| span(own) / span(other));
        let is_table_key = partner.table.id.is_some() && partner.domain >= 0.9 * partner.table.rows;
        let domain = if is_table_key {
            self.domain.min(partner.domain * wider).max(1.0)
        } else {
            self.domain
        };
        Self { domain, distinct: self.distinct.min(domain), ..self }
    }
}
