; Pointers of 32 bits go through an indirect call and come back.
; rules: rewrite-signature
; needs: signature
; flags: --arch sm_80
; flags: --arch sm_80 -O0
; in: 05 00 00 00
; out: 05 00 00 00
target datalayout = "e-p3:32:32-p4:32:32-p5:32:32-p6:32:32-p7:32:32-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"
@tile = internal addrspace(3) global [2 x i32] undef
@pointer = global ptr @after
define ptr addrspace(3) @after(ptr addrspace(3) %p) noinline {
  %r = getelementptr i32, ptr addrspace(3) %p, i32 1
  ret ptr addrspace(3) %r
}
define ptx_kernel void @k(ptr %in, ptr %out) {
  %x = load i32, ptr %in
  %f = load volatile ptr, ptr @pointer
  %indirect = call ptr addrspace(3) %f(ptr addrspace(3) @tile)
  store i32 %x, ptr addrspace(3) %indirect
  %direct = call ptr addrspace(3) @after(ptr addrspace(3) @tile)
  %y = load i32, ptr addrspace(3) %direct
  store i32 %y, ptr %out
  ret void
}
