//! Evaluates expressions and steps.

use std::iter::{once, successors};

use firesteel_types::with_stack;

use super::{Axis, Expression, NodeTest, Operator, Step, XPathValue};
use crate::xml::characters::local_name;
use crate::xml::tree::{Kind, Node};

#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub node: Node<'a>,
    /// From 1, among the `size` nodes that a predicate is tried on.
    pub position: usize,
    pub size: usize,
}

impl<'a> Context<'a> {
    pub fn evaluate(self, expression: &'a Expression) -> XPathValue<'a> {
        with_stack(|| match expression {
            Expression::Number(number) => XPathValue::Number(*number),
            Expression::String(text) => XPathValue::String(text.into()),
            Expression::Negation(operand) => XPathValue::Number(-self.evaluate(operand).number()),
            Expression::Binary(operator, operands) => self.binary(*operator, operands),
            Expression::Call(function, arguments) => function.call(self, arguments),
            Expression::Document => XPathValue::Nodes(vec![self.node.document()]),
            Expression::ContextNode => XPathValue::Nodes(vec![self.node]),
            Expression::Filter(operands) => {
                let [nodes, predicate] = &**operands;
                XPathValue::Nodes(filter(self.evaluate(nodes).into_nodes(), predicate))
            }
            Expression::Path(start, steps) => {
                let start = self.evaluate(start).into_nodes();
                XPathValue::Nodes(steps.iter().fold(start, |nodes, step| step.take(&nodes)))
            }
        })
    }

    fn binary(self, operator: Operator, [left, right]: &'a [Expression; 2]) -> XPathValue<'a> {
        use XPathValue::{Boolean, Nodes, Number};
        let (left, right) = (self.evaluate(left), || self.evaluate(right));
        match operator {
            Operator::Or => Boolean(left.boolean() || right().boolean()),
            Operator::And => Boolean(left.boolean() && right().boolean()),
            Operator::Add => Number(left.number() + right().number()),
            Operator::Subtract => Number(left.number() - right().number()),
            Operator::Multiply => Number(left.number() * right().number()),
            Operator::Divide => Number(left.number() / right().number()),
            Operator::Modulo => Number(left.number() % right().number()),
            Operator::Union => {
                let mut nodes = [left.into_nodes(), right().into_nodes()].concat();
                put_in_order(&mut nodes);
                Nodes(nodes)
            }
            comparison => Boolean(left.compare(comparison, right())),
        }
    }
}

fn put_in_order(nodes: &mut Vec<Node<'_>>) {
    nodes.sort_by_key(|node| node.position());
    nodes.dedup_by_key(|node| node.position());
}

fn filter<'a>(nodes: Vec<Node<'a>>, predicate: &'a Expression) -> Vec<Node<'a>> {
    let size = nodes.len();
    let passes = |context: &Context<'a>| match context.evaluate(predicate) {
        XPathValue::Number(position) => position == context.position as f64,
        value => value.boolean(),
    };
    let contexts =
        nodes.into_iter().zip(1..).map(|(node, position)| Context { node, position, size });
    contexts.filter(passes).map(|context| context.node).collect()
}

impl Step {
    fn take<'a>(&'a self, origins: &[Node<'a>]) -> Vec<Node<'a>> {
        // A step such as `following::a[1]` need not look past that node.
        let most = match self.predicates.first() {
            Some(Expression::Number(position)) => *position as usize,
            _ => usize::MAX,
        };
        let (mut found, mut distinct) = (Vec::new(), 0);
        for origin in origins {
            let nodes = self.axis.from(*origin).filter(|node| self.matches(*node)).take(most);
            found.extend(self.predicates.iter().fold(nodes.collect(), filter));
            // Many origins may lead to the same nodes, which must not pile up.
            if found.len() > 2 * distinct + 1024 {
                put_in_order(&mut found);
                distinct = found.len();
            }
        }
        put_in_order(&mut found);
        found
    }

    fn matches(&self, node: Node<'_>) -> bool {
        let principal = if self.axis == Axis::Attribute { Kind::Attribute } else { Kind::Element };
        match &self.test {
            NodeTest::Any => true,
            NodeTest::AnyName => node.kind() == principal,
            NodeTest::Name(name) => node.kind() == principal && local_name(node.name()) == name,
            NodeTest::Text => node.kind() == Kind::Text,
            NodeTest::Comment => node.kind() == Kind::Comment,
            NodeTest::Instruction(target) => {
                node.kind() == Kind::Instruction && target.iter().all(|it| it == node.name())
            }
        }
    }
}

impl Axis {
    /// The nearest node comes first.
    fn from<'a>(self, node: Node<'a>) -> Box<dyn Iterator<Item = Node<'a>> + 'a> {
        let declares_namespace = |name: &str| name == "xmlns" || name.starts_with("xmlns:");
        match self {
            Self::Ancestor => Box::new(node.lineage().skip(1)),
            Self::AncestorOrSelf => Box::new(node.lineage()),
            Self::Attribute => {
                Box::new(node.attributes().filter(move |it| !declares_namespace(it.name())))
            }
            Self::Child => Box::new(node.children()),
            Self::Descendant => Box::new(node.descendants()),
            Self::DescendantOrSelf => Box::new(once(node).chain(node.descendants())),
            Self::Following => Box::new(node.following()),
            Self::FollowingSibling => {
                Box::new(successors(node.next_sibling(), |it| it.next_sibling()))
            }
            Self::Parent => Box::new(node.parent().into_iter()),
            Self::Preceding => Box::new(node.preceding()),
            Self::PrecedingSibling => {
                Box::new(successors(node.previous_sibling(), |it| it.previous_sibling()))
            }
            Self::Itself => Box::new(once(node)),
        }
    }
}
