//! Holds values to what attributes, metadata and assumptions promise of them.

use super::{Memory, Pointer};
use crate::machine::AccessKind;
use crate::machine::guest::{self, Thread};
use crate::verify::doubt::DoubtKind;
use crate::verify::evaluate::is_ruled_out;
use crate::verify::operands::Operands;
use crate::verify::program::{Assumption, Promises, Type};
use crate::verify::scalar::{Marks, Scalar};
use crate::verify::stop::{Step, Stop, undefined};

/// No two objects are nearer than this.
const LEAST_JUMP: u64 = 16;

impl Memory<'_> {
    /// Makes the scalars of a parameter or a result poison where its promises say so.
    pub(in crate::verify) fn apply_promises(
        &mut self,
        thread: &Thread<'_, '_>,
        scalars: &mut [Scalar],
        ty: &Type,
        promises: &Promises,
    ) -> Step {
        for (scalar, kind) in scalars.iter_mut().zip(ty.kinds()).filter(|(scalar, _)| !scalar.has(Marks::ABSENT)) {
            if is_ruled_out(*scalar, kind, promises) {
                *scalar = Scalar::poison(kind.bits());
            }
            if promises.is_noundef && scalar.is_undefined() {
                self.doubt(DoubtKind::BrokenPromise, "a value is undefined where the IR promises `noundef`");
            }
            if kind.is_pointer() && scalar.open == 0 {
                let pointer = Pointer::new(*scalar, kind.space());
                self.expect_alignment(scalar.low(), promises.alignment.unwrap_or(1));
                self.expect_dereferenceable(
                    thread,
                    pointer,
                    promises.dereferenceable,
                    promises.dereferenceable_or_null,
                )?;
            }
        }
        Ok(())
    }

    fn expect_alignment(&mut self, address: u64, alignment: u64) {
        if !address.is_multiple_of(alignment.max(1)) {
            self.doubt(DoubtKind::BrokenPromise, format_args!("a pointer lacks its stated alignment of {alignment}"));
        }
    }

    /// A buffer that is too small ends the launch, so that it may grow.
    fn expect_dereferenceable(
        &mut self,
        thread: &Thread<'_, '_>,
        pointer: Pointer,
        always: u64,
        unless_null: u64,
    ) -> Step {
        let address = pointer.address.low();
        let bytes = if address == 0 { always } else { always.max(unless_null) };
        if bytes > 0
            && let Err(fault) = thread.locate(guest::space(pointer.space), address, bytes, AccessKind::Load)
        {
            if let Stop::Overrun(_, byte) = Stop::at_fault(&fault)
                && self.is_lazy_buffer(byte.extent.start)
            {
                return Err(Stop::Overrun(format!("has a pointer that is not `dereferenceable({bytes})`"), byte));
            }
            self.doubt(DoubtKind::BrokenPromise, format_args!("a pointer is not `dereferenceable({bytes})`"));
        }
        Ok(())
    }

    /// The operand bundles of `llvm.assume`.
    pub(in crate::verify) fn assume(
        &mut self,
        thread: &Thread<'_, '_>,
        bundles: &[(Assumption, usize)],
        operands: &Operands<'_>,
    ) -> Step {
        let mut first = 1;
        for &(assumption, count) in bundles {
            let number = |index: usize| if index < count { operands.scalar(first + index).low() } else { 0 };
            let pointer = Pointer::operand(operands, first);
            if operands.get(first).iter().any(|scalar| scalar.is_undefined()) {
                return undefined("assumes something of an undefined value");
            }
            match assumption {
                Assumption::Align => self.expect_alignment(number(0).wrapping_sub(number(2)), number(1)),
                Assumption::Nonnull if number(0) == 0 => return undefined("assumes that a null pointer is none"),
                Assumption::Nonnull | Assumption::Noundef => {}
                Assumption::Dereferenceable => self.expect_dereferenceable(thread, pointer, number(1), 0)?,
                Assumption::DereferenceableOrNull => self.expect_dereferenceable(thread, pointer, 0, number(1))?,
                Assumption::SeparateStorage => {
                    let other = Pointer::operand(operands, first + count - 1);
                    if object_of(thread, pointer).is_some_and(|object| Some(object) == object_of(thread, other)) {
                        return undefined("assumes that two pointers into one object have separate storage");
                    }
                }
            }
            first += count;
        }
        Ok(())
    }

    /// A pointer may only be used for the object that it was derived from, however far a `getelementptr` takes it.
    pub(in crate::verify) fn mark_if_stray(thread: &Thread<'_, '_>, base: Pointer, result: &mut Scalar) {
        if base.address.low().abs_diff(result.low()) < LEAST_JUMP {
            return;
        }
        let reached = object_of(thread, Pointer { address: *result, ..base });
        let has_jumped = reached.is_some() && object_of(thread, base).is_some_and(|own| Some(own) != reached);
        result.marks.set(Marks::STRAY, has_jumped && !result.has(Marks::STRAY));
    }
}

/// Its owner and its address.
fn object_of(thread: &Thread<'_, '_>, pointer: Pointer) -> Option<(u64, u64)> {
    thread.find(guest::space(pointer.space), pointer.address.low()).map(|at| (at.owner, at.start))
}
