//! `ALTER TABLE ... REPLACE COLUMNS`, as the changes to single columns that it stands for.

use firesteel_types::{ColumnPosition, DataType, Field, NameCase, TableChange, with_stack};

use crate::{Error, Result};

/// In Iceberg all columns are new ones, even under an old name, so the old rows have NULL in them.
pub fn for_iceberg(old: &[Field], new: &[Field]) -> Vec<TableChange> {
    // A table never lacks all columns, even between two changes.
    let placeholder = Field::new("firesteel placeholder", DataType::Int);
    let mut changes = vec![add_column(&[], &placeholder, None)];
    changes.extend(old.iter().map(|field| drop_column(&[], field)));
    changes.extend(new.iter().map(|field| add_column(&[], field, None)));
    changes.push(drop_column(&[], &placeholder));
    changes
}

/// In Delta a column or a field of an old name keeps its values, and so must keep its type.
pub fn for_delta(old: &[Field], new: &[Field]) -> Result<Vec<TableChange>> {
    let mut changes = Vec::new();
    replace_fields(&[], old, new, &mut changes)?;
    let adds = changes.iter().any(|it| matches!(it, TableChange::AddColumn { .. }));
    let drops = changes.iter().any(|it| matches!(it, TableChange::DropColumn { .. }));
    if adds && drops {
        return Err(refusal("both adding and dropping columns might be meant as a renaming"));
    }
    Ok(changes)
}

fn replace_fields(
    parent: &[String],
    old: &[Field],
    new: &[Field],
    changes: &mut Vec<TableChange>,
) -> Result<()> {
    let is_same = |a: &Field, b: &Field| NameCase::Ignored.same(&a.name, &b.name);
    let mut position = ColumnPosition::First;
    for field in new {
        let place = std::mem::replace(&mut position, ColumnPosition::After(field.name.to_string()));
        let Some(known) = old.iter().find(|known| is_same(known, field)) else {
            changes.push(add_column(parent, field, Some(place)));
            continue;
        };
        let column = path(parent, &field.name);
        changes.push(TableChange::MoveColumn { column: column.clone(), position: place });
        if field.nullable != known.nullable {
            changes.push(TableChange::SetNullable {
                column: column.clone(),
                nullable: field.nullable,
            });
        }
        if let Some(comment) = field.comment() {
            changes.push(TableChange::SetColumnComment {
                column: column.clone(),
                comment: comment.into(),
            });
        }
        with_stack(|| replace_type(&column, &known.data_type, &field.data_type, changes))?;
    }
    let gone = old.iter().filter(|known| !new.iter().any(|field| is_same(known, field)));
    changes.extend(gone.map(|field| drop_column(parent, field)));
    Ok(())
}

fn replace_type(
    column: &[String],
    old: &DataType,
    new: &DataType,
    changes: &mut Vec<TableChange>,
) -> Result<()> {
    match (old, new) {
        (DataType::Struct(old), DataType::Struct(new)) => replace_fields(column, old, new, changes),
        (DataType::Array(old), DataType::Array(new)) => {
            replace_type(&path(column, "element"), old, new, changes)
        }
        (DataType::Map(old_key, old_value), DataType::Map(key, value)) => {
            replace_type(&path(column, "key"), old_key, key, changes)?;
            replace_type(&path(column, "value"), old_value, value, changes)
        }
        _ if old == new => Ok(()),
        _ => Err(refusal(&format!(
            "`{}` would change from {} to {}",
            column.join("."),
            old.quoted(),
            new.quoted()
        ))),
    }
}

fn path(parent: &[String], name: &str) -> Vec<String> {
    [parent, &[name.to_owned()]].concat()
}

fn add_column(parent: &[String], field: &Field, position: Option<ColumnPosition>) -> TableChange {
    TableChange::AddColumn { parent: parent.to_vec(), field: field.clone(), position }
}

fn drop_column(parent: &[String], field: &Field) -> TableChange {
    TableChange::DropColumn { column: path(parent, &field.name), if_exists: false }
}

fn refusal(cause: &str) -> Error {
    let message = format!("The columns of the Delta table cannot be replaced: {cause}.");
    Error::new("DELTA_UNSUPPORTED_ALTER_TABLE_REPLACE_COL_OP", message)
}
