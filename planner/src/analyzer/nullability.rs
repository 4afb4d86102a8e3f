//! What Spark's schema of a frame says about NULL.
//!
//! It rests on declarations and on Spark's rules for each function, and never on the data. So it
//! only describes: no answer depends on it but that of `to_avro` without a schema.

use std::sync::Arc;

use firesteel_functions::{Accumulator, EvalMode, WindowFunction};
use firesteel_plan::logical::{JoinKind, NamedExpr, Node, Plan};
use firesteel_plan::{Call, ColumnId, Expr, Input, Op, SubqueryKind};
use firesteel_types::{DataType, Field, with_stack};
use rustc_hash::FxHashMap;

/// The functions whose results Spark declares nullable although no argument is.
const ALWAYS_NULLABLE: &str = include_str!("always_nullable.txt");
/// Those whose results it declares nullable only if an argument is, though ours can be NULL by itself.
const NULLABLE_BY_ARGUMENTS: &str = "array_repeat array_sort bitmap_count filter from_base32 from_csv \
    locate map_filter map_zip_with position shuffle sort_array to_unix_timestamp transform transform_keys \
    transform_values uniform unix_timestamp zip_with";
/// Those that are NULL only if their first argument is.
const NULLABLE_BY_FIRST: &str = "array_append array_prepend concat_ws format_string printf to_avro";
const NEVER_NULL_AGGREGATES: [&str; 6] = [
    "approx_count_distinct",
    "array_agg",
    "bitmap_construct_agg",
    "bitmap_or_agg",
    "collect_list",
    "collect_set",
];
/// The functions whose results have the elements or the entries of their arguments of the same type.
const KEEPING_PARTS: [&str; 15] = [
    "array_distinct",
    "array_except",
    "array_intersect",
    "array_remove",
    "array_sort",
    "array_union",
    "concat",
    "filter",
    "map_concat",
    "map_filter",
    "reverse",
    "shuffle",
    "slice",
    "sort_array",
    "transform_keys",
];

/// Of a value, and of its parts. The default is that all may be NULL.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Nullability {
    pub is_never_null: bool,
    /// Of an array's elements, of a map's keys and values, or of each field of a struct.
    parts: Arc<[Nullability]>,
    /// A NULL, or an empty array's element, says nothing about the parts of the values beside it.
    has_no_parts: bool,
}

/// A column as a schema declares it. The flags for NULL in `field` mean nothing.
#[derive(Clone, Debug)]
pub struct DeclaredColumn {
    pub field: Field,
    pub nullability: Nullability,
}

impl From<Field> for DeclaredColumn {
    fn from(field: Field) -> Self {
        Self { field, nullability: Nullability::default() }
    }
}

impl Nullability {
    pub fn new(is_never_null: bool, parts: impl IntoIterator<Item = Self>) -> Self {
        Self { is_never_null, parts: parts.into_iter().collect(), has_no_parts: false }
    }

    fn flat(is_never_null: bool) -> Self {
        Self { is_never_null, ..Self::default() }
    }

    pub fn part(&self, position: usize) -> Self {
        self.parts.get(position).cloned().unwrap_or_default()
    }

    /// The same parts in a value that may be NULL unless `holds`.
    pub fn only_if(self, holds: bool) -> Self {
        Self { is_never_null: self.is_never_null && holds, ..self }
    }

    /// Of a value that is one or the other.
    fn or(&self, other: &Self) -> Self {
        if self.has_no_parts || other.has_no_parts {
            let (bare, full) = if self.has_no_parts { (self, other) } else { (other, self) };
            return full.clone().only_if(bare.is_never_null);
        }
        let parts = self.parts.iter().zip(&*other.parts).map(|(a, b)| with_stack(|| a.or(b)));
        Self::new(self.is_never_null && other.is_never_null, parts)
    }

    fn one_of(all: impl IntoIterator<Item = Self>) -> Self {
        all.into_iter()
            .reduce(|a, b| a.or(&b))
            .unwrap_or(Self { has_no_parts: true, ..Self::flat(true) })
    }
}

pub type Columns = FxHashMap<ColumnId, Nullability>;

/// For the columns of `plan`, given those of its scans and batch operators.
pub fn nullability_in(plan: &Plan, declared: Columns) -> Columns {
    let mut walk = Walk::new(declared);
    walk.node(plan);
    walk.columns
}

pub struct Walk {
    columns: Columns,
    /// Of the first parameter of the outermost lambda.
    variable: Nullability,
}

impl Walk {
    pub fn new(declared: Columns) -> Self {
        Self { columns: declared, variable: Nullability::default() }
    }

    fn node(&mut self, plan: &Plan) {
        plan.inputs().into_iter().for_each(|input| with_stack(|| self.node(input)));
        self.own_columns(plan);
    }

