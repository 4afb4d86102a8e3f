//! `INSERT`, and saving a frame at a path.

use std::collections::HashSet;

use firesteel_lakehouse::{AsOf, Definition, Operation};
use firesteel_planner::unresolved::{
    Expression, ExpressionKind, Insert, InsertColumns, RowChanges,
};
use firesteel_planner::{
    Assignment, Conversion, Query, RowCheck, TableDefinition, parse_expression,
};
use firesteel_sources::catalog::location;
use firesteel_types::settings::{
    DELTA_AUTO_MERGE, DELTA_REPLACE_WHERE_CHECK, ICEBERG_MERGE_SCHEMA, PARTITION_OVERWRITE_MODE,
};
use firesteel_types::{
    ColumnRule, CompareOp, Existing, NameCase, PartitionTerm, Predicate, Transform, Value,
};

use super::Target;
use super::create::{definition_of, make_table};
use super::write::LakeWrite;
use crate::catalog::lake::Lake;
use crate::catalog::lake_reader::value_of_text;
use crate::commands::Output;
use crate::commands::defaults::with_default_values;
use crate::commands::write::Execution;
use crate::field_names::{positions, require_distinct_names};
use crate::planning::{Analysis, Scope};
use crate::{Error, Result};

/// The old rows that an insert replaces.
enum Replaced {
    Nothing,
    Everything,
    Matching(Expression),
    /// Those that this deletes, as matches of the new rows.
    MatchesOfSource(Box<RowChanges>),
    /// Those of the partitions that get rows.
    Partitions,
}

pub fn insert(
    scope: &Scope,
    target: &Target,
    statement: &Insert,
    query: &Query,
    execution: Execution,
) -> Result<Output> {
    let write = LakeWrite::begin(scope, target, Operation::Append, execution)?;
    let rows = scope.analyze_closed(&write.with_defaults(statement, query)?)?;
    let Some(matching) = &statement.replace_matching else {
        return write.insert(statement, rows, None);
    };
    let (rows, deletion) = write.with_deletion_of_matches(statement, matching, rows)?;
    write.insert(statement, rows, Some(deletion))
}

/// `layout` is what the frame's writer says of the table, which need not exist.
pub fn save(
    scope: &Scope,
    target: &Target,
    layout: TableDefinition,
    rows: Analysis,
    existing: Existing,
    execution: Execution,
) -> Result<Output> {
    let options = firesteel_sources::Options::new(&target.options, &scope.settings);
    let found = scope.on_engine_threads(|| target.lake.version(&AsOf::Latest))?;
    let replaces_columns =
        existing == Existing::Replace && options.flag("overwriteSchema")? == Some(true);
    if replaces_columns
        && (options.get("replaceWhere").is_some()
            || found.is_some()
                && overwrites_dynamically(&options)?
                && !layout.partitioned_by.is_empty())
    {
        let message = "The option overwriteSchema replaces all rows, so it does not go with \
                       replaceWhere or a dynamic overwrite.";
        return Err(Error::new("INVALID_OPTIONS", message));
    }
    let Some(version) = found.filter(|_| !replaces_columns) else {
        let folder = target.lake.describe();
        if existing != Existing::Replace
            && target.key.is_none()
            && location::has_data(&folder, &options)?
        {
            let message = format!(
                "The folder {folder} has files and no table. Only the mode overwrite makes one there."
            );
            return Err(Error::new("LOCATION_ALREADY_EXISTS", message));
        }
        let definition = definition_of(target, layout, rows.declared_fields.clone())?;
        let definition = with_old_properties(scope, target, definition)?;
        return make_table(scope, target, &definition, replaces_columns, Some(rows), execution);
    };
    match existing {
        Existing::Keep => return execution.idle(),
        Existing::Fail => {
            let message = format!(
                "A table is at {}. Choose the mode overwrite or append.",
                target.lake.describe()
            );
            let is_delta = matches!(target.lake, Lake::Delta(_));
            return Err(Error::new(
                if is_delta { "DELTA_PATH_EXISTS" } else { "TABLE_OR_VIEW_ALREADY_EXISTS" },
                message,
            ));
        }
        Existing::Append | Existing::Replace => {}
    }
    require_same_partitioning(&layout.partitioned_by, &version.definition())?;
    let plain =
        Insert::plain(target.name.clone(), existing == Existing::Replace, InsertColumns::ByName);
    let write = LakeWrite::begin(scope, target, Operation::Append, execution)?;
    write.insert(&Insert { keeps_types: true, ..plain }, rows, None)
}

