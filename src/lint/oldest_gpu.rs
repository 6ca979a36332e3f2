//! `needs-newer-gpu`: the oldest GPU that has all the intrinsics and all the inline assembly of a module.
//!
//! The backend may still find that such code is dead. So the finding waits, and explains a compilation that has failed.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::Linter;
use crate::diagnostic::text::{list, symbol};
use crate::diagnostic::{Diagnostic, Fact, Rule};
use crate::llvm::{Instruction, Opcode};
use crate::ptx;
use crate::target::{Gpu, Suffix};

/// How the name of an intrinsic begins after `llvm.nvvm.`, what else it contains, and an instruction that the same GPUs
/// have. The first row that fits counts. A failure on any other intrinsic is explained by probes, which take far
/// longer.
#[rustfmt::skip]
const INTRINSICS: &[(&str, &str, &str)] = &[
    ("applypriority.", "", AMPERE),
    ("barrier.cluster.", "", CLUSTERS),
    ("bmsk.", "", VOLTA),
    ("clusterlaunchcontrol.", "multicast", NARROW_FLOATS),
    ("clusterlaunchcontrol.", "", BLACKWELL),
    ("cp.async.bulk.", "bytemask", BLACKWELL),
    ("cp.async.bulk.", "gather4", BLACKWELL),
    ("cp.async.bulk.", "im2col.w", BLACKWELL),
    ("cp.async.bulk.", "scatter4", BLACKWELL),
    ("cp.async.bulk.", "", CLUSTERS),
    ("cp.async.", "", "cp.async.commit_group"),
    ("discard.", "", AMPERE),
    ("elect.", "", "elect.sync"),
    ("ex2.approx.", "bf16", "ex2.approx.ftz.bf16"),
    ("ex2.approx.", "f16", "ex2.approx.f16"),
    ("fabs.", "bf16", AMPERE),
    ("fence.mbarrier_init.", "", CLUSTERS),
    ("fence.proxy.async", "", "fence.proxy.async"),
    ("fence.proxy.tensormap", "", CLUSTERS),
    ("fence.sc.cluster", "", CLUSTERS),
    ("fma.rn.", "bf16", AMPERE),
    ("fmax.", "f16", AMPERE),
    ("fmin.", "f16", AMPERE),
    ("getctarank", "", CLUSTERS),
    ("griddepcontrol.", "", "griddepcontrol.wait"),
    ("idp", "", "dp4a.u32.u32"),
    ("is_explicit_cluster", "", CLUSTERS),
    ("isspacep.shared.cluster", "", CLUSTERS),
    ("ldmatrix.", "m8n8", "ldmatrix.sync.aligned.m8n8.x1.b16"),
    ("ldmatrix.", "", "ldmatrix.sync.aligned.m16n16.x1.trans.b8"),
    ("mapa", "", CLUSTERS),
    ("match.", "", "match.any.sync.b32"),
    ("mbarrier.", ".tx", CLUSTERS),
    ("mbarrier.", "try.wait", CLUSTERS),
    ("mbarrier.", "", "mbarrier.init.b64"),
    ("mma.", "kind.", "mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e2m1.f32"),
    ("mma.", "e4m3", FP8),
    ("mma.", "e5m2", FP8),
    ("mma.", "bf16", AMPERE),
    ("mma.", "tf32", AMPERE),
    ("mma.", "f64", AMPERE),
    ("mma.m16n8k8.", "", TURING),
    ("mma.m16n8", "", AMPERE),
    ("mma.sp.", "", AMPERE),
    ("mma.m8n8k4.", "", VOLTA),
    ("mma.", "", TURING),
    ("nanosleep", "", "nanosleep.u32"),
    ("neg.bf16", "", AMPERE),
    ("prefetch.tensormap", "", CLUSTERS),
    ("read.ptx.sreg.", "cluster", CLUSTERS),
    ("redux.sync.f", "", "redux.sync.min.f32"),
    ("redux.", "", "redux.sync.add.s32"),
    ("setmaxnreg.", "", "setmaxnreg.inc.sync.aligned.u32"),
    ("sext.", "", VOLTA),
    ("st.bulk", "", BLACKWELL),
    ("stmatrix.", "m8n8", "stmatrix.sync.aligned.m8n8.x1.b16"),
    ("stmatrix.", "", "stmatrix.sync.aligned.m16n8.x1.trans.b8"),
    ("tcgen05.", "", "tcgen05.fence::before_thread_sync"),
    ("wgmma.", "", "wgmma.fence.sync.aligned"),
    ("wmma.", "bf16", AMPERE),
    ("wmma.", "tf32", AMPERE),
    ("wmma.", "f64", AMPERE),
    ("wmma.m8n8", "", TURING),
    ("wmma.", "", VOLTA),
    ("zext.", "", VOLTA),
    // Conversions.
    ("", "e2m1x", NARROW_FLOATS),
    ("", "e2m3x", NARROW_FLOATS),
    ("", "e3m2x", NARROW_FLOATS),
    ("", "ue8m0x", NARROW_FLOATS),
    ("", "e4m3x2", FP8),
    ("", "e5m2x2", FP8),
    ("f2bf16", "", AMPERE),
    ("f2tf32.rna", "", AMPERE),
    ("f2tf32.", "satfinite", BLACKWELL),
    ("f2tf32.", "", CLUSTERS),
    ("ff2", ".rs", "cvt.rs.f16x2.f32"),
    ("ff2", "", AMPERE),
];
const VOLTA: &str = "mma.sync.aligned.m8n8k4.row.col.f32.f16.f16.f32";
const TURING: &str = "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32";
const AMPERE: &str = "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32";
const FP8: &str = "cvt.rn.satfinite.e4m3x2.f32";
const CLUSTERS: &str = "barrier.cluster.wait";
const BLACKWELL: &str = "st.bulk";
const NARROW_FLOATS: &str = "cvt.rn.satfinite.e2m1x2.f32";

