//! Where one column of one block is kept: in memory while there is room, and else on disk.

use std::path::Path;
use std::sync::Arc;

use firesteel_types::{Column, Error, Repr, Result};
use parking_lot::RwLock;

use crate::column_bytes::{ColumnReader, write_column};
use crate::spill_file::{Extent, SpillFile};
use crate::{MemoryPool, Reservation};

/// Cached tables leave this share of the memory limit to queries.
const SHARE_FOR_QUERIES: f64 = 0.4;

pub struct Shelf {
    pub memory: Arc<MemoryPool>,
    file: Arc<SpillFile>,
}

pub enum Kept {
    Memory { column: Column, _reservation: Reservation },
    Disk(Spilled),
}

pub struct Spilled {
    file: Arc<SpillFile>,
    extent: RwLock<Extent>,
    repr: Repr,
    rows: usize,
    has_nulls: bool,
}

impl Shelf {
    pub fn new(memory: &Arc<MemoryPool>, folder: &Path) -> Self {
        Self { memory: Arc::clone(memory), file: Arc::new(SpillFile::new(folder.into())) }
    }

    pub fn spilled_bytes(&self) -> u64 {
        self.file.bytes_written()
    }

    /// The strings of `column` must lie end to end.
    pub fn keep(&self, column: Column) -> Result<Kept> {
        let (bytes, set_aside) =
            (column.byte_size(), self.memory.limit() as f64 * SHARE_FOR_QUERIES);
        if self.memory.free() as f64 >= bytes as f64 + set_aside
            && let Ok(_reservation) = self.memory.reserve(bytes)
        {
            return Ok(Kept::Memory { column, _reservation });
        }
        Ok(Kept::Disk(Spilled {
            file: Arc::clone(&self.file),
            extent: RwLock::new(write(&self.file, &column)?),
            repr: column.values.repr(),
            rows: column.len(),
            has_nulls: column.valid.is_some(),
        }))
    }
}

impl Kept {
    pub fn is_in_memory(&self) -> bool {
        matches!(self, Self::Memory { .. })
    }

    pub fn load(&self) -> Result<Column> {
        match self {
            Self::Memory { column, .. } => Ok(column.clone()),
            Self::Disk(Spilled { file, extent, repr, rows, has_nulls }) => {
                Ok(ColumnReader::new(&file.read(&extent.read())?).read(*repr, *rows, *has_nulls))
            }
        }
    }

    /// Replaces a damaged copy by `column`, which must be what was kept.
    pub fn restore(&self, column: &Column) -> Result<()> {
        let Self::Disk(Spilled { file, extent, .. }) = self else { return Ok(()) };
        let (fresh, mut extent) = (write(file, column)?, extent.write());
        if !fresh.has_same_bytes_as(&extent) {
            let message = "A block of a cached table is damaged on disk, and its query now gives \
                           other rows. Load the table again with REFRESH TABLE.";
            return Err(Error::new("SPILL_FAILED", message));
        }
        *extent = fresh;
        Ok(())
    }

    #[cfg(test)]
    pub fn damage(&self) {
        let Self::Disk(Spilled { file, extent, .. }) = self else { panic!("it is in memory") };
        file.damage(&extent.read());
    }
}

fn write(file: &SpillFile, column: &Column) -> Result<Extent> {
    let mut bytes = Vec::with_capacity(column.byte_size());
    write_column(column, column.valid.is_some(), &mut bytes);
    file.write(&bytes)
}
