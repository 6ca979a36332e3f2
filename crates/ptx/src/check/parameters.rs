//! `invalid-parameter-use`: a `.param` is an input, a result or an argument of a call, and allows only those uses.

use rustc_hash::FxHashSet;

use super::Checker;
use super::calls::{Call, has_opcode};
use crate::diagnostic::Rule;
use crate::keywords::Space;
use crate::resolve::Binding;
use crate::tree::{Function, Instruction, Statement};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Input,
    Result,
    /// Declared in the body, for a call.
    Outgoing,
}

pub(super) fn check(checker: &mut Checker<'_, '_>) {
    let module = checker.module;
    let mut returned = FxHashSet::default();
    for function in &module.functions {
        for statement in function.body.map_or(&[][..], |body| &module[body]) {
            let Statement::Instruction(instruction) = statement else { continue };
            for index in instruction.operands.indices() {
                if let Binding::Variable(variable) = checker.names.bindings[index]
                    && module.variables[variable as usize].space == Space::Param
                    && let Some((problem, help)) =
                        misuse(checker, function, instruction, index, variable, &mut returned)
                {
                    let at = module.operands[index].at;
                    checker.findings.error(
                        Rule::InvalidParameterUse,
                        at,
                        format!("{} {problem}", checker.name(at)),
                        help,
                    );
                }
            }
        }
    }
}

/// The message and the help, if the instruction's operand may not name this variable. `returned` has the variables that
/// a call has written so far.
fn misuse(
    checker: &Checker<'_, '_>,
    function: &Function,
    instruction: &Instruction,
    operand: usize,
    variable: u32,
    returned: &mut FxHashSet<u32>,
) -> Option<(&'static str, &'static str)> {
    let module = checker.module;
    let is = |opcode| has_opcode(module, instruction, opcode);
    let role = match variable as usize {
        own if function.parameters.indices().contains(&own) => Role::Input,
        own if function.results.indices().contains(&own) => Role::Result,
        _ => Role::Outgoing,
    };
    Some(match role {
        Role::Outgoing if is("call") => {
            if Call::of(module, instruction).is_none_or(|call| call.results.indices().contains(&operand)) {
                returned.insert(variable);
            }
            return None;
        }
        _ if is("call") => {
            ("belongs to this function, and cannot be handed to another", "copy it to a `.param` of the call's own")
        }
        Role::Input if is("st") => ("is an input, and cannot be written", "copy it to `.local` memory first"),
        Role::Result if is("ld") => ("is a result, and cannot be read", "keep the value in a register"),
        Role::Outgoing if is("mov") || is("cvta") => {
            ("belongs to a call, and has no address", "use `ld.param` and `st.param` on it")
        }
        Role::Outgoing if !instruction.guard.is_empty() => {
            ("belongs to a call, and its access cannot have a guard", "branch around the whole call")
        }
        Role::Outgoing if is("ld") && !returned.contains(&variable) && !module.is_partial => {
            ("is read, but no call has returned a value in it", "read it after the call that has it as its result")
        }
        _ => return None,
    })
}
