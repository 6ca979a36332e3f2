//! The launches that are made up, the coverage that they must reach, and the IR that gets a verdict.

use crate::support::Scratch;
use crate::{FEW, against, assert_agrees, command, compiled, kernel, verify, with_fault, with_fault_in_ptx};

#[test]
fn launches_are_steered_toward_rare_code_and_edge_values() {
    let guarded = "%is = icmp eq i32 %x, 7654321\nbr i1 %is, label %rare, label %end\nrare:\nstore i32 1, ptr %out\nbr label %end\nend:";
    with_fault(&kernel("i32", guarded), "store i32 1", "store i32 2", "").ends(1, "u32:0x74cbb1");
    with_fault(&kernel("float", "%r = fneg float %x\nstore float %r, ptr %out"), "fneg float", "fsub float 0.0,", "")
        .ends(1, "0x80000000");
    let far = "%at = getelementptr i32, ptr %out, i32 30000\nstore i32 %x, ptr %at";
    with_fault(&kernel("i32", far), "30000", "30001", "").ends(1, "at byte 120000");
}

/// Each thread of the grid stores a value of its own.
const INDEXED: &str = "%tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n%size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()\n\
                       %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()\n%first = mul i32 %block, %size\n\
                       %index = add i32 %first, %tid\n%at = getelementptr i32, ptr %out, i32 %index\n";

#[test]
fn launches_have_several_blocks_and_blocks_of_1024_threads() {
    let ir = kernel("i32", &format!("{INDEXED}%r = add i32 %tid, %block\nstore i32 %r, ptr %at"));
    with_fault(&ir, "add i32 %tid, %block", "add i32 %tid, 0", "").ends(1, "--grid");
    with_fault(&ir, "%r = add i32 %tid,", "%low = and i32 %tid, 511\n%r = add i32 %low,", "").ends(1, "--block=1024");
}

#[test]
fn a_kernel_whose_threads_have_much_work_still_gets_several_blocks() {
    let ir = "declare float @__nv_expf(float)\n".to_owned()
        + &kernel(
            "i32",
            &format!(
                "entry:\n{INDEXED}%rounds = mul i32 %x, 12\nbr label %loop\nloop:\n\
                 %round = phi i32 [ 0, %entry ], [ %next, %loop ]\n%value = phi float [ 0.5, %entry ], [ %new, %loop ]\n\
                 %negative = fneg float %value\n%new = call float @__nv_expf(float %negative)\n%next = add i32 %round, 1\n\
                 %more = icmp slt i32 %next, %rounds\nbr i1 %more, label %loop, label %end\nend:\nstore float %new, ptr %at"
            ),
        );
    with_fault_in_ptx(&ir, "%ctaid.x", "%ctaid.y", "").ends(1, "wrong-code");
}

#[test]
fn a_kernel_that_has_much_work_and_takes_only_whole_tiles_gets_several_blocks() {
    let ir = kernel(
        "i32",
        &format!(
            "entry:\n{INDEXED}%rest = and i32 %x, 15\n%is_whole = icmp eq i32 %rest, 0\ncall void @llvm.assume(i1 %is_whole)\n\
             %has_work = icmp sgt i32 %x, 0\ncall void @llvm.assume(i1 %has_work)\nbr label %loop\nloop:\n\
             %round = phi i32 [ 0, %entry ], [ %next, %loop ]\n%next = add i32 %round, 1\n\
             %more = icmp slt i32 %next, 7000\nbr i1 %more, label %loop, label %end\nend:\nstore i32 %next, ptr %at"
        ),
    );
    with_fault_in_ptx(&ir, "%ctaid.x", "%ctaid.y", "--block 32").ends(1, "wrong-code");
}

