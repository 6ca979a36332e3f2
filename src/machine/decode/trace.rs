//! `--trace`: an operation beside each instruction, which shows it with the values of its registers.

use std::fmt::Write;

use super::Decoder;
use super::mnemonic::{Class, Type};
use super::operand::{Role, variable_of};
use crate::diagnostic::text::printable;
use crate::machine::float::Format;
use crate::machine::registers::{Slot, lanes};
use crate::ptx::tree::Instruction;

/// The column at which the values start, unless the instruction is longer.
const COLUMN: usize = 56;

impl Decoder<'_, '_> {
    pub(super) fn trace(&mut self, instruction: Instruction) {
        let (Some((thread, sources)), Some(place)) = (self.request.trace, self.place) else { return };
        let module = self.module();
        let guard =
            module[instruction.guard].first().map_or(String::new(), |guard| format!("@{} ", module.text(guard.at)));
        let text = module.text[place.range()].split_whitespace().collect::<Vec<_>>().join(" ");
        let location = sources.location(place);
        let head = printable(&format!("{}:{}: {:COLUMN$}", location.file, location.line, guard + &text));
        let mut shown: Vec<(String, Vec<Slot>, Type)> = Vec::new();
        for node in instruction.guard.indices().chain(instruction.operands.indices()) {
            let name = printable(module.text(module.operands[node].at));
            let bits =
                variable_of(self.unit, node).and_then(|(_, variable)| variable.ty).map_or(32, |ty| ty.bits().into());
            let is_result = self.operands.get(1).is_none_or(|&second| node < second) || self.mnemonic.opcode != "cvt";
            let stated = self.mnemonic.types.iter().skip(usize::from(!is_result)).find(|ty| ty.width() == bits);
            let is_address = self.operands.iter().rfind(|&&outer| outer < node).is_some_and(|&outer| {
                self.shape(outer) == Some(crate::ptx::tree::Shape::Address) && !self.operands.contains(&node)
            });
            let ty = stated.copied().filter(|_| !is_address).unwrap_or(Type::scalar(Class::Unsigned, bits));
            if !shown.iter().any(|(other, ..)| *other == name) {
                shown.extend(
                    self.register(node, Role::Read).into_iter().flatten().map(|slots| (name.clone(), slots, ty)),
                );
            }
        }
        self.effect(&[], &[], move |executor, mask| {
            let shape = executor.grid.shape;
            let Some(lane) = lanes(mask).find(|&lane| shape.number_in_grid(executor.thread(lane)) == thread) else {
                return Ok(());
            };
            let mut line = head.clone();
            for (name, slots, ty) in &shown {
                let bits =
                    slots.iter().rfold(0, |bits, &slot| bits << 32 | u128::from(executor.frame().row(slot)[lane]));
                let _ = write!(line, " {name}={}", show(bits, *ty));
            }
            executor.count_output(line.len(), lane)?;
            executor.grid.observer.trace(line.trim_end());
            Ok(())
        });
    }
}

fn show(bits: u128, ty: Type) -> String {
    if ty.bits > 64 {
        return format!("{bits:#x}");
    }
    let element = |index| match (ty.class, ty.element(bits as u64, index)) {
        _ if ty.bits == 1 => (bits != 0).to_string(),
        (Class::Float(Format::F64), bits) => format!("{:?}", ty.number(bits)),
        (Class::Float(_) | Class::Exponent, bits) => format!("{:?}", ty.number(bits) as f32),
        // Small numbers are counts, and large ones addresses or bits.
        (_, bits) if ty.integer(bits).abs() < 1 << 16 || (ty.is_signed() && ty.bits <= 32) => {
            ty.integer(bits).to_string()
        }
        (_, bits) => format!("{bits:#x}"),
    };
    (0..ty.count).map(element).collect::<Vec<_>>().join("|")
}
