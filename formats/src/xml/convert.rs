//! Turns elements into values of a type, by Spark's rules.

use std::collections::HashMap;

use bumpalo::Bump;
use firesteel_types::{DataType, Datum, Error, Field, Repr, Result, SequenceBuilder, with_stack};
use jiff::tz::TimeZone;
use rustc_hash::FxHashMap;

use super::Flaw;
use super::options::XmlOptions;
use super::tree::{Kind, Node};
use super::variant::to_variant;
use crate::options::Options;
use crate::{
    NumberStyle, ValueFormats, ValueParser, corrupt_record_column, excerpt, single_variant,
    unsupported_type,
};

/// Reads the element of a row.
#[derive(Debug)]
pub struct RecordConverter {
    options: XmlOptions,
    style: NumberStyle,
    members: Members,
    /// The field that gets the whole element as a variant.
    single_variant: Option<usize>,
    can_fail: bool,
}

impl RecordConverter {
    pub fn new(fields: &[Field], options: &Options, session_zone: &TimeZone) -> Result<Self> {
        let xml = XmlOptions::new(options)?;
        let formats = ValueFormats::new(options, session_zone)?;
        let planner = Planner {
            options: &xml,
            formats: &formats,
            has_strict_dates: formats.prefers_dates(options)?,
            wildcard: options.get("wildcardColName").unwrap_or("xs_any"),
        };
        let mut members = planner.members(fields)?;
        if let Some(corrupt_record) = corrupt_record_column(fields, options)? {
            members.positions.retain(|_, position| *position != corrupt_record);
        }
        Ok(Self {
            members,
            options: xml,
            can_fail: formats.fails_on_legacy_text(),
            style: formats.numbers.unwrap_or(NumberStyle::Point),
            single_variant: single_variant::column(fields, options)?,
        })
    }

    /// Whether a record can be an error in any mode.
    pub fn can_fail(&self) -> bool {
        self.can_fail
    }

    /// A value for each field, of which only those that are `wanted` are read. As in Spark, nothing
    /// is read after the first node that does not fit, whose flaw is given too.
    pub fn convert<'a>(
        &self,
        element: Result<Node<'a>, Flaw>,
        wanted: &dyn Fn(usize) -> bool,
        arena: &'a Bump,
    ) -> Result<(&'a mut [Datum<'a>], Option<Flaw>)> {
        let (reader, mut values) =
            (self.reader(arena), Values::new(self.members.converters.len(), arena));
        let outcome = match (element, self.single_variant) {
            (Err(flaw), _) => Err(Failure::Misfit(flaw)),
            (Ok(element), Some(field)) => {
                reader.variant(element).map(|it| values.flat[field] = it).map_err(Failure::Misfit)
            }
            (Ok(element), None) => reader.fill(&self.members, element, wanted, &mut values),
        };
        let flaw = match outcome {
            Ok(()) => None,
            Err(Failure::Misfit(flaw)) => Some(flaw),
            Err(Failure::Error(error)) => return Err(error),
        };
        Ok((values.finish(arena)?, flaw))
    }

    /// The whole of `element`, whatever the fields are.
    pub fn variant<'a>(&self, element: Node<'a>, arena: &'a Bump) -> Result<Datum<'a>, Flaw> {
        self.reader(arena).variant(element)
    }

    fn reader<'a>(&self, arena: &'a Bump) -> Reader<'_, 'a> {
        Reader { options: &self.options, style: self.style, arena }
    }
}

#[derive(Debug)]
struct Converter {
    data_type: DataType,
    how: How,
}

#[derive(Debug)]
enum How {
    Flat(ValueParser),
    /// Elements inside a string are kept as markup.
    String,
    Variant,
    /// An item comes from each of the elements that have the name of the array.
    Array(Box<Converter>),
    Map(Box<Converter>),
    Struct(Members),
}

#[derive(Debug)]
struct Members {
    /// By [`XmlOptions::key`].
    positions: FxHashMap<String, usize>,
    converters: Vec<Converter>,
    /// The field that takes the elements which no other does.
    wildcard: Option<usize>,
}

/// Makes the converters.
struct Planner<'a> {
    options: &'a XmlOptions,
    formats: &'a ValueFormats,
    has_strict_dates: bool,
    wildcard: &'a str,
}

