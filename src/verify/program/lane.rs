//! The operations that work on each lane alone. A variant parses from the name of its opcode, or from that of its
//! intrinsic without `llvm.` and the types.

use serde::{Deserialize, Serialize};
use strum::{EnumString, FromRepr};

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub(crate) enum LaneOp {
    Select,
    AddrSpaceCast,
    /// `atomicrmw xchg`, which gives its second operand, of any type.
    Exchange,
    Integer(IntegerOp),
    Float(FloatOp),
}

/// An operation on integers or pointers.
#[derive(Clone, Copy, PartialEq, Debug, EnumString, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum IntegerOp {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    #[strum(disabled)]
    ICmp(IntPredicate),
    Trunc,
    ZExt,
    SExt,
    #[strum(serialize = "ptrtoint", serialize = "ptrtoaddr")]
    PtrToInt,
    IntToPtr,

    // Intrinsics.
    PtrMask,
    UMin,
    UMax,
    SMin,
    SMax,
    UCmp,
    SCmp,
    Abs,
    Ctpop,
    Ctlz,
    Cttz,
    Bswap,
    BitReverse,
    Fshl,
    Fshr,
    Clmul,
    #[strum(serialize = "uadd.sat")]
    UAddSat,
    #[strum(serialize = "usub.sat")]
    USubSat,
    #[strum(serialize = "sadd.sat")]
    SAddSat,
    #[strum(serialize = "ssub.sat")]
    SSubSat,
    #[strum(serialize = "ushl.sat")]
    UShlSat,
    #[strum(serialize = "sshl.sat")]
    SShlSat,
    #[strum(serialize = "uadd.with.overflow")]
    UAddWithOverflow,
    #[strum(serialize = "usub.with.overflow")]
    USubWithOverflow,
    #[strum(serialize = "umul.with.overflow")]
    UMulWithOverflow,
    #[strum(serialize = "sadd.with.overflow")]
    SAddWithOverflow,
    #[strum(serialize = "ssub.with.overflow")]
    SSubWithOverflow,
    #[strum(serialize = "smul.with.overflow")]
    SMulWithOverflow,

    // Only `atomicrmw` has these.
    #[strum(disabled)]
    Nand,
    #[strum(disabled)]
    UIncWrap,
    #[strum(disabled)]
    UDecWrap,
    #[strum(disabled)]
    USubCond,
}

/// The numbers are those of `llvm::CmpInst::Predicate`.
#[derive(Clone, Copy, PartialEq, Debug, FromRepr, Serialize, Deserialize)]
#[repr(i64)]
pub(crate) enum IntPredicate {
    Eq = 32,
    Ne,
    Ugt,
    Uge,
    Ult,
    Ule,
    Sgt,
    Sge,
    Slt,
    Sle,
}

bitflags::bitflags! {
    /// The relations under which an `fcmp` is true. These are the bits of `llvm::CmpInst::Predicate`.
    #[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
    pub(crate) struct FloatPredicate: u8 {
        const EQUAL = 1;
        const GREATER = 1 << 1;
        const LESS = 1 << 2;
        const UNORDERED = 1 << 3;
    }
}

/// An operation that takes or gives a float of up to 64 bits.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub(crate) enum FloatOp {
    Sign(SignOp),
    Arithmetic(FloatArithmetic),
    FCmp(FloatPredicate),
    IsFpClass,
    ToInteger(FloatToInteger),
    /// `sitofp` or `uitofp`
    FromInteger {
        is_signed: bool,
    },
}

/// An operation that changes only the sign bit, even of a NaN or a subnormal number.
#[derive(Clone, Copy, PartialEq, Debug, EnumString, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum SignOp {
    FNeg,
    FAbs,
    CopySign,
}

/// An operation that computes a float from floats.
#[derive(Clone, Copy, PartialEq, Debug, EnumString, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum FloatArithmetic {
    FAdd,
    FSub,
    FMul,
    FDiv,
    FRem,
    Fma,
    FMulAdd,
    Sqrt,
    FpExt,
    FpTrunc,
    /// `llvm.fptrunc.round`
    #[strum(disabled)]
    FpTruncRound(RoundingMode),
    Canonicalize,
    Floor,
    Ceil,
    Trunc,
    Round,
    #[strum(serialize = "roundeven", serialize = "rint", serialize = "nearbyint")]
    RoundEven,
    // The second names are those after `vector.reduce.`.
    #[strum(serialize = "minnum", serialize = "fmin")]
    MinNum,
    #[strum(serialize = "maxnum", serialize = "fmax")]
    MaxNum,
    #[strum(serialize = "minimum", serialize = "fminimum")]
    Minimum,
    #[strum(serialize = "maximum", serialize = "fmaximum")]
    Maximum,
    MinimumNum,
    MaximumNum,
    Ldexp,
    Frexp,
    Modf,
    Powi,
    #[strum(disabled)]
    Math(MathFunction),
}

/// The functions of C's library that need not be correctly rounded.
#[derive(Clone, Copy, PartialEq, Debug, EnumString, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum MathFunction {
    Sin,
    Cos,
    SinCos,
    SinCosPi,
    CosPi,
    Tan,
    Asin,
    Acos,
    Atan,
    Atan2,
    Sinh,
    Cosh,
    Tanh,
    Exp,
    Exp2,
    Exp10,
    Log,
    Log2,
    Log10,
    Pow,
}

#[derive(Clone, Copy, PartialEq, Debug, EnumString, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum FloatToInteger {
    FpToSi,
    FpToUi,
    #[strum(serialize = "fptosi.sat")]
    FpToSiSat,
    #[strum(serialize = "fptoui.sat")]
    FpToUiSat,
    #[strum(serialize = "lround", serialize = "llround")]
    LRound,
    #[strum(serialize = "lrint", serialize = "llrint")]
    LRint,
}

/// It parses from the metadata that `llvm.fptrunc.round` takes.
#[derive(Clone, Copy, PartialEq, Debug, EnumString, Serialize, Deserialize)]
pub(crate) enum RoundingMode {
    #[strum(serialize = "round.upward")]
    Upward,
    #[strum(serialize = "round.downward")]
    Downward,
    #[strum(serialize = "round.towardzero")]
    TowardZero,
    #[strum(serialize = "round.tonearest")]
    ToNearest,
}
