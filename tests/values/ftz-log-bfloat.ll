; Without the rewrite: the operand is flushed on its way through `float`.
; rules: rewrite-denormal rewrite-math
; needs: denormal-modes math
; flags: --arch sm_60 --ftz
; flags: --arch sm_90 --ftz
; in: 4000
; out: fec2
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load bfloat, ptr %in
  %r = call bfloat @llvm.log2(bfloat %x)
  store bfloat %r, ptr %out
  ret void
}
