//! `invalid-kernel`: a signature or launch bound that no launch can satisfy.

use super::Linter;
use crate::diagnostic::text::symbol;
use crate::diagnostic::{Diagnostic, Fact, Rule};
use crate::llvm::{Function, TypeKind};
use crate::target::limits;

/// Each attribute, with how many numbers it may hold.
const BOUNDS: [(&str, usize); 6] = [
    ("nvvm.maxntid", 3),
    ("nvvm.reqntid", 3),
    ("nvvm.cluster_dim", 3),
    ("nvvm.maxclusterrank", 1),
    ("nvvm.minctasm", 1),
    ("nvvm.maxnreg", 1),
];

/// An upper bound, and the exact size that it bounds.
pub(crate) const PAIRS: [(&str, &str); 2] =
    [("nvvm.maxntid", "nvvm.reqntid"), ("nvvm.maxclusterrank", "nvvm.cluster_dim")];

const FIRST_GPU_WITH_CLUSTERS: u16 = 90;

/// As LLVM reads them, which allows spaces and other bases.
fn numbers(text: &str) -> Option<Vec<u64>> {
    let number = |word: &str| match word.trim().strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None => word.trim().parse().ok(),
    };
    text.split(',').map(|word| number(word).map(u64::from)).collect()
}

/// The numbers of a launch bound, filled up with ones.
pub(crate) fn sizes(kernel: Function<'_>, key: &str) -> Option<[u32; 3]> {
    let numbers = numbers(&kernel.string_attribute(key)?)?;
    Some([0, 1, 2].map(|axis| numbers.get(axis).map_or(1, |&number| number as u32)))
}

/// The product of the numbers of a launch bound.
pub(crate) fn total(kernel: Function<'_>, key: &str) -> Option<u64> {
    Some(numbers(&kernel.string_attribute(key)?)?.into_iter().fold(1, u64::saturating_mul))
}

pub(super) fn check(linter: &Linter<'_, '_>) {
    for kernel in linter.module.functions().filter(|each| each.is_kernel()) {
        let name = || symbol(&kernel.name());
        let error = |kind, attribute: Option<&str>, problem: String, help: &str| {
            let mut finding = Diagnostic::error(Rule::InvalidKernel, format!("the kernel {} {problem}", name()));
            finding.facts.extend(attribute.map(|attribute| (Fact::Subject, attribute.to_owned())));
            linter.report(kernel, finding.with_kind(kind).with_help(help));
        };
        let (result, _, is_variadic) = kernel.value_type().signature();
        if result.kind() != TypeKind::Void {
            error(
                "returns-value",
                None,
                format!("returns `{result}`"),
                "return `void`, and store the result through a pointer parameter",
            );
        }
        if is_variadic {
            error("variadic", None, "is variadic".to_owned(), "pass a pointer to the further arguments");
        }
        parameters(linter, kernel);
        for (key, most) in BOUNDS {
            let Some(text) = kernel.string_attribute(key) else { continue };
            // A cluster of no size is one whose size the launch gives.
            let least = u64::from(!key.contains("cluster"));
            if !numbers(&text).is_some_and(|numbers| numbers.len() <= most && numbers.iter().all(|&each| each >= least))
            {
                let help = if most == 1 {
                    "write one positive number"
                } else {
                    "write one to three positive numbers, as in \"16,8\""
                };
                error("malformed-bound", Some(key), format!("has `\"{key}\"=\"{}\"`", text.escape_debug()), help);
            }
        }
        for (bound, exact) in PAIRS {
            if let Some((most, size)) =
                total(kernel, bound).zip(total(kernel, exact)).filter(|&(most, size)| size > most && most > 0)
            {
                error(
                    "above-bound",
                    Some(exact),
                    format!("has `{exact}` of {size} in all, above its `{bound}` of {most}"),
                    "raise the bound, or remove it",
                );
            }
        }
        let most = limits::BLOCK_THREADS;
        for key in ["nvvm.reqntid", "nvvm.maxntid"] {
            if let Some(threads) = total(kernel, key).filter(|&threads| threads > most) {
                let message = format!(
                    "`{key}` of the kernel {} is {threads} in all, and no GPU has more than {most} threads in a block",
                    name()
                );
                let finding = Diagnostic::warning(Rule::InvalidKernel, message)
                    .with_kind("too-many-threads")
                    .with_fact(Fact::Subject, key);
                linter.report(kernel, finding.with_help("lower it, and launch more blocks"));
            }
        }
        let cluster =
            ["nvvm.cluster_dim", "nvvm.maxclusterrank"].into_iter().find(|key| kernel.string_attribute(key).is_some());
        if let Some(key) = cluster.filter(|_| linter.gpu.number() < FIRST_GPU_WITH_CLUSTERS) {
            let message = format!("`{key}` of the kernel {} is dropped, since {} has no clusters", name(), linter.gpu);
            let help = format!("compile with `--arch sm_{FIRST_GPU_WITH_CLUSTERS}`, or remove the attribute");
            let finding = Diagnostic::warning(Rule::InvalidKernel, message)
                .with_kind("no-clusters")
                .with_fact(Fact::Subject, key);
            linter.report(kernel, finding.with_help(help));
        }
    }
}

/// What no version allows is refused here, as the backend can take minutes over it.
fn parameters<'m>(linter: &Linter<'_, 'm>, kernel: Function<'m>) {
    let types =
        kernel.parameters().enumerate().map(|(index, each)| kernel.attributes().byval_type(index).unwrap_or(each.ty()));
    let sizes: Vec<u64> = types.map(|ty| if ty.has_fixed_size() { linter.layout.size(ty) } else { 0 }).collect();
    let bytes = sizes.iter().copied().fold(0, u64::saturating_add);
    let most = limits::LARGE_PARAMETER_BYTES;
    if let Some((index, largest)) = sizes.iter().enumerate().max_by_key(|&(_, size)| size).filter(|_| bytes > most) {
        let message = format!(
            "the parameters of {} take {bytes} bytes, and no GPU allows more than {most}",
            symbol(&kernel.name())
        );
        let finding = Diagnostic::error(Rule::ParameterLimit, message)
            .with_note(format!("the largest: parameter {} ({largest} bytes)", index + 1))
            .with_help("put the large ones in global memory, and pass a pointer");
        linter.report(kernel, finding);
    }
}
