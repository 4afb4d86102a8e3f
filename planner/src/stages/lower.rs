//! Rewrites expressions for pipelines, in which strings that have a dictionary travel as codes.

use firesteel_functions::Nulls;
use firesteel_plan::stages::{LookupId, LookupTable, Slot};
use firesteel_plan::{Call, ColumnId, Expr, Facts, Input, Op};
use firesteel_types::{Column, CompareOp, DataType, Result, Value, with_stack};
use rustc_hash::FxHashMap;

use super::stream::{Columns, Dictionary, Held};
use crate::{MemoryFallback, QueryContext};

/// An expression that a pipeline can evaluate.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Lowered {
    pub expr: Expr,
    /// If present, `expr` gives positions in it instead of strings.
    pub dictionary: Option<Dictionary>,
}

impl From<Expr> for Lowered {
    fn from(expr: Expr) -> Self {
        Self { expr, dictionary: None }
    }
}

/// Where an expression is evaluated.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub columns: &'a Columns,
    /// An estimate of how often.
    pub rows: f64,
}

/// What the value of an expression depends on.
enum Dependence<'a> {
    Nothing,
    /// One column that is held as codes. What to do about it is left to the enclosing expression.
    Codes(&'a Held, Dictionary),
    /// Anything else. Comes with the lowered expression, if that differs.
    More(Option<Expr>),
}

pub struct Lowering<'a> {
    context: &'a QueryContext,
    /// Stands for the entry in every lookup table.
    entry: ColumnId,
    pub lookups: Vec<LookupTable>,
    known: FxHashMap<(Dictionary, Expr), LookupId>,
}

impl<'a> Lowering<'a> {
    pub fn new(context: &'a QueryContext) -> Self {
        Self { context, entry: context.new_column(), lookups: vec![], known: FxHashMap::default() }
    }

    /// The value of `expr`, as a code if it is a column that is held so.
    pub fn keeping_codes(&mut self, expr: &Expr, site: Site<'_>) -> Lowered {
        match expr.as_column().and_then(|id| site.columns.find(id)) {
            Some(held) => Lowered { expr: held.slot.expr(), dictionary: held.dictionary },
            None => self.value(expr, site).into(),
        }
    }

    pub fn value(&mut self, expr: &Expr, site: Site<'_>) -> Expr {
        let dependence = self.dependence(expr, site);
        self.settle(expr, dependence, site).unwrap_or_else(|| expr.clone())
    }

    /// State that points to resident strings may have to keep copies of them, which cannot spill.
    pub fn trusts_resident_strings(&self) -> bool {
        self.context.memory_fallback == MemoryFallback::None
    }

    pub fn decoded(&mut self, Lowered { expr, dictionary }: Lowered) -> Expr {
        let Some(dictionary) = dictionary else { return expr };
        let facts =
            Facts { nullable: false, range: None, resident: self.trusts_resident_strings() };
        self.lookup(dictionary, Expr::column(self.entry, DataType::String), facts, expr)
    }

    /// `key` in a form whose bits are the same for equal values.
    pub fn normalized(&self, key: Lowered) -> Lowered {
        let data_type = key.expr.data_type.clone();
        if !data_type.is_floating() && !data_type.is_nested() {
            return key;
        }
        let call = Call::new("$normalize", self.context.environment.mode, Nulls::Propagate, false);
        Expr::new(Op::Call(call), [key.expr], data_type).into()
    }

    pub fn facts(&self, lowered: &Expr, columns: &Columns) -> Result<Facts> {
        let scope = |part: &Expr| match part.op {
            Op::Lookup(id) => Some(self.lookups[id.0].facts),
            _ => Some(columns.find(part.as_column()?)?.slot.facts),
        };
        Ok(lowered.bind(&scope, &self.context.environment)?.facts)
    }

    /// The column `id` that holds `value`.
    pub fn held(&self, id: ColumnId, value: &Lowered, columns: &Columns) -> Result<Held> {
        let (data_type, facts) = (value.expr.data_type.clone(), self.facts(&value.expr, columns)?);
        Ok(Held { slot: Slot { id, data_type, facts }, dictionary: value.dictionary })
    }

