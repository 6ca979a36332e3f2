//! Changes of a float's sign. In the IR they change one bit, of a NaN or a subnormal number too. In PTX `neg` and `abs`
//! give an unspecified NaN, but for `abs.f64`, which leaves a NaN its sign, and under `.ftz` they flush. Instruction
//! selection even makes them of integer logic.
//!
//! They stay wherever that cannot show: if only arithmetic sees the result, or the operand is no such number.

use rustc_hash::FxHashSet;

use super::float_use::{SignOperation, is_arithmetic, is_move, sign_operation};
use super::{Rewrite, Rewriter, Round, denormal};
use crate::diagnostic::Rule;
use crate::llvm::{Flag, FloatClass, Instruction, Opcode as O, Pass, TypeKind, Value};

pub(super) const REWRITE: Rewrite = Rewrite {
    name: "sign",
    rule: Rule::RewriteSign,
    rounds: &[Round::Before(Pass::LowerAggregateCopies)],
    upstream: &["https://github.com/llvm/llvm-project/pull/219089"],
    run,
};

const FIRST_GPU_TO_NEGATE_HALF: u16 = 53;
const FIRST_GPU_TO_NEGATE_BFLOAT: u16 = 80;

fn run(rewriter: &Rewriter<'_, '_>) {
    let operations =
        rewriter.survey.with(&[O::LLVMFNeg, O::LLVMCall]).filter_map(|each| Some((each, sign_operation(each)?)));
    let operations: Vec<_> =
        operations.filter(|&(each, operation)| may_change_more(rewriter, each, operation)).collect();
    let logic = rewriter.survey.with(&[O::LLVMAnd, O::LLVMOr, O::LLVMXor, O::LLVMAdd, O::LLVMSub, O::LLVMLShr]);
    let logic: Vec<_> = logic.filter(|&each| is_sign_logic(each)).collect();
    let casts: Vec<_> = rewriter.survey.with(&[O::LLVMBitCast]).filter(|&each| folds_to_sign_logic(each)).collect();
    if operations.is_empty() && logic.is_empty() && casts.is_empty() {
        return;
    }
    let seen = seen_values(rewriter);
    let sees = |user: Instruction<'_>| !is_arithmetic(user) && (seen.contains(&*user) || !passes_on(user));
    let operations: Vec<_> = operations.into_iter().filter(|(each, _)| seen.contains(&**each)).collect();
    // The users are chosen first, since the rewrites add others.
    let unaffected: FxHashSet<_> =
        operations.iter().flat_map(|(each, _)| each.using_instructions()).filter(|&user| !sees(user)).collect();
    for (each, operation) in operations {
        let fault = || "LLVM uses `neg` or `abs` for this, which may change more than the sign".to_owned();
        rewriter.announce(each, fault, "change the bit with integer logic; with `nnan` that is not needed");
        let users: Vec<_> =
            each.using_instructions().filter(|user| !unaffected.contains(user) || reads_sign(*user, *each)).collect();
        let exact = if users.iter().all(|&user| is_final_store(user)) {
            as_integers(rewriter, each, operation, Masks::Plain)
        } else {
            let integers = as_integers(rewriter, each, operation, Masks::Hidden);
            rewriter.editor.cast(each, "bitcast", integers, each.ty())
        };
        for user in users {
            if exact.ty() == each.ty() { user.replace_operand(*each, exact) } else { user.set_operand(0, exact) }
        }
    }
    for each in logic.into_iter().filter(|each| seen.contains(&**each)) {
        let fault = || "LLVM makes `neg` or `abs` of this, which may change more than the sign".to_owned();
        rewriter.announce(each, fault, "hide the constant from it");
        let index = u32::from(each.operand(1).is_constant());
        each.set_operand(index, rewriter.editor.hide(each, each.operand(index)));
    }
    for cast in casts.into_iter().filter(|&each| seen.contains(&*each) && folds_to_sign_logic(each)) {
        let fault = || "LLVM makes `neg` or `abs` of this, which may change more than the sign".to_owned();
        rewriter.announce(cast, fault, "hide the integer from it");
        cast.set_operand(0, rewriter.editor.hide(cast, cast.operand(0)));
    }
}

/// Whether it is a store whose value instruction selection cannot forward to a load, as a float again. That works on one
/// block at a time, and makes loads of some calls.
fn is_final_store(user: Instruction<'_>) -> bool {
    /// The bound keeps the time linear.
    const MOST_FOLLOWING: usize = 64;
    let mut following = std::iter::successors(user.next(), |each| each.next()).enumerate();
    user.opcode() == O::LLVMStore
        && following.all(|(count, each)| count < MOST_FOLLOWING && each.opcode() != O::LLVMLoad && !each.is_call())
}

/// Whether all bits but the highest are those of `byte`.
pub(super) fn magnitude_is(bytes: &[u8], byte: u8) -> bool {
    bytes.split_last().is_some_and(|(top, rest)| top & 0x7f == byte & 0x7f && rest.iter().all(|&each| each == byte))
}

