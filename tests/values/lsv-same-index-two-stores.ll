; As lsv-same-index-two-types for stores: one of the two is lost.
; https://github.com/llvm/llvm-project/pull/186671
; The value is from lli on the host.
; rules: rewrite-index
; needs: index-neighbours
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: 0100000001080f161d242b323940474e555c636a71787f868d949ba2a9b0b7bec5ccd3dae1e8eff6fd040b121920272e353c434a51585f666d747b828990979e
; out: eeeeeeeeeeeeeeee01000000eeeeeeeeeeeeeeeeeeeeeeee02000000eeeeeeee
define ptx_kernel void @k(ptr %in, ptr %out) {
  %n = load i32, ptr %in
  %i = xor i32 %n, 3
  %e = sext i32 %i to i64
  %b = getelementptr inbounds [2 x i32], ptr %out, i64 %e
  %j = add i32 %i, 0
  %k = or i32 %n, 1
  %l = shl i32 %k, 1
  %m = add i32 %l, 1
  %le = zext i32 %l to i64
  %me = zext i32 %m to i64
  %p = getelementptr inbounds i32, ptr %out, i64 %le
  %q = getelementptr inbounds [2 x i32], ptr %out, i64 %me
  store i32 1, ptr %p, align 8
  store i32 2, ptr %q
  ret void
}
