; A subnormal operand counts as +0, for double too: 1 / x is +inf, where x is just below 0.
; rules: rewrite-denormal
; needs: denormal-modes
; flags: --arch sm_60
; in: 01 00 00 00 00 00 00 80
; out: 00 00 00 00 00 00 f0 7f
define ptx_kernel void @k(ptr %in, ptr %out) "denormal-fp-math"="ieee,positive-zero" {
  %x = load double, ptr %in
  %r = fdiv double 1.0, %x
  store double %r, ptr %out
  ret void
}
