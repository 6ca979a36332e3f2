//! Finding and calling NVIDIA's NVRTC, which the loader no longer finds by its name.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_uint, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use ptxgen_dropin::journal::{self, Unsupported};
use ptxgen_dropin::session::Session;

const NAMES: [&str; 3] = ["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"];
/// Folders in `site-packages`: that of the wheel of CUDA 12, and that of 13.
const WHEELS: [&str; 2] = ["nvidia/cuda_nvrtc/lib", "nvidia/cu13/lib"];

/// An argument that fits a register: one that the C caller has passed, a count, or a pointer to memory that is Rust's.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Word(usize);

impl Word {
    /// The memory must be as large as the function that gets it needs.
    pub(crate) fn to<T: ?Sized>(memory: &mut T) -> Self {
        Self(std::ptr::from_mut(memory).cast::<u8>().expose_provenance())
    }

    pub(crate) fn count(count: usize) -> Self {
        Self(count)
    }

    pub(crate) fn number(self) -> u64 {
        self.0 as u64
    }
}

/// Those of the Python environments that this process has loaded files from.
fn wheel_folders() -> Vec<PathBuf> {
    let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
    let paths =
        maps.split(|&byte| byte == b'\n').filter_map(|line| line.get(line.iter().position(|&byte| byte == b'/')?..));
    let is_packages = |folder: &&Path| folder.ends_with("site-packages") || folder.ends_with("dist-packages");
    let mut roots: Vec<_> =
        paths.filter_map(|path| Path::new(OsStr::from_bytes(path)).ancestors().find(is_packages)).collect();
    roots.dedup();
    roots.into_iter().flat_map(|root| WHEELS.map(|wheel| root.join(wheel))).collect()
}

/// Where the loader looks for the program's libraries: its run path, `LD_LIBRARY_PATH` and the system's folders.
fn loader_folders() -> Vec<PathBuf> {
    /// `Dl_serpath`, and `Dl_serinfo`, whose list is as long as its count.
    #[repr(C)]
    struct Folder {
        name: *const c_char,
        flags: c_uint,
    }
    #[repr(C)]
    struct Search {
        bytes: usize,
        count: c_uint,
        folders: [Folder; 0],
    }
    const LIST: c_int = 4;
    const SIZE: c_int = 5;
    // SAFETY: this is the sequence of dlinfo(3): it gives the size, and then fills a buffer of that size with strings.
    unsafe {
        let program = libc::dlopen(std::ptr::null(), libc::RTLD_LAZY);
        let mut sizes = Search { bytes: 0, count: 0, folders: [] };
        if libc::dlinfo(program, SIZE, (&raw mut sizes).cast()) != 0 {
            return Vec::new();
        }
        let mut buffer = vec![0_usize; sizes.bytes.max(size_of::<Search>()).div_ceil(size_of::<usize>())];
        let search = buffer.as_mut_ptr().cast::<Search>();
        search.write(sizes);
        if libc::dlinfo(program, LIST, search.cast()) != 0 {
            return Vec::new();
        }
        let folders =
            std::slice::from_raw_parts((&raw const (*search).folders).cast::<Folder>(), (*search).count as usize);
        folders.iter().map(|folder| OsStr::from_bytes(CStr::from_ptr(folder.name).to_bytes()).into()).collect()
    }
}

fn path() -> Option<&'static Path> {
    static PATH: OnceLock<Option<PathBuf>> = OnceLock::new();
    let find = || {
        let session = Session::current()?;
        let folders = [wheel_folders(), loader_folders(), session.settings.toolkit_libraries.clone()].concat();
        let others = folders.into_iter().filter(|folder| !folder.starts_with(session.folder()));
        let mut files = others.flat_map(|folder| NAMES.map(|name| folder.join(name)));
        session.settings.nvrtc.clone().or_else(|| files.find(|file| file.is_file()))
    };
    PATH.get_or_init(find).as_deref()
}

pub(crate) fn is_of_release_12() -> bool {
    path().and_then(Path::file_name).is_some_and(|name| name.as_bytes().starts_with(b"libnvrtc.so.12"))
}

/// The handle of the library, as a number.
fn library() -> Option<usize> {
    static LIBRARY: OnceLock<Option<usize>> = OnceLock::new();
    *LIBRARY.get_or_init(|| {
        let path = CString::new(path()?.as_os_str().as_bytes()).ok()?;
        // SAFETY: the path is a string, and names the library that the program would have loaded.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY) };
        (!handle.is_null()).then(|| handle.expose_provenance())
    })
}

/// Calls one of its functions with the arguments that it takes, at most six. `None` if there is no such function.
pub(crate) fn call(name: &str, arguments: &[Word]) -> Option<usize> {
    type Function = unsafe extern "C" fn(Word, Word, Word, Word, Word, Word) -> usize;
    let Some(library) = library() else {
        journal::report_unsupported(Unsupported::NoNvrtc);
        return None;
    };
    let name = CString::new(name).ok()?;
    let [a, b, c, d, e, f] = std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(Word(0)));
    // SAFETY: on x86-64, six integers or pointers go in registers, and a function ignores those that it does not take.
    unsafe {
        let address = libc::dlsym(std::ptr::with_exposed_provenance_mut(library), name.as_ptr());
        std::mem::transmute::<*mut c_void, Option<Function>>(address).map(|function| function(a, b, c, d, e, f))
    }
}
