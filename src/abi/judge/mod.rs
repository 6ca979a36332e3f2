//! Compares a device module with its host.

mod launches;
mod side_by_side;
mod triple;
mod unpaired;

pub(crate) use unpaired::unpaired;

use super::facts::{Device, Host};
use super::interface::{Function, Interface, Slot};
use crate::diagnostic::text::symbol;
use crate::diagnostic::{Diagnostic, Fact, FileId, Rule, Span};
use crate::layout::{Difference, Placed, Rules, TypeId};

pub(crate) struct Sides<'a> {
    /// It is empty for PTX that has no IR.
    pub(crate) device: &'a Device,
    pub(crate) host: &'a Host,
    /// The triple, or the name of the host's module.
    pub(crate) host_name: &'a str,
    /// Where the host's module will be among the sources, if there is one.
    pub(crate) host_file: Option<FileId>,
}

struct Judge<'a> {
    sides: &'a Sides<'a>,
    /// The device's types under the backend's layout and then, if it is another, under the module's own.
    device: Vec<Placed<'a>>,
    host: Placed<'a>,
    /// The device's types under the host's layout.
    transplanted: Placed<'a>,
    device_pointer: u64,
    findings: Vec<Diagnostic>,
}

/// Records for each kernel whether the host agrees, and returns the findings.
pub(crate) fn judge(interface: &mut Interface, sides: &Sides<'_>) -> Vec<Diagnostic> {
    let types = &sides.device.types;
    let host_rules = Rules::parse(&sides.host.layout);
    let mut device_rules = vec![Rules::parse(&sides.device.layout)];
    device_rules.extend(sides.device.stated_layout.iter().map(|(text, _)| Rules::parse(text)));
    device_rules.dedup();
    let mut judge = Judge {
        sides,
        device: device_rules.into_iter().map(|rules| Placed::new(types, rules)).collect(),
        host: Placed::new(&sides.host.types, host_rules.clone()),
        transplanted: Placed::new(types, host_rules),
        device_pointer: interface.pointer_size,
        findings: Vec::new(),
    };
    if judge.host.rules().is_big_endian {
        let message = format!("the host, {}, is big-endian, and GPUs are little-endian", sides.host_name);
        judge.findings.push(
            Diagnostic::error(Rule::AbiMismatch, message)
                .with_kind("big-endian")
                .with_help("swap the bytes of every number"),
        );
    }
    match (&sides.device.wanted, sides.host_file) {
        (Some(wanted), _) => {
            let subject = symbol(types.name(wanted.ty));
            let own = sides.host.wanted.as_ref();
            let found = match own {
                Some(own) => judge.between(&subject, wanted.ty, own.ty).map(|found| judge.on_host(found, own.span)),
                None => judge.on_any_host(&subject, wanted.ty),
            };
            judge.findings.extend(found.map(|found| found.at(wanted.span)));
        }
        (None, Some(_)) => launches::judge(&mut judge, interface),
        (None, None) => triple::judge(&mut judge, interface),
    }
    // A kernel may be launched from many places.
    let mut seen = rustc_hash::FxHashSet::default();
    judge.findings.retain(|finding| seen.insert((finding.span, finding.message.clone())));
    judge.findings
}

/// Such as "parameter 2, `factor`, of kernel `scale`".
fn parameter_of(kernel: &Function, index: usize, name: Option<&str>) -> String {
    let name =
        name.or(kernel.parameters[index].name.as_deref()).map_or_else(String::new, |name| format!(", `{name}`,"));
    format!("parameter {}{name} of kernel {}", index + 1, symbol(&kernel.name))
}

fn at_parameter(finding: Diagnostic, index: usize, slot: &Slot) -> Diagnostic {
    finding.at(slot.span).with_fact(Fact::Parameter, index + 1).with_fact(Fact::Type, &slot.type_name)
}

fn at_variable(finding: Diagnostic, slot: &Slot) -> Diagnostic {
    Diagnostic { symbol: slot.name.clone(), ..finding.at(slot.span).with_fact(Fact::Type, &slot.type_name) }
}

fn global(slot: &Slot) -> String {
    format!("the variable {}", symbol(slot.name.as_deref().unwrap_or("")))
}

fn mismatch(kind: &'static str, subject: &str, fact: &str, help: &str) -> Diagnostic {
    Diagnostic::error(Rule::AbiMismatch, format!("host and device disagree on {subject}: {fact}"))
        .with_kind(kind)
        .with_help(help)
}

impl<'a> Judge<'a> {
    fn host_pointer(&self) -> u64 {
        self.host.rules().pointer(0).0 / 8
    }

    fn pointer_widths(&self, subject: &str) -> Option<Diagnostic> {
        let device = 8 * self.device_pointer;
        let host = 8 * self.host_pointer();
        let fact = format!("pointers have {device} bits on the device, and {host} on the host");
        (device != host)
            .then(|| mismatch("pointer-width", subject, &fact, "compile both sides for the same pointer width"))
    }

    fn in_host_file(&self, span: Option<Span>) -> Option<Span> {
        Some(Span { file: self.sides.host_file?, ..span? })
    }

    /// Adds the host's place to a finding.
    fn on_host(&self, finding: Diagnostic, span: Option<Span>) -> Diagnostic {
        match self.in_host_file(span) {
            Some(span) => finding.with_label(span, "the host's side"),
            None => finding.with_note(format!("the host's side is in {}", self.sides.host_name)),
        }
    }

    /// Compares a device type with the one that the host has in its place.
    fn between(&self, subject: &str, ty: TypeId, own: TypeId) -> Option<Diagnostic> {
        let help = "declare the type alike for both sides: the same members, packing and alignment";
        self.first_finding(subject, help, |device| Difference::between([(device, ty), (&self.host, own)]))
    }

    /// Compares a device type with itself, as the host would lay it out.
    fn on_any_host(&self, subject: &str, ty: TypeId) -> Option<Diagnostic> {
        let help = "use members of fixed width, and align them explicitly so that neither side adds padding of its own";
        let finding = self.first_finding(subject, help, |device| device.difference_under(&self.transplanted, ty))?;
        Some(finding.with_note(format!("the host is {}", self.sides.host_name)))
    }

    fn first_finding(
        &self,
        subject: &str,
        help: &str,
        differ: impl Fn(&Placed<'a>) -> Option<Difference<'a>>,
    ) -> Option<Diagnostic> {
        let (which, difference) =
            self.device.iter().enumerate().find_map(|(which, each)| Some((which, differ(each)?)))?;
        let (side, heading) = [("on the device", "device"), ("by the module's data layout", "module's layout")][which];
        let finding = mismatch("layout", subject, &side_by_side::fact(&difference, side), help)
            .with_note(side_by_side::table(&difference, heading));
        Some(match self.sides.device.stated_layout.as_ref().filter(|_| which == 1) {
            Some((_, span)) => finding
                .with_label(*span, "the frontend computed its offsets by this")
                .with_help(format!("have the frontend work by `{}`", self.sides.device.layout)),
            None => finding,
        })
    }
}
