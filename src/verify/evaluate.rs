//! The instructions that only compute: lane by lane, or by moving scalars between values.

use ethnum::{I256, U256};

use super::float::{self, LaneKinds};
use super::integer;
use super::operands::Operands;
use super::program::{
    DenormalModes, Flags, FloatArithmetic, FloatOp, Instruction, IntPredicate, IntegerOp, Kind, LaneOp, Promises,
    StructuralOp,
};
use super::scalar::{Byte, LaneResult, Marks, Scalar, decode, encode, ones, signed};
use super::stop::Step;
use crate::machine::AddressMap;
use crate::machine::guest;

/// The address of the first function, and the distance from each to the next.
pub(super) const FIRST_FUNCTION: u64 = 0x1d00_0000;
pub(super) const FUNCTION_STRIDE: u64 = 16;

pub(super) struct Evaluator<'a> {
    pub(super) map: AddressMap,
    /// The address of each variable in its own space.
    pub(super) addresses: &'a [u64],
    pub(super) denormals: DenormalModes,
}

impl Evaluator<'_> {
    /// One lane of an operation.
    pub(super) fn lane(
        &self,
        operation: LaneOp,
        instruction: &Instruction,
        operands: &[Scalar],
        kinds: LaneKinds,
    ) -> Step<LaneResult> {
        let flags = instruction.flags;
        Ok(match operation {
            LaneOp::Select => select(operands, kinds.result).into(),
            LaneOp::AddrSpaceCast => self.cast_pointer(operands[0], kinds.first, kinds.result).into(),
            LaneOp::Exchange => operands[1].into(),
            LaneOp::Float(operation) => {
                let accuracy = instruction.accuracy.as_deref();
                float::Lane { operation, flags, accuracy, operands, kinds, denormals: self.denormals }.apply()
            }
            LaneOp::Integer(operation) => {
                let width = kinds.first.bits();
                let result_width = kinds.result.bits();
                let mut result = integer::Lane { operation, flags, operands, width, result_width }.apply()?;
                if is_independent_of_placement(operation, operands) {
                    result.value.marks.remove(Marks::ADDRESS);
                }
                result
            }
        })
    }

    fn cast_pointer(&self, pointer: Scalar, from: Kind, to: Kind) -> Scalar {
        if pointer.open != 0 {
            return Scalar::unknown(to.bits()).marked(pointer.marks);
        }
        let source = guest::space(from.space());
        let target = guest::space(to.space());
        let generic = pointer.low().wrapping_add(self.map.window(source));
        let bits = U256::from(generic.wrapping_sub(self.map.window(target))) & ones(to.bits());
        // A null pointer need not stay one, and a pointer to another space gives no address at all. The first
        // variable in shared memory has the address 0 too.
        let was_null = pointer.bits == 0 && bits != 0 && !pointer.has(Marks::ADDRESS);
        let is_elsewhere = to.space() != 0 && !self.map.is_in(target, generic);
        let open = if was_null || is_elsewhere { ones(to.bits()) } else { U256::ZERO };
        Scalar { bits, open, ..pointer }
    }

    pub(super) fn lanewise(&self, operation: LaneOp, operands: &Operands<'_>, out: &mut Vec<Scalar>) -> Step {
        let ty = operands.result_type();
        let count = operands.count().min(3);
        let first = operands.ty(0).kind();
        let second = if count > 1 { operands.ty(1).kind() } else { first };
        // Only `select` gives any aggregate. Other operations give a vector, or a pair of vectors.
        let second_field = ty.fields.get(1).filter(|_| operation != LaneOp::Select);
        let lanes = second_field.map_or(ty.scalars, |field| field.lanes) as usize;
        out.resize(ty.scalars as usize, Scalar::default());
        for (lane, result) in ty.kinds().take(lanes).enumerate() {
            let mut scalars = [Scalar::default(); 3];
            for (index, scalar) in scalars[..count].iter_mut().enumerate() {
                *scalar = operands.lane(index, lane);
            }
            let kinds = LaneKinds { first, second, result };
            let result = self.lane(operation, operands.instruction, &scalars[..count], kinds)?;
            out[lane] = result.value;
            if let Some(field) = second_field {
                out[lanes + lane] = fit_second_field(operation, result.second, field.kind);
            }
        }
        Ok(())
    }

    pub(super) fn structural(&self, operation: &StructuralOp, operands: &Operands<'_>, out: &mut Vec<Scalar>) -> Step {
        let ty = operands.result_type();
        let width = ty.kind().bits();
        let length = ty.scalars as usize;
        match operation {
            StructuralOp::GetElementPtr { offset, strides } => {
                out.extend((0..length).map(|lane| element_address(operands, *offset, strides, lane)));
            }
            StructuralOp::ExtractValue { start } => out.extend(&operands.get(0)[*start..][..length]),
            StructuralOp::InsertValue { start } => {
                let part = operands.get(1);
                out.extend(operands.get(0));
                out[*start..][..part.len()].copy_from_slice(part);
            }
            StructuralOp::ExtractElement => {
                let vector = operands.get(0);
                let index = operands.scalar(1);
                let element = lane_of(index, vector).map_or(Scalar::poison(width), |lane| vector[lane]);
                out.push(at_index(element, index, width));
            }
            StructuralOp::InsertElement => {
                let index = operands.scalar(2);
                out.extend(operands.get(0));
                match lane_of(index, out) {
                    Some(lane) => out[lane] = operands.scalar(1),
                    None => out.fill(Scalar::poison(width)),
                }
                out.iter_mut().for_each(|lane| *lane = at_index(*lane, index, width));
            }
            StructuralOp::ShuffleVector { mask } => {
                let pick = |lane: &Option<usize>| lane.and_then(|lane| operands.all().nth(lane));
                out.extend(mask.iter().map(|lane| pick(lane).unwrap_or(Scalar::poison(width))));
            }
            StructuralOp::VectorReverse => out.extend(operands.get(0).iter().rev()),
            StructuralOp::VectorCompress | StructuralOp::VectorExtractLastActive
                if operands.get(1).iter().any(|is_active| is_active.open != 0) =>
            {
                out.resize(length, Scalar::unknown(width).marked(Marks::derived_from(operands.get(1))));
            }
            StructuralOp::VectorCompress => {
                out.extend(active_lanes(operands));
                out.extend(&operands.get(2)[out.len()..]);
            }
            StructuralOp::VectorExtractLastActive => {
                out.push(active_lanes(operands).last().unwrap_or(operands.scalar(2)))
            }
            StructuralOp::VectorReduce(operation) => out.push(self.reduce(*operation, operands)?),
            StructuralOp::Bitcast if operands.ty(0).scalars == ty.scalars => out.extend(operands.get(0)),
            StructuralOp::Bitcast => out.extend(decode(ty, &encode(operands.ty(0), operands.get(0)))),
            StructuralOp::Freeze => out.extend(operands.all().map(frozen)),
            StructuralOp::Concatenate => out.extend(operands.all()),
            StructuralOp::Literal(bytes) => out.extend(decode(ty, &zero_extended(bytes, ty.store_size))),
            StructuralOp::Poison => out.extend(ty.kinds().map(|kind| Scalar::poison(kind.bits()))),
            StructuralOp::Undef => out.extend(ty.kinds().map(|kind| Scalar::unknown(kind.bits()).marked(Marks::UNDEF))),
            StructuralOp::Unspecified(bytes) => {
                out.extend(decode(ty, &zero_extended(bytes, ty.store_size)).into_iter().map(|each| each.opened(width)));
            }
            StructuralOp::VariableAddress(index) => out.push(Scalar::of(self.addresses[*index]).marked(Marks::ADDRESS)),
            StructuralOp::AbsentAddress => out.push(Scalar::default().marked(Marks::ABSENT)),
            StructuralOp::FunctionAddress(index) => {
                out.push(Scalar::of(FIRST_FUNCTION + FUNCTION_STRIDE * *index as u64).marked(Marks::ADDRESS));
            }
        }
        Ok(())
    }

    fn reduce(&self, operation: LaneOp, operands: &Operands<'_>) -> Step<Scalar> {
        let kind = operands.result_type().kind();
        let mut total = operands.scalar(0);
        for lane in operands.all().skip(1) {
            total = self.lane(operation, operands.instruction, &[total, lane], LaneKinds::uniform(kind))?.value;
        }
        Ok(match kind.precision() {
            Some(precision) if total.interval(precision).is_some_and(|interval| interval.low.is_nan()) => {
                float::any_nan(precision, true).marked(total.marks)
            }
            _ => total,
        })
    }
}

