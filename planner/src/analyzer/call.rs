//! Binds function calls, and builds the terms that some functions stand for.

use std::sync::Arc;

use firesteel_functions::coercion::can_cast_implicitly;
use firesteel_functions::{
    Argument, Definition, EvalMode, Function, Overload, Request, Term, all_functions, find_function,
};
use firesteel_plan::{Call, ColumnId, Expr, Input, Op};
use firesteel_types::settings::FOLD_CONSTANTS;
use firesteel_types::{DataType, Error, Field, Result, Span, Value};

use super::Analyzer;
use super::aggregate::Modifiers;
use super::coerce::{UNEXPECTED_TYPE, as_written};
use super::expression::is_foldable;
use super::generator::misplaced_generator;
use super::missing_functions::missing_function;
use super::named_arguments::positional;
use super::parameters::{untyped_parameter, widened};
use super::suggest::suggestion;
use crate::unresolved::{Callee, Expression, FunctionCall, Name, key_position};
use crate::{Routine, evaluate};

/// Beside a decimal, these take an integer literal for a decimal of its own length. An integer that
/// is constant without being a literal does not count as one.
const ARITHMETIC: [&str; 13] = [
    "+",
    "-",
    "*",
    "/",
    "%",
    "div",
    "mod",
    "pmod",
    "try_add",
    "try_subtract",
    "try_multiply",
    "try_divide",
    "try_mod",
];

/// What a term is built from.
pub struct Expansion<'a> {
    pub args: &'a [Expr],
    pub mode: EvalMode,
    pub span: Span,
    /// Only for an aggregate or a window function.
    pub modifiers: Option<&'a Modifiers>,
}

pub fn function_named(name: &str) -> Result<&'static Function> {
    find_function(name).ok_or_else(|| {
        if let Some(error) = missing_function(name) {
            return error;
        }
        let names = all_functions().iter().flat_map(|function| function.names);
        let names = names.filter(|name| name.starts_with(char::is_alphabetic));
        let hint = suggestion(name, names.map(|name| (*name).to_owned()));
        Error::new("UNRESOLVED_ROUTINE", format!("There is no function `{name}`.{hint}"))
            .with_name("routineName", name.split('.'))
    })
}

/// In lower case, and without the qualifier that only a built-in function can have.
pub fn built_in_name(name: &Name) -> Result<String> {
    let written = name.to_string().to_lowercase();
    let plain = ["system.builtin.", "builtin."].iter().find_map(|at| written.strip_prefix(at));
    match plain.unwrap_or(&written) {
        hidden if hidden.starts_with('$') => {
            Err(Error::new("UNRESOLVED_ROUTINE", format!("There is no function `{hidden}`.")))
        }
        plain => Ok(plain.to_owned()),
    }
}

