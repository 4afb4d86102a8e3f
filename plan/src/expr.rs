//! Typed expressions. Every implicit cast is explicit here, and columns are ids.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use firesteel_functions::{EvalMode, Evaluation, Nulls, cast};
use firesteel_types::{CapturedSettings, CompareOp, DataType, Span, Value, with_stack};
use serde::{Deserialize, Serialize};

use crate::OperatorId;
use crate::logical::Plan;
use crate::stages::{BufferId, LookupId};

/// Names a column throughout one query. Exactly one place in a logical plan defines it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ColumnId(pub u32);

/// An immutable tree that is cheap to clone. Equality ignores `span`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expr {
    pub op: Op,
    pub args: Arc<[Expr]>,
    pub data_type: DataType,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    /// A column of the input, of an enclosing query, or of an enclosing `Let`.
    Column(ColumnId),
    Literal(Value),
    Input(Input),
    Call(Call),
    /// Of the one argument, to the expression's type.
    Cast(EvalMode),
    /// Of two arguments of one type.
    Compare(CompareOp),
    NullSafeEq,
    /// Whether the first argument equals one of the others, which have its type.
    In,
    /// Of any number of arguments. One is evaluated only for rows that those before leave open.
    And,
    Or,
    Not,
    IsNull,
    /// Conditions and values in turn, then the `ELSE` value. Only what is reached is evaluated.
    Case,
    Coalesce,
    /// Evaluates the first argument once, and then the second with it as this column.
    Let(ColumnId),
    /// An argument of a higher-order function. Its one argument is its body, whose type it has, and
    /// its parameters have the slots from `first_slot` on.
    Lambda {
        first_slot: u32,
    },
    /// A parameter of the innermost enclosing lambda that has this slot. Slots count from the
    /// outermost lambda, so that calls that are written alike are equal.
    Variable(u32),
    /// Only in logical plans.
    Subquery(Subquery),
    /// Only in stages: the entry of a lookup table at the argument, or NULL if that is NULL.
    Lookup(LookupId),
}

/// A value that is the same in every row, and not known until the query runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Input {
    Parameter(usize),
    /// The timestamp at which the run began.
    Now,
    /// Only in stages: the value in a [`Delivery::Scalar`](crate::stages::Delivery::Scalar) buffer.
    Scalar(BufferId),
    /// Only in stages, before a top-N: the first sort key of a row that as many rows as are needed
    /// are known to reach, or else NULL. Unlike the others, it changes between morsels.
    Cutoff,
    /// Only before the optimizer has ended, as the first argument of a call that this batch operator
    /// computes. It has no value, and so keeps every rule from evaluating the call.
    Operator(OperatorId),
}

/// A scalar function, with what its overload said in analysis.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    pub name: Arc<str>,
    pub mode: EvalMode,
    pub nulls: Nulls,
    pub can_fail: bool,
    pub deterministic: bool,
    /// In place of the query's, for a call in a view that was made under other settings.
    pub settings: Option<CapturedSettings>,
}

impl Call {
    /// One that is deterministic, under the query's settings.
    pub fn new(name: &str, mode: EvalMode, nulls: Nulls, can_fail: bool) -> Self {
        Self { name: name.into(), mode, nulls, can_fail, deterministic: true, settings: None }
    }

    /// Which of `args` it evaluates.
    pub fn evaluation(&self, args: &[Expr]) -> Evaluation {
        let types = Vec::from_iter(args.iter().map(|arg| &arg.data_type));
        Evaluation::of(&self.name, self.mode, self.nulls, &types)
    }
}

/// Correlated if `plan` uses columns that it does not define.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Subquery {
    pub kind: SubqueryKind,
    pub plan: Plan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SubqueryKind {
    /// The one column of the one row; NULL for no row and an error for several.
    Scalar,
    Exists,
    /// Whether the arguments equal the columns of some row, which have their types.
    In,
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.op == other.op
            && self.has_type(&other.data_type)
            && (Arc::ptr_eq(&self.args, &other.args) || with_stack(|| self.args == other.args))
    }
}

