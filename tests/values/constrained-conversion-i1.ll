; Without the rewrite: the first result is inverted, and the second has the wrong sign.
; rules: rewrite-conversion rewrite-intrinsic
; needs: intrinsic-constrained conversion
; flags: --arch sm_90
; in: 0000803f
; out: 01ee80bf
define ptx_kernel void @k(ptr %in, ptr %out) strictfp {
  %x = load float, ptr %in
  %a = call i1 @llvm.experimental.constrained.fptoui(float %x, metadata !"fpexcept.ignore")
  %p = zext i1 %a to i8
  store i8 %p, ptr %out
  %i.at = getelementptr i8, ptr %in, i64 3
  %i = load i8, ptr %i.at
  %t = trunc i8 %i to i1
  %b = call bfloat @llvm.experimental.constrained.sitofp(i1 %t, metadata !"round.tonearest", metadata !"fpexcept.ignore")
  %out1 = getelementptr i8, ptr %out, i64 2
  store bfloat %b, ptr %out1
  ret void
}
