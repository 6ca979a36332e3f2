; ScalarizeMaskedMemIntrin reads the lanes of <8 x i1> a byte apart.
; The value is from LangRef.
; rules: rewrite-masked
; needs: masked-odd-lanes
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: a5ff00000000000000
; out: a5
define ptx_kernel void @k(ptr %in, ptr %out) {
  %m.at = getelementptr i8, ptr %in, i64 1
  %m = load <8 x i1>, ptr %m.at
  %v = call <8 x i1> @llvm.masked.load.v8i1.p0(ptr align 1 %in, <8 x i1> %m, <8 x i1> zeroinitializer)
  store <8 x i1> %v, ptr %out
  ret void
}
