//! XML text. A record is parsed into a tree, which conversion, inference and XPath all read.

mod characters;
mod convert;
mod entities;
mod infer;
mod options;
mod parse;
mod rows;
mod tree;
mod variant;
mod write;
mod xpath;

pub use self::convert::RecordConverter;
pub use self::infer::{ElementType, TypeRules};
pub use self::options::row_tag;
pub use self::parse::{parse_document, parse_record};
pub use self::rows::{Found, RowFinder, declared_encoding};
pub use self::tree::Node;
pub use self::write::XmlWriter;
pub use self::xpath::{XPath, XPathValue};

/// The most elements around a value, as in JSON.
const MAX_DEPTH: usize = 1000;
const TOO_DEEP: &str = "elements are nested more than 1,000 levels deep";

/// Why some XML is malformed or does not fit a schema, as a part of a sentence.
pub type Flaw = String;