/// A table whose columns a frame replaces stays the same table otherwise.
fn with_old_properties(scope: &Scope, target: &Target, mut new: Definition) -> Result<Definition> {
    if let Some(old) = scope.on_engine_threads(|| target.lake.version(&AsOf::Latest))? {
        let Definition { mut properties, comment, constraints, .. } = old.definition();
        properties.append(&mut new.properties);
        new = Definition { properties, comment, constraints, ..new };
    }
    Ok(new)
}

fn require_same_partitioning(given: &[PartitionTerm], table: &Definition) -> Result<()> {
    let text =
        |terms: &[PartitionTerm]| Vec::from_iter(terms.iter().map(ToString::to_string)).join(", ");
    let (given, own) = (text(given), text(&table.partitioned_by));
    if given.is_empty() || given.to_lowercase() == own.to_lowercase() {
        return Ok(());
    }
    let message = format!("The table is partitioned by ({own}), and not by ({given}).");
    Err(Error::new("INCOMPATIBLE_DATA_FOR_TABLE", message))
}

fn overwrites_dynamically(options: &firesteel_sources::Options) -> Result<bool> {
    let name = options.first_given(&["partitionOverwriteMode", "overwrite-mode"]);
    Ok(options.or_setting(name, PARTITION_OVERWRITE_MODE)? == "DYNAMIC")
}

