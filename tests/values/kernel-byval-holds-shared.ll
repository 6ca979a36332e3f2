; The backend takes each pointer in a `byval` of a kernel to be global, even one that the kernel has stored.
; rules: rewrite-by-value
; needs: kernel-by-value
; value: 00000000000000000000000000000000
; flags: --arch sm_80
; in: 07000000
; out: 07000000
@tile = internal addrspace(3) global i32 poison
define ptx_kernel void @k(ptr %in, ptr %out, ptr byval([2 x ptr]) align 8 %pair) {
  %x = load i32, ptr %in
  store i32 %x, ptr addrspace(3) @tile
  %index = and i32 %x, 1
  %chosen = getelementptr ptr, ptr %pair, i32 %index
  store ptr addrspacecast (ptr addrspace(3) @tile to ptr), ptr %chosen
  %second = getelementptr ptr, ptr %pair, i32 1
  %p = load ptr, ptr %second
  %r = load i32, ptr %p
  store i32 %r, ptr %out
  ret void
}
