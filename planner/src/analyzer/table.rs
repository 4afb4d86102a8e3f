//! What the name of a table stands for: a common table, a view, a table or files.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use std::sync::Arc;

use firesteel_plan::logical::{Attribute, Node, Plan};
use firesteel_types::settings::COMMON_TABLE_PRECEDENCE;
use firesteel_types::{Error, Field, NameCase, Result, TableSource};

use super::Analyzer;
use super::recursion::PreviousLevel;
use super::scope::Resolved;
use super::suggest::suggestion;
use crate::unresolved::{CommonTable, Name, Query, SchemaBinding};
use crate::{CatalogEntry, Options, Origin, ViewColumn};

/// The tables of one `WITH` that can be seen, and through `outer` those around it.
pub struct CommonTables {
    tables: Rc<[Definition]>,
    visible: usize,
    recursive: bool,
    /// How many levels enclose the `WITH`.
    levels: usize,
    outer: Option<Rc<CommonTables>>,
}

struct Definition {
    table: CommonTable,
    is_used: Cell<bool>,
    /// Its rows, if they are computed once for all its uses.
    shared: OnceCell<Arc<dyn TableSource>>,
    /// What its own name stands for, while its recursive step is analyzed.
    previous: PreviousLevel,
}

impl CommonTables {
    fn position_of(&self, name: &str, case: NameCase) -> Option<usize> {
        self.tables[..self.visible].iter().rposition(|of| case.same(of.table.name.last(), name))
    }

    /// Whether these are what one of their own definitions sees.
    fn are_in_definition(&self) -> bool {
        self.visible < self.tables.len()
    }

    /// Whether a `WITH` within so many `levels` is in one of their definitions or in a subquery of
    /// an expression. Only there does Spark 2 let them go before its tables.
    fn are_apart_from(&self, levels: usize) -> bool {
        self.are_in_definition() || self.levels < levels
    }
}

