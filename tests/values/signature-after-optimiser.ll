; Argument promotion makes a <8 x i1> parameter, which LLVM stores as 8 bytes in a .param of 1.
; rules: rewrite-by-value rewrite-signature
; needs: signature
; flags: --arch sm_90
; in: a5
; out: ff00ff00 00ff00ff
target triple = "nvptx64-nvidia-cuda"
define internal void @f(ptr byval(<8 x i1>) align 1 %p, ptr %out) noinline {
  %v = load <8 x i1>, ptr %p
  %w = sext <8 x i1> %v to <8 x i8>
  store <8 x i8> %w, ptr %out
  ret void
}
define ptx_kernel void @k(ptr %in, ptr %out) {
  call void @f(ptr byval(<8 x i1>) align 1 %in, ptr %out)
  ret void
}
