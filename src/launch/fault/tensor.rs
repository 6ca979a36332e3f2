//! The words for the faults of descriptors, tensor cores and tensor memory.

use super::{Wording, says};
use crate::diagnostic::Span;
use crate::machine::{Descriptor, Field, TensorAccess, TensorMemoryFault, TensorRaceCause, TensorUnit};

pub(super) fn descriptor(descriptor: Descriptor, field: Field) -> Wording {
    let (what, (problem, help)) = match descriptor {
        Descriptor::Matrix(bits) => (format!("the matrix descriptor {bits:#018x}"), of_matrix(field)),
        Descriptor::Instruction(bits) => (format!("the instruction descriptor {bits:#010x}"), of_instruction(field)),
        Descriptor::TensorMap => ("a tensor map".to_owned(), of_map(field)),
        Descriptor::Texture(handle) => (format!("the texture object {handle:#x},"), of_object(field)),
        Descriptor::Surface(handle) => (format!("the surface object {handle:#x},"), of_object(field)),
    };
    says(format!("uses {what} {problem}"), help)
}

fn of_object(field: Field) -> (&'static str, &'static str) {
    match field {
        Field::Shape => (
            "whose array has another geometry than the instruction",
            "layers and cubes each have instructions of their own, and no array has several samples",
        ),
        _ => (
            "which does not exist",
            "pass a live object of that kind; under `run`, `--arg texture:@FILE` or `--arg surface:@FILE` makes one",
        ),
    }
}

fn of_matrix(field: Field) -> (&'static str, &'static str) {
    match field {
        Field::Version => (
            "without the fixed value in bits 46 to 48",
            "set bit 46: the descriptors of `tcgen05` are not those of `wgmma`",
        ),
        Field::Transpose => (
            "with a swizzle that cannot be transposed for its type",
            "a transposed matrix of 32 bits takes 128 bytes with atoms of 32, and no other type does",
        ),
        Field::LeadingMode => (
            "with an absolute leading address where none is allowed",
            "that needs the swizzle of 128 bytes, no transposition and a base offset of 0",
        ),
        _ => ("with a swizzle that does not exist", "bits 61 to 63 are 0, 1, 2, 4 or 6"),
    }
}

fn of_instruction(field: Field) -> (&'static str, &'static str) {
    match field {
        Field::Types => {
            ("with types that its `.kind` does not have", "check bits 4 and 5 for D, and 7 to 12 for A and B")
        }
        Field::Sparsity => ("whose sparsity is not that of the instruction", "set bit 2 for `.sp`, and only for that"),
        Field::Transpose => ("that transposes a matrix of 4 bits", "clear bits 15 and 16"),
        Field::ScaleFactors => (
            "with scale factors that the instruction does not take",
            "their first byte is a multiple of their number, and only `.kind::mxf4nvf4` has `.ue4m3`",
        ),
        _ => (
            "with a shape that the instruction does not have",
            "bits 17 to 22 hold N / 8 and bits 24 to 28 M / 16, where M counts the rows of both blocks of a pair",
        ),
    }
}

fn of_map(field: Field) -> (&'static str, &'static str) {
    match field {
        Field::Space => (
            "that is in shared or local memory",
            "put it in global or constant memory, or make the parameter `__grid_constant__`",
        ),
        Field::Address => {
            ("whose tensor is misaligned", "align it to 16 bytes, and to 32 for that interleave or padded types")
        }
        Field::Rank => (
            "with the wrong number of dimensions",
            "it must be that of the instruction, from 1 to 5, and at least 3 for im2col or an interleave",
        ),
        Field::Size => (
            "with a size that is out of range",
            "each is from 1 to 2^32; check that `cuTensorMapEncodeTiled` or `tensormap.replace` has made the map",
        ),
        Field::Stride => ("with a stride that is not allowed", "each is a multiple of 16 bytes, and below 2^40"),
        Field::Box => (
            "with a box that is not allowed",
            "each side is from 1 to 256, a row is a multiple of 16 bytes, and a gather or a scatter has a height of 1",
        ),
        Field::ElementStride => ("with an element stride that is out of range", "each is from 1 to 8"),
        Field::Swizzle => ("whose swizzle does not fit its box", "make a row of the box no longer than the swizzle"),
        Field::Interleave => ("with an interleave that does not exist", "it is none, 16 bytes or 32 bytes"),
        Field::Fill => ("that fills integers with NaN", "only floats can be filled with NaN"),
        Field::Mode => ("of another mode than the instruction's", "a tiled map serves tiles, and an im2col map im2col"),
        Field::Corners => ("whose corners are out of range, or leave no pixel", "check the corners against the image"),
        Field::Coordinates => (
            "at coordinates that are not allowed",
            "the first is at a multiple of 16 bytes, none of a store is negative, and those of im2col are within the corners",
        ),
        _ => ("whose type the instruction does not take", "check the type against the reduction, or the direction"),
    }
}

