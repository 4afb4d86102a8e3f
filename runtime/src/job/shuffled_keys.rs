//! The keys of a shuffled join's build side, as a filter for the scans of its other side.

use std::sync::Arc;

use firesteel_plan::stages::{BufferId, ShuffledKeys};
use firesteel_types::Result;

use super::block::{Block, BlockEntry, Blocks};
use super::run::Run;
use crate::state::{BloomSize, KeyBloom, RowSlice, StoredRows};

/// The block of the `filter`, from the `blocks` of its shuffle. It is empty if there are too many keys.
pub(super) fn gather(
    run: &Run,
    filter: BufferId,
    keys: ShuffledKeys,
    blocks: Blocks<'_>,
) -> Result<Block> {
    let stored = blocks.rows(keys.shuffle);
    let rows = stored.iter().map(|rows| rows.len() as u64).sum();
    if rows > keys.most_rows {
        return Ok(vec![]);
    }
    fill(run, filter, BloomSize::for_keys(rows), |bloom| {
        run.team().try_for_each(stored.into_iter(), |rows| {
            read_keys(run, rows, keys.slot, &mut |keys| {
                bloom.add(&keys);
                Ok(())
            })
        })
    })
}

/// The same from what the holders of the shuffle have sent for a filter of this `size`.
pub(super) fn receive(
    run: &Run,
    filter: BufferId,
    keys: ShuffledKeys,
    size: BloomSize,
    blocks: Blocks<'_>,
) -> Result<Block> {
    let sent = Vec::from_iter(blocks.sent_keys(keys.shuffle));
    fill(run, filter, size, |bloom| {
        run.team().try_for_each(sent.into_iter(), |it| bloom.add_sent(it))
    })
}

/// Without the memory for its filter, a join is only slower.
fn fill(
    run: &Run,
    filter: BufferId,
    size: BloomSize,
    add_all: impl FnOnce(&KeyBloom) -> Result<()>,
) -> Result<Block> {
    let Ok(bloom) = KeyBloom::new(size, &run.memory) else { return Ok(vec![]) };
    add_all(&bloom)?;
    let (set, _reservation) = bloom.finish();
    Ok(vec![(filter, BlockEntry::Keys { set: set.map(Arc::new), _reservation })])
}

/// Hands the integers in one `slot` of all partitions to `read`, without the NULLs.
pub(super) fn read_keys(
    run: &Run,
    stored: &StoredRows,
    slot: usize,
    read: &mut dyn FnMut(Vec<i64>) -> Result<()>,
) -> Result<()> {
    let mut of_slice = |rows: RowSlice<'_>| {
        run.stop.check()?;
        let column = rows.column(slot, None)?;
        let mut keys = column.values.to_ints::<i64>().to_vec();
        if let Some(mut valid) = column.valid.as_ref().map(|valid| valid.iter()) {
            keys.retain(|_| valid.next() != Some(&0));
        }
        read(keys).map(|()| true)
    };
    stored.read(0..stored.sizes().len(), &run.memory, &mut of_slice).map(drop)
}
