//! What a recorded launch has beside its arguments: the addresses of its buffers, and the state of its variables.

use std::path::PathBuf;

use crate::machine::{self, Device, Placement};

/// The extra buffers of such a launch are at the addresses that they had, so all pointers to them hold.
#[derive(Clone, Debug, Default)]
pub(crate) struct Recorded {
    /// The file, by which a configuration and a baseline know the launch.
    pub(crate) path: PathBuf,
    /// One for each extra buffer.
    pub(crate) buffers: Vec<RecordedBuffer>,
    /// Those that no longer had their initial values, by their names.
    pub(crate) variables: Vec<(String, Vec<u8>)>,
}

#[derive(Clone, Debug)]
pub(crate) struct RecordedBuffer {
    pub(crate) address: u64,
    /// For each byte, the bits that nothing has written, unless there are none.
    pub(crate) unwritten: Option<Vec<u8>>,
}

impl RecordedBuffer {
    pub(super) fn place(&self, device: &mut Device, name: &str, bytes: &[u8]) -> Result<u64, machine::Error> {
        device.allocate_named(name, bytes.len() as u64, Placement::At(self.address))?;
        device.write(self.address, bytes)?;
        self.unwritten.iter().try_for_each(|bits| device.mark_bits_unwritten(self.address, bits))?;
        Ok(self.address)
    }
}

impl Recorded {
    /// Both sides of a comparison start from the same bytes, and take them as values.
    pub(crate) fn all_written(&self) -> Self {
        let buffers = self.buffers.iter().map(|buffer| RecordedBuffer { address: buffer.address, unwritten: None });
        Self { path: self.path.clone(), buffers: buffers.collect(), variables: self.variables.clone() }
    }
}
