//! `ptxgen verify`: what it must find, what it must let pass, and the commands that are built on it.

mod commands;
mod findings;
mod floats;
mod interface;
mod open_values;
mod planted;
mod promises;
mod reach;
#[path = "../support/mod.rs"]
mod support;
mod threads;

use support::{Ran, Scratch, ptxgen, run};

/// Enough launches for a small kernel that must agree. The default takes long in a build for tests.
const FEW: &str = "--launches 40";

/// A kernel `k(out, x)` with some code.
fn kernel(parameter: &str, code: &str) -> String {
    format!("define ptx_kernel void @k(ptr %out, {parameter} %x) {{\n{code}\nret void\n}}\n")
}

fn command(scratch: &Scratch, words: &str) -> Ran {
    run(ptxgen().current_dir(scratch.path()).args(words.split_whitespace()))
}

/// Verifies ptxgen's own compilation of a module.
fn verify(ir: &str, flags: &str) -> Ran {
    let scratch = Scratch::new();
    scratch.write("k.ll", ir);
    command(&scratch, &format!("verify k.ll --arch sm_70 {flags}"))
}

/// Asserts that it agrees, and without a word of warning.
#[track_caller]
fn assert_agrees(ir: &str, flags: &str) {
    let ran = verify(ir, flags);
    assert!(ran.status == Some(0) && !ran.err.contains("warning["), "{flags}\n{ir}\n{}{}", ran.out, ran.err);
}

fn compiled(ir: &str) -> String {
    let scratch = Scratch::new();
    scratch.write("k.ll", ir);
    command(&scratch, "k.ll --arch sm_70").succeeds()
}

fn against_ptx(scratch: &Scratch, ir: &str, ptx: &str, flags: &str) -> Ran {
    scratch.write("k.ll", ir);
    scratch.write("other.ptx", ptx);
    command(scratch, &format!("verify k.ll --against other.ptx {flags}"))
}

/// Verifies a module against the PTX of another.
fn against(scratch: &Scratch, ir: &str, other: &str, flags: &str) -> Ran {
    against_ptx(scratch, ir, &compiled(other), flags)
}

#[track_caller]
fn replaced(text: &str, right: &str, wrong: &str) -> String {
    assert!(text.contains(right), "`{right}` is not in:\n{text}");
    text.replace(right, wrong)
}

/// The same where the other module has one part of its text replaced.
#[track_caller]
fn with_fault(ir: &str, right: &str, wrong: &str, flags: &str) -> Ran {
    against(&Scratch::new(), ir, &replaced(ir, right, wrong), flags)
}

/// The same where that is a part of its own PTX.
#[track_caller]
fn with_fault_in_ptx(ir: &str, right: &str, wrong: &str, flags: &str) -> Ran {
    against_ptx(&Scratch::new(), ir, &replaced(&compiled(ir), right, wrong), flags)
}
