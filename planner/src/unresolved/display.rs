//! Unresolved plans as text: expressions as SQL, and queries as an indented tree.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use firesteel_functions::{Environment, cast};
use firesteel_types::settings::TIME_ZONE;
use firesteel_types::{DataType, Settings, Value, with_stack};

use super::column_name::{LAMBDA_VARIABLE, write_name};
use super::{
    Expression, ExpressionKind, FrameBound, FunctionCall, GroupingElement, JoinCondition, Name,
    Ordering, Parameter, Quantifier, Query, Relation, Select, Window,
};

/// Which argument of `function` is a secret key, if any is.
pub(crate) fn key_position(function: &str) -> Option<usize> {
    let keyed = [("aes_encrypt", 1), ("aes_decrypt", 1), ("try_aes_decrypt", 1), ("hmac", 0)];
    keyed.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(function)).map(|(_, at)| at)
}

/// The items with `separator` between them.
pub(crate) fn joined<T: Display>(
    items: impl IntoIterator<Item = T> + Clone,
    separator: &str,
) -> impl Display {
    fmt::from_fn(move |f| {
        items.clone().into_iter().enumerate().try_for_each(|(index, item)| {
            write!(f, "{}{item}", if index == 0 { "" } else { separator })
        })
    })
}

pub(super) fn list<T: Display>(items: &[T]) -> impl Display {
    joined(items, ", ")
}

pub(super) fn orderings(keys: &[Ordering], text: fn(&Expression) -> String) -> impl Display {
    let key = move |key: &Ordering| {
        let direction = if key.descending { "DESC" } else { "ASC" };
        format!(
            "{} {direction} NULLS {}",
            text(&key.value),
            if key.nulls_first { "FIRST" } else { "LAST" }
        )
    };
    joined(keys.iter().map(key), ", ")
}

fn tuples(rows: &[Vec<Expression>]) -> impl Display {
    joined(rows.iter().map(|row| format!("({})", list(row))), ", ")
}

impl Display for Name {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        joined(&self.parts, ".").fmt(f)
    }
}

impl Display for Parameter {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => write!(f, ":{name}"),
            Self::Positional(position) => write!(f, "?{}", position + 1),
        }
    }
}

impl Display for Expression {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Text { expression: self, as_name: false, is_hidden: false, variables: &[] }.fmt(f)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Text<'a> {
    pub expression: &'a Expression,
    /// In a name, Spark drops qualifiers, quotes and subqueries, and respells some operators.
    as_name: bool,
    /// A key is left out, since a column's name is stored next to the encrypted values.
    is_hidden: bool,
    /// Those of the lambdas around it.
    variables: &'a [Arc<str>],
}

impl<'a> Text<'a> {
    pub fn name_of(expression: &'a Expression) -> Self {
        Self { expression, as_name: true, is_hidden: false, variables: &[] }
    }

    pub fn unaliased(self) -> Self {
        Self { expression: self.expression.unaliased(), ..self }
    }
}

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.is_hidden {
            return f.write_str("***");
        }
        let variables = match &self.expression.kind {
            ExpressionKind::Column(name)
                if self.as_name && self.variables.contains(&name.parts[0]) =>
            {
                return write!(
                    f,
                    "{LAMBDA_VARIABLE}{}",
                    joined(name.parts[1..].iter().map(|it| format!(".{it}")), "")
                );
            }
            ExpressionKind::Lambda(own) => &[self.variables, own].concat(),
            _ => self.variables,
        };
        let args =
            self.expression.args.iter().map(|expression| Text { expression, variables, ..*self });
        let mut args: Vec<_> = args.collect();
        if let ExpressionKind::Call(call) = &self.expression.kind
            && let Some(position) = key_position(call.name.last())
            && let Some(key) = args.get_mut(position)
        {
            key.is_hidden = !key.expression.is_column();
        }
        with_stack(|| match self.as_name {
            true => write_name(f, &self.expression.kind, &args),
            false => write_expression(f, &self.expression.kind, &args),
        })
    }
}

