//! The distinct values of one leaf in one row group.

use std::hash::BuildHasher;
use std::sync::Arc;

use firesteel_types::{ByteStrings, Codes, Column, ShortString, Values, prefetch};
use rustc_hash::FxBuildHasher;

use super::plain::{Form, write_string};

const NO_CODE: u16 = u16::MAX;
/// It takes no more values once it has so many bytes.
const FULL_BYTES: usize = 1 << 20;
/// At least so many slots for each entry, so that few lookups meet another entry first.
const SPARSENESS: usize = 4;
/// Integers within a range of this size find their codes in an array.
const WIDEST_WINDOW: u128 = 1 << 17;
/// Values are looked up this many at a time, so that they wait for memory together.
const BLOCK: usize = 64;
/// With fewer entries, all of it stays in the cache.
const LEAST_PREFETCHED_ENTRIES: usize = 1024;

pub struct Dictionary {
    form: Form,
    /// The entries as their page has them, and where each ends after a 0.
    plain: Vec<u8>,
    limits: Vec<usize>,
    /// For each entry: its bits, or those of a short string, or the hash of a long one.
    keys: Vec<u128>,
    /// Codes by the hash of their keys. Its length is a power of two.
    slots: Vec<u16>,
    /// The least of some integers, and from there on the code of each. They need no slots.
    window: (i64, Vec<u16>),
    /// The dictionary that the latest strings came with, and our code for each of its entries.
    handed: Option<(Arc<ByteStrings>, Vec<u16>)>,
}

impl Dictionary {
    pub fn new(form: Form) -> Self {
        let (limits, slots) = (vec![0], vec![NO_CODE; 256]);
        Self {
            form,
            plain: Vec::new(),
            limits,
            keys: Vec::new(),
            slots,
            window: (0, Vec::new()),
            handed: None,
        }
    }

    pub fn len(&self) -> usize {
        self.keys.len()
    }

    pub fn has_room_for(&self, values: usize) -> bool {
        self.len() + values < usize::from(NO_CODE) && self.plain.len() < FULL_BYTES
    }

    pub fn plain(&self) -> &[u8] {
        &self.plain
    }

    #[inline]
    pub fn entry(&self, code: usize) -> &[u8] {
        &self.plain[self.limits[code]..self.limits[code + 1]]
    }

    /// Appends the codes of `values`, for which it has room.
    pub fn encode(&mut self, values: &Values, codes: &mut Vec<u16>) {
        if self.keys.is_empty() && matches!(values, Values::I32(_) | Values::I64(_)) {
            self.choose_window(values);
        }
        let has_window = !self.window.1.is_empty();
        match values {
            Values::I32(ints) if has_window => self.encode_in_window(ints, codes),
            Values::I64(ints) if has_window => self.encode_in_window(ints, codes),
            Values::I32(ints) => self.encode_numbers(ints, |int| int as u128, codes),
            Values::I64(ints) => self.encode_numbers(ints, |int| int as u128, codes),
            Values::I128(ints) => self.encode_numbers(ints, i128::cast_unsigned, codes),
            Values::F32(floats) => self.encode_numbers(floats, |it| it.to_bits().into(), codes),
            Values::F64(floats) => self.encode_numbers(floats, |it| it.to_bits().into(), codes),
            strings => self.encode_strings(strings.packed(), codes),
        }
    }

    /// Around the first values, with a margin for those to come.
    fn choose_window(&mut self, ints: &Values) {
        let widest = WIDEST_WINDOW.min(32 * ints.len() as u128);
        if let Some(range) =
            Column::from(ints.clone()).int_range().filter(|it| it.count() <= widest)
        {
            let (count, margin) = (range.count() as usize, range.count() as usize / 16 + 64);
            let least = (range.min as i64).wrapping_sub(margin as i64);
            self.window = (least, vec![NO_CODE; count + 2 * margin]);
        }
    }

    fn encode_in_window<T: Copy + Into<i64>>(&mut self, ints: &[T], codes: &mut Vec<u16>) {
        let (least, mut window) = std::mem::take(&mut self.window);
        codes.extend(ints.iter().map(|int| {
            let int: i64 = (*int).into();
            let Some(code) = window.get_mut(int.wrapping_sub(least) as usize) else {
                return self.code_of_number::<T>(int as u128);
            };
            if *code == NO_CODE {
                self.plain.extend_from_slice(&int.to_le_bytes()[..size_of::<T>()]);
                *code = self.register(int as u128);
            }
            *code
        }));
        self.window = (least, window);
    }

    fn encode_numbers<T: Copy>(
        &mut self,
        numbers: &[T],
        bits: impl Fn(T) -> u128,
        codes: &mut Vec<u16>,
    ) {
        for block in numbers.chunks(BLOCK) {
            self.prefetch(block.iter().map(|number| bits(*number)), false);
            codes.extend(block.iter().map(|number| self.code_of_number::<T>(bits(*number))));
        }
    }

