//! The commands that are built on `verify`.

use crate::support::{self, Scratch};
use crate::{command, kernel};

/// llc computes it inexactly.
const REMAINDER: &str =
    "%y = fadd float %x, 1.0\nstore volatile float %y, ptr %out\n%r = frem float %x, 360.0\nstore float %r, ptr %out";

#[test]
fn the_gate_verifies_by_flag_or_key_and_a_baseline_knows_the_findings() {
    let scratch = Scratch::new();
    scratch.write("wrong.ll", kernel("float", REMAINDER));
    scratch.write("undefined.ll", kernel("i32", "store i32 1, ptr null"));
    command(&scratch, "check . --llc 19").succeeds();
    command(&scratch, "check . --verify").ends(0, "warning[unverified]");
    let json = command(&scratch, "check . --llc 19 --verify --format json").ends(1, "").out;
    assert!(support::valid_json(&json, "check-1").to_string().contains("wrong-code"), "{json}");
    for format in ["sarif", "junit", "github"] {
        let out = command(&scratch, &format!("check . --llc 19 --verify --format {format}")).ends(1, "").out;
        assert!(out.contains("wrong-code") && out.contains("the IR stores"), "{out}");
    }
    scratch.write("ptxgen.toml", "verify = true\nlaunches = 100\n");
    command(&scratch, "check . --llc 19").ends(1, "error[wrong-code]");
    command(&scratch, "check . --llc 19 --baseline known.json --update-baseline").succeeds();
    assert!(
        !command(&scratch, "check . --llc 19 --baseline known.json --seed 5").ends(0, "").err.contains("wrong-code")
    );
}

#[test]
fn bisect_and_reduce_go_by_wrong_values() {
    let scratch = Scratch::new();
    scratch.write("k.ll", kernel("float", REMAINDER));
    let table = command(&scratch, "bisect k.ll --llc 19").succeeds();
    assert!(
        regex::Regex::new(r"llc 19\S+ +wrong code +at byte 0 .*\nptxgen +fine").unwrap().is_match(&table),
        "{table}"
    );
    let small = command(&scratch, "reduce k.ll --llc 19 --launches 100").ends(0, "[wrong-code]").out;
    assert!(small.contains("frem") && !small.contains("fadd"), "{small}");
}

#[test]
fn the_gate_takes_the_least_coverage_from_its_key() {
    let rare = "store i32 1, ptr %out\n%h = mul i32 %x, 2654435761\n%is = icmp eq i32 %h, 77\n\
                br i1 %is, label %rare, label %end\nrare:\nstore i32 2, ptr %out\nbr label %end\nend:";
    let scratch = Scratch::new();
    scratch.write("k.ll", kernel("i32", rare));
    scratch.write("ptxgen.toml", "verify = true\nlaunches = 20\n");
    assert!(!command(&scratch, "check .").ends(0, "").err.contains("unverified"));
    scratch.write("ptxgen.toml", "verify = true\nlaunches = 20\nmin-coverage = 90\n");
    command(&scratch, "check .").ends(0, "the minimum is 90%");
}
