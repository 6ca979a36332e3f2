//! The launches of a host that go to none of the device's kernels.

use std::collections::BTreeSet;

use super::launches::unchecked;
use crate::abi::facts::{Arguments, Host};
use crate::diagnostic::text::{demangle, nearest, symbol};
use crate::diagnostic::{Diagnostic, Rule};

/// How many names are tried as the one that was meant.
const CANDIDATES: usize = 200;

/// The findings point into the host's module, as the first file.
pub(crate) fn unpaired(host: &Host, host_name: &str, kernels: &BTreeSet<String>) -> Vec<Diagnostic> {
    if host.launches.is_empty() {
        let message = format!("{host_name} launches no kernel that ptxgen can see");
        let help =
            "name the host's side of the same source, such as clang writes with `--cuda-host-only -S -emit-llvm`";
        return vec![Diagnostic::error(Rule::UncheckedLaunch, message).with_kind("no-launch").with_help(help)];
    }
    let mut reported = BTreeSet::new();
    let found = host.launches.iter().filter_map(|launch| {
        let finding = match (&launch.kernel, &launch.arguments) {
            (Some(name), _) if kernels.contains(name) || !reported.insert(name) => return None,
            (Some(name), _) => missing(name, kernels),
            (None, Arguments::Unknown(reason)) => unchecked("a launch", reason).with_symbol(&launch.function),
            (None, _) => unchecked("a launch", "its kernel is not known until it runs").with_symbol(&launch.function),
        };
        Some(finding.at(launch.span).with_note(format!("launched in {}, in {host_name}", symbol(&launch.function))))
    });
    found.collect()
}

fn missing(name: &str, kernels: &BTreeSet<String>) -> Diagnostic {
    let without_types = |name: &str| Some(demangle(name)?.split('(').next()?.to_owned());
    let own = without_types(name);
    let names = || kernels.iter().take(CANDIDATES);
    let overload = names().find(|each| own.is_some() && without_types(each) == own);
    let help = match overload.or_else(|| nearest(name, names())) {
        Some(near) => format!("the device has {}", symbol(near)),
        None => "compile both sides from the same source, with the same definitions".to_owned(),
    };
    let message = format!("the host launches kernel {}, which the device's code lacks", symbol(name));
    Diagnostic::error(Rule::MissingKernel, message).with_symbol(name).with_help(help)
}
