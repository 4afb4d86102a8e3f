//! PageRank on a made-up web, while tasks fail and blocks vanish.

use firesteel::rdd::{HashPartitioner, JobGroup, StorageLevel};
use firesteel::{Result, Session};

const PAGES: u32 = 2000;
const DAMPING: f64 = 0.85;

fn main() -> Result<()> {
    let session = Session::builder()
        .config("firesteel.faults.failTask", "0.05")
        .config("firesteel.faults.loseBlock", "0.05")
        .build()?;
    let group = JobGroup::new();

    // The links are partitioned once. The ranks keep that partitioner, so no join shuffles.
    let links = session
        .parallelize(0..PAGES, 4)
        .in_group(&group)
        .map(|page| (page, vec![(page + 1) % PAGES, page / 2, page * page % PAGES]))
        .partition_by(HashPartitioner(4))
        .persist(StorageLevel::MemoryAndDisk);
    let mut ranks = links.map_values(|_| 1.0);
    for _ in 0..10 {
        let shares = links.join(&ranks).values().flat_map(|(targets, rank)| {
            let share = rank / targets.len() as f64;
            targets.into_iter().map(move |target| (target, share))
        });
        ranks = shares.reduce_by_key(|a, b| a + b).map_values(|sum| 1.0 - DAMPING + DAMPING * sum);
    }

    let mut ranks = ranks.collect()?;
    ranks.sort_by(|a, b| b.1.total_cmp(&a.1));
    for (page, rank) in &ranks[..5] {
        println!("page {page:>4}: {rank:.3}");
    }
    let stats = group.stats();
    println!(
        "{} stages, {} tasks, {} retried, {} recomputed",
        stats.stages, stats.tasks, stats.retried_tasks, stats.recomputed_partitions
    );
    Ok(())
}
