//! Dropping, filling and replacing missing values.

use firesteel_planner::unresolved::{ExpressionKind as Kind, Passing};
use firesteel_types::{DataType, Field};

use super::DataFrame;
use crate::column::{Argument, values};
use crate::functions::{array, array_compact, coalesce, lit, nanvl, size, when};
use crate::{Column, Error, IntoColumns, Literal, Result};

/// What can be done about a frame's missing values, which are NULL and NaN.
///
/// ```
/// let session = firesteel::Session::new()?;
/// let people = session.sql("VALUES ('Ada', 36), ('Bo', NULL), (NULL, 9)")?.to_df(["name", "age"])?;
/// assert_eq!(people.na().drop()?.count()?, 1);
/// assert_eq!(people.na().subset("age").drop()?.count()?, 2);
/// assert_eq!(people.na().fill("?")?.filter("name = '?'")?.count()?, 1);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct NaFunctions {
    frame: DataFrame,
    subset: Vec<Argument>,
}

/// # Missing values
impl DataFrame {
    /// Begins to drop, fill or replace missing values.
    #[doc(alias = "dropna", alias = "fillna")]
    pub fn na(&self) -> NaFunctions {
        NaFunctions { frame: self.clone(), subset: "*".into_arguments() }
    }
}

impl NaFunctions {
    /// Looks only at these columns, where it would look at all.
    pub fn subset(self, columns: impl IntoColumns) -> Self {
        Self { subset: columns.into_arguments(), ..self }
    }

    /// Without the rows in which any value is missing.
    pub fn drop(&self) -> Result<DataFrame> {
        self.frame.filter(self.presence()?.into_iter().fold(lit(true), Column::and))
    }

    /// Without the rows in which all values are missing.
    pub fn drop_all(&self) -> Result<DataFrame> {
        self.frame.filter(self.presence()?.into_iter().fold(lit(false), Column::or))
    }

    /// Without the rows that have fewer than `present` values.
    #[doc(alias = "thresh")]
    pub fn drop_below(&self, present: usize) -> Result<DataFrame> {
        let marks: Vec<_> = self.presence()?.into_iter().map(|test| when(test, true)).collect();
        self.frame.filter(size(array_compact(array(marks))).ge(present))
    }

    fn presence(&self) -> Result<Vec<Column>> {
        let columns = self.frame.typed_columns().zip(self.frame.choose(&self.subset)?);
        let test = |((field, column), _)| null_for_nan(field, column).is_not_null();
        Ok(columns.filter(|(_, is_chosen)| *is_chosen).map(test).collect())
    }

    /// Puts `value` in place of the missing values in the columns of its kind: a number is cast to
    /// the type of each numeric column, and any other value goes in the columns that have its type.
    pub fn fill(&self, value: impl Into<Literal>) -> Result<DataFrame> {
        let value = value.into();
        if *value.data_type() == DataType::Null {
            return Err(Error::new("INVALID_PARAMETER_VALUE.NULL", "NULL cannot fill anything."));
        }
        self.rewrite(|field, column| {
            let fill = || lit(value.clone()).cast_to(&field.data_type);
            is_of_kind(&value, field).then(|| coalesce([null_for_nan(field, column), fill()]))
        })
    }

    /// Puts the second value of each pair in place of the first, in the columns of its kind as for
    /// [`fill`](Self::fill). The second may be NULL.
    pub fn replace(
        &self,
        pairs: impl IntoIterator<Item = (impl Into<Literal>, impl Into<Literal>)>,
    ) -> Result<DataFrame> {
        let pairs: Vec<(Literal, Literal)> =
            pairs.into_iter().map(|(old, new)| (old.into(), new.into())).collect();
        self.rewrite(|field, column| {
            let mut branches = vec![];
            for (old, new) in pairs.iter().filter(|(old, _)| is_of_kind(old, field)) {
                let (old, to) = (lit(old.clone()), &field.data_type);
                // As a double, 0.1 is not the float that was written as 0.1.
                let old = if to.is_floating() { old.cast_to(to) } else { old };
                branches.extend([column.clone().eq(old), lit(new.clone()).cast_to(to)]);
            }
            let case = Kind::Case { has_operand: false };
            (!branches.is_empty()).then(|| Column::node(case, branches.into_iter().chain([column])))
        })
    }

    fn rewrite(&self, change: impl Fn(&Field, Column) -> Option<Column>) -> Result<DataFrame> {
        let columns = self.frame.typed_columns().zip(self.frame.choose(&self.subset)?);
        let items = columns.map(|((field, column), is_chosen)| {
            let changed = is_chosen.then(|| change(field, column.clone())).flatten();
            changed.map_or(column, |changed| changed.alias(&field.name))
        });
        self.frame.selecting(self.frame.select_of(values(items)?), Passing::Positions)
    }
}

fn is_of_kind(value: &Literal, field: &Field) -> bool {
    let (given, wanted) = (value.data_type(), &field.data_type);
    given == wanted || given.is_numeric() && wanted.is_numeric()
}

fn null_for_nan(field: &Field, column: Column) -> Column {
    match field.data_type.is_floating() {
        true => nanvl(column, lit(Literal::NULL).cast_to(&field.data_type)),
        false => column,
    }
}
