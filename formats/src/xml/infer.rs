//! The lowest type that covers all elements of a name.

use std::collections::HashMap;

use bumpalo::Bump;
use firesteel_types::{DataType, Field, Result, with_stack};
use jiff::tz::TimeZone;

use super::options::XmlOptions;
use super::tree::{Kind, Node};
use crate::decimal::DecimalText;
use crate::merge::wider_type;
use crate::options::Options;
use crate::{NumberStyle, ValueFormats, ValueParser};

/// Gives a text its type.
pub struct TypeRules {
    options: XmlOptions,
    /// How decimals are written, if the option `prefersDecimal` asks for them.
    decimals: Option<NumberStyle>,
    times: Vec<(DataType, ValueParser)>,
}

impl TypeRules {
    pub fn new(options: &Options, session_zone: &TimeZone) -> Result<Self> {
        let formats = ValueFormats::new(options, session_zone)?;
        let prefers_decimal = options.flag("prefersDecimal")? == Some(true);
        Ok(Self {
            options: XmlOptions::new(options)?,
            decimals: prefers_decimal.then(|| formats.numbers.unwrap_or(NumberStyle::Point)),
            times: formats.time_parsers(options)?,
        })
    }

    fn type_of(&self, text: &str, arena: &Bump) -> DataType {
        if !self.options.infers_types {
            return DataType::String;
        }
        let Some(text) = self.options.value(text).filter(|text| !text.is_empty()) else {
            return DataType::Null;
        };
        let time = || self.times.iter().find(|(_, parser)| parser.parse(text, arena).is_some());
        let is_boolean = ["true", "false"].iter().any(|word| word.eq_ignore_ascii_case(text));
        match self.number_type(text) {
            Some(number) => number,
            None if is_boolean => DataType::Boolean,
            None => time().map_or(DataType::String, |(data_type, _)| data_type.clone()),
        }
    }

    fn number_type(&self, text: &str) -> Option<DataType> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        if !unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
            return None;
        }
        if text.parse::<i64>().is_ok() {
            return Some(DataType::Long);
        }
        let decimal = self.decimals.and_then(|style| DecimalText::in_style(text, style));
        let double = || text.trim_end().parse::<f64>().is_ok().then_some(DataType::Double);
        decimal.and_then(|decimal| decimal.own_type()).or_else(double)
    }
}

/// What the elements of one name have shown.
pub struct ElementType {
    /// Of those that are nothing but text.
    text: DataType,
    /// Of the others, by [`XmlOptions::key`].
    members: HashMap<String, Member>,
    /// The number of those others.
    parents: u64,
}

struct Member {
    /// As it was first written.
    name: String,
    of: ElementType,
    recurs: bool,
    /// The number of the last element that had it.
    last_parent: u64,
}

impl Default for ElementType {
    fn default() -> Self {
        Self { text: DataType::Null, members: HashMap::new(), parents: 0 }
    }
}

impl ElementType {
    /// Adds an element that is a struct whatever it holds, as that of a row is.
    pub fn add_members(&mut self, element: Node<'_>, rules: &TypeRules, arena: &Bump) {
        self.parents += 1;
        for node in rules.options.members(element) {
            let name = rules.options.field_name(node, arena);
            let key = rules.options.key(name, arena);
            let member = match self.members.get_mut(key) {
                Some(known) => known,
                None => self.members.entry(key.to_owned()).or_insert(Member::named(name)),
            };
            member.recurs |= member.last_parent == self.parents;
            member.last_parent = self.parents;
            member.of.add(node, rules, arena);
        }
    }

    /// Adds a field of strings, such as that for corrupt records.
    pub fn add_string_field(&mut self, name: &str, rules: &TypeRules) {
        let key = rules.options.key(name, &Bump::new()).to_owned();
        self.members.entry(key).or_insert(Member::named(name)).of.text = DataType::String;
    }

    fn add(&mut self, node: Node<'_>, rules: &TypeRules, arena: &Bump) {
        let mut members = rules.options.members(node);
        let text = match (members.next(), members.next()) {
            (None, _) => node.value(),
            (Some(only), None) if only.kind() == Kind::Text => only.value(),
            _ => return with_stack(|| self.add_members(node, rules, arena)),
        };
        if self.text != DataType::String && !(text.is_empty() && node.is_element()) {
            self.text = wider_type(&self.text, &rules.type_of(text, arena));
        }
    }

    /// Makes it cover the elements of `other` too.
    pub fn merge(&mut self, other: Self) {
        self.text = wider_type(&self.text, &other.text);
        for (key, more) in other.members {
            let member = self.members.entry(key).or_insert(Member::named(&more.name));
            member.recurs |= more.recurs;
            with_stack(|| member.of.merge(more.of));
        }
    }

    /// In the order of their names.
    pub fn into_fields(self, rules: &TypeRules) -> Vec<Field> {
        let field = |Member { name, of, recurs, .. }| {
            let data_type = with_stack(|| of.into_type(rules));
            Field::new(name, if recurs { DataType::array(data_type) } else { data_type })
        };
        let mut fields: Vec<_> = self.members.into_values().map(field).collect();
        fields.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        fields
    }

    fn into_type(mut self, rules: &TypeRules) -> DataType {
        let is_text = self.text != DataType::Null;
        if self.members.is_empty() {
            return if is_text { self.text } else { DataType::String };
        }
        match self.members.get_mut(rules.options.key(&rules.options.value_tag, &Bump::new())) {
            Some(value) => value.of.text = wider_type(&value.of.text, &self.text),
            None if is_text => return DataType::String,
            None => {}
        }
        DataType::Struct(self.into_fields(rules).into())
    }
}

impl Member {
    fn named(name: &str) -> Self {
        Self { name: name.to_owned(), of: ElementType::default(), recurs: false, last_parent: 0 }
    }
}
