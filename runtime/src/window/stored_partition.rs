//! One partition of a window in blocks, which cursors read a column at a time.

use firesteel_types::{Batch, Column, Datum, Result};

use super::frames::{KeyChanges, Rows, keys_of_peers};
use super::{WindowPass, check_row_count};
use crate::cache::{Kept, Shelf};

/// Besides the block that it is in, a cursor keeps this many, for frames that it goes to and fro in.
const EARLIER_BLOCKS: usize = 3;

/// Its columns are those of the window's rows, and then a flag for the rows that start a new tie.
pub(super) struct StoredPartition {
    blocks: Vec<Block>,
    peers: KeyChanges,
    shelf: Shelf,
}

struct Block {
    rows: Rows,
    columns: Vec<Kept>,
}

impl StoredPartition {
    pub fn on_disk(pass: &WindowPass<'_>) -> Self {
        let shelf = Shelf::new(&pass.space.memory, &pass.space.file);
        Self { blocks: Vec::new(), peers: KeyChanges::new(keys_of_peers(pass.window)), shelf }
    }

    /// `rows` are counted already.
    pub fn in_memory(pass: &WindowPass<'_>, rows: &Batch) -> Self {
        let mut partition = Self::on_disk(pass);
        let columns = partition.with_flags(pass, rows).into_iter();
        let keep =
            |column| Kept::Memory { column, _reservation: pass.space.memory.reserve_nothing() };
        let block = Block { rows: 0..rows.rows as u32, columns: columns.map(keep).collect() };
        partition.blocks.push(block);
        partition
    }

    pub fn append(&mut self, pass: &WindowPass<'_>, batch: &Batch) -> Result<()> {
        let start = self.rows().end;
        check_row_count(start as usize + batch.rows)?;
        let columns = self.with_flags(pass, batch);
        let columns =
            columns.iter().map(|column| self.shelf.spill(column)).collect::<Result<_>>()?;
        self.blocks.push(Block { rows: start..start + batch.rows as u32, columns });
        Ok(())
    }

    fn with_flags(&mut self, pass: &WindowPass<'_>, batch: &Batch) -> Vec<Column> {
        let flags = Vec::from_iter(self.peers.find(batch, pass.layout).into_iter().map(i8::from));
        batch.columns.iter().cloned().chain([flags.into()]).collect()
    }

    pub fn rows(&self) -> Rows {
        0..self.blocks.last().map_or(0, |block| block.rows.end)
    }

    /// The rows of each block, and their columns without the flags.
    pub fn batches(&self) -> impl Iterator<Item = Result<(Rows, Batch)>> {
        self.blocks.iter().map(|Block { rows, columns }| {
            let columns = columns[..columns.len() - 1].iter().map(Kept::load);
            Ok((rows.clone(), Batch { columns: columns.collect::<Result<_>>()?, rows: rows.len() }))
        })
    }

    pub fn cursor(&self, column: usize) -> Cursor<'_> {
        let current = (0..0, Vec::<i8>::new().into());
        Cursor { blocks: &self.blocks, column, current, earlier: Vec::new() }
    }

    /// It is true for a row that does not tie with the one before it.
    pub fn cursor_of_flags(&self) -> Cursor<'_> {
        self.cursor(self.blocks[0].columns.len() - 1)
    }
}

/// Reads one column. It is quick for rows near those that it has read last.
pub(super) struct Cursor<'a> {
    blocks: &'a [Block],
    column: usize,
    current: (Rows, Column),
    /// The latest comes last.
    earlier: Vec<(Rows, Column)>,
}

impl Cursor<'_> {
    #[inline]
    pub fn get(&mut self, row: u32) -> Result<Datum<'_>> {
        if !self.current.0.contains(&row) {
            self.move_to(row)?;
        }
        let (rows, values) = &self.current;
        Ok(values.get((row - rows.start) as usize))
    }

    #[cold]
    fn move_to(&mut self, row: u32) -> Result<()> {
        let next = match self.earlier.iter().position(|(rows, _)| rows.contains(&row)) {
            Some(known) => self.earlier.remove(known),
            None => {
                let block = &self.blocks[self.blocks.partition_point(|it| it.rows.end <= row)];
                (block.rows.clone(), block.columns[self.column].load()?)
            }
        };
        if self.earlier.len() == EARLIER_BLOCKS {
            self.earlier.remove(0);
        }
        self.earlier.push(std::mem::replace(&mut self.current, next));
        Ok(())
    }
}
