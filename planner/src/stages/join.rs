//! Cuts a join into the pipelines that build its table, probe it and read it afterwards.

use firesteel_plan::logical::JoinKind;
use firesteel_plan::stages::{
    BufferId, Delivery, JoinKey, Probe, ProbeKind, ShuffledKeys, Slot, Source, Step,
};
use firesteel_plan::{Expr, Facts};
use firesteel_types::{DataType, Result, Value};

use super::facts::or_null;
use super::lower::{Lowered, Site};
use super::stream::{Held, RowFacts, Stream, least, slots};
use super::{Cutter, Filter};
use crate::physical::{Candidate, Join, KeyPair, Operator, SentFilter, Side, Strategy};

/// A filter that is expected to pass more than this share is not sent from a whole table.
const USELESS_SHARE: f64 = 0.9;

impl Cutter<'_> {
    /// `filters` come from further up, for each side.
    pub(super) fn join(
        &mut self,
        operator: &Operator,
        join: &Join,
        mut filters: Vec<Vec<Filter>>,
    ) -> Result<Stream> {
        let Candidate { strategy, build: build_side, filters: sent, .. } = join.chosen();
        let (build_side, probe_side) = (*build_side, build_side.other());
        let table = self.reserve_buffer();
        let mut build = self.cut(build_side.of(&operator.inputs), &filters[build_side as usize])?;
        // The keys' form depends on both sides, so the build side ends later; but it must run
        // before all of the probe side, whose scans use its keys.
        let build_position = self.stages.len();
        let sent = sent.iter().filter(|it| !build.rows.whole_table || it.passing < USELESS_SHARE);
        let mut key_sets = Vec::new();
        for &SentFilter { key, trace, most_rows, .. } in sent {
            filters[probe_side as usize].push(match most_rows {
                None => Filter { trace, table, key, is_certain: true },
                Some(most_rows) => {
                    let table = self.reserve_buffer();
                    key_sets.push((table, key, most_rows));
                    Filter { trace, table, key: 0, is_certain: false }
                }
            });
        }
        let mut stream =
            self.cut(probe_side.of(&operator.inputs), &filters[probe_side as usize])?;
        let rows = row_facts(join, in_order(build_side, &build.rows, &stream.rows));

        let rows_of = |side: Side| side.of(&operator.inputs).rows;
        let places = [
            Site { columns: &build.columns, rows: rows_of(build_side) },
            Site { columns: &stream.columns, rows: rows_of(probe_side) },
        ];
        let pairs = join.keys.iter().map(|pair| self.key_pair(pair, build_side, places));
        let (build_keys, probe_keys): (Vec<_>, Vec<_>) = pairs.unzip();
        let mut stored = self.keyed_columns(&mut build, build_keys, join.carried(build_side))?;
        let key = |(slot, pair): (usize, &KeyPair)| JoinKey { slot, null_safe: pair.null_safe };
        let (mut table_keys, mut merged_on) =
            (join.keys.iter().enumerate().map(key).collect(), vec![]);
        let (exchange, mut key_number) = (strategy.exchange(join), None);

        let keys: Vec<Expr> = if let Some(exchange) = exchange {
            let delivery = exchange.delivery((0..join.keys.len()).collect());
            let mut probing =
                self.keyed_columns(&mut stream, probe_keys, join.carried(probe_side))?;
            if let Strategy::SortMerge { .. } = strategy {
                let number = JoinKey { slot: stored.len(), null_safe: false };
                merged_on = std::mem::replace(&mut table_keys, vec![number]);
                self.add_key_number(&mut build, &mut stored);
                key_number = Some(vec![self.add_key_number(&mut stream, &mut probing)]);
            }
            let probe_stages = self.stages.len() - build_position;
            let build_rows = self.send(&mut build, &stored, delivery.clone());
            if !key_sets.is_empty() {
                self.stages[build_position..].rotate_left(probe_stages);
            }
            for (id, slot, most_rows) in key_sets {
                let keys = ShuffledKeys { shuffle: build_rows, slot, most_rows };
                self.define_buffer(id, vec![], Delivery::KeySet(keys));
            }
            let probe_rows = self.send(&mut stream, &probing, delivery);
            stream.start_stage(Source::Buffer(build_rows), vec![]);
            stream.write(None, table);
            stream.start_pipeline(Source::Buffer(probe_rows), vec![]);
            probing[..join.keys.len()].iter().map(|key| key.slot.expr()).collect()
        } else {
            self.stages.splice(build_position..build_position, build.finish(None, table));
            probe_keys.into_iter().map(|key| key.expr).collect()
        };
        let local = exchange.is_some();
        let delivery = Delivery::JoinTable { keys: table_keys, local, merged_on };
        self.define_buffer(table, slots(&stored), delivery);

        stream.columns.add(stored.iter().cloned());
        let site = Site { columns: &stream.columns, rows: operator.rows.max(rows_of(probe_side)) };
        let residual = join.residual.as_ref().map(|residual| self.lowering.value(residual, site));
        self.learn_from_keys(&mut stream, join, &keys, &stored)?;
        let (kind, marks) = (probe_kind(join), join.marks(build_side));
        let keys = key_number.unwrap_or(keys);
        stream.push(Step::Probe(Probe { table, keys, residual, kind, marks }));

        if probe_side.keeps_unmatched(&join.kind) {
            for column in &stored {
                if let Some(slot) = stream.columns.slot_mut(&column.slot.expr()) {
                    slot.facts.nullable = true;
                }
            }
        }
        if let JoinKind::Mark(mark) = &join.kind {
            let (data_type, facts) = (mark.data_type.clone(), Facts::of(&mark.data_type, false));
            stream
                .columns
                .add([Held { slot: Slot { id: mark.id, data_type, facts }, dictionary: None }]);
        }
        if marks {
            self.read_table(&mut stream, join, table, local)?;
        }
        stream.rows = rows;
        Ok(stream)
    }

    /// Adds the column in which a sort-merge join numbers the keys of one side.
    fn add_key_number(&self, stream: &mut Stream, columns: &mut Vec<Held>) -> Expr {
        let (id, facts) = (self.context.new_column(), Facts::of(&DataType::Int, false));
        stream.push(Step::Compute(id, Expr::literal(Value::Int(0), DataType::Int)));
        let slot = Slot { id, data_type: DataType::Int, facts };
        columns.push_mut(Held { slot, dictionary: None }).slot.expr()
    }

    /// The key of the build side and that of the probe side, whose `places` are in that order.
    fn key_pair(
        &mut self,
        pair: &KeyPair,
        build: Side,
        places: [Site<'_>; 2],
    ) -> (Lowered, Lowered) {
        let mut keys = [(build, places[0]), (build.other(), places[1])]
            .map(|(side, site)| self.lowering.keeping_codes(side.of(&pair.sides), site));
        if keys[0].dictionary != keys[1].dictionary {
            keys = keys.map(|key| self.lowering.decoded(key).into());
        }
        keys.map(|key| self.lowering.normalized(key)).into()
    }

    /// On a side whose rows must match, a key is not NULL and lies in the other side's range.
    fn learn_from_keys(
        &self,
        stream: &mut Stream,
        join: &Join,
        probe_keys: &[Expr],
        stored: &[Held],
    ) -> Result<()> {
        let build = join.chosen().build;
        for ((pair, probe_key), stored_key) in join.keys.iter().zip(probe_keys).zip(stored) {
            if pair.null_safe {
                continue;
            }
            if !build.keeps_unmatched(&join.kind) {
                let range = self.lowering.facts(probe_key, &stream.columns)?.range;
                stream.columns.restrict(&stored_key.slot.expr(), range);
            }
            if !build.other().keeps_unmatched(&join.kind) {
                stream.columns.restrict(probe_key, stored_key.slot.facts.range);
            }
        }
        Ok(())
    }

    /// Adds the rows that come out of the table once all probes have marked their matches.
    fn read_table(
        &mut self,
        stream: &mut Stream,
        join: &Join,
        table: BufferId,
        local: bool,
    ) -> Result<()> {
        if join.only_tests() {
            let discard = self.buffer(vec![], Delivery::Discard);
            match local {
                true => stream.write(None, discard),
                false => self.stages.extend(stream.finish(None, discard)),
            }
        }
        let readings = match &join.kind {
            JoinKind::LeftSemi => vec![(true, vec![])],
            JoinKind::LeftAnti => vec![(false, vec![])],
            JoinKind::Mark(mark) => {
                let marked =
                    |matched| (matched, vec![Step::Compute(mark.id, Expr::boolean(matched))]);
                vec![marked(true), marked(false)]
            }
            _ => {
                let mut padding = Vec::new();
                for id in join.carried(join.chosen().build.other()) {
                    let mut held = stream.columns.get(*id)?.clone();
                    held.slot.facts = or_null(held.slot.facts);
                    padding.push(Step::Compute(*id, Expr::null(held.slot.data_type.clone())));
                    stream.columns.add([held]);
                }
                vec![(false, padding)]
            }
        };
        for (matched, steps) in readings {
            match local {
                true => stream.start_pipeline(Source::JoinRows { table, matched }, steps),
                false => stream.start_stage(Source::JoinRows { table, matched }, steps),
            }
        }
        Ok(())
    }
}

