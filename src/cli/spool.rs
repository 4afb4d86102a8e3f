//! Output that cannot be printed until its query has ended. Beyond a few MiB it waits on disk.

use std::io::{self, BufReader, BufWriter, Read, Seek, Write};

use tempfile::SpooledTempFile;

use crate::{Error, Result};

const BYTES_IN_MEMORY: usize = 8 << 20;

pub struct Spool(BufWriter<SpooledTempFile>);

pub struct Entries(BufReader<SpooledTempFile>);

impl Spool {
    pub fn new() -> Self {
        Self(BufWriter::new(SpooledTempFile::new(BYTES_IN_MEMORY)))
    }

    pub fn push(&mut self, entry: &[u8]) -> Result<()> {
        let length = entry.len().to_le_bytes();
        self.0.write_all(&length).and_then(|()| self.0.write_all(entry)).map_err(failed)
    }

    pub fn into_entries(self) -> Result<Entries> {
        let mut file = self.0.into_inner().map_err(|failure| failed(failure.into_error()))?;
        file.rewind().map_err(failed)?;
        Ok(Entries(BufReader::new(file)))
    }
}

impl Entries {
    /// There must be another.
    pub fn read_next(&mut self, entry: &mut Vec<u8>) -> Result<()> {
        let mut length = [0; size_of::<usize>()];
        self.0.read_exact(&mut length).map_err(failed)?;
        entry.resize(usize::from_le_bytes(length), 0);
        self.0.read_exact(entry).map_err(failed)
    }
}

fn failed(cause: io::Error) -> Error {
    let message = format!(
        "A result in this format waits in {} until it is whole, which fails: {cause}. Make room \
         there, or use --format csv.",
        std::env::temp_dir().display()
    );
    Error::new("SPILL_FAILED", message)
}