#[test]
fn buffers_overlap_unless_the_ir_says_noalias() {
    let code = "store i32 1, ptr %out\nstore i32 2, ptr %x\n%r = load i32, ptr %out\n\
                %at = getelementptr i32, ptr %out, i64 9\nstore i32 %r, ptr %at";
    let forwarded = |parameter, flags| with_fault(&kernel(parameter, code), "store i32 %r", "store i32 1", flags);
    forwarded("ptr", "").ends(1, "the IR stores 2");
    forwarded("ptr noalias", FEW).succeeds();
    forwarded("ptr", "--arg i32[16] --arg i32[16]").succeeds();
    forwarded("ptr", "--arg i32[16] --arg arg:0").ends(1, "the IR stores 2");
    forwarded("ptr noalias", "--arg i32[16] --arg arg:0").ends(3, "`noalias`");
}

#[test]
fn an_array_gets_a_shape_and_strides_that_fit_it() {
    // Numba's descriptor of a matrix. With any other stride, elements would be misaligned or shared between threads.
    let ir = "
        define ptx_kernel void @k(ptr %meminfo, ptr %parent, i64 %count, i64 %size, ptr %data,
                                  i64 %rows, i64 %columns, i64 %row.stride, i64 %column.stride) {
          %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
          %y = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
          %column = zext i32 %x to i64
          %row = zext i32 %y to i64
          %has.row = icmp slt i64 %row, %rows
          %has.column = icmp slt i64 %column, %columns
          %inside = and i1 %has.row, %has.column
          br i1 %inside, label %work, label %end
        work:
          %down = mul i64 %row, %row.stride
          %across = mul i64 %column, %column.stride
          %offset = add i64 %down, %across
          %at = getelementptr i8, ptr %data, i64 %offset
          %r = sub i64 %row, %column
          store i64 %r, ptr %at
          br label %end
        end:
          ret void
        }";
    assert_agrees(ir, "--launches 8");
    with_fault(ir, "sub i64 %row", "add i64 %row", "--launches 8").ends(1, "wrong-code");
}

#[test]
fn an_integer_in_a_parameter_gets_the_pointer_or_the_float_that_it_stands_for() {
    let code = "%address = extractvalue [2 x i64] %x, 0\n%from = inttoptr i64 %address to ptr\n\
                %bits = extractvalue [2 x i64] %x, 1\n%factor = bitcast i64 %bits to double\n\
                %value = load double, ptr %from\n%r = fmul double %value, %factor\nstore double %r, ptr %out";
    let ir = kernel("[2 x i64]", code);
    assert_agrees(&ir, FEW);
    with_fault(&ir, "fmul", "fadd", FEW).ends(1, "wrong-code");
}

#[test]
fn a_kernel_of_which_too_little_has_run_gets_no_verdict() {
    let steps = "%v = load volatile i32, ptr %out\n".repeat(12).replace("%v = ", "");
    let ir = kernel(
        "i32",
        &format!(
            "store i32 1, ptr %out\n%h = mul i32 %x, 2654435761\n%is = icmp eq i32 %h, 77\n\
             br i1 %is, label %rare, label %end\nrare:\n{steps}br label %end\nend:"
        ),
    );
    verify(&ir, FEW).ends(3, "only 27% of its IR ran, and the minimum is 50%").ends(3, "lower `--min-coverage`");
    assert_agrees(&ir, &format!("{FEW} --min-coverage 20"));
    verify(&ir, "--min-coverage 101").ends(2, "101");
}

#[test]
fn the_coverage_of_the_ptx_counts_too() {
    let plain = kernel("i32", "store i32 1, ptr %out");
    let rare = "load volatile i32, ptr %out\n".repeat(30);
    let larger = plain.replace(
        "ret void",
        &format!(
            "%h = mul i32 %x, 2654435761\n%is = icmp eq i32 %h, 77\nbr i1 %is, label %rare, label %end\n\
             rare:\n{rare}br label %end\nend:\nret void"
        ),
    );
    let ran = against(&Scratch::new(), &plain, &larger, FEW).ends(3, "of its PTX ran, and the minimum is 50%");
    assert!(ran.out.contains("100% of its 2 instructions ran"), "{}", ran.out);
}

