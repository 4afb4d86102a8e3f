//! The frames of a query: where each occurs, and which column one of theirs has become.

mod narrowing;
mod outline;
mod reaching_back;
mod steps;
mod struct_fields;

use std::mem::{swap, take};
use std::rc::Rc;
use std::sync::Arc;

use firesteel_plan::logical::{Attribute, Node, Plan};
use firesteel_plan::{ColumnId, Expr};
use firesteel_types::{Error, Field, NameCase, Result, Span, TableSource};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::outline::Outline;
use super::Analyzer;
use super::names::{Clause, Level};
use super::scope::{Resolved, Scope, ScopeColumn};
use crate::ViewColumn;
use crate::unresolved::{DataFrameCall, FrameColumn, FrameExpression, FrameId, Step};

/// What the analyzer asks about the frames in a query.
pub trait FrameCatalog {
    /// Until the matching [`Self::leave`], names mean what they meant when `frame` was made.
    fn enter(&self, frame: &DataFrameCall) -> Result<()>;

    fn leave(&self);

    /// The table of a [`Step::Source`].
    fn source(&self, frame: &DataFrameCall) -> Result<Arc<dyn TableSource>>;

    /// The columns that it was made with, if it reads tables itself and not through other frames.
    fn kept_columns(&self, frame: &DataFrameCall) -> Result<Arc<[ViewColumn]>>;

    /// The rows of its [`Step::Reveal`], if the frame is cached.
    fn cached(&self, frame: &DataFrameCall) -> Result<Option<Arc<dyn TableSource>>>;

    /// Of a frame that the one which is being made was called on.
    fn input_outline(&self, frame: FrameId) -> Option<&Outline>;

    /// Whether such outlines stand in for their frames. The plan then only serves to check the new
    /// frame, in a time that does not grow with the number of steps before it.
    fn skips_inputs(&self) -> bool;

    /// Of the frames whose columns the one which is being made may use, as part of a subquery.
    fn enclosing_outlines(&self) -> &[&Outline];
}

#[derive(Default)]
pub struct Frames {
    /// In the order in which they begin, so that the first input of one is the next.
    occurrences: Vec<Occurrence>,
    by_id: FxHashMap<FrameId, Vec<usize>>,
    current: Option<usize>,
    /// The column that stands for one which an operator has replaced.
    successors: FxHashMap<ColumnId, ColumnId>,
    /// Where each column comes from, for the inputs that have outlines.
    origins: FxHashMap<ColumnId, FrameColumn>,
    /// By the address of the scan of a cache: that scan, and the plan that it replaces.
    uncached: FxHashMap<usize, [Plan; 2]>,
}

struct Occurrence {
    frame: FrameId,
    parent: Option<usize>,
    /// These two are empty until the frame has been analyzed.
    scope: Rc<Scope>,
    plan: Option<Plan>,
    /// The occurrence whose rows it has one by one.
    rows_of: Option<usize>,
}

impl Frames {
    fn begin(&mut self, frame: FrameId) -> usize {
        let (number, parent) = (self.occurrences.len(), self.current);
        self.occurrences.push(Occurrence {
            frame,
            parent,
            scope: Rc::default(),
            plan: None,
            rows_of: None,
        });
        self.by_id.entry(frame).or_default().push(number);
        self.current = Some(number);
        number
    }

    /// From now on, the frames' column `old` is `new`.
    pub(super) fn replace_column(&mut self, old: ColumnId, new: ColumnId) {
        self.successors.insert(old, new);
    }

    /// `id` and the columns that have stood for it since.
    fn line_of(&self, id: ColumnId) -> impl Iterator<Item = ColumnId> {
        std::iter::successors(Some(id), |id| self.successors.get(id).copied())
    }

    /// What the column at `place` is in `scope`, for each occurrence of its frame that leads there.
    fn candidates(&self, place: &FrameColumn, scope: &Scope) -> Vec<(usize, ColumnId)> {
        let candidate = |number: &usize| {
            let own = &self.occurrences[*number].scope;
            let is_it = |column: &&ScopeColumn| NameCase::Ignored.same(&column.name, &place.name);
            let column = own.columns.get(place.position).filter(is_it);
            let column = column
                .or_else(|| own.first_named(&place.name, NameCase::Counts))
                .or_else(|| own.first_named(&place.name, NameCase::Ignored))?;
            Some((*number, self.line_of(column.id).find(|id| scope.has(*id))?))
        };
        self.by_id.get(&place.frame).into_iter().flatten().filter_map(candidate).collect()
    }

