//! Simple tests on scanned columns, which run as vector loops before either back end.
//!
//! Dictionary codes, dates and short decimals are all integers, so this covers most filters.

use std::ops::Range;
use std::sync::Arc;

use firesteel_functions::Kernel;
use firesteel_plan::stages::{LookupId, Slot};
use firesteel_plan::{Bound, BoundOp, Expr, Input, Op};
use firesteel_types::{
    BATCH_ROWS, Column, CompareOp, IntRange, Integer, Repr, Result, Value, Values,
};

use crate::selection::{SLACK, compose, flags_where, of_flags, write_positions};
use crate::simd::{self, vectorized};
use crate::state::KeySet;

/// Up to this many members, comparing with each beats a bitmap.
const FEW_MEMBERS: usize = 8;
/// A hint that passes more than this share of the rows is not worth its time.
const USELESS_SHARE: f64 = 0.8;
/// A hint that was found useless is tried again after this many morsels, since data may be clustered.
const MORSELS_BETWEEN_REVIEWS: u32 = 32;

macro_rules! match_short_ints {
    ($values:expr, $ints:ident => $body:expr) => {
        match $values {
            Values::I8($ints) => $body,
            Values::I16($ints) => $body,
            Values::I32($ints) => $body,
            Values::I64($ints) => $body,
            _ => unreachable!("only columns of at most 64 bits are tested"),
        }
    };
}

/// A filter whose shape is known, though its constants may not be. Columns are positions in the scan.
pub(crate) enum SimpleFilter {
    Compare(usize, CompareOp, Operand),
    Columns(usize, CompareOp, usize),
    In(usize, Vec<Operand>),
    Lookup(usize, LookupId),
    NotNull(usize),
    Search(Search),
}

/// A [search](Kernel::is_search) of a string column, which rows pass if it gives `passes`.
#[derive(Clone)]
pub(crate) struct Search {
    column: usize,
    kernel: Arc<dyn Kernel>,
    passes: bool,
}

pub(crate) enum Operand {
    Literal(Value),
    Input(Input),
}

impl SimpleFilter {
    pub fn recognize(filter: &Expr, slots: &[Slot]) -> Option<Self> {
        let position =
            |expr: &Expr| slots.iter().position(|slot| Some(slot.id) == expr.as_column());
        let ints = |expr: &Expr| {
            position(without_widening(expr)).filter(|at| slots[*at].repr() <= Repr::I64)
        };
        let operand = |expr: &Expr| match &expr.op {
            Op::Literal(value) => Some(Operand::Literal(value.clone())),
            Op::Input(input) => Some(Operand::Input(*input)),
            _ => None,
        };
        match (&filter.op, &*filter.args) {
            (Op::Compare(op), [left, right]) => match (ints(left), ints(right)) {
                (Some(a), Some(b)) => {
                    (slots[a].repr() == slots[b].repr()).then_some(Self::Columns(a, *op, b))
                }
                (Some(column), None) => Some(Self::Compare(column, *op, operand(right)?)),
                (None, column) => Some(Self::Compare(column?, op.mirrored(), operand(left)?)),
            },
            (Op::In, [value, list @ ..]) => {
                let column = ints(value)?;
                let exact = slots[column].facts.range?.count() <= u128::from(KeySet::ALWAYS_EXACT);
                let members = list.iter().map(operand).collect::<Option<_>>()?;
                (exact || list.len() <= FEW_MEMBERS).then_some(Self::In(column, members))
            }
            (Op::Lookup(id), [code]) => Some(Self::Lookup(ints(code)?, *id)),
            (Op::Not, [test]) if test.op == Op::IsNull => {
                position(&test.args[0]).map(Self::NotNull)
            }
            _ => None,
        }
    }

    pub fn recognize_search(filter: &Bound, slots: &[Slot]) -> Option<Self> {
        let (call, passes) =
            if let BoundOp::Not = filter.op { (&filter.args[0], false) } else { (filter, true) };
        let BoundOp::Call { kernel, .. } = &call.op else { return None };
        let BoundOp::Column(id) = call.args.first().filter(|_| kernel.is_search())?.op else {
            return None;
        };
        let column = slots.iter().position(|slot| slot.id == id)?;
        Some(Self::Search(Search { column, kernel: Arc::clone(kernel), passes }))
    }

    pub fn inputs(&self) -> impl Iterator<Item = Input> {
        let operands = match self {
            Self::Compare(_, _, operand) => std::slice::from_ref(operand),
            Self::In(_, operands) => operands.as_slice(),
            _ => &[],
        };
        operands.iter().filter_map(|operand| {
            if let Operand::Input(input) = operand { Some(*input) } else { None }
        })
    }
}

