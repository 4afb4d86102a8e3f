//! How a reader of files tells the engine of the memory that it is about to fill.

use std::cell::RefCell;
use std::sync::Arc;

/// Counts the buffers of one task's readers.
pub trait ReadMemory: Send + Sync {
    /// Waits while the readers of other tasks leave no room.
    fn take(&self, bytes: u64);

    fn give_back(&self, bytes: u64);
}

thread_local! {
    static CURRENT: RefCell<Option<Arc<dyn ReadMemory>>> = const { RefCell::new(None) };
}

/// Runs `read`, whose [`ReadBuffer`]s count in `memory`.
pub fn with_read_memory<R>(memory: Arc<dyn ReadMemory>, read: impl FnOnce() -> R) -> R {
    struct Outer(Option<Arc<dyn ReadMemory>>);
    impl Drop for Outer {
        fn drop(&mut self) {
            CURRENT.set(self.0.take());
        }
    }
    let _outer = Outer(CURRENT.replace(Some(memory)));
    read()
}

/// Stands for the most that one buffer has needed, until it is dropped. Outside a scan it counts nothing.
pub struct ReadBuffer {
    memory: Option<Arc<dyn ReadMemory>>,
    bytes: u64,
}

impl ReadBuffer {
    pub fn of(bytes: u64) -> Self {
        let mut buffer = Self { memory: CURRENT.with_borrow(Clone::clone), bytes: 0 };
        buffer.cover(bytes);
        buffer
    }

    /// Makes it at least `bytes`.
    #[inline]
    pub fn cover(&mut self, bytes: u64) {
        if bytes > self.bytes {
            self.grow(bytes);
        }
    }

    #[cold]
    fn grow(&mut self, bytes: u64) {
        let more = (bytes - self.bytes).max(self.bytes / 4);
        self.memory.iter().for_each(|memory| memory.take(more));
        self.bytes += more;
    }
}

impl Drop for ReadBuffer {
    fn drop(&mut self) {
        self.memory.iter().for_each(|memory| memory.give_back(self.bytes));
    }
}