impl LakeWrite<'_> {
    fn insert(
        mut self,
        statement: &Insert,
        rows: Analysis,
        deletion: Option<RowChanges>,
    ) -> Result<Output> {
        let is_by_name = matches!(statement.columns, InsertColumns::ByName);
        if is_by_name {
            require_distinct_names(&rows.declared_fields, NameCase::Ignored)?;
        }
        let evolves = statement.evolves_schema || self.merges_schema()?;
        if evolves {
            self.evolve(&self.named_like_table(statement, &rows))?;
        }
        if statement.keeps_types && is_by_name && self.is_delta() {
            self.require_same_types(&rows.declared_fields)?;
        }
        let fixed = self.fixed_values(statement)?;
        let replaced = self.replaced(statement, &fixed, deletion)?;
        let mut rules = self.rules()?;
        if let Replaced::Matching(condition) = &replaced
            && self.is_delta()
            && statement.partition.is_empty()
            && self.scope.settings.get(DELTA_REPLACE_WHERE_CHECK)
        {
            let description = format!("The condition {condition} of the replaced rows");
            let error_class = "DELTA_REPLACE_WHERE_MISMATCH";
            rules.checks.push(RowCheck { condition: condition.clone(), error_class, description });
        }
        let conversion = Conversion {
            is_by_name,
            fills_fields: evolves || self.is_delta(),
            takes_any_cast: rules.takes_any_cast,
            span: self.target.name.span,
        };
        let columns = &statement.columns;
        let assignment = Assignment { fields: &rules.fields, fixed: &fixed, columns, conversion };
        let rows = self.assigned(rows, &assignment, &rules)?;
        self.add_rows(rows)?;
        if self.writes() {
            self.remove(replaced)?;
        }
        self.commit()
    }

    /// Whether the options or the settings ask for schema evolution.
    pub fn merges_schema(&self) -> Result<bool> {
        let options = self.options();
        let setting = if self.is_delta() { DELTA_AUTO_MERGE } else { ICEBERG_MERGE_SCHEMA };
        options.or_setting(options.first_given(&["mergeSchema", "merge-schema"]), setting)
    }

    /// The columns of `rows` under the names that they will have in the table.
    fn named_like_table(&self, statement: &Insert, rows: &Analysis) -> Vec<firesteel_types::Field> {
        let mut given = rows.declared_fields.clone();
        match &statement.columns {
            InsertColumns::ByName => {}
            InsertColumns::Listed(names) => {
                given
                    .iter_mut()
                    .zip(names)
                    .for_each(|(field, name)| field.name = name.as_str().into());
            }
            // By position, the names within the table's columns mean nothing, so only those after them count.
            InsertColumns::InOrder => {
                let open = self.fields().len().saturating_sub(statement.partition.len());
                given.drain(..open.min(given.len()));
            }
        }
        given
    }

    /// `query`, with the default of its column for each value that is just `DEFAULT`.
    fn with_defaults(&self, statement: &Insert, query: &Query) -> Result<Query> {
        with_default_values(query, &|position, written| {
            let (rules, fixed) = (self.rules()?, self.fixed_values(statement)?);
            let target = match &statement.columns {
                InsertColumns::InOrder => {
                    (0..fixed.len()).filter(|at| fixed[*at].is_none()).nth(position)
                }
                InsertColumns::Listed(names) => {
                    positions(&rules.fields, names)?.get(position).copied()
                }
                InsertColumns::ByName => {
                    let Some(alias) = written.alias() else { return Ok(written.clone()) };
                    positions(&rules.fields, &[alias.to_string()])?.pop()
                }
            };
            // A value that has no column is refused later.
            let Some(at) = target else { return Ok(Expression::null()) };
            let value = match &rules.rules[at] {
                None => Expression::null(),
                Some(ColumnRule::Default(sql)) => parse_expression(sql)?,
                Some(_) => {
                    let feature = "DEFAULT for a generated column, which can be left out instead,";
                    return Err(Error::not_implemented(feature).at(written.span));
                }
            };
            let value = value.cast(&rules.fields[at].data_type.plain());
            Ok(written.alias().map_or(value.clone(), |alias| value.named(alias)))
        })
    }

    /// For each column, the value that the `PARTITION` clause gives it.
    fn fixed_values(&self, statement: &Insert) -> Result<Vec<Option<Value>>> {
        if statement.if_not_exists {
            let message = "A Delta or Iceberg table takes no IF NOT EXISTS for a partition.";
            return Err(Error::new(
                "UNSUPPORTED_FEATURE.INSERT_PARTITION_SPEC_IF_NOT_EXISTS",
                message,
            ));
        }
        let (fields, partitioned_by) = (self.fields(), self.draft.definition().partitioned_by);
        let position = |name: &String| {
            let at = positions(fields, std::slice::from_ref(name))?[0];
            match partitioned_by.contains(&PartitionTerm::identity(&fields[at].name)) {
                true => Ok(at),
                false => Err(Error::new(
                    "NON_PARTITION_COLUMN",
                    format!("`{name}` is no partition column of the table."),
                )),
            }
        };
        statement.dynamic_partition.iter().try_for_each(|name| position(name).map(drop))?;
        let mut fixed = vec![None; fields.len()];
        for (name, text) in &statement.partition {
            let at = position(name)?;
            let parse =
                |text| value_of_text(text, &fields[at].data_type.plain(), &self.scope.settings);
            fixed[at] = Some(text.as_deref().map_or(Ok(Value::Null), parse)?);
        }
        Ok(fixed)
    }

    /// It also settles what the commit is called.
    fn replaced(
        &mut self,
        statement: &Insert,
        fixed: &[Option<Value>],
        deletion: Option<RowChanges>,
    ) -> Result<Replaced> {
        if !statement.overwrite {
            return Ok(Replaced::Nothing);
        }
        let options = self.options();
        let of_option = options.get("replaceWhere").map(parse_expression).transpose();
        let of_option = of_option
            .map_err(|cause| cause.unplaced().noting("The option replaceWhere has it."))?;
        let equalities =
            Vec::from_iter(self.fields().iter().zip(fixed).filter_map(|(field, value)| {
                let value = Expression::literal(value.as_ref()?.datum(), field.data_type.plain());
                Some(Expression::node(
                    ExpressionKind::NullSafeEq,
                    [Expression::column(&field.name), value],
                ))
            }));
        let is_partitioned = !self.draft.layout()?.partition_fields.is_empty();
        let is_whole_partition = equalities.len() == self.draft.definition().partitioned_by.len();
        if deletion.is_some() && of_option.is_some() {
            let message = "The option replaceWhere does not go with REPLACE USING or REPLACE ON.";
            return Err(Error::new("INVALID_OPTIONS", message));
        }
        let replaced = match statement.replace_where.clone().or(of_option) {
            _ if let Some(deletion) = deletion => Replaced::MatchesOfSource(deletion.into()),
            Some(condition)
                if matches!(condition.kind, ExpressionKind::Literal(Value::Int(1), _)) =>
            {
                Replaced::Everything
            }
            Some(condition) => Replaced::Matching(condition),
            // As in Spark, a clause with a value for each partition column always names what goes.
            None if is_partitioned && !is_whole_partition && overwrites_dynamically(&options)? => {
                Replaced::Partitions
            }
            None if equalities.is_empty() => Replaced::Everything,
            None => Replaced::Matching(Expression::all(equalities)),
        };
        let condition = match &replaced {
            Replaced::Matching(condition) => Some(condition.to_string()),
            Replaced::MatchesOfSource(deletion) => {
                deletion.condition.as_ref().map(ToString::to_string)
            }
            _ => None,
        };
        let is_dynamic = matches!(replaced, Replaced::Partitions);
        self.change.operation = Operation::Overwrite { condition, is_dynamic };
        self.draft.require_allowed(&self.change.operation)?;
        Ok(replaced)
    }

    fn remove(&mut self, replaced: Replaced) -> Result<()> {
        match replaced {
            Replaced::Nothing => {}
            Replaced::Everything => self.remove_all_files()?,
            Replaced::Matching(condition) => {
                let table = self.target.name.clone();
                self.delete(RowChanges::deleting(table, Some(condition)))?;
            }
            Replaced::MatchesOfSource(deletion) => self.delete(*deletion)?,
            Replaced::Partitions => self.remove_written_partitions()?,
        }
        Ok(())
    }

    fn delete(&mut self, deletion: RowChanges) -> Result<()> {
        let counts = self.change_rows(deletion, false)?;
        self.change.metrics.push(("numDeletedRows", counts.deleted));
        Ok(())
    }

    pub fn remove_all_files(&mut self) -> Result<()> {
        self.change.removed = self.base_files()?;
        self.change.reads.filters.push(Vec::new());
        Ok(())
    }

    fn remove_written_partitions(&mut self) -> Result<()> {
        let (layout, mut files) = (self.draft.layout()?, self.base_files()?);
        let written: HashSet<_> =
            self.change.added.iter().map(|file| &file.partition_values).collect();
        files.retain(|file| {
            file.partition.scheme == layout.scheme && written.contains(&file.partition.values)
        });
        for values in written {
            let columns = layout.partition_fields.iter().zip(values);
            let columns = columns.filter(|(field, _)| {
                field.transform == Transform::Identity && field.source.len() == 1
            });
            let tests = columns.map(|(field, value)| match value {
                Value::Null => Predicate::IsNull { column: field.source[0] },
                _ => Predicate::Compare {
                    column: field.source[0],
                    op: CompareOp::Eq,
                    value: value.clone(),
                },
            });
            self.change.reads.filters.push(tests.collect());
        }
        self.change.removed = files;
        Ok(())
    }
}
