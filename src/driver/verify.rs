//! The job behind `ptxgen verify`: read the IR as a program, compare each kernel with its PTX, and word the findings.

use rustc_hash::FxHashMap;

use super::blame::Blame;
use super::outcome::{Outcome, Status};
use super::{Driver, arguments, replay};
use crate::diagnostic::text::{count, symbol};
use crate::diagnostic::{Diagnostic, Rule, Source};
use crate::error::Error;
use crate::files::Input;
use crate::launch::{Argument, Budget, Launch};
use crate::machine::Module;
use crate::protocol::Task;
use crate::ptx::{self, spelling::spelling};
use crate::settings::{Codegen, Effort, Emit, Options, Settings};
use crate::verify::{
    self, Counterexample, Difference, KernelPair, Mismatch, Obstacle, OwnedArgument, Place, Program, Summary,
};

/// What came of comparing kernels with their PTX.
#[derive(Debug)]
pub struct Verification {
    outcome: Outcome,
    kernels: Vec<KernelVerdict>,
}

/// Whether the PTX of a kernel means what its IR means, on the launches that were tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Agreement {
    /// On at least one launch the two give the same, and on none they differ.
    Agrees,
    /// There is a finding of the rule `wrong-code`.
    Differs,
    /// No launch has proved anything. A finding of the rule `unverified` says why.
    Unknown,
}

/// The verdict on one kernel, and what it rests on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelVerdict {
    /// Its name in the IR.
    pub name: String,
    /// The verdict.
    pub agreement: Agreement,
    /// On how many launches the two have agreed.
    pub agreeing: u32,
    /// How many launches have proved nothing, as when the IR is undefined on them.
    pub inconclusive: u32,
    /// The instructions of the kernel and of the inputs' functions that it can reach.
    pub instructions: u32,
    /// Those of them that have run. Unless it could not tell, the launches that proved nothing do not count.
    pub executed: u32,
}

impl Verification {
    /// The findings on the inputs and on the kernels.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// In the order of the IR. There are none if an input is refused.
    pub fn kernels(&self) -> &[KernelVerdict] {
        &self.kernels
    }

    /// [`Status::Success`] only if there is a kernel and each agrees. If none differs, but some have no verdict, it is
    /// [`Status::Unexplained`].
    pub fn status(&self) -> Status {
        let has = |agreement| self.kernels.iter().any(|kernel| kernel.agreement == agreement);
        match self.outcome.status() {
            _ if has(Agreement::Differs) => Status::Rejected,
            Status::Success if has(Agreement::Unknown) || self.kernels.is_empty() => Status::Unexplained,
            status => status,
        }
    }
}

impl std::fmt::Display for KernelVerdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let verdict = match (self.agreement, self.inconclusive) {
            (Agreement::Agrees, 0) => format!("agrees on {}", launches(self.agreeing)),
            (Agreement::Agrees, others) => {
                format!("agrees on {}, and {others} more proved nothing", launches(self.agreeing))
            }
            (Agreement::Differs, _) => "differs".to_owned(),
            (Agreement::Unknown, _) => "could not tell".to_owned(),
        };
        let name = symbol(&self.name);
        let share = 100 * u64::from(self.executed) / u64::from(self.instructions.max(1));
        write!(f, "{name}: {verdict}; {share}% of its {} ran", count(self.instructions, "instruction"))
    }
}

fn launches(number: u32) -> String {
    format!("{number} launch{}", if number == 1 { "" } else { "es" })
}

/// What the caller has said of the launches.
#[derive(Default)]
pub(super) struct Wanted<'a> {
    launch: Launch,
    arguments: Option<&'a [Argument<'a>]>,
    /// Whether the PTX is an input, and not made from the IR.
    is_foreign: bool,
}

