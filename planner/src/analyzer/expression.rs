//! Resolves and types an expression.

use std::sync::Arc;

use firesteel_functions::{EvalMode, compare};
use firesteel_plan::logical::Plan;
use firesteel_plan::{Expr, Op, Subquery, SubqueryKind};
use firesteel_types::{CompareOp, DataType, Error, Result, Span, Value, with_stack};

use super::Analyzer;
use super::coerce::named_moment;
use super::lambda::misplaced_lambda;
use super::parameters::widened;
use crate::evaluate;
use crate::parser::invalid_literal;
use crate::subqueries::has_subquery;
use crate::unresolved::{Expression, ExpressionKind as Kind, Quantifier, Query};

/// The most nodes of an operand that is repeated rather than held, so that rules can see it.
const CHEAP_OPERAND: usize = 16;

/// Whether a copy of it gives the same value and defines no column.
pub fn is_repeatable(expr: &Expr) -> bool {
    expr.is_deterministic() && !has_subquery(expr)
}

/// Whether its value is known before the query runs.
pub fn is_foldable(expr: &Expr) -> bool {
    !expr.any(&mut |part| matches!(part.op, Op::Input(_)))
        && is_repeatable(expr)
        && expr.free_columns().is_empty()
        && !expr.has_free_variable()
}