    /// Whether `first` is a side of a join whose other side only has `second` further down.
    fn outranks(&self, first: usize, second: usize) -> bool {
        let parent = |number: &usize| self.occurrences[*number].parent;
        let mut above = std::iter::successors(parent(&second), parent).skip(1);
        above.any(|ancestor| Some(ancestor) == parent(&first))
    }

    /// `None` if the column does not lead to `scope`.
    fn find(
        &self,
        place: &FrameColumn,
        origin: &FrameColumn,
        scope: &Scope,
    ) -> Result<Option<ColumnId>> {
        let is_in_query = self.by_id.contains_key(&place.frame);
        let found = self.candidates(if is_in_query { place } else { origin }, scope);
        let wins = |(first, _): &&(usize, ColumnId)| {
            found.iter().all(|(other, _)| first == other || self.outranks(*first, *other))
        };
        match found.iter().find(wins) {
            None if !found.is_empty() => {
                let message = format!(
                    "`{}` is ambiguous, because its frame is on both sides of a join. Give each \
                     side an `alias`, and take the column from that.",
                    place.name
                );
                Err(Error::new("AMBIGUOUS_COLUMN_REFERENCE", message))
            }
            winner => Ok(winner.map(|(_, id)| *id)),
        }
    }

    /// The one column of `scope` that began at `origin`, as far as the inputs' outlines tell.
    fn find_by_origin(&self, origin: &FrameColumn, scope: &Scope) -> Option<ColumnId> {
        let ids = scope.columns.iter().map(|column| column.id);
        let mut ids = ids.filter(|id| self.origins.get(id) == Some(origin));
        ids.next().filter(|first| ids.all(|other| other == *first))
    }
}

