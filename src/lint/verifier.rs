//! `invalid-ir` and `invalid-debug-info`: what LLVM's verifier says, with places.

use crate::diagnostic::{Diagnostic, Fact, Rule};
use crate::dialect::lexer::{Kind, tokens};
use crate::ir::Origins;
use crate::llvm::Module;

/// The verifier quotes whole metadata graphs.
const MOST_QUOTED_LINES: usize = 6;

/// One error for each function that breaks the rules of IR, or one for the module.
pub(crate) fn errors(module: &Module, messages: &str, origins: &Origins<'_>) -> Vec<Diagnostic> {
    let help = "fix the frontend that wrote this; the rules are in LLVM's Language Reference";
    let mut found: Vec<_> = module
        .functions()
        .filter(|function| !function.is_declaration())
        .filter_map(|function| {
            let (messages, quoted) = function.verify().err()?;
            let finding = describe(Diagnostic::error(Rule::InvalidIr, ""), &messages).with_help(help);
            let finding = if quoted.is_some() { finding } else { finding.in_function(&function.name()) };
            Some(origins.locate(finding, quoted.map_or(function.into(), |instruction| *instruction)))
        })
        .collect();
    if found.is_empty() {
        let named = tokens(messages.as_bytes()).filter(|token| token.kind == Kind::Global);
        let span = named.into_iter().find_map(|token| origins.symbol_named(&token.value()));
        let finding = describe(Diagnostic::error(Rule::InvalidIr, ""), messages).at(span).with_help(help);
        found.push(origins.name_inputs(finding));
    }
    found
}

/// The warning for debug information that was dropped. `messages` is empty if its format was at fault.
pub(crate) fn dropped_debug_info(input: &str, messages: &str) -> Diagnostic {
    let finding = Diagnostic::warning(Rule::InvalidDebugInfo, format!("the debug information of {input} was dropped"));
    match messages {
        "" => finding
            .with_note("the module does not say that it is in the format of version 3")
            .with_help(r#"add `!{i32 2, !"Debug Info Version", i32 3}` to `!llvm.module.flags`"#),
        _ => finding.with_note(quote(messages)).with_help("fix the frontend, or have it write no debug information"),
    }
}

/// Takes the first line as the message, and the rest as a note.
fn describe(mut finding: Diagnostic, messages: &str) -> Diagnostic {
    let (first, rest) = messages.split_once('\n').unwrap_or((messages, ""));
    finding.message = crate::diagnostic::text::as_message(first);
    finding.facts.insert(Fact::ToolMessage, finding.message.clone());
    if rest.is_empty() { finding } else { finding.with_note(format!("the verifier goes on:\n{}", quote(rest))) }
}

fn quote(text: &str) -> String {
    text.lines().take(MOST_QUOTED_LINES).map(str::trim).collect::<Vec<_>>().join("\n")
}
