//! Rations a step that is dear and often futile. It counts calls, not time, so runs repeat exactly.

#[derive(Clone, Debug)]
pub struct Backoff {
    /// How many calls to skip now, after the next failure, and at most.
    left: usize,
    gap: usize,
    max_gap: usize,
}

impl Backoff {
    pub fn up_to(max_gap: usize) -> Self {
        Self { left: 0, gap: 0, max_gap }
    }

    /// Whether to take the step this time. It counts as failed unless `succeeded` follows.
    pub fn is_due(&mut self) -> bool {
        if self.left > 0 {
            self.left -= 1;
            return false;
        }
        self.left = self.gap;
        self.gap = (self.gap + self.gap / 4 + 1).min(self.max_gap);
        true
    }

    pub fn succeeded(&mut self) {
        (self.left, self.gap) = (0, self.gap / 4);
    }
}
