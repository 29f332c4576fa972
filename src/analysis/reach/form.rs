//! The coordinates of a star, as affine forms over its predicate's variables.

use crate::numbers::round;

/// Stands for a value within `radius` of `centre + basis · variables`. Each variable lies in
/// [-1, 1], and those beyond the end of `basis` have no part in it.
#[derive(Clone, Copy, Debug)]
pub struct AffineForm<'a> {
    pub centre: f64,
    pub basis: &'a [f64],
    pub radius: f64,
}

impl AffineForm<'_> {
    /// The absolute sum of the centre and the basis. Up to rounding, it bounds the value without the radius.
    pub fn magnitude(self) -> f64 {
        self.centre.abs() + norm(self.basis)
    }

    /// Not rounded: for heuristics only.
    pub fn at(self, variables: &[f64]) -> f64 {
        self.centre + self.basis.iter().zip(variables).map(|(slope, value)| slope * value).sum::<f64>()
    }
}

pub fn norm(values: &[f64]) -> f64 {
    values.iter().map(|value| value.abs()).sum()
}

/// A list of forms. Each is stored as its radius, its centre and its basis.
#[derive(Clone, Debug)]
pub struct AffineForms {
    stride: usize,
    cells: Vec<f64>,
}

impl AffineForms {
    pub fn zeros(count: usize, variables: usize) -> Self {
        Self { stride: variables + 2, cells: vec![0.0; count * (variables + 2)] }
    }

    pub fn len(&self) -> usize {
        self.cells.len() / self.stride
    }

    #[inline]
    pub fn get(&self, index: usize) -> AffineForm<'_> {
        let row = &self.cells[index * self.stride..][..self.stride];
        AffineForm { radius: row[0], centre: row[1], basis: &row[2..] }
    }

    pub fn iter(&self) -> impl Iterator<Item = AffineForm<'_>> {
        (0..self.len()).map(|index| self.get(index))
    }

    #[inline]
    fn row_mut(&mut self, index: usize) -> &mut [f64] {
        &mut self.cells[index * self.stride..][..self.stride]
    }

    /// The form at `index` is zero so far.
    #[inline]
    pub fn set(&mut self, index: usize, form: AffineForm) {
        let row = self.row_mut(index);
        (row[0], row[1]) = (form.radius, form.centre);
        row[2..][..form.basis.len()].copy_from_slice(form.basis);
    }

    pub fn clear(&mut self, index: usize) {
        self.row_mut(index).fill(0.0);
    }

    pub fn widen(&mut self, index: usize, by: f64) {
        let radius = &mut self.row_mut(index)[0];
        *radius = round::sum(*radius, by).1;
    }

    /// Sets a form that is zero so far to `factor * x + t`, for any `t` in the `noise`. The factor may
    /// be one rounding off. Each new coefficient goes through at most two roundings, a product and a sum.
    pub fn set_line(&mut self, index: usize, factor: f64, x: AffineForm, noise: Noise) {
        let row = self.row_mut(index);
        row[2..].iter_mut().zip(x.basis).for_each(|(scaled, slope)| *scaled = factor * slope);
        row[1] = factor * x.centre + noise.centre;
        let (inherited, magnitude) =
            (factor.abs() * x.radius, factor.abs() * x.magnitude() + noise.centre.abs());
        row[0] = if factor == 0.0 { 0.0 } else { round::above(inherited, inherited + magnitude, 2) };
        match noise.variable {
            Some(variable) => row[2 + variable] = noise.half,
            None => self.widen(index, noise.half),
        }
    }
}

/// An unknown number within `half` of `centre`. If it has a variable of its own, as a noise symbol has
/// in affine arithmetic, later layers can cancel it. Otherwise it goes into the radius.
#[derive(Clone, Copy, Debug)]
pub struct Noise {
    pub centre: f64,
    pub half: f64,
    pub variable: Option<usize>,
}

impl Noise {
    pub fn covering(lo: f64, hi: f64) -> Self {
        let centre = lo.midpoint(hi);
        Self { centre, half: round::sum(hi, -centre).1.max(round::sum(centre, -lo).1), variable: None }
    }
}
