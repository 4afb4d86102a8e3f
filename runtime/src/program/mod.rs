//! A pipeline with its kernels and layouts: the input of both back ends.

mod binder;
mod division;
mod range_terms;

use std::sync::{Arc, OnceLock};

use firesteel_functions::{
    Aggregator, Argument, Definition, Environment, EvalMode, Kernel, Request,
};
use firesteel_plan::logical::RowLimit;
use firesteel_plan::stages::{
    BufferId, CounterId, FirstRows, Job, JoinKey, LookupId, Pipeline, ProbeKind, Slot, Source,
};
use firesteel_plan::{Bound, BoundOp, ColumnId, Expr, Input};
use firesteel_types::{Error, Repr, Result, Span};
use rustc_hash::FxHashMap;

use self::binder::Binder;
pub(crate) use self::division::{After, Division};
pub use self::division::{SOURCE_POSITION, register_type};
pub use self::range_terms::{RangeTerm, RangeTerms};
use crate::scan_filter::SimpleFilter;
use crate::state::{Grouping, JoinTable, RowField, RowLayout, TableShape, Update};

pub struct Program {
    pub source: SourceProgram,
    pub operators: Vec<Operator>,
    pub sink: SinkProgram,
    /// The inputs and lookup tables that its expressions use.
    pub inputs: Vec<Input>,
    pub lookups: Vec<LookupUse>,
    /// Its calls, in the order of [`Program::visit`].
    pub calls: Vec<CallSite>,
    pub counters: Vec<CounterId>,
    /// The filters of a scan that run before either back end.
    pub(crate) simple_filters: Vec<SimpleFilter>,
    /// For each stored column: the probe that adds it, if any, and its position there.
    pub(crate) locations: FxHashMap<ColumnId, (Option<usize>, usize)>,
    /// Whether its rows end up as batches.
    gives_batches: bool,
    division: OnceLock<Option<Box<Division>>>,
}

#[derive(Clone)]
pub struct SourceProgram {
    pub slots: Vec<Slot>,
    /// `None` if morsels are columns.
    pub layout: Option<Arc<RowLayout>>,
    /// Whether morsels may have a selection.
    pub selects: bool,
}

/// As [`Step`](firesteel_plan::stages::Step). Probes, limits and counts have their positions among the pipeline's state.
#[derive(Clone)]
pub enum Operator {
    Filter(Bound),
    Compute(ColumnId, Bound),
    Probe(usize, ProbeProgram),
    Expand { slots: Vec<Slot>, projections: Vec<Vec<Bound>> },
    Repeat { times: Bound, position: ColumnId },
    Limit { position: usize, rows: RowLimit, partial: bool },
    KeepFirst(FirstRows),
    Count(usize),
}

#[derive(Clone)]
pub struct ProbeProgram {
    pub table: BufferId,
    pub layout: Arc<RowLayout>,
    pub table_keys: Vec<JoinKey>,
    pub keys: Vec<Bound>,
    pub residual: Option<Bound>,
    pub ranges: Option<Box<RangeTerms>>,
    pub kind: ProbeKind,
    pub marks: bool,
}

impl Operator {
    pub(crate) fn exprs(&self) -> Vec<&Bound> {
        match self {
            Self::Filter(expr) | Self::Compute(_, expr) | Self::Repeat { times: expr, .. } => {
                vec![expr]
            }
            Self::Probe(_, probe) => {
                let limits =
                    probe.ranges.iter().flat_map(|it| it.0.iter().flatten().map(|it| &it.limit));
                probe.keys.iter().chain(&probe.residual).chain(limits).collect()
            }
            Self::Expand { projections, .. } => projections.iter().flatten().collect(),
            Self::Limit { .. } | Self::KeepFirst(_) | Self::Count(_) => vec![],
        }
    }
}

impl ProbeProgram {
    /// Whether it does nothing but mark all the rows of a key, so that once is enough.
    pub fn marks_whole_keys(&self) -> bool {
        self.kind == ProbeKind::Nothing && self.residual.is_none()
    }

    /// What may be assumed of its table before that is built.
    pub(crate) fn general_shape(&self) -> TableShape {
        JoinTable::general_shape(&self.layout, &self.table_keys)
    }
}

#[derive(Clone)]
pub enum SinkProgram {
    /// A value for each field.
    Rows {
        layout: Arc<RowLayout>,
        values: Vec<Bound>,
        partitions: usize,
    },
    Groups {
        grouping: Grouping,
        keys: Vec<Bound>,
        partitions: usize,
    },
    Discard,
}

impl SinkProgram {
    pub(crate) fn exprs(&self) -> Vec<&Bound> {
        match self {
            Self::Rows { values, .. } => values.iter().collect(),
            Self::Groups { grouping, keys, .. } => {
                let updates = grouping.updates.iter();
                keys.iter().chain(updates.flat_map(|it| it.args.iter().chain(&it.filter))).collect()
            }
            Self::Discard => vec![],
        }
    }

