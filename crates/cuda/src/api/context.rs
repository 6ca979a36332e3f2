//! Contexts, the primary context, and their settings.

use ptxgen_dropin::c::{In, Out};

use super::require_device;
use crate::call::{export, unimplemented_use};
use crate::code::{Code, Status, require};
use crate::driver::context::{Context, with_stack};
use crate::driver::{lock, lock_when_idle};
use crate::handle::Handle;

/// All the bits of `CUctx_flags`.
const FLAGS: u32 = 0xff;
/// The version of the interface that has addresses of 64 bits.
const API_VERSION: u32 = 3020;
/// The least and the greatest priority of a stream. Lower numbers go first.
pub(super) const PRIORITIES: [i32; 2] = [0, -5];

/// `CUctxCreateParams`.
#[derive(Clone, Copy)]
#[repr(C)]
struct CreateParameters {
    affinities: u64,
    affinity_count: i32,
    graphics: u64,
}

export!(
    #[also = "cuCtxCreate"]
    fn cuCtxCreate_v2(context: Out<Handle>, flags: u32, device: i32) -> Status {
        let mut driver = lock()?;
        require_device(device)?;
        require(flags & !FLAGS == 0 && !context.is_null())?;
        let handle = driver.contexts.add(Context::new(flags));
        with_stack(|stack| stack.push(handle));
        Ok(context.set(handle)?)
    }

    fn cuCtxCreate_v3(context: Out<Handle>, _affinities: u64, count: i32, flags: u32, device: i32) -> Status {
        if count > 0 {
            return Err(Code::UNSUPPORTED_EXEC_AFFINITY);
        }
        cuCtxCreate_v2(context, flags, device)
    }

    fn cuCtxCreate_v4(context: Out<Handle>, parameters: In<CreateParameters>, flags: u32, device: i32) -> Status {
        match parameters.get() {
            Ok(given) if given.graphics != 0 => Err(unimplemented_use("with a graphics context")),
            Ok(given) => cuCtxCreate_v3(context, given.affinities, given.affinity_count, flags, device),
            Err(_) => cuCtxCreate_v2(context, flags, device),
        }
    }

    #[also = "cuCtxDestroy"]
    fn cuCtxDestroy_v2(context: Handle) -> Status {
        let mut driver = lock_when_idle()?;
        require(context != Handle::NULL)?;
        if context == driver.primary.handle {
            return Err(Code::INVALID_CONTEXT);
        }
        driver.clear_context(context)?;
        with_stack(|stack| stack.retain(|&each| each != context));
        driver.contexts.remove(context).map(drop)
    }

    #[also = "cuCtxPushCurrent"]
    fn cuCtxPushCurrent_v2(context: Handle) -> Status {
        require(context != Handle::NULL)?;
        lock()?.contexts.get(context)?;
        with_stack(|stack| stack.push(context));
        Ok(())
    }

    #[also = "cuCtxPopCurrent"]
    fn cuCtxPopCurrent_v2(context: Out<Handle>) -> Status {
        drop(lock()?);
        context.offer(with_stack(Vec::pop).ok_or(Code::INVALID_CONTEXT)?);
        Ok(())
    }

    fn cuCtxSetCurrent(context: Handle) -> Status {
        let driver = lock()?;
        let new = (context != Handle::NULL).then(|| driver.contexts.get(context).map(|_| context)).transpose()?;
        with_stack(|stack| {
            stack.pop();
            stack.extend(new);
        });
        Ok(())
    }

    fn cuCtxGetCurrent(context: Out<Handle>) -> Status {
        drop(lock()?);
        Ok(context.set(with_stack(|stack| stack.last().copied().unwrap_or_default()))?)
    }

    fn cuCtxGetDevice(device: Out<i32>) -> Status {
        cuCtxGetDevice_v2(device, Handle::NULL)
    }

    fn cuCtxGetDevice_v2(device: Out<i32>, context: Handle) -> Status {
        lock()?.context_or_current(context)?;
        Ok(device.set(0)?)
    }

    fn cuCtxGetId(context: Handle, id: Out<u64>) -> Status {
        Ok(id.set(lock()?.context_or_current(context)?.0)?)
    }

    fn cuCtxGetApiVersion(context: Handle, version: Out<u32>) -> Status {
        lock()?.context_or_current(context)?;
        Ok(version.set(API_VERSION)?)
    }

    fn cuCtxSynchronize() -> Status {
        cuCtxSynchronize_v2(Handle::NULL)
    }

    fn cuCtxSynchronize_v2(context: Handle) -> Status {
        let mut driver = lock_when_idle()?;
        let context = driver.context_or_current(context)?;
        driver.synchronise_context(context)
    }

    fn cuCtxGetFlags(flags: Out<u32>) -> Status {
        Ok(flags.set(lock()?.context_mut()?.flags)?)
    }

    fn cuCtxSetFlags(flags: u32) -> Status {
        require(flags & !FLAGS == 0)?;
        lock()?.context_mut()?.flags = flags;
        Ok(())
    }

    fn cuCtxGetLimit(value: Out<u64>, limit: u32) -> Status {
        Ok(value.set(*lock()?.context_mut()?.limits.get(limit as usize).ok_or(Code::UNSUPPORTED_LIMIT)?)?)
    }

    fn cuCtxSetLimit(limit: u32, value: u64) -> Status {
        *lock()?.context_mut()?.limits.get_mut(limit as usize).ok_or(Code::UNSUPPORTED_LIMIT)? = value;
        Ok(())
    }

    fn cuCtxGetCacheConfig(config: Out<i32>) -> Status {
        Ok(config.set(lock()?.context_mut()?.cache_config)?)
    }

    fn cuCtxSetCacheConfig(config: i32) -> Status {
        require((0..=3).contains(&config))?;
        lock()?.context_mut()?.cache_config = config;
        Ok(())
    }

    fn cuCtxGetSharedMemConfig(config: Out<i32>) -> Status {
        Ok(config.set(lock()?.context_mut()?.shared_config)?)
    }

    fn cuCtxSetSharedMemConfig(config: i32) -> Status {
        require((0..=2).contains(&config))?;
        lock()?.context_mut()?.shared_config = config;
        Ok(())
    }

    fn cuCtxGetStreamPriorityRange(least: Out<i32>, greatest: Out<i32>) -> Status {
        lock()?.context()?;
        least.offer(PRIORITIES[0]);
        greatest.offer(PRIORITIES[1]);
        Ok(())
    }

    /// The device has no cache.
    fn cuCtxResetPersistingL2Cache() -> Status {
        lock()?.context().map(drop)
    }

    fn cuCtxEnablePeerAccess(_peer: Handle, _flags: u32) -> Status {
        Err(Code::PEER_ACCESS_UNSUPPORTED)
    }

    fn cuCtxDisablePeerAccess(_peer: Handle) -> Status {
        Err(Code::PEER_ACCESS_NOT_ENABLED)
    }

    fn cuDevicePrimaryCtxRetain(context: Out<Handle>, device: i32) -> Status {
        let primary = &mut lock()?.primary;
        require_device(device)?;
        context.set(primary.handle)?;
        primary.references += 1;
        primary.is_active = true;
        Ok(())
    }

    #[also = "cuDevicePrimaryCtxRelease"]
    fn cuDevicePrimaryCtxRelease_v2(device: i32) -> Status {
        let mut driver = lock()?;
        require_device(device)?;
        driver.primary.references = driver.primary.references.checked_sub(1).ok_or(Code::INVALID_CONTEXT)?;
        let was_last = driver.primary.references == 0;
        drop(driver);
        if was_last { lock_when_idle()?.reset_primary() } else { Ok(()) }
    }

    #[also = "cuDevicePrimaryCtxReset"]
    fn cuDevicePrimaryCtxReset_v2(device: i32) -> Status {
        require_device(device)?;
        lock_when_idle()?.reset_primary()
    }

    #[also = "cuDevicePrimaryCtxSetFlags"]
    fn cuDevicePrimaryCtxSetFlags_v2(device: i32, flags: u32) -> Status {
        let driver = &mut *lock()?;
        require_device(device)?;
        require(flags & !FLAGS == 0)?;
        driver.contexts.get_mut(driver.primary.handle)?.flags = flags;
        Ok(())
    }

    fn cuDevicePrimaryCtxGetState(device: i32, flags: Out<u32>, is_active: Out<i32>) -> Status {
        let driver = lock()?;
        require_device(device)?;
        flags.set(driver.contexts.get(driver.primary.handle)?.flags)?;
        Ok(is_active.set(driver.primary.is_active.into())?)
    }
);
