//! The number that a tuple sketch keeps with each key.

use datasketches::codec::{BytesReader, BytesWriter, Value};
use datasketches::error::{Error, ErrorKind};
use firesteel_types::{DataType, Datum};

/// How the numbers of one key are combined. The order is that of their codes in a sketch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    Sum,
    Min,
    Max,
    AlwaysOne,
}

impl Mode {
    const ALL: [(&str, Self); 4] = [
        ("sum", Self::Sum),
        ("min", Self::Min),
        ("max", Self::Max),
        ("alwaysone", Self::AlwaysOne),
    ];

    pub fn named(name: &[u8]) -> Option<Self> {
        let found = Self::ALL.iter().find(|(known, _)| known.as_bytes().eq_ignore_ascii_case(name));
        found.map(|(_, mode)| *mode)
    }
}

pub(super) trait Number:
    Value + Copy + PartialOrd + From<i8> + Send + Sync + 'static
{
    const TYPE: DataType;
    /// The type of the result over all keys.
    const TOTAL_TYPE: DataType;
    const LEAST: Self;
    const GREATEST: Self;
    fn read(value: Datum<'_>) -> Self;
    fn plus(self, other: Self) -> Self;
    fn total(numbers: impl Iterator<Item = Self>) -> Datum<'static>;
}

impl Number for f64 {
    const TYPE: DataType = DataType::Double;
    const TOTAL_TYPE: DataType = DataType::Double;
    const LEAST: Self = Self::NEG_INFINITY;
    const GREATEST: Self = Self::INFINITY;

    fn read(value: Datum<'_>) -> Self {
        value.as_f64()
    }

    fn plus(self, other: Self) -> Self {
        self + other
    }

    fn total(numbers: impl Iterator<Item = Self>) -> Datum<'static> {
        numbers.fold(0.0, Self::plus).into()
    }
}

impl Number for i32 {
    const TYPE: DataType = DataType::Int;
    const TOTAL_TYPE: DataType = DataType::Long;
    const LEAST: Self = Self::MIN;
    const GREATEST: Self = Self::MAX;

    fn read(value: Datum<'_>) -> Self {
        value.as_i32()
    }

    /// As in Spark, it wraps around in ANSI mode too.
    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }

    fn total(numbers: impl Iterator<Item = Self>) -> Datum<'static> {
        numbers.map(i64::from).sum::<i64>().into()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Summary<N> {
    pub number: N,
    mode: Mode,
}

impl<N: Number> Summary<N> {
    /// That of a key without a number.
    pub fn neutral(mode: Mode) -> Self {
        let number = match mode {
            Mode::Sum => 0.into(),
            Mode::Min => N::GREATEST,
            Mode::Max => N::LEAST,
            Mode::AlwaysOne => 1.into(),
        };
        Self { number, mode }
    }

    pub fn add(&mut self, number: N) {
        match self.mode {
            Mode::Sum => self.number = self.number.plus(number),
            Mode::Min if number < self.number => self.number = number,
            Mode::Max if number > self.number => self.number = number,
            Mode::Min | Mode::Max | Mode::AlwaysOne => {}
        }
    }

    /// The summary of a key that has all these numbers.
    pub fn of(numbers: impl IntoIterator<Item = N>, mode: Mode) -> Self {
        let mut summary = Self::neutral(mode);
        numbers.into_iter().for_each(|number| summary.add(number));
        summary
    }
}

impl<N: Number> Value for Summary<N> {
    fn encode(&self, writer: &mut BytesWriter) {
        self.number.encode(writer);
        writer.write_u8(self.mode as u8);
    }

    fn decode(reader: &mut BytesReader<'_>) -> Result<Self, Error> {
        let number = N::decode(reader)?;
        match Mode::ALL.get(usize::from(reader.read_u8()?)) {
            Some(&(_, mode)) => Ok(Self { number, mode }),
            None => Err(Error::new(ErrorKind::InvalidData, "a summary has an unknown mode")),
        }
    }
}
