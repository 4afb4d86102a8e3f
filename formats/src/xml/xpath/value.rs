//! The values of XPath, with their conversions and comparisons.

use std::borrow::Cow;
use std::collections::HashSet;

use super::Operator;
use crate::xml::characters::SPACES;
use crate::xml::tree::Node;

pub enum XPathValue<'a> {
    /// In the order of the document, each once.
    Nodes(Vec<Node<'a>>),
    Boolean(bool),
    Number(f64),
    String(Cow<'a, str>),
}

impl<'a> XPathValue<'a> {
    /// None, unless it is a set of them.
    pub fn into_nodes(self) -> Vec<Node<'a>> {
        if let Self::Nodes(nodes) = self { nodes } else { Vec::new() }
    }

    pub fn boolean(&self) -> bool {
        match self {
            Self::Nodes(nodes) => !nodes.is_empty(),
            Self::Boolean(truth) => *truth,
            Self::Number(number) => *number != 0.0 && !number.is_nan(),
            Self::String(text) => !text.is_empty(),
        }
    }

    pub fn number(&self) -> f64 {
        match self {
            Self::Nodes(nodes) => nodes.first().map_or(f64::NAN, |first| number_in(&first.text())),
            Self::Boolean(truth) => f64::from(*truth),
            Self::Number(number) => *number,
            Self::String(text) => number_in(text),
        }
    }

    pub fn into_string(self) -> Cow<'a, str> {
        match self {
            Self::Nodes(nodes) => nodes.first().map(|first| first.text()).unwrap_or_default(),
            Self::Boolean(truth) => if truth { "true" } else { "false" }.into(),
            Self::Number(0.0) => "0".into(),
            Self::Number(f64::INFINITY) => "Infinity".into(),
            Self::Number(f64::NEG_INFINITY) => "-Infinity".into(),
            Self::Number(number) => number.to_string().into(),
            Self::String(text) => text,
        }
    }

    /// The text of each node, or its own.
    fn into_strings(self) -> HashSet<Cow<'a, str>> {
        match self {
            Self::Nodes(nodes) => nodes.into_iter().map(Node::text).collect(),
            other => [other.into_string()].into(),
        }
    }

    fn numbers(&self) -> Vec<f64> {
        match self {
            Self::Nodes(nodes) => nodes.iter().map(|node| number_in(&node.text())).collect(),
            other => vec![other.number()],
        }
    }

    /// A set of nodes passes if any of them does.
    pub(super) fn compare(self, operator: Operator, other: Self) -> bool {
        use XPathValue::{Boolean, Nodes, Number};
        let is_equality = matches!(operator, Operator::Equal | Operator::NotEqual);
        let wants_equal = operator == Operator::Equal;
        match (&self, &other) {
            (Boolean(_), _) | (_, Boolean(_)) if is_equality => {
                (self.boolean() == other.boolean()) == wants_equal
            }
            (Boolean(_), Nodes(_)) | (Nodes(_), Boolean(_)) => {
                Boolean(self.boolean()).compare(operator, Boolean(other.boolean()))
            }
            (Number(number), values) | (values, Number(number)) if is_equality => {
                values.numbers().iter().any(|value| (value == number) == wants_equal)
            }
            _ if is_equality => {
                let (left, right) = (self.into_strings(), other.into_strings());
                match wants_equal {
                    true => !left.is_disjoint(&right),
                    false => {
                        !left.is_empty() && !right.is_empty() && left.union(&right).count() > 1
                    }
                }
            }
            _ => {
                let least = |of: &Self| of.numbers().into_iter().fold(f64::NAN, f64::min);
                let greatest = |of: &Self| of.numbers().into_iter().fold(f64::NAN, f64::max);
                match operator {
                    Operator::Less => least(&self) < greatest(&other),
                    Operator::AtMost => least(&self) <= greatest(&other),
                    Operator::Greater => greatest(&self) > least(&other),
                    _ => greatest(&self) >= least(&other),
                }
            }
        }
    }
}

/// XPath has neither a plus sign nor an exponent.
pub(super) fn number_in(text: &str) -> f64 {
    let text = text.trim_matches(SPACES);
    let is_plain = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'.'));
    text.parse().ok().filter(|_| is_plain).unwrap_or(f64::NAN)
}
