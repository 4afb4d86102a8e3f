//! The name of a column without an alias. Spark makes it from the resolved expression, so an item is
//! first *respelt* with what its parts have turned out to be.

mod operators;
mod references;

use std::sync::Arc;

use firesteel_functions::cast;
use firesteel_plan::{Expr, Op};
use firesteel_types::{DataType, Result, with_stack};
use rustc_hash::FxHashMap;

use super::Analyzer;
use super::call::built_in_name;
use super::named_arguments::{Given, in_parameter_order, is_named, positional};
use crate::Routine;
use crate::unresolved::{
    Callee, Expression, ExpressionKind as Kind, FunctionCall, Name, Ordering, Window,
};

/// What each part of an item has been resolved to, by its address.
pub type ResolvedParts = FxHashMap<*const Expression, Expr>;

struct Speller<'s, 'a> {
    analyzer: &'s mut Analyzer<'a>,
    resolved: ResolvedParts,
    /// Those of the lambdas around the current part.
    variables: Vec<Arc<str>>,
}

/// Stands in a name as just this text.
fn verbatim(text: impl AsRef<str>) -> Expression {
    Expression::text(text.as_ref())
}

impl Analyzer<'_> {
    /// The name and the value of an item.
    pub(super) fn named_value(&mut self, item: &Expression) -> Result<(Arc<str>, Expr)> {
        // A cast of a column has its name, and only respelling tells a column from a field.
        if let Some(name) = item.given_name().filter(|_| !matches!(item.kind, Kind::Cast { .. })) {
            return Ok((name, self.expression(item)?));
        }
        let enclosing = self.level_mut().resolved_parts.replace(ResolvedParts::default());
        let value = self.expression(item);
        let resolved = std::mem::replace(&mut self.level_mut().resolved_parts, enclosing);
        let (value, resolved) = (value?, resolved.unwrap_or_default());
        let mut speller = Speller { analyzer: self, resolved, variables: vec![] };
        let respelt = speller.respelt(item)?;
        Ok((self.with_collations_spelt(respelt, &value).column_name(), value))
    }
}

impl Speller<'_, '_> {
    fn value_of(&self, part: &Expression) -> Option<&Expr> {
        self.resolved.get(&std::ptr::from_ref(part))
    }

    fn type_of(&self, part: &Expression) -> &DataType {
        self.value_of(part).map_or(&DataType::Null, |value| &value.data_type)
    }

    fn respelt(&mut self, part: &Expression) -> Result<Expression> {
        if let (Kind::Call(call), [only]) = (&part.kind, &*part.args)
            && only.is_bare_star()
            && !call.distinct
            && call.name.last().eq_ignore_ascii_case("count")
        {
            return Ok(Expression::call_with(self.with_clauses_respelt(call)?, [only.clone()]));
        }
        let outside = self.variables.len();
        if let Kind::Lambda(own) = &part.kind {
            self.variables.extend_from_slice(own);
        }
        let args = with_stack(|| self.all_respelt(&part.args));
        self.variables.truncate(outside);
        let mut args = args?;
        let is_field =
            |value: &Expr| matches!(&value.op, Op::Call(call) if &*call.name == "$field");
        Ok(match &part.kind {
            Kind::Column(name) => self.reference(name, part),
            Kind::TypedLiteral(_, data_type) => {
                let environment = &self.analyzer.context.environment;
                match self.value_of(part).and_then(Expr::as_literal) {
                    Some(value) => {
                        let text = cast::to_text(value.datum(), data_type, environment);
                        Expression::node(Kind::TypedLiteral(text.into(), data_type.clone()), [])
                    }
                    None => part.clone(),
                }
            }
            Kind::Subscript if self.value_of(part).is_some_and(is_field) => {
                verbatim(format!("{}.{}", args[0].name_part(), args[1].name_part()))
            }
            Kind::Cast { to, .. } if to.is_nested() => verbatim(args[0].name_part()),
            Kind::ScalarSubquery(_) | Kind::Exists(_) | Kind::InSubquery(_) => {
                self.subquery(part, &args)
            }
            Kind::Infix(symbol) => self.arithmetic(symbol, part, [args.remove(0), args.remove(0)]),
            Kind::Compare(op) => self.comparison(*op, part, [args.remove(0), args.remove(0)]),
            Kind::Call(call) => self.call(call, part, args)?,
            kind => Expression::new(kind.clone(), args, part.span),
        })
    }

