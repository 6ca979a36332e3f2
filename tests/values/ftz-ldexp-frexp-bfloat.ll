; Without the rewrite: the number is flushed on its way through `float`.
; rules: rewrite-denormal rewrite-math
; needs: denormal-modes math
; flags: --arch sm_60 --ftz
; flags: --arch sm_90 --ftz
; in: 4000000001000000
; out: 8000003f
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load bfloat, ptr %in
  %e.at = getelementptr i8, ptr %in, i64 4
  %e = load i32, ptr %e.at
  %r = call bfloat @llvm.ldexp(bfloat %x, i32 %e)
  %p = call {bfloat, i32} @llvm.frexp(bfloat %x)
  %m = extractvalue {bfloat, i32} %p, 0
  store bfloat %r, ptr %out
  %out1 = getelementptr i8, ptr %out, i64 2
  store bfloat %m, ptr %out1
  ret void
}
