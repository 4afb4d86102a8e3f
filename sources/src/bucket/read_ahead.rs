//! Reads a range of an object from start to end, with the next bytes always on their way.

use std::collections::VecDeque;
use std::ops::Range;

use bytes::Bytes;
use firesteel_types::Result;

use super::Pending;

type Fetch = Box<dyn Fn(Range<u64>) -> Pending<Bytes> + Send>;

pub struct ReadAhead {
    fetch: Fetch,
    /// The bytes that have arrived, and where they start.
    held: (u64, Bytes),
    /// The requests for what follows those.
    coming: VecDeque<Pending<Bytes>>,
    unrequested: Range<u64>,
    /// The length of the next request, which doubles up to `largest_step`.
    step: u64,
    largest_step: u64,
}

impl ReadAhead {
    /// Asks for the first of `steps` bytes at once.
    pub fn new(fetch: Fetch, range: Range<u64>, steps: Range<u64>) -> Self {
        let mut reader = Self {
            fetch,
            held: (range.start, Bytes::new()),
            coming: VecDeque::new(),
            unrequested: range,
            step: steps.start.max(1),
            largest_step: steps.end.max(1),
        };
        reader.request_more();
        reader
    }

    fn request_more(&mut self) {
        let Range { start, end } = self.unrequested;
        if start < end {
            self.unrequested.start = end.min(start + self.step);
            self.coming.push_back((self.fetch)(start..self.unrequested.start));
            self.step = self.largest_step.min(2 * self.step);
        }
    }

    /// Any range can be read, and one that follows the last has been asked for already.
    pub fn get(&mut self, start: u64, length: usize) -> Result<Bytes> {
        let end = start.saturating_add(length as u64);
        if start < self.held.0 || end > self.unrequested.end {
            return (self.fetch)(start..end)();
        }
        if start > self.unrequested.start {
            self.coming.clear();
            (self.held, self.unrequested.start) = ((start, Bytes::new()), start);
            self.request_more();
        }
        let mut joined = Vec::new();
        loop {
            let (held_start, held) = &self.held;
            let held_end = held_start + held.len() as u64;
            let within = |at: u64| (at.clamp(*held_start, held_end) - held_start) as usize;
            let part = held.slice(within(start)..within(end));
            if part.len() == length {
                return Ok(part);
            }
            joined.extend_from_slice(&part);
            if end <= held_end {
                return Ok(joined.into());
            }
            self.request_more();
            let Some(next) = self.coming.pop_front() else { return (self.fetch)(start..end)() };
            // What follows a request that failed would be taken for its bytes.
            let next = next().inspect_err(|_| self.unrequested = 0..0)?;
            self.held = (held_end, next);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;

    fn bytes_of(range: Range<u64>) -> Bytes {
        range.map(|at| (at % 251) as u8).collect()
    }

    fn reader(range: Range<u64>, requests: &Arc<AtomicUsize>) -> ReadAhead {
        let requests = Arc::clone(requests);
        let fetch = move |range| -> Pending<Bytes> {
            requests.fetch_add(1, Relaxed);
            Box::new(move || Ok(bytes_of(range)))
        };
        ReadAhead::new(Box::new(fetch), range, 10..80)
    }

    #[test]
    fn small_reads_in_order_take_few_requests() {
        let requests = Arc::default();
        let mut reader = reader(5..315, &requests);
        for start in (5..315).step_by(2) {
            assert_eq!(reader.get(start, 2).unwrap(), bytes_of(start..start + 2));
        }
        // 10, 20, 40 and three times 80 bytes.
        assert_eq!(requests.load(Relaxed), 6);
    }

    #[test]
    fn reads_may_skip_go_back_and_span_requests() {
        let mut reader = reader(5..1000, &Arc::default());
        for range in [7..9, 8..200, 0..30, 199..201, 205..205, 600..610, 300..700, 990..1010] {
            let length = (range.end - range.start) as usize;
            assert_eq!(reader.get(range.start, length).unwrap(), bytes_of(range));
        }
    }
}
