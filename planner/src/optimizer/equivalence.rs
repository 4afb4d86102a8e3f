//! Classes of columns that are equal to each other.

use firesteel_plan::ColumnId;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Equivalence {
    /// A class that was merged into another stays behind empty.
    classes: Vec<Vec<ColumnId>>,
    index: FxHashMap<ColumnId, usize>,
}

impl Equivalence {
    pub fn unite(&mut self, a: ColumnId, b: ColumnId) {
        if a == b {
            return;
        }
        let (mut into, mut from) = (self.index_of(a), self.index_of(b));
        if self.classes[into].len() < self.classes[from].len() {
            (into, from) = (from, into);
        }
        if into != from {
            let moved = std::mem::take(&mut self.classes[from]);
            self.index.extend(moved.iter().map(|id| (*id, into)));
            self.classes[into].extend(moved);
        }
    }

    /// Empty for a column that equals no other.
    pub fn class_of(&self, column: ColumnId) -> &[ColumnId] {
        self.index.get(&column).map_or(&[], |at| &self.classes[*at])
    }

    pub fn classes(&self) -> impl Iterator<Item = &[ColumnId]> {
        self.classes.iter().filter(|class| !class.is_empty()).map(Vec::as_slice)
    }

    fn index_of(&mut self, column: ColumnId) -> usize {
        *self.index.entry(column).or_insert_with(|| {
            self.classes.push(vec![column]);
            self.classes.len() - 1
        })
    }
}