    #[inline(always)]
    fn code_of_number<T>(&mut self, key: u128) -> u16 {
        self.find(key, |_| true).unwrap_or_else(|slot| {
            match size_of::<T>() {
                16 => self.plain.extend_from_slice(&key.to_be_bytes()[16 - self.form.width()..]),
                width => self.plain.extend_from_slice(&key.to_le_bytes()[..width]),
            }
            self.register_in(slot, key)
        })
    }

    fn encode_strings(&mut self, strings: &ByteStrings, codes: &mut Vec<u16>) {
        let known = self.handed.take();
        let handed = strings.codes().and_then(|Codes { positions, entries }| {
            let own_codes = match known {
                Some((known, own_codes)) if Arc::ptr_eq(&known, entries) => own_codes,
                _ if entries.len() <= 64 * strings.len() => vec![NO_CODE; entries.len()],
                _ => return None,
            };
            Some((positions, entries, own_codes))
        });
        let Some((positions, entries, mut own_codes)) = handed else {
            let keys =
                Vec::from_iter(strings.with_rests().map(|(rest, length)| key_of(rest, length)));
            for (first, block) in (0..).step_by(BLOCK).zip(keys.chunks(BLOCK)) {
                self.prefetch(block.iter().copied(), block.iter().any(|key| is_hash(*key)));
                let rows = (first..).zip(block);
                codes.extend(rows.map(|(row, key)| self.code_of_string(*key, || strings.get(row))));
            }
            return;
        };
        codes.extend(positions.iter().map(|position| {
            let code = &mut own_codes[*position as usize];
            if *code == NO_CODE {
                let entry = entries.get(*position as usize);
                *code = self.code_of_string(key_of(entry, entry.len()), || entry);
            }
            *code
        }));
        self.handed = Some((Arc::clone(entries), own_codes));
    }

    #[inline(always)]
    fn code_of_string<'s>(&mut self, key: u128, string: impl Fn() -> &'s [u8]) -> u16 {
        let found = self.find(key, |code| !is_hash(key) || self.entry(code)[4..] == *string());
        found.unwrap_or_else(|slot| {
            write_string(string(), &mut self.plain);
            self.register_in(slot, key)
        })
    }

    /// Starts to load what the lookups of up to a block of `keys` will read, one link at a time.
    #[inline(always)]
    fn prefetch(&self, keys: impl Iterator<Item = u128>, with_entries: bool) {
        if self.len() < LEAST_PREFETCHED_ENTRIES {
            return;
        }
        let mut links = [0; BLOCK];
        for (link, key) in links.iter_mut().zip(keys) {
            *link = hash(key) & (self.slots.len() - 1);
            prefetch(self.slots.as_ptr().wrapping_add(*link).cast());
        }
        for link in &mut links {
            *link = usize::from(self.slots[*link]).min(self.len());
            prefetch(self.keys.as_ptr().wrapping_add(*link).cast());
        }
        if with_entries {
            links.iter().for_each(|code| {
                prefetch(self.plain.as_ptr().wrapping_add(self.limits[*code] + 4))
            });
        }
    }

    /// The code of an entry with `key` that is `the_one`, or else a free slot for it.
    #[inline(always)]
    fn find(&self, key: u128, is_the_one: impl Fn(usize) -> bool) -> Result<u16, usize> {
        let mut slot = hash(key);
        loop {
            slot &= self.slots.len() - 1;
            let code = self.slots[slot];
            match self.keys.get(usize::from(code)) {
                Some(known) if *known == key && is_the_one(code.into()) => return Ok(code),
                Some(_) => slot += 1,
                None => return Err(slot),
            }
        }
    }

    /// Gives a code to the entry that has just been written.
    #[inline]
    fn register(&mut self, key: u128) -> u16 {
        self.keys.push(key);
        self.limits.push(self.plain.len());
        self.len() as u16 - 1
    }

    fn register_in(&mut self, slot: usize, key: u128) -> u16 {
        let code = self.register(key);
        self.slots[slot] = code;
        if SPARSENESS * self.len() > self.slots.len() {
            self.slots = vec![NO_CODE; (2 * SPARSENESS * self.len()).next_power_of_two()];
            let mask = self.slots.len() - 1;
            for (code, key) in (0..).zip(&self.keys) {
                let mut slot = hash(*key);
                while self.slots[slot & mask] != NO_CODE {
                    slot += 1;
                }
                self.slots[slot & mask] = code;
            }
        }
        code
    }
}

/// Of the string that has the first `length` bytes of `rest`.
#[inline(always)]
fn key_of(rest: &[u8], length: usize) -> u128 {
    match ShortString::at_start(rest, length) {
        Some(ShortString(bits)) => bits,
        None => FxBuildHasher.hash_one(&rest[..length]).into(),
    }
}

#[inline(always)]
fn is_hash(key_of_string: u128) -> bool {
    key_of_string >> 120 == 0
}

#[inline(always)]
fn hash(key: u128) -> usize {
    let product = u128::from(key as u64 ^ 0x243f_6a88_85a3_08d3)
        * u128::from((key >> 64) as u64 ^ 0x9e37_79b9_7f4a_7c15);
    ((product as u64 ^ (product >> 64) as u64) >> 40) as usize
}
