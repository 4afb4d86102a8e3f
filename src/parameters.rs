//! The values for one run of a prepared query.

use std::collections::{BTreeMap, HashSet};

use firesteel_planner::Parameter;
use firesteel_types::Value;

use crate::{Error, Literal, Result};

/// Values for a query's `:name` parameters, or for its `?` parameters in order.
///
/// A value is never SQL text. It is converted to the type that its place in the query calls for if
/// nothing is lost by that, and is otherwise refused; see [`Literal`]. A parameter without a value
/// is an error, and so is a value without a parameter.
///
/// ```
/// use firesteel::{Literal, Parameters};
///
/// let named = Parameters::new().set("city", "Oslo").set("since", Literal::date(2024, 1, 31)?);
/// let positional = Parameters::new().push("Oslo").push(None::<i64>);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Parameters {
    named: BTreeMap<String, Literal>,
    positional: Vec<Literal>,
}

impl Parameters {
    /// No values.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives `:name` a value, in place of any that it had. Names are case-sensitive.
    pub fn set(mut self, name: impl Into<String>, value: impl Into<Literal>) -> Self {
        self.named.insert(name.into(), value.into());
        self
    }

    /// Gives the next `?` a value.
    pub fn push(mut self, value: impl Into<Literal>) -> Self {
        self.positional.push(value.into());
        self
    }

    /// A value for each of `wanted`, of its type.
    pub(crate) fn bind(&self, wanted: &[Parameter]) -> Result<Vec<Value>> {
        let mut positional = self.positional.iter();
        let values = wanted.iter().enumerate().map(|(index, parameter)| {
            let label = || match &parameter.name {
                Some(name) => format!(":{name}"),
                None => format!("number {}", index + 1),
            };
            let given = match &parameter.name {
                Some(name) => self.named.get(name),
                None => positional.next(),
            };
            let given = given.ok_or_else(|| {
                let message = format!("The parameter {} has no value.", label());
                Error::new("UNBOUND_SQL_PARAMETER", message)
            })?;
            given.convert(&parameter.data_type, &label)
        });
        let values = values.collect::<Result<Vec<_>>>()?;
        if values.len() == self.named.len() + self.positional.len() {
            return Ok(values);
        }
        let names: HashSet<_> = wanted.iter().filter_map(|each| each.name.as_ref()).collect();
        let message = match self.named.keys().find(|name| !names.contains(name)) {
            Some(name) => format!("The query has no parameter :{name}."),
            None => {
                let (given, taken) = (self.positional.len(), wanted.len() - names.len());
                format!("{given} positional values are given, and the query takes {taken}.")
            }
        };
        Err(Error::new("INVALID_SQL_ARG", message))
    }
}

/// Positional values.
impl<T: Into<Literal>> FromIterator<T> for Parameters {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        values.into_iter().fold(Self::new(), Self::push)
    }
}
