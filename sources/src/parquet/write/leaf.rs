//! Encodes the levels and values of one leaf as they come, a page at a time.

use std::io;
use std::mem::{replace, take};

use firesteel_types::Values;
use parquet::schema::types::ColumnDescPtr;

use super::chunk::{Chunk, EncodedChunk, PageSummary};
use super::codec::Codec;
use super::dictionary::Dictionary;
use super::extremes::Extremes;
use super::plain::{Form, without_lengths};
use super::runs::{write_bits, write_runs};
use super::shred::Levels;
use crate::parquet::pages::level_width;
use crate::parquet::snappy;

/// A page ends with the batch that takes it to so many rows or bytes.
const PAGE_ROWS: usize = 1 << 14;
const PAGE_BYTES: usize = 1 << 20;
/// Whether the dictionary still pays is decided after each step of so many values.
const STEP_VALUES: usize = 4096;
/// After a dictionary has not paid, so many row groups do not try.
const GROUPS_BETWEEN_TRIALS: u8 = 3;

pub struct LeafEncoder {
    leaf: ColumnDescPtr,
    form: Form,
    codec: Codec,
    page: OpenPage,
    chunk: Chunk,
    dictionary: Dictionary,
    /// Whether the open page has codes.
    is_coding: bool,
    groups_until_trial: u8,
    snappy: snappy::Compressor,
}

#[derive(Default)]
struct OpenPage {
    rows: usize,
    values: usize,
    definitions: Vec<u8>,
    repetitions: Vec<u8>,
    /// The values are in one of these two.
    codes: Vec<u16>,
    plain: Vec<u8>,
}

impl LeafEncoder {
    pub fn new(leaf: &ColumnDescPtr, codec: Codec) -> Self {
        let form = Form::of(leaf);
        Self {
            leaf: leaf.clone(),
            form,
            codec,
            page: OpenPage::default(),
            chunk: Chunk::new(codec, 0),
            dictionary: Dictionary::new(form),
            is_coding: form != Form::Flag,
            groups_until_trial: 0,
            snappy: snappy::Compressor::default(),
        }
    }

    pub fn add(&mut self, rows: usize, levels: &Levels, values: &Values) -> io::Result<()> {
        let (values, count) = (values.to_repr(self.form.repr()), values.len());
        let mut added = 0;
        while self.is_coding && added < count {
            let step = STEP_VALUES.min(count - added);
            // With fewer repeats in so many values, a row group has tens of thousands of distinct ones.
            let has_few_repeats = self.page.codes.len() >= STEP_VALUES && self.is_distinct_to(95);
            if has_few_repeats || !self.dictionary.has_room_for(step) {
                self.stop_coding();
            } else {
                self.dictionary.encode(&values.slice(added, step), &mut self.page.codes);
                added += step;
            }
        }
        let page = &mut self.page;
        self.form.write(&values.slice(added, count - added), &mut page.plain);
        page.definitions.extend_from_slice(&levels.definitions);
        page.repetitions.extend_from_slice(&levels.repetitions);
        (page.rows, page.values) = (page.rows + rows, page.values + count);
        if page.rows >= PAGE_ROWS || page.plain.len().max(page.definitions.len()) >= PAGE_BYTES {
            self.end_page()?;
        }
        Ok(())
    }

    /// Whether this is the first page, and over so many hundredths of its values are new.
    fn is_distinct_to(&self, percent: usize) -> bool {
        100 * self.dictionary.len() > percent * self.page.codes.len()
            && self.chunk.coded_pages() == 0
    }

    /// For the rest of the row group, and for the values that the open page has already.
    fn stop_coding(&mut self) {
        for code in take(&mut self.page.codes) {
            self.page.plain.extend_from_slice(self.dictionary.entry(code.into()));
        }
        self.is_coding = false;
        if self.chunk.coded_pages() == 0 {
            self.dictionary = Dictionary::new(self.form);
            self.groups_until_trial = GROUPS_BETWEEN_TRIALS;
        }
    }

    fn end_page(&mut self) -> io::Result<()> {
        if self.is_coding && self.is_distinct_to(75) {
            self.stop_coding();
        }
        let is_coded = !self.page.codes.is_empty();
        let extremes = if is_coded { self.pack_codes() } else { self.finish_plain() };
        let (page, mut levels) = (&mut self.page, Vec::new());
        write_levels(&page.repetitions, self.leaf.max_rep_level(), &mut levels);
        write_levels(&page.definitions, self.leaf.max_def_level(), &mut levels);
        let count = page.definitions.len();
        let (rows, nulls) = (take(&mut page.rows), count - take(&mut page.values));
        let summary = PageSummary { rows, levels: count, nulls, is_coded, extremes };
        self.chunk.add_page(summary, [&levels, &page.plain], &mut self.snappy)?;
        page.definitions.clear();
        page.repetitions.clear();
        page.plain.clear();
        page.codes.clear();
        Ok(())
    }

    /// Leaves the page's values as they are stored.
    fn pack_codes(&mut self) -> Extremes {
        let OpenPage { codes, plain, .. } = &mut self.page;
        let mut is_used = vec![false; self.dictionary.len()];
        codes.iter().for_each(|code| is_used[usize::from(*code)] = true);
        let used = (0..is_used.len()).filter(|code| is_used[*code]);
        used.for_each(|code| plain.extend_from_slice(self.dictionary.entry(code)));
        let extremes = Extremes::of(plain, self.form);
        let width = (self.dictionary.len() - 1).max(1).ilog2() as u8 + 1;
        plain.clear();
        plain.push(width);
        write_runs(codes, width.into(), plain);
        extremes
    }

    /// Likewise.
    fn finish_plain(&mut self) -> Extremes {
        let plain = &mut self.page.plain;
        let extremes = Extremes::of(plain, self.form);
        if self.form == Form::Flag {
            write_bits(&take(plain), plain);
        } else if self.form == Form::Fixed {
            *plain = without_lengths(plain);
        }
        extremes
    }

    /// Ends the row group, after which it takes the values of the next.
    pub fn finish(&mut self) -> io::Result<EncodedChunk> {
        if self.page.rows > 0 {
            self.end_page()?;
        }
        let chunk = replace(&mut self.chunk, Chunk::new(self.codec, 0));
        let dictionary = replace(&mut self.dictionary, Dictionary::new(self.form));
        self.is_coding = self.form != Form::Flag && self.groups_until_trial == 0;
        self.groups_until_trial = self.groups_until_trial.saturating_sub(1);
        let encoded = chunk.finish(&self.leaf, &dictionary)?;
        self.chunk = Chunk::new(self.codec, encoded.bytes.len() + encoded.bytes.len() / 8);
        Ok(encoded)
    }
}

fn write_levels(levels: &[u8], highest: i16, out: &mut Vec<u8>) {
    if highest > 0 {
        let start = out.len();
        out.extend([0; 4]);
        write_runs(levels, level_width(highest as u8).into(), out);
        let length = (out.len() - start - 4) as u32;
        out[start..start + 4].copy_from_slice(&length.to_le_bytes());
    }
}
