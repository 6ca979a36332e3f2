//! One function: its parameters, its local variables, and then its statements in order.

use std::sync::Arc;

use super::frame::{FrameLayout, Key};
use super::mnemonic::Mnemonic;
use super::operand::variable_of;
use super::symbols::{Item, variable_name};
use super::{Decoded, Decoder, Unsupported};
use crate::diagnostic::{Rule, Span};
use crate::machine::exec::{Access, AccessKind, Action, Address, Control, Function, Guard, Parameter, Transfer};
use crate::machine::memory::Space;
use crate::machine::registers::Value;
use crate::ptx::tree::{self, FunctionKind, Instruction, Run, Shape, Statement};
use crate::ptx::{self, Module};

/// What a caller and its callee must agree on.
pub(super) fn layout(module: &Module<'_>, variable: &tree::Variable) -> (u64, Option<u64>) {
    let bytes = module.bytes(variable);
    if variable.dimensions.is_empty() {
        (bytes.next_multiple_of(4), None)
    } else {
        (bytes, Some(module.alignment(variable)))
    }
}

impl<'m> Decoder<'_, 'm> {
    /// The function that is being decoded.
    pub(super) fn declaration(&self) -> &'m tree::Function {
        &self.module().functions[self.symbols.functions[self.function as usize].1 as usize]
    }

    pub(super) fn function(&mut self, (unit, _): Item) {
        (self.unit, self.unit_number) = (&self.symbols.units[unit as usize], unit);
        (self.function, self.frame) = (self.image.program.functions.len() as u32, FrameLayout::default());
        let (module, declared, entry) = (self.module(), self.declaration(), self.pc());
        let (name, is_kernel) = (module.text(declared.name), declared.kind == FunctionKind::Entry);
        let [results, parameters] = [declared.results, declared.parameters].map(|list| {
            let parameter = |index: usize| Parameter {
                slots: self.rows((index as u32, 0)),
                layout: layout(module, &module.variables[index]),
            };
            list.indices().filter(|_| !is_kernel).map(parameter).collect::<Vec<_>>()
        });
        results.iter().for_each(|result| self.frame.note_read(result.slots.iter().copied()));
        (self.guard, self.place) = (None, None);
        match declared.body {
            // Another kernel is reached only for its address.
            _ if is_kernel && self.function != 0 => {}
            Some(body) => self.body(body),
            None => self.supplied_function(name, &parameters, &results),
        }
        self.leave();
        let (rows, unset) = (self.frame.size(), self.frame.unset());
        self.image.program.functions.push(Function {
            name: name.to_owned(),
            is_kernel,
            entry,
            rows,
            unset,
            parameters,
            results,
        });
    }

    fn body(&mut self, body: Run<Statement>) {
        let (module, entry) = (self.module(), self.pc());
        let whole = Some(Span::new(self.unit.file, self.declaration().name.range()));
        self.place = whole;
        self.allocate_locals(body);
        for index in body.indices() {
            match module.statements[index] {
                Statement::Label(_) => self.frame.start_block(index as u32, self.pc()),
                Statement::Instruction(instruction) => self.instruction(index as u32, instruction),
                _ => {}
            }
        }
        (self.guard, self.place) = (None, whole);
        // Branches have named their targets by statement.
        for op in &mut self.image.program.ops[entry as usize..] {
            let Action::Control(control) = &mut op.action else { continue };
            let targets = match &mut **control {
                Control::Branch(target) => std::slice::from_mut(target),
                Control::Switch { targets, .. } => targets,
                _ => continue,
            };
            targets.iter_mut().for_each(|target| *target = self.frame.labels[target]);
        }
    }

    /// Makes each local variable that is used, and a local copy of each parameter whose address is taken.
    fn allocate_locals(&mut self, body: Run<Statement>) {
        let (module, declared) = (self.module(), self.declaration());
        for statement in &module[body] {
            let Statement::Instruction(instruction) = statement else { continue };
            let mut words = module.words(instruction.mnemonic).map(|(word, _)| word);
            let names_parameters = words.next() == Some("call") || words.any(|word| word.starts_with(".param"));
            let is_direct = names_parameters && !module.text(instruction.mnemonic).starts_with("cvta");
            for node in instruction.operands.indices() {
                let Some((key, variable)) = variable_of(self.unit, node) else { continue };
                let is_in = |list: Run<tree::Variable>| list.indices().contains(&(key.0 as usize));
                let is_indexed = node > 0 && self.shape(node - 1) == Some(Shape::Element);
                let is_local = match variable.space {
                    // One at the top level is older than calls, and only a kernel can own it.
                    ptx::Space::Local => variable.name.start > declared.name.start || self.function == 0,
                    ptx::Space::Param => {
                        (!is_direct || is_indexed) && !(self.function == 0 && is_in(declared.parameters))
                    }
                    _ => false,
                };
                if is_local && !self.frame.locals.contains_key(&key) {
                    self.allocate_local(key, variable);
                    if is_in(declared.parameters) {
                        self.spill(key, AccessKind::Store);
                    }
                }
            }
        }
    }

    fn allocate_local(&mut self, key: Key, variable: &tree::Variable) {
        let (module, address) = (self.module(), self.frame.hidden());
        let name: Arc<str> = variable_name(module.text(variable.name)).into();
        let bytes = self.constant(self.parameter_bytes(module, variable));
        let alignment = self.symbols.addresses.alignment(module.alignment(variable));
        self.effect(&[], &[address], move |executor, mask| {
            executor.allocate_local((&name, bytes, alignment), address, mask)
        });
        self.frame.locals.insert(key, address);
    }

    /// Stores the rows of a parameter into its local copy, or loads them from it, if it has one.
    pub(super) fn spill(&mut self, key: Key, kind: AccessKind) {
        let Some(&base) = self.frame.locals.get(&key) else { return };
        let (module, rows) = (self.module(), self.rows(key));
        let variable = &module.variables[key.0 as usize];
        let bytes = self.parameter_bytes(module, variable).min(4 * rows.len() as u64);
        let step =
            [4, 2, 1].into_iter().find(|step| (bytes | module.alignment(variable)).is_multiple_of(*step)).unwrap_or(1);
        for offset in (0..bytes).step_by(step as usize) {
            let (access, address) = (Access::plain(Space::Local, kind, step as u32), Address { base, offset });
            let word = if kind == AccessKind::Store {
                self.read_rows(&rows, offset, step as u32)[0]
            } else {
                self.frame.temporary(32).low
            };
            self.transfer(Transfer { access, address, words: vec![word], is_seed: false });
            if kind == AccessKind::Load {
                self.write_rows(&rows, offset, step as u32, &[word]);
            }
        }
    }

    /// What `ret` does.
    pub(super) fn leave(&mut self) {
        let declared = self.declaration();
        declared.results.indices().for_each(|result| self.spill((result as u32, 0), AccessKind::Load));
        self.control(
            &[],
            if declared.kind == FunctionKind::Entry { Control::Exit } else { Control::Return(self.function) },
        );
    }

    fn instruction(&mut self, statement: u32, instruction: Instruction) {
        let module = self.module();
        let last =
            module.outermost(instruction.operands).last().map_or(instruction.mnemonic, |(_, operand, _)| operand.at);
        let place = Span::new(self.unit.file, instruction.mnemonic.start as usize..last.end as usize);
        (self.statement, self.place, self.guard) = (statement, Some(place), None);
        self.mnemonic = Mnemonic::new(module.words(instruction.mnemonic).map(|(word, _)| word));
        self.operands = module.outermost(instruction.operands).map(|(node, ..)| node).collect();
        let comes_back = !matches!(self.mnemonic.opcode, "bra" | "brx" | "call" | "ret" | "exit" | "trap");
        if !comes_back {
            self.trace(instruction);
        }
        let start = self.pc() as usize;
        if let Err(Unsupported(what)) = self.guarded(instruction) {
            let program = &mut self.image.program;
            program.ops.truncate(start);
            program.dataflow.truncate(start);
            self.image.places.truncate(start);
            self.unsupported(&what);
            #[cfg(test)]
            self.image.unsupported.push(place);
        }
        self.frame.end_instruction(self.guard.take().is_some());
        if comes_back {
            self.trace(instruction);
        }
    }

    pub(super) fn unsupported(&mut self, what: &str) {
        let help = "`ptxgen explain unsupported-instruction` lists what cannot be executed";
        self.fail(Rule::UnsupportedInstruction, format!("reaches {what}, which ptxgen cannot execute"), help);
    }

    fn guarded(&mut self, instruction: Instruction) -> Decoded {
        let Some((node, ..)) = self.module().outermost(instruction.guard).next() else { return self.translate() };
        let is_negated = self.shape(node) == Some(Shape::Not);
        let predicate = self.value(node + usize::from(is_negated), 1)?.low;
        self.guard = Some(Guard { predicate, is_negated });
        let start = self.pc() as usize;
        self.translate()?;
        // All operations of an instruction go by what its guard was before the first.
        if self.pc() as usize > start + 1 && self.frame.is_written_now(predicate) {
            let (saved, guard) = (self.frame.temporary(1), self.guard.take());
            self.compute1(saved, Value::narrow(predicate), |word: u32| word);
            self.guard = guard;
            let program = &mut self.image.program;
            program.ops[start..].rotate_right(1);
            program.dataflow[start..].rotate_right(1);
            program.ops[start + 1..]
                .iter_mut()
                .for_each(|op| op.guard = Some(Guard { predicate: saved.low, is_negated }));
        }
        Ok(())
    }
}
