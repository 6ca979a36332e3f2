//! Which bits of a computation's results are undefined.
//!
//! An operation on bits is run again with the undefined bits of each operand all clear and all set. A bit of the result
//! that comes out the same each time is defined. So `and` with a mask, shifts, `prmt` and selection need no rules.

use crate::exec::{Action, Context, Flow, Op};
use crate::memory::Undefined;
use crate::registers::{FrameMut, LANES, Mask, Row, lanes};

/// The most operands that are tried in all combinations.
const MOST_TRIED: usize = 4;

/// What is undefined of one operand or result, in each lane.
pub(super) type Operand = [Undefined; LANES];

pub(super) fn defined() -> Operand {
    [Undefined::default(); LANES]
}

#[derive(Default)]
pub(super) struct Propagation {
    /// A frame in which operations are tried.
    scratch: Vec<Row>,
    /// For each combination and each result, its bits in each lane.
    outcomes: Vec<[u64; LANES]>,
    last_fingerprint: u8,
}

impl Propagation {
    /// Fills in `results` for some lanes, in each of which one of `operands` is undefined.
    pub(super) fn run(
        &mut self,
        context: &Context<'_>,
        op: &Op,
        operands: &[Operand],
        mask: Mask,
        results: &mut [Operand],
    ) {
        let flow = op.dataflow.flow;
        if matches!(flow, Flow::Bitwise | Flow::Carries | Flow::Selects) && operands.len() <= MOST_TRIED {
            self.try_combinations(context, op, operands, mask, results);
        } else {
            Self::spread(flow, operands, mask, results);
        }
        if !matches!(flow, Flow::Moves | Flow::Selects) {
            results.iter_mut().for_each(|result| self.fingerprint(op.dataflow.signs, operands, mask, result));
        }
    }

    /// CUB makes an exclusive sum by taking a thread's own term from the inclusive one, also where that is undefined.
    fn fingerprint(&mut self, signs: &[i8], operands: &[Operand], mask: Mask, result: &mut Operand) {
        for lane in lanes(mask) {
            let terms = || operands.iter().zip(signs).filter(|(operand, _)| operand[lane].any());
            let term = |(operand, &sign): (&Operand, &i8)| operand[lane].origin.fingerprint().wrapping_mul(sign as u8);
            let sum = terms().map(term).fold(0, u8::wrapping_add);
            self.last_fingerprint = self.last_fingerprint.wrapping_mul(5).wrapping_add(1);
            let undefined = &mut result[lane];
            undefined.origin =
                undefined.origin.with_fingerprint(if signs.is_empty() { self.last_fingerprint } else { sum });
            if signs == [1, -1] && terms().count() == 2 && sum == 0 {
                undefined.bits = 0;
            }
        }
    }

    fn spread(flow: Flow, operands: &[Operand], mask: Mask, results: &mut [Operand]) {
        for lane in lanes(mask) {
            let any = || operands.iter().fold(Undefined::default(), |any, operand| any.or(operand[lane]));
            let element = |undefined: Undefined, shift: u32, bits: u32| {
                let ones = u64::MAX >> (64 - bits);
                undefined.field(shift, ones).spread_over(ones).shifted_left(shift)
            };
            let mut result = match flow {
                Flow::Moves => any(),
                Flow::Elementwise(bits) => (0..64)
                    .step_by(bits as usize)
                    .fold(Undefined::default(), |all, shift| all.or(element(any(), shift, bits))),
                Flow::Pairs(bits) => {
                    let [high, low] = [0, 1].map(|index| operands[index][lane].spread_over(u64::MAX >> (64 - bits)));
                    high.shifted_left(bits).or(low)
                }
                _ => any().spread_over(u64::MAX),
            };
            if flow != Flow::Moves {
                result.origin = result.origin.computed_with();
            }
            results.iter_mut().for_each(|each| each[lane] = result);
        }
    }

    fn try_combinations(
        &mut self,
        context: &Context<'_>,
        op: &Op,
        operands: &[Operand],
        mask: Mask,
        results: &mut [Operand],
    ) {
        let reads = &op.dataflow.reads;
        // A register that is named twice has one value.
        let is_tried = |&index: &usize| {
            lanes(mask).any(|lane| operands[index][lane].any()) && !reads[..index].contains(&reads[index])
        };
        let tried: Vec<usize> = (0..operands.len()).filter(is_tried).collect();
        self.outcomes.clear();
        for combination in 0..1 << tried.len() {
            let filled = tried.iter().enumerate().map(|(bit, &index)| (index, combination >> bit & 1 == 1));
            self.try_one(context, op, operands, filled, mask);
        }
        let count = results.len();
        for (number, result) in results.iter_mut().enumerate() {
            let outcome = |combination: usize| &self.outcomes[combination * count + number];
            for (bit, &index) in tried.iter().enumerate() {
                for without in (0..1 << tried.len()).filter(|combination| combination >> bit & 1 == 0) {
                    let [clear, set] = [without, without | 1 << bit].map(outcome);
                    for lane in lanes(mask) {
                        let origin = operands[index][lane].origin;
                        result[lane] = result[lane].or(Undefined { bits: clear[lane] ^ set[lane], origin });
                    }
                }
            }
            for lane in lanes(mask).filter(|_| op.dataflow.flow == Flow::Carries) {
                let Undefined { bits, origin } = result[lane];
                result[lane] = Undefined { bits: bits | bits.wrapping_neg(), origin: origin.computed_with() };
            }
        }
    }

    /// `filled` has some operands, each with whether its undefined bits are to be set.
    fn try_one(
        &mut self,
        context: &Context<'_>,
        op: &Op,
        operands: &[Operand],
        filled: impl Iterator<Item = (usize, bool)>,
        mask: Mask,
    ) {
        let Action::Compute(compute) = &op.action else { unreachable!("only computations have such a flow") };
        let real = context.frame();
        self.scratch.resize(self.scratch.len().max(context.function.code.rows as usize), [0; LANES]);
        let mut frame = FrameMut { rows: &mut self.scratch, constants: real.constants };
        for slot in op.dataflow.reads.iter().flat_map(|value| value.registers()) {
            frame.write(slot, real.row(slot), !0);
        }
        for (index, is_set) in filled {
            let value = op.dataflow.reads[index];
            for lane in lanes(mask) {
                let bits = operands[index][lane].bits;
                let known = frame.read().get(value, lane) & !bits;
                frame.set(value, lane, if is_set { known | bits } else { known });
            }
        }
        compute(&mut frame, mask);
        let results = op.dataflow.writes.iter().map(|&value| std::array::from_fn(|lane| frame.read().get(value, lane)));
        self.outcomes.extend(results);
    }
}