pub(super) fn write_branches(
    f: &mut Formatter<'_>,
    branches: &[Text<'_>],
    condition: impl Fn(&Text<'_>) -> String,
) -> fmt::Result {
    branches.chunks(2).try_for_each(|branch| match branch {
        [test, value] => write!(f, " WHEN {} THEN {value}", condition(test)),
        _ => write!(f, " ELSE {}", branch[0]),
    })?;
    f.write_str(" END")
}

pub(super) fn write_expression(
    f: &mut Formatter<'_>,
    kind: &ExpressionKind,
    args: &[Text<'_>],
) -> fmt::Result {
    use ExpressionKind::*;
    match kind {
        Column(name) => name.fmt(f),
        Star(star) => {
            star.qualifier.iter().try_for_each(|name| write!(f, "{name}."))?;
            match &star.pattern {
                Some(pattern) => write!(f, "`{pattern}`")?,
                None => f.write_str("*")?,
            }
            write_clause(f, " EXCEPT", &star.except)?;
            write_clause(f, " REPLACE", args)
        }
        Literal(value, data_type) => write_literal(f, value, data_type),
        TypedLiteral(text, to) => write!(f, "{} '{text}'", to.to_string().to_uppercase()),
        Parameter(parameter) => parameter.fmt(f),
        Alias(names) => write!(f, "{} AS {}", args[0], list(names)),
        NamedArgument(name) => write!(f, "{name} => {}", args[0]),
        Call(call) => write_call(f, &call.name, call, args),
        Infix(symbol) => write!(f, "({} {symbol} {})", args[0], args[1]),
        Prefix(symbol) => write!(f, "({symbol} {})", args[0]),
        Compare(op) => write!(f, "({} {} {})", args[0], op.symbol(), args[1]),
        NullSafeEq => write!(f, "({} <=> {})", args[0], args[1]),
        And => write!(f, "({})", joined(args, " AND ")),
        Or => write!(f, "({})", joined(args, " OR ")),
        Not => write!(f, "(NOT {})", args[0]),
        IsNull { negated: false } => write!(f, "({} IS NULL)", args[0]),
        IsNull { negated: true } => write!(f, "({} IS NOT NULL)", args[0]),
        Between => write!(f, "({} BETWEEN {} AND {})", args[0], args[1], args[2]),
        In => write!(f, "({} IN ({}))", args[0], list(&args[1..])),
        Match { function, quantifier, escape } => {
            write!(f, "{} {} ", args[0], function.to_uppercase())?;
            match (&args[1..], quantifier) {
                ([pattern], _) => pattern.fmt(f)?,
                (patterns, Quantifier::Any) => write!(f, "ANY ({})", list(patterns))?,
                (patterns, Quantifier::All) => write!(f, "ALL ({})", list(patterns))?,
            }
            escape.iter().try_for_each(|escape| write!(f, " ESCAPE '{escape}'"))
        }
        Case { has_operand } => {
            let (operand, branches) = args.split_at(usize::from(*has_operand));
            f.write_str("CASE")?;
            operand.iter().try_for_each(|operand| write!(f, " {operand}"))?;
            write_branches(f, branches, |condition| condition.to_string())
        }
        Cast { to, is_try } => {
            let prefix = if *is_try { "TRY_" } else { "" };
            write!(f, "{prefix}CAST({} AS {})", args[0], to.to_string().to_uppercase())
        }
        Row => write!(f, "({})", list(args)),
        Field(name) => write!(f, "{}.{name}", args[0]),
        Path(steps) => {
            write!(
                f,
                "{}:{}",
                args[0],
                joined(steps.iter(), "").to_string().trim_start_matches('.')
            )
        }
        Subscript => write!(f, "{}[{}]", args[0], args[1]),
        Lambda(names) => write!(f, "({}) -> {}", list(names), args[0]),
        ScalarSubquery(query) => write!(f, "{}", inline(query)),
        Exists(query) => write!(f, "EXISTS {}", inline(query)),
        InSubquery(query) => write!(f, "(({}) IN {})", list(args), inline(query)),
        Table(table) => write!(f, "TABLE {}", inline(&table.query)),
        Frame(kind) => kind.write(f, args),
    }
}

fn write_literal(f: &mut Formatter<'_>, value: &Value, data_type: &DataType) -> fmt::Result {
    if value.is_null() {
        return f.write_str("NULL");
    }
    if *data_type == DataType::Binary {
        let digits = value.datum().as_bytes().iter().map(|byte| format!("{byte:02X}"));
        return write!(f, "X'{}'", joined(digits, ""));
    }
    // Only a timestamp that a program passed depends on a setting. It gets the machine's zone, if
    // that has a name.
    let in_utc = |_| Environment::new(&Settings::default().with(TIME_ZONE, "UTC")?);
    let environment =
        Environment::new(&Settings::default()).or_else(in_utc).map_err(|_| fmt::Error)?;
    let text = cast::to_text(value.datum(), data_type, &environment);
    match data_type {
        DataType::String => write!(f, "'{}'", text.escape_debug()),
        DataType::CalendarInterval => write!(f, "INTERVAL '{text}'"),
        _ => f.write_str(&text),
    }
}

fn write_clause<T: Display>(f: &mut Formatter<'_>, keyword: &str, items: &[T]) -> fmt::Result {
    if items.is_empty() { Ok(()) } else { write!(f, "{keyword} ({})", list(items)) }
}

fn write_call(
    f: &mut Formatter<'_>,
    name: impl Display,
    call: &FunctionCall,
    args: &[impl Display],
) -> fmt::Result {
    write!(f, "{name}({}{})", if call.distinct { "DISTINCT " } else { "" }, list(args))?;
    if !call.within_group.is_empty() {
        write!(
            f,
            " WITHIN GROUP (ORDER BY {})",
            orderings(&call.within_group, Expression::to_string)
        )?;
    }
    call.filter.iter().try_for_each(|filter| write!(f, " FILTER (WHERE {filter})"))?;
    if let Some(ignore) = call.ignore_nulls {
        f.write_str(if ignore { " IGNORE NULLS" } else { " RESPECT NULLS" })?;
    }
    call.over.iter().try_for_each(|window| write!(f, " OVER {window}"))
}

impl Display for Window {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (partition_by, order_by, frame) = match self {
            Self::Named(name) => return name.fmt(f),
            Self::Defined { partition_by, order_by, frame } => (partition_by, order_by, frame),
        };
        let clauses = [
            (!partition_by.is_empty()).then(|| format!("PARTITION BY {}", list(partition_by))),
            (!order_by.is_empty())
                .then(|| format!("ORDER BY {}", orderings(order_by, Expression::to_string))),
            frame.as_ref().map(|frame| {
                let unit = if frame.rows { "ROWS" } else { "RANGE" };
                format!("{unit} BETWEEN {} AND {}", frame.start, frame.end)
            }),
        ];
        write!(f, "({})", joined(clauses.iter().flatten(), " "))
    }
}

impl Display for FrameBound {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Preceding(None) => f.write_str("UNBOUNDED PRECEDING"),
            Self::Preceding(Some(offset)) => write!(f, "{offset} PRECEDING"),
            Self::CurrentRow => f.write_str("CURRENT ROW"),
            Self::Following(Some(offset)) => write!(f, "{offset} FOLLOWING"),
            Self::Following(None) => f.write_str("UNBOUNDED FOLLOWING"),
        }
    }
}

