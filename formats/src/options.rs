//! The options of a table or a function, whose names match in any case.

use firesteel_types::settings::{Setting, SettingValue};
use firesteel_types::{Error, NameCase, Result, Settings, parse_time_zone};
use jiff::tz::TimeZone;

#[derive(Clone, Copy)]
pub struct Options<'a> {
    given: &'a [(String, String)],
    settings: Option<&'a Settings>,
}

impl<'a> Options<'a> {
    pub fn new(given: &'a [(String, String)], settings: &'a Settings) -> Self {
        Self { given, settings: Some(settings) }
    }

    /// Options for which no setting stands in.
    pub fn alone(given: &'a [(String, String)]) -> Self {
        Self { given, settings: None }
    }

    pub fn given(&self) -> &'a [(String, String)] {
        self.given
    }

    pub fn settings(&self) -> Option<&'a Settings> {
        self.settings
    }

    pub fn name_case(&self) -> NameCase {
        self.settings.map(Settings::name_case).unwrap_or_default()
    }

    /// The zone of the option `timeZone`, or else the session's.
    pub fn time_zone(&self, session_zone: &TimeZone) -> Result<TimeZone> {
        self.get("timeZone").map_or_else(|| Ok(session_zone.clone()), parse_time_zone)
    }

    /// The last value of the option `name`. A key of Hadoop's may also be set for the session.
    pub fn get(&self, name: &str) -> Option<&'a str> {
        let option = self.given.iter().rev().find(|(key, _)| key.eq_ignore_ascii_case(name));
        option.map(|(_, value)| value.as_str()).or_else(|| self.settings?.hadoop_text(name))
    }

    /// The option `name`, which takes the same values as `setting`, or else that setting.
    pub fn or_setting<T: SettingValue>(&self, name: &str, setting: Setting<T>) -> Result<T> {
        match (self.get(name), self.settings) {
            (Some(text), _) => setting.parse_option(name, text),
            (None, Some(settings)) => Ok(settings.get(setting)),
            (None, None) => Ok(setting.default()),
        }
    }

    /// The first of `names`, which all mean the same, that has a value; or else the first.
    pub fn first_given<'n>(&self, names: &[&'n str]) -> &'n str {
        names.iter().find(|name| self.get(name).is_some()).unwrap_or(&names[0])
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>> {
        self.choice(name, &[("true", true), ("false", false)])
    }

    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(value) = self.get(name) else { return Ok(None) };
        match choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(value.trim())) {
            Some((_, choice)) => Ok(Some(*choice)),
            None => {
                let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
                Err(invalid(name, value, &words.join(" or ")))
            }
        }
    }

    /// Fails if one of these options, each given with the only values that firesteel has for it and
    /// `|` between them, is set to another.
    pub fn require_defaults(&self, defaults: &[(&str, &str)]) -> Result<()> {
        for (name, default) in defaults {
            let is_other =
                |value: &&str| !default.split('|').any(|it| it.eq_ignore_ascii_case(value));
            if let Some(value) = self.get(name).filter(is_other) {
                return Err(Error::not_implemented(format!("The option {name} = '{value}'")));
            }
        }
        Ok(())
    }
}

pub fn invalid(name: &str, value: &str, expected: &str) -> Error {
    Error::new("INVALID_OPTIONS", format!("The option {name} must be {expected}, not '{value}'."))
}
