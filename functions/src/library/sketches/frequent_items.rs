//! A sketch of the most frequent items (Anderson and others, "A High-Performance Algorithm for
//! Identifying Frequent Items in Data Streams").
//!
//! The crate `datasketches` has one too, but with another hash than Java's. The hash decides the
//! order of ties and which counts a purge samples, so that one would not give Spark's answers.

use std::cmp::Reverse;

use datasketches::codec::{BytesReader, BytesWriter};
use firesteel_types::{Datum, Value};

use super::item_type::ItemType;

const LG_LEAST_SIZE: u8 = 3;
/// Enough for the million items that may be tracked.
const LG_MOST_SIZE: u8 = 21;
const SAMPLE_SIZE: usize = 1024;
const VERSION: u8 = 1;
const FAMILY: u8 = 10;
const EMPTY_FLAGS: u8 = 5;

#[derive(Clone)]
struct Entry {
    item: Value,
    hash: i32,
    /// At most the item's true count, and short of it by at most the sketch's `error`.
    count: i64,
}

#[derive(Clone)]
pub(super) struct FrequentItems {
    item_type: ItemType,
    lg_most_size: u8,
    /// A hash table with linear probing, which is at most three quarters full.
    slots: Vec<Option<Box<Entry>>>,
    entry_count: usize,
    entry_bytes: usize,
    /// What purges have taken from each count.
    error: i64,
    total: i64,
    nulls: i64,
}

impl FrequentItems {
    /// A sketch whose counts are exact for up to `most_items` distinct items.
    pub fn new(item_type: ItemType, most_items: i32) -> Self {
        let size = (most_items as usize * 4).div_ceil(3).next_power_of_two();
        Self::of_sizes(item_type, (size.ilog2() as u8).max(LG_LEAST_SIZE), LG_LEAST_SIZE)
    }

    fn of_sizes(item_type: ItemType, lg_most_size: u8, lg_size: u8) -> Self {
        let slots = vec![None; 1 << lg_size];
        let (entry_count, entry_bytes) = (0, 0);
        Self {
            item_type,
            lg_most_size,
            slots,
            entry_count,
            entry_bytes,
            error: 0,
            total: 0,
            nulls: 0,
        }
    }

    pub fn item_type(&self) -> &ItemType {
        &self.item_type
    }

    pub fn heap_size(&self) -> usize {
        size_of_val(&self.slots[..]) + self.entry_bytes
    }

    pub fn add(&mut self, item: Datum<'_>, count: i64) {
        let item = match item {
            Datum::Null => return self.nulls += count,
            Datum::Float(float) if float.is_nan() => f64::NAN.into(),
            other => other,
        };
        self.total += count;
        let key = self.item_type.collation_key(item);
        let hash = self.item_type.hash(item, key.as_deref());
        let is_same = |entry: &Entry| match item {
            _ if entry.hash != hash => false,
            Datum::Float(float) => entry.item == Value::Float(float),
            other if entry.item.datum() == other => true,
            _ => key.is_some() && self.item_type.collation_key(entry.item.datum()) == key,
        };
        let slot = self.probe(hash, is_same);
        if let Some(entry) = &mut self.slots[slot] {
            return entry.count += count;
        }
        self.put(slot, Box::new(Entry { item: item.to_value(), hash, count }));
        if self.entry_count <= self.slots.len() / 4 * 3 {
            return;
        }
        if self.slots.len() < 1 << self.lg_most_size { self.grow() } else { self.purge() }
    }

    /// The first slot for `hash` that is free or has the wanted entry.
    fn probe(&self, hash: i32, is_wanted: impl Fn(&Entry) -> bool) -> usize {
        let mask = self.slots.len() - 1;
        let mut slot = mixed(hash) as usize & mask;
        while self.slots[slot].as_deref().is_some_and(|entry| !is_wanted(entry)) {
            slot = (slot + 1) & mask;
        }
        slot
    }

    fn put(&mut self, slot: usize, entry: Box<Entry>) {
        self.entry_bytes += size_of::<Entry>() + entry.item.datum().as_bytes().len();
        self.entry_count += 1;
        self.slots[slot] = Some(entry);
    }

    /// Empties the table, gives it `size` slots and returns the old ones.
    fn take_slots(&mut self, size: usize) -> Vec<Option<Box<Entry>>> {
        (self.entry_count, self.entry_bytes) = (0, 0);
        std::mem::replace(&mut self.slots, vec![None; size])
    }

    fn put_anew(&mut self, entry: Box<Entry>) {
        self.put(self.probe(entry.hash, |_| false), entry);
    }

    fn grow(&mut self) {
        let old = self.take_slots(2 * self.slots.len());
        old.into_iter().flatten().for_each(|entry| self.put_anew(entry));
    }

