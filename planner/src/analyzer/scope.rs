//! The names under which a relation's columns can be reached.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use firesteel_plan::logical::{Attribute, NamedExpr, Plan};
use firesteel_plan::{ColumnId, Expr};
use firesteel_types::{DataType, Error, NameCase, Result, quoted_name};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Analyzer;
use crate::unresolved::joined;

/// Up to this many columns are searched one by one.
const FEW_COLUMNS: usize = 128;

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
        Self { plan, scope: Rc::new(Scope { columns, ..Scope::default() }) }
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
        let columns = self.scope.visible().chain(self.scope.metadata()).cloned();
        let columns = columns.map(|column| ScopeColumn { qualifier: qualifier.clone(), ..column });
        Self::new(self.plan, columns.collect())
    }
}

#[derive(Clone)]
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
    pub columns: Vec<ScopeColumn>,
    by_name: OnceCell<FxHashMap<String, Vec<usize>>>,
    ids: OnceCell<FxHashSet<ColumnId>>,
}

impl Scope {
    pub fn visible(&self) -> impl Iterator<Item = &ScopeColumn> + Clone {
        self.columns.iter().filter(|column| !column.hidden)
    }

    pub fn metadata(&self) -> &[ScopeColumn] {
        &self.columns[self.columns.partition_point(|column| !column.is_metadata)..]
    }

    pub fn has(&self, id: ColumnId) -> bool {
        self.ids.get_or_init(|| self.columns.iter().map(|column| column.id).collect()).contains(&id)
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
        if self.columns.len() <= FEW_COLUMNS {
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