    /// Takes in one node, after its inputs.
    pub fn own_columns(&mut self, plan: &Plan) {
        match plan.node() {
            Node::Range { column, .. } | Node::Repeat { position: column, .. } => {
                self.columns.insert(column.id, Nullability::flat(true));
            }
            Node::Project { columns, .. } | Node::Extend { columns, .. } => self.define(columns),
            Node::Values { columns, rows } | Node::Expand { columns, projections: rows, .. } => {
                for (at, column) in columns.iter().enumerate() {
                    let cells = Nullability::one_of(rows.iter().map(|row| self.of(&row[at])));
                    self.columns.insert(column.id, cells);
                }
            }
            Node::Union { columns, inputs } => {
                for (at, column) in columns.iter().enumerate() {
                    let each = inputs.iter().map(|input| self.of(&input.output()[at].expr()));
                    let united = Nullability::one_of(each);
                    self.columns.insert(column.id, united);
                }
            }
            Node::Aggregate { keys, calls, .. } => {
                self.define(keys);
                for call in calls {
                    let result = self.accumulated(&call.accumulator, &call.args, &call.data_type);
                    self.columns.insert(call.id, result);
                }
            }
            Node::Window { window, .. } => {
                for call in &window.calls {
                    let data_type = &call.column.data_type;
                    let result = match &call.function {
                        WindowFunction::Accumulate(it) => {
                            self.accumulated(it, &call.args, data_type)
                        }
                        other if other.may_give_null() => self.chosen(&call.args, data_type),
                        _ => Nullability::flat(true),
                    };
                    self.columns.insert(call.column.id, result);
                }
            }
            Node::Join { kind, left, right, .. } => {
                let padded: &[&Plan] = match kind {
                    JoinKind::LeftOuter | JoinKind::Single => &[right],
                    JoinKind::RightOuter => &[left],
                    JoinKind::FullOuter => &[left, right],
                    _ => &[],
                };
                for column in padded.iter().flat_map(|side| side.output()) {
                    self.columns.entry(column.id).and_modify(|it| it.is_never_null = false);
                }
            }
            _ => {}
        }
    }

    fn define(&mut self, columns: &[NamedExpr]) {
        for column in columns.iter().filter(|column| !column.is_passed_through()) {
            let nullability = self.of(&column.expr);
            self.columns.entry(column.id).or_insert(nullability);
        }
    }

    fn accumulated(&mut self, by: &Accumulator, args: &[Expr], result: &DataType) -> Nullability {
        match by {
            Accumulator::Count => Nullability::flat(true),
            Accumulator::Custom { name, .. } if NEVER_NULL_AGGREGATES.contains(&&**name) => {
                let element = args.first().map(|arg| self.of(arg)).unwrap_or_default();
                Nullability::new(true, [Nullability { is_never_null: true, ..element }])
            }
            _ => self.chosen(args, result),
        }
    }

    /// Of a result that is NULL or a value of the first argument.
    fn chosen(&mut self, args: &[Expr], result: &DataType) -> Nullability {
        let first = args.first().filter(|first| first.data_type == *result);
        first.map(|first| self.of(first).only_if(false)).unwrap_or_default()
    }

    pub fn of(&mut self, expr: &Expr) -> Nullability {
        if let Op::Let(id) = expr.op {
            let held = with_stack(|| self.of(&expr.args[0]));
            self.columns.insert(id, held);
            return with_stack(|| self.of(&expr.args[1]));
        }
        let mut args: Vec<Nullability> = Vec::with_capacity(expr.args.len());
        for arg in &*expr.args {
            if arg.op == (Op::Lambda { first_slot: 0 }) {
                self.variable = args.first().map(|first| first.part(0)).unwrap_or_default();
            }
            args.push(with_stack(|| self.of(arg)));
        }
        let none_is_null = args.iter().all(|arg| arg.is_never_null);
        let of_values = |positions: &mut dyn Iterator<Item = usize>| {
            Nullability::one_of(positions.map(|at| args[at].clone()))
        };
        match &expr.op {
            Op::Column(id) => self.columns.get(id).cloned().unwrap_or_default(),
            Op::Literal(value) => {
                Nullability { has_no_parts: value.is_null(), ..Nullability::flat(!value.is_null()) }
            }
            Op::Input(input) => Nullability::flat(*input == Input::Now),
            Op::Call(call) => called(call, expr, &args),
            Op::Cast(mode) => {
                let may_fail = *mode == EvalMode::Try
                    || cast_is_nullable(&expr.args[0].data_type, &expr.data_type);
                args.remove(0).only_if(!may_fail)
            }
            Op::Compare(_) | Op::In | Op::And | Op::Or | Op::Not => Nullability::flat(none_is_null),
            Op::NullSafeEq | Op::IsNull => Nullability::flat(true),
            Op::Case => {
                of_values(&mut (0..args.len()).filter(|at| at % 2 == 1 || at + 1 == args.len()))
            }
            Op::Coalesce => Nullability {
                is_never_null: args.iter().any(|arg| arg.is_never_null),
                ..of_values(&mut (0..args.len()))
            },
            Op::Lambda { .. } => args.remove(0),
            Op::Variable(0) => self.variable.clone(),
            Op::Subquery(subquery) => Nullability::flat(subquery.kind == SubqueryKind::Exists),
            Op::Variable(_) | Op::Lookup(_) | Op::Let(_) => Nullability::default(),
        }
    }
}

