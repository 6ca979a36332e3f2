//! Calls into `libcuda.so.1`, which is opened at the first of them.
//!
//! Each module declares the driver's functions that it uses with `driver_functions!`. A declaration must agree with
//! `cuda.h`. Its pointers are references to values of the runtime, or come from the C caller, who vouches for them.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::error::{Error, Result};

/// Declares functions of the driver that return a `CUresult`, as Rust functions that return the runtime's error.
macro_rules! driver_functions {
    ($(fn $name:ident($($parameter:ident: $type:ty),* $(,)?);)*) => {$(
        #[allow(non_snake_case, unsafe_code, clippy::too_many_arguments)]
        fn $name($($parameter: $type),*) -> $crate::error::Result {
            type Function = unsafe extern "C" fn($($type),*) -> std::ffi::c_int;
            static SYMBOL: $crate::driver::Symbol = $crate::driver::Symbol::new(c_string!(stringify!($name)));
            let address = SYMBOL.address()?;
            // SAFETY: the declaration has the signature of the export, and the driver is never unloaded.
            let function = unsafe { std::mem::transmute::<*mut std::ffi::c_void, Function>(address) };
            // SAFETY: each pointer is a reference, or is as valid as the C caller had to make it.
            $crate::error::Error::check_driver(unsafe { function($($parameter),*) })
        }
    )*};
}

/// A `&'static CStr` from a macro that gives a string literal.
macro_rules! c_string {
    ($text:expr) => {
        const {
            match std::ffi::CStr::from_bytes_with_nul(concat!($text, "\0").as_bytes()) {
                Ok(text) => text,
                Err(_) => panic!("the text has no NUL inside"),
            }
        }
    };
}

/// An export of the driver, looked up once. It takes no lock, so it works at any time in the life of a process.
pub(crate) struct Symbol {
    name: &'static CStr,
    address: AtomicPtr<c_void>,
}

impl Symbol {
    pub(crate) const fn new(name: &'static CStr) -> Self {
        Self { name, address: AtomicPtr::new(ptr::null_mut()) }
    }

    /// Never null. A function that the driver lacks is reported as not implemented.
    pub(crate) fn address(&self) -> Result<*mut c_void> {
        let known = self.address.load(Ordering::Acquire);
        if !known.is_null() {
            return Ok(known);
        }
        let found = look_up(self.name)?;
        if found.is_null() {
            return Err(unimplemented(self.name));
        }
        self.address.store(found, Ordering::Release);
        Ok(found)
    }
}

/// Null if the driver has no such export.
fn look_up(name: &CStr) -> Result<*mut c_void> {
    // SAFETY: the name is a string. Opening the library again only counts a reference, which is never given back.
    let library = unsafe { libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) };
    if library.is_null() {
        return Err(Error::INSUFFICIENT_DRIVER);
    }
    // SAFETY: the library is open, and the name is a string.
    Ok(unsafe { libc::dlsym(library, name.as_ptr()) })
}

/// Has the driver tell the user that the program needs something that is not implemented, and gives the error for it.
pub(crate) fn unimplemented(what: &CStr) -> Error {
    type Report = unsafe extern "C" fn(*const c_char);
    if let Some(address) = look_up(c"ptxgenUnimplemented").ok().filter(|address| !address.is_null()) {
        // SAFETY: that is the signature of the export.
        let report = unsafe { std::mem::transmute::<*mut c_void, Report>(address) };
        // SAFETY: it takes a string.
        unsafe { report(what.as_ptr()) };
    }
    Error::NOT_SUPPORTED
}

/// The value that a function of the driver writes through a pointer.
pub(crate) fn query<T: Default>(call: impl FnOnce(&mut T) -> Result) -> Result<T> {
    let mut value = T::default();
    call(&mut value)?;
    Ok(value)
}

/// The value of an attribute, or zero if the driver does not know it. That is how CUDA fills a field that is newer than
/// the driver.
pub(crate) fn query_attribute<T: Default>(call: impl FnOnce(&mut T) -> Result) -> Result<T> {
    match query(call) {
        Err(Error::INVALID_VALUE) => Ok(T::default()),
        answer => answer,
    }
}
