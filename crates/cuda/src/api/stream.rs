//! Streams, events and callbacks. Work has ended when it is asked about, unless it waits behind a callback.

use ptxgen_dropin::c::{In, Out};

use super::context::PRIORITIES;
use super::copy::write_word;
use super::launch::AttributeValue;
use crate::call::export;
use crate::code::{Code, Status, require};
use crate::driver::backlog::{self, Awaited};
use crate::driver::copy::Wait;
use crate::driver::lock;
use crate::driver::stream::{Event, NON_BLOCKING, Stream};
use crate::driver::work::{Callback, Work, submit};
use crate::handle::Handle;

/// `CU_EVENT_DISABLE_TIMING`.
const WITHOUT_TIMING: u32 = 2;
/// The flag that makes the record or the wait a node of a captured graph.
const EXTERNAL: u32 = 1;
/// `CU_LAUNCH_ATTRIBUTE_PRIORITY`.
const PRIORITY: i32 = 8;

fn of_stream<T>(given: Handle, property: impl FnOnce(&Stream) -> T) -> Status<T> {
    let mut driver = lock()?;
    let stream = driver.stream(given)?;
    driver.streams.get(stream).map(property)
}

pub(super) fn synchronise(stream: Handle) -> Status {
    let awaited = lock()?.awaited(stream)?;
    backlog::wait(awaited)?;
    lock()?.synchronise_stream(stream)
}

pub(super) fn record(event: Handle, stream: Handle) -> Status {
    cuEventRecordWithFlags(event, stream, 0)
}

