//! Comparisons of `CHAR(n)` columns, which are strings padded with spaces to their length.

use firesteel_plan::logical::{Attribute, Plan};
use firesteel_plan::{ColumnId, Expr, Op};
use firesteel_types::{DataType, Result, Value};

use super::Analyzer;
use super::scope::{Scope, same_name};
use crate::Name;

impl Analyzer<'_> {
    pub(super) fn note_char_columns(&self, table: &Name, scope: &Scope) {
        for (name, length) in self.catalog.char_columns(table) {
            let column = scope.columns.iter().find(|column| same_name(&column.name, &name));
            self.char_lengths.borrow_mut().extend(column.map(|column| (column.id, length)));
        }
    }

    pub(super) fn char_columns_of(&self, plan: &Plan) -> Vec<(String, u32)> {
        let named = |of: &Attribute| Some(of.name.to_string()).zip(self.char_length(&of.expr()));
        plan.output().iter().filter_map(named).collect()
    }

    fn char_length(&self, expr: &Expr) -> Option<u32> {
        self.char_lengths.borrow().get(&expr.as_column()?).copied()
    }

    /// Makes `id` a `CHAR` column if `source` is one.
    pub(super) fn inherit_char_length(&self, id: ColumnId, source: &Expr) {
        if let Some(length) = self.char_length(source) {
            self.char_lengths.borrow_mut().insert(id, length);
        }
    }

    /// A comparison that is written as one. Those within `BETWEEN` and functions pad nothing.
    pub(super) fn padded_comparison(&mut self, op: Op, left: Expr, right: Expr) -> Result<Expr> {
        let mut operands = [left, right];
        self.pad_chars(&mut operands)?;
        let [left, right] = operands;
        self.comparison(op, left, right)
    }

    /// Pads `CHAR` columns and constant strings to one length, if the operands are nothing else.
    pub(super) fn pad_chars(&mut self, operands: &mut [Expr]) -> Result<()> {
        if operands.iter().all(|operand| self.char_length(operand).is_none()) {
            return Ok(());
        }
        let mut lengths = vec![];
        for operand in &*operands {
            lengths.push(
                match (self.char_length(operand), self.folded(operand.clone()).as_literal()) {
                    (Some(length), _) => Some(length as usize),
                    (_, Some(Value::Null)) => None,
                    (_, Some(text)) if operand.data_type == DataType::String => {
                        Some(text.datum().as_str()?.chars().count())
                    }
                    _ => return Ok(()),
                },
            );
        }
        let longest = lengths.iter().flatten().copied().max().unwrap_or_default();
        for (operand, length) in operands.iter_mut().zip(lengths) {
            if length.is_some_and(|length| length < longest) {
                let length = Expr::literal(Value::Int(longest as i128), DataType::Int);
                let padded = self.call("rpad", vec![operand.clone(), length], self.mode())?;
                *operand = self.folded(padded);
            }
        }
        Ok(())
    }
}
