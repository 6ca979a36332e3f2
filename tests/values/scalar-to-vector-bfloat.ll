; Cannot select: v2bf16 = scalar_to_vector.
; needs: unselectable
; flags: --arch sm_100
; in: 003f004000bf
; out: 003f004000bf
target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @k(ptr %in, ptr %out) {
  %v = load <3 x bfloat>, ptr %in, align 2
  %n = fcmp uno <3 x bfloat> %v, %v
  %s = select <3 x i1> %n, <3 x bfloat> splat (bfloat 0xR7FC0), <3 x bfloat> %v
  %r = call nnan <3 x bfloat> @llvm.copysign(<3 x bfloat> %v, <3 x bfloat> %s)
  store <3 x bfloat> %r, ptr %out
  ret void
}
