//! Objects of the caller's that live as long as the graphs that hold them.

use std::sync::Arc;

use ptxgen_dropin::c::Out;

use crate::call::export;
use crate::code::{Code, Status, require};
use crate::driver::graph::UserObject;
use crate::driver::lock;
use crate::handle::Handle;

/// `CU_GRAPH_USER_OBJECT_MOVE`.
const MOVE: u32 = 1;

export!(
    fn cuUserObjectCreate(object: Out<Handle>, data: u64, destroy: Option<extern "C" fn(u64)>, count: u32) -> Status {
        let mut driver = lock()?;
        require(count > 0 && !object.is_null())?;
        let new = Arc::new(UserObject { destroy: destroy.ok_or(Code::INVALID_VALUE)?, data });
        let handle = driver.user_objects.add((Arc::downgrade(&new), Vec::new()));
        driver.user_objects.get_mut(handle)?.1 = vec![new; count as usize];
        Ok(object.set(handle)?)
    }

    fn cuUserObjectRetain(object: Handle, count: u32) -> Status {
        let mut driver = lock()?;
        let (weak, references) = driver.user_objects.get_mut(object)?;
        references.extend(vec![weak.upgrade().ok_or(Code::INVALID_VALUE)?; count as usize]);
        Ok(())
    }

    fn cuUserObjectRelease(object: Handle, count: u32) -> Status {
        let mut driver = lock()?;
        let (_, references) = driver.user_objects.get_mut(object)?;
        references.truncate(references.len().checked_sub(count as usize).ok_or(Code::INVALID_VALUE)?);
        driver.user_objects.retain(|(weak, _)| weak.strong_count() > 0);
        Ok(())
    }

    fn cuGraphRetainUserObject(graph: Handle, object: Handle, count: u32, flags: u32) -> Status {
        let mut driver = lock()?;
        let held = driver.user_objects.get(object)?.0.upgrade().ok_or(Code::INVALID_VALUE)?;
        driver.graphs.get_mut(graph)?.objects.extend(vec![held; count as usize]);
        drop(driver);
        if flags == MOVE { cuUserObjectRelease(object, count) } else { Ok(()) }
    }

    fn cuGraphReleaseUserObject(graph: Handle, object: Handle, count: u32) -> Status {
        let driver = &mut *lock()?;
        let wanted = driver.user_objects.get(object)?.0.as_ptr();
        let held = &mut driver.graphs.get_mut(graph)?.objects;
        for _ in 0..count {
            held.swap_remove(held.iter().position(|each| Arc::as_ptr(each) == wanted).ok_or(Code::INVALID_VALUE)?);
        }
        Ok(())
    }
);
