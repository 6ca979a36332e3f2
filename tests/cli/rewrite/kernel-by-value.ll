; A kernel stores an address of its stack in its own copy of a parameter, and compares the parameter's address.
;
; RUN: ptxgen run {} --kernel stores --arg null --arg i32[1] --arch sm_80
; HAS: \[0\]  7
; RUN: ptxgen run {} --kernel stores --arg null --arg i32[1] --arch sm_90 -O3
; HAS: \[0\]  7
; RUN: ptxgen run {} --kernel compares --arg i32:5 --arg i32[1] --arch sm_60
; HAS: \[0\]  6
; RUN: ptxgen run {} --kernel compares --arg i32:5 --arg i32[1] --arch sm_90 -O3
; HAS: \[0\]  6
; RUN: ptxgen run {} --kernel updates --arg i32:5 --arg i32[1] --arch sm_90
; HAS: \[0\]  8
; RUN: ptxgen run {} --kernel updates --arg i32:5 --arg i32[1] --arch sm_90 -O3
; HAS: \[0\]  8
; RUN: ptxgen run {} --kernel halves --arg null --arg i32[1] --arch sm_80
; HAS: \[0\]  7
define ptx_kernel void @stores(ptr byval({ ptr }) %holder, ptr %out) {
  %own = alloca i32
  store i32 7, ptr %own
  store ptr %own, ptr %holder
  %again = load volatile ptr, ptr %holder
  %x = load i32, ptr %again
  store i32 %x, ptr %out
  ret void
}

define ptx_kernel void @compares(ptr readonly byval(i32) %p, ptr %out) {
  %differs = icmp ne ptr %p, %out
  %one = zext i1 %differs to i32
  %x = load i32, ptr %p
  %sum = add i32 %x, %one
  store i32 %sum, ptr %out
  ret void
}

define ptx_kernel void @updates(ptr byval(i32) %p, ptr %out) {
  %flag = load i32, ptr %out
  %is_clear = icmp eq i32 %flag, 0
  %either = select i1 %is_clear, ptr %p, ptr %out
  %old = atomicrmw add ptr %either, i32 3 monotonic
  %x = load i32, ptr %p
  store i32 %x, ptr %out
  ret void
}

; The pointer is stored in halves, through an address that has come back from a call.
define ptr @same(ptr readnone %p) noinline {
  ret ptr %p
}

define ptx_kernel void @halves(ptr byval({ ptr }) %holder, ptr %out) {
  %own = alloca i32
  store volatile i32 7, ptr %own
  %address = ptrtoint ptr %own to i64
  %low = trunc i64 %address to i32
  %shifted = lshr i64 %address, 32
  %high = trunc i64 %shifted to i32
  %first = call ptr @same(ptr %holder)
  %second = getelementptr i8, ptr %first, i32 4
  store i32 %low, ptr %first
  store i32 %high, ptr %second
  %again = load volatile ptr, ptr %holder
  %x = load volatile i32, ptr %again
  store i32 %x, ptr %out
  ret void
}
