//! How far a function may be from the correctly rounded result.
//!
//! The figures are those of the PTX ISA for its approximate instructions, and of the CUDA C++ Programming Guide for
//! libdevice. Where they differ by precision or by release, the largest is here.

use serde::{Deserialize, Serialize};

use super::types::Precision;

/// The error of one implementation is at most the sum of these three.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Accuracy {
    pub(crate) ulps: f64,
    pub(crate) relative: f64,
    pub(crate) absolute: f64,
    /// It may be the result for operands that are this many units in the last place away.
    pub(crate) operand_ulps: f64,
    pub(crate) course: Course,
}

/// How a function's result changes with its operands, which tells how an error in those spreads.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Course {
    /// It turns or has a pole at most once where an operand changes by a small part of itself.
    #[default]
    Smooth,
    /// The same where an operand changes by a small part of 1.
    Periodic,
    /// It jumps back and forth, as a remainder does.
    Irregular,
}

/// The functions of C's library, by their names for `double`, with their errors in units in the last place.
const LIBRARY: [(f64, Course, &str); 9] = [
    (2.0, Course::Smooth, "rsqrt cbrt rcbrt rhypot rnorm3d rnorm4d exp exp2 exp10 expm1 log log2 log10 log1p"),
    (2.0, Course::Smooth, "atan cosh tanh erf"),
    (4.0, Course::Smooth, "hypot norm3d norm4d asin acos atan2 sinh asinh acosh atanh erfcx"),
    (8.0, Course::Smooth, "pow powi erfc erfinv erfcinv normcdf normcdfinv cyl_bessel_i0 cyl_bessel_i1"),
    (2.0, Course::Periodic, "sin cos sincos sinpi cospi sincospi"),
    (4.0, Course::Periodic, "tan"),
    (11.0, Course::Periodic, "tgamma"),
    (9.0, Course::Periodic, WITH_ABSOLUTE_ERROR),
    (0.0, Course::Irregular, "fmod remainder nextafter logb ilogb"),
];
/// Near their zeros these have no bound in units in the last place.
const WITH_ABSOLUTE_ERROR: &str = "j0 j1 jn y0 y1 yn lgamma";

fn is_in(list: &str, name: &str) -> bool {
    list.split(' ').any(|each| each == name)
}

fn power_of_two(exponent: i32) -> f64 {
    2f64.powi(exponent)
}

impl Accuracy {
    pub(crate) fn of_ulps(ulps: f64) -> Self {
        Self { ulps, ..Self::default() }
    }

    pub(crate) fn is_exact(&self) -> bool {
        self.ulps == 0.0 && self.relative == 0.0 && self.absolute == 0.0
    }

    /// For a function of libdevice without `__nv_`, of C's library, or an intrinsic of LLVM's that stands for one.
    pub(crate) fn of_function(name: &str, precision: Precision) -> Option<Self> {
        let row = |name| Some((name, LIBRARY.into_iter().find(|(.., names)| is_in(names, name))?));
        let (name, (ulps, course, _)) = row(name).or_else(|| row(name.strip_suffix('f')?))?;
        let absolute = match precision {
            _ if !is_in(WITH_ABSOLUTE_ERROR, name) => 0.0,
            Precision::Double => 5e-12,
            _ => 2.2e-6,
        };
        Some(Self { ulps, absolute, course, ..Self::default() })
    }

    /// For an instruction with `.approx` or `.full`, by its opcode.
    pub(crate) fn of_instruction(opcode: &str, precision: Precision) -> Self {
        let usual = Self::of_ulps(2.0);
        match opcode {
            // With `.ftz`, these two give only the high word.
            "rcp" | "rsqrt" if precision == Precision::Double => Self { relative: power_of_two(-19), ..usual },
            // Outside the range from -π to π the error grows with the operand.
            "sin" | "cos" => Self { absolute: power_of_two(-20), operand_ulps: 4.0, course: Course::Periodic, ..usual },
            "lg2" => Self { absolute: power_of_two(-22), ..usual },
            "tanh" => Self { relative: power_of_two(-11), ..usual },
            _ => usual,
        }
    }

    /// For an operation with `afn`, which may be made of approximate instructions. LangRef sets no bound on it.
    pub(crate) fn of_approximation(name: &str, precision: Precision) -> Self {
        let precise = Self::of_function(name, precision).unwrap_or_default();
        let loose = Self { ulps: precise.ulps.max(4.0), operand_ulps: 4.0, ..precise };
        match name.strip_suffix('f').unwrap_or(name) {
            "sqrt" | "fdiv" if precision == Precision::Double => {
                Self { relative: power_of_two(-18), ..Self::default() }
            }
            "sqrt" | "fdiv" => Self::of_ulps(3.0),
            _ if precision == Precision::Double => loose,
            "sin" | "cos" | "sincos" | "tan" | "log" | "log2" | "log10" => {
                Self { absolute: power_of_two(-20), ..loose }
            }
            "tanh" => Self { relative: power_of_two(-11), ..loose },
            _ => loose,
        }
    }
}
