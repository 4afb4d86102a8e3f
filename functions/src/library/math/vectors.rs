//! Arrays of floats as vectors. Sums are taken in doubles; a NULL element makes the result NULL.

use firesteel_types::{DataType, Datum, Error, Repr, Result, Sequence};

use crate::library::shorthands::array_of;
use crate::{Function, Nulls, Overload, Request};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["vector_inner_product"])
            .doc("The sum of the products of two vectors' elements.")
            .example("vector_inner_product(array(1F, 2F), array(3F, 4F))", "11.0")
            .scalar(2, |call| of_pair(call, |a, b| Some(inner_product(a, b)))),
        Function::named(&["vector_l2_distance"])
            .doc("The Euclidean distance between two vectors.")
            .example("vector_l2_distance(array(1F, 1F), array(4F, 5F))", "5.0")
            .scalar(2, |call| {
                of_pair(call, |a, b| {
                    Some(total(a.iter().zip(b).map(|(a, b)| (a - b) * (a - b))).sqrt())
                })
            }),
        Function::named(&["vector_cosine_similarity"])
            .doc("The cosine of the angle between two vectors; NULL if one has no length.")
            .example("vector_cosine_similarity(array(1F, 0F), array(3F, 4F))", "0.6")
            .scalar(2, |call| {
                of_pair(call, |a, b| {
                    let lengths = (inner_product(a, a) * inner_product(b, b)).sqrt();
                    (lengths != 0.0).then(|| inner_product(a, b) / lengths)
                })
            }),
        Function::named(&["vector_norm"])
            .doc(
                "vector_norm(vector[, degree]): the norm of degree 1, 2 (the default) or infinity.",
            )
            .example("vector_norm(array(5F, -12F))", "13.0")
            .scalar(1..=2, norm),
        Function::named(&["vector_normalize"])
            .doc(
                "vector_normalize(vector[, degree]): the vector divided by its norm; NULL if that \
                 is 0.",
            )
            .example("vector_normalize(array(1F, 3F), 1F)", "[0.25, 0.75]")
            .scalar(1..=2, normalize),
    ]
}

fn norm(call: &Request<'_>) -> Result<Overload> {
    let overload =
        Overload::rows(parameters(call, DataType::Float)?, DataType::Float, |args, _| {
            Ok(with_norm(args)?.map(|(_, norm)| norm as f32).into())
        });
    Ok(overload.with_nulls(Nulls::PropagateOrNull))
}

pub(in crate::library) fn vector() -> DataType {
    DataType::array(DataType::Float)
}

/// A vector and perhaps a `second` argument, neither of which is cast.
pub(in crate::library) fn parameters(
    call: &Request<'_>,
    second: DataType,
) -> Result<Vec<DataType>> {
    let exactly = |(index, wanted): (usize, DataType)| match *call.type_of(index) == wanted {
        true => Ok(wanted),
        false => Err(call.wrong_type(index, &wanted.quoted())),
    };
    [vector(), second].into_iter().take(call.args.len()).enumerate().map(exactly).collect()
}

pub(in crate::library) fn elements(vector: Datum<'_>) -> Option<Vec<f64>> {
    let items = Sequence::new(vector.as_bytes()).iter(Repr::F32);
    items.map(|item| (!item.is_null()).then(|| item.as_f64())).collect()
}

/// Unlike `Iterator::sum`, it gives a positive zero for no terms.
fn total(terms: impl Iterator<Item = f64>) -> f64 {
    terms.fold(0.0, |sum, term| sum + term)
}

fn inner_product(a: &[f64], b: &[f64]) -> f64 {
    total(a.iter().zip(b).map(|(a, b)| a * b))
}

pub(in crate::library) fn dimension_mismatch(left: usize, right: usize) -> Error {
    let message = format!("One vector has {left} elements and the other {right}.");
    Error::new("VECTOR_DIMENSION_MISMATCH", message)
}

fn of_pair(call: &Request<'_>, measure: fn(&[f64], &[f64]) -> Option<f64>) -> Result<Overload> {
    let overload = Overload::rows(parameters(call, vector())?, DataType::Float, move |args, _| {
        let [left, right] = [0, 1].map(|index| Sequence::new(args[index].as_bytes()).len());
        if left != right {
            return Err(dimension_mismatch(left, right));
        }
        let both = elements(args[0]).zip(elements(args[1]));
        Ok(both.and_then(|(a, b)| measure(&a, &b)).map(|result| result as f32).into())
    });
    Ok(overload.with_nulls(Nulls::PropagateOrNull))
}

fn with_norm(args: &[Datum<'_>]) -> Result<Option<(Vec<f64>, f64)>> {
    let norm: fn(&[f64]) -> f64 = match args.get(1).map_or(2.0, |degree| degree.as_f64()) {
        1.0 => |all| total(all.iter().map(|x| x.abs())),
        2.0 => |all| inner_product(all, all).sqrt(),
        f64::INFINITY => |all| all.iter().map(|x| x.abs()).max_by(f64::total_cmp).unwrap_or(0.0),
        degree => {
            let message = format!("The degree of a norm is 1, 2 or infinity, not {degree}.");
            return Err(Error::new("INVALID_VECTOR_NORM_DEGREE", message));
        }
    };
    Ok(elements(args[0]).map(|all| {
        let norm = norm(&all);
        (all, norm)
    }))
}

fn normalize(call: &Request<'_>) -> Result<Overload> {
    let overload = Overload::rows(parameters(call, DataType::Float)?, vector(), |args, arena| {
        let scalable = with_norm(args)?.filter(|(all, norm)| all.is_empty() || *norm != 0.0);
        let Some((all, norm)) = scalable else { return Ok(Datum::Null) };
        array_of(all.iter().map(|x| (x / norm).into()), Repr::F32, arena)
    });
    Ok(overload.with_nulls(Nulls::PropagateOrNull))
}
