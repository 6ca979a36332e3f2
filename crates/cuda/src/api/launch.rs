//! The ways to launch a kernel, and to pass its parameters.

use std::sync::Arc;

use ptxgen_dropin::c::In;
use ptxgen_dropin::journal::Shape;

use crate::call::export;
use crate::code::{Code, Status, require};
use crate::driver::launch::Launch;
use crate::driver::lock;
use crate::driver::work::{Work, submit};
use crate::handle::Handle;
use crate::host;

/// The keys of the list `extra`.
const END: u64 = 0;
const BUFFER_POINTER: u64 = 1;
const BUFFER_SIZE: u64 = 2;

/// The values of `CUlaunchAttributeID` that change what a launch means. The others are hints.
pub(super) const COOPERATIVE: i32 = 2;
pub(super) const CLUSTER_DIMENSION: i32 = 4;
const PROGRAMMATIC_EVENT: i32 = 7;
const LAUNCH_COMPLETION_EVENT: i32 = 12;

/// `CUlaunchAttributeValue`, which is a union.
pub(super) type AttributeValue = [u32; 16];

/// `CUlaunchAttribute`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Attribute {
    id: i32,
    padding: u32,
    value: AttributeValue,
}

/// `CUlaunchConfig`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Config {
    grid: [u32; 3],
    block: [u32; 3],
    shared: u32,
    stream: Handle,
    attributes: In<Attribute>,
    attribute_count: u32,
}

/// A launch without its kernel and parameters.
pub(super) struct Manner {
    pub(super) shape: Shape,
    pub(super) is_cooperative: bool,
    /// They are recorded with it.
    events: Vec<Handle>,
}

impl Manner {
    pub(super) fn new(grid: [u32; 3], block: [u32; 3], shared: u32) -> Self {
        Self { shape: Shape { grid, block, cluster: None, shared }, is_cooperative: false, events: Vec::new() }
    }

    pub(super) fn set(&mut self, id: i32, value: &AttributeValue) {
        let [first, second, third, ..] = *value;
        match id {
            COOPERATIVE => self.is_cooperative = first != 0,
            CLUSTER_DIMENSION => self.shape.cluster = Some([first, second, third]).filter(|&sizes| sizes != [0; 3]),
            PROGRAMMATIC_EVENT | LAUNCH_COMPLETION_EVENT => {
                self.events.push(Handle(u64::from(second) << 32 | u64::from(first)));
            }
            _ => {}
        }
    }

    /// The parameters come as a pointer to each, or in one buffer that `extra` names.
    pub(super) fn work(&self, function: Handle, pointers: u64, extra: u64) -> Status<Work> {
        let driver = lock()?;
        let found = driver.functions.get(function)?;
        let layout = found.parameter_layout();
        let parameters: Status<Vec<_>> = match (pointers, extra) {
            (_, 0) => {
                let each = layout.zip((pointers..).step_by(8));
                each.map(|((_, bytes), entry)| host::read(host::read_word(entry)?, bytes)).collect()
            }
            (0, _) => {
                let buffer = read_extra(extra)?;
                let part = |(offset, bytes): (u64, u64)| buffer.get(offset as usize..(offset + bytes) as usize);
                layout.map(|place| Ok(part(place).ok_or(Code::INVALID_VALUE)?.to_vec())).collect()
            }
            _ => Err(Code::INVALID_VALUE),
        };
        let shape = Shape { cluster: self.shape.cluster.or(found.cluster()), ..self.shape };
        let launch = Launch::new(function, shape, self.is_cooperative, parameters?);
        driver.check_launch(&launch)?;
        Ok(Work::Launch(Arc::new(launch)))
    }
}

fn read_extra(list: u64) -> Status<Vec<u8>> {
    let (mut address, mut bytes) = (0, 0);
    for entry in (list..).step_by(16) {
        match host::read_word(entry)? {
            END => break,
            BUFFER_POINTER => address = host::read_word(entry + 8)?,
            BUFFER_SIZE => bytes = host::read_word(host::read_word(entry + 8)?)?,
            _ => return Err(Code::INVALID_VALUE),
        }
    }
    if bytes == 0 { Ok(Vec::new()) } else { host::read(address, bytes) }
}

impl Config {
    pub(super) fn read(self) -> Status<Manner> {
        let mut manner = Manner::new(self.grid, self.block, self.shared);
        for attribute in self.attributes.to_vec(self.attribute_count as usize)? {
            manner.set(attribute.id, &attribute.value);
        }
        Ok(manner)
    }
}

export!(
    #[per_thread = "_ptsz"]
    fn cuLaunchKernel(
        function: Handle,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        shared: u32,
        stream: Handle,
        parameters: u64,
        extra: u64,
    ) -> Status {
        let manner = Manner::new([grid_x, grid_y, grid_z], [block_x, block_y, block_z], shared);
        submit(stream, manner.work(function, parameters, extra)?)
    }

    #[per_thread = "_ptsz"]
    fn cuLaunchCooperativeKernel(
        function: Handle,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        shared: u32,
        stream: Handle,
        parameters: u64,
    ) -> Status {
        let manner = Manner::new([grid_x, grid_y, grid_z], [block_x, block_y, block_z], shared);
        submit(stream, Manner { is_cooperative: true, ..manner }.work(function, parameters, 0)?)
    }

    #[per_thread = "_ptsz"]
    fn cuLaunchKernelEx(config: In<Config>, function: Handle, parameters: u64, extra: u64) -> Status {
        let config = config.get()?;
        require(config.attribute_count <= u8::MAX.into())?;
        let manner = config.read()?;
        submit(config.stream, manner.work(function, parameters, extra)?)?;
        manner.events.into_iter().try_for_each(|event| super::stream::record(event, config.stream))
    }
);
