//! Tables of GPUs, PTX versions and CUDA releases. Each value of these types is one that exists.

mod capacity;
mod cuda;
mod gpu;
pub mod limits;
pub mod space;
mod version;

pub use capacity::Capacity;
pub use cuda::Cuda;
pub use gpu::Gpu;
pub use gpu::Suffix;
pub use version::PtxVersion;

/// The first word of a triple.
pub fn architecture(triple: &str) -> &str {
    triple.split('-').next().unwrap_or(triple)
}

pub fn is_nvptx(triple: &str) -> bool {
    matches!(architecture(triple), "nvptx" | "nvptx64")
}
