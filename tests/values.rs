//! Runs each module under `tests/values`, which LLVM alone compiles wrongly or not at all, and compares what it writes.
//!
//! A module has a kernel `k(in, out)`, and these leading comments:
//!
//! - `in:` and `out:` give the bytes of the buffers in hexadecimal. `out` starts as bytes of 0xee.
//! - `value:` gives those of a third parameter, if there is one.
//! - `block:` is the number of threads, if that is more than one.
//! - Each `flags:` is a run as it stands and, unless it has a level, one with `-O3`. ptxas must accept each, and
//!   for one thread `verify` must agree.
//! - `rules:` names the rules of the rewrites that fire in any of those runs, and no others may.
//! - `needs:` names the rewrites that the module is there for. With any one of them switched off, some run must fail.
//!   Rewrites that each fix it alone are joined by commas, and switched off together.
//! - `has:` and `lacks:` give text that the PTX must or must not have. They are for a defect that only a GPU or a linker
//!   would show.
//!
//! Each module is also rewritten twice, and the second time must change nothing.

mod support;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::{Arguments, Trial};
use support::{Scratch, ptxgen, run};

type Test = fn(&Case);

fn main() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/values");
    let tests: [(&str, Test); 3] =
        [("is_right", is_right), ("needs_its_rewrites", needs_its_rewrites), ("is_rewritten_once", is_rewritten_once)];
    let mut trials = Vec::new();
    for file in walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter().flatten() {
        for (name, test) in tests {
            let path = file.path().to_owned();
            trials.push(Trial::test(format!("{}::{name}", file.file_name().display()), move || {
                test(&Case::read(path));
                Ok(())
            }));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

struct Case {
    path: PathBuf,
    text: String,
    scratch: Scratch,
}

impl Case {
    fn read(path: PathBuf) -> Self {
        let text = std::fs::read_to_string(&path).expect("the module is text");
        let case = Self { path, text, scratch: Scratch::new() };
        assert!(!case.bytes("out").is_empty() && !case.runs().is_empty(), "the module states a run and its result");
        case
    }

    /// What follows `; KEY:` on each such line.
    fn lines(&self, key: &str) -> impl Iterator<Item = &str> {
        let prefix = format!("; {key}:");
        self.text.lines().filter_map(move |line| line.strip_prefix(&prefix)).map(str::trim)
    }

    fn words(&self, key: &str) -> impl Iterator<Item = &str> {
        self.lines(key).flat_map(str::split_whitespace)
    }

    fn bytes(&self, key: &str) -> Vec<u8> {
        hex::decode(self.words(key).collect::<String>()).expect("the bytes are hexadecimal")
    }

    /// The flags of each run.
    fn runs(&self) -> Vec<String> {
        let mut runs = Vec::new();
        for flags in self.lines("flags") {
            runs.push(flags.to_owned());
            if !flags.contains("-O") {
                runs.push(format!("{flags} -O3"));
            }
        }
        runs
    }

    fn launch(&self, subcommand: &str, flags: &str) -> Command {
        let input = self.scratch.write("in.bin", self.bytes("in"));
        let output = self.scratch.write("out.bin", vec![0xee; self.bytes("out").len()]);
        let mut command = ptxgen();
        command.arg(subcommand).arg(&self.path).args(flags.split_whitespace());
        command.args(["--kernel=k", "--grid=1", "--block", self.words("block").next().unwrap_or("1")]);
        command.args([input, output].map(|buffer| format!("--arg=@{}", buffer.display())));
        if self.words("value").next().is_some() {
            command.arg(format!("--arg=bytes:{}", hex::encode(self.bytes("value"))));
        }
        command
    }

    /// Compiles, assembles and executes it. Gives what ptxgen says if all is right, and otherwise what is wrong.
    fn execute(&self, flags: &str) -> Result<String, String> {
        let saved = self.scratch.path().join("saved.bin");
        let mut command = self.launch("run", flags);
        command.args(["-v", "--ptxas"]).arg(support::ptxas("12.9")).arg(format!("--save=1={}", saved.display()));
        let ran = run(&mut command);
        match ran.status {
            Some(0) => {}
            // The backend, the validator or ptxas refuses it, or the kernel faults.
            Some(1) => return Err(ran.err),
            Some(3) if is_crash_of_tool(&ran.err) => return Err(ran.err),
            status => panic!("status {status:?} under {flags}:\n{}", ran.err),
        }
        let written = std::fs::read(&saved).expect("the buffer is saved");
        if written != self.bytes("out") {
            return Err(format!("it writes {}", hex::encode(written)));
        }
        for (key, is_wanted) in [("has", true), ("lacks", false)] {
            for text in self.lines(key) {
                let ptx = run(ptxgen().arg(&self.path).args(flags.split_whitespace())).succeeds();
                if ptx.contains(text) != is_wanted {
                    return Err(format!("`{key}: {text}` is not true of the PTX"));
                }
            }
        }
        Ok(ran.err)
    }
}

fn is_crash_of_tool(diagnostics: &str) -> bool {
    (diagnostics.contains("[llvm-crash]") || diagnostics.contains("[ptxas-crash]")) && !diagnostics.contains("panicked")
}

fn rewrite_rules(diagnostics: &str) -> impl Iterator<Item = String> {
    diagnostics.split(['[', ']']).filter(|word| word.starts_with("rewrite-")).map(str::to_owned)
}

fn is_right(case: &Case) {
    let mut fired = BTreeSet::new();
    for flags in case.runs() {
        let diagnostics = case.execute(&flags).unwrap_or_else(|failure| panic!("under {flags}: {failure}"));
        fired.extend(rewrite_rules(&diagnostics));
    }
    // What lanes see of each other depends on their order, which the IR leaves open.
    for flags in case.lines("flags").filter(|_| case.words("block").next().is_none()) {
        run(case.launch("verify", flags).arg("--min-coverage=0")).succeeds();
    }
    assert_eq!(fired, case.words("rules").map(str::to_owned).collect());
}

fn needs_its_rewrites(case: &Case) {
    assert!(case.words("needs").next().is_some(), "the module names the rewrite that it is for");
    for rewrite in case.words("needs") {
        let fails = |flags: &String| case.execute(&format!("{flags} --skip-rewrite={rewrite}")).is_err();
        assert!(case.runs().iter().any(fails), "the module is right without `{rewrite}`");
    }
}

/// The optimiser may bring a pattern back, so it does not run again. `-O0` hardly optimises, and still turns on the
/// rewrites that guard against the optimiser.
fn is_rewritten_once(case: &Case) {
    let mut runs: BTreeSet<_> = case.runs().into_iter().collect();
    runs.extend(case.lines("flags").filter(|flags| !flags.contains("-O")).take(1).map(|flags| format!("{flags} -O0")));
    for flags in runs {
        let mut command = ptxgen();
        command.arg(&case.path).args(flags.split_whitespace()).args(["--emit=llvm-ir", "-o-"]);
        let first = run(&mut command).succeeds();

        let file = case.scratch.write("first.ll", &first);
        let mut command = ptxgen();
        command.arg(&file).args(["--emit=llvm-ir", "-o-", "-v"]);
        command.args(flags.split_whitespace().filter(|&flag| flag == "-O0" || !flag.starts_with("-O")));
        let second = run(&mut command).ends(0, "");
        assert!(rewrite_rules(&second.err).next().is_none(), "under {flags} a rewrite fires again:\n{}", second.err);
        if code(&first) != code(&second.out) {
            // The parser itself resets the attributes of intrinsics.
            let reread = run(support::llvm_tool("opt").arg("-S").arg(&file)).succeeds();
            assert_eq!(code(&reread), code(&second.out), "under {flags} the second run changes the module");
        }
    }
}

/// The lines of IR without their comments, which name the file and list predecessors in no fixed order.
fn code(module: &str) -> Vec<&str> {
    module.lines().filter_map(|line| line.split("; ").next()).map(str::trim_end).collect()
}
