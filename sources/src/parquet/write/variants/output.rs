//! Gives each file a shredding of its own.

use firesteel_types::{Field, Result};
use parquet::schema::types::TypePtr;

use super::ColumnShredding;
use super::infer::ShreddingLimits;
use crate::format::OutputRequest;
use crate::parquet::write::ParquetOutput;
use crate::parquet::write::options::stored_types;
use crate::parquet::write::schema::TimestampType;
use crate::write::{FileChunk, Means, Output};

/// Variants stay whole if the settings ask for that, or for a layout that old readers need.
pub fn with_shredding(output: ParquetOutput, request: &OutputRequest) -> Result<Box<dyn Output>> {
    let settings = &request.options.settings().cloned().unwrap_or_default();
    let types = stored_types(request.options, settings)?;
    let is_standard =
        types.annotates_variants && !types.is_legacy && types.timestamps == TimestampType::Micros;
    let has_variants = request.fields.iter().any(|field| field.data_type.has_variants());
    Ok(match ShreddingLimits::new(settings).filter(|_| is_standard && has_variants) {
        Some(limits) => {
            let (fields, whole) = (request.fields.to_vec(), output.schema.clone());
            Box::new(ShreddingOutput { output, fields, whole, limits })
        }
        None => Box::new(output),
    })
}

struct ShreddingOutput {
    output: ParquetOutput,
    fields: Vec<Field>,
    /// The schema without shredding.
    whole: TypePtr,
    limits: ShreddingLimits,
}

impl Output for ShreddingOutput {
    fn extension(&self) -> &str {
        self.output.extension()
    }

    fn chunk_rows(&self) -> usize {
        self.output.chunk_rows()
    }

    fn write(&mut self, chunks: &[FileChunk], means: Means) -> Result<()> {
        for of_one_file in chunks.chunk_by(|_, next| next.new_file.is_none()) {
            if let FileChunk { new_file: Some(_), batches, .. } = &of_one_file[0] {
                self.output.finish(means)?;
                let variants = ColumnShredding::Struct(self.limits.infer(&self.fields, batches));
                self.output.schema = self.output.layout.shred_variants(variants, &self.whole)?;
            }
            self.output.write(of_one_file, means)?;
        }
        Ok(())
    }

    fn finish(&mut self, means: Means) -> Result<()> {
        self.output.finish(means)
    }
}
