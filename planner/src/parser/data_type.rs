//! What a statement may declare in a type.

use firesteel_syntax::data_type;
use firesteel_types::{DataType, Field, Result};

use super::Parser;

impl Parser<'_> {
    /// Of values, so without what only a table's column can declare.
    pub(super) fn data_type(&mut self) -> Result<DataType> {
        Ok(self.declared_type()?.value_type())
    }

    /// Of a table's column.
    pub(super) fn declared_type(&mut self) -> Result<DataType> {
        data_type::declared_type(self)
    }

    /// `name type`, where the type is that of values.
    pub(super) fn field(&mut self) -> Result<Field> {
        let Field { name, data_type, .. } = self.declared_field()?;
        Ok(Field::new(name, data_type.value_type()))
    }

    pub(super) fn declared_field(&mut self) -> Result<Field> {
        data_type::declared_field(self)
    }
}
