; LLVM merges the variables of a function into one `__local_depot`. An access that leaves its own is found all the same.
; Each kernel also runs with the last index that is right.
;
; RUN: ptxgen run {} --kernel indexed --arg 3 --arg 0 --arg i32[1]
; RUN: ptxgen run {} --kernel indexed --arg 4 --arg 0 --arg i32[1]
; STATUS: 1
; RUN: ptxgen run {} --kernel indexed --arg 0 --arg -1 --arg i32[1]
; STATUS: 1
; RUN: ptxgen run {} --kernel indexed --arg 4 --arg 0 --arg i32[1] -O0 --unchecked
; STATUS: 1
; RUN: ptxgen run {} --kernel indexed --arg 4 --arg 0 --arg i32[1] -O3
; STATUS: 1
; RUN: ptxgen run {} --kernel passed --arg 4 --arg i32[1]
; RUN: ptxgen run {} --kernel passed --arg 5 --arg i32[1]
; STATUS: 1
; RUN: ptxgen run {} --kernel passed --arg 5 --arg i32[1] --piece-size 1 -O2
; STATUS: 1
; RUN: ptxgen run {} --kernel constant --arg 0
; RUN: ptxgen run {} --kernel constant --arg 1
; STATUS: 1
; RUN: ptxgen run {} --kernel constant --arg 2
; STATUS: 1
; RUN: ptxgen run {} --kernel constant --arg 3
; STATUS: 1
; RUN: ptxgen run {} --kernel inlined --arg 3 -O1
; RUN: ptxgen run {} --kernel inlined --arg 4 -O1
; STATUS: 1
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @indexed(i32 %i, i32 %j, ptr %out) {
  %a = alloca [4 x i32]
  %b = alloca [4 x i32]
  %in_b = getelementptr i32, ptr %b, i32 %j
  store volatile i32 6, ptr %in_b
  %in_a = getelementptr i32, ptr %a, i32 %i
  store volatile i32 99, ptr %in_a
  %kept = load volatile i32, ptr %b
  store i32 1, ptr %out
  ret void
}

define void @set_last(ptr %array, i32 %length) noinline {
  %index = sub i32 %length, 1
  %last = getelementptr i32, ptr %array, i32 %index
  store volatile i32 7, ptr %last
  ret void
}

define ptx_kernel void @passed(i32 %length, ptr %out) {
  %a = alloca [4 x i32]
  %b = alloca [4 x i32]
  call void @set_last(ptr %a, i32 %length)
  call void @set_last(ptr %b, i32 1)
  %first = load i32, ptr %b
  store i32 %first, ptr %out
  ret void
}

; Without optimisation each address is `%SP` plus one number, which is also the address of a neighbour.
define ptx_kernel void @constant(i32 %case) noinline optnone {
  %1 = alloca [4 x i32], align 8
  %2 = alloca i32, align 8
  %3 = alloca i32
  store i32 0, ptr %1
  store i32 0, ptr %2
  store i32 0, ptr %3
  switch i32 %case, label %end [i32 1, label %over
                                i32 2, label %under
                                i32 3, label %wide]
over:
  %after = getelementptr i32, ptr %1, i32 4
  store i32 1, ptr %after
  ret void
under:
  %before = getelementptr i32, ptr %3, i32 -1
  store i32 2, ptr %before
  ret void
wide:
  store i64 3, ptr %2
  ret void
end:
  ret void
}

define internal void @helper(i32 %i) alwaysinline {
  %own = alloca [4 x i32]
  %in_own = getelementptr i32, ptr %own, i32 %i
  store volatile i32 1, ptr %in_own
  ret void
}

define ptx_kernel void @inlined(i32 %i) {
  %outer = alloca [8 x i32]
  %in_outer = getelementptr i32, ptr %outer, i32 %i
  store volatile i32 2, ptr %in_outer
  call void @helper(i32 %i)
  store volatile i32 3, ptr %in_outer
  ret void
}
