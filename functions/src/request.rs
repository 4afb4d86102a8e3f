//! What bind steps ask of a call's arguments.

use std::ops::RangeInclusive;

use firesteel_types::settings::{Setting, SettingValue};
use firesteel_types::{DataType, Datum, Error, Result};

use crate::coercion::{can_cast_implicitly, common_type_of};
use crate::{Argument, EvalMode, Request, cast};

impl Request<'_> {
    pub fn type_of(&self, index: usize) -> &DataType {
        &self.args[index].data_type
    }

    /// The parameters that take each argument as it is.
    pub fn own_types(&self) -> Vec<DataType> {
        self.args.iter().map(|arg| arg.data_type.clone()).collect()
    }

    /// The value of a captured setting for this call, which inside a view is the view's.
    pub fn setting<T: SettingValue>(&self, setting: Setting<T>) -> T {
        self.environment.settings.get(setting)
    }

    /// The mode of implicit casts, which a `try_` function leaves to the session.
    pub fn coercion_mode(&self) -> EvalMode {
        if self.mode == EvalMode::Try { self.environment.mode } else { self.mode }
    }

    /// `wanted`, if the argument can be cast to it implicitly.
    pub fn accept(&self, index: usize, wanted: DataType) -> Result<DataType> {
        if can_cast_implicitly(self.type_of(index), &wanted, self.coercion_mode()) {
            Ok(wanted)
        } else {
            Err(self.wrong_type(index, &wanted.quoted()))
        }
    }

    /// Accepts each argument as the next of `wanted`, which may go on for optional ones.
    pub fn accept_all(&self, wanted: &[DataType]) -> Result<Vec<DataType>> {
        let given = wanted.iter().take(self.args.len()).enumerate();
        given.map(|(index, wanted)| self.accept(index, wanted.clone())).collect()
    }

    /// Refuses an argument at one of `indices` that would have to be cast to a string.
    pub fn require_strings(&self, indices: impl IntoIterator<Item = usize>) -> Result<()> {
        let is_other = |at: &usize| {
            self.args
                .get(*at)
                .is_some_and(|arg| !arg.data_type.is_string() && arg.data_type != DataType::Null)
        };
        let other = indices.into_iter().find(is_other);
        other.map_or(Ok(()), |at| Err(self.wrong_type(at, &DataType::String.quoted())))
    }

    /// The argument's own type if it is a number; a double for a string or NULL.
    pub fn accept_number(&self, index: usize) -> Result<DataType> {
        match self.type_of(index) {
            number if number.is_numeric() => Ok(number.clone()),
            DataType::Null | DataType::String => Ok(DataType::Double),
            _ => Err(self.wrong_type(index, "a number")),
        }
    }

    /// The argument's own type if it is an integer; an int for NULL.
    pub fn accept_integer(&self, index: usize) -> Result<DataType> {
        match self.type_of(index) {
            integer if integer.is_integral() => Ok(integer.clone()),
            DataType::Null => Ok(DataType::Int),
            _ => Err(self.wrong_type(index, "an integer")),
        }
    }

    /// Binary if the argument is, and else a string.
    pub fn accept_string_or_binary(&self, index: usize) -> Result<DataType> {
        match self.type_of(index) {
            DataType::Binary => Ok(DataType::Binary),
            _ => self.accept(index, DataType::String),
        }
    }

    /// The type that all of the arguments at `indices` can be widened to.
    pub fn common_type(&self, indices: impl Iterator<Item = usize> + Clone) -> Result<DataType> {
        let types = indices.map(|index| self.type_of(index));
        common_type_of(types.clone(), self.coercion_mode()).ok_or_else(|| self.mixed_types(types))
    }

    /// What is known of the argument after its cast to `parameter`.
    pub fn argument_as(&self, index: usize, parameter: &DataType) -> Argument {
        cast::argument(&self.args[index], parameter, self.coercion_mode(), self.environment)
    }

    /// The value of an argument that has to be a constant.
    pub fn constant(&self, index: usize) -> Result<Datum<'_>> {
        self.args[index].constant.as_ref().map(|value| value.datum()).ok_or_else(|| {
            let message = format!("Argument {} of `{}` must be a constant.", index + 1, self.name);
            Error::new("DATATYPE_MISMATCH.NON_FOLDABLE_INPUT", message)
        })
    }

    /// The value of an argument that has to be a constant within `range`, as an integer.
    pub fn constant_within(&self, index: usize, range: RangeInclusive<i64>) -> Result<i64> {
        self.given_constant(index)?;
        let cast = self.argument_as(index, &self.accept(index, DataType::Long)?).constant;
        let value = cast.filter(|value| !value.is_null()).map(|value| value.datum().as_i64());
        value.filter(|value| range.contains(value)).ok_or_else(|| {
            self.out_of_range(index, &format!("from {} to {}", range.start(), range.end()))
        })
    }

    /// The value of an argument that has to be a constant other than NULL.
    pub fn given_constant(&self, index: usize) -> Result<Datum<'_>> {
        Some(self.constant(index)?).filter(|value| !value.is_null()).ok_or_else(|| {
            let message = format!("Argument {} of `{}` must not be NULL.", index + 1, self.name);
            Error::new("DATATYPE_MISMATCH.UNEXPECTED_NULL", message)
        })
    }

    /// The error for a constant that is not what `expected` describes.
    pub fn out_of_range(&self, index: usize, expected: &str) -> Error {
        let message = format!("Argument {} of `{}` must be {expected}.", index + 1, self.name);
        Error::new("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", message)
    }

    /// The error for an argument that is not what `expected` describes.
    pub fn wrong_type(&self, index: usize, expected: &str) -> Error {
        let (name, given) = (self.name, self.type_of(index).quoted());
        let message =
            format!("Argument {} of `{name}` must be {expected}, not {given}.", index + 1);
        Error::new("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", message).with("inputType", given)
    }

    /// The error for arguments that should have had one type.
    pub fn mixed_types<'a>(&self, types: impl Iterator<Item = &'a DataType>) -> Error {
        let types = types.map(DataType::quoted).collect::<Vec<_>>().join(", ");
        let message = format!("The arguments of `{}` have no common type: {types}.", self.name);
        Error::new("DATATYPE_MISMATCH.DATA_DIFF_TYPES", message)
    }

    /// The error for a binary operator that is not defined for its operands.
    pub fn wrong_operands(&self) -> Error {
        let (left, right) = (self.type_of(0), self.type_of(1));
        let class = if left == right {
            "DATATYPE_MISMATCH.BINARY_OP_WRONG_TYPE"
        } else {
            "DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES"
        };
        let (name, left, right) = (self.name, left.quoted(), right.quoted());
        Error::new(class, format!("`{name}` is not defined for {left} and {right}."))
    }
}
