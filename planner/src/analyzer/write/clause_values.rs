//! The row that one `UPDATE` or `INSERT` clause gives.

use std::sync::Arc;

use firesteel_plan::Expr;
use firesteel_types::{ColumnRule, DataType, Error, Field, NameCase, Result, with_stack};

use super::assign::Conversion;
use super::changes::Candidates;
use crate::analyzer::Analyzer;
use crate::analyzer::names::{Clause, field_position, unresolved_column};
use crate::unresolved::{BoundChanges, ChangeClause, ClauseAction, Expression, MatchCase, Name};

pub(super) enum ClauseValue {
    /// In the column's type.
    Given(Expr),
    /// The column's default, its generated value or its next number.
    ByRule,
}

/// A value for a column, or for a field in it.
struct Assigned<'a> {
    /// The names that lead from the column down to the field.
    fields: &'a [Arc<str>],
    /// `None` is `DEFAULT`.
    value: Option<Expr>,
}

impl Analyzer<'_> {
    /// One for each column of the table.
    pub(super) fn clause_values(
        &mut self,
        bound: &BoundChanges,
        clause: &ChangeClause,
        candidates: &Candidates,
    ) -> Result<Vec<ClauseValue>> {
        let assigned = match &clause.action {
            ClauseAction::Assign(pairs) => self.assigned_values(pairs, clause.case, candidates)?,
            _ => namesakes_in_source(bound, candidates, self.name_case())?,
        };
        let (rules, inserts) = (&bound.rules, clause.case == MatchCase::NotMatched);
        let conversion = Conversion {
            is_by_name: true,
            fills_fields: bound.may_lack_columns,
            takes_any_cast: rules.takes_any_cast,
            span: bound.changes.table.span,
        };
        let mut values = Vec::new();
        for (at, (field, assigned)) in rules.fields.iter().zip(assigned).enumerate() {
            let (rule, null) = (&rules.rules[at], Expr::null(field.data_type.plain()));
            let old = if inserts { null.clone() } else { candidates.target.columns[at].expr() };
            let is_default = matches!(assigned[..], [Assigned { fields: [], value: None }]);
            if !assigned.is_empty() && !is_default {
                rules.require_takes_values(at, inserts)?;
            }
            values.push(match rule {
                Some(ColumnRule::Generated(_)) if assigned.is_empty() => ClauseValue::ByRule,
                Some(_) if is_default || inserts && assigned.is_empty() => ClauseValue::ByRule,
                _ => ClauseValue::Given(self.with_assigned(old, field, &assigned, conversion)?),
            });
        }
        Ok(values)
    }

    /// For each column, what `pairs` assign to it.
    fn assigned_values<'n>(
        &mut self,
        pairs: &'n [(Name, Expression)],
        case: MatchCase,
        candidates: &Candidates,
    ) -> Result<Vec<Vec<Assigned<'n>>>> {
        let (target, scope) = (&candidates.target, candidates.scope_for(case));
        let mut assigned = Vec::from_iter(target.columns.iter().map(|_| Vec::new()));
        for (name, written) in pairs {
            let unknown =
                || unresolved_column(name, target.visible().map(|it| it.name.to_string()));
            let found = target.find(&name.parts, self.name_case())?;
            let (column, fields) = found.ok_or_else(|| unknown().at(name.span))?;
            let is_default = written.as_identifier().is_some_and(|word| {
                word.eq_ignore_ascii_case("DEFAULT")
                    && scope.first_named(word, self.name_case()).is_none()
            });
            let resolve = |this: &mut Self| this.expression(written);
            let value = (!is_default).then(|| self.within(scope, Clause::Other, resolve));
            let at = target.columns.iter().position(|other| other.id == column.id).unwrap_or(0);
            assigned[at].push(Assigned { fields, value: value.transpose()? });
        }
        Ok(assigned)
    }

    /// The `old` value of `field` with what is `assigned` to it or to the fields in it.
    fn with_assigned(
        &mut self,
        old: Expr,
        field: &Field,
        assigned: &[Assigned],
        conversion: Conversion,
    ) -> Result<Expr> {
        let invalid = |message| {
            Err(Error::new("DATATYPE_MISMATCH.INVALID_ROW_LEVEL_OPERATION_ASSIGNMENTS", message))
        };
        match assigned {
            [] => return Ok(old),
            [Assigned { fields: [], value }] => {
                let value = value.clone().unwrap_or_else(|| Expr::null(DataType::Null));
                return conversion.stored(value, field, &self.context.environment);
            }
            _ if assigned.iter().any(|it| it.fields.is_empty()) => {
                return invalid(format!("`{}` is given a value more than once.", field.name));
            }
            _ => {}
        }
        let DataType::Struct(members) = &field.data_type else {
            return invalid(format!("`{}` is no struct, so it has no field to set.", field.name));
        };
        let mut of_members = Vec::from_iter(members.iter().map(|_| Vec::new()));
        for Assigned { fields, value } in assigned {
            let inner = Assigned { fields: &fields[1..], value: value.clone() };
            of_members[field_position(members, &fields[0], self.name_case())?].push(inner);
        }
        let mut values = Vec::new();
        for (at, (member, assigned)) in members.iter().zip(of_members).enumerate() {
            let old = self.field_at(old.clone(), at)?;
            let value = with_stack(|| self.with_assigned(old, member, &assigned, conversion))?;
            values.push((Arc::clone(&member.name), value));
        }
        self.named_struct(values)
    }
}

/// What `*` assigns to each column.
fn namesakes_in_source<'n>(
    bound: &BoundChanges,
    candidates: &Candidates,
    case: NameCase,
) -> Result<Vec<Vec<Assigned<'n>>>> {
    let source = &candidates.source;
    let namesake = |(field, rule): (&Field, &Option<ColumnRule>)| match source
        .find(std::slice::from_ref(&field.name), case)?
    {
        Some((column, _)) => Ok(vec![Assigned { fields: &[], value: Some(column.expr()) }]),
        None if bound.may_lack_columns || rule.is_some() => Ok(Vec::new()),
        None => {
            let known = source.visible().map(|column| column.name.to_string());
            let error = unresolved_column(&field.name, known);
            Err(error.noting("A `*` needs each column of the table in the source."))
        }
    };
    bound.rules.fields.iter().zip(&bound.rules.rules).map(namesake).collect()
}
