//! An as-of join in the time of one sort. The rows of both sides are sorted together within each
//! key, and a window gives each left row the right row that is next to it.

use std::sync::Arc;

use firesteel_functions::WindowFunction;
use firesteel_plan::logical::{Attribute, NamedExpr, Node, Plan, SortKey};
use firesteel_plan::{ColumnId, Expr, FrameEdge, Op, Window, WindowCall};
use firesteel_types::{CompareOp, Result, Span};
use rustc_hash::FxHashMap;

use super::Analyzer;
use super::as_of_join::{Closest, SeparateTerms};
use super::best_match::{Sides, is_present};
use super::scope::Resolved;
use crate::unresolved::Direction;

/// The rows of both sides, with NULL for the columns of the other.
struct Mixed {
    plan: Plan,
    keys: Vec<Expr>,
    is_right: Expr,
    /// The value that is compared.
    value: Expr,
    left: Vec<Attribute>,
    right: Vec<Attribute>,
}

/// The value and the columns of a right row, which are NULL where there is none.
struct Neighbour {
    value: Expr,
    columns: Vec<Expr>,
}

impl Analyzer<'_> {
    pub(super) fn merged_as_of(
        &mut self,
        sides: &Sides,
        closest: &Closest,
        terms: SeparateTerms,
    ) -> Result<Resolved> {
        let mut mixed = self.mixed(sides, closest, terms);
        let looks_back = closest.direction != Direction::Forward;
        let mut found = self.neighbour(&mut mixed, looks_back, closest.matches_equal);
        if closest.direction == Direction::Nearest {
            let later = self.neighbour(&mut mixed, false, closest.matches_equal);
            found = self.nearer(&mixed.value, found, later)?;
        }
        let mut matches = vec![is_present(mixed.value.clone()), is_present(found.value.clone())];
        if let Some(tolerance) = &closest.tolerance {
            matches.push(self.is_within([mixed.value, found.value], tolerance)?);
        }
        let mut kept = vec![Expr::test(Op::Not, [mixed.is_right])];
        if sides.is_outer {
            let is_match = Expr::and(matches);
            found.columns.iter_mut().for_each(|column| *column = column.only_where(&is_match));
        } else {
            kept.extend(matches);
        }
        let right = mixed.right.iter().zip(found.columns);
        let right = right.map(|(column, value)| self.define(&column.name, value));
        let columns: Vec<_> =
            mixed.left.iter().map(Attribute::passed_through).chain(right).collect();
        let before = sides.left.plan.output().iter().chain(sides.right.plan.output());
        let successors: FxHashMap<ColumnId, _> =
            before.zip(&columns).map(|(old, new)| (old.id, new.id)).collect();
        let plan = mixed.plan.filter(kept).project(columns);
        Ok(self.with_successors(plan, &sides.both, &successors))
    }

    fn mixed(&mut self, sides: &Sides, closest: &Closest, terms: SeparateTerms) -> Mixed {
        let SeparateTerms { keys, of_left, mut of_right } = terms;
        let [left_value, right_value] = closest.values.clone();
        of_right.push(is_present(right_value.clone()));
        let (left, right) = (&sides.left.plan, &sides.right.plan.filter(of_right));

        // Each column of the union, with its value in a left and in a right row.
        let null = |column: &Attribute| Expr::null(column.data_type.clone());
        let mut pairs: Vec<(Arc<str>, _)> = vec![
            ("is_right".into(), [Expr::boolean(false), Expr::boolean(true)]),
            ("as_of".into(), [left_value.only_where(&Expr::and(of_left)), right_value]),
        ];
        let key_count = keys.len();
        pairs.extend(keys.into_iter().map(|key| ("key".into(), key)));
        pairs.extend(left.output().iter().map(|it| (it.name.clone(), [it.expr(), null(it)])));
        pairs.extend(right.output().iter().map(|it| (it.name.clone(), [null(it), it.expr()])));
        let branch = |(side, plan): (usize, &Plan)| {
            let values = pairs.iter().map(|(name, values)| self.define(name, values[side].clone()));
            plan.project(values.collect::<Vec<NamedExpr>>())
        };
        let inputs = Vec::from_iter([left, right].into_iter().enumerate().map(branch));
        let columns = inputs[0].output().iter();
        let columns = columns.map(|it| self.new_attribute(it.name.clone(), it.data_type.clone()));
        let plan = Plan::new(Node::Union { columns: columns.collect(), inputs });

        let output = plan.output();
        let (keys, columns) = output[2..].split_at(key_count);
        let (of_left, of_right) = columns.split_at(left.output().len());
        Mixed {
            is_right: output[0].expr(),
            value: output[1].expr(),
            keys: keys.iter().map(Attribute::expr).collect(),
            left: of_left.to_vec(),
            right: of_right.to_vec(),
            plan: plan.clone(),
        }
    }

    /// Adds the window that finds the last right row before each row, or else the first after it.
    fn neighbour(&mut self, mixed: &mut Mixed, looks_back: bool, matches_equal: bool) -> Neighbour {
        let (index, frame) = match looks_back {
            true => (-1, [FrameEdge::Unbounded, FrameEdge::Rows(0)]),
            false => (0, [FrameEdge::Rows(0), FrameEdge::Unbounded]),
        };
        let pick = |value: Expr| WindowCall {
            column: self.new_attribute("neighbour", value.data_type.clone()),
            function: WindowFunction::Nth { index, skips_nulls: false },
            args: vec![value],
            filter: Some(mixed.is_right.clone()),
            frame: frame.clone(),
            span: Span::default(),
        };
        let values = mixed.right.iter().map(Attribute::expr);
        let calls: Vec<_> = std::iter::once(mixed.value.clone()).chain(values).map(pick).collect();
        let mut columns = Vec::from_iter(calls.iter().map(|call| call.column.expr()));
        // Among equal values, the right rows are inside the frame exactly if they match.
        let right_first = looks_back == matches_equal;
        let order_by = vec![
            SortKey::ascending(mixed.value.clone()),
            SortKey { value: mixed.is_right.clone(), descending: right_first, nulls_first: true },
        ];
        mixed.plan =
            mixed.plan.window(Window { partition_by: mixed.keys.clone(), order_by, calls });
        Neighbour { value: columns.remove(0), columns }
    }

    /// As in pandas, a tie goes to the earlier one.
    fn nearer(&mut self, value: &Expr, earlier: Neighbour, later: Neighbour) -> Result<Neighbour> {
        let back = self.distance([value.clone(), earlier.value.clone()])?;
        let forth = self.distance([later.value.clone(), value.clone()])?;
        let takes_later = Expr::or(vec![
            Expr::test(Op::IsNull, [earlier.value.clone()]),
            Expr::compare(CompareOp::Less, forth, back),
        ]);
        let choose = |(earlier, later): (Expr, Expr)| {
            let data_type = later.data_type.clone();
            Expr::new(Op::Case, [takes_later.clone(), later, earlier], data_type)
        };
        let columns = earlier.columns.into_iter().zip(later.columns).map(choose).collect();
        Ok(Neighbour { value: choose((earlier.value, later.value)), columns })
    }
}
