//! XPath 1.0. As in Spark, it knows no namespaces: a name matches whatever prefix a node has.

mod evaluate;
mod functions;
mod parse;
mod tokens;
mod value;

use firesteel_types::{Error, Result};

use self::evaluate::Context;
use self::functions::Function;
pub use self::value::XPathValue;
use super::tree::Node;

#[derive(Debug)]
pub struct XPath(Expression);

impl XPath {
    pub fn new(text: &str) -> Result<Self> {
        parse::parse(text).map(Self)
    }

    /// Whether its value is a set of nodes, whatever the document.
    pub fn selects_nodes(&self) -> bool {
        self.0.selects_nodes()
    }

    pub fn evaluate<'a>(&'a self, document: Node<'a>) -> XPathValue<'a> {
        Context { node: document, position: 1, size: 1 }.evaluate(&self.0)
    }
}

/// The parser has checked that each operand which must be a set of nodes is one.
#[derive(Debug)]
enum Expression {
    Number(f64),
    String(String),
    Negation(Box<Expression>),
    Binary(Operator, Box<[Expression; 2]>),
    Call(Function, Vec<Expression>),
    Document,
    ContextNode,
    /// Some nodes, and a predicate.
    Filter(Box<[Expression; 2]>),
    Path(Box<Expression>, Vec<Step>),
}

impl Expression {
    fn selects_nodes(&self) -> bool {
        use Expression::{Binary, ContextNode, Document, Filter, Path};
        matches!(self, Document | ContextNode | Filter(_) | Path(..) | Binary(Operator::Union, _))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Union,
}

#[derive(Debug)]
struct Step {
    axis: Axis,
    test: NodeTest,
    predicates: Vec<Expression>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Axis {
    Ancestor,
    AncestorOrSelf,
    Attribute,
    Child,
    Descendant,
    DescendantOrSelf,
    Following,
    FollowingSibling,
    Parent,
    Preceding,
    PrecedingSibling,
    Itself,
}

#[derive(Debug)]
enum NodeTest {
    Any,
    /// `*`
    AnyName,
    /// One with a prefix matches nothing.
    Name(String),
    Text,
    Comment,
    Instruction(Option<String>),
}

fn invalid_path(path: &str, cause: &str) -> Error {
    let message = format!("{} is no XPath: {cause}.", crate::excerpt(path));
    Error::new("INVALID_PARAMETER_VALUE", message)
}
