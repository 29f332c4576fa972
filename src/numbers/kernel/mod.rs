//! SIMD kernels. The instruction set is chosen at run time: AVX-512, AVX2, NEON or none.

mod ends;
mod lanes;
mod matrix;
mod sparse;
mod spectral;
mod spread;

pub use ends::Ends;
pub use lanes::{GROUP, Lanes};
pub use matrix::{Column, Multiplier, RowIndex, nonzero_columns};
pub use sparse::{Entry, Lane, SparseProduct, SparseVector, sparse_roundings};
pub use spectral::is_contraction;
pub use spread::{Reach, Spread};

/// Declares a function whose body is compiled once for each instruction set, with `$simd` bound
/// to a [`pulp::Simd`] of type `S`. Whatever it calls must be inlined to share in that.
macro_rules! vectorised {
    ($(#[$doc:meta])* $vis:vis fn $name:ident<$life:lifetime>($simd:ident $(, $arg:ident: $type:ty)* $(,)?) -> $out:ty $body:block) => {
        $(#[$doc])*
        $vis fn $name<$life>($($arg: $type),*) -> $out {
            struct Call<$life>($($type),*);
            impl<$life> pulp::WithSimd for Call<$life> {
                type Output = $out;

                #[inline(always)]
                fn with_simd<S: pulp::Simd>(self, $simd: S) -> $out {
                    let Self($($arg),*) = self;
                    $body
                }
            }
            pulp::Arch::new().dispatch(Call($($arg),*))
        }
    };
}

pub(crate) use vectorised;

/// Runs `work` as compiled for the best instruction set, for loops that the compiler vectorises by itself. It must be
/// inlined, with all that it calls.
#[inline(always)]
pub fn vectorise<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

/// Rounds to nearest, and ends with the shorter of the two.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
