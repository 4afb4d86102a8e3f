//! The Delta and Iceberg tables that a job makes or alters. They have no log to read, so a table
//! without rows stands in for each.

use std::sync::Arc;

use firesteel_lakehouse::LakeFormat;
use firesteel_planner::unresolved::{Alteration, BoundChanges, Insert, InsertColumns, RowChanges};
use firesteel_planner::{
    Assignment, Conversion, Name, Query, Statement, TableDefinition, TableRules, plan_changed_rows,
    plan_inserted_rows,
};
use firesteel_sources::BatchTable;
use firesteel_syntax::significant_tokens;
use firesteel_types::{ColumnPosition, ColumnRule, DataType, Field, NameCase, TableChange, Value};

use super::{Check, unchecked};
use crate::catalog::lake::as_path;
use crate::catalog::{Definition, Key, Object, Resolver, not_found, quoted};
use crate::commands::lake;
use crate::commands::tables::{self, Claim, too_many_parts};
use crate::field_names::{positions, require_distinct_names};
use crate::planning::Scope;
use crate::{Error, Result};

impl Check {
    fn stand_in(&self, scope: &Scope, name: &Name) -> Option<(Key, &TableRules)> {
        let key = scope.session.catalog().key_of(name, &scope.namespace, &scope.settings)?;
        self.lake_tables.get(&key).map(|rules| (key, rules))
    }

    pub(super) fn is_lake(&self, scope: &Scope, name: &Name) -> Result<bool> {
        Ok(self.stand_in(scope, name).is_some() || scope.find_lake(name)?.is_some())
    }

    pub(super) fn require_lake(&self, scope: &Scope, name: &Name) -> Result<()> {
        super::tables::require(scope, name)?;
        let message = format!("{} is not a Delta or Iceberg table.", quoted(name));
        let other = || Error::new("UNSUPPORTED_FEATURE.TABLE_OPERATION", message);
        self.is_lake(scope, name)?.then_some(()).ok_or_else(other)
    }

    /// Whether the `error` of the statement `text` is about the versions or the metadata of a stand-in.
    pub(super) fn needs_lake_log(&self, text: &str, error: &Error) -> bool {
        let is_stand_in = |word: &str| {
            self.lake_tables.keys().any(|key| key.name.eq_ignore_ascii_case(word.trim_matches('`')))
        };
        match error.class() {
            "UNSUPPORTED_FEATURE.TIME_TRAVEL" => {
                significant_tokens(text).any(|token| is_stand_in(token.text))
            }
            "TABLE_OR_VIEW_NOT_FOUND" => {
                error.parameters().any(|(_, name)| name.rsplit('.').nth(1).is_some_and(is_stand_in))
            }
            _ => false,
        }
    }

    fn put_stand_in(&mut self, scope: &Scope, key: Key, rules: TableRules) -> Result<()> {
        self.remove(scope, &key)?;
        let rows = BatchTable::new(rules.fields.iter().map(Field::plain).collect(), vec![]);
        let object = Object::new(Definition::Batches(Arc::new(rows)));
        scope.session.stores().put_stand_in(&key, Some(object));
        self.lake_tables.insert(key, rules);
        Ok(())
    }

    /// Without a `format`, it takes the place of a stand-in.
    pub(super) fn create_lake_table(
        &mut self,
        scope: &Scope,
        claim: Claim,
        format: Option<LakeFormat>,
        given: TableDefinition,
    ) -> Result<()> {
        let name = claim.name;
        let key = scope.key_of_table(name).ok_or_else(|| too_many_parts(name))?;
        if let Some(namespace) = key.namespace.as_ref().filter(|_| as_path(name).is_none()) {
            self.require_namespace(scope, &Name { parts: namespace.parts(), span: name.span })?;
        }
        let exists = scope.session.stores().find(&key, scope)?.is_some();
        if exists && claim.if_not_exists {
            return Ok(());
        } else if exists && !claim.replace {
            let message = format!("The table or view {} exists.", quoted(name));
            return Err(Error::new("TABLE_OR_VIEW_ALREADY_EXISTS", message));
        } else if !exists && given.only_replaces && as_path(name).is_none() {
            return Err(not_found(name));
        }
        let fields = columns_of(scope, format, &given)?;
        require_distinct_names(&fields, NameCase::Ignored)?;
        for term in &given.partitioned_by {
            positions(&fields, &term.column[..1])
                .map_err(|cause| Error::new("COLUMN_NOT_DEFINED_IN_TABLE", cause.message()))?;
        }
        self.put_stand_in(scope, key, rules_of(fields, &given.rules, format))
    }

