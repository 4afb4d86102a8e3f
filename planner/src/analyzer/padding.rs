//! Comparisons of `CHAR(n)` columns, which are strings padded with spaces to their length.

use firesteel_plan::{Expr, Op};
use firesteel_types::settings::CHARS_ARE_STRINGS;
use firesteel_types::{DataType, Field, Result, StringLength, Value, with_stack};

use super::Analyzer;

impl Analyzer<'_> {
    pub(super) fn char_length(&self, expr: &Expr) -> Option<u32> {
        match self.declaration(expr)?.data_type.string_length()? {
            StringLength::Char(length) => Some(length),
            StringLength::Varchar(_) => None,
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
        if self.context.environment.settings.get(CHARS_ARE_STRINGS) {
            return Ok(());
        }
        if operands.iter().all(|operand| self.char_length(operand).is_none()) {
            return self.pad_nested_chars(operands);
        }
        let mut lengths = vec![];
        for operand in &*operands {
            lengths.push(
                match (self.char_length(operand), self.folded(operand.clone()).as_literal()) {
                    (Some(length), _) => Some(length as usize),
                    (_, Some(Value::Null)) => None,
                    (_, Some(text)) if operand.data_type.is_string() => {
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
                // As a literal, it would hold less firmly to its collation.
                *operand =
                    if padded.data_type.has_collations() { padded } else { self.folded(padded) };
            }
        }
        Ok(())
    }

    /// Pads the `CHAR`s within arrays and structs to one length, if all operands are columns.
    fn pad_nested_chars(&mut self, operands: &mut [Expr]) -> Result<()> {
        let declared = operands.iter().map(|operand| self.declaration(operand));
        let Some(declared) = declared.collect::<Option<Vec<_>>>() else { return Ok(()) };
        let types = Vec::from_iter(declared.iter().map(|field| &field.data_type));
        let Some((first, others)) = types.split_first() else { return Ok(()) };
        let longest = others.iter().fold((*first).clone(), |own, other| lengthened(&own, other));
        for (operand, own) in operands.iter_mut().zip(&types) {
            let wanted = lengthened(own, &longest);
            if wanted != **own {
                let args = vec![operand.clone(), Expr::null(wanted)];
                *operand = self.call("$pad_chars", args, self.mode())?;
            }
        }
        Ok(())
    }
}

/// `own`, in which each `CHAR` is at least as long as the one at the same place in `other`.
fn lengthened(own: &DataType, other: &DataType) -> DataType {
    with_stack(|| match (own, other) {
        (DataType::Array(own), DataType::Array(other)) => DataType::array(lengthened(own, other)),
        (DataType::Struct(own), DataType::Struct(other)) if own.len() == other.len() => {
            let field = |(own, other): (&Field, &Field)| {
                own.with_type(lengthened(&own.data_type, &other.data_type))
            };
            DataType::Struct(own.iter().zip(other.iter()).map(field).collect())
        }
        _ => match (own.string_length(), other.string_length()) {
            (Some(StringLength::Char(short)), Some(StringLength::Char(long))) if short < long => {
                other.clone()
            }
            _ => own.clone(),
        },
    })
}
