//! Generators, in a select list, in `LATERAL VIEW` and in `FROM`. Each repeats its input row, and
//! computes its columns from the position of the copy.

use std::rc::Rc;
use std::sync::Arc;

use firesteel_functions::{Definition, Generator, Term, find_function};
use firesteel_plan::Expr;
use firesteel_plan::logical::{Attribute, NamedExpr, Plan};
use firesteel_types::{CompareOp, DataType, Error, Result, Span};

use super::Analyzer;
use super::call::{Expansion, built_in_name, function_named, unsupported_syntax};
use super::named_arguments::positional;
use super::names::{Clause, Item};
use super::scope::{Resolved, ScopeColumn};
use crate::unresolved::{Expression, ExpressionKind, Query};

pub struct Generate {
    /// The arguments, which are evaluated once for each input row.
    pub held: Vec<NamedExpr>,
    times: Expr,
    position: Attribute,
    pub columns: Vec<NamedExpr>,
}

impl Generate {
    pub fn extend(self, plan: Plan) -> Plan {
        plan.extend_wide(self.held).repeat(self.times, self.position).extend_wide(self.columns)
    }

    fn rename(&mut self, names: &[Arc<str>]) -> Result<()> {
        if !names.is_empty() && names.len() != self.columns.len() {
            let (names, columns) = (names.len(), self.columns.len());
            let message = format!("There are {names} names for the generator's {columns} columns.");
            return Err(Error::new("UDTF_ALIAS_NUMBER_MISMATCH", message));
        }
        self.columns.iter_mut().zip(names).for_each(|(column, name)| column.name = name.clone());
        Ok(())
    }
}

pub fn is_generator(name: &str) -> bool {
    find_function(name).is_some_and(|found| matches!(found.definition, Definition::Generator(_)))
}

pub fn misplaced_generator(name: &str, clause: Clause) -> Error {
    let (class, fault) = match clause {
        Clause::Select => ("UNSUPPORTED_GENERATOR.NESTED_IN_EXPRESSIONS", "inside an expression"),
        _ => ("UNSUPPORTED_GENERATOR.OUTSIDE_SELECT", "in this clause"),
    };
    Error::new(class, format!("The generator `{name}` cannot be used {fault}."))
}

/// The name of the function, if `expression` is a call of one.
pub fn called(expression: &Expression) -> Option<String> {
    let ExpressionKind::Call(call) = &expression.kind else { return None };
    built_in_name(&call.name).ok().filter(|_| call.over.is_none())
}

impl Analyzer<'_> {
    /// Adds the columns of an item of a select list, if it is a generator.
    pub(super) fn generator_item(&mut self, item: &Expression) -> Result<bool> {
        let call = item.unaliased();
        if !called(call).is_some_and(|name| is_generator(&name)) {
            return Ok(false);
        }
        let mut generate = self.generator_call(call, false)?;
        if let ExpressionKind::Alias(names) = &item.kind {
            generate.rename(names)?;
        }
        let level = self.level_mut();
        for arg in &generate.held {
            let class = "UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_GENERATOR";
            level.refuse_lateral_alias(&arg.expr, class)?;
        }
        for column in &generate.columns {
            level.add_item(Item { column: column.passed_through(), is_aliased: true });
        }
        level.generators.push(generate);
        Ok(true)
    }

    pub(super) fn lateral_view(
        &mut self,
        call: &Expression,
        outer: bool,
        (alias, names): (&Arc<str>, &[Arc<str>]),
        input: &Query,
    ) -> Result<Resolved> {
        let Resolved { plan, scope } = self.relation(input)?;
        let mut generate =
            self.within(&scope, Clause::Other, |this| this.generator_call(call, outer))?;
        generate.rename(names)?;
        let qualifier: Rc<[Arc<str>]> = [Arc::clone(alias)].into();
        let column = |of| ScopeColumn { qualifier: Rc::clone(&qualifier), ..ScopeColumn::of(of) };
        let columns = scope.columns.iter().cloned().chain(generate.columns.iter().map(column));
        let columns = columns.collect();
        Ok(Resolved::new(generate.extend(plan), columns))
    }

    pub(super) fn generated_table(&mut self, name: &str, args: &[Expression]) -> Result<Resolved> {
        let span = self.place(args.first().map(|arg| arg.span).unwrap_or_default());
        let generate = self
            .within(&Rc::default(), Clause::Other, |this| this.generate(name, args, false, span))?;
        let columns = generate.columns.iter().map(ScopeColumn::of).collect();
        Ok(Resolved::new(generate.extend(Plan::one_row()), columns))
    }

    fn generator_call(&mut self, call: &Expression, outer: bool) -> Result<Generate> {
        let (name, span) =
            (called(call).unwrap_or_else(|| call.to_string()), self.place(call.span));
        if let ExpressionKind::Call(written) = &call.kind
            && let Some(modifier) = written.modifier()
        {
            return Err(unsupported_syntax(&name, modifier).at(span));
        }
        if matches!(&*name, "variant_explode" | "variant_explode_outer") {
            let message = format!("`{name}` gives a table, so it belongs in FROM, after LATERAL.");
            return Err(Error::new("NOT_A_SCALAR_FUNCTION", message).at(span));
        }
        self.generate(&name, &call.args, outer, span).map_err(|error| error.at(span))
    }

    pub(super) fn generate(
        &mut self,
        name: &str,
        args: &[Expression],
        outer: bool,
        span: Span,
    ) -> Result<Generate> {
        args.iter().try_for_each(|arg| self.refuse_stored_functions(arg, "a generator"))?;
        let Definition::Generator(bind) = &function_named(name)?.definition else {
            let message = format!("`{name}` is no generator.");
            return Err(Error::new("UNSUPPORTED_GENERATOR.NOT_GENERATOR", message));
        };
        let args = self.expanded(&positional(name, args)?)?;
        let (mode, arguments) = (self.mode(), self.arguments(name, &args));
        let mut generator = bind(&self.request(name, &arguments, mode))?;
        if outer || generator.outer {
            generator = with_a_row_for_none(generator, args.len());
        }
        let held: Vec<_> = args.into_iter().map(|arg| self.define(&name.into(), arg)).collect();
        let position = self.new_position();
        let args: Vec<_> = held.iter().map(NamedExpr::column).chain([position.expr()]).collect();
        let from = Expansion { args: &args, mode, span, modifiers: None };
        let times = self.term(&generator.rows.cast(DataType::Long), &from)?;
        let column = |(name, term): &(Arc<str>, Term)| {
            let value = self.term(term, &from)?;
            Ok(self.define(name, value))
        };
        let columns = generator.columns.iter().map(column).collect::<Result<_>>()?;
        Ok(Generate { held, times, position, columns })
    }

    /// The column that numbers the copies of a row.
    pub(super) fn new_position(&self) -> Attribute {
        Attribute { nullable: false, ..self.new_attribute("position", DataType::Long) }
    }
}

fn with_a_row_for_none(Generator { rows, columns, .. }: Generator, position: usize) -> Generator {
    let is_real = Term::Arg(position).compare(CompareOp::Less, rows.clone());
    let or_null = |(name, value)| (name, is_real.clone().choose(value, Term::null(DataType::Null)));
    let is_none = rows.clone().compare(CompareOp::Eq, Term::int(0));
    let columns = columns.into_iter().map(or_null).collect();
    Generator { rows: is_none.choose(Term::int(1), rows), columns, outer: false }
}
