//! `inline-assembly`: a constraint that NVPTX lacks or that is too narrow, or an operand that the call does not have.
//!
//! The instructions in the text are checked with the PTX around them.

use super::Linter;
use crate::diagnostic::{Diagnostic, Fact, Rule};
use crate::llvm::{Instruction, Opcode, TypeKind};
use crate::target::space;

/// Registers, constants, and the number of the output that an input shares.
const LETTERS: &str = "bchrlNqfdinsEFX0123456789";

pub(super) fn check(linter: &Linter<'_, '_>) {
    for call in linter.survey.with(&[Opcode::LLVMCall]) {
        let Some((text, constraints)) = call.called().as_assembly() else { continue };
        let operands: Vec<&str> =
            constraints.split(',').filter(|each| !each.is_empty() && !each.starts_with('~')).collect();
        for constraint in &operands {
            let code = constraint.trim_start_matches(['=', '&', '*', '%', '+']);
            if code.starts_with('{') || !code.contains(|letter| LETTERS.contains(letter)) {
                let help = match code.contains(['m', 'o']) {
                    // Only the text knows which state space it means, and LLVM passes a generic address whatever that is.
                    true => "pass the address with `l`, write `[$0]` in the text, and add `~{memory}`",
                    false => {
                        "use `b` for a predicate, `h`, `r`, `l` or `q` for 16 to 128 bits, `f` or `d` for floats, and `n` for a constant"
                    }
                };
                let finding = Diagnostic::error(
                    Rule::InlineAssembly,
                    format!("`{constraint}` is not a constraint of PTX assembly"),
                )
                .with_kind("unknown-constraint")
                .with_fact(Fact::Subject, constraint);
                linter.report(call, finding.with_help(help));
            }
        }
        check_widths(linter, call, &operands);
        let text = text.replace("$$", "");
        for after in
            text.split('$').skip(1).filter(|after| !after.starts_with("{:") && !after.starts_with(['(', '|', ')']))
        {
            let digits: String = after.trim_start_matches('{').chars().take_while(char::is_ascii_digit).collect();
            let (kind, message, help) = match digits.parse::<usize>() {
                Ok(number) if number < operands.len() => continue,
                Ok(number) => (
                    "missing-operand",
                    format!("the assembly names `${number}`, but has {} operands", operands.len()),
                    "operands count from `$0`, outputs first",
                ),
                Err(_) => (
                    "stray-dollar",
                    "the assembly has a `$` that names no operand".to_owned(),
                    "write `$$` for a dollar sign",
                ),
            };
            linter.error(Rule::InlineAssembly, kind, call, message, help);
        }
    }
}

/// LLVM silently cuts a value to the register that its constraint names.
fn check_widths<'m>(linter: &Linter<'_, 'm>, call: Instruction<'m>, constraints: &[&str]) {
    let mut results = call.ty().fields().chain(Some(call.ty()).filter(|ty| ty.kind() != TypeKind::Struct));
    let mut arguments = call.arguments().into_iter().map(|each| each.ty());
    for (number, constraint) in constraints.iter().enumerate() {
        let is_indirect = constraint.contains('*');
        let ty = if constraint.starts_with('=') && !is_indirect { results.next() } else { arguments.next() };
        let (code, room) = match constraint.trim_start_matches(['=', '&', '%']) {
            code @ "b" => (code, 1),
            code @ ("c" | "h") => (code, 16),
            code @ ("r" | "f") => (code, 32),
            code @ ("l" | "N" | "d") => (code, 64),
            code @ "q" => (code, 128),
            _ => continue,
        };
        let Some(ty) = ty.filter(|ty| ty.has_fixed_size()) else { continue };
        // The addresses of shared, constant and local memory fit into 32 bits.
        let is_small_address = ty.address_space().is_some_and(|space| space > space::GLOBAL);
        let bits =
            if is_small_address { 32 } else { ty.number_bits().map_or(8 * linter.layout.stored_size(ty), u64::from) };
        if bits > room {
            let message = format!("operand `${number}` is a `{ty}` of {bits} bits, and `{code}` holds only {room}");
            let help = "use `h`, `r`, `l` or `q` for 16 to 128 bits, or convert the value first";
            let finding = Diagnostic::warning(Rule::InlineAssembly, message)
                .with_kind("narrow-register")
                .with_fact(Fact::Subject, code)
                .with_fact(Fact::Type, ty);
            linter.report(call, finding.with_help(help));
        }
    }
}