/// The argument of a cast that leaves the stored integer as it is, or else `expr`.
fn without_widening(expr: &Expr) -> &Expr {
    use firesteel_types::DataType::Decimal;
    let (Op::Cast(_), [arg]) = (&expr.op, &*expr.args) else { return expr };
    let (from, to) = (&arg.data_type, &expr.data_type);
    let same_scale =
        matches!((from, to), (Decimal { scale: a, .. }, Decimal { scale: b, .. }) if a == b);
    let covers = from.range().zip(to.range()).is_some_and(|(from, to)| to.covers(from));
    if covers && (same_scale || from.is_integral() && to.is_integral()) { arg } else { expr }
}

/// A test that runs on all rows of a morsel.
enum DenseTest {
    Within(usize, IntRange),
    Differs(usize, i128),
    OneOf(usize, Vec<i128>),
    Columns(usize, CompareOp, usize),
}

/// A test that runs on the rows that are left.
struct SetTest {
    column: usize,
    members: KeySet,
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

    pub fn add(
        &mut self,
        filter: &SimpleFilter,
        input: &dyn Fn(Input) -> Value,
        lookup: &dyn Fn(LookupId) -> Result<Column>,
    ) -> Result<()> {
        let int = |operand: &Operand| {
            let value = match operand {
                Operand::Literal(value) => value.clone(),
                Operand::Input(id) => input(*id),
            };
            if let Value::Int(int) = value { Some(int) } else { None }
        };
        match filter {
            SimpleFilter::Compare(column, op, operand) => {
                self.add_comparison(*column, *op, int(operand))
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
    pub fn add_hint(&mut self, column: usize, keys: &[i64], scanned_rows: u64) -> Option<IntRange> {
        let Some(members) = KeySet::new(keys, scanned_rows) else {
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
            Some(members) => self.add_set(SetTest { column, members, is_hint: false }),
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

    /// Its state for one task.
    pub fn start(&self) -> Selector<'_> {
        let unmeasured = |test| Measured { test, tested: 0, passed: 0, skipped: false };
        let sets = self.sets.iter().map(unmeasured).collect();
        Selector { filter: self, sets, morsels: 0, flags: vec![], selection: vec![] }
    }
}

struct Measured<'a> {
    test: &'a SetTest,
    tested: usize,
    passed: usize,
    skipped: bool,
}

impl Measured<'_> {
    fn passing_share(&self) -> f64 {
        self.passed as f64 / self.tested.max(1) as f64
    }
}

/// Runs a [`ScanFilter`], with the sets that turn away the most rows first.
pub(crate) struct Selector<'a> {
    filter: &'a ScanFilter,
    sets: Vec<Measured<'a>>,
    morsels: u32,
    flags: Vec<i8>,
    selection: Vec<u32>,
}

impl Selector<'_> {
    /// The positions, from the start of `rows`, of those that pass; `None` for all.
    pub fn select(&mut self, columns: &[Column], rows: Range<usize>) -> Option<&[u32]> {
        assert!(rows.len() <= BATCH_ROWS);
        self.review_sets();
        self.selection.resize(self.selection.len().max(rows.len() + SLACK), 0);
        let found = vectorized(
            #[inline(always)]
            || {
                let (mut found, sets_done) = self.select_densely(columns, &rows);
                for set in self.sets.iter_mut().filter(|set| !set.skipped).skip(sets_done) {
                    set.tested += found.unwrap_or(rows.len());
                    let (members, selection) = (&set.test.members, self.selection.as_mut_slice());
                    let passed = match_short_ints!(&columns[set.test.column].values, ints => {
                        let ints = &ints[rows.clone()];
                        if members.is_exact() {
                            keep_members(ints, selection, found, members.exact_test())
                        } else {
                            keep_members(ints, selection, found, |key| members.may_contain(key))
                        }
                    });
                    set.passed += passed;
                    found = Some(passed);
                }
                found
            },
        );
        let found = self.search_strings(columns, &rows, found);
        found.filter(|found| *found < rows.len()).map(|found| &self.selection[..found])
    }

    /// Runs the dense tests, and then sets while many rows are left and the CPU tests them 16 at a
    /// time. Tells how many rows it selects, if it tests any, and how many sets it has run.
    #[inline(always)]
    fn select_densely(
        &mut self,
        columns: &[Column],
        rows: &Range<usize>,
    ) -> (Option<usize>, usize) {
        let (flags, mut tested) = (&mut self.flags, !self.filter.dense.is_empty());
        flags.clear();
        flags.resize(rows.len(), 1);
        for valid in
            self.filter.not_null.iter().filter_map(|column| columns[*column].valid.as_ref())
        {
            keep_where(flags, &valid[rows.clone()], |valid| valid != 0);
            tested = true;
        }
        for test in &self.filter.dense {
            test.apply(columns, rows.clone(), flags);
        }
        let count = |flags: &[i8]| {
            usize::from(flags.iter().fold(0_u16, |sum, flag| sum.wrapping_add(*flag as u16)))
        };
        let mut sets_done = 0;
        for set in self.sets.iter_mut().filter(|set| !set.skipped) {
            let (before, members) = (count(flags), &set.test.members);
            let Some(bitmap) = members.bitmap().filter(|_| before > rows.len() / 3) else { break };
            if !simd::keep_members(
                &columns[set.test.column].values,
                rows.start,
                members.min,
                bitmap,
                flags,
            ) {
                break;
            }
            (set.tested, set.passed, sets_done) =
                (set.tested + before, set.passed + count(flags), sets_done + 1);
        }
        if tested || sets_done > 0 {
            (Some(write_positions(flags, &mut self.selection)), sets_done)
        } else {
            (None, 0)
        }
    }

