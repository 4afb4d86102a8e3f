//! A step of a wide frame is checked against the few columns that it names. The others pass through
//! it as they are.

use std::sync::Arc;

use firesteel_plan::ColumnId;
use firesteel_plan::logical::Plan;
use firesteel_types::with_stack;
use rustc_hash::FxHashSet;

use super::outline::{Column, Outline};
use crate::unresolved::{
    Expression, ExpressionKind as Kind, JoinCondition, JoinType, Ordering, Relation, Step, Window,
};

/// With more, looking for each among all columns takes longer than checking the whole step.
const MOST_NAMES: usize = 32;

/// Some of the columns of an outline.
pub struct NarrowedOutline<'a> {
    pub outline: Outline,
    whole: &'a Outline,
    /// Of its columns in the whole outline.
    positions: Vec<usize>,
    change: Change,
}

/// What a step does to the columns that it names.
#[derive(Clone, Copy, Default, PartialEq)]
enum Change {
    /// It keeps or replaces them, and may add others.
    #[default]
    Values,
    Names,
    Removal,
}

impl Outline {
    /// The columns that `step` may use or move, if this frame is its first input. `None` if that may
    /// be any of them, or if there are few anyway.
    pub fn narrowed_for(&self, step: &Step) -> Option<NarrowedOutline<'_>> {
        if self.columns.len() < Plan::WIDE {
            return None;
        }
        let uses = Uses::of(step).filter(|it| !it.may_use_any && it.names.len() <= MOST_NAMES)?;
        if uses.drops_hidden && self.columns.iter().any(|column| column.hidden) {
            return None;
        }
        let is_needed = |at: &usize| {
            let Column { attribute, origin, hidden, .. } = &*self.columns[*at];
            let is_named = |name: &Arc<str>| {
                self.name_case.same(name, &attribute.name) || *name == origin.name
            };
            *at < uses.leading || !(*hidden && uses.skips_hidden) && uses.names.iter().any(is_named)
        };
        let positions = Vec::from_iter((0..self.columns.len()).filter(is_needed));
        let columns = Vec::from_iter(positions.iter().map(|at| Arc::clone(&self.columns[*at])));
        // Only its position tells a frame's column from another of its name.
        let names = columns.iter().map(|column| column.attribute.name.to_lowercase());
        if uses.has_frame_column && FxHashSet::from_iter(names).len() < columns.len() {
            return None;
        }
        let outline = Self { columns, ..*self };
        Some(NarrowedOutline { outline, whole: self, positions, change: uses.change })
    }
}

impl NarrowedOutline<'_> {
    /// The outline of the step over the whole frame, given its `result` over these columns. `None`
    /// if the step has moved them.
    pub fn widen(&self, result: &Outline) -> Option<Outline> {
        let columns = match self.change {
            Change::Removal => self.without_removed(result),
            Change::Values | Change::Names => self.with_changed(result)?,
        };
        Some(Outline { columns, ..*result })
    }

    fn without_removed(&self, result: &Outline) -> Vec<Arc<Column>> {
        let mut columns = self.whole.columns.clone();
        for &position in self.positions.iter().rev() {
            let old = &columns[position];
            let is_it = |new: &Arc<Column>| {
                new.origin == old.origin && new.attribute.name == old.attribute.name
            };
            if !result.columns.iter().any(is_it) {
                columns.remove(position);
            }
        }
        columns
    }

    fn with_changed(&self, result: &Outline) -> Option<Vec<Arc<Column>>> {
        let mut columns = self.whole.columns.clone();
        let unused_id = columns.iter().map(|column| column.attribute.id.0 + 1).max()?;
        let placed = |column: &Column, position: usize| {
            let mut column = column.clone();
            column.attribute.id = ColumnId(unused_id + column.attribute.id.0);
            if column.origin.frame == result.frame {
                column.origin.position = position;
            }
            Arc::new(column)
        };
        let (kept, added) = result.columns.split_at_checked(self.positions.len())?;
        for (new, &position) in kept.iter().zip(&self.positions) {
            let old = &columns[position];
            let has_its_name = result.name_case.same(&old.attribute.name, &new.attribute.name);
            if self.change == Change::Names {
                let mut renamed = Column::clone(new);
                renamed.attribute.id = old.attribute.id;
                columns[position] = Arc::new(renamed);
            } else if old.hidden != new.hidden || !has_its_name {
                return None;
            } else if new.origin != old.origin {
                columns[position] = placed(new, position);
            }
        }
        for column in added {
            columns.push(placed(column, columns.len()));
        }
        Some(columns)
    }
}

