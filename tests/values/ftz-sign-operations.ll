; With flushing on, fabs, fneg and copysign get .ftz, though they must only change the sign bit.
; Related: https://github.com/llvm/llvm-project/pull/219089
; The value is from LangRef.
; rules: rewrite-sign
; needs: sign
; flags: --arch sm_90 --ftz
; flags: --arch sm_60 --ftz
; in: 01000080
; out: 0100000001000000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load float, ptr %in
  %y = fadd float %x, %x
  store volatile float %y, ptr %in
  %a = call float @llvm.fabs.f32(float %x)
  %n = fneg float %x
  store float %a, ptr %out
  %out1 = getelementptr i8, ptr %out, i64 4
  store float %n, ptr %out1
  ret void
}
