//! `parameter-limit`, `shared-limit` and `constant-limit`: more memory than a kernel or a file may have.

use rustc_hash::FxHashMap;

use super::Checker;
use super::reach::Reach;
use crate::diagnostic::text::list;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::keywords::Space;
use crate::target::limits;
use crate::tree::{Function, FunctionKind, Variable, is_extern};

pub(super) fn check(checker: &mut Checker<'_, '_>) {
    let module = checker.module;
    let is_kernel = |function: &&Function| function.kind == FunctionKind::Entry && function.body.is_some();
    module.functions.iter().filter(is_kernel).for_each(|kernel| parameters(checker, kernel));
    constants(checker);
    // With `-c`, only the linker knows all that a kernel calls.
    if !checker.criteria.relocatable {
        shared(checker);
    }
}

fn largest<'v>(checker: &Checker<'_, '_>, variables: impl IntoIterator<Item = &'v Variable>) -> String {
    const SHOWN: usize = 4;
    let mut sizes: Vec<_> = variables.into_iter().map(|each| (checker.module.bytes(each), each.name)).collect();
    sizes.sort_by_key(|&(bytes, _)| std::cmp::Reverse(bytes));
    let shown = sizes.iter().take(SHOWN).map(|&(bytes, name)| format!("{} ({bytes} bytes)", checker.name(name)));
    format!("the largest: {}", list(shown, "and"))
}

fn parameters(checker: &mut Checker<'_, '_>, kernel: &Function) {
    let (Some((version, _)), Some((gpu, _))) = (checker.version, checker.target) else { return };
    let parameters = &checker.module[kernel.parameters];
    let bytes = checker.module.packed_bytes(parameters);
    let most = limits::parameter_bytes(gpu, version);
    if bytes <= most {
        return;
    }
    let mut help = "put the large ones in global memory, and pass a pointer".to_owned();
    if most < limits::LARGE_PARAMETER_BYTES {
        let large = limits::LARGE_PARAMETER_BYTES;
        let version = limits::LARGE_PARAMETERS_VERSION;
        let from = limits::LARGE_PARAMETERS_GPU;
        help += &format!("; PTX {version} on sm_{from} or later allows {large} bytes");
        checker.needed_version =
            checker.needed_version.max((gpu.number() >= from && bytes <= large).then_some(version));
    }
    let message =
        format!("the parameters of {} take {bytes} bytes, and the limit is {most}", checker.name(kernel.name));
    let finding =
        Diagnostic::error(Rule::ParameterLimit, message).with_note(largest(checker, parameters)).with_help(help);
    checker.findings.add(kernel.name, finding);
}

fn constants(checker: &mut Checker<'_, '_>) {
    let module = checker.module;
    // Banks of their own ended with PTX 2.2.
    if checker.is_before(2, 2) {
        return;
    }
    let mut by_name = FxHashMap::default();
    let constants = || module.variables.iter().filter(|each| each.space == Space::Const);
    by_name.extend(constants().filter(|each| each.linkage.is_some()).map(|each| (module.text(each.name), each.name)));
    let is_counted = |each: &&Variable| {
        !is_extern(each.linkage) || (!checker.criteria.relocatable && by_name[module.text(each.name)] == each.name)
    };
    let counted: Vec<&Variable> = constants().filter(is_counted).collect();
    let bytes = module.packed_bytes(counted.iter().copied());
    let most = limits::CONSTANT_BYTES;
    if let Some(biggest) = counted.iter().max_by_key(|each| module.bytes(each)).filter(|_| bytes > most) {
        let finding = Diagnostic::error(
            Rule::ConstantLimit,
            format!("the module has {bytes} bytes of constant memory, and the limit is {most}"),
        )
        .with_note(largest(checker, counted.iter().copied()))
        .with_help("move large tables to global memory");
        checker.findings.add(biggest.name, finding);
    }
}

fn shared(checker: &mut Checker<'_, '_>) {
    let module = checker.module;
    let Some(gpu) = checker.criteria.arch.or(checker.target.map(|(target, _)| target)) else { return };
    let all = module.variables.iter().filter(|each| each.space == Space::Shared);
    let at_worst =
        all.map(|each| module.bytes(each).saturating_add(module.alignment(each))).fold(0, u64::saturating_add);
    if at_worst <= limits::SHARED_BYTES {
        return;
    }
    let mut reach = Reach::new(checker);
    for (start, kernel) in
        module.functions.iter().enumerate().filter(|(_, function)| function.kind == FunctionKind::Entry)
    {
        let [bytes, _] = reach.bytes(start);
        let limits: Vec<u64> = checker.releases().map(|cuda| limits::shared_bytes(cuda, gpu)).collect();
        if let Some(most) = limits.iter().filter(|&&most| bytes > most).max() {
            let severity = if limits.iter().all(|&most| bytes > most) { Severity::Error } else { Severity::Warning };
            let message = format!(
                "{} uses {bytes} bytes of static shared memory, and the limit is {most}",
                checker.name(kernel.name)
            );
            let finding = Diagnostic::new(severity, Rule::SharedLimit, message)
                .with_note(largest(
                    checker,
                    reach.variables(start).into_iter().filter(|each| each.space == Space::Shared),
                ))
                .with_help("declare the large arrays `.extern` with no size, and give their size at the launch");
            checker.findings.add(kernel.name, finding);
        }
        if checker.findings.is_full() {
            return;
        }
    }
}
