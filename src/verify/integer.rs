//! One lane of the instructions and intrinsics on integers and pointers, as LangRef defines them.

use ethnum::{I256, U256};

use super::program::{Instruction, promise};
use super::scalar::{Scalar, derived, mark, ones, signed};
use super::stop::{Step, undefined, unsupported};

/// The result, and the second field of one that is a pair. `from` is the width of the first operand.
pub(super) fn apply(
    instruction: &Instruction,
    name: &str,
    operands: &[Scalar],
    from: u32,
    to: u32,
) -> Step<[Scalar; 2]> {
    let divisor =
        operands.get(1).filter(|_| matches!(name, "udiv" | "sdiv" | "urem" | "srem") || name.contains("div.fix"));
    if let Some(divisor) = divisor {
        let overflows = name.starts_with('s')
            && divisor.bits == ones(from)
            && (operands[0].is_undefined() || operands[0].bits == U256::ONE << (from - 1));
        if divisor.is_undefined() || divisor.bits == 0 || overflows {
            return undefined("divides by zero, by an undefined value, or with an overflow");
        }
    }
    let marks = derived(operands);
    let value = if marks & mark::POISON != 0 { None } else { compute(instruction, name, operands, from, to)? };
    let Some((bits, second)) = value else { return Ok([Scalar::poison(to), Scalar::poison(1)]) };
    let is_open = operands.iter().any(|each| each.open != 0);
    let open = if is_open { open_bits(instruction, name, operands, from).unwrap_or(U256::MAX) } else { U256::ZERO };
    let flag = Scalar { bits: second.into(), open: is_open.into(), marks };
    Ok([Scalar { bits: bits & ones(to), open: open & ones(to), marks }, flag])
}

/// `None` where an open bit can reach any other.
fn open_bits(instruction: &Instruction, name: &str, operands: &[Scalar], from: u32) -> Option<U256> {
    let (a, b) = (operands[0], operands.get(1).copied().unwrap_or_default());
    let count = || (b.open == 0).then(|| b.bits.as_u32());
    Some(match name {
        // With such a promise, some value of the open bits would make it poison.
        _ if instruction.has(
            promise::NO_SIGNED_WRAP
                | promise::NO_UNSIGNED_WRAP
                | promise::EXACT
                | promise::DISJOINT
                | promise::NOT_NEGATIVE,
        ) =>
        {
            return None;
        }
        "and" => (a.open | b.open) & (a.bits | a.open) & (b.bits | b.open),
        "or" => (a.open | b.open) & (!a.bits | a.open) & (!b.bits | b.open),
        "xor" => a.open | b.open,
        "trunc" | "zext" | "ptrtoint" | "ptrtoaddr" | "inttoptr" => a.open,
        "sext" => signed(a.open, from).as_u256(),
        "shl" => a.open << count()?,
        "lshr" => a.open >> count()?,
        "ashr" => (signed(a.open, from) >> count()?).as_u256(),
        _ => return None,
    })
}

