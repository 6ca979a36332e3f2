//! A launch with all the memory that it can reach, as the driver leaves it in the session.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::journal::{KernelName, Shape};

/// How many launches of one kernel are kept.
pub const LAUNCHES_PER_KERNEL: usize = 3;
/// The most memory that one of them may reach.
pub const BYTES_PER_LAUNCH: u64 = 64 << 20;
/// The most that one process keeps.
pub const BYTES_PER_PROCESS: u64 = 4 << 30;

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    pub kernel: KernelName,
    pub test: Option<String>,
    pub shape: Shape,
    pub parameters: Vec<ByteBuf>,
    pub buffers: Vec<Buffer>,
    /// Those of the module that no longer have their initial values, by their names.
    pub variables: Vec<(String, ByteBuf)>,
}

#[derive(Serialize, Deserialize)]
pub struct Buffer {
    pub address: u64,
    pub bytes: ByteBuf,
    /// For each byte, the bits that nothing has written, unless there are none.
    pub unwritten: Option<ByteBuf>,
}
