//! Code that a program finds while it runs: libraries of kernels, and the functions of the driver.

use std::ffi::{c_int, c_uint, c_void};

use ptxgen_dropin::c::{In, Out, Text};

use crate::context;
use crate::device::driver_version;
use crate::error::Result;
use crate::types::{Address, Kernel, Library, VERSION_12, VERSION_13};

driver_functions! {
    fn cuGetProcAddress_v2(name: Text, function: Out<Address>, version: c_int, flags: u64, status: Out<c_int>);
}

forwards! {
    fn cudaLibraryLoadData(
        library: Out<Library>,
        code: In<c_void>,
        jit_options: In<c_int>,
        jit_values: Out<Address>,
        jit_count: c_uint,
        options: In<c_int>,
        values: In<Address>,
        count: c_uint,
    ) => cuLibraryLoadData;
    fn cudaLibraryLoadFromFile(
        library: Out<Library>,
        path: Text,
        jit_options: In<c_int>,
        jit_values: Out<Address>,
        jit_count: c_uint,
        options: In<c_int>,
        values: In<Address>,
        count: c_uint,
    ) => cuLibraryLoadFromFile;
    fn cudaLibraryUnload(library: Library) => cuLibraryUnload;
    fn cudaLibraryGetKernel(kernel: Out<Kernel>, library: Library, name: Text) => cuLibraryGetKernel;
    fn cudaLibraryGetKernelCount(count: Out<c_uint>, library: Library) => cuLibraryGetKernelCount;
    fn cudaLibraryEnumerateKernels(kernels: Out<Kernel>, room: c_uint, library: Library) => cuLibraryEnumerateKernels;
    fn cudaLibraryGetGlobal(address: Out<Address>, size: Out<usize>, library: Library, name: Text)
        => cuLibraryGetGlobal;
    fn cudaLibraryGetManaged(address: Out<Address>, size: Out<usize>, library: Library, name: Text)
        => cuLibraryGetManaged;
    fn cudaLibraryGetUnifiedFunction(function: Out<Address>, library: Library, name: Text)
        => cuLibraryGetUnifiedFunction;
}

/// The flags of a program that was built with `--default-stream per-thread`, where that is the default.
fn or_per_thread(flags: u64) -> u64 {
    const ENABLE_DEFAULT: u64 = 0;
    const ENABLE_PER_THREAD_DEFAULT_STREAM: u64 = 2;
    if flags == ENABLE_DEFAULT { ENABLE_PER_THREAD_DEFAULT_STREAM } else { flags }
}

fn entry_point(name: Text, function: Out<Address>, version: c_int, flags: u64, status: Out<c_int>) -> Result {
    // The program is about to call the driver, and may count on the runtime to have started it.
    context::initialize()?;
    cuGetProcAddress_v2(name, function, version, flags, status)
}

/// The version to ask for on behalf of a release of the runtime. The driver refuses one that is newer than itself.
fn common_version(runtime: c_int) -> Result<c_int> {
    Ok(runtime.min(driver_version()?))
}

exports_without_context!(
    fn cudaGetDriverEntryPointByVersion(
        name: Text,
        function: Out<Address>,
        version: c_int,
        flags: u64,
        status: Out<c_int>,
    ) -> Result {
        entry_point(name, function, version, flags, status)
    }

    fn cudaGetDriverEntryPointByVersion_ptsz(
        name: Text,
        function: Out<Address>,
        version: c_int,
        flags: u64,
        status: Out<c_int>,
    ) -> Result {
        entry_point(name, function, version, or_per_thread(flags), status)
    }

    fn cudaGetDriverEntryPoint(name: Text, function: Out<Address>, flags: u64, status: Out<c_int>) -> Result {
        entry_point(name, function, common_version(VERSION_13)?, flags, status)
    }

    fn cudaGetDriverEntryPoint_ptsz(name: Text, function: Out<Address>, flags: u64, status: Out<c_int>) -> Result {
        entry_point(name, function, common_version(VERSION_13)?, or_per_thread(flags), status)
    }

    fn ptxgenCudart12GetDriverEntryPoint(name: Text, function: Out<Address>, flags: u64, status: Out<c_int>) -> Result {
        entry_point(name, function, common_version(VERSION_12)?, flags, status)
    }

    fn ptxgenCudart12GetDriverEntryPoint_ptsz(
        name: Text,
        function: Out<Address>,
        flags: u64,
        status: Out<c_int>,
    ) -> Result {
        entry_point(name, function, common_version(VERSION_12)?, or_per_thread(flags), status)
    }
);
