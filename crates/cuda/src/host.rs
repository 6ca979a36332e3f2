//! The caller's process: its memory, its standard streams and its loaded files.
//!
//! An address of the host is one that the C caller has passed, with a size that it has stated. It is refused unless it
//! is mapped.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

use ptxgen_machine::{Console, HostRange};

use crate::code::{Code, Status, require};

pub(crate) const PAGE_BYTES: u64 = 4096;

pub(crate) fn is_mapped(address: u64, bytes: u64) -> bool {
    let page = address / PAGE_BYTES * PAGE_BYTES;
    let Some(end) = address.checked_add(bytes) else { return false };
    // SAFETY: `MS_ASYNC` only looks the pages up, and fails for any that is not mapped.
    page != 0
        && unsafe { libc::msync(with_exposed_provenance_mut(page as usize), (end - page) as usize, libc::MS_ASYNC) }
            == 0
}

pub(crate) fn reading<T>(address: u64, bytes: u64, read: impl FnOnce(&[u8]) -> T) -> Status<T> {
    require(is_mapped(address, bytes))?;
    // SAFETY: the bytes are mapped, and the caller has passed them to be read during this call.
    Ok(read(unsafe { std::slice::from_raw_parts(with_exposed_provenance(address as usize), bytes as usize) }))
}

pub(crate) fn writing<T>(address: u64, bytes: u64, write: impl FnOnce(&mut [u8]) -> T) -> Status<T> {
    require(is_mapped(address, bytes))?;
    // SAFETY: the bytes are mapped, and the caller has passed them to be written during this call.
    Ok(write(unsafe { std::slice::from_raw_parts_mut(with_exposed_provenance_mut(address as usize), bytes as usize) }))
}

pub(crate) fn read(address: u64, bytes: u64) -> Status<Vec<u8>> {
    reading(address, bytes, <[u8]>::to_vec)
}

pub(crate) fn read_word(address: u64) -> Status<u64> {
    reading(address, 8, little_endian)
}

pub(crate) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
}

pub(crate) fn write(address: u64, bytes: &[u8]) -> Status {
    writing(address, bytes.len() as u64, |room| room.copy_from_slice(bytes))
}

/// The bytes before the next NUL, or before the end of what is mapped. There are at most `most`.
pub(crate) fn read_text(address: u64, most: u64) -> Status<Vec<u8>> {
    require(is_mapped(address, 1))?;
    let mut end = address;
    loop {
        let room = (PAGE_BYTES - end % PAGE_BYTES).min(address + most - end);
        // SAFETY: the rest of this page is mapped.
        let length = unsafe { libc::strnlen(with_exposed_provenance(end as usize), room as usize) } as u64;
        end += length;
        if length < room || end == address + most || !is_mapped(end, 1) {
            return read(address, end - address);
        }
    }
}

/// For `cuMemHostRegister`, and for the mapped parts of a [`Reservation`].
pub(crate) fn range(address: u64, bytes: u64) -> Status<HostRange> {
    require(is_mapped(address, bytes))?;
    // SAFETY: CUDA demands that memory stays mapped while it is registered.
    Ok(unsafe { HostRange::new(address, bytes) })
}

/// Addresses of the process that nothing else gets, for CUDA's virtual memory.
pub(crate) struct Reservation {
    start: u64,
    bytes: u64,
}

/// Pages that can be mapped into reservations, also more than once.
pub(crate) struct Pages(std::os::fd::OwnedFd);

impl Pages {
    pub(crate) fn new(bytes: u64) -> Status<Self> {
        use std::os::fd::FromRawFd;
        // SAFETY: the name is a string.
        let descriptor = unsafe { libc::memfd_create(c"ptxgen".as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(Code::OUT_OF_MEMORY);
        }
        // SAFETY: the descriptor is new, and has no other owner.
        let file = unsafe { std::fs::File::from_raw_fd(descriptor) };
        file.set_len(bytes).map_err(|_| Code::OUT_OF_MEMORY)?;
        Ok(Self(file.into()))
    }
}

impl Reservation {
    const UNUSED: c_int = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;

    pub(crate) fn new(bytes: u64) -> Status<Self> {
        // SAFETY: the kernel chooses addresses that nothing uses.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), bytes as usize, libc::PROT_NONE, Self::UNUSED, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(Code::OUT_OF_MEMORY);
        }
        Ok(Self { start: start.expose_provenance() as u64, bytes })
    }

