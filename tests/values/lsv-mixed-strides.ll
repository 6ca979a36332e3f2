; LoadStoreVectorizer takes two GEPs of different element types for neighbours, using the stride of the first.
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
; out: 1d242b328d949ba2
define ptx_kernel void @k(ptr %in, ptr %out) {
  %n = load i32, ptr %in
  %i = shl i32 %n, 1
  %j = add i32 %i, 1
  %ie = sext i32 %i to i64
  %je = sext i32 %j to i64
  %a = getelementptr i32, ptr %in, i64 %ie
  %b = getelementptr i64, ptr %in, i64 %je
  %x = load i32, ptr %a, align 8
  %y = load i32, ptr %b, align 4
  store i32 %x, ptr %out
  %out1 = getelementptr i8, ptr %out, i64 4
  store i32 %y, ptr %out1
  ret void
}
