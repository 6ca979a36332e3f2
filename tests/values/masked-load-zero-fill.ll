; Without the rewrite: one whole load; the masked-off lanes hold memory, not the pass-through value.
; The value is from lli on the host.
; rules: rewrite-masked
; needs: masked-constant-masks
; flags: --arch sm_80
; in: 0102030405060708090a0b0c0d0e0f10
; out: 0102030405060708090a0b0c00000000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %v = call <4 x float> @llvm.masked.load.v4f32.p0(ptr align 16 %in, <4 x i1> <i1 1, i1 1, i1 1, i1 0>, <4 x float> zeroinitializer)
  store <4 x float> %v, ptr %out
  ret void
}
