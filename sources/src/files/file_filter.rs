//! The options that leave files out by their names or their ages.

use std::path::Path;
use std::time::SystemTime;

use firesteel_functions::temporal::text::TimestampText;
use firesteel_types::{Result, Settings};
use glob::Pattern;
use jiff::tz::TimeZone;

use super::data_file::DataFile;
use super::listing::alternatives;
use crate::options::{Options, invalid};

#[derive(Debug, Default)]
pub(super) struct FileFilter {
    names: Option<Vec<Pattern>>,
    modified_after: Option<SystemTime>,
    modified_before: Option<SystemTime>,
}

impl FileFilter {
    pub fn new(options: &Options) -> Result<Self> {
        let names = options.get("pathGlobFilter").map(|filter| {
            let patterns = alternatives(filter)
                .and_then(|all| all.iter().map(|glob| Pattern::new(glob).ok()).collect());
            patterns.ok_or_else(|| invalid("pathGlobFilter", filter, "a glob"))
        });
        Ok(Self {
            names: names.transpose()?,
            modified_after: moment(options, "modifiedAfter")?,
            modified_before: moment(options, "modifiedBefore")?,
        })
    }

    pub fn passes_name(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        self.names.as_ref().is_none_or(|any| any.iter().any(|glob| glob.matches(&name)))
    }

    pub fn passes_age(&self, file: &DataFile) -> bool {
        file.last_modified().is_none_or(|modified| {
            self.modified_after.is_none_or(|after| modified > after)
                && self.modified_before.is_none_or(|before| modified < before)
        })
    }
}

/// The timestamp in the option `name`.
fn moment(options: &Options, name: &str) -> Result<Option<SystemTime>> {
    let Some(text) = options.get(name) else { return Ok(None) };
    let session_zone = options.settings().map_or(Ok(TimeZone::UTC), Settings::time_zone)?;
    let zone = options.time_zone(&session_zone)?;
    let micros = TimestampText::parse(text.trim()).and_then(|written| written.instant(&zone));
    let moment = micros.and_then(|micros| jiff::Timestamp::from_microsecond(micros).ok());
    let moment = moment.ok_or_else(|| invalid(name, text, "like 2024-01-31T09:00:00"))?;
    Ok(Some(moment.into()))
}
