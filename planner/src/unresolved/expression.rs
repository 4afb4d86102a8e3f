//! Expressions over names.

use std::sync::Arc;

use firesteel_types::{CompareOp, DataType, Span, Value, with_stack};

use super::{FrameExpression, Query};
use crate::External;

/// An identifier with its qualifiers, without quotes and in the case in which it was written.
#[derive(Clone, Debug)]
pub struct Name {
    /// Never empty.
    pub parts: Vec<Arc<str>>,
    pub span: Span,
}

impl Name {
    /// A name of one part that is in no SQL text.
    pub fn new(name: impl Into<Arc<str>>) -> Self {
        Self { parts: vec![name.into()], span: Span::default() }
    }

    pub fn last(&self) -> &Arc<str> {
        &self.parts[self.parts.len() - 1]
    }

    pub fn qualifier(&self) -> &[Arc<str>] {
        &self.parts[..self.parts.len() - 1]
    }

    /// Whether its qualifier is absent, `session` or `system.session`.
    pub fn may_be_temporary(&self) -> bool {
        is_of_session(self.qualifier())
    }
}

/// Whether a temporary view, function or variable can have `qualifier`.
pub fn is_of_session(qualifier: &[Arc<str>]) -> bool {
    let mut pairs = qualifier.iter().rev().zip(["session", "system"]);
    qualifier.len() <= 2 && pairs.all(|(a, b)| a.eq_ignore_ascii_case(b))
}

/// An immutable tree that is cheap to clone.
#[derive(Clone, Debug)]
pub struct Expression {
    pub kind: ExpressionKind,
    pub args: Arc<[Expression]>,
    pub span: Span,
    /// The length of the longest path down through `args`.
    height: u32,
}