/// An intrinsic or a mnemonic that the module uses.
struct Feature<'m> {
    name: String,
    first_use: Instruction<'m>,
    gpus: Vec<Gpu>,
}

/// `None` if the module's GPU has all that it uses, or if no newer one has.
pub(super) fn check(linter: &Linter<'_, '_>) -> Option<Diagnostic> {
    let features = features(linter);
    let missing: Vec<_> = features.iter().filter(|each| !each.gpus.contains(&linter.gpu)).collect();
    let newer = || Gpu::all().filter(|gpu| gpu.is_in_llvm() && gpu.number() >= linter.gpu.number());
    let needed = oldest(newer().filter(|gpu| features.iter().all(|each| each.gpus.contains(gpu))))?;
    let own_need = |feature: &Feature<'_>| oldest(newer().filter(|gpu| feature.gpus.contains(gpu)));
    let neediest = missing.iter().min_by_key(|each| Reverse(own_need(each)))?;

    let message =
        format!("{} needs {}, and the module is for {}", symbol(&neediest.name), own_need(neediest)?, linter.gpu);
    let help = format!("compile with `--arch {needed}`, or keep this out of the code for older GPUs");
    let mut finding = Diagnostic::error(Rule::NeedsNewerGpu, message).with_help(help);
    finding = match neediest.first_use.callee() {
        Some(_) => finding.with_kind("backend"),
        None => finding.with_fact(Fact::Subject, &neediest.name),
    };
    finding = linter.origins.locate(finding, neediest.first_use);
    finding.notes.extend(others_note(missing.iter().filter(|each| each.name != neediest.name), linter.gpu));
    Some(finding)
}

/// Of GPUs with the same number, the plain one, or else the one that has most.
fn oldest(gpus: impl Iterator<Item = Gpu>) -> Option<Gpu> {
    gpus.min_by_key(|gpu| (gpu.number(), gpu.suffix() != Suffix::None, gpu.suffix() == Suffix::Family))
}

fn others_note<'f>(others: impl Iterator<Item = &'f &'f Feature<'f>>, gpu: Gpu) -> Option<String> {
    const MOST_NAMED: usize = 2;
    let mut names: Vec<_> = others.map(|each| symbol(&each.name)).collect();
    if names.len() > MOST_NAMED + 1 {
        let more = format!("{} more", names.len() - MOST_NAMED);
        names.splice(MOST_NAMED.., [more]);
    }
    (!names.is_empty()).then(|| format!("{gpu} also lacks {}", list(names, "and")))
}

/// In the order of their first uses. A function that asks which GPU it is compiled for is left out.
fn features<'m>(linter: &Linter<'_, 'm>) -> Vec<Feature<'m>> {
    let is_reflection = |name: &str| name.starts_with("__nvvm_reflect") || name == "llvm.nvvm.reflect";
    let reflections = linter.survey.declarations().filter(|(name, _)| is_reflection(name));
    let adaptive: FxHashSet<_> = reflections.flat_map(|(_, each)| each.calls()).map(|call| *call.function()).collect();
    let mut seen_callees = FxHashSet::default();
    let mut seen_names = FxHashSet::default();
    let mut features = Vec::new();
    for call in linter.survey.with(&[Opcode::LLVMCall]) {
        if seen_callees.contains(&call.called()) || adaptive.contains(&*call.function()) || linter.is_dead(*call) {
            continue;
        }
        seen_callees.insert(call.called());
        let mut add = |name: &str, mnemonic: &str| {
            let gpus = seen_names.insert(name.to_owned()).then(|| ptx::gpus_with(mnemonic)).flatten();
            features.extend(gpus.map(|gpus| Feature { name: name.to_owned(), first_use: call, gpus }));
        };
        if let Some((text, _)) = call.called().as_assembly() {
            mnemonics(&text).for_each(|mnemonic| add(mnemonic, mnemonic));
        } else if let Some(name) = call.callee().map(|callee| callee.name()) {
            instruction_like(&name).inspect(|mnemonic| add(&name, mnemonic));
        }
    }
    features
}

fn instruction_like(intrinsic: &str) -> Option<&'static str> {
    let name = intrinsic.strip_prefix("llvm.nvvm.")?;
    let row = INTRINSICS.iter().find(|(start, part, _)| name.starts_with(start) && name.contains(part));
    row.map(|&(.., mnemonic)| mnemonic)
}

/// The words of inline assembly that look like an opcode with modifiers.
fn mnemonics(text: &str) -> impl Iterator<Item = &str> {
    let code = text.lines().filter_map(|line| line.split("//").next());
    let words = code.flat_map(|line| line.split(|each: char| each.is_whitespace() || ";{}".contains(each)));
    words.filter(|word| word.starts_with(|first: char| first.is_ascii_lowercase()) && word.contains('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_names_an_instruction_that_old_gpus_lack() {
        for (start, part, mnemonic) in INTRINSICS {
            let gpus = ptx::gpus_with(mnemonic).unwrap_or_else(|| panic!("`{mnemonic}` is not in the table"));
            assert!(!gpus.is_empty() && !gpus.contains(&Gpu::DEFAULT), "{start}*{part}");
        }
    }

    #[test]
    fn comments_operands_and_declarations_are_no_mnemonics() {
        let text = "{.reg .pred p;\n@p elect.sync _|p, -1; // or wgmma.fence\nmov.u32 $0, %tid.x;}";
        assert_eq!(Vec::from_iter(mnemonics(text)), ["elect.sync", "mov.u32"]);
    }
}
