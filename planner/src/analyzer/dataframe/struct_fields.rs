//! Adding, replacing and dropping the fields of a struct.

use std::sync::Arc;

use firesteel_plan::{Expr, Op};
use firesteel_types::{DataType, Error, Result, with_stack};

use crate::analyzer::Analyzer;
use crate::analyzer::coerce::UNEXPECTED_TYPE;

impl Analyzer<'_> {
    /// `of` with `value` at `path`, or without that field if there is no value. NULL stays NULL.
    pub(super) fn with_field(
        &mut self,
        of: Expr,
        path: &[Arc<str>],
        value: Option<&Expr>,
    ) -> Result<Expr> {
        let DataType::Struct(known) = of.data_type.clone() else {
            let message = format!("Only a struct has fields, not {}.", of.data_type.quoted());
            return Err(Error::new(UNEXPECTED_TYPE, message));
        };
        let (id, name) = (self.held_id(0, &of), &path[0]);
        let held = Expr::column(id, of.data_type.clone());
        let value = match &path[1..] {
            [] => value.cloned(),
            rest => {
                let inner = self.field(held.clone(), name)?;
                Some(with_stack(|| self.with_field(inner, rest, value))?)
            }
        };
        let (mut fields, case) = (vec![], self.name_case());
        for (position, field) in known.iter().enumerate() {
            match case.same(&field.name, name) {
                true => fields.extend(value.clone().map(|value| (Arc::clone(name), value))),
                false => fields.push((field.name.clone(), self.field_at(held.clone(), position)?)),
            }
        }
        if !known.iter().any(|field| case.same(&field.name, name)) {
            fields.extend(value.map(|value| (Arc::clone(name), value)));
        }
        if fields.is_empty() {
            let class = "DATATYPE_MISMATCH.CANNOT_DROP_ALL_FIELDS";
            return Err(Error::new(class, "A struct must keep at least one field."));
        }
        let is_present = Expr::test(Op::Not, [Expr::test(Op::IsNull, [held])]);
        let body = self.named_struct(fields)?.only_where(&is_present);
        let data_type = body.data_type.clone();
        Ok(Expr::new(Op::Let(id), [of, body], data_type))
    }
}
