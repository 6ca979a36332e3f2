; LLVM adds two bfloat as float, with .ftz.
; rules: rewrite-denormal
; needs: denormal-modes
; flags: --arch sm_60 --ftz
; flags: --arch sm_80 --ftz
; flags: --arch sm_90 --ftz
; in: 01 00
; out: 02 00
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load bfloat, ptr %in
  %r = fadd bfloat %x, %x
  store bfloat %r, ptr %out
  ret void
}