/// As [`verify`](crate::verify).
pub(crate) fn verify(
    inputs: impl IntoIterator<Item = Input>,
    against: Option<Input>,
    launch: &Launch,
    arguments: Option<&[Argument<'_>]>,
    given: &Options,
) -> Result<Verification, Error> {
    let driver = Driver::for_executing(given)?;
    let inputs: Vec<_> = inputs.into_iter().collect();
    if let Some(input) = inputs.iter().find(|input| input.is_ptx()) {
        let failure = Error::usage(format!("`{}` is PTX, not LLVM IR", input.name));
        return Err(failure.with_help("name the IR that it was made from, and the PTX with `--against`"));
    } else if let Some(input) = against.as_ref().filter(|input| !input.is_ptx()) {
        return Err(Error::usage(format!("`--against` takes PTX, and `{}` is none", input.name)));
    }
    let launch = Launch { unchecked: false, trace: None, ..launch.clone() };
    let wanted = Wanted { launch, arguments, is_foreign: against.is_some() };
    let mut outcome = match against {
        Some(against) if !inputs.is_empty() => {
            let (sources, faults) = driver.modules(inputs)?;
            let mut outcome = Outcome::new(None, faults, sources);
            let other = driver.examine(against, &Task::Compile, None)?;
            outcome.gpu = other.gpu;
            outcome.ptx = outcome.sources.next_file();
            outcome.absorb(other);
            outcome
        }
        _ => driver.compile(inputs, &Task::Compile, None)?.without_output(),
    };
    outcome = outcome.levelled(&driver.settings.rules);
    let kernels = driver.verify(&mut outcome, &wanted, Effort::of(given))?;
    if kernels.is_empty() && outcome.status() == Status::Success {
        let finding = Diagnostic::warning(Rule::Unverified, "there is no kernel to verify");
        outcome.diagnostics.push(finding.with_help("call the functions from a `ptx_kernel` that stores their results"));
    }
    Ok(Verification { outcome: outcome.levelled(&driver.settings.rules), kernels })
}

/// The arguments that the caller has given, as the search takes them.
fn given_arguments(arguments: &[Argument<'_>], numbers: Vec<Option<Vec<u8>>>) -> Result<Vec<OwnedArgument>, Error> {
    let each = |(argument, number): (&Argument<'_>, Option<Vec<u8>>)| match argument {
        Argument::Scalar(_) => Ok(OwnedArgument::Value(number.unwrap_or_default())),
        Argument::Value(bytes) => Ok(OwnedArgument::Value(bytes.clone())),
        Argument::Null => Ok(OwnedArgument::Null),
        Argument::Buffer(bytes) => Ok(OwnedArgument::Buffer(bytes.to_vec())),
        Argument::Unwritten(_) => Err(Error::usage("a buffer of a launch to verify cannot be unwritten")
            .with_help("give it contents, which both sides start from")),
        Argument::Within { .. } => Err(Error::usage("the arguments of a launch to verify cannot share memory")
            .with_help("give each its own buffer")),
    };
    arguments.iter().zip(numbers).map(each).collect()
}

impl Driver {
    /// Adds the findings on each kernel to an outcome that has no error.
    pub(super) fn verify(
        &self,
        outcome: &mut Outcome,
        wanted: &Wanted<'_>,
        effort: Effort,
    ) -> Result<Vec<KernelVerdict>, Error> {
        let ptx = outcome.ptx;
        if outcome.status() != Status::Success || outcome.sources.next_file() == ptx {
            return Ok(Vec::new());
        }
        let ir = outcome.sources.before(ptx);
        let text = String::from_utf8_lossy(outcome.sources.get(ptx).bytes()).into_owned();
        let mut plain = self.for_harness(outcome);
        // libNVVM fuses by default, whatever the IR's flags say.
        let fuses = wanted.is_foreign && text.lines().take(8).any(|line| line.contains("NVIDIA NVVM Compiler"));
        plain.settings.codegen.llvm_arguments.clone_from(&self.settings.codegen.llvm_arguments);
        let mut export = plain.attempt(&plain.request(&ir, Task::Export { fuses }))?;
        plain.settings.codegen.llvm_arguments.clear();
        plain.settings.codegen.roots = None;
        let is_new = |finding: &Diagnostic| finding.is_error() || wanted.is_foreign;
        outcome.diagnostics.extend(export.diagnostics.drain(..).filter(is_new));

        let module = Module::of_validated([(ptx, outcome.sources.get(ptx))])?;
        let is_chosen = wanted.launch.kernel.is_some() || wanted.arguments.is_some();
        let chosen = is_chosen.then(|| module.kernel(wanted.launch.kernel.as_deref())).transpose()?;
        let given = match wanted.arguments.zip(chosen.as_ref()) {
            Some((all, kernel)) => {
                Some(given_arguments(all, arguments::numbers(all, &wanted.launch, kernel, &export.signatures)?)?)
            }
            None => None,
        };
        let programs = std::mem::take(&mut export.programs);
        let is_wanted = |program: &&Program| chosen.as_ref().is_none_or(|chosen| program.has_name(chosen.name()));
        let mut harnesses = FxHashMap::default();
        for program in programs.iter().filter(is_wanted) {
            if program.stub_count == 0 || harnesses.contains_key(&program.harness) {
                continue;
            }
            let linked = match plain.harness(&program.harness)? {
                Ok(harness) => {
                    module.with_validated(outcome.sources.next_file(), &harness).map_err(|error| error.to_string())
                }
                Err(reason) => Err(reason),
            };
            harnesses.insert(&program.harness, linked);
        }
        let mut verdicts = Vec::new();
        let mut findings = Vec::new();
        // On one core, a launch gives the same each time.
        let budget = Budget { cores: 1, ..self.budget() };
        for program in programs.iter().filter(is_wanted) {
            let name = String::from_utf8_lossy(program.name()).into_owned();
            let linked = harnesses.get(&program.harness).map_or(Ok(&module), Result::as_ref);
            let in_ptx = |module: &Module| {
                [&name, &spelling(program.name())].into_iter().find_map(|name| module.kernel(Some(name)).ok())
            };
            let kernel = linked.map(in_ptx);
            let types = kernel.iter().flatten().flat_map(|kernel| arguments::types(kernel, &export.signatures));
            let types: Vec<_> = types.collect();
            let summary = match kernel {
                Err(reason) => Summary::without_launch(program, reason.clone()),
                Ok(None) => Summary::without_launch(program, "the PTX has no such kernel".to_owned()),
                Ok(Some(ptx)) => {
                    let pair = KernelPair { program, ptx, budget };
                    let is_given =
                        is_chosen || wanted.launch.block.or(wanted.launch.grid).or(wanted.launch.cluster).is_some();
                    match verify::search(&pair, &wanted.launch, given.as_deref(), effort) {
                        Err(error) if !is_given => Summary::without_launch(program, error.problem()),
                        summary => summary?,
                    }
                }
            };
            let Summary { counterexample, agreeing, inconclusive, obstacle, instructions, executed } = summary;
            let agreement = if let Some(Counterexample { mismatch, trial }) = counterexample {
                let is_own = !wanted.is_foreign && self.llc.is_none();
                let blame = || Blame::new(&module, &outcome.sources, outcome.version.filter(|_| is_own), self);
                let command = match wanted.is_foreign {
                    true => replay::command([outcome.sources.get(ptx).input()].into_iter(), None, &trial, &types),
                    false => replay::command(ir.inputs(), Some(self), &trial, &types),
                };
                findings.push(self.settings.rules.lowered.apply(wrong_code(&name, mismatch, blame).with_help(command)));
                Agreement::Differs
            } else if let Some(Obstacle { reason, place }) = obstacle {
                findings.push(unverified(&name, reason, place, wanted.arguments.is_some()));
                Agreement::Unknown
            } else {
                Agreement::Agrees
            };
            let verdict = KernelVerdict { name, agreement, agreeing, inconclusive, instructions, executed };
            findings
                .extend(self.settings.rules.choice("verified", &verdict).filter(|_| self.settings.verify.is_some()));
            verdicts.push(verdict);
        }
        outcome.diagnostics.extend(findings);
        Ok(verdicts)
    }

    /// One that compiles for the same GPU, as plainly as can be, and refuses as little.
    fn for_harness(&self, outcome: &Outcome) -> Self {
        let ours = &self.settings.codegen;
        let mut settings = Settings::new(&Options::default());
        let arch = outcome.gpu.filter(|gpu| gpu.is_in_llvm());
        settings.codegen =
            Codegen { arch, ptx_version: None, opt_level: None, relocatable: false, emit: Emit::Ptx, ..ours.clone() };
        settings.limits = self.settings.limits;
        settings.rules.externals = vec!["*".to_owned()];
        Self { settings, measure: ptx::Measure::Nothing, ptxas: None, llc: None, worker: self.worker.clone() }
    }

    /// The PTX of a harness, or why there is none.
    fn harness(&self, ir: &str) -> Result<Result<Source, String>, Error> {
        let outcome = self.compile([Input::new("harness.ll", ir)?], &Task::Compile, None)?;
        let error =
            outcome.diagnostics.iter().find(|finding| finding.is_error()).map_or("", |finding| &finding.message);
        let text = outcome.output().map(|text| Source::new("harness.ptx", text));
        Ok(text.ok_or_else(|| format!("its intrinsics and inline assembly do not compile on their own: {error}")))
    }
}

fn located(finding: Diagnostic, Place { span, positions }: Place) -> Diagnostic {
    finding.at(span).with_positions(positions)
}

/// The message has no values, so that `reduce` knows it again.
fn wrong_code<'b>(kernel: &str, Mismatch { place, difference }: Mismatch, blame: impl Fn() -> Blame<'b>) -> Diagnostic {
    let error = |kind, problem: &str| {
        Diagnostic::error(Rule::WrongCode, format!("the PTX of {} {problem}", symbol(kernel)))
            .with_symbol(kernel)
            .with_kind(kind)
    };
    match difference {
        Difference::Value { at, values: [ours, theirs], is_stored, writer } => {
            let verb = |has_stored| if has_stored { "stores" } else { "leaves" };
            let note =
                format!("at {at}, the IR {} {ours}, and the PTX {} {theirs}", verb(is_stored), verb(writer.is_some()));
            located(error("result", "gives another result than the IR").with_note(note), place)
                .with_label(writer, "the PTX stores it here")
        }
        Difference::Printed([ours, theirs]) => located(
            error("printf", "prints something else than the IR")
                .with_note(format!("the IR prints {ours}, and the PTX {theirs}")),
            place,
        ),
        Difference::Fault(fault) => {
            let in_ptx = fault.span;
            let fault = blame().locate(vec![*fault]).remove(0);
            let span = fault.span.filter(|&span| Some(span) != in_ptx).or(place.span);
            error("fault", "is at fault where the IR is not")
                .with_note(fault.message)
                .with_positions(fault.positions)
                .at(span)
                .with_label(in_ptx, "in the PTX")
        }
    }
}

fn unverified(kernel: &str, reason: String, place: Place, is_given: bool) -> Diagnostic {
    let message = format!("could not tell whether the PTX of {} agrees with the IR", symbol(kernel));
    let help = if is_given {
        "check the arguments and the shape of the launch"
    } else {
        "raise `--launches`, or give `ptxgen verify` a launch with `--block`, `--grid` and `--arg`"
    };
    located(Diagnostic::warning(Rule::Unverified, message).with_symbol(kernel).with_note(reason).with_help(help), place)
}
