//! Orderings, scopes and address spaces of atomic instructions that the backend drops or refuses.

use super::{Rewrite, Rewriter, Round, flow};
use crate::diagnostic::Rule;
use crate::llvm::{AtomicOperation as A, Instruction, Opcode as O, Ordering, Pass, TypeKind, Value, register};
use crate::release::LLVM_RELEASE;
use crate::target::space;

pub(super) const REWRITE: Rewrite = Rewrite {
    name: "atomic",
    rule: Rule::RewriteAtomic,
    rounds: &[Round::First, Round::Again],
    upstream: &[
        "https://github.com/llvm/llvm-project/pull/176015",
        "https://github.com/llvm/llvm-project/pull/201468",
        "https://github.com/llvm/llvm-project/pull/106101",
        "https://github.com/llvm/llvm-project/issues/101429",
    ],
    run,
};

pub(super) const SYSTEM_SCOPE: Rewrite = Rewrite {
    name: "atomic-system-scope",
    rule: Rule::RewriteAtomic,
    rounds: &[Round::Before(Pass::LowerAggregateCopies)],
    upstream: &["https://github.com/llvm/llvm-project/pull/176015"],
    run: reach_the_system,
};

const FIRST_GPU_WITH_SCOPES: u16 = 60;
const FIRST_GPU_WITH_ORDERINGS: u16 = 70;
const FIRST_GPU_WITH_CLUSTERS: u16 = 90;
const FIRST_GPU_TO_ADD_HALF: u16 = 70;
const FIRST_GPU_TO_ADD_BFLOAT: u16 = 90;

/// The scope of a relaxed operation that must reach the whole system. LLVM hands it on to whatever it expands the
/// operation to.
pub(super) const SYSTEM: &str = "ptxgen.system";

fn run(rewriter: &Rewriter<'_, '_>) {
    for each in rewriter.survey.with(&[O::LLVMLoad, O::LLVMStore, O::LLVMAtomicRMW, O::LLVMAtomicCmpXchg, O::LLVMFence])
    {
        let Some(ordering) = each.ordering() else { continue };
        if each.is_read_modify_write() && is_local(each.operand(0)) {
            let fault = || "PTX has no atomic operations on a thread's own memory".to_owned();
            rewriter.announce(each, fault, "load and store, which no other thread can see");
            each.make_plain();
        } else if each.opcode() == O::LLVMFence && each.scope() == "singlethread" {
            let fault = || "LLVM cannot compile a fence for a single thread".to_owned();
            rewriter.announce(each, fault, "use empty assembly that clobbers memory");
            rewriter.editor.run(each, &[], r#"call void asm sideeffect "", "~{memory}"()"#);
            each.remove();
        } else {
            widen_scope(rewriter, each);
            keep_system_scope(rewriter, each, ordering);
            add_fences(rewriter, each, cover_failure(rewriter, each, ordering));
        }
    }
}

/// Whether an address is known to be in local memory.
pub(super) fn is_local(address: Value<'_>) -> bool {
    address.ty().address_space() == Some(space::LOCAL)
        || address.underlying_objects().into_iter().all(|object| flow::is_local(object) == Some(true))
}

/// Alias analysis looks only at the ordering of a compare-exchange's success. Returns one that covers its failure too.
fn cover_failure<'m>(rewriter: &Rewriter<'_, 'm>, each: Instruction<'m>, success: Ordering) -> Ordering {
    let merged = match (success, each.failure_ordering()) {
        (_, Some(failure @ Ordering::LLVMAtomicOrderingSequentiallyConsistent)) => failure,
        (Ordering::LLVMAtomicOrderingMonotonic, Some(failure)) => failure,
        (Ordering::LLVMAtomicOrderingRelease, Some(Ordering::LLVMAtomicOrderingAcquire)) => {
            Ordering::LLVMAtomicOrderingAcquireRelease
        }
        _ => success,
    };
    if merged != success {
        let fault = || "LLVM moves loads past a `cmpxchg` that acquires only when it fails".to_owned();
        rewriter.announce(each, fault, "give its success that ordering too");
        each.set_ordering(merged);
    }
    merged
}

