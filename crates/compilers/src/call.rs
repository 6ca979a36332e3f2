//! The way in from C, and the objects that a caller knows by a handle.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ptxgen_dropin::c::{NullPointer, Out};
use ptxgen_dropin::journal::{self, Unsupported};

/// A result code of one of the three interfaces, other than success.
pub(crate) trait Failure: Copy {
    /// For a panic.
    const INTERNAL: Self;

    fn code(self) -> i32;
}

/// No panic gets past it.
pub(crate) fn enter<F: Failure>(name: &str, body: &mut dyn FnMut() -> Result<(), F>) -> i32 {
    let status = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| {
        journal::report_unsupported(Unsupported::Panic(name.to_owned()));
        Err(F::INTERNAL)
    });
    status.err().map_or(0, F::code)
}

/// Exports functions to C. `releases` adds the names by which nvJitLink's headers call each in those releases.
macro_rules! export {
    (const RELEASES: () = $releases:tt; $($(#[doc = $doc:literal])* fn $name:ident $parameters:tt -> Status $body:block)*) => {$(
        $(#[doc = $doc])*
        #[allow(non_snake_case, reason = "the interface is NVIDIA's")]
        fn $name $parameters -> Status $body

        export!(@symbol stringify!($name), $name $parameters);
        export!(@releases $releases $name $parameters);
    )*};
    (@releases [$($release:literal),* $(,)?] $name:ident $parameters:tt) => {
        $(export!(@symbol concat!("__", stringify!($name), "_", $release), $name $parameters);)*
    };
    (@symbol $symbol:expr, $name:ident ($($parameter:ident: $type:ty),* $(,)?)) => {
        const _: () = {
            #[allow(unsafe_code)]
            #[unsafe(export_name = $symbol)]
            extern "C" fn entry($($parameter: $type),*) -> i32 {
                $crate::call::enter(stringify!($name), &mut || $name($($parameter),*))
            }
        };
    };
    ($($functions:tt)*) => {
        export!(const RELEASES: () = []; $($functions)*);
    };
}
pub(crate) use export;

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Each object has a lock of its own, so that threads compile side by side.
pub(crate) struct Handles<T>(Mutex<BTreeMap<u64, Arc<Mutex<T>>>>);

impl<T> Handles<T> {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    /// No handle is given out twice.
    pub(crate) fn add(&self, object: T) -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(0x6d00_0000_0000);
        let handle = NEXT.fetch_add(16, Relaxed);
        self.insert(handle, object);
        handle
    }

    pub(crate) fn insert(&self, handle: u64, object: T) {
        lock(&self.0).insert(handle, Arc::new(Mutex::new(object)));
    }

    pub(crate) fn with<R>(&self, handle: u64, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        let object = lock(&self.0).get(&handle)?.clone();
        Some(work(&mut lock(&object)))
    }

    pub(crate) fn remove(&self, handle: u64) -> Option<()> {
        lock(&self.0).remove(&handle).map(drop)
    }
}

/// A result that a caller gets in two calls: first its size, and then its bytes.
#[derive(Clone, Default)]
pub(crate) struct Output(Vec<u8>);

impl Output {
    pub(crate) fn of_bytes(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }

    pub(crate) fn of_text(text: &str) -> Self {
        Self([text.as_bytes(), &[0]].concat())
    }

    pub(crate) fn give_size(&self, size: Out<usize>) -> Result<(), NullPointer> {
        size.set(self.0.len())
    }

    pub(crate) fn give(&self, buffer: Out<u8>) -> Result<(), NullPointer> {
        if self.0.is_empty() { Ok(()) } else { buffer.set_all(&self.0) }
    }
}
