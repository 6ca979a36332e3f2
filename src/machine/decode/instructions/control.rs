//! Branches, calls and barriers.

use crate::diagnostic::Rule;
use crate::machine::decode::function::layout;
use crate::machine::decode::operand::{Role, parts, variable_of};
use crate::machine::decode::{Decoded, Decoder, odd};
use crate::machine::exec::{AccessKind, Barrier, BarrierMode, Call, Callee, Control, Parameter};
use crate::machine::registers::{Slot, Value};
use crate::ptx::tree::{Run, Shape, Statement, Variable};
use crate::ptx::{Binding, Space};

impl Decoder<'_, '_> {
    pub(super) fn jump(&mut self) -> Decoded {
        match self.mnemonic.opcode {
            "bra" => self.control(&[], Control::Branch(self.label(self.node(0)?)?)),
            "brx" => {
                self.mnemonic.has(".idx");
                let (index, targets) = (self.source(0, 32)?, self.branch_targets(self.node(1)?)?);
                self.control(&[index], Control::Switch { index, targets });
            }
            "ret" => self.leave(),
            "exit" => self.control(&[], Control::Exit),
            "nanosleep" => {
                let time = self.source(0, 32)?;
                self.effect(&[], &[], move |executor, mask| {
                    executor.cluster.ticks += executor.get(time, crate::machine::registers::first_lane(mask));
                    Ok(())
                });
            }
            opcode => {
                let help = "a frontend puts this where a check has failed, and LLVM where the code is `unreachable`";
                self.fail(Rule::Trap, format!("executes `{opcode}`"), help);
            }
        }
        Ok(())
    }

    /// The statement of a label.
    fn label(&self, node: usize) -> Decoded<u32> {
        if let Binding::Label(statement) = self.unit.bindings[node] { Ok(statement) } else { odd() }
    }

    /// The statement after a label, which is what the label names.
    fn labelled(&self, node: usize) -> Decoded<Statement> {
        self.module().statements.get(self.label(node)? as usize + 1).copied().map_or_else(odd, Ok)
    }

    fn branch_targets(&self, list: usize) -> Decoded<Vec<u32>> {
        let (module, Statement::Directive(index)) = (self.module(), self.labelled(list)?) else { return odd() };
        let mut targets = Vec::new();
        for (node, ..) in module.outermost(module.directives[index as usize].operands) {
            if self.shape(node) != Some(Shape::Labels) {
                targets.push(self.label(node)?);
                continue;
            }
            let labels: rustc_hash::FxHashMap<_, _> = (self.declaration().body.unwrap_or_default().indices())
                .filter_map(|index| {
                    if let Statement::Label(name) = module.statements[index] {
                        Some((module.text(name), index as u32))
                    } else {
                        None
                    }
                })
                .collect();
            let stem = module.text(module.operands[node + 1].at);
            for number in 0..self.immediate(node + 2)? {
                targets.push(labels.get(format!("{stem}{number}").as_str()).copied().map_or_else(odd, Ok)?);
            }
        }
        Ok(targets)
    }

    /// `call (results), callee, (arguments), prototype`, of which only the callee must be there.
    pub(super) fn call(&mut self) -> Decoded {
        let is_list = |decoder: &Self, node| decoder.shape(node) == Some(Shape::Parentheses);
        let position = usize::from(is_list(self, self.node(0)?));
        let (target, rest) = (self.node(position)?, self.operands[position + 1..].to_vec());
        let listed =
            |list: Option<usize>| list.into_iter().flat_map(|list| parts(self.module(), list)).collect::<Vec<_>>();
        let results = listed(self.operands[..position].first().copied());
        let arguments = listed(rest.first().copied().filter(|&node| is_list(self, node)));
        let prototype = match rest.last().and_then(|&last| self.labelled(last).ok()) {
            Some(Statement::Function(index)) => Some(&self.module().functions[index as usize]),
            _ => None,
        };
        let callee = match self.unit.bindings[target] {
            Binding::Function(index) => Callee::Direct(self.symbols.function_number((self.unit_number, index))),
            _ => {
                let module = self.module();
                let layouts = |list: Run<Variable>| {
                    module[list]
                        .iter()
                        .map(|each| Parameter { slots: Vec::new(), layout: layout(module, each) })
                        .collect()
                };
                Callee::Indirect(
                    self.value(target, 64)?,
                    prototype.map(|each| [each.results, each.parameters].map(layouts)),
                )
            }
        };
        let parameters = match self.unit.bindings[target] {
            Binding::Function(index) => Some(&self.module().functions[index as usize]),
            _ => prototype,
        };
        let parameters = parameters.map_or(&[][..], |function| &self.module()[function.parameters]);
        let bits = |index: usize| parameters.get(index).and_then(|each| each.ty).map_or(64, |ty| ty.bits().into());
        let passed = arguments.iter().enumerate().map(|(index, &node)| self.passed(node, bits(index), Role::Read));
        let passed = passed.collect::<Decoded<_>>()?;
        let returned = results.iter().map(|&node| self.passed(node, 64, Role::Write)).collect::<Decoded<_>>()?;
        let uses = if let Callee::Indirect(address, _) = callee { address } else { Value::ZERO };
        self.control(
            &[uses],
            Control::Call(Call { caller: self.function, callee, arguments: passed, results: returned }),
        );
        let unit = self.unit;
        results
            .iter()
            .filter_map(|&node| variable_of(unit, node))
            .for_each(|(key, _)| self.spill(key, AccessKind::Store));
        Ok(())
    }

    /// The rows of an argument or a result.
    fn passed(&mut self, node: usize, bits: u32, role: Role) -> Decoded<Vec<Slot>> {
        if let Some((key, _)) = variable_of(self.unit, node).filter(|(_, variable)| variable.space == Space::Param) {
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
        let kind = self.mnemonic.one_of(&[".sync", ".arrive", ".red", ".wait"]);
        match (self.mnemonic.one_of(&[".warp", ".cluster", ".cta"]), kind) {
            (Some(".warp"), _) => return self.warp_barrier(),
            (Some(".cluster"), Some(".wait")) => {
                self.order();
                self.control(&[], Control::ClusterWait);
            }
            (Some(".cluster"), _) => {
                let releases = self.order().is_none_or(|order| order.releases);
                self.effect(&[], &[], move |executor, mask| {
                    executor.arrive_at_cluster(mask, releases);
                    Ok(())
                });
            }
            (_, Some(".red")) => {
                let result: fn(u32, u32) -> u32 = match self.mnemonic.one_of(&[".popc", ".and", ".or"]) {
                    Some(".popc") => |holding, _| holding,
                    Some(".and") => |holding, all| (holding == all).into(),
                    _ => |holding, _| (holding > 0).into(),
                };
                let (to, number, last) = (self.destination(0)?, self.source(1, 32)?, self.operands.len() - 1);
                let (threads, predicate) = ((last > 2).then(|| self.source(2, 32)).transpose()?, self.source(last, 1)?);
                let mode = BarrierMode::Reduce { predicate, to, result };
                self.control(&[number, predicate], Control::Barrier(Barrier { number, threads, mode }));
            }
            _ => {
                let (number, threads) = (self.source(0, 32)?, self.optional_source(1, 32)?);
                let mode = if kind == Some(".arrive") { BarrierMode::Arrive } else { BarrierMode::Sync };
                self.control(&[number], Control::Barrier(Barrier { number, threads, mode }));
            }
        }
        Ok(())
    }
}
