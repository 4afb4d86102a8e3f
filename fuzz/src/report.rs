//! What a run did and what it found.

use std::collections::BTreeMap;
use std::fmt;

#[derive(Default)]
pub struct Report {
    counts: BTreeMap<String, u64>,
    pub findings: Vec<String>,
}

impl Report {
    /// One fault shows in many ways, so a run ends after this many.
    const MOST_FINDINGS: usize = 20;

    pub fn count(&self, label: &str) -> u64 {
        self.counts.get(label).copied().unwrap_or(0)
    }

    pub(crate) fn add(&mut self, label: impl Into<String>) {
        *self.counts.entry(label.into()).or_default() += 1;
    }

    pub(crate) fn add_if(&mut self, condition: bool, label: &str) {
        if condition {
            self.add(label);
        }
    }

    /// Prints it at once, since a crash may follow.
    pub(crate) fn found(&mut self, finding: String) {
        println!("{finding}\n");
        self.findings.push(finding);
    }

    pub(crate) fn is_full(&self) -> bool {
        self.findings.len() >= Self::MOST_FINDINGS
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.counts.iter().try_for_each(|(label, count)| writeln!(f, "{count:>9}  {label}"))?;
        write!(f, "{:>9}  findings", self.findings.len())
    }
}
