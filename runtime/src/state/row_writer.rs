//! Rows in pages, by partition: while they are written, and once they are sealed.
#![allow(unsafe_code)]

use std::ptr;
use std::sync::Arc;

use firesteel_types::{Column, Result, prefetch};

use super::row::Row;
use super::{RowField, RowLayout, RowSlice, transpose};
use crate::hash::{hash_columns, leading_to, partition_of, scrambled};
use crate::memory::{MemoryPool, Page};

/// Pages grow from the first size to the last, so that many small partitions waste little.
const FIRST_PAGE: usize = 1 << 10;
const LARGEST_PAGE: usize = 128 << 10;
/// Pages double up to this size. Then each is about a quarter of those before it together.
const MEDIUM_PAGE: usize = 16 << 10;

/// A processor loads ahead for only a few streams of writes. With more partitions, a cursor gets
/// about this many bytes at a time, and the next so many are asked for meanwhile.
const MOST_STREAMS: usize = 8;
const STEP_BYTES: usize = 512;
const CACHE_LINE: usize = 64;

fn next_page_size(pages: &[Page]) -> usize {
    let Some(last) = pages.last() else { return FIRST_PAGE };
    let recent: usize = pages.iter().rev().take(8).map(Page::size).sum();
    (2 * last.size()).min(MEDIUM_PAGE).max(recent / 4).min(LARGEST_PAGE)
}

/// The strings that rows point to.
#[derive(Debug)]
pub(crate) struct Heap {
    pool: Arc<MemoryPool>,
    pages: Vec<Page>,
    used_of_last: usize,
}

impl Heap {
    /// A copy that lives as long as the heap.
    #[inline]
    pub(super) fn keep(&mut self, bytes: &[u8]) -> Result<*const [u8]> {
        let page = match self.pages.last() {
            Some(page) if bytes.len() <= page.size() - self.used_of_last => page,
            _ => self.add_page(bytes.len())?,
        };
        let copy = page.start().wrapping_add(self.used_of_last);
        // SAFETY: The page has room for the bytes, and nothing points to that room yet.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), copy, bytes.len()) };
        self.used_of_last += bytes.len();
        Ok(ptr::slice_from_raw_parts(copy, bytes.len()))
    }

    #[cold]
    fn add_page(&mut self, at_least: usize) -> Result<&Page> {
        let page = Page::new(&self.pool, next_page_size(&self.pages).max(at_least))?;
        self.used_of_last = 0;
        Ok(self.pages.push_mut(page))
    }
}

/// Some free rows of a partition's last page. Compiled code takes a row by moving `next`, and fills
/// in every field before it returns.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Cursor {
    pub next: *mut u8,
    pub end: *mut u8,
}

/// One task's rows for one buffer.
#[derive(Debug)]
pub struct RowWriter {
    layout: Arc<RowLayout>,
    cursors: Vec<Cursor>,
    pages: Vec<Vec<Page>>,
    pub(super) heap: Heap,
}

impl RowWriter {
    pub(crate) fn new(layout: &Arc<RowLayout>, partitions: usize, pool: &Arc<MemoryPool>) -> Self {
        Self {
            layout: Arc::clone(layout),
            cursors: vec![Cursor { next: ptr::null_mut(), end: ptr::null_mut() }; partitions],
            pages: (0..partitions).map(|_| Vec::new()).collect(),
            heap: Heap { pool: Arc::clone(pool), pages: Vec::new(), used_of_last: 0 },
        }
    }

    /// One partition with copies of `rows`, whose strings stay where they are.
    pub(super) fn of_rows(
        layout: &Arc<RowLayout>,
        rows: impl Iterator<Item = Row>,
        pool: &Arc<MemoryPool>,
    ) -> Result<Self> {
        let mut writer = Self::new(layout, 1, pool);
        if let (count @ 1.., _) = rows.size_hint() {
            writer.add_page_for(0, count)?;
        }
        for row in rows {
            writer.new_row(0)?.copy_from(row, layout);
        }
        Ok(writer)
    }

    /// Copies the strings of the `chosen` fields to this writer's own heap.
    pub(super) fn adopt_strings(&mut self, chosen: impl Fn(&RowField) -> bool) -> Result<()> {
        let rows: Vec<_> = self.rows().collect();
        for field in self.layout.string_fields().filter(|field| chosen(field)) {
            for row in &rows {
                row.keep(field.text(), row.bytes(field.text()), &mut self.heap)?;
            }
        }
        Ok(())
    }

