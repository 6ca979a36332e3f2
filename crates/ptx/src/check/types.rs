//! `invalid-type`: a type that PTX lacks, in a declaration or on an instruction.

use super::Checker;
use crate::diagnostic::{Diagnostic, Rule};
use crate::findings::quote;
use crate::isa::data_type::DataType;
use crate::keywords::Type;
use crate::requirement::{Requirement, since};
use crate::tree::stem;

const B128: Requirement = since(83, 70);

pub(super) fn check(checker: &mut Checker<'_, '_>) {
    let module = checker.module;
    for declaration in module.variables.chunk_by(|first, second| first.type_at == second.type_at) {
        let variable = &declaration[0];
        let at = variable.type_at;
        match variable.ty {
            Some(Type::B128) => checker.require(B128, at, || "`.b128`".to_owned()),
            Some(Type::F16x2) => checker.require(since(42, 53), at, || "`.f16x2`".to_owned()),
            Some(_) => {}
            None => {
                let message = format!("{} is not a type that a PTX variable can have", quote(module.text(at)));
                checker.findings.error(Rule::InvalidType, at, message, replacement_help(module.text(at)));
            }
        }
        if let Some((_, at)) = variable.vector.filter(|&(lanes, _)| !matches!(lanes, 2 | 4)) {
            let message = format!("{} is not a vector that a PTX variable can be", quote(module.text(at)));
            checker.findings.error(Rule::InvalidType, at, message, "use `.v2`, `.v4` or an array");
        }
    }
}

/// The finding for a modifier that is spelt like a type, and is none.
pub(super) fn missing_from_ptx(word: &str) -> Option<Diagnostic> {
    let looks_like_type = matches!(stem(word), ".b" | ".s" | ".u" | ".i" | ".f") && word.len() > 2;
    (looks_like_type && DataType::of(word).is_none()).then(|| {
        Diagnostic::error(Rule::InvalidType, format!("{} is not a PTX type", quote(word)))
            .with_help(replacement_help(word))
    })
}

fn replacement_help(word: &str) -> String {
    let bits = &word[stem(word).len()..];
    match (stem(word), bits) {
        (".i" | ".s" | ".u" | ".f", "128") => {
            let version = B128.version;
            let gpu = B128.gpu;
            format!("use two 64-bit halves or `.align 16 .b8 name[16]`; `.b128` exists from PTX {version} on sm_{gpu}")
        }
        (".i", "8" | "16" | "32" | "64") => format!("write `.s{bits}`, `.u{bits}` or `.b{bits}`"),
        (".i" | ".s" | ".u" | ".b", "1") => "use `.pred` in a register, and `.u8` in memory".to_owned(),
        (".bf", "16") => "declare it as `.b16`".to_owned(),
        (".bf16x", "2") | (".tf", "32") => "declare it as `.b32`".to_owned(),
        _ => {
            "use `.b`, `.s` or `.u` with 8, 16, 32 or 64 bits, `.f` with 16, 32 or 64, or an array of `.b8`".to_owned()
        }
    }
}