fn frozen(scalar: Scalar) -> Scalar {
    let marks = (scalar.marks - Marks::UNDEFINED) | Marks::FROZEN.when(scalar.has(Marks::UNDEFINED));
    Scalar { marks, ..scalar }
}

/// Whether a promise makes a scalar poison.
pub(super) fn is_ruled_out(scalar: Scalar, kind: Kind, promises: &Promises) -> bool {
    match kind.precision() {
        Some(precision) => {
            promises.excluded_classes != 0 && float::classes(precision, scalar) & promises.excluded_classes != 0
        }
        None if scalar.open != 0 => false,
        None if kind.is_pointer() => promises.is_nonnull && scalar.bits == 0 && !scalar.has(Marks::ADDRESS),
        None => !promises.ranges.is_empty() && !promises.ranges.iter().any(|range| range.contains(scalar.bits)),
    }
}

/// Plain bytes, cut or filled with zeros to a size.
pub(super) fn zero_extended(bytes: &[u8], size: u64) -> Vec<Byte> {
    bytes.iter().copied().chain(std::iter::repeat(0)).take(size as usize).map(Byte::of).collect()
}

/// Whether two addresses are equal, and how they lie within one object, holds wherever that object is.
fn is_independent_of_placement(operation: IntegerOp, operands: &[Scalar]) -> bool {
    let are_addresses = || operands.iter().all(|operand| operand.has(Marks::ADDRESS));
    match operation {
        IntegerOp::ICmp(IntPredicate::Eq | IntPredicate::Ne) => {
            are_addresses() || operands.iter().any(|operand| operand.bits == 0 || operand.bits > u128::from(u32::MAX))
        }
        IntegerOp::ICmp(_) | IntegerOp::Sub => {
            are_addresses() && operands[0].low().abs_diff(operands[1].low()) <= guest::LOCAL_GAP
        }
        _ => false,
    }
}

