//! Monotonic basin hopping (Leary, 2000). Some descents start near the best points so far, at distances
//! of every scale. That finds a narrow peak on a plateau long before fresh starts do.

use fastrand::Rng;

use crate::solver::tunables;

/// Values of the free numbers, and the least margin of any goal there.
#[derive(Clone)]
pub struct Record {
    pub margin: f64,
    pub point: Vec<f64>,
}

/// The best first.
#[derive(Clone, Default)]
pub struct Records(Vec<Record>);

impl Records {
    /// Says whether the record comes much closer to a solution than any before.
    pub fn offer(&mut self, record: Record) -> bool {
        let is_progress = self.0.first().is_some_and(|best| {
            best.margin < 0.0 && record.margin > tunables::PROGRESS_OF_DESCENT * best.margin
        });
        self.0.insert(self.0.partition_point(|kept| kept.margin >= record.margin), record);
        self.0.truncate(tunables::HOPPING_POINTS);
        is_progress
    }

    /// The margin that a point has to beat.
    pub fn threshold(&self) -> f64 {
        self.0.get(tunables::HOPPING_POINTS - 1).map_or(f64::MIN, |worst| worst.margin)
    }

    /// A point to start near, and how near, as a share of the box.
    pub fn pick(&self, rng: &mut Rng) -> Option<(&[f64], f64)> {
        Some((&rng.choice(&self.0)?.point, tunables::SHORTEST_HOP.powf(rng.f64())))
    }
}