/// A wider scope gives every guarantee of a narrower one.
fn widen_scope<'m>(rewriter: &Rewriter<'_, 'm>, each: Instruction<'m>) {
    let scope = each.scope();
    let wider = match scope.as_str() {
        "" | "block" | "device" | SYSTEM => return,
        "cluster" if rewriter.gpu.number() >= FIRST_GPU_WITH_CLUSTERS => return,
        "cluster" => "device",
        "singlethread" => "block",
        _ => "",
    };
    let fix = if wider.is_empty() {
        "use the scope of the whole system".to_owned()
    } else {
        format!("use the scope \"{wider}\"")
    };
    rewriter.announce(each, || format!("{} has no scope \"{}\"", rewriter.gpu, scope.escape_debug()), &fix);
    each.set_scope(wider);
}

/// An `atomicrmw` without a scope is atomic for the host and for other GPUs too. [`add_fences`] handles an ordered one.
fn keep_system_scope<'m>(rewriter: &Rewriter<'_, 'm>, each: Instruction<'m>, ordering: Ordering) {
    let is_relaxed = each.opcode() == O::LLVMAtomicRMW && ordering == Ordering::LLVMAtomicOrderingMonotonic;
    let is_wanted = !rewriter.codegen.relaxed_atomics && rewriter.gpu.number() >= FIRST_GPU_WITH_SCOPES;
    if !is_relaxed || !is_wanted || !each.scope().is_empty() || is_shared(each.operand(0)) {
        return;
    }
    // The others become loops of `cmpxchg`, which keep their scope. But LLVM widens these three to a word.
    let is_widened = matches!(
        each.atomic_operation(),
        Some(A::LLVMAtomicRMWBinOpAnd | A::LLVMAtomicRMWBinOpOr | A::LLVMAtomicRMWBinOpXor)
    );
    if rewriter.round == Round::First && (instruction_for(rewriter, each).is_some() || is_widened) {
        let fault = || format!("LLVM {LLVM_RELEASE} makes this `atomicrmw` atomic only among the threads of one GPU");
        let fix = "write `atom.sys`; `syncscope(\"device\")` or `--relaxed-atomics` says that one GPU is enough";
        rewriter.announce(each, fault, fix);
    }
    each.set_scope(SYSTEM);
}

/// Whether an address is known to be in shared memory.
pub(super) fn is_shared(address: Value<'_>) -> bool {
    let has_space = |pointer: Value<'_>| matches!(pointer.ty().address_space(), Some(space::SHARED | space::CLUSTER));
    has_space(address) || address.underlying_objects().into_iter().all(has_space)
}

/// Only the threads of one cluster can reach shared memory, so only they can synchronise through it.
fn narrow_scope<'m>(rewriter: &Rewriter<'_, 'm>, each: Instruction<'m>) {
    let Some((address, _)) = each.access().filter(|_| ["", "device"].contains(&each.scope().as_str())) else { return };
    if is_shared(address) {
        each.set_scope(if rewriter.gpu.number() >= FIRST_GPU_WITH_CLUSTERS { "cluster" } else { "block" });
    }
}

fn add_fences<'m>(rewriter: &Rewriter<'_, 'm>, each: Instruction<'m>, ordering: Ordering) {
    let (before, after) = match (ordering, each.opcode()) {
        (Ordering::LLVMAtomicOrderingAcquire, _) => (None, true),
        (Ordering::LLVMAtomicOrderingRelease, _) => (Some("release"), false),
        (Ordering::LLVMAtomicOrderingAcquireRelease, _) => (Some("release"), true),
        (Ordering::LLVMAtomicOrderingSequentiallyConsistent, opcode) => (Some("seq_cst"), opcode != O::LLVMStore),
        _ => return,
    };
    // The optimiser keeps to the ordering, and by inlining may show that the address is shared.
    let is_early = rewriter.round == Round::First && rewriter.codegen.is_optimising();
    if !is_early {
        narrow_scope(rewriter, each);
    }
    let fault = match each.opcode() {
        O::LLVMAtomicRMW => format!("LLVM {LLVM_RELEASE} drops the ordering of `atomicrmw`"),
        O::LLVMLoad | O::LLVMStore if rewriter.gpu.number() < FIRST_GPU_WITH_ORDERINGS => {
            format!("{} has no ordered loads and stores", rewriter.gpu)
        }
        O::LLVMAtomicCmpXchg if rewriter.gpu.number() < FIRST_GPU_WITH_ORDERINGS => {
            format!("LLVM {LLVM_RELEASE} drops the ordering of `cmpxchg` on {}", rewriter.gpu)
        }
        _ => return,
    };
    match rewriter.round {
        Round::First => rewriter.announce(each, || fault, "make it `monotonic`, with fences around it"),
        _ => rewriter.mark_changed(),
    }
    if is_early {
        return;
    }
    let scope = if each.scope().is_empty() { String::new() } else { format!("syncscope(\"{}\")", each.scope()) };
    let fences = [before.map(|ordering| (each, ordering)), each.next().filter(|_| after).map(|next| (next, "acquire"))];
    for (at, ordering) in fences.into_iter().flatten() {
        rewriter.editor.run(at, &[], &format!("fence {scope} {ordering}"));
    }
    each.set_ordering(Ordering::LLVMAtomicOrderingMonotonic);
    if each.failure_ordering().is_some() {
        each.set_failure_ordering(Ordering::LLVMAtomicOrderingMonotonic);
    }
    if scope.is_empty() && each.opcode() == O::LLVMAtomicRMW && rewriter.gpu.number() >= FIRST_GPU_WITH_SCOPES {
        each.set_scope(SYSTEM);
    }
}

