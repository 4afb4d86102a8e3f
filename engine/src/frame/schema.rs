//! What a frame tells of its columns. Nothing here runs a query.

use std::fmt::Write;
use std::sync::Arc;

use firesteel_planner::unresolved::{Expression, ExpressionKind as Kind};
use firesteel_planner::{DeclaredColumn, Name, Nullability};
use firesteel_types::{DataType, Field, with_stack};

use super::Frame;
use crate::text::printable;
use crate::{Error, Result};

/// Some whole columns of a frame.
#[derive(Clone, Debug)]
pub enum Chosen {
    All,
    /// All that have this name. If none has, it is a path to one.
    Named(Arc<str>),
    Column(Expression),
}

impl Frame {
    pub fn fields(&self) -> &[Field] {
        &self.result_schema().fields
    }

    /// Each column with a reference to it, which holds even if another has the same name.
    pub fn typed_columns(&self) -> impl Iterator<Item = (&Field, Expression)> {
        self.fields().iter().zip(self.outline().columns())
    }

    /// For each column, whether it is one of `chosen`.
    pub fn choose(&self, chosen: &[Chosen]) -> Result<Vec<bool>> {
        let (fields, mut is_chosen) = (self.fields(), vec![false; self.fields().len()]);
        for choice in chosen {
            let found: Vec<_> = match choice {
                Chosen::All => (0..fields.len()).collect(),
                Chosen::Column(column) => vec![self.position_of(column)?],
                Chosen::Named(name) => {
                    let case = self.outline().name_case();
                    let named = (0..fields.len()).filter(|at| case.same(&fields[*at].name, name));
                    match Vec::from_iter(named) {
                        none if none.is_empty() => {
                            vec![self.position_of(&Expression::parse_column(name)?)?]
                        }
                        named => named,
                    }
                }
            };
            found.into_iter().for_each(|position| is_chosen[position] = true);
        }
        Ok(is_chosen)
    }

    fn position_of(&self, column: &Expression) -> Result<usize> {
        let outline = self.outline();
        let own = match (&column.kind, column.as_frame_column()) {
            (Kind::Column(name), _) => outline.column(name)?,
            (_, Some((place, _))) if place.frame != outline.frame() => {
                outline.column(&Name::new(Arc::clone(&place.name)))?
            }
            _ => column.clone(),
        };
        outline.columns().position(|it| it.as_frame_column() == own.as_frame_column()).ok_or_else(
            || {
                let message = format!("`{own}` is not a whole column of the frame.");
                Error::new("UNSUPPORTED_EXPR_FOR_OPERATOR", message)
            },
        )
    }
}

/// The columns and their parts, down to this many `levels`, as Spark's `printSchema` draws them.
pub fn schema_tree(columns: &[DeclaredColumn], levels: usize) -> String {
    let mut tree = Tree { text: "root\n".to_owned(), levels };
    for DeclaredColumn { field, nullability } in columns {
        tree.draw(0, &field.name, &field.data_type, Some("nullable"), nullability);
    }
    tree.text
}

struct Tree {
    text: String,
    levels: usize,
}

impl Tree {
    /// `flag` is the word for whether it may be NULL, which a map's key has not.
    fn draw(
        &mut self,
        level: usize,
        name: &str,
        of: &DataType,
        flag: Option<&str>,
        nullability: &Nullability,
    ) {
        let (type_name, parts) = match of {
            DataType::Byte => ("byte".into(), vec![]),
            DataType::Short => ("short".into(), vec![]),
            DataType::Int => ("integer".into(), vec![]),
            DataType::Long => ("long".into(), vec![]),
            DataType::Array(element) => {
                ("array".into(), vec![("element", &**element, Some("containsNull"))])
            }
            DataType::Map(key, value) => (
                "map".into(),
                vec![("key", &**key, None), ("value", value, Some("valueContainsNull"))],
            ),
            DataType::Struct(fields) => {
                let fields = fields.iter().map(|it| (&*it.name, &it.data_type, Some("nullable")));
                ("struct".into(), fields.collect())
            }
            other => (other.to_string(), vec![]),
        };
        let note = flag.map(|flag| format!(" ({flag} = {})", !nullability.is_never_null));
        let (indent, name, note) =
            (" |   ".repeat(level), printable(name), note.unwrap_or_default());
        writeln!(self.text, "{indent} |-- {name}: {type_name}{note}").ok();
        if level + 1 < self.levels {
            for (at, (name, of, flag)) in parts.into_iter().enumerate() {
                with_stack(|| self.draw(level + 1, name, of, flag, &nullability.part(at)));
            }
        }
    }
}
