//! Numbers as arguments: whether one is of the kind that its parameter takes, and its bytes.

use std::fmt;

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Status};
use serde::{Deserialize, Serialize};

use super::{Argument, refusal};
use crate::diagnostic::text::symbol;
use crate::error::Error;
use crate::machine::KernelParameter;
use crate::ptx::Type;

/// A format of floating-point numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "they have the names of LLVM's types")]
pub enum FloatType {
    Half,
    Bfloat,
    Float,
    Double,
}

/// A number as an argument.
#[derive(Clone, Debug)]
pub enum Scalar {
    /// An integer of a stated size, as its bytes.
    Integer(Vec<u8>),
    /// A float of a stated format, as its bytes.
    Float(FloatType, Vec<u8>),
    /// An integer that takes the type of its parameter.
    PlainInteger(i128),
    /// A float that takes the format of its parameter.
    PlainFloat(f64),
}

/// What the IR, or else the PTX, says of a parameter of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum ParameterType {
    /// With its bits.
    Integer(u32),
    /// An integer type of PTX, which pointers have too.
    IntegerOrPointer(u32),
    Float(FloatType),
    Pointer,
    /// A struct, an array or a vector, or mere bits.
    Other,
}

impl ParameterType {
    /// What the PTX says.
    pub(crate) fn of(parameter: &KernelParameter) -> Self {
        use Type::{F16, F32, F64, S8, S16, S32, S64, U8, U16, U32, U64};
        match parameter.scalar {
            _ if parameter.pointee.is_some() => Self::Pointer,
            Some(F16) => Self::Float(FloatType::Half),
            Some(F32) => Self::Float(FloatType::Float),
            Some(F64) => Self::Float(FloatType::Double),
            Some(ty @ (U8 | U16 | U32 | U64 | S8 | S16 | S32 | S64)) => Self::IntegerOrPointer(ty.bits().into()),
            _ => Self::Other,
        }
    }
}

impl fmt::Display for FloatType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Half => "f16",
            Self::Bfloat => "bf16",
            Self::Float => "f32",
            Self::Double => "f64",
        })
    }
}

impl fmt::Display for ParameterType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(bits) | Self::IntegerOrPointer(bits) => write!(f, "an `i{bits}`"),
            Self::Float(format) => write!(f, "a float, `{format}`,"),
            Self::Pointer => f.write_str("a pointer"),
            Self::Other => f.write_str("bytes of no known type"),
        }
    }
}

/// One parameter of a kernel.
pub(crate) struct Parameter<'k> {
    pub(crate) kernel: &'k str,
    pub(crate) number: usize,
    pub(crate) ty: ParameterType,
    pub(crate) bytes: usize,
}

impl Parameter<'_> {
    /// The bytes of an argument that is a [`Scalar`], and `None` for any other. It is an error if the kernel would take
    /// the bits for something else than they are. Sizes are compared later.
    ///
    /// NumPy lets an array without dimensions stand for a number, so the address of one is never taken for an integer.
    pub(crate) fn bytes_of(&self, argument: &Argument<'_>, has_no_dimensions: bool) -> Result<Option<Vec<u8>>, Error> {
        match (argument, self.ty) {
            (Argument::Value(_), _) => Ok(None),
            (Argument::Scalar(scalar), _) => self.convert(scalar).map(Some),
            (_, ParameterType::Integer(_) | ParameterType::Float(_)) if has_no_dimensions => {
                Err(self.mismatch("an array", "pass its element, which is `array[()]` in NumPy"))
            }
            (_, ParameterType::Float(_)) => {
                Err(self.mismatch("a pointer", "pass a number, and check the order of the arguments"))
            }
            _ => Ok(None),
        }
    }

    fn convert(&self, scalar: &Scalar) -> Result<Vec<u8>, Error> {
        use ParameterType::{Float, Integer, IntegerOrPointer, Other, Pointer};
        const AS_BITS: &str = "give it the type of the parameter or none, or pass its bytes if those bits are meant";
        match (scalar, self.ty) {
            (Scalar::Integer(_), Float(_)) => Err(self.mismatch("an integer", AS_BITS)),
            (Scalar::Integer(bytes), _) | (Scalar::Float(_, bytes), Other) => Ok(bytes.clone()),
            (Scalar::Float(given, bytes), Float(wanted)) if *given == wanted => Ok(bytes.clone()),
            // Numba and others have no type for a float of 16 bits.
            (Scalar::Float(_, bytes), Integer(16) | IntegerOrPointer(16)) if bytes.len() == 2 => Ok(bytes.clone()),
            (Scalar::Float(given, _), _) => Err(self.mismatch(&format!("a float, `{given}`"), AS_BITS)),
            (_, Pointer) => {
                Err(self
                    .mismatch("a number", "pass a buffer or a null pointer; an address needs a size, as in `u64:16`"))
            }
            (_, Other) => {
                Err(self.mismatch("a number without a type", "give it one, as in `f16:0.5` or `numpy.float16(0.5)`"))
            }
            (Scalar::PlainFloat(_), Integer(_) | IntegerOrPointer(_)) => {
                Err(self.mismatch("a float", "pass a whole number"))
            }
            (&Scalar::PlainInteger(value), Integer(bits) | IntegerOrPointer(bits)) => {
                self.fitting(integer_bits(value, bits), value)
            }
            (&Scalar::PlainInteger(value), Float(format)) => self.fitting(float_bits(scalar, format), value),
            (&Scalar::PlainFloat(value), Float(format)) => self.fitting(float_bits(scalar, format), value),
        }
    }

    fn fitting(&self, bits: Option<u128>, value: impl fmt::Debug) -> Result<Vec<u8>, Error> {
        let bytes = bits.and_then(|bits| Some(bits.to_le_bytes().get(..self.bytes)?.to_vec()));
        bytes.ok_or_else(|| self.mismatch(&format!("{value:?}"), "pass a number that fits"))
    }

    fn mismatch(&self, given: &str, help: &str) -> Error {
        let Self { kernel, number, ty, .. } = self;
        refusal(format!("argument {number} is {given}, and {} takes {ty} there", symbol(kernel)), help)
    }
}

/// The IR does not say whether an integer has a sign, so either range will do.
fn integer_bits(value: i128, bits: u32) -> Option<u128> {
    let unused = 128u32.checked_sub(bits)?;
    let kept = (value as u128) << unused >> unused;
    (value << unused >> unused == value || kept == value as u128).then_some(kept)
}

/// A plain number, rounded to the nearest. `None` if it is too large.
fn float_bits(number: &Scalar, format: FloatType) -> Option<u128> {
    fn round<T: Float>(number: &Scalar) -> Option<u128>
    where
        Double: FloatConvert<T>,
    {
        let rounded = match *number {
            Scalar::PlainInteger(value) => T::from_i128(value),
            Scalar::PlainFloat(value) => Double::from_bits(value.to_bits().into()).convert(&mut false),
            _ => return None,
        };
        (!rounded.status.contains(Status::OVERFLOW)).then(|| rounded.value.to_bits())
    }
    match format {
        FloatType::Half => round::<Half>(number),
        FloatType::Bfloat => round::<BFloat>(number),
        FloatType::Float => round::<Single>(number),
        FloatType::Double => round::<Double>(number),
    }
}
