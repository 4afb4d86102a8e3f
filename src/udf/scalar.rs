//! Closures as scalar functions.

use std::sync::Arc;

use firesteel_functions::{Bump, Definition, Nulls, Overload, UserFunction, typed};
use firesteel_types::{DataType, Datum};

use super::value::{Returned, Stored};
use super::{Result, declared, guarded};

/// A closure or a function with up to 8 parameters that returns an [`Output`](super::Output).
///
/// A parameter is a [`Value`](super::Value), a `&str`, a `&[u8]` or an `Option` of one. If an
/// argument is NULL and its parameter is no `Option`, the result is NULL without a call.
pub trait Function<Signature>: Callable<Signature> {}

impl<Signature, F: Callable<Signature>> Function<Signature> for F {}

pub trait Callable<Signature>: Send + Sync + 'static {
    const TAKES_NULL: bool;

    /// Those of the parameters, and that of the result.
    fn types() -> (Vec<DataType>, DataType);
    fn call<'a>(&self, args: &[Datum<'a>], arena: &'a Bump) -> Result<Datum<'a>>;
}

pub trait Parameter: 'static {
    /// Has its SQL type and takes NULL as it does.
    type Owned: Stored;
    type Borrowed<'a>;

    fn borrow<'a>(datum: Datum<'a>, arena: &'a Bump) -> Result<Self::Borrowed<'a>>;
}

impl<T: Stored> Parameter for T {
    type Owned = T;
    type Borrowed<'a> = T;

    fn borrow<'a>(datum: Datum<'a>, _: &'a Bump) -> Result<T> {
        T::read(datum)
    }
}

macro_rules! borrowed {
    ($($slice:ty: $owned:ty;)*) => {$(
        impl Parameter for &'static $slice {
            type Owned = $owned;
            type Borrowed<'a> = &'a $slice;

            fn borrow<'a>(datum: Datum<'a>, arena: &'a Bump) -> Result<&'a $slice> {
                Ok(<Self as typed::Parameter>::read(datum, arena))
            }
        }

        impl Parameter for Option<&'static $slice> {
            type Owned = Option<$owned>;
            type Borrowed<'a> = Option<&'a $slice>;

            fn borrow<'a>(datum: Datum<'a>, arena: &'a Bump) -> Result<Option<&'a $slice>> {
                (!datum.is_null()).then(|| <&$slice as Parameter>::borrow(datum, arena)).transpose()
            }
        }
    )*};
}
borrowed! {
    str: String;
    [u8]: Vec<u8>;
}

// The first `Fn` bound lets Rust infer the parameters; the second lets them borrow from a row.
macro_rules! callable {
    ($($($P:ident $index:tt),*;)*) => {$(
        impl<Closure, R: Returned, $($P: Parameter),*> Callable<fn($($P),*) -> R> for Closure
        where
            Closure: Fn($($P),*) -> R + for<'a> Fn($($P::Borrowed<'a>),*) -> R,
            Closure: Send + Sync + 'static,
        {
            const TAKES_NULL: bool = $($P::Owned::TAKES_NULL ||)* false;

            fn types() -> (Vec<DataType>, DataType) {
                (vec![$($P::Owned::data_type()),*], R::Value::data_type())
            }

            fn call<'a>(&self, _args: &[Datum<'a>], arena: &'a Bump) -> Result<Datum<'a>> {
                fn apply<R, $($P),*>(body: &impl Fn($($P),*) -> R, _args: ($($P,)*)) -> R {
                    body($(_args.$index),*)
                }
                $(if !$P::Owned::TAKES_NULL && _args[$index].is_null() {
                    return Ok(Datum::Null);
                })*
                let result =
                    apply::<R, $($P::Borrowed<'_>),*>(self, ($($P::borrow(_args[$index], arena)?,)*));
                result.into_result()?.write(arena)
            }
        }
    )*};
}
callable! {
    ;
    A 0;
    A 0, B 1;
    A 0, B 1, C 2;
    A 0, B 1, C 2, D 3;
    A 0, B 1, C 2, D 3, E 4;
    A 0, B 1, C 2, D 3, E 4, F 5;
    A 0, B 1, C 2, D 3, E 4, F 5, G 6;
    A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7;
}

pub(super) fn declare<Signature, F: Callable<Signature>>(
    name: Arc<str>,
    function: F,
    deterministic: bool,
) -> UserFunction {
    let ((parameters, result), called) = (F::types(), Arc::clone(&name));
    let overload = Overload::rows(parameters, result, move |args, arena| {
        guarded(&called, || function.call(args, arena))
    });
    let nulls = if F::TAKES_NULL { Nulls::Custom } else { Nulls::PropagateOrNull };
    declared(name, F::types(), Definition::Scalar, Overload { nulls, deterministic, ..overload })
}
