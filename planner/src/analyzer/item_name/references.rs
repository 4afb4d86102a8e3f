//! How an identifier, a star or a subquery stands in a name.

use std::sync::Arc;

use firesteel_plan::logical::Plan;
use firesteel_plan::{Expr, Op};
use firesteel_types::{DataType, Result, Value};

use super::{Speller, verbatim};
use crate::analyzer::names::is_bare_function;
use crate::analyzer::scope::Scope;
use crate::unresolved::{Expression, ExpressionKind as Kind, LAMBDA_VARIABLE, Name, Star};

/// As Spark writes it in SQL.
fn literal_sql(value: Value, data_type: DataType) -> String {
    let suffix = match data_type {
        _ if value.is_null() => {
            return format!("CAST(NULL AS {})", data_type.to_string().to_uppercase());
        }
        DataType::String => return Expression::literal(value.datum(), data_type).to_string(),
        DataType::Byte => "Y",
        DataType::Short => "S",
        DataType::Long => "L",
        DataType::Double => "D",
        DataType::Decimal { .. } => "BD",
        _ => "",
    };
    Expression::literal(value.datum(), data_type).name_part() + suffix
}

/// The names of the columns of `scope` that `plan` uses, once for each use.
fn uses_of(scope: &Scope, plan: &Plan) -> Vec<String> {
    let mut names = vec![];
    let mut note = |part: &Expr| {
        let id = part.as_column().filter(|id| scope.has(*id));
        let column = id.and_then(|id| scope.columns.iter().find(|column| column.id == id));
        names.extend(column.map(|column| column.name.to_string()));
        false
    };
    plan.any(&mut |node| node.expressions().into_iter().any(|expr| expr.any(&mut note)));
    names
}

impl Speller<'_, '_> {
    /// `t.a` is `a` if `t` is a table, but stays `t.a` if `t` is a struct.
    pub(super) fn reference(&self, name: &Name, part: &Expression) -> Expression {
        let (analyzer, first) = (&*self.analyzer, &name.parts[0]);
        let case = analyzer.name_case();
        let with_fields = |of, fields: &[Arc<str>]| {
            fields.iter().fold(of, |of: Expression, field| of.field(field))
        };
        if self.variables.iter().any(|variable| case.same(variable, first)) {
            return with_fields(verbatim(LAMBDA_VARIABLE), &name.parts[1..]);
        }
        for (outward, level) in analyzer.visible_levels().enumerate() {
            match level.scope.find(&name.parts, case) {
                Ok(Some((column, fields))) if outward > 0 => {
                    return with_fields(verbatim(format!("outer({})", column.full_name())), fields);
                }
                Ok(Some((_, []))) => return part.clone(),
                Ok(Some((column, fields))) => {
                    return with_fields(Expression::column(&column.name), fields);
                }
                _ if outward == 0 && level.has_alias(first) => {
                    return with_fields(
                        verbatim(format!("lateralAliasReference({first})")),
                        &name.parts[1..],
                    );
                }
                _ => {}
            }
        }
        match analyzer.catalog.variable(&name.parts) {
            Some((value, data_type)) if !data_type.is_nested() => {
                let (name, value) = (name.last().to_lowercase(), literal_sql(value, data_type));
                verbatim(format!("variablereference(system.session.{name}={value})"))
            }
            _ if is_bare_function(name) => Expression::call(first, []),
            _ => part.clone(),
        }
    }

    pub(super) fn columns_of(&mut self, star: &Star) -> Result<Vec<Expression>> {
        let of_struct = star
            .qualifier
            .as_ref()
            .map(|name| self.reference(name, &Expression::column(name.last())));
        let column = |(name, value): (Arc<str>, Expr)| match &of_struct {
            Some(of) if value.as_column().is_none() => of.clone().field(&name).named(&name),
            _ => Expression::column(&name),
        };
        Ok(self.analyzer.expand_star(star)?.into_iter().map(column).collect())
    }

    /// It shows only which columns of the query around it it uses.
    pub(super) fn subquery(&self, part: &Expression, args: &[Expression]) -> Expression {
        let mut used = vec![];
        if let Some(Op::Subquery(subquery)) = self.value_of(part).map(|value| &value.op) {
            used = uses_of(&self.analyzer.level().scope, &subquery.plan);
        }
        let used = used.join(", ");
        let values = Vec::from_iter(args.iter().map(Expression::name_part)).join(", ");
        verbatim(match part.kind {
            Kind::Exists(_) => format!("exists({used})"),
            Kind::InSubquery(_) => format!("({values} IN (listquery({used})))"),
            _ => format!("scalarsubquery({used})"),
        })
    }
}