/// How a step finds the columns of its first input.
#[derive(Default)]
struct Uses {
    names: Vec<Arc<str>>,
    /// So many of the first columns are needed whatever their names.
    leading: usize,
    has_frame_column: bool,
    may_use_any: bool,
    /// What it does about the keys that an earlier `USING` has hidden.
    skips_hidden: bool,
    drops_hidden: bool,
    change: Change,
}

impl Uses {
    /// `None` unless `step` leaves the other columns alone.
    fn of(step: &Step) -> Option<Self> {
        let mut uses = Self::default();
        match step {
            Step::Rename { names, .. } => {
                uses.names.extend(names.iter().map(|(old, _)| Arc::clone(old)));
                uses.change = Change::Names;
            }
            Step::Drop { names, columns, .. } => {
                uses.names.extend_from_slice(names);
                uses.add_all(columns);
                uses.change = Change::Removal;
            }
            Step::WithColumns(query) => {
                let Relation::Select(select) = query.relation() else { return None };
                uses.add_all(&select.items);
            }
            Step::ReachingBack(query) | Step::Operator(query, _) => {
                uses.add_operator(query.relation())?
            }
            _ => return None,
        }
        Some(uses)
    }

    fn add_operator(&mut self, operator: &Relation) -> Option<()> {
        use JoinType::{Inner, LeftAnti, LeftOuter, LeftSemi};
        let is_position = |key: &Ordering| matches!(key.value.kind, Kind::Literal(..));
        match operator {
            Relation::Filter { condition, .. } => self.add(condition),
            Relation::Limit { .. } => {}
            Relation::Sort { keys, distribute_by, .. } if !keys.iter().any(is_position) => {
                self.add_all(keys.iter().map(|key| &key.value).chain(distribute_by));
            }
            Relation::Select(select)
                if let [star, others @ ..] = &select.items[..]
                    && star.is_bare_star()
                    && star.args.is_empty()
                    && !select.distinct
                    && select.grouping.is_none()
                    && select.hints.is_empty() =>
            {
                self.add_all(others);
                // Without any column for the star, an aggregate beside it would pass.
                (self.leading, self.drops_hidden) = (1, true);
            }
            Relation::Join {
                kind: Inner | LeftOuter | LeftSemi | LeftAnti,
                condition,
                lateral: false,
                ..
            } => match condition {
                JoinCondition::None => {}
                JoinCondition::On(condition) => self.add(condition),
                JoinCondition::Using(keys) => {
                    self.names.extend(keys.iter().map(|key| Arc::clone(key.last())));
                    // The keys move to the front. With the columns there now, the result shows that.
                    (self.leading, self.skips_hidden) = (keys.len(), true);
                }
                JoinCondition::Natural => return None,
            },
            _ => return None,
        }
        Some(())
    }

    fn add_all<'e>(&mut self, expressions: impl IntoIterator<Item = &'e Expression>) {
        expressions.into_iter().for_each(|expression| self.add(expression));
    }

    fn add(&mut self, expression: &Expression) {
        let mut parts = Vec::from_iter(&*expression.args);
        match &expression.kind {
            Kind::Star(_)
            | Kind::Table(_)
            | Kind::ScalarSubquery(_)
            | Kind::Exists(_)
            | Kind::InSubquery(_) => self.may_use_any = true,
            Kind::Column(name) => self.names.extend_from_slice(&name.parts),
            Kind::Alias(aliases) => self.names.extend_from_slice(aliases),
            Kind::Call(call) => {
                parts
                    .extend(call.filter.iter().chain(call.within_group.iter().map(|it| &it.value)));
                if let Some(Window::Defined { partition_by, order_by, .. }) = &call.over {
                    parts.extend(partition_by.iter().chain(order_by.iter().map(|key| &key.value)));
                }
            }
            _ => {}
        }
        if let Some((place, origin)) = expression.as_frame_column() {
            self.names.extend([Arc::clone(&place.name), Arc::clone(&origin.name)]);
            self.has_frame_column = true;
        }
        with_stack(|| self.add_all(parts));
    }
}