#[derive(Clone, Debug)]
pub enum ExpressionKind {
    Column(Name),
    /// An argument, which has an alias, takes the place of the column of that name.
    Star(Arc<Star>),
    Literal(Value, DataType),
    /// Such as `DATE '2020-01-31'`, whose value may depend on the session's time zone.
    TypedLiteral(Arc<str>, DataType),
    Parameter(Parameter),
    /// Names the argument; only a generator takes several names.
    Alias(Vec<Arc<str>>),
    /// `name => argument`.
    NamedArgument(Arc<str>),
    Call(Arc<FunctionCall>),
    /// A function of two arguments that is written between them.
    Infix(&'static str),
    /// `-`, `+` or `~`.
    Prefix(&'static str),
    Compare(CompareOp),
    NullSafeEq,
    And,
    Or,
    Not,
    IsNull {
        negated: bool,
    },
    /// The value and then its bounds.
    Between,
    /// The value and then the list.
    In,
    /// `like`, `ilike` or `rlike` of the first argument with each of the others.
    Match {
        function: &'static str,
        quantifier: Quantifier,
        escape: Option<char>,
    },
    /// The operand, if any; conditions and values in turn; the `ELSE` value, if any.
    Case {
        has_operand: bool,
    },
    Cast {
        to: DataType,
        is_try: bool,
    },
    /// `(a, b)`.
    Row,
    /// `argument.name`.
    Field(Arc<str>),
    /// `first[second]`.
    Subscript,
    /// `argument:a.b[0]`.
    Path(Arc<[PathStep]>),
    Lambda(Vec<Arc<str>>),
    ScalarSubquery(Query),
    Exists(Query),
    /// Whether the arguments are a row of the query.
    InSubquery(Query),
    /// `TABLE(query)`, as an argument of a table function.
    Table(Arc<TableArgument>),
    Frame(Arc<FrameExpression>),
}

/// One step of a colon path. It is displayed as the step of a JSON path.
#[derive(Clone, Debug, PartialEq)]
pub enum PathStep {
    /// `.name`
    Name(Arc<str>),
    /// `['name']`
    QuotedName(Arc<str>),
    Element(u32),
    /// `[*]`
    EachElement,
}

impl std::fmt::Display for PathStep {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Name(name) => write!(f, ".{name}"),
            Self::QuotedName(name) if name.contains('\'') => write!(f, "[\"{name}\"]"),
            Self::QuotedName(name) => write!(f, "['{name}']"),
            Self::Element(index) => write!(f, "[{index}]"),
            Self::EachElement => f.write_str("[*]"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct TableArgument {
    pub query: Query,
    pub layout: TableLayout,
}

/// Which rows of a table reach one instance of a table function, and in what order.
#[derive(Clone, Debug, Default)]
pub struct TableLayout {
    /// `WITH SINGLE PARTITION`.
    pub is_single: bool,
    pub partition_by: Vec<Expression>,
    pub order_by: Vec<Ordering>,
}

/// `qualifier.* EXCEPT (except)`.
#[derive(Clone, Debug, Default)]
pub struct Star {
    pub qualifier: Option<Name>,
    pub except: Vec<Name>,
    /// A regular expression that the whole name of each column must match.
    pub pattern: Option<Arc<str>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Parameter {
    Named(Arc<str>),
    /// Counted from 0 in the order of the text.
    Positional(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    Any,
    All,
}

/// All of a call but its arguments.
#[derive(Clone, Debug)]
pub struct FunctionCall {
    pub name: Name,
    pub distinct: bool,
    pub filter: Option<Expression>,
    pub within_group: Vec<Ordering>,
    /// `IGNORE NULLS` or `RESPECT NULLS`.
    pub ignore_nulls: Option<bool>,
    pub over: Option<Window>,
    pub callee: Callee,
}

/// Where the function of a call is found.
#[derive(Clone, Debug, Default)]
pub enum Callee {
    /// By its name, among those that SQL can call.
    #[default]
    Named,
    /// By its name, among the built-in ones that only frames can call.
    Internal,
    /// It comes with the call, and the name is only for people.
    Given(External),
}

impl FunctionCall {
    pub fn plain(name: Name) -> Self {
        let (distinct, filter, within_group, ignore_nulls, over, callee) = Default::default();
        Self { name, distinct, filter, within_group, ignore_nulls, over, callee }
    }

    /// The first part that only an aggregate or a window function can have, other than `OVER`.
    pub fn modifier(&self) -> Option<&'static str> {
        let modifiers = [
            (self.distinct, "DISTINCT"),
            (self.filter.is_some(), "FILTER"),
            (self.ignore_nulls.is_some(), "IGNORE NULLS or RESPECT NULLS"),
            (!self.within_group.is_empty(), "WITHIN GROUP"),
        ];
        modifiers.into_iter().find_map(|(is_given, modifier)| is_given.then_some(modifier))
    }
}

pub type Ordering = firesteel_plan::logical::SortKey<Expression>;

#[derive(Clone, Debug)]
pub enum Window {
    Named(Arc<str>),
    Defined {
        partition_by: Vec<Expression>,
        order_by: Vec<Ordering>,
        frame: Option<Box<WindowFrame>>,
    },
}

#[derive(Clone, Debug)]
pub struct WindowFrame {
    /// `ROWS` rather than `RANGE`.
    pub rows: bool,
    pub start: FrameBound,
    pub end: FrameBound,
}

/// No offset means `UNBOUNDED`.
#[derive(Clone, Debug)]
pub enum FrameBound {
    Preceding(Option<Expression>),
    CurrentRow,
    Following(Option<Expression>),
}

impl Expression {
    pub fn new(kind: ExpressionKind, args: impl Into<Arc<[Expression]>>, span: Span) -> Self {
        let args = args.into();
        let height = args.iter().map(|arg| arg.height + 1).max().unwrap_or(0);
        Self { kind, args, span, height }
    }

    pub fn leaf(kind: ExpressionKind, span: Span) -> Self {
        Self::new(kind, Arc::default(), span)
    }

    pub fn height(&self) -> usize {
        self.height as usize
    }

    /// Whether it or one of its arguments, at any depth, passes `test`.
    pub fn contains(&self, test: &mut dyn FnMut(&Self) -> bool) -> bool {
        test(self) || with_stack(|| self.args.iter().any(|arg| arg.contains(test)))
    }

    pub fn alias(&self) -> Option<&Arc<str>> {
        if let ExpressionKind::Alias(names) = &self.kind { names.first() } else { None }
    }

    pub fn unaliased(&self) -> &Expression {
        if self.alias().is_some() { &self.args[0] } else { self }
    }

    /// `(a, b)` or `struct(a, b)`.
    pub fn is_row(&self) -> bool {
        match &self.kind {
            ExpressionKind::Call(call) => &**call.name.last() == "struct",
            kind => matches!(kind, ExpressionKind::Row),
        }
    }

    pub fn is_bare_star(&self) -> bool {
        let ExpressionKind::Star(star) = &self.kind else { return false };
        star.qualifier.is_none() && star.except.is_empty() && star.pattern.is_none()
    }

    /// The identifier, if it is just one.
    pub fn as_identifier(&self) -> Option<&Arc<str>> {
        match &self.kind {
            ExpressionKind::Column(name) if name.parts.len() == 1 => Some(name.last()),
            _ => None,
        }
    }
}

impl Drop for Expression {
    fn drop(&mut self) {
        if self.height > 0 && self.height.is_multiple_of(64) {
            with_stack(|| self.args = Arc::default());
        }
    }
}
