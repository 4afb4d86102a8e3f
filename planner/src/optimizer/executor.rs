//! Runs batches of rules over a plan. A rule gives `None` where it changes nothing.

use std::cell::Cell;

use firesteel_plan::Expr;
use firesteel_plan::logical::{Attribute, NamedExpr, Node, Plan};
use firesteel_types::{Error, Result};
use rustc_hash::FxHashMap;

use super::{BATCHES, REQUIRED, validate};
use crate::QueryContext;
use crate::estimate::Estimator;

/// More rewrites of one node than this mean that rules undo each other.
const MAX_REWRITES: usize = 50_000;

pub struct Rule<F> {
    pub name: &'static str,
    pub apply: F,
}

/// Rewrites the root of an expression whose arguments are settled.
pub type ExpressionRule = Rule<fn(&Expr, &Scope<'_>) -> Option<Expr>>;
/// Rewrites the root of a plan, keeping the ids and the order of its columns.
pub type NodeRule = Rule<fn(&Plan, &Optimizer<'_>) -> Option<Plan>>;
/// Walks the whole plan by itself.
pub type PlanRule = Rule<fn(&Plan, &Optimizer<'_>) -> Result<Option<Plan>>>;

pub enum Batch {
    Once(PlanRule),
    /// Applies the rules everywhere until none has anything left to do.
    Settle {
        name: &'static str,
        nodes: &'static [NodeRule],
        expressions: &'static [ExpressionRule],
    },
}

impl Batch {
    pub fn rule_names(&self) -> Vec<&'static str> {
        match self {
            Self::Once(rule) => vec![rule.name],
            Self::Settle { nodes, expressions, .. } => {
                let nodes = nodes.iter().map(|rule| rule.name);
                nodes.chain(expressions.iter().map(|rule| rule.name)).collect()
            }
        }
    }
}

/// The rules in the modules of these names.
macro_rules! rules {
    ($($module:ident),* $(,)?) => {
        &[$(executor::Rule { name: stringify!($module), apply: $module::apply }),*]
    };
}

macro_rules! once {
    ($module:ident) => {
        Batch::Once(executor::Rule { name: stringify!($module), apply: $module::apply })
    };
}
pub(super) use {once, rules};

pub struct Optimizer<'a> {
    pub context: &'a QueryContext,
    pub estimator: Estimator<'a>,
    /// Is told the name of each rule that changes something.
    observer: &'a dyn Fn(&'static str),
    excluded: Vec<String>,
}

/// Where an expression stands.
pub struct Scope<'a> {
    pub context: &'a QueryContext,
    node: &'a Plan,
}

impl Scope<'_> {
    pub fn nullable(&self, expr: &Expr) -> bool {
        let inputs = self.node.inputs();
        let column = |id| inputs.iter().find_map(|input| input.column(id));
        expr.nullable(&|id| column(id).is_none_or(|column| column.nullable))
    }
}

