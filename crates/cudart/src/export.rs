//! The macros that define the exports. Each export catches panics, and keeps its error for `cudaGetLastError`.
//!
//! An attribute before a function exports it under a further name:
//!
//! - `#[also(cudaMemAdvise_v2)]` has the same meaning;
//! - `#[also(cudaStreamQuery_ptsz, stream)]` takes a null `stream` for the default stream of the calling thread.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::error::{Error, Result, Status};
use crate::last_error;

/// Defines exports whose bodies run with a current context.
macro_rules! exports {
    ($($(#[doc = $doc:literal])* $(#[also $other:tt])* fn $name:ident $parameters:tt -> Result $body:block)*) => {
        exports_without_context!($(
            $(#[also $other])*
            fn $name $parameters -> Result {
                $crate::context::enter()?;
                $body
            }
        )*);
    };
}

/// Defines exports that make no context, and do not even open the driver unless their bodies do.
macro_rules! exports_without_context {
    ($($(#[doc = $doc:literal])* $(#[also $other:tt])* fn $name:ident $parameters:tt -> Result $body:block)*) => {$(
        export_one!(($name) $parameters $body);
        $(export_one!($other $parameters $body);)*
    )*};
}

/// Defines exports that are a function of the driver under another name: same parameters, same layouts, same numbers.
macro_rules! forwards {
    ($($(#[also $other:tt])* fn $name:ident($($parameter:ident: $type:ty),* $(,)?) => $target:ident;)*) => {
        exports!($(
            $(#[also $other])*
            fn $name($($parameter: $type),*) -> Result {
                driver_functions! { fn $target($($parameter: $type),*); }
                $target($($parameter),*)
            }
        )*);
    };
}

macro_rules! export_one {
    (($name:ident $(, $stream:ident)?) ($($parameter:ident: $type:ty),* $(,)?) $body:block) => {
        #[allow(unsafe_code)]
        #[unsafe(no_mangle)]
        extern "C" fn $name($($parameter: $type),*) -> $crate::error::Status {
            $(let $stream = $stream.or_per_thread();)?
            $crate::export::run(|| $body)
        }
    };
}

/// Defines exports as they are written, for the few that return no error of their own. Their bodies must not panic.
macro_rules! plain_exports {
    ($($function:item)*) => {$(
        #[allow(unsafe_code)]
        #[unsafe(no_mangle)]
        $function
    )*};
}

/// Runs the body of an export.
pub(crate) fn run(body: impl FnOnce() -> Result) -> Status {
    let result = catch_unwind(AssertUnwindSafe(body)).unwrap_or(Err(Error::UNKNOWN));
    if let Err(error) = result {
        last_error::record(error);
    }
    Status::from(result)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        assert_eq!(run(|| panic!("a bug")), Status::from(Err(Error::UNKNOWN)));
    }
}
