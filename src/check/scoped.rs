//! A table whose changes end with the scope that they were made in.

use std::ops::Index;

pub struct Scoped<T> {
    values: Vec<T>,
    replaced: Vec<(usize, T)>,
    /// For each open scope, how many values had been replaced before it.
    marks: Vec<usize>,
}

impl<T> Default for Scoped<T> {
    fn default() -> Self {
        Self { values: Vec::new(), replaced: Vec::new(), marks: Vec::new() }
    }
}

impl<T> Scoped<T> {
    /// Adds an entry for good.
    pub fn push(&mut self, value: T) {
        self.values.push(value);
    }

    pub fn set(&mut self, index: usize, value: T) {
        let old = std::mem::replace(&mut self.values[index], value);
        if !self.marks.is_empty() {
            self.replaced.push((index, old));
        }
    }

    pub fn open(&mut self) {
        self.marks.push(self.replaced.len());
    }

    pub fn close(&mut self) {
        for (index, old) in self.replaced.drain(self.marks.pop().unwrap_or(0)..).rev() {
            self.values[index] = old;
        }
    }
}

impl<T> Index<usize> for Scoped<T> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        &self.values[index]
    }
}
