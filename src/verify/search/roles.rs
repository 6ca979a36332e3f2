//! What each integer parameter is for, so that made-up arguments fit each other: a pointer with its shape and strides.
//!
//! Numba and MLIR pass an array as a fixed run of parameters. Elsewhere a stride is known by its use: it is multiplied,
//! goes into an address, and is compared with nothing.

use rustc_hash::FxHashMap;

use crate::verify::program::{ControlOp, IntegerOp, Kind, LaneOp, MemoryOp, Operand, Operation, Program, StructuralOp};

/// An element takes this many bytes where its type is not known. That suits every alignment.
const ELEMENT_BYTES: u64 = 16;
/// Rows are a multiple of this many elements apart, as frontends that vectorise assume.
const ROW_MULTIPLE: u64 = 16;
/// An array of several dimensions has about this many elements at most.
const MOST_ELEMENTS: f64 = 16_384.0;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// A count or a bound, or nothing that is known.
    Size,
    Fixed(u64),
    /// The length of an array of this many dimensions along one of them, to a power, times a unit.
    OfArray {
        dimensions: u32,
        power: u32,
        unit: u64,
    },
    /// One of the strides of a pointer, by its place among them.
    Stride {
        place: u32,
        count: u32,
        unit: u64,
    },
}

/// Which of a pointer's strides is the smallest.
#[derive(Clone, Copy)]
pub(super) struct StrideOrder {
    pub(super) is_last_smallest: bool,
    /// Whether that one goes from element to element, and not from row to row.
    pub(super) has_element_stride: bool,
}

/// For each parameter of a kernel.
pub(super) struct Roles(Vec<Role>);

impl Roles {
    pub(super) fn of(program: &Program) -> Self {
        let parameters = &program.kernel().parameters;
        let letter = |value: Operand| match (program.ty(value.ty).kind(), program.ty(value.ty).scalars) {
            (Kind::Pointer { .. }, 1) => b'p',
            (Kind::Integer(64), 1) => b'n',
            _ => b'?',
        };
        let letters: Vec<_> = parameters.iter().map(|parameter| letter(parameter.value)).collect();
        let mut roles = vec![Role::Size; parameters.len()];
        let uses = Uses::of(program);
        for (pointer, &indices) in
            uses.indices_by_pointer.iter().enumerate().filter(|&(pointer, _)| letters[pointer] == b'p')
        {
            let strides: Vec<_> = (0..roles.len().min(64))
                .filter(|&index| (indices & uses.multiplied & !uses.compared) >> index & 1 == 1)
                .collect();
            let unit = if uses.counts_bytes >> pointer & 1 == 1 { ELEMENT_BYTES / 4 } else { 1 };
            for (place, &index) in (0..).zip(&strides).filter(|&(_, &index)| letters[index] != b'p') {
                roles[index] = Role::Stride { place, count: strides.len() as u32, unit };
            }
        }
        let mut start = 0;
        while start < letters.len() {
            let run = descriptor(&letters[start..]).unwrap_or_default();
            roles[start..][..run.len()].copy_from_slice(&run);
            start += run.len().max(1);
        }
        Self(roles)
    }

    /// The value of a parameter in a launch of this size.
    pub(super) fn value(&self, index: usize, size: u64, order: StrideOrder) -> u64 {
        let length = |dimensions: u32| {
            if dimensions <= 1 { size } else { size.min(MOST_ELEMENTS.powf(f64::from(dimensions).recip()) as u64) }
        };
        match self.0[index] {
            Role::Size => size,
            Role::Fixed(value) => value,
            Role::OfArray { dimensions, power, unit } => unit * length(dimensions).pow(power),
            Role::Stride { place, count, unit } => {
                let rank = if order.is_last_smallest { count - 1 - place } else { place };
                let row = size.max(1).next_multiple_of(ROW_MULTIPLE);
                match rank.checked_sub((order.has_element_stride && count > 1).into()) {
                    Some(rows) => unit * row * length(count).max(2).saturating_pow(rows).min(MOST_ELEMENTS as u64),
                    None => unit,
                }
            }
        }
    }
}

/// The roles of the parameters that describe an array, if some start here. `p` is a pointer, and `n` an `i64`.
fn descriptor(letters: &[u8]) -> Option<Vec<Role>> {
    let (head, unit): (&[u8], u64) =
        if letters.starts_with(b"ppnnp") { (b"ppnnp", ELEMENT_BYTES) } else { (b"ppn", 1) };
    let numbers = letters.strip_prefix(head)?.iter().take_while(|&&letter| letter == b'n').count();
    let dimensions = Some(numbers as u32 / 2).filter(|dimensions| (1..=8).contains(dimensions))?;
    let of_array = |power, unit| Role::OfArray { dimensions, power, unit };
    let mut roles = match head.len() {
        // Numba: two owners, the number of elements, their size, and the data.
        5 => vec![Role::Size, Role::Size, of_array(dimensions, 1), Role::Fixed(unit), Role::Size],
        // MLIR: the allocation, the data, and an offset.
        _ => vec![Role::Size, Role::Size, Role::Fixed(0)],
    };
    roles.extend((0..dimensions).map(|_| of_array(1, 1)));
    roles.extend((0..dimensions).rev().map(|power| of_array(power, unit)));
    Some(roles)
}

