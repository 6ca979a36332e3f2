; A buffer that is given as unwritten must be written before it is used.
;
; RUN: ptxgen run {} --kernel accumulates --arg unwritten:i32[2]
; STATUS: 1
; RUN: ptxgen run {} --kernel accumulates --arg i32[2]
; RUN: ptxgen run {} --kernel accumulates --arg unwritten:i32[2] --unchecked
; RUN: ptxgen run {} --kernel clears_first --arg unwritten:i32[]:5,6
; HAS: \[0\] +1 +6
; RUN: ptxgen run {} --kernel clears_first --arg unwritten:null
; STATUS: 2
; RUN: ptxgen verify {} --kernel clears_first --arg unwritten:i32[2]
; STATUS: 2

define ptx_kernel void @accumulates(ptr %sum) {
  %old = load i32, ptr %sum
  %new = add i32 %old, 1
  store i32 %new, ptr %sum
  ret void
}

define ptx_kernel void @clears_first(ptr %sum) {
  store volatile i32 0, ptr %sum
  %old = load volatile i32, ptr %sum
  %new = add i32 %old, 1
  store i32 %new, ptr %sum
  ret void
}