fn probe_kind(join: &Join) -> ProbeKind {
    let probe = join.chosen().build.other();
    match &join.kind {
        _ if join.only_tests() && probe == Side::Right => ProbeKind::Nothing,
        JoinKind::LeftSemi => ProbeKind::Semi,
        JoinKind::LeftAnti => ProbeKind::Anti,
        JoinKind::Mark(mark) => ProbeKind::Mark(mark.id),
        JoinKind::Single => ProbeKind::Single,
        kind if probe.keeps_unmatched(kind) => ProbeKind::Outer,
        _ => ProbeKind::Inner,
    }
}

/// The left one and the right one, given that `first` belongs to `side`.
fn in_order<T>(side: Side, first: T, second: T) -> [T; 2] {
    if side == Side::Left { [first, second] } else { [second, first] }
}

fn row_facts(join: &Join, sides: [&RowFacts; 2]) -> RowFacts {
    let [left, right] = sides;
    if join.only_tests() || join.kind == JoinKind::Single {
        return RowFacts { whole_table: false, ..left.clone() };
    }
    let has_unique_keys = |side: Side| {
        let strict = || join.keys.iter().filter(|key| !key.null_safe);
        let is_key = |id: &_| strict().any(|key| side.of(&key.sides).as_column() == Some(*id));
        side.of(&sides).unique.iter().any(|columns| columns.iter().all(is_key))
    };
    let mut facts =
        RowFacts::at_most(left.most.zip(right.most).and_then(|(a, b)| a.checked_mul(b)));
    for side in Side::BOTH.into_iter().filter(|side| has_unique_keys(side.other())) {
        facts.most = least(facts.most, side.of(&sides).most);
        facts.unique.extend_from_slice(&side.of(&sides).unique);
    }
    for side in Side::BOTH.into_iter().filter(|side| side.keeps_unmatched(&join.kind)) {
        facts.most = facts.most.zip(side.of(&sides).most).and_then(|(a, b)| a.checked_add(b));
    }
    facts
}
