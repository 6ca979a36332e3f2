//! Safe handles on LLVM. They are for the worker process alone: LLVM ends its process on many inputs.
//!
//! A [`Value`] or [`Type`] borrows its [`Module`], and that its [`Session`]. What frees values (linking, optimising,
//! emitting, replacing a symbol inside constants) takes the module by `&mut`, so no handle outlives what it points to.
//! What a rewrite removes is only detached, and never freed. It has lost its operands and its parent, so a handle on it
//! tells its name, type, class and opcode, and panics on anything that would need those.

#![expect(unsafe_code, reason = "this module wraps LLVM")]

mod analysis;
mod atomic;
mod attribute;
mod constant;
mod debug;
mod editor;
mod ffi;
mod flags;
mod function;
mod generic;
mod global;
mod inspect;
mod instruction;
mod machine;
mod module;
mod pieces;
mod read;
mod replacement;
mod session;
#[cfg(test)]
mod tests;
mod types;
mod value;

pub(crate) use analysis::{FloatClass, ScalarEvolution};
pub(crate) use attribute::{AttributeIndex, Attributed};
pub(crate) use editor::{AlignedPointer, Editor, register};
pub(crate) use flags::Flag;
pub(crate) use function::{Function, nvvm_intrinsics};
pub(crate) use global::Global;
pub(crate) use inspect::{AliasScope, ValueAttributes};
pub(crate) use instruction::Instruction;
use llvm_sys::prelude::LLVMValueRef;
pub(crate) use llvm_sys::{
    LLVMAtomicOrdering as Ordering, LLVMAtomicRMWBinOp as AtomicOperation, LLVMLinkage as Linkage, LLVMOpcode as Opcode,
};
pub(crate) use machine::{Machine, Pass, Pipeline, Schedule};
pub(crate) use module::Module;
pub(crate) use pieces::{Cutter, KEEPER, Piece, Role};
pub(crate) use read::{Definition, NO_UPGRADE_PREFIX, Positions, bitcode_producer};
pub(crate) use session::{Llvm, Remark, Session, version};
pub(crate) use types::{Layout, Type, TypeKind};
pub(crate) use value::Value;

/// Walks one of LLVM's linked lists, given the first element and the function that finds the next.
///
/// # Safety
/// `first` is null or an element that `next` takes, and the list outlives the iterator.
unsafe fn chain<T>(first: *mut T, next: unsafe extern "C" fn(*mut T) -> *mut T) -> impl Iterator<Item = *mut T> {
    let present = |item: *mut T| (!item.is_null()).then_some(item);
    // SAFETY: the caller's promise.
    std::iter::successors(present(first), move |&item| present(unsafe { next(item) }))
}

/// The same for a list of instructions or symbols. It panics at one that has been removed before the walk gets there.
///
/// # Safety
/// As for [`chain`], and the values live for `'m`.
unsafe fn values<'m>(
    first: LLVMValueRef,
    next: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef,
) -> impl Iterator<Item = Value<'m>> {
    // SAFETY: the caller's promise.
    let present = |raw: LLVMValueRef| (!raw.is_null()).then(|| unsafe { Value::new(raw) });
    // SAFETY: the caller's promise, and `raw` checks that the value is still in its list.
    std::iter::successors(present(first), move |value| present(unsafe { next(value.raw()) }))
}
