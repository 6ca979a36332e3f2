//! A module that needs a newer GPU gets one error, with no search, and the flag in it makes the module compile.

#![cfg(test)]

mod support;

use support::{Ran, Scratch, ptxgen, run};

fn compile(body: &str, flags: &str) -> Ran {
    let scratch = Scratch::new();
    let text =
        format!("define ptx_kernel void @k(ptr %p, ptr addrspace(3) %s, i32 %x, float %f) {{\n{body}\nret void\n}}\n");
    run(ptxgen().arg(scratch.write("k.ll", text)).arg("-v").args(flags.split_whitespace()))
}

const NANOSLEEP: &str = "call void @llvm.nvvm.nanosleep(i32 %x)";
const COMMIT: &str = "call void @llvm.nvvm.cp.async.commit.group()";
const WGMMA: &str = "call void @llvm.nvvm.wgmma.fence.sync.aligned()";

#[test]
fn the_gpu_that_is_named_is_the_oldest_that_works() {
    let kept = |ty: &str, call: &str| format!("%r = call {ty} {call}\nstore {ty} %r, ptr %p");
    let cases = [
        (NANOSLEEP.to_owned(), "sm_62", "sm_70"),
        (kept("i32", "@llvm.nvvm.match.any.sync.i32(i32 -1, i32 %x)"), "sm_62", "sm_70"),
        (kept("i32", "@llvm.nvvm.ldmatrix.sync.aligned.m8n8.x1.b16(ptr addrspace(3) %s)"), "sm_72", "sm_75"),
        (COMMIT.to_owned(), "sm_75", "sm_80"),
        (kept("i32", "@llvm.nvvm.redux.sync.add(i32 %x, i32 -1)"), "sm_75", "sm_80"),
        (kept("i32", "@llvm.nvvm.f2tf32.rna(float %f)"), "sm_75", "sm_80"),
        (kept("i16", "@llvm.nvvm.ff.to.e4m3x2.rn(float %f, float %f)"), "sm_88", "sm_89"),
        (kept("i32", "@llvm.nvvm.read.ptx.sreg.cluster.ctarank()"), "sm_89", "sm_90"),
        ("call void @llvm.nvvm.cp.async.bulk.commit.group()".to_owned(), "sm_89", "sm_90"),
        (WGMMA.to_owned(), "sm_90", "sm_90a"),
        ("call void @llvm.nvvm.tcgen05.wait.ld()".to_owned(), "sm_90a", "sm_100a"),
        (r#"call void asm sideeffect "{\0A\09wgmma.fence.sync.aligned;\0A}", ""()"#.to_owned(), "sm_90", "sm_90a"),
        (format!("{NANOSLEEP}\n{WGMMA}\n{COMMIT}"), "sm_90", "sm_90a"),
    ];
    for (body, before, needed) in cases {
        for flags in [String::new(), format!("--arch {before}")] {
            let said = compile(&body, &flags).ends(1, &format!("compile with `--arch {needed}`")).err;
            assert!(said.matches("error[").count() == 1 && !said.contains("as a probe"), "{said}");
        }
        compile(&body, &format!("--arch {needed}")).succeeds();
    }
}

#[test]
fn the_error_is_at_what_needs_most_and_names_the_rest() {
    let said = compile(&format!("{NANOSLEEP}\n{WGMMA}\n{COMMIT}"), "").ends(1, "k.ll:3:1").err;
    assert!(said.contains("sm_60 also lacks `llvm.nvvm.nanosleep` and `llvm.nvvm.cp.async.commit.group`"), "{said}");
}

#[test]
fn code_that_the_backend_drops_needs_no_gpu() {
    let under =
        |condition: &str| format!("{condition}\nbr i1 %is, label %new, label %old\nnew:\n{WGMMA}\nbr label %old\nold:");
    compile(&under("%is = icmp eq i32 1, 2"), "").succeeds();
    compile("call i32 @llvm.nvvm.read.ptx.sreg.cluster.ctarank()", "").succeeds();
    // The search for a PTX version goes on too.
    compile(&format!("{NANOSLEEP}\n{}", under("%is = icmp eq i32 1, 2")), "--arch sm_70").succeeds();
}
