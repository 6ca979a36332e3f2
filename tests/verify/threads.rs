//! Several threads: barriers, races, atomics and fences.

use crate::support::Scratch;
use crate::{FEW, against, assert_agrees, kernel, with_fault, with_fault_in_ptx};

const THREADS: &str = "
@tile = internal addrspace(3) global [256 x i32] undef
define ptx_kernel void @k(ptr %in, ptr %out, i32 %n) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %at = getelementptr i32, ptr %in, i32 %tid
  %own = load i32, ptr %at
  %slot = getelementptr i32, ptr addrspace(3) @tile, i32 %tid
  store i32 %own, ptr addrspace(3) %slot
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %first = load i32, ptr addrspace(3) @tile
  %next = call i32 @llvm.nvvm.shfl.sync.down.i32(i32 -1, i32 %own, i32 1, i32 31)
  %sum = call i32 asm \"add.s32 $0, $1, $2;\", \"=r,r,r\"(i32 %first, i32 %next)
  atomicrmw add ptr %out, i32 %sum monotonic
  ret void
}";

const BARRIER: &str = "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)";

/// Block 0 publishes a value, and block 1 reads it if it sees the flag.
const MESSAGE: &str = "
@data = internal addrspace(1) global i32 0
@flag = internal addrspace(1) global i32 0
define ptx_kernel void @k(ptr %out) {
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  switch i32 %block, label %end [ i32 0, label %send  i32 1, label %receive ]
send:
  store i32 5, ptr addrspace(1) @data
  fence release
  store atomic i32 1, ptr addrspace(1) @flag monotonic, align 4
  br label %end
receive:
  %seen = load atomic i32, ptr addrspace(1) @flag acquire, align 4
  %is = icmp eq i32 %seen, 0
  br i1 %is, label %receive, label %read
read:
  %value = load i32, ptr addrspace(1) @data
  store i32 %value, ptr %out
  br label %end
end:
  ret void
}";

#[test]
fn threads_barriers_warps_assembly_and_atomics_are_interpreted() {
    assert!(against(&Scratch::new(), THREADS, THREADS, "--launches 16").succeeds().contains("agrees"));
    for (right, wrong) in
        [("i32 1, i32 31", "i32 2, i32 31"), ("add.s32", "sub.s32"), ("atomicrmw add", "atomicrmw or")]
    {
        with_fault(THREADS, right, wrong, "").ends(1, "error[wrong-code]");
    }
}

#[test]
fn a_race_that_only_the_ptx_has_is_wrong_code() {
    with_fault(THREADS, BARRIER, "", "").ends(1, "is at fault where the IR is not");
}

#[test]
fn a_race_within_a_warp_in_the_ir_does_not_excuse_one_between_warps() {
    let ir = "@tile = internal addrspace(3) global [64 x i32] undef\n".to_owned()
        + &kernel(
            "i32",
            &format!(
                "%tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n%own = getelementptr i32, ptr addrspace(3) @tile, i32 %tid\n\
                 store i32 %tid, ptr addrspace(3) %own\n{BARRIER}\n%far = xor i32 %tid, 32\n\
                 %other = getelementptr i32, ptr addrspace(3) @tile, i32 %far\n%got = load i32, ptr addrspace(3) %other\n\
                 call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 1)\n\
                 %first = load i32, ptr addrspace(3) @tile\n%sum = add i32 %got, %first\n\
                 %r = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %sum, i32 1, i32 31)\n\
                 %at = getelementptr i32, ptr %out, i32 %tid\nstore i32 %r, ptr %at"
            ),
        );
    with_fault(&ir, BARRIER, "", "--block 64 --grid 1").ends(1, "wrong-code");
}

#[test]
fn a_race_in_the_ir_gives_no_alarm() {
    let ir =
        kernel("i32", "%tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n%r = add i32 %tid, 1\nstore i32 %r, ptr %out");
    let ran = with_fault(&ir, "add i32 %tid, 1", "sub i32 32, %tid", "--block 32").ends(3, "but its threads race");
    assert!(ran.out.contains("could not tell"), "{}", ran.out);
    against(&Scratch::new(), &ir, &ir, "--block 32 --launches 2").ends(0, "warning[undefined-in-ir]");
}

#[test]
fn a_race_in_the_ir_excuses_only_its_own_bytes() {
    let ir = kernel(
        "i32",
        "%tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\nstore i32 %tid, ptr %out\n%next = add i32 %tid, 1\n\
         %at = getelementptr i32, ptr %out, i32 %next\nstore i32 7, ptr %at",
    );
    with_fault(&ir, "store i32 7", "store i32 8", "--block 32").ends(1, "wrong-code");
}

#[test]
fn an_atomic_that_has_become_a_load_and_a_store_is_wrong_code() {
    let update = "%old = atomicrmw add ptr %out, i32 1 monotonic";
    let ir = kernel(
        "i32",
        &format!(
            "{update}\n%next = add i32 %old, 1\n%at = getelementptr i32, ptr %out, i32 %next\nstore i32 9, ptr %at"
        ),
    );
    assert_agrees(&ir, FEW);
    for [load, store] in [
        ["load i32, ptr %out", "store i32 %new, ptr %out"],
        ["load atomic i32, ptr %out monotonic, align 4", "store atomic i32 %new, ptr %out monotonic, align 4"],
    ] {
        with_fault(&ir, update, &format!("%old = {load}\n%new = add i32 %old, 1\n{store}"), "").ends(1, "wrong-code");
    }
}

#[test]
fn what_depends_on_the_order_of_atomics_is_compared_in_one_order() {
    let ir = kernel(
        "ptr noalias",
        "%tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n%old = atomicrmw xchg ptr %x, i32 %tid monotonic\n\
         %r = add i32 %old, 3\n%at = getelementptr i32, ptr %out, i32 %tid\nstore i32 %r, ptr %at",
    );
    assert_agrees(&ir, &format!("-O3 {FEW}"));
    with_fault(&ir, "%old, 3", "%old, 4", "--block 64").ends(1, "wrong-code");
}

#[test]
fn a_lost_fence_or_acquire_is_wrong_code() {
    assert_agrees(MESSAGE, FEW);
    with_fault(MESSAGE, "fence release", "", "").ends(1, "wrong-code");
    with_fault(MESSAGE, "@flag acquire", "@flag monotonic", "").ends(1, "wrong-code");
    with_fault_in_ptx(MESSAGE, "ld.acquire.sys", "ld.acquire.cta", "").ends(1, "wrong-code");
}

#[test]
fn a_lost_fence_between_atomics_shows_under_other_schedules() {
    // All accesses are atomic, so there is no race. Only the fences keep both blocks from reading zero.
    let ir = "
        @flags = internal addrspace(1) global [2 x i32] zeroinitializer
        define ptx_kernel void @k(ptr %out) {
          %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
          %other = xor i32 %block, 1
          %mine = getelementptr i32, ptr addrspace(1) @flags, i32 %block
          %theirs = getelementptr i32, ptr addrspace(1) @flags, i32 %other
          store atomic i32 1, ptr addrspace(1) %mine monotonic, align 4
          fence seq_cst
          %seen = load atomic i32, ptr addrspace(1) %theirs monotonic, align 4
          %at = getelementptr i32, ptr %out, i32 %block
          store i32 %seen, ptr %at
          ret void
        }";
    let launch = "--grid 2 --block 1 --arg i32[2]";
    assert_agrees(ir, launch);
    with_fault(ir, "fence seq_cst", "", launch).ends(1, "wrong-code");
}
