//! The flags that builds pass to llc. They only set an attribute or a property of the target.

/// The options of llc that [`Options::llvm_arguments`](crate::Options::llvm_arguments) takes without giving up parallel
/// code generation and the cache. Each comes without its dash, and with whether it needs a value.
pub const LLC_FLAGS: [(&str, bool); 32] = [
    ("addrsig", false),
    ("asm-verbose", false),
    ("code-model", true),
    ("data-sections", false),
    ("debugger-tune", true),
    ("denormal-fp-math", true),
    ("denormal-fp-math-f32", true),
    ("disable-tail-calls", false),
    ("dwarf-version", true),
    ("emulated-tls", false),
    ("enable-no-infs-fp-math", false),
    ("enable-no-nans-fp-math", false),
    ("enable-no-signed-zeros-fp-math", false),
    ("enable-no-trapping-fp-math", false),
    ("enable-sign-dependent-rounding-fp-math", false),
    ("exception-model", true),
    ("float-abi", true),
    ("fp-contract", true),
    ("frame-pointer", true),
    ("function-sections", false),
    ("no-integrated-as", false),
    ("nvptx-approx-log2f32", false),
    ("nvptx-fma-level", true),
    ("nvptx-mad-wide-opt", false),
    ("nvptx-prec-divf32", true),
    ("nvptx-prec-sqrtf32", false),
    ("nvptx-sched4reg", false),
    ("nvptx-short-ptr", false),
    ("relocation-model", true),
    ("strict-dwarf", false),
    ("thread-model", true),
    ("unique-section-names", false),
];

pub(super) fn is_plain(argument: &str) -> bool {
    let name = argument.trim_start_matches('-').split('=').next();
    LLC_FLAGS.iter().any(|&(known, _)| Some(known) == name)
}
