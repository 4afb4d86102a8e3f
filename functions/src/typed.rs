//! Rust closures as the bodies of functions.

use bumpalo::Bump;
use firesteel_types::{DataType, Datum, Result, as_text};

use crate::{Nulls, Overload, Request};

/// A closure from [`Parameter`]s to an [`Output`], such as `|text: &str, n: i32| -> String`.
///
/// It never sees a NULL. It gives NULL only if it returns an `Option`, and fails only if it returns
/// a `Result`. To return a part of an argument, use [`Overload::rows`].
pub trait Body<Signature>: Send + Sync + 'static {
    const ARITY: usize;
    fn overload(self) -> Overload;
}

impl Request<'_> {
    /// The overload that runs `body`, if the arguments can be cast to its parameters.
    pub fn typed<Signature>(&self, body: impl Body<Signature>) -> Result<Overload> {
        let overload = body.overload();
        self.accept_all(&overload.parameters).map(|_| overload)
    }
}

/// A Rust type that stands for the SQL type of an argument.
pub trait Parameter: 'static {
    const TYPE: DataType;
    type Value<'a>;
    fn read<'a>(datum: Datum<'a>, arena: &'a Bump) -> Self::Value<'a>;
}

/// A Rust type that stands for the SQL type of a result.
pub trait Output: 'static {
    const TYPE: DataType;
    const NULLABLE: bool = false;
    const FALLIBLE: bool = false;
    fn write(self, arena: &Bump) -> Result<Datum<'_>>;
}

/// Days since 1970-01-01.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Date(pub i32);

macro_rules! fixed_width {
    ($($rust:ty: $sql:ident, |$datum:ident| $read:expr, |$value:ident| $write:expr;)*) => {$(
        impl Parameter for $rust {
            const TYPE: DataType = DataType::$sql;
            type Value<'a> = Self;

            fn read<'a>($datum: Datum<'a>, _: &'a Bump) -> Self {
                $read
            }
        }

        impl Output for $rust {
            const TYPE: DataType = DataType::$sql;

            fn write(self, _: &Bump) -> Result<Datum<'_>> {
                let $value = self;
                Ok($write.into())
            }
        }
    )*};
}
fixed_width! {
    bool: Boolean, |datum| datum.as_bool(), |value| value;
    i8: Byte, |datum| datum.as_i32() as i8, |value| value;
    i32: Int, |datum| datum.as_i32(), |value| value;
    i64: Long, |datum| datum.as_i64(), |value| value;
    f32: Float, |datum| datum.as_f64() as f32, |value| value;
    f64: Double, |datum| datum.as_f64(), |value| value;
    Date: Date, |datum| Date(datum.as_i32()), |value| value.0;
}

/// Bytes that are not UTF-8 arrive as U+FFFD, as they do in Spark's functions on Java strings.
impl Parameter for &'static str {
    const TYPE: DataType = DataType::String;
    type Value<'a> = &'a str;

    #[inline]
    fn read<'a>(datum: Datum<'a>, arena: &'a Bump) -> &'a str {
        // The strict check is several times as fast as the one that mends.
        let bytes = datum.as_bytes();
        as_text(bytes).unwrap_or_else(|| arena.alloc_str(&String::from_utf8_lossy(bytes)))
    }
}

impl Parameter for &'static [u8] {
    const TYPE: DataType = DataType::Binary;
    type Value<'a> = &'a [u8];

    fn read<'a>(datum: Datum<'a>, _: &'a Bump) -> &'a [u8] {
        datum.as_bytes()
    }
}

impl Output for String {
    const TYPE: DataType = DataType::String;

    fn write(self, arena: &Bump) -> Result<Datum<'_>> {
        self.into_bytes().write(arena)
    }
}

impl Output for Vec<u8> {
    const TYPE: DataType = DataType::Binary;

    fn write(self, arena: &Bump) -> Result<Datum<'_>> {
        Ok(Datum::Bytes(arena.alloc_slice_copy(&self)))
    }
}

impl<T: Output> Output for Option<T> {
    const TYPE: DataType = T::TYPE;
    const NULLABLE: bool = true;
    const FALLIBLE: bool = T::FALLIBLE;

    fn write(self, arena: &Bump) -> Result<Datum<'_>> {
        self.map_or(Ok(Datum::Null), |value| value.write(arena))
    }
}

impl<T: Output> Output for Result<T> {
    const TYPE: DataType = T::TYPE;
    const NULLABLE: bool = T::NULLABLE;
    const FALLIBLE: bool = true;

    fn write(self, arena: &Bump) -> Result<Datum<'_>> {
        self?.write(arena)
    }
}

// The first `Fn` bound lets Rust infer the parameters; the second lets them borrow from a row.
macro_rules! body {
    ($arity:literal: $($P:ident $index:tt),*) => {
        impl<Closure, R: Output, $($P: Parameter),*> Body<fn($($P),*) -> R> for Closure
        where
            Closure: Fn($($P),*) -> R + for<'a> Fn($($P::Value<'a>),*) -> R + Send + Sync + 'static,
        {
            const ARITY: usize = $arity;

            fn overload(self) -> Overload {
                fn apply<R, $($P),*>(body: &impl Fn($($P),*) -> R, args: ($($P,)*)) -> R {
                    body($(args.$index),*)
                }
                let overload = Overload::rows(vec![$($P::TYPE),*], R::TYPE, move |args, arena| {
                    let args = ($($P::read(args[$index], arena),)*);
                    apply::<R, $($P::Value<'_>),*>(&self, args).write(arena)
                });
                let nulls = if R::NULLABLE { Nulls::PropagateOrNull } else { Nulls::Propagate };
                Overload { nulls, can_fail: R::FALLIBLE, ..overload }
            }
        }
    };
}
body!(1: A 0);
body!(2: A 0, B 1);
body!(3: A 0, B 1, C 2);
body!(4: A 0, B 1, C 2, D 3);
