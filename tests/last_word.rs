//! A real ptxas overrules the validator.

mod support;

use std::path::Path;
use std::process::Command;

use support::{Ran, Scratch, ptxgen, run};

const NOTE: &str = "ptxas 12.9 accepts it";

/// An instruction that ptxas takes, and that is nested deeper than ptxgen reads.
fn too_deep() -> String {
    format!("bar.sync {}1{};", "(".repeat(200), ")".repeat(200))
}

fn kernel(before: &str, body: &str) -> String {
    format!(".version 7.8\n.target sm_70\n.address_size 64\n{before}\n.visible .entry k() {{\n{body}\nret;\n}}\n")
}

fn with_ptxas(release: &str, input: &Path, arguments: &[&str]) -> Command {
    let mut command = ptxgen();
    command.args(arguments).arg(input).env("PTXGEN_PTXAS", support::ptxas(release));
    command
}

fn check(release: &str, flags: &[&str], ptx: &str) -> Ran {
    let scratch = Scratch::new();
    run(with_ptxas(release, &scratch.write("k.ptx", ptx), &["check"]).args(flags))
}

#[track_caller]
fn stands(ran: Ran, rule: &str) {
    let ran = ran.ends(1, &format!("error[{rule}]"));
    assert!(!ran.err.contains("accepts it") && !ran.err.contains("[ptxas]"), "{}", ran.err);
}

#[test]
fn what_ptxas_accepts_is_a_warning() {
    let ptx = kernel("", &too_deep());
    check("12.9", &[], &ptx).ends(0, "warning[ptx-syntax]").ends(0, NOTE);
    check("12.9", &["--cuda", "12.9"], &ptx).ends(0, NOTE);
    check("12.9", &[], &kernel("", &too_deep().repeat(1100))).ends(0, "the rest are not shown");
    stands(check("12.9", &["--ptxas", "off"], &ptx), "ptx-syntax");
}

#[test]
fn what_ptxas_refuses_too_is_reported_once() {
    stands(check("12.9", &[], &kernel("", "frob;")), "unknown-instruction");
}

#[test]
fn what_the_user_asks_for_stands() {
    let ptx = kernel("", &too_deep());
    stands(check("12.9", &["--deny", "ptx-syntax"], &ptx), "ptx-syntax");
    stands(check("12.9", &["--cuda", "13.5"], &ptx), "ptx-syntax");
    check("12.9", &["--deny", "warnings"], &ptx).ends(1, "error[ptx-syntax]");
}

#[test]
fn what_the_run_of_ptxas_cannot_disprove_stands() {
    stands(check("13.5", &["--arch", "sm_60"], &kernel("", "")), "target-mismatch");
    let large = kernel(".shared .b8 s[50000];", ".reg .b16 h; st.volatile.shared.b8 [s], h;");
    stands(check("12.9", &["--external", "f"], &large), "shared-limit");
    stands(check("12.9", &["--external", "f"], &kernel(".extern .func g();", "call g;")), "undefined-symbol");
}

#[test]
fn a_text_that_was_read_in_part_is_not_executed() {
    let scratch = Scratch::new();
    let input = scratch.write("k.ptx", kernel("", &too_deep()));
    run(ptxgen().arg("run").arg(input).arg("--ptxas").arg(support::ptxas("12.9"))).ends(2, "only in part");
}

#[cfg(feature = "llvm")]
#[test]
fn the_output_of_a_compilation_is_written() {
    let scratch = Scratch::new();
    let ir = format!(
        "define ptx_kernel void @k() {{\n  call void asm sideeffect \"{}\", \"\"()\n  ret void\n}}\n",
        too_deep()
    );
    let input = scratch.write("k.ll", ir);
    let cubin = scratch.path().join("k.cubin");
    assert!(run(&mut with_ptxas("12.9", &input, &["--arch", "sm_70"])).ends(0, NOTE).out.contains("bar.sync"));
    run(with_ptxas("12.9", &input, &["--arch", "sm_70", "--emit", "cubin"]).arg("-o").arg(&cubin)).ends(0, NOTE);
    assert!(std::fs::read(cubin).unwrap().starts_with(b"\x7fELF"));
}
