//! Tables of GPUs, PTX versions and CUDA releases. Each value of these types is one that exists.

mod cuda;
mod gpu;
pub(crate) mod limits;
mod llvm;
pub(crate) mod space;
mod version;

pub use cuda::Cuda;
pub use gpu::Gpu;
pub(crate) use gpu::Suffix;
pub use llvm::LLVM_RELEASE;
pub use version::PtxVersion;

/// The first word of a triple.
pub(crate) fn architecture(triple: &str) -> &str {
    triple.split('-').next().unwrap_or(triple)
}

pub(crate) fn is_nvptx(triple: &str) -> bool {
    matches!(architecture(triple), "nvptx" | "nvptx64")
}
