; An exponent beyond 32 bits keeps its parity: (-1)^(2^32) is 1.
; rules: rewrite-math
; needs: math
; flags: --arch sm_60
; flags: --arch sm_90
; in: 0000000001000000
; out: 0000803f
target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @k(ptr %in, ptr %out) {
  %n = load i64, ptr %in
  %r = call float @llvm.powi(float -1.0, i64 %n)
  store float %r, ptr %out
  ret void
}
