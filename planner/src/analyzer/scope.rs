//! The names under which a relation's columns can be reached.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use std::sync::Arc;

use firesteel_plan::logical::{Attribute, NamedExpr, Plan};
use firesteel_plan::{ColumnId, ColumnList, Expr, ListedColumn};
use firesteel_types::{DataType, Error, NameCase, Result, quoted_name};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Analyzer;
use crate::unresolved::joined;

/// Up to this many columns are searched one by one.
const FEW_COLUMNS: usize = 128;
/// More are too, until a scope has been searched so often that an index is worth making.
const SEARCHES_WITHOUT_INDEX: usize = 16;

/// A catalog, the levels of a namespace, and a table.
const LONGEST_QUALIFIER: usize = 8;

/// What the first parts of a name stand for, and the parts that are left to name fields.
pub type Found<'p, T> = Option<(T, &'p [Arc<str>])>;

/// A relation that has been analyzed. The plan has all columns of the scope, and may have more.
pub struct Resolved {
    pub plan: Plan,
    pub scope: Rc<Scope>,
}

impl Resolved {
    pub fn new(plan: Plan, mut columns: Vec<ScopeColumn>) -> Self {
        // So the others have the same positions whether or not the query names `_metadata`.
        columns.sort_by_key(|column| column.is_metadata);
        Self { plan, scope: Rc::new(Scope::new(columns.into())) }
    }

    /// With the columns of `first`, which it shares, and then `more`.
    pub fn continuing(plan: Plan, first: &Scope, more: &[ScopeColumn]) -> Self {
        if !first.metadata().is_empty() || !more.is_sorted_by_key(|column| column.is_metadata) {
            return Self::new(plan, [&first.columns, more].concat());
        }
        Self { plan, scope: Rc::new(Scope::new(first.columns.followed_by(more))) }
    }

    /// The plan's output under its own names.
    pub fn unqualified(plan: Plan) -> Self {
        let column = |Attribute { id, name, data_type, .. }: &Attribute| {
            ScopeColumn::new(*id, name, data_type)
        };
        let columns = plan.output().iter().map(column).collect();
        Self::new(plan, columns)
    }

    /// Its visible columns and its `_metadata` under another qualifier.
    pub fn qualified(self, qualifier: &[Arc<str>]) -> Self {
        let qualifier: Rc<[Arc<str>]> = qualifier.into();
        let mut columns = Scope::into_columns(self.scope);
        columns.retain(|column| !column.hidden || column.is_metadata);
        columns.iter_mut().for_each(|column| column.qualifier = Rc::clone(&qualifier));
        Self::new(self.plan, columns)
    }
}

#[derive(Clone, PartialEq)]
pub struct ScopeColumn {
    pub id: ColumnId,
    pub name: Arc<str>,
    pub data_type: DataType,
    pub qualifier: Rc<[Arc<str>]>,
    /// A key that `USING` merged away, which only its qualifier still reaches.
    pub hidden: bool,
    /// A field of `_metadata`, which is hidden too and has a name such as `_metadata.file_size`.
    pub is_metadata: bool,
}

impl ListedColumn for ScopeColumn {
    fn id(&self) -> ColumnId {
        self.id
    }
}

impl ScopeColumn {
    pub fn new(id: ColumnId, name: &Arc<str>, data_type: &DataType) -> Self {
        let (name, data_type) = (Arc::clone(name), data_type.clone());
        Self { id, name, data_type, qualifier: Rc::default(), hidden: false, is_metadata: false }
    }

    pub fn of(named: &NamedExpr) -> Self {
        Self::new(named.id, &named.name, &named.expr.data_type)
    }

    pub fn expr(&self) -> Expr {
        Expr::column(self.id, self.data_type.clone())
    }

    pub fn passed_through(&self) -> NamedExpr {
        NamedExpr { id: self.id, name: Arc::clone(&self.name), expr: self.expr() }
    }

    pub fn has_qualifier(&self, written: &[Arc<str>], case: NameCase) -> bool {
        let mut pairs = written.iter().rev().zip(self.qualifier.iter().rev());
        written.len() <= self.qualifier.len() && pairs.all(|(a, b)| case.same(a, b))
    }

    pub fn full_name(&self) -> String {
        joined(self.qualifier.last().into_iter().chain([&self.name]), ".").to_string()
    }
}

