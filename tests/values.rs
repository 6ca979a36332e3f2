//! Runs each module under `tests/values`, which LLVM alone compiles wrongly or not at all, and compares what it writes.
//!
//! A module has a kernel `k(in, out)`, which one thread runs, and these leading comments:
//!
//! - `in:` and `out:` give the bytes of the buffers in hexadecimal. `out` starts as bytes of 0xee.
//! - Each `flags:` is a run as it stands and, unless it has a level, one with `-O3`. ptxas must accept each, and
//!   `verify` must agree.
//! - `rules:` names the rewrites that fire in any of those runs, and no others may.

mod support;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Failed, Trial};
use support::{Scratch, ptxgen, run};

fn main() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/values");
    let files = walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter().flatten();
    let trials = files.map(|file| Trial::test(file.file_name().display().to_string(), move || test(file.into_path())));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

fn test(path: PathBuf) -> Result<(), Failed> {
    let (text, scratch) = (std::fs::read_to_string(&path)?, Scratch::new());
    let values = |key: &'static str| text.lines().filter_map(move |line| line.strip_prefix(key));
    let bytes = |key| hex::decode(values(key).collect::<String>().replace(' ', ""));
    let wanted = bytes("; out:")?;
    let buffers = [scratch.write("in.bin", bytes("; in:")?), scratch.write("out.bin", vec![0xee; wanted.len()])];
    let (saved, mut fired) = (scratch.path().join("saved.bin"), BTreeSet::new());
    assert!(!wanted.is_empty() && values("; flags:").next().is_some(), "the module states a run and its result");
    for flags in values("; flags:") {
        for level in [None].into_iter().chain((!flags.contains("-O")).then_some(Some("-O3"))) {
            let mut command = ptxgen();
            command.arg("run").arg(&path).args(["--kernel", "k", "-v", "--ptxas"]).arg(support::ptxas("12.9"));
            command.args(buffers.iter().map(|buffer| format!("--arg=@{}", buffer.display())));
            command.arg(format!("--save=1={}", saved.display())).args(flags.split_whitespace()).args(level);
            let said = run(&mut command).ends(0, "").err;
            assert_eq!(std::fs::read(&saved)?, wanted, "under{flags} {}", level.unwrap_or_default());
            fired.extend(said.split(['[', ']']).filter(|word| word.starts_with("rewrite-")).map(str::to_owned));
        }
        let mut command = ptxgen();
        command.arg("verify").arg(&path).args(["--kernel=k", "--block=1", "--grid=1"]).args(flags.split_whitespace());
        run(command.args(buffers.iter().map(|buffer| format!("--arg=@{}", buffer.display())))).succeeds();
    }
    assert_eq!(fired, values("; rules:").flat_map(str::split_whitespace).map(str::to_owned).collect());
    Ok(())
}
