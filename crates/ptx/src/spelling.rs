//! How the name of a symbol in IR is spelt in PTX.

use super::check::identifiers::is_reserved;

/// What the backend declares inside functions, each with a number after it.
const NUMBERED: [&str; 5] = ["param", "retval", "func_retval", "prototype_", "__local_depot"];

pub fn is_fit(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$')
}

pub fn is_taken(name: &str) -> bool {
    let stem = name.trim_end_matches(|each: char| each.is_ascii_digit());
    (stem != name && NUMBERED.contains(&stem))
        || name.starts_with("$L__")
        || matches!(name, "_" | "$" | "temp_param_reg")
        || is_reserved(name)
}

/// The name in PTX. It depends on nothing else, so that separately compiled modules agree.
pub fn spelling(name: &[u8]) -> String {
    // LLVM's mark for a name that is not to be mangled.
    let name = name.strip_prefix(b"\x01").unwrap_or(name);
    let spell = |&byte: &u8| match byte {
        _ if is_fit(byte) => char::from(byte).to_string(),
        b'.' => "_$_".to_owned(),
        _ => format!("${byte:02x}"),
    };
    let spelt: String = name.iter().map(spell).collect();
    if spelt.starts_with(|first: char| first.is_ascii_digit()) || is_taken(&spelt) {
        format!("_${spelt}")
    } else {
        spelt
    }
}
