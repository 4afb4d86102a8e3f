//! The steps that SQL has no operator for, as chains of those that it has.

use std::collections::VecDeque;
use std::sync::Arc;

use firesteel_engine::frame::{Chosen, Frame};
use firesteel_planner::unresolved::{
    Expression, ExpressionKind as Kind, FrameExpression, Ordering,
};
use firesteel_planner::{DeclaredColumn, Nullability};
use firesteel_types::settings::TRANSPOSE_MAX_VALUES;
use firesteel_types::{
    Batch, ColumnBuilder, DataType, Error, Field, Repr, Result, Sequence, with_stack,
};

use super::sources::rows_of;

/// `DataFrame.to`: the columns of `schema`, found by name and cast.
pub fn to_schema(frame: &Frame, schema: &[DeclaredColumn]) -> Result<Frame> {
    let fields = Vec::from_iter(schema.iter().map(|column| column.field.clone()));
    let (own, case) = (frame.outline().declared_columns(), frame.outline().name_case());
    for DeclaredColumn { field, nullability } in schema {
        let found = own.iter().find(|it| case.same(&it.field.name, &field.name));
        if nullability.is_never_null && !found.is_some_and(|it| it.nullability.is_never_null) {
            let message =
                format!("The column `{}` may be NULL, which the schema forbids.", field.name);
            return Err(
                Error::new("NULLABLE_COLUMN_OR_FIELD", message).with_name("name", [&field.name])
            );
        }
        if let Some(found) =
            found.filter(|it| !is_assignable(&it.field.data_type, &field.data_type))
        {
            let (from, to) = (found.field.data_type.quoted(), field.data_type.quoted());
            let message =
                format!("The column `{}` is {from}, which cannot become {to}.", field.name);
            return Err(Error::new("INVALID_COLUMN_OR_FIELD_DATA_TYPE", message));
        }
    }
    let laid_out = frame.laid_out(&fields)?;
    let item = |((own, column), field): ((&Field, Expression), &Field)| {
        let mut value = if own.data_type == field.data_type {
            column
        } else {
            column.cast(&field.data_type.value_type())
        };
        if !field.metadata.is_empty() {
            value = Expression::node(
                Kind::Frame(Arc::new(FrameExpression::WithMetadata(field.metadata.clone()))),
                [value],
            );
        }
        value.named(&field.name)
    };
    laid_out.select(laid_out.typed_columns().zip(&fields).map(item).collect())
}

/// Text is never parsed on the way into a column. A cast refuses the other mismatches.
fn is_assignable(from: &DataType, to: &DataType) -> bool {
    with_stack(|| match (from, to) {
        (DataType::Array(from), DataType::Array(to)) => is_assignable(from, to),
        (DataType::Struct(from), DataType::Struct(to)) => to.iter().all(|to| {
            let namesakes = from.iter().filter(|from| from.name.eq_ignore_ascii_case(&to.name));
            namesakes.map(|from| &from.data_type).all(|from| is_assignable(from, &to.data_type))
        }),
        _ => !from.is_string() || to.is_string(),
    })
}

pub fn tail(frame: &Frame, rows: i32) -> Result<Frame> {
    let wanted = usize::try_from(rows).map_err(|_| {
        Error::new(
            "INVALID_LIMIT_LIKE_EXPRESSION.IS_NEGATIVE",
            format!("A frame has no last {rows} rows."),
        )
    })?;
    let (mut last, mut held) = (VecDeque::<Batch>::new(), 0);
    for batch in frame.stream()?.batches() {
        held += last.push_back_mut(batch?).rows;
        while held > wanted
            && let Some(first) = last.pop_front()
        {
            let surplus = first.rows.min(held - wanted);
            held -= surplus;
            if surplus < first.rows {
                last.push_front(first.slice(surplus, first.rows - surplus));
            }
        }
    }
    rows_of(frame.session(), frame.outline().declared_columns(), last.into())
}

/// The values of the index, or else of the first column, become the names of columns.
pub fn transpose(frame: &Frame, mut index: Vec<Expression>) -> Result<Frame> {
    index.extend(frame.outline().columns().take(usize::from(index.is_empty())));
    let chosen = frame.select(index.clone())?;
    let (index, is_index) = match (&index[..], chosen.fields()) {
        ([index], [field]) if !field.data_type.is_nested() => {
            (index.clone(), frame.choose(&[Chosen::Column(index.clone())])?)
        }
        _ => {
            return Err(Error::new(
                "TRANSPOSE_INVALID_INDEX_COLUMN",
                "The index is one column, which is not nested.",
            ));
        }
    };
    let others = frame.typed_columns().zip(is_index).filter(|(_, is_index)| !is_index);
    let (names, others): (Vec<_>, Vec<_>) =
        others.map(|((field, column), _)| (&*field.name, column)).unzip();
    let cells = frame
        .filter(index.clone().not_null_test())?
        .sort(vec![Ordering::ascending(index.clone())], true)?
        .select(vec![index.cast(&DataType::String), Expression::call("array", others)])
        .map_err(|_| {
            Error::new(
                "TRANSPOSE_NO_LEAST_COMMON_TYPE",
                "The columns beside the index have no common type.",
            )
        })?;
    let most = frame.session().scope("").settings.get(TRANSPOSE_MAX_VALUES).max(0) as usize;
    let rows = cells.first_rows(most + 1)?;
    if rows.len() > most {
        let message = format!(
            "There are more than {most} rows. If that is meant, raise {}.",
            TRANSPOSE_MAX_VALUES.key()
        );
        return Err(Error::new("TRANSPOSE_EXCEED_ROW_LIMIT", message));
    }
    let cell = cells.fields()[1].data_type.item_type(0);
    let mut declared = vec![DeclaredColumn {
        field: Field::new("key", DataType::String),
        nullability: Nullability::new(true, []),
    }];
    let mut columns =
        vec![ColumnBuilder::collect(Repr::Bytes, names.iter().map(|name| (*name).into()))?];
    for row in &rows {
        declared.push(Field::new(row[0].datum().as_str()?, cell.clone()).into());
        columns.push(ColumnBuilder::collect(
            cell.repr(),
            Sequence::new(row[1].datum().as_bytes()).iter(cell.repr()),
        )?);
    }
    rows_of(frame.session(), declared, vec![Batch { columns, rows: names.len() }])
}
