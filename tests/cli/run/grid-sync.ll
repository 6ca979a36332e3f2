; The device supplies the functions behind `grid.sync()`. A compilation still needs NVIDIA's library for them.
;
; RUN: ptxgen run {} --arch sm_80 --grid 3 --arg i32[3] --arg i32[3]
; HAS: \[0\]  1  2  0
; RUN: ptxgen verify {} --arch sm_80 --grid 3 --block 1 --arg i32[3] --arg i32[3]
; HAS: agrees
; RUN: ptxgen {} --arch sm_80
; STATUS: 1
declare i64 @cudaCGGetIntrinsicHandle(i32)
declare i32 @cudaCGSynchronize(i64, i32)

define ptx_kernel void @rotate(ptr %scratch, ptr %out) {
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %mine = getelementptr i32, ptr %scratch, i32 %block
  store i32 %block, ptr %mine
  %grid = call i64 @cudaCGGetIntrinsicHandle(i32 1)
  %status = call i32 @cudaCGSynchronize(i64 %grid, i32 0)
  %after = add i32 %block, 1
  %next = urem i32 %after, 3
  %theirs = getelementptr i32, ptr %scratch, i32 %next
  %value = load i32, ptr %theirs
  %result = getelementptr i32, ptr %out, i32 %block
  store i32 %value, ptr %result
  ret void
}
