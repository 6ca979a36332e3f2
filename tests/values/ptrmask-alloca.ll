; ptrmask on a stack address, then a GEP.
; Related: https://github.com/llvm/llvm-project/pull/140802
; The value is from lli on the host.
; rules: rewrite-inference
; needs: inference
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: 09000000
; out: 03000000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %s = alloca [32 x i8], align 16
  %i = load i32, ptr %in
  %p = getelementptr i8, ptr %s, i32 %i
  %m = call ptr @llvm.ptrmask.p0.i64(ptr %p, i64 -8)
  %q = getelementptr i8, ptr %m, i32 4
  store i32 3, ptr %q
  %r = getelementptr i8, ptr %s, i32 12
  %x = load i32, ptr %r
  store i32 %x, ptr %out
  ret void
}