impl Analyzer<'_> {
    /// Fails if `spark.sql.legacy.ctePrecedencePolicy` forbids this `WITH`.
    fn check_precedence(&self, tables: &[CommonTable], recursive: bool) -> Result<()> {
        let key = COMMON_TABLE_PRECEDENCE.key();
        let policy = self.context.environment.settings.get(COMMON_TABLE_PRECEDENCE);
        if policy == "LEGACY" && recursive {
            let message = format!("WITH RECURSIVE needs another value of {key} than LEGACY.");
            return Err(Error::new("RECURSIVE_CTE_IN_LEGACY_MODE", message));
        }
        let is_apart =
            self.common_tables.as_ref().is_some_and(|it| it.are_apart_from(self.levels.len()));
        if policy != "EXCEPTION" || !is_apart {
            return Ok(());
        }
        let is_taken = |name: &&Name| {
            self.enclosing_withs().any(|it| it.position_of(name.last(), self.name_case()).is_some())
        };
        tables.iter().map(|table| &table.name).find(is_taken).map_or(Ok(()), |name| {
            let message = format!(
                "An outer WITH has a table `{name}` too. Set {key} to CORRECTED for the inner \
                 one, or to LEGACY for the outer one."
            );
            Err(self.error("AMBIGUOUS_ALIAS_IN_NESTED_CTE", message, name.span))
        })
    }

    /// The table that Spark 2 takes `name` for, where the innermost is at `position` of `with`.
    fn legacy_common_table(
        &mut self,
        mut with: Rc<CommonTables>,
        mut position: usize,
        name: &str,
    ) -> Result<Resolved> {
        let mut last = Rc::clone(&with);
        while let Some(outer) = last.outer.clone().filter(|_| !last.are_in_definition()) {
            if let Some(found) = outer.position_of(name, self.name_case())
                && outer.are_apart_from(with.levels)
            {
                (with, position) = (Rc::clone(&outer), found);
            }
            last = outer;
        }
        self.common_table(&with, position)
    }

    pub(super) fn with(
        &mut self,
        tables: &[CommonTable],
        recursive: bool,
        body: impl FnOnce(&mut Self) -> Result<Resolved>,
    ) -> Result<Resolved> {
        self.check_precedence(tables, recursive)?;
        let define = |table: &CommonTable| Definition {
            table: table.clone(),
            is_used: Cell::new(false),
            shared: OnceCell::new(),
            previous: PreviousLevel::default(),
        };
        let (visible, levels, outer) = (tables.len(), self.levels.len(), self.common_tables.take());
        let tables = tables.iter().map(define).collect();
        let with = Rc::new(CommonTables { tables, visible, recursive, levels, outer });
        self.common_tables = Some(Rc::clone(&with));
        let resolved = body(self)?;
        for position in (0..visible).rev() {
            // One that nothing uses still has its errors reported.
            if !with.tables[position].is_used.get() {
                self.common_table(&with, position)?;
            }
        }
        self.common_tables = with.outer.clone();
        Ok(resolved)
    }

    /// Analyzes it anew, seeing only what its definition sees.
    fn common_table(&mut self, with: &CommonTables, position: usize) -> Result<Resolved> {
        let Definition { table, is_used, shared, previous } = &with.tables[position];
        let scan = |this: &mut Self, rows: &Arc<_>| {
            Ok(this.scan(Arc::clone(rows), table.name.last()).qualified(&table.name.parts))
        };
        if let Some(rows) = shared.get() {
            return scan(self, rows);
        }
        let (tables, outer) = (Rc::clone(&with.tables), with.outer.clone());
        let before = CommonTables { tables, visible: position, outer, ..*with };
        let around = self.common_tables.replace(Rc::new(before));
        let (inner_levels, calls) =
            (self.levels.split_off(with.levels), self.nondeterministic_calls);
        let resolved = match with.recursive {
            true => self.recursive_table(table, previous)?,
            false => self.relation(&table.query)?.without_metadata(),
        };
        self.levels.extend(inner_levels);
        self.common_tables = around;
        let (identity, was_used) =
            (std::ptr::from_ref(table.query.relation()), is_used.replace(true));
        if self.nondeterministic_calls > calls && resolved.plan.free_columns().is_empty() {
            if self.shared_tables.contains(&identity) {
                let rows = self.computed_table(self.finish(resolved), None, None);
                return scan(self, shared.get_or_init(|| rows));
            }
            if was_used {
                self.shared_tables.insert(identity);
            }
        }
        Ok(resolved)
    }

    pub(super) fn enclosing_withs(&self) -> impl Iterator<Item = Rc<CommonTables>> + use<> {
        std::iter::successors(self.common_tables.clone(), |with| with.outer.clone())
    }

    pub(super) fn table(&mut self, name: &Name, options: &Options) -> Result<Resolved> {
        if let [format, path] = &name.parts[..]
            && self.catalog.is_file_format(format, path)
            && !matches!(self.catalog.find(name), Ok(Some(_)))
        {
            return self.files(Some(&format.to_lowercase()), path, options);
        }
        let case = self.name_case();
        let is_it =
            |of: &Definition| name.parts.len() == 1 && case.same(of.table.name.last(), name.last());
        for with in self.enclosing_withs() {
            if !options.is_empty() && with.tables.iter().any(is_it) {
                let message =
                    format!("`{name}` is a common table, which has no versions or options.");
                return Err(Error::new("UNSUPPORTED_FEATURE.TIME_TRAVEL", message));
            }
            if with.recursive
                && let Some(own) = with.tables.get(with.visible).filter(|own| is_it(own))
            {
                return self.previous_level(&own.table, &own.previous);
            }
            if let Some(position) = with.tables[..with.visible].iter().rposition(is_it) {
                if self.context.environment.settings.get(COMMON_TABLE_PRECEDENCE) == "LEGACY" {
                    return self.legacy_common_table(with, position, name.last());
                }
                return self.common_table(&with, position);
            }
        }
        let name = &self.original_name(name);
        let found = match options.is_empty() {
            true => self.catalog.find(name)?,
            false => self.catalog.find_with_options(name, options)?.map(CatalogEntry::Table),
        };
        let resolved = match found {
            Some(CatalogEntry::Table(table)) => self.scan_with_metadata(table, name.last()),
            Some(CatalogEntry::View(query, origin)) => {
                self.view(name, &query, &origin)?.without_metadata()
            }
            None => return Err(self.unknown_table(name)),
        };
        Ok(resolved.qualified(&self.full_qualifier(name)))
    }

    /// `name` with the catalog and the namespace that it implies.
    pub(super) fn full_qualifier(&self, name: &Name) -> Vec<Arc<str>> {
        self.catalog.current_namespace().qualify(name, &|first| self.catalog.is_catalog(first))
    }

    fn unknown_table(&self, name: &Name) -> Error {
        let mut known = self.catalog.names();
        for with in self.enclosing_withs() {
            known.extend(with.tables[..with.visible].iter().map(|of| of.table.name.to_string()));
        }
        let hint = suggestion(&name.to_string(), known);
        Error::new("TABLE_OR_VIEW_NOT_FOUND", format!("There is no table or view `{name}`.{hint}"))
            .with_name("relationName", &name.parts)
    }

    fn view(&mut self, name: &Name, query: &Query, origin: &Arc<Origin>) -> Result<Resolved> {
        let key = self.name_case().key(&name.to_string());
        if self.views.contains(&key) {
            return Err(Error::new(
                "RECURSIVE_VIEW",
                format!("The view `{name}` depends on itself."),
            ));
        }
        let keeps_type = |column: &ViewColumn| column.binding != SchemaBinding::TypeEvolution;
        if self.views.len() >= self.context.expanded_view_levels
            && origin.columns.first().is_some_and(keeps_type)
        {
            return Ok(self.only_kept_columns(&origin.columns));
        }
        self.views.push(key);
        let (Resolved { plan, scope }, settings) = self.under(origin, name.span, |this| {
            let resolved = this.relation(query)?;
            this.with_kept_columns(&format_args!("the view `{name}`"), resolved, &origin.columns)
        })?;
        self.views.pop();
        Ok(Resolved { plan: settings.apply_to_plan(plan), scope })
    }

    pub(super) fn files(
        &mut self,
        format: Option<&str>,
        path: &str,
        options: &Options,
    ) -> Result<Resolved> {
        let table =
            self.catalog.open_path(format, path, options, &self.context.environment.settings)?;
        Ok(self.scan_with_metadata(table, &path.into()))
    }

    pub(super) fn scan(&mut self, source: Arc<dyn TableSource>, name: &Arc<str>) -> Resolved {
        let statistics = &source.statistics().columns;
        let column = |(position, field): (usize, &Field)| {
            let nullable = !statistics.get(position).is_some_and(|of| of.guarantees.no_nulls);
            let attribute = self.new_attribute(field.name.clone(), field.data_type.value_type());
            self.declare(attribute.id, field);
            (position, Attribute { nullable, ..attribute })
        };
        let columns: Vec<_> = source.fields().iter().enumerate().map(column).collect();
        let table = self.context.resources.add_table(source);
        Resolved::unqualified(Plan::new(Node::Scan { table, name: Arc::clone(name), columns }))
    }
}
