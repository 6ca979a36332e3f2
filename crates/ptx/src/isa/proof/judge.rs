//! Asks ptxgen and ptxas whether they accept single instructions.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::sample::{Header, Sample, prelude};
use crate::diagnostic::{FileId, Rule};
use crate::isa::Table;
use crate::target::Cuda;
use crate::{Criteria, validate_by};

/// How many instructions ptxas gets at once. A syntax error makes it read the rest again.
const BATCH: usize = 400;

/// Each answer is the reason for a refusal.
pub(super) struct Judged {
    pub(super) sample: Sample,
    pub(super) ours: Option<String>,
    pub(super) theirs: Option<String>,
}

pub(super) fn all(table: &'static Table, cuda: Cuda, samples: Vec<Sample>) -> Vec<Judged> {
    let mut by_header: BTreeMap<Header, BTreeMap<String, Judged>> = BTreeMap::new();
    for sample in samples {
        let same = by_header.entry(sample.header).or_default();
        same.entry(sample.text()).or_insert(Judged { sample, ours: None, theirs: None });
    }
    let mut groups: Vec<Vec<Judged>> = by_header.into_values().map(|same| same.into_values().collect()).collect();
    let batches = std::sync::Mutex::new(groups.iter_mut().flat_map(|group| group.chunks_mut(BATCH)));
    let next = || batches.lock().unwrap().next();
    let ptxas = installed(cuda);
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(batch) = next() {
                    batch.iter_mut().for_each(|each| each.ours = ours(table, cuda, &each.sample));
                    theirs(&ptxas, cuda, batch.iter_mut().collect());
                    // After a fault, ptxas can carry a modifier over to the next line.
                    for each in batch.iter_mut().filter(|each| each.ours.is_none() && each.theirs.is_some()) {
                        each.theirs = None;
                        theirs(&ptxas, cuda, vec![each]);
                    }
                }
            });
        }
    });
    groups.into_iter().flatten().collect()
}

fn ours(table: &'static Table, cuda: Cuda, sample: &Sample) -> Option<String> {
    let text = format!("{}{}\n}}", prelude(sample.header), sample.text());
    let criteria = Criteria { cuda: Some(cuda), relocatable: true, ..Criteria::default() };
    let findings = validate_by(table, &text, FileId(0), &criteria).diagnostics;
    // The check-only mode ends before ptxas looks at the width of addresses.
    findings.into_iter().find(|each| each.is_error() && each.rule != Rule::NarrowAddress).map(|each| each.message)
}

/// Where `scripts/test` puts the release.
fn installed(cuda: Cuda) -> PathBuf {
    let variable = |name| std::env::var_os(name).map(PathBuf::from);
    let cache = || variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    let tools = variable("PTXGEN_TOOLS").or_else(|| Some(cache()?.join("ptxgen"))).unwrap();
    let pattern = format!("{}/cuda-{cuda}/nvidia/*/bin/ptxas", glob::Pattern::escape(&tools.to_string_lossy()));
    glob::glob(&pattern).unwrap().flatten().next().expect("ptxas is missing; `scripts/test` installs it")
}

/// ptxas names the line of most faults, but one fault can hide another, so what it has not blamed is tried again.
fn theirs(ptxas: &Path, cuda: Cuda, mut batch: Vec<&mut Judged>) {
    while let Some(first) = batch.first() {
        let header = first.sample.header;
        let lines: String = batch.iter().map(|each| each.sample.text() + "\n").collect();
        let file = tempfile::Builder::new().suffix(".ptx").tempfile().unwrap();
        std::fs::write(&file, format!("{}{lines}}}", prelude(header))).unwrap();
        let arch = format!("-arch={}", cuda.arch_for(header.1).unwrap()).replace("sm_", "compute_");
        let output = Command::new(ptxas).args(["-c", &arch]).arg(file.path()).output().unwrap();
        if output.status.success() {
            return;
        }
        let printed = String::from_utf8_lossy(&output.stderr);
        for line in printed.lines() {
            if let Some((number, rest)) = line.split_once(", line ").and_then(|(_, rest)| rest.split_once("; "))
                && let Some((_, message)) = rest.split_once(": ").filter(|_| !rest.starts_with(['w', 'i']))
                && let Some(blamed) =
                    number.parse::<usize>().unwrap().checked_sub(2).and_then(|index| batch.get_mut(index))
            {
                blamed.theirs.get_or_insert_with(|| message.to_owned());
            }
        }
        let before = batch.len();
        batch.retain(|each| each.theirs.is_none());
        if (before, batch.len()) == (1, 1) {
            batch.remove(0).theirs = Some(format!("{}: {}", output.status, printed.trim().replace('\n', " ")));
        } else if batch.len() == before {
            theirs(ptxas, cuda, batch.split_off(before / 2));
        }
    }
}
