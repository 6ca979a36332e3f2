; With 32-bit local pointers, as in Triton's data layout: "Copy one register into another with a different width".
; rules: rewrite-signature
; needs: signature
; flags: --arch sm_60 -O0
; in: 05000000
; out: 05000000
target datalayout = "e-p3:32:32-p4:32:32-p5:32:32-p6:32:32-p7:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"
define i32 @f(ptr byval(i32) align 4 %p) noinline {
  %x = load i32, ptr %p
  ret i32 %x
}
define ptx_kernel void @k(ptr %in, ptr %out) {
  %r = call i32 @f(ptr byval(i32) align 4 %in)
  store i32 %r, ptr %out
  ret void
}
