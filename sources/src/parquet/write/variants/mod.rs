//! *Shreds* variants: the parts that most of a file's variants share get typed columns of their own.

mod infer;
mod leaves;
mod output;
mod schema;

use firesteel_types::DataType;

pub use self::output::with_shredding;

/// Which values at one place of the variants go to `typed_value`. All others stay encoded, in `value`.
pub enum Shredding {
    None,
    Scalar(DataType),
    Array(Box<Shredding>),
    /// In the order of their keys.
    Object(Vec<(String, Shredding)>),
}

/// As in Spark, no variant within an array or a map is shredded.
pub enum ColumnShredding {
    None,
    Variant(Shredding),
    Struct(Vec<ColumnShredding>),
}

impl ColumnShredding {
    pub fn field(&self, position: usize) -> &Self {
        if let Self::Struct(fields) = self { &fields[position] } else { &Self::None }
    }
}