#[derive(Default)]
pub struct Scope {
    pub columns: ColumnList<ScopeColumn>,
    by_name: OnceCell<FxHashMap<String, Vec<usize>>>,
    searches: Cell<usize>,
}

impl Scope {
    pub fn new(columns: ColumnList<ScopeColumn>) -> Self {
        Self { columns, ..Self::default() }
    }

    /// Copies nothing if they are not shared.
    pub fn into_columns(scope: Rc<Self>) -> Vec<ScopeColumn> {
        let columns = scope.columns.clone();
        drop(scope);
        columns.into_vec()
    }

    /// From this many columns on, a step that keeps them all does not list them.
    pub fn is_wide(&self) -> bool {
        self.columns.len() >= Plan::WIDE
    }

    pub fn visible(&self) -> impl Iterator<Item = &ScopeColumn> + Clone {
        self.columns.iter().filter(|column| !column.hidden)
    }

    pub fn metadata(&self) -> &[ScopeColumn] {
        &self.columns[self.columns.partition_point(|column| !column.is_metadata)..]
    }

    pub fn has(&self, id: ColumnId) -> bool {
        self.columns.position(id).is_some()
    }

    /// The columns that have `id`. Selecting one twice makes several.
    pub fn with_id(&self, id: ColumnId) -> impl Iterator<Item = &ScopeColumn> {
        let first = self.columns.position(id).unwrap_or(self.columns.len());
        self.columns[first..].iter().filter(move |column| column.id == id)
    }

    pub fn find<'p>(
        &self,
        parts: &'p [Arc<str>],
        case: NameCase,
    ) -> Result<Found<'p, &ScopeColumn>> {
        for at in (0..parts.len().min(LONGEST_QUALIFIER + 1)).rev() {
            let mut found = self.named(&parts[at], case);
            found.retain(|column| !column.is_metadata);
            found.retain(|column| {
                column.has_qualifier(&parts[..at], case) && (at > 0 || !column.hidden)
            });
            if found.iter().any(|column| !column.hidden) {
                found.retain(|column| !column.hidden);
            }
            let Some(first) = found.first() else { continue };
            if found.iter().any(|other| other.id != first.id) {
                let candidates = found.iter().map(|column| format!("`{}`", column.full_name()));
                let (name, candidates) = (joined(parts, "."), joined(candidates, " or "));
                let message = format!("`{name}` is ambiguous: it may be {candidates}.");
                let references =
                    found.iter().map(|column| quoted_name(column.full_name().split('.')));
                let references = format!("[{}]", joined(references, ", "));
                let error = Error::new("AMBIGUOUS_REFERENCE", message).with_name("name", parts);
                return Err(error.with("referenceNames", references));
            }
            return Ok(Some((first, &parts[at + 1..])));
        }
        Ok(None)
    }

    pub fn first_named(&self, name: &str, case: NameCase) -> Option<&ScopeColumn> {
        self.named(name, case).into_iter().find(|column| !column.hidden)
    }

    fn named(&self, name: &str, case: NameCase) -> Vec<&ScopeColumn> {
        let is_named = |column: &&ScopeColumn| case.same(name, &column.name);
        self.searches.update(|searches| searches + 1);
        if self.columns.len() <= FEW_COLUMNS || self.searches.get() <= SEARCHES_WITHOUT_INDEX {
            return self.columns.iter().filter(is_named).collect();
        }
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name = FxHashMap::<_, Vec<_>>::default();
            for (position, column) in self.columns.iter().enumerate() {
                by_name.entry(column.name.to_lowercase()).or_default().push(position);
            }
            by_name
        });
        let positions = by_name.get(&name.to_lowercase()).into_iter().flatten();
        positions.map(|position| &self.columns[*position]).filter(is_named).collect()
    }
}

impl Analyzer<'_> {
    /// The plan whose output is exactly the visible columns, each under an id of its own.
    pub(super) fn finish(&self, Resolved { plan, scope }: Resolved) -> Plan {
        let written = scope.visible().map(|column| (column.id, &column.name));
        if written.eq(plan.output().iter().map(|column| (column.id, &column.name))) {
            return plan;
        }
        let mut seen = FxHashSet::default();
        let column = |column: &ScopeColumn| match seen.insert(column.id) {
            true => column.passed_through(),
            false => self.define(&column.name, column.expr()),
        };
        plan.project(scope.visible().map(column).collect())
    }
}
