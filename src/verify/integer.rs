//! One lane of the instructions and intrinsics on integers and pointers, as LangRef defines them.

use ethnum::{I256, U256};

use super::bound::Bound;
use super::program::{Flags, IntPredicate, IntegerOp as Op};
use super::scalar::{LaneResult, Marks, Scalar, bits_between, ones, signed};
use super::stop::{Step, undefined};

/// One operation on one lane.
pub(super) struct Lane<'a> {
    pub(super) operation: Op,
    pub(super) flags: Flags,
    pub(super) operands: &'a [Scalar],
    /// The bits of the first operand.
    pub(super) width: u32,
    pub(super) result_width: u32,
}

/// A sum, difference or product that wraps around.
#[derive(Clone, Copy)]
struct Wrapped {
    bits: U256,
    overflows_unsigned: bool,
    overflows_signed: bool,
}

/// The bits of a result that is not poison. Those above its width may be set.
struct Computed {
    bits: U256,
    /// The flag of the intrinsics `*.with.overflow`.
    overflows: bool,
}

impl Lane<'_> {
    pub(super) fn apply(&self) -> Step<LaneResult> {
        if self.is_undefined_division() {
            return undefined("divides by zero, by an undefined value, or with an overflow");
        }
        let marks = Marks::derived_from(self.operands);
        let computed = if marks.contains(Marks::POISON) { None } else { self.compute() };
        let Some(Computed { bits, overflows }) = computed else {
            return Ok(LaneResult { value: Scalar::poison(self.result_width), second: Scalar::poison(1) });
        };
        let mask = ones(self.result_width);
        let mut value = Scalar::of(bits & mask).marked(marks);
        let mut second = Scalar::of(overflows).marked(marks);
        if self.operands.iter().any(|operand| operand.open != 0) {
            value.open = self.open_bits().unwrap_or(U256::MAX) & mask;
            value.bound = self.kept_bound(value);
            second.open = U256::ONE;
        }
        Ok(LaneResult { value, second })
    }

    /// Shifts and masks pack and unpack floats. A result keeps the bound if each open float in it is one of an operand's.
    fn kept_bound(&self, result: Scalar) -> Bound {
        let open_operands = || self.operands.iter().filter(|operand| operand.open != 0);
        let bound =
            open_operands().map(|operand| operand.bound.join(operand.bound)).reduce(Bound::join).unwrap_or_default();
        let Some(precision) = bound.precision else { return bound };
        let sign = U256::from(precision.format().sign());
        let is_copy = |(_, field): (u32, Scalar)| {
            let mut sources = open_operands().flat_map(|operand| operand.fields(precision, self.width));
            field.open == 0
                || sources.any(|(_, source)| source.open == field.open && (source.bits ^ field.bits) & !sign == 0)
        };
        let moves_bits =
            matches!(self.operation, Op::And | Op::Or | Op::Xor | Op::Trunc | Op::ZExt | Op::Shl | Op::LShr);
        let is_whole = self.result_width.is_multiple_of(precision.bits());
        if moves_bits && is_whole && result.fields(precision, self.result_width).all(is_copy) {
            bound
        } else {
            Bound::default()
        }
    }

    /// An operand that the operation lacks is zero.
    fn operand(&self, index: usize) -> Scalar {
        self.operands.get(index).copied().unwrap_or_default()
    }

    fn has(&self, flag: Flags) -> bool {
        self.flags.intersects(flag)
    }

    fn is_undefined_division(&self) -> bool {
        let is_signed = match self.operation {
            Op::SDiv | Op::SRem => true,
            Op::UDiv | Op::URem => false,
            _ => return false,
        };
        let dividend = self.operand(0);
        let divisor = self.operand(1);
        let may_be_lowest = dividend.is_undefined() || dividend.bits == U256::ONE << (self.width - 1);
        let overflows = is_signed && may_be_lowest && divisor.bits == ones(self.width);
        divisor.is_undefined() || divisor.bits == 0 || overflows
    }

    /// The open bits of the result, or `None` where an open bit of an operand can reach any of them.
    fn open_bits(&self) -> Option<U256> {
        if self.may_be_poison() {
            return None;
        }
        let a = self.operand(0);
        let b = self.operand(1);
        let count = (b.open == 0).then(|| b.bits.as_u32());
        Some(match self.operation {
            Op::And => (a.open | b.open) & (a.bits | a.open) & (b.bits | b.open),
            Op::Or => (a.open | b.open) & (!a.bits | a.open) & (!b.bits | b.open),
            Op::Xor => a.open | b.open,
            Op::Trunc | Op::ZExt | Op::PtrToInt | Op::IntToPtr => a.open,
            Op::SExt => signed(a.open, self.width).as_u256(),
            Op::Shl => a.open << count?,
            Op::LShr => a.open >> count?,
            Op::AShr => (signed(a.open, self.width) >> count?).as_u256(),
            Op::Add => {
                let least = (a.bits & !a.open).checked_add(b.bits & !b.open)?;
                bits_between(least, (a.bits | a.open).checked_add(b.bits | b.open)?)
            }
            Op::ICmp(IntPredicate::Eq | IntPredicate::Ne) if (a.bits ^ b.bits) & !(a.open | b.open) != 0 => U256::ZERO,
            Op::ICmp(IntPredicate::Eq | IntPredicate::Ne) => return None,
            Op::ICmp(predicate) if (a.open | b.open) >> (self.width - 1) == 0 => {
                let with_least = holds(predicate, a.bits & !a.open, b.bits | b.open, self.width);
                (with_least != holds(predicate, a.bits | a.open, b.bits & !b.open, self.width)).into()
            }
            _ => return None,
        })
    }

    /// Whether some value of the open bits would break one of its flags.
    fn may_be_poison(&self) -> bool {
        let flags = Flags::NO_UNSIGNED_WRAP | Flags::EXACT | Flags::DISJOINT | Flags::NON_NEGATIVE | Flags::SAME_SIGN;
        if !self.has(flags | Flags::NO_SIGNED_WRAP) {
            return false;
        }
        // Set bits are what breaks these, and a sign that is open what breaks `nsw`.
        let fullest: Vec<_> = self.operands.iter().map(|operand| Scalar::of(operand.bits | operand.open)).collect();
        let may_be_negative = fullest.iter().any(|operand| signed(operand.bits, self.width) < 0);
        may_be_negative && self.has(Flags::NO_SIGNED_WRAP) || Lane { operands: &fullest, ..*self }.compute().is_none()
    }

    /// `None` for poison.
    fn compute(&self) -> Option<Computed> {
        let width = self.width;
        // The operands as unsigned numbers, and as signed ones.
        let a = self.operand(0).bits;
        let b = self.operand(1).bits;
        let x = signed(a, width);
        let y = signed(b, width);
        let all = ones(width);
        let highest = (all >> 1u32).as_i256();
        let lowest = !highest;

        let wrapped = |(bits, carries): (U256, bool), exact: Option<I256>| Wrapped {
            bits,
            overflows_unsigned: carries || bits > all,
            overflows_signed: exact.is_none_or(|exact| exact < lowest || exact > highest),
        };
        let sum = || wrapped(a.overflowing_add(b), x.checked_add(y));
        let difference = || wrapped(a.overflowing_sub(b), x.checked_sub(y));
        let product = || wrapped(a.overflowing_mul(b), x.checked_mul(y));
        let shifted_left = |count: u32| Wrapped {
            bits: a << count,
            overflows_unsigned: (a << count & all) >> count != a,
            overflows_signed: signed(a << count & all, width) >> count != x,
        };
        let with_unsigned_flag = |it: Wrapped| Some(Computed { bits: it.bits, overflows: it.overflows_unsigned });
        let with_signed_flag = |it: Wrapped| Some(Computed { bits: it.bits, overflows: it.overflows_signed });
        // A shift by the width or more is poison.
        let count = (b < U256::from(width)).then(|| b.as_u32());
        let rotation = || (self.operand(2).bits % U256::from(width)).as_u32();
        let is_exact = self.has(Flags::EXACT);

        let bits = match self.operation {
            Op::Add => self.poison_if_wrapped(sum())?,
            Op::Sub => self.poison_if_wrapped(difference())?,
            Op::Mul => self.poison_if_wrapped(product())?,
            Op::UDiv => poison_if(is_exact && a % b != 0, a / b)?,
            Op::SDiv => poison_if(is_exact && x % y != 0, (x / y).as_u256())?,
            Op::URem => a % b,
            Op::SRem => (x % y).as_u256(),
            Op::And | Op::PtrMask => a & b,
            Op::Or => poison_if(self.has(Flags::DISJOINT) && a & b != 0, a | b)?,
            Op::Xor => a ^ b,
            Op::Shl => self.poison_if_wrapped(shifted_left(count?))?,
            Op::LShr => poison_if(is_exact && a & ones(count?) != 0, a >> count?)?,
            Op::AShr => poison_if(is_exact && a & ones(count?) != 0, (x >> count?).as_u256())?,
            Op::ICmp(predicate) => {
                let signs_differ = (x < 0) != (y < 0);
                poison_if(self.has(Flags::SAME_SIGN) && signs_differ, holds(predicate, a, b, width).into())?
            }
            Op::Trunc => self.poison_if_wrapped(Wrapped {
                bits: a,
                overflows_unsigned: a > ones(self.result_width),
                overflows_signed: signed(a, self.result_width) != x,
            })?,
            Op::ZExt => poison_if(self.has(Flags::NON_NEGATIVE) && x < 0, a)?,
            Op::SExt => x.as_u256(),
            Op::PtrToInt | Op::IntToPtr => a,

            Op::UMin => a.min(b),
            Op::UMax => a.max(b),
            Op::SMin => x.min(y).as_u256(),
            Op::SMax => x.max(y).as_u256(),
            Op::UCmp => I256::from(a.cmp(&b) as i8).as_u256(),
            Op::SCmp => I256::from(x.cmp(&y) as i8).as_u256(),
            // The second operand of these three says whether their edge case is poison.
            Op::Abs => poison_if(x == lowest && b != 0, x.wrapping_abs().as_u256())?,
            Op::Ctlz => poison_if(a == 0 && b != 0, (a.leading_zeros() - (256 - width)).into())?,
            Op::Cttz => poison_if(a == 0 && b != 0, a.trailing_zeros().min(width).into())?,
            Op::Ctpop => a.count_ones().into(),
            Op::Bswap => a.swap_bytes() >> (256 - width),
            Op::BitReverse => a.reverse_bits() >> (256 - width),
            Op::Fshl => match rotation() {
                0 => a,
                count => a << count | b >> (width - count),
            },
            Op::Fshr => match rotation() {
                0 => b,
                count => a << (width - count) | b >> count,
            },
            Op::Clmul => (0..width).filter(|&bit| b >> bit & 1 != 0).fold(U256::ZERO, |sum, bit| sum ^ a << bit),
            Op::UAddSat => a.saturating_add(b).min(all),
            Op::USubSat => a.saturating_sub(b),
            Op::SAddSat => x.saturating_add(y).clamp(lowest, highest).as_u256(),
            Op::SSubSat => x.saturating_sub(y).clamp(lowest, highest).as_u256(),
            Op::UShlSat if shifted_left(count?).overflows_unsigned => all,
            Op::SShlSat if shifted_left(count?).overflows_signed => if x < 0 { lowest } else { highest }.as_u256(),
            Op::UShlSat | Op::SShlSat => a << count?,
            Op::UAddWithOverflow => return with_unsigned_flag(sum()),
            Op::USubWithOverflow => return with_unsigned_flag(difference()),
            Op::UMulWithOverflow => return with_unsigned_flag(product()),
            Op::SAddWithOverflow => return with_signed_flag(sum()),
            Op::SSubWithOverflow => return with_signed_flag(difference()),
            Op::SMulWithOverflow => return with_signed_flag(product()),

            Op::Nand => !(a & b),
            Op::UIncWrap if a >= b => U256::ZERO,
            Op::UIncWrap => a + 1,
            Op::UDecWrap if a == 0 || a > b => b,
            Op::UDecWrap => a - 1,
            Op::USubCond => a.checked_sub(b).unwrap_or(a),
        };
        Some(Computed { bits, overflows: false })
    }

    /// Applies `nuw` and `nsw`.
    fn poison_if_wrapped(&self, result: Wrapped) -> Option<U256> {
        let is_poison = result.overflows_unsigned && self.has(Flags::NO_UNSIGNED_WRAP)
            || result.overflows_signed && self.has(Flags::NO_SIGNED_WRAP);
        poison_if(is_poison, result.bits)
    }
}

fn poison_if(is_poison: bool, bits: U256) -> Option<U256> {
    (!is_poison).then_some(bits)
}

fn holds(predicate: IntPredicate, a: U256, b: U256, width: u32) -> bool {
    let x = signed(a, width);
    let y = signed(b, width);
    match predicate {
        IntPredicate::Eq => a == b,
        IntPredicate::Ne => a != b,
        IntPredicate::Ugt => a > b,
        IntPredicate::Uge => a >= b,
        IntPredicate::Ult => a < b,
        IntPredicate::Ule => a <= b,
        IntPredicate::Sgt => x > y,
        IntPredicate::Sge => x >= y,
        IntPredicate::Slt => x < y,
        IntPredicate::Sle => x <= y,
    }
}
