//! The address spaces of NVPTX in LLVM IR.

pub const GENERIC: u32 = 0;
pub const GLOBAL: u32 = 1;
pub const SHARED: u32 = 3;
pub const CONSTANT: u32 = 4;
pub const LOCAL: u32 = 5;
pub const CLUSTER: u32 = 7;
pub const PARAMETER: u32 = 101;

/// `None` for a space to which no pointer can be cast.
pub fn name(space: u32) -> Option<&'static str> {
    Some(match space {
        GENERIC => "generic",
        GLOBAL => "global",
        SHARED => "shared",
        CONSTANT => "constant",
        LOCAL => "local",
        CLUSTER => "cluster-shared",
        PARAMETER => "parameter",
        _ => return None,
    })
}
