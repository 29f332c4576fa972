//! A list whose changes can be taken back, so that a fork costs no copy of it.

use std::ops::Deref;

pub struct Undoable<T> {
    items: Vec<T>,
    /// The items that were replaced, with their positions.
    log: Vec<(usize, T)>,
}

#[derive(Clone, Copy)]
pub struct Mark(usize);

impl<T> Undoable<T> {
    pub fn set(&mut self, position: usize, item: T) {
        self.log.push((position, std::mem::replace(&mut self.items[position], item)));
    }

    pub fn mark(&self) -> Mark {
        Mark(self.log.len())
    }

    pub fn undo(&mut self, Mark(length): Mark) {
        self.log.drain(length..).rev().for_each(|(position, item)| self.items[position] = item);
    }
}

impl<T> From<Vec<T>> for Undoable<T> {
    fn from(items: Vec<T>) -> Self {
        Self { items, log: Vec::new() }
    }
}

impl<T> Deref for Undoable<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items
    }
}
