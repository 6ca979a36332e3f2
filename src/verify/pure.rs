//! The instructions that only compute: lane by lane, or by moving scalars between values.

use ethnum::U256;

use super::program::{Flush, Instruction, Kind, Program, Type, promise};
use super::scalar::{Byte, Scalar, decode, derived, encode, mark, ones, signed};
use super::stop::{Step, unsupported};
use super::{float, integer};
use crate::machine::guest::{self, Map};

/// Functions have addresses from here on, 16 apart.
pub(super) const CODE: u64 = 0x1d00_0000;

pub(super) struct Evaluator<'a> {
    pub(super) program: &'a Program,
    pub(super) map: Map,
    /// The address of each variable in its own space.
    pub(super) addresses: &'a [u64],
    pub(super) flushes: [[Flush; 2]; 2],
}

/// The scalars of an instruction's operand.
pub(super) type Operands<'o> = &'o dyn Fn(usize) -> &'o [Scalar];

impl Evaluator<'_> {
    fn ty(&self, number: u32) -> &Type {
        &self.program.types[number as usize]
    }

    /// One lane of an operation. The kinds are those of the first two operands, and of the result.
    pub(super) fn lane(
        &self,
        instruction: &Instruction,
        name: &str,
        operands: &[Scalar],
        kinds: [Kind; 3],
    ) -> Step<[Scalar; 2]> {
        let ([from, _, to], one) = (kinds, |scalar| Ok([scalar; 2]));
        match name {
            "select" => one(select(instruction, operands, to)),
            "addrspacecast" => one(self.cast_pointer(operands[0], from, to)),
            "xchg" => one(operands[1]),
            _ if matches!(from, Kind::Opaque(_)) || matches!(to, Kind::Opaque(_)) => unsupported(name),
            _ if from.format().or(to.format()).is_some() => {
                float::Lane { instruction, name, kinds, flushes: self.flushes }.apply(operands)
            }
            _ => {
                let [mut result, second] = integer::apply(instruction, name, operands, from.bits(), to.bits())?;
                // Whether two addresses are equal, and how they lie within one object, holds wherever that object is.
                let are_both = || operands.iter().all(|each| each.has(mark::ADDRESS));
                let is_relative = match name {
                    "icmp" if instruction.numbers[0] < 34 => {
                        are_both() || operands.iter().any(|each| each.bits == 0 || each.bits > u128::from(u32::MAX))
                    }
                    "icmp" | "sub" => are_both() && operands[0].low().abs_diff(operands[1].low()) <= guest::LEAST_GAP,
                    _ => false,
                };
                result.marks &= if is_relative { !mark::ADDRESS } else { u8::MAX };
                Ok([result, second])
            }
        }
    }

    fn cast_pointer(&self, pointer: Scalar, from: Kind, to: Kind) -> Scalar {
        let [source, target] = [from, to].map(|kind| guest::space(kind.space()));
        let generic = pointer.low().wrapping_add(self.map.window(source));
        if pointer.open != 0 {
            return Scalar::unknown(to.bits(), pointer.marks);
        }
        let bits = U256::from(generic.wrapping_sub(self.map.window(target))) & ones(to.bits());
        // A null pointer need not stay one, and a pointer to another space gives no address at all.
        let is_elsewhere = to.space() != 0 && !self.map.is_in(target, generic) || pointer.bits == 0 && bits != 0;
        Scalar { bits, open: if is_elsewhere { ones(to.bits()) } else { U256::ZERO }, ..pointer }
    }

    pub(super) fn lanewise(&self, instruction: &Instruction, operands: Operands<'_>, out: &mut Vec<Scalar>) -> Step {
        let (result, count) = (self.ty(instruction.result.ty), instruction.operands.len().min(3));
        let kind = |index: usize| self.ty(instruction.operands[index.min(count - 1)].ty).kind();
        let (kinds, is_select) = ([kind(0), kind(1), result.kind()], instruction.name == "select");
        let lanes =
            if is_select { result.scalars } else { result.fields.first().map_or(0, |field| field.lanes) } as usize;
        out.resize(result.scalars as usize, Scalar::default());
        let mut of_fields = result.kinds();
        for lane in 0..lanes {
            let mut scalars = [Scalar::default(); 3];
            for (index, scalar) in scalars[..count].iter_mut().enumerate() {
                *scalar = operands(index)[lane.min(operands(index).len() - 1)];
            }
            let kinds = [kinds[0], kinds[1], of_fields.next().unwrap_or(kinds[2])];
            let [first, second] = self.lane(instruction, &instruction.name, &scalars[..count], kinds)?;
            out[lane] = first;
            if let Some(field) = result.fields.get(1).filter(|_| !is_select) {
                let all = ones(field.kind.bits());
                let bits = if instruction.name == "frexp" { signed(second.bits, 32).as_u256() } else { second.bits };
                out[lanes + lane] = Scalar {
                    bits: bits & all,
                    open: if second.open == 0 || field.kind.format().is_some() { second.open & all } else { all },
                    ..second
                };
            }
        }
        Ok(())
    }

    pub(super) fn structural(&self, instruction: &Instruction, operands: Operands<'_>, out: &mut Vec<Scalar>) -> Step {
        let (ty, numbers) = (self.ty(instruction.result.ty), &instruction.numbers);
        let (width, length) = (ty.kind().bits(), ty.scalars as usize);
        let all = || (0..instruction.operands.len()).flat_map(operands).copied();
        match instruction.name.as_str() {
            "getelementptr" => out.extend((0..length).map(|lane| self.address(instruction, operands, lane))),
            "extractvalue" => out.extend(&operands(0)[numbers[0] as usize..][..length]),
            "insertvalue" => {
                out.extend(operands(0));
                out[numbers[0] as usize..][..operands(1).len()].copy_from_slice(operands(1));
            }
            name @ ("extractelement" | "insertelement") => {
                let index = operands(instruction.operands.len() - 1)[0];
                match usize::try_from(index.bits).ok().filter(|&lane| lane < operands(0).len() && index.open == 0) {
                    None => out.resize(length, Scalar::poison(width)),
                    Some(lane) if name == "extractelement" => out.push(operands(0)[lane]),
                    Some(lane) => {
                        out.extend(operands(0));
                        out[lane] = operands(1)[0];
                    }
                }
                out.iter_mut().for_each(|each| each.marks |= derived(&[index]));
            }
            "shufflevector" => out.extend(numbers.iter().map(|&lane| {
                usize::try_from(lane).ok().and_then(|lane| all().nth(lane)).unwrap_or(Scalar::poison(width))
            })),
            "vector.reverse" => out.extend(operands(0).iter().rev()),
            name @ ("experimental.vector.compress" | "experimental.vector.extract.last.active") => {
                let mut active =
                    operands(0).iter().zip(operands(1)).filter(|(_, is_on)| is_on.bits != 0).map(|(&lane, _)| lane);
                if operands(1).iter().any(|is_on| is_on.open != 0) {
                    out.resize(length, Scalar::unknown(width, derived(operands(1))));
                } else if name.ends_with("compress") {
                    out.extend(active);
                    out.extend(&operands(2)[out.len()..]);
                } else {
                    out.push(active.next_back().unwrap_or(operands(2)[0]));
                }
            }
            "bitcast" => {
                let from = self.ty(instruction.operands[0].ty);
                out.extend(if from.scalars == ty.scalars {
                    operands(0).to_vec()
                } else {
                    decode(ty, &encode(from, operands(0)))
                });
                // A part of a float is not near to anything.
                out.iter_mut().filter(|_| from.scalars != ty.scalars).for_each(|each| each.marks = derived(&[*each]));
            }
            "freeze" => out.extend(
                operands(0).iter().map(|each| Scalar { marks: each.marks & !(mark::POISON | mark::UNDEF), ..*each }),
            ),
            "same" => out.extend(operands(0)),
            // These make constants.
            "join" => out.extend(all()),
            "number" => {
                let mut bytes: Vec<_> = numbers.iter().map(|&byte| Byte::of(byte as u8)).collect();
                bytes.resize(ty.stored as usize, Byte::of(0));
                out.extend(decode(ty, &bytes));
            }
            "poison" => out.extend(ty.kinds().map(|kind| Scalar::poison(kind.bits()))),
            "undef" => out.extend(ty.kinds().map(|kind| Scalar::unknown(kind.bits(), mark::UNDEF))),
            "variable" => out.push(Scalar::of(self.addresses[numbers[0] as usize]).marked(mark::ADDRESS)),
            "function" => out.push(Scalar::of(CODE + 16 * numbers[0] as u64).marked(mark::ADDRESS)),
            name => out.push(self.reduce(instruction, name, all())?),
        }
        Ok(())
    }

    /// The numbers are a constant offset, and then the stride of each index.
    fn address(&self, instruction: &Instruction, operands: Operands<'_>, lane: usize) -> Scalar {
        let (width, of) = (self.ty(instruction.result.ty).kind().bits(), |index| {
            operands(index)[lane.min(operands(index).len() - 1)]
        });
        let (base, mut offset) = (of(0), i128::from(instruction.numbers[0]));
        let (mut marks, mut is_open) = (base.marks, base.open != 0);
        for (index, &stride) in instruction.numbers.iter().enumerate().skip(1).filter(|&(_, &stride)| stride != 0) {
            let steps = signed(of(index).bits, self.ty(instruction.operands[index].ty).kind().bits()).as_i64();
            offset = offset.wrapping_add(i128::from(steps) * i128::from(stride));
            (marks, is_open) = (marks | derived(&[of(index)]), is_open || of(index).open != 0);
        }
        let (address, is_signed) =
            (i128::from(base.low()).wrapping_add(offset), instruction.has(promise::NO_SIGNED_WRAP));
        if marks & mark::POISON != 0
            || is_signed && address >> width != 0
            || instruction.has(promise::NO_UNSIGNED_WRAP) && offset < 0
        {
            return Scalar::poison(width);
        }
        Scalar {
            bits: U256::from(address as u64) & ones(width),
            open: if is_open { ones(width) } else { U256::ZERO },
            marks,
        }
    }

    fn reduce(&self, instruction: &Instruction, name: &str, mut lanes: impl Iterator<Item = Scalar>) -> Step<Scalar> {
        let (Some(operation), Some(first)) = (name.strip_prefix("vector.reduce."), lanes.next()) else {
            return unsupported(name);
        };
        let operation = if matches!(operation, "fminimum" | "fmaximum") { &operation[1..] } else { operation };
        let kind = self.ty(instruction.result.ty).kind();
        let total = lanes
            .try_fold(first, |total, lane| Ok(self.lane(instruction, operation, &[total, lane], [kind; 3])?[0]))?;
        let is_nan = kind.format().filter(|format| format.decode(total.low()).is_nan());
        Ok(is_nan.map_or(total, |format| float::any_nan(format, true).marked(total.marks)))
    }
}

fn select(instruction: &Instruction, operands: &[Scalar], kind: Kind) -> Scalar {
    let (condition, chosen) = (operands[0], operands[if operands[0].bits != 0 { 1 } else { 2 }]);
    let number = kind.format().map_or(1.0, |format| format.decode(chosen.low()));
    if condition.has(mark::POISON) {
        Scalar::poison(kind.bits())
    } else if condition.open != 0 {
        Scalar::unknown(kind.bits(), derived(operands))
    } else {
        let is_loose = number == 0.0 && instruction.has(promise::NO_SIGNED_ZEROS);
        chosen.marked(derived(&[condition]) | if is_loose { mark::NEAR } else { 0 })
    }
}
