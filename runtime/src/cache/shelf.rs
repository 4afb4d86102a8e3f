//! Where one column of one block is kept: in memory while there is room, and else on disk.

use std::sync::Arc;

use firesteel_types::column_bytes::{ColumnReader, write_column};
use firesteel_types::{Column, Error, Repr, Result};
use parking_lot::{Mutex, RwLock};

use crate::spill_file::{Extent, SpillFile};
use crate::{MemoryPool, Reservation};

/// Cached tables leave this share of the memory limit to queries.
const SHARE_FOR_QUERIES: f64 = 0.4;

pub struct Shelf {
    pub memory: Arc<MemoryPool>,
    file: Arc<SpillFile>,
}

pub enum Kept {
    Memory {
        column: Column,
        _reservation: Reservation,
    },
    /// It is compressed until it is first read, and counts as if it were not.
    Packed {
        header: ColumnHeader,
        contents: Mutex<Contents>,
        _reservation: Reservation,
    },
    Disk(Spilled),
}

pub enum Contents {
    Compressed(Box<[u8]>),
    Expanded(Column),
}

pub struct Spilled {
    file: Arc<SpillFile>,
    extent: RwLock<Extent>,
    header: ColumnHeader,
}

/// What it takes to read a column's bytes.
pub struct ColumnHeader {
    repr: Repr,
    rows: usize,
    has_nulls: bool,
}

impl ColumnHeader {
    fn of(column: &Column) -> Self {
        Self { repr: column.values.repr(), rows: column.len(), has_nulls: column.valid.is_some() }
    }

    fn read(&self, bytes: &[u8]) -> Column {
        ColumnReader::new(bytes).read(self.repr, self.rows, self.has_nulls)
    }
}

impl Shelf {
    pub(crate) fn new(memory: &Arc<MemoryPool>, file: &Arc<SpillFile>) -> Self {
        Self { memory: Arc::clone(memory), file: Arc::clone(file) }
    }

    pub fn spilled_bytes(&self) -> u64 {
        self.file.bytes_written()
    }

    /// Counts `bytes` against the limit, if that leaves enough to queries.
    pub fn reserve(&self, bytes: usize) -> Option<Reservation> {
        let set_aside = self.memory.limit() as f64 * SHARE_FOR_QUERIES;
        let has_room = self.memory.free() as f64 >= bytes as f64 + set_aside;
        has_room.then(|| self.memory.reserve(bytes).ok()).flatten()
    }

    /// The strings of `column` must lie end to end.
    pub fn keep(&self, column: Column) -> Result<Kept> {
        match self.reserve(column.byte_size()) {
            Some(_reservation) => Ok(Kept::Memory { column, _reservation }),
            None => self.write(&column),
        }
    }

    /// Keeps any column on disk.
    pub fn spill(&self, column: &Column) -> Result<Kept> {
        self.write(&Column::concat(std::slice::from_ref(column), column.values.repr())?)
    }

    fn write(&self, column: &Column) -> Result<Kept> {
        let (file, extent) = (Arc::clone(&self.file), write(&self.file, column)?.into());
        Ok(Kept::Disk(Spilled { file, extent, header: ColumnHeader::of(column) }))
    }
}

impl Kept {
    pub fn is_in_memory(&self) -> bool {
        !matches!(self, Self::Disk(_))
    }

    pub fn load(&self) -> Result<Column> {
        match self {
            Self::Memory { column, .. } => Ok(column.clone()),
            Self::Packed { header, contents, .. } => {
                let contents = &mut *contents.lock();
                let column = match contents {
                    Contents::Expanded(column) => return Ok(column.clone()),
                    Contents::Compressed(bytes) => header.read(
                        &lz4_flex::decompress_size_prepended(bytes).map_err(Error::internal)?,
                    ),
                };
                *contents = Contents::Expanded(column.clone());
                Ok(column)
            }
            Self::Disk(Spilled { file, extent, header }) => {
                Ok(header.read(&file.read(&extent.read())?))
            }
        }
    }

    /// The same column, compressed if it is in memory.
    pub fn packed(self) -> Self {
        let Self::Memory { column, _reservation } = self else { return self };
        let bytes = lz4_flex::compress_prepend_size(&bytes_of(&column)).as_slice().into();
        Self::Packed {
            header: ColumnHeader::of(&column),
            contents: Contents::Compressed(bytes).into(),
            _reservation,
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
    file.write(&bytes_of(column))
}

fn bytes_of(column: &Column) -> Vec<u8> {
    let mut bytes = Vec::new();
    write_column(column, column.valid.is_some(), &mut bytes);
    bytes
}