    /// Adds copies of `rows`, which have this layout, and of the strings of the `chosen` fields. Rows
    /// of one partition of a shuffle spread over all partitions here, by their keys.
    pub(crate) fn copy_in(
        &mut self,
        rows: RowSlice<'_>,
        chosen: impl Fn(&RowField) -> bool,
    ) -> Result<()> {
        let layout = rows.layout();
        assert!(ptr::eq(layout, &*self.layout));
        for row in rows.iter() {
            let hash = if self.partitions() > 1 { scrambled(row.hash(layout)) } else { 0 };
            let copy = self.new_row(hash)?;
            copy.copy_from(row, layout);
            for field in layout.string_fields().filter(|field| chosen(field)) {
                copy.keep(field.text(), row.bytes(field.text()), &mut self.heap)?;
            }
        }
        Ok(())
    }

    /// Moves all rows to another writer. The cursors stay where they are, so compiled code can go on.
    pub(crate) fn take(&mut self) -> Self {
        let mut taken = Self::new(&self.layout, self.partitions(), self.pool());
        taken.cursors.swap_with_slice(&mut self.cursors);
        std::mem::swap(&mut taken.pages, &mut self.pages);
        std::mem::swap(&mut taken.heap, &mut self.heap);
        taken
    }

    pub fn layout(&self) -> &Arc<RowLayout> {
        &self.layout
    }

    pub fn partitions(&self) -> usize {
        self.cursors.len()
    }

    /// One for each partition; they do not move.
    pub fn cursors(&mut self) -> *mut Cursor {
        self.cursors.as_mut_ptr()
    }

    /// Gives more rows to a partition whose cursor is at its end.
    #[cold]
    pub fn extend_cursor(&mut self, partition: usize) -> Result<()> {
        let width = self.layout.width;
        let is_new = self.unused_bytes(partition) == 0;
        if is_new {
            self.add_page_for(partition, next_page_size(&self.pages[partition]) / width)?;
        }
        if self.partitions() > MOST_STREAMS {
            let (unused, next) = (self.unused_bytes(partition), self.cursors[partition].next);
            let step = STEP_BYTES.next_multiple_of(width).min(unused);
            self.cursors[partition].end = next.wrapping_add(step);
            let ahead = if is_new { 0 } else { step }..unused.min(2 * step) + CACHE_LINE;
            ahead.step_by(CACHE_LINE).for_each(|offset| prefetch(next.wrapping_add(offset)));
        }
        Ok(())
    }

    /// Of a partition's last page.
    fn unused_bytes(&self, partition: usize) -> usize {
        let next = self.cursors[partition].next.addr();
        self.pages[partition].last().map_or(0, |page| page.start().addr() + page.size() - next)
    }

    /// Gives a partition whose pages are full one for so many `rows`.
    pub(crate) fn add_page_for(&mut self, partition: usize, rows: usize) -> Result<()> {
        assert_eq!(self.unused_bytes(partition), 0);
        let page = Page::new(&self.heap.pool, rows.max(1) * self.layout.width)?;
        let next = page.start();
        self.cursors[partition] = Cursor { next, end: next.wrapping_add(page.size()) };
        self.pages[partition].push(page);
        Ok(())
    }

    /// A copy of `bytes` that lives as long as the rows.
    #[inline]
    pub fn keep(&mut self, bytes: &[u8]) -> Result<*const u8> {
        Ok(self.heap.keep(bytes)?.cast())
    }

    pub(super) fn pool(&self) -> &Arc<MemoryPool> {
        &self.heap.pool
    }

    /// The caller writes every field, or else drops the writer.
    #[inline]
    pub(super) fn new_row(&mut self, hash: u64) -> Result<Row> {
        let partition = partition_of(hash, self.cursors.len());
        if self.cursors[partition].next == self.cursors[partition].end {
            self.extend_cursor(partition)?;
        }
        let cursor = &mut self.cursors[partition];
        // SAFETY: The cursor is on a free row of a page that lives as long as the writer's rows.
        let row = unsafe { Row::at(cursor.next) };
        cursor.next = cursor.next.wrapping_add(self.layout.width);
        Ok(row)
    }

