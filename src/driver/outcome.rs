//! What a job gives back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::abi::Interface;
use crate::diagnostic::{self, Diagnostic, Fact, FileId, Location, Position, Sources};
use crate::files::user_place;
use crate::protocol::{Referrers, Signature};
use crate::ptx::{Resources, StackFrame};
use crate::settings::Rules;
use crate::sys::process::Child;
use crate::target::{Gpu, PtxVersion};
use crate::toolchain::Usage;

/// How a job has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// There is no error, though there may be warnings.
    Success,
    /// The input is at fault.
    Rejected,
    /// LLVM or ptxas crashed or ran into a limit, and ptxgen could not tell why. Or a run has reached an instruction that
    /// cannot be executed.
    Unexplained,
}

/// The output of a job, if it succeeded, and all its findings.
#[derive(Debug, Default)]
pub struct Outcome {
    output: Option<Vec<u8>>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) sources: Sources,
    /// The sources before this one are the IR. It is the PTX, if there is any.
    pub(crate) ptx: FileId,
    /// If the task asked for it, and there was PTX.
    pub(crate) interface: Option<Interface>,
    /// What the backend was asked to write.
    pub(crate) version: Option<PtxVersion>,
    /// The GPU that the PTX is for, and what its kernels take by ptxgen's count and by that of ptxas.
    pub(crate) gpu: Option<Gpu>,
    pub(crate) resources: Vec<Resources>,
    pub(crate) usage: Vec<Usage>,
    /// Those of the PTX that was compiled, if the settings ask for them.
    pub(super) frames: Vec<StackFrame>,
    /// Where the frontend's source has each kernel and variable, by their names in the IR and in the PTX.
    pub(super) symbols: BTreeMap<String, Position>,
    pub(super) signatures: Vec<Signature>,
    pub(super) referrers: Vec<Referrers>,
    pub(super) has_libdevice: bool,
    llvm_text: String,
    /// The worker ends while the caller writes the output.
    _worker: Option<Child>,
}

/// What it takes to show the findings of an outcome again.
#[derive(Serialize, Deserialize)]
pub(crate) struct Findings {
    pub(crate) diagnostics: Vec<Diagnostic>,
    sources: Sources,
    gpu: Option<Gpu>,
    symbols: BTreeMap<String, Position>,
}

impl From<Findings> for Outcome {
    fn from(Findings { diagnostics, sources, gpu, symbols }: Findings) -> Self {
        Self { diagnostics, sources, gpu, symbols, ..Self::default() }
    }
}

impl Outcome {
    /// PTX that was generated is dropped unless a finding points into it.
    pub(crate) fn into_findings(self) -> Findings {
        let Self { diagnostics, mut sources, gpu, symbols, ptx, .. } = self;
        let mut spans =
            diagnostics.iter().flat_map(|each| each.span.iter().chain(each.labels.iter().map(|(span, _)| span)));
        if ptx != FileId(0) && spans.all(|span| span.file < ptx) {
            sources.truncate(ptx);
        }
        Findings { diagnostics, sources, gpu, symbols }
    }

    pub(crate) fn new(output: Option<Vec<u8>>, diagnostics: Vec<Diagnostic>, sources: Sources) -> Self {
        let output = output.filter(|_| !diagnostics.iter().any(Diagnostic::is_error));
        Self { output, diagnostics, sources, ..Self::default() }
    }

    pub(super) fn measured(self, gpu: Gpu, resources: Vec<Resources>, usage: Vec<Usage>) -> Self {
        Self { gpu: Some(gpu), resources, usage, ..self }
    }

    /// Gives each finding the severity that the user asks for. One about a whole kernel or variable gets its position.
    pub(crate) fn levelled(mut self, rules: &Rules) -> Self {
        rules.apply(&mut self.diagnostics);
        for finding in self.diagnostics.iter_mut().filter(|each| each.positions.is_empty()) {
            // ptxas names a kernel or a variable only within its message, in single quotes.
            let tool_message = finding.facts.get(&Fact::ToolMessage).map_or("", String::as_str);
            let subject = finding.facts.get(&Fact::Subject).map(String::as_str);
            let mut names =
                subject.into_iter().chain(finding.symbol()).chain(tool_message.split('\'').skip(1).step_by(2));
            let position = names.find_map(|name| self.symbols.get(name));
            finding.positions.extend(position.cloned());
        }
        self.output.take_if(|_| self.diagnostics.iter().any(Diagnostic::is_error));
        self
    }

    /// Whether libdevice was linked, so that the output depends on it.
    pub fn has_libdevice(&self) -> bool {
        self.has_libdevice
    }

    pub(super) fn of_worker(self, llvm_text: String, worker: Child) -> Self {
        Self { llvm_text, _worker: Some(worker), ..self }
    }

    pub(super) fn without_output(self) -> Self {
        Self { output: None, ..self }
    }

    /// Takes over the findings of another job, and the texts that they point into.
    pub(crate) fn absorb(&mut self, other: Self) {
        let shift = self.sources.append(other.sources);
        self.diagnostics.extend(other.diagnostics.into_iter().map(|mut finding| {
            let spans = finding.span.iter_mut().chain(finding.labels.iter_mut().map(|(span, _)| span));
            spans.for_each(|span| span.file.0 += shift);
            finding
        }));
    }

    pub(crate) fn kernel_names(&self) -> Option<impl Iterator<Item = String>> {
        Some(self.interface.as_ref()?.kernels.iter().map(|kernel| kernel.name.clone()))
    }

    /// How the job has ended.
    pub fn status(&self) -> Status {
        let mut errors = self.diagnostics.iter().filter(|finding| finding.is_error()).peekable();
        if errors.peek().is_none() {
            Status::Success
        } else if errors.all(Diagnostic::is_unexplained) {
            Status::Unexplained
        } else {
            Status::Rejected
        }
    }

    /// The PTX, cubin or IR of a compilation that succeeded.
    pub fn output(&self) -> Option<&[u8]> {
        self.output.as_deref()
    }

    /// Every finding, in the order of the stages that made them.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// Where a finding of this outcome points. One in bitcode has no line.
    pub fn location(&self, diagnostic: &Diagnostic) -> Option<Location> {
        diagnostic.span.map(|span| self.sources.location(span))
    }

    /// Where a finding is in the frontend's source, if the module has debug information. Of code that was inlined,
    /// that is the innermost place under the working folder.
    pub fn source_location(&self, diagnostic: &Diagnostic) -> Option<Location> {
        Some(user_place(&diagnostic.positions)?.location)
    }

    /// A finding of this outcome as the program prints it, with ANSI colours if `color` is set.
    pub fn render(&self, diagnostic: &Diagnostic, color: bool) -> String {
        diagnostic::render(diagnostic, &self.sources, user_place(&diagnostic.positions).as_ref(), color)
    }

    /// What LLVM printed because one of [`Options::llvm_arguments`](crate::Options::llvm_arguments) told it to.
    pub fn llvm_text(&self) -> &str {
        &self.llvm_text
    }
}
