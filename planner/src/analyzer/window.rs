//! Calls with `OVER`. Each becomes an expression over columns that `Window` nodes will define.

use firesteel_functions::{Accumulator, Definition, WindowFunction};
use firesteel_plan::logical::{Attribute, NamedExpr, Plan, SortKey};
use firesteel_plan::{ColumnId, Expr, FrameEdge, Window, WindowCall};
use firesteel_types::{DataType, Error, Result, Span};
use rustc_hash::FxHashMap;

use super::Analyzer;
use super::aggregate::Modifiers;
use super::call::{Expansion, unsupported_syntax};
use super::expression::is_repeatable;
use super::names::Clause;
use crate::unresolved::{self, Expression, FunctionCall, Ordering, WindowFrame};

/// The window functions that take `IGNORE NULLS`.
const SKIP_NULLS: [&str; 3] = ["lag", "lead", "nth_value"];

/// The windows of one `SELECT`.
#[derive(Default)]
pub struct Windows {
    /// Each may use the columns of those before it.
    steps: Vec<Step>,
    /// The position of the step that defines each column.
    defined: FxHashMap<ColumnId, usize>,
    /// Whether the arguments or the keys of a window function are being resolved.
    pub in_arguments: bool,
}

enum Step {
    /// An input that must be evaluated just once.
    Held(NamedExpr),
    Window(Window<Expr>),
}

/// What `OVER` says.
pub struct Over {
    partition_by: Vec<Expr>,
    order_by: Vec<SortKey<Expr>>,
    frame: [FrameEdge<Expr>; 2],
    ignores_nulls: bool,
}

impl Windows {
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    pub fn columns(&self) -> impl Iterator<Item = ColumnId> {
        self.defined.keys().copied()
    }

    pub fn is_used_by(&self, expr: &Expr) -> bool {
        !self.is_empty() && expr.free_columns().iter().any(|id| self.defined.contains_key(id))
    }

    pub fn inputs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.steps.iter_mut().flat_map(|step| match step {
            Step::Held(column) => vec![&mut column.expr],
            Step::Window(window) => window.inputs_mut(),
        })
    }

    /// Adds all results to `plan`.
    pub fn extend(self, plan: Plan) -> Plan {
        self.steps.into_iter().fold(plan, |plan, step| match step {
            Step::Held(column) => plan.extend_wide(vec![column]),
            Step::Window(window) => plan.window(window),
        })
    }

    /// The column with the call's result. It shares the sort of an earlier window where it can.
    fn add(&mut self, over: &Over, call: WindowCall<Expr>) -> Expr {
        let (partition_by, order_by) = (over.partition_by.clone(), over.order_by.clone());
        let (column, mut new) =
            (call.column.clone(), Window { partition_by, order_by, calls: vec![call] });
        let used = new.inputs().into_iter().flat_map(Expr::free_columns);
        let first = used.filter_map(|id| self.defined.get(&id)).max().map_or(0, |step| step + 1);
        for (position, step) in self.steps.iter_mut().enumerate().skip(first) {
            if let Step::Window(window) = step
                && (&window.partition_by, &window.order_by) == (&new.partition_by, &new.order_by)
            {
                let call = &new.calls[0];
                let is_same = |known: &&WindowCall<Expr>| {
                    (&known.function, &known.args, &known.filter, &known.frame)
                        == (&call.function, &call.args, &call.filter, &call.frame)
                        && known.column.data_type == column.data_type
                };
                if let Some(known) = window.calls.iter().find(is_same) {
                    return known.column.expr();
                }
                window.calls.append(&mut new.calls);
                self.defined.insert(column.id, position);
                return column.expr();
            }
        }
        self.push(column.id, Step::Window(new));
        column.expr()
    }

    fn push(&mut self, id: ColumnId, step: Step) {
        self.defined.insert(id, self.steps.len());
        self.steps.push(step);
    }
}

/// The partition keys, the sort keys and the frame, as they were written.
type Specification = (Vec<Expression>, Vec<Ordering>, Option<Box<WindowFrame>>);

pub fn misplaced_window(clause: Clause) -> Error {
    let (class, place) = match clause {
        Clause::Where => ("WINDOW_FUNCTION_NOT_ALLOWED_IN_CLAUSE", "in WHERE; use QUALIFY"),
        Clause::Having { .. } => {
            ("WINDOW_FUNCTION_NOT_ALLOWED_IN_CLAUSE", "in HAVING; use QUALIFY")
        }
        Clause::Values => {
            ("INVALID_INLINE_TABLE.CANNOT_EVALUATE_EXPRESSION_IN_INLINE_TABLE", "in VALUES")
        }
        _ => ("UNSUPPORTED_EXPR_FOR_OPERATOR", "here; select it under an alias"),
    };
    Error::new(class, format!("A window function is not allowed {place}."))
}