    /// Adds `count` rows, given a column for each field.
    pub(crate) fn append(&mut self, columns: &[Column], count: usize) -> Result<()> {
        assert_eq!(columns.len(), self.layout.fields.len());
        let hashed = self.partitions() > 1 || self.layout.hash_offset.is_some();
        let keys = self.layout.keys.iter().filter(|_| hashed).map(|key| &columns[*key]);
        let route = |task: &i32| leading_to(*task as u32, self.partitions());
        let hashes = match self.layout.is_routed {
            true => columns[0].values.to_ints::<i32>().iter().map(route).collect(),
            false => hash_columns(keys, count),
        };
        let mut rows = vec![Row::NONE; count];
        for (row, hash) in rows.iter_mut().zip(&hashes) {
            *row = self.new_row(*hash)?;
        }
        if let Some(offset) = self.layout.stored_hash() {
            rows.iter().zip(&hashes).for_each(|(row, hash)| row.write(offset, *hash));
        }
        let mut fields = self.layout.fields.iter().zip(columns);
        fields.try_for_each(|(field, column)| {
            transpose::scatter(field, column, &rows, &mut self.heap)
        })
    }

    fn slices(&self, partition: usize) -> impl Iterator<Item = RowSlice<'_>> {
        slices(&self.layout, &self.pages[partition], self.unused_bytes(partition))
    }

    pub(super) fn all_slices(&self) -> impl Iterator<Item = RowSlice<'_>> {
        (0..self.partitions()).flat_map(|partition| self.slices(partition))
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = Row> {
        self.all_slices().flat_map(RowSlice::iter)
    }

    pub(crate) fn len(&self) -> usize {
        self.all_slices().map(RowSlice::len).sum()
    }

    pub(crate) fn seal(self) -> RowBlock {
        let unused = Vec::from_iter((0..self.partitions()).map(|it| self.unused_bytes(it)));
        let partitions = self.pages.into_iter().zip(unused).collect();
        RowBlock { layout: self.layout, partitions, heap: Arc::new(self.heap) }
    }
}

/// Rows that no longer change, and that tasks share.
#[derive(Debug)]
pub(crate) struct RowBlock {
    layout: Arc<RowLayout>,
    /// The pages, and the bytes that are unused in the last.
    partitions: Vec<(Vec<Page>, usize)>,
    heap: Arc<Heap>,
}

impl RowBlock {
    /// Copies of the `picked` ones of `rows`, whose strings stay where they are.
    pub fn of_picked(
        rows: RowSlice<'_>,
        picked: &[u32],
        layout: &Arc<RowLayout>,
        pool: &Arc<MemoryPool>,
    ) -> Result<Self> {
        assert!(ptr::eq(rows.layout(), &**layout));
        Ok(RowWriter::of_rows(layout, picked.iter().map(|at| rows.row(*at as usize)), pool)?.seal())
    }

    pub fn layout(&self) -> &Arc<RowLayout> {
        &self.layout
    }

    pub fn partitions(&self) -> usize {
        self.partitions.len()
    }

    pub fn heap(&self) -> &Arc<Heap> {
        &self.heap
    }

    pub fn slices(&self, partition: usize) -> impl Iterator<Item = RowSlice<'_>> {
        let (pages, unused) = &self.partitions[partition];
        slices(&self.layout, pages, *unused)
    }

    pub fn all_slices(&self) -> impl Iterator<Item = RowSlice<'_>> {
        (0..self.partitions.len()).flat_map(|partition| self.slices(partition))
    }

    pub fn len(&self) -> usize {
        self.all_slices().map(RowSlice::len).sum()
    }

    /// Each field of all the rows.
    pub fn columns(&self) -> Result<Vec<Column>> {
        let mut rows = Vec::with_capacity(self.len());
        self.all_slices().for_each(|slice| rows.extend(slice.iter()));
        let gather = |field| transpose::gather(field, rows.iter().copied());
        self.layout.fields.iter().map(gather).collect()
    }

    pub fn byte_size(&self) -> usize {
        self.len() * self.layout.width + self.heap.pages.iter().map(Page::size).sum::<usize>()
    }
}

fn slices<'a>(
    layout: &'a RowLayout,
    pages: &'a [Page],
    unused_of_last: usize,
) -> impl Iterator<Item = RowSlice<'a>> {
    pages.iter().enumerate().map(move |(index, page)| {
        let unused = if index + 1 == pages.len() { unused_of_last } else { 0 };
        // SAFETY: Rows before a cursor are written. Their strings are in the heap that goes with
        // the pages, or resident, or in a heap that the query's run keeps alive.
        unsafe { RowSlice::new(layout, page.start(), (page.size() - unused) / layout.width) }
    })
}
