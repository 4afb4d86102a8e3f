//! Divides a program between compiled code and batch kernels.
//!
//! A function without IR is quicker on whole columns than in a call for each row: it can use vector
//! instructions, work once for each entry of a dictionary, and leave nested values unpacked. So the
//! interpreter computes such values *before* the compiled loop, where all rows need them. Where the
//! rows end up as batches, it also finishes them *after* the loop, which then only says which rows
//! of its source to take.

use std::sync::{Arc, OnceLock};

use firesteel_functions::{Access, Iteration, RegType, has_ir};
use firesteel_plan::stages::Slot;
use firesteel_plan::{Bound, BoundOp, ColumnId, Facts};
use firesteel_types::{BATCH_ROWS, DataType, IntRange, Repr, with_stack};
use rustc_hash::FxHashSet;

use super::{Operator, Program, SinkProgram, SourceProgram};
use crate::state::RowLayout;

/// The column with each row's position in its morsel. The ids above it are for what is computed ahead.
pub const SOURCE_POSITION: ColumnId = ColumnId(1 << 30);

pub(crate) struct Division {
    /// The operators that make the columns of the core's source, unless that is the program's own.
    pub before: Option<Vec<Operator>>,
    pub core: Program,
    pub after: Option<After>,
}

pub(crate) struct After {
    /// Of the rows that the core writes: the position in its source, and then what it has computed.
    /// Only the strings that kernels make are copied. The others last as long as the morsel.
    pub layout: Arc<RowLayout>,
    pub operators: Vec<Operator>,
    /// Whether the core may hand a row on more than once.
    pub repeats_rows: bool,
}

impl Division {
    pub(super) fn of(program: &Program) -> Option<Self> {
        let (mut operators, mut sink) = (program.operators.clone(), program.sink.clone());
        let before = match program.source.layout {
            None => split_off_before(&mut operators, &mut sink, program.gives_batches),
            Some(_) => None,
        };
        let source = match &before {
            Some(before) => source_after(before, program, &operators, &sink),
            None => program.source.clone(),
        };
        let after =
            program.gives_batches.then(|| split_off_after(&mut operators, &mut sink, &source));
        if before.is_none() && after.is_none() {
            return None;
        }
        let mut locations = program.locations.clone();
        locations.extend(source.slots.iter().enumerate().map(|(at, slot)| (slot.id, (None, at))));
        let mut core = Program {
            source,
            operators,
            sink,
            inputs: program.inputs.clone(),
            lookups: program.lookups.clone(),
            calls: Vec::new(),
            counters: program.counters.clone(),
            simple_filters: Vec::new(),
            locations,
            gives_batches: false,
            division: OnceLock::from(None),
        };
        core.calls = core.call_sites();
        Some(Self { before, core, after })
    }
}

/// How compiled code holds a value of this form.
pub fn register_type(repr: Repr) -> RegType {
    match repr {
        Repr::I128 => RegType::Wide,
        Repr::F32 => RegType::F32,
        Repr::F64 => RegType::F64,
        Repr::Bytes => RegType::Bytes,
        _ => RegType::Int,
    }
}

/// Whether compiled code would call a Rust function for each row to get the value of `expr`.
fn calls_rust(expr: &Bound) -> bool {
    let BoundOp::Call { kernel, nulls, item_loop, .. } = &expr.op else {
        return with_stack(|| expr.args.iter().any(calls_rust));
    };
    with_stack(|| match (item_loop.as_ref().map(|it| it.iteration), kernel.access()) {
        (Some(Iteration::Quantify { .. } | Iteration::Fold), _)
        | (_, Some(Access::Size { .. })) => loop_calls_rust(expr),
        (Some(_), _) | (_, Some(Access::FieldOfEach(_) | Access::Side(_))) => true,
        (None, Some(_)) => expr.args.iter().any(calls_rust),
        (None, None) => {
            let types = expr.args.iter().map(|arg| register_type(arg.repr()));
            !nulls.propagates() || !has_ir(&**kernel, types) || expr.args.iter().any(calls_rust)
        }
    })
}

