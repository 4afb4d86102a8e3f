//! Tells each table which fields of its structs the query uses.

use std::collections::BTreeMap;

use firesteel_functions::place::PLACE_FIELD;
use firesteel_plan::logical::{Node, Plan};
use firesteel_plan::{ColumnId, Expr, Op, Resources, TableId};
use firesteel_types::{DataType, Field, with_stack};
use rustc_hash::{FxHashMap, FxHashSet};

pub fn apply(plan: &Plan, resources: &mut Resources) {
    let has_struct =
        |field: &Field| field.data_type.contains(&|it| matches!(it, DataType::Struct(_)));
    if !resources.tables().iter().any(|table| table.fields().iter().any(has_struct)) {
        return;
    }
    let mut uses = Uses::default();
    uses.of_result(plan);
    for (table, columns) in uses.tables {
        let source = resources.table(table);
        let narrowed = |(at, need): (usize, Need)| {
            let whole = &source.fields()[at].data_type.plain();
            Some((at, need.part_of(whole))).filter(|(_, part)| part != whole)
        };
        let parts = Vec::from_iter(columns.into_iter().filter_map(narrowed));
        if let Some(narrow) = (!parts.is_empty()).then(|| source.with_only(parts)).flatten() {
            resources.replace_table(table, narrow);
        }
    }
}

/// What is used of a value. For an array, that is what is used of its elements.
#[derive(Clone)]
enum Need {
    /// By position. Without any, only whether it is NULL and how many elements it has.
    Fields(BTreeMap<usize, Need>),
    Whole,
}

impl Default for Need {
    fn default() -> Self {
        Self::Fields(BTreeMap::new())
    }
}

impl Need {
    fn add(&mut self, other: Self) {
        match (self, other) {
            (Self::Fields(ours), Self::Fields(theirs)) => {
                theirs.into_iter().for_each(|(at, need)| ours.entry(at).or_default().add(need));
            }
            (ours, _) => *ours = Self::Whole,
        }
    }

    fn part_of(&self, whole: &DataType) -> DataType {
        match (self, whole) {
            (Self::Fields(_), DataType::Array(element)) => DataType::array(self.part_of(element)),
            (Self::Fields(used), DataType::Struct(fields)) if have_distinct_names(fields) => {
                // In a file, it takes a field to tell whether a struct is NULL.
                let any = (used.is_empty() && !fields.is_empty()).then_some((&0, self));
                let part = |(at, need): (&usize, &Self)| {
                    Field::new(fields[*at].name.clone(), need.part_of(&fields[*at].data_type))
                };
                DataType::Struct(used.iter().chain(any).map(part).collect())
            }
            _ => whole.clone(),
        }
    }
}

/// Sources find the fields by name.
fn have_distinct_names(fields: &[Field]) -> bool {
    FxHashSet::from_iter(fields.iter().map(|field| field.name.to_lowercase())).len() == fields.len()
}

#[derive(Default)]
struct Uses {
    columns: FxHashMap<ColumnId, Need>,
    /// Of the parameters of the lambdas that are being visited, by slot.
    variables: FxHashMap<u32, Need>,
    tables: FxHashMap<TableId, BTreeMap<usize, Need>>,
}

impl Uses {
    fn of_result(&mut self, plan: &Plan) {
        self.columns.extend(plan.output().iter().map(|column| (column.id, Need::Whole)));
        self.visit(plan);
    }

    fn need_of(&self, column: ColumnId) -> Need {
        self.columns.get(&column).cloned().unwrap_or_default()
    }

    /// The nodes above `plan` have been visited.
    fn visit(&mut self, plan: &Plan) {
        match plan.node() {
            Node::Scan { table, columns, .. } => {
                for (at, column) in columns.iter().filter(|(at, _)| *at != PLACE_FIELD) {
                    let need = self.need_of(column.id);
                    self.tables.entry(*table).or_default().entry(*at).or_default().add(need);
                }
            }
            Node::Project { columns, .. } | Node::Extend { columns, .. } => {
                columns.iter().for_each(|it| self.require(&it.expr, self.need_of(it.id)));
            }
            Node::Union { columns, inputs } => {
                for (column, part) in inputs.iter().flat_map(|it| columns.iter().zip(it.output())) {
                    self.require(&part.expr(), self.need_of(column.id));
                }
            }
            _ => plan.expressions().into_iter().for_each(|expr| self.require(expr, Need::Whole)),
        }
        with_stack(|| plan.inputs().into_iter().for_each(|input| self.visit(input)));
    }

    /// What `lambda` uses of its parameter at `position`, if `need` is what is used of its result.
    fn need_of_parameter(&mut self, lambda: &Expr, position: u32, need: Need) -> Need {
        let Op::Lambda { first_slot } = lambda.op else { return Need::Whole };
        let slot = first_slot + position;
        // A lambda that has been moved into another may have the same slots.
        let outer = self.variables.remove(&slot);
        self.require(&lambda.args[0], need);
        let own = self.variables.remove(&slot).unwrap_or_default();
        self.variables.extend(outer.map(|outer| (slot, outer)));
        own
    }

    fn require(&mut self, expr: &Expr, need: Need) {
        let function = if let Op::Call(call) = &expr.op { &*call.name } else { "" };
        let is_array = |of: &Expr| matches!(of.data_type, DataType::Array(_));
        with_stack(|| match (&expr.op, function, &*expr.args) {
            (Op::Column(id), ..) => self.columns.entry(*id).or_default().add(need),
            (_, "$field", [of, position]) if let Some(position) = position.as_literal() => {
                let at = position.datum().as_i64() as usize;
                self.require(of, Need::Fields(BTreeMap::from([(at, need)])));
            }
            (_, "$element" | "$entry" | "get" | "element_at", [of, index]) if is_array(of) => {
                self.require(of, need);
                self.require(index, Need::Whole);
            }
            (Op::Variable(slot), ..) => self.variables.entry(*slot).or_default().add(need),
            (_, "transform", [of, lambda]) => {
                let of_element = self.need_of_parameter(lambda, 0, need);
                self.require(of, of_element);
            }
            (_, "filter" | "exists" | "forall", [of, lambda]) => {
                let mut of_element = self.need_of_parameter(lambda, 0, Need::Whole);
                if function == "filter" {
                    of_element.add(need);
                }
                self.require(of, of_element);
            }
            (_, "aggregate" | "reduce", [of, start, step, finish @ ..]) => {
                let of_element = self.need_of_parameter(step, 1, Need::Whole);
                self.require(of, of_element);
                finish.iter().chain([start]).for_each(|arg| self.require(arg, Need::Whole));
            }
            (Op::IsNull, _, [of])
            | (_, "$entries" | "size" | "array_size" | "cardinality", [of]) => {
                self.require(of, Need::default());
            }
            (op, _, args) => {
                if let Op::Subquery(subquery) = op {
                    self.of_result(&subquery.plan);
                }
                args.iter().for_each(|arg| self.require(arg, Need::Whole));
            }
        });
    }
}
