//! The baseline: the findings, layouts and resources of one day, against which only what is new or worse fails.
//!
//! It is JSON with sorted keys and one fact on each line, and it holds no line numbers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::budget::{Kernel, Resource};
use super::paths::relative;
use crate::diagnostic::text::symbol;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::error::Failure;
use crate::files;
use crate::target::Gpu;

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Contents {
    version: u64,
    /// By the path from the baseline's folder, and then by GPU.
    files: BTreeMap<String, BTreeMap<String, Record>>,
}

/// One file for one GPU.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Record {
    /// The release that gave the figures of the machine code.
    pub(super) ptxas: Option<String>,
    pub(super) findings: Vec<String>,
    pub(super) kernels: BTreeMap<String, KernelRecord>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct KernelRecord {
    pub(super) parameters: Vec<String>,
    pub(super) resources: BTreeMap<Resource, u64>,
}

pub(super) struct Baseline {
    path: PathBuf,
    contents: Contents,
}

/// The key of the GPU that a run was asked for.
pub(super) fn gpu_key(gpu: Option<Gpu>) -> String {
    gpu.map_or_else(|| "default".to_owned(), |gpu| gpu.to_string())
}

/// A note weighs nothing. A crash, a limit or the word that there are more findings may hide any fault.
pub(super) fn can_be_known(finding: &Diagnostic) -> bool {
    finding.severity != Severity::Note && !finding.is_unexplained() && !finding.stands_for_more
}

/// What makes a finding the same one on another day, however its file is named.
pub(super) fn identity(finding: &Diagnostic, file: &str) -> String {
    let message = if file.contains('.') { finding.message.replace(file, "FILE") } else { finding.message.clone() };
    // Their amounts are compared with the resources.
    let has_amounts = matches!(finding.rule, Rule::OverBudget | Rule::SharedLimit | Rule::ParameterLimit);
    let word = |word: &str| if has_amounts && word.parse::<u64>().is_ok() { "N".to_owned() } else { word.to_owned() };
    let message = message.split(' ').map(word).collect::<Vec<_>>().join(" ");
    let function = finding
        .notes
        .iter()
        .find(|note| note.starts_with("in function"))
        .map_or_else(String::new, |note| format!(", {note}"));
    format!("{}[{}]: {message}{function}", if finding.is_error() { "error" } else { "warning" }, finding.rule)
}

impl Baseline {
    pub(super) fn open(path: PathBuf, may_be_new: bool) -> Result<Self, Failure> {
        let unusable =
            |reason: String| Failure::usage(format!("cannot use the baseline `{}`: {reason}", path.display()));
        let bytes = match std::fs::read(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound && may_be_new => {
                return Ok(Self { path, contents: Contents { version: VERSION, files: BTreeMap::new() } });
            }
            read => read.map_err(|error| unusable(error.to_string()).with_help("`--update-baseline` writes one"))?,
        };
        let value: serde_json::Value =
            serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).map_err(|error| unusable(error.to_string()))?;
        if value["version"] != VERSION {
            return Err(unusable(format!("its version is {}, and this ptxgen reads {VERSION}", value["version"])));
        }
        Ok(Self { contents: serde_json::from_value(value).map_err(|error| unusable(error.to_string()))?, path })
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new("."))
    }

    fn key(&self, file: &Path) -> String {
        relative(file, self.folder()).to_string_lossy().into_owned()
    }

    pub(super) fn record(&self, file: &Path, gpu: Option<Gpu>) -> Option<&Record> {
        self.contents.files.get(&self.key(file))?.get(&gpu_key(gpu))
    }

    /// What this run did not check stays, as long as its file does. So does what other runs have written meanwhile.
    pub(super) fn update(mut self, records: Vec<(PathBuf, (String, Record))>) -> Result<(), Failure> {
        let _lock = files::lock_for_update(&self.path)?;
        self = Self::open(self.path, true)?;
        let folder = self.folder().to_owned();
        self.contents.files.retain(|file, _| folder.join(file).exists());
        for (file, (gpu, record)) in records {
            self.contents.files.entry(self.key(&file)).or_default().insert(gpu, record);
        }
        let text = serde_json::to_string_pretty(&self.contents).expect("every key is a string");
        Ok(files::write_atomically(&self.path, (text + "\n").as_bytes())?)
    }
}

impl Record {
    /// Drops the findings that it knows, and returns their number. An error may have become a warning since.
    pub(super) fn forgive(&self, findings: &mut Vec<Diagnostic>, file: &str) -> usize {
        let (mut known, before) = (FxHashMap::<&str, usize>::default(), findings.len());
        self.findings.iter().for_each(|each| *known.entry(each).or_default() += 1);
        let mut take =
            |identity: &str| known.get_mut(identity).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
        findings.retain(|finding| {
            let identity = identity(finding, file);
            !can_be_known(finding) || !(take(&identity) || take(&identity.replacen("warning[", "error[", 1)))
        });
        before - findings.len()
    }

    /// The figures of a kernel, but for those that another release of ptxas gave.
    pub(super) fn comparable(&self, kernel: &str, ptxas: Option<&String>) -> BTreeMap<Resource, u64> {
        let mut figures = self.kernels.get(kernel).map(|kernel| kernel.resources.clone()).unwrap_or_default();
        figures.retain(|resource, _| !resource.needs_ptxas() || self.ptxas.as_ref() == ptxas);
        figures
    }

    /// How the kernels of `today` have changed for the worse. `has_all` says that they are all that the file has.
    pub(super) fn changes(&self, today: &Self, kernels: &[Kernel], has_all: bool) -> Vec<Diagnostic> {
        let (mut found, help) = (Vec::new(), "if that is meant, run with `--update-baseline`");
        for kernel in kernels {
            let Some((old, new)) = self.kernels.get(&kernel.name).zip(today.kernels.get(&kernel.name)) else {
                continue;
            };
            let name = symbol(&kernel.name);
            if old.parameters != new.parameters {
                let same = old.parameters.iter().zip(&new.parameters).take_while(|(old, new)| old == new).count();
                let [was, is] = [old, new].map(|each| each.parameters.get(same).map_or("nothing more", String::as_str));
                let finding = Diagnostic::error(
                    Rule::AbiChange,
                    format!("the parameters of kernel {name} have changed since the baseline"),
                );
                found.push(
                    finding.at(kernel.span).with_note(format!("first here:\nwas {was}\nis  {is}")).with_help(help),
                );
            }
            let earlier = self.comparable(&kernel.name, today.ptxas.as_ref());
            for (&resource, &taken) in new.resources.iter().filter(|(resource, _)| **resource != Resource::Parameters) {
                let grown = earlier.get(&resource).filter(|&&before| before < taken);
                let message = |before| {
                    format!("kernel {name} takes {}, and took {before} in the baseline", resource.amount(taken))
                };
                found.extend(grown.map(|before| {
                    Diagnostic::error(Rule::ResourceGrowth, message(before)).at(kernel.span).with_help(help)
                }));
            }
        }
        let gone = self.kernels.keys().filter(|name| has_all && !today.kernels.contains_key(*name));
        found.extend(gone.map(|name| {
            Diagnostic::warning(Rule::AbiChange, format!("kernel {} of the baseline is gone", symbol(name)))
                .with_help(help)
        }));
        found
    }
}