/// The same for a call that reads the items of its first argument one by one.
fn loop_calls_rust(call: &Bound) -> bool {
    let (items, bodies) = (&call.args[0], call.item_loop().into_iter().flat_map(|it| &it.lambdas));
    let is_stream = matches!(items.access(), Some(Access::FieldOfEach(_) | Access::Side(_)))
        || items
            .item_loop()
            .is_some_and(|it| matches!(it.iteration, Iteration::Transform | Iteration::Filter));
    with_stack(|| if is_stream { loop_calls_rust(items) } else { calls_rust(items) })
        || call.args[1..].iter().chain(bodies.map(|it| &it.body)).any(calls_rust)
}

/// The interpreter's copy of a string would not be resident.
fn is_resident_string(expr: &Bound) -> bool {
    expr.facts.resident && expr.repr() == Repr::Bytes
}

fn split_off_before(
    operators: &mut Vec<Operator>,
    sink: &mut SinkProgram,
    gives_batches: bool,
) -> Option<Vec<Operator>> {
    let is_narrow = |operator: &&Operator| match operator {
        Operator::Compute(_, expr) => !is_resident_string(expr),
        other => matches!(other, Operator::Filter(_) | Operator::KeepFirst(_) | Operator::Count(_)),
    };
    let mut leading = operators.iter().take_while(is_narrow).count();
    let mut ahead = Vec::new();
    let mut hoist = |expr: &mut Bound| hoist(expr, &mut ahead);
    match (operators.get_mut(leading), sink) {
        (Some(Operator::Repeat { times, .. }), _) => hoist(times),
        (Some(Operator::Probe(_, probe)), _) => probe.keys.iter_mut().for_each(hoist),
        (Some(Operator::Expand { projections, .. }), _) => {
            projections.iter_mut().flatten().for_each(hoist)
        }
        (None, SinkProgram::Groups { grouping, keys, .. }) => {
            keys.iter_mut().for_each(&mut hoist);
            for update in &mut grouping.updates {
                match &mut update.filter {
                    Some(filter) => hoist(filter),
                    None => update.args.iter_mut().for_each(&mut hoist),
                }
            }
        }
        // What follows the last filter is computed after the loop.
        (None, _) if gives_batches => leading = first_of_trailing_computes(operators),
        _ => {}
    }
    let gains = |operator: &Operator| {
        matches!(operator, Operator::KeepFirst(_)) || operator.exprs().into_iter().any(calls_rust)
    };
    if ahead.is_empty() {
        leading = operators[..leading].iter().rposition(gains)? + 1;
    }
    Some(operators.drain(..leading).chain(ahead).collect())
}

/// Replaces `expr` by a column that is computed `ahead`, if that gains.
fn hoist(expr: &mut Bound, ahead: &mut Vec<Operator>) {
    if calls_rust(expr) && !is_resident_string(expr) {
        let id = ColumnId(SOURCE_POSITION.0 + 1 + ahead.len() as u32);
        let column = expr.held_as(id);
        ahead.push(Operator::Compute(id, std::mem::replace(expr, column)));
    }
}

fn first_of_trailing_computes(operators: &[Operator]) -> usize {
    let keeps_rows =
        |operator: &Operator| matches!(operator, Operator::Compute(..) | Operator::Count(_));
    operators.iter().rposition(|operator| !keeps_rows(operator)).map_or(0, |last| last + 1)
}

/// Visits the columns that `expr` reads. Some of them may be defined within it.
fn for_each_column(expr: &Bound, mut visit: impl FnMut(ColumnId, &Bound)) {
    expr.visit(&mut |part| {
        if let BoundOp::Column(id) = part.op {
            visit(id, part);
        }
    });
}

/// The columns of the program's source and of `before` that the `rest` of it reads.
fn source_after(
    before: &[Operator],
    program: &Program,
    rest: &[Operator],
    sink: &SinkProgram,
) -> SourceProgram {
    let mut used = FxHashSet::default();
    for expr in rest.iter().flat_map(Operator::exprs).chain(sink.exprs()) {
        for_each_column(expr, |id, _| _ = used.insert(id));
    }
    let computed = before.iter().filter_map(|operator| match operator {
        Operator::Compute(id, expr) => Some(slot_of(*id, expr)),
        _ => None,
    });
    let slots = program.source.slots.iter().cloned().chain(computed);
    SourceProgram {
        slots: slots.filter(|slot| used.contains(&slot.id)).collect(),
        layout: None,
        selects: false,
    }
}

fn slot_of(id: ColumnId, expr: &Bound) -> Slot {
    Slot { id, data_type: expr.data_type.clone(), facts: expr.facts }
}

