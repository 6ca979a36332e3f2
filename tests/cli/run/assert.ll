; A failed assertion is one finding, and what was printed before it stays.
;
; RUN: ptxgen run {} --block 64 --arg i32:64
; HAS: ^before
; RUN: ptxgen run {} --block 64 --arg i32:37
; STATUS: 1
; HAS: ^before
@condition = private constant [7 x i8] c"id < n\00"
@file = private constant [7 x i8] c"sum.cu\00"
@function = private constant [14 x i8] c"void sum(int)\00"
@before = private constant [8 x i8] c"before\0A\00"

declare void @__assertfail(ptr, ptr, i32, ptr, i64)
declare i32 @vprintf(ptr, ptr)

define ptx_kernel void @sum(i32 %n) {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  call i32 @vprintf(ptr @before, ptr null)
  %holds = icmp ult i32 %id, %n
  br i1 %holds, label %done, label %fail
fail:
  call void @__assertfail(ptr @condition, ptr @file, i32 12, ptr @function, i64 1)
  unreachable
done:
  ret void
}
