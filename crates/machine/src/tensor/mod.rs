//! What the tensor cores and the tensor copies compute, and the formats of their descriptors. Nothing here knows of
//! threads or of memory. `docs/tensor-cores.md` gives the source of each fact.

mod descriptor;
mod instruction;
mod map;
mod matrix;
mod product;
mod sum;
mod swizzle;
mod tile;

pub(crate) use descriptor::{CHUNK_BYTES, MatrixDescriptor};
pub(crate) use instruction::{Form, InstructionDescriptor, Kind, Quadrant, ScaleBlock, Scaling, ZeroColumns};
pub(crate) use map::MapField;
pub use map::{BoxShape, TensorElement, TensorMap};
pub(crate) use matrix::Matrix;
pub(crate) use product::{Arithmetic, Product, Sparsity};
pub(crate) use sum::{Summation, Unit};
pub use swizzle::Swizzle;
pub(crate) use tile::{Chunk, Tile, TileMode};
