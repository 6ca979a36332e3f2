; A variable of more than 16 bytes without `align` is taken to be aligned to 16, and declared `.align 4`.
; rules: rewrite-alignment
; needs: alignment
; flags: --arch sm_60
; flags: --arch sm_90
; in: 00
; out: 01000000 02000000 03000000 04000000 05000000 06000000 07000000 08000000
target triple = "nvptx64-nvidia-cuda"
@table = addrspace(1) global [8 x i32] [i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8]
define ptx_kernel void @k(ptr %in, ptr %out) {
  %v = load <8 x i32>, ptr addrspace(1) @table, align 4
  store <8 x i32> %v, ptr %out
  ret void
}
