//! The pointers that a C caller passes. Rust code cannot make one, so each is null or as valid as the C interface demands.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};

/// A pointer is null where the interface needs one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NullPointer;

/// `const T *`. Any bits must be a valid `T`.
#[repr(transparent)]
pub struct In<T>(*const T);

impl<T> Clone for In<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for In<T> {}

impl<T: Copy> In<T> {
    /// Whether the caller has left it out.
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// The first value.
    pub fn get(self) -> Result<T, NullPointer> {
        self.at(0)
    }

    /// One element of an array. The index must be below the length that the caller has stated.
    pub fn at(self, index: usize) -> Result<T, NullPointer> {
        if self.0.is_null() {
            return Err(NullPointer);
        }
        // SAFETY: the caller passes an array of the length that it states.
        Ok(unsafe { self.0.add(index).read_unaligned() })
    }

    /// An array of the length that the caller has stated. An empty one may be null.
    pub fn to_vec(self, length: usize) -> Result<Vec<T>, NullPointer> {
        if length == 0 {
            return Ok(Vec::new());
        }
        self.get()?;
        let mut values = Vec::<T>::with_capacity(length);
        // SAFETY: the caller passes an array of that length, whose bytes fill the vector, and need no alignment.
        unsafe {
            self.0.cast::<u8>().copy_to(values.as_mut_ptr().cast(), length * size_of::<T>());
            values.set_len(length);
        }
        Ok(values)
    }

    /// For passing it on to C.
    pub fn as_ptr(self) -> *const T {
        self.0
    }
}

/// `T *`, for a result. Any bits must be a valid `T`.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Clone for Out<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Out<T> {}

impl<T: Copy> Out<T> {
    /// Whether the caller has left it out.
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// Fails before any work is done whose result would be lost.
    pub fn require(self) -> Result<Self, NullPointer> {
        if self.0.is_null() { Err(NullPointer) } else { Ok(self) }
    }

    /// Gives the result.
    pub fn set(self, value: T) -> Result<(), NullPointer> {
        self.set_all(&[value])
    }

    /// Gives a result that the caller may leave out.
    pub fn offer(self, value: T) {
        let _ = self.set(value);
    }

    /// Fills an array. There must be no more values than the caller has made room for.
    pub fn set_all(self, values: &[T]) -> Result<(), NullPointer> {
        self.require()?;
        // SAFETY: the caller passes room for that many values, and bytes need no alignment.
        unsafe { self.0.cast::<u8>().copy_from(values.as_ptr().cast(), size_of_val(values)) };
        Ok(())
    }

    /// For a parameter that is read too.
    pub fn as_in(self) -> In<T> {
        In(self.0)
    }

    /// For a `void *` whose type another parameter decides.
    pub fn cast<U>(self) -> Out<U> {
        Out(self.0.cast())
    }

    /// For passing it on to C.
    pub fn as_ptr(self) -> *mut T {
        self.0
    }
}

impl Out<u8> {
    /// Writes as much of a text as fits into `room` bytes with its NUL, and returns how many bytes that took.
    pub fn set_text(self, text: &str, room: usize) -> Result<usize, NullPointer> {
        let Some(most) = room.checked_sub(1) else { return Ok(0) };
        let bytes = [&text.as_bytes()[..text.len().min(most)], &[0]].concat();
        self.set_all(&bytes).map(|()| bytes.len())
    }
}

/// `const char *`, with a NUL at its end.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    /// Without the NUL.
    pub fn to_bytes(self) -> Result<Vec<u8>, NullPointer> {
        if self.0.is_null() {
            return Err(NullPointer);
        }
        // SAFETY: the caller passes a string.
        Ok(unsafe { CStr::from_ptr(self.0) }.to_bytes().to_vec())
    }

    /// Bytes that are not UTF-8 are replaced.
    pub fn get(self) -> Result<String, NullPointer> {
        Ok(String::from_utf8_lossy(&self.to_bytes()?).into_owned())
    }

    /// For passing it on to C.
    pub fn as_ptr(self) -> *const c_char {
        self.0
    }
}
