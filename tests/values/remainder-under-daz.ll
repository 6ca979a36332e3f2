; A subnormal dividend counts as zero, so nothing remains.
; flags: --arch sm_80
; rules: rewrite-denormal rewrite-remainder rewrite-sign
; needs: denormal-library-operands
; in: 0010000000000000
; out: 0000000000000000
define ptx_kernel void @k(ptr %in, ptr %out) "denormal-fp-math"="preserve-sign,preserve-sign" {
  %x = load double, ptr %in
  %r = frem double %x, 3.0
  store double %r, ptr %out
  ret void
}
