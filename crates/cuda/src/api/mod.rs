//! The functions of `cuda.h`, a file for each subject. They read and check the caller's arguments, and the driver decides.
//!
//! Those that are not here are in `unimplemented`. A function whose interface has changed is in `lookup` too.

mod array;
mod capture;
mod context;
mod copy;
mod device;
mod executable;
mod graph;
mod kernel;
mod launch;
mod lookup;
mod memory;
mod module;
mod node;
mod pointer;
mod pool;
mod stream;
mod tensor_map;
mod texture;
mod unimplemented;
mod user_object;

use ptxgen_dropin::c::Out;

use crate::code::{Code, Status};

/// There is one device, and its number is 0.
fn require_device(device: i32) -> Status {
    if device == 0 { Ok(()) } else { Err(Code::INVALID_DEVICE) }
}

/// Answers a caller that has room for `*count` values, or that passes no array to learn their number.
fn give_list<T: Copy + Default>(mut values: Vec<T>, array: Out<T>, count: Out<usize>) -> Status {
    if array.is_null() {
        return Ok(count.set(values.len())?);
    }
    let room = count.as_in().get()?;
    let given = room.min(values.len());
    values.resize(room, T::default());
    array.set_all(&values)?;
    Ok(count.set(given)?)
}
