//! Building, walking and rewriting logical plans. `None` from a rewrite means unchanged.

use std::collections::BTreeSet;

use firesteel_types::with_stack;

use crate::logical::{AggregateCall, Attribute, Hint, JoinKind, JoinMethod, NamedExpr, Node, Plan};
use crate::{ColumnId, Expr, Input, Op, Window};

/// Gives a reference to each input of a node, which is mutable if the node is.
macro_rules! inputs_of {
    ($node:expr, $iter:ident) => {
        match $node {
            Node::Scan { .. } | Node::Values { .. } | Node::Range { .. } => vec![],
            Node::Filter { input, .. }
            | Node::Project { input, .. }
            | Node::Extend { input, .. }
            | Node::Fence { input, .. }
            | Node::Aggregate { input, .. }
            | Node::Expand { input, .. }
            | Node::Repeat { input, .. }
            | Node::Window { input, .. }
            | Node::Sort { input, .. }
            | Node::Hint { input, .. }
            | Node::Apply { input, .. }
            | Node::Write { input, .. }
            | Node::Limit { input, .. } => vec![input],
            Node::Join { left, right, .. } => vec![left, right],
            Node::Union { inputs, .. } => inputs.$iter().collect(),
        }
    };
}

/// Gives a reference to each expression of a node, or a mutable one if followed by `mut`.
macro_rules! expressions_of {
    ($node:expr, $iter:ident, $inputs:ident $(, $mutable:tt)?) => {
        match $node {
            Node::Scan { .. } | Node::Range { .. } | Node::Limit { .. } | Node::Union { .. } => vec![],
            Node::Fence { .. } => vec![],
            Node::Values { rows, .. } | Node::Expand { projections: rows, .. } => {
                rows.$iter().flatten().collect()
            }
            Node::Filter { condition, .. } | Node::Join { condition, .. } => vec![condition],
            Node::Project { columns, .. } | Node::Extend { columns, .. } => {
                columns.$iter().map(|NamedExpr { expr, .. }| expr).collect()
            }
            Node::Aggregate { keys, calls, .. } => {
                let keys = keys.$iter().map(|NamedExpr { expr, .. }| expr);
                let calls = calls.$iter();
                keys.chain(calls.flat_map(|AggregateCall { args, filter, .. }| {
                    args.$iter().chain(filter)
                }))
                .collect()
            }
            Node::Repeat { times, .. } => vec![times],
            Node::Hint { keys: all, .. }
            | Node::Apply { args: all, .. }
            | Node::Write { values: all, .. } => all.$iter().collect(),
            Node::Window { window, .. } => window.$inputs(),
            Node::Sort { keys, .. } => keys.$iter().map(|key| &$($mutable)? key.value).collect(),
        }
    };
}

impl Node {
    fn inputs_mut(&mut self) -> Vec<&mut Plan> {
        inputs_of!(self, iter_mut)
    }

    fn expressions_mut(&mut self) -> Vec<&mut Expr> {
        expressions_of!(self, iter_mut, inputs_mut, mut)
    }
}

impl Plan {
    /// From this many columns on, a node should not list those that it only passes on.
    pub const WIDE: usize = 100;

    /// A relation without rows.
    pub fn empty(columns: &[Attribute]) -> Plan {
        Plan::new(Node::Values { columns: columns.to_vec(), rows: vec![] })
    }

    /// One row without columns, as in a query without FROM.
    pub fn one_row() -> Plan {
        Plan::new(Node::Values { columns: vec![], rows: vec![vec![]] })
    }

    /// The rows that pass all `terms`; itself for no terms.
    pub fn filter(&self, terms: Vec<Expr>) -> Plan {
        if terms.is_empty() {
            return self.clone();
        }
        Plan::new(Node::Filter { condition: Expr::and(terms), input: self.clone() })
    }

    pub fn project(&self, columns: Vec<NamedExpr>) -> Plan {
        Plan::new(Node::Project { columns, input: self.clone() })
    }

    /// Exactly these of its columns, in this order and with these names.
    pub fn select(&self, columns: &[Attribute]) -> Plan {
        fn key(column: &Attribute) -> (ColumnId, &str) {
            (column.id, &column.name)
        }
        if self.output().iter().map(key).eq(columns.iter().map(key)) {
            return self.clone();
        }
        self.project(columns.iter().map(Attribute::passed_through).collect())
    }

