; The loop for memset sign-extends its counter, so an i8 length above 128 writes before the buffer.
; rules: rewrite-copy
; needs: copy-narrow-lengths
; flags: --arch sm_60
; flags: --arch sm_90
; in: c8
; out: 01010101
target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @k(ptr %in, ptr %out) {
  %buffer = alloca [256 x i8]
  %n = load i8, ptr %in
  call void @llvm.memset(ptr %buffer, i8 1, i8 %n, i1 true)
  %p = getelementptr i8, ptr %buffer, i64 196
  %x = load volatile i32, ptr %p, align 1
  store i32 %x, ptr %out
  ret void
}
