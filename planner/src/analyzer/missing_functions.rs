//! The functions that Spark has and firesteel lacks.

use firesteel_types::Error;

/// The refusal of the function with this lower-case name, with its reason.
pub fn missing_function(name: &str) -> Option<Error> {
    let reason = match name {
        "st_asbinary" | "st_geogfromwkb" | "st_geomfromwkb" | "st_setsrid" | "st_srid" => {
            "it needs the types GEOMETRY and GEOGRAPHY"
        }
        "timestamp_nanos" | "unix_nanos" => "it needs timestamps with nanoseconds",
        "python_worker_logs" => "the logs of Python workers are not kept in a table",
        _ => return None,
    };
    let message = format!("The function `{name}` is not implemented: {reason}.");
    Some(Error::new("NOT_IMPLEMENTED", message))
}
