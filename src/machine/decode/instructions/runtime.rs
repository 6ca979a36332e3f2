//! The functions that the driver supplies: `vprintf`, `malloc`, `free` and `__assertfail`.

use crate::diagnostic::Rule;
use crate::diagnostic::text::{printable, symbol};
use crate::machine::decode::Decoder;
use crate::machine::exec::{Executor, Fallible, Parameter};
use crate::machine::memory::Space;
use crate::machine::registers::{Slot, Value};

/// The most bytes of a text that a finding quotes.
const QUOTED: usize = 1000;

impl Executor<'_> {
    /// The bytes of a C string, up to a number.
    pub(super) fn string(&mut self, lane: usize, address: u64, most: usize) -> Fallible<Vec<u8>> {
        let mut text = Vec::new();
        while text.len() < most {
            self.count_work(1, lane)?;
            match self.read(lane, Space::Generic, address.wrapping_add(text.len() as u64), 1)?.0[0] {
                0 => break,
                byte => text.push(byte as u8),
            }
        }
        Ok(text)
    }

    /// A full heap gives null, as on a GPU. The memory limit is none of the kernel's business, so it ends the run.
    fn malloc(&mut self, lane: usize, bytes: u64) -> Fallible<u64> {
        let Some(extent) = self.grid.memory.heap().reserve(bytes) else { return Ok(0) };
        let address = extent.start;
        self.count_heap(extent.cost(self.grid.is_checked), lane)?;
        self.count_work(bytes, lane)?;
        self.grid.memory.heap().allocate(extent);
        Ok(address)
    }

    fn free(&mut self, lane: usize, address: u64) -> Fallible<u64> {
        if address == 0 {
            return Ok(0);
        }
        let mut heap = self.grid.memory.heap();
        if let Some(cost) = heap.free(address, self.caller(lane)) {
            self.release_heap(cost);
            return Ok(0);
        }
        Err(match heap.freed(address).filter(|(extent, _)| extent.start == address) {
            Some((_, pc)) => {
                let fact = format!("frees the block at {address:#x}, which has been freed");
                self.fault(Rule::UseAfterFree, lane, fact, "let one thread free it, once").with_label(*pc, "freed here")
            }
            None => {
                let fact = format!("frees {address:#x}, where no block from `malloc` starts");
                self.fault(Rule::UndefinedBehaviour, lane, fact, "free only what `malloc` has returned")
            }
        })
    }

    fn fail_assertion(&mut self, lane: usize, [condition, file, line, function]: [u64; 4]) -> Fallible<u64> {
        let mut text = |address| match address {
            0 => Ok(String::new()),
            _ => self
                .string(lane, address, QUOTED)
                .map(|text| printable(&String::from_utf8_lossy(&text)).replace('\n', " ")),
        };
        let (fact, file, function) =
            (format!("fails the assertion `{}`", text(condition)?), text(file)?, text(function)?);
        let mut fault =
            self.fault(Rule::FailedAssertion, lane, fact, "check the arguments and the shape of the launch");
        let within = if function.is_empty() { function } else { format!(", in `{function}`") };
        fault.finding.notes.insert(0, format!("the assertion is at {file}:{}{within}", line as u32));
        Err(fault)
    }
}

impl Decoder<'_, '_> {
    /// The body of a function that no input defines.
    pub(in crate::machine::decode) fn supplied_function(
        &mut self,
        name: &str,
        parameters: &[Parameter],
        results: &[Parameter],
    ) {
        let value =
            |each: &Parameter| Value { low: each.slots[0], high: each.slots.get(1).copied().unwrap_or(Slot::ZERO) };
        let (arguments, to) =
            (parameters.iter().map(value).collect::<Vec<_>>(), results.first().map_or(Value::SINK, value));
        match (name, &arguments[..]) {
            ("vprintf", &[format, list]) => self
                .lane_effect(to, [format, list], |executor, lane, [format, list]| executor.printf(lane, format, list)),
            ("malloc", &[bytes]) => {
                self.lane_effect(to, [bytes], |executor, lane, [bytes]| executor.malloc(lane, bytes))
            }
            ("free", &[address]) => {
                self.lane_effect(to, [address], |executor, lane, [address]| executor.free(lane, address))
            }
            ("__assertfail", &[condition, file, line, function, ..]) => {
                self.lane_effect(to, [condition, file, line, function], |executor, lane, operands| {
                    executor.fail_assertion(lane, operands)
                });
            }
            _ => self.unsupported(&format!("a call of the undefined function {}", symbol(name))),
        }
    }
}