    pub(super) fn alter_lake_table(
        &mut self,
        scope: &Scope,
        name: &Name,
        change: Alteration,
    ) -> Result<()> {
        let key = scope.key_of_table(name).ok_or_else(|| too_many_parts(name))?;
        let mut rules = match self.stand_in(scope, name) {
            Some((_, rules)) => rules.clone(),
            None => {
                let found = lake::description(scope, name)?.ok_or_else(|| not_found(name))?;
                let format = scope.find_lake(name)?.map(|it| it.files.lake_format(scope));
                let own = Vec::from_iter(found.definition.rules);
                rules_of(found.definition.fields, &own, format.transpose()?.flatten())
            }
        };
        match change {
            Alteration::Rename(new_name) => {
                let namespace = key.namespace.as_ref().unwrap_or(&scope.namespace);
                let new_key = Key::of_table(&new_name, namespace, &scope.settings);
                self.remove(scope, &key)?;
                self.put_stand_in(scope, new_key.ok_or_else(|| too_many_parts(&new_name))?, rules)
            }
            Alteration::Change(changes) => {
                let before = rules.fields.clone();
                changes.into_iter().try_for_each(|change| change_columns(&mut rules, change))?;
                if rules.fields == before { Ok(()) } else { self.put_stand_in(scope, key, rules) }
            }
            Alteration::Comment(_) => Ok(()),
            _ => Err(unchecked("This change to a Delta or Iceberg table is not checked.")),
        }
    }

    /// `None` if the target of `statement` is no stand-in.
    pub(super) fn write_to_lake_table(
        &self,
        scope: &Scope,
        statement: &Statement,
    ) -> Option<Result<()>> {
        let (name, outcome) = match statement {
            Statement::Insert(given, query) => {
                (&given.table, insert(scope, self.stand_in(scope, &given.table)?.1, given, query))
            }
            Statement::ChangeRows(given) => {
                (&given.table, change_rows(scope, self.stand_in(scope, &given.table)?.1, given))
            }
            _ => return None,
        };
        Some(outcome.map_err(|error| error.at(name.span)))
    }
}

fn columns_of(
    scope: &Scope,
    format: Option<LakeFormat>,
    given: &TableDefinition,
) -> Result<Vec<Field>> {
    let query =
        match (&given.query, &given.like, &given.columns, format.zip(given.location.as_ref())) {
            (Some(query), ..) => query.clone(),
            (_, Some(model), ..) => {
                tables::require(scope, model).map(|_| Query::table(model.clone()))?
            }
            (_, _, Some(listed), _) => return Ok([&listed[..], &given.partition_columns].concat()),
            (.., Some((format, folder))) => {
                let parts = vec![format.name().into(), folder.as_str().into()];
                Query::table(Name { parts, span: Default::default() })
            }
            _ => {
                let message = "A table needs a list of columns, a query or a LOCATION.";
                return Err(Error::new("UNABLE_TO_INFER_SCHEMA", message));
            }
        };
    super::plan(scope, &query)?;
    Ok(scope.analyze_closed(&query)?.declared_fields)
}

fn rules_of(
    fields: Vec<Field>,
    rules: &[(String, ColumnRule)],
    format: Option<LakeFormat>,
) -> TableRules {
    let rule_of = |field: &Field| {
        rules.iter().find(|(name, _)| name.eq_ignore_ascii_case(&field.name)).map(|it| it.1.clone())
    };
    TableRules {
        rules: fields.iter().map(rule_of).collect(),
        fields,
        checks: vec![],
        null_error_class: "NOT_NULL_ASSERT_VIOLATION",
        takes_any_cast: format != Some(LakeFormat::Iceberg),
    }
}

