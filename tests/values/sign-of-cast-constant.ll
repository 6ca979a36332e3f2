; A constant expression is a NaN, and its negation keeps the payload.
; The value is from LangRef.
; rules: rewrite-sign
; needs: sign
; flags: --arch sm_80
; in: 00
; out: 7fff0100
define ptx_kernel void @k(ptr %in, ptr %out) {
  %r = fneg <2 x half> <half bitcast (bfloat 0xR7F7F to half), half bitcast (bfloat 0xR8001 to half)>
  store <2 x half> %r, ptr %out
  ret void
}
