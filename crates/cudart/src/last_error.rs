//! What `cudaGetLastError` returns: the last error of this thread, or else one that has broken the context.
//!
//! Neither has a destructor, so a program may call the runtime while a thread or the process ends.

use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::error::{Error, Status};

thread_local! {
    static LAST: Cell<Option<Error>> = const { Cell::new(None) };
}

static STICKY: Mutex<Option<Error>> = Mutex::new(None);

fn sticky() -> MutexGuard<'static, Option<Error>> {
    STICKY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Notes the error that a call returns.
pub(crate) fn record(error: Error) {
    if error.is_sticky() {
        sticky().get_or_insert(error);
    } else if error != Error::NOT_READY {
        LAST.set(Some(error));
    }
}

/// For when the context is known to work again.
pub(crate) fn clear_sticky() {
    *sticky() = None;
}

fn status(last: Option<Error>) -> Status {
    Status::from(sticky().or(last).map_or(Ok(()), Err))
}

plain_exports!(
    extern "C" fn cudaGetLastError() -> Status {
        status(LAST.take())
    }

    extern "C" fn cudaPeekAtLastError() -> Status {
        status(LAST.get())
    }
);

#[cfg(test)]
mod tests {
    use super::*;

    /// One test, because the sticky error belongs to the process.
    #[test]
    fn an_error_is_read_once_by_its_thread_unless_it_is_sticky() {
        let success = Status::from(Ok(()));
        let invalid = Status::from(Err(Error::INVALID_VALUE));
        record(Error::INVALID_VALUE);
        record(Error::NOT_READY);
        assert_eq!(std::thread::spawn(|| cudaGetLastError()).join().unwrap(), success);
        assert_eq!(cudaPeekAtLastError(), invalid);
        assert_eq!(cudaGetLastError(), invalid);
        assert_eq!(cudaGetLastError(), success);

        let illegal_address = Error::check_driver(700);
        record(illegal_address.unwrap_err());
        assert_eq!(cudaGetLastError(), Status::from(illegal_address));
        assert_eq!(cudaGetLastError(), Status::from(illegal_address));
        clear_sticky();
        assert_eq!(cudaGetLastError(), success);
    }
}
