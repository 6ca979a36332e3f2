target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @wrap(ptr %out, float %angle, float %turn) {
  %rest = frem float %angle, %turn
  store float %rest, ptr %out
  ret void
}
