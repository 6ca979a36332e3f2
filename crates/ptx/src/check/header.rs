//! `.version`, `.target` and `.address_size`: against each other, against `--arch` and against the release.

use super::Checker;
use crate::diagnostic::text::{list, nearest};
use crate::diagnostic::{Diagnostic, Rule};
use crate::findings::quote;
use crate::keywords::Keyword;
use crate::requirement::{Requirement, since};
use crate::target::{Cuda, Gpu, PtxVersion, Suffix, limits};
use crate::tree::{Directive, Extent, Item, ItemKind, OperandKind};

/// What `.target` takes besides a GPU.
const OPTIONS: [(&str, Requirement); 4] = [
    ("texmode_unified", since(15, 0)),
    ("texmode_independent", since(15, 0)),
    ("debug", since(30, 0)),
    ("map_f64_to_f32", since(10, 0)),
];

pub(super) fn check(checker: &mut Checker<'_, '_>) {
    let module = checker.module;
    let directive = |item: &Item<'_>| match item.kind {
        ItemKind::Directive(index) => Some(&module.directives[index as usize]),
        _ => None,
    };
    let all = |keyword| module.items.iter().filter_map(directive).filter(move |found| found.keyword == keyword);
    let mut is_whole = !module.is_partial;
    for (keyword, word, help) in [
        (Keyword::Version, ".version", "begin the module with a line such as `.version 7.8`"),
        (Keyword::Target, ".target", "put a line such as `.target sm_80` after `.version`"),
    ] {
        // A syntax error may have swallowed the directive.
        if all(keyword).next().is_none() && !(module.is_partial && module.text.contains(word)) {
            let at =
                module.items.first().map_or(Extent::default(), |item| Extent { end: item.at.start + 1, ..item.at });
            checker.findings.error(Rule::InvalidHeader, at, format!("the module has no `{word}`"), help);
            is_whole = false;
        }
    }
    if let Some(first) = all(Keyword::Version).next() {
        version(checker, first);
    }
    all(Keyword::Target).for_each(|found| target(checker, found));
    all(Keyword::AddressSize).for_each(|found| address_size(checker, found));
    against_settings(checker);

    if is_whole {
        let mut previous = None;
        for (index, found) in module.items.iter().map(directive).enumerate() {
            let keyword = found.map(|found| found.keyword);
            let in_place = match keyword {
                Some(Keyword::Version) => index == 0,
                Some(Keyword::Target) => matches!(previous, Some(Keyword::Version | Keyword::Target)),
                Some(Keyword::AddressSize) => previous == Some(Keyword::Target),
                _ => true,
            };
            if let Some(found) = found.filter(|_| !in_place) {
                let message = format!("{} is out of place", quote(module.text(found.at)));
                let help = "begin the module with one `.version`, then `.target`, then at most one `.address_size`";
                return checker.findings.error(Rule::InvalidHeader, found.at, message, help);
            }
            previous = keyword;
        }
    }
}

fn version(checker: &mut Checker<'_, '_>, directive: &Directive) {
    let [number] = &checker.module[directive.operands] else { return };
    let text = checker.module.text(number.at);
    let at = number.at;
    let newest = PtxVersion::NEWEST;
    let parts = text.split_once('.').and_then(|(major, minor)| Some((major.parse().ok()?, minor.parse().ok()?)));
    let written = parts.map(|(major, minor)| PtxVersion::new(major, minor));
    let version = match (text.parse(), written) {
        (Ok(version), _) => {
            checker.version = Some((version, directive.at));
            version
        }
        (_, Some(version)) if version > newest && checker.criteria.cuda.is_some() => version,
        (_, Some(version)) if version > newest => {
            checker.is_beyond_tables = true;
            let message = format!("`.version {version}` is newer than {newest}, the newest that ptxgen knows");
            let help = "confirm the result with a ptxas that knows this version";
            return checker.findings.add(at, Diagnostic::warning(Rule::UnknownVersion, message).with_help(help));
        }
        (Err(unknown), _) => {
            let message = format!("{} is not a PTX version", quote(text));
            return checker.findings.error(Rule::InvalidHeader, at, message, unknown.advice);
        }
    };
    if checker.criteria.relocatable {
        checker.require(since(31, 0), at, || "relocatable code (`-c`)".to_owned());
    }
    let refuses = |cuda: Cuda| cuda.release().newest_version < version;
    // Nobody expects a release to read a version that came after it, so that alone gives no warning.
    if let Some(cuda) = checker.criteria.cuda {
        let help = format!("use a newer CUDA, or PTX {} or lower", cuda.release().newest_version);
        checker.refuse(Rule::UnsupportedByRelease, at, refuses, &format!("`.version {version}`"), &help);
    }
}

