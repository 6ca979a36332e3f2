; With flushing on, an integer and of a float's bits becomes abs.ftz.f32.
; Related: https://github.com/llvm/llvm-project/pull/219089
; The value is from LangRef.
; rules: rewrite-sign
; needs: sign
; flags: --arch sm_90 --ftz
; in: 01000080
; out: 01000000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load float, ptr %in
  %y = fadd float %x, %x
  store volatile float %y, ptr %in
  %i = bitcast float %x to i32
  %m = and i32 %i, 2147483647
  %f = bitcast i32 %m to float
  store float %f, ptr %out
  ret void
}