pub(super) fn memory(fault: TensorMemoryFault) -> Wording {
    match fault {
        TensorMemoryFault::Unallocated { column } => says(
            format!("accesses column {column} of tensor memory, which is not allocated"),
            "check the number of columns of `tcgen05.alloc`, and add the address that it gives",
        ),
        TensorMemoryFault::OutOfRange { lane, column } => says(
            format!("accesses tensor memory up to lane {lane} and column {column}, which is past its end"),
            "an address has the lane in its high 16 bits, and the column in its low ones",
        ),
        TensorMemoryFault::WrongLane { lane, expected } => says(
            format!("accesses tensor memory from lane {lane} on, where it can start at lane {expected}"),
            "warp N of a warpgroup has the lanes from 32 N on, and a shape of 16 lanes may start 16 further",
        ),
        TensorMemoryFault::InvalidCount { columns } => {
            says(format!("names {columns} columns of tensor memory"), "their number is a power of two from 32 to 512")
        }
        TensorMemoryFault::AfterRelinquishing => says(
            "allocates tensor memory after its block has given up the right to",
            "put `tcgen05.relinquish_alloc_permit` after the last `tcgen05.alloc`",
        ),
        TensorMemoryFault::InvalidFree { address, columns } => says(
            format!("frees {columns} columns of tensor memory at {address:#x}, which are not allocated"),
            "let one warp free what `tcgen05.alloc` has given, once",
        ),
        TensorMemoryFault::NotFreed { columns } => says(
            format!("allocates {columns} columns of tensor memory, which its block never frees"),
            "run `tcgen05.dealloc` on every path to the end of the kernel",
        ),
        TensorMemoryFault::NoPeer => {
            says("uses `.cta_group::2` in a block that has no peer", "launch clusters of an even number of blocks")
        }
    }
}

fn verb(access: &TensorAccess) -> &'static str {
    match (access.unit, access.is_write) {
        (TensorUnit::Dealloc, _) => "frees",
        (_, true) => "asynchronously writes",
        (_, false) => "asynchronously reads",
    }
}

pub(super) fn race(
    lane: u32,
    column: u32,
    access: &TensorAccess,
    other: &TensorAccess,
    cause: TensorRaceCause,
) -> Wording {
    let second = format!("{} {} it", other.thread, verb(other));
    let both = format!("{} lane {lane}, column {column} of tensor memory, and {second}", verb(access));
    let wait = match other.unit {
        TensorUnit::Load => "put `tcgen05.wait::ld` after the load, and before the barrier that leads here",
        TensorUnit::Store => "put `tcgen05.wait::st` after the store, and before the barrier that leads here",
        _ => "let the issuing thread run `tcgen05.commit`, and wait for the phase of that mbarrier",
    };
    let wording = match cause {
        TensorRaceCause::Unordered => says(format!("{both} with nothing to order them"), wait),
        TensorRaceCause::MissingWait => says(format!("{both} with no wait between them"), wait),
        TensorRaceCause::MissingFenceBefore => says(
            format!("{both} with no fence after that"),
            "by the ISA, `tcgen05.fence::before_thread_sync` belongs between the earlier access and the barrier",
        ),
        TensorRaceCause::MissingFenceAfter => says(
            format!("{both} with no fence before this"),
            "by the ISA, `tcgen05.fence::after_thread_sync` belongs between the barrier and this access",
        ),
    };
    wording.with_label(other.place, format!("{second} here"))
}

pub(super) fn in_flight(is_write: bool, is_accumulator: bool, product: Option<Span>) -> Wording {
    let verb = if is_write { "writes" } else { "reads" };
    let register = if is_accumulator { "the accumulator" } else { "a register of A" };
    says(
        format!("{verb} {register} of a `wgmma` that has not been waited for"),
        "put `wgmma.commit_group` after the product, and a `wgmma.wait_group` that ends its group before the access",
    )
    .with_label(product, "the product is issued here")
}
