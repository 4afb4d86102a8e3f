//! Resolves the names in expressions: columns, aliases and fields.

use std::iter::{Rev, Take};
use std::rc::Rc;
use std::slice::Iter;
use std::sync::Arc;

use firesteel_plan::Expr;
use firesteel_plan::logical::NamedExpr;
use firesteel_types::settings::{GROUPS_BY_ALIAS, LATERAL_ALIASES};
use firesteel_types::{DataType, Error, Field, NameCase, Result, Value, quoted_name};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Analyzer;
use super::aggregate::Aggregation;
use super::generator::Generate;
use super::item_name::ResolvedParts;
use super::scope::{Found, Scope, ScopeColumn};
use super::suggest::{did_you_mean, nearest, suggestion};
use super::window::Windows;
use crate::unresolved::{FunctionCall, Name, joined};

/// Functions that may be written without parentheses, where no column has their name.
const BARE_FUNCTIONS: [&str; 7] = [
    "current_date",
    "current_path",
    "current_time",
    "current_timestamp",
    "current_user",
    "session_user",
    "user",
];

pub fn is_bare_function(name: &Name) -> bool {
    name.qualifier().is_empty()
        && BARE_FUNCTIONS.iter().any(|it| it.eq_ignore_ascii_case(name.last()))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clause {
    Select,
    Where,
    GroupBy,
    /// With `aliases_first`, an alias hides an input column that is not a grouping key.
    Having {
        aliases_first: bool,
    },
    Qualify,
    OrderBy,
    Values,
    /// Any other place where an expression sees one row at a time.
    Other,
}

/// What the expressions of one operator can see, and the aggregates that they have asked for.
pub struct Level {
    pub scope: Rc<Scope>,
    pub clause: Clause,
    pub name_case: NameCase,
    /// The select list, as far as it has been resolved.
    pub items: Vec<Item>,
    items_by_name: FxHashMap<String, Vec<usize>>,
    pub aggregation: Aggregation,
    pub windows: Windows,
    pub generators: Vec<Generate>,
    /// The column of the scope that `window` or `session_window` has added.
    pub time_window: Option<Expr>,
    /// While an item is resolved whose name is to be made up.
    pub resolved_parts: Option<ResolvedParts>,
}

pub struct Item {
    /// An input column that is selected as it is keeps its id.
    pub column: NamedExpr,
    /// Whether its name is new, as that of an alias or of a struct's field is.
    pub is_aliased: bool,
}

impl Level {
    pub fn new(scope: &Rc<Scope>, clause: Clause, name_case: NameCase) -> Self {
        let (items, items_by_name, aggregation, windows, generators) = Default::default();
        Self {
            scope: Rc::clone(scope),
            clause,
            name_case,
            items,
            items_by_name,
            aggregation,
            windows,
            generators,
            time_window: None,
            resolved_parts: None,
        }
    }

    pub fn add_item(&mut self, item: Item) {
        let positions =
            self.items_by_name.entry(self.name_case.key(&item.column.name)).or_default();
        positions.push(self.items.len());
        self.items.push(item);
    }

    pub fn has_alias(&self, name: &str) -> bool {
        matches!(self.item_named(name), Ok(Some(_)))
    }

    /// Whether an item has the name of a column from which a grouping key is computed.
    pub fn hides_part_of_a_key(&self) -> bool {
        let computed = self.aggregation.keys.iter().filter(|key| key.expr.as_column().is_none());
        let parts: FxHashSet<_> = computed.flat_map(|key| key.expr.free_columns()).collect();
        let mut parts = self.scope.columns.iter().filter(|column| parts.contains(&column.id));
        parts.any(|column| self.items_by_name.contains_key(&self.name_case.key(&column.name)))
    }

    /// Whether it uses the result of a window function or a generator.
    pub fn is_after_grouping(&self, expr: &Expr) -> bool {
        let mut generated = self.generators.iter().flat_map(|generate| &generate.columns);
        self.windows.is_used_by(expr)
            || generated.any(|column| expr.free_columns().contains(&column.id))
    }

    /// Raises `class` if `expr` is in the select list and uses an item that is computed there.
    pub fn refuse_lateral_alias(&self, expr: &Expr, class: &'static str) -> Result<()> {
        let items =
            self.items.iter().map(|item| &item.column).filter(|item| !item.is_passed_through());
        let mut others = expr.free_columns().into_iter().filter(|id| !self.scope.has(*id));
        match others.find_map(|id| items.clone().find(|item| item.id == id)) {
            Some(item) if self.clause == Clause::Select => {
                let message = format!("The alias `{}` cannot be used here.", item.name);
                Err(Error::new(class, message).at(expr.span))
            }
            _ => Ok(()),
        }
    }

    fn item_named(&self, name: &str) -> Result<Option<&NamedExpr>> {
        let is_lateral = self.clause == Clause::Select;
        let positions = self.items_by_name.get(&self.name_case.key(name)).into_iter().flatten();
        let items = positions.map(|at| &self.items[*at]);
        let mut items =
            items.filter(|item| item.is_aliased || !is_lateral).map(|item| &item.column);
        let Some(first) = items.next() else { return Ok(None) };
        // GROUP BY takes the first of several, and ORDER BY none.
        if self.clause != Clause::GroupBy && items.any(|item| is_lateral || item.expr != first.expr)
        {
            if self.clause == Clause::OrderBy
                && self.scope.first_named(name, self.name_case).is_some()
            {
                return Ok(None);
            }
            let class =
                if is_lateral { "AMBIGUOUS_LATERAL_COLUMN_ALIAS" } else { "AMBIGUOUS_REFERENCE" };
            return Err(Error::new(class, format!("The select list has more than one `{name}`.")));
        }
        Ok(Some(first))
    }

    fn find<'p>(&self, parts: &'p [Arc<str>], hides_aliases: bool) -> Result<Found<'p, Expr>> {
        let in_aggregate = self.aggregation.in_arguments;
        let input = || {
            Ok(self.scope.find(parts, self.name_case)?.map(|(column, rest)| (column.expr(), rest)))
        };
        let item = || {
            let Some(item) = self.item_named(&parts[0])? else { return Ok(None) };
            if parts.len() > 1 && !item.expr.data_type.is_nested() {
                return Ok(None);
            }
            if in_aggregate && self.clause == Clause::Select {
                let class = "UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_AGGREGATE_FUNC";
                let message =
                    format!("An aggregate function cannot use the alias `{}`.", item.name);
                return Err(Error::new(class, message));
            }
            let is_before_items = in_aggregate || self.clause == Clause::GroupBy;
            Ok(Some((if is_before_items { item.expr.clone() } else { item.column() }, &parts[1..])))
        };
        let items_first = match self.clause {
            Clause::Select | Clause::GroupBy if hides_aliases => return input(),
            Clause::OrderBy => !in_aggregate,
            Clause::Having { aliases_first } if !in_aggregate => match input() {
                Ok(Some((column, _))) => aliases_first && !self.aggregation.has_key(&column),
                _ => true,
            },
            Clause::Qualify if !in_aggregate && !self.aggregation.keys.is_empty() => {
                !matches!(input(), Ok(Some((column, _))) if self.aggregation.has_key(&column))
            }
            _ => false,
        };
        let found = if items_first { item()? } else { input()? };
        match found {
            None if items_first => input(),
            None => item(),
            found => Ok(found),
        }
    }
}