impl Display for GroupingElement {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key(key) => key.fmt(f),
            Self::Rollup(units) => write!(f, "ROLLUP({})", tuples(units)),
            Self::Cube(units) => write!(f, "CUBE({})", tuples(units)),
            Self::Set(keys) => write!(f, "({})", list(keys)),
            Self::Sets(sets) => with_stack(|| write!(f, "GROUPING SETS({})", list(sets))),
            Self::SetsOf { keys, sets } => {
                write!(f, "{} GROUPING SETS({})", list(keys), list(sets))
            }
        }
    }
}

/// One operator on each line, with its inputs indented below it.
impl Display for Query {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_tree(f, self, 0)
    }
}

fn write_tree(f: &mut Formatter<'_>, query: &Query, depth: usize) -> fmt::Result {
    f.write_str(&"  ".repeat(depth))?;
    let inputs = write_operator(f, query)?;
    writeln!(f)?;
    with_stack(|| inputs.into_iter().try_for_each(|input| write_tree(f, input, depth + 1)))
}

/// A subquery on one line, with each operator's inputs in braces after it.
fn inline(query: &Query) -> impl Display {
    fmt::from_fn(|f| {
        f.write_str("{")?;
        for input in write_operator(f, query)? {
            with_stack(|| write!(f, " {}", inline(input)))?;
        }
        f.write_str("}")
    })
}

