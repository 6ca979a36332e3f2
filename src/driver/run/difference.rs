//! `schedule-dependent`: two schedules have left a buffer or a variable with different contents.

use crate::diagnostic::text::count;
use crate::diagnostic::{Diagnostic, Fact, Rule};
use crate::launch::{Element, Region};
use crate::machine::Report;

/// What one schedule has left in a buffer.
#[derive(Clone, Copy)]
pub(super) struct Contents<'a> {
    pub(super) seed: u64,
    pub(super) bytes: &'a [u8],
}

/// One buffer or variable after two schedules.
pub(super) struct Comparison<'a> {
    pub(super) region: &'a Region,
    pub(super) element: Option<Element>,
    pub(super) earlier: Contents<'a>,
    pub(super) later: Contents<'a>,
}

impl Comparison<'_> {
    /// A finding whose place is in the PTX, unless they are equal. `report` is that of the later schedule.
    pub(super) fn finding(&self, report: &Report) -> Option<Diagnostic> {
        let Self { region, earlier, later, .. } = *self;
        let first_byte = earlier.bytes.iter().zip(later.bytes).position(|(one, other)| one != other)?;
        let fits = |element: &Element| (1..=16).contains(&element.bytes()) && later.bytes.len() % element.bytes() == 0;
        let typed = self.element.filter(fits);
        let (element, noun) = typed.map_or((Element::Unsigned(1), "byte"), |element| (element, "element"));
        let size = element.bytes();
        let pairs = earlier.bytes.chunks(size).zip(later.bytes.chunks(size));
        let differing = count(pairs.filter(|(one, other)| one != other).count(), noun);
        let index = first_byte / size;
        let values = [earlier, later].map(|contents| &contents.bytes[index * size..][..size]);
        let mut shown = values.map(|value| element.show(value));
        // All NaNs look alike.
        if shown[0] == shown[1] {
            shown = values.map(bits);
        }
        let [one, other] = shown;
        let name =
            region.argument.map_or_else(|| region.extent.object.to_string(), |number| format!("argument {number}"));
        let message = format!("{name} depends on the schedule, in {differing} of {}", later.bytes.len() / size);
        let note =
            format!("{noun} {index} is {one} with `--seed {}`, and {other} with `--seed {}`", earlier.seed, later.seed);
        let help = "look for a missing fence or barrier; where the order is meant to be open, as with sums of float \
                    atomics or with tickets, allow this rule";
        let finding = Diagnostic::warning(Rule::ScheduleDependent, message)
            .at(report.last_write(region.extent.start + first_byte as u64))
            .with_note(note)
            .with_help(help);
        Some(match region.argument {
            Some(number) => finding.with_fact(Fact::Parameter, number + 1),
            None => finding.with_fact(Fact::Subject, name),
        })
    }
}

fn bits(value: &[u8]) -> String {
    let bits = value.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte));
    format!("{bits:#x}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn bits_are_read_from_memory_with_the_lowest_first() {
        assert_eq!(super::bits(&0x7fc0_0001_u32.to_le_bytes()), "0x7fc00001");
    }
}
