//! Lists the ways to run a join, and costs them.

use firesteel_plan::logical::{JoinKind, JoinMethod, Plan};
use firesteel_plan::{ColumnList, Expr, Op};
use firesteel_types::settings::BROADCAST_THRESHOLD;
use firesteel_types::{Repr, Result};

use super::{
    Candidate, Distribution, Join, KeyPair, Kind, Operator, Planner, SentFilter, Side, Strategy,
    Trace, cost,
};
use crate::{MemoryFallback, QueryContext};

impl Planner<'_> {
    pub(super) fn join(
        &mut self,
        plan: &Plan,
        kind: &JoinKind,
        condition: &Expr,
        sides: [&Plan; 2],
        output: ColumnList,
    ) -> Result<Operator> {
        let (condition, hints) = (self.with_subqueries(condition)?, self.hints(sides));
        let (keys, residual) = match hints.contains(&Some(JoinMethod::NestedLoop)) {
            true => (vec![], Some(condition)),
            false => split_condition(&condition, sides),
        };
        residual.iter().for_each(|residual| self.need(residual));
        let carried = sides.map(|side| {
            let ids = side.output().iter().map(|column| column.id);
            ids.filter(|id| self.needed.contains(id)).collect()
        });
        keys.iter().flat_map(|key| &key.sides).for_each(|key| self.need(key));
        let inputs = vec![self.plan(sides[0], None)?, self.plan(sides[1], None)?];

        let mut join = Join { kind: kind.clone(), keys, residual, carried, candidates: vec![] };
        join.candidates = self.candidates(&join, sides, &inputs, hints);
        let (Candidate { work, cost, .. }, rows) = (join.chosen(), self.estimator.rows(plan));
        let (work, cost, distribution) = (*work, *cost, self.distribution(&join, &inputs));
        Ok(Operator {
            kind: Kind::Join(join),
            inputs,
            output,
            distribution,
            rows,
            work,
            cost,
            twin: None,
        })
    }

    /// What each side asks for, unless the other's wish ranks higher or memory has run out.
    fn hints(&self, sides: [&Plan; 2]) -> [Option<JoinMethod>; 2] {
        let hints = sides.map(Plan::join_hint);
        let first = hints.into_iter().flatten().min();
        let is_affordable = |method: &JoinMethod| match self.context.memory_fallback {
            MemoryFallback::None => true,
            _ => matches!(method, JoinMethod::SortMerge | JoinMethod::ShuffledHash),
        };
        hints.map(|hint| hint.filter(|_| hint == first).filter(is_affordable))
    }

    /// The cheapest of those that are asked for, or else of those that are allowed, comes first.
    fn candidates(
        &self,
        join: &Join,
        sides: [&Plan; 2],
        inputs: &[Operator],
        hints: [Option<JoinMethod>; 2],
    ) -> Vec<Candidate> {
        let default_threshold = self.context.memory_limit as f64 / 4.0;
        let threshold = self.context.settings.get(BROADCAST_THRESHOLD);
        let threshold = match self.context.memory_fallback {
            MemoryFallback::None => threshold.map_or(default_threshold, |bytes| bytes as f64),
            _ => -1.0,
        };
        let input_cost: f64 = inputs.iter().map(|input| input.cost).sum();
        let widths = Vec::from_iter(inputs.iter().map(|input| cost::width(&input.output)));
        let mut candidates = Vec::new();
        for build in [Side::Right, Side::Left] {
            if build == Side::Left && join.kind == JoinKind::Single {
                continue;
            }
            let (table, probe) = (build.of(inputs), build.other().of(inputs));
            let (width, probe_width) = (*build.of(&widths), *build.other().of(&widths));
            let bytes = cost::table_bytes(table.rows, width);
            let rereading = if join.marks(build) { table.rows * cost::STEP } else { 0.0 };
            let table_work = cost::build(table.rows, width) + rereading;
            let broadcast = |work| cost::on_each_machine(work, table.rows * width, self.context);
            let mut add = |strategy, filters, work: f64, saved: f64, too_large| {
                let cost = work + (input_cost - saved).max(0.0);
                let hinted = matches!(
                    (strategy, build.of(&hints)),
                    (Strategy::Broadcast, Some(JoinMethod::Broadcast))
                        | (Strategy::Shuffled { .. }, Some(JoinMethod::ShuffledHash))
                        | (Strategy::SortMerge { .. }, Some(JoinMethod::SortMerge))
                );
                candidates.push(Candidate {
                    strategy,
                    build,
                    filters,
                    work,
                    cost,
                    too_large,
                    hinted,
                });
            };
            if join.keys.is_empty() {
                let looping = (table.rows + 1.0) * probe.rows * cost::STEP;
                let gathers = self.context.memory_fallback == MemoryFallback::GatheredLoops;
                add(Strategy::Broadcast, vec![], broadcast(table_work) + looping, 0.0, gathers);
                if gathers {
                    let work = table_work + looping;
                    add(Strategy::Shuffled { partitions: 1 }, vec![], work, 0.0, false);
                }
                continue;
            }

            let traced = self.traced_keys(join, build, sides, probe);
            let filters = Vec::from_iter(traced.iter().map(TracedKey::filter));
            let saved = traced.iter().map(TracedKey::saved_work).fold(0.0, f64::max);
            let passing = filters.iter().map(|filter| filter.passing).fold(1.0, f64::min);
            let miss =
                if self.is_dense(join, build, sides) { 0.0 } else { cost::hash_miss(table.rows) };
            let probing = cost::probe(probe.rows, bytes) + probe.rows * miss;
            let probing = probing.min(probing * passing + probe.rows * cost::STEP);
            let indexing =
                cost::shared_indexing(table.rows * (cost::INDEXING + miss), self.context);
            let work = broadcast(table_work + indexing) + probing;
            add(Strategy::Broadcast, filters, work, saved, bytes > threshold);

            let shuffling = cost::shuffle(probe.rows, probe_width)
                + cost::between_machines(probe.rows * probe_width, self.context);
            let best = traced.iter().min_by(|a, b| a.coverage.total_cmp(&b.coverage));
            let shuffled_filter = || {
                Vec::from_iter(best.map(|it| it.shuffled_filter(table, shuffling, self.context)))
            };
            let moved = bytes + probe.rows * probe_width;
            let partitions = cost::partitions(moved, self.context);
            let sent = table.rows * width + probe.rows * probe_width;
            let sending = cost::between_machines(sent, self.context);
            let work = table_work
                + sending
                + cost::shuffle(table.rows, width)
                + cost::shuffle(probe.rows, probe_width)
                + cost::probe(probe.rows, bytes / f64::from(partitions));
            add(Strategy::Shuffled { partitions }, shuffled_filter(), work, 0.0, false);
            let work = cost::sort(table.rows, width) + cost::sort(probe.rows, probe_width);
            let work = work + table_work + sending + cost::probe(probe.rows, 0.0);
            add(Strategy::SortMerge { partitions }, shuffled_filter(), work, 0.0, false);
        }
        let rank = |it: &Candidate| (!it.hinted, !it.hinted && it.too_large);
        candidates.sort_by(|a, b| rank(a).cmp(&rank(b)).then(a.cost.total_cmp(&b.cost)));
        candidates
    }

    /// Whether the table is likely to be indexed by its one key itself, without hashing.
    fn is_dense(&self, join: &Join, build: Side, sides: [&Plan; 2]) -> bool {
        const VALUES_FOR_EACH_ROW: f64 = 256.0;
        let [KeyPair { sides: keys, null_safe: false }] = &join.keys[..] else { return false };
        let (key, table) = (build.of(keys), self.estimator.estimate(sides[build as usize]));
        let is_near = |(min, max)| max - min <= VALUES_FOR_EACH_ROW * table.rows;
        key.data_type.repr() <= Repr::I64 && table.of(key).bounds.is_none_or(is_near)
    }

    fn distribution(&self, join: &Join, inputs: &[Operator]) -> Distribution {
        let Candidate { strategy, build, .. } = *join.chosen();
        let marks = join.marks(build);
        let one_pipeline = !marks || matches!(join.kind, JoinKind::LeftSemi | JoinKind::LeftAnti);
        match strategy {
            Strategy::Broadcast if !marks => build.other().of(inputs).distribution.clone(),
            Strategy::Shuffled { .. }
                if one_pipeline && self.context.memory_fallback == MemoryFallback::None =>
            {
                let unpadded = |side: &Side| !side.other().keeps_unmatched(&join.kind);
                let holders = |key: &KeyPair| {
                    let sides = Side::BOTH.into_iter().filter(unpadded);
                    sides.filter_map(|side| side.of(&key.sides).as_column()).collect()
                };
                Distribution::Hashed(join.keys.iter().map(holders).collect())
            }
            _ => Distribution::Any,
        }
    }

    /// The keys on `build` that reach a scan beneath the `probe` side.
    fn traced_keys(
        &self,
        join: &Join,
        build: Side,
        sides: [&Plan; 2],
        probe: &Operator,
    ) -> Vec<TracedKey> {
        if build.other().keeps_unmatched(&join.kind) {
            return vec![];
        }
        let traced = |(key, pair): (usize, &KeyPair)| {
            let trace = Trace::start(join, build.other(), key)?;
            let (work, table) = (probe.filterable_work(trace)?, build.of(&sides));
            let held = match build.of(&pair.sides).as_column() {
                Some(column) => self.estimator.distinct(table, column),
                None => self.estimator.rows(table),
            };
            let probed = self.estimator.distinct(sides[build.other() as usize], trace.column);
            Some(TracedKey { key, trace, work, coverage: held / probed.max(1.0) })
        };
        join.keys.iter().enumerate().filter_map(traced).collect()
    }
}

