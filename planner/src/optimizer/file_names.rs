//! Replaces `input_file_name()` and its like by a column that the scan below it adds.

use firesteel_plan::logical::{Attribute, JoinKind, Node, Plan};
use firesteel_plan::{Expr, Op, Subquery};
use firesteel_types::{DataType, Error, FILE_URL_FIELD, Result, Value, with_stack};

use crate::QueryContext;

/// A function that tells something of a row's file.
struct FileFunction {
    name: &'static str,
    /// The field of the scan that has its value.
    field: &'static str,
    data_type: DataType,
}

static FUNCTIONS: [FileFunction; 3] = [
    FileFunction { name: "input_file_name", field: FILE_URL_FIELD, data_type: DataType::String },
    FileFunction {
        name: "input_file_block_start",
        field: "_metadata.file_block_start",
        data_type: DataType::Long,
    },
    FileFunction {
        name: "input_file_block_length",
        field: "_metadata.file_block_length",
        data_type: DataType::Long,
    },
];

pub fn apply(mut plan: Plan, context: &mut QueryContext) -> Result<Plan> {
    // The walk for each function notes which others are called, so most queries need only one.
    let mut called = vec![&FUNCTIONS[0]];
    let mut next = 0;
    while let Some(&function) = called.get(next) {
        let mut names = FileNames { context, function, called: &mut called, is_ambiguous: false };
        plan = names.rewrite(&plan).unwrap_or(plan);
        if names.is_ambiguous {
            let name = function.name;
            let message =
                format!("{name}() is ambiguous above a join of files. Select it before the join.");
            return Err(Error::new("MULTI_SOURCES_UNSUPPORTED_FOR_EXPRESSION", message));
        }
        next += 1;
    }
    Ok(plan)
}

struct FileNames<'a> {
    context: &'a mut QueryContext,
    function: &'static FileFunction,
    called: &'a mut Vec<&'static FileFunction>,
    is_ambiguous: bool,
}

impl FileFunction {
    fn is_called_by(&self, expr: &Expr) -> bool {
        matches!(&expr.op, Op::Call(call) if *call.name == *self.name)
    }

    /// Its value for a row that is from no file.
    fn without_file(&self) -> Expr {
        let value =
            if self.data_type == DataType::String { Value::new("") } else { Value::new(-1) };
        Expr::literal(value, self.data_type.clone())
    }
}

impl FileNames<'_> {
    fn rewrite(&mut self, plan: &Plan) -> Option<Plan> {
        plan.transform_up(&mut |node| {
            let within = node.map_expressions(&mut |expr| self.rewrite_subqueries(expr));
            self.replace_calls(within.as_ref().unwrap_or(node)).or(within)
        })
    }

    fn rewrite_subqueries(&mut self, expr: &Expr) -> Option<Expr> {
        expr.transform_up(&mut |part| {
            let Op::Subquery(Subquery { kind, plan }) = &part.op else { return None };
            let op = Op::Subquery(Subquery { kind: *kind, plan: self.rewrite(plan)? });
            Some(Expr::new(op, part.args.clone(), part.data_type.clone()).at(part.span))
        })
    }

    fn replace_calls(&mut self, node: &Plan) -> Option<Plan> {
        let (function, mut is_called) = (self.function, false);
        for expr in node.expressions() {
            expr.any(&mut |part| {
                let Some(found) = FUNCTIONS.iter().find(|it| it.is_called_by(part)) else {
                    return false;
                };
                is_called |= found.name == function.name;
                if self.called.iter().all(|known| known.name != found.name) {
                    self.called.push(found);
                }
                false
            });
        }
        if !is_called {
            return None;
        }
        let (widened, name) = self.with_name_in_inputs(node, usize::MAX)?;
        // An outer join may have made it NULL.
        let name =
            Expr::new(Op::Coalesce, [name.expr(), function.without_file()], name.data_type.clone());
        let mut replace = |expr: &Expr| {
            expr.replace(&mut |part| function.is_called_by(part).then(|| name.clone()))
        };
        Some(widened.map_expressions(&mut replace)?.select(node.output()))
    }

    /// The same node, one of whose first `count` inputs gives the name.
    fn with_name_in_inputs(&mut self, node: &Plan, count: usize) -> Option<(Plan, Attribute)> {
        let (mut inputs, mut found) = (Vec::from_iter(node.inputs().into_iter().cloned()), None);
        for input in inputs.iter_mut().take(count) {
            if let Some((widened, name)) = with_stack(|| self.with_name(input)) {
                *input = widened;
                self.is_ambiguous |= found.replace(name).is_some();
            }
        }
        found.map(|name| (node.with_inputs(inputs), name))
    }

    /// The same rows with their files' names, unless they are not those of files.
    fn with_name(&mut self, plan: &Plan) -> Option<(Plan, Attribute)> {
        match plan.node() {
            Node::Values { .. } | Node::Range { .. } | Node::Aggregate { .. } => None,
            Node::Apply { .. } => None,
            Node::Scan { table, name, columns } => {
                let source = self.context.resources.table(*table).with_metadata()?;
                let at = source
                    .fields()
                    .iter()
                    .rposition(|field| *field.name == *self.function.field)?;
                // An earlier call, or `_metadata`, may have added the field already.
                if let Some((_, name)) = columns.iter().find(|(field, _)| *field == at) {
                    return Some((plan.clone(), name.clone()));
                }
                let added = self.new_name();
                let table = self.context.resources.add_table(source);
                let columns = [columns, &[(at, added.clone())][..]].concat();
                Some((Plan::new(Node::Scan { table, name: name.clone(), columns }), added))
            }
            Node::Project { columns, input } => {
                let (input, name) = with_stack(|| self.with_name(input))?;
                let added = plan.column(name.id).is_none().then(|| name.passed_through());
                Some((input.project(columns.iter().cloned().chain(added).collect()), name))
            }
            Node::Expand { columns, projections, input } => {
                let ((input, name), added) =
                    (with_stack(|| self.with_name(input))?, self.new_name());
                let columns = [columns, &[added.clone()][..]].concat();
                let projections = projections.iter().map(|row| [row, &[name.expr()][..]].concat());
                Some((
                    Plan::new(Node::Expand { columns, projections: projections.collect(), input }),
                    added,
                ))
            }
            Node::Union { columns, inputs } => {
                let widen = |input: &Plan| {
                    let widened = with_stack(|| self.with_name(input));
                    let (rows, name) = widened
                        .map_or((input.clone(), self.function.without_file()), |it| {
                            (it.0, it.1.expr())
                        });
                    let kept = input.output().iter().map(Attribute::passed_through);
                    rows.project(kept.chain([self.new_name().defined_as(name)]).collect())
                };
                let (inputs, added) = (inputs.iter().map(widen).collect(), self.new_name());
                let columns = [columns, &[added.clone()][..]].concat();
                Some((Plan::new(Node::Union { columns, inputs }), added))
            }
            Node::Join {
                kind: JoinKind::LeftSemi | JoinKind::LeftAnti | JoinKind::Mark(_),
                ..
            } => self.with_name_in_inputs(plan, 1),
            _ => self.with_name_in_inputs(plan, usize::MAX),
        }
    }

    fn new_name(&self) -> Attribute {
        let (id, name) = (self.context.new_column(), format!("{}()", self.function.name).into());
        Attribute { id, name, data_type: self.function.data_type.clone(), nullable: true }
    }
}
