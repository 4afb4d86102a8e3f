//! The groups of shredded variants, as Parquet specifies them.

use std::sync::Arc;

use firesteel_types::DataType;
use parquet::basic::{LogicalType, Repetition};
use parquet::errors::Result;
use parquet::schema::types::{GroupTypeBuilder, Type, TypePtr};

use super::{ColumnShredding, Shredding};
use crate::parquet::variant::{TYPED_VALUE, VALUE};
use crate::parquet::write::schema::StoredTypes;

impl ColumnShredding {
    /// `whole` is what the column, or the file's schema, would be without shredding.
    pub fn schema(&self, whole: &TypePtr, types: StoredTypes) -> Result<TypePtr> {
        let members = match self {
            Self::None => return Ok(Arc::clone(whole)),
            Self::Struct(fields) => {
                let members = fields.iter().zip(whole.get_fields());
                members.map(|(field, whole)| field.schema(whole, types)).collect::<Result<_>>()?
            }
            Self::Variant(shredding) => {
                let metadata = Arc::clone(&whole.get_fields()[0]);
                [vec![metadata], shredding.members(types)?].concat()
            }
        };
        Ok(Type::GroupType { basic_info: whole.get_basic_info().clone(), fields: members }.into())
    }
}

impl Shredding {
    fn members(&self, types: StoredTypes) -> Result<Vec<TypePtr>> {
        let value = types.optional_leaf(VALUE, &DataType::Binary)?;
        let typed = match self {
            Self::None => return Ok(vec![value.into()]),
            Self::Scalar(data_type) => types.optional_leaf(TYPED_VALUE, data_type)?,
            Self::Array(elements) => {
                let element = elements.group("element", types)?;
                let list = group("list", Repetition::REPEATED, vec![element]).build()?;
                let typed = group(TYPED_VALUE, Repetition::OPTIONAL, vec![list.into()]);
                typed.with_logical_type(Some(LogicalType::List)).build()?
            }
            Self::Object(members) => {
                let members = members.iter().map(|(key, member)| member.group(key, types));
                group(TYPED_VALUE, Repetition::OPTIONAL, members.collect::<Result<_>>()?).build()?
            }
        };
        Ok(vec![value.into(), typed.into()])
    }

    fn group(&self, name: &str, types: StoredTypes) -> Result<TypePtr> {
        group(name, Repetition::REQUIRED, self.members(types)?).build().map(Arc::new)
    }
}

fn group(name: &str, repetition: Repetition, members: Vec<TypePtr>) -> GroupTypeBuilder<'_> {
    Type::group_type_builder(name).with_repetition(repetition).with_fields(members)
}
