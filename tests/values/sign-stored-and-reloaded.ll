; Instruction selection forwards the stored bits to the load, and would make `abs.f32` of plain integer logic.
; The value is from LangRef.
; rules: rewrite-sign
; needs: sign
; lacks: abs.
; flags: --arch sm_80
; in: 4523c1ff
; out: 4523c17f 00000000 4523c17f
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load float, ptr %in
  %is_nan = fcmp uno float %x, 0.0
  %size = call float @llvm.fabs(float %x)
  store float %size, ptr %out
  %out4 = getelementptr i8, ptr %out, i64 4
  store i32 0, ptr %out4
  %again = load float, ptr %out
  %r = select i1 %is_nan, float %again, float 1.0
  %out8 = getelementptr i8, ptr %out, i64 8
  store float %r, ptr %out8
  ret void
}
