; The backend wants a library for this conversion.
; rules: rewrite-wide-conversion
; needs: wide-conversion
; flags: --arch sm_60
; in: 0000000000000000 0100000000000000
; out: 000000000000f043
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load i128, ptr %in
  %r = uitofp i128 %x to double
  store double %r, ptr %out
  ret void
}
