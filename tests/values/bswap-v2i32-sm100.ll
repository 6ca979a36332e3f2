; From sm_100 on `v2i32` is a legal type, and LLVM has no instruction for its `bswap`.
; needs: unselectable
; flags: --arch sm_100
; in: 0102030405060708
; out: 04030201 08070605
target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load <2 x i32>, ptr %in
  %r = call <2 x i32> @llvm.bswap(<2 x i32> %x)
  store <2 x i32> %r, ptr %out
  ret void
}
