//! Writes values as XML.

use std::borrow::Cow;
use std::fmt::Write;

use data_encoding::BASE64;
use firesteel_types::{DataType, Datum, Error, Field, Result, Sequence, with_stack};
use jiff::tz::TimeZone;

use super::characters::{is_forbidden, is_name};
use super::options::{XmlOptions, given_row_tag, unbracketed};
use crate::excerpt;
use crate::options::{Options, invalid};
use crate::printer::{ValuePrinter, binary_text};
use crate::variant::{Content, Scalar, Variant, uuid_text};

pub struct XmlWriter {
    options: XmlOptions,
    printer: ValuePrinter,
    row_tag: String,
    /// Of the items of an array that is itself an item.
    item_tag: String,
    indent: String,
    validates_names: bool,
    single_variant: Option<String>,
}

impl XmlWriter {
    pub fn new(options: &Options, session_zone: &TimeZone) -> Result<Self> {
        if options.get("attributePrefix") == Some("") {
            return Err(invalid("attributePrefix", "", "at least one character for writing"));
        }
        Ok(Self {
            options: XmlOptions::new(options)?,
            printer: ValuePrinter::new(options, session_zone)?,
            row_tag: given_row_tag(options)?.unwrap_or("ROW").to_owned(),
            item_tag: options.get("arrayElementName").unwrap_or("item").to_owned(),
            indent: options.get("indent").unwrap_or("    ").to_owned(),
            validates_names: options.flag("validateName")?.unwrap_or(true),
            single_variant: options.get("singleVariantColumn").map(str::to_owned),
        })
    }

    /// Whether XML has a form for all parts of the type.
    pub fn takes(data_type: &DataType) -> bool {
        use DataType::{CalendarInterval, DayTimeInterval, YearMonthInterval};
        !data_type.contains(&|it| {
            matches!(it, CalendarInterval | DayTimeInterval(..) | YearMonthInterval(..))
        })
    }

    /// The lines before the rows of a file in the character set `encoding`, and the text after them.
    pub fn file_ends(&self, options: &Options, encoding: &str) -> Result<(Vec<String>, String)> {
        let usual = format!(r#"version="1.0" encoding="{encoding}" standalone="yes""#);
        let declaration = unbracketed(options, "declaration")?.unwrap_or(&usual);
        let mut lines =
            Vec::from_iter((!declaration.is_empty()).then(|| format!("<?xml {declaration}?>")));
        let root = unbracketed(options, "rootTag")?.unwrap_or("ROWS");
        let (name, attributes) = root.split_once(' ').unwrap_or((root, ""));
        let mut start = String::new();
        let mut out = Output::new(self, &mut start, 0);
        out.start(name)?;
        for attribute in attributes.split_ascii_whitespace() {
            let (name, value) = attribute.split_once('=').ok_or_else(|| {
                invalid("rootTag", root, "a name, and perhaps attributes without spaces in them")
            })?;
            out.attribute(name, &value.replace(['"', '\''], ""))?;
        }
        lines.push(start + ">");
        Ok((lines, format!("</{name}>")))
    }

    /// A row of a file, without its line end.
    pub fn write_row<'a>(
        &self,
        text: &mut String,
        values: impl Iterator<Item = Datum<'a>>,
        fields: &'a [Field],
    ) -> Result<()> {
        text.push_str(&self.indent);
        Output::new(self, text, 1).row(&Vec::from_iter(values), fields)
    }

    /// Of a struct or a variant.
    pub fn record(&self, value: Datum<'_>, data_type: &DataType) -> Result<String> {
        let mut text = String::new();
        let mut out = Output::new(self, &mut text, 0);
        if let DataType::Struct(fields) = data_type {
            out.row(&field_values(value, fields), fields)?;
            text.extend(self.indent.is_empty().then_some('\n'));
        } else {
            out.element(&self.row_tag, value, data_type)?;
        }
        Ok(text)
    }