struct TracedKey {
    /// A position among the join's keys.
    key: usize,
    trace: Trace,
    /// What shrinks with a filter on it.
    work: f64,
    /// The build side's distinct values, as a multiple of the probe side's.
    coverage: f64,
}

impl TracedKey {
    fn filter(&self) -> SentFilter {
        SentFilter {
            key: self.key,
            trace: self.trace,
            passing: self.coverage.min(1.0),
            most_rows: None,
        }
    }

    fn saved_work(&self) -> f64 {
        self.work * (1.0 - self.filter().passing)
    }

    /// The runtime decides on it by the build side's real rows, so it does not count in the join's cost.
    fn shuffled_filter(
        &self,
        table: &Operator,
        shuffling: f64,
        context: &QueryContext,
    ) -> SentFilter {
        const USEFUL_COVERAGE: f64 = 0.5;
        let selective = table.rows.max(1.0) * USEFUL_COVERAGE / self.coverage;
        let affordable = cost::most_filtered_keys(self.work + shuffling, context);
        SentFilter { most_rows: Some(selective.min(affordable) as u64), ..self.filter() }
    }
}

/// The equalities between the sides, and the rest.
fn split_condition(condition: &Expr, sides: [&Plan; 2]) -> (Vec<KeyPair>, Option<Expr>) {
    let uses = |expr: &Expr, side: Side| {
        expr.any(&mut |part| part.as_column().and_then(|id| side.of(&sides).column(id)).is_some())
    };
    let only_of = |expr: &Expr, side: Side| uses(expr, side) && !uses(expr, side.other());
    let key = |term: &Expr| {
        let (a, b) = term.as_equality().filter(|_| term.is_deterministic())?;
        let fits = |[a, b]: &[&Expr; 2]| only_of(a, Side::Left) && only_of(b, Side::Right);
        let sides = [[a, b], [b, a]].into_iter().find(fits)?.map(Expr::clone);
        Some(KeyPair { sides, null_safe: term.op == Op::NullSafeEq })
    };
    let (mut keys, mut rest) = (Vec::new(), Vec::new());
    for term in condition.conjuncts() {
        match key(term) {
            Some(key) => keys.push(key),
            None if *term == Expr::boolean(true) => {}
            None => rest.push(term.clone()),
        }
    }
    (keys, (!rest.is_empty()).then(|| Expr::and(rest)))
}
