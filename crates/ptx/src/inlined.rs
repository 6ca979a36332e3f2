//! `inlined_at` in the `.loc` directives of generated PTX. `llvm/inlined.cpp` writes them with labels that are yet to be
//! defined.

use std::fmt::Write;

use memchr::memmem;
use rustc_hash::FxHashMap;

use crate::target::PtxVersion;

/// The version that introduced `inlined_at`. Under an older one it goes into a comment, which `ptxgen run` reads.
const FIRST_VERSION: PtxVersion = PtxVersion::new(7, 2);
pub(super) const COMMENT: &str = "// inlined_at ";

/// The name of the function follows, in hexadecimal.
const FUNCTION: &str = ", function_name $L__inlined_";
const CALL: &str = ", inlined_at ";

/// Gives each inlined function a short label, and its name in `.debug_str`.
pub fn name_inlined_functions(text: String, version: PtxVersion) -> String {
    let mut out = String::new();
    let mut done = 0;
    let mut names = Vec::new();
    let mut numbers = FxHashMap::default();
    for start in memmem::find_iter(text.as_bytes(), FUNCTION) {
        let rest = &text[start + FUNCTION.len()..];
        let digits = &rest[..rest.bytes().take_while(u8::is_ascii_hexdigit).count()];
        if !rest[digits.len()..].starts_with(CALL) {
            continue;
        }
        out += &text[done..start];
        done = start + FUNCTION.len() + digits.len() + CALL.len();
        if version < FIRST_VERSION {
            out.extend([" ", COMMENT]);
            continue;
        }
        let number = *numbers.entry(digits).or_insert_with(|| {
            names.push(hex::decode(digits).unwrap_or_default());
            names.len() - 1
        });
        let _ = write!(out, ", function_name $L__inlined{number}{CALL}");
    }
    if done == 0 {
        return text;
    }
    out += &text[done..];
    if !names.is_empty() {
        out += "\t.section\t.debug_str\n\t{\n";
        for (number, name) in names.iter().enumerate() {
            let bytes: String = name.iter().map(|byte| format!("{byte},")).collect();
            let _ = writeln!(out, "$L__inlined{number}:\n.b8 {bytes}0");
        }
        out += "\t}\n";
    }
    out
}