/// `None` for poison.
fn compute(
    instruction: &Instruction,
    name: &str,
    operands: &[Scalar],
    width: u32,
    to: u32,
) -> Step<Option<(U256, bool)>> {
    let [a, b, c] = [0, 1, 2].map(|index| operands.get(index).map_or(U256::ZERO, |each| each.bits));
    let (x, y, all) = (signed(a, width), signed(b, width), ones(width));
    let (highest, has) = ((all >> 1u32).as_i256(), |promises| instruction.has(promises));
    let lowest = !highest;
    // The wrapped result, and whether it overflows as an unsigned and as a signed number.
    let arithmetic = |operator: &str| {
        let (unsigned, exact) = match operator {
            "add" => (a.overflowing_add(b), x.checked_add(y)),
            "sub" => (a.overflowing_sub(b), x.checked_sub(y)),
            _ => (a.overflowing_mul(b), x.checked_mul(y)),
        };
        (unsigned.0, unsigned.1 || unsigned.0 > all, exact.is_none_or(|exact| exact < lowest || exact > highest))
    };
    let unless = |is_poison: bool, bits: U256| (!is_poison).then_some(bits);
    let wraps = |unsigned: bool, signed: bool| {
        unsigned && has(promise::NO_UNSIGNED_WRAP) || signed && has(promise::NO_SIGNED_WRAP)
    };
    let count = b.min(256u32.into()).as_u32();
    let bits = match name {
        "add" | "sub" | "mul" => {
            let (bits, unsigned, signed) = arithmetic(name);
            unless(wraps(unsigned, signed), bits)
        }
        "and" | "ptrmask" => Some(a & b),
        "or" => unless(has(promise::DISJOINT) && a & b != 0, a | b),
        "xor" => Some(a ^ b),
        "icmp" => unless(
            has(promise::SAME_SIGN) && (x < 0) != (y < 0),
            holds(instruction.numbers[0], a.cmp(&b), x.cmp(&y)).into(),
        ),
        "zext" => unless(has(promise::NOT_NEGATIVE) && x < 0, a),
        "sext" => Some(x.as_u256()),
        "trunc" => unless(wraps(a > ones(to), signed(a & ones(to), to) != x), a),
        "ptrtoint" | "ptrtoaddr" | "inttoptr" => Some(a),
        "shl" | "lshr" | "ashr" | "sshl.sat" | "ushl.sat" if count >= width => None,
        "shl" => {
            unless(wraps((a << count & all) >> count != a, signed(a << count & all, width) >> count != x), a << count)
        }
        "lshr" | "ashr" => unless(
            has(promise::EXACT) && a & ones(count) != 0,
            if name == "lshr" { a >> count } else { (x >> count).as_u256() },
        ),
        "udiv" => unless(has(promise::EXACT) && a % b != 0, a / b),
        "sdiv" => unless(has(promise::EXACT) && x % y != 0, (x / y).as_u256()),
        "urem" => Some(a % b),
        "srem" => Some((x % y).as_u256()),
        "umin" => Some(a.min(b)),
        "umax" => Some(a.max(b)),
        "smin" => Some(x.min(y).as_u256()),
        "smax" => Some(x.max(y).as_u256()),
        "ucmp" => Some(I256::from(a.cmp(&b) as i8).as_u256()),
        "scmp" => Some(I256::from(x.cmp(&y) as i8).as_u256()),
        "abs" => unless(x == lowest && b != 0, x.wrapping_abs().as_u256()),
        "ctpop" => Some(a.count_ones().into()),
        "ctlz" => unless(a == 0 && b != 0, (a.leading_zeros() - (256 - width)).into()),
        "cttz" => unless(a == 0 && b != 0, a.trailing_zeros().min(width).into()),
        "bswap" => Some(a.swap_bytes() >> (256 - width)),
        "bitreverse" => Some(a.reverse_bits() >> (256 - width)),
        "fshl" | "fshr" => Some(match ((c % U256::from(width)).as_u32(), name == "fshl") {
            (0, is_left) => {
                if is_left {
                    a
                } else {
                    b
                }
            }
            (count, true) => a << count | b >> (width - count),
            (count, false) => a << (width - count) | b >> count,
        }),
        "clmul" => Some((0..width).filter(|&bit| b >> bit & 1 != 0).fold(U256::ZERO, |sum, bit| sum ^ a << bit)),
        "uadd.sat" => Some(a.saturating_add(b).min(all)),
        "usub.sat" => Some(a.saturating_sub(b)),
        "sadd.sat" => Some(x.saturating_add(y).clamp(lowest, highest).as_u256()),
        "ssub.sat" => Some(x.saturating_sub(y).clamp(lowest, highest).as_u256()),
        "ushl.sat" => Some(if (a << count & all) >> count == a { a << count } else { all }),
        "sshl.sat" if signed(a << count & all, width) >> count == x => Some(a << count),
        "sshl.sat" => Some(if x < 0 { lowest } else { highest }.as_u256()),
        // Those of `atomicrmw` that are no instruction or intrinsic of their own.
        "xchg" => Some(b),
        "nand" => Some(!(a & b)),
        "uinc_wrap" => Some(if a >= b { U256::ZERO } else { a + 1 }),
        "udec_wrap" => Some(if a == 0 || a > b { b } else { a - 1 }),
        "usub_cond" => Some(if a >= b { a - b } else { a }),
        _ => {
            let Some(operation) = name.strip_suffix(".with.overflow") else { return unsupported(name) };
            let (bits, unsigned, signed) = arithmetic(&operation[1..]);
            return Ok(Some((bits, if operation.starts_with('u') { unsigned } else { signed })));
        }
    };
    Ok(bits.map(|bits| (bits, false)))
}

/// By LLVM's numbers for the predicates.
fn holds(predicate: i64, unsigned: std::cmp::Ordering, signed: std::cmp::Ordering) -> bool {
    let order = if predicate >= 38 { signed } else { unsigned };
    match predicate {
        32 => order.is_eq(),
        33 => order.is_ne(),
        34 | 38 => order.is_gt(),
        35 | 39 => order.is_ge(),
        36 | 40 => order.is_lt(),
        _ => order.is_le(),
    }
}