impl Analyzer<'_> {
    /// Runs `resolve` at a new level, and hands that level back.
    pub(super) fn at_level<T>(
        &mut self,
        level: Level,
        resolve: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Level)> {
        let depth = self.levels.len();
        self.levels.push(level);
        // A caller may go on after an error, as `DataFrame::drop` does.
        let resolved = resolve(self).inspect_err(|_| self.levels.truncate(depth))?;
        Ok((resolved, self.levels.remove(depth)))
    }

    /// Runs `resolve` in a clause that has no select list and no aggregates.
    pub(super) fn within<T>(
        &mut self,
        scope: &Rc<Scope>,
        clause: Clause,
        resolve: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        Ok(self.at_level(Level::new(scope, clause, self.name_case()), resolve)?.0)
    }

    /// Expressions are only resolved at some level.
    pub(super) fn level(&self) -> &Level {
        &self.levels[self.levels.len() - 1]
    }

    pub(super) fn level_mut(&mut self) -> &mut Level {
        let innermost = self.levels.len() - 1;
        &mut self.levels[innermost]
    }

    /// From the innermost outward. A subquery sees the query around it, and none further out.
    pub(super) fn visible_levels(&self) -> Take<Rev<Iter<'_, Level>>> {
        self.levels.iter().rev().take(2)
    }

    /// The value of a session variable, or of a field in one.
    fn session_variable(&mut self, parts: &[Arc<str>]) -> Result<Option<Expr>> {
        for length in (1..=parts.len().min(3)).rev() {
            let Some((value, data_type)) = self.catalog.variable(&parts[..length]) else {
                continue;
            };
            let mut value = Expr::literal(value, data_type.clone());
            if data_type.is_integral() {
                // Beside a decimal, a bare literal would count for its own digits only.
                value = self.cast(value, &data_type, self.mode())?;
            }
            let mut fields = parts[length..].iter();
            return fields.try_fold(value, |of, name| self.field(of, name)).map(Some);
        }
        Ok(None)
    }

    pub(super) fn find_column(&mut self, parts: &[Arc<str>]) -> Result<Option<Expr>> {
        if let Some(variable) = self.variable(&parts[0]) {
            return parts[1..].iter().try_fold(variable, |of, name| self.field(of, name)).map(Some);
        }
        let settings = &self.context.environment.settings;
        let hides_aliases = self.levels.last().is_some_and(|level| match level.clause {
            Clause::Select => !settings.get(LATERAL_ALIASES),
            Clause::GroupBy => !settings.get(GROUPS_BY_ALIAS),
            _ => false,
        });
        for (outward, level) in self.visible_levels().enumerate() {
            if let Some((column, fields)) = level.find(parts, outward > 0 || hides_aliases)? {
                return fields.iter().try_fold(column, |of, name| self.field(of, name)).map(Some);
            }
        }
        self.find_metadata(parts)
    }

    pub(super) fn column(&mut self, name: &Name) -> Result<Expr> {
        if let Some(column) = self.find_column(&name.parts)? {
            return Ok(column);
        }
        let word = name.to_string().to_lowercase();
        if is_bare_function(name) {
            let parts = ["system", "builtin", &word].map(Arc::from).into();
            return self.function(
                &FunctionCall::plain(Name { parts, span: name.span }),
                &[],
                self.place(name.span),
            );
        }
        if word == "grouping__id" {
            return self.grouping_call(vec![], self.grouping_id_type());
        }
        if let Some(value) = self.session_variable(&name.parts)? {
            return Ok(value);
        }
        let aliases = self.level().items.iter().filter(|item| item.is_aliased);
        let aliases = aliases.map(|item| item.column.name.to_string());
        let columns = self.level().scope.visible();
        Err(unresolved_column(name, columns.map(ScopeColumn::full_name).chain(aliases)))
    }

    /// `of.name`.
    pub(super) fn field(&mut self, of: Expr, name: &str) -> Result<Expr> {
        let fields = match &of.data_type {
            DataType::Struct(fields) => fields,
            DataType::Array(element) if let DataType::Struct(fields) = &**element => fields,
            DataType::Map(..) | DataType::Array(_) => {
                let key = Expr::literal(Value::new(name), DataType::String);
                return self.call("$element", vec![of, key], self.mode());
            }
            other => {
                let message = format!("A value of type {} has no part `{name}`.", other.quoted());
                return Err(Error::new("INVALID_EXTRACT_BASE_FIELD_TYPE", message));
            }
        };
        let position = field_position(fields, name, self.name_case())?;
        self.field_at(of, position)
    }

    pub(super) fn field_at(&mut self, of: Expr, position: usize) -> Result<Expr> {
        let position = Expr::literal(Value::Int(position as i128), DataType::Int);
        self.call("$field", vec![of, position], self.mode())
    }

    pub(super) fn named_struct(&mut self, fields: Vec<(Arc<str>, Expr)>) -> Result<Expr> {
        let pair = |(name, value): (Arc<str>, Expr)| {
            [Expr::literal(Value::new(&*name), DataType::String), value]
        };
        self.call("named_struct", fields.into_iter().flat_map(pair).collect(), self.mode())
    }
}