    /// With each star's columns in its place.
    fn all_respelt(&mut self, parts: &[Expression]) -> Result<Vec<Expression>> {
        let mut all = vec![];
        for part in parts {
            match &part.kind {
                Kind::Star(star) => all.extend(self.columns_of(star)?),
                _ => all.push(self.respelt(part)?),
            }
        }
        Ok(all)
    }

    fn call(
        &mut self,
        call: &FunctionCall,
        part: &Expression,
        mut args: Vec<Expression>,
    ) -> Result<Expression> {
        let mut call = self.with_clauses_respelt(call)?;
        if !matches!(call.callee, Callee::Named) {
            return Ok(Expression::call_with(call, args));
        }
        match self.analyzer.routine(&call.name)?.as_deref() {
            Some(Routine::Sql(function, origin)) => {
                if args.iter().any(is_named) {
                    let parameters =
                        function.parameters.iter().map(|it| (&*it.name, it.default.as_ref()));
                    let values = in_parameter_order("", &Vec::from_iter(parameters), &args)?;
                    let value =
                        |(Given::Argument(value) | Given::Default(value))| Expression::clone(value);
                    args = values.into_iter().map(value).collect();
                }
                let values = Vec::from_iter(args.iter().map(Expression::name_part)).join(", ");
                let is_stored = origin.namespace.is_some();
                let name =
                    if is_stored { &function.name } else { &Name::new(call.name.last().clone()) };
                return Ok(verbatim(format!("{name}({values})")));
            }
            Some(_) => return Ok(Expression::call_with(call, args)),
            None => {}
        }
        let function = built_in_name(&call.name)?;
        args = positional(&function, &args)?.into_owned();
        let first_type = part.args.first().map_or(&DataType::Null, |first| self.type_of(first));
        match (function.as_str(), first_type, &args[..]) {
            ("lpad" | "rpad", DataType::Binary, [_, _]) => args.push(verbatim("X'00'")),
            (
                "to_char" | "to_varchar",
                DataType::Date | DataType::Timestamp | DataType::TimestampNtz,
                _,
            ) => {
                call.name = Name::new("date_format");
            }
            ("to_char", DataType::Binary, [bytes, format]) => {
                return Ok(match &*format.name_part() {
                    encoding @ ("base64" | "hex") => Expression::call(encoding, [bytes.clone()]),
                    _ => Expression::call("decode", args),
                });
            }
            _ => {}
        }
        Ok(Expression::call_with(call, args))
    }

    /// With the definition of a named window in its place.
    fn with_clauses_respelt(&mut self, call: &FunctionCall) -> Result<FunctionCall> {
        let over = match &call.over {
            Some(window) => {
                let (partition_by, order_by, frame) = self.analyzer.window_definition(window)?;
                let (partition_by, order_by) =
                    (self.all_respelt(&partition_by)?, self.keys(&order_by)?);
                Some(Window::Defined { partition_by, order_by, frame })
            }
            None => None,
        };
        let filter = call.filter.as_ref().map(|filter| self.respelt(filter)).transpose()?;
        Ok(FunctionCall {
            over,
            filter,
            within_group: self.keys(&call.within_group)?,
            ..call.clone()
        })
    }

    fn keys(&mut self, keys: &[Ordering]) -> Result<Vec<Ordering>> {
        let key = |key: &Ordering| Ok(Ordering { value: self.respelt(&key.value)?, ..key.clone() });
        keys.iter().map(key).collect()
    }
}
