//! What `exec` finds in `programs/faults.cu`, and that it is quiet once each fault is fixed.

use crate::support::{Ran, Scratch, run, valid_json};
use crate::{cuda_program, exec, exec_command, line_of, rules};

fn faults(flags: &[&str], part: &str) -> Ran {
    exec(flags, cuda_program("faults", &[]), &[part])
}

/// The program goes on, there is one finding with these texts, and the fixed part has none.
#[track_caller]
fn finds(part: &str, rule: &str, texts: &[&str]) {
    let ran = faults(&[], part).ends(1, "; 1 error, 0 warnings");
    assert_eq!((rules(&ran), &ran.out[..]), (vec![rule], "the end\n"), "{}", ran.err);
    texts.iter().for_each(|text| assert!(ran.err.contains(text), "{text}:\n{}", ran.err));
    exec(&[], cuda_program("faults", &[]), &[part, "fixed"]).ends(0, "; 0 errors, 0 warnings");
}

fn line(mark: &str) -> String {
    line_of("faults.cu", mark)
}

#[test]
fn a_race_within_a_kernel() {
    finds("race", "data-race", &[&line("reverses"), "in kernel `reverse`, with a grid of 1 and blocks of 64"]);
    faults(&["--unchecked"], "race").ends(0, "; 0 errors");
}

#[test]
fn a_kernel_that_leaves_its_buffer() {
    finds("overrun", "out-of-bounds", &[&line("fills"), "parameter 0 points into that buffer"]);
}

#[test]
fn freed_memory() {
    finds("freed", "use-after-free", &[&line("fills")]);
    finds("freed-copy", "use-after-free", &["`cuMemcpyDtoH` reads 256 bytes at byte 0 of a device buffer"]);
    finds("freed-twice", "use-after-free", &["`cuMemFree` frees a device buffer of 256 bytes"]);
}

#[test]
fn a_copy_that_leaves_its_buffer() {
    finds("long-copy", "out-of-bounds", &["writes 260 bytes at byte 0 of a device buffer, which has 256 bytes"]);
    finds("long-fill", "out-of-bounds", &["writes 256 bytes at byte 4 of a device buffer"]);
}

#[test]
fn memory_that_nothing_has_written() {
    finds("unwritten", "undefined-value", &[&line("tests"), "byte 128 of a device buffer"]);
    finds("unwritten-copied", "undefined-value", &[&line("tests"), "byte 128 of a device buffer"]);
    finds("unwritten-heap", "undefined-value", &[&line("expects zero"), "a block from `malloc`"]);
}

#[test]
fn races_between_streams() {
    finds("streams", "data-race", &[&line("fills"), &line("tests"), "in stream 2", "in stream 1"]);
    finds("non-blocking", "data-race", &["a memset in the default stream writes it"]);
    finds("asynchronous-copy", "data-race", &[&line("fills"), "a copy in stream 2 reads byte 0"]);
    finds("two-copies", "data-race", &["a copy in stream 2 writes byte 0 of a pinned buffer"]);
    finds("asynchronous-free", "data-race", &["an asynchronous free in stream 2"]);
    finds("graph", "data-race", &["in a graph", "make the later node depend"]);
}

#[test]
fn streams_that_share_only_atomics_reads_or_a_word_do_not_race() {
    faults(&[], "harmless").ends(0, "; 0 errors, 0 warnings");
}

#[test]
fn findings_of_several_processes_are_merged_by_site() {
    let script =
        r#"for test in d c b a; do PYTEST_CURRENT_TEST="t.py::$test (call)" "$0" race & done; "$0" freed; wait"#;
    let ran = exec(&[], "sh", &["-c", script, cuda_program("faults", &[]).to_str().unwrap()]);
    let ran = ran.ends(1, "5 launches of 2 kernels in 5 processes");
    assert_eq!(rules(&ran).len(), 2, "{}", ran.err);
    assert!(ran.err.contains("in the tests `t.py::a`, `t.py::b`, `t.py::c` and 1 other"), "{}", ran.err);
}

#[test]
fn the_formats_are_those_of_the_gate() {
    let scratch = Scratch::new();
    let file = scratch.path().join("report.json");
    let mut command =
        exec_command(&["--format=json", "-o", file.to_str().unwrap()], cuda_program("faults", &[]), &["race"]);
    let ran = run(command.env("PTXGEN_TEST", "a <test>")).ends(1, "error[data-race]");
    assert_eq!(ran.out, "the end\n");
    let report = valid_json(&std::fs::read_to_string(file).unwrap(), "check-1");
    assert_eq!((&report["verdict"], &report["files"][0]["path"]), (&"failed".into(), &"a <test>".into()));
    assert_eq!(report["files"][0]["findings"][0]["source"]["location"]["file"], "faults.cu");

    assert!(faults(&["--format=github"], "race").out.contains("\n::error file=faults.cu,line="));
    let junit = faults(&["--format=junit"], "long-copy").out;
    let document = roxmltree::Document::parse(junit.strip_prefix("the end\n").unwrap()).unwrap();
    assert!(document.descendants().any(|node| node.attribute("type") == Some("out-of-bounds")));
}

#[test]
fn levels_and_excuses_apply() {
    faults(&["--warn=data-race"], "streams").ends(0, "; 0 errors, 1 warning");
    faults(&["--allow=data-race"], "streams").ends(0, "; 0 errors, 0 warnings");
    let scratch = Scratch::new();
    let config =
        scratch.write("ptxgen.toml", format!("[[excuse]]\nrule = \"data-race\"\nat = \"{}\"\n", line("tests")));
    let flags = ["--config", config.to_str().unwrap()];
    faults(&flags, "streams").ends(0, "1 excused");
    faults(&flags, "race").ends(1, "1 error");
}

#[test]
fn a_baseline_accepts_only_what_it_has_and_keeps_what_did_not_run() {
    let scratch = Scratch::new();
    let baseline = format!("--baseline={}", scratch.path().join("baseline.json").display());
    for part in ["race", "long-copy", "streams"] {
        faults(&[&baseline, "--update-baseline"], part).ends(0, "1 excused");
    }
    for part in ["race", "long-copy", "streams"] {
        faults(&[&baseline], part).ends(0, "1 excused");
    }
    for part in ["overrun", "long-fill", "asynchronous-copy"] {
        faults(&[&baseline], part).ends(1, "1 error");
    }
    exec(&[&baseline, "--update-baseline"], cuda_program("faults", &[]), &["race", "fixed"]).ends(0, "0 errors");
    faults(&[&baseline], "race").ends(1, "1 error");
}