impl Eq for Expr {}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.op.hash(state);
        with_stack(|| self.args.hash(state));
    }
}

impl Expr {
    pub fn new(op: Op, args: impl Into<Arc<[Expr]>>, data_type: DataType) -> Self {
        Self { op, args: args.into(), data_type, span: Span::default() }
    }

    pub fn column(id: ColumnId, data_type: DataType) -> Self {
        Self::new(Op::Column(id), Arc::default(), data_type)
    }

    pub fn literal(value: Value, data_type: DataType) -> Self {
        Self::new(Op::Literal(value), Arc::default(), data_type)
    }

    pub fn null(data_type: DataType) -> Self {
        Self::literal(Value::Null, data_type)
    }

    pub fn boolean(value: bool) -> Self {
        Self::literal(Value::new(value), DataType::Boolean)
    }

    pub fn long(value: i64) -> Self {
        Self::literal(Value::new(value), DataType::Long)
    }

    /// A boolean operator.
    pub fn test(op: Op, args: impl Into<Arc<[Expr]>>) -> Self {
        Self::new(op, args, DataType::Boolean)
    }

    pub fn compare(op: CompareOp, left: Expr, right: Expr) -> Self {
        Self::test(Op::Compare(op), [left, right])
    }

    /// True for no terms.
    pub fn and(terms: Vec<Expr>) -> Self {
        Self::connect(Op::And, terms)
    }

    /// False for no terms.
    pub fn or(terms: Vec<Expr>) -> Self {
        Self::connect(Op::Or, terms)
    }

    fn connect(op: Op, terms: Vec<Expr>) -> Self {
        match terms.as_slice() {
            [] => Self::boolean(op == Op::And),
            [only] => only.clone(),
            _ => Self::test(op, terms),
        }
    }

    /// Its value where `guard` is true. Elsewhere it is NULL, and not evaluated.
    pub fn only_where(&self, guard: &Expr) -> Expr {
        let null = Expr::null(self.data_type.clone());
        Expr::new(Op::Case, [guard.clone(), self.clone(), null], self.data_type.clone())
    }

    pub fn at(self, span: Span) -> Self {
        Self { span, ..self }
    }

    pub fn with_args(&self, args: impl Into<Arc<[Expr]>>) -> Self {
        Self { args: args.into(), ..self.clone() }
    }

    /// Does not go through the fields of a struct that both share, of which there may be many.
    pub fn has_type(&self, other: &DataType) -> bool {
        match (&self.data_type, other) {
            (DataType::Struct(own), DataType::Struct(other)) if Arc::ptr_eq(own, other) => true,
            (own, other) => own == other,
        }
    }

    pub fn as_column(&self) -> Option<ColumnId> {
        if let Op::Column(id) = self.op { Some(id) } else { None }
    }

    pub fn as_literal(&self) -> Option<&Value> {
        if let Op::Literal(value) = &self.op { Some(value) } else { None }
    }

    /// The batch operator that computes it, and that one's arguments.
    pub fn as_external_call(&self) -> Option<(OperatorId, &[Expr])> {
        match (&self.op, self.args.split_first()) {
            (Op::Call(_), Some((Expr { op: Op::Input(Input::Operator(id)), .. }, args))) => {
                Some((*id, args))
            }
            _ => None,
        }
    }

    /// The two sides of `=` or `<=>`.
    pub fn as_equality(&self) -> Option<(&Expr, &Expr)> {
        match (&self.op, &*self.args) {
            (Op::Compare(CompareOp::Eq) | Op::NullSafeEq, [left, right]) => Some((left, right)),
            _ => None,
        }
    }

    /// The two columns of `a = b`.
    pub fn as_equal_columns(&self) -> Option<(ColumnId, ColumnId)> {
        let (left, right) = self.as_equality().filter(|_| self.op != Op::NullSafeEq)?;
        left.as_column().zip(right.as_column())
    }

    /// The terms of an `AND`, or the expression itself.
    pub fn conjuncts(&self) -> &[Expr] {
        if self.op == Op::And { &self.args } else { std::slice::from_ref(self) }
    }

