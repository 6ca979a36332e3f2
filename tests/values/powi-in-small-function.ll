; Under `optsize` LLVM wants a library for a constant exponent.
; rules: rewrite-math
; needs: math
; flags: --arch sm_60
; in: 00 00 00 c0
; out: 00 00 00 f2
define ptx_kernel void @k(ptr %in, ptr %out) optsize {
  %x = load float, ptr %in
  %r = call float @llvm.powi(float %x, i32 101)
  store float %r, ptr %out
  ret void
}
