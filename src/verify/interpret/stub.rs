//! Passing operands to a stub and taking its result, through the thread's mailbox. A stub sees only bits, so what is open
//! about its result is worked out from its operands and its effect.

use super::sampling::Sampling;
use super::{Frame, Interpreter};
use crate::machine::guest::{self, Location, Thread};
use crate::target::space;
use crate::verify::doubt::DoubtKind;
use crate::verify::float::any_nan;
use crate::verify::program::{Effect, Instruction, Kind, Stub};
use crate::verify::scalar::{Byte, Marks, Scalar, decode, encode, values};
use crate::verify::shadow::{Key, Uncertainty};

/// What a call of a stub counts for, in steps of the interpreter.
const STEPS: u64 = 8;

/// A stub that the executor is running.
pub(super) struct PendingStub {
    /// Those that its operands give the result.
    marks: Marks,
    sampling: Option<Sampling>,
    /// Whether all that it may give comes from its operands and from objects that they are known to point into.
    has_known_sources: bool,
}

impl Interpreter<'_> {
    /// Returns the result of the stub that a frame is at, or `None` if the executor is to run it first.
    pub(super) fn call_stub(
        &mut self,
        thread: &mut Thread<'_, '_>,
        mailbox: u64,
        index: u32,
        frame: &Frame,
        pending: &mut Option<PendingStub>,
    ) -> Option<Vec<Scalar>> {
        let program = self.program;
        let stub = &program.stubs[index as usize];
        let call = &program.instructions[frame.pc as usize];
        let Some(PendingStub { marks, mut sampling, has_known_sources }) = pending.take() else {
            let mut scalars: Vec<_> = self.operands(frame).all().collect();
            self.memory.has_used_undefined |= scalars.iter().any(|scalar| scalar.has(Marks::UNDEFINED));
            if let Some(word) = stub.shuffled.map(|index| &mut scalars[index]) {
                *word = self.memory.transit.token_for(*word).unwrap_or(*word);
            }
            let begun = pending.insert(self.begin(thread, index, call, &scalars, frame.is_exact));
            self.send(thread, mailbox, stub, call, begun.sampling.as_ref().map_or(&scalars, Sampling::operands));
            return None;
        };
        let ty = program.ty(call.result.ty);
        let bytes = thread.peek(thread.mailbox(mailbox), ty.store_size as usize);
        let mut result = decode(ty, &bytes.into_iter().map(Byte::of).collect::<Vec<_>>());
        if let Some(unfinished) = sampling.take_if(|sampling| sampling.goes_on_after(&result)) {
            self.send(thread, mailbox, stub, call, unfinished.operands());
            *pending = Some(PendingStub { marks, sampling: Some(unfinished), has_known_sources });
            return None;
        }
        for (place, (scalar, kind)) in result.iter_mut().zip(ty.kinds()).enumerate() {
            let is_shuffled = stub.shuffled.is_some() && place == 0 && !self.tainted[index as usize];
            let shuffled = self.memory.transit.behind_token(*scalar).filter(|_| is_shuffled);
            *scalar = shuffled.unwrap_or_else(|| self.with_open_bits(index, *scalar, kind, has_known_sources));
            if let Some(sampling) = &sampling {
                *scalar = sampling.bounded(place, *scalar, kind, stub.result_precision);
            }
            scalar.marks |= marks | Marks::ADDRESS.when(kind.is_pointer());
        }
        Some(result)
    }

    fn send(
        &mut self,
        thread: &mut Thread<'_, '_>,
        mailbox: u64,
        stub: &Stub,
        call: &Instruction,
        mut scalars: &[Scalar],
    ) {
        for (operand, offset) in call.operands.iter().zip(&stub.offsets) {
            let ty = self.program.ty(operand.ty);
            let (own, rest) = scalars.split_at(ty.scalars as usize);
            thread.poke(thread.mailbox(mailbox + offset), &values(&encode(ty, own)));
            scalars = rest;
        }
        self.memory.steps += STEPS;
    }

    fn begin(
        &mut self,
        thread: &Thread<'_, '_>,
        index: u32,
        call: &Instruction,
        scalars: &[Scalar],
        is_exact: bool,
    ) -> PendingStub {
        let program = self.program;
        let stub = &program.stubs[index as usize];
        let operands =
            || scalars.iter().copied().zip(call.operands.iter().flat_map(|each| program.ty(each.ty).kinds()));
        let is_open = scalars.iter().any(|scalar| scalar.open != 0);
        if stub.depends_on_order {
            self.memory.doubt(DoubtKind::Order, "its result depends on the order of the threads");
        }
        let mut sampling = None;
        let mut has_known_sources = stub.shuffled.is_some();
        match stub.effect {
            Effect::Pure | Effect::Opaque if !is_exact && (is_open || call.accuracy.is_some()) => {
                let accuracy = call.accuracy.as_deref().copied().unwrap_or_default();
                sampling = Some(Sampling::new(&operands().collect::<Vec<_>>(), accuracy));
            }
            Effect::Pure | Effect::Opaque | Effect::Unrepeatable => {}
            Effect::Moves | Effect::Shared | Effect::Prints => {
                has_known_sources |= self.hand_over(thread, index, operands())
            }
        }
        if stub.effect == Effect::Opaque {
            self.memory
                .doubt(DoubtKind::OpenValue, "the interpreter knows only one of the results that this call may have");
        }
        // What a load gives does not depend on where it has found that.
        let may_pass = stub.passes_addresses && !stub.takes_addresses;
        let marks = Marks::derived_from(scalars) & (Marks::ADDRESS | Marks::BASED_ON).when(may_pass);
        PendingStub { marks, sampling, has_known_sources }
    }

    /// For a stub that may take its operands, and what those point to, to other threads or to memory.
    /// Returns whether any points into an object.
    fn hand_over(
        &mut self,
        thread: &Thread<'_, '_>,
        index: u32,
        operands: impl Iterator<Item = (Scalar, Kind)>,
    ) -> bool {
        let Stub { effect, takes_addresses, .. } = self.program.stubs[index as usize];
        let memory = &mut self.memory;
        let mut uncertainty = Uncertainty::default();
        let mut exposed = Vec::new();
        for (scalar, kind) in operands {
            if scalar.open != 0 {
                uncertainty.add(Uncertainty::of(scalar.marks, scalar.bound));
                memory.transit.note(scalar, kind.bits());
            }
            if takes_addresses {
                exposed.extend(pointee(thread, kind, scalar).map(|object| (object.owner, object.start)));
            }
        }
        for key in &exposed {
            memory.shadow.exposed.insert(*key, memory.user_pc);
            uncertainty.add(memory.shadow.uncertain.get(key).copied().unwrap_or_default());
        }
        if effect == Effect::Shared {
            memory.aliasing.forget_tags();
        }
        if effect == Effect::Prints {
            self.printed.add(uncertainty);
        } else if uncertainty.is_open {
            self.spread(index, uncertainty, &exposed);
        }
        !exposed.is_empty()
    }

    /// For a stub that has got hold of open values, and may put them into any of these objects.
    fn spread(&mut self, index: u32, uncertainty: Uncertainty, exposed: &[Key]) {
        let effect = self.program.stubs[index as usize].effect;
        let memory = &mut self.memory;
        self.has_had_open_value[index as usize] = true;
        exposed.iter().for_each(|&key| memory.shadow.uncertain.entry(key).or_default().add(uncertainty));
        if uncertainty.is_undefined {
            memory.doubt(DoubtKind::UndefinedValue, "inline assembly or an intrinsic gets an undefined value");
        } else if effect == Effect::Shared || uncertainty.lacks_bound {
            self.tainted[index as usize] = true;
            if !exposed.is_empty() {
                memory
                    .doubt(DoubtKind::OpenValue, "inline assembly or an intrinsic may store a value that has no bound");
            }
        }
    }

    /// For a scalar of a result.
    fn with_open_bits(&self, index: u32, scalar: Scalar, kind: Kind, has_known_sources: bool) -> Scalar {
        let is_nan = kind.format().is_some_and(|format| format.decode(scalar.low()).is_nan());
        let may_be_open = self.has_had_open_value[index as usize] || !has_known_sources;
        match (self.program.stubs[index as usize].effect, kind.precision()) {
            (Effect::Unrepeatable, _) => scalar.opened(kind.bits()),
            _ if self.tainted[index as usize] => scalar.opened(kind.bits()).marked(Marks::APPROXIMATE),
            (Effect::Pure | Effect::Opaque, Some(precision)) if is_nan => any_nan(precision, true),
            (Effect::Moves, _) if may_be_open => self.memory.transit.recognise(scalar, kind),
            _ => scalar,
        }
    }
}

/// The object that an operand points into, if it is an address. Inline assembly often takes one as an integer, and then
/// it may be generic or shared.
fn pointee(thread: &Thread<'_, '_>, kind: Kind, operand: Scalar) -> Option<Location> {
    let object_in = |space: u32| thread.find(guest::space(space), operand.low());
    match kind.space() {
        _ if kind.format().is_some() || kind.bits() < 32 => None,
        space::GENERIC => object_in(space::GENERIC).or_else(|| object_in(space::SHARED)),
        space => object_in(space),
    }
}
