; NVPTXAllocaHoisting moves an alloca of constant size out of a loop, so each turn gets the same memory.
; https://github.com/llvm/llvm-project/issues/163513
; The value is from lli on the host.
; rules: rewrite-alloca
; needs: alloca-in-loops
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: 02000000
; out: 0100000000000000
define ptx_kernel void @k(ptr %in, ptr %out) {
entry:
  %n = load i32, ptr %in
  br label %l
l:
  %i = phi i32 [ 0, %entry ], [ %j, %l ]
  %prev = phi ptr [ null, %entry ], [ %node, %l ]
  %node = alloca { ptr, i32 }
  store ptr %prev, ptr %node
  %v = getelementptr i8, ptr %node, i64 8
  store i32 %i, ptr %v
  %j = add i32 %i, 1
  %c = icmp ult i32 %j, %n
  br i1 %c, label %l, label %e
e:
  %a = load i32, ptr %v
  %first = load ptr, ptr %node
  %w = getelementptr i8, ptr %first, i64 8
  %b = load i32, ptr %w
  store i32 %a, ptr %out
  %out1 = getelementptr i8, ptr %out, i64 4
  store i32 %b, ptr %out1
  ret void
}
