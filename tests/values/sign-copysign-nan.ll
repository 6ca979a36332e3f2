; Without the rewrite: abs.f32 and neg.f32, whose result for a NaN PTX leaves unspecified.
; The value is from lli on the host.
; rules: rewrite-sign
; needs: sign
; flags: --arch sm_80
; in: 4523c17f
; out: 4523c1ff
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load float, ptr %in
  %r = call float @llvm.copysign.f32(float %x, float -1.0)
  store float %r, ptr %out
  ret void
}
