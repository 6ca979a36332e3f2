//! The asynchronous instructions of Hopper and Blackwell: `wgmma`, tensor copies and `tcgen05`.

mod copy;
mod map;
mod memory;
mod movement;
mod product;
mod shared_matrix;
mod warpgroup;

pub(super) use copy::OOB_NAN;

use crate::exec::Executor;
use crate::fault::{Descriptor, Fault, FaultKind, Field};

impl Executor<'_> {
    fn bad_descriptor(&self, lane: usize, descriptor: Descriptor, field: Field) -> Box<Fault> {
        self.fault(lane, FaultKind::BadDescriptor { descriptor, field })
    }
}
