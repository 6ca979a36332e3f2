; Without the rewrite: `cvt` has no `.ftz` for `half`, so the operand is not flushed.
; rules: rewrite-denormal
; needs: denormal-modes
; flags: --arch sm_60
; flags: --arch sm_90
; in: 0002
; out: 00000000
define ptx_kernel void @k(ptr %in, ptr %out) "denormal-fp-math"="preserve-sign,preserve-sign" {
  %x = load half, ptr %in
  %r = call half @llvm.ceil(half %x)
  %q = fdiv half %x, 0.5
  store half %r, ptr %out
  %out1 = getelementptr i8, ptr %out, i64 2
  store half %q, ptr %out1
  ret void
}
