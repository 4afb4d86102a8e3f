//! The functions of XPath 1.0.

use std::ops::RangeInclusive;

use super::evaluate::Context;
use super::value::number_in;
use super::{Expression, XPathValue};
use crate::xml::characters::{SPACES, local_name};
use crate::xml::tree::Node;

#[derive(Clone, Copy, Debug)]
pub(super) enum Function {
    Last,
    Position,
    Count,
    LocalName,
    NamespaceUri,
    Name,
    String,
    Concat,
    StartsWith,
    Contains,
    SubstringBefore,
    SubstringAfter,
    Substring,
    StringLength,
    NormalizeSpace,
    Translate,
    Boolean,
    Not,
    True,
    False,
    Lang,
    Number,
    Sum,
    Floor,
    Ceiling,
    Round,
}

impl Function {
    /// With the numbers of arguments that it takes.
    pub fn named(name: &str) -> Option<(Self, RangeInclusive<usize>)> {
        Some(match name {
            "last" => (Self::Last, 0..=0),
            "position" => (Self::Position, 0..=0),
            "count" => (Self::Count, 1..=1),
            "local-name" => (Self::LocalName, 0..=1),
            "namespace-uri" => (Self::NamespaceUri, 0..=1),
            "name" => (Self::Name, 0..=1),
            "string" => (Self::String, 0..=1),
            "concat" => (Self::Concat, 2..=usize::MAX),
            "starts-with" => (Self::StartsWith, 2..=2),
            "contains" => (Self::Contains, 2..=2),
            "substring-before" => (Self::SubstringBefore, 2..=2),
            "substring-after" => (Self::SubstringAfter, 2..=2),
            "substring" => (Self::Substring, 2..=3),
            "string-length" => (Self::StringLength, 0..=1),
            "normalize-space" => (Self::NormalizeSpace, 0..=1),
            "translate" => (Self::Translate, 3..=3),
            "boolean" => (Self::Boolean, 1..=1),
            "not" => (Self::Not, 1..=1),
            "true" => (Self::True, 0..=0),
            "false" => (Self::False, 0..=0),
            "lang" => (Self::Lang, 1..=1),
            "number" => (Self::Number, 0..=1),
            "sum" => (Self::Sum, 1..=1),
            "floor" => (Self::Floor, 1..=1),
            "ceiling" => (Self::Ceiling, 1..=1),
            "round" => (Self::Round, 1..=1),
            _ => return None,
        })
    }

    pub fn takes_nodes(self) -> bool {
        matches!(self, Self::Count | Self::LocalName | Self::NamespaceUri | Self::Name | Self::Sum)
    }

    pub fn call<'a>(self, context: Context<'a>, arguments: &'a [Expression]) -> XPathValue<'a> {
        use XPathValue::{Boolean, Nodes, Number};
        // The node stands for an argument that is left out.
        let value = |index: usize| match arguments.get(index) {
            Some(argument) => context.evaluate(argument),
            None => Nodes(vec![context.node]),
        };
        let text = |index: usize| value(index).into_string();
        let name = || value(0).into_nodes().first().map_or("", |first| first.name());
        let string = |text: &str| XPathValue::String(text.to_owned().into());
        match self {
            Self::Last => Number(context.size as f64),
            Self::Position => Number(context.position as f64),
            Self::Count => Number(value(0).into_nodes().len() as f64),
            Self::LocalName => string(local_name(name())),
            Self::NamespaceUri => string(""),
            Self::Name => string(name()),
            Self::String => XPathValue::String(text(0)),
            Self::Concat => string(&String::from_iter((0..arguments.len()).map(text))),
            Self::StartsWith => Boolean(text(0).starts_with(&*text(1))),
            Self::Contains => Boolean(text(0).contains(&*text(1))),
            Self::SubstringBefore => string(text(0).split_once(&*text(1)).unwrap_or_default().0),
            Self::SubstringAfter => string(text(0).split_once(&*text(1)).unwrap_or_default().1),
            Self::Substring => {
                let length = arguments.get(2).map(|_| value(2).number());
                string(&substring(&text(0), value(1).number(), length))
            }
            // Spark counts as Java does.
            Self::StringLength => Number(text(0).encode_utf16().count() as f64),
            Self::NormalizeSpace => {
                string(&Vec::from_iter(text(0).split(SPACES).filter(|it| !it.is_empty())).join(" "))
            }
            Self::Translate => string(&translate(&text(0), &text(1), &text(2))),
            Self::Boolean => Boolean(value(0).boolean()),
            Self::Not => Boolean(!value(0).boolean()),
            Self::True => Boolean(true),
            Self::False => Boolean(false),
            Self::Lang => Boolean(is_in_language(context.node, &text(0))),
            Self::Number => Number(value(0).number()),
            Self::Sum => {
                let nodes = value(0).into_nodes();
                Number(nodes.iter().fold(0.0, |sum, node| sum + number_in(&node.text())))
            }
            Self::Floor => Number(value(0).number().floor()),
            Self::Ceiling => Number(value(0).number().ceil()),
            Self::Round => Number(round(value(0).number())),
        }
    }
}

/// A half goes up.
fn round(number: f64) -> f64 {
    if number - number.floor() >= 0.5 { number.ceil() } else { number.floor() }
}

fn substring(text: &str, start: f64, length: Option<f64>) -> String {
    let positions = round(start)..length.map_or(f64::INFINITY, |it| round(start) + round(it));
    let numbered = text.chars().zip(1_u32..);
    numbered.filter(|(_, at)| positions.contains(&f64::from(*at))).map(|(it, _)| it).collect()
}

fn translate(text: &str, from: &str, to: &str) -> String {
    let translated = |character| match from.chars().position(|it| it == character) {
        Some(position) => to.chars().nth(position),
        None => Some(character),
    };
    text.chars().filter_map(translated).collect()
}

fn is_in_language(node: Node<'_>, language: &str) -> bool {
    let declared = node.lineage().flat_map(Node::attributes).find(|it| it.name() == "xml:lang");
    declared.is_some_and(|declared| {
        let tag = format!("{}-", declared.value().to_lowercase());
        tag.starts_with(&format!("{}-", language.to_lowercase()))
    })
}
