//! The option that makes each whole record one variant.

use firesteel_types::{DataType, Error, Field, Result};

use crate::corrupt_record_name;
use crate::options::Options;

const OPTION: &str = "singleVariantColumn";

/// The schema that the option stands for, if it is given.
pub fn inferred_fields(options: &Options) -> Option<Vec<Field>> {
    options.get(OPTION).map(|name| vec![Field::new(name, DataType::Variant)])
}

/// The position of the variant among `fields`, if the option is given.
pub fn column(fields: &[Field], options: &Options) -> Result<Option<usize>> {
    let Some(name) = options.get(OPTION) else { return Ok(None) };
    let corrupt_record = corrupt_record_name(options)?;
    let mut others = fields.iter().enumerate().filter(|(_, it)| *it.name != *corrupt_record);
    match (others.next(), others.next()) {
        (Some((at, field)), None)
            if *field.name == *name && field.data_type == DataType::Variant =>
        {
            Ok(Some(at))
        }
        _ => {
            let message = format!(
                "With the option {OPTION}, the schema is `{name}` of type VARIANT, and perhaps \
                 `{corrupt_record}`."
            );
            Err(Error::new("INVALID_SINGLE_VARIANT_COLUMN", message))
        }
    }
}
