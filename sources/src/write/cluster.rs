//! A write whose files the workers of a cluster encode. The driver begins and commits it.

use std::path::PathBuf;

use firesteel_types::{BatchIter, CancelToken, Result, wire};

use super::commit::{Deposit, Depot};
use super::{Encoding, Staging, Writer, WrittenPartition};
use crate::options::Options;

/// `None` from a task that has had no rows.
type Receipt = Option<(Deposit, Vec<(PathBuf, WrittenPartition)>)>;

impl Writer {
    /// What [`write_part`] needs to know.
    pub fn order(&self) -> Result<Vec<u8>> {
        wire::encode(&(&self.encoding, self.staging.depot()))
    }

    /// Takes what [`write_part`] has answered.
    pub fn adopt(&mut self, receipt: &[u8]) -> Result<()> {
        let Some((deposit, partitions)) = wire::decode::<Receipt>(receipt)? else { return Ok(()) };
        for (folder, new) in partitions {
            let written = self.written.entry(folder).or_default();
            (written.values, written.rows) = (new.values, written.rows + new.rows);
        }
        self.staging.adopt(deposit)
    }
}

/// Encodes the rows of the task with this `number`, on the current rayon pool. The bytes of rows
/// that wait for that stay below `memory`.
pub fn write_part(order: &[u8], number: u64, batches: BatchIter, memory: u64) -> Result<Vec<u8>> {
    let (encoding, depot): (Encoding, Depot) = wire::decode(order)?;
    let staging = Staging::for_depot(&depot, &Options::new(&encoding.options, &encoding.settings))?;
    let output = encoding.output()?;
    let mut writer = Writer::new(encoding, output, staging, rayon::current_num_threads(), memory)?;
    writer.task = Some(number);
    for batch in batches {
        CancelToken::check_current()?;
        writer.add(batch?)?;
        if writer.is_full() {
            writer.flush()?;
        }
    }
    if writer.written.is_empty() {
        return wire::encode(&Receipt::None);
    }
    writer.encode_rest()?;
    wire::encode::<Receipt>(&Some((writer.staging.deposit()?, Vec::from_iter(writer.written))))
}
