//! What the functions of sketches ask of their arguments.

use std::fmt::Display;
use std::ops::RangeInclusive;

use firesteel_types::{DataType, Error, Result};

use crate::Request;

/// The names of a function's parameters, each with its default as SQL.
pub(super) type Parameters = &'static [(&'static str, Option<&'static str>)];

impl Request<'_> {
    /// The argument's type, which must be among `allowed`. NULL takes the first of them.
    pub(super) fn exactly_one_of(&self, index: usize, allowed: &[DataType]) -> Result<DataType> {
        match self.type_of(index) {
            DataType::Null => Ok(allowed[0].clone()),
            given if allowed.contains(given) => Ok(given.clone()),
            _ => {
                let names: Vec<_> = allowed.iter().map(DataType::quoted).collect();
                Err(self.wrong_type(index, &names.join(" or ")))
            }
        }
    }

    /// Like `accept_all`, for a function that casts nothing but NULL.
    pub(super) fn exactly(&self, wanted: &[DataType]) -> Result<Vec<DataType>> {
        let given = wanted.iter().take(self.args.len()).enumerate();
        given.map(|(at, wanted)| self.exactly_one_of(at, std::slice::from_ref(wanted))).collect()
    }

    /// `first`, then the types of the further arguments, which must be exactly those in `rest`.
    pub(super) fn exactly_after(
        &self,
        first: DataType,
        rest: &[DataType],
    ) -> Result<Vec<DataType>> {
        let rest = (1..self.args.len()).zip(rest);
        let rest = rest.map(|(at, wanted)| self.exactly_one_of(at, std::slice::from_ref(wanted)));
        std::iter::once(Ok(first)).chain(rest).collect()
    }

    /// Refuses a call that leaves out a parameter without a default.
    pub(super) fn require_all(&self, parameters: Parameters) -> Result<()> {
        let Some((name, None)) = parameters.get(self.args.len()) else { return Ok(()) };
        let message = format!("The call of `{}` gives no value for `{name}`.", self.name);
        Err(Error::new("REQUIRED_PARAMETER_NOT_FOUND", message))
    }

    /// The optional constant that gives a sketch's size. Spark has a `class` of error for each
    /// family's size that is not constant, and reads NULL as 0.
    pub(super) fn size_or_zero(&self, index: usize, class: &'static str) -> Result<Option<i32>> {
        let Some(size) = self.args.get(index) else { return Ok(None) };
        let Some(size) = &size.constant else {
            let message = format!("Argument {} of `{}` must be a constant.", index + 1, self.name);
            return Err(Error::new(class, message));
        };
        Ok(Some(size.datum().as_i32()))
    }

    /// The optional constant that gives a sketch's size, which must be within `range`.
    pub(super) fn size_within(
        &self,
        index: usize,
        range: RangeInclusive<i32>,
    ) -> Result<Option<i32>> {
        if index >= self.args.len() {
            return Ok(None);
        }
        self.given_constant(index)?;
        let size = self.constant_as(index, DataType::Int)?.datum().as_i32();
        if !range.contains(&size) {
            let (least, most) = range.into_inner();
            return Err(self.unfit(index, format!("from {least} to {most}")));
        }
        Ok(Some(size))
    }

    /// The error for an argument that is not what `expected` describes, in the class that Spark
    /// has for checks without one of their own.
    pub(super) fn unfit(&self, index: usize, expected: impl Display) -> Error {
        let message = format!("Argument {} of `{}` must be {expected}.", index + 1, self.name);
        Error::new("DATATYPE_MISMATCH.TYPE_CHECK_FAILURE_WITH_HINT", message)
    }
}

/// The error for bytes that `function` cannot read as a sketch of the `family`.
pub(super) fn invalid_sketch(
    class: &'static str,
    family: &str,
    function: &str,
    cause: impl Display,
) -> Error {
    let message = format!("`{function}` got bytes that are no valid {family} sketch: {cause}.");
    Error::new(class, message).with_name("function", [function])
}
