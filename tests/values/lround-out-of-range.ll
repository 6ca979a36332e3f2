; The backend has no `lround`. Out of range the result is some number, and not poison.
; rules: rewrite-math
; needs: math
; flags: --arch sm_60
; in: 00002040
; out: 0100000000000000 0300000000000000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %r = call i64 @llvm.lround(double 1.0e30)
  %low = and i64 %r, 1
  %one = or i64 %low, 1
  store i64 %one, ptr %out
  %x = load float, ptr %in
  %rounded = call i64 @llvm.lround(float %x)
  %out8 = getelementptr i8, ptr %out, i64 8
  store i64 %rounded, ptr %out8
  ret void
}