    /// Narrows the `found` rows to those that pass the searches.
    fn search_strings(
        &mut self,
        columns: &[Column],
        rows: &Range<usize>,
        mut found: Option<usize>,
    ) -> Option<usize> {
        for Search { column, kernel, passes } in &self.filter.searches {
            let selection =
                found.filter(|found| *found < rows.len()).map(|found| &self.selection[..found]);
            let strings = columns[*column].slice(rows.start, rows.len());
            let strings =
                selection.map_or_else(|| strings.clone(), |selection| strings.take(selection));
            let outcome = kernel.batch(&[strings]).expect("a search handles every batch");
            let kept = of_flags(&flags_where(&outcome, *passes));
            let kept = selection.map(|selection| compose(selection, &kept)).unwrap_or(kept);
            self.selection[..kept.len()].copy_from_slice(&kept);
            found = Some(kept.len());
        }
        found
    }

    fn review_sets(&mut self) {
        match self.morsels % MORSELS_BETWEEN_REVIEWS {
            0 => self
                .sets
                .iter_mut()
                .for_each(|set| (set.tested, set.passed, set.skipped) = (0, 0, false)),
            2 => {
                self.sets.sort_by(|a, b| a.passing_share().total_cmp(&b.passing_share()));
                self.sets.iter_mut().for_each(|set| {
                    set.skipped = set.test.is_hint && set.passing_share() > USELESS_SHARE
                });
            }
            _ => {}
        }
        self.morsels += 1;
    }
}

impl DenseTest {
    #[inline(always)]
    fn apply(&self, columns: &[Column], rows: Range<usize>, flags: &mut [i8]) {
        match self {
            Self::Within(column, range) => match_short_ints!(&columns[*column].values, ints => {
                let (min, max) = (Integer::truncate(range.min), Integer::truncate(range.max));
                keep_where(flags, &ints[rows], |int| (int >= min) & (int <= max));
            }),
            Self::Differs(column, value) => match_short_ints!(&columns[*column].values, ints => {
                keep_differing(flags, &ints[rows], *value);
            }),
            Self::OneOf(column, members) => match_short_ints!(&columns[*column].values, ints => {
                keep_one_of(flags, &ints[rows], members);
            }),
            Self::Columns(a, op, b) => match_short_ints!(&columns[*a].values, ints => {
                keep_compared(flags, &ints[rows.clone()], *op, &columns[*b].values.to_ints()[rows]);
            }),
        }
    }
}

#[inline(always)]
fn keep_where<T: Copy>(flags: &mut [i8], values: &[T], test: impl Fn(T) -> bool) {
    for (flag, value) in flags.iter_mut().zip(values) {
        *flag &= i8::from(test(*value));
    }
}

#[inline(always)]
fn keep_differing<T: Integer>(flags: &mut [i8], ints: &[T], value: i128) {
    let value = T::truncate(value);
    keep_where(flags, ints, |int| int != value);
}

#[inline(always)]
fn keep_one_of<T: Integer>(flags: &mut [i8], ints: &[T], members: &[i128]) {
    let members: [T; FEW_MEMBERS] =
        std::array::from_fn(|at| T::truncate(members[at % members.len()]));
    keep_where(flags, ints, |int| members.iter().fold(false, |any, member| any | (int == *member)));
}

#[inline(always)]
fn keep_compared<T: Integer>(flags: &mut [i8], a: &[T], op: CompareOp, b: &[T]) {
    use std::cmp::Ordering::{Equal, Greater, Less};
    let [less, equal, greater] = [Less, Equal, Greater].map(|order| op.holds(order));
    for (flag, (a, b)) in flags.iter_mut().zip(a.iter().zip(b)) {
        *flag &= i8::from(less & (a < b) | equal & (a == b) | greater & (a > b));
    }
}

/// Narrows the first `selected` entries of `selection`, or all of `ints` for `None`, to the members.
#[inline(always)]
fn keep_members<T: Integer>(
    ints: &[T],
    selection: &mut [u32],
    selected: Option<usize>,
    is_member: impl Fn(i64) -> bool,
) -> usize {
    let mut found = 0;
    if let Some(selected) = selected {
        for at in 0..selected {
            let position = selection[at];
            selection[found] = position;
            found += usize::from(is_member(ints[position as usize].widen() as i64));
        }
    } else {
        for (position, int) in ints.iter().enumerate() {
            selection[found] = position as u32;
            found += usize::from(is_member(int.widen() as i64));
        }
    }
    found
}