impl Planner<'_> {
    fn members(&self, fields: &[Field]) -> Result<Members> {
        let arena = Bump::new();
        let keys = fields.iter().map(|field| self.options.key(&field.name, &arena).to_owned());
        let converters = fields.iter().map(|field| self.converter(&field.name, &field.data_type));
        Ok(Members {
            positions: keys.zip(0..).collect(),
            converters: converters.collect::<Result<_>>()?,
            wildcard: fields.iter().position(|field| *field.name == *self.wildcard),
        })
    }

    fn converter(&self, name: &str, data_type: &DataType) -> Result<Converter> {
        let inner = |inner: &DataType| self.converter(name, inner).map(Box::new);
        let formats = self.formats;
        let how = with_stack(|| match data_type {
            DataType::Array(item) => inner(item).map(How::Array),
            DataType::Map(key, value) if key.is_string() => inner(value).map(How::Map),
            DataType::Map(..) => Err(unsupported_type("XML", name, data_type)),
            DataType::Struct(fields) => self.members(fields).map(How::Struct),
            DataType::Variant => Ok(How::Variant),
            DataType::Null => Ok(How::Flat(ValueParser::Text)),
            DataType::Date if self.has_strict_dates => formats.strict_date_parser().map(How::Flat),
            _ if data_type.is_string() => Ok(How::String),
            _ if data_type.is_floating() => {
                formats.number_parser(data_type, NumberStyle::Point).map(How::Flat)
            }
            _ => formats.parser(data_type).map(How::Flat),
        })?;
        Ok(Converter { data_type: data_type.clone(), how })
    }
}

enum Failure {
    /// It makes the record malformed.
    Misfit(Flaw),
    /// It ends the query, whatever the mode.
    Error(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// The fields of a struct, or the values of a map, that have been read so far.
struct Values<'a> {
    flat: &'a mut [Datum<'a>],
    /// The items of those that are arrays, by their positions.
    arrays: FxHashMap<usize, SequenceBuilder>,
}

impl<'a> Values<'a> {
    fn new(count: usize, arena: &'a Bump) -> Self {
        Self { flat: arena.alloc_slice_fill_copy(count, Datum::Null), arrays: FxHashMap::default() }
    }

    fn finish(self, arena: &'a Bump) -> Result<&'a mut [Datum<'a>]> {
        for (position, items) in self.arrays {
            self.flat[position] = packed(items, arena)?;
        }
        Ok(self.flat)
    }
}

fn packed(items: SequenceBuilder, arena: &Bump) -> Result<Datum<'_>> {
    Ok(Datum::Bytes(arena.alloc_slice_copy(&items.finish()?)))
}

struct Reader<'o, 'a> {
    options: &'o XmlOptions,
    style: NumberStyle,
    arena: &'a Bump,
}

