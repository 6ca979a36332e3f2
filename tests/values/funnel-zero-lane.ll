; InstCombine makes fshl(0, x, C) a lshr by width - C, which is poison in a lane where C is 0.
; The value is from LangRef.
; rules: rewrite-vector
; needs: vector-operations
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: 01080f161d242b32
; out: 0100000000000000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load <2 x i32>, ptr %in
  %r = call <2 x i32> @llvm.fshl.v2i32(<2 x i32> zeroinitializer, <2 x i32> %x, <2 x i32> <i32 4, i32 0>)
  store <2 x i32> %r, ptr %out
  ret void
}
