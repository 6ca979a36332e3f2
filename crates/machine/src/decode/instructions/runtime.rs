//! The functions that the driver supplies: `vprintf`, `malloc`, `free` and `__assertfail`.

use crate::decode::Decoder;
use crate::exec::{Executor, Fallible, Parameter};
use crate::fault::{FaultKind, Unsupported};
use crate::registers::{Slot, Value};

/// The most bytes of a text that a fault keeps.
const QUOTED: usize = 1000;

impl Executor<'_> {
    /// The bytes of a C string, up to a number.
    pub(super) fn string(&mut self, lane: usize, address: u64, most: usize) -> Fallible<Vec<u8>> {
        let mut text = Vec::new();
        while text.len() < most {
            self.count_work(1, lane)?;
            match self.read_to_use(lane, address.wrapping_add(text.len() as u64), 1)?[0] {
                0 => break,
                byte => text.push(byte as u8),
            }
        }
        Ok(text)
    }

    fn fail_assertion(&mut self, lane: usize, operands: [u64; 4]) -> Fallible<u64> {
        let [condition, file, line, function] = operands;
        let mut text = |address| match address {
            0 => Ok(String::new()),
            _ => self.string(lane, address, QUOTED).map(|text| String::from_utf8_lossy(&text).into_owned()),
        };
        let kind = FaultKind::FailedAssertion {
            condition: text(condition)?,
            file: text(file)?,
            line: line as u32,
            function: text(function)?,
        };
        Err(self.fault(lane, kind))
    }
}

impl Decoder<'_> {
    /// The body of a function that no input defines.
    pub(crate) fn supplied_function(&mut self, name: &str, parameters: &[Parameter], results: &[Parameter]) {
        let value =
            |each: &Parameter| Value { low: each.slots[0], high: each.slots.get(1).copied().unwrap_or(Slot::ZERO) };
        let arguments = parameters.iter().map(value).collect::<Vec<_>>();
        let to = results.first().map_or(Value::SINK, value);
        match (name, &arguments[..]) {
            ("vprintf", &[format, list]) => self
                .lane_effect(to, [format, list], |executor, lane, [format, list]| executor.printf(lane, format, list)),
            ("malloc", &[bytes]) => {
                self.lane_effect(to, [bytes], |executor, lane, [bytes]| executor.malloc(lane, bytes))
            }
            ("free", &[address]) => self.lane_effect(to, [address], |executor, lane, [address]| {
                executor.free(lane, address);
                Ok(0)
            }),
            ("__assertfail", &[condition, file, line, function, ..]) => {
                self.lane_effect(to, [condition, file, line, function], |executor, lane, operands| {
                    executor.fail_assertion(lane, operands)
                });
            }
            _ => self.fail(FaultKind::Unsupported(Unsupported::UndefinedFunction(name.to_owned()))),
        }
    }
}
