//! `_metadata`, the hidden struct that describes the file of each row.
//!
//! Each of its fields is a column of the scan, so that a filter on one skips whole files. Few
//! queries name it, so scans get those columns only in a second walk over such a query.

use std::sync::Arc;

use firesteel_plan::{Expr, Op};
use firesteel_types::{Error, Field, METADATA_COLUMN, Result, TableSource};
use rustc_hash::FxHashSet;

use super::Analyzer;
use super::names::field_position;
use super::scope::{Resolved, ScopeColumn};
use crate::unresolved::joined;

#[derive(Clone, Copy, PartialEq)]
pub enum MetadataUse {
    Unnamed,
    /// The walk has met its name, and must be made again.
    Named,
    Offered,
}

/// As in Spark, it gets more underscores until no column of its table has its name.
pub fn is_metadata_name(name: &str) -> bool {
    let bare = METADATA_COLUMN.trim_start_matches('_');
    name.starts_with('_') && name.trim_start_matches('_').eq_ignore_ascii_case(bare)
}

impl Resolved {
    /// As a view or a common table shows it.
    pub(super) fn without_metadata(self) -> Self {
        if self.scope.metadata().is_empty() {
            return self;
        }
        let others = self.scope.columns.iter().filter(|column| !column.is_metadata);
        Self::new(self.plan, others.cloned().collect())
    }
}

impl Analyzer<'_> {
    pub(super) fn offers_metadata(&self) -> bool {
        self.metadata.get() == MetadataUse::Offered
    }

    pub(super) fn scan_with_metadata(
        &mut self,
        source: Arc<dyn TableSource>,
        name: &Arc<str>,
    ) -> Resolved {
        let Some(extended) = self.offers_metadata().then(|| source.with_metadata()).flatten()
        else {
            return self.scan(source, name);
        };
        let Resolved { plan, scope } = self.scan(extended, name);
        let (own, added) = scope.columns.split_at(source.fields().len());
        let mut struct_name = METADATA_COLUMN.to_owned();
        while own.iter().any(|column| self.name_case().same(&column.name, &struct_name)) {
            struct_name.insert(0, '_');
        }
        let member = |column: &ScopeColumn| {
            let name =
                format!("{struct_name}{}", column.name.strip_prefix(METADATA_COLUMN)?).into();
            Some(ScopeColumn { name, hidden: true, is_metadata: true, ..column.clone() })
        };
        Resolved::new(plan, own.iter().cloned().chain(added.iter().filter_map(member)).collect())
    }

    /// What a name such as `sales._metadata.file_name` stands for, if no column has it.
    pub(super) fn find_metadata(&mut self, parts: &[Arc<str>]) -> Result<Option<Expr>> {
        let Some(at) = parts.iter().position(|part| is_metadata_name(part)) else {
            return Ok(None);
        };
        if !self.offers_metadata() {
            self.metadata.set(MetadataUse::Named);
            return Ok(None);
        }
        let members = self.metadata_members(&parts[..at], &parts[at]);
        let Some((_, first)) = members.first() else { return Ok(None) };
        if FxHashSet::from_iter(members.iter().map(|(name, _)| name)).len() < members.len() {
            let name = joined(&parts[..=at], ".");
            let message = format!("`{name}` is ambiguous: more than one table here has it.");
            return Err(Error::new("AMBIGUOUS_REFERENCE", message));
        }
        let Some((name, deeper)) = parts[at + 1..].split_first() else {
            // An outer join makes the whole struct NULL.
            let has_no_file = Expr::test(Op::IsNull, [first.clone()]);
            let whole = self.named_struct(members)?;
            let data_type = whole.data_type.clone();
            let branches = [has_no_file, Expr::null(data_type.clone()), whole];
            return Ok(Some(Expr::new(Op::Case, branches, data_type)));
        };
        let field = |(name, value): &(Arc<str>, Expr)| {
            Field::new(Arc::clone(name), value.data_type.clone())
        };
        let position =
            field_position(&Vec::from_iter(members.iter().map(field)), name, self.name_case())?;
        let member = members[position].1.clone();
        deeper.iter().try_fold(member, |of, name| self.field(of, name)).map(Some)
    }

    /// The fields of all such structs at the innermost level that has one.
    fn metadata_members(&self, qualifier: &[Arc<str>], name: &str) -> Vec<(Arc<str>, Expr)> {
        let case = self.name_case();
        let member = |column: &ScopeColumn| {
            let (of_struct, own_name) = column.name.split_once('.')?;
            let is_named = case.same(of_struct, name) && column.has_qualifier(qualifier, case);
            is_named.then(|| (Arc::from(own_name), column.expr()))
        };
        let mut levels = self.visible_levels().map(|level| {
            let mut seen = FxHashSet::default();
            let columns = level.scope.metadata().iter().filter(|column| seen.insert(column.id));
            Vec::from_iter(columns.filter_map(member))
        });
        levels.find(|members| !members.is_empty()).unwrap_or_default()
    }
}
