; ScalarizeMaskedMemIntrin steps through a vector of i24 by 4 bytes, where memory has the lanes 3 apart.
; The value is from LangRef.
; rules: rewrite-masked
; needs: masked-odd-lanes
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: 01080f161d242b323940474e555c636a71787f868d949ba2a9b0b7bec5ccd3dae1e8eff6fd040b121920272e353c434a51585f666d747b828990979ea5acb3ba
; out: 01080f1d242b394047555c63eeeeeeee
define ptx_kernel void @k(ptr %in, ptr %out) {
  %v = load <4 x i32>, ptr %in
  %t = trunc <4 x i32> %v to <4 x i24>
  %c = icmp ne <4 x i32> %v, zeroinitializer
  call void @llvm.masked.store.v4i24.p0(<4 x i24> %t, ptr align 1 %out, <4 x i1> %c)
  ret void
}
