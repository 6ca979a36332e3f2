; Without the rewrite: it becomes a comparison with zero that does not flush.
; rules: rewrite-denormal
; needs: denormal-modes
; flags: --arch sm_60
; flags: --arch sm_90
; in: 0000000000000800
; out: 01
define ptx_kernel void @k(ptr %in, ptr %out) "denormal-fp-math"="preserve-sign,preserve-sign" {
  %x = load double, ptr %in
  %c = call i1 @llvm.is.fpclass(double %x, i32 240)
  %r = zext i1 %c to i8
  store i8 %r, ptr %out
  ret void
}