/// Brings the second part of a result to the width of its field.
fn fit_second_field(operation: LaneOp, scalar: Scalar, kind: Kind) -> Scalar {
    let mask = ones(kind.bits());
    let is_exponent = operation == LaneOp::Float(FloatOp::Arithmetic(FloatArithmetic::Frexp));
    let bits = if is_exponent { signed(scalar.bits, 32).as_u256() } else { scalar.bits };
    let is_unknown_integer = scalar.open != 0 && kind.format().is_none();
    let open = if is_unknown_integer { mask } else { scalar.open & mask };
    Scalar { bits: bits & mask, open, ..scalar }
}

/// What an index has chosen, which with open bits may have chosen anything.
fn at_index(chosen: Scalar, index: Scalar, width: u32) -> Scalar {
    if index.open == 0 { chosen } else { chosen.opened(width) }.marked(Marks::chosen_by(&[index]))
}

/// The lane that an index names, if it is defined and within the vector.
fn lane_of(index: Scalar, vector: &[Scalar]) -> Option<usize> {
    usize::try_from(index.bits).ok().filter(|&lane| lane < vector.len() && !index.is_undefined())
}

/// The lanes of the first operand that are set in the second, which is a mask.
fn active_lanes(operands: &Operands<'_>) -> impl Iterator<Item = Scalar> {
    let lanes = operands.get(0).iter().zip(operands.get(1));
    lanes.filter(|(_, is_active)| is_active.bits != 0).map(|(&lane, _)| lane)
}

/// One lane of a `getelementptr`.
fn element_address(operands: &Operands<'_>, field_offset: i64, strides: &[i64], lane: usize) -> Scalar {
    let base = operands.lane(0, lane);
    let width = operands.result_type().kind().bits();
    let mut offset = Offset::new(field_offset, width);
    let mut marks = base.marks;
    let mut is_open = base.open != 0;
    for (operand, &stride) in (1..).zip(strides).filter(|&(_, &stride)| stride != 0) {
        let index = operands.lane(operand, lane);
        offset.add(signed(index.bits, operands.ty(operand).kind().bits()), stride);
        marks |= Marks::chosen_by(&[index]);
        is_open |= index.open != 0;
    }
    let has = |flag| operands.instruction.has(flag);
    let address = i128::from(base.low()).wrapping_add(offset.bytes);
    let wraps = address >> width != 0;
    let leaves_null = base.bits == 0 && offset.bytes != 0 && operands.result_type().kind().space() == 0;
    let is_poison = has(Flags::NO_SIGNED_WRAP) && (wraps || offset.overflows)
        || has(Flags::NO_UNSIGNED_WRAP) && (wraps || offset.overflows || offset.has_negative_part)
        || has(Flags::IN_BOUNDS) && leaves_null;
    if marks.contains(Marks::POISON) || is_poison {
        return Scalar::poison(width);
    }
    let open = if is_open { ones(width) } else { U256::ZERO };
    Scalar { open, marks, ..Scalar::of(U256::from(address as u64) & ones(width)) }
}

/// The sum of the offsets of a `getelementptr`.
struct Offset {
    bytes: i128,
    width: u32,
    /// Whether an index, a product or a sum has not fitted into a signed number of that width.
    overflows: bool,
    has_negative_part: bool,
}

impl Offset {
    fn new(bytes: i64, width: u32) -> Self {
        Self { bytes: bytes.into(), width, overflows: false, has_negative_part: false }
    }

    fn add(&mut self, index: I256, stride: i64) {
        let product = i128::from(index.as_i64()) * i128::from(stride);
        self.bytes = self.bytes.wrapping_add(product);
        let fits = |number: i128| matches!(number >> (self.width - 1), 0 | -1);
        self.overflows |= index != I256::from(index.as_i64()) || !fits(product) || !fits(self.bytes);
        self.has_negative_part |= product < 0;
    }
}

fn select(operands: &[Scalar], kind: Kind) -> Scalar {
    let condition = operands[0];
    if condition.has(Marks::POISON) {
        return Scalar::poison(kind.bits());
    }
    let (chosen, other) = if condition.bits != 0 { (operands[1], operands[2]) } else { (operands[2], operands[1]) };
    if condition.open == 0 {
        return chosen.marked(Marks::chosen_by(&[condition]));
    }
    let either = match kind.precision() {
        Some(precision) => float::either(precision, chosen, other),
        None => Scalar { open: (chosen.bits ^ other.bits) | chosen.open | other.open, ..Scalar::of(chosen.bits) },
    };
    // A comparison that is too near to call does not make the other value count as used.
    let of_other = if condition.is_undefined() { other } else { frozen(other) };
    either.marked(Marks::chosen_by(&[condition, of_other]) | chosen.marks)
}