impl Analyzer<'_> {
    /// A call as it was written.
    pub(super) fn function(
        &mut self,
        call: &FunctionCall,
        args: &[Expression],
        span: Span,
    ) -> Result<Expr> {
        let routine = match &call.callee {
            Callee::Named => self.routine(&call.name)?,
            Callee::Internal => None,
            Callee::Given(function) => return self.external(function, call, args),
        };
        let (name, definition) = match routine.as_deref() {
            Some(Routine::External(function)) => return self.external(function, call, args),
            Some(Routine::Sql(function, origin)) => {
                let name = function.name.last();
                return match call.modifier().or(call.over.as_ref().map(|_| "OVER")) {
                    Some(modifier) => Err(unsupported_syntax(name, modifier)),
                    None => self.inline(function, origin, args, span),
                };
            }
            Some(Routine::Rust(function)) => {
                let called = &mut self.context.environment.user_functions;
                if !called.iter().any(|known| Arc::ptr_eq(known, function)) {
                    called.push(Arc::clone(function));
                }
                (function.name.to_string(), &function.definition)
            }
            None => {
                let name = match call.callee {
                    Callee::Internal => format!("${}", call.name),
                    _ => built_in_name(&call.name)?,
                };
                if name == "measure" {
                    return self.outside_lambdas(|this| this.measure(call, args, span));
                }
                let definition = &function_named(&name)?.definition;
                (name, definition)
            }
        };
        let args = &positional(&name, args)?;
        if call.over.is_some() {
            return self.outside_lambdas(|this| this.window(&name, definition, call, args, span));
        }
        let expr = match definition {
            _ if definition.is_aggregate() => {
                return self
                    .outside_lambdas(|this| this.aggregate(&name, definition, call, args, span));
            }
            Definition::Window(_) => {
                let message = format!("The window function `{name}` needs an OVER clause.");
                return Err(Error::new("WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE", message));
            }
            Definition::Generator(_) => {
                return Err(misplaced_generator(&name, self.level().clause));
            }
            Definition::HigherOrder { values, bind } => {
                self.higher_order(&name, *values, bind, args, span)?
            }
            Definition::Syntax => self.syntax_function(&name, args)?,
            _ => self.scalar_function(&name, args, span)?,
        };
        let expr = self.under_default_collation(&name, args.len(), expr);
        call.modifier().map_or(Ok(expr), |modifier| Err(unsupported_syntax(&name, modifier)))
    }

    fn syntax_function(&mut self, name: &str, written: &[Expression]) -> Result<Expr> {
        let text = |text: &str| Ok(Expr::literal(Value::new(text), DataType::String));
        if matches!(name, "window" | "session_window") {
            let misplaced = || Error::not_implemented(format!("In this clause, `{name}`"));
            return self.level().time_window.clone().ok_or_else(misplaced);
        }
        let args = self.expanded(written)?;
        match (name, args.len()) {
            ("grouping", 1) => self.grouping_call(args, DataType::Byte),
            ("grouping_id", _) => self.grouping_call(args, self.grouping_id_type()),
            ("between", 3) => self.between(args),
            ("in", 1..) => self.membership(args),
            ("when", 2..) => self.case(args),
            ("current_database" | "current_schema", 0) => {
                text(&self.catalog.current_namespace().text())
            }
            ("current_path", 0) => {
                text(&format!("system.builtin,system.session,{}", self.catalog.current_namespace()))
            }
            ("current_catalog", 0) => text(&self.catalog.current_namespace().catalog),
            ("collations" | "range", _) => {
                let message = format!("`{name}` gives a table, so it belongs in FROM.");
                Err(Error::new("NOT_A_SCALAR_FUNCTION", message))
            }
            (_, count) => {
                let message = format!("`{name}` does not take {count} arguments.");
                Err(Error::new("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", message))
            }
        }
    }

    fn scalar_function(&mut self, name: &str, args: &[Expression], span: Span) -> Result<Expr> {
        if name == "struct" {
            return self.named_values(args).and_then(|fields| self.named_struct(fields));
        }
        if name == "arrays_zip" {
            return self.arrays_zip(args, span);
        }
        let mut args = self.expanded(args)?;
        if let Some(schema) = super::schema::schema_position(name).and_then(|at| args.get_mut(at)) {
            *schema = self.schema(schema.clone())?;
        }
        self.call_at(name, args, self.mode(), span)
    }

    /// Its fields have the names of the arguments that have any.
    fn arrays_zip(&mut self, args: &[Expression], span: Span) -> Result<Expr> {
        let (names, arrays): (Vec<_>, _) =
            self.values_named(args, |at| at.to_string())?.into_iter().unzip();
        let zipped = self.call_at("arrays_zip", arrays, self.mode(), span)?;
        let row = zipped.data_type.item_type(0);
        let fields = names
            .into_iter()
            .enumerate()
            .map(|(at, name)| Field::new(name, row.item_type(at).clone()));
        let named = DataType::array(DataType::Struct(fields.collect()));
        self.cast(zipped, &named, self.mode())
    }

    /// A call of a function that is no aggregate.
    pub(super) fn call(&mut self, name: &str, args: Vec<Expr>, mode: EvalMode) -> Result<Expr> {
        let span = args.first().map(|arg| arg.span).unwrap_or_default();
        self.call_at(name, args, mode, span)
    }

    fn call_at(
        &mut self,
        name: &str,
        mut args: Vec<Expr>,
        mode: EvalMode,
        span: Span,
    ) -> Result<Expr> {
        self.collate_arguments(name, &mut args)?;
        self.calls_to_avro |= name == "to_avro";
        self.context.takes_key |= key_position(name).is_some();
        if ARITHMETIC.contains(&name) || ["&", "|", "^", "greatest", "least"].contains(&name) {
            self.infer_operands(name, &mut args);
        }
        let arguments = self.arguments(name, &args);
        let mut of_users = self.context.environment.user_functions.iter();
        let of_user = of_users.find(|function| *function.name == *name).cloned();
        let definition = match &of_user {
            Some(function) => &function.definition,
            None => &function_named(name)?.definition,
        };
        match definition {
            Definition::Scalar(bind) => {
                let overload = bind(&self.request(name, &arguments, mode))?;
                let mut args = self.cast_arguments(name, args, &overload.parameters)?;
                if !self.context.settings.get(FOLD_CONSTANTS) {
                    // Nothing will fold the arguments, so the constants that it needs go in now.
                    let written: Vec<_> = args.iter().map(as_written).collect();
                    let again = bind(&self.request(name, &written, mode));
                    if !again.is_ok_and(|again| again.result == overload.result) {
                        args = args.into_iter().map(|arg| self.folded(arg)).collect();
                    }
                }
                let Overload { result, nulls, can_fail, deterministic, .. } = overload;
                self.nondeterministic_calls += usize::from(!deterministic);
                let call = Call { deterministic, ..Call::new(name, mode, nulls, can_fail) };
                Ok(Expr::new(Op::Call(call), args, result).at(span))
            }
            Definition::Expansion { bind, is_aggregate: false } => {
                let term = bind(&self.request(name, &arguments, mode))?;
                self.expand(&term, args, mode, span)
            }
            _ => Err(Error::internal(format!("the aggregate {name} is used as a scalar function"))),
        }
    }

    /// Types a parameter by the other operand of an operator.
    fn infer_operands(&mut self, name: &str, args: &mut [Expr]) {
        let Some(other) = args.iter().find(|arg| untyped_parameter(arg).is_none()) else { return };
        let wanted = match &other.data_type {
            // A number of days, a date and an interval would all make sense.
            DataType::Date | DataType::Timestamp | DataType::TimestampNtz
                if ARITHMETIC.contains(&name) =>
            {
                return;
            }
            DataType::YearMonthInterval(..) | DataType::DayTimeInterval(..)
                if ["*", "/"].contains(&name) =>
            {
                DataType::Double
            }
            other => widened(other),
        };
        args.iter_mut().for_each(|arg| self.infer(arg, &wanted));
    }

    pub(super) fn request<'r>(
        &'r self,
        name: &'r str,
        args: &'r [Argument],
        mode: EvalMode,
    ) -> Request<'r> {
        Request { name, args, result: None, mode, environment: &self.context.environment }
    }

    /// Its value as a literal, if it has one that is known now.
    pub(super) fn folded(&self, expr: Expr) -> Expr {
        if expr.as_literal().is_some() || !is_foldable(&expr) {
            return expr;
        }
        match evaluate::constant(&expr, &self.context.environment) {
            Ok(value) => Expr::literal(value, expr.data_type).at(expr.span),
            Err(_) => expr,
        }
    }

    pub(super) fn arguments(&self, name: &str, args: &[Expr]) -> Vec<Argument> {
        // Operators need no constants, and a long chain of them would be folded again and again.
        let is_operator = !name.starts_with(char::is_alphabetic) && name != "$to_char";
        if ARITHMETIC.contains(&name) || name == "concat" || is_operator {
            return args.iter().map(as_written).collect();
        }
        args.iter().map(|arg| as_written(&self.folded(arg.clone()))).collect()
    }

    pub(super) fn cast_arguments(
        &mut self,
        name: &str,
        args: Vec<Expr>,
        parameters: &[DataType],
    ) -> Result<Vec<Expr>> {
        if args.len() != parameters.len() {
            let message =
                format!("`{name}` takes {} arguments, not {}.", parameters.len(), args.len());
            return Err(Error::new("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", message));
        }
        let cast = |(position, (arg, wanted)): (usize, (Expr, &DataType))| {
            if can_cast_implicitly(&arg.data_type, wanted, self.mode()) {
                return Ok(self.coerce(arg, wanted));
            }
            let (position, wanted, found) = (position + 1, wanted.quoted(), arg.data_type.quoted());
            let message = format!("Argument {position} of `{name}` must be {wanted}, not {found}.");
            Err(Error::new(UNEXPECTED_TYPE, message))
        };
        args.into_iter().zip(parameters).enumerate().map(cast).collect()
    }

    /// The id under which a `Let` holds `value`, the argument at `position`.
    pub(super) fn held_id(&mut self, position: usize, value: &Expr) -> ColumnId {
        *self.held_ids.entry((position, value.clone())).or_insert_with(|| self.context.new_column())
    }

    fn expand(
        &mut self,
        term: &Term,
        mut args: Vec<Expr>,
        mode: EvalMode,
        span: Span,
    ) -> Result<Expr> {
        let mut uses = vec![0; args.len()];
        count_uses(term, &mut uses);
        let mut held = vec![];
        for (position, arg) in args.iter_mut().enumerate().filter(|(at, _)| uses[*at] > 1) {
            // As a literal, it would hold less firmly to its collation.
            if !arg.data_type.has_collations() {
                *arg = self.folded(arg.clone());
            }
            if !matches!(arg.op, Op::Column(_) | Op::Literal(_) | Op::Input(_)) {
                let column = Expr::column(self.held_id(position, arg), arg.data_type.clone());
                held.extend(column.as_column().zip(Some(std::mem::replace(arg, column))));
            }
        }
        let body = self.term(term, &Expansion { args: &args, mode, span, modifiers: None })?;
        Ok(holding(held, body, span))
    }

    pub(super) fn term(&mut self, term: &Term, from: &Expansion<'_>) -> Result<Expr> {
        let parts = parts_of(term).into_iter().map(|part| self.term(part, from));
        let mut parts = parts.collect::<Result<Vec<_>>>()?;
        let expr = match term {
            Term::Arg(position) => return Ok(from.args[*position].clone()),
            Term::Literal(value, data_type) => Expr::literal(value.clone(), data_type.clone()),
            Term::Call(name, _, mode) => {
                self.call_at(name, parts, mode.unwrap_or(from.mode), from.span)?
            }
            Term::Cast(_, to, mode) => self.cast(parts.remove(0), to, mode.unwrap_or(from.mode))?,
            Term::Compare(op, ..) => {
                self.comparison(Op::Compare(*op), parts.remove(0), parts.remove(0))?
            }
            Term::NullSafeEq(..) => {
                self.comparison(Op::NullSafeEq, parts.remove(0), parts.remove(0))?
            }
            Term::And(_) => self.logic(Op::And, parts)?,
            Term::Or(_) => self.logic(Op::Or, parts)?,
            Term::Not(_) => self.logic(Op::Not, parts)?,
            Term::IsNull(_) => Expr::test(Op::IsNull, parts),
            Term::If(_) => self.case(parts)?,
            Term::Coalesce(_) => {
                let values = self.unify(parts, "coalesce")?;
                let data_type =
                    values.first().map_or(DataType::Null, |first| first.data_type.clone());
                Expr::new(Op::Coalesce, values, data_type)
            }
            Term::Now => Expr::new(Op::Input(Input::Now), [], DataType::Timestamp),
            Term::Accumulate(accumulator, _, data_type) => {
                let modifiers =
                    from.modifiers.ok_or_else(|| Error::internal("a scalar accumulates"))?;
                self.accumulate(accumulator.clone(), parts, data_type.clone(), modifiers)
            }
            Term::Window(function, _, data_type) => {
                let Some(modifiers @ Modifiers { over: Some(over), .. }) = from.modifiers else {
                    return Err(Error::internal("a window function has no window"));
                };
                self.window_column(function.clone(), parts, data_type.clone(), modifiers, over)
            }
        };
        Ok(expr.at(from.span))
    }
}