impl Analyzer<'_> {
    pub(super) fn expression(&mut self, expression: &Expression) -> Result<Expr> {
        let span = self.place(expression.span);
        let expr = with_stack(|| self.resolve(expression, span)).map_err(|error| error.at(span))?;
        if let Some(parts) = &mut self.level_mut().resolved_parts {
            parts.insert(expression, expr.clone());
        }
        Ok(match self.level_mut().aggregation.subquery_key(expression) {
            Some(key) => key.resolved.get_or_insert(expr).clone().at(span),
            None => expr.at(span),
        })
    }

    pub(super) fn expressions(&mut self, expressions: &[Expression]) -> Result<Vec<Expr>> {
        expressions.iter().map(|expression| self.expression(expression)).collect()
    }

    /// Like `expressions`, where a star stands for its columns.
    pub(super) fn expanded(&mut self, expressions: &[Expression]) -> Result<Vec<Expr>> {
        Ok(self.named_values(expressions)?.into_iter().map(|(_, value)| value).collect())
    }

    /// The fields of a struct, with stars expanded.
    pub(super) fn named_values(&mut self, fields: &[Expression]) -> Result<Vec<(Arc<str>, Expr)>> {
        self.values_named(fields, |at| format!("col{}", at + 1))
    }

    /// Like `named_values`, with the name for a position whose value has none.
    pub(super) fn values_named(
        &mut self,
        fields: &[Expression],
        default: fn(usize) -> String,
    ) -> Result<Vec<(Arc<str>, Expr)>> {
        let mut values = vec![];
        for field in fields {
            let name = match &field.kind {
                Kind::Star(star) => {
                    values.extend(self.expand_star(star)?);
                    continue;
                }
                _ if field.is_column() || field.alias().is_some() => field.column_name(),
                Kind::Field(name) => Arc::clone(name),
                Kind::Path(_) => field.column_name(),
                Kind::Subscript
                    if matches!(field.args[1].kind, Kind::Literal(_, DataType::String)) =>
                {
                    field.args[1].column_name()
                }
                _ => default(values.len()).into(),
            };
            values.push((name, self.expression(field)?));
        }
        Ok(values)
    }

    fn resolve(&mut self, expression: &Expression, span: Span) -> Result<Expr> {
        let args = &*expression.args;
        match &expression.kind {
            Kind::Column(name) => self.column(name),
            Kind::Literal(value, data_type) => {
                Ok(Expr::literal(value.clone(), self.with_default_collation(data_type)))
            }
            Kind::TypedLiteral(text, data_type) => self.typed_literal(text, data_type),
            Kind::Parameter(marker) => self.parameter(marker, span),
            Kind::Alias(_) => self.expression(&args[0]),
            Kind::Call(call) => self.function(call, args, span),
            Kind::Row => self.named_values(args).and_then(|fields| self.named_struct(fields)),
            Kind::Star(_) => {
                let message = "A star belongs in a select list or among a function's arguments.";
                Err(Error::new("INVALID_USAGE_OF_STAR_OR_REGEX", message))
            }
            Kind::NamedArgument(_) => {
                let message = "This function takes no arguments by name.";
                Err(Error::new("NAMED_PARAMETERS_NOT_SUPPORTED", message))
            }
            Kind::Lambda(_) => Err(misplaced_lambda()),
            Kind::Table(_) => {
                let class = "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.UNSUPPORTED_TABLE_ARGUMENT";
                Err(Error::new(class, "Only a table function in Python takes a table."))
            }
            Kind::In => {
                // Only the list may have stars.
                let mut operands = vec![self.expression(&args[0])?];
                operands.extend(self.expanded(&args[1..])?);
                self.membership(operands)
            }
            _ => self.expressions(args).and_then(|args| self.operator(&expression.kind, args)),
        }
    }

    fn operator(&mut self, kind: &Kind, mut args: Vec<Expr>) -> Result<Expr> {
        let mode = self.mode();
        match kind {
            Kind::Infix("||") => self.call("concat", args, mode),
            Kind::Prefix("-") => self.call("negative", args, mode),
            Kind::Prefix("+") => self.call("positive", args, mode),
            Kind::Infix(name) | Kind::Prefix(name) => self.call(name, args, mode),
            Kind::Compare(op) => {
                self.padded_comparison(Op::Compare(*op), args.remove(0), args.remove(0))
            }
            Kind::NullSafeEq => {
                self.padded_comparison(Op::NullSafeEq, args.remove(0), args.remove(0))
            }
            Kind::And => self.logic(Op::And, args),
            Kind::Or => self.logic(Op::Or, args),
            Kind::Not => self.logic(Op::Not, args),
            Kind::IsNull { negated: false } => Ok(Expr::test(Op::IsNull, args)),
            Kind::IsNull { negated: true } => {
                Ok(Expr::test(Op::Not, [Expr::test(Op::IsNull, args)]))
            }
            Kind::Between => self.between(args),
            Kind::Match { function, quantifier, escape } => {
                self.pattern_match(function, *quantifier, *escape, args)
            }
            Kind::Case { has_operand: false } => self.case(args),
            Kind::Case { has_operand: true } => self.simple_case(args),
            Kind::Cast { to, is_try } => {
                let to = &self.with_default_collation(to);
                self.cast(args.remove(0), to, if *is_try { EvalMode::Try } else { mode })
            }
            Kind::Field(name) => self.field(args.remove(0), name),
            Kind::Path(steps) => self.colon_path(args.remove(0), steps),
            Kind::Subscript => self.subscript(args.remove(0), args.remove(0)),
            Kind::ScalarSubquery(query) => self.scalar_subquery(query),
            Kind::Exists(query) => {
                Ok(subquery(SubqueryKind::Exists, self.plan(query)?, args, DataType::Boolean))
            }
            Kind::InSubquery(query) => self.in_subquery(args, query),
            Kind::Frame(kind) => self.frame_expression(kind, args),
            other => Err(Error::internal(format!("{other:?} is no operator"))),
        }
    }

    fn typed_literal(&self, text: &str, data_type: &DataType) -> Result<Expr> {
        let string = Expr::literal(Value::new(text), DataType::String);
        if let Some(moment) = named_moment(&string, data_type) {
            return Ok(moment);
        }
        let cast = Expr::new(Op::Cast(EvalMode::Try), [string], data_type.clone());
        match evaluate::constant(&cast, &self.context.environment)? {
            Value::Null => Err(invalid_literal(&data_type.to_string().to_uppercase(), text)),
            value => Ok(Expr::literal(value, data_type.clone())),
        }
    }

    /// Builds an expression that uses `operand` several times, and evaluates it once if it must.
    fn with_operand(
        &mut self,
        operand: Expr,
        build: impl FnOnce(&mut Self, Expr) -> Result<Expr>,
    ) -> Result<Expr> {
        let mut nodes = 0..CHEAP_OPERAND;
        if !operand.any(&mut |_| nodes.next().is_none()) && is_repeatable(&operand) {
            return build(self, operand);
        }
        let id = self.held_id(0, &operand);
        let body = build(self, Expr::column(id, operand.data_type.clone()))?;
        let data_type = body.data_type.clone();
        Ok(Expr::new(Op::Let(id), [operand, body], data_type))
    }

    pub(super) fn between(&mut self, mut args: Vec<Expr>) -> Result<Expr> {
        self.infer_from_others(&mut args);
        self.with_operand(args.remove(0), |this, value| {
            let low =
                this.comparison(Op::Compare(CompareOp::GreaterEq), value.clone(), args.remove(0))?;
            let high = this.comparison(Op::Compare(CompareOp::LessEq), value, args.remove(0))?;
            Ok(Expr::and(vec![low, high]))
        })
    }

    fn simple_case(&mut self, mut args: Vec<Expr>) -> Result<Expr> {
        self.with_operand(args.remove(0), |this, operand| {
            for [tested, _] in args.as_chunks_mut().0 {
                *tested = this.padded_comparison(
                    Op::Compare(CompareOp::Eq),
                    operand.clone(),
                    tested.clone(),
                )?;
            }
            this.case(args)
        })
    }

    fn pattern_match(
        &mut self,
        function: &str,
        quantifier: Quantifier,
        escape: Option<char>,
        mut args: Vec<Expr>,
    ) -> Result<Expr> {
        let escape = escape.map(|c| Expr::literal(Value::new(&*c.to_string()), DataType::String));
        if args.len() == 2 {
            args.extend(escape);
            return self.call(function, args, self.mode());
        }
        self.with_operand(args.remove(0), |this, value| {
            let test = |pattern| this.call(function, vec![value.clone(), pattern], this.mode());
            let tests = args.into_iter().map(test).collect::<Result<_>>()?;
            Ok(if quantifier == Quantifier::All { Expr::and(tests) } else { Expr::or(tests) })
        })
    }

    fn subscript(&mut self, of: Expr, key: Expr) -> Result<Expr> {
        let has_fields = |of: &DataType| matches!(of, DataType::Struct(_));
        match (&of.data_type, key.as_literal().filter(|_| key.data_type.is_string())) {
            (DataType::Array(element), Some(name)) if has_fields(element) => {
                self.field(of, name.datum().as_str()?)
            }
            (DataType::Array(_) | DataType::Map(..), _) => {
                self.require_collations_of_keys(&of, &key)?;
                self.call("$element", vec![of, key], self.mode())
            }
            (DataType::Struct(_), None) => {
                Err(Error::new("INVALID_EXTRACT_FIELD_TYPE", "A field's name is a string literal."))
            }
            (_, name) => self.field(of, name.map_or(Ok("[]"), |name| name.datum().as_str())?),
        }
    }

    fn scalar_subquery(&mut self, query: &Query) -> Result<Expr> {
        let plan = self.plan(query)?;
        let [column] = plan.output() else {
            let class =
                "INVALID_SUBQUERY_EXPRESSION.SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN";
            let message = format!("A scalar subquery has one column, not {}.", plan.output().len());
            return Err(Error::new(class, message));
        };
        let data_type = column.data_type.clone();
        Ok(subquery(SubqueryKind::Scalar, plan, vec![], data_type))
    }

    fn in_subquery(&mut self, mut values: Vec<Expr>, query: &Query) -> Result<Expr> {
        let plan = self.plan(query)?;
        if values.len() != plan.output().len() {
            let (left, right) = (values.len(), plan.output().len());
            let message = format!("IN has {left} columns on its left and {right} in its subquery.");
            return Err(Error::new("DATATYPE_MISMATCH.IN_SUBQUERY_LENGTH_MISMATCH", message));
        }
        let mut types = vec![];
        for (value, column) in values.iter_mut().zip(plan.output()) {
            self.infer(value, &widened(&column.data_type));
            let mut operands = [value.clone(), column.expr()];
            self.share_determinate_collations(&mut operands, "IN")?;
            let common = self.common_by_position(&operands.each_ref().map(|it| &it.data_type));
            let common = common.ok_or_else(|| {
                let (left, right) = (value.data_type.quoted(), column.data_type.quoted());
                let message = format!("IN cannot compare {left} with {right}.");
                Error::new("DATATYPE_MISMATCH.IN_SUBQUERY_DATA_TYPE_MISMATCH", message)
            })?;
            compare::require_order("IN", &common)?;
            *value = self.coerce(value.clone(), &common);
            types.push(common);
        }
        Ok(subquery(SubqueryKind::In, self.coerce_output(plan, &types), values, DataType::Boolean))
    }
}

fn subquery(kind: SubqueryKind, plan: Plan, args: Vec<Expr>, data_type: DataType) -> Expr {
    Expr::new(Op::Subquery(Subquery { kind, plan }), args, data_type)
}