/// The column that `expr` only picks a part of, which the interpreter does without copying.
fn picked_from(mut expr: &Bound) -> Option<ColumnId> {
    loop {
        match (&expr.op, expr.access(), expr.args.as_slice()) {
            (BoundOp::Column(id), ..) => return Some(*id),
            (BoundOp::Lookup(_), _, [of]) => expr = of,
            (_, Some(Access::Field(_) | Access::Item { .. }), [of, rest @ ..])
                if !expr.can_fail
                    && rest.iter().all(|arg| arg.args.is_empty() && !calls_rust(arg)) =>
            {
                expr = of;
            }
            _ => return None,
        }
    }
}

/// The columns that may hold what a kernel has made, which lasts only until its next call.
fn made_by_kernels(operators: &[Operator]) -> FxHashSet<ColumnId> {
    let mut made = FxHashSet::default();
    for operator in operators {
        let mut is_made = false;
        for expr in operator.exprs() {
            expr.visit(&mut |part| match part.op {
                BoundOp::Call { .. } => is_made |= part.repr() == Repr::Bytes,
                BoundOp::Column(id) => is_made |= made.contains(&id),
                _ => {}
            });
        }
        match operator {
            Operator::Compute(id, _) if is_made => made.extend([*id]),
            Operator::Expand { slots, .. } if is_made => made.extend(slots.iter().map(|it| it.id)),
            _ => {}
        }
    }
    made
}

fn split_off_after(
    operators: &mut Vec<Operator>,
    sink: &mut SinkProgram,
    source: &SourceProgram,
) -> After {
    // The columns that the interpreter has without the core's help, and those that only it has.
    let mut at_hand = FxHashSet::from_iter(source.slots.iter().map(|slot| slot.id));
    let (mut only_after, mut after) = (FxHashSet::default(), Vec::new());
    let trailing = first_of_trailing_computes(operators);
    let mut position = 0;
    operators.retain(|operator| {
        position += 1;
        let Operator::Compute(id, expr) = operator else { return true };
        let mut needs_after = false;
        for_each_column(expr, |id, _| needs_after |= only_after.contains(&id));
        let moves = position > trailing && (needs_after || calls_rust(expr));
        if moves || picked_from(expr).is_some_and(|from| at_hand.contains(&from)) {
            at_hand.insert(*id);
            only_after.extend(moves.then_some(*id));
            after.push((*id, expr.clone()));
        }
        !moves
    });

    let range = Some(IntRange::new(0, BATCH_ROWS as i128));
    let facts = Facts { range, ..Facts::of(&DataType::Int, false) };
    let mut carried = vec![Slot { id: SOURCE_POSITION, data_type: DataType::Int, facts }];
    let (mut needed, mut held) = (FxHashSet::default(), FxHashSet::default());
    let mut need = |expr: &Bound, needed: &mut FxHashSet<ColumnId>| {
        expr.visit(&mut |part| {
            held.extend(if let BoundOp::Let(id) = part.op { Some(id) } else { None })
        });
        for_each_column(expr, |id, column| {
            let is_inner = held.contains(&id) || id >= Bound::FIRST_INNER_COLUMN;
            if !is_inner && needed.insert(id) && !at_hand.contains(&id) {
                carried.push(slot_of(id, column));
            }
        });
    };
    sink.exprs().into_iter().for_each(|expr| need(expr, &mut needed));
    let mut kept = Vec::new();
    for (id, expr) in after.into_iter().rev() {
        if needed.contains(&id) || only_after.contains(&id) {
            need(&expr, &mut needed);
            kept.push(Operator::Compute(id, expr));
        }
    }
    kept.reverse();

    let made = made_by_kernels(operators);
    carried.iter_mut().for_each(|slot| slot.facts.resident = !made.contains(&slot.id));
    let values = carried.iter().map(|slot| Bound::column(slot.id, &slot.data_type, slot.facts));
    let layout = Arc::new(RowLayout::new(&carried, vec![], false));
    *sink =
        SinkProgram::Rows { layout: Arc::clone(&layout), values: values.collect(), partitions: 1 };
    let repeats = |operator: &Operator| {
        matches!(operator, Operator::Probe(..) | Operator::Expand { .. } | Operator::Repeat { .. })
    };
    After { layout, operators: kept, repeats_rows: operators.iter().any(repeats) }
}
