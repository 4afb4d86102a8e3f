//! The columns of a node or of a scope.
//!
//! A loop that adds a column at each of `n` steps makes nodes with `n² / 2` columns in all. So a
//! long list is the beginning of a store, which the lists that continue it share.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::ColumnId;
use crate::logical::Attribute;

/// Up to this many columns are copied, and searched one by one.
const FEW_COLUMNS: usize = 32;
/// An index takes as long to make as many searches, so a store gets none for its first ones.
const SEARCHES_WITHOUT_INDEX: usize = 16;

pub trait ListedColumn: Clone + PartialEq {
    fn id(&self) -> ColumnId;
}

impl ListedColumn for Attribute {
    fn id(&self) -> ColumnId {
        self.id
    }
}

/// An immutable list that is cheap to clone, to continue and to search by id.
#[derive(Clone)]
pub struct ColumnList<C = Attribute>(Form<C>);

#[derive(Clone)]
enum Form<C> {
    Short(Arc<[C]>),
    /// The first `len` columns of `store`, which has at least so many.
    Long {
        store: Arc<Store<C>>,
        len: usize,
    },
}

/// Its columns never move or change: more are only added within the vector's capacity.
struct Store<C> {
    first: AtomicPtr<C>,
    contents: Mutex<Contents<C>>,
    /// Columns are read without the lock, so threads may share it only if they may share those.
    shares: PhantomData<C>,
}

struct Contents<C> {
    columns: Vec<C>,
    /// The first position of each id among the first `indexed` columns.
    positions: BTreeMap<ColumnId, usize>,
    indexed: usize,
    searches: usize,
}

impl<C: ListedColumn> Store<C> {
    fn contents(&self) -> MutexGuard<'_, Contents<C>> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes `more` follow the first `len` columns, unless others do or there is no room.
    fn continue_with(&self, len: usize, more: &[C]) -> bool {
        let columns = &mut self.contents().columns;
        if len + more.len() > columns.capacity() {
            return false;
        }
        if columns.len() == len {
            columns.extend_from_slice(more);
        }
        columns[len..].starts_with(more)
    }

    fn position(&self, len: usize, id: ColumnId) -> Option<usize> {
        let Contents { columns, positions, indexed, searches } = &mut *self.contents();
        *searches += 1;
        if *searches <= SEARCHES_WITHOUT_INDEX {
            return columns[..len].iter().position(|column| column.id() == id);
        }
        while *indexed < len {
            positions.entry(columns[*indexed].id()).or_insert(*indexed);
            *indexed += 1;
        }
        positions.get(&id).copied().filter(|position| *position < len)
    }
}

impl<C: ListedColumn> ColumnList<C> {
    /// These columns, and then `more`.
    pub fn followed_by(&self, more: &[C]) -> Self {
        let len = self.len() + more.len();
        match &self.0 {
            _ if more.is_empty() => self.clone(),
            Form::Long { store, .. } if store.continue_with(self.len(), more) => {
                Self(Form::Long { store: Arc::clone(store), len })
            }
            _ => {
                let mut columns = Vec::with_capacity(2 * len);
                columns.extend(self.iter().chain(more).cloned());
                columns.into()
            }
        }
    }

    /// The first `len` of the columns.
    pub fn beginning(&self, len: usize) -> Self {
        match &self.0 {
            Form::Long { store, len: all } => {
                Self(Form::Long { store: Arc::clone(store), len: len.min(*all) })
            }
            Form::Short(columns) => columns.iter().take(len).cloned().collect(),
        }
    }

    /// Of the first column that has `id`.
    pub fn position(&self, id: ColumnId) -> Option<usize> {
        match &self.0 {
            Form::Short(columns) => columns.iter().position(|column| column.id() == id),
            Form::Long { store, len } => store.position(*len, id),
        }
    }

    /// Copies nothing if no other list shares its columns.
    pub fn into_vec(self) -> Vec<C> {
        match self.0 {
            Form::Short(columns) => columns.to_vec(),
            Form::Long { store, len } => match Arc::try_unwrap(store) {
                Ok(store) => {
                    let mut columns = std::mem::take(&mut store.contents().columns);
                    columns.truncate(len);
                    columns
                }
                Err(store) => Self(Form::Long { store, len }).to_vec(),
            },
        }
    }
}

impl<C> Deref for ColumnList<C> {
    type Target = [C];

    fn deref(&self) -> &[C] {
        match &self.0 {
            Form::Short(columns) => columns,
            // SAFETY: the store has at least `len` columns, which never move or change while a list
            // holds it.
            Form::Long { store, len } => unsafe {
                std::slice::from_raw_parts(store.first.load(Ordering::Relaxed), *len)
            },
        }
    }
}

impl<C> Default for ColumnList<C> {
    fn default() -> Self {
        Self(Form::Short(Arc::default()))
    }
}

impl<C> From<Vec<C>> for ColumnList<C> {
    fn from(mut columns: Vec<C>) -> Self {
        let len = columns.len();
        if len <= FEW_COLUMNS {
            return Self(Form::Short(columns.into()));
        }
        let first = AtomicPtr::new(columns.as_mut_ptr());
        let contents = Contents { columns, positions: BTreeMap::new(), indexed: 0, searches: 0 };
        let store = Store { first, contents: Mutex::new(contents), shares: PhantomData };
        Self(Form::Long { store: Arc::new(store), len })
    }
}

impl<C> FromIterator<C> for ColumnList<C> {
    fn from_iter<I: IntoIterator<Item = C>>(columns: I) -> Self {
        Vec::from_iter(columns).into()
    }
}

impl<'a, C> IntoIterator for &'a ColumnList<C> {
    type Item = &'a C;
    type IntoIter = std::slice::Iter<'a, C>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<C: Debug> Debug for ColumnList<C> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use firesteel_types::DataType;

    use super::*;

    fn column(id: u32) -> Attribute {
        Attribute { id: ColumnId(id), name: "c".into(), data_type: DataType::Int, nullable: true }
    }

    fn ids(list: &ColumnList) -> Vec<u32> {
        list.iter().map(|column| column.id.0).collect()
    }

    #[test]
    fn a_growing_list_is_copied_only_when_it_has_doubled() {
        let mut lists = vec![ColumnList::from_iter((0..100).map(column))];
        for id in 100..6400 {
            lists.push(lists[lists.len() - 1].followed_by(&[column(id)]));
        }
        let copies = lists.windows(2).filter(|pair| pair[0].as_ptr() != pair[1].as_ptr());
        assert!(copies.count() <= 7);
        assert_eq!(ids(&lists[900]), Vec::from_iter(0..1000));
    }

    #[test]
    fn a_list_sees_nothing_of_those_that_continue_it() {
        let common = ColumnList::from_iter((0..40).map(column)).followed_by(&[column(40)]);
        let [first, second, again] = [41, 42, 41].map(|id| common.followed_by(&[column(id)]));
        assert_eq!(ids(&first)[40..], [40, 41]);
        assert_eq!(ids(&second)[40..], [40, 42]);
        assert_eq!(first.as_ptr(), again.as_ptr());
        for _ in 0..=SEARCHES_WITHOUT_INDEX {
            assert_eq!(first.position(ColumnId(41)), Some(41));
            assert_eq!(second.position(ColumnId(41)), None);
            assert_eq!(common.position(ColumnId(41)), None);
            assert_eq!(first.beginning(7).position(ColumnId(7)), None);
        }
        drop((first, again));
        assert_eq!(common.into_vec().len(), 41);
    }
}
