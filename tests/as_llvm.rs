//! ptxgen leaves out passes that should do nothing on NVPTX. Its code must still be that of opt and llc.

mod support;

use support::{Scratch, code_lines, llvm_tool, ptxgen, run};

/// A loop that the optimiser unrolls and, for a narrow type, vectorises.
fn scale(ty: &str, operation: &str) -> String {
    format!(
        "target triple = \"nvptx64-nvidia-cuda\"
define ptx_kernel void @scale(ptr noalias align 16 %to, ptr noalias align 16 %from, {ty} %by, i32 %n) {{
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %source = getelementptr inbounds {ty}, ptr %from, i32 %i
  %value = load {ty}, ptr %source
  %result = {operation} {ty} %value, %by
  %target = getelementptr inbounds {ty}, ptr %to, i32 %i
  store {ty} %result, ptr %target
  %next = add nuw nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}}
"
    )
}

#[test]
fn each_level_gives_the_code_of_opt_and_llc() {
    let scratch = Scratch::new();
    let target = ["-mcpu=sm_90", "-mattr=+ptx80"];
    for (ty, operation) in [("float", "fmul"), ("half", "fmul"), ("i16", "add"), ("i64", "sdiv")] {
        let input = scratch.write("k.ll", scale(ty, operation));
        let ours = run(ptxgen().arg(&input).args(target)).succeeds();
        assert_eq!(
            code_lines(&ours),
            code_lines(&run(llvm_tool("llc").arg(&input).args(target).args(["-o", "-"])).succeeds()),
            "{ty}"
        );
        for level in ["-O2", "-O3"] {
            // Text would lose the order of uses.
            let optimised = scratch.path().join("optimised.bc");
            run(llvm_tool("opt").arg(&input).args(target).args([level, "-o"]).arg(&optimised)).succeeds();
            let theirs = run(llvm_tool("llc").arg(optimised).args(target).args([level, "-o", "-"])).succeeds();
            let ours = run(ptxgen().arg(&input).args(target).arg(level)).succeeds();
            assert_eq!(code_lines(&ours), code_lines(&theirs), "{ty} at {level}");
        }
    }
}