impl<'a> Analyzer<'a> {
    fn frame_catalog(&self) -> Result<&'a dyn FrameCatalog> {
        self.catalog.frames().ok_or_else(|| Error::internal("the catalog knows no frames"))
    }

    /// Lets the query see the columns of the frames that it is a subquery of.
    pub(super) fn enter_enclosing_frames(&mut self) {
        let outlines = self.catalog.frames().map_or(&[][..], FrameCatalog::enclosing_outlines);
        let mut columns: Vec<ScopeColumn> = Vec::new();
        for outline in outlines {
            let own = self.stand_in(outline).scope;
            self.frames.origins.extend(outline.origins_in(&own));
            // An inner frame's column hides an outer one's of the same name.
            columns
                .iter_mut()
                .for_each(|it| it.hidden |= own.first_named(&it.name, self.name_case()).is_some());
            columns.extend_from_slice(&own.columns);
        }
        if !outlines.is_empty() {
            self.levels.push(Level::new(
                &Rc::new(Scope::new(columns.into())),
                Clause::Where,
                self.name_case(),
            ));
        }
    }

    pub(super) fn data_frame(&mut self, frame: &DataFrameCall) -> Result<Resolved> {
        let catalog = self.frame_catalog()?;
        let (number, outline) = (self.frames.begin(frame.id), catalog.input_outline(frame.id));
        let resolved = match outline.filter(|_| catalog.skips_inputs() && !self.offers_metadata()) {
            Some(outline) => self.stand_in(outline),
            None => {
                catalog.enter(frame)?;
                let resolved = self.as_it_was_made(frame, number);
                catalog.leave();
                self.reading_cache(resolved?, catalog.cached(frame)?)
            }
        };
        let frames = &mut self.frames;
        if let Some(outline) = outline {
            frames.origins.extend(outline.origins_in(&resolved.scope));
        }
        frames.occurrences[number].scope = Rc::clone(&resolved.scope);
        frames.current = frames.occurrences[number].parent;
        frames.occurrences[number].plan = Some(resolved.plan.clone());
        Ok(resolved)
    }

    fn as_it_was_made(&mut self, frame: &DataFrameCall, number: usize) -> Result<Resolved> {
        // A view may be defined by a frame that reads an earlier view of the same name.
        let (views, view_span) = (take(&mut self.views), self.view_span);
        let mut enclosing = if frame.is_correlated { take(&mut self.levels) } else { vec![] };
        let resolved = self.under(&frame.origin, Span::default(), |this| {
            if let Step::Statement(_) = frame.step {
                this.view_span = view_span;
            }
            swap(&mut this.levels, &mut enclosing);
            let resolved = this.step(frame, number);
            swap(&mut this.levels, &mut enclosing);
            let columns = this.frame_catalog()?.kept_columns(frame)?;
            this.with_kept_columns(&"the frame", resolved?, &columns)
        });
        self.views = views;
        self.levels.append(&mut enclosing);
        let (Resolved { plan, scope }, settings) = resolved?;
        Ok(Resolved { plan: settings.apply_to_plan(plan), scope })
    }

    /// The same columns under the same ids, from `cache` if that has their types.
    fn reading_cache(&mut self, input: Resolved, cache: Option<Arc<dyn TableSource>>) -> Resolved {
        let types = input.scope.columns.iter().map(|column| column.data_type.clone());
        let value_type = |field: &Field| field.data_type.value_type();
        let Some(cache) = cache.filter(|it| types.eq(it.fields().iter().map(value_type))) else {
            return input;
        };
        let mut seen = FxHashSet::default();
        let columns = input.scope.columns.iter().zip(attributes(&input.plan, &input.scope));
        let columns = columns.enumerate().filter(|(_, (column, _))| seen.insert(column.id));
        let columns = columns.map(|(position, (_, attribute))| (position, attribute)).collect();
        let table = self.context.resources.add_table(cache);
        let scan = Plan::new(Node::Scan { table, name: "cache".into(), columns });
        self.frames.uncached.insert(scan.address(), [scan.clone(), input.plan]);
        Resolved { plan: scan, scope: input.scope }
    }

    pub(super) fn frame_expression(
        &mut self,
        kind: &FrameExpression,
        mut args: Vec<Expr>,
    ) -> Result<Expr> {
        match kind {
            FrameExpression::Column { place, origin } => self.frame_column(place, origin),
            FrameExpression::WithField(path) => {
                self.with_field(args.remove(0), &path.parts, args.pop().as_ref())
            }
            FrameExpression::WithoutField(path) => {
                self.with_field(args.remove(0), &path.parts, None)
            }
            FrameExpression::WithMetadata(_) | FrameExpression::ShownAs(_) => Ok(args.remove(0)),
        }
    }

    fn frame_column(&self, place: &FrameColumn, origin: &FrameColumn) -> Result<Expr> {
        for (outward, level) in self.visible_levels().enumerate() {
            if let Some(column) =
                self.find_frame_column(place, origin, &level.scope, outward > 0)?
            {
                return Ok(column.expr());
            }
        }
        let name = &place.name;
        let message = format!(
            "This `{name}` is a column of another frame, or one that has since been replaced or \
             left out. `col(\"{name}\")` finds a column by its name."
        );
        Err(Error::new("CANNOT_RESOLVE_DATAFRAME_COLUMN", message)
            .with("name", format!("\"{name}\"")))
    }

    fn find_frame_column<'s>(
        &self,
        place: &FrameColumn,
        origin: &FrameColumn,
        scope: &'s Scope,
        is_enclosing: bool,
    ) -> Result<Option<&'s ScopeColumn>> {
        let (frames, catalog) = (&self.frames, self.frame_catalog()?);
        let is_outlined = match is_enclosing {
            true => !catalog.enclosing_outlines().is_empty(),
            false => catalog.skips_inputs() && !frames.by_id.contains_key(&place.frame),
        };
        let id = match is_outlined.then(|| frames.find_by_origin(origin, scope)).flatten() {
            None => frames.find(place, origin, scope)?,
            known => known,
        };
        Ok(id.and_then(|id| scope.with_id(id).next()))
    }
}

/// One for each column of `scope`, under its name there.
fn attributes(plan: &Plan, scope: &Scope) -> impl Iterator<Item = Attribute> {
    let never_null = plan.output().iter().filter(|column| !column.nullable);
    let never_null: FxHashSet<_> = never_null.map(|column| column.id).collect();
    scope.columns.iter().map(move |ScopeColumn { id, name, data_type, .. }| Attribute {
        id: *id,
        name: Arc::clone(name),
        data_type: data_type.clone(),
        nullable: !never_null.contains(id),
    })
}
