; Without the rewrite: refused.
; rules: rewrite-intrinsic
; needs: intrinsic-missing-types
; flags: --arch sm_50 -O0
; flags: --arch sm_50
; in: 003c
; out: 003c
define ptx_kernel void @k(ptr %in, ptr %out) {
  %a = load half, ptr %in
  %r = call half @llvm.canonicalize(half %a)
  store half %r, ptr %out
  ret void
}
