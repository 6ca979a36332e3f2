; masked.load with a constant mask and a poison pass-through is taken to be legal for any type of whole bytes.
; The value is from lli on the host.
; rules: rewrite-masked
; needs: masked-constant-masks
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: 01080f161d242b323940474e555c636a71787f868d949ba2a9b0b7bec5ccd3dae1e8eff6fd040b121920272e353c434a51585f666d747b828990979ea5acb3ba
; out: 01080f163940474e
define ptx_kernel void @k(ptr %in, ptr %out) {
  %v = call <3 x i32> @llvm.masked.load.v3i32.p0(ptr align 16 %in, <3 x i1> <i1 true, i1 false, i1 true>, <3 x i32> poison)
  %a = extractelement <3 x i32> %v, i32 0
  %b = extractelement <3 x i32> %v, i32 2
  store i32 %a, ptr %out
  %out1 = getelementptr i8, ptr %out, i64 4
  store i32 %b, ptr %out1
  ret void
}
