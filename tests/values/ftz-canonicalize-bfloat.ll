; Without the rewrite: the operand is flushed on its way through `float`.
; rules: rewrite-denormal rewrite-intrinsic
; needs: denormal-modes intrinsic-missing-types
; flags: --arch sm_60 --ftz
; flags: --arch sm_90 --ftz
; in: 4000
; out: 4000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load bfloat, ptr %in
  %r = call bfloat @llvm.canonicalize(bfloat %x)
  store bfloat %r, ptr %out
  ret void
}
