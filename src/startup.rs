//! What the program, and not the library, changes about its own process for speed.
//!
//! Each gain is in wall time, against a release build that lacks that one change. The jobs are compiling
//! `ll-samples/saxpy.ll`, checking its PTX, and compiling a module that calls libdevice at `-O3`.
//!
//! | Change | Where | Small kernel | PTX | libdevice |
//! | --- | --- | --- | --- | --- |
//! | mimalloc, for LLVM too | here | 9% | none | 6% |
//! | Only a worker runs LLVM's constructors | `llvm/constructors.ld` | 10% | 24% | 4% |
//! | Identical functions are folded | `--icf=all` in `build.rs` | 2% | none | 3% |

#![expect(unsafe_code, reason = "this module replaces parts of the C runtime, and vouches for the process")]

use std::ffi::{c_int, c_void};

/// The program forks its workers, and so is loaded only once.
// SAFETY: the program starts no thread of its own.
pub(crate) const ISOLATION: ptxgen::Isolation = ptxgen::Isolation::Fork(unsafe { ptxgen::SingleThreaded::new() });

/// For a command that is short and touches much memory once. A virtual machine often gives its free huge pages back to
/// its host, and getting them again then takes up to a quarter of a large compilation. Elsewhere they save about 3%.
pub(crate) fn use_small_pages() {
    // Where the kernel refuses, only time is lost.
    let _ = rustix::thread::disable_transparent_huge_pages(true);
}

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

macro_rules! from_mimalloc {
    ($($name:ident = $own:ident($($parameter:ident: $ty:ty),*) -> $result:ty;)*) => {
        unsafe extern "C" { $(fn $own($($parameter: $ty),*) -> $result;)* }
        $(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name($($parameter: $ty),*) -> $result {
                // SAFETY: the two have the same conditions.
                unsafe { $own($($parameter),*) }
            }
        )*
    };
}

from_mimalloc! {
    malloc = mi_malloc(size: usize) -> *mut c_void;
    calloc = mi_calloc(count: usize, size: usize) -> *mut c_void;
    realloc = mi_realloc(block: *mut c_void, size: usize) -> *mut c_void;
    free = mi_free(block: *mut c_void) -> ();
    aligned_alloc = mi_aligned_alloc(alignment: usize, size: usize) -> *mut c_void;
    memalign = mi_memalign(alignment: usize, size: usize) -> *mut c_void;
    posix_memalign = mi_posix_memalign(block: *mut *mut c_void, alignment: usize, size: usize) -> c_int;
    malloc_usable_size = mi_usable_size(block: *const c_void) -> usize;
}