/// Whether `.ftz` may flush this float, in the function of `user`. There is none for `double`.
fn may_flush(user: Instruction<'_>, float: Value<'_>) -> bool {
    float.ty().scalar().kind() != TypeKind::Double
        && denormal::has_ftz(user.function())
        && user.may_be(float, FloatClass::Subnormal)
}

fn may_change_more(rewriter: &Rewriter<'_, '_>, each: Instruction<'_>, operation: SignOperation) -> bool {
    let source = each.operand(0);
    let may_be_nan = !each.has(Flag::NoNans) && each.may_be(source, FloatClass::Nan);
    if !may_be_nan && !may_flush(each, source) {
        return false;
    }
    // Without an instruction, LLVM itself uses integer logic for all but `fabs`.
    let has_instruction = match each.ty().scalar().kind() {
        TypeKind::Half => rewriter.gpu.number() >= FIRST_GPU_TO_NEGATE_HALF,
        TypeKind::Bfloat => rewriter.gpu.number() >= FIRST_GPU_TO_NEGATE_BFLOAT,
        _ => true,
    };
    match operation {
        SignOperation::Negate => has_instruction && !is_nan_open(each),
        SignOperation::Clear => true,
        // `copysign` is exact. It becomes `abs` and `neg` for the short types, and where the sign is known.
        SignOperation::Copy => {
            let sign = each.operand(1);
            let is_unknown = sign.as_argument().is_some()
                || matches!(
                    sign.made_by(),
                    Some(O::LLVMLoad | O::LLVMPHI | O::LLVMFAdd | O::LLVMFSub | O::LLVMFMul | O::LLVMFDiv)
                );
            !is_unknown || has_instruction && each.ty().scalar().number_bits() == Some(16)
        }
    }
}

/// The sign and payload of a NaN that arithmetic makes are open. So are those of its negation, as long as nothing shows
/// both: a choice between the two shows one.
fn is_nan_open(negation: Instruction<'_>) -> bool {
    /// The search is cut short after this many values.
    const MOST: usize = 16;
    // A constant expression, such as a cast of a `bfloat` to `half`, may be a NaN too.
    let is_number = |lane: Value<'_>| !lane.is_nan() && lane.expression_opcode().is_none();
    let mut sources = vec![negation];
    let mut next = 0;
    while let Some(&each) = sources.get(next) {
        next += 1;
        for operand in each.operands().filter(|operand| operand.ty().is_float() && !is_arithmetic(each)) {
            match operand.as_instruction() {
                Some(source) if sources.contains(&source) => {}
                Some(source) if sources.len() < MOST && (is_arithmetic(source) || is_move(source)) => {
                    sources.push(source)
                }
                None if operand.is_constant() && operand.constant_lanes().all(is_number) => {}
                _ => return false,
            }
        }
    }
    let chooses = |user: Instruction<'_>| {
        matches!(user.opcode(), O::LLVMSelect | O::LLVMPHI) && negation.using_instructions().all(|only| only == user)
    };
    let mut users = sources[1..].iter().flat_map(|source| source.using_instructions());
    users.all(|user| sources.contains(&user) || is_arithmetic(user) || chooses(user))
}

/// Whether it is integer logic with a constant that can set, clear or flip just the highest bit.
fn is_sign_logic(each: Instruction<'_>) -> bool {
    let is_mask = |lane: Value<'_>| {
        lane.number_bytes().is_some_and(|bytes| match each.opcode() {
            O::LLVMLShr => lane.as_integer() == Some(1) && each.operand(0).made_by() == Some(O::LLVMShl),
            O::LLVMAnd => magnitude_is(&bytes, 0xff) && bytes.last() == Some(&0x7f),
            _ => magnitude_is(&bytes, 0) && !lane.is_zero(),
        })
    };
    each.operands().any(|operand| operand.is_constant() && operand.constant_lanes().any(is_mask))
        && !each.operands().any(|operand| operand.made_by() == Some(O::LLVMLoad) || is_cast_of_number(each, operand))
}

/// Whether it has the bits of a float that `neg` and `abs` are exact for.
fn is_cast_of_number(user: Instruction<'_>, integer: Value<'_>) -> bool {
    integer.made_by() == Some(O::LLVMBitCast) && {
        let float = integer.operand(0);
        let has_same_lanes = float.ty().is_float() && float.ty().lanes() == integer.ty().lanes();
        has_same_lanes && !user.may_be(float, FloatClass::Nan) && !may_flush(user, float)
    }
}

/// Whether it casts back the bits of a float after steps with constants that together change no more than the sign,
/// as in C's promotion of a short integer. Two patterns of bits are sent through them.
fn folds_to_sign_logic(cast: Instruction<'_>) -> bool {
    let Some(bits) = cast.ty().scalar().number_bits().filter(|_| cast.ty().is_float()) else { return false };
    let magnitude = u128::MAX >> (129 - bits);
    cast.operand(0).ty().scalar().integer_bits() == Some(bits)
        && cast.operand(0).made_by() != Some(O::LLVMBitCast)
        && !cast
            .operand(0)
            .as_instruction()
            .is_some_and(|step| step.operands().any(|each| is_cast_of_number(step, each)))
        && [0x5a3c_96e1_7b28_d4c5, !0x5a3c_96e1_7b28_d4c5].into_iter().all(|pattern| {
            evaluate(cast.operand(0), pattern, 8).is_some_and(|result| (result ^ pattern) & magnitude == 0)
        })
}

