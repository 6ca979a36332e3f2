//! `zero-alignment` and `invalid-alignment`: `.align` takes a power of two.

use super::Checker;
use crate::diagnostic::Rule;
use crate::findings::quote;
use crate::keywords::Keyword;
use crate::target::limits;
use crate::tree::{Operand, OperandKind};

pub(super) fn check(checker: &mut Checker<'_, '_>) {
    let module = checker.module;
    // The names of one declaration share its `.align`.
    for declaration in module.variables.chunk_by(|first, second| first.type_at == second.type_at) {
        let variable = &declaration[0];
        for directive in module[variable.attributes].iter().chain(&module[variable.pointer]) {
            let (Keyword::Align, [Operand { kind: OperandKind::Constant(value), .. }]) =
                (directive.keyword, &module[directive.operands])
            else {
                continue;
            };
            let (rule, fault, help) = match value.integer() {
                Some(0) => (
                    Rule::ZeroAlignment,
                    "and an alignment cannot be zero",
                    "write the alignment of its type, a power of two; in LLVM IR, give the value an explicit `align`"
                        .to_owned(),
                ),
                Some(bytes) if bytes > limits::ALIGNMENT => {
                    (Rule::InvalidAlignment, "which does not fit in 32 bits", "write a smaller power of two".to_owned())
                }
                Some(bytes) if !bytes.is_power_of_two() => {
                    let help = format!("write `.align {}`", bytes.next_power_of_two());
                    (Rule::InvalidAlignment, "which is not a power of two", help)
                }
                _ => continue,
            };
            let name = quote(module.text(variable.name));
            let written = quote(module.text(directive.at));
            checker.findings.error(rule, directive.at, format!("{name} is declared with {written}, {fault}"), help);
        }
    }
}
