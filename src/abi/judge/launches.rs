//! Compares each launch in a host's module with its kernel, and each registered variable with the device's.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Judge, at_parameter, at_variable, global, mismatch, parameter_of};
use crate::abi::facts::{Arguments, CudaArgument, Mapped, Passing};
use crate::abi::interface::{Function, HostAgreement, Interface, Slot};
use crate::diagnostic::text::{count, symbol};
use crate::diagnostic::{Diagnostic, Rule};
use crate::layout::{Kind, Placed, TypeId};

pub(super) fn judge(judge: &mut Judge<'_>, interface: &mut Interface) {
    let host = judge.sides.host;
    let positions: FxHashMap<String, usize> = interface.kernels.iter().map(|each| each.name.clone()).zip(0..).collect();
    interface.kernels.iter_mut().for_each(|kernel| kernel.host = Some(HostAgreement::NotLaunched));
    // What is left of a stub once its calls are inlined may not show what it is given.
    let live: FxHashSet<_> = host.launches.iter().filter(|each| !each.is_idle).map(|each| &each.kernel).collect();
    for launch in host.launches.iter().filter(|each| !each.is_idle || !live.contains(&each.kernel)) {
        let Some(&position) = launch.kernel.as_ref().and_then(|name| positions.get(name)) else { continue };
        let kernel = &mut interface.kernels[position];
        let found = match &launch.arguments {
            Arguments::Unknown(reason) => {
                vec![unchecked(&format!("kernel {}", symbol(&kernel.name)), reason).at(kernel.span)]
            }
            Arguments::Cuda(arguments) => cuda(judge, kernel, arguments),
            Arguments::OpenMp { leading, mapped } => openmp(judge, kernel, *leading, mapped),
        };
        let agreement = |finding: &Diagnostic| match (finding.rule, finding.is_error()) {
            (Rule::UncheckedLaunch, false) => HostAgreement::SizesAgree,
            (Rule::UncheckedLaunch, true) => HostAgreement::Unchecked,
            _ => HostAgreement::Differs,
        };
        kernel.host = kernel.host.max(found.iter().map(agreement).max().or(Some(HostAgreement::Agrees)));
        for finding in found {
            let finding = judge
                .on_host(finding.with_symbol(&kernel.name), launch.span)
                .with_note(format!("launched in {}", symbol(&launch.function)));
            judge.findings.push(finding);
        }
    }
    variables(judge, interface);
}

pub(super) fn unchecked(subject: &str, reason: &str) -> Diagnostic {
    Diagnostic::error(Rule::UncheckedLaunch, format!("cannot check {subject} against the host: {reason}"))
        .with_help("compare the table with the launch yourself, and pass `--allow unchecked-launch`")
}

fn wrong_count(kernel: &Function, takes: usize, passes: usize) -> Diagnostic {
    let fact = format!("the device takes {}, and the host passes {passes}", count(takes, "argument"));
    mismatch(
        "argument-count",
        &format!("kernel {}", symbol(&kernel.name)),
        &fact,
        "compile both sides from one declaration",
    )
    .at(kernel.span)
}

fn wrong_size(subject: &str, device: u64, host: u64) -> Diagnostic {
    let fact = format!("it has {} on the device, and {host} on the host", count(device, "byte"));
    mismatch("size", subject, &fact, "declare the type alike for both sides")
}

/// Whether there is more to compare than its size.
fn has_members(placed: &Placed<'_>, ty: TypeId) -> bool {
    matches!(placed.types.kind(ty), Kind::Struct { .. } | Kind::Array(..))
        && !placed.is_bytes(ty)
        && placed.of(ty).size > 1
}

fn cuda(judge: &Judge<'_>, kernel: &Function, arguments: &[CudaArgument]) -> Vec<Diagnostic> {
    if arguments.len() != kernel.parameters.len() {
        return vec![wrong_count(kernel, kernel.parameters.len(), arguments.len())];
    }
    let pairs = kernel.parameters.iter().zip(arguments).enumerate();
    let found = pairs.filter_map(|(index, (slot, argument))| {
        let subject = parameter_of(kernel, index, None);
        let misplaced =
            argument.offset.zip(slot.offset).filter(|(host, device)| host != device).map(|(host, device)| {
                let fact =
                    format!("it is at offset {device} of the parameters on the device, and at {host} on the host");
                mismatch("offset", &subject, &fact, "give its type the same alignment on both sides")
            });
        let value = cuda_value(judge, &subject, slot, argument);
        Some(at_parameter(value.clone().filter(Diagnostic::is_error).or(misplaced).or(value)?, index, slot))
    });
    found.collect()
}

