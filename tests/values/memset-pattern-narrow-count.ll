; Without the rewrite: it writes before the buffer.
; rules: rewrite-copy
; needs: copy-narrow-lengths
; flags: --arch sm_60
; flags: --arch sm_90
; in: c8
; out: 0201
define ptx_kernel void @k(ptr %in, ptr %out) {
  %a = alloca [200 x i16]
  %n = load i8, ptr %in
  call void @llvm.experimental.memset.pattern(ptr %a, i16 258, i8 %n, i1 1)
  %p = getelementptr i16, ptr %a, i32 199
  %v = load volatile i16, ptr %p
  store i16 %v, ptr %out
  ret void
}