fn target(checker: &mut Checker<'_, '_>, directive: &Directive) {
    for (index, operand) in checker.module[directive.operands].iter().enumerate() {
        let word = checker.module.text(operand.at);
        let at = operand.at;
        let name = word.strip_prefix("compute_").map_or_else(|| word.to_owned(), |number| format!("sm_{number}"));
        match (name.parse::<Gpu>(), OPTIONS.iter().find(|(option, _)| *option == word)) {
            (Ok(gpu), _) => set_target(checker, gpu, directive.at, at),
            (_, Some(_)) if index == 0 && checker.target.is_none() => {
                let message = format!("`.target` begins with `{word}`, which is no GPU");
                checker.findings.error(Rule::InvalidHeader, at, message, "name the GPU first, as in `sm_80, debug`");
            }
            (_, Some(&(_, requirement))) => checker.require(requirement, at, || format!("the target option `{word}`")),
            (Err(unknown), None) => {
                if let Some(gpu) = name.strip_suffix(['a', 'f']).and_then(|plain| plain.parse::<Gpu>().ok())
                    && checker.criteria.cuda.is_some_and(|cuda| cuda.release().ignores_target_suffix)
                {
                    set_target(checker, gpu, directive.at, at);
                    continue;
                }
                let near = nearest(word, OPTIONS.map(|(option, _)| option));
                let help = near.map_or(unknown.advice, |near| format!("did you mean `{near}`?"));
                let message = format!("{} is not a known target", quote(word));
                // A version that is newer than the tables may have introduced the GPU.
                let finding = match checker.version {
                    Some(_) => Diagnostic::error(Rule::InvalidHeader, message),
                    None => Diagnostic::warning(Rule::UnknownVersion, message),
                };
                checker.findings.add(at, finding.with_help(help));
            }
        }
    }
}

fn set_target(checker: &mut Checker<'_, '_>, gpu: Gpu, directive: Extent, at: Extent) {
    let ignores_suffix = checker.criteria.cuda.is_some_and(|cuda| cuda.release().ignores_target_suffix);
    let gpu = Gpu::new(gpu.number(), Suffix::None).filter(|_| ignores_suffix).unwrap_or(gpu);
    checker
        .require(Requirement { version: gpu.lowest_version(), ..Requirement::NONE }, at, || format!("`.target {gpu}`"));
    checker.target = Some((gpu, directive));
}

fn address_size(checker: &mut Checker<'_, '_>, directive: &Directive) {
    let [size] = &checker.module[directive.operands] else { return };
    let OperandKind::Constant(bits) = size.kind else { return };
    match bits.integer() {
        Some(64) => {}
        Some(32) => {
            checker.has_32_bit_addresses = true;
            let gpu = checker.criteria.arch.or(checker.target.map(|(target, _)| target));
            let too_new = gpu.is_some_and(|gpu| gpu.number() >= limits::FIRST_GPU_WITHOUT_32_BITS);
            let help = format!(
                "compile for nvptx64, or assemble with CUDA {} for a GPU below sm_{}",
                list(Cuda::all().filter(|cuda| cuda.release().address_size_32), "or"),
                limits::FIRST_GPU_WITHOUT_32_BITS
            );
            let refuses = |cuda: Cuda| too_new || !cuda.release().address_size_32;
            checker.refuse(Rule::UnsupportedByRelease, directive.at, refuses, "32-bit PTX (`.address_size 32`)", &help);
        }
        _ => {
            let message = format!("{} is not an address size", quote(checker.module.text(size.at)));
            checker.findings.error(Rule::InvalidHeader, size.at, message, "write `.address_size 64`");
        }
    }
}

/// The GPU as a release numbers it.
fn renumbered(cuda: Cuda, gpu: Gpu) -> Gpu {
    let new = cuda.release().renumbered.filter(|&(old, _)| old == gpu.number());
    new.and_then(|(_, new)| Gpu::new(new, gpu.suffix())).unwrap_or(gpu)
}

fn against_settings(checker: &mut Checker<'_, '_>) {
    let Some((target, at)) = checker.target else { return };
    let arch = checker.criteria.arch.unwrap_or(target);
    let fits = |cuda| target.assembles_for(arch) || renumbered(cuda, target).assembles_for(arch);
    if !checker.releases().any(fits) {
        let reach = match target.suffix() {
            Suffix::None => "that GPU and later ones",
            Suffix::Family => "that GPU and later ones of its family",
            Suffix::Architecture => "that GPU alone",
        };
        let message = format!("`.target {target}` cannot be assembled for {arch}");
        let help = format!("the code is for {reach}: pass `--arch {target}`, or compile it again for {arch}");
        return checker.findings.error(Rule::TargetMismatch, at, message, help);
    }
    if let Some(cuda) = checker.criteria.cuda {
        let gpu = checker.criteria.arch.unwrap_or(renumbered(cuda, target));
        let help = match list(Cuda::all().filter(|cuda| cuda.knows(gpu)), "or") {
            knowing if knowing.is_empty() => "choose another GPU with `--arch`".to_owned(),
            knowing => format!("use CUDA {knowing}, or choose another GPU with `--arch`"),
        };
        let refuses = |cuda: Cuda| cuda.arch_for(gpu).is_none();
        checker.refuse(Rule::UnsupportedByRelease, at, refuses, &format!("the GPU `{gpu}`"), &help);
    }
}