    /// Exactly `columns`, with NULL for those that it lacks.
    pub fn padded_to(&self, columns: &[Attribute]) -> Plan {
        let value = |column: &Attribute| match self.column(column.id) {
            Some(_) => column.passed_through(),
            None => column.defined_as(Expr::null(column.data_type.clone())),
        };
        self.project(columns.iter().map(value).collect())
    }

    /// Its columns, and then `more`.
    pub fn extend(&self, more: Vec<NamedExpr>) -> Plan {
        if more.is_empty() {
            return self.clone();
        }
        self.project(self.output().iter().map(Attribute::passed_through).chain(more).collect())
    }

    /// As [`Self::extend`], in a time that does not grow with the columns that it has. What only a
    /// projection can compute still gets one: random values and batch operators.
    pub fn extend_wide(&self, more: Vec<NamedExpr>) -> Plan {
        let mut needs_projection = |part: &Expr| match &part.op {
            Op::Call(call) => !call.deterministic,
            Op::Input(Input::Operator(_)) => true,
            _ => false,
        };
        if more.is_empty()
            || self.output().len() < Self::WIDE
            || more.iter().any(|column| column.expr.any(&mut needs_projection))
        {
            return self.extend(more);
        }
        Plan::new(Node::Extend { columns: more, input: self.clone() })
    }

    /// A join on all `terms`, which is not lateral.
    pub fn join(&self, kind: JoinKind, right: &Plan, terms: Vec<Expr>) -> Plan {
        let (left, right) = (self.clone(), right.clone());
        Plan::new(Node::Join { kind, condition: Expr::and(terms), lateral: false, left, right })
    }

    pub fn aggregate(&self, keys: Vec<NamedExpr>, calls: Vec<AggregateCall>) -> Plan {
        Plan::new(Node::Aggregate { keys, calls, input: self.clone() })
    }

    pub fn repeat(&self, times: Expr, position: Attribute) -> Plan {
        Plan::new(Node::Repeat { times, position, input: self.clone() })
    }

    pub fn window(&self, window: Window<Expr>) -> Plan {
        Plan::new(Node::Window { window, input: self.clone() })
    }

    pub fn hinted(&self, hint: Hint, keys: Vec<Expr>) -> Plan {
        Plan::new(Node::Hint { hint, keys, input: self.clone() })
    }

    /// What a hint asks of the join that has this as one of its sides.
    pub fn join_hint(&self) -> Option<JoinMethod> {
        let mut plan = self;
        loop {
            plan = match (plan.node(), &plan.inputs()[..]) {
                (Node::Hint { hint: Hint::Join(method), .. }, _) => return Some(*method),
                (_, [only]) => only,
                _ => return None,
            };
        }
    }

    /// Whether the query has said how these rows are divided among partitions, as `REPARTITION`
    /// does. Otherwise that is the engine's choice, and nothing may depend on it.
    pub fn has_requested_partitions(&self) -> bool {
        with_stack(|| match self.node() {
            Node::Range { partitions, .. } => partitions.is_some(),
            Node::Hint { hint: Hint::Join(_), input, .. }
            | Node::Filter { input, .. }
            | Node::Project { input, .. }
            | Node::Extend { input, .. }
            | Node::Expand { input, .. }
            | Node::Repeat { input, .. }
            | Node::Apply { input, .. }
            | Node::Sort { is_global: false, input, .. } => input.has_requested_partitions(),
            Node::Hint { hint, .. } => !matches!(hint, Hint::Rebalance(_)),
            Node::Union { inputs, .. } => inputs.iter().all(Plan::has_requested_partitions),
            _ => false,
        })
    }

    pub fn column(&self, id: ColumnId) -> Option<&Attribute> {
        self.column_list().position(id).map(|position| &self.output()[position])
    }

    /// The end of its output, after the columns that it takes from its inputs without listing them.
    pub fn own_columns(&self) -> &[Attribute] {
        let passed_on = match self.node() {
            Node::Join { kind: JoinKind::Mark(_), left: input, .. }
            | Node::Extend { input, .. }
            | Node::Repeat { input, .. }
            | Node::Window { input, .. } => input.output().len(),
            Node::Join { .. }
            | Node::Filter { .. }
            | Node::Fence { .. }
            | Node::Sort { .. }
            | Node::Limit { .. }
            | Node::Hint { .. } => self.output().len(),
            _ => 0,
        };
        &self.output()[passed_on..]
    }

    pub fn inputs(&self) -> Vec<&Plan> {
        inputs_of!(self.node(), iter)
    }

    /// The expressions of this node alone.
    pub fn expressions(&self) -> Vec<&Expr> {
        expressions_of!(self.node(), iter, inputs)
    }