fn called(call: &Call, expr: &Expr, args: &[Nullability]) -> Nullability {
    let name = &*call.name;
    let mut values =
        args.iter().zip(&*expr.args).filter(|(_, it)| !matches!(it.op, Op::Lambda { .. }));
    let none_is_null = values.all(|(arg, _)| arg.is_never_null);
    let position = |at: usize| {
        let literal = expr.args.get(at).and_then(Expr::as_literal);
        literal.map_or(0, |position| position.datum().as_i64() as usize)
    };
    let every_other = |first: usize| args.iter().skip(first).step_by(2).cloned();
    let parts = match name {
        "$entry" => return args[0].part(position(2)),
        "$field" if matches!(expr.args[0].data_type, DataType::Struct(_)) => {
            return args[0].part(position(1)).only_if(none_is_null);
        }
        "$element" | "element_at" | "try_element_at" | "get" | "array_max" | "array_min" => {
            let is_map = matches!(expr.args[0].data_type, DataType::Map(..));
            return args[0].part(usize::from(is_map)).only_if(false);
        }
        "$field" => {
            let element = args[0].part(0);
            vec![element.part(position(1)).only_if(element.is_never_null)]
        }
        "array" => vec![Nullability::one_of(args.iter().cloned())],
        "map" => vec![Nullability::one_of(every_other(0)), Nullability::one_of(every_other(1))],
        "named_struct" => every_other(1).collect(),
        "array_repeat" => vec![args[0].clone()],
        "flatten" => vec![args[0].part(0).part(0)],
        "map_from_arrays" => vec![args[0].part(0), args[1].part(0)],
        "map_entries" => vec![Nullability::new(true, [Nullability::flat(true), args[0].part(1)])],
        "transform" | "zip_with" => Vec::from_iter(args.last().cloned()),
        "transform_values" => vec![args[0].part(0), args[1].clone()],
        "split" | "sequence" | "arrays_zip" | "array_compact" => vec![Nullability::flat(true)],
        _ if KEEPING_PARTS.contains(&name) => {
            let alike =
                args.iter().zip(&*expr.args).filter(|(_, it)| it.data_type == expr.data_type);
            Nullability::one_of(alike.map(|(arg, _)| arg.clone())).parts.to_vec()
        }
        _ => vec![],
    };
    let is_among = |names: &str| names.split_ascii_whitespace().any(|other| other == name);
    let is_never_null = match name {
        _ if is_among(ALWAYS_NULLABLE) => false,
        _ if is_among(NULLABLE_BY_ARGUMENTS) => none_is_null,
        _ if is_among(NULLABLE_BY_FIRST) => args.first().is_some_and(|first| first.is_never_null),
        "greatest" | "least" => args.iter().any(|arg| arg.is_never_null),
        "array_contains" | "arrays_overlap" | "flatten" | "map_from_entries" => {
            let elements = args
                .iter()
                .zip(&*expr.args)
                .filter(|(_, it)| matches!(it.data_type, DataType::Array(_)));
            none_is_null && elements.map(|(array, _)| array.part(0)).all(|it| it.is_never_null)
        }
        _ => !call.nulls.result_is_nullable(!none_is_null),
    };
    Nullability::new(is_never_null, parts)
}

/// Whether Spark declares the cast nullable, which it does in ANSI mode too.
fn cast_is_nullable(from: &DataType, to: &DataType) -> bool {
    use DataType::*;
    let whole_digits = |of: &DataType| match of {
        Boolean => Some(1),
        Byte => Some(3),
        Short => Some(5),
        Int => Some(10),
        Long => Some(20),
        Decimal { precision, scale } => Some(precision - scale),
        _ => None,
    };
    match (from, to) {
        _ if from == to => false,
        (Variant, _) => true,
        (Null, _) | (String | DeclaredString(_), Binary) | (_, String | DeclaredString(_)) => false,
        (Timestamp, Date) | (Date, Timestamp) => false,
        (String | DeclaredString(_), _) | (_, Date) | (Date, _) | (Float | Double, Timestamp) => {
            true
        }
        (Timestamp, Byte | Short | Int) | (_, CalendarInterval) => true,
        (_, Decimal { precision, scale }) => whole_digits(from).is_none_or(|digits| {
            // Rounding may add a digit.
            digits + u8::from(from.scale() > *scale) > precision - scale
        }),
        _ => (from.is_floating() || from.is_decimal()) && to.is_integral(),
    }
}
