//! Code outside the two back ends that takes part in a plan: writers, and users' functions.

use std::fmt::{self, Debug, Display, Formatter};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Batch, Error, Result};

/// Takes batches from one pipeline and gives batches to the next, in the same task.
///
/// It is opened anew for each attempt of each task. An attempt may fail, or end and still not
/// count, so whatever it leaves behind must be harmless until its output has been used.
pub trait BatchOperator: Debug + Send + Sync {
    /// A few words for `EXPLAIN` and for errors.
    fn describe(&self) -> String;

    fn open(&self, task: &TaskContext) -> Result<Box<dyn OpenOperator>>;

    /// What a worker on another machine needs to make the same operator.
    fn recipe(&self) -> Result<OperatorRecipe> {
        Err(Error::cannot_travel(self.describe()))
    }

    /// Whether two attempts of one task are known to be harmless side by side, so that a cluster
    /// may start a slow task a second time without being asked to.
    fn allows_concurrent_attempts(&self) -> bool {
        false
    }
}

/// Hands a batch to the next pipeline.
pub type Emit<'a> = &'a mut dyn FnMut(Batch) -> Result<()>;

/// A [`BatchOperator`] in one attempt of one task. Dropping it before `finish` aborts the attempt.
pub trait OpenOperator {
    /// `batch` has at least one row.
    fn push(&mut self, batch: Batch, emit: Emit<'_>) -> Result<()>;

    /// Is called after the last batch, also if there was none.
    fn finish(self: Box<Self>, emit: Emit<'_>) -> Result<()>;
}

/// A [`BatchOperator`] as bytes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OperatorRecipe {
    /// Names the code that reads `state`, which each worker must have.
    pub kind: String,
    pub state: Vec<u8>,
}

/// What an operator knows of the task that it runs in.
#[derive(Clone)]
pub struct TaskContext {
    /// The task's number in its stage, as `spark_partition_id` gives it.
    pub partition: usize,
    pub position: TaskPosition,
    /// The bytes that the operator may hold.
    pub memory: u64,
    pub threads: Arc<dyn SideThreads>,
}

/// Threads for work that a task divides further, such as encoding the columns of a file.
pub trait SideThreads: Send + Sync {
    fn count(&self) -> usize;

    /// Runs `work`, and the rayon iterators in it, on these threads.
    fn install(&self, work: &mut (dyn FnMut() -> Result<()> + Send)) -> Result<()>;
}

/// Where a task's rows are among all that reach the operator. As text it sorts in the same order,
/// even with a `-` and anything else after it, so it can lead the name of a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct TaskPosition(pub i64);

impl TaskPosition {
    /// The bits of each of its numbers, the most significant first.
    const BITS: [u32; 4] = [17, 16, 16, 14];
    /// A number has five digits. Beyond what it can hold, positions tie, which loses only the order.
    const LARGEST: usize = 99_999;

    /// From up to three numbers: of the input of a union, of a machine's share of the stage, and of
    /// the task.
    pub fn new(numbers: impl IntoIterator<Item = usize>) -> Self {
        Self(numbers.into_iter().zip(0..3).map(|(number, level)| Self::place(number, level)).sum())
    }

    /// For a task that opens the operator several times, counting from 0.
    pub fn in_turn(self, turn: usize) -> Self {
        Self(self.0 + Self::place(turn, 3))
    }

    fn place(number: usize, level: usize) -> i64 {
        let largest = Self::LARGEST.min((1 << Self::BITS[level]) - 1);
        (number.min(largest) as i64) << Self::bits_below(level)
    }

    fn bits_below(level: usize) -> u32 {
        Self::BITS[level + 1..].iter().sum()
    }
}

impl Display for TaskPosition {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut rest = self.0;
        for shift in (0..Self::BITS.len()).map(Self::bits_below) {
            write!(f, "{:05}", rest >> shift)?;
            rest &= (1 << shift) - 1;
            if rest == 0 {
                break;
            }
            f.write_str(".")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_begin_with_positions_sort_like_them() {
        let positions = [[0, 0, 0], [0, 0, 7], [0, 2, 0], [0, 2, 1], [0, 10, 0], [3, 0, 0]];
        let names = positions.map(|levels| format!("{}-z", TaskPosition::new(levels)));
        assert!(names.is_sorted());
        assert_eq!([&names[0], &names[2], &names[5]], ["00000-z", "00000.00002-z", "00003-z"]);
        assert_eq!(TaskPosition::new([3]).in_turn(2).to_string(), "00003.00000.00000.00002");
    }
}