    /// The same node over other inputs, one for each of [`Plan::inputs`].
    pub fn with_inputs(&self, inputs: impl IntoIterator<Item = Plan>) -> Plan {
        let mut node = self.node().clone();
        for (old, new) in node.inputs_mut().into_iter().zip(inputs) {
            *old = new;
        }
        Plan::new(node)
    }

    pub fn map_inputs(&self, rewrite: &mut dyn FnMut(&Plan) -> Option<Plan>) -> Option<Plan> {
        let inputs = self.inputs();
        let mut changed: Option<Vec<Plan>> = None;
        for (index, input) in inputs.iter().enumerate() {
            if let Some(new) = with_stack(|| rewrite(input)) {
                changed.get_or_insert_with(|| inputs.iter().copied().cloned().collect())[index] =
                    new;
            }
        }
        changed.map(|inputs| self.with_inputs(inputs))
    }

    /// Rewrites the expressions of this node alone.
    pub fn map_expressions(&self, rewrite: &mut dyn FnMut(&Expr) -> Option<Expr>) -> Option<Plan> {
        let old = self.expressions().into_iter().enumerate();
        let changes: Vec<_> = old.filter_map(|(at, expr)| Some((at, rewrite(expr)?))).collect();
        if changes.is_empty() {
            return None;
        }
        let mut node = self.node().clone();
        let mut places = node.expressions_mut();
        for (at, new) in changes {
            *places[at] = new;
        }
        Some(Plan::new(node))
    }

    /// Rewrites each node after its inputs. Does not look into the plans of subqueries.
    pub fn transform_up(&self, rule: &mut dyn FnMut(&Plan) -> Option<Plan>) -> Option<Plan> {
        let below = self.map_inputs(&mut |input| input.transform_up(rule));
        rule(below.as_ref().unwrap_or(self)).or(below)
    }

    /// Whether it or a node below passes `test`. Does not look into the plans of subqueries.
    pub fn any(&self, test: &mut dyn FnMut(&Plan) -> bool) -> bool {
        test(self) || with_stack(|| self.inputs().into_iter().any(|input| input.any(test)))
    }

    /// Whether all its expressions are, those of its inputs and subqueries included.
    pub fn is_deterministic(&self) -> bool {
        let mut varies = |part: &Expr| match &part.op {
            Op::Call(call) => !call.deterministic,
            Op::Subquery(subquery) => !with_stack(|| subquery.plan.is_deterministic()),
            _ => false,
        };
        *self.0.is_deterministic.get_or_init(|| {
            !self.expressions().into_iter().any(|expr| expr.any(&mut varies))
                && with_stack(|| self.inputs().into_iter().all(Plan::is_deterministic))
        })
    }

    /// The columns of enclosing queries that it uses, also in its subqueries.
    pub fn free_columns(&self) -> BTreeSet<ColumnId> {
        self.0.free_columns.get_or_init(|| self.find_free_columns()).clone()
    }

    fn find_free_columns(&self) -> BTreeSet<ColumnId> {
        let inputs = self.inputs();
        let mut free = BTreeSet::new();
        for input in &inputs {
            free.append(&mut with_stack(|| input.free_columns()));
        }
        for expr in self.expressions() {
            expr.for_each_column(&mut |id| {
                free.insert(id);
            });
        }
        free.retain(|id| inputs.iter().all(|input| input.column(*id).is_none()));
        free
    }
}

impl Expr {
    /// The number of its parts, itself included.
    pub fn size(&self) -> usize {
        let mut size = 0;
        self.visit(&mut |_| size += 1);
        size
    }

    /// Visits each use of a column that it does not define, also in its subqueries.
    pub fn for_each_column(&self, visitor: &mut dyn FnMut(ColumnId)) {
        match &self.op {
            Op::Column(id) => return visitor(*id),
            Op::Let(held) => {
                return with_stack(|| {
                    self.args[0].for_each_column(visitor);
                    self.args[1].for_each_column(&mut |id| {
                        if id != *held {
                            visitor(id);
                        }
                    });
                });
            }
            Op::Subquery(subquery) => {
                subquery.plan.free_columns().into_iter().for_each(&mut *visitor)
            }
            _ => {}
        }
        with_stack(|| self.args.iter().for_each(|arg| arg.for_each_column(visitor)));
    }

    /// The columns that it uses and does not define, also in its subqueries.
    pub fn free_columns(&self) -> BTreeSet<ColumnId> {
        let mut free = BTreeSet::new();
        self.for_each_column(&mut |id| {
            free.insert(id);
        });
        free
    }
}
