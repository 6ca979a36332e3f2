; x > -0.0 ? x : -0.0 becomes max.f32, which gives +0.0 for x = +0.0. Likewise x < 0.0 ? x : 0.0 and min.
; rules: rewrite-select
; needs: select-comparisons
; flags: --arch sm_60
; flags: --arch sm_90
; in: 00000000
; out: 00000080
target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load float, ptr %in
  %above = fcmp ogt float %x, -0.0
  %r = select i1 %above, float %x, float -0.0
  store float %r, ptr %out
  ret void
}
