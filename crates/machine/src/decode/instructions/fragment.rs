//! Which element of a matrix each lane of a warp holds.
//!
//! The ISA fixes this for `mma`. For `wmma` it is unspecified, and here it is the same as for `mma`.

use crate::decode::Type;
use crate::registers::LANES;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Matrix {
    A,
    /// It is kept transposed, so that its rows run along K as those of A do.
    B,
    Accumulator,
}

pub(super) struct Fragment {
    /// Of an element.
    pub(super) ty: Type,
    pub(super) rows: usize,
    pub(super) columns: usize,
    /// For each element in turn and then each lane, its place in the matrix, counted row by row.
    cells: Vec<u16>,
}

/// An element in the registers of a warp.
pub(super) struct Element {
    pub(super) lane: usize,
    pub(super) register: usize,
    /// Its lowest bit in the register.
    pub(super) shift: u32,
    pub(super) cell: usize,
}

impl Fragment {
    /// The matrix is made of tiles of eight rows, which go down and then across. In a tile, four neighbouring lanes
    /// share a row, and each holds a run of it. Registers that are left over hold the matrix again.
    pub(super) fn new(matrix: Matrix, [m, n, k]: [usize; 3], ty: Type, registers: usize) -> Self {
        let (rows, columns, run) = match matrix {
            Matrix::A => (m, k, per_register(ty)),
            Matrix::B => (n, k, per_register(ty)),
            Matrix::Accumulator => (m, n, 2),
        };
        Self::of(ty, rows, columns, registers, |lane, index| {
            let tile = index / run;
            let down = rows / 8;
            (lane / 4 + 8 * (tile % down), (lane % 4 * run + index % run + 4 * run * (tile / down)) % columns)
        })
    }

    /// `mma.m8n8k4` on `f16` is four products, each by two groups of four lanes. Their matrices are stacked here.
    pub(super) fn of_four(matrix: Matrix, is_row_major: bool, ty: Type, registers: usize) -> Self {
        Self::of(ty, 32, if matrix == Matrix::Accumulator { 8 } else { 4 }, registers, |lane, index| {
            let (row, column) = match (matrix, is_row_major) {
                (Matrix::Accumulator, _) if ty == Type::F32 => ((lane & 1) + (index & 2), (index & 5) + (lane & 2)),
                (Matrix::A, false) | (Matrix::B, true) => (index % 4, lane % 4),
                _ => (lane % 4, index),
            };
            (lane % 16 / 4 * 8 + lane / 16 * 4 + row, column)
        })
    }

    fn of(
        ty: Type,
        rows: usize,
        columns: usize,
        registers: usize,
        place: impl Fn(usize, usize) -> (usize, usize),
    ) -> Self {
        let places = (0..registers * per_register(ty) * LANES).map(|each| place(each % LANES, each / LANES));
        Self {
            ty,
            rows,
            columns,
            cells: places.map(|(row, column)| (row * columns + column % columns) as u16).collect(),
        }
    }

    #[inline]
    pub(super) fn elements(&self) -> impl Iterator<Item = Element> {
        let per_register = per_register(self.ty).ilog2();
        self.cells.iter().enumerate().map(move |(each, &cell)| {
            let index = each / LANES;
            let lane = each % LANES;
            let within = index & ((1 << per_register) - 1);
            Element { lane, register: index >> per_register, shift: within as u32 * self.ty.bits, cell: cell.into() }
        })
    }
}

fn per_register(ty: Type) -> usize {
    (32 / ty.bits).max(1) as usize
}
