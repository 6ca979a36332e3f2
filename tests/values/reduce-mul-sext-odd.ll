; InstCombine folds reduce.mul(sext <3 x i1>) to +1 where it is -1.
; https://github.com/llvm/llvm-project/pull/199401
; The value is from LangRef.
; rules: rewrite-vector
; needs: vector-operations
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: 01000000010000000100000001000000
; out: ffffffff
define ptx_kernel void @k(ptr %in, ptr %out) {
  %a = load <3 x i32>, ptr %in
  %c = icmp ne <3 x i32> %a, zeroinitializer
  %s = sext <3 x i1> %c to <3 x i32>
  %r = call i32 @llvm.vector.reduce.mul.v3i32(<3 x i32> %s)
  store i32 %r, ptr %out
  ret void
}
