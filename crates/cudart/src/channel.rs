//! `cudaCreateChannelDesc`. It only fills a struct, and has no way to fail, so it works although textures do not.

use std::ffi::c_int;

/// `cudaChannelFormatDesc`.
#[repr(C)]
struct ChannelFormat {
    bits: [c_int; 4],
    kind: c_int,
}

plain_exports!(
    extern "C" fn cudaCreateChannelDesc(x: c_int, y: c_int, z: c_int, w: c_int, kind: c_int) -> ChannelFormat {
        ChannelFormat { bits: [x, y, z, w], kind }
    }
);
