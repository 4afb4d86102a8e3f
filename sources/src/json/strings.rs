//! JSON that is already cut into records, one in each string.

use std::fmt::Display;
use std::sync::Arc;

use firesteel_types::{Batch, Error, Field, Result, Settings};

use super::columns::Columns;
use super::infer::Rules;
use super::records::{Framing, Records};
use super::survey::Survey;
use super::{Syntax, single_variant};
use crate::options::Options;
use crate::text::{Mode, Record, Rows, Sampler, excerpt};

/// Reads strings as Spark does, with the options of JSON files.
pub struct JsonStrings {
    options: Vec<(String, String)>,
    settings: Arc<Settings>,
    syntax: Syntax,
    mode: Mode,
    rules: Rules,
    sampler: Sampler,
}

impl JsonStrings {
    pub fn new(given: Vec<(String, String)>, settings: Arc<Settings>) -> Result<Self> {
        let options = &Options::new(&given, &settings);
        let (syntax, mode) = (Syntax::new(options)?, Mode::of(options, Mode::Permissive)?);
        let (rules, sampler) = (Rules::new(options, false)?, Sampler::new(options)?);
        Ok(Self { options: given, settings, syntax, mode, rules, sampler })
    }

    pub fn survey(&self, strings: impl IntoIterator<Item = String>) -> Result<Survey> {
        let mut survey = Survey::new(self.rules.clone(), self.mode, self.sampler);
        let mut records = Records::new(Framing::WholeFile, self.syntax, false);
        if single_variant::inferred_fields(&Options::alone(&self.options)).is_some() {
            return Ok(survey);
        }
        strings.into_iter().try_for_each(|string| survey.add(&mut records, &string))?;
        Ok(survey)
    }

    /// The columns that cover all that was surveyed.
    pub fn fields(&self, surveys: impl IntoIterator<Item = Survey>) -> Result<Vec<Field>> {
        let options = Options::new(&self.options, &self.settings);
        if let Some(fields) = single_variant::inferred_fields(&options) {
            return Ok(fields);
        }
        let mut all = self.survey([])?;
        surveys.into_iter().for_each(|survey| all.merge(survey));
        Ok(all.fields(&options, "the strings")?.unwrap_or_default())
    }

    pub fn decoder(
        &self,
        fields: Vec<Field>,
    ) -> Result<impl Fn(&[String]) -> Result<Batch> + Send + Sync + use<>> {
        let (syntax, options) = (self.syntax, Options::new(&self.options, &self.settings));
        let all = Vec::from_iter(0..fields.len());
        let columns = Columns::new(fields, self.mode, &options, &self.settings)?;
        Ok(move |strings: &[String]| {
            let mut records = Records::new(Framing::WholeFile, syntax, false);
            let (mut rows, mut decode) = (Rows::new(&columns.fields, &all), columns.decoder(&all));
            strings.iter().try_for_each(|string| decode(&mut records, string, &mut rows))?;
            rows.finish()
        })
    }
}

impl Record for String {
    fn text(&self) -> &str {
        self
    }

    fn error(&self, cause: &dyn Display) -> Error {
        let message = format!("The record {} cannot be read: {cause}.", excerpt(self));
        Error::new("MALFORMED_RECORD_IN_PARSING", message)
    }
}
