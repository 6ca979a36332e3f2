; A memmove between a generic pointer and one in an address space, whose length is not a small constant, is deleted.
;
; rules: rewrite-copy
; needs: copy-loops
; flags: --arch sm_60
; flags: --arch sm_90 -O0
; in: 04000000 2a2b2c2d
; out: 2a2b2c2d
target triple = "nvptx64-nvidia-cuda"
@tile = internal addrspace(3) global [64 x i8] undef, align 4
define ptx_kernel void @k(ptr %in, ptr %out) {
  %n = load i32, ptr %in
  %in1 = getelementptr i32, ptr %in, i64 1
  %x = load i32, ptr %in1
  store i32 %x, ptr addrspace(3) @tile
  store i32 0, ptr %out
  call void @llvm.memmove(ptr %out, ptr addrspace(3) @tile, i32 %n, i1 false)
  ret void
}
