//! Shows each instruction of one thread, with the values of its registers.

use std::fmt::Write;

use ptxgen_ptx::Opcode;
use ptxgen_ptx::diagnostic::text::printable;
use ptxgen_ptx::tree::{Instruction, Shape};

use crate::decode::{Class, Type};
use crate::exec::{Context, Fallible, Follower, Grid, Observer, Op, Site, Warp};
use crate::fault::FaultKind;
use crate::float::Format;
use crate::module::{Module, Unit, axis};
use crate::registers::{Mask, Slot, lanes};

/// The column at which the values start, unless the instruction is longer.
const COLUMN: usize = 56;

pub(super) struct Tracer {
    module: Module,
    /// Its number in the grid.
    thread: u64,
    /// Its warp and its lane, if it is in the current cluster.
    place: Option<(u32, usize)>,
    /// An instruction that has started, and is shown when it has its results.
    pending: Option<Site>,
}

impl Observer for Tracer {
    fn start(&mut self, grid: &Grid<'_>, warps: &[Warp]) {
        self.place = warps.iter().find_map(|warp| {
            let lane = lanes(warp.alive).find(|&lane| grid.shape.number_in_grid(warp.thread(lane)) == self.thread)?;
            warp.follow(Follower::Tracer, true);
            Some((warp.index, lane))
        });
    }

    fn operation(&mut self, context: &Context<'_>, op: &Op, lanes: Mask, _: Mask) -> Fallible {
        use Opcode::{Bra, Brx, Call, Exit, Ret, Trap};
        let is_here = |&(warp, lane): &(u32, usize)| warp == context.warp.index && lanes >> lane & 1 == 1;
        let Some((_, lane)) = self.place.filter(is_here) else { return Ok(()) };
        if let Some(ended) = self.pending.take_if(|&mut site| op.starts_instruction || op.site != site) {
            self.show(context, lane, ended)?;
        }
        if op.starts_instruction {
            let mnemonic = self.module.statement(op.site).and_then(|(unit, statement)| unit.mnemonic(statement));
            if mnemonic.is_some_and(|mnemonic| matches!(mnemonic.opcode, Bra | Brx | Call | Ret | Exit | Trap)) {
                return self.show(context, lane, op.site);
            }
            self.pending = Some(op.site);
        }
        Ok(())
    }
}

impl Tracer {
    pub(super) fn new(module: Module, thread: u64) -> Self {
        Self { module, thread, place: None, pending: None }
    }

    fn show(&self, context: &Context<'_>, lane: usize, site: Site) -> Fallible {
        let Some(((unit, statement), span)) = self.module.statement(site).zip(self.module.span(site)) else {
            return Ok(());
        };
        let Some((instruction, location)) = unit.instruction(statement).zip(self.module.location(span)) else {
            return Ok(());
        };
        let tree = unit.tree();
        let guard = tree[instruction.guard].first().map_or(String::new(), |guard| format!("@{} ", tree.text(guard.at)));
        let text = tree.text[span.range()].split_whitespace().collect::<Vec<_>>().join(" ");
        let mut line = printable(&format!("{}:{}: {:COLUMN$}", location.file, location.line, guard + &text));
        let mut shown = Vec::new();
        for node in instruction.guard.indices().chain(instruction.operands.indices()) {
            let name = printable(tree.text(tree.operands[node].at));
            if shown.contains(&name) {
                continue;
            }
            let ty = type_of(unit, statement, instruction, node);
            for slots in elements(context, unit, node) {
                let bits =
                    slots.iter().rfold(0, |bits, &slot| bits << 32 | u128::from(context.frame().row(slot)[lane]));
                let _ = write!(line, " {name}={}", spell(bits, ty));
            }
            shown.push(name);
        }
        if !context.grid.may_output(line.len()) {
            return Err(context.grid.fault(context.warp, lane, site, FaultKind::OutputLimit));
        }
        context.grid.console.trace(line.trim_end());
        Ok(())
    }
}

/// The rows of each element of the register that an operand names.
fn elements(context: &Context<'_>, unit: &Unit, node: usize) -> Vec<Vec<Slot>> {
    let register = unit.variable_of(node).filter(|(_, variable)| variable.space == ptxgen_ptx::Space::Reg);
    let Some((key, variable)) = register else { return Vec::new() };
    let rows: Vec<_> =
        context.function.code.variables.get(&key).cloned().unwrap_or_default().map(Slot::register).collect();
    let count = variable.vector.map_or(1, |(lanes, _)| lanes.max(1) as usize);
    let selected = axis(unit.name_of(node).1).filter(|_| count > 1);
    let all = rows.chunks((rows.len() / count).max(1)).enumerate();
    all.filter(|&(index, _)| selected.is_none_or(|axis| axis == index)).map(|(_, slots)| slots.to_vec()).collect()
}

/// The type as which the instruction takes an operand.
fn type_of(unit: &Unit, statement: usize, instruction: Instruction, node: usize) -> Type {
    let bits = unit.variable_of(node).and_then(|(_, variable)| variable.ty).map_or(32, |ty| ty.bits().into());
    let outermost: Vec<usize> = unit.tree().outermost(instruction.operands).map(|(node, ..)| node).collect();
    let outer = outermost.iter().rfind(|&&outer| outer <= node);
    let is_address = outer.is_some_and(|&outer| unit.shape(outer) == Some(Shape::Address));
    let stated = unit.mnemonic(statement).filter(|_| !is_address).and_then(|mnemonic| {
        let is_converted = mnemonic.opcode == Opcode::Cvt && outermost.get(1).is_some_and(|&second| node >= second);
        mnemonic.types.iter().skip(is_converted.into()).map(|&ty| Type::of(ty)).find(|ty| ty.width() == bits)
    });
    stated.unwrap_or(Type::scalar(Class::Unsigned, bits))
}

fn spell(bits: u128, ty: Type) -> String {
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
