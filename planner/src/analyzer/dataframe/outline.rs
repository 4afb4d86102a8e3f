//! All that later steps can see of a frame, so that they are checked without analyzing it again.

use std::rc::Rc;
use std::sync::Arc;

use firesteel_plan::logical::{Attribute, Node, Plan};
use firesteel_plan::{ColumnId, TableId};
use firesteel_types::{Field, NameCase, Result, Span};
use rustc_hash::FxHashMap;

use super::attributes;
use crate::analyzer::Analyzer;
use crate::analyzer::file_metadata::is_metadata_name;
use crate::analyzer::names::unresolved_column;
use crate::analyzer::nullability::{DeclaredColumn, Nullability, nullability_in};
use crate::analyzer::scope::{Resolved, Scope, ScopeColumn};
use crate::unresolved::{Expression, ExpressionKind, FrameColumn, FrameExpression, FrameId, Name};

#[derive(Clone, Debug)]
pub struct Outline {
    pub(super) frame: FrameId,
    /// The outline of the next step shares those that it keeps.
    pub(super) columns: Vec<Arc<Column>>,
    pub(super) name_case: NameCase,
}

#[derive(Clone, Debug)]
pub(super) struct Column {
    /// Its id means nothing outside the outline.
    pub attribute: Attribute,
    qualifier: Vec<Arc<str>>,
    pub hidden: bool,
    pub origin: FrameColumn,
    nullability: Nullability,
    /// With its lengths and its metadata, if it has any.
    declaration: Option<Arc<Field>>,
}

impl Outline {
    pub fn frame(&self) -> FrameId {
        self.frame
    }

    pub fn name_case(&self) -> NameCase {
        self.name_case
    }

    /// A reference to each column that is not hidden.
    pub fn columns(&self) -> impl Iterator<Item = Expression> {
        (0..self.columns.len()).filter(|at| !self.columns[*at].hidden).map(|at| self.reference(at))
    }

    /// The columns of its rows.
    pub fn attributes(&self) -> impl Iterator<Item = &Attribute> {
        self.visible().map(|column| &column.attribute)
    }

    fn visible(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().map(|column| &**column).filter(|column| !column.hidden)
    }

    /// The columns that are not hidden, as Spark's schema of the frame has them.
    pub fn declared_columns(&self) -> Vec<DeclaredColumn> {
        let declared = |Column { attribute, nullability, declaration, .. }: &Column| {
            let field = Field::new(Arc::clone(&attribute.name), attribute.data_type.clone());
            let metadata = declaration.as_ref().map(|it| it.metadata.clone()).unwrap_or_default();
            DeclaredColumn { field: Field { metadata, ..field }, nullability: nullability.clone() }
        };
        self.visible().map(declared).collect()
    }

    /// A reference to the column, or the field of one, that `name` stands for in this frame.
    pub fn column(&self, name: &Name) -> Result<Expression> {
        let is_named = |at: &usize| {
            name.parts
                .iter()
                .any(|part| self.name_case.same(part, &self.columns[*at].attribute.name))
        };
        let positions = Vec::from_iter((0..self.columns.len()).filter(is_named));
        let named = positions.iter().map(|at| &self.columns[*at]);
        let scope = Scope::new(scope_columns(named, |id| id).into());
        let Some((found, fields)) = scope.find(&name.parts, self.name_case)? else {
            if name.parts.iter().any(|part| is_metadata_name(part)) {
                return Ok(Expression::leaf(ExpressionKind::Column(name.clone()), Span::default()));
            }
            let scope = Scope::new(scope_columns(&self.columns, |id| id).into());
            return Err(unresolved_column(name, scope.visible().map(ScopeColumn::full_name)));
        };
        let position = scope.columns.iter().take_while(|it| !std::ptr::eq(*it, found)).count();
        let node = |kind, of| Expression::new(kind, [of], Span::default());
        let value = (fields.iter()).fold(self.reference(positions[position]), |of, field| {
            node(ExpressionKind::Field(Arc::clone(field)), of)
        });
        Ok(match fields.last() {
            Some(field) => node(ExpressionKind::Alias(vec![Arc::clone(field)]), value),
            None => value,
        })
    }

