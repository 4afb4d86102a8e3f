//! Stars, and the columns and fields that their `EXCEPT` leaves out.

use std::sync::Arc;

use firesteel_plan::Expr;
use firesteel_types::{DataType, Error, Field, NameCase, Result, Value};

use super::Analyzer;
use super::names::{Level, field_position, unresolved_column};
use crate::evaluate;
use crate::unresolved::{Name, Star, joined};

impl Analyzer<'_> {
    /// The columns or fields that a star stands for, with their names.
    pub(super) fn expand_star(&mut self, star: &Star) -> Result<Vec<(Arc<str>, Expr)>> {
        let mut columns = match &star.qualifier {
            None => {
                let Level { scope, time_window, .. } = self.level();
                let columns = scope.visible().map(|of| (of.name.clone(), of.expr()));
                columns.filter(|(_, value)| Some(value) != time_window.as_ref()).collect()
            }
            Some(qualifier) => self.expand_qualifier(qualifier)?,
        };
        if let Some(pattern) = &star.pattern {
            return self.matching(columns, pattern);
        }
        let mut excluded = vec![vec![]; if star.except.is_empty() { 0 } else { columns.len() }];
        for name in &star.except {
            let (position, path) = self.excluded_column(name, &columns)?;
            excluded[position].push(path);
        }
        if !star.except.is_empty() {
            columns = self.without(columns, excluded)?;
        }
        Ok(columns)
    }

    fn matching(
        &mut self,
        columns: Vec<(Arc<str>, Expr)>,
        pattern: &str,
    ) -> Result<Vec<(Arc<str>, Expr)>> {
        let text = |text: &str| Expr::literal(Value::new(text), DataType::String);
        let flags = if self.name_case() == NameCase::Ignored { "(?i)" } else { "" };
        let (pattern, mut kept) = (text(&format!("{flags}^(?:{pattern})$")), vec![]);
        for (name, value) in columns {
            let test = self.call("rlike", vec![text(&name), pattern.clone()], self.mode())?;
            if evaluate::constant(&test, &self.context.environment)? == Value::new(true) {
                kept.push((name, value));
            }
        }
        Ok(kept)
    }

    fn expand_qualifier(&mut self, qualifier: &Name) -> Result<Vec<(Arc<str>, Expr)>> {
        for level in self.visible_levels() {
            let columns = level.scope.columns.iter().filter(|of| !of.is_metadata);
            let mut columns: Vec<_> =
                columns.filter(|of| of.has_qualifier(&qualifier.parts, level.name_case)).collect();
            columns.sort_by_key(|column| !column.hidden);
            if !columns.is_empty() {
                return Ok(columns.iter().map(|of| (of.name.clone(), of.expr())).collect());
            }
        }
        let Some(value) = self.find_column(&qualifier.parts)? else {
            let message = format!("There is no table or struct `{qualifier}` to expand.");
            return Err(Error::new("CANNOT_RESOLVE_STAR_EXPAND", message));
        };
        self.fields_of(&value)
    }

    fn fields_of(&mut self, value: &Expr) -> Result<Vec<(Arc<str>, Expr)>> {
        let DataType::Struct(fields) = &value.data_type else {
            let message = format!("Only a struct has fields, not {}.", value.data_type.quoted());
            return Err(Error::new("INVALID_USAGE_OF_STAR_OR_REGEX", message));
        };
        let field = |(at, field): (usize, &Field)| {
            Ok((Arc::clone(&field.name), self.field_at(value.clone(), at)?))
        };
        fields.iter().enumerate().map(field).collect()
    }

    /// Which of `columns` an entry of `EXCEPT` is in, and the path of fields within that.
    pub(super) fn excluded_column<'n>(
        &self,
        name: &'n Name,
        columns: &[(Arc<str>, Expr)],
    ) -> Result<(usize, &'n [Arc<str>])> {
        let by_name = columns
            .iter()
            .enumerate()
            .filter(|(_, (of, _))| self.name_case().same(of, &name.parts[0]));
        if let [(position, _)] = by_name.collect::<Vec<_>>()[..] {
            return Ok((position, &name.parts[1..]));
        }
        let found =
            self.level().scope.find(&name.parts, self.name_case())?.and_then(|(column, path)| {
                Some((columns.iter().position(|(_, of)| of.as_column() == Some(column.id))?, path))
            });
        let known = columns.iter().map(|(name, _)| name.to_string());
        found.ok_or_else(|| unresolved_column(name, known).at(self.place(name.span)))
    }

    /// Drops each column that has an empty path, and from the others the fields at their paths.
    fn without(
        &mut self,
        columns: Vec<(Arc<str>, Expr)>,
        excluded: Vec<Vec<&[Arc<str>]>>,
    ) -> Result<Vec<(Arc<str>, Expr)>> {
        let mut kept = vec![];
        for ((name, value), paths) in columns.into_iter().zip(excluded) {
            match paths[..] {
                [] => kept.push((name, value)),
                [[]] => {}
                _ if paths.iter().any(|path| path.is_empty()) => {
                    let message =
                        format!("EXCEPT names `{name}`, or a part of it, more than once.");
                    return Err(Error::new("EXCEPT_OVERLAPPING_COLUMNS", message));
                }
                _ => {
                    let DataType::Struct(fields) = &value.data_type else {
                        let message = format!("`{name}` has no field `{}`.", joined(paths[0], "."));
                        return Err(Error::new("INVALID_EXTRACT_BASE_FIELD_TYPE", message));
                    };
                    let mut inner = vec![vec![]; fields.len()];
                    for path in paths {
                        inner[field_position(fields, &path[0], self.name_case())?].push(&path[1..]);
                    }
                    let fields = self.fields_of(&value)?;
                    let fields = self.without(fields, inner)?;
                    kept.push((name, self.named_struct(fields)?));
                }
            }
        }
        Ok(kept)
    }
}
