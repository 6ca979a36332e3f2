//! Every rewrite, in the order in which they run.

use super::*;

/// A round runs those that name it. Each may make work for those after it.
pub(super) const REWRITES: &[Rewrite] = &[
    linkage::REWRITE,
    alias::REWRITE,
    kernel_call::REWRITE,
    launch_bounds::REWRITE,
    stack_protector::REWRITE,
    denormal::LIBRARY_OPERANDS,
    library_call::REWRITE,
    shared_zero::REWRITE,
    convergent::REWRITE,
    by_value_space::REWRITE,
    intrinsic::CONSTRAINED,
    variadic::REWRITE,
    alloca::LOCAL_SPACE,
    select::CASTS,
    alloca::IN_LOOPS,
    kernel_by_value::REWRITE,
    own_memory::READ_MODIFY_WRITE,
    atomic_add::REWRITE,
    denormal::MODES,
    shared_table::REWRITE,
    by_value::ALIGNMENT,
    signature::REWRITE,
    aggregate::REWRITE,
    own_memory::MISALIGNED,
    atomic::REWRITE,
    remainder::REWRITE,
    math::REWRITE,
    conversion::REWRITE,
    wide_conversion::REWRITE,
    intrinsic::MISSING_TYPES,
    vector::OPERATIONS,
    masked::CONSTANT_MASKS,
    vector::UNEVEN_CASTS,
    masked::ODD_LANES,
    copy::NARROW_LENGTHS,
    odd_width::REWRITE,
    alignment::REWRITE,
    initialiser::REWRITE,
    by_value::PADDING,
    by_value::STRONG_LOADS,
    debug_names::REWRITE,
    name::REWRITE,
    cycle::REWRITE,
    opencl::REWRITE,
    inference::REWRITE,
    index::CONSTANTS,
    index::NEIGHBOURS,
    load_order::ACQUIRE,
    vector::STORED_BITS,
    vector::ODD_LANES,
    copy::LOOPS,
    load_order::INVARIANCE,
    atomic::SYSTEM_SCOPE,
    shift::REWRITE,
    select::COMPARISONS,
    sign::REWRITE,
];

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::{REWRITES, STRAIGHT_LINE_PASSES, UNSELECTABLE};

    /// `tests/values.rs` checks that each module fails without the rewrites that it names.
    #[test]
    fn each_rewrite_has_a_name_of_its_own_and_a_module_that_needs_it() {
        let names: BTreeSet<_> =
            REWRITES.iter().map(|rewrite| rewrite.name).chain([UNSELECTABLE, STRAIGHT_LINE_PASSES]).collect();
        assert_eq!(names.len(), REWRITES.len() + 2);

        let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/values")).expect("the folder exists");
        let modules: Vec<_> =
            files.flatten().map(|file| std::fs::read_to_string(file.path()).expect("a module is text")).collect();
        let lines = modules.iter().flat_map(|text| text.lines()).filter_map(|line| line.strip_prefix("; needs:"));
        assert_eq!(lines.flat_map(|line| line.trim().split([' ', ','])).collect::<BTreeSet<_>>(), names);
    }
}