    fn reference(&self, position: usize) -> Expression {
        let Column { attribute, origin, .. } = &*self.columns[position];
        let place = FrameColumn { frame: self.frame, position, name: Arc::clone(&attribute.name) };
        let column = FrameExpression::Column { place, origin: origin.clone() };
        Expression::leaf(ExpressionKind::Frame(Arc::new(column)), Span::default())
    }

    /// The origins of the columns of `scope`, which is this frame's in a later analysis.
    pub(super) fn origins_in(
        &self,
        scope: &Scope,
    ) -> impl Iterator<Item = (ColumnId, FrameColumn)> {
        let pairs = scope.columns.iter().zip(&self.columns);
        let same = pairs.filter(|(now, then)| now.name == then.attribute.name);
        same.map(|(now, then)| (now.id, then.origin.clone()))
    }
}

fn scope_columns<'a>(
    columns: impl IntoIterator<Item = &'a Arc<Column>>,
    mut new_id: impl FnMut(ColumnId) -> ColumnId,
) -> Vec<ScopeColumn> {
    let mut last: Rc<[Arc<str>]> = Rc::default();
    let column = |column: &Arc<Column>| {
        let Column { attribute, qualifier, hidden, .. } = &**column;
        if *last != **qualifier {
            last = qualifier.as_slice().into();
        }
        ScopeColumn {
            id: new_id(attribute.id),
            name: Arc::clone(&attribute.name),
            data_type: attribute.data_type.clone(),
            qualifier: Rc::clone(&last),
            hidden: *hidden,
            is_metadata: false,
        }
    };
    columns.into_iter().map(column).collect()
}

impl Analyzer<'_> {
    /// The outline of the first frame in the query.
    pub(in crate::analyzer) fn outline(&mut self) -> Option<Outline> {
        let first = self.frames.occurrences.first()?;
        let plan = first.plan.as_ref()?;
        let nullability = nullability_in(plan, std::mem::take(&mut self.nullability));
        let origins = &self.frames.origins;
        let inherited = |(old, new)| Some((new, origins.get(old)?));
        let inherited: FxHashMap<_, _> =
            self.frames.successors.iter().filter_map(inherited).collect();
        let column = |(position, (column, attribute)): (usize, (&ScopeColumn, Attribute))| {
            let known = origins.get(&column.id).or_else(|| inherited.get(&column.id).copied());
            let own =
                || FrameColumn { frame: first.frame, position, name: Arc::clone(&column.name) };
            Column {
                attribute,
                qualifier: column.qualifier.to_vec(),
                hidden: column.hidden,
                origin: known.cloned().unwrap_or_else(own),
                nullability: nullability.get(&column.id).cloned().unwrap_or_default(),
                declaration: self.declaration(&column.expr()),
            }
        };
        let columns = first.scope.columns.iter().filter(|column| !column.is_metadata);
        let columns = columns.zip(attributes(plan, &first.scope));
        Some(Outline {
            frame: first.frame,
            columns: columns.enumerate().map(column).map(Arc::new).collect(),
            name_case: self.name_case(),
        })
    }

    /// A scan of no table, with the outline's columns under new ids.
    pub(super) fn stand_in(&mut self, outline: &Outline) -> Resolved {
        let mut ids = FxHashMap::default();
        let mut scanned = Vec::with_capacity(outline.columns.len());
        for column in &outline.columns {
            let Column { attribute, nullability, declaration, .. } = &**column;
            ids.entry(attribute.id).or_insert_with(|| {
                let id = self.context.new_column();
                scanned.push((scanned.len(), Attribute { id, ..attribute.clone() }));
                self.nullability.insert(id, nullability.clone());
                self.declarations.get_mut().extend(declaration.clone().map(|it| (id, it)));
                id
            });
        }
        let scan = Node::Scan { table: TableId(u32::MAX), name: "".into(), columns: scanned };
        Resolved::new(Plan::new(scan), scope_columns(&outline.columns, |id| ids[&id]))
    }
}