fn cuda_value(judge: &Judge<'_>, subject: &str, slot: &Slot, argument: &CudaArgument) -> Option<Diagnostic> {
    let device = &judge.device[0];
    let host = &judge.host;
    let fitting = argument.types.iter().find(|&&ty| host.of(ty).size == slot.size);
    let own = fitting.or(argument.types.first()).copied();
    let Some(size) = own.map(|own| host.of(own).size).or(argument.size) else {
        return Some(unchecked(subject, "the IR does not show what its entry of the argument array points to"));
    };
    let is_hidden = match (slot.ty, own) {
        (Some(ty), Some(own)) => match judge.between(subject, ty, own) {
            Some(finding) => return Some(finding),
            None => (device.is_bytes(ty) && has_members(host, own)) || (host.is_bytes(own) && has_members(device, ty)),
        },
        _ if size != slot.size => return Some(wrong_size(subject, slot.size, size)),
        (Some(ty), None) => has_members(device, ty),
        (None, own) => slot.type_name.ends_with(']') && own.is_none_or(|own| has_members(host, own)),
    };
    is_hidden.then(|| {
        Diagnostic::warning(Rule::UncheckedLaunch, format!("only the size of {subject} was compared"))
            .with_note("one side shows it as plain bytes")
            .with_help("compare the members in the table with the other side's yourself")
    })
}

fn openmp(judge: &Judge<'_>, kernel: &Function, leading: usize, mapped: &[Mapped]) -> Vec<Diagnostic> {
    if leading + mapped.len() != kernel.parameters.len() {
        return vec![wrong_count(kernel, kernel.parameters.len().saturating_sub(leading), mapped.len())];
    }
    let subject = format!("kernel {}", symbol(&kernel.name));
    let Some(own) = kernel.facts.map(|index| &judge.sides.device.functions[index].parameters) else {
        return vec![
            unchecked(&subject, "PTX does not tell a number from an address; give ptxgen the IR").at(kernel.span),
        ];
    };
    let pairs = kernel.parameters.iter().zip(own).enumerate().skip(leading).zip(mapped);
    let found = pairs.filter_map(|((index, (slot, own)), entry)| {
        let subject = parameter_of(kernel, index, own.name.as_deref().or(entry.name.as_deref()));
        let help = "compile both sides with one compiler for one pointer width: each passes by value what fits its own pointers";
        let differs = |fact: &str| Some(mismatch("passing", &subject, fact, help));
        let is_address = matches!(judge.sides.device.types.kind(own.ty?), Kind::Pointer(_));
        let is_reference = own.referent_size.is_some();
        let finding = match (entry.passing, is_address, entry.size) {
            (Passing::Scalar, true, _) => differs("the host passes it by value, and the device expects its address"),
            (Passing::Literal, true, _) if is_reference => differs("the host passes it by value, and the device expects its address"),
            (Passing::Address, false, _) => differs("the host passes an address, and the device expects the value"),
            (_, false, Some(size)) if size > slot.size => Some(wrong_size(&subject, slot.size, size)),
            (Passing::Address, true, Some(size)) => own.referent_size.filter(|&own| own != size).map(|own| wrong_size(&format!("what {subject} refers to"), own, size)),
            _ => None,
        };
        Some(at_parameter(finding?, index, slot))
    });
    found.chain(judge.pointer_widths(&subject).map(|finding| finding.at(kernel.span))).collect()
}

fn variables(judge: &mut Judge<'_>, interface: &Interface) {
    let slots: FxHashMap<_, _> =
        interface.globals.iter().filter_map(|each| Some((each.name.as_ref()?.as_bytes(), each))).collect();
    for own in &judge.sides.host.variables {
        let Some(slot) = slots.get(&own.name[..]) else { continue };
        // The type of a variable with an initial value may be one that clang made up for that value.
        let is_named = |placed: &Placed<'_>, ty| placed.types.name(ty).starts_with('%');
        let size = judge.host.of(own.ty).size;
        let found = match slot.ty.filter(|&ty| is_named(&judge.device[0], ty) && is_named(&judge.host, own.ty)) {
            Some(ty) => judge.between(&global(slot), ty, own.ty),
            None => (size != slot.size).then(|| wrong_size(&global(slot), slot.size, size)),
        };
        let found = found.map(|finding| judge.on_host(at_variable(finding, slot), own.span));
        judge.findings.extend(found);
    }
}
