; The backend subtracts a rounded quotient times the divisor, which gives 0 for 2^60 and 3.
; rules: rewrite-remainder rewrite-sign
; needs: remainder
; flags: --arch sm_60
; in: 000000000000b043
; out: 000000000000f03f
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load double, ptr %in
  %r = frem double %x, 3.0
  store double %r, ptr %out
  ret void
}
