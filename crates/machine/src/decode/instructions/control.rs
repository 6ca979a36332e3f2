//! Branches, calls and barriers.

use ptxgen_ptx::{Modifier, Opcode};

use crate::decode::function::passing;
use crate::decode::operand::Role;
use crate::decode::{Decoded, Decoder, invalid};
use crate::exec::{Barrier, BarrierMode, Call, Callee, Control, Flow};
use crate::fault::FaultKind;
use crate::memory::AccessKind;
use crate::registers::{Slot, Value, first_lane};
use ptxgen_ptx::tree::{Run, Shape, Statement, Variable};
use ptxgen_ptx::{Binding, Space};

impl Decoder<'_> {
    pub(super) fn jump(&mut self) -> Decoded {
        match self.mnemonic.opcode {
            Opcode::Bra => self.control(&[], Control::Branch(self.label(self.node(0)?)?)),
            Opcode::Brx => {
                self.mnemonic.has(Modifier::Idx);
                let index = self.source(0, 32)?;
                let targets = self.branch_targets(self.node(1)?)?;
                self.control(&[index], Control::Switch { index, targets });
            }
            Opcode::Ret => self.leave(),
            Opcode::Exit => self.control(&[], Control::Exit),
            Opcode::Nanosleep => {
                let time = self.source(0, 32)?;
                self.effect(&[], &[], move |executor, mask| {
                    executor.sleep(executor.get(time, first_lane(mask)));
                    Ok(())
                });
                self.flows(Flow::Computes);
            }
            opcode => self.fail(FaultKind::Trap(opcode)),
        }
        Ok(())
    }

    /// The statement of a label.
    fn label(&self, node: usize) -> Decoded<u32> {
        if let Binding::Label(statement) = self.unit.binding(node) { Ok(statement) } else { invalid() }
    }

    /// The statement after a label, which is what the label names.
    fn labelled(&self, node: usize) -> Decoded<Statement> {
        self.tree().statements.get(self.label(node)? as usize + 1).copied().map_or_else(invalid, Ok)
    }

    fn branch_targets(&self, list: usize) -> Decoded<Vec<u32>> {
        let tree = self.tree();
        let Statement::Directive(index) = self.labelled(list)? else { return invalid() };
        let mut targets = Vec::new();
        for (node, ..) in tree.outermost(tree.directives[index as usize].operands) {
            if self.unit.shape(node) != Some(Shape::Labels) {
                targets.push(self.label(node)?);
                continue;
            }
            let labels: rustc_hash::FxHashMap<_, _> = (self.declaration.body.unwrap_or_default().indices())
                .filter_map(|index| {
                    if let Statement::Label(name) = tree.statements[index] {
                        Some((tree.text(name), index as u32))
                    } else {
                        None
                    }
                })
                .collect();
            let stem = tree.text(tree.operands[node + 1].at);
            for number in 0..self.immediate(node + 2)? {
                targets.push(labels.get(format!("{stem}{number}").as_str()).copied().map_or_else(invalid, Ok)?);
            }
        }
        Ok(targets)
    }

    /// `call (results), callee, (arguments), prototype`, of which only the callee must be there.
    pub(super) fn call(&mut self) -> Decoded {
        let is_list = |decoder: &Self, node| decoder.unit.shape(node) == Some(Shape::Parentheses);
        let position = usize::from(is_list(self, self.node(0)?));
        let target = self.node(position)?;
        let rest = self.operands[position + 1..].to_vec();
        let listed = |list: Option<usize>| list.into_iter().flat_map(|list| self.unit.parts(list)).collect::<Vec<_>>();
        let results = listed(self.operands[..position].first().copied());
        let arguments = listed(rest.first().copied().filter(|&node| is_list(self, node)));
        let prototype = match rest.last().and_then(|&last| self.labelled(last).ok()) {
            Some(Statement::Function(index)) => Some(&self.tree().functions[index as usize]),
            _ => None,
        };
        let callee = match self.unit.binding(target) {
            Binding::Function(index) => {
                let symbols = self.module.symbols();
                let number = symbols.function_number(self.unit_number, index)?;
                if number > symbols.device_functions { return invalid() } else { Callee::Direct(number) }
            }
            _ => {
                let tree = self.tree();
                let passings = |list: Run<Variable>| tree[list].iter().map(|each| passing(tree, each)).collect();
                let prototype = prototype.map(|each| [each.results, each.parameters].map(passings));
                Callee::Indirect(self.value(target, 64)?, prototype)
            }
        };
        let parameters = match self.unit.binding(target) {
            Binding::Function(index) => Some(&self.tree().functions[index as usize]),
            _ => prototype,
        };
        let parameters = parameters.map_or(&[][..], |function| &self.tree()[function.parameters]);
        let bits = |index: usize| parameters.get(index).and_then(|each| each.ty).map_or(64, |ty| ty.bits().into());
        let passed = arguments.iter().enumerate().map(|(index, &node)| self.passed(node, bits(index), Role::Read));
        let passed = passed.collect::<Decoded<Vec<_>>>()?;
        let slots = passed.concat();
        let returned = results.iter().map(|&node| self.passed(node, 64, Role::Write)).collect::<Decoded<Vec<_>>>()?;
        let written = returned.concat();
        let uses = if let Callee::Indirect(address, _) = callee { address } else { Value::ZERO };
        self.control(&[uses], Control::Call(Call { callee, arguments: passed, results: returned }));
        self.passes(slots.into_iter().map(Value::narrow));
        self.gives(written.into_iter().map(Value::narrow));
        let unit = self.unit;
        results
            .iter()
            .filter_map(|&node| unit.variable_of(node))
            .for_each(|(key, _)| self.spill(key, AccessKind::Store));
        Ok(())
    }

    /// The rows of an argument or a result.
    fn passed(&mut self, node: usize, bits: u32, role: Role) -> Decoded<Vec<Slot>> {
        if let Some((key, _)) = self.unit.variable_of(node).filter(|(_, variable)| variable.space == Space::Param) {
            if role == Role::Read {
                self.spill(key, AccessKind::Load);
            }
            return Ok(self.rows(key));
        }
        if let Some(elements) = self.register(node, role) {
            return Ok(elements.concat());
        }
        Ok(self.elements(node, bits, role)?.iter().flat_map(|value| [value.low, value.high]).collect())
    }

    pub(super) fn barrier(&mut self) -> Decoded {
        let kind = self.mnemonic.one_of(&[Modifier::Sync, Modifier::Arrive, Modifier::Red, Modifier::Wait]);
        match (self.mnemonic.one_of(&[Modifier::Warp, Modifier::Cluster, Modifier::Cta]), kind) {
            (Some(Modifier::Warp), _) => return self.warp_barrier(),
            (Some(Modifier::Cluster), Some(Modifier::Wait)) => {
                self.order();
                self.control(&[], Control::ClusterWait);
            }
            (Some(Modifier::Cluster), _) => {
                let releases = self.order().is_none_or(|order| order.releases);
                self.effect(&[], &[], move |executor, mask| {
                    executor.arrive_at_cluster(mask, releases);
                    Ok(())
                });
            }
            (_, Some(Modifier::Red)) => {
                let result: fn(u32, u32) -> u32 =
                    match self.mnemonic.one_of(&[Modifier::Popc, Modifier::And, Modifier::Or]) {
                        Some(Modifier::Popc) => |holding, _| holding,
                        Some(Modifier::And) => |holding, all| (holding == all).into(),
                        _ => |holding, _| (holding > 0).into(),
                    };
                let to = self.destination(0)?;
                let number = self.source(1, 32)?;
                let last = self.operands.len() - 1;
                let threads = (last > 2).then(|| self.source(2, 32)).transpose()?;
                let predicate = self.source(last, 1)?;
                let mode = BarrierMode::Reduce { predicate, to, result };
                self.control(&[number, predicate], Control::Barrier(Barrier { number, threads, mode }));
                self.passes(threads);
                self.gives([to]);
            }
            _ => {
                let number = self.source(0, 32)?;
                let threads = self.optional_source(1, 32)?;
                let mode = if kind == Some(Modifier::Arrive) { BarrierMode::Arrive } else { BarrierMode::Sync };
                self.control(&[number], Control::Barrier(Barrier { number, threads, mode }));
                self.passes(threads);
            }
        }
        Ok(())
    }
}
