//! Simple tests on scanned columns, which run as vector loops before either back end.
//!
//! Dictionary codes, dates and short decimals are all integers, so this covers most filters.

mod recognize;
mod selector;
mod sift;

use std::sync::Arc;

use firesteel_plan::Input;
use firesteel_plan::stages::{LookupId, Slot};
use firesteel_types::{Column, CompareOp, IntRange, Result, Value};

pub(crate) use self::recognize::SimpleFilter;
use self::recognize::{Operand, Search};
pub(crate) use self::selector::Selector;
use crate::selection::flags_where;
use crate::state::KeySet;

/// Up to this many members, comparing with each beats a bitmap.
const FEW_MEMBERS: usize = 8;

/// A test that runs on all rows of a morsel.
enum DenseTest {
    Within(usize, IntRange),
    Differs(usize, i128),
    OneOf(usize, Vec<i128>),
    Columns(usize, CompareOp, usize),
    Floats(usize, CompareOp, f64),
}

/// A test that runs on the rows that are left.
struct SetTest {
    column: usize,
    members: Arc<KeySet>,
    is_hint: bool,
}

/// The tests of one scan in one run.
pub(crate) struct ScanFilter {
    /// What is known of each column in the rows that pass.
    ranges: Vec<Option<IntRange>>,
    not_null: Vec<usize>,
    dense: Vec<DenseTest>,
    sets: Vec<SetTest>,
    searches: Vec<Search>,
    passes_nothing: bool,
}

impl ScanFilter {
    pub fn new(slots: &[Slot]) -> Self {
        let ranges = slots.iter().map(|slot| slot.facts.range).collect();
        Self {
            ranges,
            not_null: vec![],
            dense: vec![],
            sets: vec![],
            searches: vec![],
            passes_nothing: false,
        }
    }

    pub fn passes_nothing(&self) -> bool {
        self.passes_nothing
    }

    /// Each test also requires its columns not to be NULL.
    pub fn tests_any(&self) -> bool {
        !self.not_null.is_empty()
    }

    pub fn add(
        &mut self,
        filter: &SimpleFilter,
        input: &dyn Fn(Input) -> Value,
        lookup: &dyn Fn(LookupId) -> Result<Column>,
    ) -> Result<()> {
        let value = |operand: &Operand| match operand {
            Operand::Literal(value) => value.clone(),
            Operand::Input(id) => input(*id),
        };
        let int =
            |operand: &Operand| if let Value::Int(int) = value(operand) { Some(int) } else { None };
        match filter {
            SimpleFilter::Compare(column, op, operand) => {
                self.add_comparison(*column, *op, int(operand))
            }
            SimpleFilter::CompareFloats(column, op, operand) => {
                self.require_value(*column);
                match value(operand) {
                    Value::Float(float) => self.dense.push(DenseTest::Floats(*column, *op, float)),
                    _ => self.passes_nothing = true,
                }
            }
            SimpleFilter::Columns(a, op, b) => {
                self.require_value(*a);
                self.require_value(*b);
                self.dense.push(DenseTest::Columns(*a, *op, *b));
            }
            SimpleFilter::In(column, members) => {
                self.add_members(*column, members.iter().filter_map(int))
            }
            SimpleFilter::Lookup(column, id) => {
                let passing =
                    (0..).zip(flags_where(&lookup(*id)?, true)).filter(|(_, flag)| *flag != 0);
                self.add_members(*column, passing.map(|(code, _)| code));
            }
            SimpleFilter::Search(search) => {
                self.require_value(search.column);
                self.searches.push(search.clone());
            }
            SimpleFilter::NotNull(column) => self.require_value(*column),
        }
        Ok(())
    }

    /// Drops rows whose `column` is not among a join's `keys`, as long as that pays. Tells the
    /// range of the rows that pass.
    pub fn add_hint(&mut self, column: usize, keys: Option<Arc<KeySet>>) -> Option<IntRange> {
        let Some(members) = keys else {
            self.passes_nothing = true;
            return None;
        };
        self.add_set(SetTest { column, members, is_hint: true });
        self.ranges[column]
    }

    fn require_value(&mut self, column: usize) {
        if !self.not_null.contains(&column) {
            self.not_null.push(column);
        }
    }

    fn add_comparison(&mut self, column: usize, op: CompareOp, value: Option<i128>) {
        let (Some(value), Some(known)) = (value, self.ranges[column]) else {
            self.passes_nothing = true;
            return;
        };
        let (min, max) = match op {
            CompareOp::Eq => (value, value),
            CompareOp::Less => (i128::MIN, value.saturating_sub(1)),
            CompareOp::LessEq => (i128::MIN, value),
            CompareOp::Greater => (value.saturating_add(1), i128::MAX),
            CompareOp::GreaterEq => (value, i128::MAX),
            CompareOp::NotEq => {
                self.dense
                    .extend(known.contains(value).then_some(DenseTest::Differs(column, value)));
                (i128::MIN, i128::MAX)
            }
        };
        self.narrow(column, IntRange::new(min, max));
    }

    fn narrow(&mut self, column: usize, range: IntRange) {
        self.require_value(column);
        match self.ranges[column].and_then(|known| known.intersect(range)) {
            None => self.passes_nothing = true,
            narrowed if narrowed == self.ranges[column] => {}
            Some(narrowed) => {
                self.ranges[column] = Some(narrowed);
                self.dense.retain(
                    |test| !matches!(test, DenseTest::Within(other, _) if *other == column),
                );
                self.dense.push(DenseTest::Within(column, narrowed));
            }
        }
    }

    fn add_members(&mut self, column: usize, members: impl Iterator<Item = i128>) {
        let known = self.ranges[column];
        let members: Vec<i128> =
            members.filter(|member| known.is_some_and(|known| known.contains(*member))).collect();
        match KeySet::new(&members.iter().map(|member| *member as i64).collect::<Vec<_>>(), 0) {
            None => self.passes_nothing = true,
            Some(set) if members.len() <= FEW_MEMBERS && !set.is_range() => {
                self.require_value(column);
                self.dense.push(DenseTest::OneOf(column, members));
            }
            Some(set) => self.add_set(SetTest { column, members: Arc::new(set), is_hint: false }),
        }
    }

    fn add_set(&mut self, test: SetTest) {
        let range = IntRange::new(test.members.min.into(), test.members.max.into());
        let known = self.ranges[test.column].map_or(0, IntRange::count);
        self.require_value(test.column);
        if test.members.is_range() || range.count() < known / 2 {
            self.narrow(test.column, range);
        }
        if !test.members.is_range() {
            self.sets.push(test);
        }
    }
}