/// Follows a change to the table's own columns. Others leave what statements can say as it is.
fn change_columns(table: &mut TableRules, change: TableChange) -> Result<()> {
    let TableRules { fields, rules, .. } = table;
    let find = |fields: &[Field], path: &[String]| match path {
        [_] => Ok(positions(fields, path)?[0]),
        _ => {
            Err(unchecked("A change within a struct of a Delta or Iceberg table is not followed."))
        }
    };
    let place = |fields: &[Field], position| match position {
        None => Ok(fields.len()),
        Some(ColumnPosition::First) => Ok(0),
        Some(ColumnPosition::After(other)) => find(fields, &[other]).map(|at| at + 1),
    };
    match change {
        TableChange::AddColumn { parent, field, position } => {
            if !parent.is_empty() {
                find(fields, &[parent, vec![field.name.to_string()]].concat())?;
            }
            let at = place(fields, position)?;
            fields.insert(at, field);
            rules.insert(at, None);
        }
        TableChange::DropColumn { column, if_exists } => match find(fields, &column) {
            Ok(at) => drop((fields.remove(at), rules.remove(at))),
            Err(_) if if_exists => {}
            Err(error) => return Err(error),
        },
        TableChange::RenameColumn { column, name } => {
            let at = find(fields, &column)?;
            fields[at].name = name.into();
        }
        TableChange::SetType { column, data_type } => {
            let at = find(fields, &column)?;
            fields[at] = fields[at].with_type(data_type);
        }
        TableChange::MoveColumn { column, position } => {
            let from = find(fields, &column)?;
            let (field, rule) = (fields.remove(from), rules.remove(from));
            let at = place(fields, Some(position))?;
            fields.insert(at, field);
            rules.insert(at, rule);
        }
        _ => {}
    }
    require_distinct_names(fields, NameCase::Ignored)
}

fn insert(scope: &Scope, rules: &TableRules, given: &Insert, query: &Query) -> Result<()> {
    let mut rows = scope.analyze_closed(query).map_err(|error| {
        let word = error.span().and_then(|it| scope.sql.get(it.start as usize..it.end as usize));
        match word.is_some_and(|word| word.eq_ignore_ascii_case("DEFAULT")) {
            true => unchecked("DEFAULT is not checked for a table that the job has yet to make."),
            false => error,
        }
    })?;
    if given.evolves_schema {
        return Err(unchecked("The columns that schema evolution adds are not followed."));
    }
    if given.replace_matching.is_some() {
        return Err(unchecked("REPLACE USING and REPLACE ON are not checked."));
    }
    let mut fixed = vec![None; rules.fields.len()];
    for (column, _) in &given.partition {
        fixed[positions(&rules.fields, std::slice::from_ref(column))?[0]] = Some(Value::Null);
    }
    let conversion = Conversion {
        is_by_name: matches!(given.columns, InsertColumns::ByName),
        fills_fields: rules.takes_any_cast,
        takes_any_cast: rules.takes_any_cast,
        span: given.table.span,
    };
    let (fields, columns) = (&rules.fields, &given.columns);
    let (assignment, catalog) =
        (Assignment { fields, fixed: &fixed, columns, conversion }, scope.session.catalog());
    let resolver = Resolver::new(scope, &catalog);
    plan_inserted_rows(&rows.plan, &assignment, rules, &resolver, &mut rows.context).map(drop)
}

fn change_rows(scope: &Scope, rules: &TableRules, changes: &RowChanges) -> Result<()> {
    if changes.evolves_schema {
        return Err(unchecked("The columns that schema evolution adds are not followed."));
    }
    let row_ids = ["$file", "$position"].map(|name| Field::new(name, DataType::Long));
    let fields = rules.fields.iter().map(Field::plain).chain(row_ids).collect();
    let bound = BoundChanges {
        changes: changes.clone(),
        rows: Arc::new(BatchTable::new(fields, vec![])),
        rules: Arc::new(rules.clone()),
        may_lack_columns: false,
    };
    let (mut rows, catalog) = (scope.analyze_closed(&bound.into_query())?, scope.session.catalog());
    let (span, resolver) = (changes.table.span, Resolver::new(scope, &catalog));
    plan_changed_rows(&rows.plan, rules, span, &resolver, &mut rows.context).map(drop)
}
