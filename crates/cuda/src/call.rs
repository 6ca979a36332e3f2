//! The call that this thread is in, and the way into one from C.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ptxgen_dropin::journal::{self, Unsupported};

use crate::code::{Code, Status};

#[derive(Clone, Copy)]
pub(crate) struct Call {
    pub(crate) name: &'static str,
    /// Whether the null stream is that of the thread, as in the functions that end in `_ptsz` or `_ptds`.
    pub(crate) is_per_thread: bool,
}

thread_local! {
    static CURRENT: Cell<Call> = const { Cell::new(Call { name: "", is_per_thread: false }) };
}

pub(crate) fn current() -> Call {
    CURRENT.get()
}

/// No panic gets past it.
pub(crate) fn enter(call: Call, body: &mut dyn FnMut() -> Status) -> i32 {
    let outer = CURRENT.replace(call);
    let status = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| {
        journal::report_unsupported(Unsupported::Panic(call.name.to_owned()));
        Err(Code::UNKNOWN)
    });
    CURRENT.set(outer);
    status.err().map_or(0, |code| code.0)
}

/// The answer to a function that is not implemented.
pub(crate) fn unimplemented(name: &str) -> Code {
    journal::report_unsupported(Unsupported::Function(format!("`{name}`")));
    Code::NOT_SUPPORTED
}

/// The same for one use of the current function, such as "with an array".
pub(crate) fn unimplemented_use(how: &str) -> Code {
    journal::report_unsupported(Unsupported::Function(format!("`{}` {how}", current().name)));
    Code::NOT_SUPPORTED
}

/// Exports functions to C. `also` gives one another name, and `per_thread` a variant with this suffix for programs whose
/// null stream is that of the thread.
macro_rules! export {
    ($(
        $(#[doc = $doc:literal])*
        $(#[also = $also:literal])*
        $(#[per_thread = $suffix:literal])?
        fn $name:ident $parameters:tt -> Status $body:block
    )*) => {$(
        $(#[doc = $doc])*
        #[allow(non_snake_case, clippy::too_many_arguments, reason = "the interface is CUDA's")]
        fn $name $parameters -> Status $body

        export!(@symbol stringify!($name), false, $name $parameters);
        $(export!(@symbol $also, false, $name $parameters);)*
        $(export!(@symbol concat!(stringify!($name), $suffix), true, $name $parameters);)?
    )*};
    (@symbol $symbol:expr, $is_per_thread:literal, $name:ident ($($parameter:ident: $type:ty),* $(,)?)) => {
        const _: () = {
            #[allow(unsafe_code)]
            #[unsafe(export_name = $symbol)]
            extern "C" fn entry($($parameter: $type),*) -> i32 {
                let call = $crate::call::Call { name: stringify!($name), is_per_thread: $is_per_thread };
                $crate::call::enter(call, &mut || $name($($parameter),*))
            }
        };
    };
}
pub(crate) use export;
