//! The limit on nesting. LLVM recurses on brackets, and in places takes quadratic time on them.

use super::lexer::{Kind, tokens};
use crate::diagnostic::{Diagnostic, FileId, Rule, Span};

/// Frontends stay below a hundred.
const DEEPEST: usize = 2000;

pub(crate) fn check_nesting(text: &[u8], file: FileId) -> Result<(), Box<Diagnostic>> {
    // Counting brackets without telling strings and comments apart is far faster, and nearly always settles it.
    let mut depth = 0_usize;
    let mut roughly = 0;
    for run in text.chunks(32) {
        let count = |brackets: [u8; 4]| {
            let is_one = |&byte: &u8| brackets.iter().fold(0, |found, &each| found | u8::from(each == byte));
            usize::from(run.iter().map(is_one).sum::<u8>())
        };
        depth += count(*b"([{<");
        roughly = depth.max(roughly);
        depth = depth.saturating_sub(count(*b")]}>"));
    }
    if roughly < DEEPEST / 20 {
        return Ok(());
    }
    depth = 0;
    for token in tokens(text) {
        match token.kind {
            Kind::Punctuation(b'(' | b'[' | b'{' | b'<') => depth += 1,
            Kind::Punctuation(b')' | b']' | b'}' | b'>') => depth = depth.saturating_sub(1),
            _ => continue,
        }
        if depth > DEEPEST {
            let finding = Diagnostic::error(Rule::NestingLimit, format!("brackets nest more than {DEEPEST} deep"));
            let help = "flatten the type or the constant, for instance into an array of bytes";
            return Err(finding.at(Span::new(file, token.range())).with_help(help).into());
        }
    }
    Ok(())
}
