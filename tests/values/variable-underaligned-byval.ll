; Without the rewrite: a misaligned load of 16 bytes.
; rules: rewrite-alignment
; needs: alignment
; flags: --arch sm_60
; flags: --arch sm_90
; in: 00
; out: 08000000
@g = global [8 x i32] [i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8]
define internal void @g2(ptr %out, ptr byval([8 x i32]) align 4 %p) noinline {
  call void @llvm.memcpy(ptr %out, ptr %p, i32 32, i1 0)
  ret void
}
define ptx_kernel void @k(ptr %in, ptr %out) {
  %t = alloca [8 x i32]
  call void @g2(ptr %t, ptr byval([8 x i32]) align 4 @g)
  %q = getelementptr i32, ptr %t, i32 7
  %v = load i32, ptr %q
  store i32 %v, ptr %out
  ret void
}
