//! The parts of a column's name that depend on what its identifiers turn out to be.

use std::sync::Arc;

use firesteel_plan::{Expr, Op};
use firesteel_types::with_stack;

use super::Analyzer;
use crate::unresolved::{Expression, ExpressionKind};

/// The name of an `item` that resolves to `value`. That of `s['a']` is `s.a` if `s` is a struct.
pub(super) fn item_name(mut item: &Expression, mut value: &Expr) -> Arc<str> {
    let mut fields = String::new();
    while matches!(item.kind, ExpressionKind::Subscript)
        && matches!(&value.op, Op::Call(call) if &*call.name == "$field")
    {
        fields = format!(".{}{fields}", item.args[1].column_name());
        item = &item.args[0];
        value = &value.args[0];
    }
    format!("{}{fields}", item.column_name()).into()
}

impl Analyzer<'_> {
    /// Within a name, `t.a` is `a` if `t` is a table, but stays `t.a` if `t` is a struct.
    pub(super) fn with_fields_spelt(&self, item: &Expression) -> Expression {
        let mut is_path = |part: &Expression| matches!(&part.kind, ExpressionKind::Column(name) if name.parts.len() > 1);
        if item.alias().is_some() || item.is_column() || !item.contains(&mut is_path) {
            return item.clone();
        }
        self.spell_fields(item)
    }

    fn spell_fields(&self, part: &Expression) -> Expression {
        if let ExpressionKind::Column(name) = &part.kind
            && let Some((column, fields)) = self
                .levels
                .last()
                .and_then(|level| level.scope.find(&name.parts, level.name_case).ok()?)
            && !fields.is_empty()
        {
            return fields
                .iter()
                .fold(Expression::column(&column.name), |of, field| of.field(field));
        }
        let args = part.args.iter().map(|arg| with_stack(|| self.spell_fields(arg)));
        Expression::new(part.kind.clone(), Vec::from_iter(args), part.span)
    }
}
