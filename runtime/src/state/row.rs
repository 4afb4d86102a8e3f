//! Reading and writing one row through its address.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::{ptr, slice};

use firesteel_types::{Batch, Column, Datum, Native, Result, ShortString, match_repr, prefetch};

use super::layout::{Offset, Text};
use super::{Heap, RowField, RowLayout, transpose};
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
    /// its strings are alive. It is used only with that row's layout and the [`Offset`]s that this
    /// gives, no field is read before it is written, and no thread writes it while another uses it.
    #[inline]
    pub unsafe fn at(address: *mut u8) -> Self {
        Self(address)
    }

    pub fn address(self) -> *mut u8 {
        self.0
    }

    /// # Safety
    /// The row has a `T` that has been written, `offset` bytes from its start.
    #[inline]
    pub unsafe fn read_at<T: Copy>(self, offset: usize) -> T {
        // SAFETY: The row is alive by the contract of `at`, and the caller answers for the offset.
        unsafe { self.0.add(offset).cast::<T>().read_unaligned() }
    }

    /// # Safety
    /// The row has room for a `T`, `offset` bytes from its start.
    #[inline]
    pub unsafe fn write_at<T: Copy>(self, offset: usize, value: T) {
        // SAFETY: No other thread uses the row by the contract of `at`, and the caller answers for
        // the offset.
        unsafe { self.0.add(offset).cast::<T>().write_unaligned(value) }
    }

    #[inline]
    pub fn read<T: Copy>(self, offset: Offset<T>) -> T {
        // SAFETY: The layout has a `T` there, which is written by the contract of `at`.
        unsafe { self.read_at(offset.bytes()) }
    }

    #[inline]
    pub fn write<T: Copy>(self, offset: Offset<T>, value: T) {
        // SAFETY: The layout has a `T` there.
        unsafe { self.write_at(offset.bytes(), value) }
    }

    #[inline]
    pub fn text_bits(self, text: Offset<Text>) -> u128 {
        // SAFETY: A string takes two words.
        u128::from_le(unsafe { self.read_at(text.bytes()) })
    }

    /// False for the zeros that a new group has in place of a string.
    #[inline]
    pub fn has_bytes(self, text: Offset<Text>) -> bool {
        self.text_bits(text) >> 64 != 0
    }

    /// Bytes that start with the string, and its length. A short one is followed by the rest of its
    /// field, and lasts only while the field is unchanged.
    #[inline]
    pub fn bytes_with_rest<'a>(self, text: Offset<Text>) -> (&'a [u8], usize) {
        let [address, length] = ShortString(self.text_bits(text)).words();
        // SAFETY: The field is a short string, zeros, or the address and length of a string that is
        // alive by the contract of `at`.
        unsafe {
            match length as i64 {
                1.. => {
                    let start = ptr::with_exposed_provenance(address as usize);
                    (slice::from_raw_parts(start, length as usize), length as usize)
                }
                _ => (
                    slice::from_raw_parts(self.0.add(text.bytes()), 16),
                    (length >> 56) as usize & ShortString::LONGEST,
                ),
            }
        }
    }

    #[inline]
    pub fn bytes<'a>(self, text: Offset<Text>) -> &'a [u8] {
        let (bytes, length) = self.bytes_with_rest(text);
        &bytes[..length]
    }

    /// The length of the strings in `texts` together.
    #[inline]
    pub fn length_of(self, texts: &[Offset<Text>]) -> usize {
        texts.iter().map(|text| self.bytes_with_rest(*text).1).sum()
    }

    /// Starts to load the string into the cache.
    #[inline]
    pub fn prefetch(self, text: Offset<Text>) {
        let (bytes, length) = self.bytes_with_rest(text);
        prefetch(bytes.as_ptr());
        prefetch(bytes.as_ptr().wrapping_add(length.min(128)));
    }

    #[inline]
    pub fn set_short(self, text: Offset<Text>, string: ShortString) {
        // SAFETY: A string takes two words.
        unsafe { self.write_at(text.bytes(), string.0.to_le()) }
    }

    /// Points the field at `bytes`, which are not short and must live as long as the row.
    #[inline]
    pub fn point_to(self, text: Offset<Text>, bytes: *const [u8]) {
        let bits = bytes.expose_provenance() as u128 | (bytes.len() as u128) << 64;
        // SAFETY: A string takes two words.
        unsafe { self.write_at(text.bytes(), bits.to_le()) }
    }

    /// Sets the field to a copy of `bytes`, which is in `heap` unless they are short.
    #[inline]
    pub fn keep(self, text: Offset<Text>, bytes: &[u8], heap: &mut Heap) -> Result<()> {
        match ShortString::new(bytes) {
            Some(short) => self.set_short(text, short),
            None => self.point_to(text, heap.keep(bytes)?),
        }
        Ok(())
    }

    #[inline]
    pub fn is_null(self, field: &RowField) -> bool {
        field.validity().is_some_and(|validity| self.read(validity) == 0)
    }

    #[inline]
    pub fn set_valid(self, field: &RowField, valid: bool) {
        if let Some(validity) = field.validity() {
            self.write(validity, i8::from(valid));
        }
    }

    #[inline]
    pub fn get<'a>(self, field: &RowField) -> Datum<'a> {
        if self.is_null(field) {
            return Datum::Null;
        }
        match_repr!(field.repr,
            T => self.read(field.number::<T>()).datum(),
            _ => Datum::Bytes(self.bytes(field.text())))
    }

    /// Bytes that are not short are not copied, and must live as long as the row.
    #[inline]
    pub fn set(self, field: &RowField, value: Datum<'_>) {
        self.set_valid(field, !value.is_null());
        match_repr!(field.repr,
        T => self.write(field.number(), T::from_datum(value)),
        _ => match ShortString::new(value.as_bytes()) {
            Some(short) => self.set_short(field.text(), short),
            None => self.point_to(field.text(), value.as_bytes()),
        });
    }

    #[inline]
    pub fn hash(self, layout: &RowLayout) -> u64 {
        match layout.stored_hash() {
            Some(stored) => self.read(stored),
            None => {
                layout.key_fields().fold(hash::SEED, |hash, key| hash::mix(hash, self.get(key)))
            }
        }
    }

    /// Overwrites this row with `source`. Both have `layout`.
    #[inline]
    pub fn copy_from(self, source: Row, layout: &RowLayout) {
        /// Two overlapping moves cover a short row without a call.
        ///
        /// # Safety
        /// Both rows have `width` bytes, which are at least those of a `T`.
        unsafe fn copy_ends<T: Copy>(to: Row, from: Row, width: usize) {
            for offset in [0, width - size_of::<T>()] {
                // SAFETY: A `T` fits at both offsets, and this one may be uninitialized.
                unsafe { to.write_at(offset, from.read_at::<MaybeUninit<T>>(offset)) }
            }
        }
        // SAFETY: By the contract of `at`, both are live rows of the layout's width.
        unsafe {
            match layout.width {
                width @ 4..=8 => copy_ends::<u32>(self, source, width),
                width @ 9..=16 => copy_ends::<u64>(self, source, width),
                width @ 17..=32 => copy_ends::<u128>(self, source, width),
                width @ 33..=64 => copy_ends::<[u128; 2]>(self, source, width),
                width @ 65..=128 => copy_ends::<[u128; 4]>(self, source, width),
                width => ptr::copy(source.0, self.0, width),
            }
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

    /// Starts to load the rows' strings, which after a shuffle lie all over memory.
    pub(crate) fn prefetch_strings(self) {
        for field in self.layout.string_fields() {
            let text = field.text();
            self.iter().for_each(|row| row.prefetch(text));
        }
    }

    /// The rows of `slices`, in portions that end once they have `most_rows` or strings of `most_bytes`.
    pub(crate) fn portions(
        slices: impl IntoIterator<Item = Self>,
        most_rows: usize,
        most_bytes: usize,
    ) -> Vec<Vec<Self>> {
        let mut slices = slices.into_iter().peekable();
        let strings = slices.peek().into_iter().flat_map(|first| first.layout.string_fields());
        let strings = Vec::from_iter(strings.map(RowField::text));
        let (mut portions, mut portion) = (Vec::new(), Vec::new());
        let (mut rows, mut bytes) = (0, 0);
        for mut slice in slices {
            while !slice.is_empty() {
                let mut taken = slice.len().min(most_rows - rows);
                if !strings.is_empty() {
                    let fills = |row: Row| {
                        bytes += row.length_of(&strings);
                        bytes >= most_bytes
                    };
                    taken = slice.iter().take(taken).position(fills).map_or(taken, |last| last + 1);
                }
                portion.push(slice.slice(0, taken));
                slice = slice.slice(taken, slice.len() - taken);
                rows += taken;
                if rows == most_rows || bytes >= most_bytes.max(1) {
                    portions.push(std::mem::take(&mut portion));
                    (rows, bytes) = (0, 0);
                }
            }
        }
        portions.extend((rows > 0).then_some(portion));
        portions
    }

    pub(crate) fn batch_of(slices: &[Self]) -> Result<Batch> {
        let rows = slices.iter().map(|slice| slice.len).sum();
        Ok(Batch { columns: Self::columns_of(slices)?, rows })
    }

    /// All fields of all the rows of `slices`, which have one layout.
    fn columns_of(slices: &[Self]) -> Result<Vec<Column>> {
        let Some(layout) = slices.first().map(|slice| slice.layout) else { return Ok(vec![]) };
        assert!(slices.iter().all(|slice| ptr::eq(slice.layout, layout)));
        if let [only] = slices {
            return (0..layout.fields.len()).map(|field| only.column(field, None)).collect();
        }
        let mut rows = Vec::with_capacity(slices.iter().map(|slice| slice.len).sum());
        slices.iter().for_each(|slice| rows.extend(slice.iter()));
        layout.fields.iter().map(|field| transpose::gather(field, rows.iter().copied())).collect()
    }

    /// One field of the chosen rows, or of all.
    pub(crate) fn column(self, field: usize, chosen: Option<&[u32]>) -> Result<Column> {
        self.column_if(field, chosen, &|_| Ok(()))
    }

    /// As `column`. `check` gets the length of all its strings before they are copied.
    pub(crate) fn column_if(
        self,
        field: usize,
        chosen: Option<&[u32]>,
        check: &dyn Fn(usize) -> Result<()>,
    ) -> Result<Column> {
        let field = &self.layout.fields[field];
        match chosen {
            Some(chosen) => {
                transpose::gather_if(field, chosen.iter().map(|at| self.row(*at as usize)), check)
            }
            None => transpose::gather_if(field, self.iter(), check),
        }
    }
}
