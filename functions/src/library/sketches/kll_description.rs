//! A KLL sketch as text, in the layout that Spark prints.

use std::fmt::Display;

use datasketches::kll::KllSketch;

use super::kll::Item;
use crate::Environment;
use crate::cast::to_text;

/// The bytes before the offsets of the levels, in a sketch of several values.
const HEADER: usize = 20;
const LEVEL_ZERO_IS_SORTED: u8 = 2;
/// The least capacity of a level.
const M: u8 = 8;

pub(super) fn describe<T: Item>(sketch: &KllSketch<T>, environment: &Environment) -> String {
    // The library tells its levels and its free space only through its format.
    let bytes = sketch.serialize();
    let retained = sketch.num_retained();
    let (levels, free) = match bytes.get(HEADER..).and_then(<[u8]>::first_chunk) {
        Some(first_offset) => (usize::from(bytes[18]), u32::from_le_bytes(*first_offset) as usize),
        None => (1, usize::from(sketch.k()) - retained),
    };
    let capacity = retained + free;
    let updatable_size = HEADER + 4 * (levels + 1) + size_of::<T>() * (capacity + 2);
    let percent = |share: f64| format!("{:.3}%", share * 100.0);
    let item = |item: Option<&T>| {
        item.map_or("NaN".to_owned(), |item| to_text(item.datum(), &T::TYPE, environment))
    };
    let lines: [(&str, &dyn Display); _] = [
        ("K", &sketch.k()),
        ("Dynamic min K", &sketch.min_k()),
        ("M", &M),
        ("N", &sketch.total_weight()),
        ("Epsilon", &percent(sketch.normalized_rank_error())),
        ("Epsilon PMF", &percent(sketch.normalized_pmf_error())),
        ("Empty", &sketch.is_empty()),
        ("Estimation Mode", &sketch.is_estimation_mode()),
        ("Levels", &levels),
        ("Level 0 Sorted", &(bytes[3] & LEVEL_ZERO_IS_SORTED != 0)),
        ("Capacity Items", &capacity),
        ("Retained Items", &retained),
        ("Free Space", &free),
        ("ReadOnly", &false),
        ("Updatable Storage Bytes", &updatable_size),
        ("Compact Storage Bytes", &bytes.len()),
        ("Min Item", &item(sketch.min_item())),
        ("Max Item", &item(sketch.max_item())),
    ];
    let lines = lines.map(|(label, value)| format!("   {label:<23}: {value}\n")).concat();
    format!("\n### KllKll{}Sketch Summary:\n{lines}### End sketch summary\n", T::PLURAL)
}
