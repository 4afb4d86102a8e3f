//! Turns a client's relations into frames, and its expressions into unresolved ones.

mod best_match;
mod delta;
mod expressions;
mod functions;
mod known;
mod literals;
mod merge;
mod python;
mod reshape;
mod sources;
mod statistics;
mod steps;
mod types;
mod zip;

use std::collections::{HashSet, VecDeque};
use std::mem::{replace, take};
use std::sync::Arc;

use bytes::Bytes;
use firesteel_engine::frame::Frame;
use firesteel_engine::planning::guarded;
use firesteel_types::{Error, Result, with_stack};

pub use self::delta::run_delta_command;
use self::delta::{ChangedTable, changes_table};
use self::known::Identity;
pub use self::known::KnownFrames;
pub use self::literals::literal_message;
pub use self::python::{data_source_code, table_function, value_function};
pub use self::sources::table;
pub use self::types::{
    columns_as_ddl, columns_of, parse_columns, parse_declared_type, schema_json, schema_message,
    type_json, type_message,
};
use crate::observe::Observation;
use crate::protocol::{self, Relation, RelationKind, decode, invalid, required};
use crate::session::ClientSession;

/// Of relations and expressions together. The engine has lower limits for each.
const MAX_DEPTH: usize = 10_000;

/// A relation that has been translated.
pub struct Node {
    pub frame: Frame,
    /// The client's number for it, by which its columns are referred to.
    pub plan_id: Option<i64>,
    pub inputs: Vec<Arc<Node>>,
    /// Whether it or a node behind it has an observation.
    pub is_observed: bool,
    pub observation: Option<Observation>,
    identity: Identity,
    /// Whether it or a node behind it has looked up a name that a command can give another meaning.
    reads_names: bool,
}

impl Drop for Node {
    fn drop(&mut self) {
        with_stack(|| self.inputs.clear());
    }
}

pub struct Translator<'a> {
    session: &'a ClientSession,
    /// The relations that subqueries and SQL text refer to, with their plan ids.
    references: Vec<(Option<i64>, Bytes)>,
    /// The inputs of the steps around the subquery that is being translated, innermost last.
    enclosing: Vec<Arc<Node>>,
    current: Current,
    depth: usize,
}

/// What is known so far of the relation that is being translated.
#[derive(Default)]
struct Current {
    inputs: Vec<Arc<Node>>,
    observation: Option<Observation>,
    reads_names: bool,
    changed_table: Option<ChangedTable>,
}

impl<'a> Translator<'a> {
    pub fn new(session: &'a ClientSession) -> Self {
        Self {
            session,
            references: vec![],
            enclosing: vec![],
            current: Current::default(),
            depth: 0,
        }
    }

    pub fn root(session: &'a ClientSession, relation: &Bytes) -> Result<Arc<Node>> {
        guarded("", || Self::new(session).node(relation))
    }

    /// A client sends all the steps of a frame with each call, so most have been seen before.
    fn node(&mut self, encoded: &Bytes) -> Result<Arc<Node>> {
        let Relation { common, kind } = decode(encoded)?;
        let (kind, plan_id) = (required(kind, "a relation")?, common.and_then(|it| it.plan_id));
        let identity = Identity::of(encoded, plan_id);
        let settings = self.session.engine.scope("").settings;
        let version = match self.session.frames.lock().find(&identity, &settings) {
            Ok(known) => return Ok(known),
            Err(version) => version,
        };
        let (outer, is_change) = (take(&mut self.current), changes_table(&kind));
        let frame = self.deeper(|this| this.relation(kind));
        let Current { mut inputs, observation, reads_names, .. } =
            replace(&mut self.current, outer);
        if is_change {
            inputs.clear();
            self.session.frames.lock().forget_names();
        }
        let node = Arc::new(Node {
            frame: frame?,
            plan_id,
            is_observed: observation.is_some() || inputs.iter().any(|it| it.is_observed),
            reads_names: reads_names || inputs.iter().any(|it| it.reads_names),
            inputs,
            observation,
            identity,
        });
        if is_change && plan_id.is_some() {
            self.session.frames.lock().remember_change(&node);
        }
        // A part of a subquery may mean something else in another place, and a statement runs anew.
        if self.enclosing.is_empty() && !node.frame.is_output() {
            self.session.frames.lock().remember(&node, version, self.depth == 0);
        }
        Ok(node)
    }

    fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_DEPTH {
            let message = format!("The plan nests steps and columns more than {MAX_DEPTH} deep.");
            return Err(Error::new("FAILED_TO_PARSE_TOO_COMPLEX", message));
        }
        self.session.cancel.check()?;
        self.depth += 1;
        let outcome = with_stack(|| work(self));
        self.depth -= 1;
        outcome
    }

    /// An input of the current relation.
    fn input(&mut self, encoded: &Bytes) -> Result<Frame> {
        let node = self.node(encoded)?;
        let frame = node.frame.within(&self.enclosing_frames());
        self.current.inputs.push(node);
        Ok(frame)
    }

    fn enclosing_frames(&self) -> Arc<[Frame]> {
        self.enclosing.iter().map(|node| node.frame.clone()).collect()
    }

    /// A relation that may use the columns of the current one's inputs.
    fn inner(&mut self, encoded: &Bytes) -> Result<Arc<Node>> {
        let outer = self.enclosing.len();
        self.enclosing.extend(self.current.inputs.iter().cloned());
        let node = self.node(encoded);
        self.enclosing.truncate(outer);
        self.current.reads_names |= node.as_ref().is_ok_and(|node| node.reads_names);
        node
    }

    fn subquery(&mut self, plan_id: i64) -> Result<Arc<Node>> {
        let found = self.references.iter().rfind(|(id, _)| *id == Some(plan_id));
        let (_, encoded) = found.cloned().ok_or_else(|| invalid("a subquery is missing"))?;
        self.inner(&encoded)
    }

    fn with_relations(&mut self, given: protocol::WithRelations) -> Result<Frame> {
        let outer = self.references.len();
        for reference in &given.references {
            let plan_id = decode::<Relation>(reference)?.common.and_then(|it| it.plan_id);
            self.references.push((plan_id, reference.clone()));
        }
        let frame = match decode::<Relation>(&given.root)?.kind {
            Some(RelationKind::Sql(sql)) => self.sql(sql, &given.references),
            _ => self.input(&given.root),
        };
        self.references.truncate(outer);
        frame
    }

    /// The nearest frame with this plan id that the current relation can see.
    fn frame_with_id(&self, plan_id: i64, column: &str) -> Result<&Frame> {
        let starts =
            std::iter::once(&self.current.inputs[..]).chain(self.enclosing.chunks(1).rev());
        let mut seen = HashSet::new();
        for start in starts {
            let mut waiting = VecDeque::from_iter(start);
            while let Some(node) = waiting.pop_front() {
                if node.plan_id == Some(plan_id) {
                    return Ok(&node.frame);
                }
                waiting.extend(node.inputs.iter().filter(|it| seen.insert(Arc::as_ptr(it))));
            }
        }
        let message =
            format!("The column \"{column}\" is of a DataFrame that this one does not come from.");
        Err(Error::new("CANNOT_RESOLVE_DATAFRAME_COLUMN", message)
            .with("name", format!("\"{column}\"")))
    }
}
