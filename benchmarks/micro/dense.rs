//! The matrix products of the bounding pass beside those of the gemm crate, on one thread.

use std::hint::black_box;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use micro::numbers::kernel::{Lanes, Multiplier};
use micro::proof::literal::Var;
use micro::quickest;

const SIZES: [usize; 4] = [50, 100, 200, 784];
const LANES: [usize; 2] = [8, 32];
/// gemm's peak is its best rate on square matrices of these sizes.
const SQUARES: [usize; 4] = [96, 192, 256, 384];

fn main() {
    let peak = SQUARES.map(|size| library(size, size)).into_iter().fold(0.0, f64::max);
    println!("GFLOP/s in f64, and the share of gemm's peak, which is {peak:.1}\n");
    println!("| Weights | Lanes | apply | apply_transposed | gemm at this shape |");
    println!("| --- | --- | --- | --- | --- |");
    for size in SIZES {
        for lanes in LANES {
            let [forward, backward, gemm] = [
                kernel(size, lanes, Multiplier::apply),
                kernel(size, lanes, Multiplier::apply_transposed),
                library(size, lanes),
            ]
            .map(|rate| format!("{rate:.1} ({:.0}%)", 100.0 * rate / peak));
            println!("| {size} x {size} | {lanes} | {forward} | {backward} | {gemm} |");
        }
    }
}

fn kernel(
    size: usize,
    width: usize,
    product: impl Fn(&mut Multiplier, &[&[f64]], &[Var], &[Var], &mut Lanes),
) -> f64 {
    let weights: Vec<f64> = (0..size * size).map(|_| entry()).collect();
    let rows: Vec<&[f64]> = weights.chunks(size).collect();
    let variables: Vec<Var> = (0..2 * size as u32).map(Var).collect();
    let (operands, outputs) = variables.split_at(size);
    let (mut multiplier, mut lanes) = (Multiplier::default(), Lanes::default());
    lanes.reshape(variables.len(), width);
    variables.iter().for_each(|variable| lanes.row_mut(variable.index()).fill_with(entry));
    gigaflops(size, width, || product(&mut multiplier, &rows, operands, outputs, black_box(&mut lanes)))
}

fn library(size: usize, width: usize) -> f64 {
    let weights = Mat::from_fn(size, size, |_, _| entry());
    let sources = Mat::from_fn(width, size, |_, _| entry());
    let mut targets = Mat::zeros(width, size);
    gigaflops(size, width, || matmul(black_box(&mut targets), Accum::Add, &sources, &weights, 1.0, Par::Seq))
}

fn gigaflops(size: usize, width: usize, mut product: impl FnMut()) -> f64 {
    let operations = 2 * size * size * width;
    // A small product takes hardly longer than reading the clock.
    let repeats = 2_000_000usize.div_ceil(operations);
    (repeats * operations) as f64 / quickest(|| (0..repeats).for_each(|_| product())) / 1e9
}

fn entry() -> f64 {
    fastrand::f64() - 0.5
}
