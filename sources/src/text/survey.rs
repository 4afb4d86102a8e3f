//! What the inference of schemas shares: reading on all threads, and sampling.

use std::ops::Range;

use firesteel_types::Result;
use rayon::prelude::*;

use super::TextFile;
use crate::options::{Options, invalid};

/// Each file's position with the bytes of each of its parts. Only a file that `is_by_line` is cut.
pub fn parts_of(
    files: &[TextFile],
    is_by_line: impl Fn(usize) -> bool,
) -> Vec<(usize, Range<u64>)> {
    let parts = |(index, file): (usize, &TextFile)| {
        file.parts(is_by_line(index)).map(move |bytes| (index, bytes))
    };
    files.iter().enumerate().flat_map(parts).collect()
}

/// The outcomes in order. They are computed a few at a time, so that an error soon ends the work.
pub fn in_parallel<T: Sync, U: Send>(
    items: &[T],
    work: impl Fn(&T) -> U + Sync,
) -> impl Iterator<Item = U> {
    let waves = items.chunks(16 * rayon::current_num_threads());
    waves.flat_map(move |wave| wave.par_iter().with_max_len(1).map(&work).collect::<Vec<_>>())
}

/// Picks the first record, and of the others a share that is spread evenly.
#[derive(Clone, Copy)]
pub struct Sampler {
    ratio: f64,
    /// Multiples of the golden ratio, which fall in step with no period of the data.
    position: f64,
}

impl Sampler {
    pub const ALL: Self = Self { ratio: 1.0, position: 0.0 };

    pub fn new(options: &Options) -> Result<Self> {
        let name = options.first_given(&["samplingRatio", "sampleRatio"]);
        let text = options.get(name).unwrap_or("1");
        match text.trim().parse() {
            Ok(ratio) if ratio > 0.0 => Ok(Self { ratio, ..Self::ALL }),
            _ => Err(invalid(name, text, "a number above 0")),
        }
    }

    pub fn takes_next(&mut self) -> bool {
        let is_taken = self.position < self.ratio;
        self.position += 0.618_033_988_749_895;
        self.position -= f64::from(self.position >= 1.0);
        is_taken
    }
}
