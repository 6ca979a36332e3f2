; Out of range the result is some number, and not poison.
; rules: rewrite-math
; flags: --arch sm_60
; in: 00 00 00 00
; out: 01 00 00 00 00 00 00 00
define ptx_kernel void @k(ptr %in, ptr %out) {
  %r = call i64 @llvm.lround(double 1.0e30)
  %low = and i64 %r, 1
  %one = or i64 %low, 1
  store i64 %one, ptr %out
  ret void
}