    /// Whether it or a part of it passes `test`. Does not look into the plans of subqueries.
    pub fn any(&self, test: &mut dyn FnMut(&Expr) -> bool) -> bool {
        test(self) || with_stack(|| self.args.iter().any(|arg| arg.any(test)))
    }

    /// Visits it and then its parts. Does not look into the plans of subqueries.
    pub fn visit(&self, visitor: &mut dyn FnMut(&Expr)) {
        self.any(&mut |part| {
            visitor(part);
            false
        });
    }

    pub fn is_deterministic(&self) -> bool {
        !self.any(&mut |part| matches!(&part.op, Op::Call(call) if !call.deterministic))
    }

    /// Whether it or a part of it calls the function `name`.
    pub fn calls(&self, name: &str) -> bool {
        self.any(&mut |part| matches!(&part.op, Op::Call(call) if *call.name == *name))
    }

    /// Whether it uses a parameter of a lambda around it.
    pub fn has_free_variable(&self) -> bool {
        self.has_variable_below(u32::MAX)
    }

    fn has_variable_below(&self, limit: u32) -> bool {
        let limit = match self.op {
            Op::Variable(slot) => return slot < limit,
            Op::Lambda { first_slot } => first_slot.min(limit),
            _ => limit,
        };
        with_stack(|| self.args.iter().any(|arg| arg.has_variable_below(limit)))
    }

    /// Rewrites the arguments; `None`, from `rewrite` and from this, means unchanged.
    pub fn map_args(&self, rewrite: &mut dyn FnMut(&Expr) -> Option<Expr>) -> Option<Expr> {
        let mut changed: Option<Vec<Expr>> = None;
        for (index, arg) in self.args.iter().enumerate() {
            if let Some(new) = with_stack(|| rewrite(arg)) {
                changed.get_or_insert_with(|| self.args.to_vec())[index] = new;
            }
        }
        changed.map(|args| self.with_args(args))
    }

    /// Rewrites each part after its own parts; `None` means unchanged.
    pub fn transform_up(&self, rule: &mut dyn FnMut(&Expr) -> Option<Expr>) -> Option<Expr> {
        let below = self.map_args(&mut |arg| arg.transform_up(rule));
        rule(below.as_ref().unwrap_or(self)).or(below)
    }

    /// Replaces the outermost parts that `rule` rewrites; `None` means unchanged.
    pub fn replace(&self, rule: &mut dyn FnMut(&Expr) -> Option<Expr>) -> Option<Expr> {
        rule(self).or_else(|| self.map_args(&mut |arg| arg.replace(rule)))
    }

    /// Whether it may be NULL, given which columns may. Errs toward true.
    pub fn nullable(&self, column_is: &dyn Fn(ColumnId) -> bool) -> bool {
        let is = |arg: &Expr| with_stack(|| arg.nullable(column_is));
        match &self.op {
            Op::Column(id) => column_is(*id),
            Op::Literal(value) => value.is_null(),
            Op::Input(input) => *input != Input::Now,
            Op::Call(call) => call.nulls.result_is_nullable(self.args.iter().any(is)),
            Op::Cast(mode) => {
                let operand = &self.args[0];
                cast::may_give_null(&operand.data_type, &self.data_type, *mode) || is(operand)
            }
            Op::Compare(_) | Op::In | Op::And | Op::Or | Op::Not => self.args.iter().any(is),
            Op::NullSafeEq | Op::IsNull | Op::Lambda { .. } => false,
            Op::Case => self.args.chunks(2).filter_map(<[Expr]>::last).any(is),
            Op::Coalesce => self.args.iter().all(is),
            Op::Let(id) => {
                let value_is = is(&self.args[0]);
                self.args[1]
                    .nullable(&|other| if other == *id { value_is } else { column_is(other) })
            }
            Op::Subquery(subquery) => subquery.kind != SubqueryKind::Exists,
            Op::Variable(_) | Op::Lookup(_) => true,
        }
    }
}
