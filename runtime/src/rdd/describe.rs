//! A lineage as text.

use std::fmt::Write;

use rustc_hash::FxHashSet;

use super::dependency::Reads;
use super::{Dependency, RddInfo};

/// Deeper branches are not indented further, so that the text grows only linearly.
const DEEPEST_INDENT: usize = 32;

impl RddInfo {
    /// A line for it and for each ancestor, with the number of partitions in parentheses. Only
    /// where an RDD has several parents are they indented.
    pub fn to_debug_string(&self) -> String {
        let (mut text, mut seen) = (String::new(), FxHashSet::default());
        let mut unwritten = vec![(self, 0, false)];
        while let Some((rdd, level, starts_branch)) = unwritten.pop() {
            let indent = "   ".repeat(level.min(DEEPEST_INDENT) - usize::from(starts_branch));
            let _ = write!(text, "{indent}{}{rdd:?}", if starts_branch { "+- " } else { "" });
            if !seen.insert(rdd.id()) {
                text += ", as above\n";
                continue;
            }
            let _ = writeln!(text, "{}", rdd.storage_note());
            let branches = rdd.dependencies().len() > 1;
            let parents = rdd.dependencies().iter().rev().map(Dependency::parent);
            unwritten.extend(parents.map(|rdd| (rdd, level + usize::from(branches), branches)));
        }
        text
    }

    fn storage_note(&self) -> String {
        let stored = self.stored_blocks();
        match (&self.0.reads, self.dependencies()) {
            (Reads::OwnBlock(stage), _) if stage.store.is_open() => {
                format!(", {stored} of {} partitions stored", stage.partitions)
            }
            (Reads::AllBlocks(stage), [Dependency::Shuffle(shuffle)]) => {
                format!(
                    " <= shuffle {}, {stored} of {} blocks stored",
                    shuffle.id, stage.partitions
                )
            }
            _ => String::new(),
        }
    }
}