    fn dependence<'p>(&mut self, expr: &Expr, site: Site<'p>) -> Dependence<'p> {
        if let Some(id) = expr.as_column() {
            let held = site.columns.find(id);
            let codes = held.and_then(|held| Some(Dependence::Codes(held, held.dictionary?)));
            return codes.unwrap_or(Dependence::More(None));
        }
        let args = expr.args.iter().map(|arg| with_stack(|| self.dependence(arg, site)));
        let args: Vec<_> = args.collect();
        let mut more = matches!(
            expr.op,
            Op::Input(Input::Scalar(_))
                | Op::Lambda { .. }
                | Op::Variable(_)
                | Op::Call(Call { deterministic: false, .. })
        );
        let mut codes: Option<(&Held, Dictionary)> = None;
        for arg in &args {
            match *arg {
                Dependence::Nothing => {}
                Dependence::Codes(held, dictionary) => {
                    more |= codes.get_or_insert((held, dictionary)).0.slot.id != held.slot.id;
                }
                Dependence::More(_) => more = true,
            }
        }
        if !more {
            return codes.map_or(Dependence::Nothing, |(held, of)| Dependence::Codes(held, of));
        }
        let mut args = args.into_iter();
        Dependence::More(
            self.on_codes(expr, site.columns)
                .or_else(|| expr.map_args(&mut |arg| self.settle(arg, args.next()?, site))),
        )
    }

    /// The lowered form of `expr`, if that differs.
    fn settle(&mut self, expr: &Expr, on: Dependence<'_>, site: Site<'_>) -> Option<Expr> {
        match on {
            Dependence::Nothing => None,
            Dependence::More(lowered) => lowered,
            Dependence::Codes(held, dictionary) => expr.replace(&mut |part| {
                let code = held.slot.expr();
                if part.as_column().is_some() {
                    return Some(
                        self.decoded(Lowered { expr: code, dictionary: Some(dictionary) }),
                    );
                }
                self.on_codes(part, site.columns)
                    .or_else(|| self.tabulated(part, held, dictionary, site.rows))
            }),
        }
    }

    /// `expr`, which uses no column but `held`, as a lookup, if that is right and saves work.
    fn tabulated(
        &mut self,
        expr: &Expr,
        held: &Held,
        dictionary: Dictionary,
        rows: f64,
    ) -> Option<Expr> {
        let pays = (self.entries(dictionary)?.len() as f64) < rows;
        if !pays || (held.slot.facts.nullable && !is_null_for_null(expr)) {
            return None;
        }
        let entry = Expr::column(self.entry, DataType::String);
        let on_entry = expr.replace(&mut |part| part.as_column().map(|_| entry.clone()))?;
        let entry_facts = |_: &Expr| Some(Facts::of(&DataType::String, false));
        let bound = on_entry.bind(&entry_facts, &self.context.environment).ok()?;
        (!bound.can_fail).then(|| self.lookup(dictionary, on_entry, bound.facts, held.slot.expr()))
    }

    fn lookup(&mut self, dictionary: Dictionary, expr: Expr, facts: Facts, code: Expr) -> Expr {
        let data_type = expr.data_type.clone();
        let id = self.known.entry((dictionary, expr)).or_insert_with_key(|(_, expr)| {
            let (Dictionary { table, field }, entry) = (dictionary, self.entry);
            self.lookups.push(LookupTable { table, field, entry, expr: expr.clone(), facts });
            LookupId(self.lookups.len() - 1)
        });
        Expr::new(Op::Lookup(*id), [code], data_type)
    }

    /// A test that the codes answer by themselves, since they are ordered as their strings are.
    fn on_codes(&self, test: &Expr, columns: &Columns) -> Option<Expr> {
        let coded = |arg: &Expr| {
            let held = columns.find(arg.as_column()?)?;
            Some((held.slot.expr(), held.dictionary?))
        };
        let with_literal = |column: &Expr, op: CompareOp, literal: &Expr| {
            let (code, dictionary) = coded(column)?;
            let text = literal.as_literal().filter(|value| !value.is_null())?;
            Some(compare_code(code, op, text.datum().as_bytes(), self.entries(dictionary)?))
        };
        match (&test.op, &*test.args) {
            (Op::IsNull, [value]) => Some(test.with_args([coded(value)?.0])),
            (Op::Compare(op), [left, right]) => match coded(left).zip(coded(right)) {
                Some((left, right)) => {
                    (left.1 == right.1).then(|| test.with_args([left.0, right.0]))
                }
                None => with_literal(left, *op, right)
                    .or_else(|| with_literal(right, op.mirrored(), left)),
            },
            _ => None,
        }
    }

    fn entries(&self, Dictionary { table, field }: Dictionary) -> Option<&'a Column> {
        let statistics = self.context.resources.table(table).statistics();
        statistics.columns.get(field)?.guarantees.dictionary.as_ref()
    }
}

/// `entries[code] op text`.
fn compare_code(code: Expr, op: CompareOp, text: &[u8], entries: &Column) -> Expr {
    let (mut below, mut end) = (0, entries.len());
    while below < end {
        let middle = below.midpoint(end);
        if entries.get(middle).as_bytes() < text { below = middle + 1 } else { end = middle }
    }
    let is_entry = below < entries.len() && entries.get(below).as_bytes() == text;
    let (op, bound) = match op {
        _ if is_entry => (op, below as i32),
        CompareOp::Eq | CompareOp::NotEq => (op, -1),
        CompareOp::Less | CompareOp::LessEq => (CompareOp::Less, below as i32),
        CompareOp::Greater | CompareOp::GreaterEq => (CompareOp::GreaterEq, below as i32),
    };
    Expr::compare(op, code, Expr::literal(Value::new(bound), DataType::Int))
}

/// Whether `expr` is sure to be NULL when its one column is.
fn is_null_for_null(expr: &Expr) -> bool {
    let is = |arg: &Expr| with_stack(|| is_null_for_null(arg));
    match &expr.op {
        Op::Column(_) => true,
        Op::Call(call) => call.nulls.propagates() && expr.args.iter().any(is),
        Op::Cast(_) | Op::Compare(_) | Op::Not => expr.args.iter().any(is),
        Op::In => is(&expr.args[0]),
        Op::And | Op::Or | Op::Coalesce => expr.args.iter().all(is),
        _ => false,
    }
}