impl Analyzer<'_> {
    pub(super) fn window(
        &mut self,
        name: &str,
        definition: &Definition,
        call: &FunctionCall,
        args: &[Expression],
        span: Span,
    ) -> Result<Expr> {
        let window = call.over.as_ref().ok_or_else(|| Error::internal("a window has no OVER"))?;
        let clause = self.level().clause;
        if !matches!(clause, Clause::Select | Clause::Qualify) {
            return Err(misplaced_window(clause));
        }
        let specification = self.window_definition(window)?;
        check_call(name, definition, call, &specification)?;

        let was_in_arguments = std::mem::replace(&mut self.level_mut().windows.in_arguments, true);
        let mut args = match definition {
            Definition::Window(_) => self.expanded(args)?,
            _ => self.aggregate_arguments(name, call, args)?,
        };
        self.collate_arguments(name, &mut args)?;
        let args =
            args.into_iter().map(|arg| self.window_input(arg)).collect::<Result<Vec<_>>>()?;
        if call.distinct {
            let message = format!("`{name}` cannot be DISTINCT over a window.");
            return Err(Error::new("DISTINCT_WINDOW_FUNCTION_UNSUPPORTED", message));
        }
        let filter =
            call.filter.as_ref().map(|filter| self.aggregate_filter(filter)).transpose()?;
        let filter = filter.map(|filter| self.window_input(filter)).transpose()?;
        let over = Some(self.over(&specification, call.ignore_nulls == Some(true))?);
        self.level_mut().windows.in_arguments = was_in_arguments;

        let level = self.levels.len() - 1;
        let modifiers = Modifiers { level, name: name.into(), distinct: false, filter, over, span };
        let Definition::Window(bind) = definition else {
            return self.bind_aggregate(name, definition, call, args, &modifiers);
        };
        let (mode, arguments) = (self.mode(), self.arguments(name, &args));
        let term = bind(&self.request(name, &arguments, mode))?;
        self.term(&term, &Expansion { args: &args, mode, span, modifiers: Some(&modifiers) })
    }

    pub(super) fn window_definition<'w>(
        &'w self,
        mut window: &'w unresolved::Window,
    ) -> Result<Specification> {
        for _ in 0..=self.named_windows.len() {
            match window {
                unresolved::Window::Defined { partition_by, order_by, frame } => {
                    return Ok((partition_by.clone(), order_by.clone(), frame.clone()));
                }
                unresolved::Window::Named(name) => {
                    let found = self
                        .named_windows
                        .iter()
                        .rfind(|(known, _)| self.name_case().same(known, name));
                    let Some((_, named)) = found else {
                        let message = format!("No WINDOW clause defines `{name}`.");
                        return Err(Error::new("MISSING_WINDOW_SPECIFICATION", message));
                    };
                    window = named;
                }
            }
        }
        let message = "The windows are defined by each other.";
        Err(Error::new("INVALID_SQL_SYNTAX.INVALID_WINDOW_REFERENCE", message))
    }

    fn over(&mut self, specification: &Specification, ignores_nulls: bool) -> Result<Over> {
        let (partition_by, order_by, frame) = specification;
        let partition_by = partition_by.iter().map(|key| self.window_key(key));
        let partition_by = partition_by.collect::<Result<_>>()?;
        let order_by = order_by.iter().map(|SortKey { value, descending, nulls_first }| {
            let value = self.window_key(value)?;
            Ok(SortKey { value, descending: *descending, nulls_first: *nulls_first })
        });
        let order_by = order_by.collect::<Result<Vec<_>>>()?;
        let frame = match frame {
            Some(frame) => self.window_frame(frame, &order_by)?,
            None => [FrameEdge::Unbounded, FrameEdge::Peers],
        };
        Ok(Over { partition_by, order_by, frame, ignores_nulls })
    }

    fn window_key(&mut self, key: &Expression) -> Result<Expr> {
        let key = self.expression(key)?;
        if !key.data_type.is_orderable() {
            let message = format!("A window cannot sort by {}.", key.data_type.quoted());
            return Err(Error::new("EXPRESSION_TYPE_IS_NOT_ORDERABLE", message).at(key.span));
        }
        self.window_input(key)
    }

    fn window_input(&mut self, input: Expr) -> Result<Expr> {
        self.level()
            .refuse_lateral_alias(&input, "UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_WINDOW")?;
        if is_repeatable(&input) {
            return Ok(input);
        }
        let held = self.define(&"window_input".into(), input);
        self.level_mut().windows.push(held.id, Step::Held(held.clone()));
        Ok(held.column())
    }

    /// The column with the result of `function` over the window of `modifiers`.
    pub(super) fn window_column(
        &mut self,
        mut function: WindowFunction,
        mut args: Vec<Expr>,
        data_type: DataType,
        modifiers: &Modifiers,
        over: &Over,
    ) -> Expr {
        if let Some(nth) = as_nth(&function) {
            function = nth;
            args.truncate(1);
        }
        if let WindowFunction::Shift { skips_nulls, .. } | WindowFunction::Nth { skips_nulls, .. } =
            &mut function
        {
            *skips_nulls |= over.ignores_nulls;
        }
        // An argument is evaluated for all rows, and must not fail for those that are left out.
        if let Some(filter) = &modifiers.filter {
            for arg in args.iter_mut().filter(|arg| !arg.args.is_empty()) {
                *arg = arg.only_where(filter);
            }
        }
        let frame = match function.uses_frame() {
            true => over.frame.clone(),
            false => [FrameEdge::Unbounded, FrameEdge::Unbounded],
        };
        let column = self.new_attribute(modifiers.name.clone(), data_type);
        let column = Attribute { nullable: function.may_give_null(), ..column };
        let (filter, span) = (modifiers.filter.clone(), modifiers.span);
        self.level_mut()
            .windows
            .add(over, WindowCall { column, function, args, filter, frame, span })
    }
}

