; 1 + 2^-20 lies between two values of half. A canonical bfloat is itself.
; rules: rewrite-intrinsic
; needs: intrinsic-missing-types
; flags: --arch sm_60
; in: 08 00 80 3f 49 40 00 00
; out: 01 3c 00 3c 49 40
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load float, ptr %in
  %up = call half @llvm.fptrunc.round(float %x, metadata !"round.upward")
  %down = call half @llvm.fptrunc.round(float %x, metadata !"round.towardzero")
  %in1 = getelementptr float, ptr %in, i64 1
  %y = load bfloat, ptr %in1
  %same = call bfloat @llvm.canonicalize(bfloat %y)
  %a = insertvalue { half, half, bfloat } poison, half %up, 0
  %b = insertvalue { half, half, bfloat } %a, half %down, 1
  %c = insertvalue { half, half, bfloat } %b, bfloat %same, 2
  store { half, half, bfloat } %c, ptr %out
  ret void
}
