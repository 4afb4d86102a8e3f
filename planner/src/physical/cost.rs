//! Rough costs, in nanoseconds on one core, and the sizes of shuffles.

use firesteel_functions::Accumulator;
use firesteel_plan::logical::{AggregateCall, Attribute};
use firesteel_types::Repr;
use firesteel_types::settings::SHUFFLE_PARTITIONS;

use crate::QueryContext;

/// What a narrow operator spends on a row.
pub const STEP: f64 = 1.0;
/// Giving a row its place in a join table.
pub const INDEXING: f64 = 4.0;
const BYTE: f64 = 0.25;
/// Encoding a byte, sending it to another machine and decoding it there.
const NETWORK_BYTE: f64 = 4.0;
const CACHE_BYTES: f64 = (1 << 20) as f64;
/// What a hash table adds to each row.
const ENTRY_BYTES: f64 = 8.0;

/// The bytes of a row.
pub fn width<'a>(columns: impl IntoIterator<Item = &'a Attribute>) -> f64 {
    let bytes = |column: &Attribute| match column.data_type.repr() {
        Repr::Bytes => 2 * Repr::Bytes.width(),
        fixed => fixed.width(),
    };
    columns.into_iter().map(bytes).sum::<usize>() as f64
}

pub fn table_bytes(rows: f64, width: f64) -> f64 {
    rows * (width + ENTRY_BYTES)
}

pub fn build(rows: f64, width: f64) -> f64 {
    rows * (10.0 + width * BYTE)
}

pub fn probe(rows: f64, table_bytes: f64) -> f64 {
    rows * if table_bytes <= CACHE_BYTES { 2.0 } else { 10.0 }
}

/// What cache misses add to each use of a hash table that has `rows`.
pub fn hash_miss(rows: f64) -> f64 {
    const ROWS_IN_CACHE: f64 = 32_000.0;
    (8.0 * (rows / ROWS_IN_CACHE).log2()).clamp(0.0, 40.0)
}

/// The `work` of indexing a shared table, with what it wastes of its machine's other threads. Sharing
/// it adds half, and a small part stays with one thread.
pub fn shared_indexing(work: f64, context: &QueryContext) -> f64 {
    const SERIAL_PART: f64 = 1.0 / 32.0;
    match context.threads / context.machines {
        ..=1 => work,
        threads => work * (1.5 + SERIAL_PART * (threads - 2) as f64),
    }
}

/// For a table of `bytes` that each machine receives, and then builds with `work`.
pub fn on_each_machine(work: f64, bytes: f64, context: &QueryContext) -> f64 {
    let machines = context.machines as f64;
    work * machines + bytes * (machines - 1.0) * NETWORK_BYTE
}

/// The most rows whose keys are worth gathering in a filter that may save this much `work`.
pub fn most_filtered_keys(work: f64, context: &QueryContext) -> f64 {
    const SETTING_A_BIT: f64 = 10.0;
    /// A key travels in two bytes, which is what about so many bytes of rows are compressed to.
    const SENT_BYTES: f64 = 8.0;
    /// The filter takes up to four bytes for each key, and may have a sixteenth of the memory.
    const MEMORY_FOR_EACH_KEY: f64 = 64.0;
    let of_a_key = on_each_machine(SETTING_A_BIT, SENT_BYTES, context);
    (work / 2.0 / of_a_key).min(context.memory_limit as f64 / MEMORY_FOR_EACH_KEY)
}

/// What a shuffle of `bytes` adds on a cluster, where each machine keeps only its own share.
pub fn between_machines(bytes: f64, context: &QueryContext) -> f64 {
    bytes * (1.0 - 1.0 / context.machines as f64) * NETWORK_BYTE
}

pub fn shuffle(rows: f64, width: f64) -> f64 {
    rows * (8.0 + width * BYTE)
}

pub fn sort(rows: f64, width: f64) -> f64 {
    shuffle(rows, width) + 3.0 * rows * rows.max(2.0).log2()
}

/// Whether each task should aggregate its own rows before they are exchanged. A state of its own
/// kind has to be made, written and read for each group in each task, and a list is no smaller than
/// its rows.
pub fn partial_states_pay(calls: &[AggregateCall], groups: f64, rows: f64) -> bool {
    const GROUPS_IN_CACHE: f64 = 16_000.0;
    /// With fewer, exchanging the rows would leave some threads without work.
    const GROUPS_FOR_ALL_THREADS: f64 = 256.0;
    let most_groups = |call: &AggregateCall| match &call.accumulator {
        Accumulator::Custom { name, .. } if KEEP_ALL_VALUES.contains(&&**name) => {
            GROUPS_FOR_ALL_THREADS
        }
        Accumulator::Custom { .. } => GROUPS_IN_CACHE,
        _ => f64::INFINITY,
    };
    rows <= GROUPS_IN_CACHE || calls.iter().all(|call| groups <= most_groups(call))
}

const KEEP_ALL_VALUES: [&str; 10] = [
    "array_agg",
    "collect_list",
    "listagg",
    "median",
    "percentile",
    "string_agg",
    "$listagg_within_group",
    "$percentile_cont_within_group",
    "$percentile_disc_within_group",
    "$string_agg_within_group",
];

/// How many hash partitions suit `bytes` of rows: enough for each to fit in cache and for all
/// threads to be busy. Too many cost little, since the runtime gives several to one task.
pub fn partitions(bytes: f64, context: &QueryContext) -> u32 {
    const LEAST_BYTES: f64 = (64 << 10) as f64;
    const USUAL_BYTES: f64 = (512 << 10) as f64;
    context.settings.get(SHUFFLE_PARTITIONS).unwrap_or_else(|| {
        let for_threads = (4 * context.threads) as f64;
        let wanted = (bytes / USUAL_BYTES).min(256.0).max(for_threads.min(bytes / LEAST_BYTES));
        (wanted as u32).next_power_of_two()
    })
}

/// How many tasks suit `bytes` of rows that are repartitioned, often to become a file each.
pub fn tasks(bytes: f64, context: &QueryContext) -> u32 {
    context.settings.get(SHUFFLE_PARTITIONS).unwrap_or_else(|| tasks_by_size(bytes, context))
}

/// The same, whatever the settings say.
pub fn tasks_by_size(bytes: f64, context: &QueryContext) -> u32 {
    const LEAST_BYTES: f64 = (4 << 20) as f64;
    const USUAL_BYTES: f64 = (128 << 20) as f64;
    let for_threads = (context.threads as f64).min(bytes / LEAST_BYTES);
    (bytes / USUAL_BYTES).max(for_threads).clamp(1.0, 4096.0) as u32
}
