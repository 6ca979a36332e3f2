//! Passing operands to a stub and taking its result, through the thread's mailbox. A stub sees only bits, so the marks of
//! its result are estimated from those of its operands.

use super::Interpreter;
use crate::machine::guest::{self, Location, Thread};
use crate::target::space;
use crate::verify::float::any_nan;
use crate::verify::operands::Operands;
use crate::verify::program::{Effect, Instruction, Kind};
use crate::verify::scalar::{Byte, Marks, Scalar, decode, encode, values};

/// What a call of a stub counts for, in steps of the interpreter.
const STEPS: u64 = 8;

impl Interpreter<'_> {
    /// Returns the marks that the operands give the result.
    pub(super) fn send_operands(
        &mut self,
        thread: &mut Thread<'_, '_>,
        mailbox: u64,
        index: u32,
        call: &Instruction,
        slots: &[Scalar],
    ) -> Marks {
        let stub = &self.program.stubs[index as usize];
        let operands = Operands { program: self.program, instruction: call, constants: &self.constants, slots };
        let memory = &mut self.memory;
        let mut marks = Marks::empty();
        for (operand, offset) in stub.offsets.iter().enumerate() {
            let ty = operands.ty(operand);
            let scalars = operands.get(operand);
            thread.poke(thread.mailbox(mailbox + offset), &values(&encode(ty, scalars)));
            marks |= Marks::derived_from(scalars) & Marks::ADDRESS;
            marks |= Marks::APPROXIMATE.when(!scalars.iter().all(|scalar| scalar.is_certain()));
            if stub.effect != Effect::Pure
                && let Some(object) = scalars.first().and_then(|&first| pointee(thread, ty.kind(), first))
            {
                let key = (object.owner, object.start);
                memory.shadow.exposed.insert(key, self.last_user_pc);
                marks |= Marks::APPROXIMATE.when(memory.shadow.uncertain.contains(&key));
                if marks.contains(Marks::APPROXIMATE) {
                    memory.note_nondeterminism("inline assembly or an intrinsic moves a value that the IR leaves open");
                }
            }
        }
        if stub.effect != Effect::Pure && marks.contains(Marks::APPROXIMATE) {
            self.tainted[index as usize] = true;
            memory.note_nondeterminism("inline assembly or an intrinsic gets a value that the IR leaves open");
        }
        if stub.effect == Effect::Ordered {
            memory.note_nondeterminism("the result depends on the order of the threads");
        }
        memory.steps += STEPS;
        if stub.passes_addresses { marks } else { marks - Marks::ADDRESS }
    }

    /// `marks` are those that [`Self::send_operands`] has returned.
    pub(super) fn receive_result(
        &self,
        thread: &mut Thread<'_, '_>,
        mailbox: u64,
        index: u32,
        call: &Instruction,
        marks: Marks,
    ) -> Vec<Scalar> {
        let stub = &self.program.stubs[index as usize];
        let ty = self.program.ty(call.result.ty);
        let bytes = thread.peek(thread.mailbox(mailbox), ty.store_size as usize);
        let bytes: Vec<_> = bytes.into_iter().map(Byte::of).collect();
        let marks = marks
            | Marks::APPROXIMATE.when(self.tainted[index as usize])
            | Marks::NEAR.when(stub.is_inexact && ty.kind().format().is_some());
        let with_marks = |scalar: Scalar, kind: Kind| match kind.format() {
            _ if stub.effect == Effect::Unrepeatable => Scalar { bits: scalar.bits, ..Scalar::unknown(kind.bits()) },
            Some(format) if stub.effect == Effect::Pure && format.decode(scalar.low()).is_nan() => {
                any_nan(format, true).marked(marks)
            }
            _ => scalar.marked(marks | Marks::ADDRESS.when(kind.is_pointer())),
        };
        decode(ty, &bytes).into_iter().zip(ty.kinds()).map(|(scalar, kind)| with_marks(scalar, kind)).collect()
    }
}

/// The object that an operand points into, if it is an address. Inline assembly often takes one as an integer, and then
/// it may be generic or shared.
fn pointee(thread: &Thread<'_, '_>, kind: Kind, operand: Scalar) -> Option<Location> {
    let object_in = |space: u32| thread.find(guest::space(space), operand.low());
    match kind.space() {
        _ if kind.format().is_some() => None,
        space::GENERIC => object_in(space::GENERIC).or_else(|| object_in(space::SHARED)),
        space => object_in(space),
    }
}
