//! The context that a call of the runtime works in: the one that is current, or else the device's primary context.

use std::ffi::c_uint;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::driver::query;
use crate::error::{Error, Result};
use crate::types::{Context, DEVICE, Device};

driver_functions! {
    fn cuInit(flags: c_uint);
    fn cuCtxGetCurrent(context: &mut Context);
    fn cuCtxSetCurrent(context: Context);
    fn cuDeviceGet(device: &mut Device, ordinal: Device);
    fn cuDevicePrimaryCtxRetain(context: &mut Context, device: Device);
    fn cuDevicePrimaryCtxRelease_v2(device: Device);
    fn cuDevicePrimaryCtxReset_v2(device: Device);
}

struct Primary {
    /// It is remembered after a reset, when threads still have it as their current context.
    context: Context,
    /// Whether the runtime holds its one reference.
    is_retained: bool,
}

static PRIMARY: Mutex<Primary> = Mutex::new(Primary { context: Context::NULL, is_retained: false });

fn primary() -> MutexGuard<'static, Primary> {
    PRIMARY.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Primary {
    fn retain(&mut self) -> Result<Context> {
        if !self.is_retained {
            self.context = query(|context| cuDevicePrimaryCtxRetain(context, DEVICE))?;
            self.is_retained = true;
        }
        Ok(self.context)
    }

    fn has_reset(&self, context: Context) -> bool {
        context == self.context && !self.is_retained
    }
}

/// Starts the driver, and makes no context.
pub(crate) fn initialize() -> Result {
    cuInit(0)
}

/// Starts the driver, and fails unless there is such a device.
pub(crate) fn check_device(ordinal: Device) -> Result {
    initialize()?;
    query(|device| cuDeviceGet(device, ordinal)).map(drop)
}

/// Gives this thread a current context, if it has none, and returns it.
pub(crate) fn enter() -> Result<Context> {
    let current = match query(cuCtxGetCurrent) {
        Err(Error::INITIALIZATION_ERROR) => Context::NULL,
        answer => answer?,
    };
    if current == Context::NULL || primary().has_reset(current) { enter_primary() } else { Ok(current) }
}

/// Makes the primary context current, whatever was before.
pub(crate) fn enter_primary() -> Result<Context> {
    let context = retain_primary()?;
    cuCtxSetCurrent(context)?;
    Ok(context)
}

/// Makes the primary context if need be, and leaves the current one as it is.
pub(crate) fn retain_primary() -> Result<Context> {
    initialize()?;
    primary().retain()
}

/// Destroys all that the primary context holds. The next call that needs it starts it afresh.
pub(crate) fn reset_primary() -> Result {
    retain_primary()?;
    cuDevicePrimaryCtxReset_v2(DEVICE)?;
    // A reset leaves the references as they were.
    let was_retained = std::mem::take(&mut primary().is_retained);
    if was_retained { cuDevicePrimaryCtxRelease_v2(DEVICE) } else { Ok(()) }
}
