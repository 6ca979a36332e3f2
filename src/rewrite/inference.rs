//! Generic pointers whose address space `InferAddressSpaces` gets wrong, or crashes on.

use rustc_hash::FxHashSet;

use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::Rule;
use crate::llvm::{Instruction, Opcode as O, Pass, Value};
use crate::target::space;

pub(super) const REWRITE: Rewrite = Rewrite {
    name: "inference",
    rule: Rule::RewriteInference,
    rounds: &[Round::Before(Pass::InferAddressSpaces)],
    upstream: &[
        "https://github.com/llvm/llvm-project/pull/205749",
        "https://github.com/llvm/llvm-project/issues/171890",
        "https://github.com/llvm/llvm-project/pull/177809",
    ],
    run,
};

const DERIVING: [O; 3] = [O::LLVMGetElementPtr, O::LLVMSelect, O::LLVMPHI];

fn run(rewriter: &Rewriter<'_, '_>) {
    round_trips(rewriter);
    masks(rewriter);
    for each in rewriter.survey.with(&DERIVING).filter(|each| is_generic(**each)) {
        constants(rewriter, each);
    }
}

fn is_generic(value: Value<'_>) -> bool {
    value.ty().address_space() == Some(space::GENERIC)
}

fn may_be_inferred(pointer: Value<'_>) -> bool {
    let has_space = |object: Value<'_>| {
        !is_generic(object)
            || object.made_by() == Some(O::LLVMAlloca)
            || object.argument_function().is_some_and(|each| each.is_kernel())
    };
    pointer.ty().lanes().is_some() || pointer.underlying_objects().into_iter().any(has_space)
}

/// The pass looks through `inttoptr` of `ptrtoint`, but not again once it has learnt more of a `phi` behind them.
fn round_trips(rewriter: &Rewriter<'_, '_>) {
    for cast in rewriter.survey.with(&[O::LLVMIntToPtr]).filter(|each| is_generic(**each)) {
        let number = cast.operand(0);
        if number.made_by() != Some(O::LLVMPtrToInt) || number.operand(0).ty() != cast.ty() {
            continue;
        }
        let is_whole = number.ty().integer_bits() == Some(rewriter.layout.pointer_bits(space::GENERIC));
        let base = rewriter.module.strip_offset(number.operand(0)).0;
        if is_whole && base != *cast && base.made_by().is_some_and(|opcode| DERIVING.contains(&opcode)) {
            let fault = || "LLVM may keep an outdated address space for this pointer".to_owned();
            rewriter.announce(cast, fault, "use the pointer that the integer was made of");
            cast.replace_with(number.operand(0));
        }
    }
}

fn masks(rewriter: &Rewriter<'_, '_>) {
    for (_, call) in
        rewriter.survey.calls_of(&["ptrmask."]).filter(|(_, call)| is_generic(**call) && may_be_inferred(**call))
    {
        let fault = || "LLVM crashes as it infers the address space of `llvm.ptrmask`".to_owned();
        rewriter.announce(call, fault, "step back by the bits that the mask clears");
        let body = "%address = ptrtoint %A %a to %B
            %kept = and %B %address, %b
            %step = sub %B %kept, %address
            %r = getelementptr i8, %A %a, %B %step";
        call.replace_with(rewriter.editor.compute(call, call.ty(), &call.arguments(), body));
    }
}

/// The pass casts a constant such as null to the space of the pointers beside it. It crashes if there are none, and from
/// sm_90 on, a cast to shared memory and back keeps only 32 bits.
fn constants<'m>(rewriter: &Rewriter<'_, 'm>, each: Instruction<'m>) {
    // The address of a variable is a constant too, but has a space.
    let is_bare = |value: &Value<'m>| value.is_constant() && !may_be_inferred(*value);
    let pointers = || each.operands().filter(|&operand| is_generic(operand));
    let Some(constant) = pointers().find(is_bare) else { return };
    let is_shared = |object: Value<'_>| matches!(object.ty().address_space(), Some(space::SHARED | space::CLUSTER));
    let fault = if pointers().all(|operand| is_bare(&operand))
        && derived(each).into_iter().any(|user| may_be_inferred(*user))
    {
        "LLVM crashes as it infers an address space for this pointer, which has none"
    } else if !constant.is_undefined() && each.underlying_objects().into_iter().any(is_shared) && is_kept(each) {
        "LLVM takes the constant pointer here for one to shared memory, which changes its bits"
    } else {
        return;
    };
    rewriter.announce(each, || fault.to_owned(), "freeze the constant");
    let start = each.function().instructions().next().expect("the function has this instruction");
    each.replace_operand(constant, rewriter.editor.freeze(start, constant));
}

/// The pointer, and those that are derived from it.
fn derived(pointer: Instruction<'_>) -> FxHashSet<Instruction<'_>> {
    let mut pending = vec![pointer];
    let mut seen = FxHashSet::default();
    while let Some(each) = pending.pop() {
        if seen.insert(each) {
            pending.extend(each.using_instructions().filter(|user| DERIVING.contains(&user.opcode())));
        }
    }
    seen
}

/// Whether its generic form is needed. An access does without, and so does a comparison with a constant.
fn is_kept(pointer: Instruction<'_>) -> bool {
    derived(pointer).into_iter().any(|each| {
        each.using_instructions().any(|user| match user.opcode() {
            O::LLVMLoad => false,
            O::LLVMStore => user.operand(0) == *each,
            O::LLVMICmp => !user.operands().any(Value::is_constant),
            opcode => opcode != O::LLVMGetElementPtr && user != pointer,
        })
    })
}
