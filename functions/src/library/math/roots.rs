//! Roots.

use firesteel_types::DataType;

use crate::Function;
use crate::library::arithmetic::float::Unary;

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["sqrt"])
            .doc("The square root, as a double; NaN for a negative number.")
            .example("sqrt(6.25)", "2.5")
            .scalar(1, |call| Ok(Unary::SquareRoot.bind(call.accept(0, DataType::Double)?))),
        Function::named(&["cbrt"])
            .doc("The cube root, as a double.")
            .example("cbrt(-64)", "-4.0")
            .body(f64::cbrt),
    ]
}