    fn attribute_name<'a>(&self, field: &'a str) -> Option<&'a str> {
        let name = field.strip_prefix(&self.options.attribute_prefix);
        name.filter(|_| field != self.options.value_tag)
    }

    /// `None` for a NULL that no option gives a text.
    fn text<'a>(&'a self, value: Datum<'a>, data_type: &DataType) -> Result<Option<Cow<'a, str>>> {
        Ok(Some(match data_type {
            _ if value.is_null() => return Ok(self.options.null_value.as_deref().map(Cow::from)),
            _ if data_type.is_string() => String::from_utf8_lossy(value.as_bytes()),
            DataType::Binary => binary_text(value.as_bytes()).into(),
            _ => self.printer.text(value, data_type)?.into(),
        }))
    }

    fn scalar_text<'a>(&'a self, scalar: Scalar<'a>) -> Result<Option<Cow<'a, str>>> {
        let (value, data_type) = match scalar {
            Scalar::Binary(bytes) => return Ok(Some(BASE64.encode(bytes).into())),
            Scalar::Uuid(bytes) => return Ok(Some(uuid_text(bytes).into())),
            other => other.sql_value(),
        };
        self.text(value, &data_type)
    }
}

fn field_values<'a>(value: Datum<'a>, fields: &[Field]) -> Vec<Datum<'a>> {
    let items = Sequence::new(value.as_bytes());
    fields.iter().enumerate().map(|(at, field)| items.get(at, field.data_type.repr())).collect()
}

/// The text of one row.
struct Output<'a> {
    writer: &'a XmlWriter,
    text: &'a mut String,
    row_depth: usize,
    depth: usize,
    /// Whether the last start tag still lacks its `>`, and so takes attributes.
    is_in_tag: bool,
    /// Whether the innermost open element has an element inside it.
    has_children: bool,
}

impl<'a> Output<'a> {
    fn new(writer: &'a XmlWriter, text: &'a mut String, depth: usize) -> Self {
        Self { writer, text, row_depth: depth, depth, is_in_tag: false, has_children: false }
    }