pub fn unresolved_column(name: impl ToString, known: impl IntoIterator<Item = String>) -> Error {
    let name = name.to_string();
    let nearest = nearest(&name, known);
    let hint = did_you_mean(&nearest);
    let proposal = joined(nearest.iter().map(|name| quoted_name(name.split('.'))), ", ");
    let class = match hint.is_empty() {
        true => "UNRESOLVED_COLUMN.WITHOUT_SUGGESTION",
        false => "UNRESOLVED_COLUMN.WITH_SUGGESTION",
    };
    Error::new(class, format!("There is no column `{name}` here.{hint}"))
        .with_name("objectName", name.split('.'))
        .with("proposal", proposal)
}

pub fn field_position(fields: &[Field], name: &str, case: NameCase) -> Result<usize> {
    let mut positions = (0..fields.len()).filter(|at| case.same(name, &fields[*at].name));
    match (positions.next(), positions.next()) {
        (Some(position), None) => Ok(position),
        (Some(_), Some(_)) => {
            let message = format!("The struct has more than one field `{name}`.");
            Err(Error::new("AMBIGUOUS_REFERENCE_TO_FIELDS", message))
        }
        (None, _) => {
            let hint = suggestion(name, fields.iter().map(|field| field.name.to_string()));
            let message = format!("The struct has no field `{name}`.{hint}");
            let known = joined(fields.iter().map(|field| quoted_name([&field.name])), ", ");
            Err(Error::new("FIELD_NOT_FOUND", message)
                .with_name("fieldName", [name])
                .with("fields", known))
        }
    }
}
