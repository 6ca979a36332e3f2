//! For a host of which only the triple is known: compares the device's types with how that host would lay them out.

use super::{Judge, at_parameter, at_variable, global, parameter_of};
use crate::abi::interface::{Function, HostAgreement, Interface};
use crate::diagnostic::text::symbol;
use crate::diagnostic::{Diagnostic, Rule, Severity};

pub(super) fn judge(judge: &mut Judge<'_>, interface: &mut Interface) {
    for kernel in &mut interface.kernels {
        let found = match kernel.facts {
            Some(index) => with_types(judge, kernel, index),
            None => without_types(judge, kernel),
        };
        let is_partial = found.iter().any(|finding| finding.rule == Rule::UncheckedLaunch);
        let agreement = if is_partial { HostAgreement::SizesAgree } else { HostAgreement::Agrees };
        kernel.host = Some(if found.iter().any(Diagnostic::is_error) { HostAgreement::Differs } else { agreement });
        judge.findings.extend(found.into_iter().map(|finding| finding.with_symbol(&kernel.name)));
    }
    for slot in &interface.globals {
        let found = slot.ty.and_then(|ty| judge.on_any_host(&global(slot), ty));
        judge.findings.extend(found.map(|finding| perhaps(at_variable(finding, slot))));
    }
}

/// The host may never touch such memory.
fn perhaps(finding: Diagnostic) -> Diagnostic {
    Diagnostic { severity: Severity::Warning, ..finding }.with_note("this matters if the host reads or writes it")
}

fn with_types(judge: &Judge<'_>, kernel: &Function, index: usize) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    let own = &judge.sides.device.functions[index].parameters;
    for (index, (slot, own)) in
        kernel.parameters.iter().zip(own).enumerate().filter(|(_, (slot, _))| slot.offset.is_some())
    {
        let subject = parameter_of(kernel, index, None);
        let value = own.ty.map_or_else(|| Some(unknown_members(&subject)), |ty| judge.on_any_host(&subject, ty));
        let pointee = own.pointee.and_then(|ty| judge.on_any_host(&format!("what {subject} points to"), ty));
        found.extend(value.into_iter().chain(pointee.map(perhaps)).map(|finding| at_parameter(finding, index, slot)));
    }
    found
}

fn without_types(judge: &Judge<'_>, kernel: &Function) -> Vec<Diagnostic> {
    let pointers = judge.pointer_widths(&format!("kernel {}", symbol(&kernel.name)));
    let blocks = kernel.parameters.iter().enumerate().filter(|(_, slot)| slot.type_name.ends_with(']'));
    let blocks =
        blocks.map(|(index, slot)| at_parameter(unknown_members(&parameter_of(kernel, index, None)), index, slot));
    pointers.map(|finding| finding.at(kernel.span)).into_iter().chain(blocks).collect()
}

fn unknown_members(subject: &str) -> Diagnostic {
    Diagnostic::warning(Rule::UncheckedLaunch, format!("the members of {subject} are unknown, and were not compared"))
        .with_help("PTX has no struct types; give ptxgen the device's IR")
}
