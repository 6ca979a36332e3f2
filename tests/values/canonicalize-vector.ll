; Without the rewrite: LLVM aborts on the pair of floats that the optimiser makes.
; rules: rewrite-intrinsic
; needs: intrinsic-missing-types
; flags: --arch sm_100 -O3
; in: 003c003c
; out: 003c003c
define ptx_kernel void @k(ptr %in, ptr %out) {
  %a = load <2 x half>, ptr %in
  %r = call <2 x half> @llvm.canonicalize(<2 x half> %a)
  store <2 x half> %r, ptr %out
  ret void
}
