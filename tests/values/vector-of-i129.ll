; LLVM cannot load or store a vector whose lanes are wide and odd.
; rules: rewrite-odd-width
; needs: odd-width
; flags: --arch sm_60
; flags: --arch sm_90
; in: 0500000000000000000000000000000000
; out: 05
target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load <1 x i129>, ptr %in
  store volatile <1 x i129> %x, ptr %in
  %lane = extractelement <1 x i129> %x, i32 0
  %low = trunc i129 %lane to i8
  store i8 %low, ptr %out
  ret void
}