/// `body`, with each of `held` evaluated once before it.
pub fn holding(held: Vec<(ColumnId, Expr)>, body: Expr, span: Span) -> Expr {
    held.into_iter().rev().fold(body, |body, (id, value)| {
        let data_type = body.data_type.clone();
        Expr::new(Op::Let(id), [value, body], data_type).at(span)
    })
}

pub fn unsupported_syntax(name: &str, syntax: &str) -> Error {
    let class = "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX";
    Error::new(class, format!("The function `{name}` does not take {syntax}."))
}

fn parts_of(term: &Term) -> Vec<&Term> {
    match term {
        Term::Arg(_) | Term::Literal(..) | Term::Now => vec![],
        Term::Cast(part, ..) | Term::Not(part) | Term::IsNull(part) => vec![part],
        Term::Compare(_, left, right) | Term::NullSafeEq(left, right) => vec![left, right],
        Term::If(parts) => parts.iter().collect(),
        Term::Call(_, parts, _)
        | Term::And(parts)
        | Term::Or(parts)
        | Term::Coalesce(parts)
        | Term::Accumulate(_, parts, _)
        | Term::Window(_, parts, _) => parts.iter().collect(),
    }
}

fn count_uses(term: &Term, uses: &mut [usize]) {
    if let Term::Arg(position) = term {
        uses[*position] += 1;
    }
    parts_of(term).into_iter().for_each(|part| count_uses(part, uses));
}
