//! Gives rows positions, so that those of one rank lie together and keep their order.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::lineage::Team;

/// Threads share the ranks by regions. That is about twice the work of one thread.
pub(super) const REGION_BITS: u32 = 8;
const FEWEST_THREADS_FOR_REGIONS: usize = 3;
const FEWEST_ROWS_FOR_REGIONS: usize = 16 * Team::ROWS;

pub(super) fn regions_pay(rows: usize, team: Team) -> bool {
    team.threads() >= FEWEST_THREADS_FOR_REGIONS && rows >= FEWEST_ROWS_FOR_REGIONS
}

/// Turns each row's rank into a position, and tells where the rows of each rank start and where the
/// last end. Every rank has rows.
pub(super) fn spread(ranks: &mut Vec<u32>, distinct: usize, team: Team) -> Vec<u32> {
    if regions_pay(ranks.len(), team) {
        return spread_by_regions(ranks, distinct, team);
    }
    if ranks.is_sorted() {
        let mut starts = vec![0_u32; distinct + 1];
        for (rank, position) in ranks.iter_mut().zip(0..) {
            starts[std::mem::replace(rank, position) as usize + 1] = position + 1;
        }
        return starts;
    }
    spread_unsorted(ranks, distinct)
}

/// As `spread`. Here a rank may also have no rows.
fn spread_unsorted(ranks: &mut [u32], distinct: usize) -> Vec<u32> {
    let mut starts = vec![0_u32; distinct + 2];
    ranks.iter().for_each(|rank| starts[*rank as usize + 2] += 1);
    for rank in 2..starts.len() {
        starts[rank] += starts[rank - 1];
    }
    for rank in ranks {
        let next = &mut starts[*rank as usize + 1];
        *rank = std::mem::replace(next, *next + 1);
    }
    starts.pop();
    starts
}

fn spread_by_regions(ranks: &mut Vec<u32>, distinct: usize, team: Team) -> Vec<u32> {
    let region_len = distinct.div_ceil(1 << REGION_BITS).next_power_of_two();
    let regions = RowsByRegion::of(ranks, |rank| rank >> region_len.ilog2(), team);
    let (mut starts, positions) = (vec![0_u32; distinct + 1], Positions::new(ranks.len()));
    team.for_each(starts[1..].chunks_mut(region_len).enumerate(), |(region, ends)| {
        let place = |row: usize| ranks[row] as usize & (region_len - 1);
        regions.rows(region).for_each(|row| ends[place(row)] += 1);
        // Each rank gets where its rows start, and moves on to where they end.
        ends.iter_mut().fold(regions.rows_before(region), |before, end| {
            before + std::mem::replace(end, before)
        });
        for row in regions.rows(region) {
            positions.set(row, ends[place(row)]);
            ends[place(row)] += 1;
        }
    });
    *ranks = positions.into_inner();
    starts
}

/// One for each row, which any thread may set.
pub(super) struct Positions(Vec<AtomicU32>);

impl Positions {
    pub fn new(rows: usize) -> Self {
        // Memory that comes zeroed is first touched by the threads that fill it.
        Self(vec![0; rows].into_iter().map(AtomicU32::new).collect())
    }

    #[inline]
    pub fn set(&self, row: usize, position: u32) {
        self.0[row].store(position, Relaxed);
    }

    pub fn into_inner(self) -> Vec<u32> {
        self.0.into_iter().map(AtomicU32::into_inner).collect()
    }
}

/// Lists the rows of each region.
pub(super) struct RowsByRegion(Vec<SortedChunk>);

/// [`Team::ROWS`] neighbouring rows, in the order of their regions.
#[derive(Default)]
struct SortedChunk {
    order: Vec<u32>,
    /// Where the rows of each region start in `order`, and where the last end.
    starts: Vec<u32>,
}

impl RowsByRegion {
    pub fn of<T: Sync>(rows: &[T], region_of: impl Fn(&T) -> u32 + Sync, team: Team) -> Self {
        let mut chunks = Vec::from_iter(rows.chunks(Team::ROWS).map(|_| SortedChunk::default()));
        team.for_each(chunks.iter_mut().zip(rows.chunks(Team::ROWS)), |(chunk, rows)| {
            let mut places = Vec::from_iter(rows.iter().map(&region_of));
            chunk.starts = spread_unsorted(&mut places, 1 << REGION_BITS);
            chunk.order = vec![0; places.len()];
            places.iter().zip(0..).for_each(|(place, row)| chunk.order[*place as usize] = row);
        });
        Self(chunks)
    }

    /// In their order.
    pub fn rows(&self, region: usize) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().flat_map(move |(number, SortedChunk { order, starts })| {
            let own = &order[starts[region] as usize..starts[region + 1] as usize];
            own.iter().map(move |at| number * Team::ROWS + *at as usize)
        })
    }

    /// Those of all earlier regions.
    pub fn rows_before(&self, region: usize) -> u32 {
        self.0.iter().map(|chunk| chunk.starts[region]).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regions_give_the_positions_that_one_thread_gives() {
        let mut random = fastrand::Rng::with_seed(1);
        for distinct in [1, 255, 257, 9000] {
            let mut ranks = Vec::from_iter((0..20_000).map(|_| random.u32(..distinct)));
            let mut alone = ranks.clone();
            let starts = spread_by_regions(&mut ranks, distinct as usize, Team::ALONE);
            assert_eq!(starts, spread_unsorted(&mut alone, distinct as usize));
            assert_eq!(ranks, alone);
        }
    }
}
