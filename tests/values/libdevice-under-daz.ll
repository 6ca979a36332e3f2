; A subnormal operand counts as zero in libdevice too, however the call is written, so each logarithm is -infinity. A
; function that only moves bits keeps it.
; flags: --arch sm_80
; rules: rewrite-denormal rewrite-library-call rewrite-math rewrite-sign
; needs: denormal-library-operands library-call math
; in: 00100000 00000000
; out: 000080ff 000080ff 000080ff 00100000 000000000000f0ff
declare float @logf(float)
declare float @__nv_log2f(float)
declare i32 @__nv_float_as_int(float)

define ptx_kernel void @k(ptr %in, ptr %out) "denormal-fp-math"="preserve-sign,preserve-sign" {
  %x = load float, ptr %in
  %wide = load double, ptr %in
  %a = call float @llvm.log.f32(float %x)
  %b = call float @logf(float %x)
  %c = call float @__nv_log2f(float %x)
  %d = call i32 @__nv_float_as_int(float %x)
  %e = call double @llvm.log.f64(double %wide)
  %r0 = insertvalue { float, float, float, i32, double } poison, float %a, 0
  %r1 = insertvalue { float, float, float, i32, double } %r0, float %b, 1
  %r2 = insertvalue { float, float, float, i32, double } %r1, float %c, 2
  %r3 = insertvalue { float, float, float, i32, double } %r2, i32 %d, 3
  %r4 = insertvalue { float, float, float, i32, double } %r3, double %e, 4
  store { float, float, float, i32, double } %r4, ptr %out
  ret void
}
