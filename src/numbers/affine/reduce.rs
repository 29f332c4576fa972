//! Order reduction: a zonotope with fewer symbols around a given one.

use super::{Affine, spread, up};
use crate::numbers::round;

/// With more forms than this, finding a zonotope's own axes costs more than a step does.
const MAX_CONDENSED: usize = 32;

/// A flat zonotope counts as having at least this share of its squared width in each direction.
const LEAST_THICKNESS: f64 = 1e-6;

impl Affine {
    /// Girard's order reduction (2005). Of the symbols from `first` on, it keeps the `kept` that a box would
    /// enclose worst, and gives each form one symbol for the rest and for its error. Gives the new number of symbols.
    pub fn reduce(forms: &mut [Self], first: usize, kept: usize) -> usize {
        let count = forms.iter().map(|form| form.slopes.len().saturating_sub(first)).max().unwrap_or(0);
        let mut norms = vec![(0.0, 0.0f64); count];
        for form in forms.iter().filter(|form| form.spread > 0.0) {
            let scale = form.spread.recip();
            for ((total, largest), slope) in norms.iter_mut().zip(form.slopes.iter().skip(first)) {
                (*total, *largest) = (*total + scale * slope.abs(), largest.max(scale * slope.abs()));
            }
        }
        let loss = |symbol: &usize| norms[*symbol].0 - norms[*symbol].1;
        let mut symbols: Vec<usize> = (0..count).filter(|symbol| loss(symbol) > 1e-9).collect();
        if symbols.len() > kept {
            symbols.select_nth_unstable_by(kept, |a, b| loss(b).total_cmp(&loss(a)));
            symbols.truncate(kept);
        }
        let mut next = first + symbols.len();
        for form in forms.iter_mut().filter(|form| form.is_bounded()) {
            let mut slopes = std::mem::take(&mut form.slopes);
            let mut rest = slopes.split_off(first.min(slopes.len()));
            if !rest.is_empty() {
                slopes.extend(symbols.iter().map(|&symbol| rest.get_mut(symbol).map_or(0.0, std::mem::take)));
            }
            let boxed = Self::new(form.centre, slopes, up(form.error + spread(&rest), 1));
            *form = boxed.named(next);
            next = next.max(form.slopes.len());
        }
        next
    }

    /// The same along the zonotope's own axes, as in Lohner's method (1987): the smallest symbols are enclosed in a
    /// parallelotope that has its shape. Boxes would fill the directions in which it is thin. Where a controller has
    /// high gains in those, they make a tube grow though all its runs converge.
    pub fn condense(forms: &mut [Self], first: usize, kept: usize) -> usize {
        let count = Self::reduce(forms, first, if forms.len() > MAX_CONDENSED { kept } else { usize::MAX });
        if count <= first + kept + forms.len() {
            return count;
        }
        // A form that has no symbol to give up stays as it is.
        let has_own = |form: &&mut Self| form.slopes.iter().skip(first).any(|&slope| slope != 0.0);
        let mut forms: Vec<&mut Self> = forms.iter_mut().filter(has_own).collect();
        forms.iter_mut().for_each(|form| form.slopes.resize(count, 0.0));
        let axes = axes(&forms);
        // Each symbol's coordinates along the axes, by forward substitution.
        let mut coordinates: Vec<Vec<f64>> = Vec::new();
        for (form, row) in forms.iter().zip(&axes) {
            let mut own = form.slopes[first..].to_vec();
            for (weight, earlier) in row.iter().zip(&coordinates) {
                own.iter_mut().zip(earlier).for_each(|(rest, x)| *rest -= weight * x);
            }
            own.iter_mut().for_each(|rest| *rest /= row[coordinates.len()]);
            coordinates.push(own);
        }
        let size = |symbol: usize| coordinates.iter().map(|own| own[symbol] * own[symbol]).sum::<f64>();
        let mut ranking: Vec<(f64, usize)> =
            (0..count - first).map(|symbol| (size(symbol), symbol)).collect();
        ranking.select_nth_unstable_by(kept, |a, b| b.0.total_cmp(&a.0));
        let (large, small) = ranking.split_at(kept);
        let radius =
            |own: &Vec<f64>| up(small.iter().map(|&(_, symbol)| own[symbol].abs()).sum(), small.len());
        let radii: Vec<f64> = coordinates.iter().map(radius).collect();
        for (form, row) in forms.iter_mut().zip(&axes) {
            let sides: Vec<f64> = row.iter().zip(&radii).map(|(axis, radius)| axis * radius).collect();
            // The substitution is exact for axes that are a few roundings off (Higham, 2002, theorem 8.5).
            let error = round::above(form.error, 2.0 * spread(&sides) + form.error, radii.len() + 2);
            let own = large.iter().map(|&(_, symbol)| form.slopes[first + symbol]);
            let slopes = form.slopes[..first].iter().copied().chain(own).chain(sides).collect();
            **form = Self::new(form.centre, slopes, error);
        }
        first + kept + forms.len()
    }
}