impl<'a> Reader<'_, 'a> {
    fn field_of(&self, node: Node<'_>, members: &Members) -> Option<usize> {
        let key = self.options.key(self.options.field_name(node, self.arena), self.arena);
        members.positions.get(key).copied().or(members.wildcard.filter(|_| node.is_element()))
    }

    fn fill(
        &self,
        members: &Members,
        element: Node<'a>,
        wanted: &dyn Fn(usize) -> bool,
        values: &mut Values<'a>,
    ) -> Result<(), Failure> {
        for node in self.options.members(element) {
            if let Some(field) = self.field_of(node, members).filter(|field| wanted(*field)) {
                self.add(&members.converters[field], node, field, values)?;
            }
        }
        Ok(())
    }

    /// Adds an item to the array at `position`, or replaces any other value there.
    fn add(
        &self,
        converter: &Converter,
        node: Node<'a>,
        position: usize,
        values: &mut Values<'a>,
    ) -> Result<(), Failure> {
        if let How::Array(item) = &converter.how {
            let value = self.value(item, node)?;
            values.arrays.entry(position).or_default().push(value, item.data_type.repr());
        } else {
            values.flat[position] = self.value(converter, node)?;
        }
        Ok(())
    }

    fn value(&self, converter: &Converter, node: Node<'a>) -> Result<Datum<'a>, Failure> {
        let mut items = SequenceBuilder::default();
        match &converter.how {
            How::Variant => return self.variant(node).map_err(Failure::Misfit),
            _ if !node.is_element() => return self.flat(converter, node.value(), node),
            How::String => return self.flat(converter, self.markup(node), node),
            How::Struct(members) => {
                let mut values = Values::new(members.converters.len(), self.arena);
                with_stack(|| self.fill(members, node, &|_| true, &mut values))?;
                for (value, field) in values.finish(self.arena)?.iter().zip(&members.converters) {
                    items.push(*value, field.data_type.repr());
                }
            }
            _ if node.content().next().is_none() => return Ok(Datum::Null),
            How::Flat(_) => {
                let mut content = node.content();
                return match (content.next(), content.next()) {
                    (Some(text), None) if !text.is_element() => {
                        self.flat(converter, text.value(), node)
                    }
                    _ => Err(misfit(converter, self.markup(node), node)),
                };
            }
            How::Array(item) => {
                for child in node.content() {
                    items.push(with_stack(|| self.value(item, child))?, item.data_type.repr());
                }
            }
            How::Map(_) if node.content().next().is_some_and(|first| !first.is_element()) => {
                return Err(misfit(converter, self.markup(node), node));
            }
            How::Map(value) => items = with_stack(|| self.entries(value, node))?,
        }
        Ok(packed(items, self.arena)?)
    }

    fn entries(
        &self,
        converter: &Converter,
        element: Node<'a>,
    ) -> Result<SequenceBuilder, Failure> {
        let mut values = Values::new(self.options.members(element).count(), self.arena);
        let (mut keys, mut positions) = (Vec::new(), HashMap::new());
        for member in self.options.members(element) {
            let key = self.options.field_name(member, self.arena);
            let position = *positions.entry(key).or_insert_with(|| {
                keys.push(key);
                keys.len() - 1
            });
            self.add(converter, member, position, &mut values)?;
        }
        let mut entries = SequenceBuilder::default();
        for (key, value) in keys.into_iter().zip(values.finish(self.arena)?) {
            entries.push(key.into(), Repr::Bytes);
            entries.push(*value, converter.data_type.repr());
        }
        Ok(entries)
    }

    fn variant(&self, node: Node<'a>) -> Result<Datum<'a>, Flaw> {
        let variant = to_variant(node, self.options, self.style, self.arena);
        variant.map_err(|_| "the element is too large or too deep for a variant".to_owned())
    }

    /// `text` is from `node`.
    fn flat(
        &self,
        converter: &Converter,
        text: &'a str,
        node: Node<'a>,
    ) -> Result<Datum<'a>, Failure> {
        let Some(text) = self.options.value(text) else { return Ok(Datum::Null) };
        let value = match (&converter.how, &converter.data_type) {
            (How::String, _) => Some(text.into()),
            (_, DataType::Null) => Some(Datum::Null),
            (_, DataType::Boolean) if matches!(text, "0" | "1") => Some((text == "1").into()),
            (_, DataType::Binary) => self.binary(text),
            (How::Flat(parser), _) => {
                let value = parser.parse(text, self.arena);
                if value.is_none() {
                    parser.require_plain_misfit(text)?;
                }
                value
            }
            _ => None,
        };
        value.ok_or_else(|| misfit(converter, text, node))
    }

    /// As the writer gives it: `[41 42]`.
    fn binary(&self, text: &str) -> Option<Datum<'a>> {
        let digits = text.strip_prefix('[')?.strip_suffix(']')?.replace(' ', "");
        let bytes = data_encoding::HEXUPPER.decode(digits.as_bytes()).ok()?;
        Some(Datum::Bytes(self.arena.alloc_slice_copy(&bytes)))
    }

    /// All that is inside `element`. As in Spark, nothing in it is escaped.
    fn markup(&self, element: Node<'a>) -> &'a str {
        let mut children = element.children();
        match (children.next(), children.next()) {
            (None, _) => "",
            (Some(only), None) if only.kind() == Kind::Text => only.value(),
            _ => {
                let mut markup = String::new();
                write_markup(&mut markup, element);
                self.arena.alloc_str(&markup)
            }
        }
    }
}

fn write_markup(out: &mut String, element: Node<'_>) {
    for child in element.children() {
        if child.kind() == Kind::Text {
            out.push_str(child.value());
        } else if child.is_element() {
            out.extend(["<", child.name()]);
            for attribute in child.attributes() {
                out.extend([" ", attribute.name(), "=\"", attribute.value(), "\""]);
            }
            out.push('>');
            with_stack(|| write_markup(out, child));
            out.extend(["</", child.name(), ">"]);
        }
    }
}

fn misfit(converter: &Converter, text: &str, node: Node<'_>) -> Failure {
    let named = node.lineage().find(|node| node.kind() != Kind::Text).unwrap_or(node);
    let (text, name) = (excerpt(text), named.name());
    Failure::Misfit(format!("{text} in `{name}` is no {}", converter.data_type))
}