    /// Takes about the median from all counts, which frees about half of the entries.
    fn purge(&mut self) {
        let sample_size = SAMPLE_SIZE.min(self.slots.len() / 4 * 3);
        let mut sample: Vec<_> = self.entries().take(sample_size).map(|it| it.count).collect();
        let median = *sample.select_nth_unstable(sample_size / 2).1;
        self.error += median;
        let mut old = self.take_slots(self.slots.len());
        // Starting at a free slot keeps the order within a run of entries that wraps around.
        let free = old.iter().position(Option::is_none).unwrap_or(0);
        old.rotate_left(free);
        for mut entry in old.into_iter().flatten().filter(|entry| entry.count > median) {
            entry.count -= median;
            self.put_anew(entry);
        }
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.slots.iter().filter_map(Option::as_deref)
    }

    /// In steps of the golden ratio: in the order of their slots, they would crowd a smaller table.
    fn scattered_entries(&self) -> impl Iterator<Item = &Entry> {
        let size = self.slots.len();
        let step = (size as f64 / std::f64::consts::GOLDEN_RATIO) as usize | 1;
        (0..size).filter_map(move |turn| self.slots[turn * step % size].as_deref())
    }

    /// `None` if the counts would overflow.
    pub fn merge(&mut self, other: &Self) -> Option<()> {
        let total = self.total.checked_add(other.total)?;
        self.nulls = self.nulls.checked_add(other.nulls)?;
        other.scattered_entries().for_each(|entry| self.add(entry.item.datum(), entry.count));
        self.error += other.error;
        self.total = total;
        Some(())
    }

    /// The items that are certain to be frequent, NULL among them, each with the most that its count
    /// can be. The most frequent comes first.
    pub fn ranking(&self) -> Vec<(Datum<'_>, i64)> {
        let certain = self.scattered_entries().filter(|entry| entry.count >= self.error);
        let mut items: Vec<_> =
            certain.map(|it| (it.item.datum(), it.count + self.error)).collect();
        items.extend((self.nulls > 0).then_some((Datum::Null, self.nulls)));
        items.sort_by_key(|(_, count)| Reverse(*count));
        items
    }

    /// The format of DataSketches, to which Spark appends the number of NULLs.
    pub fn serialize(&self) -> Vec<u8> {
        let mut out = BytesWriter::new();
        let (words, flags) = if self.entry_count == 0 { (1, EMPTY_FLAGS) } else { (4, 0) };
        let lg_size = self.slots.len().ilog2() as u8;
        out.write_slice(&[words, VERSION, FAMILY, self.lg_most_size, lg_size, flags, 0, 0]);
        if self.entry_count > 0 {
            let counts = self.entries().map(|entry| entry.count);
            let header = [self.entry_count as i64, self.total, self.error];
            header.into_iter().chain(counts).for_each(|word| out.write_i64_le(word));
            self.item_type.write(self.entries().map(|entry| entry.item.datum()), &mut out);
        }
        out.write_i64_be(self.nulls);
        out.into_bytes()
    }

    /// `None` if the bytes are no such sketch.
    pub fn deserialize(bytes: &[u8], item_type: &ItemType) -> Option<Self> {
        let (sketch, nulls) = bytes.split_last_chunk()?;
        let (&[words, version, family, lg_most_size, lg_size, ..], content) =
            sketch.split_first_chunk::<8>()?;
        let nulls = i64::from_be_bytes(*nulls);
        let is_valid = (version, family) == (VERSION, FAMILY)
            && (LG_LEAST_SIZE..=lg_most_size).contains(&lg_size)
            && lg_most_size <= LG_MOST_SIZE
            && nulls >= 0;
        let sketch = match words {
            _ if !is_valid => return None,
            1 if content.is_empty() => {
                Self::of_sizes(item_type.clone(), lg_most_size, LG_LEAST_SIZE)
            }
            4 => Self::of_sizes(item_type.clone(), lg_most_size, lg_size).filled_from(content)?,
            _ => return None,
        };
        Some(Self { nulls, ..sketch })
    }

    fn filled_from(mut self, content: &[u8]) -> Option<Self> {
        let mut content = BytesReader::new(content);
        let mut number = || content.read_i64_le().ok().filter(|number| *number >= 0);
        let (entry_count, total, error) = (number()? as u32, number()?, number()?);
        let counts: Vec<_> = (0..entry_count).map(|_| number()).collect::<Option<_>>()?;
        let sum = counts.iter().try_fold(error, |sum, count| sum.checked_add(*count))?;
        let items = self.item_type.read(counts.len(), &mut content)?;
        if sum > total || counts.contains(&0) || !content.is_empty() {
            return None;
        }
        items.iter().zip(counts).for_each(|(item, count)| self.add(item.datum(), count));
        (self.entry_count == items.len()).then_some(Self { total, error, ..self })
    }
}

/// The last step of MurmurHash3.
fn mixed(hash: i32) -> u64 {
    let fold = |bits: u64| bits ^ bits >> 33;
    let bits = fold(i64::from(hash) as u64).wrapping_mul(0xFF51_AFD7_ED55_8CCD);
    fold(fold(bits).wrapping_mul(0xC4CE_B9FE_1A85_EC53))
}
