//! Executable graphs: making, updating and launching them.

use ptxgen_dropin::c::Out;

use crate::call::export;
use crate::code::{Code, Status, require};
use crate::driver::graph::Executable;
use crate::driver::work::{Work, submit};
use crate::driver::{lock, lock_when_idle};
use crate::handle::Handle;

/// The values of `CUgraphExecUpdateResult`.
const UPDATED: i32 = 0;
const TOPOLOGY_CHANGED: i32 = 2;
const NODE_TYPE_CHANGED: i32 = 3;

/// Two of `CUgraphInstantiate_flags`, which exclude each other.
const AUTO_FREE: u64 = 1;
const DEVICE_LAUNCH: u64 = 4;

/// `CUDA_GRAPH_INSTANTIATE_PARAMS`.
#[derive(Clone, Copy)]
#[repr(C)]
struct InstantiateParameters {
    flags: u64,
    upload_stream: Handle,
    error_node: Handle,
    result: i32,
}

/// `CUgraphExecUpdateResultInfo`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct UpdateResult {
    result: i32,
    error_node: Handle,
    error_from_node: Handle,
}

/// Its steps keep the nodes that they were made from.
fn update(executable: Handle, graph: Handle) -> Status<UpdateResult> {
    let mut driver = lock()?;
    let new = driver.steps(graph)?;
    let new_objects = driver.user_objects_of(graph)?;
    let Executable { steps: old, objects, .. } = driver.executables.get_mut(executable)?;
    let failure = |result, error_node| Ok(UpdateResult { result, error_node, ..UpdateResult::default() });
    if old.len() != new.len() {
        return failure(TOPOLOGY_CHANGED, Handle::NULL);
    }
    for (old, new) in old.iter().zip(&new) {
        if old.dependencies != new.dependencies {
            return failure(TOPOLOGY_CHANGED, new.node);
        } else if old.work.node_type() != new.work.node_type() {
            return failure(NODE_TYPE_CHANGED, new.node);
        }
    }
    old.iter_mut().zip(new).for_each(|(old, new)| old.work = new.work);
    *objects = new_objects;
    Ok(UpdateResult::default())
}

impl UpdateResult {
    fn status(self) -> Status {
        if self.result == UPDATED { Ok(()) } else { Err(Code::GRAPH_EXEC_UPDATE_FAILURE) }
    }
}

export!(
    /// What follows is for a log of errors.
    #[also = "cuGraphInstantiate"]
    fn cuGraphInstantiate_v2(executable: Out<Handle>, graph: Handle) -> Status {
        cuGraphInstantiateWithFlags(executable, graph, 0)
    }

    fn cuGraphInstantiateWithFlags(executable: Out<Handle>, graph: Handle, flags: u64) -> Status {
        let mut driver = lock()?;
        require(flags < 16 && flags & (AUTO_FREE | DEVICE_LAUNCH) != AUTO_FREE | DEVICE_LAUNCH)?;
        let steps = driver.steps(graph)?;
        let objects = driver.user_objects_of(graph)?;
        Ok(executable.require()?.set(driver.executables.add(Executable { steps, flags, objects }))?)
    }

    #[per_thread = "_ptsz"]
    fn cuGraphInstantiateWithParams(
        executable: Out<Handle>,
        graph: Handle,
        parameters: Out<InstantiateParameters>,
    ) -> Status {
        let given = parameters.as_in().get()?;
        let status = cuGraphInstantiateWithFlags(executable, graph, given.flags);
        parameters.set(InstantiateParameters { error_node: Handle::NULL, result: status.is_err().into(), ..given })?;
        status
    }

    fn cuGraphExecDestroy(executable: Handle) -> Status {
        lock_when_idle()?.executables.remove(executable).map(drop)
    }

    fn cuGraphExecGetFlags(executable: Handle, flags: Out<u64>) -> Status {
        Ok(flags.set(lock()?.executables.get(executable)?.flags)?)
    }

    fn cuGraphExecUpdate(executable: Handle, graph: Handle, error_node: Out<Handle>, result: Out<i32>) -> Status {
        let updated = update(executable, graph)?;
        error_node.offer(updated.error_node);
        result.offer(updated.result);
        updated.status()
    }

    fn cuGraphExecUpdate_v2(executable: Handle, graph: Handle, result: Out<UpdateResult>) -> Status {
        let updated = update(executable, graph)?;
        result.offer(updated);
        updated.status()
    }

    fn cuGraphNodeSetEnabled(executable: Handle, node: Handle, is_enabled: u32) -> Status {
        lock()?.executables.get_mut(executable)?.step(node)?.is_enabled = is_enabled != 0;
        Ok(())
    }

    fn cuGraphNodeGetEnabled(executable: Handle, node: Handle, is_enabled: Out<u32>) -> Status {
        Ok(is_enabled.set(lock()?.executables.get_mut(executable)?.step(node)?.is_enabled.into())?)
    }

    /// There is nowhere to upload it to.
    #[per_thread = "_ptsz"]
    fn cuGraphUpload(executable: Handle, stream: Handle) -> Status {
        let mut driver = lock()?;
        driver.executables.get(executable)?;
        driver.stream(stream).map(drop)
    }

    #[per_thread = "_ptsz"]
    fn cuGraphLaunch(executable: Handle, stream: Handle) -> Status {
        let steps = lock()?.executables.get(executable)?.steps[..].into();
        submit(stream, Work::Graph { graph: Handle::NULL, steps })
    }
);