/// Returns the operator's inputs.
fn write_operator<'q>(
    f: &mut Formatter<'_>,
    query: &'q Query,
) -> Result<Vec<&'q Query>, fmt::Error> {
    let (written, inputs) = match query.unmarked().relation() {
        Relation::Frame(frame) => return frame.step.write(f),
        Relation::OneRow => (f.write_str("OneRow"), vec![]),
        Relation::Table { name, .. } => (write!(f, "Table {name}"), vec![]),
        Relation::Path { path, .. } => (write!(f, "Files '{path}'"), vec![]),
        Relation::Opened { name, .. } => (write!(f, "Table {name}"), vec![]),
        Relation::Changes(bound) => {
            (write!(f, "Changes to {}", bound.changes.table), Vec::from_iter(&bound.changes.source))
        }
        Relation::Values(rows) => (write!(f, "Values {}", tuples(rows)), vec![]),
        Relation::Function { name, args } => (write!(f, "Function {name}({})", list(args)), vec![]),
        Relation::Alias { name, columns, input } => {
            f.write_str("Alias")?;
            name.iter().try_for_each(|name| write!(f, " {name}"))?;
            (write_clause(f, "", columns), vec![input])
        }
        Relation::Filter { condition, input } => (write!(f, "Filter {condition}"), vec![input]),
        Relation::Select(select) => (write_select(f, select), vec![&select.input]),
        Relation::Join { kind, condition, lateral, left, right } => {
            write!(f, "Join {kind:?}{}", if *lateral { " lateral" } else { "" })?;
            let written = match condition {
                JoinCondition::None => Ok(()),
                JoinCondition::On(condition) => write!(f, " on {condition}"),
                JoinCondition::Using(names) => write_clause(f, " using", names),
                JoinCondition::Natural => f.write_str(" natural"),
            };
            (written, vec![left, right])
        }
        Relation::SetOperation { operator, all, inputs } => {
            (write!(f, "{operator:?}{}", if *all { " all" } else { "" }), inputs.iter().collect())
        }
        Relation::Sort { keys, distribute_by, global, input } => {
            let reach = if *global { "" } else { " each partition" };
            write!(f, "Sort{reach} {}", orderings(keys, Expression::to_string))?;
            (write_clause(f, " distributed by", distribute_by), vec![input])
        }
        Relation::Limit { count, offset, input } => {
            f.write_str("Limit")?;
            count.iter().try_for_each(|count| write!(f, " {count}"))?;
            (offset.iter().try_for_each(|offset| write!(f, " offset {offset}")), vec![input])
        }
        Relation::With { tables, recursive, body } => {
            let names = joined(tables.iter().map(|table| &table.name), ", ");
            let written = write!(f, "With{} {names}", if *recursive { " recursive" } else { "" });
            (written, tables.iter().map(|table| &table.query).chain([body]).collect())
        }
        Relation::Pivot(pivot) => {
            let (columns, values) = (list(&pivot.columns), list(&pivot.values));
            let written = write!(f, "Pivot {} for {columns} in {values}", list(&pivot.aggregates));
            (written, vec![&pivot.input])
        }
        Relation::Unpivot(unpivot) => {
            write!(f, "Unpivot {} for {} in", list(&unpivot.value_columns), unpivot.name_column)?;
            let mut groups = unpivot.groups.iter();
            (groups.try_for_each(|(columns, _)| write_clause(f, "", columns)), vec![&unpivot.input])
        }
        Relation::Unnest { arrays, .. } => (write!(f, "Unnest {}", list(arrays)), vec![]),
        Relation::BestMatch(join) => (join.fmt(f), vec![&join.left, &join.right]),
        Relation::Transform(transform) => (f.write_str("Transform"), vec![&transform.input]),
        Relation::Watermark { time, input } => (write!(f, "Watermark {time}"), vec![input]),
        Relation::Metrics(metrics) => (f.write_str("Metrics"), vec![&metrics.source]),
        Relation::ChangeFeed { name, .. } => (write!(f, "Changes of {name}"), vec![]),
        Relation::Generate { call, outer, alias, columns, input } => {
            write!(f, "Generate{} {call} as {alias}", if *outer { " outer" } else { "" })?;
            (write_clause(f, "", columns), vec![input])
        }
    };
    written.map(|()| inputs)
}

fn write_select(f: &mut Formatter<'_>, select: &Select) -> fmt::Result {
    f.write_str(if select.distinct { "Select distinct" } else { "Select" })?;
    for hint in &select.hints {
        write!(f, " /*+ {}({}) */", hint.name, list(&hint.args))?;
    }
    write!(f, " {}", list(&select.items))?;
    select.grouping.iter().try_for_each(|grouping| write!(f, " group by {}", list(grouping)))?;
    select.having.iter().try_for_each(|having| write!(f, " having {having}"))?;
    select.windows.iter().try_for_each(|(name, window)| write!(f, " window {name} as {window}"))?;
    select.qualify.iter().try_for_each(|qualify| write!(f, " qualify {qualify}"))
}
