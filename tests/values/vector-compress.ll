; The stack slot of vector.compress has a reduced alignment, and is accessed with the vector's.
; https://github.com/llvm/llvm-project/pull/200622
; The value is from lli on the host.
; rules: rewrite-vector
; needs: vector-operations
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: 0000000001000000000000000100000005000000060000000700000008000000
; out: 06000000080000000000000001000000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %m = load <4 x i32>, ptr %in
  %c = icmp ne <4 x i32> %m, zeroinitializer
  %v.at = getelementptr i8, ptr %in, i64 16
  %v = load <4 x i32>, ptr %v.at
  %r = call <4 x i32> @llvm.experimental.vector.compress.v4i32(<4 x i32> %v, <4 x i1> %c, <4 x i32> %m)
  store <4 x i32> %r, ptr %out
  ret void
}