/// How the kernel's own code uses its first 64 parameters. Each set has a bit for each.
struct Uses {
    multiplied: u64,
    /// Those that decide anything but an address.
    compared: u64,
    /// For each parameter that is a pointer, those that go into its indices.
    indices_by_pointer: Vec<u64>,
    /// The pointers whose indices count bytes.
    counts_bytes: u64,
}

/// What a value is made of.
#[derive(Clone, Copy, Default, PartialEq)]
struct Sources {
    /// The parameters that it is, but for casts.
    copied: u64,
    /// Those that it is computed from.
    computed: u64,
}

impl Uses {
    fn of(program: &Program) -> Self {
        let kernel = program.kernel();
        let mut uses = Self {
            multiplied: 0,
            compared: 0,
            indices_by_pointer: vec![0; kernel.parameters.len().min(64)],
            counts_bytes: 0,
        };
        let own = |(index, parameter): (usize, Operand)| {
            (parameter.slot, Sources { copied: 1 << index, computed: 1 << index })
        };
        let mut sources: FxHashMap<_, _> =
            kernel.parameters.iter().map(|each| each.value).enumerate().take(64).map(own).collect();
        // The second pass sees what comes round a loop.
        for pc in kernel.code.clone().chain(kernel.code.clone()) {
            uses.follow(program, pc, &mut sources);
        }
        uses
    }

    /// Unoptimised code keeps each value in a local variable, which here stands for what it holds.
    fn follow(&mut self, program: &Program, pc: u32, sources: &mut FxHashMap<u32, Sources>) {
        use IntegerOp::{Add, ICmp, Mul, Or, SDiv, SExt, SRem, Shl, Sub, Trunc, UDiv, URem, ZExt};
        let instruction = &program.instructions[pc as usize];
        let of = |operand: &Operand| {
            sources.get(&operand.slot).copied().filter(|_| !operand.is_constant).unwrap_or_default()
        };
        let operands: Vec<_> = instruction.operands.iter().map(of).collect();
        let copied = operands.iter().fold(0, |all, each| all | each.copied);
        let computed = operands.iter().fold(0, |all, each| all | each.computed);
        let is_local = |operand: Operand| {
            let mut entry = program.instructions[program.kernel().code.start as usize..].iter();
            let is_alloca = |operation: &Operation| matches!(operation, Operation::Memory(MemoryOp::Alloca { .. }));
            entry
                .by_ref()
                .take_while(|each| is_alloca(&each.operation))
                .any(|each| each.result.slot == operand.slot && !operand.is_constant)
        };
        let mut target = instruction.result;
        let result = match &instruction.operation {
            Operation::Lanewise(LaneOp::Integer(SExt | ZExt | Trunc) | LaneOp::AddrSpaceCast) => operands[0],
            Operation::Memory(MemoryOp::Load { .. }) if is_local(instruction.operands[0]) => operands[0],
            Operation::Memory(MemoryOp::Store { .. }) if is_local(instruction.operands[1]) => {
                target = instruction.operands[1];
                Sources { copied, computed }
            }
            Operation::Lanewise(LaneOp::Integer(Mul)) if instruction.operands.iter().all(|each| !each.is_constant) => {
                self.multiplied |= copied;
                Sources { copied: 0, computed }
            }
            Operation::Lanewise(LaneOp::Integer(Add | Sub | Mul | Shl | Or)) => Sources { copied: 0, computed },
            Operation::Control(ControlOp::Phi { .. }) => Sources { copied, computed },
            Operation::Lanewise(LaneOp::Integer(ICmp(_) | UDiv | SDiv | URem | SRem)) => {
                let is_integer = |operand: &Operand| !program.ty(operand.ty).kind().is_pointer();
                self.compared |= if instruction.operands.iter().all(is_integer) { computed } else { 0 };
                return;
            }
            Operation::Structural(StructuralOp::GetElementPtr { strides, .. }) => {
                let pointers = operands[0].computed;
                let indices = operands[1..].iter().fold(0, |all, each| all | each.computed);
                for (_, all) in
                    self.indices_by_pointer.iter_mut().enumerate().filter(|&(index, _)| pointers >> index & 1 == 1)
                {
                    *all |= indices;
                }
                self.counts_bytes |= if strides[..] == [1] && indices & self.multiplied != 0 { pointers } else { 0 };
                operands[0]
            }
            _ => return,
        };
        sources.insert(target.slot, result);
    }
}
