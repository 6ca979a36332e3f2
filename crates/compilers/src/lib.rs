//! The library that `ptxgen exec` puts in the place of libNVVM, nvJitLink and NVRTC, so that PTX reaches the driver.
//!
//! Every process of a command loads it, so it is small. The `ptxgen` program compiles and links for it, and NVIDIA's own
//! NVRTC compiles C++. What stands for a cubin or for LTO-IR is an [image](ptxgen_dropin::image) of PTX.

mod call;
mod jit_link;
mod nvrtc;
mod nvvm;
mod real_nvrtc;