    /// Whether some field counts as resident though its value is not known to be.
    pub(crate) fn copies_resident_strings(&self) -> bool {
        let differs =
            |field: &RowField, value: &Bound| field.slot.facts.resident && !value.facts.resident;
        match self {
            Self::Rows { layout, values, .. } => {
                layout.fields.iter().zip(values).any(|(field, value)| differs(field, value))
            }
            Self::Groups { grouping: Grouping { layout, updates, .. }, keys, .. } => {
                let kept = |update: &Update| {
                    update.args.iter().any(|arg| differs(&layout.fields[update.field], arg))
                };
                layout.fields.iter().zip(keys).any(|(field, key)| differs(field, key))
                    || updates.iter().any(kept)
            }
            Self::Discard => false,
        }
    }
}

/// The form of a lookup table's entries.
#[derive(Clone)]
pub struct LookupUse {
    pub id: LookupId,
    pub repr: Repr,
    pub nullable: bool,
}

pub struct CallSite {
    pub kernel: Arc<dyn Kernel>,
    pub span: Span,
}

impl Program {
    pub(crate) fn bind(
        pipeline: &Pipeline,
        job: &Job,
        layouts: &[Arc<RowLayout>],
        environment: &Environment,
    ) -> Result<Self> {
        let mut binder = Binder::new(job, layouts, environment);
        let mut source = binder.source(&pipeline.source);
        let (mut operators, mut simple_filters) = (Vec::new(), Vec::new());
        if let Source::Scan(scan) = &pipeline.source {
            for filter in scan.filters.iter().flat_map(Expr::conjuncts) {
                if let Some(simple) = SimpleFilter::recognize(filter, &source.slots) {
                    simple_filters.push(simple);
                    continue;
                }
                let bound = binder.bind(filter)?;
                match SimpleFilter::recognize_search(&bound, &source.slots) {
                    Some(search) => simple_filters.push(search),
                    None => operators.push(Operator::Filter(bound)),
                }
            }
            source.selects = !simple_filters.is_empty() || !scan.key_filters.is_empty();
        }
        for step in &pipeline.steps {
            binder.step(step, &mut operators)?;
        }
        let sink = binder.sink(pipeline)?;
        let (inputs, lookups, calls) = Default::default();
        let Binder { locations, counters, .. } = binder;
        let mut program = Self {
            source,
            operators,
            sink,
            inputs,
            lookups,
            calls,
            counters,
            simple_filters,
            locations,
            gives_batches: job.buffers[pipeline.target.0].delivery.takes_batches(),
            division: OnceLock::new(),
        };
        program.list_uses(job);
        Ok(program)
    }

    /// What stays with the interpreter when it is compiled, if anything does.
    pub(crate) fn division(&self) -> Option<&Division> {
        self.division.get_or_init(|| Division::of(self).map(Box::new)).as_deref()
    }

    /// The part that a compiler gets.
    pub(crate) fn core(&self) -> &Self {
        self.division().map_or(self, |division| &division.core)
    }

    fn list_uses(&mut self, job: &Job) {
        let (mut inputs, mut lookups) = (Vec::new(), Vec::<LookupUse>::new());
        self.visit(&mut |part| match &part.op {
            BoundOp::Input(input) if !inputs.contains(input) => inputs.push(*input),
            BoundOp::Lookup(id) if !lookups.iter().any(|known| known.id == *id) => {
                lookups.push(LookupUse {
                    id: *id,
                    repr: part.repr(),
                    nullable: job.lookups[id.0].facts.nullable,
                });
            }
            _ => {}
        });
        (self.inputs, self.lookups, self.calls) = (inputs, lookups, self.call_sites());
    }

    fn call_sites(&self) -> Vec<CallSite> {
        let mut calls = Vec::new();
        self.visit(&mut |part| {
            if let BoundOp::Call { kernel, .. } = &part.op {
                calls.push(CallSite { kernel: Arc::clone(kernel), span: part.span });
            }
        });
        calls
    }

    /// Visits every part of every expression.
    pub fn visit(&self, visitor: &mut dyn FnMut(&Bound)) {
        let exprs = self.operators.iter().flat_map(Operator::exprs).chain(self.sink.exprs());
        exprs.for_each(|expr| expr.visit(visitor));
    }

    pub fn probes(&self) -> impl Iterator<Item = &ProbeProgram> {
        self.operators.iter().filter_map(|operator| match operator {
            Operator::Probe(_, probe) => Some(probe),
            _ => None,
        })
    }

    pub fn input_position(&self, input: Input) -> usize {
        self.inputs.iter().take_while(|known| **known != input).count()
    }

    pub fn lookup_position(&self, id: LookupId) -> usize {
        self.lookups.iter().take_while(|known| known.id != id).count()
    }
}

/// Whether evaluating `expr` for a row that does not need it is harmless, and cheaper than a branch.
pub fn is_cheap(expr: &Bound) -> bool {
    fn fits(expr: &Bound, parts: &mut std::ops::Range<u32>) -> bool {
        parts.next().is_some()
            && expr.repr() != Repr::Bytes
            && expr.args.iter().all(|arg| fits(arg, parts))
    }
    !expr.can_fail && fits(expr, &mut (0..16))
}

/// The aggregator of an [`Accumulator::Custom`].
pub(crate) fn custom_aggregator(
    name: &str,
    args: &[Argument],
    mode: EvalMode,
    environment: &Environment,
) -> Result<Arc<dyn Aggregator>> {
    let Some(Definition::Aggregate(bind)) = environment.definition(name) else {
        return Err(Error::internal(format!("{name} is no aggregate")));
    };
    Ok(bind(&Request { name, args, result: None, mode, environment })?.aggregator)
}
