//! The steps that change a frame's columns.

use std::collections::HashSet;
use std::sync::Arc;

use firesteel_planner::unresolved::{Expression, Passing, Relation, Step, Unpivot};

use super::{Chosen, Frame};
use crate::{Error, Result};

impl Frame {
    pub fn select(&self, items: Vec<Expression>) -> Result<Self> {
        self.operator(self.select_of(items), Passing::Rows)
    }

    /// Each of `items` has an alias, and replaces the column of that name or else comes last.
    pub fn with_columns(&self, items: Vec<Expression>) -> Result<Self> {
        let mut seen = HashSet::new();
        let mut names = items.iter().filter_map(Expression::alias);
        if let Some(name) = names.find(|name| !seen.insert(self.outline().name_case().key(name))) {
            let message = format!("Two columns have the name `{name}`.");
            return Err(
                Error::new("COLUMN_ALREADY_EXISTS", message).with_name("columnName", [name])
            );
        }
        self.derive(Step::WithColumns(self.select_of(items).into()))
    }

    /// Renames with each pair of an old and a new name in turn.
    pub fn renamed(&self, names: Vec<(Arc<str>, Arc<str>)>) -> Result<Self> {
        self.derive(Step::Rename { names, input: self.input() })
    }

    /// Gives all columns new names, in order.
    pub fn with_names(&self, columns: Vec<Arc<str>>) -> Result<Self> {
        let (given, wanted) = (columns.len(), self.fields().len());
        if given != wanted {
            let message = format!("There are {given} names for {wanted} columns.");
            return Err(Error::new("ASSIGNMENT_ARITY_MISMATCH", message));
        }
        self.operator(Relation::Alias { name: None, columns, input: self.input() }, Passing::Rows)
    }

    /// Those that the frame does not have are ignored.
    pub fn without(&self, names: Vec<Arc<str>>, columns: Vec<Expression>) -> Result<Self> {
        self.derive(Step::Drop { names, columns, input: self.input() })
    }

    pub fn aliased(&self, name: &str) -> Result<Self> {
        let (name, input) = (Some(name.into()), self.input());
        self.operator(Relation::Alias { name, columns: vec![], input }, Passing::Columns)
    }

    /// Without `values`, all columns but the `ids` become rows.
    pub fn unpivot(
        &self,
        ids: Vec<Expression>,
        values: Option<Vec<Expression>>,
        variable: &str,
        value: &str,
    ) -> Result<Self> {
        let values = match values {
            Some(values) => values,
            None => {
                let whole = ids.iter().filter(|id| id.is_column()).cloned().map(Chosen::Column);
                let columns = self.outline().columns().zip(self.choose(&Vec::from_iter(whole))?);
                columns.filter(|(_, is_id)| !is_id).map(|(column, _)| column).collect()
            }
        };
        if values.is_empty() {
            let message = "There is no column to turn into rows.";
            return Err(Error::new("UNPIVOT_REQUIRES_VALUE_COLUMNS", message));
        }
        let (mut items, mut groups) = (ids, vec![]);
        for (position, column) in values.iter().enumerate() {
            let held = format!("value${position}");
            groups.push((vec![Expression::column(&held)], Some(column.column_name())));
            items.push(column.named(&held));
        }
        let chosen = self.select(items)?;
        let unpivot = Unpivot {
            include_nulls: true,
            value_columns: vec![value.into()],
            name_column: variable.into(),
            groups,
            input: chosen.input(),
        };
        chosen.operator(Relation::Unpivot(Box::new(unpivot)), Passing::Columns)
    }
}
