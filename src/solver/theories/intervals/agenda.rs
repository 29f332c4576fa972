//! The set of woken steps, read in either direction.

const BITS: usize = u64::BITS as usize;

#[derive(Clone, Debug, Default)]
pub struct Agenda {
    words: Vec<u64>,
    /// The number of steps that exist, and of those that are woken.
    steps: usize,
    woken: usize,
}

impl Agenda {
    /// Takes in further steps, woken.
    pub fn grow(&mut self, steps: usize) {
        self.words.resize(steps / BITS + 1, 0);
        (std::mem::replace(&mut self.steps, steps)..steps).for_each(|step| self.wake(step));
    }

    pub fn is_empty(&self) -> bool {
        self.woken == 0
    }

    pub fn clear(&mut self) {
        if std::mem::take(&mut self.woken) > 0 {
            self.words.fill(0);
        }
    }

    #[inline]
    pub fn wake(&mut self, step: usize) {
        let (word, bit) = (&mut self.words[step / BITS], 1 << (step % BITS));
        self.woken += usize::from(*word & bit == 0);
        *word |= bit;
    }

    /// Takes out the nearest woken step from `start` on, upward or downward.
    #[inline]
    pub fn take(&mut self, start: usize, upward: bool) -> Option<usize> {
        if self.is_empty() {
            return None;
        }
        let (mut index, offset) = (start / BITS, start % BITS);
        let mut word = self.words[index] & if upward { !0 << offset } else { !0 >> (BITS - 1 - offset) };
        while word == 0 {
            index = if upward { index + 1 } else { index.checked_sub(1)? };
            word = *self.words.get(index)?;
        }
        let offset = if upward { word.trailing_zeros() } else { word.ilog2() };
        self.words[index] ^= 1 << offset;
        self.woken -= 1;
        Some(index * BITS + offset as usize)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn behaves_like_a_sorted_set() {
        let mut rng = fastrand::Rng::with_seed(1);
        for steps in [1, 63, 64, 65, 300] {
            let (mut agenda, mut set) = (Agenda::default(), (0..steps).collect::<BTreeSet<_>>());
            agenda.grow(steps / 2);
            agenda.grow(steps);
            for _ in 0..5000 {
                let (step, upward) = (rng.usize(..steps), rng.bool());
                if rng.u8(..3) == 0 {
                    agenda.wake(step);
                    set.insert(step);
                    continue;
                }
                let nearest = if upward { set.range(step..).next() } else { set.range(..=step).next_back() };
                assert_eq!(agenda.take(step, upward), nearest.copied().and_then(|found| set.take(&found)));
                assert_eq!(agenda.is_empty(), set.is_empty());
            }
        }
    }
}
