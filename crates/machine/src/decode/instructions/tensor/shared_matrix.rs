//! Reading a matrix from shared memory, as its descriptor lays it out.

use std::ops::Range;

use crate::decode::Type;
use crate::exec::{Access, Agent, Executor, Fallible, Manner};
use crate::fault::Descriptor;
use crate::memory::{AccessKind, Space, in_block};
use crate::tensor::{CHUNK_BYTES, Matrix, MatrixDescriptor};

#[derive(Clone, Copy)]
pub(super) struct SharedMatrix {
    pub(super) descriptor: MatrixDescriptor,
    pub(super) ty: Type,
    /// Its elements along K.
    pub(super) columns: usize,
    /// That of the block whose memory has it.
    pub(super) rank: u32,
    pub(super) agent: Agent,
}

impl Executor<'_> {
    pub(super) fn tcgen05_descriptor(
        &self,
        lane: usize,
        bits: u64,
        is_transposed: bool,
        ty: Type,
    ) -> Fallible<MatrixDescriptor> {
        MatrixDescriptor::of_tcgen05(bits, is_transposed, ty.bits)
            .map_err(|field| self.bad_descriptor(lane, Descriptor::Matrix(bits), field))
    }
}

impl SharedMatrix {
    /// Floats of 4 and 6 bits that count as a byte each are packed at the start of their chunk.
    pub(super) fn read(&self, executor: &mut Executor<'_>, lane: usize, rows: Range<usize>) -> Fallible<Matrix> {
        let per_chunk = (8 * CHUNK_BYTES / self.ty.bits) as usize;
        let bits = self.ty.format().filter(|_| self.ty.bits == 8).map_or(self.ty.bits, |format| format.bits());
        let mask = u64::MAX >> (64 - bits);
        let access = Access {
            agent: self.agent,
            manner: Manner::Bulk,
            ..Access::plain(Space::Cluster, AccessKind::Load, CHUNK_BYTES)
        };
        let mut matrix = Matrix::zeros(self.ty, rows.len(), self.columns);
        // A line is what the chunks of the descriptor's rows run along.
        let (lines, along, steps) = if self.descriptor.is_transposed {
            (0..self.columns, rows, [1, self.columns])
        } else {
            (rows, 0..self.columns, [self.columns, 1])
        };
        for line in lines.clone() {
            for chunk in along.start / per_chunk..along.end.div_ceil(per_chunk) {
                let address = in_block(self.descriptor.address(line, chunk), self.rank.into());
                let words = executor.read(lane, address, access)?;
                let data = words.chunk();
                let is_defined = words.is_defined();
                for index in (chunk * per_chunk).max(along.start)..((chunk + 1) * per_chunk).min(along.end) {
                    let cell = (line - lines.start) * steps[0] + (index - along.start) * steps[1];
                    let shift = (index - chunk * per_chunk) as u32 * bits;
                    matrix.cells[cell] = (data >> shift) as u64 & mask;
                    if !is_defined {
                        matrix.add_undefined(cell, words.undefined_field(shift, mask));
                    }
                }
            }
        }
        Ok(matrix)
    }
}
