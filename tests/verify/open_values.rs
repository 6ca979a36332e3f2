//! Values that the IR leaves open may be anything in the PTX. Those that it defines may not be undefined there.

use crate::support::Scratch;
use crate::{FEW, against, assert_agrees, kernel, with_fault, with_fault_in_ptx};

#[test]
fn what_the_ir_leaves_open_agrees() {
    let fused =
        "%p = fmul contract float %x, %x\n%r = fadd contract float %p, 0x3FB99999A0000000\nstore float %r, ptr %out";
    let address = "%slot = alloca i32\nstore ptr %slot, ptr %out";
    for (parameter, code, (right, wrong)) in [
        ("i32", "%r = add nsw i32 2147483647, 1\nstore i32 %r, ptr %out", ("add nsw", "mul")),
        ("i32", "%r = freeze i32 undef\nstore i32 %r, ptr %out", ("undef", "99")),
        (
            "i32",
            "%slot = alloca i32\n%r = load i32, ptr %slot\nstore i32 %r, ptr %out",
            ("load i32, ptr %slot", "add i32 1, 2"),
        ),
        (
            "float",
            "%r = fdiv float 0.0, 0.0\nstore float %r, ptr %out",
            ("fdiv float 0.0, 0.0", "bitcast i32 -1 to float"),
        ),
        ("float", fused, (" contract", "")),
        ("i32", address, ("%slot = alloca i32", "%slot = getelementptr i8, ptr %out, i64 8")),
    ] {
        with_fault(&kernel(parameter, code), right, wrong, "--launches 50").succeeds();
    }
    // Without the flag, or in the bits that the IR defines, the same changes show.
    against(&Scratch::new(), &kernel("float", &fused.replace(" contract", "")), &kernel("float", fused), "")
        .ends(1, "wrong-code");
    with_fault(
        &kernel("i32", "%r = and i32 undef, 15\nstore i32 %r, ptr %out"),
        "and i32 undef, 15",
        "or i32 16, 0",
        "",
    )
    .ends(1, "wrong-code");
    with_fault(&kernel("float", "%r = fdiv float 0.0, 0.0\nstore float %r, ptr %out"), "0.0, 0.0", "1.0, 0.0", "")
        .ends(1, "inf");
}

#[test]
fn an_undefined_value_that_only_the_ptx_uses_is_wrong_code() {
    // Local memory reads as zero, so only the use shows it.
    let ir = kernel(
        "i32",
        "%slot = alloca i32\nstore volatile i32 0, ptr %slot\n%index = load volatile i32, ptr %slot\n\
         %at = getelementptr i32, ptr %out, i32 %index\nstore i32 %x, ptr %at",
    );
    assert_agrees(&ir, FEW);
    with_fault(&ir, "store volatile i32 0, ptr %slot", "", "").ends(1, "is at fault where the IR is not");
}

#[test]
fn an_undefined_value_stays_so_through_a_shuffle() {
    let ir = kernel(
        "i32",
        "%lane = call i32 @llvm.nvvm.read.ptx.sreg.laneid()\n%is = icmp ult i32 %lane, 16\n\
         %some = select i1 %is, i32 %x, i32 undef\n\
         %r = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %some, i32 16, i32 31)\n\
         %at = getelementptr i32, ptr %out, i32 %lane\nstore i32 %r, ptr %at",
    );
    let flags = format!("--block 32 {FEW}");
    with_fault(&ir, "i32 undef", "i32 12345", &flags).succeeds();
    with_fault_in_ptx(&ir, "shfl.sync.bfly", "shfl.sync.idx", "--block 32 --arg i32[32] --arg i32:7").succeeds();
    with_fault(&ir, "i32 %x, i32 undef", "i32 5, i32 undef", &flags).ends(1, "wrong-code");
}

#[test]
fn a_weak_symbol_that_nothing_defines_may_be_passed_around() {
    // clang passes `threadIdx` in this way when it does not optimise.
    let ir = "@builtin = extern_weak addrspace(1) global i8\n\
              define internal i32 @get(ptr noundef nonnull dereferenceable(1) %this) {\nret i32 4\n}\n"
        .to_owned()
        + &kernel(
            "i32",
            "%r = call i32 @get(ptr addrspacecast (ptr addrspace(1) @builtin to ptr))\nstore i32 %r, ptr %out",
        );
    assert_agrees(&ir, FEW);
}
