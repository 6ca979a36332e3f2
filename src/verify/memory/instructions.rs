//! Loads, stores, the stack, variable arguments and copies.

use super::atomic::CommutingAccess;
use super::{Memory, Pointer, address_bytes, sequential_fence, strength};
use crate::machine::guest::{self, Location, Thread};
use crate::machine::{AccessKind, AddressMap};
use crate::verify::evaluate::Evaluator;
use crate::verify::inputs::LoadedAs;
use crate::verify::operands::Operands;
use crate::verify::program::{BulkOp, Flags, MemoryOp, Type};
use crate::verify::scalar::{Byte, Marks, Scalar, decode, encode, little_endian, values};
use crate::verify::stop::{Step, Stop, undefined};

/// The most bytes of one copy.
const MOST_BYTES: u64 = 1 << 24;
/// The most that an acquire or a release counts for.
const MOST_CLOCK_STEPS: u64 = 256;

impl Memory<'_> {
    /// Returns the scalars of the instruction's result.
    pub(in crate::verify) fn execute(
        &mut self,
        thread: &mut Thread<'_, '_>,
        evaluator: &Evaluator<'_>,
        operation: MemoryOp,
        operands: &Operands<'_>,
    ) -> Step<Vec<Scalar>> {
        let pointer = |index: usize| Pointer::operand(operands, index);
        if let Some(order) = sequential_fence(operands.instruction) {
            thread.fence(order);
        }
        if operands.instruction.has(Flags::ACQUIRES | Flags::RELEASES) {
            // The check for races merges clocks, which grow with the number of threads.
            self.steps += thread.number().min(MOST_CLOCK_STEPS);
        }
        let mut result = Vec::new();
        match operation {
            MemoryOp::Load { alignment } => result = self.load(thread, pointer(0).aligned(alignment), operands)?,
            MemoryOp::Store { alignment } => self.store(thread, pointer(1).aligned(alignment), operands)?,
            MemoryOp::Alloca { alignment, element_size } => {
                let count = self.require_defined(operands.scalar(0), "allocates")?.bits;
                let bytes = u64::try_from(count).unwrap_or(u64::MAX).saturating_mul(element_size);
                result.push(self.allocate(thread, bytes, alignment, operands.result_type().kind().space())?);
            }
            MemoryOp::Fence => {
                strength(operands.instruction).into_iter().for_each(|strength| thread.fence(strength.order))
            }
            MemoryOp::CmpXchg { alignment } => {
                result = self.compare_exchange(thread, pointer(0).aligned(alignment), operands)?;
            }
            MemoryOp::AtomicRmw { operation, alignment } => {
                let target = pointer(0).aligned(alignment);
                result = self.read_modify_write(thread, evaluator, operation, target, operands)?;
            }
            MemoryOp::VaArg => {
                result = self.next_argument(thread, evaluator.map, pointer(0), operands.result_type())?
            }
            MemoryOp::VaCopy => {
                let bytes = self.read(thread, pointer(1), evaluator.map.pointer_bytes().into())?;
                self.write(thread, pointer(0), &bytes)?;
            }
            MemoryOp::StackSave => result.push(Scalar::of(thread.stack_top()).marked(Marks::ADDRESS)),
            MemoryOp::StackRestore => thread.restore_stack(operands.scalar(0).low()),
            MemoryOp::Lifetime => {
                let object = pointer(operands.count() - 1);
                if let Ok(at) = thread.locate(guest::space(object.space), object.address.low(), 1, AccessKind::Load) {
                    self.begin_life(at);
                }
            }
            MemoryOp::Bulk { operation, destination_alignment, source_alignment } => {
                let to = pointer(0).aligned(destination_alignment);
                let bytes = match operation {
                    BulkOp::Memcpy | BulkOp::Memmove => {
                        let from = pointer(1).aligned(source_alignment);
                        let size = self.bulk_size(operands.scalar(2), 1)?;
                        if operation == BulkOp::Memcpy && overlap_in_part(evaluator.map, to, from, size) {
                            return undefined("copies between ranges that overlap");
                        }
                        self.copied(thread, from, size)?
                    }
                    BulkOp::Memset => self.repeated(operands, 1)?,
                    BulkOp::MemsetPattern => self.repeated(operands, operands.ty(1).size)?,
                };
                self.write(thread, to, &bytes)?;
                // C's functions return their destination.
                if operands.result_type().scalars == 1 {
                    result.push(to.address);
                }
            }
            MemoryOp::Masked { operation, alignment } => {
                result = self.masked(thread, operation, alignment, operands)?
            }
        }
        Ok(result)
    }

    fn load(&mut self, thread: &mut Thread<'_, '_>, from: Pointer, operands: &Operands<'_>) -> Step<Vec<Scalar>> {
        let ty = operands.result_type();
        if ty.store_size == 0 {
            return Ok(Vec::new());
        }
        let at = self.locate(thread, from, ty.store_size, AccessKind::Load)?;
        let size = ty.store_size as usize;
        let strength = strength(operands.instruction);
        if strength.is_some() {
            self.note_atomic(thread, at, Some(CommutingAccess::Load));
        } else {
            thread.note_load(at, size);
        }
        let loaded = LoadedAs { ty, promises: operands.instruction.promises.as_deref() };
        let bytes = self.peek(thread, at, size, strength, Some(loaded));
        Ok(self.decode_at(at, ty, &bytes))
    }

    /// A stub may have moved floats there that have an error.
    pub(super) fn decode_at(&self, at: Location, ty: &Type, bytes: &[Byte]) -> Vec<Scalar> {
        let mut scalars = decode(ty, bytes);
        if self.is_exposed(at) {
            scalars
                .iter_mut()
                .zip(ty.kinds())
                .for_each(|(scalar, kind)| *scalar = self.transit.recognise(*scalar, kind));
        }
        scalars
    }

    /// A stub may move what is stored.
    pub(in crate::verify) fn encode_to_store(&mut self, ty: &Type, scalars: &[Scalar]) -> Vec<Byte> {
        if self.has_moving_stub {
            scalars.iter().zip(ty.kinds()).for_each(|(&scalar, kind)| _ = self.transit.note(scalar, kind.bits()));
        }
        encode(ty, scalars)
    }

    fn store(&mut self, thread: &mut Thread<'_, '_>, to: Pointer, operands: &Operands<'_>) -> Step {
        let ty = operands.ty(0);
        if ty.store_size == 0 {
            return Ok(());
        }
        let at = self.locate(thread, to, ty.store_size, AccessKind::Store)?;
        let strength = strength(operands.instruction);
        if strength.is_some() {
            self.note_atomic(thread, at, None);
        }
        let bytes = self.encode_to_store(ty, operands.get(0));
        self.put(thread, at, &bytes, AccessKind::Store, strength);
        Ok(())
    }

    /// `va_arg`. A `va_list` is the address of the next argument.
    fn next_argument(
        &mut self,
        thread: &mut Thread<'_, '_>,
        map: AddressMap,
        list: Pointer,
        ty: &Type,
    ) -> Step<Vec<Scalar>> {
        let pointer_size = u64::from(map.pointer_bytes());
        let next = little_endian(&values(&self.read(thread, list, pointer_size)?));
        let start = next.checked_next_multiple_of(ty.alignment).unwrap_or(0);
        let bytes = self.read(thread, Pointer::new(Scalar::of(start), 0), ty.store_size)?;
        self.write(thread, list, &address_bytes(start.wrapping_add(ty.size))[..pointer_size as usize])?;
        Ok(decode(ty, &bytes))
    }

    /// What a copy reads. Floats that a stub has moved there keep their bounds.
    fn copied(&mut self, thread: &mut Thread<'_, '_>, from: Pointer, size: u64) -> Step<Vec<Byte>> {
        let mut bytes = self.read(thread, from, size)?;
        if thread.find(guest::space(from.space), from.address.low()).is_some_and(|at| self.is_exposed(at)) {
            self.transit.recognise_bytes(&mut bytes);
        }
        Ok(bytes)
    }

    /// The bytes in `count` elements.
    fn bulk_size(&mut self, count: Scalar, element_size: u64) -> Step<u64> {
        let count = self.require_defined(count, "copies")?.bits;
        let size = u64::try_from(count).ok().and_then(|count| count.checked_mul(element_size));
        size.filter(|&size| size <= MOST_BYTES)
            .ok_or_else(|| Stop::Undefined("copies more bytes than any buffer has".to_owned()))
    }

    /// What a `memset` writes.
    fn repeated(&mut self, operands: &Operands<'_>, element_size: u64) -> Step<Vec<Byte>> {
        let size = self.bulk_size(operands.scalar(2), element_size)?;
        let mut element = encode(operands.ty(1), operands.get(1));
        element.resize(element_size as usize, Byte::undef());
        Ok(element.into_iter().cycle().take(size as usize).collect())
    }
}

/// Whether two ranges of one size overlap without being the same.
fn overlap_in_part(map: AddressMap, one: Pointer, other: Pointer, size: u64) -> bool {
    let generic = |pointer: Pointer| pointer.address.low().wrapping_add(map.window(guest::space(pointer.space)));
    (1..size).contains(&generic(one).abs_diff(generic(other)))
}