    fn row(&mut self, values: &[Datum<'_>], fields: &[Field]) -> Result<()> {
        let XmlWriter { row_tag, single_variant, .. } = self.writer;
        let is_whole_row = |field: &Field| {
            field.data_type == DataType::Variant && single_variant.as_deref() == Some(&field.name)
        };
        if matches!(fields, [only] if is_whole_row(only)) && !values[0].is_null() {
            return self.element(row_tag, values[0], &DataType::Variant);
        }
        self.start(row_tag)?;
        self.fields(values, fields)?;
        self.end(row_tag);
        Ok(())
    }

    fn fields(&mut self, values: &[Datum<'_>], fields: &[Field]) -> Result<()> {
        let members = fields.iter().zip(values);
        self.members(members.map(|(field, value)| (&*field.name, *value, &field.data_type)))
    }

    fn members<'m>(
        &mut self,
        members: impl Iterator<Item = (&'m str, Datum<'m>, &'m DataType)> + Clone,
    ) -> Result<()> {
        let writer = self.writer;
        for (name, value, data_type) in members.clone() {
            if let Some(name) = writer.attribute_name(name)
                && let Some(text) = writer.text(value, data_type)?
            {
                self.attribute(name, &text)?;
            }
        }
        let mut others = members.filter(|(name, ..)| writer.attribute_name(name).is_none());
        others.try_for_each(|(name, value, data_type)| self.member(name, value, data_type))
    }

    /// An array is an element for each item.
    fn member(&mut self, name: &str, value: Datum<'_>, data_type: &DataType) -> Result<()> {
        match data_type {
            DataType::Array(of) if !value.is_null() => Sequence::new(value.as_bytes())
                .iter(of.repr())
                .try_for_each(|item| self.element(name, item, of)),
            _ => self.element(name, value, data_type),
        }
    }

    fn element(&mut self, name: &str, value: Datum<'_>, data_type: &DataType) -> Result<()> {
        let XmlOptions { null_value, value_tag, .. } = &self.writer.options;
        if value.is_null() && null_value.is_none() {
            return Ok(());
        }
        if *data_type == DataType::Variant && !value.is_null() {
            return self.variant(name, Variant::new(value.as_bytes())?);
        }
        if name == value_tag && !data_type.is_nested() {
            return self.content(value, data_type);
        }
        self.start(name)?;
        with_stack(|| self.content(value, data_type))?;
        self.end(name);
        Ok(())
    }

    fn content(&mut self, value: Datum<'_>, data_type: &DataType) -> Result<()> {
        let writer = self.writer;
        let items = || Sequence::new(value.as_bytes());
        match data_type {
            DataType::Struct(fields) if !value.is_null() => {
                self.fields(&field_values(value, fields), fields)
            }
            DataType::Array(of) if !value.is_null() => {
                items().iter(of.repr()).try_for_each(|item| self.member(&writer.item_tag, item, of))
            }
            DataType::Map(key_type, of) if !value.is_null() => {
                let entries = items().entries(key_type.repr(), of.repr());
                let entries = Vec::from_iter(
                    entries.map(|(key, value)| (writer.printer.sql_text(key, key_type), value)),
                );
                self.members(entries.iter().map(|(key, value)| (key.as_str(), *value, &**of)))
            }
            _ => writer.text(value, data_type)?.map_or(Ok(()), |text| self.characters(&text)),
        }
    }

    fn variant(&mut self, name: &str, variant: Variant<'_>) -> Result<()> {
        let writer = self.writer;
        match variant.content()? {
            Content::Scalar(scalar) => match writer.scalar_text(scalar)? {
                Some(text) if name == writer.options.value_tag => self.characters(&text)?,
                text => {
                    self.start(name)?;
                    text.map_or(Ok(()), |text| self.characters(&text))?;
                    self.end(name);
                }
            },
            Content::Array(array) => {
                for item in array.iter() {
                    let item = item?;
                    let is_array = matches!(item.content()?, Content::Array(_));
                    with_stack(|| {
                        self.variant(if is_array { &writer.item_tag } else { name }, item)
                    })?;
                }
            }
            Content::Object(object) => {
                self.start(name)?;
                let mut children = Vec::new();
                for member in object.iter() {
                    let (key, value) = member?;
                    let key = String::from_utf8_lossy(key);
                    if let Some(attribute) = writer.attribute_name(&key)
                        && let Content::Scalar(scalar) = value.content()?
                        && let Some(text) = writer.scalar_text(scalar)?
                    {
                        self.attribute(attribute, &text)?;
                    } else {
                        children.push((key, value));
                    }
                }
                with_stack(|| children.iter().try_for_each(|(key, it)| self.variant(key, *it)))?;
                self.end(name);
            }
        }
        Ok(())
    }

    fn start(&mut self, name: &str) -> Result<()> {
        self.close_tag();
        if self.depth > self.row_depth {
            self.new_line();
        }
        self.text.push('<');
        self.name(name)?;
        self.depth += 1;
        self.is_in_tag = true;
        self.has_children = false;
        Ok(())
    }

    fn end(&mut self, name: &str) {
        self.depth -= 1;
        if self.has_children {
            self.new_line();
        }
        if std::mem::take(&mut self.is_in_tag) {
            self.text.push_str("/>");
        } else {
            self.text.extend(["</", name, ">"]);
        }
        self.has_children = true;
    }

    fn close_tag(&mut self) {
        self.text.extend(std::mem::take(&mut self.is_in_tag).then_some('>'));
    }

    fn new_line(&mut self) {
        if !self.writer.indent.is_empty() {
            self.text.push('\n');
            self.text.extend(std::iter::repeat_n(self.writer.indent.as_str(), self.depth));
        }
    }

    fn name(&mut self, name: &str) -> Result<()> {
        if self.writer.validates_names && (!is_name(name) || name.contains(':')) {
            let message = format!(
                "{} is no name in XML. With the option validateName 'false' it is written anyway.",
                excerpt(name)
            );
            return Err(Error::new("INVALID_PARAMETER_VALUE", message));
        }
        self.text.push_str(name);
        Ok(())
    }

    fn attribute(&mut self, name: &str, value: &str) -> Result<()> {
        self.text.push(' ');
        self.name(name)?;
        self.text.push_str("=\"");
        for character in value.chars() {
            match character {
                '"' => self.text.push_str("&quot;"),
                '\t' | '\n' => self.reference(character),
                _ => self.character(character)?,
            }
        }
        self.text.push('"');
        Ok(())
    }

    fn characters(&mut self, text: &str) -> Result<()> {
        self.close_tag();
        for (at, character) in text.char_indices() {
            // As in Spark, only where it might end a `]]>`.
            if character == '>' && (at == 0 || text[..at].ends_with(']')) {
                self.text.push_str("&gt;");
            } else {
                self.character(character)?;
            }
        }
        Ok(())
    }

    fn character(&mut self, character: char) -> Result<()> {
        match character {
            '<' => self.text.push_str("&lt;"),
            '&' => self.text.push_str("&amp;"),
            '\r' | '\u{7f}'..='\u{9f}' => self.reference(character),
            _ if is_forbidden(character) => {
                let message = format!("XML has no character U+{:04X}.", u32::from(character));
                return Err(Error::new("INVALID_PARAMETER_VALUE", message));
            }
            _ => self.text.push(character),
        }
        Ok(())
    }

    fn reference(&mut self, character: char) {
        let _ = write!(self.text, "&#x{:x};", u32::from(character));
    }
}