/// The backend writes `atom` without a scope, which means the GPU alone, and so would not order against the host. By
/// now the address space is known, and what PTX has no instruction for is a loop of `cmpxchg`, which has its scope.
fn reach_the_system(rewriter: &Rewriter<'_, '_>) {
    let atomics = rewriter.survey.with(&[O::LLVMAtomicRMW, O::LLVMAtomicCmpXchg, O::LLVMLoad]);
    for each in atomics.filter(|each| each.ordering().is_some() && each.scope() == SYSTEM) {
        rewriter.mark_changed();
        each.set_scope("");
        let editor = &rewriter.editor;
        let ty = each.ty();
        let state_space = match each.operand(0).ty().address_space() {
            Some(space::GENERIC) => "",
            Some(space::GLOBAL) => ".global",
            _ => continue,
        };
        let Some((operation, bits)) = instruction_for(rewriter, each).zip(ty.number_bits()) else { continue };
        let mut value = editor.cast(each, "bitcast", each.operand(1), editor.integer(bits));
        if each.atomic_operation() == Some(A::LLVMAtomicRMWBinOpSub) {
            value = editor.compute(each, ty, &[value], "%r = sub %A 0, %a");
        }
        let text = format!("atom.sys{state_space}.{operation}{bits} $0, [$1], $2;");
        let data = register(bits);
        let address = register(rewriter.layout.pointer_bits(space::GENERIC));
        let is_immediate = ty == value.ty() && value.as_integer().is_some();
        let operand = if is_immediate { 'n' } else { data };
        let constraints = format!("={data},{address},{operand},~{{memory}}");
        let old = editor.assembly(each, value.ty(), &[each.operand(0), value], &text, &constraints, true);
        each.replace_with(editor.cast(each, "bitcast", old, ty));
    }
}

/// The modifiers of `atom`, up to the width of its type.
fn instruction_for(rewriter: &Rewriter<'_, '_>, each: Instruction<'_>) -> Option<&'static str> {
    let gpu = rewriter.gpu.number();
    Some(match (each.atomic_operation()?, each.ty().kind()) {
        (A::LLVMAtomicRMWBinOpFAdd, TypeKind::Float | TypeKind::Double) => "add.f",
        (A::LLVMAtomicRMWBinOpFAdd, TypeKind::Half) if gpu >= FIRST_GPU_TO_ADD_HALF => "add.noftz.f",
        (A::LLVMAtomicRMWBinOpFAdd, TypeKind::Bfloat) if gpu >= FIRST_GPU_TO_ADD_BFLOAT => "add.noftz.bf",
        (A::LLVMAtomicRMWBinOpUIncWrap, TypeKind::Integer(32)) => "inc.u",
        (A::LLVMAtomicRMWBinOpUDecWrap, TypeKind::Integer(32)) => "dec.u",
        (operation, TypeKind::Integer(32 | 64)) => match operation {
            A::LLVMAtomicRMWBinOpAdd | A::LLVMAtomicRMWBinOpSub => "add.u",
            A::LLVMAtomicRMWBinOpXchg => "exch.b",
            A::LLVMAtomicRMWBinOpAnd => "and.b",
            A::LLVMAtomicRMWBinOpOr => "or.b",
            A::LLVMAtomicRMWBinOpXor => "xor.b",
            A::LLVMAtomicRMWBinOpMax => "max.s",
            A::LLVMAtomicRMWBinOpMin => "min.s",
            A::LLVMAtomicRMWBinOpUMax => "max.u",
            A::LLVMAtomicRMWBinOpUMin => "min.u",
            _ => return None,
        },
        _ => return None,
    })
}