    pub(crate) fn start(&self) -> u64 {
        self.start
    }

    /// Replaces a part with these pages, or with none. The device must have no buffer there.
    pub(crate) fn map(&self, address: u64, bytes: u64, pages: Option<&Pages>) -> Status {
        use std::os::fd::AsRawFd;
        require(self.start <= address && address.saturating_add(bytes) <= self.start + self.bytes)?;
        let (access, kind, descriptor) = match pages {
            Some(pages) => (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED, pages.0.as_raw_fd()),
            None => (libc::PROT_NONE, Self::UNUSED, -1),
        };
        let address = with_exposed_provenance_mut(address as usize);
        // SAFETY: the addresses are this reservation's own.
        let mapped = unsafe { libc::mmap(address, bytes as usize, access, kind | libc::MAP_FIXED, descriptor, 0) };
        if mapped == libc::MAP_FAILED { Err(Code::OUT_OF_MEMORY) } else { Ok(()) }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: the addresses are this reservation's own, and the driver frees none that has a buffer.
        unsafe { libc::munmap(with_exposed_provenance_mut(self.start as usize), self.bytes as usize) };
    }
}

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

/// Writes what kernels print to C's standard output, so that it stays in order with what the host prints there.
pub(crate) struct StandardOutput;

impl Console for StandardOutput {
    fn print(&self, text: &[u8]) {
        // SAFETY: the stream is the C library's own, which locks it.
        unsafe {
            libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
            libc::fflush(stdout);
        }
    }
}

/// Runs `work` with the default rounding and with subnormal numbers. A library that was built with `-ffast-math` turns
/// those off for the whole thread, and the threads that a device starts would inherit that.
pub(crate) fn with_default_floats<T>(work: impl FnOnce() -> T) -> T {
    /// Room for `fenv_t`.
    struct Saved([u64; 8]);
    unsafe extern "C" {
        fn fegetenv(environment: *mut u64) -> c_int;
        fn fesetenv(environment: *const u64) -> c_int;
    }
    impl Drop for Saved {
        fn drop(&mut self) {
            // SAFETY: `fegetenv` has filled it.
            unsafe { fesetenv(self.0.as_ptr()) };
        }
    }
    let default_environment = std::ptr::without_provenance(usize::MAX);
    let mut saved = Saved([0; 8]);
    // SAFETY: there is room for the environment, and the second pointer is `FE_DFL_ENV`.
    unsafe {
        fegetenv(saved.0.as_mut_ptr());
        fesetenv(default_environment);
    }
    work()
}

pub(crate) fn thread_number() -> i32 {
    // SAFETY: the call has no conditions.
    unsafe { libc::gettid() }
}

/// Has `handler` called in the child of each later `fork`.
pub(crate) fn after_fork(handler: extern "C" fn()) {
    // SAFETY: the C library drops the handler if this library is unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(handler)) };
}

/// The path of the loaded file that holds an address.
fn file_at(address: *const c_void) -> Option<CString> {
    let mut found = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` takes any address, and on success has filled the struct with a path that is a string.
    unsafe {
        (libc::dladdr(address, found.as_mut_ptr()) != 0).then(|| CStr::from_ptr(found.assume_init().dli_fname).into())
    }
}

fn own_file() -> Option<CString> {
    file_at(own_file as *const c_void)
}

/// The path of the file whose code has called this library.
pub(crate) fn calling_file() -> Option<String> {
    let mut frames = [std::ptr::null_mut(); 32];
    // SAFETY: there is room for that many frames.
    let count = unsafe { libc::backtrace(frames.as_mut_ptr(), frames.len() as c_int) };
    let own = own_file()?;
    let caller = frames[..count as usize].iter().filter_map(|&frame| file_at(frame)).skip_while(|file| *file != own);
    caller.into_iter().find(|file| *file != own).map(|file| file.to_string_lossy().into_owned())
}

/// The address of a function that this library exports.
pub(crate) fn own_function(name: &str) -> Option<u64> {
    let (file, name) = (own_file()?, CString::new(name).ok()?);
    // SAFETY: both are strings, and the library is loaded already. It stays so, since a caller will keep the address.
    let address = unsafe {
        let library = libc::dlopen(file.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        (!library.is_null()).then(|| libc::dlsym(library, name.as_ptr()))?
    };
    // `dlsym` searches the C library too.
    file_at(address).filter(|found| *found == file).map(|_| address.expose_provenance() as u64)
}