export!(
    fn cuStreamCreate(stream: Out<Handle>, flags: u32) -> Status {
        cuStreamCreateWithPriority(stream, flags, 0)
    }

    fn cuStreamCreateWithPriority(stream: Out<Handle>, flags: u32, priority: i32) -> Status {
        require(flags & !NON_BLOCKING == 0)?;
        Ok(stream.require()?.set(lock()?.create_stream(flags, priority.clamp(PRIORITIES[1], PRIORITIES[0]))?)?)
    }

    #[also = "cuStreamDestroy"]
    fn cuStreamDestroy_v2(stream: Handle) -> Status {
        backlog::wait(Awaited::Stream(stream))?;
        lock()?.destroy_stream(stream)
    }

    #[per_thread = "_ptsz"]
    fn cuStreamSynchronize(stream: Handle) -> Status {
        synchronise(stream)
    }

    #[per_thread = "_ptsz"]
    fn cuStreamQuery(stream: Handle) -> Status {
        let awaited = lock()?.awaited(stream)?;
        backlog::require_ready(awaited)?;
        synchronise(stream)
    }

    #[per_thread = "_ptsz"]
    fn cuStreamGetFlags(stream: Handle, flags: Out<u32>) -> Status {
        Ok(flags.set(of_stream(stream, |stream| stream.flags)?)?)
    }

    #[per_thread = "_ptsz"]
    fn cuStreamGetPriority(stream: Handle, priority: Out<i32>) -> Status {
        Ok(priority.set(of_stream(stream, |stream| stream.priority)?)?)
    }

    #[per_thread = "_ptsz"]
    fn cuStreamGetId(stream: Handle, id: Out<u64>) -> Status {
        Ok(id.set(lock()?.stream(stream)?.0)?)
    }

    #[per_thread = "_ptsz"]
    fn cuStreamGetDevice(stream: Handle, device: Out<i32>) -> Status {
        lock()?.stream(stream)?;
        Ok(device.set(0)?)
    }

    #[per_thread = "_ptsz"]
    fn cuStreamGetCtx(stream: Handle, context: Out<Handle>) -> Status {
        Ok(context.set(of_stream(stream, |stream| stream.context)?)?)
    }

    #[per_thread = "_ptsz"]
    fn cuStreamGetCtx_v2(stream: Handle, context: Out<Handle>, green_context: Out<Handle>) -> Status {
        context.offer(of_stream(stream, |stream| stream.context)?);
        green_context.offer(Handle::NULL);
        Ok(())
    }

    /// The attributes of a stream are hints, and only its priority is kept.
    #[per_thread = "_ptsz"]
    fn cuStreamSetAttribute(given: Handle, id: i32, value: In<AttributeValue>) -> Status {
        let mut driver = lock()?;
        let stream = driver.stream(given)?;
        let [first, ..] = value.get()?;
        if id == PRIORITY {
            driver.streams.get_mut(stream)?.priority = (first as i32).clamp(PRIORITIES[1], PRIORITIES[0]);
        }
        Ok(())
    }

    #[per_thread = "_ptsz"]
    fn cuStreamGetAttribute(stream: Handle, id: i32, value: Out<AttributeValue>) -> Status {
        let mut answer = AttributeValue::default();
        answer[0] = of_stream(stream, |stream| if id == PRIORITY { stream.priority as u32 } else { 0 })?;
        Ok(value.set(answer)?)
    }

    #[per_thread = "_ptsz"]
    fn cuStreamWaitEvent(given: Handle, event: Handle, flags: u32) -> Status {
        require(flags <= EXTERNAL)?;
        let mut driver = lock()?;
        let stream = driver.stream(given)?;
        driver.events.get(event)?;
        if flags != EXTERNAL && driver.wait_in_capture(stream, event)? {
            return Ok(());
        }
        drop(driver);
        submit(given, Work::WaitForEvent(event))
    }

    #[per_thread = "_ptsz"]
    fn cuStreamAddCallback(
        stream: Handle,
        function: Option<extern "C" fn(Handle, i32, u64)>,
        data: u64,
        flags: u32,
    ) -> Status {
        require(flags == 0)?;
        submit(stream, Work::Host(Callback::OfStream { function: function.ok_or(Code::INVALID_VALUE)?, stream, data }))
    }

    #[per_thread = "_ptsz"]
    fn cuLaunchHostFunc(stream: Handle, function: Option<extern "C" fn(u64)>, data: u64) -> Status {
        submit(stream, Work::Host(Callback::Plain { function: function.ok_or(Code::INVALID_VALUE)?, data }))
    }

    /// It also says how the host is to wait.
    #[per_thread = "_ptsz"]
    fn cuLaunchHostFunc_v2(stream: Handle, function: Option<extern "C" fn(u64)>, data: u64, _mode: u32) -> Status {
        cuLaunchHostFunc(stream, function, data)
    }

    #[also = "cuStreamWaitValue32"]
    #[per_thread = "_ptsz"]
    fn cuStreamWaitValue32_v2(stream: Handle, address: u64, value: u32, flags: u32) -> Status {
        submit(stream, Work::WaitForValue(Wait { address, bytes: 4, value: value.into(), flags }))
    }

    #[also = "cuStreamWaitValue64"]
    #[per_thread = "_ptsz"]
    fn cuStreamWaitValue64_v2(stream: Handle, address: u64, value: u64, flags: u32) -> Status {
        submit(stream, Work::WaitForValue(Wait { address, bytes: 8, value, flags }))
    }

    #[also = "cuStreamWriteValue32"]
    #[per_thread = "_ptsz"]
    fn cuStreamWriteValue32_v2(stream: Handle, address: u64, value: u32, _flags: u32) -> Status {
        write_word(address, value, stream)
    }

    #[also = "cuStreamWriteValue64"]
    #[per_thread = "_ptsz"]
    fn cuStreamWriteValue64_v2(stream: Handle, address: u64, value: u64, _flags: u32) -> Status {
        require(address.is_multiple_of(8))?;
        write_word(address + 4, (value >> 32) as u32, stream)?;
        write_word(address, value as u32, stream)
    }

    fn cuEventCreate(event: Out<Handle>, flags: u32) -> Status {
        let mut driver = lock()?;
        let context = driver.context()?;
        require(flags < 8)?;
        let has_timing = flags & WITHOUT_TIMING == 0;
        let new = Event { context, has_timing, time: None, after: Default::default(), tail: None };
        Ok(event.require()?.set(driver.events.add(new))?)
    }

    #[also = "cuEventDestroy"]
    fn cuEventDestroy_v2(event: Handle) -> Status {
        backlog::wait(Awaited::All)?;
        lock()?.events.remove(event).map(drop)
    }

    #[per_thread = "_ptsz"]
    fn cuEventRecord(event: Handle, stream: Handle) -> Status {
        record(event, stream)
    }

    #[per_thread = "_ptsz"]
    fn cuEventRecordWithFlags(event: Handle, given: Handle, flags: u32) -> Status {
        require(flags <= EXTERNAL)?;
        let mut driver = lock()?;
        let stream = driver.stream(given)?;
        let tail = driver.tail(stream).cloned().filter(|_| flags != EXTERNAL);
        let recorded = driver.events.get_mut(event)?;
        if tail.is_some() {
            recorded.tail = tail;
            return Ok(());
        }
        drop(driver);
        submit(given, Work::RecordEvent(event))
    }

    fn cuEventQuery(event: Handle) -> Status {
        backlog::require_ready(Awaited::Event(event))?;
        cuEventSynchronize(event)
    }

    fn cuEventSynchronize(event: Handle) -> Status {
        backlog::wait(Awaited::Event(event))?;
        lock()?.synchronise_event(event)
    }

    #[also = "cuEventElapsedTime_v2"]
    fn cuEventElapsedTime(milliseconds: Out<f32>, start: Handle, end: Handle) -> Status {
        let time = |handle| {
            cuEventQuery(handle)?;
            let driver = lock()?;
            let event = driver.events.get(handle)?;
            event.time.filter(|_| event.has_timing).ok_or(Code::INVALID_HANDLE)
        };
        let [start, end] = [time(start)?, time(end)?];
        let seconds =
            end.saturating_duration_since(start).as_secs_f32() - start.saturating_duration_since(end).as_secs_f32();
        Ok(milliseconds.set(1000.0 * seconds)?)
    }
);
