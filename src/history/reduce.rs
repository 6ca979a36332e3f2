//! Drives `llvm-reduce` down to the smallest module that gives the same finding.
//!
//! The test that `llvm-reduce` runs on each candidate is this very program, with [`TEST_ARGUMENT`].

use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::driver::{self, other_llc};
use crate::error::Error;
use crate::files::{Input, is_bitcode};
use crate::release::LLVM_RELEASE;
use crate::settings::{Isolation, Options, Settings};
use crate::sys::process::{self, End};
use crate::sys::signal;
use crate::toolchain::Llc;

const TEST_ARGUMENT: &str = "--ptxgen-reduce-test";
/// Every candidate has this name, since messages contain it.
const NAME: &str = "reduced.ll";

/// The smallest module, and how to show its fault.
pub struct Reduced {
    /// IR text.
    pub text: Vec<u8>,
    /// The finding that it still gives, in one line.
    pub finding: String,
    /// A plain llc command, without its input.
    pub command: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Test {
    options: Options,
    fault: Fault,
}

/// What must stay the same of a finding while its module shrinks.
#[derive(PartialEq, Serialize, Deserialize)]
struct Fault {
    rule: Rule,
    message: String,
    llvm_reason: Option<String>,
}

impl Fault {
    fn of(finding: &Diagnostic) -> Self {
        Self { rule: finding.rule, message: finding.message.clone(), llvm_reason: finding.llvm_reason.clone() }
    }
}

/// If `llvm-reduce` started this process, judges its candidate and ends.
pub(crate) fn serve_if_test() {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_some_and(|first| first == TEST_ARGUMENT) {
        let mut has_fault = || {
            let mut test: Test = postcard::from_bytes(&std::fs::read(arguments.next()?).ok()?).ok()?;
            test.options.isolation = Isolation::Fork(process::SingleThreaded::in_own_process());
            let outcome =
                driver::compile([Input::new(NAME, std::fs::read(arguments.next()?).ok()?).ok()?], &test.options)
                    .ok()?;
            outcome.diagnostics.iter().find(|finding| Fault::of(finding) == test.fault).map(drop)
        };
        process::exit_at_once(i32::from(has_fault().is_none()));
    }
}

/// Keeps the first error, or the first finding of `rule`. `progress` gets the number of lines whenever that falls.
pub fn reduce(
    input: Input,
    rule: Option<Rule>,
    options: &Options,
    progress: impl FnMut(usize),
) -> Result<Reduced, Error> {
    let llc = options.llc.as_deref().map(Llc::named).transpose()?;
    let mut options = Options { llc: llc.as_ref().map(|llc| llc.path.clone()), verbose: false, ..options.clone() };
    let name = input.name.clone();
    let reducer = reducer(llc.as_ref())?;
    let start = as_text(input, llc.as_ref(), &options)?;

    let is_wanted =
        |finding: &&Diagnostic| rule.map_or(finding.severity == Severity::Error, |rule| finding.rule == rule);
    let mut outcome = driver::compile([Input::new(NAME, &start[..])?], &options)?;
    // Verifying slows each test down, so it is only for a module that has no other fault.
    if !outcome.diagnostics.iter().any(|finding| is_wanted(&finding)) {
        options.verify = true;
        outcome = driver::compile([Input::new(NAME, &start[..])?], &options)?;
    }
    let Some(finding) = outcome.diagnostics.iter().find(is_wanted) else {
        let help = "pass the flags under which it fails, or `--rule` for a warning";
        return Err(Error::usage(format!("{name} has no such fault to keep")).with_help(help));
    };
    if matches!(finding.rule, Rule::IrSyntax | Rule::InvalidBitcode | Rule::InvalidIr | Rule::NestingLimit) {
        return Err(Error::usage(format!(
            "only a valid module can be reduced, and {name} is none: {}",
            finding.message
        )));
    }
    let test = Test { options, fault: Fault::of(finding) };
    let text = drive(&reducer, &start, &test, progress)
        .map_err(|error| Error::usage(format!("cannot reduce with `{}`: {error}", reducer.display())))?;

    let version = driver::compile([Input::new(NAME, &text[..])?], &test.options)?.version;
    let options = Options { ptx_version: test.options.ptx_version.or(version), ..test.options };
    let arguments = other_llc::arguments(
        llc.as_ref().map_or(LLVM_RELEASE, |llc| llc.release[0]),
        &text,
        &Settings::new(&options).codegen,
    );
    let program = llc.map_or_else(|| "llc".to_owned(), |llc| llc.path.display().to_string());
    Ok(Reduced {
        text,
        finding: format!("[{}] {}", finding.rule, finding.message),
        command: [vec![program], arguments].concat(),
    })
}

/// `llvm-reduce` reads only the IR of its own release, and writes bitcode when it is given bitcode.
fn as_text(input: Input, llc: Option<&Llc>, options: &Options) -> Result<Vec<u8>, Error> {
    let is_bitcode = is_bitcode(&input.bytes);
    let text = match llc {
        Some(llc) if is_bitcode => {
            llc.disassemble(&input.bytes, Settings::new(options).limits.allowance(input.bytes.len()))
        }
        Some(_) => None,
        None => {
            let outcome = driver::upgrade(input.clone(), options)?;
            let is_upgraded = outcome.diagnostics.iter().any(|finding| finding.rule == Rule::UpgradedIr);
            outcome.output().filter(|_| is_bitcode || is_upgraded).map(<[u8]>::to_vec)
        }
    };
    Ok(text.unwrap_or_else(|| input.into_ir().bytes().to_vec()))
}

fn reducer(llc: Option<&Llc>) -> Result<PathBuf, Error> {
    let own = || {
        Llc::installed()
            .into_iter()
            .filter(|llc| llc.release[0] == LLVM_RELEASE)
            .find_map(|llc| llc.sibling("llvm-reduce"))
    };
    llc.map_or_else(own, |llc| llc.sibling("llvm-reduce")).ok_or_else(|| match llc {
        Some(llc) => Error::usage(format!("there is no `llvm-reduce` beside {}", llc.name()))
            .with_help("LLVM has had one since release 10"),
        None => Error::usage(format!("found no `llvm-reduce` of LLVM {LLVM_RELEASE}"))
            .with_help(format!("`scripts/install-llvm {LLVM_RELEASE}` installs it")),
    })
}

fn drive(reducer: &Path, start: &[u8], test: &Test, mut progress: impl FnMut(usize)) -> io::Result<Vec<u8>> {
    let folder = tempfile::Builder::new().prefix("ptxgen-").tempdir()?;
    let [input, output, description] = ["input.ll", NAME, "test"].map(|name| folder.path().join(name));
    std::fs::write(&input, start)?;
    std::fs::write(&description, postcard::to_stdvec(test).map_err(io::Error::other)?)?;
    let (printed, printed_end) = io::pipe()?;
    let mut command = Command::new(reducer);
    command
        .arg("--test")
        .arg(std::env::current_exe()?)
        .arg(format!("--test-arg={TEST_ARGUMENT}"))
        .arg("--test-arg")
        .arg(&description);
    command.arg(&input).arg("-o").arg(&output).env("TMPDIR", folder.path());
    command.stdin(Stdio::null()).stdout(printed_end.try_clone()?).stderr(printed_end);
    let mut child = process::spawn(command)?;
    // Ctrl-C ends `llvm-reduce` too, and takes effect here once the folder is gone.
    let guard = signal::hold_ctrl_c();
    let mut fewest = usize::MAX;
    let mut last = String::new();
    for line in BufReader::new(printed).split(b'\n').map_while(Result::ok).filter(|line| !line.is_empty()) {
        last = String::from_utf8_lossy(&line).into_owned();
        let lines = last
            .contains("SUCCESS")
            .then(|| std::fs::read(&output).ok())
            .flatten()
            .map(|text| memchr::memchr_iter(b'\n', &text).count());
        if let Some(lines) = lines.filter(|&lines| (1..fewest).contains(&lines)) {
            fewest = lines;
            progress(lines);
        }
    }
    let result = match (child.end(""), std::fs::read(&output)) {
        (_, Ok(text)) => Ok(text),
        (End::Status(0), _) => Ok(start.to_vec()),
        _ => Err(io::Error::other(last)),
    };
    drop((folder, guard));
    result
}
