//! Both stages around a writer that keeps its files in memory. A row is a partition and a number.

use std::collections::BTreeMap;
use std::sync::Arc;

use firesteel_types::{
    Batch, BatchOperator, Emit, OpenOperator, Result, SideThreads, TaskContext, TaskPosition,
    receipt_batch, wire,
};

use super::{WriterOfLargePartitions, WriterOfTheRest};

/// Its partition, its writer's position, and its numbers.
type File = (i64, i64, Vec<i64>);

#[derive(Debug)]
struct InMemory;

struct OpenInMemory(TaskPosition, Vec<File>);

impl BatchOperator for InMemory {
    fn describe(&self) -> String {
        "memory".to_owned()
    }

    fn open(&self, task: &TaskContext) -> Result<Box<dyn OpenOperator>> {
        Ok(Box::new(OpenInMemory(task.position, Vec::new())))
    }
}

impl OpenOperator for OpenInMemory {
    fn push(&mut self, batch: Batch, _: Emit<'_>) -> Result<()> {
        for row in 0..batch.rows {
            let [partition, number] = [0, 1].map(|at| batch.columns[at].get(row).as_i128() as i64);
            match self.1.last_mut() {
                Some(file) if file.0 == partition => file.2.push(number),
                _ => self.1.push((partition, self.0.0, vec![number])),
            }
        }
        Ok(())
    }

    fn finish(self: Box<Self>, emit: Emit<'_>) -> Result<()> {
        emit(receipt_batch(&wire::encode(&self.1)?))
    }
}

struct ThisThread;

impl SideThreads for ThisThread {
    fn count(&self) -> usize {
        1
    }

    fn install(&self, work: &mut (dyn FnMut() -> Result<()> + Send)) -> Result<()> {
        work()
    }
}

fn output_of(mut operator: Box<dyn OpenOperator>, input: Vec<Batch>) -> Vec<Batch> {
    let mut output = Vec::new();
    let emit = &mut |batch: Batch| {
        output.extend((0..batch.rows).map(|row| batch.slice(row, 1)));
        Ok(())
    };
    input.into_iter().for_each(|batch| operator.push(batch, emit).unwrap());
    operator.finish(emit).unwrap();
    output
}

/// The files of the numbers 0 to 2999, in the order of their names, from three tasks with `memory`.
fn files(memory: u64, partition_of: impl Fn(i64) -> i64) -> Vec<File> {
    let writer: Arc<dyn BatchOperator> = Arc::new(InMemory);
    let context = |task: usize| TaskContext {
        partition: task,
        position: TaskPosition::new([task]),
        memory,
        threads: Arc::new(ThisThread),
    };
    let mut passed = Vec::new();
    for task in 0..3 {
        let batch = |first: i64| {
            let numbers = Vec::from_iter(first..first + 10);
            let partitions = Vec::from_iter(numbers.iter().copied().map(&partition_of));
            Batch { columns: vec![partitions.into(), numbers.into()], rows: 10 }
        };
        let input = (task * 1000..(task + 1) * 1000).step_by(10).map(batch).collect();
        let first_stage =
            WriterOfLargePartitions::new(&writer, &[0], context(task as usize), 1, None);
        passed.extend(output_of(Box::new(first_stage), input));
    }
    passed.sort_by_key(|row| row.columns[0].get(0).as_i128());
    let receipts = output_of(Box::new(WriterOfTheRest::new(&writer, &[0], context(0))), passed);
    let decode = |receipt: &Batch| wire::decode::<Vec<File>>(receipt.columns[0].get(0).as_bytes());
    let mut files = Vec::from_iter(receipts.iter().flat_map(|receipt| decode(receipt).unwrap()));
    files.sort_by_key(|(partition, position, _)| (*partition, *position));
    files
}

#[test]
fn few_rows_make_one_file_for_each_partition() {
    let files = files(1 << 30, |number| number % 7);
    assert_eq!(Vec::from_iter(files.iter().map(|file| file.0)), [0, 1, 2, 3, 4, 5, 6]);
}

#[test]
fn a_task_writes_a_partition_itself_only_if_it_has_many_of_its_rows() {
    let files = files(4000, |number| if number % 10 == 0 { 1 + number % 100 } else { 0 });
    let count = |partition| files.iter().filter(|file| file.0 == partition).count();
    assert_eq!([count(0), count(1), count(91)], [3, 1, 1]);
}

#[test]
fn names_keep_the_order_of_each_partition_however_its_rows_come() {
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut partitions = Vec::new();
        while partitions.len() < 3000 {
            let (first, kinds) = (random.i64(0..6), random.i64(1..6));
            partitions.extend((0..random.usize(1..300)).map(|_| first + random.i64(0..kinds)));
        }
        let files = files(random.u64(500..10_000), |number| partitions[number as usize]);
        assert!(files.windows(2).all(|two| (two[0].0, two[0].1) != (two[1].0, two[1].1)));
        let (mut read, mut expected) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        files.into_iter().for_each(|file| read.entry(file.0).or_default().extend(file.2));
        (0..3000).for_each(|at| expected.entry(partitions[at as usize]).or_default().push(at));
        assert_eq!(read, expected, "seed {seed}");
    }
}