/// `first` and `last` need only find their row.
fn as_nth(function: &WindowFunction) -> Option<WindowFunction> {
    let WindowFunction::Accumulate(Accumulator::Custom { name, args, .. }) = function else {
        return None;
    };
    let index = match &**name {
        "first" | "first_value" => 0,
        "last" | "last_value" => -1,
        _ => return None,
    };
    let flag = args.get(1).and_then(|flag| flag.constant.as_ref());
    Some(WindowFunction::Nth {
        index,
        skips_nulls: flag.is_some_and(|flag| flag.datum().as_bool()),
    })
}

/// Whether the function can be called in this way over this window.
fn check_call(
    name: &str,
    definition: &Definition,
    call: &FunctionCall,
    (_, order_by, frame): &Specification,
) -> Result<()> {
    let is_whole_partition =
        order_by.is_empty() && frame.as_deref().is_none_or(WindowFrame::is_whole);
    let (class, fault) = match definition {
        Definition::Window(_) => {
            return check_window_function(name, call, order_by, frame.as_deref());
        }
        _ if !definition.is_aggregate() => {
            if let Some(modifier) = call.modifier() {
                return Err(unsupported_syntax(name, modifier));
            }
            ("UNSUPPORTED_EXPR_FOR_WINDOW", "is neither a window function nor an aggregate")
        }
        _ if !is_whole_partition && (name == "median" || !call.within_group.is_empty()) => {
            ("INVALID_WINDOW_SPEC_FOR_AGGREGATION_FUNC", "takes no window with an order or a frame")
        }
        _ => return Ok(()),
    };
    Err(Error::new(class, format!("`{name}` {fault}.")))
}

fn check_window_function(
    name: &str,
    call: &FunctionCall,
    order_by: &[Ordering],
    frame: Option<&WindowFrame>,
) -> Result<()> {
    let ignore_nulls = call.ignore_nulls.filter(|_| !SKIP_NULLS.contains(&name));
    if let Some(modifier) = (FunctionCall { ignore_nulls, ..call.clone() }).modifier() {
        return Err(unsupported_syntax(name, modifier));
    }
    let (class, fault) = match (name, frame) {
        _ if order_by.is_empty() => {
            ("WINDOW_FUNCTION_FRAME_NOT_ORDERED", "needs a window with ORDER BY")
        }
        ("nth_value", _) | (_, None) => return Ok(()),
        ("lag" | "lead", _) => ("_LEGACY_ERROR_TEMP_1035", "takes no frame"),
        (_, Some(frame)) if frame.is_running() && frame.rows != (name == "cume_dist") => {
            return Ok(());
        }
        _ => ("_LEGACY_ERROR_TEMP_1036", "takes no frame but its own"),
    };
    Err(Error::new(class, format!("`{name}` {fault}.")))
}
