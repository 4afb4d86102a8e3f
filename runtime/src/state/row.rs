//! Reading and writing one row through its address.
#![allow(unsafe_code)]

use std::{ptr, slice};

use firesteel_types::{Column, Datum, Native, Result, match_repr};

use super::{RowField, RowLayout, transpose};
use crate::hash;

/// The address of a row. Whoever makes one with [`Row::at`] answers for how it is used.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub(super) struct Row(*mut u8);

// SAFETY: By the contract of `Row::at`, no thread writes a row while another uses it.
unsafe impl Send for Row {}
// SAFETY: As for `Send`.
unsafe impl Sync for Row {}

impl Row {
    /// A placeholder, to be overwritten before it is used.
    pub const NONE: Row = Row(ptr::null_mut());

    /// # Safety
    /// While the result or a value read from it is in use, `address` is a row in a live page and
    /// its strings are alive. It is used only with offsets of that row's layout, no field is read
    /// before it is written, and no thread writes it while another uses it.
    #[inline]
    pub unsafe fn at(address: *mut u8) -> Self {
        Self(address)
    }

    pub fn address(self) -> *mut u8 {
        self.0
    }

    #[inline]
    pub fn read<T: Copy>(self, offset: usize) -> T {
        // SAFETY: By the contract of `at`, this is a written field of a live row.
        unsafe { self.0.add(offset).cast::<T>().read_unaligned() }
    }

    #[inline]
    pub fn write<T: Copy>(self, offset: usize, value: T) {
        // SAFETY: By the contract of `at`, this is a field of a live row that no other thread uses.
        unsafe { self.0.add(offset).cast::<T>().write_unaligned(value) }
    }

    #[inline]
    pub fn bytes<'a>(self, offset: usize) -> &'a [u8] {
        match self.read::<usize>(offset + 8) {
            0 => &[],
            // SAFETY: By the contract of `at`, the row's strings are alive.
            length => unsafe { slice::from_raw_parts(self.read(offset), length) },
        }
    }

    /// Points the field at `bytes`, which must live as long as the row.
    #[inline]
    pub fn point_to(self, offset: usize, bytes: *const [u8]) {
        self.write(offset, bytes.cast::<u8>());
        self.write(offset + 8, bytes.len());
    }

    #[inline]
    pub fn is_null(self, field: &RowField) -> bool {
        field.valid_offset.is_some_and(|offset| self.read::<u8>(offset) == 0)
    }

    #[inline]
    pub fn set_valid(self, field: &RowField, valid: bool) {
        if let Some(offset) = field.valid_offset {
            self.write(offset, u8::from(valid));
        }
    }

    #[inline]
    pub fn get<'a>(self, field: &RowField) -> Datum<'a> {
        if self.is_null(field) {
            return Datum::Null;
        }
        match_repr!(field.repr,
            T => self.read::<T>(field.offset).datum(),
            _ => Datum::Bytes(self.bytes(field.offset)))
    }

    /// Bytes are not copied, and must live as long as the row.
    #[inline]
    pub fn set(self, field: &RowField, value: Datum<'_>) {
        self.set_valid(field, !value.is_null());
        match_repr!(field.repr,
            T => self.write(field.offset, T::from_datum(value)),
            _ => self.point_to(field.offset, value.as_bytes()));
    }

    #[inline]
    pub fn hash(self, layout: &RowLayout) -> u64 {
        match layout.hash_offset {
            Some(offset) => self.read(offset),
            None => {
                layout.key_fields().fold(hash::SEED, |hash, key| hash::mix(hash, self.get(key)))
            }
        }
    }

    /// Overwrites this row with another of the same layout.
    #[inline]
    pub fn copy_from(self, source: Row, width: usize) {
        // Two overlapping moves cover a short row without a call.
        fn copy_ends<T: Copy>(to: Row, from: Row, width: usize) {
            let last = width - size_of::<T>();
            to.write::<T>(0, from.read(0));
            to.write::<T>(last, from.read(last));
        }
        match width {
            4..=8 => copy_ends::<std::mem::MaybeUninit<u32>>(self, source, width),
            9..=16 => copy_ends::<std::mem::MaybeUninit<u64>>(self, source, width),
            17..=32 => copy_ends::<std::mem::MaybeUninit<u128>>(self, source, width),
            // SAFETY: By the contract of `at`, both are live rows of `width` bytes.
            _ => unsafe { ptr::copy(source.0, self.0, width) },
        }
    }
}

/// Finished rows that lie one after another.
#[derive(Clone, Copy, Debug)]
pub struct RowSlice<'a> {
    layout: &'a RowLayout,
    first: Row,
    len: usize,
}

impl<'a> RowSlice<'a> {
    /// # Safety
    /// For `'a`, `len` rows of `layout` from `first` on meet the contract of [`Row::at`].
    pub(super) unsafe fn new(layout: &'a RowLayout, first: *mut u8, len: usize) -> Self {
        Self { layout, first: Row(first), len }
    }

    pub fn layout(self) -> &'a RowLayout {
        self.layout
    }

    pub fn address(self) -> *const u8 {
        self.first.0
    }

    pub fn len(self) -> usize {
        self.len
    }

    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    #[inline]
    pub(super) fn row(self, index: usize) -> Row {
        assert!(index < self.len);
        Row(self.first.0.wrapping_add(index * self.layout.width))
    }

    pub(super) fn iter(self) -> impl ExactSizeIterator<Item = Row> + Clone + use<> {
        let (first, width) = (self.first, self.layout.width);
        (0..self.len).map(move |index| Row(first.0.wrapping_add(index * width)))
    }

    pub(crate) fn slice(self, start: usize, len: usize) -> Self {
        assert!(start + len <= self.len);
        Self { first: Row(self.first.0.wrapping_add(start * self.layout.width)), len, ..self }
    }

    /// All fields of all the rows of `slices`, which have one layout.
    pub(crate) fn columns_of(slices: &[Self]) -> Result<Vec<Column>> {
        let Some(layout) = slices.first().map(|slice| slice.layout) else { return Ok(vec![]) };
        assert!(slices.iter().all(|slice| ptr::eq(slice.layout, layout)));
        let rows: Vec<Row> = slices.iter().flat_map(|slice| slice.iter()).collect();
        layout.fields.iter().map(|field| transpose::gather(field, rows.iter().copied())).collect()
    }

    /// One field of the chosen rows, or of all.
    pub(crate) fn column(self, field: usize, chosen: Option<&[u32]>) -> Result<Column> {
        let field = &self.layout.fields[field];
        match chosen {
            Some(chosen) => {
                transpose::gather(field, chosen.iter().map(|at| self.row(*at as usize)))
            }
            None => transpose::gather(field, self.iter()),
        }
    }
}