/// The rows of the Cholesky factor of the slopes' Gram matrix. Any lower triangle would be sound.
fn axes(forms: &[&mut Affine]) -> Vec<Vec<f64>> {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let scaled = |form: &&mut Affine| form.slopes.iter().map(|slope| slope / form.spread).collect();
    let (slopes, mut rows): (Vec<Vec<f64>>, Vec<Vec<f64>>) = (forms.iter().map(scaled).collect(), Vec::new());
    for own in &slopes {
        let mut row = Vec::new();
        for (other, earlier) in slopes.iter().zip(&rows) {
            row.push((dot(own, other) - dot(&row, earlier)) / earlier[row.len()]);
        }
        let square = dot(own, own);
        row.push(((square - dot(&row, &row)).max(0.0) + LEAST_THICKNESS * square).sqrt());
        rows.push(row);
    }
    rows.iter().zip(forms).map(|(row, form)| row.iter().map(|x| x * form.spread).collect()).collect()
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    #[test]
    fn a_reduced_zonotope_holds_the_given_one_at_the_same_first_symbols() {
        for seed in 0..200 {
            let mut rng = Rng::with_seed(seed);
            let (size, shared) = (rng.usize(1..6), Vec::from_iter((0..30).map(|_| rng.f64() - 0.5)));
            let thickness = [1.0, 1e-3, 1e-9, 0.0][seed as usize % 4];
            let scales: Vec<f64> = (0..size).map(|_| 10f64.powi(rng.i32(-9..9))).collect();
            let mut form = |scale: &f64| {
                let slopes = shared.iter().map(|x| scale * (x + thickness * (rng.f64() - 0.5))).collect();
                Affine::new(0.0, slopes, scale * thickness * rng.f64())
            };
            let given: Vec<Affine> = scales.iter().map(&mut form).collect();
            let mut reduced = given.clone();
            let count = [Affine::reduce, Affine::condense][seed as usize / 100](&mut reduced, 2, 5);
            assert!(count <= 7 + size && reduced.iter().all(|form| form.slopes.len() <= count));
            assert!(given.iter().zip(&reduced).all(|(old, new)| old.slopes[..2] == new.slopes[..2]));
            for _ in 0..50 {
                let mut direction: Vec<f64> = scales.iter().map(|_| rng.f64() - 0.5).collect();
                // In half of the directions, the zonotope is thin.
                direction[0] -= if rng.bool() { direction.iter().sum() } else { 0.0 };
                let support = |forms: &[Affine]| {
                    let weighted =
                        || forms.iter().zip(direction.iter().zip(&scales).map(|(x, scale)| x / scale));
                    let slope = |symbol| {
                        weighted().map(|(x, by)| by * x.slopes.get(symbol).unwrap_or(&0.0)).sum::<f64>()
                    };
                    (2..30)
                        .map(|symbol| slope(symbol).abs())
                        .chain(weighted().map(|(x, by)| by.abs() * x.error))
                        .sum::<f64>()
                };
                assert!(support(&given) <= support(&reduced) + 1e-14, "seed {seed}");
            }
        }
    }
}
