; VectorCombine shrinks a load of <8 x i1> to <5 x i1>, whose lowering takes the other three bits for 0.
; The value is from LangRef.
; rules: rewrite-vector
; needs: vector-operations
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: f5
; out: 0100010100010101
define ptx_kernel void @k(ptr %in, ptr %out) {
  %b = load <8 x i1>, ptr %in
  %s = shufflevector <8 x i1> %b, <8 x i1> poison, <8 x i32> <i32 2, i32 1, i32 0, i32 4, i32 1, i32 2, i32 4, i32 4>
  %z = zext <8 x i1> %s to <8 x i8>
  store <8 x i8> %z, ptr %out
  ret void
}
