//! The library that `ptxgen exec` puts in the place of libNVVM, nvJitLink and NVRTC.
