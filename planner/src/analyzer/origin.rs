//! Views and functions keep the settings and the tables that they were made with.

use std::mem::replace;
use std::sync::Arc;

use firesteel_functions::{Nulls, cast};
use firesteel_plan::logical::Plan;
use firesteel_plan::{Call, Expr, Op, Subquery};
use firesteel_types::settings::TIME_ZONE;
use firesteel_types::{CapturedSettings, DataType, NameCase, Result, Span};

use super::Analyzer;
use crate::{Name, Origin};

/// How the settings of a view or a function differ from those of what uses it.
pub struct OwnSettings {
    /// `None` if they are the same.
    settings: Option<CapturedSettings>,
    /// A cast has its mode in itself, and the time zone is the only other setting that it reads.
    has_own_zone: bool,
}

impl Analyzer<'_> {
    /// Runs `resolve` on the text of a view or a function, which sees nothing of the query that
    /// names it at `span`.
    pub(super) fn under<T>(
        &mut self,
        origin: &Arc<Origin>,
        span: Span,
        resolve: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, OwnSettings)> {
        let environment = self.context.environment.under(&origin.settings)?;
        let outer = &self.context.environment.settings;
        let own = OwnSettings {
            settings: (origin.settings != *outer).then(|| origin.settings.clone()),
            has_own_zone: origin.settings.get(TIME_ZONE) != outer.get(TIME_ZONE),
        };
        let span = self.place(span);
        let mut outside = replace(&mut self.context.environment, environment);
        let around = (
            std::mem::take(&mut self.levels),
            self.common_tables.take(),
            self.view_span.replace(span),
            self.origin.replace(Arc::clone(origin)),
        );
        let default = origin.default_collation.clone();
        let default = replace(&mut self.context.default_collation, default);
        let resolved = resolve(self);
        self.context.default_collation = default;
        (self.levels, self.common_tables, self.view_span, self.origin) = around;
        outside.user_functions = std::mem::take(&mut self.context.environment.user_functions);
        self.context.environment = outside;
        Ok((resolved?, own))
    }

    /// `name` with the namespace that it had for the enclosing view or function.
    pub(super) fn original_name(&self, name: &Name) -> Name {
        let Some(origin) = &self.origin else { return name.clone() };
        let is_it = |written: &Name| {
            written.parts.len() == name.parts.len()
                && written.parts.iter().zip(&name.parts).all(|(a, b)| NameCase::Ignored.same(a, b))
        };
        let parts = match &origin.namespace {
            Some(namespace) => namespace.qualify(name, &|first| self.catalog.is_catalog(first)),
            None => {
                let known = origin.tables.iter().find(|(written, _)| is_it(written));
                known.map_or(name, |(_, full)| full).parts.clone()
            }
        };
        Name { parts, span: name.span }
    }
}

impl OwnSettings {
    /// Gives the settings to each call and cast that has none of its own yet.
    pub fn apply_to_plan(&self, plan: Plan) -> Plan {
        let mut pin = |node: &Plan| node.map_expressions(&mut |expr| self.pinned(expr));
        self.settings.as_ref().and_then(|_| plan.transform_up(&mut pin)).unwrap_or(plan)
    }

    pub fn apply_to(&self, expr: Expr) -> Expr {
        self.pinned(&expr).unwrap_or(expr)
    }

    fn pinned(&self, expr: &Expr) -> Option<Expr> {
        let settings = self.settings.as_ref()?;
        let has_instant = |of: &Expr| of.data_type.contains(&|part| *part == DataType::Timestamp);
        let pin = |call| Op::Call(Call { settings: Some(settings.clone()), ..call });
        expr.transform_up(&mut |part| {
            let op = match &part.op {
                Op::Call(call) if call.settings.is_none() => pin(call.clone()),
                Op::Cast(mode)
                    if self.has_own_zone && (has_instant(part) || has_instant(&part.args[0])) =>
                {
                    let gives_null =
                        cast::may_give_null(&part.args[0].data_type, &part.data_type, *mode);
                    let nulls = if gives_null { Nulls::PropagateOrNull } else { Nulls::Propagate };
                    pin(Call::new("$cast", *mode, nulls, true))
                }
                Op::Subquery(Subquery { kind, plan }) => {
                    Op::Subquery(Subquery { kind: *kind, plan: self.apply_to_plan(plan.clone()) })
                }
                _ => return None,
            };
            Some(Expr { op, ..part.clone() })
        })
    }
}