/// A lane of an integer that at most `steps` operations with constants make of a float with these bits.
fn evaluate(value: Value<'_>, float: u128, steps: u32) -> Option<u128> {
    let each = value.as_instruction()?;
    let bits = value.ty().scalar().integer_bits().filter(|&bits| bits <= 128)?;
    let operand = |index| {
        let operand = each.operand(index);
        if !operand.is_constant() {
            return evaluate(operand, float, steps.checked_sub(1)?);
        }
        let bytes = operand.constant_lanes().next()?.number_bytes()?;
        Some(bytes.into_iter().rev().fold(0, |number, byte| number << 8 | u128::from(byte)))
    };
    let result = match each.opcode() {
        O::LLVMBitCast if each.operand(0).ty().is_float() => float,
        O::LLVMTrunc | O::LLVMZExt => operand(0)?,
        O::LLVMSExt => {
            let spare = 128 - each.operand(0).ty().scalar().integer_bits()?;
            ((operand(0)? << spare).cast_signed() >> spare).cast_unsigned()
        }
        _ if !each.operands().any(Value::is_constant) => return None,
        O::LLVMAnd => operand(0)? & operand(1)?,
        O::LLVMOr => operand(0)? | operand(1)?,
        O::LLVMXor => operand(0)? ^ operand(1)?,
        O::LLVMAdd => operand(0)?.wrapping_add(operand(1)?),
        O::LLVMSub => operand(0)?.wrapping_sub(operand(1)?),
        O::LLVMMul => operand(0)?.wrapping_mul(operand(1)?),
        O::LLVMUDiv => operand(0)?.checked_div(operand(1)?)?,
        O::LLVMURem => operand(0)?.checked_rem(operand(1)?)?,
        O::LLVMShl => operand(0)?.checked_shl(operand(1)?.try_into().ok()?)?,
        O::LLVMLShr => operand(0)?.checked_shr(operand(1)?.try_into().ok()?)?,
        _ => return None,
    };
    Some(result & u128::MAX >> (128 - bits))
}

/// Whether the bits of its operands can be seen only if those of its result can.
fn passes_on(each: Instruction<'_>) -> bool {
    is_move(each) || sign_operation(each).is_some()
}

fn reads_sign<'m>(user: Instruction<'m>, value: Value<'m>) -> bool {
    sign_operation(user) == Some(SignOperation::Copy) && user.operand(1) == value
}

/// The floats of a function whose bits can be seen, and the integers that those are cast from.
fn seen_values<'m>(rewriter: &Rewriter<'_, 'm>) -> FxHashSet<Value<'m>> {
    let is_float = |value: &Value<'_>| value.ty().is_float();
    let mut pending = Vec::new();
    for each in rewriter.survey.all() {
        let mut floats = each.operands().filter(is_float).peekable();
        if floats.peek().is_some() && !is_arithmetic(each) {
            pending.extend(floats.filter(|&value| !passes_on(each) || reads_sign(each, value)));
        }
    }
    let mut seen = FxHashSet::default();
    while let Some(value) = pending.pop() {
        let Some(definition) = value.as_instruction().filter(|_| seen.insert(value)) else { continue };
        if passes_on(definition) || definition.opcode() == O::LLVMBitCast {
            pending.extend(definition.operands());
        }
    }
    seen
}

/// Instruction selection makes `neg` or `abs` again of logic with a mask that it can see, if that is cast to a float.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Masks {
    Plain,
    Hidden,
}

/// The bits of the result.
fn as_integers<'m>(
    rewriter: &Rewriter<'_, 'm>,
    each: Instruction<'m>,
    operation: SignOperation,
    masks: Masks,
) -> Value<'m> {
    let editor = &rewriter.editor;
    let bits = each.ty().scalar().number_bits().expect("it is a float");
    let integers = each.ty().with_scalar(editor.integer(bits));
    // Some bits of an operand.
    let part = |index: u32, operator: &str, mask: u64| {
        let mask = rewriter.module.integer(bits, mask);
        let mask = if masks == Masks::Hidden { editor.hide(each, mask) } else { mask };
        let operands = [
            editor.cast(each, "bitcast", each.operand(index), integers),
            editor.by_lane(each, integers, &[], |_, _| mask),
        ];
        editor.compute(each, integers, &operands, &format!("%r = {operator} %R %a, %b"))
    };
    let sign = 1 << (bits - 1);
    match operation {
        SignOperation::Negate => part(0, "xor", sign),
        SignOperation::Clear => part(0, "and", sign - 1),
        SignOperation::Copy => {
            editor.compute(each, integers, &[part(0, "and", sign - 1), part(1, "and", sign)], "%r = or %R %a, %b")
        }
    }
}
