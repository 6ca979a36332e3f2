; ptrmask on a kernel's pointer, as from __builtin_align_down, then a GEP.
; Related: https://github.com/llvm/llvm-project/pull/140802
; The value is from lli on the host.
; rules: rewrite-inference
; needs: inference
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: 0900000001080f161d242b323940474e555c636a71787f868d949ba2a9b0b7bec5ccd3dae1e8eff6fd040b121920272e353c434a51585f666d747b828990979e
; out: 3940474e
define ptx_kernel void @k(ptr %in, ptr %out) {
  %i = load i32, ptr %in
  %p = getelementptr i8, ptr %in, i32 %i
  %m = call ptr @llvm.ptrmask.p0.i64(ptr %p, i64 -8)
  %q = getelementptr i8, ptr %m, i32 4
  %x = load i32, ptr %q
  store i32 %x, ptr %out
  ret void
}