#[test]
fn an_input_of_ptx_defines_what_the_ir_declares() {
    let ir =
        "declare i32 @twice(i32)\n".to_owned() + &kernel("i32", "%r = call i32 @twice(i32 %x)\nstore i32 %r, ptr %out");
    let scratch = Scratch::new();
    scratch.write("k.ll", &ir);
    scratch.write("twice.ptx", compiled("define i32 @twice(i32 %x) {\n%r = shl i32 %x, 1\nret i32 %r\n}"));
    assert!(command(&scratch, &format!("verify k.ll twice.ptx --arch sm_70 {FEW}")).succeeds().contains("agrees"));

    scratch.write("wrong.ll", ir.replace("@twice(i32 %x)", "@twice(i32 5)"));
    command(&scratch, "wrong.ll -c --arch sm_70 -o wrong.ptx").succeeds();
    command(&scratch, "verify k.ll twice.ptx --against wrong.ptx").ends(1, "wrong-code");
}

#[test]
fn all_that_is_compiled_is_interpreted() {
    let invoke = "declare i32 @personality(...)\ndefine internal i32 @next(i32 %x) {\n%r = add i32 %x, 1\nret i32 %r\n}\n\
                  define ptx_kernel void @k(ptr %out, i32 %x) personality ptr @personality {\n\
                  %r = invoke i32 @next(i32 %x) to label %fine unwind label %thrown\nfine:\nstore i32 %r, ptr %out\nret void\n\
                  thrown:\n%pad = landingpad { ptr, i32 } cleanup\nresume { ptr, i32 } %pad\n}";
    let supplied = "declare i32 @toupper(i32)\n".to_owned()
        + &kernel(
            "i8",
            "%c = zext i8 %x to i32\n%u = call i32 @toupper(i32 %c)\n%r = add i32 %u, 1\nstore i32 %r, ptr %out",
        );
    let fixed_point = kernel(
        "i32",
        "%p = call i32 @llvm.smul.fix.sat(i32 %x, i32 %x, i32 3)\n%r = add i32 %p, 1\nstore i32 %r, ptr %out",
    );
    verify(&fixed_point, FEW).succeeds();
    for ir in [invoke, &supplied] {
        verify(ir, FEW).succeeds();
        with_fault(ir, ", 1\n", ", 2\n", "").ends(1, "wrong-code");
    }
}

#[test]
fn a_launch_that_runs_out_of_time_is_not_blamed_on_its_stack() {
    let ir = "define void @f() noinline {\n%array = alloca [4096 x i8]\nstore volatile i8 0, ptr %array\nret void\n}\n"
        .to_owned()
        + &kernel("i32", "br label %loop\nloop:\ncall void @f()\nbr i1 true, label %loop, label %end\nend:");
    verify(&ir, "--launches 1 --time-limit 1").ends(3, "the IR has not ended");
}

#[test]
fn blocks_may_wait_for_each_other() {
    let ir = "@arrived = internal addrspace(1) global i32 0\n".to_owned()
        + &kernel(
            "i32",
            "%block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()\n%blocks = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()\n\
             %own = getelementptr i32, ptr %out, i32 %block\nstore i32 %x, ptr %own\n\
             atomicrmw add ptr addrspace(1) @arrived, i32 1 release\nbr label %wait\nwait:\n\
             %count = load atomic i32, ptr addrspace(1) @arrived acquire, align 4\n%all = icmp eq i32 %count, %blocks\n\
             br i1 %all, label %read, label %wait\nread:\n%first = load i32, ptr %out\n%r = add i32 %first, 1\n\
             %at = getelementptr i32, ptr %own, i32 %blocks\nstore i32 %r, ptr %at",
        );
    let flags = format!("--block 1 --grid 3 {FEW}");
    assert_agrees(&ir, &flags);
    with_fault(&ir, "%first, 1", "%first, 2", &flags).ends(1, "wrong-code");
}
