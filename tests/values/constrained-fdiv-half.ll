; Without the rewrite: refused.
; rules: rewrite-intrinsic
; needs: intrinsic-constrained
; flags: --arch sm_60
; flags: --arch sm_90
; in: 003c
; out: 003c
define ptx_kernel void @k(ptr %in, ptr %out) strictfp {
  %a = load half, ptr %in
  %r = call half @llvm.experimental.constrained.fdiv(half %a, half %a, metadata !"round.tonearest", metadata !"fpexcept.ignore")
  store half %r, ptr %out
  ret void
}
