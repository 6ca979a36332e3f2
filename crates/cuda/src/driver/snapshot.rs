//! Keeping a launch with all the memory that it can reach, for `--record` and `--verify`.
//!
//! Any aligned 64 bits that lie in a buffer are taken for a pointer to it, as a conservative garbage collector would.

use std::collections::BTreeMap;

use ptxgen_dropin::journal::{self, Event, NotKept};
use ptxgen_dropin::recording::{BYTES_PER_LAUNCH, BYTES_PER_PROCESS, Buffer, LAUNCHES_PER_KERNEL, Snapshot};
use ptxgen_dropin::service::ByteBuf;
use ptxgen_dropin::session::{Folder, Key};
use ptxgen_machine::{Extent, Module, Object};
use rustc_hash::FxHashMap;

use super::Driver;
use super::launch::Launch;
use super::memory::MAP;
use crate::code::{Code, Status};

fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes)
}

/// The large numbers in its texts. Numba writes the addresses of arrays into its code.
fn numbers(module: &Module) -> Vec<u64> {
    const LEAST_DIGITS: usize = 11;
    let tokens = module.texts().flat_map(|(_, source)| source.bytes().split(|byte| !byte.is_ascii_alphanumeric()));
    let tokens = tokens.filter(|token| token.len() >= LEAST_DIGITS).filter_map(|token| str::from_utf8(token).ok());
    let number = |token: &str| match token.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => token.parse().ok(),
    };
    tokens.filter_map(|token| number(token.trim_end_matches('U'))).collect()
}

impl Driver {
    fn contents(&self, extent: &Extent) -> Vec<u8> {
        let mut bytes = vec![0; extent.bytes as usize];
        self.device.read(extent.start, &mut bytes).expect("the extent is that of an allocation");
        bytes
    }

    pub(super) fn hashes_of_variables(&self, module: &Module) -> FxHashMap<u64, Key> {
        self.device.all_variables(module).map(|extent| (extent.start, Key::of_bytes(&self.contents(extent)))).collect()
    }

    /// Keeps the first few launches of a kernel that differ in their shape or their parameters.
    pub(super) fn keep(&mut self, launch: &Launch) -> Status {
        let function = self.functions.get_mut(launch.function)?;
        if !self.modules.get(function.module)?.is_kept || function.kept.len() >= LAUNCHES_PER_KERNEL {
            return Ok(());
        }
        let identity = Key::of(&(launch.shape, &launch.parameters));
        if function.kept.contains(&identity) {
            return Ok(());
        }
        function.kept.push(identity);
        let name = function.name.clone();
        let mut files = (0..LAUNCHES_PER_KERNEL).map(|number| format!("{}-{number}", Key::of(&name)));
        let Some(file) = files.find(|file| !self.session.path(Folder::Launches, file).exists()) else { return Ok(()) };
        match self.snapshot(launch)? {
            Ok(snapshot) => {
                self.kept_bytes += snapshot.buffers.iter().map(|buffer| buffer.bytes.len() as u64).sum::<u64>();
                self.session.put(Folder::Launches, file, &snapshot).map_err(|_| Code::OPERATING_SYSTEM)?;
            }
            Err(reason) => journal::write(&Event::NotKept(name, reason)),
        }
        Ok(())
    }

    fn snapshot(&self, launch: &Launch) -> Status<Result<Snapshot, NotKept>> {
        let function = self.functions.get(launch.function)?;
        let module = self.modules.get(function.module)?;
        let mut pointers = numbers(&module.code);
        pointers.extend(launch.parameters.iter().flat_map(|bytes| words(bytes)));
        let mut variables = Vec::new();
        for extent in self.device.all_variables(&module.code) {
            let bytes = self.contents(extent);
            let initial = module.initial.as_ref().and_then(|hashes| hashes.get(&extent.start));
            if let (Object::Variable(name), true) = (&extent.object, initial != Some(&Key::of_bytes(&bytes))) {
                pointers.extend(words(&bytes));
                variables.push((name.to_string(), ByteBuf::from(bytes)));
            }
        }
        Ok(self.reachable(pointers).map(|buffers| Snapshot {
            kernel: function.name.clone(),
            test: journal::current_test(),
            shape: launch.shape,
            parameters: launch.parameters.iter().cloned().map(ByteBuf::from).collect(),
            buffers,
            variables,
        }))
    }

    fn reachable(&self, mut pointers: Vec<u64>) -> Result<Vec<Buffer>, NotKept> {
        let mut room = BYTES_PER_LAUNCH.min(BYTES_PER_PROCESS.saturating_sub(self.kept_bytes));
        let mut buffers = BTreeMap::new();
        while let Some(pointer) = pointers.pop() {
            let Some((_, address)) = MAP.of_generic(pointer) else { continue };
            let extent = match self.device.extent(address) {
                _ if self.device.is_in_live_block(address) => return Err(NotKept::PointsElsewhere),
                Some(Extent { object: Object::Variable(_), .. }) => return Err(NotKept::PointsElsewhere),
                Some(extent @ Extent { object: Object::Buffer(_), start, .. }) if !buffers.contains_key(start) => {
                    extent
                }
                _ => continue,
            };
            room = room.checked_sub(extent.bytes).ok_or(NotKept::TooLarge)?;
            let bytes = self.contents(extent);
            let aligned = bytes.get(extent.start.wrapping_neg() as usize % 8..).unwrap_or_default();
            pointers.extend(words(aligned).filter(|&word| MAP.of_generic(word).is_some()));
            let unwritten = self.device.unwritten_bits(extent.start, extent.bytes).ok().flatten().map(ByteBuf::from);
            buffers.insert(extent.start, Buffer { address: extent.start, bytes: bytes.into(), unwritten });
        }
        Ok(buffers.into_values().collect())
    }
}
