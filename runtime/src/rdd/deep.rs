//! Chains that are too long for a thread's stack.

use std::ops::Deref;

use firesteel_types::with_stack;

/// One link of such a chain: it grows the stack, if need be, to be dropped or iterated.
pub(super) struct Deep<T>(Option<T>);

impl<T> Deep<T> {
    pub fn new(link: T) -> Self {
        Self(Some(link))
    }
}

impl<T> Deref for Deep<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("only dropping takes the link")
    }
}

impl<T: Iterator> Iterator for Deep<T> {
    type Item = T::Item;

    fn next(&mut self) -> Option<T::Item> {
        with_stack(|| self.0.as_mut()?.next())
    }
}

impl<T> Drop for Deep<T> {
    fn drop(&mut self) {
        with_stack(|| self.0 = None);
    }
}

/// Makes room for `depth` nested iterators at once, so that the stack need not grow for each record.
pub(super) fn with_stack_for<R>(depth: usize, task: impl FnOnce() -> R) -> R {
    const BYTES_FOR_EACH_ITERATOR: usize = 1 << 10;
    const BYTES_FOR_CLOSURES: usize = 1 << 20;
    let bytes = depth * BYTES_FOR_EACH_ITERATOR + BYTES_FOR_CLOSURES;
    stacker::maybe_grow(bytes, 2 * bytes, task)
}