impl<'a> Optimizer<'a> {
    pub fn new(context: &'a QueryContext, observer: &'a dyn Fn(&'static str)) -> Self {
        let (estimator, excluded) = (Estimator::new(context), super::excluded_rules(context));
        Self { context, estimator, observer, excluded }
    }

    pub fn optimize(&self, plan: Plan) -> Result<Plan> {
        let mut settled = Settled::default();
        let mut current = plan.clone();
        for batch in BATCHES {
            let Some(new) = self.run_with(batch, &current, &mut settled)? else { continue };
            if cfg!(debug_assertions) {
                let (Batch::Once(Rule { name, .. }) | Batch::Settle { name, .. }) = batch;
                validate::rewrite(&plan, &new)
                    .map_err(|fault| Error::internal(format!("after {name}, {fault}")))?;
            }
            current = new;
        }
        if cfg!(debug_assertions) {
            validate::finished(&current).map_err(Error::internal)?;
        }
        Ok(arranged(&current, plan.output()))
    }

    fn is_excluded(&self, rule: &str) -> bool {
        self.excluded.iter().any(|name| name == rule || name == "*") && !REQUIRED.contains(&rule)
    }

    pub fn run(&self, batch: &Batch, plan: Plan) -> Result<Plan> {
        Ok(self.run_with(batch, &plan, &mut Settled::default())?.unwrap_or(plan))
    }

    fn run_with(&self, batch: &Batch, plan: &Plan, settled: &mut Settled) -> Result<Option<Plan>> {
        match *batch {
            Batch::Once(ref rule) if self.is_excluded(rule.name) => Ok(None),
            Batch::Once(ref rule) => {
                Ok((rule.apply)(plan, self)?.inspect(|_| (self.observer)(rule.name)))
            }
            Batch::Settle { name, nodes, expressions } => {
                let pass =
                    Sweep { optimizer: self, name, nodes, expressions, stuck: Cell::new(false) };
                let new = pass.settle(plan, settled);
                if cfg!(debug_assertions) && pass.stuck.get() {
                    return Err(Error::internal(format!("the batch {name} does not settle")));
                }
                Ok(new)
            }
        }
    }
}

/// As [`Plan::select`], but where the last projection can give the order, it adds no other.
fn arranged(plan: &Plan, wanted: &[Attribute]) -> Plan {
    let selected = plan.select(wanted);
    let plan = match selected.node() {
        Node::Project { columns, input } if columns.iter().all(NamedExpr::is_passed_through) => {
            input
        }
        _ => return selected,
    };
    if plan.output().len() != wanted.len() {
        return selected;
    }
    let (mut above, mut below) = (Vec::new(), plan);
    while let Node::Limit { input, .. } | Node::Sort { input, .. } = below.node() {
        above.push(std::mem::replace(&mut below, input));
    }
    let Node::Project { columns, input } = below.node() else { return selected };
    let mut definitions: FxHashMap<_, _> = columns.iter().map(|it| (it.id, &it.expr)).collect();
    let define =
        |column: &Attribute| Some(column.defined_as(definitions.remove(&column.id)?.clone()));
    let Some(columns) = wanted.iter().map(define).collect::<Option<Vec<NamedExpr>>>() else {
        return selected;
    };
    above.iter().rfold(input.project(columns), |input, node| node.with_inputs([input]))
}

/// The subtrees in which a batch has nothing to do. Holding them keeps their addresses from reuse.
type Settled = FxHashMap<(&'static str, usize), Plan>;

struct Sweep<'a> {
    optimizer: &'a Optimizer<'a>,
    name: &'static str,
    nodes: &'static [NodeRule],
    expressions: &'static [ExpressionRule],
    stuck: Cell<bool>,
}

impl Sweep<'_> {
    /// Goes top down, so that what is pushed into an input travels on in the same walk.
    fn settle(&self, plan: &Plan, settled: &mut Settled) -> Option<Plan> {
        self.repeat(plan, |plan| {
            let key = (self.name, plan.address());
            if settled.contains_key(&key) {
                return None;
            }
            let new = self
                .first_of(self.nodes, |apply| apply(plan, self.optimizer))
                .or_else(|| plan.map_inputs(&mut |input| self.settle(input, settled)))
                .or_else(|| self.settle_expressions(plan));
            if new.is_none() {
                settled.insert(key, plan.clone());
            }
            new
        })
    }

    fn settle_expressions(&self, node: &Plan) -> Option<Plan> {
        let scope = Scope { context: self.optimizer.context, node };
        node.map_expressions(&mut |expr| self.settle_expression(expr, &scope))
    }

    fn settle_expression(&self, expr: &Expr, scope: &Scope<'_>) -> Option<Expr> {
        if expr.as_column().is_some() || expr.as_literal().is_some() {
            return None;
        }
        let settle_args =
            |expr: &Expr| expr.map_args(&mut |arg| self.settle_expression(arg, scope));
        let below = settle_args(expr);
        let rewritten = self.repeat(below.as_ref().unwrap_or(expr), |expr| {
            let new = self.first_of(self.expressions, |apply| apply(expr, scope))?;
            Some(settle_args(&new).unwrap_or(new))
        });
        rewritten.or(below)
    }

    fn first_of<F, T>(&self, rules: &[Rule<F>], run: impl Fn(&F) -> Option<T>) -> Option<T> {
        let observer = self.optimizer.observer;
        let mut rules = rules.iter().filter(|rule| !self.optimizer.is_excluded(rule.name));
        rules.find_map(|rule| run(&rule.apply).inspect(|_| observer(rule.name)))
    }

    fn repeat<T>(&self, start: &T, mut step: impl FnMut(&T) -> Option<T>) -> Option<T> {
        let mut current = None;
        for _ in 0..MAX_REWRITES {
            if self.stuck.get() {
                return current;
            }
            match step(current.as_ref().unwrap_or(start)) {
                Some(new) => current = Some(new),
                None => return current,
            }
        }
        self.stuck.set(true);
        current
    }
}

/// [`Plan::transform_up`] for a rule that may fail.
pub fn try_transform_up(
    plan: &Plan,
    rule: &mut dyn FnMut(&Plan) -> Result<Option<Plan>>,
) -> Result<Option<Plan>> {
    let mut failure = FirstError::default();
    let new = plan.transform_up(&mut |node| failure.catch(|| rule(node)));
    failure.or(new)
}

/// Carries an error out of a walk whose callback cannot return one.
#[derive(Default)]
pub struct FirstError(Option<Error>);

impl FirstError {
    pub fn catch<T>(&mut self, step: impl FnOnce() -> Result<Option<T>>) -> Option<T> {
        if self.0.is_some() {
            return None;
        }
        step().unwrap_or_else(|error| {
            self.0 = Some(error);
            None
        })
    }

    pub fn or<T>(self, value: T) -> Result<T> {
        self.0.map_or(Ok(value), Err)
    }
}
