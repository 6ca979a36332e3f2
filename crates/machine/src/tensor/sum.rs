//! How tensor cores add products.
//!
//! The products of a group are exact. They and the sum so far are aligned to the largest of their exponents, and each is
//! cut off towards zero some bits below that. The total is exact again, and is rounded to the type of the result.
//!
//! The figures are those of Khattak and Mikaitis, "Accurate models of NVIDIA tensor cores" (2025), and of Xie and others,
//! "MMA-Sim" (2025).

use ptxgen_ptx::target::Gpu;

use crate::float::Format;

/// So many sums are made side by side. The N of every shape is a multiple.
pub(super) const WIDTH: usize = 8;
/// The exponent of a zero. A product with it is never the largest.
pub(super) const NO_EXPONENT: i32 = -4096;

/// The instructions that make a product.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unit {
    Mma,
    Wmma,
    /// `wgmma` and `tcgen05.mma`.
    Asynchronous,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Summation {
    /// How many products a group has.
    pub(super) group: usize,
    /// The bits that are kept below the largest exponent.
    pub(super) kept_bits: i32,
    /// No group is aligned to a lower one.
    pub(super) lowest_exponent: i32,
    /// The bits of the fraction that a result in `f32` has.
    pub(super) result_bits: i32,
    /// Whether the products of each 16 factors are added exactly, and count with the exponents of their scales.
    pub(super) adds_blocks: bool,
    /// Whether the GPU lacks the instruction, so that ptxas makes two products in `f16` of it, and an addition.
    pub(super) is_emulated: bool,
}

impl Summation {
    /// `factor_bits` is the room that an element of A takes.
    pub(crate) fn of(gpu: Gpu, unit: Unit, factor_bits: u32, result: Format) -> Self {
        let number = gpu.number();
        let (group_bits, kept_bits) = match number {
            ..75 => (64, 23),
            75..90 => (128, 24),
            90.. => (256, 25),
        };
        let usual = Self {
            group: (group_bits / factor_bits) as usize,
            kept_bits,
            lowest_exponent: if result == Format::F16 { 4 - kept_bits } else { -108 - kept_bits },
            result_bits: 23,
            adds_blocks: false,
            is_emulated: false,
        };
        match (factor_bits, number, unit) {
            (4, ..) => Self { kept_bits: 35, adds_blocks: true, ..usual },
            (8, 90..120, Unit::Mma) => Self { group: 16, is_emulated: true, ..usual },
            (8, ..100, _) => Self { kept_bits: 13, result_bits: 13, ..usual },
            (32, _, Unit::Wmma) => Self { group: 4, ..usual },
            _ => usual,
        }
    }
}

/// An element of A.
#[derive(Clone, Copy)]
pub(super) struct Factor {
    pub(super) value: f64,
    pub(super) exponent: i32,
    /// The row of B that it is multiplied with.
    pub(super) place: u32,
}

/// Neighbouring elements of a row of B.
#[derive(Clone, Copy, Default)]
pub(super) struct Factors {
    pub(super) values: [f64; WIDTH],
    pub(super) exponents: [i32; WIDTH],
}

/// What a sum is rounded to after each group.
#[derive(Clone, Copy)]
pub(super) struct Accumulator {
    fraction_bits: i32,
    lowest_exponent: i32,
    /// The least magnitude that overflows.
    overflow: f64,
    is_nearest: bool,
}

impl Accumulator {
    pub(super) fn of(format: Format, summation: Summation) -> Self {
        if format == Format::F16 {
            return Self { fraction_bits: 10, lowest_exponent: -14, overflow: power(16), is_nearest: true };
        }
        Self { fraction_bits: summation.result_bits, lowest_exponent: -126, overflow: power(128), is_nearest: false }
    }

    #[inline(always)]
    fn round(self, sum: f64) -> f64 {
        let unit = exponent_of(sum).max(self.lowest_exponent) - self.fraction_bits;
        let units = sum * power(-unit);
        let rounded = if self.is_nearest { units.round_ties_even() } else { units.trunc() } * power(unit);
        // A tensor core gives no negative zero.
        if rounded.abs() >= self.overflow { rounded * f64::INFINITY } else { rounded + 0.0 }
    }
}

/// Two to this power, which is that of a normal `f64`.
#[inline(always)]
pub(super) fn power(exponent: i32) -> f64 {
    f64::from_bits(u64::from((exponent + 1023) as u32) << 52)
}

#[inline(always)]
pub(super) fn exponent_of(value: f64) -> i32 {
    (value.to_bits() >> 52 & 0x7ff) as i32 - 1023
}

impl Summation {
    /// Adds one group to each of some sums. All of it is exact in `f64`, where infinities and NaNs spread as they should.
    #[inline(always)]
    pub(super) fn add_group(self, sums: &mut [f64; WIDTH], a: &[Factor], b: &[Factors], accumulator: Accumulator) {
        /// Above the exponent of any finite term, and within the range of [`power`].
        const HIGHEST_EXPONENT: i32 = 900;
        let mut largest = [0; WIDTH];
        for lane in 0..WIDTH {
            let exponent = exponent_of(sums[lane]).clamp(accumulator.lowest_exponent, HIGHEST_EXPONENT);
            largest[lane] = if sums[lane] == 0.0 { self.lowest_exponent } else { exponent };
        }
        for left in a {
            let right = &b[left.place as usize];
            for (largest, exponent) in largest.iter_mut().zip(right.exponents) {
                *largest = (*largest).max(left.exponent + exponent);
            }
        }
        let mut scales = [0.0; WIDTH];
        let mut totals = [0.0; WIDTH];
        for lane in 0..WIDTH {
            scales[lane] = power(self.kept_bits - largest[lane]);
            totals[lane] = (sums[lane] * scales[lane]).trunc();
        }
        if self.adds_blocks {
            add_terms::<16>(&mut totals, &scales, a, b);
        } else {
            add_terms::<1>(&mut totals, &scales, a, b);
        }
        for lane in 0..WIDTH {
            sums[lane] = accumulator.round(totals[lane] * power(largest[lane] - self.kept_bits));
        }
    }
}

/// A term is the sum of so many products.
#[inline(always)]
fn add_terms<const PRODUCTS: usize>(totals: &mut [f64; WIDTH], scales: &[f64; WIDTH], a: &[Factor], b: &[Factors]) {
    for factors in a.as_chunks::<PRODUCTS>().0 {
        // Adding to a negative zero changes no value, so the compiler leaves the first addition out.
        let mut terms = [-0.0; WIDTH];
        for left in factors {
            let right = &b[left.place as usize];
            for (term, value) in terms.iter_mut().zip(right.values) {
                *term += left.value * value;
            }
        }
        for lane in 0..WIDTH {
            totals[lane] += (terms[lane] * scales[lane]).trunc();
        }
    }
}
