; The prototype of an indirect call has the byval's `align 4`, and the callee the type's 8. ptxas 12.9 writes different
; calling code for those two alignments.
; rules: rewrite-by-value
; needs: by-value-alignment
; flags: --arch sm_60
; flags: --arch sm_90
; in: 0100000000000000 0200000000000000
; out: 02000000 00000000
target triple = "nvptx64-nvidia-cuda"
define i64 @f(i32 %index, ptr byval([2 x i64]) align 4 %p) noinline {
  %at = getelementptr i64, ptr %p, i32 %index
  %x = load i64, ptr %at, align 4
  ret i64 %x
}
define ptx_kernel void @k(ptr %in, ptr %out) {
  %slot = alloca ptr
  store volatile ptr @f, ptr %slot
  %f = load volatile ptr, ptr %slot
  %r = call i64 %f(i32 1, ptr byval([2 x i64]) align 4 %in)
  store i64 %r, ptr %out
  ret void
}
