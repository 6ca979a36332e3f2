; Without the rewrite: refused.
; rules: rewrite-vector
; needs: vector-operations
; flags: --arch sm_60
; flags: --arch sm_90
; in: 03030303
; out: 05050505
define ptx_kernel void @k(ptr %in, ptr %out) {
  %a = load <4 x i8>, ptr %in
  %r = call <4 x i8> @llvm.clmul(<4 x i8> %a, <4 x i8> %a)
  store <4 x i8> %r, ptr %out
  ret void
}
