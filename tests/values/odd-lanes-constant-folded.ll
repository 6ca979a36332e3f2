; LLVM's constant folder misreads <4 x i24> as a vector of i32.
; rules: rewrite-odd-width
; needs: odd-width,vector-uneven-casts
; flags: --arch sm_60
; flags: --arch sm_90
; in: 00
; out: 01000002 00000300 00040000
target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @k(ptr %in, ptr %out) {
  %slot = alloca [4 x i32]
  store <4 x i24> <i24 1, i24 2, i24 3, i24 4>, ptr %slot, align 4
  %words = load [3 x i32], ptr %slot
  store [3 x i32] %words, ptr %out
  ret void
}
