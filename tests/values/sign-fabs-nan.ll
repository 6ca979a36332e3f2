; Without the rewrite: `abs.f32` gives an unspecified NaN, and `abs.f64` leaves a NaN its sign.
; A result that is only stored needs no inline assembly.
; The value is from LangRef.
; rules: rewrite-sign
; needs: sign
; lacks: inline asm
; lacks: abs.
; flags: --arch sm_80
; in: 452300000000f8ff 4523c1ff
; out: 452300000000f87f 4523c17f
define ptx_kernel void @k(ptr %in, ptr %out) {
  %double = load double, ptr %in
  %in8 = getelementptr i8, ptr %in, i64 8
  %float = load float, ptr %in8
  %double.size = call double @llvm.fabs(double %double)
  %float.size = call float @llvm.fabs(float %float)
  store double %double.size, ptr %out
  %out8 = getelementptr i8, ptr %out, i64 8
  store float %float.size, ptr %out8
  ret void
}
