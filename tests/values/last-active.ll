; extract.last.active with a mask of 4 and of 3 lanes.
; The value is from LangRef.
; rules: rewrite-vector
; needs: vector-operations
; flags: --arch sm_60
; flags: --arch sm_80
; flags: --arch sm_90
; flags: --arch sm_100 --ptx-version 8.8
; flags: --arch sm_80 -O0
; in: 0000000001000000010000000000000005000000060000000700000008000000
; out: 0700000007000000
define ptx_kernel void @k(ptr %in, ptr %out) {
  %m = load <4 x i32>, ptr %in
  %v.at = getelementptr i8, ptr %in, i64 16
  %v = load <4 x i32>, ptr %v.at
  %c = icmp ne <4 x i32> %m, zeroinitializer
  %r = call i32 @llvm.experimental.vector.extract.last.active.v4i32(<4 x i32> %v, <4 x i1> %c, i32 -1)
  store i32 %r, ptr %out
  %m3 = load <3 x i32>, ptr %in
  %v3.at = getelementptr i8, ptr %in, i64 16
  %v3 = load <3 x i32>, ptr %v3.at
  %c3 = icmp ne <3 x i32> %m3, zeroinitializer
  %r3 = call i32 @llvm.experimental.vector.extract.last.active.v3i32(<3 x i32> %v3, <3 x i1> %c3, i32 -1)
  %out1 = getelementptr i8, ptr %out, i64 4
  store i32 %r3, ptr %out1
  ret void
}
